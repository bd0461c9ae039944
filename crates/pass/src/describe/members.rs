//! Which members to ask, and what to ask them.

use etcd_operator_etcd::Alarm;
use etcd_operator_planner::{
    model::{Call, PodState, Probe, Run},
    plan::View,
};

use super::look::Look;

impl Look {
    /// By name, the Pods whose etcd may be one of the cluster's members.
    pub fn pods_to_probe(&self) -> impl Iterator<Item = (&String, &PodState)> {
        let awaits_adoption = self.seen.is_originals();
        self.seen.pods.iter().filter(move |(name, pod)| {
            let is_member = if awaits_adoption {
                pod.original.is_some()
            } else {
                self.is_in_ledger(name)
            };
            is_member && pod.run != Run::Finished
        })
    }

    fn is_in_ledger(&self, name: &str) -> bool {
        let member = self
            .seen
            .ledger
            .as_ref()
            .and_then(|ledger| ledger.member(name));
        member.is_some_and(|member| !member.is_out())
    }

    /// Whether to ask which version the members have agreed on, which costs another request.
    pub fn may_versions_differ(&self) -> bool {
        if self.seen.is_originals() {
            return true;
        }
        let ledger = self.seen.ledger.as_ref();
        let history = ledger.and_then(|ledger| ledger.header.history.as_ref());
        let settled = history.map(|history| history.version);
        let members = ledger.into_iter().flat_map(|ledger| &ledger.members);
        let mut versions = members
            .map(|member| member.version)
            .chain(self.seen.desired.version);
        versions.any(|version| Some(version) != settled)
    }

    /// If the voters' data is to be compared, the highest revision that all of them have.
    pub fn revision_to_hash(&self) -> Option<i64> {
        let reports = || self.seen.probes.values().filter_map(Probe::report);
        let has_alarm = reports().any(|report| report.status.alarms.contains(&Alarm::Corrupt));
        if !self.compares_data && !has_alarm {
            return None;
        }
        let voters = reports().filter(|report| report.members.is_some());
        voters.map(|report| report.status.revision).min()
    }

    /// The voters to ask next if `via` refuses a call.
    ///
    /// A member judges a change of membership by its own connections. After a partition it can go on
    /// taking a working peer for inactive, and refuse for good. The others make the same check.
    pub fn others_to_ask(&self, via: &str, call: &Call) -> Vec<&str> {
        let leaver = match call {
            Call::AddLearner { .. } | Call::AddVoter { .. } => None,
            Call::Remove(id) => Some(*id),
            _ => return Vec::new(),
        };
        View::new(&self.seen)
            .voters()
            .filter(|voter| voter.healthy && voter.name() != via && voter.record.id != leaver)
            .map(|voter| voter.name())
            .collect()
    }
}

/// What the metrics of a member say, whose client port does not answer.
pub fn probe_from_metrics(metrics: &str) -> Option<Probe> {
    let gauge = |name: &str| {
        metrics.lines().find_map(|line| {
            let value = line.strip_prefix(name)?.strip_prefix(' ')?;
            value.parse::<f64>().ok()
        })
    };
    Some(Probe::Starting {
        revision: gauge("etcd_debugging_mvcc_current_revision")? as i64,
        has_leader: gauge("etcd_server_has_leader")? > 0.0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_give_the_revision_even_in_scientific_notation() {
        let metrics = "# HELP etcd_server_has_leader\n\
                       etcd_server_has_leader_total 7\n\
                       etcd_server_has_leader 0\n\
                       etcd_debugging_mvcc_current_revision 1.234567e+06\n";
        let Some(Probe::Starting {
            revision,
            has_leader,
        }) = probe_from_metrics(metrics)
        else {
            panic!("the metrics are complete");
        };
        assert_eq!(revision, 1_234_567);
        assert!(!has_leader);
        assert!(probe_from_metrics("etcd_server_has_leader 1").is_none());
    }
}
