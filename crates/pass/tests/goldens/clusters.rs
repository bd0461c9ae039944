//! A cluster for each spec, and ledgers that put one of its members into each kind of Pod.

use std::sync::Arc;

use etcd_operator_api::{
    EtcdCluster,
    cluster::{AppliedRestore, EtcdClusterSpec, Recovery},
    restore::Staged,
    version::{DEFAULT_VERSION, Version},
};
use etcd_operator_planner::model::{
    DEFAULT_CLAIM_BYTES, Desired, FORMAT, Founding, Header, History, Ledger, Member, PeerAddress,
    Protection, RebuildOrder, Security, Source, Stage, Storage,
};
use jiff::Timestamp;

pub const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
pub const CLUSTER_ID: u64 = 0xc0ffee;

/// One spec, as a stored cluster whose Secrets are in order.
pub struct Case {
    pub cluster: EtcdCluster,
    pub desired: Arc<Desired>,
}

/// A member to render, in the ledger that it needs.
pub struct Subject {
    pub title: &'static str,
    pub ledger: Ledger,
    pub member: Member,
}

impl Case {
    pub fn new(spec: EtcdClusterSpec) -> Self {
        let mut cluster = EtcdCluster::new("shop", spec);
        cluster.metadata.namespace = Some("prod".into());
        cluster.metadata.uid = Some("uid-of-shop".into());
        cluster.metadata.generation = Some(7);

        let mut security = Security::default();
        let mut protection = Protection::default();
        if let Some(tls) = &cluster.spec.tls {
            security.peer_trust = ["peer-ca".to_owned()].into();
            security.client_trust = ["client-ca".to_owned()].into();
            security.accept_plaintext = tls.accept_plaintext == Some(true);
            protection.peers = if tls.static_.is_some() {
                PeerAddress::Headless
            } else {
                PeerAddress::Service
            };
        }
        if cluster.spec.auth.is_some() {
            security.token_key = Some("digest-of-the-key".into());
        }
        let mut desired = Desired::of(&cluster);
        desired.protect(security, protection);
        Self {
            cluster,
            desired: Arc::new(desired),
        }
    }

    pub fn version(&self) -> Version {
        self.desired.version.unwrap_or(DEFAULT_VERSION)
    }

    pub fn voter(&self, name: &str, id: u64) -> Member {
        let default_storage = Storage::Claim {
            class: None,
            bytes: DEFAULT_CLAIM_BYTES,
            options: String::new(),
        };
        Member {
            name: name.into(),
            token: "first".into(),
            stage: Stage::Voter,
            standing: false,
            id: Some(id),
            peer_url: self.desired.peer_url(name, self.desired.protection.peers),
            version: self.version(),
            settings: self.desired.settings_digest.clone(),
            storage: self.desired.storage.clone().unwrap_or(default_storage),
            node: Some(format!("node-{id}")),
            replaces: None,
            rebuild: None,
            condemned: None,
            recorded_at: NOW,
            adopted: false,
        }
    }

    /// Three voters that have been founded.
    pub fn running_ledger(&self) -> Ledger {
        let history = History {
            token: "first".into(),
            cluster_id: CLUSTER_ID,
            version: self.version(),
            first_revision: 1,
            bumped: true,
            recovery: None,
            restore_run: None,
            v2_entries_until: None,
            downgrading: false,
            consent_expired: false,
        };
        let header = Header {
            lineage: "lineage".into(),
            size: 3,
            history: Some(history),
            ..Header::default()
        };
        let voters = [
            self.voter("shop-a", 1),
            self.voter("shop-b", 2),
            self.voter("shop-c", 3),
        ];
        let digest = self.desired.settings_digest.clone();
        Ledger {
            format: FORMAT,
            sequence: 12,
            header: Arc::new(header),
            members: voters.into_iter().map(Arc::new).collect(),
            settings: [(digest, self.desired.settings.clone())].into(),
            reclaim: None,
        }
    }

    /// The running cluster, with one more member.
    pub fn beside_the_voters(&self, title: &'static str, member: Member) -> Subject {
        let mut ledger = self.running_ledger();
        ledger.members.push(Arc::new(member.clone()));
        Subject {
            title,
            ledger,
            member,
        }
    }

    /// The running cluster, while it is founded anew from this source.
    pub fn founder(&self, title: &'static str, source: Source) -> Subject {
        let member = Member {
            token: "second".into(),
            ..self.voter("shop-f", 9)
        };
        let is_restore = matches!(source, Source::Snapshot { .. });
        let founding = Founding {
            token: "second".into(),
            source,
            founders: 1,
            peers: format!("shop-f={}", member.peer_url),
            version: self.version(),
            bump: if is_restore { 1_000_000 } else { 0 },
            least_revision: 40,
            started_at: NOW,
            old_stopped_at: None,
            proven: None,
        };
        let mut subject = self.beside_the_voters(title, member);
        subject.ledger.header_mut().founding = Some(founding);
        subject
    }

    pub fn members_to_render(&self) -> Vec<Subject> {
        let voter = Subject {
            title: "a voter",
            ledger: self.running_ledger(),
            member: self.voter("shop-a", 1),
        };
        let successor = Member {
            stage: Stage::Reserved,
            replaces: Some("shop-a".into()),
            rebuild: Some(RebuildOrder {
                uid: "uid-of-rebuild".into(),
                node: Some("node-7".into()),
            }),
            ..self.voter("shop-d", 4)
        };
        let standing_learner = Member {
            stage: Stage::Joining {
                peers: "the-peers".into(),
            },
            standing: true,
            ..self.voter("shop-l", 5)
        };
        vec![
            voter,
            self.beside_the_voters("a successor", successor),
            self.beside_the_voters("a joining learner", standing_learner),
            self.founder("an empty founder", Source::Nothing),
            self.founder("a founder from a snapshot", snapshot()),
            self.founder("a founder from a PVC", survivor(true)),
            self.founder("a founder from a stream", survivor(false)),
        ]
    }
}

pub fn applied_restore() -> AppliedRestore {
    AppliedRestore {
        name: "undo".into(),
        uid: "uid-of-undo".into(),
        fingerprint: "fingerprint".into(),
        revision: 40,
    }
}

pub fn staged() -> Staged {
    Staged {
        run: "uid-of-undo/1".into(),
        url: "http://10.0.0.9:8080/snapshot".into(),
        key_secret: "undo-key".into(),
        sha256: "abc123".into(),
        revision: 40,
        image: "registry.example/etcd-restore-operator:1".into(),
        origin: None,
        can_bump: false,
    }
}

pub fn snapshot() -> Source {
    Source::Snapshot {
        restore: applied_restore(),
        staged: staged(),
    }
}

fn survivor(from_claim: bool) -> Source {
    let kept = Recovery {
        survivor: "shop-b".into(),
        revision: 40,
    };
    Source::Survivor { kept, from_claim }
}
