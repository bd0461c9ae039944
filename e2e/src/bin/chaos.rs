//! Mixes faults on the lab under concurrent writers, and checks after each round that no write was lost. The
//! cluster has TLS, accounts and an encrypted continuous backup, and the run ends by restoring that to random revisions.
//!
//! `SEED` chooses the faults, `FAULTS` is their number, and after `MINUTES` no new round starts.

use std::{
    collections::{BTreeMap, HashSet},
    time::{Duration, Instant},
};

use etcd_operator_api::names::BACKUP_OPERATOR;
use etcd_operator_e2e::{
    Acknowledged, Cluster, Namespace, Writer, age,
    backups::continuous,
    history,
    lab::{self, Disk, NODES},
    minio::Minio,
    target,
};
use futures::future::join_all;
use serde_json::json;

const ROUND: u64 = 40;
const WRITERS: usize = 3;
const RESTORES: usize = 3;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
enum Fault {
    DeletePod,
    KillMember,
    PowerCut,
    Partition,
    WipeDisk,
    KillOperator,
    Resize,
    EditPod,
    ChangeVersion,
    StoreOutage,
    KillBackupReplica,
}

const MIX: [(Fault, usize); 11] = [
    (Fault::DeletePod, 5),
    (Fault::KillMember, 2),
    (Fault::PowerCut, 2),
    (Fault::Partition, 3),
    (Fault::WipeDisk, 6),
    (Fault::KillOperator, 3),
    (Fault::Resize, 2),
    (Fault::EditPod, 1),
    (Fault::ChangeVersion, 1),
    (Fault::StoreOutage, 2),
    (Fault::KillBackupReplica, 2),
];

fn number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

#[tokio::main]
async fn main() {
    let (seed, wanted, started) = (
        number("SEED", fastrand::u64(..1 << 32)),
        number("FAULTS", 200),
        Instant::now(),
    );
    let limit = Duration::from_secs(60 * number("MINUTES", 60));
    println!("SEED={seed}");
    let (mut random, space) = (fastrand::Rng::with_seed(seed), Namespace::new().await);
    // Automatic recovery is armed, and no fault here may set it off.
    let recovery = json!({"policy": "Automatic", "after": "1s"});
    let mut spec = secured(3, "3.6.18");
    spec["failover"] = json!({"after": "30s"});
    spec["quorumRecovery"] = recovery;
    target::helm_install("--set backupOperator.replicas=2");
    let cluster = space.cluster(spec).await;
    let mut minio = Minio::new(lab::hub(), true).await;
    let keys = age::key_pair("");
    space.secret("own", minio.secret());
    space.secret("age", keys.clone());
    let mut log = continuous(minio.location("log"));
    log["encryption"] = json!({"secret": "age"});
    log["continuous"]["snapshotAfterRevisions"] = json!(10_000);
    space.start_log(log).await;
    let mix: Vec<_> = MIX
        .iter()
        .flat_map(|(fault, weight)| std::iter::repeat_n(*fault, *weight))
        .collect();
    let writers = join_all((0..WRITERS).map(|_| Writer::start(&cluster))).await;
    let cluster_id = writers[0].acknowledged()[0].cluster_id;

    let (mut tally, mut count) = (BTreeMap::new(), 0);
    while count < wanted && started.elapsed() < limit {
        let end = wanted.min(count + ROUND);
        while count < end {
            let fault = mix[random.usize(..mix.len())];
            if let Some(what) = strike(&cluster, &mut minio, fault, &mut random.fork()).await {
                count += 1;
                *tally.entry(fault).or_insert(0) += 1;
                println!(
                    "{:5} s  {count:3} {fault:?} {what}",
                    started.elapsed().as_secs()
                );
                tokio::time::sleep(Duration::from_millis(random.u64(..3500))).await;
                assert_one_cluster(&cluster, cluster_id).await;
            }
        }
        for writer in &writers {
            assert_eq!(writer.verify_kept(&cluster, |_| true).await, [cluster_id]);
        }
        println!(
            "{:5} s  whole, with every write",
            started.elapsed().as_secs()
        );
    }
    let writes: usize = writers
        .iter()
        .map(|writer| writer.acknowledged().len())
        .sum();
    println!(
        "SEED={seed}: {count} faults {tally:?}; {writes} acknowledged writes, none lost; one cluster ID"
    );
    assert!(count >= wanted, "time ran out before {wanted} faults");

    let written: Vec<_> = writers.iter().flat_map(Writer::acknowledged).collect();
    drop(writers);
    cluster.all_logged().await;
    assert_eq!(space.events("LogGap").await, [""; 0]);
    drop(space);
    for _ in 0..RESTORES {
        let revision = random.choice(&written).unwrap().revision;
        let keys = restore_and_compare(&minio, &keys, &written, revision).await;
        println!(
            "{:5} s  revision {revision} is restored with its {keys} acknowledged keys, and no later one",
            started.elapsed().as_secs()
        );
    }
}

fn secured(size: usize, version: &str) -> serde_json::Value {
    json!({"size": size, "version": version, "TLS": {"auto": {}}, "auth": {"users": [{"name": "app", "roles": ["root"]}]}})
}

