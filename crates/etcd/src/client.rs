use std::time::Duration;

use bytes::Bytes;
use etcd_client::{
    AlarmAction, AlarmOptions, AlarmType, Certificate, CompactionOptions, ConnectOptions, DowngradeOptions, GetOptions,
    Identity, MemberAddOptions, TlsOptions,
};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::{Alarm, Error, KvHash, Peer, Status};

const QUESTION: Duration = Duration::from_secs(2);
const CHANGE: Duration = Duration::from_secs(10);
/// For calls that read or rewrite the whole database.
const SCAN: Duration = Duration::from_secs(300);
const SNAPSHOT_SILENCE: Duration = Duration::from_secs(60);
const CALLS_AT_ONCE: usize = 64;

/// PEM files for mutual TLS.
pub struct Tls {
    pub ca: Vec<u8>,
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

#[derive(Clone)]
pub struct Client(etcd_client::Client);

async fn within<T>(limit: Duration, call: impl Future<Output = Result<T, etcd_client::Error>>) -> Result<T, Error> {
    Ok(tokio::time::timeout(limit, call).await.map_err(|_| Error::Timeout(limit))??)
}

impl Client {
    /// Dials at the first call, so success here proves nothing about the member.
    pub async fn new(url: &str, tls: Option<&Tls>) -> Result<Self, Error> {
        // Pings end a long call to a member whose node has died. etcd hangs up on pings while idle.
        let mut options = ConnectOptions::new()
            .with_connect_timeout(QUESTION)
            .with_keep_alive(Duration::from_secs(10), Duration::from_secs(20))
            .with_keep_alive_while_idle(false);
        if let Some(tls) = tls {
            let identity = Identity::from_pem(&tls.certificate, &tls.key);
            options =
                options.with_tls(TlsOptions::new().ca_certificate(Certificate::from_pem(&tls.ca)).identity(identity));
        }
        Ok(Self(within(QUESTION, etcd_client::Client::connect([url], Some(options))).await?))
    }

    pub async fn status(&mut self) -> Result<Status, Error> {
        Ok(within(QUESTION, self.0.status()).await?.into())
    }

    /// Succeeds only if the member is in touch with a quorum and has applied all that it committed.
    pub async fn read_through_quorum(&mut self) -> Result<(), Error> {
        within(QUESTION, self.0.get("health", Some(GetOptions::new().with_count_only()))).await.map(drop)
    }

    /// The member list, proven current. etcd-client's own call would answer from a stale member too.
    pub async fn current_members(&mut self) -> Result<Vec<Peer>, Error> {
        self.read_through_quorum().await?;
        let list = within(QUESTION, self.0.member_list()).await?;
        let peers = list.members().iter().map(|member| Peer {
            id: member.id(),
            name: member.name().to_owned(),
            peer_url: member.peer_urls().first().cloned().unwrap_or_default(),
            is_learner: member.is_learner(),
        });
        Ok(peers.collect())
    }

    pub async fn add_learner(&mut self, peer_url: &str) -> Result<(), Error> {
        within(CHANGE, self.0.member_add([peer_url], Some(MemberAddOptions::new().with_is_learner()))).await.map(drop)
    }

    pub async fn promote(&mut self, id: u64) -> Result<(), Error> {
        within(CHANGE, self.0.member_promote(id)).await.map(drop)
    }

    pub async fn remove(&mut self, id: u64) -> Result<(), Error> {
        within(CHANGE, self.0.member_remove(id)).await.map(drop)
    }

    /// Only the leader accepts this.
    pub async fn move_leader(&mut self, to: u64) -> Result<(), Error> {
        within(CHANGE, self.0.move_leader(to)).await.map(drop)
    }

    pub async fn hash(&mut self, revision: i64) -> Result<KvHash, Error> {
        let response = within(SCAN, self.0.hash_kv(revision)).await?;
        Ok(KvHash { revision, compact_revision: response.compact_version(), hash: response.hash() })
    }

    pub async fn compact(&mut self, revision: i64) -> Result<(), Error> {
        match within(SCAN, self.0.compact(revision, Some(CompactionOptions::new().with_physical()))).await {
            Err(Error::Other(text)) if text.contains("has been compacted") => Ok(()),
            result => result.map(drop),
        }
    }

    pub async fn defragment(&mut self) -> Result<(), Error> {
        within(SCAN, self.0.defragment()).await.map(drop)
    }

    /// Clears the alarm for every member ID that raised it, including those that a restored backup brought along.
    pub async fn disarm(&mut self, alarm: Alarm) -> Result<(), Error> {
        let kind = match alarm {
            Alarm::NoSpace => AlarmType::Nospace,
            Alarm::Corrupt => AlarmType::Corrupt,
        };
        let raised = within(CHANGE, self.0.alarm(AlarmAction::Get, AlarmType::None, None)).await?;
        for entry in raised.alarms().iter().filter(|entry| entry.alarm() == kind) {
            let mut options = AlarmOptions::new();
            options.with_member(entry.member_id());
            within(CHANGE, self.0.alarm(AlarmAction::Deactivate, kind, Some(options))).await?;
        }
        Ok(())
    }

    /// Listing the alarms goes through the raft log, changes nothing, and works in a full database.
    pub async fn pad_log(&mut self, entries: u64) -> Result<(), Error> {
        let list = |_| {
            let mut client = self.0.maintenance_client();
            async move { within(CHANGE, client.alarm(AlarmAction::Get, AlarmType::None, None)).await.map(drop) }
        };
        futures::stream::iter(0..entries).map(list).buffer_unordered(CALLS_AT_ONCE).try_collect().await
    }

    pub async fn enable_downgrade(&mut self, minor: u16) -> Result<(), Error> {
        self.downgrade(DowngradeOptions::Enable(format!("3.{minor}"))).await
    }

    pub async fn cancel_downgrade(&mut self) -> Result<(), Error> {
        match self.downgrade(DowngradeOptions::Cancel).await {
            Err(Error::Other(text)) if text.contains("no inflight downgrade") => Ok(()),
            result => result,
        }
    }

    async fn downgrade(&mut self, options: DowngradeOptions) -> Result<(), Error> {
        within(CHANGE, self.0.maintenance_client().downgrade(options)).await.map(drop)
    }

    /// The database file, then its SHA-256.
    pub async fn snapshot(&mut self) -> Result<impl Stream<Item = Result<Bytes, Error>> + use<>, Error> {
        let messages = within(SNAPSHOT_SILENCE, self.0.snapshot()).await?;
        Ok(futures::stream::try_unfold(messages, async |mut messages| {
            let message = within(SNAPSHOT_SILENCE, messages.message()).await?;
            Ok(message.map(|message| (Bytes::copy_from_slice(message.blob()), messages)))
        }))
    }
}
