//! The OLM bundle, against operator-framework's validators and real OLM. It removes the chart's
//! release.

mod olm;

use std::{fs, path::Path};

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

#[test]
fn the_validators_find_no_fault() {
    let dist = tempfile::tempdir().unwrap();
    target::dist(dist.path(), &["bundle"]);
    let root = dist.path().join("olm").display().to_string();
    let bundle = format!("{root}/operators/{PACKAGE}/{VERSION}");

    let findings = validate(&bundle);
    let unexpected: Vec<_> = findings.lines().filter(|line| !is_known(line)).collect();
    assert_eq!(unexpected, [""; 0]);
    target::run(&format!("{} validate {root}/catalog", tool("olm/opm")));

    // A capability level that does not exist must be found.
    let csv = format!("{bundle}/manifests/{PACKAGE}.clusterserviceversion.yaml");
    let text = fs::read_to_string(&csv).unwrap();
    fs::write(&csv, text.replace("Auto Pilot", "Wishful")).unwrap();
    assert!(
        validate(&bundle).contains("Wishful"),
        "the validator does not read the bundle"
    );
}

/// Returns all that the validator prints, since it exits with 0 whatever it finds.
fn validate(bundle: &str) -> String {
    let verify = tool("olm/operator-verify");
    let line = format!("{verify} manifests {bundle} --operatorhub_validate --object_validate 2>&1");
    target::try_run("sh", &["-c", &line], "").unwrap()
}

/// One warning is about the validator itself. The other takes any right on Events and
/// PodDisruptionBudgets for a use of their beta versions, though a right names no version.
fn is_known(finding: &str) -> bool {
    finding.contains("validator is deprecated")
        || finding.contains("deprecated and removed in v1.25")
}

#[tokio::test]
async fn olm_installs_the_bundle_in_every_mode() {
    // OLM runs in `system`, and installs the operators in `home`.
    let (system, home, first, second) = tokio::join!(
        Namespace::new(),
        Namespace::new(),
        Namespace::new(),
        Namespace::new(),
    );
    target::uninstall();
    olm::start(&system);

    let dist = tempfile::tempdir().unwrap();
    let catalog = push_catalog(dist.path());
    olm::relax_pod_security(&home);
    let address = olm::serve(&system, &catalog);
    let source = json!({"sourceType": "grpc", "address": address});
    home.apply(&resource("v1alpha1", "CatalogSource", source));

    let own_namespace = vec![&home];
    let single_namespace = vec![&first];
    let multi_namespace = vec![&first, &second];
    let all_namespaces = vec![];
    for targets in [
        own_namespace,
        single_namespace,
        multi_namespace,
        all_namespaces,
    ] {
        subscribe(&home, &targets).await;

        let served = targets.last().copied().unwrap_or(&second);
        let outside = Cluster::apply(&system, "main", json!({"size": 0}));
        assert_all_three_operators_serve(served).await;
        throughout(1, async || {
            let is_seen = outside.status().await.observed_generation.is_some();
            assert_eq!(is_seen, targets.is_empty());
        })
        .await;

        served.kubectl("delete etcd,etcdbackup,etcdrestore --all --cascade=foreground");
        home.kubectl("delete subscription,csv,operatorgroup --all --cascade=foreground");
    }
    system.kubectl("delete pod --all");
}

/// The manifest of one of OLM's custom resources, with the name `etcd`.
fn resource(version: &str, kind: &str, spec: Value) -> Value {
    json!({
        "apiVersion": format!("operators.coreos.com/{version}"),
        "kind": kind,
        "metadata": {"name": "etcd"},
        "spec": spec,
    })
}

/// Writes the bundle into `dist`, pushes it and a catalog of it, and returns the catalog's image.
fn push_catalog(dist: &Path) -> String {
    let catalog = format!("{}/catalog:{}", setting("E2E_REGISTRY"), setting("E2E_TAG"));
    target::dist(dist, &["bundle"]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/bundle-images");
    let opm = olm::image("opm");
    target::run(&format!("{script} {}/olm {catalog} {opm}", dist.display()));
    catalog
}

/// Has OLM install the operators for these namespaces, or for all if there are none, and waits.
async fn subscribe(home: &Namespace, targets: &[&Namespace]) {
    let names: Vec<_> = targets.iter().map(|space| &space.name).collect();
    let group = if names.is_empty() {
        json!({})
    } else {
        json!({"targetNamespaces": names})
    };
    home.apply(&resource("v1", "OperatorGroup", group));
    let subscription = json!({"name": PACKAGE, "source": "etcd", "sourceNamespace": home.name});
    home.apply(&resource("v1alpha1", "Subscription", subscription));

    let get_phase = format!(
        "kubectl -n {} get csv {PACKAGE}.v{VERSION} -o jsonpath={{.status.phase}}",
        home.name
    );
    eventually(&format!("the install for {names:?}"), async || {
        let phase = target::try_line(&get_phase).ok();
        phase.filter(|phase| phase == "Succeeded")
    })
    .await;
}

async fn assert_all_three_operators_serve(space: &Namespace) {
    space.cluster(json!({"size": 1})).await;
    // The name is also the path, which must not hold the snapshot of an earlier cluster.
    let name = format!("one-{:08x}", fastrand::u32(..));
    space.back_up(&name).await;
    let dry_run = json!({"backup": {"name": name}, "dryRun": true});
    let status = space.restore("try", dry_run).await;
    assert!(status.restored_revision.is_some());
}
