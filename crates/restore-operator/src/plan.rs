//! Decides what an EtcdRestore needs next. Pure.

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdRestore,
    backup::BackupPhase,
    cluster::{DEFAULT_REPOSITORY, EtcdClusterStatus, RestoreOutcome},
    endpoints::AllowedEndpoints,
    names::{STAGING_PORT, http_url},
    restore::{RestorePhase, Staged},
    version::DEFAULT_VERSION,
};
use etcd_operator_store::{Target, Whose};
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use crate::{
    helper::{Proof, Wanted},
    moment,
    progress::Progress,
    staging::Order,
};

/// Objects that are applied together arrive in any order.
const BACKUP_PATIENCE: SignedDuration = SignedDuration::from_secs(30);

pub struct Observation<'a> {
    pub now: Timestamp,
    pub restore: &'a EtcdRestore,
    pub cluster: Option<EtcdCluster>,
    pub backup: Option<EtcdBackup>,
    /// The staging Pod of the present run.
    pub pod: Option<(String, Progress)>,
    pub proof: Option<Proof>,
    /// The Pod neither answered nor refused the connection.
    pub is_cut_off: bool,
    pub own_image: &'a str,
    pub allowed_endpoints: &'a AllowedEndpoints,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Stage(Box<Order>),
    /// Make sure that the Pod has its key, and say this meanwhile.
    GiveKey(State),
    Restage,
    /// Set the annotation that tells this object from its copies.
    Mark(String),
    Say(State),
}

#[derive(Debug, PartialEq)]
pub enum State {
    Pending(String),
    Staging(String),
    /// Staging, and something outside keeps its Pod from running.
    Blocked(String),
    Restoring {
        staged: Option<Box<Staged>>,
        time: Option<Timestamp>,
        message: String,
    },
    Served {
        revision: i64,
    },
    Rehearsed(Box<Proof>),
    Failed {
        reason: &'static str,
        message: String,
    },
}

/// A success stands until the spec names another restore. A failure stands until any edit.
pub fn is_finished(restore: &EtcdRestore) -> bool {
    let Some(status) = &restore.status else {
        return false;
    };
    match status.phase {
        Some(RestorePhase::Succeeded) => status.fingerprint == Some(restore.fingerprint()),
        Some(RestorePhase::Failed) => status.observed_generation == restore.metadata.generation,
        Some(_) => false,
        None => restore.was_finished_by_original(),
    }
}

pub fn plan(seen: &Observation) -> Step {
    let (uid, progress) = (
        seen.restore.uid().unwrap_or_default(),
        cluster_status(seen).and_then(|it| it.restore.as_ref()),
    );
    if let Some(progress) = progress.filter(|it| {
        it.irreversible && it.phase == RestoreOutcome::Founding && it.run.starts_with(&uid)
    }) {
        return Step::Say(State::Restoring {
            staged: seen.restore.staged().cloned().map(Box::new),
            time: None,
            message: progress.message.clone(),
        });
    }
    let is_rehearsal = seen.restore.is_dry_run();
    if !is_rehearsal
        && let Some(step) = ask_cluster(seen)
            .map(Step::Say)
            .or_else(|| moment::check(seen))
    {
        return step;
    }
    let Some((name, progress)) = &seen.pod else {
        return order(seen).map_or_else(Step::Say, Step::Stage);
    };
    let proof = seen.proof.as_ref().filter(|proof| proof.pod == *name);
    // One unanswered call must not withdraw the snapshot from a founding.
    let offered = seen
        .restore
        .staged()
        .filter(|staged| staged.key_secret == *name);
    Step::Say(match (progress, proof, offered) {
        (Progress::Interrupted, ..) => return Step::Restage,
        (Progress::Waiting(message), ..) => return Step::GiveKey(State::Staging(message.clone())),
        (Progress::Unschedulable(message), ..) => {
            return Step::GiveKey(State::Blocked(message.clone()));
        }
        (Progress::Ambiguous(message), ..) => failed("Ambiguous", message),
        // Once proven, the backup is not to blame.
        (Progress::Failed(_), _, Some(_)) => return Step::Restage,
        (Progress::Failed(message), ..) => failed("BackupUnusable", message),
        (.., Some(staged)) => restoring(seen, Some(staged.clone())),
        (_, Some(proof), _) if proof.has_auth && !is_rehearsal && !can_enter(seen) => failed(
            "AuthNotDeclared",
            "the backup has etcd's authentication on, which would lock the operator out. Set spec.auth on the \
             EtcdCluster, and then change spec.attempt",
        ),
        (Progress::Running(_), Some(proof), _) if is_rehearsal => {
            State::Rehearsed(Box::new(proof.clone()))
        }
        (Progress::Running(ip), Some(proof), _) => {
            let staged = Staged {
                run: seen.restore.run(),
                url: format!("{}/snapshot", http_url(*ip, STAGING_PORT)),
                key_secret: name.clone(),
                sha256: proof.sha256.clone(),
                revision: proof.revision,
                image: seen.own_image.to_owned(),
                origin: proof.origin.clone().map(Box::new),
            };
            restoring(seen, Some(staged))
        }
        (Progress::Running(_), None, _) if seen.is_cut_off => State::Blocked(format!(
            "the operator cannot reach port {STAGING_PORT} of {name}: does a NetworkPolicy forbid it?"
        )),
        (Progress::Running(_), None, _) => State::Staging("checking that the backup opens".into()),
        (Progress::Blocked(message), ..) => State::Blocked(message.clone()),
        (Progress::Working(message), ..) => State::Staging(message.clone()),
    })
}

