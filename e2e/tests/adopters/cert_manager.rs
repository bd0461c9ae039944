//! cert-manager as the source of a cluster's certificates.

use etcd_operator_e2e::{
    Cluster, Namespace, Writer,
    daemon::{Daemon, tool},
    eventually,
    openssl::Pair,
    target::{self, setting},
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

/// Installs the CRDs, and runs the controller for as long as the result lives.
fn start_cert_manager(crds: &str) -> Daemon {
    target::run(&format!("kubectl create -f {crds}"));
    target::run(&format!(
        "kubectl wait --for condition=Established -f {crds}"
    ));
    let flags = format!(
        "--kubeconfig {} --leader-elect=false --metrics-listen-address 127.0.0.1:0",
        setting("E2E_KUBECONFIG")
    );
    Daemon::start(&format!("{} {flags}", tool("cert-manager/controller")))
}

/// Puts a new CA into the Issuer's Secret, and returns its certificate.
fn set_ca(space: &Namespace, name: &str) -> String {
    let ca = Pair::self_signed(name, "");
    space.secret("ca", json!({"tls.crt": ca.certificate, "tls.key": ca.key}));
    ca.certificate
}

fn set_renew_before(space: &Namespace, span: &str) {
    let patch = json!({"spec": {"renewBefore": span}});
    for certificate in space.kubectl("get certificate -o name").lines() {
        space.kubectl(&format!("patch {certificate} --type merge -p {patch}"));
    }
}

/// Those that the members and the user `app` have been given.
async fn certificates(space: &Namespace) -> [String; 4] {
    let [members, user] = space.logins(["main-etcd-tls", "main-etcd-user-app"]).await;
    [
        members.get("peer.crt"),
        members.get("server.crt"),
        members.get("etcd-client.crt"),
        user.get("tls.crt"),
    ]
    .map(str::to_owned)
}

/// By cert-manager's own timer, brought forward to half a minute after each issue.
async fn renew_certificates(space: &Namespace) {
    let before = certificates(space).await;
    set_renew_before(space, "59m30s");
    eventually("renewals", async || {
        let now = certificates(space).await;
        let all_differ = now.iter().zip(&before).all(|(new, old)| new != old);
        all_differ.then_some(())
    })
    .await;
    set_renew_before(space, "20m");
}

#[tokio::test]
async fn cert_manager_issues_and_renews_and_its_ca_can_be_replaced() {
    let space = Namespace::new().await;
    let crds = tool("cert-manager/crds.yaml");
    target::run(&format!("kubectl delete --ignore-not-found -f {crds}"));

    let spec = json!({
        "size": 3,
        "TLS": {
            "certManager": {"issuerRef": {"name": "ca"}, "duration": "1h"},
            "caOverlap": "0s",
        },
        "auth": {"users": [{"name": "app", "authentication": "Certificate", "roles": ["root"]}]},
    });
    let cluster = Cluster::apply(&space, "main", spec);
    let message = cluster.reason("WaitingForSecret").await;
    assert!(
        message.contains("cert-manager, which is not installed"),
        "{message}"
    );

    let _controller = start_cert_manager(&crds);
    set_ca(&space, "first");
    space.apply(&json!({
        "apiVersion": "cert-manager.io/v1",
        "kind": "Issuer",
        "metadata": {"name": "ca"},
        "spec": {"ca": {"secretName": "ca"}},
    }));
    cluster.ready().await;
    let writer = Writer::start(&cluster).await;
    let pods = space.identities::<Pod>().await;

    // A renewal restarts nobody.
    renew_certificates(&space).await;
    let app = space.login("main-etcd-user-app").await;
    cluster.write_as(&app, "key").await.unwrap();
    assert_eq!(space.identities::<Pod>().await, pods);

    // A renewal by another CA loses no write.
    let second_ca = set_ca(&space, "second");
    renew_certificates(&space).await;
    eventually("the first CA to go", async || {
        let login = space.login("main-etcd-client").await;
        (login.get("ca.crt") == second_ca).then_some(())
    })
    .await;
    writer.verify(&cluster).await;
    let app = space.login("main-etcd-user-app").await;
    cluster.write_as(&app, "key").await.unwrap();

    // A move away from cert-manager leaves none of its objects.
    cluster
        .change(json!({"TLS": {"certManager": null, "auto": {}}}))
        .await;
    let names = space.kubectl("get certificate,secret -o name");
    assert!(!names.contains("-issued-"), "{names}");
}
