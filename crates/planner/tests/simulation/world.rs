//! The truth, of which the operator sees only a part.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use etcd_operator_api::EtcdCluster;
use etcd_operator_etcd::{Alarm, Peer};
use etcd_operator_planner::model::{
    ClaimState, Desired, Fixture, Ledger, Member, NodeState, PodState, RebuildRequest,
    RestoreRequest, Run, Source,
};
use jiff::Timestamp;

#[derive(Default)]
pub struct World {
    pub random: fastrand::Rng,
    /// In seconds.
    pub clock: i64,
    pub tells_story: bool,
    pub is_legacy: bool,
    /// Whether anything but time and the writes has moved since this was last cleared.
    pub moved: bool,
    pub broken: Option<String>,
    last_uid: u64,

    pub cluster: Option<EtcdCluster>,
    pub desired: Arc<Desired>,
    pub ledger: Option<Arc<Ledger>>,
    pub nodes: Vec<Node>,
    pub pods: BTreeMap<String, Pod>,
    pub claims: BTreeMap<String, Claim>,
    /// Whether a volume is tied to its first node.
    pub local_volumes: bool,
    pub fixtures: BTreeMap<Fixture, bool>,
    pub refuses_pods: bool,
    pub restores: Vec<RestoreRequest>,
    pub rebuilds: Vec<RebuildRequest>,
    pub backed_up: BTreeSet<String>,

    pub histories: Vec<History>,
    /// The history that clients were last given.
    pub served: Option<usize>,
    pub recovery_allowed: bool,
    pub ever_rebuilt: BTreeSet<String>,
    pub applied_restores: BTreeSet<String>,
}

#[derive(Clone, Default)]
pub struct Node {
    pub name: String,
    pub off: bool,
    /// Cut off from the API server and the operator, together with the other hidden nodes.
    pub hidden: bool,
    pub cordoned: bool,
    pub gone_for_good: bool,
    pub out_of_service: bool,
    pub silent_since: Option<i64>,
    /// kubelet's copy of the ConfigMap.
    pub ledger: Option<Arc<Ledger>>,
}

pub struct Pod {
    pub uid: u64,
    /// As the API server has it.
    pub state: PodState,
    /// As it really is.
    pub run: Run,
    pub member: Arc<Member>,
    pub node: Option<usize>,
    pub flaw: Option<Flaw>,
    pub quota: u64,
    pub seed: Option<Seed>,
    pub empty_dir: Option<Data>,
    /// etcd opens its client port once it has reached a quorum.
    pub published: bool,
    pub slow_until: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    NoImage,
    Crashes,
    Unschedulable,
}

pub struct Seed {
    pub source: Source,
    pub bump: i64,
    pub done: bool,
}

pub struct Claim {
    pub uid: u64,
    pub state: ClaimState,
    pub node: Option<usize>,
    pub data: Option<Data>,
}

/// A data directory.
#[derive(Clone, Debug, Default)]
pub struct Data {
    pub history: usize,
    pub id: u64,
    pub revision: i64,
    pub damaged: bool,
    pub differs: bool,
    pub free_bytes: u64,
    pub storage_minor: u16,
}

/// One etcd cluster ID.
#[derive(Default)]
pub struct History {
    pub token: String,
    pub peers: Vec<Peer>,
    pub leader: Option<u64>,
    /// The last acknowledged write.
    pub revision: i64,
    pub minor: u16,
    pub downgrading: bool,
    pub alarms: Vec<Alarm>,
    pub live_bytes: u64,
    /// Log entries that are no revision.
    pub padding: u64,
    /// The last index that an etcd 3.4 wrote.
    pub v2_entries_until: Option<u64>,
    /// When each member could last be seen to be in touch with the leader.
    pub last_heard: BTreeMap<u64, i64>,
}

impl Node {
    const GRACE: i64 = 40;

    pub fn reports(&self) -> bool {
        !self.off && !self.hidden
    }

