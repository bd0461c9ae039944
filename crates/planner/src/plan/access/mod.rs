//! The members' part in TLS and authentication. The Secrets themselves are settled before the
//! planner is asked.
//!
//! Members that keep the operator out look like a lost quorum, and a restart mends that with no
//! loss. So that is tried before `lifecycle` judges the outage. Users and roles need a quorum, and
//! are the first thing that is done with one.

pub mod accounts;
pub mod cut_off;
