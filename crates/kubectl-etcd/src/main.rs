use std::process::ExitCode;

fn main() -> ExitCode {
    kubectl_etcd::run(std::env::args().collect())
}
