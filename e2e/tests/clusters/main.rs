//! Tests that each keep to their own namespace, and so run side by side.

mod adoption;
mod auth;
mod backup;
mod bad_input;
mod continuous;
mod disks;
mod hard_logs;
mod legacy;
mod lifecycle;
mod lineages;
mod members;
mod monitoring;
mod network;
mod plugin;
mod refusals;
mod restarts;
mod restore;
mod rollout;
mod room;
mod schedule;
mod space;
mod storage;
mod tenancy;
mod tls;
mod undo;
