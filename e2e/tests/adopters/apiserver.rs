//! A tenant's kube-apiserver that keeps its objects in a managed cluster.

use std::time::Duration;

use etcd_operator_api::{names::ROTATE_CA_ANNOTATION, security};
use etcd_operator_e2e::{
    Cluster, Login, Namespace,
    backups::continuous,
    bucket,
    charts::{OLD_SERVICE, kamaji},
    daemon::{Daemon, tool},
    eventually,
    openssl::Pair,
    target::{self, setting},
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

/// Where an API server keeps its objects.
struct Datastore {
    service: &'static str,
    /// With `ca.crt`, `tls.crt` and `tls.key`.
    secret: &'static str,
}

const MANAGED: Datastore = Datastore {
    service: "main-client",
    secret: "main-etcd-client",
};

fn apiserver_pod(space: &Namespace, datastore: &Datastore) -> Value {
    let flags = format!(
        "--etcd-servers=https://{}.{}.svc:2379 --etcd-cafile=/etcd/ca.crt \
         --etcd-certfile=/etcd/tls.crt --etcd-keyfile=/etcd/tls.key \
         --token-auth-file=/tenant/tokens --cert-dir=/tmp --advertise-address=10.0.0.1 \
         --service-account-key-file=/tenant/key --service-account-signing-key-file=/tenant/key \
         --service-account-issuer=https://tenant --service-cluster-ip-range=10.96.0.0/24 \
         --endpoint-reconciler-type=none",
        datastore.service, space.name
    );
    let mut container = json!({
        "name": "server",
        "image": "lab.test/kube-apiserver:1",
        "imagePullPolicy": "Always",
        "args": flags.split_whitespace().collect::<Vec<_>>(),
        "volumeMounts": [
            {"name": "etcd", "mountPath": "/etcd"},
            {"name": "tenant", "mountPath": "/tenant"},
        ],
        "securityContext": security::container_context(),
    });
    container["securityContext"]["readOnlyRootFilesystem"] = json!(false);

    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "apiserver"},
        "spec": {
            "containers": [container],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "volumes": [
                {"name": "etcd", "secret": {"secretName": datastore.secret}},
                {"name": "tenant", "secret": {"secretName": "tenant"}},
            ],
            "securityContext": security::pod_context(None),
        },
    })
}

/// Returns a kubectl command for it, once it has stored the ConfigMap `kept`.
async fn start_apiserver(space: &Namespace, datastore: &Datastore) -> String {
    target::run(&format!(
        "{} image lab.test/kube-apiserver:1 {}",
        setting("E2E_LAB"),
        tool("conda/bin/kube-apiserver")
    ));
    let entries = json!({
        "key": Pair::self_signed("tokens", "").key,
        "tokens": "token,admin,admin,system:masters",
    });
    space.secret("tenant", entries);
    space.apply(&apiserver_pod(space, datastore));

    let address = eventually("its address", async || {
        space.get::<Pod>("apiserver").await.status?.pod_ip
    })
    .await;
    let kubectl = format!(
        "kubectl --kubeconfig /dev/null -s https://{address}:6443 --insecure-skip-tls-verify \
         --token token -n default"
    );
    eventually("the API server", async || {
        target::try_line(&format!("{kubectl} create configmap kept")).ok()
    })
    .await;
    kubectl
}

/// Restarts every member, and then replaces the CA that `old` trusts.
async fn roll_out_and_rotate_ca(cluster: &Cluster<'_>, old: &Login) {
    let space = cluster.space;
    cluster
        .change(json!({"pod": {"annotations": {"rolled": "yes"}}}))
        .await;

    space.kubectl(&format!("annotate etcd main {ROTATE_CA_ANNOTATION}=1"));
    // Time for kubelet to bring the new certificate to the server's Pod.
    cluster.edit(json!({"TLS": {"caOverlap": "100s"}})).await;
    eventually("the old CA to go", async || {
        let login = space.login("main-etcd-client").await;
        let trusts_old_ca = login.get("ca.crt").contains(old.get("ca.crt"));
        (!trusts_old_ca).then_some(())
    })
    .await;
    cluster.ready().await;
}

