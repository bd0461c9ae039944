//! Every example in the manual and in `config/samples` is accepted by what it is written for.

mod examples;
mod steps;

use std::io::Write;

use etcd_operator_e2e::{Namespace, target};
use k8s_openapi::api::core::v1::ServiceAccount;
use serde_json::{Value, json};

use self::examples::{Example, Form};

#[tokio::test]
async fn the_api_server_accepts_every_manifest_and_helm_every_set_of_values() {
    let examples = examples::all();
    let has_manifest = |ending: &str| {
        examples
            .iter()
            .any(|example| example.form == Form::Manifest && example.place.contains(ending))
    };
    assert!(has_manifest(".md"), "found no manifest in the manual");
    assert!(has_manifest(".yaml"), "found no sample");

    let namespace = Namespace::new().await;
    // Without it, even a dry run refuses a Pod.
    namespace
        .until::<ServiceAccount>("default", "the default ServiceAccount", |_| true)
        .await;

    let mut refused = Vec::new();
    for example in &examples {
        if let Err(problem) = check(&namespace, example) {
            refused.push(format!("{}: {problem}", example.place));
        }
    }
    assert!(refused.is_empty(), "refused:\n{}", refused.join("\n"));
}

/// Shows that the test above can fail.
#[tokio::test]
async fn a_misspelled_field_is_refused_in_each_form() {
    let namespace = Namespace::new().await;
    let cluster = Namespace::manifest("EtcdCluster", "main", json!({"size": 3, "sise": 3}));
    let cases = [
        (Form::Manifest, cluster.to_string()),
        (
            Form::SpecOf("EtcdCluster".into()),
            "spec: {sise: 3}".to_owned(),
        ),
        (Form::ChartValues, "sise: 3".to_owned()),
    ];
    for (form, yaml) in cases {
        let place = "nowhere".to_owned();
        let refusal = check(&namespace, &Example { place, form, yaml }).unwrap_err();
        assert!(refusal.contains("sise"), "{refusal}");
    }
}

fn check(namespace: &Namespace, example: &Example) -> Result<(), String> {
    let yaml = &example.yaml;
    match &example.form {
        Form::Manifest => dry_run(namespace, yaml),
        Form::SpecOf(kind) => dry_run(namespace, &complete(kind, yaml)?.to_string()),
        Form::ChartValues => render_chart(yaml),
        Form::NeedsCrd(crd) if is_installed(crd)? => dry_run(namespace, yaml),
        Form::NeedsCrd(crd) => only_parse(example, &format!("the CRD {crd} is not installed")),
        Form::ConfigOf(_) if yaml.contains("apiVersion:") => {
            Err("this is a manifest, so take off its mark".to_owned())
        }
        Form::ConfigOf(program) => only_parse(example, &format!("it is for {program}")),
    }
}

fn dry_run(namespace: &Namespace, manifest: &str) -> Result<(), String> {
    let arguments = [
        "apply",
        "--namespace",
        &namespace.name,
        "--dry-run=server",
        "--validate=strict",
        "--filename=-",
    ];
    target::try_run("kubectl", &arguments, manifest)?;
    Ok(())
}

fn render_chart(values: &str) -> Result<(), String> {
    let arguments = [
        "template",
        target::CHART,
        "--kube-version=1.34.0",
        "--values=-",
    ];
    target::try_run("helm", &arguments, values)?;
    Ok(())
}

fn is_installed(crd: &str) -> Result<bool, String> {
    let found = target::try_line(&format!("kubectl get crd {crd} --ignore-not-found"))?;
    Ok(!found.is_empty())
}

/// For what nothing here can validate. Says so, whether or not the test passes.
fn only_parse(example: &Example, why: &str) -> Result<(), String> {
    parse(&example.yaml)?;
    // The test harness would hide the output of `eprintln!`.
    let notice = format!("{}: checked only as YAML, because {why}\n", example.place);
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
    Ok(())
}

/// The smallest valid object of a kind, with the fragment's fields put into its spec.
fn complete(kind: &str, fragment: &str) -> Result<Value, String> {
    let cluster = json!({"name": "example"});
    let mut spec = match kind {
        "EtcdCluster" => json!({"size": 3}),
        "EtcdBackup" => json!({
            "etcdCluster": cluster,
            "storageType": "S3",
            "s3": {"path": "backups/example"},
        }),
        "EtcdRestore" => json!({"etcdCluster": cluster, "backup": {"name": "example"}}),
        _ => return Err(format!("this test has no minimal {kind}")),
    };
    let mut fragment = parse(fragment)?;
    let Some(Value::Object(fields)) = fragment.remove("spec") else {
        return Err("a fragment must start with spec".to_owned());
    };
    if !fragment.is_empty() {
        return Err("a fragment must have nothing beside its spec".to_owned());
    }
    for (name, value) in fields {
        spec[name] = value;
    }
    Ok(Namespace::manifest(kind, "example", spec))
}

fn parse(yaml: &str) -> Result<serde_json::Map<String, Value>, String> {
    serde_saphyr::from_str(yaml).map_err(|error| error.to_string())
}
