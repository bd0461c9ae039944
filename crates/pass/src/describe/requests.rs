//! The restores, rebuilds and backups that concern a cluster.

use etcd_operator_api::{
    EtcdBackup, EtcdMemberRebuild, EtcdRestore,
    backup::BackupPhase,
    cluster::{AppliedRestore, KnownRestore},
};
use etcd_operator_planner::model::{RebuildRequest, RestoreRequest};
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;

use super::look::Look;

/// The objects of other kinds that name a cluster, as far as they can be decoded.
pub struct Requests {
    /// In whatever phase.
    pub restores: Vec<EtcdRestore>,
    /// In whatever phase.
    pub rebuilds: Vec<EtcdMemberRebuild>,
    /// Those that are reading from one of its members.
    pub backups: Vec<EtcdBackup>,
}

/// The cluster that an EtcdRestore or EtcdMemberRebuild is for.
pub fn cluster_named_by(request: &DynamicObject) -> Option<String> {
    let name = request.data["spec"]["etcdCluster"]["name"].as_str()?;
    Some(name.to_owned())
}

/// The cluster that an EtcdBackup is reading from now. A backup by endpoints names no cluster, but
/// its source is a member, whose name starts with its cluster's.
pub fn cluster_being_backed_up(backup: &DynamicObject) -> Option<String> {
    let status = &backup.data["status"];
    if BackupPhase::deserialize(&status["phase"]).ok()? != BackupPhase::Running {
        return None;
    }
    let (cluster, _) = status["sourceMember"].as_str()?.rsplit_once('-')?;
    Some(cluster.to_owned())
}

impl Requests {
    /// Whether a decision may rest on the restores. Most clusters have no open request, and for
    /// them a live list of the whole namespace is not worth its cost.
    pub fn do_restores_matter(&self, look: &Look) -> bool {
        let is_staged = |restore: &EtcdRestore| restore.staged().is_some();
        look.seen.is_originals() || self.restores.iter().any(is_staged)
    }

    /// The same, for the rebuilds.
    pub fn do_rebuilds_matter(&self) -> bool {
        self.rebuilds.iter().any(|rebuild| !rebuild.is_finished())
    }
}

impl Look {
    /// Adds the requests, oldest first.
    pub fn add_requests(&mut self, requests: Requests) {
        self.add_restores(requests.restores);

        self.rebuilds = requests.rebuilds;
        self.rebuilds.retain(|rebuild| !rebuild.is_finished());
        self.rebuilds.sort_by_key(ResourceExt::creation_timestamp);
        self.seen.rebuilds = self.rebuilds.iter().map(as_rebuild_request).collect();

        let sources = requests
            .backups
            .iter()
            .filter_map(EtcdBackup::member_in_use);
        self.seen.members_being_backed_up = sources.map(str::to_owned).collect();
    }

    fn add_restores(&mut self, mut restores: Vec<EtcdRestore>) {
        let seen = &mut self.seen;
        seen.spent_restores = restores
            .iter()
            .filter(|restore| restore.was_finished_by_original())
            .filter_map(|restore| as_applied(restore, 0))
            .collect();

        let is_awaited =
            |restore: &&EtcdRestore| restore.metadata.name == seen.desired.restore_from;
        let failed = restores
            .iter()
            .find(is_awaited)
            .filter(|restore| restore.has_failed());
        seen.restore_failure = failed.and_then(|restore| restore.status.as_ref()?.reason.clone());

        let ledger = seen.ledger.as_ref();
        let is_founded = ledger.is_some_and(|ledger| ledger.header.history.is_some());
        restores.retain(|restore| restore.may_replace(&self.cluster, is_founded));
        restores.sort_by_key(ResourceExt::creation_timestamp);
        seen.asked_restores = restores.iter().filter_map(as_known).collect();
        seen.restores = restores.iter().filter_map(as_restore_request).collect();
    }
}

fn as_restore_request(restore: &EtcdRestore) -> Option<RestoreRequest> {
    let staged = restore.staged()?.clone();
    Some(RestoreRequest {
        restore: as_applied(restore, staged.revision)?,
        staged,
    })
}

fn as_applied(restore: &EtcdRestore, revision: i64) -> Option<AppliedRestore> {
    Some(AppliedRestore {
        name: restore.name_any(),
        uid: restore.uid()?,
        fingerprint: restore.fingerprint(),
        revision,
    })
}

fn as_known(restore: &EtcdRestore) -> Option<KnownRestore> {
    if restore.is_dry_run() {
        return None;
    }
    let failed_generation = if restore.has_failed() {
        restore.metadata.generation
    } else {
        None
    };
    Some(KnownRestore {
        fingerprint: restore.fingerprint(),
        uid: restore.uid()?,
        failed_generation,
    })
}

fn as_rebuild_request(rebuild: &EtcdMemberRebuild) -> RebuildRequest {
    RebuildRequest {
        uid: rebuild.uid().unwrap_or_default(),
        member: rebuild.spec.member_name.clone(),
        node: rebuild
            .spec
            .node_name
            .clone()
            .filter(|node| !node.is_empty()),
    }
}