    pub fn state(&self, clock: i64) -> NodeState {
        match self
            .silent_since
            .is_some_and(|since| clock - since >= Self::GRACE)
        {
            true if self.out_of_service => NodeState::Gone,
            true => NodeState::Unreachable,
            false if self.cordoned => NodeState::Cordoned,
            false => NodeState::Ready,
        }
    }
}

impl World {
    pub fn new(seed: u64, tells_story: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let nodes = (0..5)
            .map(|nth| Node {
                name: format!("node{nth}"),
                ..Node::default()
            })
            .collect();
        Self {
            local_volumes: random.bool(),
            random,
            nodes,
            tells_story,
            is_legacy: seed >= crate::legacy::FIRST_SEED,
            ..Self::default()
        }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::constant(self.clock, 0)
    }

    pub fn uid(&mut self) -> u64 {
        self.last_uid += 1;
        self.last_uid
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    pub fn tell(&self, what: std::fmt::Arguments) {
        if self.tells_story {
            println!("{:6} {what}", self.clock);
        }
    }

    pub fn require(&mut self, holds: bool, promise: &str) {
        if !holds {
            self.broken.get_or_insert_with(|| promise.to_owned());
        }
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut EtcdCluster)) {
        let cluster = self
            .cluster
            .get_or_insert_with(|| EtcdCluster::new("c", Default::default()));
        change(cluster);
        cluster.metadata.namespace = Some("n".into());
        *cluster.metadata.generation.get_or_insert(0) += 1;
        self.desired = Arc::new(Desired::of(cluster));
        self.recovery_allowed |= self.desired.recover_automatically_after.is_some()
            || self.desired.recover_on_request.is_some();
        if self.tells_story {
            println!(
                "{:6} spec {}",
                self.clock,
                serde_json::to_string(&cluster.spec)
                    .unwrap()
                    .replace(":null", "")
            );
        }
    }

    pub fn data(&self, name: &str) -> Option<&Data> {
        match self.claims.get(name) {
            Some(claim) => claim.data.as_ref(),
            None => self.pods.get(name)?.empty_dir.as_ref(),
        }
    }

    /// The member's volume, if it has one.
    pub fn volume(&mut self, name: &str) -> Option<&mut Option<Data>> {
        match self.claims.get_mut(name) {
            Some(claim) => Some(&mut claim.data),
            None => Some(&mut self.pods.get_mut(name)?.empty_dir),
        }
    }

    pub fn all_data(&self) -> impl Iterator<Item = (&String, &Data)> {
        let on_claims = self
            .claims
            .iter()
            .filter_map(|(name, claim)| Some((name, claim.data.as_ref()?)));
        on_claims.chain(
            self.pods
                .iter()
                .filter_map(|(name, pod)| Some((name, pod.empty_dir.as_ref()?))),
        )
    }

    /// The etcd processes of one history.
    pub fn running(&self, history: usize) -> impl Iterator<Item = (&String, &Pod, &Data)> + Clone {
        let running = self.pods.iter().filter(|(_, pod)| pod.run == Run::Running);
        running.filter_map(move |(name, pod)| {
            Some((
                name,
                pod,
                self.data(name).filter(|it| it.history == history)?,
            ))
        })
    }

    pub fn is_hidden(&self, pod: &Pod) -> bool {
        pod.node.is_some_and(|node| self.nodes[node].hidden)
    }
}

impl History {
    pub fn voters(&self) -> impl Iterator<Item = &Peer> {
        self.peers.iter().filter(|peer| !peer.is_learner)
    }

    pub fn votes(&self, id: u64) -> bool {
        self.voters().any(|peer| peer.id == id)
    }

    pub fn majority(&self) -> usize {
        self.voters().count() / 2 + 1
    }
}

pub fn cluster_id(history: usize) -> u64 {
    0xc0 + history as u64
}
