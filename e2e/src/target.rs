//! The Kubernetes under test. It is named by `E2E_KUBECONFIG` alone, never by the user's own kubeconfig.

use std::{
    io::Write,
    process::{Command, Stdio},
    sync::Once,
};

pub use etcd_operator_api::names::OPERATORS;
use kube::config::{KubeConfigOptions, Kubeconfig};

pub const HOME: &str = "etcd-system";
pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../charts/etcd-operator");
pub const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../config");

pub fn setting(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: use make, and see docs/testing.md"))
}

pub async fn client() -> kube::Client {
    // Fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let file = Kubeconfig::read_from(setting("E2E_KUBECONFIG")).unwrap();
    let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
        .await
        .unwrap();
    // A refused eviction is an answer.
    config.default_retry = false;
    config.try_into().unwrap()
}

/// Standard output, or on failure both outputs.
pub fn try_run(program: &str, arguments: &[&str], input: &str) -> Result<String, String> {
    let mut command = Command::new(program);
    command.args(arguments).env(
        "KUBECONFIG",
        std::env::var("E2E_KUBECONFIG").unwrap_or("/dev/null".into()),
    );
    let child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = child.map_err(|error| format!("cannot run {program}: {error}"))?;
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() {
        Ok(text)
    } else {
        Err(text + &String::from_utf8_lossy(&output.stderr))
    }
}

/// Runs a line that is split at its spaces.
pub fn try_line(line: &str) -> Result<String, String> {
    let words: Vec<_> = line.split_whitespace().collect();
    try_run(words[0], &words[1..], "")
}

pub fn run(line: &str) -> String {
    try_line(line).unwrap_or_else(|error| panic!("{line}: {error}"))
}

/// Installs or upgrades the chart with these flags, under restricted Pod Security, and waits for it.
pub fn helm_install(flags: &str) {
    let home = format!(
        "{{apiVersion: v1, kind: Namespace, metadata: {{name: {HOME}, labels: {{pod-security.kubernetes.io/enforce: restricted}}}}}}"
    );
    try_run("kubectl", &["apply", "-f", "-"], &format!("---\n{home}")).unwrap();
    let image = format!(
        "image.registry={},image.tag={}",
        setting("E2E_REGISTRY"),
        setting("E2E_TAG")
    );
    // Over whatever another way of installing has left.
    let over = "--take-ownership --force-conflicts --reset-values";
    let line =
        format!("upgrade --install etcd-operator -n {HOME} {over} --wait --set {image} {flags}");
    try_run(
        "helm",
        &line.split_whitespace().chain([CHART]).collect::<Vec<_>>(),
        "",
    )
    .unwrap();
}

pub fn install_once() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| helm_install(""));
}

pub fn uninstall() {
    run(&format!(
        "helm uninstall etcd-operator -n {HOME} --wait --ignore-not-found"
    ));
}

/// Writes these parts of a release, for the registry and images under test.
pub fn dist(into: &std::path::Path, parts: &[&str]) {
    let settings = [
        format!("REGISTRY={}", setting("E2E_REGISTRY")),
        format!("TAG={}", setting("E2E_TAG")),
        "REPOSITORY=https://git.example/etcd-operator".into(),
        "MAINTAINER=Test publisher <publisher@example.org>".into(),
        "PACKAGE=etcd-autopilot".into(),
        concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/dist").into(),
        setting("E2E_BINARIES"),
        into.display().to_string(),
    ];
    try_run(
        "env",
        &settings
            .iter()
            .map(String::as_str)
            .chain(parts.iter().copied())
            .collect::<Vec<_>>(),
        "",
    )
    .unwrap();
}

pub fn selector(operator: &str) -> String {
    format!("app.kubernetes.io/name={operator}")
}

/// Empty while the operator's Pod does not answer.
pub fn metrics(pod: &str) -> String {
    try_line(&format!(
        "kubectl get --raw /api/v1/namespaces/{HOME}/pods/{pod}:8080/proxy/metrics"
    ))
    .unwrap_or_default()
}

pub fn restart(operator: &str) {
    run(&format!(
        "kubectl -n {HOME} delete pod -l {}",
        selector(operator)
    ));
}

/// One field of each of an operator's Pods.
pub fn pod_fields(operator: &str, path: &str) -> Vec<String> {
    let found = run(&format!(
        "kubectl -n {HOME} get pod -l {} -o jsonpath={{.items[*]{path}}}",
        selector(operator)
    ));
    found.split_whitespace().map(str::to_owned).collect()
}