/// Whether the cluster operator gives the founders its token key.
fn can_enter(seen: &Observation) -> bool {
    seen.cluster
        .as_ref()
        .is_some_and(|cluster| cluster.spec.auth.is_some())
        || cluster_status(seen).is_some_and(|status| status.root_secret.is_some())
}

pub fn failed(reason: &'static str, message: impl ToString) -> State {
    State::Failed {
        reason,
        message: message.to_string(),
    }
}

pub fn cluster_status<'a>(seen: &'a Observation) -> Option<&'a EtcdClusterStatus> {
    seen.cluster
        .as_ref()?
        .status
        .as_ref()
        .filter(|status| status.observed_generation.is_some())
}

/// What the cluster's status settles, whatever the staging Pod does.
fn ask_cluster(seen: &Observation) -> Option<State> {
    let (restore, name) = (seen.restore, &seen.restore.spec.etcd_cluster.name);
    let Some(cluster) = &seen.cluster else {
        return Some(State::Pending(format!(
            "waiting for the EtcdCluster {name}, which does not exist"
        )));
    };
    let Some(status) = cluster_status(seen) else {
        return Some(State::Pending(format!(
            "waiting for the cluster operator to report on {name}"
        )));
    };
    let (fingerprint, progress) = (restore.fingerprint(), status.restore.as_ref());
    if let Some(applied) = status
        .applied_restores
        .iter()
        .find(|applied| applied.fingerprint == fingerprint)
    {
        let own_last = status
            .applied_restores
            .iter()
            .rfind(|it| Some(&it.uid) == restore.metadata.uid.as_ref());
        return Some(match own_last == Some(applied) {
            true => State::Served {
                revision: applied.revision,
            },
            false => failed(
                "AlreadyApplied",
                format!(
                    "{name} has applied this restore before. To run it again, change spec.attempt"
                ),
            ),
        });
    }
    if let Some(progress) =
        progress.filter(|it| it.run == restore.run() && it.phase == RestoreOutcome::Failed)
    {
        return Some(failed(
            "FoundingFailed",
            format!("{}. The cluster keeps its old data", progress.message),
        ));
    }
    let refusal = format!(
        "this would replace the data of {name}, whose name differs: set spec.overwrite to true"
    );
    (!restore.may_replace(cluster, status.cluster_id.is_some()))
        .then(|| failed("OverwriteNotSet", refusal))
}

fn restoring(seen: &Observation, staged: Option<Staged>) -> State {
    let status = cluster_status(seen);
    let progress = status
        .and_then(|status| status.restore.as_ref())
        .filter(|it| it.run == seen.restore.run());
    let message = progress
        .map(|progress| progress.message.clone())
        .unwrap_or_else(|| {
            let reason = status
                .and_then(|status| status.reason.as_deref())
                .unwrap_or_default();
            format!(
                "the backup is proven; waiting for the cluster operator, which reports {reason}"
            )
        });
    State::Restoring {
        staged: staged.map(Box::new),
        time: seen.proof.as_ref().and_then(|proof| proof.time),
        message,
    }
}

fn order(seen: &Observation) -> Result<Box<Order>, State> {
    let spec = seen.cluster.as_ref().map(|cluster| &cluster.spec);
    let versions = cluster_status(seen)
        .into_iter()
        .flat_map(|status| [&status.current_version, &status.target_version]);
    let of_backup = seen
        .backup
        .as_ref()
        .filter(|_| spec.is_none())
        .and_then(|it| it.status.as_ref()?.etcd_version.as_ref());
    let version = versions
        .chain(spec.and_then(|spec| spec.version.as_ref()))
        .chain(of_backup)
        .find_map(|text| text.parse().ok());
    let wanted = wanted(seen)?;
    let endpoint = wanted.location.endpoint();
    seen.allowed_endpoints
        .check(endpoint.as_deref())
        .map_err(|refusal| failed("InvalidSpec", refusal))?;
    Ok(Box::new(Order {
        wanted,
        version: version.unwrap_or(DEFAULT_VERSION),
        repository: spec
            .map_or(DEFAULT_REPOSITORY, |spec| spec.repository())
            .to_owned(),
        members: spec.and_then(|spec| spec.pod.clone()).unwrap_or_default(),
    }))
}

