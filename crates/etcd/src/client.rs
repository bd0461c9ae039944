use std::time::Duration;

use bytes::Bytes;
use etcd_client::{
    AlarmAction, AlarmOptions, AlarmType, CompactionOptions, ConnectOptions, DowngradeOptions,
    GetOptions, MemberAddOptions,
};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{Access, Alarm, Error, KvHash, Peer, Status, access::Dialler, status::minor_of};

const QUESTION: Duration = Duration::from_secs(2);
pub(crate) const CHANGE: Duration = Duration::from_secs(10);
/// For calls that read or rewrite the whole database.
pub(crate) const SCAN: Duration = Duration::from_secs(300);
const SNAPSHOT_SILENCE: Duration = Duration::from_secs(60);
pub(crate) const CALLS_AT_ONCE: usize = 64;
const LONGEST_VERSION_ANSWER: u64 = 4096;

#[derive(Clone)]
pub struct Client {
    pub(crate) etcd: etcd_client::Client,
    dialler: Dialler,
    /// The member has checked a password.
    pub is_logged_in: bool,
}

pub(crate) async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, etcd_client::Error>>,
) -> Result<T, Error> {
    Ok(tokio::time::timeout(limit, call)
        .await
        .map_err(|_| Error::Timeout(limit))??)
}

impl Client {
    /// Dials at the first call, unless it has a login to consider, so success here proves nothing about the member.
    pub async fn new(url: &str, access: &Access) -> Result<Self, Error> {
        let dialler = Dialler::new(url, access)?;
        let channel = dialler.channel(access.token_key.as_deref(), QUESTION)?;
        let mut client = Self {
            etcd: etcd_client::Client::from_channel(channel, None).await?,
            dialler,
            is_logged_in: false,
        };
        let Some((user, password)) = &access.login else {
            return Ok(client);
        };
        match client.read(GetOptions::new().with_serializable()).await {
            Err(Error::Denied(_)) => {}
            result => return result.map(|()| client),
        }
        let (channel, login) = (
            client.dialler.channel(None, QUESTION)?,
            ConnectOptions::new().with_user(user, password),
        );
        client.etcd = within(
            CHANGE,
            etcd_client::Client::from_channel(channel, Some(login)),
        )
        .await
        .map_err(|error| match error {
            denied @ Error::Denied(_) => denied,
            other => Error::Denied(format!("cannot log in: {other}")),
        })?;
        Ok(Self {
            is_logged_in: true,
            ..client
        })
    }

    async fn read(&mut self, options: GetOptions) -> Result<(), Error> {
        match within(
            QUESTION,
            self.etcd.get("health", Some(options.with_count_only())),
        )
        .await
        {
            // etcd says this of a token from `token_key`, once it has done the read.
            Err(Error::Other(text))
                if text.contains("revision of auth store is old")
                    || text.contains("revision in header is old") =>
            {
                Ok(())
            }
            result => result.map(drop),
        }
    }

    /// The minor version that the members have agreed on. Only HTTP tells it.
    pub async fn cluster_minor(&self) -> Option<u16> {
        let ask = async {
            let (mut connection, mut answer) = (
                self.dialler.clone().dial("http/1.1").await.ok()?,
                Vec::new(),
            );
            connection
                .write_all(b"GET /version HTTP/1.0\r\n\r\n")
                .await
                .ok()?;
            // Fails, after the whole answer, if etcd closes without TLS's farewell.
            let _ = connection
                .take(LONGEST_VERSION_ANSWER)
                .read_to_end(&mut answer)
                .await;
            let json: serde_json::Value =
                serde_json::from_str(str::from_utf8(&answer).ok()?.split_once("\r\n\r\n")?.1)
                    .ok()?;
            minor_of(json["etcdcluster"].as_str()?)
        };
        tokio::time::timeout(QUESTION, ask).await.ok()?
    }

