//! The calls that read and change who the members are, and which of them leads.

use etcd_client::MemberAddOptions;

use super::Client;
use crate::{
    error::Error,
    limits::{CHANGE_TIMEOUT, QUERY_TIMEOUT, within},
    status::Peer,
};

impl Client {
    /// The member list, proven current. etcd-client's own call would answer from a stale member
    /// too.
    pub async fn current_members(&mut self) -> Result<Vec<Peer>, Error> {
        self.read_through_quorum().await?;
        let list = within(QUERY_TIMEOUT, self.etcd.member_list()).await?;
        let peers = list.members().iter().map(|member| Peer {
            id: member.id(),
            name: member.name().to_owned(),
            peer_url: member.peer_urls().first().cloned().unwrap_or_default(),
            is_learner: member.is_learner(),
        });
        Ok(peers.collect())
    }

    /// Adds a member that does not vote, and so leaves the quorum as it is. From 3.4 on.
    pub async fn add_learner(&mut self, peer_url: &str) -> Result<(), Error> {
        let options = MemberAddOptions::new().with_is_learner();
        let add = self.etcd.member_add([peer_url], Some(options));
        within(CHANGE_TIMEOUT, add).await?;
        Ok(())
    }

    /// Adds a member that counts towards the quorum at once, before it has started.
    pub async fn add_voter(&mut self, peer_url: &str) -> Result<(), Error> {
        within(CHANGE_TIMEOUT, self.etcd.member_add([peer_url], None)).await?;
        Ok(())
    }

    /// Makes a learner a voter. Until it has caught up, this fails as [`Error::TooEarly`].
    pub async fn promote(&mut self, id: u64) -> Result<(), Error> {
        within(CHANGE_TIMEOUT, self.etcd.member_promote(id)).await?;
        Ok(())
    }

    /// Removes a member for good: etcd never lets that ID rejoin.
    pub async fn remove(&mut self, id: u64) -> Result<(), Error> {
        within(CHANGE_TIMEOUT, self.etcd.member_remove(id)).await?;
        Ok(())
    }

    /// Hands the leadership to the voter with this ID. Only the leader accepts this.
    pub async fn move_leader(&mut self, to: u64) -> Result<(), Error> {
        within(CHANGE_TIMEOUT, self.etcd.move_leader(to)).await?;
        Ok(())
    }
}
