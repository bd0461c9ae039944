//! A snapshot with its log merged in equals the real etcd that took the same writes.

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use etcd_client::{Client, CompactionOptions, ConnectOptions, PutOptions};
use etcd_operator_database::{Keyspace, Scope, Snapshot};
use etcd_operator_e2e::{
    daemon::tool,
    eventually,
    history::{Entry, History, revision, state_at},
    lone_etcd::{Etcd, read_snapshot},
    target,
};
use etcd_operator_etcd::{self as etcd, Access, LeaseSurvey, Received, Replay, Revision, Watch};
use tempfile::TempDir;

use crate::support::seed;

const ROUNDS: usize = 5;
const BUMP: i64 = 1_000_000_000;
/// Shorter leases may run out before they are compared.
const LONG_LEASE_SECONDS: i64 = 600;

#[tokio::test]
async fn on_etcd_3_1() {
    equals_its_source("3.1.16").await;
}

#[tokio::test]
async fn on_etcd_3_2() {
    equals_its_source("3.2.21").await;
}

#[tokio::test]
async fn on_etcd_3_3() {
    equals_its_source("3.3.15").await;
}

#[tokio::test]
async fn on_etcd_3_4() {
    equals_its_source("3.4.23").await;
}

#[tokio::test]
async fn on_etcd_3_5() {
    equals_its_source("3.5.37").await;
}

#[tokio::test]
async fn on_etcd_3_6() {
    equals_its_source("3.6.18").await;
}

#[tokio::test]
async fn on_etcd_3_7() {
    equals_its_source("3.7.5").await;
}

/// What the source held at one revision.
struct Checkpoint {
    revision: i64,
    keys: Vec<Entry>,
    /// The granted seconds of the long leases that had a key.
    leases: BTreeMap<i64, i64>,
}

/// A real etcd under random writes, with all that a continuous backup would have of it.
struct Source {
    _etcd: Etcd,
    home: TempDir,
    client: Client,
    reader: etcd::Client,
    watch: Watch,
    history: History,
    log: Vec<Revision>,
}

impl Source {
    async fn start(version: &str, has_auth: bool) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut etcd = Etcd::fresh(version, home.path()).await;
        let mut client = etcd.client.clone();
        let mut access = Access::default();
        if has_auth {
            enable_auth(&mut etcd.client).await;
            client = as_root(&etcd.url).await;
            access.login = Some(("root".into(), "password".into()));
        }
        let reader = etcd::Client::new(&etcd.url, &access).await.unwrap();
        let mut history = History::new(seed());
        history.nests = !version.starts_with("3.1.");
        Self {
            watch: reader.watch_after(1).await.unwrap(),
            _etcd: etcd,
            home,
            client,
            reader,
            history,
            log: Vec::new(),
        }
    }

    /// Random writes, with an empty and a very large value among them, and then a compaction.
    async fn play_round(&mut self) -> Checkpoint {
        for nth in 0..150 {
            self.history.step(&mut self.client).await;
            if nth % 50 == 0 {
                let random = &mut self.history.random;
                let key = vec![0, random.u8(..3)];
                let length = random.choice([0, 1_400_000]).unwrap();
                let value = vec![random.u8(..); length];
                self.client.put(key, value, None).await.unwrap();
            }
        }
        let checkpoint = checkpoint(&mut self.client, None).await;
        while self.logged_up_to() < checkpoint.revision {
            let received = self.watch.receive(Duration::from_secs(60)).await.unwrap();
            let Received::Revisions(revisions) = received else {
                panic!("no changes")
            };
            self.log.extend(revisions);
        }
        // Not waited for, so a snapshot may catch it halfway.
        let recent = checkpoint.revision - self.history.random.i64(0..30);
        self.client.compact(recent, None).await.unwrap();
        checkpoint
    }

    fn logged_up_to(&self) -> i64 {
        self.log.last().map_or(1, |last| last.number)
    }

    async fn save_snapshot(&mut self) -> std::path::PathBuf {
        let path = self.home.path().join(format!("at-{}", self.logged_up_to()));
        fs::write(&path, read_snapshot(&mut self.reader).await).unwrap();
        path
    }

    /// Writes the snapshot and the log up to a revision as a new file.
    fn merge(&self, snapshot: &Path, up_to: i64, bump: i64, into: &Path) {
        let snapshot = Snapshot::open(snapshot).unwrap();
        let mut keyspace = Keyspace::load(snapshot, Scope::All, None, self.home.path()).unwrap();
        for revision in self.log.iter().take_while(|next| next.number <= up_to) {
            keyspace.apply(revision).unwrap();
        }
        assert_eq!(keyspace.revision(), up_to);
        keyspace.save(into, bump).unwrap();
    }
}

async fn enable_auth(client: &mut Client) {
    client.user_add("root", "password", None).await.unwrap();
    client.role_add("root").await.unwrap();
    client.user_grant_role("root", "root").await.unwrap();
    client.auth_enable().await.unwrap();
}

async fn as_root(url: &str) -> Client {
    eventually("a login", async || {
        let login = ConnectOptions::new().with_user("root", "password");
        Client::connect([url], Some(login)).await.ok()
    })
    .await
}

