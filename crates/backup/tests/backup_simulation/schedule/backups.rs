//! What people do to EtcdBackup objects: create, copy, edit, annotate and delete them.

use etcd_operator_api::EtcdBackup;
use etcd_operator_backup::Stop;
use serde_json::{Value, json};

use super::Schedule;
use crate::world::Backup;

impl Schedule {
    /// A recurring backup's spec.
    pub(super) fn random_spec(&mut self) -> Value {
        let mut state = self.sim.state();
        let mut spec = json!({
            "storageType": "S3",
            "s3": {"path": "bucket/etcd"},
            "backupPolicy": {},
        });
        if state.one_in(5) {
            spec["etcdEndpoints"] = json!(["main-client:2379"]);
        } else {
            spec["etcdCluster"] = json!({"name": "main"});
        }
        let is_continuous = !state.one_in(5);
        if is_continuous {
            let revisions = state.random.choice([8, 1000]);
            spec["continuous"] = json!({"snapshotAfterRevisions": revisions});
        }
        let policy = &mut spec["backupPolicy"];
        if !is_continuous || state.one_in(4) {
            policy["backupIntervalInSecond"] = json!(state.random.choice([15, 3600]));
        }
        match state.random.u8(..6) {
            0 => {}
            1 => policy["maxAge"] = json!("10s"),
            2 | 3 => policy["maxBackups"] = json!(1),
            _ => policy["maxBackups"] = json!(2),
        }
        spec
    }

    /// Its worker starts at the next step.
    pub(super) fn create_backup(&mut self, namespace: usize, spec: Value) {
        let mut state = self.sim.state();
        let index = state.backups.len();
        let metadata = json!({
            "name": format!("backup{index}"),
            "namespace": format!("space{namespace}"),
            "uid": format!("uid{index}"),
            "generation": 1,
            "creationTimestamp": format!("{:.0}", state.wall()),
        });
        state.tell(|| format!("backup {index} is created in namespace {namespace}: {spec}"));
        let object = json!({"metadata": metadata, "spec": spec});
        state.backups.push(Backup {
            object: serde_json::from_value(object).unwrap(),
            namespace,
            exists: true,
            staging_since: None,
            has_left_marker: false,
        });
    }

    /// Applies the same manifest again, so that the copy has no status and a new UID.
    pub(super) fn copy_backup(&mut self, original: usize, namespace: usize) {
        let spec = serde_json::to_value(&self.sim.state().backups[original].object.spec).unwrap();
        self.create_backup(namespace, spec);
    }

    /// Its worker has a moment left to store what it has read.
    pub(super) fn delete_backup(&mut self, backup: usize) {
        self.sim.state().backups[backup].exists = false;
        self.stop(backup, Stop::Now);
    }

    /// Changes the spec, which has the worker replaced.
    pub(super) fn edit(&mut self, backup: usize, change: impl FnOnce(&mut EtcdBackup)) {
        let mut state = self.sim.state();
        let object = &mut state.backups[backup].object;
        change(object);
        if let Some(generation) = &mut object.metadata.generation {
            *generation += 1;
        }
        drop(state);
        self.stop(backup, Stop::Now);
    }

    /// The worker goes on, and is told.
    pub(super) fn annotate(&mut self, backup: usize, annotation: &str, value: String) {
        let mut state = self.sim.state();
        let metadata = &mut state.backups[backup].object.metadata;
        let annotations = metadata.annotations.get_or_insert_default();
        annotations.insert(annotation.to_owned(), value);
        drop(state);
        self.signal(backup);
    }
}
