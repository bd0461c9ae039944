//! Starts the two loops, one over EtcdRestores and one over the EtcdBackups that ask for drills.
//! They only read and perform: the rules are in `decide`.

mod drills;
mod observe;
mod perform;
mod restores;

use std::sync::Arc;

use anyhow::Context as _;
use etcd_operator_api::{
    EtcdBackup, EtcdRestore,
    endpoints::AllowedEndpoints,
    names::{RESTORE_LABEL, RESTORE_OPERATOR},
    security::literal,
};
use etcd_operator_runtime::{
    Context, Predecessor, StoreOptions,
    cache::{Cache, Grouping},
    queue::Queue,
};
use k8s_openapi::api::core::v1::{EnvVar, Pod};
use kube::api::DynamicObject;
use prometheus::{IntCounterVec, register_int_counter_vec};

use self::drills::DrillController;
use crate::render::{
    install::{Install, PROXY_VARIABLES},
    staging,
};

/// What the loop over EtcdRestores works with.
struct RestoreController {
    context: Context,
    install: Install,
    stores: StoreOptions,
    allowed_endpoints: AllowedEndpoints,
    /// Tells whether coreos/etcd-operator still runs.
    predecessor: Predecessor,
    restores: Arc<Cache<DynamicObject>>,
    staging_pods: Arc<Cache<Pod>>,
    restores_ended: IntCounterVec,
}

/// Runs with any store allowed, and the public CAs alone.
pub async fn run(context: Context, image: Option<String>) -> anyhow::Result<()> {
    run_with(context, image, StoreOptions::default()).await
}

/// Serves restores and drills. `image` is this program's own, by default its Pod's.
pub async fn run_with(
    context: Context,
    image: Option<String>,
    stores: StoreOptions,
) -> anyhow::Result<()> {
    let install = Install {
        image: own_image(&context, image).await?,
        proxy: proxy_variables(),
        has_ca_bundle: stores.ca_bundle()?.is_some(),
    };
    let allowed_endpoints = stores.allowed_endpoints();
    let predecessor = Predecessor::watch(&context, RESTORE_OPERATOR).await;

    let restore_queue = Queue::default();
    let drill_queue = Queue::default();
    let by_restore = Grouping::Label {
        label: RESTORE_LABEL,
        selector: staging::SELECTOR,
    };
    let (backups, restores, staging_pods) = tokio::join!(
        Cache::custom::<EtcdBackup>(&context, drill_queue.waker(), Grouping::OwnName),
        Cache::custom::<EtcdRestore>(&context, restore_queue.waker(), Grouping::OwnName),
        Cache::built_in(&context, restore_queue.waker(), by_restore),
    );
    let restores_ended = register_int_counter_vec!(
        "etcd_operator_restores_total",
        "Restores that ended",
        &["reason"]
    )?;

    let drill_controller = DrillController {
        context: context.clone(),
        backups,
        restores: restores.clone(),
    };
    let restore_controller = RestoreController {
        context,
        install,
        stores,
        allowed_endpoints,
        predecessor,
        restores,
        staging_pods,
        restores_ended,
    };
    tokio::join!(
        restore_queue.run(restore_controller),
        drill_queue.run(drill_controller)
    );
    Ok(())
}

async fn own_image(context: &Context, from_flag: Option<String>) -> anyhow::Result<String> {
    if let Some(image) = from_flag {
        return Ok(image);
    }
    let from_pod = context.own_image(RESTORE_OPERATOR).await?;
    from_pod.context("outside a Pod, give --image")
}

fn proxy_variables() -> Vec<EnvVar> {
    let mut variables = Vec::new();
    for name in PROXY_VARIABLES {
        if let Ok(value) = std::env::var(name) {
            variables.push(EnvVar {
                name: name.to_owned(),
                value: Some(literal(&value)),
                value_from: None,
            });
        }
    }
    variables
}
