//! Sets up an operator's log.

use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::options::{LogFormat, Options};

/// What the names of our own crates start with.
const OWN_TARGETS: [&str; 3] = [
    "etcd_operator",
    "etcd_backup_operator",
    "etcd_restore_operator",
];

/// Installs the process's one logger.
pub fn start(options: &Options) {
    // Libraries log request bodies at their lower levels, and those can hold Secrets.
    let library_level = options.log_level.min(Level::WARN);
    let filter = Targets::new()
        .with_default(library_level)
        .with_targets(OWN_TARGETS.map(|target| (target, options.log_level)));
    let logger = tracing_subscriber::registry().with(filter);
    let lines = tracing_subscriber::fmt::layer().with_target(false);
    match options.log_format {
        LogFormat::Text => logger.with(lines).init(),
        LogFormat::Json => {
            let json_lines = lines.json().flatten_event(true).with_span_list(false);
            logger.with(json_lines).init();
        }
    }
}