    pub async fn set_auth(&mut self, enabled: bool) -> Result<(), Error> {
        match enabled {
            true => within(CHANGE, self.etcd.auth_enable()).await.map(drop),
            false => within(CHANGE, self.etcd.auth_disable()).await.map(drop),
        }
    }

    pub async fn status(&mut self) -> Result<Status, Error> {
        Ok(within(QUESTION, self.etcd.status()).await?.into())
    }

    /// Before 3.4 a status names no alarm. Listing them goes through the raft log, so only the leader is asked.
    pub async fn status_with_alarms(&mut self) -> Result<Status, Error> {
        let mut status = self.status().await?;
        if status.leader_id == status.member_id
            && minor_of(&status.version) < Some(4)
            && let Ok(raised) = within(
                QUESTION,
                self.etcd.alarm(AlarmAction::Get, AlarmType::None, None),
            )
            .await
        {
            let is_raised = |alarm: &Alarm| {
                raised
                    .alarms()
                    .iter()
                    .any(|entry| entry.alarm() == alarm.kind())
            };
            status.alarms = [Alarm::NoSpace, Alarm::Corrupt]
                .into_iter()
                .filter(is_raised)
                .collect();
        }
        Ok(status)
    }

    /// Succeeds only if the member is in touch with a quorum and has applied all that it committed.
    pub async fn read_through_quorum(&mut self) -> Result<(), Error> {
        self.read(GetOptions::new()).await
    }

    /// The latest revision, read through the quorum. It also proves that the member has applied it.
    pub async fn current_revision(&mut self) -> Result<i64, Error> {
        self.read_through_quorum().await?;
        Ok(self.status().await?.revision)
    }

    /// The number of keys at a revision.
    pub async fn count_keys(&mut self, revision: i64) -> Result<i64, Error> {
        let options = GetOptions::new()
            .with_all_keys()
            .with_count_only()
            .with_serializable()
            .with_revision(revision);
        Ok(within(CHANGE, self.etcd.get("", Some(options)))
            .await?
            .count())
    }

    /// Whether the history no longer holds this revision.
    pub(crate) async fn is_compacted(&mut self, revision: i64) -> Result<bool, Error> {
        match self
            .read(
                GetOptions::new()
                    .with_serializable()
                    .with_revision(revision),
            )
            .await
        {
            Err(Error::Other(text)) if text.contains("has been compacted") => Ok(true),
            result => result.map(|()| false),
        }
    }

    /// The IDs of the members that have a CORRUPT alarm. Zero means that etcd cannot tell which is at fault.
    pub async fn corrupt_members(&mut self) -> Result<Vec<u64>, Error> {
        let raised = within(
            CHANGE,
            self.etcd.alarm(AlarmAction::Get, AlarmType::None, None),
        )
        .await?;
        let corrupt = raised
            .alarms()
            .iter()
            .filter(|entry| entry.alarm() == AlarmType::Corrupt);
        Ok(corrupt.map(|entry| entry.member_id()).collect())
    }

    /// The member list, proven current. etcd-client's own call would answer from a stale member too.
    pub async fn current_members(&mut self) -> Result<Vec<Peer>, Error> {
        self.read_through_quorum().await?;
        let list = within(QUESTION, self.etcd.member_list()).await?;
        let peers = list.members().iter().map(|member| Peer {
            id: member.id(),
            name: member.name().to_owned(),
            peer_url: member.peer_urls().first().cloned().unwrap_or_default(),
            is_learner: member.is_learner(),
        });
        Ok(peers.collect())
    }

    pub async fn add_learner(&mut self, peer_url: &str) -> Result<(), Error> {
        within(
            CHANGE,
            self.etcd
                .member_add([peer_url], Some(MemberAddOptions::new().with_is_learner())),
        )
        .await
        .map(drop)
    }

    pub async fn add_voter(&mut self, peer_url: &str) -> Result<(), Error> {
        within(CHANGE, self.etcd.member_add([peer_url], None))
            .await
            .map(drop)
    }

