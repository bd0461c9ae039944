//! The faults, how likely each is, and how it is injected.

use std::time::Duration;

use etcd_operator_api::names::BACKUP_OPERATOR;
use etcd_operator_e2e::{
    Cluster, Namespace,
    lab::{self, Disk, HangingDisk, NODES},
    minio::Minio,
    target::{self, HOME},
};
use fastrand::Rng;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::DeleteParams;
use serde_json::{Value, json};

/// Something that happens to the cluster, to an operator or to the object store.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Fault {
    /// A member's Pod is deleted.
    DeletePod,
    /// A member's etcd gets SIGKILL.
    KillMember,
    /// A node is off for some seconds.
    PowerCut,
    /// A node has no network for some seconds.
    Partition,
    /// A member loses its data directory.
    WipeDisk,
    /// The cluster operator gets SIGTERM or SIGKILL.
    KillOperator,
    /// The spec asks for 3, 4 or 5 members.
    Resize,
    /// The spec asks for a new label on the Pods.
    EditPod,
    /// The spec asks for any of three minor versions of etcd.
    ChangeVersion,
    /// The backup's store is stopped for some seconds.
    StoreOutage,
    /// One of the backup operator's replicas gets SIGKILL.
    KillBackupReplica,
    /// A member's syncs to disk hang for some seconds.
    HangDisk,
    /// A node is cordoned for some seconds, and a member's Pod is deleted meanwhile.
    Cordon,
    /// A policy refuses one kind of write for some seconds, and a Pod is deleted meanwhile.
    RefuseWrites,
    /// A quota leaves no room for another Pod for some seconds.
    FullQuota,
    /// The Secret of the CA is gone for some seconds.
    LoseCa,
}

/// The operations and resources of the writes that [`Fault::RefuseWrites`] chooses from.
const REFUSABLE: [(&str, &str); 7] = [
    ("CREATE", "pods"),
    ("UPDATE", "pods"),
    ("CREATE", "persistentvolumeclaims"),
    ("UPDATE", "persistentvolumeclaims"),
    ("CREATE", "services"),
    ("UPDATE", "configmaps"),
    ("UPDATE", "secrets"),
];

/// Each fault, with its weight in the draw.
const MIX: [(Fault, usize); 16] = [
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
    (Fault::HangDisk, 2),
    (Fault::Cordon, 2),
    (Fault::RefuseWrites, 3),
    (Fault::FullQuota, 1),
    (Fault::LoseCa, 1),
];

impl Fault {
    /// Draws one, by the weights in [`MIX`].
    pub fn choose(random: &mut Rng) -> Self {
        let lots: Vec<_> = MIX
            .into_iter()
            .flat_map(|(fault, weight)| std::iter::repeat_n(fault, weight))
            .collect();
        lots[random.usize(..lots.len())]
    }

