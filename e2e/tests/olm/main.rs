//! The OLM bundle, against operator-framework's validators and real OLM. It removes the chart's release.

mod olm;

use etcd_operator_e2e::{
    Cluster, Namespace,
    daemon::tool,
    eventually,
    target::{self, setting},
    throughout,
};
use serde_json::{Value, json};

const PACKAGE: &str = "etcd-autopilot";
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn resource(version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": format!("operators.coreos.com/{version}"), "kind": kind, "metadata": {"name": "etcd"}, "spec": spec})
}

#[test]
fn the_validators_find_no_fault() {
    let dist = tempfile::tempdir().unwrap();
    target::dist(dist.path(), &["bundle"]);
    let (at, verify) = (
        dist.path().join("olm").display().to_string(),
        tool("olm/operator-verify"),
    );
    // It exits with 0 whatever it finds.
    let findings = || {
        let line = format!(
            "{verify} manifests {at}/operators/{PACKAGE}/{VERSION} --operatorhub_validate --object_validate 2>&1"
        );
        target::try_run("sh", &["-c", &line], "").unwrap()
    };
    // One warning is about the validator itself. The other takes any right on Events and budgets for a use of their
    // beta versions, though a right names no version.
    let is_known = |line: &&str| {
        line.contains("validator is deprecated") || line.contains("deprecated and removed in v1.25")
    };
    assert_eq!(
        findings()
            .lines()
            .filter(|line| !is_known(line))
            .collect::<Vec<_>>(),
        [""; 0]
    );
    target::run(&format!("{} validate {at}/catalog", tool("olm/opm")));

    let csv = format!(
        "{at}/operators/{PACKAGE}/{VERSION}/manifests/{PACKAGE}.clusterserviceversion.yaml"
    );
    std::fs::write(
        &csv,
        std::fs::read_to_string(&csv)
            .unwrap()
            .replace("Auto Pilot", "Wishful"),
    )
    .unwrap();
    assert!(
        findings().contains("Wishful"),
        "the validator does not read the bundle"
    );
}

#[tokio::test]
async fn olm_installs_the_bundle_in_every_mode() {
    let [system, home, first, second] = [0; 4].map(|_| Namespace::new());
    let (system, home, first, second) = tokio::join!(system, home, first, second);
    target::uninstall();
    olm::start(&system);
    let (dist, catalog) = (
        tempfile::tempdir().unwrap(),
        format!("{}/catalog:{}", setting("E2E_REGISTRY"), setting("E2E_TAG")),
    );
    target::dist(dist.path(), &["bundle"]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/bundle-images");
    target::run(&format!(
        "{script} {}/olm {catalog} {}",
        dist.path().display(),
        olm::image("opm")
    ));
    target::run(&format!(
        "kubectl label --overwrite namespace {} pod-security.kubernetes.io/enforce=baseline",
        home.name
    ));
    home.apply(&resource(
        "v1alpha1",
        "CatalogSource",
        json!({"sourceType": "grpc", "address": olm::serve(&system, &catalog)}),
    ));

    let modes = [vec![&home], vec![&first], vec![&first, &second], vec![]];
    for targets in modes {
        let names: Vec<_> = targets.iter().map(|space| space.name.clone()).collect();
        home.apply(&resource(
            "v1",
            "OperatorGroup",
            if names.is_empty() {
                json!({})
            } else {
                json!({"targetNamespaces": names})
            },
        ));
        home.apply(&resource(
            "v1alpha1",
            "Subscription",
            json!({"name": PACKAGE, "source": "etcd", "sourceNamespace": home.name}),
        ));
        let phase = || {
            target::try_line(&format!(
                "kubectl -n {} get csv {PACKAGE}.v{VERSION} -o jsonpath={{.status.phase}}",
                home.name
            ))
        };
        eventually(&format!("the install for {names:?}"), async || {
            (phase().ok()? == "Succeeded").then_some(())
        })
        .await;

        let served = *targets.last().unwrap_or(&&second);
        let outside = Cluster::apply(&system, "main", json!({"size": 0}));
        served.cluster(json!({"size": 1})).await;
        served.back_up("one").await;
        assert!(
            served
                .restore("try", json!({"backup": {"name": "one"}, "dryRun": true}))
                .await
                .restored_revision
                .is_some()
        );
        throughout(1, async || {
            assert_eq!(
                outside.status().await.observed_generation.is_some(),
                names.is_empty()
            )
        })
        .await;
        served.kubectl("delete etcd,etcdbackup,etcdrestore --all --cascade=foreground");
        home.kubectl("delete subscription,csv,operatorgroup --all --cascade=foreground");
    }
    system.kubectl("delete pod --all");
}
