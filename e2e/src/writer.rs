//! Writes through the client Service all through a test, and then checks that nothing acknowledged was lost.

use std::{
    collections::{BTreeSet, HashSet},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use etcd_client::{Client, GetOptions};

use crate::{Cluster, Login, eventually, target};

/// Required before the disruption, and again after it.
const ENOUGH_WRITES: usize = 20;
const PACE: Duration = Duration::from_millis(40);
const CALL_LIMIT: Duration = Duration::from_secs(1);
const PAGE: i64 = 5000;

#[derive(Clone)]
pub struct Acknowledged {
    pub key: String,
    pub cluster_id: u64,
    pub revision: i64,
    pub at: Instant,
}

pub struct Writer {
    pub url: String,
    prefix: String,
    log: Arc<Mutex<Vec<Acknowledged>>>,
}

impl Writer {
    pub async fn start(cluster: &Cluster<'_>) -> Self {
        Self::start_as(cluster, None).await
    }

    /// With no login, it takes the one that status names at each connection.
    pub async fn start_as(cluster: &Cluster<'_>, login: Option<Login>) -> Self {
        let writer = Self {
            url: cluster.client_url().await,
            prefix: format!("writer-{:08x}/", fastrand::u32(..)),
            log: Arc::default(),
        };
        let (url, prefix, log) = (
            writer.url.clone(),
            writer.prefix.clone(),
            Arc::downgrade(&writer.log),
        );
        let (namespace, name) = (cluster.space.name.clone(), cluster.name.clone());
        // On its own thread, because tests block on kubectl.
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap()
                .block_on(async {
                    let kubernetes = target::client().await;
                    let connect = async || {
                        let named = Login::administrator(&kubernetes, &namespace, &name).await;
                        login
                            .as_ref()
                            .unwrap_or(&named)
                            .connect(&url, CALL_LIMIT)
                            .await
                            .ok()
                    };
                    let mut client = connect().await;
                    for key in (0..).map(|nth| format!("{prefix}{nth:08}")) {
                        let answer = async {
                            client
                                .as_mut()?
                                .put(key.clone(), key.clone(), None)
                                .await
                                .ok()
                        }
                        .await;
                        let Some(log) = log.upgrade() else { return };
                        match answer.as_ref().and_then(|response| response.header()) {
                            Some(header) => {
                                let (cluster_id, revision) =
                                    (header.cluster_id(), header.revision());
                                log.lock().unwrap().push(Acknowledged {
                                    key,
                                    cluster_id,
                                    revision,
                                    at: Instant::now(),
                                });
                            }
                            None => client = connect().await,
                        }
                        drop(log);
                        tokio::time::sleep(PACE).await;
                    }
                });
        });
        writer.makes_progress().await;
        writer
    }

    pub fn acknowledged(&self) -> Vec<Acknowledged> {
        self.log.lock().unwrap().clone()
    }

    pub async fn makes_progress(&self) {
        let count = || self.log.lock().unwrap().len();
        let enough = count() + ENOUGH_WRITES;
        eventually("writes to be acknowledged", async || {
            (count() >= enough).then_some(())
        })
        .await;
    }

    /// Every write is on every voter, under the one cluster ID that ever served, and the voters' hashes agree.
    pub async fn verify(self, cluster: &Cluster<'_>) {
        let cluster_ids = self.verify_kept(cluster, |_| true).await;
        assert_eq!(cluster_ids.len(), 1, "more than one cluster ID served");
    }

    /// The same for the writes that must have outlived a restore or recovery. Returns the cluster IDs in their order.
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
        assert_eq!(
            cluster_ids.len(),
            HashSet::<&u64>::from_iter(&cluster_ids).len(),
            "two histories served at once"
        );

        let copies = eventually("every voter to be read", async || {
            read_voters(cluster, &self.prefix).await
        })
        .await;
        for (member, keys, _) in &copies {
            let lost: Vec<_> = written
                .iter()
                .filter(|it| is_kept(it) && !keys.contains(&it.key))
                .map(|it| &it.key)
                .collect();
            assert!(
                lost.is_empty(),
                "{member} lacks {} acknowledged writes, from {}",
                lost.len(),
                lost[0]
            );
        }
        let hashes: BTreeSet<_> = copies.iter().map(|(.., hash)| hash).collect();
        assert_eq!(
            hashes.len(),
            1,
            "the voters' hashes differ after revision {revision}"
        );
        cluster_ids
    }
}

/// Each voter's keys and hash. `None` unless etcd lists just the members that status does, and all answer alike.
async fn read_voters(
    cluster: &Cluster<'_>,
    prefix: &str,
) -> Option<Vec<(String, HashSet<String>, u32)>> {
    let members = cluster.ready().await.members.details;
    let (mut copies, mut revision, mut compacted) = (Vec::new(), None, None);
    for voter in members.iter().filter(|member| member.role == "Voter") {
        let mut client = cluster.member_client(&voter.name).await?;
        let (keys, at) = read_keys(&mut client, prefix).await?;
        let (hash, compacted_to) = match client.hash_kv(*revision.get_or_insert(at)).await {
            // Before 3.3 the keys are all that can be compared.
            Err(error) if error.to_string().contains("unknown method") => (0, 0),
            answer => answer.map(|it| (it.hash(), it.compact_version())).ok()?,
        };
        let listed = client.member_list().await.ok()?;
        let names: BTreeSet<_> = listed
            .members()
            .iter()
            .map(|member| member.name())
            .collect();
        let is_comparable = *compacted.get_or_insert(compacted_to) == compacted_to;
        (is_comparable && names == members.iter().map(|member| &*member.name).collect())
            .then_some(())?;
        copies.push((voter.name.clone(), keys, hash));
    }
    Some(copies)
}

/// The keys whose value is intact, and the revision.
async fn read_keys(client: &mut Client, prefix: &str) -> Option<(HashSet<String>, i64)> {
    let (mut keys, mut from) = (HashSet::new(), prefix.to_owned());
    loop {
        let options = GetOptions::new()
            .with_range(format!("{prefix}~"))
            .with_limit(PAGE);
        let page = client.get(from, Some(options)).await.ok()?;
        let intact = page
            .kvs()
            .iter()
            .filter(|entry| entry.key() == entry.value());
        keys.extend(intact.map(|entry| entry.key_str().unwrap().to_owned()));
        match page.kvs().last().filter(|_| page.more()) {
            Some(last) => from = format!("{}\0", last.key_str().unwrap()),
            None => return Some((keys, page.header()?.revision())),
        }
    }
}
