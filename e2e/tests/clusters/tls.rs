//! TLS with the operator's certificates or the user's: turning it on, renewal, and a change of CA.

use std::collections::BTreeSet;

use etcd_operator_api::names::ROTATE_CA_ANNOTATION;
use etcd_operator_e2e::{
    Cluster, Login, Namespace, Writer, bucket, eventually, openssl::Pair, throughout,
};
use k8s_openapi::api::core::v1::{Pod, Secret};
use serde_json::{Value, json};

/// The entries of a login that say who the client is.
const CERTIFICATE: [&str; 2] = ["tls.crt", "tls.key"];

/// A Secret of `spec.TLS.static`: its name, and the keys of its entries.
struct StaticSecret {
    name: &'static str,
    certificate: &'static str,
    key: &'static str,
    ca: &'static str,
}

const PEER_SECRET: StaticSecret = StaticSecret {
    name: "peer",
    certificate: "peer.crt",
    key: "peer.key",
    ca: "peer-ca.crt",
};

const SERVER_SECRET: StaticSecret = StaticSecret {
    name: "server",
    certificate: "server.crt",
    key: "server.key",
    ca: "server-ca.crt",
};

const OPERATOR_SECRET: StaticSecret = StaticSecret {
    name: "operator",
    certificate: "etcd-client.crt",
    key: "etcd-client.key",
    ca: "etcd-client-ca.crt",
};

/// The same Secret, with the keys of one of type `kubernetes.io/tls`.
const OPERATOR_SECRET_WITH_TLS_KEYS: StaticSecret = StaticSecret {
    name: "operator",
    certificate: "tls.crt",
    key: "tls.key",
    ca: "ca.crt",
};

impl StaticSecret {
    fn store(&self, space: &Namespace, own: &Pair, trusted: &Pair) {
        let entries = json!({
            self.certificate: own.certificate,
            self.key: own.key,
            self.ca: trusted.certificate,
        });
        space.secret(self.name, entries);
    }
}

fn static_spec(size: usize) -> Value {
    let member = json!({"peerSecret": "peer", "serverSecret": "server"});
    json!({"size": size, "TLS": {"static": {"member": member, "operatorSecret": "operator"}}})
}

/// The openssl extension with every name that a member serves under.
fn member_names(space: &Namespace) -> String {
    format!(
        "subjectAltName=DNS:*.main.{0}.svc,DNS:main-client.{0}.svc,DNS:localhost",
        space.name
    )
}

/// The same login, expecting the server's certificate to be valid for `host`.
fn expecting_host(login: &Login, host: &str) -> Login {
    let endpoint = Login([("endpoints".into(), format!("https://{host}:2379"))].into());
    login.clone().taking(&endpoint, &["endpoints"])
}

/// As etcd lists them, with one entry for each member.
async fn peer_urls(cluster: &Cluster<'_>) -> Vec<String> {
    let listed = cluster.client().await.member_list().await.unwrap();
    listed
        .members()
        .iter()
        .map(|member| member.peer_urls().join(","))
        .collect()
}

async fn container_restarts(space: &Namespace) -> i32 {
    let pods = space.list::<Pod>().await;
    pods.into_iter()
        .flat_map(|pod| pod.status.unwrap().container_statuses.unwrap())
        .map(|container| container.restart_count)
        .sum()
}

