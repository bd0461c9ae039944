//! Changes etcd's member list, one member at a time: adds, promotes, replaces and removes.
//!
//! These rules bring the cluster to its size with healthy members. They come before `rollout`,
//! because a healthy member may be restarted only in a cluster that is whole, and one that is about
//! to be replaced need not be restarted at all.

pub mod cause;
pub mod divergence;
pub mod join;
pub mod join_with_vote;
pub mod rebalance;
pub mod rebuild;
pub mod replace;
pub mod shrink;
