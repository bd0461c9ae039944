//! Tests that each keep to their own namespace, and so run side by side.

mod auth;
mod backup;
mod bad_input;
mod continuous;
mod disks;
mod lifecycle;
mod members;
mod network;
mod restarts;
mod restore;
mod rollout;
mod schedule;
mod space;
mod storage;
mod tenancy;
mod tls;
