//! Writes through the client Service all through a test, and then checks that nothing acknowledged
//! was lost.

use std::{
    collections::{BTreeSet, HashSet},
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use etcd_client::{Client, GetOptions};

use crate::{Cluster, Login, eventually, target};

/// Required before the disruption, and again after it.
const ENOUGH_WRITES: usize = 20;
const PACE: Duration = Duration::from_millis(40);
const CALL_TIMEOUT: Duration = Duration::from_secs(1);
const KEYS_PER_PAGE: i64 = 5000;

/// A write that etcd said it had stored.
#[derive(Clone)]
pub struct Acknowledged {
    /// Written only once, with itself as its value.
    pub key: String,
    /// Of the cluster that answered. A restore or a quorum recovery changes it.
    pub cluster_id: u64,
    /// The revision that the write made.
    pub revision: i64,
    /// When the answer arrived.
    pub at: Instant,
}

/// Writes one new key after another, in the background, for as long as this lives.
pub struct Writer {
    /// The client Service's address when the writer started, which it goes on using.
    pub url: String,
    prefix: String,
    log: Arc<Mutex<Vec<Acknowledged>>>,
}

impl Writer {
    /// Starts writing as the cluster's administrator, and waits for the first writes.
    pub async fn start(cluster: &Cluster<'_>) -> Self {
        Self::start_as(cluster, None).await
    }

    /// Like [`Writer::start`]. With no login, it takes the one that status names at each
    /// connection.
    pub async fn start_as(cluster: &Cluster<'_>, login: Option<Login>) -> Self {
        Self::start_at(cluster, cluster.client_url().await, login).await
    }

    /// Like [`Writer::start_as`], through another Service. The cluster need not exist yet.
    pub async fn start_at(cluster: &Cluster<'_>, url: String, login: Option<Login>) -> Self {
        let writer = Self {
            url,
            prefix: format!("writer-{:08x}/", fastrand::u32(..)),
            log: Arc::default(),
        };
        let write_loop = WriteLoop {
            namespace: cluster.space.name.clone(),
            cluster: cluster.name.clone(),
            url: writer.url.clone(),
            login,
            prefix: writer.prefix.clone(),
            log: Arc::downgrade(&writer.log),
        };
        // On its own thread, because tests block on kubectl.
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(write_loop.run());
        });
        writer.makes_progress().await;
        writer
    }

    /// The writes so far, oldest first.
    pub fn acknowledged(&self) -> Vec<Acknowledged> {
        self.log.lock().unwrap().clone()
    }

    /// Waits until 20 more writes are acknowledged.
    pub async fn makes_progress(&self) {
        let count = || self.log.lock().unwrap().len();
        let enough = count() + ENOUGH_WRITES;
        eventually("writes to be acknowledged", async || {
            if count() >= enough { Some(()) } else { None }
        })
        .await;
    }

    /// Asserts that every write is on every voter, under the one cluster ID that ever served, and
    /// that the voters' hashes agree.
    pub async fn verify(self, cluster: &Cluster<'_>) {
        let cluster_ids = self.verify_kept(cluster, |_| true).await;
        assert_eq!(cluster_ids.len(), 1, "more than one cluster ID served");
    }

    /// The same as [`Writer::verify`], for the writes that must have outlived a restore or
    /// recovery. Returns the cluster IDs in the order in which they served.
    pub async fn verify_kept(
        &self,
        cluster: &Cluster<'_>,
        is_kept: impl Fn(&Acknowledged) -> bool,
    ) -> Vec<u64> {
        cluster.ready().await;
        self.makes_progress().await;
        let written = self.acknowledged();
        let revision = written.last().unwrap().revision;

        let mut cluster_ids: Vec<_> = written.iter().map(|write| write.cluster_id).collect();
        cluster_ids.dedup();
        let distinct_ids: HashSet<_> = cluster_ids.iter().collect();
        assert_eq!(
            cluster_ids.len(),
            distinct_ids.len(),
            "two histories served at once"
        );

        let voters = eventually("every voter to be read", async || {
            read_voters(cluster, &self.prefix).await
        })
        .await;
        for voter in &voters {
            let lost: Vec<_> = written
                .iter()
                .filter(|write| is_kept(write) && !voter.keys.contains(&write.key))
                .collect();
            assert!(
                lost.is_empty(),
                "{} lacks {} acknowledged writes, from {}",
                voter.name,
                lost.len(),
                lost[0].key
            );
        }
        let hashes: BTreeSet<_> = voters.iter().map(|voter| voter.hash).collect();
        assert_eq!(
            hashes.len(),
            1,
            "the voters' hashes differ after revision {revision}"
        );
        cluster_ids
    }
}

