//! `spec.takeOver` and `status.takeOver`: joining an etcd that already runs, and replacing its
//! members.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::words::words;

/// The running etcd that a new cluster joins, in place of starting empty.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TakeOverPolicy {
    /// Client URLs of its members, or of a Service in front of them. One is enough.
    #[schemars(length(min = 1, max = 16))]
    pub endpoints: Vec<String>,
    /// For `https` endpoints: a Secret with `ca.crt`, and with `tls.crt` and `tls.key` if they ask
    /// for a certificate. Default: what `spec.TLS` gives the operator.
    #[serde(rename = "clientTLSSecret")]
    pub client_tls_secret: Option<String>,
    /// A Secret with the `password` of root, or of its `username`. Default:
    /// `spec.auth.rootPasswordSecret`.
    pub auth_secret: Option<String>,
    /// `Join` (the default) adds one learner, and is undone by deleting this object. `Finish` moves
    /// the votes, and removes the outside members.
    pub stage: Option<TakeOverStage>,
}

/// How far the user lets a take-over go.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[schemars(description = "")]
pub enum TakeOverStage {
    /// The outside members keep every vote.
    #[default]
    Join,
    /// Only this cluster's members remain.
    Finish,
}

/// How far a take-over has come.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TakeOverStatus {
    /// `Checking`, `Joining`, `Joined`, `Promoting`, `Removing` or `Finished`.
    pub phase: String,
    /// The outside members that have not been removed.
    pub members: Vec<OutsideMember>,
    /// What will be different for clients. None of it stops the take-over.
    pub warnings: Vec<String>,
}

/// A member that was in the cluster before the take-over.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct OutsideMember {
    /// Its name in etcd.
    pub name: String,
    /// Where the other members reach it.
    #[serde(rename = "peerURL")]
    pub peer_url: String,
    /// Whether it serves the operator.
    pub healthy: bool,
}

words! {
    /// An EtcdCluster's `status.takeOver.phase`.
    pub enum TakeOverPhase {
        /// Nothing has been added. The `Ready` condition says what is in the way.
        Checking,
        /// The first member is copying the data, as a learner.
        Joining,
        /// That member has caught up. Set `spec.takeOver.stage` to `Finish` to go on.
        Joined,
        /// The members are joining and getting their votes.
        Promoting,
        /// Every member votes, and the outside members are being removed.
        Removing,
        /// No outside member is left, and `spec.takeOver` is ignored.
        Finished,
    }
}