/// Restores a new cluster from the bucket alone. Returns how many acknowledged writes it had to hold.
async fn restore_and_compare(
    minio: &Minio,
    keys: &serde_json::Value,
    written: &[Acknowledged],
    revision: i64,
) -> usize {
    let space = Namespace::new().await;
    space.secret("own", minio.secret());
    space.secret("age", keys.clone());
    // The newest version opens a snapshot of any that the run has used.
    let mut spec = secured(1, "3.7.5");
    spec["restoreFrom"] = json!("main");
    let copy = Cluster::apply(&space, "main", spec);
    let restore = json!({
        "etcdCluster": {"name": "main"},
        "backupStorageType": "S3",
        "s3": minio.location("log"),
        "encryption": {"secret": "age"},
        "target": {"revision": revision},
    });
    let status = space.restore("main", restore).await;
    assert_eq!(
        status.restored_revision,
        Some(revision),
        "{:?}",
        status.reason
    );
    let entries = history::state_at(&copy.client().await, 0).await;
    assert!(
        entries
            .iter()
            .all(|(key, value, _, changed, ..)| key == value && *changed <= revision)
    );
    let found: HashSet<_> = entries
        .iter()
        .map(|(key, _, _, changed, ..)| (&key[..], *changed))
        .collect();
    let due: Vec<_> = written
        .iter()
        .filter(|write| write.revision <= revision)
        .collect();
    let lost = due
        .iter()
        .find(|write| !found.contains(&(write.key.as_bytes(), write.revision)));
    assert!(
        lost.is_none(),
        "revision {revision} lacks {}",
        lost.unwrap().key
    );
    due.len()
}

/// Says what it struck, or `None` if the fault cannot be given now.
async fn strike(
    cluster: &Cluster<'_>,
    minio: &mut Minio,
    fault: Fault,
    random: &mut fastrand::Rng,
) -> Option<String> {
    let (member, node) = (
        random.choice(cluster.members().await)?.name,
        random.choice(NODES)?,
    );
    let edit = async |spec: serde_json::Value| {
        cluster.edit(spec.clone()).await;
        Some(spec.to_string())
    };
    let pause = tokio::time::sleep(Duration::from_secs(random.u64(2..9)));
    match fault {
        Fault::DeletePod => {
            cluster
                .space
                .api::<k8s_openapi::api::core::v1::Pod>()
                .delete(&member, &Default::default())
                .await
                .ok()?;
            Some(member)
        }
        Fault::KillMember => (lab::signal_member(&member, "KILL") > 0).then_some(member),
        Fault::PowerCut => {
            lab::power(node, false);
            pause.await;
            lab::power(node, true);
            Some(node.to_owned())
        }
        Fault::Partition => {
            lab::link(node, false);
            pause.await;
            lab::link(node, true);
            Some(node.to_owned())
        }
        Fault::WipeDisk => {
            can_spare_a_disk(cluster, &member).await?;
            Disk::of(cluster.space, &member).await.wipe();
            Some(member)
        }
        Fault::KillOperator => {
            let pod = target::pod_fields("etcd-operator", ".metadata.name").pop()?;
            let how = if random.u8(..4) == 0 { "KILL" } else { "TERM" };
            (lab::signal("/usr/local/bin/etcd-operator", how) > 0).then_some(())?;
            // A new Pod spares the run kubelet's growing back-off.
            target::run(&format!(
                "kubectl -n {} delete pod {pod} --wait=false --ignore-not-found",
                target::HOME
            ));
            Some(format!("SIG{how}"))
        }
        Fault::StoreOutage => {
            minio.stop();
            pause.await;
            minio.start().await;
            Some(String::new())
        }
        Fault::KillBackupReplica => {
            let pod = random.choice(target::pod_fields(BACKUP_OPERATOR, ".metadata.name"))?;
            (lab::signal_pod(&pod, "KILL") > 0).then_some(())?;
            target::run(&format!(
                "kubectl -n {} delete pod {pod} --wait=false --ignore-not-found",
                target::HOME
            ));
            Some(pod)
        }
        Fault::Resize => edit(json!({"size": random.u8(3..=5)})).await,
        Fault::EditPod => {
            edit(json!({"pod": {"labels": {"round": random.u16(..).to_string()}}})).await
        }
        Fault::ChangeVersion => {
            edit(json!({"version": random.choice(["3.5.37", "3.6.18", "3.7.5"])})).await
        }
    }
}

/// No operator can keep a write whose every copy is destroyed, so a disk goes only while all voters serve.
async fn can_spare_a_disk(cluster: &Cluster<'_>, member: &str) -> Option<()> {
    let listed = cluster
        .member_client(member)
        .await?
        .member_list()
        .await
        .ok()?;
    let voters: Vec<_> = listed
        .members()
        .iter()
        .filter(|member| !member.is_learner())
        .collect();
    for voter in &voters {
        cluster
            .member_client(voter.name())
            .await?
            .get("health", None)
            .await
            .ok()?;
    }
    (voters.len() >= 3).then_some(())
}

/// Asks the members directly, since a second cluster might not be behind the Service.
async fn assert_one_cluster(cluster: &Cluster<'_>, expected: u64) {
    let ask = async |name: String| {
        let status = async { cluster.member_client(&name).await?.status().await.ok() };
        Some(
            tokio::time::timeout(Duration::from_millis(500), status)
                .await
                .ok()??
                .header()?
                .cluster_id(),
        )
    };
    let ids = join_all(
        cluster
            .members()
            .await
            .into_iter()
            .map(|member| ask(member.name)),
    )
    .await;
    assert!(
        ids.iter().flatten().all(|id| *id == expected),
        "two cluster IDs serve: {ids:x?}"
    );
}
