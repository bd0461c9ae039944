//! What befalls a take-over: kills and partitions on both sides, a chart's hooks, and the user's word.

use etcd_operator_planner::model::{Call, CrashCause, Run};

use crate::model::{STRANGER, World, crashed, is_outsider};

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    DeletePod,
    Slow,
    PowerCut,
    Hide,
    Mend,
    /// An outsider's stop hook removes it, and one of ours loses its disk.
    LoseMember,
    AddStranger,
    DeleteLedger,
    ScaleAway,
    Finish,
    DeleteCluster,
}

/// The common ones are here twice.
const FAULTS: [Fault; 16] = [
    Fault::Kill,
    Fault::Kill,
    Fault::DeletePod,
    Fault::Slow,
    Fault::PowerCut,
    Fault::Hide,
    Fault::Hide,
    Fault::Mend,
    Fault::Mend,
    Fault::LoseMember,
    Fault::LoseMember,
    Fault::AddStranger,
    Fault::DeleteLedger,
    Fault::ScaleAway,
    Fault::Finish,
    Fault::DeleteCluster,
];

impl World {
    pub(super) fn disturb_take_over(&mut self) {
        let fault = self.pick(&FAULTS);
        let Some(name) = &self.random.choice(self.pods.keys()).cloned() else {
            return;
        };
        let node = self.random.usize(..self.nodes.len());
        self.tell(format_args!("FAULT {fault:?} {name} node{node}"));
        match fault {
            Fault::Kill => self.stop_container(name, crashed(CrashCause::Unknown)),
            Fault::DeletePod => self.pod_mut(name).state.terminating = true,
            Fault::Slow => self.pod_mut(name).slow_until = self.clock + 100,
            Fault::PowerCut => self.power_off(node),
            Fault::Hide => self.nodes[node].is_hidden = true,
            Fault::Mend => self.mend_nodes(),
            Fault::LoseMember => self.lose_member(name),
            Fault::AddStranger => {
                let peer_url = STRANGER.into();
                self.call_anyone(&Call::AddLearner { peer_url });
            }
            Fault::DeleteLedger if self.deleted_at.is_none() => self.delete_ledger(),
            Fault::DeleteLedger => {}
            Fault::ScaleAway => self.scale_outsiders_away(),
            Fault::Finish => self.finish_take_over(),
            // Without the finalizer it would be gone at once, and there would be nothing to check.
            Fault::DeleteCluster if self.has_finalizer && self.deleted_at.is_none() => {
                self.deleted_at = Some(self.now());
                self.edit(|_| {});
            }
            Fault::DeleteCluster => {}
        }
    }

    fn is_take_over_finished(&self) -> bool {
        let status = self.cluster().status.as_ref();
        let progress = status.and_then(|status| status.take_over.as_ref());
        progress.is_some_and(|progress| progress.phase == "Finished")
    }

    fn own_voters(&self) -> usize {
        let voters = self.histories[0].voters();
        voters.filter(|voter| voter.name.starts_with("c-")).count()
    }

    /// Only where a majority is left, since nothing could bring one back.
    fn lose_member(&mut self, name: &str) {
        let Some(id) = self.data(name).map(|data| data.id) else {
            return;
        };
        let history = &self.histories[0];
        let may_be_lost = !history.votes(id) || (history.voters().count() >= 3 && self.is_whole(0));
        let is_too_few =
            self.desired.size < 3 || (self.is_take_over_finished() && self.own_voters() < 3);
        let has_next_to_none = is_too_few || self.deleted_at.is_some();
        if may_be_lost && is_outsider(name) && self.adds_itself_again {
            self.call_anyone(&Call::Remove(id));
        } else if may_be_lost && !is_outsider(name) && !has_next_to_none {
            self.stop_container(name, Run::Starting);
            *self.volume(name) = None;
        }
    }
}
