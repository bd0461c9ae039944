use etcd_operator_api::names::ROTATE_CA_ANNOTATION;
use etcd_operator_e2e::{
    Namespace,
    daemon::{Daemon, tool},
    eventually,
    openssl::Pair,
    target::{self, setting},
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

/// Returns a kubectl for it.
async fn start(space: &Namespace) -> String {
    target::run(&format!(
        "{} image lab.test/kube-apiserver:1 {}",
        setting("E2E_LAB"),
        tool("conda/bin/kube-apiserver")
    ));
    space.secret(
        "tenant",
        json!({"key": Pair::self_signed("tokens", "").key, "tokens": "token,admin,admin,system:masters"}),
    );
    let flags = format!(
        "--etcd-servers=https://main-client.{}.svc:2379 --etcd-cafile=/etcd/ca.crt --etcd-certfile=/etcd/tls.crt \
         --etcd-keyfile=/etcd/tls.key --token-auth-file=/tenant/tokens --cert-dir=/tmp --advertise-address=10.0.0.1 \
         --service-account-key-file=/tenant/key --service-account-signing-key-file=/tenant/key \
         --service-account-issuer=https://tenant --service-cluster-ip-range=10.96.0.0/24 --endpoint-reconciler-type=none",
        space.name
    );
    let secrets = [("etcd", "main-etcd-client"), ("tenant", "tenant")];
    let container = json!({
        "name": "server", "image": "lab.test/kube-apiserver:1", "imagePullPolicy": "Always",
        "args": flags.split_whitespace().collect::<Vec<_>>(),
        "volumeMounts": secrets.map(|(name, _)| json!({"name": name, "mountPath": format!("/{name}")})),
        "securityContext": etcd_operator_api::security::container_context(),
    });
    let mut spec = json!({
        "containers": [container], "restartPolicy": "Never", "terminationGracePeriodSeconds": 1,
        "volumes": secrets.map(|(name, secret)| json!({"name": name, "secret": {"secretName": secret}})),
        "securityContext": etcd_operator_api::security::pod_context(None),
    });
    spec["containers"][0]["securityContext"]["readOnlyRootFilesystem"] = json!(false);
    space.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "apiserver"}, "spec": spec}));
    let address = eventually("its address", async || {
        space.get::<Pod>("apiserver").await.status?.pod_ip
    })
    .await;
    let kubectl = format!(
        "kubectl --kubeconfig /dev/null -s https://{address}:6443 --insecure-skip-tls-verify --token token -n default"
    );
    eventually("the API server", async || {
        target::try_line(&format!("{kubectl} create configmap kept")).ok()
    })
    .await;
    kubectl
}

#[tokio::test]
async fn a_kube_apiserver_serves_through_a_rollout_a_new_ca_and_a_restore() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "TLS": {"auto": {}}})).await;
    let kubectl = start(&space).await;
    let (old, mut acknowledged, mut failed) = (space.login("main-etcd-client").await, vec![], 0);
    let disturb = async {
        cluster
            .change(json!({"pod": {"labels": {"rolled": "yes"}}}))
            .await;
        space.kubectl(&format!("annotate etcd main {ROTATE_CA_ANNOTATION}=1"));
        // Time for kubelet to bring the new certificate to the server's Pod.
        cluster.edit(json!({"TLS": {"caOverlap": "100s"}})).await;
        let is_dropped = async || {
            !space
                .login("main-etcd-client")
                .await
                .get("ca.crt")
                .contains(old.get("ca.crt"))
        };
        eventually("the old CA to go", async || {
            is_dropped().await.then_some(())
        })
        .await;
        cluster.ready().await;
    };
    let write = async {
        for name in (0..).map(|nth| format!("written-{nth}")) {
            match target::try_line(&format!("{kubectl} create configmap {name}")) {
                Ok(_) => acknowledged.push(name),
                Err(_) => failed += 1,
            }
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        }
    };
    tokio::select! { () = disturb => {}, () = write => {} }
    println!("{} writes, and {failed} that failed", acknowledged.len());
    assert!(acknowledged.len() > 100 && failed * 50 <= acknowledged.len());
    let names = || target::run(&format!("{kubectl} get configmap -o name"));
    let stored = names();
    assert!(
        acknowledged
            .iter()
            .all(|name| stored.contains(&format!("/{name}\n")))
    );

    space.back_up("one").await;
    target::run(&format!("{kubectl} delete configmap kept"));
    target::run(&format!("{kubectl} create configmap later"));
    let mut watch = Daemon::start(&format!("{kubectl} get configmap --watch -o name"));
    let informer = Daemon::start(&format!(
        "{kubectl} wait --for=delete configmap/later --timeout=1h"
    ));
    eventually("the watch", async || {
        watch.log().contains("configmap/later").then_some(())
    })
    .await;
    assert!(
        space
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}})
            )
            .await
            .succeeded
    );
    let is_restored = |listing: String| listing.contains("kept") && !listing.contains("later");
    let cached =
        format!("{kubectl} get --raw /api/v1/namespaces/default/configmaps?resourceVersion=0");
    eventually("the cache", async || {
        target::try_line(&cached)
            .is_ok_and(is_restored)
            .then_some(())
    })
    .await;
    assert!(is_restored(names()));
    eventually("the informer", async || {
        informer.log().contains("condition met").then_some(())
    })
    .await;
    // `kubectl get` never lists a second time, so the best that it can do is to end, and not wait on stale state.
    eventually("the plain watch to end", async || {
        watch.has_ended().then_some(())
    })
    .await;
    assert_eq!(
        space
            .get::<Pod>("apiserver")
            .await
            .status
            .unwrap()
            .phase
            .unwrap(),
        "Running"
    );
}
