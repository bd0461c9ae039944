//! The planner's inputs and outputs: plain data, with no I/O.

mod clocks;
mod desired;
mod ledger;
mod observation;
mod security;
mod step;

pub use clocks::*;
pub use desired::*;
pub use ledger::*;
pub use observation::*;
pub use security::*;
pub use step::*;
