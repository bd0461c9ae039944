use etcd_operator_api::names::ROTATE_CA_ANNOTATION;
use etcd_operator_e2e::{Cluster, Login, Namespace, Writer, eventually, openssl::Pair, throughout};
use k8s_openapi::api::core::v1::{Pod, Secret};
use serde_json::{Value, json};

const CERTIFICATE: [&str; 2] = ["tls.crt", "tls.key"];

async fn peer_urls(cluster: &Cluster<'_>) -> Vec<String> {
    let listed = cluster.client().await.member_list().await.unwrap();
    listed
        .members()
        .iter()
        .map(|member| member.peer_urls().join(","))
        .collect()
}

async fn restarts(space: &Namespace) -> i32 {
    let pods = space.list::<Pod>().await;
    pods.into_iter()
        .flat_map(|pod| pod.status.unwrap().container_statuses.unwrap())
        .map(|it| it.restart_count)
        .sum()
}

#[tokio::test]
async fn one_line_gives_mutual_tls_and_a_change_of_ca_loses_nothing() {
    let space = Namespace::new().await;
    let other = Cluster::apply(&space, "other", json!({"size": 1, "TLS": {"auto": {}}}));
    let cluster = space
        .cluster(json!({"size": 3, "TLS": {"auto": {"extraSANs": ["etcd.example.org"]}}}))
        .await;
    let (writer, members, status) = (
        Writer::start(&cluster).await,
        cluster.identities().await,
        cluster.status().await,
    );
    assert_eq!(
        status.endpoints,
        [format!("https://main-client.{}.svc:2379", space.name)]
    );
    assert!(
        peer_urls(&cluster)
            .await
            .iter()
            .all(|url| url.starts_with("https://"))
    );

    let old = space.login(&status.client_secret.unwrap()).await;
    assert_eq!(
        (old.get("etcd-client.crt"), old.get("etcd-client-ca.crt")),
        (old.get("tls.crt"), old.get("ca.crt"))
    );
    let named = |host: &str| {
        old.clone().taking(
            &Login([("endpoints".into(), format!("https://{host}:2379"))].into()),
            &["endpoints"],
        )
    };
    for host in [
        "etcd.example.org",
        "main-client",
        &format!("main-client.{}.svc.cluster.local", space.name),
    ] {
        cluster.write_as(&named(host), "key").await.unwrap();
    }
    let foreign = space
        .login(&other.ready().await.client_secret.unwrap())
        .await;
    for refused in [
        Login::default(),
        old.clone().taking(&Login::default(), &CERTIFICATE),
        old.clone().taking(&foreign, &CERTIFICATE),
    ] {
        cluster.write_as(&refused, "key").await.unwrap_err();
    }
    space.kubectl("delete etcd other");

    space.kubectl(&format!("annotate etcd main {ROTATE_CA_ANNOTATION}=1"));
    let is_new = |login: &Login| login.get("tls.crt") != old.get("tls.crt");
    eventually("a new certificate", async || {
        Some(space.login("main-etcd-client").await).filter(is_new)
    })
    .await;
    cluster.change(json!({"TLS": {"caOverlap": "1h"}})).await;
    cluster.write_as(&old, "during the overlap").await.unwrap();
    cluster.change(json!({"TLS": {"caOverlap": "0s"}})).await;
    let new = space.login("main-etcd-client").await;
    assert!(!new.get("ca.crt").contains(old.get("ca.crt")));
    cluster
        .write_as(
            &new.clone().taking(&old, &CERTIFICATE),
            "with the old certificate",
        )
        .await
        .unwrap_err();
    cluster
        .write_as(&new.taking(&old, &["ca.crt"]), "trusting only the old CA")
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
    cluster
        .change(json!({"TLS": {"auto": {}, "acceptPlaintext": true}}))
        .await;
    assert!(
        peer_urls(&cluster)
            .await
            .iter()
            .all(|url| url.starts_with("https://"))
    );
    cluster.write_as(&Login::default(), "plain").await.unwrap();
    cluster
        .change(json!({"TLS": {"acceptPlaintext": null}}))
        .await;
    cluster
        .write_as(&Login::default(), "plain")
        .await
        .unwrap_err();
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn an_ephemeral_cluster_turns_tls_on_and_off_again() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 1, "storage": {"ephemeral": true}}))
        .await;
    let writer = Writer::start(&cluster).await;
    cluster
        .change(json!({"TLS": {"auto": {}, "acceptPlaintext": true}}))
        .await;
    assert!(peer_urls(&cluster).await[0].starts_with("https://"));
    cluster.write_as(&Login::default(), "plain").await.unwrap();
    assert_eq!(
        cluster.change(json!({"TLS": null})).await.client_secret,
        None
    );
    assert!(peer_urls(&cluster).await[0].starts_with("http://"));
    writer.verify(&cluster).await;
}

fn static_spec(size: usize) -> Value {
    let member = json!({"peerSecret": "peer", "serverSecret": "server"});
    json!({"size": size, "TLS": {"static": {"member": member, "operatorSecret": "operator"}}})
}

fn store(
    space: &Namespace,
    secret: &str,
    [certificate, key, ca]: [&str; 3],
    pair: &Pair,
    trusted: &Pair,
) {
    space.secret(
        secret,
        json!({certificate: pair.certificate, key: pair.key, ca: trusted.certificate}),
    );
}

const PEER_KEYS: [&str; 3] = ["peer.crt", "peer.key", "peer-ca.crt"];
const SERVER_KEYS: [&str; 3] = ["server.crt", "server.key", "server-ca.crt"];

