//! What a site adds to the Pods and Services: images, containers, labels and load balancers.

use etcd_operator_api::{cluster::EtcdClusterStatus, security};
use etcd_operator_e2e::{Namespace, Writer, eventually, target, throughout};
use k8s_openapi::api::core::v1::{Pod, Service};
use serde_json::{Value, json};

const KINDS: &str = "pod,pvc,service,configmap,secret,pdb,networkpolicy";

fn shell(name: &str, script: &str) -> Value {
    json!({
        "name": name,
        "image": "busybox",
        "command": ["sh", "-c", script],
        "volumeMounts": [{"name": "shared", "mountPath": "/shared"}],
        "securityContext": security::container_context(),
    })
}

/// Waits until the selector picks every object but Kubernetes' own ConfigMap.
async fn all_objects_match(space: &Namespace, selector: &str) {
    eventually(selector, async || {
        let all = space.kubectl(&format!("get {KINDS} -o name"));
        let matching = space.kubectl(&format!("get {KINDS} -o name -l {selector}"));
        let mut ours = all.lines().filter(|name| !name.contains("kube-root-ca"));
        ours.all(|name| matching.lines().any(|found| found == name))
            .then_some(())
    })
    .await;
}

#[tokio::test]
async fn labels_reach_every_object_and_change_with_no_restart() {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 1,
        "TLS": {"auto": {}},
        "networkPolicy": {},
        "labels": {"team": "a", "tier": "gold"},
        "annotations": {"note": "first"},
        "pod": {"labels": {"mesh": "on"}},
    });
    let cluster = space.cluster(spec).await;
    let pods = space.identities::<Pod>().await;
    all_objects_match(&space, "team=a,tier=gold").await;

    let edit = json!({
        "labels": {"team": "b", "tier": null},
        "annotations": {"note": "second"},
        "pod": {"labels": {"mesh": null, "probe": "on"}},
    });
    cluster.change(edit).await;
    all_objects_match(&space, "team=b,!tier,!mesh").await;
    let notes = space.kubectl(&format!(
        "get {KINDS} -l team -o jsonpath={{..annotations.note}}"
    ));
    assert!(notes.split(' ').all(|note| note == "second"), "{notes}");
    assert_eq!(space.identities::<Pod>().await, pods);

    let scale = space.kubectl("get etcd main --subresource scale -o jsonpath={.status.selector}");
    let selected = space.kubectl(&format!("get pod -l {scale},probe=on -o name"));
    assert_eq!(selected, format!("pod/{}\n", pods[0].0));
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_crashing_sidecar_is_named_and_costs_no_member_and_no_client() {
    let space = Namespace::new().await;
    let pod = json!({
        "initContainers": [shell("prepare", "echo ready >/shared/note")],
        "sidecars": [shell("agent", "trap exit TERM; while [ -s /shared/note ]; do sleep 1; done; exit 7")],
        "volumes": [{"name": "shared", "emptyDir": {}}],
        "volumeMounts": [{"name": "shared", "mountPath": "/shared"}],
        "containerSecurityContext": {"runAsGroup": 4321},
    });
    let cluster = space
        .cluster(json!({"size": 3, "failover": {"after": "15s"}, "pod": pod}))
        .await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;
    let etcd = space
        .get::<Pod>(&members[0].0)
        .await
        .spec
        .unwrap()
        .containers
        .remove(0);
    let context = etcd.security_context.unwrap();
    assert_eq!(context.run_as_group, Some(4321));
    assert_eq!(context.read_only_root_filesystem, Some(true));
    assert_eq!(
        etcd.volume_mounts.unwrap().pop().unwrap().mount_path,
        "/shared"
    );

    for (member, _id) in &members {
        space.kubectl(&format!("exec {member} -c agent -- rm /shared/note"));
    }
    let message = cluster.reason("SidecarFailing").await;
    assert!(message.contains("agent"), "{message}");
    throughout(30, async || assert_eq!(cluster.identities().await, members)).await;
    cluster.put("through", "the Service").await;

    cluster.change(json!({"pod": {"sidecars": null}})).await;
    assert_eq!(cluster.identities().await, members);
    writer.verify(&cluster).await;

    cluster
        .edit(
            json!({"pod": {"volumeMounts": [{"name": "shared", "mountPath": "/var/etcd/data/"}]}}),
        )
        .await;
    let message = cluster.reason("InvalidSpec").await;
    assert!(message.contains("/var/etcd"), "{message}");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_load_balancers_name_is_served_before_the_cluster_is_ready() {
    let space = Namespace::new().await;
    let node_port = fastrand::i32(30000..30080);
    let service = json!({
        "type": "LoadBalancer",
        "nodePort": node_port,
        "loadBalancerClass": "example.org/lab",
        "loadBalancerSourceRanges": ["10.0.0.0/8"],
        "externalTrafficPolicy": "Local",
        "ipFamilyPolicy": "PreferDualStack",
    });
    let cluster = space
        .cluster(json!({"size": 1, "TLS": {"auto": {}}, "service": service}))
        .await;
    assert_eq!(cluster.status().await.node_port, Some(node_port));
    let made = json!(space.get::<Service>("main-client").await.spec);
    for (field, value) in service.as_object().unwrap() {
        let found = made.get(field).or(made["ports"][0].get(field));
        assert_eq!(found, Some(value), "{field}");
    }

    let address =
        json!({"status": {"loadBalancer": {"ingress": [{"hostname": "etcd.example.org"}]}}});
    space.kubectl(&format!(
        "patch service main-client --subresource status --type merge -p {address}"
    ));
    let is_offered = |status: &EtcdClusterStatus| {
        status.external_endpoints == ["https://etcd.example.org:2379"]
            && status.reason.as_deref() == Some("Ready")
    };
    let status = cluster.until("the outside address", is_offered).await;
    let mut login = space.login("main-etcd-client").await;
    login
        .0
        .insert("endpoints".into(), status.external_endpoints[0].clone());
    cluster
        .write_as(&login, "by its outside name")
        .await
        .unwrap();

    cluster.change(json!({"service": null})).await;
    let made = space.get::<Service>("main-client").await.spec.unwrap();
    assert_eq!(made.type_.as_deref(), Some("ClusterIP"));
    assert_eq!(made.load_balancer_source_ranges, None);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_an_image_by_digest_runs_the_members_and_their_restore() {
    let space = Namespace::new().await;
    let registry = target::setting("E2E_REGISTRY");
    let host = registry.split('/').next().unwrap();
    let digest = target::run(&format!(
        "crane digest --insecure {host}/coreos/etcd:v3.6.18"
    ));
    let image = format!("quay.io/coreos/etcd@{}", digest.trim());
    let cluster = space
        .cluster(json!({"size": 1, "version": "3.6.18", "image": image}))
        .await;
    cluster.put("key", "backed up").await;
    space.back_up("one").await;

    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}});
    assert!(space.restore("main", restore).await.succeeded);
    let member = cluster.ready().await.members.ready.remove(0);
    let pod = space.get::<Pod>(&member).await.spec.unwrap();
    assert_eq!(pod.containers[0].image, Some(image));
}
