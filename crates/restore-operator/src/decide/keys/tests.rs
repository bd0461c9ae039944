use serde_json::json;

use super::*;

const START: Start = Start {
    cluster_id: 1,
    revision: 40,
};

/// What lasts between passes. Status does not, so each pass is like one after a restart.
struct World {
    restore: EtcdKeyRestore,
    record: Option<Record>,
    report: Option<Report>,
    /// The work of each Pod that was started.
    started: Vec<Work>,
}

impl World {
    fn new() -> Self {
        let spec = json!({
            "etcdCluster": {"name": "main"},
            "backupStorageType": "S3",
            "s3": {"path": "b/k"},
            "prefixes": ["/app/"],
        });
        let metadata = json!({"name": "undo", "uid": "first", "generation": 1});
        Self {
            restore: serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap(),
            record: None,
            report: None,
            started: Vec::new(),
        }
    }

    fn step(&self) -> Step {
        let status = json!({"conditions": [{"type": "Available", "status": "True"}]});
        let cluster = json!({"metadata": {"name": "main"}, "spec": {"size": 1}, "status": status});
        plan(&Observation {
            now: Timestamp::UNIX_EPOCH,
            restore: &self.restore,
            record: self.record.clone(),
            cluster: Some(serde_json::from_value(cluster).unwrap()),
            backup: None,
            pod: self.report.clone().map(|report| ObservedPod {
                name: "pod".into(),
                progress: Progress::Interrupted,
                activity: None,
                report: Some(report),
            }),
            allowed_endpoints: &AllowedEndpoints::default(),
        })
    }

    /// Takes steps until it ends. A Pod that writes comes to this reason.
    fn run(&mut self, outcome: Reason) -> Reason {
        loop {
            match self.step() {
                Step::Annotate(value) => {
                    let annotations = self.restore.annotations_mut();
                    annotations.insert(FIRST_SEEN_ANNOTATION.into(), value);
                }
                Step::Record(record) => self.record = Some(record),
                Step::Start(job) => {
                    self.report = Some(match job.work {
                        Work::NoteRevision => Report::Noted(START),
                        _ => Report::Ended(Ending::new(outcome, "")),
                    });
                    self.started.push(job.work);
                }
                Step::DeletePod => self.report = None,
                Step::End(ending) => {
                    self.report = None;
                    return ending.reason();
                }
                other => panic!("{other:?}"),
            }
        }
    }

    fn starts_of_writers(&self) -> Vec<Option<Start>> {
        let start_of = |work: &Work| match work {
            Work::Restore(undo) => Some(undo.start),
            _ => None,
        };
        self.started.iter().filter_map(start_of).collect()
    }
}

#[test]
fn it_writes_only_after_its_revision_is_recorded_and_only_once() {
    let mut world = World::new();
    assert_eq!(world.run(Reason::Restored), Reason::Restored);
    assert_eq!(world.started[0], Work::NoteRevision);

    world.restore.metadata.generation = Some(2);
    assert_eq!(world.run(Reason::Restored), Reason::Restored);
    assert_eq!(world.starts_of_writers(), [Some(START)]);
}

#[test]
fn a_failure_stands_until_an_edit_and_then_goes_on_from_the_same_revision() {
    let mut world = World::new();
    world.run(Reason::BackupUnusable);
    assert_eq!(world.run(Reason::Restored), Reason::BackupUnusable);

    world.restore.metadata.generation = Some(2);
    assert_eq!(world.run(Reason::Restored), Reason::Restored);
    assert_eq!(world.starts_of_writers(), [Some(START); 2]);
    assert_eq!(world.started.len(), 3);
}

#[test]
fn a_copy_does_not_run_whichever_record_is_left() {
    let mut by_gitops = World::new();
    by_gitops.run(Reason::Restored);
    by_gitops.restore.annotations_mut().clear();

    let mut by_velero = World::new();
    by_velero.run(Reason::Restored);
    by_velero.record = None;

    for mut world in [by_gitops, by_velero] {
        world.restore.metadata.uid = Some("copy".into());
        assert_eq!(world.run(Reason::Restored), Reason::AlreadyEnded);
        assert_eq!(world.starts_of_writers().len(), 1);
    }
}

#[test]
fn a_dry_run_leaves_no_record_and_gets_no_leave_to_write() {
    let mut world = World::new();
    world.restore.spec.dry_run = Some(true);
    assert_eq!(world.run(Reason::DryRunPassed), Reason::DryRunPassed);
    assert_eq!(world.record, None);
    assert_eq!(world.starts_of_writers(), [None]);
}

#[test]
fn the_fingerprint_and_the_record_keep_their_stored_forms() {
    let mut world = World::new();
    assert_eq!(world.restore.fingerprint(), "d687379967d54b98");
    world.run(Reason::Restored);
    let stored = json!({
        "uid": "first",
        "start": {"clusterId": 1, "revision": 40},
        "ending": {"reason": "Restored", "message": ""},
        "generation": 1,
    });
    assert_eq!(world.record, serde_json::from_value(stored).ok());
}