fn member_names(space: &Namespace) -> String {
    format!(
        "subjectAltName=DNS:*.main.{0}.svc,DNS:main-client.{0}.svc,DNS:localhost",
        space.name
    )
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn static_certificates_are_checked_before_any_member_sees_them() {
    let space = Namespace::new().await;
    let [peers, servers, clients] =
        ["peers", "servers", "clients"].map(|name| Pair::self_signed(name, ""));
    let wildcard = format!("subjectAltName=DNS:*.main.{}.svc", space.name);
    let server = |days| {
        servers.sign(
            "server",
            &format!("{} extendedKeyUsage=serverAuth", member_names(&space)),
            days,
        )
    };
    let operator = |extensions| {
        store(
            &space,
            "operator",
            ["tls.crt", "tls.key", "ca.crt"],
            &clients.sign("operator", extensions, 1),
            &servers,
        )
    };
    operator("");
    store(
        &space,
        "peer",
        PEER_KEYS,
        &peers.sign("peer", &wildcard, 1),
        &peers,
    );
    space.secret("server", json!({}));
    let cluster = Cluster::apply(&space, "main", static_spec(3));
    assert_eq!(
        cluster.reason("WaitingForSecret").await,
        "the Secret server has no key server.crt"
    );
    assert_eq!(space.list::<Pod>().await.len(), 0);

    store(&space, "server", SERVER_KEYS, &server(1), &clients);
    cluster.ready().await;
    // The operator takes a version 1 certificate, as Go does. The tests' own client does not.
    operator("extendedKeyUsage=clientAuth");
    let (writer, pods) = (
        Writer::start(&cluster).await,
        space.identities::<Pod>().await,
    );
    assert_eq!(
        (
            space.events("FoundingStarted").await.len(),
            restarts(&space).await
        ),
        (1, 0)
    );

    let bad = [
        (
            servers.sign("server", "subjectAltName=DNS:other", 1),
            format!("lacks the SAN *.main.{}.svc", space.name),
        ),
        (
            Pair {
                key: server(1).key,
                ..server(1)
            },
            "server.key in the Secret server is not the key of".into(),
        ),
        (
            server(-1),
            "server.crt in the Secret server expired at".into(),
        ),
        (
            peers.sign("server", &member_names(&space), 1),
            "is not signed by ca.crt in the Secret operator".into(),
        ),
    ];
    for (nth, (pair, cause)) in bad.iter().enumerate() {
        store(&space, "server", SERVER_KEYS, pair, &clients);
        cluster
            .edit(json!({"pod": {"labels": {"held": nth.to_string()}}}))
            .await;
        let message = cluster.reason("CertificateInvalid").await;
        assert!(message.contains(cause), "{message}");
    }
    let renewed = server(2);
    cluster.edit(json!({"pod": null})).await;
    store(&space, "server", SERVER_KEYS, &renewed, &clients);
    space
        .patch::<Secret>("peer", json!({"metadata": {"labels": {"touched": "yes"}}}))
        .await;
    cluster.ready().await;
    assert_eq!(
        space.login("main-etcd-tls").await.get("server.crt"),
        renewed.certificate
    );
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
    let [peer, server, operator] =
        [0, 1, 2].map(|_| Pair::self_signed("etcd", &member_names(&space)));
    store(&space, "peer", PEER_KEYS, &peer, &peer);
    store(&space, "server", SERVER_KEYS, &server, &operator);
    store(
        &space,
        "operator",
        ["etcd-client.crt", "etcd-client.key", "etcd-client-ca.crt"],
        &operator,
        &server,
    );
    let cluster = space.cluster(json!({"size": 1, "TLS": {"auto": {}}})).await;
    let writer = Writer::start(&cluster).await;

    let mut spec = static_spec(1);
    spec["TLS"]["auto"] = Value::Null;
    cluster.change(spec).await;
    assert_eq!(
        space.login("main-etcd-client").await.get("ca.crt"),
        server.certificate
    );
    space.secret("aws", etcd_operator_e2e::bucket::credentials());
    let s3 = etcd_operator_e2e::bucket::location(&space, "one");
    let endpoints = ["https://main-client:2379"];
    space.create(
        "EtcdBackup",
        "one",
        json!({"etcdEndpoints": endpoints, "clientTLSSecret": "operator", "storageType": "S3", "s3": s3}),
    );
    space.kubectl("wait etcdbackup/one --for condition=Ready --timeout 5m");

    cluster
        .change(json!({"TLS": {"static": null, "auto": {}, "caOverlap": "0s"}}))
        .await;
    assert!(
        !space
            .login("main-etcd-client")
            .await
            .get("ca.crt")
            .contains(&server.certificate)
    );
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn certificates_that_last_minutes_are_renewed_with_no_restart_and_no_refused_connection() {
    let space = Namespace::new().await;
    let auth =
        json!({"users": [{"name": "app", "authentication": "Certificate", "roles": ["root"]}]});
    let cluster = space
        .cluster(json!({"size": 3, "TLS": {"auto": {"duration": "4m"}}, "auth": auth}))
        .await;
    let (writer, pods) = (
        Writer::start(&cluster).await,
        space.identities::<Pod>().await,
    );
    let mut seen = std::collections::BTreeSet::new();
    throughout(510, async || {
        let login = space.login("main-etcd-user-app").await;
        cluster.write_as(&login, "fresh connection").await.unwrap();
        seen.insert(login.get("tls.crt").to_owned());
    })
    .await;
    assert!(seen.len() >= 4, "only {} certificates", seen.len());
    assert_eq!(
        (space.identities::<Pod>().await, restarts(&space).await),
        (pods, 0)
    );
    assert!(space.back_up("one").await.status.unwrap().succeeded);
    // Its peers must make new connections too.
    let member = cluster.members().await.remove(0).name;
    space.kubectl(&format!("delete pvc,pod {member} --wait=false"));
    cluster.replaced(&member).await;
    writer.verify(&cluster).await;
}
