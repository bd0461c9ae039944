//! An operator's connection to Kubernetes, and the part of the cluster that it serves.

use std::time::Duration;

use anyhow::Context as _;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    config::{KubeConfigOptions, Kubeconfig},
    core::{Selector, SelectorExt},
};

use crate::{
    options::{Options, Scope},
    report::Reporter,
    throttle::throttled,
};

/// What an operator works with.
#[derive(Clone)]
pub struct Context {
    /// Only a limited number of its reads are in flight at once. It retries nothing.
    pub client: kube::Client,
    /// The namespaces that are served. Empty for all of them.
    pub namespaces: Vec<String>,
    /// The namespace that the operator runs in, which holds its Lease.
    pub own_namespace: String,
    /// Which clusters are served, by their scope annotation.
    pub scope: Scope,
    /// Which objects are served, by their labels.
    pub selector: Selector,
    /// The registry that every image is pulled from, if there is one.
    pub image_mirror: Option<String>,
    /// Writes status and Events in the operator's name.
    pub reporter: Reporter,
}

impl Context {
    pub(crate) fn new(operator: &str, options: &Options, client: &kube::Client) -> Self {
        let own_namespace = match &options.own_namespace {
            Some(given) => given.clone(),
            None => client.default_namespace().to_owned(),
        };
        Self {
            reporter: Reporter::new(client, operator),
            namespaces: options.served(&own_namespace),
            scope: options.scope(),
            selector: options.selector.clone().unwrap_or_default(),
            client: throttled(client.clone()),
            image_mirror: options.image_mirror.clone(),
            own_namespace,
        }
    }

    /// Whether an object in a served namespace is this install's.
    pub fn selects(&self, object: &impl ResourceExt) -> bool {
        self.selector.matches(object.labels())
    }

    /// The image of the Pod that this runs in, which follows any mirror or overlay. `None` outside
    /// a Pod.
    ///
    /// It is that of the container named `program`, or else of the first.
    pub async fn own_image(&self, program: &str) -> anyhow::Result<Option<String>> {
        let Ok(name) = std::env::var("MY_POD_NAME") else {
            return Ok(None);
        };
        let pods = Api::<Pod>::namespaced(self.client.clone(), &self.own_namespace);
        let pod = pods
            .get(&name)
            .await
            .context("cannot read the operator's own Pod, which names its image")?;
        let containers = pod.spec.unwrap_or_default().containers;
        let own = containers
            .iter()
            .find(|container| container.name == program)
            .or(containers.first());
        Ok(own.and_then(|container| container.image.clone()))
    }
}

/// A client for the API server that the flags or the environment name.
pub(crate) async fn connect(options: &Options) -> anyhow::Result<kube::Client> {
    let mut config = match &options.kubeconfig {
        Some(path) => {
            let file = Kubeconfig::read_from(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
        }
        None => kube::Config::infer()
            .await
            .context("no Kubernetes to talk to: run in a Pod, or give --kubeconfig")?,
    };
    config.connect_timeout = Some(Duration::from_secs(5));
    // Just above the life of a watch, so that a dead connection cannot hang a request for good.
    config.read_timeout = Some(Duration::from_secs(295));
    // kube would repeat a refused eviction for many minutes, long after the read that justified it.
    config.default_retry = false;
    Ok(config.try_into()?)
}