fn target(restore: &EtcdRestore) -> Result<Option<Target>, State> {
    let Some(target) = &restore.spec.target else {
        return Ok(None);
    };
    let time = target
        .time
        .as_ref()
        .map(|time| time.parse().map(Target::Time))
        .transpose();
    let time = time.map_err(|error| failed("InvalidSpec", format!("spec.target.time: {error}")))?;
    Ok(Some(
        target
            .revision
            .map(Target::Revision)
            .or(time)
            .unwrap_or(Target::Latest),
    ))
}

fn whose(seen: &Observation) -> Whose {
    let backup = seen.backup.as_ref();
    let backup_uid = backup.and_then(ResourceExt::uid);
    let is_made_by_backup = seen
        .restore
        .owner_references()
        .iter()
        .any(|owner| Some(&owner.uid) == backup_uid.as_ref());
    Whose {
        named: seen.restore.lineage(),
        of_backup: backup.and_then(|backup| backup.status.as_ref()?.lineage.clone()),
        backup_uid,
        is_drill: seen.restore.is_dry_run() && is_made_by_backup,
        of_cluster: cluster_status(seen).and_then(|status| status.lineage.clone()),
    }
}

fn wanted(seen: &Observation) -> Result<Wanted, State> {
    let encryption = seen.restore.spec.encryption.as_ref().or(seen
        .backup
        .as_ref()
        .and_then(|it| it.spec.encryption.as_ref()));
    let (target, encryption_secret) = (
        target(seen.restore)?,
        encryption.map(|it| it.secret.clone()),
    );
    let (spec, invalid) = (&seen.restore.spec, |error| failed("InvalidSpec", error));
    let whose = whose(seen);
    let Some(wanted) = spec.backup.as_ref().map(|backup| &backup.name) else {
        let storage_type = spec.backup_storage_type.as_deref().unwrap_or_default();
        return Ok(Wanted {
            location: spec.locations.select(storage_type).map_err(invalid)?,
            target,
            sha256: None,
            encryption_secret,
            whose,
        });
    };
    let Some(backup) = &seen.backup else {
        let message = format!("there is no EtcdBackup {wanted} in this namespace");
        let age = seen
            .restore
            .creation_timestamp()
            .map(|created| seen.now.duration_since(created.0));
        return Err(if age < Some(BACKUP_PATIENCE) {
            State::Pending(message)
        } else {
            failed("BackupUnusable", message)
        });
    };
    let (status, location) = (
        backup.status.clone().unwrap_or_default(),
        backup
            .spec
            .locations
            .select(&backup.spec.storage_type)
            .map_err(invalid)?,
    );
    // The bucket may hold what status does not know of, as after a disaster.
    if backup.is_recurring() || !backup.has_source() {
        return Ok(Wanted {
            location,
            target: target.or(Some(Target::Latest)),
            sha256: None,
            encryption_secret,
            whose,
        });
    }
    if target.is_some_and(|target| target != Target::Latest) {
        return Err(failed(
            "InvalidSpec",
            format!("the EtcdBackup {wanted} is a single snapshot: remove spec.target"),
        ));
    }
    if !status.succeeded {
        let why = status
            .reason
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default();
        return Err(
            match backup.is_finished() || status.phase == Some(BackupPhase::Failed) {
                true => failed(
                    "BackupUnusable",
                    format!("the EtcdBackup {wanted} failed{why}"),
                ),
                false => State::Pending(format!(
                    "waiting for the EtcdBackup {wanted} to succeed{why}"
                )),
            },
        );
    }
    let (location, sha256) = match status.last_backup {
        Some(stored) => (location.with_path(stored.path), Some(stored.sha256)),
        None => (location, None),
    };
    Ok(Wanted {
        location,
        target: None,
        sha256,
        encryption_secret,
        whose,
    })
}

#[cfg(test)]
mod tests {
    use etcd_operator_api::names::FIRST_SEEN_ANNOTATION;
    use serde_json::{Value, json};

    use super::*;

