//! The cluster operator's decisions, with no I/O, so that the simulator runs the very code that
//! ships.
//!
//! [`plan::plan`] takes one [`model::Observation`] and returns one [`model::Step`].
//!
//! A few words have a meaning of their own here:
//!
//! - The **ledger** is all that the operator remembers about a cluster. See [`model::Ledger`].
//! - A **history** is the line of revisions under one etcd cluster ID.
//! - A **founding** starts a history. Its first members are the **founders**.
//! - A **joiner** is a member on its way to becoming a voter.
//! - An **outsider** is a member of the etcd that is being taken over, which someone else runs.
//! - A **standing** learner is one of `spec.learners`, and is never promoted.
//! - A member is **sealed** once it can start only with its data, and never on a blank disk.
//! - The **target** is the version and the settings that members should have now.
//! - A **claim**, in the name of a field or a variant, is a PersistentVolumeClaim (PVC).

pub mod model;
pub mod plan;
