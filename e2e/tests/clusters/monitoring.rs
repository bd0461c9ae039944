use std::{fs, net::Ipv4Addr};

use etcd_operator_e2e::{
    Namespace, Writer, bucket,
    daemon::{Daemon, free_address, tool},
    eventually,
    target::{self, CHART, HOME},
};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt, api::ListParams, core::Selector};
use serde_json::{Value, json};

fn rendered(kind: &str) -> Value {
    let all = "monitoring.serviceMonitor=true,monitoring.podMonitor=true,monitoring.alerts=true,monitoring.dashboard=true";
    let arguments = [
        "template",
        CHART,
        "-n",
        HOME,
        "--kube-version",
        "1.34.0",
        "--set",
        all,
        "-s",
        "templates/monitoring.yaml",
    ];
    let objects: Vec<Value> =
        serde_saphyr::from_multiple(&target::try_run("helm", &arguments, "").unwrap()).unwrap();
    objects
        .into_iter()
        .find(|object| object["kind"] == kind)
        .unwrap()
}

/// The scrape job that the Prometheus Operator makes of a monitor, over the Pods that there are now.
async fn job(pods: Api<Pod>, monitor: &Value, endpoint: &Value) -> Value {
    let selector: k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector =
        serde_json::from_value(monitor["selector"].clone()).unwrap();
    let pods = pods
        .list(&ListParams::default().labels_from(&Selector::try_from(selector).unwrap()))
        .await
        .unwrap();
    let target = |pod: &Pod| {
        let mut ports = pod
            .spec
            .iter()
            .flat_map(|spec| &spec.containers)
            .flat_map(|it| it.ports.iter().flatten());
        let port = ports
            .find(|port| json!(port.name) == endpoint["port"])
            .unwrap()
            .container_port;
        let address = std::net::SocketAddr::new(
            pod.status
                .as_ref()
                .unwrap()
                .pod_ip
                .as_ref()
                .unwrap()
                .parse()
                .unwrap(),
            port as u16,
        );
        let mut labels = json!({"namespace": pod.namespace(), "pod": pod.name_any()});
        labels["job"] = json!(
            monitor["jobLabel"]
                .as_str()
                .map_or("members", |label| &pod.labels()[label])
        );
        for label in monitor["podTargetLabels"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            labels[label] = json!(pod.labels()[label]);
        }
        json!({"targets": [address], "labels": labels})
    };
    let targets: Vec<_> = pods.iter().map(target).collect();
    json!({"job_name": format!("{:x}", fastrand::u32(..)), "honor_labels": endpoint["honorLabels"] == true, "static_configs": targets})
}

#[tokio::test]
async fn lab_prometheus_has_data_for_every_query_and_every_alert() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1, "TLS": {"auto": {}}})).await;
    let (_writer, s3) = (
        Writer::start(&cluster).await,
        bucket::location(&space, "log"),
    );
    space.secret("aws", bucket::credentials());
    let daily = json!({"schedule": "@daily"});
    space.create("EtcdBackup", "log", json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3, "continuous": {}, "backupPolicy": daily, "drill": daily}));

    let (operators, members) = (
        rendered("ServiceMonitor")["spec"].take(),
        rendered("PodMonitor")["spec"].take(),
    );
    let jobs = [
        job(
            Api::namespaced(space.client.clone(), HOME),
            &operators,
            &operators["endpoints"][0],
        )
        .await,
        job(space.api(), &members, &members["podMetricsEndpoints"][0]).await,
    ];
    let (folder, address, rules) = (
        tempfile::tempdir().unwrap(),
        free_address(Ipv4Addr::LOCALHOST.into()),
        rendered("PrometheusRule")["spec"].take(),
    );
    let at = |file: &str| folder.path().join(file).display().to_string();
    fs::write(at("rules.json"), rules.to_string()).unwrap();
    let config = json!({"global": {"scrape_interval": "3s"}, "rule_files": [at("rules.json")], "scrape_configs": jobs});
    fs::write(at("config.json"), config.to_string()).unwrap();
    let flags = format!(
        "--config.file {} --storage.tsdb.path {} --web.listen-address {address}",
        at("config.json"),
        at("data")
    );
    let _prometheus = Daemon::start(&format!("{} {flags}", tool("debian/usr/bin/prometheus")))
        .listening_at(address)
        .await;
    let ask = |query: &str| {
        let answer = target::try_run(
            "curl",
            &[
                "-sf",
                &format!("http://{address}/api/v1/query"),
                "--data-urlencode",
                &format!("query={query}"),
            ],
            "",
        );
        serde_json::from_str::<Value>(&answer.ok()?).unwrap()["data"]["result"]
            .as_array()
            .cloned()
    };
    let has_data = async |query: &str| {
        eventually(query, async || {
            ask(query)?
                .iter()
                .any(|it| it["value"][1] != "NaN")
                .then_some(())
        })
        .await
    };

    let dashboard: Value = serde_json::from_str(
        rendered("ConfigMap")["data"]["etcd-operator.json"]
            .as_str()
            .unwrap(),
    )
    .unwrap();
    let queries: Vec<_> = dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|panel| panel["targets"].as_array().unwrap())
        .collect();
    assert!(queries.len() >= 15);
    for query in queries
        .iter()
        .map(|target| target["expr"].as_str().unwrap())
    {
        has_data(
            &query
                .replace("$namespace", &space.name)
                .replace("$cluster", "main")
                .replace("$__rate_interval", "1m"),
        )
        .await;
    }
    let advice = fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/troubleshooting.md"
    ))
    .unwrap();
    for rule in rules["groups"][0]["rules"].as_array().unwrap() {
        let (expression, link) = (
            rule["expr"].as_str().unwrap(),
            rule["annotations"]["runbook_url"].as_str().unwrap(),
        );
        for metric in expression
            .split([' ', '(', '{', '\n'])
            .filter(|word| word.starts_with("etcd_operator_"))
        {
            has_data(metric).await;
        }
        if let Some(present) = expression.strip_prefix("absent") {
            has_data(present).await;
        }
        let heading = format!(
            "\n## {}\n",
            link.strip_prefix("docs/troubleshooting.md#")
                .unwrap()
                .replace('-', " ")
        );
        assert!(
            advice.to_lowercase().contains(&heading),
            "{link} leads nowhere"
        );
    }
    for original in [
        "controller_clusters > 0",
        "controller_clusters_created > 0",
        r#"cluster_reconcile_duration_count{ClusterName="main"}"#,
    ] {
        has_data(&format!("etcd_operator_{original}")).await;
    }
}