    fn restore(name: &str, status: Value) -> EtcdRestore {
        let s3 = json!({"path": "b/k", "awsSecret": "aws"});
        let spec = json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3});
        let metadata = json!({"name": name, "uid": "new", "generation": 1});
        let object = json!({"metadata": metadata, "spec": spec, "status": status});
        let mut restore: EtcdRestore = serde_json::from_value(object).unwrap();
        let mark = format!("{}/new", restore.fingerprint());
        restore
            .annotations_mut()
            .insert(FIRST_SEEN_ANNOTATION.into(), mark);
        restore
    }

    fn step(restore: &EtcdRestore, status: Value) -> Step {
        let cluster = json!({"metadata": {"name": "main"}, "spec": {"size": 3}, "status": status});
        let cluster = Some(serde_json::from_value(cluster).unwrap());
        plan(&Observation {
            now: Timestamp::MAX,
            restore,
            cluster,
            backup: None,
            pod: None,
            proof: None,
            is_cut_off: false,
            own_image: "",
            allowed_endpoints: &AllowedEndpoints::default(),
        })
    }

    fn applied(restore: &EtcdRestore, uid: &str, phase: &str) -> Value {
        let entry = json!({"name": "main", "uid": uid, "fingerprint": restore.fingerprint(), "revision": 7});
        let progress = json!({"name": "main", "run": format!("{uid}/1"), "phase": phase, "irreversible": true, "message": ""});
        json!({"observedGeneration": 1, "appliedRestores": [entry], "restore": progress})
    }

    fn known(restore: &EtcdRestore, uid: &str, failed_generation: Option<i64>) -> Value {
        let entry = json!({"fingerprint": restore.fingerprint(), "uid": uid, "failedGeneration": failed_generation});
        json!({"observedGeneration": 1, "clusterID": "c1", "currentVersion": "3.5.16", "knownRestores": [entry]})
    }

    #[test]
    fn a_restore_that_has_ended_does_not_run_from_a_copy_or_after_losing_its_status() {
        let has_ended = |step| {
            matches!(
                step,
                Step::Say(State::Failed {
                    reason: "AlreadyEnded",
                    ..
                })
            )
        };
        let mut restore = restore("main", json!(null));
        // GitOps makes it again, and only the cluster remembers.
        assert!(has_ended(step(&restore, known(&restore, "old", None))));
        assert!(has_ended(step(&restore, known(&restore, "new", Some(1)))));
        // An edit is how a failed restore is retried.
        restore.metadata.generation = Some(2);
        assert!(matches!(
            step(&restore, known(&restore, "new", Some(1))),
            Step::Stage(_)
        ));
        // Velero makes it again beside a new cluster, and only the object remembers.
        restore.metadata.uid = Some("copy".into());
        assert!(has_ended(step(&restore, known(&restore, "copy", None))));
        restore.spec.attempt = Some(2);
        assert!(matches!(
            step(&restore, known(&restore, "copy", None)),
            Step::Mark(_)
        ));
    }

    #[test]
    fn nothing_is_staged_until_the_cluster_has_said_what_it_applied() {
        let restore = restore("main", json!(null));
        assert!(matches!(
            step(&restore, json!(null)),
            Step::Say(State::Pending(_))
        ));
        assert!(matches!(
            step(&restore, json!({"observedGeneration": 1})),
            Step::Say(State::Pending(_))
        ));
        let Step::Stage(order) = step(&restore, known(&restore, "new", None)) else {
            panic!("not staged")
        };
        assert_eq!(order.version.to_string(), "3.5.16");
    }

    #[test]
    fn a_restore_runs_once_and_succeeds_only_when_served() {
        let restore = restore("main", json!(null));
        let state = |uid, phase| step(&restore, applied(&restore, uid, phase));
        assert!(matches!(
            state("new", "Founding"),
            Step::Say(State::Restoring { .. })
        ));
        assert_eq!(
            state("new", "Served"),
            Step::Say(State::Served { revision: 7 })
        );
        assert!(matches!(
            state("old", "Served"),
            Step::Say(State::Failed {
                reason: "AlreadyApplied",
                ..
            })
        ));
    }

    #[test]
    fn no_edit_hides_a_restore_that_can_no_longer_be_stopped() {
        let mut restore = restore("main", json!(null));
        let status = applied(&restore, "new", "Founding");
        restore.spec.dry_run = Some(true);
        assert!(matches!(
            step(&restore, status),
            Step::Say(State::Restoring { .. })
        ));
    }

    #[test]
    fn the_originals_restores_do_nothing() {
        assert!(is_finished(&restore("main", json!({"succeeded": true}))));
        assert!(is_finished(&restore(
            "main",
            json!({"reason": "failed long ago"})
        )));
        let other_name = step(
            &restore("other", json!(null)),
            json!({"observedGeneration": 1}),
        );
        assert!(matches!(
            other_name,
            Step::Say(State::Failed {
                reason: "OverwriteNotSet",
                ..
            })
        ));
    }
}
