//! The `kubectl-etcd` program. Everything that it does is in the library.

use std::process::ExitCode;

fn main() -> ExitCode {
    kubectl_etcd::run(std::env::args().collect())
}
