//! Repairs with no volume to spare, rebalancing, and growth. Each is run once, on a new cluster.

use std::time::{Duration, Instant};

use etcd_operator_api::cluster::EtcdClusterStatus;
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, claims,
    lab::{Disk, HangingDisk, StaticVolumes},
    target::{self, OPERATORS},
};
use serde_json::json;

use crate::{
    figures::Figures,
    load::Pulse,
    process::Process,
    timing::{timed, until},
};

const FAILOVER_AFTER: Duration = Duration::from_secs(20);
const MARKER: &str = "a value to find on the disk";
/// Longer than the operator takes to look at a cluster again.
const LOOK: Duration = Duration::from_secs(15);
/// Between writes of 1 MB, for 5 MB a second.
const GROWTH_PACE: Duration = Duration::from_millis(200);

/// Runs each measure in turn.
pub async fn run(figures: &mut Figures) {
    rebalance_and_hang(figures).await;
    let took = on_static_volumes(async |cluster| {
        let damaged = cluster.members().await.remove(0).name;
        Disk::of(cluster.space, &damaged).await.damage_log(MARKER);
        timed(cluster.replaced(&damaged)).await
    })
    .await;
    figures.time("Static volumes, a damaged log to whole", took);
    let took = on_static_volumes(async |cluster| {
        let members = cluster.members().await;
        for member in &members[..2] {
            Disk::of(cluster.space, &member.name).await.wipe();
        }
        timed(cluster.replaced(&members[2].name)).await
    })
    .await;
    figures.time("Static volumes, two blank disks to whole", took);
    grow(figures).await;
}

async fn on_static_volumes(repair: impl AsyncFnOnce(&Cluster) -> Duration) -> Duration {
    let space = Namespace::new().await;
    let volumes = StaticVolumes::create(&space);
    let spec = json!({
        "size": 3,
        "pod": {"persistentVolumeClaimSpec": claims(&volumes.class, "10Gi")},
        "quorumRecovery": {"policy": "Automatic", "after": "1s"},
    });
    let cluster = space.cluster(spec).await;
    cluster.put("marker", MARKER).await;
    let _writer = Writer::start(&cluster).await;
    repair(&cluster).await
}

async fn rebalance_and_hang(figures: &mut Figures) {
    let space = Namespace::new().await;
    let after = format!("{}s", FAILOVER_AFTER.as_secs());
    target::run("kubectl cordon node3");
    let spec = json!({"size": 3, "failover": {"after": after}});
    let cluster = space.cluster(spec).await;
    let pulse = Pulse::start(cluster.client_url().await);
    assert_eq!(cluster.status().await.survives.unwrap(), "Nothing");

    let started = Instant::now();
    target::run("kubectl uncordon node3");
    let is_spread =
        |status: &EtcdClusterStatus| status.size == 3 && status.survives.as_deref() == Some("Zone");
    let spreading = cluster.until("the voters to be apart", is_spread);
    let gap = pulse.longest_gap_in(spreading).await;
    figures.time("Longest write gap, rebalancing", gap);
    figures.time("Node uncordoned, to rebalanced", started.elapsed());
    for operator in OPERATORS {
        let resident = Process::of(operator).resident();
        figures.memory(&format!("Memory with one cluster, {operator}"), resident);
    }

    let leader = cluster.ready().await.leader.unwrap();
    let _disk = HangingDisk::under(&leader).unwrap();
    let took = timed(cluster.replaced(&leader)).await;
    figures.time(
        "The leader's disk hangs, from the end of failover.after to whole",
        took.saturating_sub(FAILOVER_AFTER),
    );
}

/// On volumes that really fill. A write that fails in a member's restart is sent again.
async fn grow(figures: &mut Figures) {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 3,
        "etcd": {"quotaBackendBytes": "256Mi"},
        "pod": {"persistentVolumeClaimSpec": claims("sized", "1Gi")},
        "storage": {"autoGrow": {"upTo": "12Gi"}},
    });
    let cluster = space.cluster(spec).await;
    let mut client = cluster.client().await;
    let mut refused = 0;
    let mut interrupted = 0;
    let mut pace = tokio::time::interval(GROWTH_PACE);
    let started = Instant::now();
    for key in 0..1000 {
        // It starts from 100 MB, at rest.
        if key == 100 {
            tokio::time::sleep(LOOK).await;
            cluster.ready().await;
            pace.reset();
        } else if key > 100 {
            pace.tick().await;
        }
        until("a write", async || {
            let value = vec![1; 1_000_000];
            let Err(error) = client.put(key.to_string(), value, None).await else {
                return true;
            };
            if error.to_string().contains("space") {
                refused += 1;
            } else {
                interrupted += 1;
            }
            false
        })
        .await;
    }
    figures.time("Growth to 1 GB", started.elapsed());
    figures.count("Growth to 1 GB, writes refused for space", refused);
    figures.count("Growth to 1 GB, writes sent again", interrupted);
    cluster.ready().await;
}