/// The background half of a [`Writer`].
struct WriteLoop {
    namespace: String,
    cluster: String,
    url: String,
    login: Option<Login>,
    prefix: String,
    /// Gone once the [`Writer`] is dropped, which ends the loop.
    log: Weak<Mutex<Vec<Acknowledged>>>,
}

impl WriteLoop {
    async fn run(self) {
        let kubernetes = target::client().await;
        let mut client = self.connect(&kubernetes).await;
        for nth in 0.. {
            let key = format!("{}{nth:08}", self.prefix);
            let acknowledged = match &mut client {
                Some(client) => write(client, key).await,
                None => None,
            };
            let Some(log) = self.log.upgrade() else {
                return;
            };
            match acknowledged {
                Some(acknowledged) => log.lock().unwrap().push(acknowledged),
                None => client = self.connect(&kubernetes).await,
            }
            drop(log);
            tokio::time::sleep(PACE).await;
        }
    }

    async fn connect(&self, kubernetes: &kube::Client) -> Option<Client> {
        let administrator = Login::administrator(kubernetes, &self.namespace, &self.cluster).await;
        let login = self.login.as_ref().unwrap_or(&administrator);
        login.connect(&self.url, CALL_TIMEOUT).await.ok()
    }
}

async fn write(client: &mut Client, key: String) -> Option<Acknowledged> {
    let response = client.put(key.clone(), key.clone(), None).await.ok()?;
    let header = response.header()?;
    Some(Acknowledged {
        key,
        cluster_id: header.cluster_id(),
        revision: header.revision(),
        at: Instant::now(),
    })
}

/// What one voter holds.
struct VoterData {
    name: String,
    /// The writer's keys whose value is intact.
    keys: HashSet<String>,
    hash: u32,
}

/// `None` unless etcd lists just the members that status does, and the hashes can be compared.
async fn read_voters(cluster: &Cluster<'_>, prefix: &str) -> Option<Vec<VoterData>> {
    let members = cluster.ready().await.members.details;
    let names_in_status: BTreeSet<_> = members.iter().map(|member| &*member.name).collect();

    // A hash covers the history from the last compaction to a revision. The first voter sets both.
    let mut first_revision = None;
    let mut first_compaction = None;
    let mut voters = Vec::new();
    for voter in members.iter().filter(|member| member.role == "Voter") {
        let mut client = cluster.member_client(&voter.name).await?;
        let intact = read_keys(&mut client, prefix).await?;
        let revision = *first_revision.get_or_insert(intact.revision);
        let hashed = hash_at(&mut client, revision).await?;
        let listed = client.member_list().await.ok()?;
        let names_in_etcd: BTreeSet<_> = listed
            .members()
            .iter()
            .map(|member| member.name())
            .collect();
        let compaction = *first_compaction.get_or_insert(hashed.compact_revision);
        if hashed.compact_revision != compaction || names_in_etcd != names_in_status {
            return None;
        }
        voters.push(VoterData {
            name: voter.name.clone(),
            keys: intact.keys,
            hash: hashed.hash,
        });
    }
    Some(voters)
}

#[derive(Default)]
struct KvHash {
    hash: u32,
    compact_revision: i64,
}

async fn hash_at(client: &mut Client, revision: i64) -> Option<KvHash> {
    match client.hash_kv(revision).await {
        Ok(response) => Some(KvHash {
            hash: response.hash(),
            compact_revision: response.compact_version(),
        }),
        // Before 3.3 the keys are all that can be compared.
        Err(error) if error.to_string().contains("unknown method") => Some(KvHash::default()),
        Err(_) => None,
    }
}

/// The keys whose value is intact.
struct IntactKeys {
    keys: HashSet<String>,
    /// At which the last page was read.
    revision: i64,
}

async fn read_keys(client: &mut Client, prefix: &str) -> Option<IntactKeys> {
    let mut keys = HashSet::new();
    let mut from = prefix.to_owned();
    loop {
        let options = GetOptions::new()
            .with_range(format!("{prefix}~"))
            .with_limit(KEYS_PER_PAGE);
        let page = client.get(from, Some(options)).await.ok()?;
        for entry in page.kvs() {
            if entry.key() == entry.value() {
                keys.insert(entry.key_str().unwrap().to_owned());
            }
        }
        match page.kvs().last() {
            Some(last) if page.more() => from = format!("{}\0", last.key_str().unwrap()),
            _ => {
                let revision = page.header()?.revision();
                return Some(IntactKeys { keys, revision });
            }
        }
    }
}