async fn checkpoint(client: &mut Client, at: Option<i64>) -> Checkpoint {
    let revision = match at {
        Some(revision) => revision,
        None => revision(client).await,
    };
    let keys = state_at(client, revision).await;
    let mut leases = BTreeMap::new();
    for (.., lease) in keys.iter().filter(|(.., lease)| *lease != 0) {
        // etcd 3.1 answers with an error for one that has run out.
        let answer = client.lease_time_to_live(*lease, None).await;
        let granted = answer.map_or(0, |answer| answer.granted_ttl());
        if granted >= LONG_LEASE_SECONDS {
            leases.insert(*lease, granted);
        }
    }
    Checkpoint {
        revision,
        keys,
        leases,
    }
}

async fn equals_its_source(version: &str) {
    let mut source = Source::start(version, true).await;
    let mut snapshots = vec![source.save_snapshot().await];
    for round in 0..ROUNDS {
        let expected = source.play_round().await;
        let base = source.history.random.choice(&snapshots).unwrap();
        let bump = if round % 2 == 0 { 0 } else { BUMP };
        let home = tempfile::tempdir().unwrap();
        let merged = home.path().join("merged");
        source.merge(base, expected.revision, bump, &merged);
        snapshots.push(source.save_snapshot().await);

        // This runs bbolt's own consistency check.
        let etcdutl = tool("etcd/3.7.5/etcdutl");
        target::run(&format!("{etcdutl} snapshot status {}", merged.display()));

        let mut restored = Etcd::restored(version, &merged, home.path(), "").await;
        let mut client = as_root(&restored.url).await;
        assert!(restored.client.get("any", None).await.is_err());
        let found = checkpoint(&mut client, Some(expected.revision + bump)).await;
        assert!(found.keys == expected.keys, "round {round}");
        assert_eq!(found.leases, expected.leases, "round {round}");
        assert_goes_on_working(&mut client, &found).await;
    }
}

/// bbolt must be able to change the pages that it did not write itself.
async fn assert_goes_on_working(client: &mut Client, restored: &Checkpoint) {
    for lease in restored.leases.keys() {
        client.lease_revoke(*lease).await.unwrap();
    }
    let lease = client.lease_grant(600, None).await.unwrap().id();
    let leased = PutOptions::new().with_lease(lease);
    client.put("new", "", Some(leased)).await.unwrap();
    let latest = revision(client).await;
    assert!(latest > restored.revision);
    let physical = CompactionOptions::new().with_physical();
    client.compact(latest, Some(physical)).await.unwrap();
    client.defragment().await.unwrap();

    let keys = state_at(client, latest).await;
    let is_revoked = |(.., lease): &Entry| restored.leases.contains_key(lease);
    assert!(!keys.iter().any(is_revoked));
    let mut unleased = restored.keys.iter().filter(|(.., lease)| *lease == 0);
    assert!(unleased.all(|entry| keys.contains(entry)));
}

#[tokio::test]
async fn a_merge_equals_a_replay_of_the_same_log_on_real_etcd() {
    let version = "3.6.18";
    let mut source = Source::start(version, false).await;
    let snapshot = source.save_snapshot().await;
    source.play_round().await;
    source.play_round().await;
    let last = source.logged_up_to();

    let homes = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let limits = "ETCD_MAX_TXN_OPS=100000 ETCD_MAX_REQUEST_BYTES=100000000";
    let oracle = Etcd::restored(version, &snapshot, homes[0].path(), limits).await;
    eventually("a leader", async || {
        oracle.client.clone().get("any", None).await.ok()
    })
    .await;
    let mut survey = LeaseSurvey::default();
    source.log.iter().for_each(|revision| survey.note(revision));
    let mut replay = Replay::begin(&oracle.url).await.unwrap();
    replay.apply(&source.log, &survey.lasting()).await.unwrap();

    let merged = homes[1].path().join("merged");
    source.merge(&snapshot, last, 0, &merged);
    let restored = Etcd::restored(version, &merged, homes[1].path(), "").await;
    let expected = state_at(&oracle.client, last).await;
    assert!(state_at(&restored.client, last).await == expected);
}

#[tokio::test]
async fn a_database_whose_revision_etcdutl_has_bumped_is_read_whole() {
    for version in ["3.5.37", "3.6.18", "3.7.5"] {
        let mut source = Source::start(version, false).await;
        source.play_round().await;
        let snapshot = source.save_snapshot().await;
        let home = source.home.path();
        target::run(&format!(
            "{} snapshot restore {} --data-dir {}/bumped --bump-revision {BUMP} --mark-compacted",
            tool(&format!("etcd/{version}/etcdutl")),
            snapshot.display(),
            home.display()
        ));

        let bumped = Snapshot::open_trusting(&home.join("bumped/member/snap/db")).unwrap();
        let keyspace = Keyspace::load(bumped, Scope::All, None, home).unwrap();
        let original = Snapshot::open(&snapshot).unwrap();
        let original = Keyspace::load(original, Scope::All, None, home).unwrap();
        assert!(keyspace.revision() > BUMP, "{version}");
        let keys = |keyspace: &Keyspace| -> Vec<_> {
            let entries = keyspace.entries();
            entries
                .map(|(key, entry)| (key.to_vec(), entry.mod_revision))
                .collect()
        };
        assert_eq!(keys(&keyspace), keys(&original), "{version}");
    }
}
