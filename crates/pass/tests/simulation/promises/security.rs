//! Renewals and rotations cut nobody off, and etcd has the accounts that the Secrets hand out.

use std::sync::Arc;

use etcd_operator_api::names;
use etcd_operator_pass::secret_layout::Holder;
use etcd_operator_planner::model::Run;

use crate::model::{Keyring, Pod, World};

impl World {
    /// Every running member accepts every other's certificate and the operator's, and the other way
    /// round. A node that is cut off gets no renewals, which no operator can help.
    pub fn check_handshakes(&mut self) {
        let Some(stored) = &self.keyring else {
            return;
        };
        let now = self.now();
        let members: Vec<&Pod> = self
            .pods
            .values()
            .filter(|pod| self.is_running_member(pod))
            .collect();
        let peers = || {
            members
                .iter()
                .filter(|pod| pod.state.security.has_peer_tls())
        };
        let do_peers_connect = peers().all(|verifier| {
            peers().all(|peer| at_start(verifier).accepts(self.mounted(peer), Holder::Peer, now))
        });
        let mut servers = members
            .iter()
            .filter(|pod| pod.state.security.has_client_tls());
        let do_clients_connect = servers.all(|server| {
            at_start(server).accepts(stored, Holder::Client, now)
                && stored.accepts(self.mounted(server), Holder::Server, now)
        });
        self.require(do_peers_connect, "a member refuses a peer's certificate");
        self.require(
            do_clients_connect,
            "a member and the operator refuse each other",
        );
    }

    fn is_running_member(&self, pod: &Pod) -> bool {
        let is_recorded = self
            .record_of(&pod.member.name)
            .is_some_and(|member| !member.is_out());
        let is_in_touch = pod
            .node
            .is_some_and(|node| self.nodes[node].silent_since.is_none());
        pod.run == Run::Running && is_recorded && is_in_touch
    }

    fn mounted(&self, pod: &Pod) -> &Arc<Keyring> {
        self.nodes[pod.node.unwrap()].keyring.as_ref().unwrap()
    }

    /// No history serves a client with authentication off, or with a backup's old passwords.
    pub(super) fn check_first_service(&mut self, history: usize) {
        let is_open = self.desired.has_auth && self.histories[history].accounts.is_none();
        self.require(
            !is_open,
            "a new history served before its accounts were set",
        );
    }

    /// In a Ready cluster, exactly the declared users exist, with the passwords in their Secrets.
    pub(super) fn check_accounts(&mut self, history: usize) {
        let Some(auth) = &self.cluster().spec.auth else {
            return;
        };
        let mut declared: Vec<&str> = auth.users().iter().map(|user| user.name.as_str()).collect();
        declared.push("root");
        let can_log_in = |user: &&str| {
            let handed_out =
                self.secret_text(&names::user_secret(&self.desired.name, user), "password");
            handed_out.is_some() && handed_out == self.password_in(history, user)
        };
        let accounts = self.histories[history].accounts.as_ref();
        let has_no_other = accounts.is_some_and(|accounts| accounts.users.len() == declared.len());
        let all_can_log_in = declared.iter().all(can_log_in);
        self.require(
            all_can_log_in,
            "status says Ready, and a user's Secret does not log in",
        );
        self.require(
            has_no_other,
            "status says Ready, and a removed user is still there",
        );

        let given = &self.given_secrets[0].data.as_ref().unwrap()["password"].0;
        let given = String::from_utf8_lossy(given).trim().to_owned();
        if given != "password-1" {
            self.milestones.push("PasswordChanged");
        }
        let has_given = self.password_in(history, "app") == Some(given);
        self.require(
            has_given,
            "status says Ready, and the user's own password is not in force",
        );
    }

    pub fn password_in(&self, history: usize, user: &str) -> Option<String> {
        let account = self.histories[history]
            .accounts
            .as_ref()?
            .users
            .get(user)?
            .as_ref()?;
        Some(account.password.clone())
    }
}

fn at_start(pod: &Pod) -> &Arc<Keyring> {
    pod.keyring_at_start.as_ref().unwrap()
}
