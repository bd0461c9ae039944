//! EtcdCluster.

mod auth;
mod network;
mod phase;
mod pod;
mod spec;
mod status;
mod tls;

pub use auth::*;
pub use network::*;
pub use phase::*;
pub use pod::*;
pub use spec::*;
pub use status::*;
pub use tls::*;
