//! Members under a service mesh, and with a cluster domain of the user's choice.

use etcd_operator_e2e::{Namespace, Writer, eventually, target};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

/// CEL for an init container that may change its Pod's routes. `more` holds further fields.
fn init_container(name: &str, script: &str, more: &str) -> String {
    format!(
        "Object.spec.initContainers{{name: '{name}', image: 'busybox', \
         command: ['sh', '-c', '{script}'], {more} \
         securityContext: Object.spec.initContainers.securityContext{{\
         runAsUser: 0, runAsNonRoot: false, \
         capabilities: Object.spec.initContainers.securityContext.capabilities{{\
         add: ['NET_ADMIN']}}}}}}"
    )
}

/// CEL for a patch that gives a Pod what a mesh does: a first init container that cuts it off,
/// and a first-listed sidecar that opens the network late and never exits.
fn mesh_patch() -> String {
    let routes = |verb: &str| {
        format!("for net in 10.77.0.0/24 10.79.0.0/16; do ip route {verb} unreachable $net; done")
    };
    let cut = init_container("cut", &routes("replace"), "");
    let open_late = format!(
        "trap exit TERM; sleep 6; {}; sleep inf & wait",
        routes("del")
    );
    let proxy = init_container("proxy", &open_late, "restartPolicy: 'Always',");
    format!(
        "[JSONPatch{{op: 'add', path: '/spec/initContainers', \
         value: has(object.spec.initContainers) ? dyn(object.spec.initContainers) : dyn([])}}, \
         JSONPatch{{op: 'add', path: '/spec/initContainers/0', value: {proxy}}}, \
         JSONPatch{{op: 'add', path: '/spec/initContainers/0', value: {cut}}}]"
    )
}

/// Has [`mesh_patch`] applied to each new Pod in the namespace.
fn inject_mesh(space: &Namespace) {
    let name = &space.name;

    // The policy and its binding are cluster-scoped. With this owner they go with the namespace.
    let uid = space.kubectl(&format!(
        "get namespace {name} -o jsonpath={{.metadata.uid}}"
    ));
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": uid});
    let apply_owned = |kind: &str, spec: Value| {
        space.apply(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1beta1",
            "kind": kind,
            "metadata": {"name": name, "ownerReferences": [owner]},
            "spec": spec,
        }));
    };

    let policy = json!({
        "matchConstraints": {
            "resourceRules": [{
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "operations": ["CREATE"],
                "resources": ["pods"],
            }],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
        },
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": mesh_patch()}}],
    });
    apply_owned("MutatingAdmissionPolicy", policy);
    apply_owned(
        "MutatingAdmissionPolicyBinding",
        json!({"policyName": name}),
    );

    // Restricted Pod Security would refuse the injected containers.
    space.kubectl(&format!(
        "label namespace {name} pod-security.kubernetes.io/enforce-"
    ));
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_sidecar_that_delays_the_network_and_a_spelled_out_domain_stop_nothing() {
    let space = Namespace::new().await;
    inject_mesh(&space);
    let probe = format!(
        "kubectl -n {} run probe --image busybox --dry-run=server -o yaml",
        space.name
    );
    eventually("the injection", async || {
        let pod = target::try_line(&probe).ok()?;
        pod.contains("NET_ADMIN").then_some(())
    })
    .await;

    let spec = json!({"size": 2, "pod": {"ClusterDomain": ".lab.example"}});
    let cluster = space.cluster(spec).await;
    for pod in space.list::<Pod>().await {
        assert_eq!(json!(pod)["spec"]["initContainers"][1]["name"], "proxy");
    }

    let writer = Writer::start(&cluster).await;
    let endpoints = cluster.change(json!({"size": 3})).await.endpoints;
    assert!(endpoints[0].ends_with(".svc.lab.example:2379"));
    writer.verify(&cluster).await;

    cluster.put("key", "backed up").await;
    space.back_up("one").await;
    cluster.put("key", "later").await;
    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}});
    assert!(space.restore("main", restore).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
}
