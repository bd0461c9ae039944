use etcd_operator_e2e::{
    Cluster, Namespace, Writer,
    daemon::{Daemon, tool},
    eventually,
    openssl::Pair,
    target::{self, setting},
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

#[tokio::test]
async fn cert_manager_issues_and_renews_and_its_ca_can_be_replaced() {
    let (space, crds) = (Namespace::new().await, tool("cert-manager/crds.yaml"));
    target::run(&format!("kubectl delete --ignore-not-found -f {crds}"));
    let tls =
        json!({"certManager": {"issuerRef": {"name": "ca"}, "duration": "1h"}, "caOverlap": "0s"});
    let auth =
        json!({"users": [{"name": "app", "authentication": "Certificate", "roles": ["root"]}]});
    let cluster = Cluster::apply(&space, "main", json!({"size": 3, "TLS": tls, "auth": auth}));
    assert!(
        cluster
            .reason("WaitingForSecret")
            .await
            .contains("cert-manager, which is not installed")
    );

    target::run(&format!("kubectl create -f {crds}"));
    target::run(&format!(
        "kubectl wait --for condition=Established -f {crds}"
    ));
    let flags = format!(
        "--kubeconfig {} --leader-elect=false --metrics-listen-address 127.0.0.1:0",
        setting("E2E_KUBECONFIG")
    );
    let _controller = Daemon::start(&format!("{} {flags}", tool("cert-manager/controller")));
    let set_ca = |name| {
        let ca = Pair::self_signed(name, "");
        space.secret("ca", json!({"tls.crt": ca.certificate, "tls.key": ca.key}));
        ca.certificate
    };
    set_ca("first");
    let issuer = json!({"ca": {"secretName": "ca"}});
    space.apply(
        &json!({"apiVersion": "cert-manager.io/v1", "kind": "Issuer", "metadata": {"name": "ca"}, "spec": issuer}),
    );
    cluster.ready().await;
    let (writer, pods) = (
        Writer::start(&cluster).await,
        space.identities::<Pod>().await,
    );

    // By cert-manager's own timer, brought forward to half a minute after each issue.
    let renew = async || {
        let renew_before = |span: &str| {
            for certificate in space.kubectl("get certificate -o name").lines() {
                space.kubectl(&format!(
                    "patch {certificate} --type merge -p {}",
                    json!({"spec": {"renewBefore": span}})
                ));
            }
        };
        let look = async || {
            let [members, user] = space.logins(["main-etcd-tls", "main-etcd-user-app"]).await;
            [
                members.get("peer.crt"),
                members.get("server.crt"),
                members.get("etcd-client.crt"),
                user.get("tls.crt"),
            ]
            .map(str::to_owned)
        };
        let before = look().await;
        renew_before("59m30s");
        eventually("renewals", async || {
            look()
                .await
                .iter()
                .zip(&before)
                .all(|(now, then)| now != then)
                .then_some(())
        })
        .await;
        renew_before("20m");
    };
    renew().await;
    cluster
        .write_as(&space.login("main-etcd-user-app").await, "key")
        .await
        .unwrap();
    assert_eq!(space.identities::<Pod>().await, pods);

    let second = set_ca("second");
    renew().await;
    eventually("the first CA to go", async || {
        (space.login("main-etcd-client").await.get("ca.crt") == second).then_some(())
    })
    .await;
    writer.verify(&cluster).await;
    cluster
        .write_as(&space.login("main-etcd-user-app").await, "key")
        .await
        .unwrap();

    cluster
        .change(json!({"TLS": {"certManager": null, "auto": {}}}))
        .await;
    assert!(
        !space
            .kubectl("get certificate,secret -o name")
            .contains("-issued-")
    );
}
