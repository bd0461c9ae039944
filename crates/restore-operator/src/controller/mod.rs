//! Starts three loops: over EtcdRestores, over the EtcdBackups that ask for drills, and over
//! EtcdKeyRestores. They only read and perform: the rules are in `decide`.

mod drills;
mod keys;
mod observe;
mod perform;
mod pods;
mod restores;

use std::sync::Arc;

use anyhow::Context as _;
use etcd_operator_api::{
    EtcdBackup, EtcdKeyRestore, EtcdRestore,
    endpoints::AllowedEndpoints,
    names::{KEY_RESTORE_LABEL, RESTORE_LABEL, RESTORE_OPERATOR},
    security::literal,
};
use etcd_operator_runtime::{
    Context, Predecessor, StoreOptions,
    cache::{Cache, Grouping},
    queue::Queue,
};
use k8s_openapi::api::core::v1::EnvVar;
use kube::api::DynamicObject;
use prometheus::{IntCounterVec, register_int_counter_vec};

use self::{drills::DrillController, keys::KeyController, pods::StagingPods};
use crate::render::{
    install::{Install, PROXY_VARIABLES},
    staging,
};

/// What the loop over EtcdRestores works with.
struct RestoreController {
    context: Context,
    install: Arc<Install>,
    allowed_endpoints: AllowedEndpoints,
    /// Tells whether coreos/etcd-operator still runs.
    predecessor: Predecessor,
    restores: Arc<Cache<DynamicObject>>,
    pods: StagingPods,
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
    let install = Arc::new(Install {
        image: own_image(&context, image).await?,
        image_mirror: context.image_mirror.clone(),
        proxy: proxy_variables(),
        has_ca_bundle: stores.ca_bundle()?.is_some(),
    });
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
    let key_restores = serve_key_restores(context.clone(), install.clone(), stores.clone());
    let pods = StagingPods {
        client: context.client.clone(),
        stores,
        cache: staging_pods,
    };
    let restore_controller = RestoreController {
        context,
        install,
        allowed_endpoints,
        predecessor,
        restores,
        pods,
        restores_ended,
    };
    tokio::join!(
        restore_queue.run(restore_controller),
        drill_queue.run(drill_controller),
        key_restores
    );
    Ok(())
}

/// Fills its caches by itself, so that an install which lacks this CRD delays no other restore.
async fn serve_key_restores(context: Context, install: Arc<Install>, stores: StoreOptions) {
    let queue = Queue::default();
    let by_restore = Grouping::Label {
        label: KEY_RESTORE_LABEL,
        selector: staging::SELECTOR,
    };
    let (restores, cache) = tokio::join!(
        Cache::custom::<EtcdKeyRestore>(&context, queue.waker(), Grouping::OwnName),
        Cache::built_in(&context, queue.waker(), by_restore),
    );
    let controller = KeyController {
        allowed_endpoints: stores.allowed_endpoints(),
        pods: StagingPods {
            client: context.client.clone(),
            stores,
            cache,
        },
        context,
        install,
        restores,
    };
    queue.run(controller).await;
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
