//! A cluster as coreos/etcd-operator runs it.

use std::sync::Arc;

use etcd_operator_etcd::Peer;
use etcd_operator_planner::model::{
    ADOPTED_SETTINGS, ClaimState, Member, OriginalPod, PodState, Run, Stage, Storage, SupportObject,
};

use super::{Data, History, Pod, Pvc, World};

/// Stands for the history's token until the adoption has given it one.
const TOKEN: &str = "original";
const CLASS: &str = "standard";
const PVC_BYTES: u64 = 10 << 30;

impl World {
    /// Starts the members that the spec asks for, each on its own node.
    pub fn run_the_original(&mut self) {
        let has_pvcs = self.random.bool();
        self.edit_spec(|spec| spec.tls = None);
        let mut history = History {
            token: TOKEN.into(),
            revision: 1,
            minor: self.desired.version.unwrap().minor,
            ..History::default()
        };
        for node in 0..self.desired.size {
            history.peers.push(self.start_original(node, has_pvcs));
        }
        self.histories.push(history);
        self.fixtures = [
            (SupportObject::HeadlessService, false),
            (SupportObject::ClientService, false),
        ]
        .into();
        self.served = Some(0);
        self.tick(1);
    }

    fn start_original(&mut self, node: usize, has_pvc: bool) -> Peer {
        let name = format!("c-original{node:02}");
        let peer = Peer {
            id: self.uid(),
            peer_url: format!("http://{name}.c.n.svc:2380"),
            name,
            is_learner: false,
        };
        self.start_foreign(&peer, node, has_pvc);
        peer
    }

    /// Runs a member that no ledger has.
    pub(super) fn start_foreign(&mut self, peer: &Peer, node: usize, has_pvc: bool) {
        let member = self.original_member(peer, has_pvc);
        let data = Data {
            id: peer.id,
            revision: 1,
            storage_minor: member.version.minor,
            ..Data::default()
        };
        if has_pvc {
            self.add_original_pvc(&peer.name, node);
        }
        let original = OriginalPod {
            peer_url: peer.peer_url.clone(),
            has_client_tls: false,
            has_claim: has_pvc,
        };
        let state = PodState {
            node: Some(self.nodes[node].name.clone()),
            version: Some(member.version),
            settings: ADOPTED_SETTINGS.into(),
            original: Some(original),
            marked: true,
            ..PodState::default()
        };
        let pod = Pod {
            run: Run::Running,
            node: Some(node),
            is_published: true,
            ..Pod::new(self.uid(), state, Arc::new(member))
        };
        self.pods.insert(peer.name.clone(), pod);
        *self.volume(&peer.name) = Some(data);
    }

    fn original_member(&self, peer: &Peer, has_pvc: bool) -> Member {
        let on_pvc = Storage::Claim {
            class: Some(CLASS.into()),
            bytes: PVC_BYTES,
            options: String::new(),
        };
        Member {
            name: peer.name.clone(),
            token: TOKEN.into(),
            stage: Stage::Voter,
            standing: false,
            id: Some(peer.id),
            peer_url: peer.peer_url.clone(),
            version: self.desired.version.unwrap(),
            settings: ADOPTED_SETTINGS.into(),
            storage: if has_pvc { on_pvc } else { Storage::Ephemeral },
            node: None,
            replaces: None,
            rebuild: None,
            condemned: None,
            recorded_at: self.now(),
            adopted: true,
        }
    }

    fn add_original_pvc(&mut self, name: &str, node: usize) {
        let state = ClaimState {
            class: Some(CLASS.into()),
            requested_bytes: PVC_BYTES,
            capacity_bytes: Some(PVC_BYTES),
            expandable: true,
            is_local: self.has_local_volumes,
            marked: true,
            ..ClaimState::default()
        };
        let pvc = Pvc {
            uid: self.uid(),
            state,
            node: if self.has_local_volumes {
                Some(node)
            } else {
                None
            },
            data: None,
        };
        self.pvcs.insert(name.to_owned(), pvc);
    }
}
