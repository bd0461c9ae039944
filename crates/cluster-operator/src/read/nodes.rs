//! The watch on all nodes. It keeps only what placing members needs, and wakes no cluster.

use std::sync::Arc;

use etcd_operator_pass::describe::node_facts;
use etcd_operator_planner::model::Topology;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Node;
use kube::{
    Api, ResourceExt,
    runtime::{WatchStreamExt, watcher},
};
use tokio::{sync::watch, time};

const PAGE_SIZE: u32 = 100;
/// Past this a watch that has not filled, say for want of a permission, stops delaying the start.
const FILL_PATIENCE: time::Duration = time::Duration::from_secs(10);

/// The nodes as they were last seen.
pub struct Nodes(watch::Receiver<Arc<Topology>>);

impl Nodes {
    /// Waits a while for the first list, so that a restart does not change what status says.
    pub async fn watch(client: kube::Client) -> Self {
        let (sender, mut receiver) = watch::channel(Arc::default());
        tokio::spawn(follow(Api::all(client), sender));
        if time::timeout(FILL_PATIENCE, receiver.changed())
            .await
            .is_err()
        {
            tracing::warn!("the nodes are not listed yet, so no member is moved to a better place");
        }
        Self(receiver)
    }

    pub fn topology(&self) -> Arc<Topology> {
        self.0.borrow().clone()
    }
}

async fn follow(api: Api<Node>, known: watch::Sender<Arc<Topology>>) {
    let config = watcher::Config::default().page_size(PAGE_SIZE);
    let mut events = watcher(api, config).default_backoff().boxed();
    let mut listed = Topology::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(watcher::Event::Init) => listed.clear(),
            Ok(watcher::Event::InitApply(node)) => insert(&mut listed, &node),
            Ok(watcher::Event::InitDone) => {
                known.send_replace(Arc::new(std::mem::take(&mut listed)));
            }
            Ok(watcher::Event::Apply(node)) => {
                known.send_modify(|nodes| insert(Arc::make_mut(nodes), &node));
            }
            Ok(watcher::Event::Delete(node)) => known.send_modify(|nodes| {
                Arc::make_mut(nodes).remove(&node.name_any());
            }),
            Err(error) => tracing::warn!("the watch on nodes failed and will be retried: {error}"),
        }
    }
}

fn insert(nodes: &mut Topology, node: &Node) {
    nodes.insert(node.name_any(), Arc::new(node_facts(node)));
}
