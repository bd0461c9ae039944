//! Keeps Kubernetes as the ledger has it: members have Pods and PVCs, Services select the right
//! ones, and former members' objects go.
//!
//! None of this changes membership or needs a quorum, and none of it waits. It comes before
//! `access` and `lifecycle`, which can wait for ever, so that members are kept running meanwhile.
//! Starting a missing Pod is also often all that it takes to get a quorum back.

pub mod clean_up;
pub mod pods;
pub mod revive;
pub mod routing;
pub mod support_objects;
