//! What befalls the cramped family: refusals, hanging disks, and blank ones with no spare.

use std::mem::discriminant;

use etcd_operator_planner::model::{Action, Ledger, Run, SupportObject};

use crate::model::World;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Refuse,
    Hang,
    WipeTwo,
    /// The data comes to half of the first quota.
    Grow,
}

const FAULTS: [Fault; 5] = [
    Fault::Refuse,
    Fault::Refuse,
    Fault::Hang,
    Fault::WipeTwo,
    Fault::Grow,
];

impl World {
    pub(super) fn squeeze(&mut self) {
        let fault = self.pick(&FAULTS);
        self.tell(format_args!("FAULT {fault:?}"));
        match (fault, self.served) {
            (Fault::Refuse, _) => self.refuse_one_kind(),
            (Fault::Hang, Some(history)) => self.hang_a_member(history),
            (Fault::WipeTwo, _) => {
                for name in self.pod_names().iter().take(2) {
                    self.stop_container(name, Run::Starting);
                    *self.volume(name) = None;
                }
            }
            (Fault::Grow, Some(history)) => {
                let live_bytes = &mut self.histories[history].live_bytes;
                *live_bytes = (1 << 30).max(*live_bytes);
            }
            (_, None) => {}
        }
    }

    fn refuse_one_kind(&mut self) {
        let name = String::new;
        let kind = self.pick(&[
            Action::Record(Ledger::default()),
            Action::CreateClaim(name()),
            Action::MarkClaim(name()),
            Action::DeleteClaim(name()),
            Action::MarkPod(name()),
            Action::OpenGate(name()),
            Action::EvictPod(name()),
            Action::DeletePod(name()),
            Action::Apply(SupportObject::ClientService),
            Action::Withdraw(SupportObject::ClientService),
        ]);
        self.tell(format_args!("refused from now on: {kind:?}"));
        self.refused_kind = Some(discriminant(&kind));
    }

    fn hang_a_member(&mut self, history: usize) {
        let known = &self.histories[history];
        // A joiner that hangs just before its promotion looks the same as one that does not.
        let serving = self
            .running(history)
            .filter(|process| known.votes(process.data.id) || process.pod.member.standing)
            .filter(|process| self.serves(process.name));
        let names: Vec<String> = serving.map(|process| process.name.clone()).collect();
        if let Some(name) = self.random.choice(names) {
            self.volume(&name).as_mut().unwrap().hangs = true;
        }
    }

    /// Without a quorum no member can be replaced, so only the disks' owner can help. The same goes
    /// for one that hangs at its start, which looks like a bad setting.
    pub fn mend_hanging_disks(&mut self) {
        let Some(history) = self.served else {
            return;
        };
        let hangs_at_start = self
            .running(history)
            .any(|process| process.data.hangs && !process.pod.is_published);
        if self.quorum_side(history).is_some() && !hangs_at_start {
            return;
        }
        let on_pvcs = self.pvcs.values_mut().map(|pvc| &mut pvc.data);
        let lodged = self.lodgers.values_mut().map(|lodger| &mut lodger.data);
        let in_pods = self.pods.values_mut().map(|pod| &mut pod.empty_dir);
        let mut has_mended = false;
        for data in on_pvcs.chain(lodged).chain(in_pods).flatten() {
            has_mended |= std::mem::take(&mut data.hangs);
        }
        // They elect a leader long before the operator would give up on them.
        if has_mended {
            self.replicate(history);
        }
    }
}
