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
struct Firewall(Vec<Daemon>);

fn on(node: &str, line: &str) -> String {
    format!("nsenter --net=/run/netns/lab-{node} {line}")
}

impl Firewall {
    fn start() -> Self {
        let flags = "--run-firewall --run-router=false --run-service-proxy=false --enable-cni=false --health-port 0 \
                     --service-cluster-ip-range 10.79.0.0/16";
        let line = format!(
            "{} --kubeconfig {} {flags}",
            tool("kube-router/kube-router"),
            setting("E2E_KUBECONFIG")
        );
        Self(
            NODES
                .map(|node| Daemon::start(&on(node, &format!("{line} --hostname-override {node}"))))
                .into(),
        )
    }
}

impl Drop for Firewall {
    fn drop(&mut self) {
        self.0.clear();
        NODES
            .iter()
            .for_each(|node| drop(target::run(&on(node, "iptables --flush"))));
    }
}

fn start_client(space: &Namespace, name: &str, role: &str) {
    let container = json!({"name": "shell", "image": "busybox", "securityContext": etcd_operator_api::security::container_context()});
    let spec = json!({"containers": [container], "terminationGracePeriodSeconds": 0, "securityContext": etcd_operator_api::security::pod_context(None)});
    let labels = json!({"role": role, "app.kubernetes.io/name": "etcd-operator"});
    space
        .apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": labels}, "spec": spec}));
    space.kubectl(&format!(
        "wait pod/{name} --for condition=Ready --timeout 5m"
    ));
}

#[tokio::test]
async fn the_policy_admits_the_chosen_and_the_operators_and_nobody_else() {
    let (space, elsewhere, _firewall) = (
        Namespace::new().await,
        Namespace::new().await,
        Firewall::start(),
    );
    let deny = json!({"podSelector": {}, "policyTypes": ["Ingress"]});
    space.apply(&json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"}, "spec": deny}));
    let with = |role| json!([{"podSelector": {"matchLabels": {"role": role}}}]);
    let cluster = space
        .cluster(json!({"size": 3, "networkPolicy": {"clients": with("client"), "scrapers": with("scraper")}}))
        .await;
    assert!(space.back_up("one").await.status.unwrap().succeeded);
    assert!(
        space
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}})
            )
            .await
            .succeeded
    );
    let member = cluster.ready().await.members.ready.remove(0);
    let address = space
        .get::<Pod>(&member)
        .await
        .status
        .unwrap()
        .pod_ip
        .unwrap();

    let cases = [
        (&space, "client", vec![2379]),
        (&space, "scraper", vec![2381]),
        (&space, "stranger", vec![]),
        (&elsewhere, "client", vec![]),
    ];
    for (home, role, expected) in cases {
        start_client(home, role, role);
        let is_open = |port: &u16| {
            target::try_line(&format!(
                "kubectl -n {} exec {role} -- nc -w 2 {address} {port}",
                home.name
            ))
            .is_ok()
        };
        let open = || {
            [2379, 2380, 2381]
                .into_iter()
                .filter(is_open)
                .collect::<Vec<_>>()
        };
        eventually(&format!("{role} to reach just {expected:?}"), async || {
            (open() == expected).then_some(())
        })
        .await;
    }
}