#[tokio::test]
async fn one_line_gives_mutual_tls_and_a_change_of_ca_loses_nothing() {
    let space = Namespace::new().await;
    let other = Cluster::apply(&space, "other", json!({"size": 1, "TLS": {"auto": {}}}));
    let spec = json!({"size": 3, "TLS": {"auto": {"extraSANs": ["etcd.example.org"]}}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    let status = cluster.status().await;
    let endpoint = format!("https://main-client.{}.svc:2379", space.name);
    assert_eq!(status.endpoints, [endpoint]);
    for url in peer_urls(&cluster).await {
        assert!(url.starts_with("https://"), "{url}");
    }

    // The client's Secret also has the keys that the original operator used.
    let old = space.login(&status.client_secret.unwrap()).await;
    assert_eq!(old.get("etcd-client.crt"), old.get("tls.crt"));
    assert_eq!(old.get("etcd-client-ca.crt"), old.get("ca.crt"));

    for host in [
        "etcd.example.org",
        "main-client",
        &format!("main-client.{}.svc.cluster.local", space.name),
    ] {
        let login = expecting_host(&old, host);
        cluster.write_as(&login, "key").await.unwrap();
    }

    let foreign_secret = other.ready().await.client_secret.unwrap();
    let foreign = space.login(&foreign_secret).await;
    let plaintext = Login::default();
    let no_certificate = old.clone().taking(&Login::default(), &CERTIFICATE);
    let foreign_certificate = old.clone().taking(&foreign, &CERTIFICATE);
    for refused in [plaintext, no_certificate, foreign_certificate] {
        cluster.write_as(&refused, "key").await.unwrap_err();
    }
    space.kubectl("delete etcd other");

    // After a change of CA, the old certificate works for as long as the overlap lasts.
    space.kubectl(&format!("annotate etcd main {ROTATE_CA_ANNOTATION}=1"));
    eventually("a new certificate", async || {
        let login = space.login("main-etcd-client").await;
        (login.get("tls.crt") != old.get("tls.crt")).then_some(())
    })
    .await;
    cluster.change(json!({"TLS": {"caOverlap": "1h"}})).await;
    cluster.write_as(&old, "during the overlap").await.unwrap();

    cluster.change(json!({"TLS": {"caOverlap": "0s"}})).await;
    let new = space.login("main-etcd-client").await;
    assert!(!new.get("ca.crt").contains(old.get("ca.crt")));
    let old_certificate = new.clone().taking(&old, &CERTIFICATE);
    cluster
        .write_as(&old_certificate, "with the old certificate")
        .await
        .unwrap_err();
    let old_ca = new.taking(&old, &["ca.crt"]);
    cluster
        .write_as(&old_ca, "trusting only the old CA")
        .await
        .unwrap();

    assert_eq!(cluster.identities().await, members);
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn tls_is_turned_on_for_a_running_cluster_and_its_plaintext_clients_can_follow_later() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let writer = Writer::start(&cluster).await;
    let plaintext = Login::default();

    cluster
        .change(json!({"TLS": {"auto": {}, "acceptPlaintext": true}}))
        .await;
    for url in peer_urls(&cluster).await {
        assert!(url.starts_with("https://"), "{url}");
    }
    cluster.write_as(&plaintext, "plain").await.unwrap();

    cluster
        .change(json!({"TLS": {"acceptPlaintext": null}}))
        .await;
    cluster.write_as(&plaintext, "plain").await.unwrap_err();

    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn an_ephemeral_cluster_turns_tls_on_and_off_again() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "storage": {"ephemeral": true}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;

    cluster
        .change(json!({"TLS": {"auto": {}, "acceptPlaintext": true}}))
        .await;
    assert!(peer_urls(&cluster).await[0].starts_with("https://"));
    cluster.write_as(&Login::default(), "plain").await.unwrap();

    let status = cluster.change(json!({"TLS": null})).await;
    assert_eq!(status.client_secret, None);
    assert!(peer_urls(&cluster).await[0].starts_with("http://"));

    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn static_certificates_are_checked_before_any_member_sees_them() {
    let space = Namespace::new().await;
    let peer_ca = Pair::self_signed("peers", "");
    let server_ca = Pair::self_signed("servers", "");
    let client_ca = Pair::self_signed("clients", "");
    let server_valid_for = |days| {
        let extensions = format!("{} extendedKeyUsage=serverAuth", member_names(&space));
        server_ca.sign("server", &extensions, days)
    };
    let store_operator_secret = |extensions| {
        let operator = client_ca.sign("operator", extensions, 1);
        OPERATOR_SECRET_WITH_TLS_KEYS.store(&space, &operator, &server_ca);
    };

    // No Pod starts while a Secret is incomplete.
    store_operator_secret("");
    let wildcard = format!("subjectAltName=DNS:*.main.{}.svc", space.name);
    PEER_SECRET.store(&space, &peer_ca.sign("peer", &wildcard, 1), &peer_ca);
    space.secret("server", json!({}));
    let cluster = Cluster::apply(&space, "main", static_spec(3));
    let message = cluster.reason("WaitingForSecret").await;
    assert_eq!(message, "the Secret server has no key server.crt");
    assert_eq!(space.list::<Pod>().await.len(), 0);

    SERVER_SECRET.store(&space, &server_valid_for(1), &client_ca);
    cluster.ready().await;
    // The operator takes a version 1 certificate, as Go does. The tests' own client does not.
    store_operator_secret("extendedKeyUsage=clientAuth");
    let writer = Writer::start(&cluster).await;
    let pods = space.identities::<Pod>().await;
    assert_eq!(space.events("FoundingStarted").await.len(), 1);
    assert_eq!(container_restarts(&space).await, 0);

    // A bad certificate is named, and holds back a rollout.
    let wrong_name = server_ca.sign("server", "subjectAltName=DNS:other", 1);
    let wrong_key = Pair {
        key: server_valid_for(1).key,
        ..server_valid_for(1)
    };
    let expired = server_valid_for(-1);
    let wrong_ca = peer_ca.sign("server", &member_names(&space), 1);
    let lacks_name = format!("lacks the SAN *.main.{}.svc", space.name);
    let causes = [
        (wrong_name, lacks_name.as_str()),
        (
            wrong_key,
            "server.key in the Secret server is not the key of",
        ),
        (expired, "server.crt in the Secret server expired at"),
        (wrong_ca, "is not signed by ca.crt in the Secret operator"),
    ];
    for (nth, (pair, cause)) in causes.iter().enumerate() {
        SERVER_SECRET.store(&space, pair, &client_ca);
        cluster
            .edit(json!({"pod": {"annotations": {"held": nth.to_string()}}}))
            .await;
        let message = cluster.reason("CertificateInvalid").await;
        assert!(message.contains(cause), "{message}");
    }

    // A good one reaches the members with no restart.
    let renewed = server_valid_for(2);
    cluster.edit(json!({"pod": null})).await;
    SERVER_SECRET.store(&space, &renewed, &client_ca);
    space
        .patch::<Secret>("peer", json!({"metadata": {"labels": {"touched": "yes"}}}))
        .await;
    cluster.ready().await;
    let mounted = space.login("main-etcd-tls").await;
    assert_eq!(mounted.get("server.crt"), renewed.certificate);
    throughout(3, async || {
        assert_eq!(space.identities::<Pod>().await, pods)
    })
    .await;

    // Its successor has another address, which no name in the certificate resolves back from.
    let member = cluster.members().await.remove(0).name;
    space.kubectl(&format!("delete pvc,pod {member} --wait=false"));
    cluster.replaced(&member).await;

    assert!(space.back_up("one").await.status.unwrap().succeeded);
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn self_signed_certificates_vouch_for_each_other_and_a_cluster_moves_between_sources() {
    let space = Namespace::new().await;
    let self_signed = || Pair::self_signed("etcd", &member_names(&space));
    let peer = self_signed();
    let server = self_signed();
    let operator = self_signed();
    PEER_SECRET.store(&space, &peer, &peer);
    SERVER_SECRET.store(&space, &server, &operator);
    OPERATOR_SECRET.store(&space, &operator, &server);
    let cluster = space.cluster(json!({"size": 1, "TLS": {"auto": {}}})).await;
    let writer = Writer::start(&cluster).await;

    // From the operator's certificates to the user's.
    let mut spec = static_spec(1);
    spec["TLS"]["auto"] = Value::Null;
    cluster.change(spec).await;
    let login = space.login("main-etcd-client").await;
    assert_eq!(login.get("ca.crt"), server.certificate);

    space.secret("aws", bucket::credentials());
    let backup = json!({
        "etcdEndpoints": ["https://main-client:2379"],
        "clientTLSSecret": "operator",
        "storageType": "S3",
        "s3": bucket::location(&space, "one"),
    });
    space.create("EtcdBackup", "one", backup);
    space.kubectl("wait etcdbackup/one --for condition=Ready --timeout 5m");

    // And back.
    cluster
        .change(json!({"TLS": {"static": null, "auto": {}, "caOverlap": "0s"}}))
        .await;
    let login = space.login("main-etcd-client").await;
    assert!(!login.get("ca.crt").contains(&server.certificate));

    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn certificates_that_last_minutes_are_renewed_with_no_restart_and_no_refused_connection() {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 3,
        "TLS": {"auto": {"duration": "4m"}},
        "auth": {"users": [{"name": "app", "authentication": "Certificate", "roles": ["root"]}]},
    });
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let pods = space.identities::<Pod>().await;

    let mut seen = BTreeSet::new();
    throughout(510, async || {
        let login = space.login("main-etcd-user-app").await;
        cluster.write_as(&login, "fresh connection").await.unwrap();
        seen.insert(login.get("tls.crt").to_owned());
    })
    .await;
    assert!(seen.len() >= 4, "only {} certificates", seen.len());
    assert_eq!(space.identities::<Pod>().await, pods);
    assert_eq!(container_restarts(&space).await, 0);
    assert!(space.back_up("one").await.status.unwrap().succeeded);

    // Its peers must make new connections too.
    let member = cluster.members().await.remove(0).name;
    space.kubectl(&format!("delete pvc,pod {member} --wait=false"));
    cluster.replaced(&member).await;
    writer.verify(&cluster).await;
}
