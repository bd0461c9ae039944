//! Real programs that use, or guard, a managed cluster. They need the lab, and `e2e/lab/install adopters`.

mod apiserver;
mod cert_manager;
mod network_policy;
mod patroni;

use std::{
    fs::File,
    path::PathBuf,
    process::{Child, Command},
};

use etcd_operator_e2e::target::{self, setting};

fn tool(path: &str) -> String {
    format!("{}/{path}", setting("LAB_TOOLS"))
}

/// A program in the lab's network, for as long as this lives.
struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    fn start(name: &str, line: &str) -> Self {
        setting("E2E_LAB");
        let log = PathBuf::from(setting("E2E_KUBECONFIG")).with_file_name(format!("log/{name}.log"));
        let (file, words) = (File::create(&log).unwrap(), line.split_whitespace().collect::<Vec<_>>());
        let child = Command::new(words[0]).args(&words[1..]).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        Self { child: child.unwrap(), log }
    }

    fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Fails if it has ended by itself.
        let _ = target::try_line(&format!("kill {}", self.child.id()));
        self.child.wait().unwrap();
    }
}
