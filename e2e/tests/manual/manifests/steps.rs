//! Follows the pages that a new user starts with, by running their commands as they are written.

use etcd_operator_e2e::{
    Namespace, bucket,
    target::{self, setting},
};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::{Api, ResourceExt};

use crate::markdown::{Page, root};

#[tokio::test]
async fn the_tutorial_ends_with_a_client_that_reads_and_writes() {
    let namespace = Namespace::new().await;
    let page = Page::read("docs/getting-started.md");

    let output = follow(&page, &[("NAMESPACE", &namespace.name)]);

    let promised = page.blocks.last().unwrap();
    assert_eq!(promised.language, "console");
    assert!(output.ends_with(&promised.text), "{output}");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn the_production_manifest_gives_a_cluster_with_an_encrypted_backup_that_passes_its_drill() {
    let namespace = Namespace::new().await;
    let page = Page::read("docs/production.md");
    let home = tempfile::tempdir().unwrap();
    let identity = home.path().join("identity");
    let backup_path = format!("{}/{}", bucket::name(), bucket::key(&namespace, "main"));
    let storage_class = default_storage_class(&namespace).await;

    let output = follow(
        &page,
        &[
            ("NAMESPACE", &namespace.name),
            ("STORAGE_CLASS", &storage_class),
            ("BACKUP_PATH", &backup_path),
            ("ENDPOINT", &setting("E2E_S3_ENDPOINT")),
            ("ACCESS_KEY_ID", &setting("E2E_S3_KEY_ID")),
            ("SECRET_ACCESS_KEY", &setting("E2E_S3_KEY")),
            ("IDENTITY", identity.to_str().unwrap()),
        ],
    );

    let ready = format!("{}/main is Ready", namespace.name);
    assert!(output.contains(&ready), "{output}");
    let stored = bucket::list(&namespace, "main").await;
    assert!(
        stored.iter().any(|name| name.ends_with(".zst.age")),
        "no encrypted snapshot among {stored:?}"
    );
}

/// Runs a page's commands from the repository's root, with these variables in place of its example
/// values. Returns what they print, and panics if one fails.
fn follow(page: &Page, variables: &[(&str, &str)]) -> String {
    let mut script = format!(
        "set -euo pipefail\ncd '{}'\nPATH='{}':$PATH\n",
        root().display(),
        setting("E2E_BINARIES"),
    );
    for (name, value) in variables {
        script.push_str(&format!("{name}='{value}'\n"));
    }
    script.push_str(&page.commands());
    target::try_run("bash", &["-c", &script], "")
        .unwrap_or_else(|output| panic!("a step of {} failed:\n{output}", page.path.display()))
}

async fn default_storage_class(namespace: &Namespace) -> String {
    let api = Api::<StorageClass>::all(namespace.client.clone());
    let classes = api.list(&Default::default()).await.unwrap();
    let is_default = |class: &&StorageClass| {
        let annotation = class
            .annotations()
            .get("storageclass.kubernetes.io/is-default-class");
        annotation.is_some_and(|value| value == "true")
    };
    let class = classes.iter().find(is_default);
    class.expect("there is a default StorageClass").name_any()
}