#[tokio::test]
async fn a_kube_apiserver_serves_through_a_rollout_a_new_ca_and_a_restore() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "TLS": {"auto": {}}})).await;
    let kubectl = start_apiserver(&space, &MANAGED).await;
    let old = space.login("main-etcd-client").await;
    let list_config_maps = || target::run(&format!("{kubectl} get configmap -o name"));

    // Through the rollout and the change of CA, at most 2% of writes fail and none is lost.
    let mut acknowledged = Vec::new();
    let mut failed = 0;
    let keep_writing = async {
        for name in (0..).map(|nth| format!("written-{nth}")) {
            match target::try_line(&format!("{kubectl} create configmap {name}")) {
                Ok(_) => acknowledged.push(name),
                Err(_) => failed += 1,
            }
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    };
    tokio::select! {
        () = roll_out_and_rotate_ca(&cluster, &old) => {}
        () = keep_writing => {}
    }
    println!("{} writes, and {failed} that failed", acknowledged.len());
    assert!(acknowledged.len() > 100);
    assert!(failed * 50 <= acknowledged.len());
    let stored = list_config_maps();
    for name in &acknowledged {
        assert!(stored.contains(&format!("/{name}\n")), "{name}");
    }

    // Two changes that a restore will undo, with clients watching.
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

    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}});
    assert!(space.restore("main", restore).await.succeeded);

    // The server's watch cache, its lists and its clients all go back with etcd.
    let is_restored = |listing: &str| listing.contains("kept") && !listing.contains("later");
    let list_from_cache =
        format!("{kubectl} get --raw /api/v1/namespaces/default/configmaps?resourceVersion=0");
    eventually("the cache", async || {
        let listing = target::try_line(&list_from_cache).ok()?;
        is_restored(&listing).then_some(())
    })
    .await;
    assert!(is_restored(&list_config_maps()));
    eventually("the informer", async || {
        informer.log().contains("condition met").then_some(())
    })
    .await;
    // `kubectl get` never lists a second time, so the best that it can do is to end, and not wait
    // on stale state.
    eventually("the plain watch to end", async || {
        watch.has_ended().then_some(())
    })
    .await;

    let pod = space.get::<Pod>("apiserver").await;
    assert_eq!(pod.status.unwrap().phase.unwrap(), "Running");
}

#[tokio::test]
async fn a_namespaces_deleted_config_maps_come_back_into_a_running_kube_apiserver() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "TLS": {"auto": {}}})).await;
    let log = continuous(bucket::location(&space, "log"));
    space.start_log(log).await;
    let kubectl = start_apiserver(&space, &MANAGED).await;
    let tenant = |line: &str| target::run(&format!("{kubectl} {line}"));
    for name in ["one", "two"] {
        tenant(&format!(
            "create configmap {name} --from-literal=name={name}"
        ));
    }
    let list = "get configmap -o custom-columns=:metadata.name,:metadata.uid,:data";
    let original = tenant(list);
    let before = cluster.all_logged().await;

    tenant("delete configmap --all");
    tenant("create secret generic later");
    let watch = Daemon::start(&format!("{kubectl} get configmap --watch -o name"));
    space.plugin_output(&format!(
        "undo --prefix /registry/configmaps/default/ --to {before} --yes"
    ));

    assert_eq!(tenant(list), original);
    assert_eq!(tenant("get secret -o name"), "secret/later\n");
    eventually("a watcher to see them", async || {
        watch.log().contains("configmap/two").then_some(())
    })
    .await;
    tenant("label configmap one still=writable");
}

#[tokio::test]
async fn a_kube_apiserver_serves_while_its_kamaji_datastore_is_taken_over() {
    let space = Namespace::new().await;
    let old = kamaji(&space, "3.5.16").await;
    let datastore = Datastore {
        service: OLD_SERVICE,
        secret: "root-client-certs",
    };
    let kubectl = start_apiserver(&space, &datastore).await;
    let watch = Daemon::start(&format!("{kubectl} get configmap --watch -o name"));

    let mut acknowledged = Vec::new();
    let mut failed = 0;
    std::thread::scope(|scope| {
        let moving = scope.spawn(|| {
            space.plugin_output("take-over statefulset/old --name main --yes");
            space.kubectl("wait etcd/main --for condition=Ready --timeout 5m");
            space.kubectl("wait pod/old-0 --for delete --timeout 2m");
        });
        for name in (0..).map(|nth| format!("written-{nth}")) {
            match target::try_line(&format!("{kubectl} create configmap {name}")) {
                Ok(_) => acknowledged.push(name),
                Err(_) => failed += 1,
            }
            if moving.is_finished() {
                break;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    });
    println!("{} writes, and {failed} that failed", acknowledged.len());
    assert!(failed * 50 <= acknowledged.len());

    target::run(&format!("{kubectl} create configmap afterwards"));
    for name in &acknowledged {
        let key = format!("/registry/configmaps/default/{name}");
        let stored = old.client().await.get(key, None).await.unwrap();
        assert_eq!(stored.count(), 1, "{name}");
    }
    eventually("the same watch to go on", async || {
        watch.log().contains("configmap/afterwards").then_some(())
    })
    .await;
}