    /// Says what it hit, or `None` if the fault cannot be injected now.
    pub async fn inject(
        self,
        cluster: &Cluster<'_>,
        minio: &mut Minio,
        random: &mut Rng,
    ) -> Option<String> {
        let member = random.choice(cluster.members().await)?.name;
        let node = random.choice(NODES)?;
        let outage = Duration::from_secs(random.u64(2..9));
        let space = cluster.space;
        match self {
            Self::DeletePod => delete_pod(space, &member).await.then_some(member),
            Self::KillMember => {
                if lab::signal_member(&member, "KILL") == 0 {
                    return None;
                }
                Some(member)
            }
            Self::PowerCut => {
                lab::power(node, false);
                tokio::time::sleep(outage).await;
                lab::power(node, true);
                Some(node.to_owned())
            }
            Self::Partition => {
                lab::link(node, false);
                tokio::time::sleep(outage).await;
                lab::link(node, true);
                Some(node.to_owned())
            }
            Self::WipeDisk => {
                if !can_spare_a_disk(cluster, &member).await {
                    return None;
                }
                Disk::of(space, &member).await.wipe();
                Some(member)
            }
            Self::KillOperator => kill_operator(random),
            Self::StoreOutage => {
                minio.stop();
                tokio::time::sleep(outage).await;
                minio.start().await;
                Some(String::new())
            }
            Self::KillBackupReplica => kill_backup_replica(random),
            Self::HangDisk => {
                let _disk = HangingDisk::under(&member)?;
                tokio::time::sleep(outage).await;
                Some(member)
            }
            Self::Cordon => {
                target::run(&format!("kubectl cordon {node}"));
                delete_pod(space, &member).await;
                tokio::time::sleep(outage).await;
                target::run(&format!("kubectl uncordon {node}"));
                Some(format!("{node} {member}"))
            }
            Self::RefuseWrites => {
                let (operation, resource) = random.choice(REFUSABLE)?;
                space.admit_only(operation, resource, "false");
                delete_pod(space, &member).await;
                tokio::time::sleep(outage).await;
                space.admit_all();
                Some(format!("{operation} {resource}"))
            }
            Self::FullQuota => {
                space.limit_pods(2);
                delete_pod(space, &member).await;
                tokio::time::sleep(outage).await;
                space.kubectl("delete quota pods");
                Some(member)
            }
            Self::LoseCa => {
                let mut saved = space.get::<Secret>("main-etcd-ca").await;
                space.kubectl("delete secret main-etcd-ca");
                tokio::time::sleep(outage).await;
                saved.metadata.resource_version = None;
                saved.metadata.uid = None;
                space.apply(&json!(saved));
                Some(String::new())
            }
            Self::Resize => {
                let size = random.u8(3..=5);
                Some(edit(cluster, json!({"size": size})).await)
            }
            Self::EditPod => {
                let round = random.u16(..).to_string();
                Some(edit(cluster, json!({"pod": {"annotations": {"round": round}}})).await)
            }
            Self::ChangeVersion => {
                let version = random.choice(["3.5.37", "3.6.18", "3.7.5"]);
                Some(edit(cluster, json!({"version": version})).await)
            }
        }
    }
}

/// Whether there was one.
async fn delete_pod(space: &Namespace, member: &str) -> bool {
    let pods = space.api::<Pod>();
    pods.delete(member, &DeleteParams::default()).await.is_ok()
}

/// Returns the edit as text.
async fn edit(cluster: &Cluster<'_>, spec: Value) -> String {
    cluster.edit(spec.clone()).await;
    spec.to_string()
}

fn kill_operator(random: &mut Rng) -> Option<String> {
    let pod = target::pod_fields("etcd-operator", ".metadata.name").pop()?;
    let signal = if random.u8(..4) == 0 { "KILL" } else { "TERM" };
    if lab::signal("/usr/local/bin/etcd-operator", signal) == 0 {
        return None;
    }
    replace_pod(&pod);
    Some(format!("SIG{signal}"))
}

fn kill_backup_replica(random: &mut Rng) -> Option<String> {
    let pod = random.choice(target::pod_fields(BACKUP_OPERATOR, ".metadata.name"))?;
    if lab::signal_pod(&pod, "KILL") == 0 {
        return None;
    }
    replace_pod(&pod);
    Some(pod)
}

/// A new Pod spares the run kubelet's growing back-off.
fn replace_pod(pod: &str) {
    target::run(&format!(
        "kubectl -n {HOME} delete pod {pod} --wait=false --ignore-not-found"
    ));
}

/// No operator can keep a write whose every copy is destroyed, so a disk goes only while all
/// voters serve.
async fn can_spare_a_disk(cluster: &Cluster<'_>, member: &str) -> bool {
    let Some(voters) = voters_according_to(cluster, member).await else {
        return false;
    };
    for voter in &voters {
        if !serves(cluster, voter).await {
            return false;
        }
    }
    voters.len() >= 3
}

async fn voters_according_to(cluster: &Cluster<'_>, member: &str) -> Option<Vec<String>> {
    let mut client = cluster.member_client(member).await?;
    let listed = client.member_list().await.ok()?;
    let voters = listed
        .members()
        .iter()
        .filter(|member| !member.is_learner())
        .map(|voter| voter.name().to_owned());
    Some(voters.collect())
}

async fn serves(cluster: &Cluster<'_>, member: &str) -> bool {
    let Some(mut client) = cluster.member_client(member).await else {
        return false;
    };
    client.get("health", None).await.is_ok()
}
