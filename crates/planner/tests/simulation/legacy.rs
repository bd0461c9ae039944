//! Schedules that start on etcd before 3.4, or from a cluster that coreos/etcd-operator runs.

use std::sync::Arc;

use etcd_operator_api::version::Version;
use etcd_operator_etcd::Peer;
use etcd_operator_planner::model::{
    ADOPTED_SETTINGS, ClaimState, Fixture, Member, OriginalPod, PodState, Run, Stage, Storage,
};

use crate::world::{Claim, Data, History, Pod, World};

/// The seeds from here on give such schedules.
pub const FIRST_SEED: u64 = 1_000_000_000;
pub const VERSIONS: [&str; 6] = ["3.1.16", "3.2.21", "3.2.21", "3.3.15", "3.3.15", "3.4.23"];
pub const HISTORY_TOKEN: &str = "original";

impl World {
    pub fn run_the_original(&mut self) {
        let (version, size) = (self.desired.version.unwrap(), self.desired.size);
        let has_claims = self.random.bool();
        self.edit(|cluster| cluster.spec.tls = None);
        let peers = (0..size)
            .map(|node| self.start_original(node, version, has_claims))
            .collect();
        let history = History {
            token: HISTORY_TOKEN.into(),
            peers,
            revision: 1,
            minor: version.minor,
            ..History::default()
        };
        self.histories.push(history);
        self.fixtures = [
            (Fixture::HeadlessService, false),
            (Fixture::ClientService, false),
        ]
        .into();
        self.served = Some(0);
        self.tick(1);
    }

    fn start_original(&mut self, node: usize, version: Version, has_claim: bool) -> Peer {
        let (name, id) = (format!("c-original{node:02}"), self.uid());
        let peer_url = format!("http://{name}.c.n.svc:2380");
        let mut data = Some(Data {
            id,
            revision: 1,
            storage_minor: version.minor,
            ..Data::default()
        });
        let (class, bytes) = (Some("standard".to_owned()), 10 << 30);
        if has_claim {
            let state = ClaimState {
                class: class.clone(),
                requested_bytes: bytes,
                capacity_bytes: Some(bytes),
                expandable: true,
                is_local: self.local_volumes,
                marked: true,
                ..ClaimState::default()
            };
            let claim = Claim {
                uid: self.uid(),
                state,
                node: self.local_volumes.then_some(node),
                data: data.take(),
            };
            self.claims.insert(name.clone(), claim);
        }
        let member = Member {
            name: name.clone(),
            token: HISTORY_TOKEN.into(),
            stage: Stage::Voter,
            standing: false,
            id: Some(id),
            peer_url: peer_url.clone(),
            version,
            settings: ADOPTED_SETTINGS.into(),
            storage: if has_claim {
                Storage::Claim {
                    class,
                    bytes,
                    options: String::new(),
                }
            } else {
                Storage::Ephemeral
            },
            node: None,
            replaces: None,
            rebuild: None,
            condemned: None,
            recorded_at: self.now(),
            adopted: true,
        };
        let state = PodState {
            node: Some(self.nodes[node].name.clone()),
            version: Some(version),
            settings: ADOPTED_SETTINGS.into(),
            original: Some(OriginalPod {
                peer_url: peer_url.clone(),
                has_client_tls: false,
                has_claim,
            }),
            marked: true,
            ..PodState::default()
        };
        let pod = Pod {
            uid: self.uid(),
            state,
            run: Run::Running,
            member: Arc::new(member),
            node: Some(node),
            flaw: None,
            quota: 2 << 30,
            seed: None,
            empty_dir: data,
            published: true,
            slow_until: 0,
        };
        self.pods.insert(name.clone(), pod);
        Peer {
            id,
            name,
            peer_url,
            is_learner: false,
        }
    }
}

impl Pod {
    /// The original's containers are never started again.
    pub fn end_if_original(&mut self) {
        if self.state.original.is_some() {
            (self.run, self.empty_dir) = (Run::Finished, None);
        }
    }
}
