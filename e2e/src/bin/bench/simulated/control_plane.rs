//! An API server of the benchmark's own, with no controller or kube-proxy to spend the cores on 5,000 Services.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
};

use etcd_operator_api::{names::CLUSTER_OPERATOR, version::DEFAULT_VERSION};
use etcd_operator_e2e::{
    daemon::{Daemon, free_address, tool},
    eventually,
    openssl::Pair,
    target::{self, CONFIG, setting},
};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::json;
use tempfile::TempDir;

pub struct ControlPlane {
    pub client: kube::Client,
    metrics: SocketAddr,
    /// In the order in which they must stop.
    _daemons: [Daemon; 2],
    folder: TempDir,
}

impl ControlPlane {
    pub async fn start() -> Self {
        let (folder, [store, peer, server, metrics]) = (
            tempfile::tempdir().unwrap(),
            [0; 4].map(|_| free_address(Ipv4Addr::LOCALHOST.into())),
        );
        let at = folder.path().display().to_string();
        let write = |file: &str, text: String| fs::write(format!("{at}/{file}"), text).unwrap();
        write("key", Pair::self_signed("tokens", "").key);
        write(
            "tokens",
            "bench,bench,bench,system:masters\noperator,operator,operator,system:masters".into(),
        );
        let audited = json!({"level": "Metadata", "users": ["operator"], "verbs": ["create", "update", "patch", "delete"]});
        write("audit", json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [audited]}).to_string());
        for user in ["bench", "operator"] {
            let cluster = json!({"name": "it", "cluster": {"server": format!("https://{server}"), "insecure-skip-tls-verify": true}});
            let (context, users) = (
                json!({"name": "it", "context": {"cluster": "it", "user": user}}),
                json!([{"name": user, "user": {"token": user}}]),
            );
            write(
                user,
                json!({"clusters": [cluster], "contexts": [context], "users": users, "current-context": "it"})
                    .to_string(),
            );
        }
        let etcd = Daemon::start(&format!(
            "{} --data-dir {at}/etcd --unsafe-no-fsync --listen-client-urls http://{store} --advertise-client-urls http://{store} --listen-peer-urls http://{peer}",
            tool(&format!("etcd/{DEFAULT_VERSION}/etcd"))
        ));
        let api_server = Daemon::start(&format!(
            "env GOGC=400 {} --etcd-servers http://{store} --bind-address 127.0.0.1 --secure-port {} --advertise-address 10.0.0.1 \
             --cert-dir {at} --token-auth-file {at}/tokens --service-account-key-file {at}/key \
             --service-account-signing-key-file {at}/key --service-account-issuer https://bench \
             --service-cluster-ip-range 10.96.0.0/16 --endpoint-reconciler-type none --disable-admission-plugins ServiceAccount \
             --audit-policy-file {at}/audit --audit-log-path {at}/audit.jsonl --audit-log-maxsize 100000",
            tool("conda/bin/kube-apiserver"),
            server.port()
        ));
        let kubectl = |arguments: &str| {
            target::try_line(&format!("kubectl --kubeconfig {at}/bench {arguments}"))
        };
        eventually("the API server", async || {
            kubectl(&format!("apply --server-side -k {CONFIG}/crd")).ok()
        })
        .await;
        kubectl("wait crd --all --for condition=Established").unwrap();
        // Installs the provider of TLS.
        target::client().await;
        let file = Kubeconfig::read_from(format!("{at}/bench")).unwrap();
        let client = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
            .await
            .unwrap()
            .try_into()
            .unwrap();
        Self {
            client,
            metrics,
            _daemons: [api_server, etcd],
            folder,
        }
    }

    pub fn operator(&self, name: &str) -> Daemon {
        let address = if name == CLUSTER_OPERATOR {
            self.metrics.to_string()
        } else {
            "127.0.0.1:0".into()
        };
        let image = if name.contains("restore") {
            "--image unused"
        } else {
            ""
        };
        let flags = format!(
            "--kubeconfig {}/operator --all-namespaces --listen-addr {address} {image}",
            self.folder.path().display()
        );
        Daemon::start(&format!("{}/{name} {flags}", setting("E2E_BINARIES")))
    }

    /// The cluster operator's metrics.
    pub fn scrape(&self) -> String {
        target::try_line(&format!("curl -s http://{}/metrics", self.metrics)).unwrap_or_default()
    }

    /// The operators', Leases aside.
    pub fn writes(&self) -> usize {
        let log = fs::read_to_string(self.folder.path().join("audit.jsonl")).unwrap();
        log.lines()
            .filter(|line| !line.contains(r#""resource":"leases""#))
            .count()
    }
}
