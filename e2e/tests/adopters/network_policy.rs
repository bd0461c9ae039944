//! A cluster's NetworkPolicies, as kube-router enforces them.

use etcd_operator_api::security;
use etcd_operator_e2e::{
    Namespace,
    daemon::{Daemon, tool},
    eventually,
    lab::NODES,
    target::{self, setting},
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

/// kube-router's firewall on every node. Its rules go with it.
struct Firewall {
    routers: Vec<Daemon>,
}

/// The same command, run in a node's network namespace.
fn on_node(node: &str, line: &str) -> String {
    format!("nsenter --net=/run/netns/lab-{node} {line}")
}

impl Firewall {
    fn start() -> Self {
        let flags = "--run-firewall --run-router=false --run-service-proxy=false \
                     --enable-cni=false --health-port 0 --service-cluster-ip-range 10.79.0.0/16";
        let line = format!(
            "{} --kubeconfig {} {flags}",
            tool("kube-router/kube-router"),
            setting("E2E_KUBECONFIG")
        );
        let routers = NODES.map(|node| {
            let line = format!("{line} --hostname-override {node}");
            Daemon::start(&on_node(node, &line))
        });
        Self {
            routers: routers.into(),
        }
    }
}

impl Drop for Firewall {
    fn drop(&mut self) {
        // The routers stop first, or they would put their rules back.
        self.routers.clear();
        for node in NODES {
            target::run(&on_node(node, "iptables --flush"));
        }
    }
}

/// Starts a Pod that is named after its `role` label. It has the operator's label too, which
/// must not be enough to let it in.
fn start_client(space: &Namespace, role: &str) {
    space.apply(&json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": role,
            "labels": {"role": role, "app.kubernetes.io/name": "etcd-operator"},
        },
        "spec": {
            "containers": [{
                "name": "shell",
                "image": "busybox",
                "securityContext": security::container_context(),
            }],
            "terminationGracePeriodSeconds": 0,
            "securityContext": security::pod_context(None),
        },
    }));
    space.kubectl(&format!(
        "wait pod/{role} --for condition=Ready --timeout 5m"
    ));
}

/// Which of the client, peer and metrics ports of a member this Pod can connect to.
fn open_ports(space: &Namespace, pod: &str, address: &str) -> Vec<u16> {
    let is_open = |port: &u16| {
        let connect = format!(
            "kubectl -n {} exec {pod} -- nc -w 2 {address} {port}",
            space.name
        );
        target::try_line(&connect).is_ok()
    };
    [2379, 2380, 2381].into_iter().filter(is_open).collect()
}

#[tokio::test]
async fn the_policy_admits_the_chosen_and_the_operators_and_nobody_else() {
    let space = Namespace::new().await;
    let elsewhere = Namespace::new().await;
    let _firewall = Firewall::start();
    space.apply(&json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "deny"},
        "spec": {"podSelector": {}, "policyTypes": ["Ingress"]},
    }));

    // All three operators can do their work.
    let with_role = |role| json!([{"podSelector": {"matchLabels": {"role": role}}}]);
    let spec = json!({
        "size": 3,
        "networkPolicy": {"clients": with_role("client"), "scrapers": with_role("scraper")},
    });
    let cluster = space.cluster(spec).await;
    // The policy keeps this test's own address out.
    let first = cluster.ready().await.members.ready.remove(0);
    let etcdctl = |line: &str| space.kubectl(&format!("exec {first} -c etcd -- etcdctl {line}"));
    etcdctl("put key kept");
    assert!(space.back_up("one").await.status.unwrap().succeeded);
    etcdctl("put key rubbish");
    space.plugin_output("undo --prefix key --to latest --mode exact --yes");
    assert_eq!(etcdctl("get key"), "key\nkept\n");
    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}});
    assert!(space.restore("main", restore).await.succeeded);

    let member = cluster.ready().await.members.ready.remove(0);
    let pod = space.get::<Pod>(&member).await;
    let address = pod.status.unwrap().pod_ip.unwrap();
    let reaches_just = async |home: &Namespace, role: &str, expected: &[u16]| {
        start_client(home, role);
        eventually(&format!("{role} to reach just {expected:?}"), async || {
            (open_ports(home, role, &address) == expected).then_some(())
        })
        .await;
    };
    reaches_just(&space, "client", &[2379]).await;
    reaches_just(&space, "scraper", &[2381]).await;
    reaches_just(&space, "stranger", &[]).await;
    reaches_just(&elsewhere, "client", &[]).await;
}
