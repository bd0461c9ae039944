use etcd_operator_e2e::{Namespace, Writer, eventually, target};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

/// Gives each Pod what a mesh does: a first init container that cuts it off, and a first-listed sidecar that opens
/// the network late and never exits.
fn inject_mesh(space: &Namespace) {
    let container = |name: &str, script: &str, more: &str| {
        format!(
            "Object.spec.initContainers{{name: '{name}', image: 'busybox', command: ['sh', '-c', '{script}'], {more} \
             securityContext: Object.spec.initContainers.securityContext{{runAsUser: 0, runAsNonRoot: false, \
             capabilities: Object.spec.initContainers.securityContext.capabilities{{add: ['NET_ADMIN']}}}}}}"
        )
    };
    let routes = |verb: &str| {
        format!("for net in 10.77.0.0/24 10.79.0.0/16; do ip route {verb} unreachable $net; done")
    };
    let cut = container("cut", &routes("replace"), "");
    let open = format!(
        "trap exit TERM; sleep 6; {}; sleep inf & wait",
        routes("del")
    );
    let proxy = container("proxy", &open, "restartPolicy: 'Always',");
    let expression = format!(
        "[JSONPatch{{op: 'add', path: '/spec/initContainers', value: has(object.spec.initContainers) ? \
         dyn(object.spec.initContainers) : dyn([])}}, JSONPatch{{op: 'add', path: '/spec/initContainers/0', value: \
         {proxy}}}, JSONPatch{{op: 'add', path: '/spec/initContainers/0', value: {cut}}}]"
    );
    let owner = json!([{"apiVersion": "v1", "kind": "Namespace", "name": space.name,
        "uid": space.kubectl(&format!("get namespace {} -o jsonpath={{.metadata.uid}}", space.name))}]);
    let policy = |kind: &str, spec| {
        let metadata = json!({"name": space.name, "ownerReferences": owner});
        space.apply(&json!({"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}));
    };
    let pods = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]);
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": space.name}});
    policy(
        "MutatingAdmissionPolicy",
        json!({"matchConstraints": {"resourceRules": pods, "namespaceSelector": here}, "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}]}),
    );
    policy(
        "MutatingAdmissionPolicyBinding",
        json!({"policyName": space.name}),
    );
    space.kubectl(&format!(
        "label namespace {} pod-security.kubernetes.io/enforce-",
        space.name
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
        target::try_line(&probe)
            .ok()
            .filter(|pod| pod.contains("NET_ADMIN"))
    })
    .await;

    let cluster = space
        .cluster(json!({"size": 2, "pod": {"ClusterDomain": ".lab.example"}}))
        .await;
    assert!(
        space
            .list::<Pod>()
            .await
            .iter()
            .all(|pod| json!(pod)["spec"]["initContainers"][1]["name"] == "proxy")
    );
    let writer = Writer::start(&cluster).await;
    assert!(
        cluster.change(json!({"size": 3})).await.endpoints[0].ends_with(".svc.lab.example:2379")
    );
    writer.verify(&cluster).await;

    cluster.put("key", "backed up").await;
    space.back_up("one").await;
    cluster.put("key", "later").await;
    assert!(
        space
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}})
            )
            .await
            .succeeded
    );
    assert_eq!(cluster.get("key").await.unwrap(), "backed up");
}