    pub async fn promote(&mut self, id: u64) -> Result<(), Error> {
        within(CHANGE, self.etcd.member_promote(id)).await.map(drop)
    }

    pub async fn remove(&mut self, id: u64) -> Result<(), Error> {
        within(CHANGE, self.etcd.member_remove(id)).await.map(drop)
    }

    /// Only the leader accepts this.
    pub async fn move_leader(&mut self, to: u64) -> Result<(), Error> {
        within(CHANGE, self.etcd.move_leader(to)).await.map(drop)
    }

    pub async fn hash(&mut self, revision: i64) -> Result<KvHash, Error> {
        let response = within(SCAN, self.etcd.hash_kv(revision)).await?;
        Ok(KvHash {
            revision,
            compact_revision: response.compact_version(),
            hash: response.hash(),
        })
    }

    pub async fn compact(&mut self, revision: i64) -> Result<(), Error> {
        match within(
            SCAN,
            self.etcd
                .compact(revision, Some(CompactionOptions::new().with_physical())),
        )
        .await
        {
            Err(Error::Other(text)) if text.contains("has been compacted") => Ok(()),
            result => result.map(drop),
        }
    }

    pub async fn defragment(&mut self) -> Result<(), Error> {
        within(SCAN, self.etcd.defragment()).await.map(drop)
    }

    /// Clears the alarm for every member ID that raised it, including those that a restored backup brought along.
    pub async fn disarm(&mut self, alarm: Alarm) -> Result<(), Error> {
        let kind = alarm.kind();
        let raised = within(
            CHANGE,
            self.etcd.alarm(AlarmAction::Get, AlarmType::None, None),
        )
        .await?;
        for entry in raised.alarms().iter().filter(|entry| entry.alarm() == kind) {
            let mut options = AlarmOptions::new();
            options.with_member(entry.member_id());
            within(
                CHANGE,
                self.etcd
                    .alarm(AlarmAction::Deactivate, kind, Some(options)),
            )
            .await?;
        }
        Ok(())
    }

    /// Listing the alarms goes through the raft log, changes nothing, and works in a full database.
    pub async fn pad_log(&mut self, entries: u64) -> Result<(), Error> {
        let list = |_| {
            let mut client = self.etcd.maintenance_client();
            async move {
                within(
                    CHANGE,
                    client.alarm(AlarmAction::Get, AlarmType::None, None),
                )
                .await
                .map(drop)
            }
        };
        futures::stream::iter(0..entries)
            .map(list)
            .buffer_unordered(CALLS_AT_ONCE)
            .try_collect()
            .await
    }

    pub async fn enable_downgrade(&mut self, minor: u16) -> Result<(), Error> {
        self.downgrade(DowngradeOptions::Enable(format!("3.{minor}")))
            .await
    }

    pub async fn cancel_downgrade(&mut self) -> Result<(), Error> {
        match self.downgrade(DowngradeOptions::Cancel).await {
            Err(Error::Other(text)) if text.contains("no inflight downgrade") => Ok(()),
            result => result,
        }
    }

    async fn downgrade(&mut self, options: DowngradeOptions) -> Result<(), Error> {
        within(CHANGE, self.etcd.maintenance_client().downgrade(options))
            .await
            .map(drop)
    }

    /// The database file, then its SHA-256.
    pub async fn snapshot(
        &mut self,
    ) -> Result<impl Stream<Item = Result<Bytes, Error>> + use<>, Error> {
        let messages = within(SNAPSHOT_SILENCE, self.etcd.snapshot()).await?;
        Ok(futures::stream::try_unfold(
            messages,
            async |mut messages| {
                let message = within(SNAPSHOT_SILENCE, messages.message()).await?;
                Ok(message.map(|message| (Bytes::copy_from_slice(message.blob()), messages)))
            },
        ))
    }
}
