//! The faults that only the lab can give: power, network and disks.

use std::{
    fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::Api;
use serde_json::Value;

use crate::{
    Namespace,
    target::{self, setting},
};

pub const NODES: [&str; 3] = ["node1", "node2", "node3"];

/// The address at which Pods reach a server that a test has started.
pub fn hub() -> std::net::IpAddr {
    setting("E2E_LAB");
    [10, 77, 0, 1].into()
}

fn lab(what: &str, node: &str, state: &str) {
    target::try_run(
        &setting("E2E_LAB"),
        &[what, node.trim_start_matches("node"), state],
        "",
    )
    .unwrap();
}

pub fn power(node: &str, on: bool) {
    lab("power", node, if on { "on" } else { "off" });
}

pub fn link(node: &str, up: bool) {
    lab("link", node, if up { "up" } else { "down" });
}

/// Undoes every node fault.
pub fn mend() {
    for node in NODES {
        link(node, true);
        power(node, true);
        // Each fails if there is nothing to undo.
        let _ = target::try_line(&format!(
            "kubectl taint node {node} node.kubernetes.io/out-of-service-"
        ));
        let _ = target::try_line(&format!("kubectl uncordon {node}"));
    }
}

pub fn declare_out_of_service(node: &str) {
    target::run(&format!(
        "kubectl taint --overwrite node {node} node.kubernetes.io/out-of-service=off:NoExecute"
    ));
}

/// Whether an entry of the audit log changed anything but a Lease.
pub fn is_write(entry: &Value) -> bool {
    !["get", "list", "watch"].contains(&entry["verb"].as_str().unwrap())
        && entry["objectRef"]["resource"] != "leases"
}

/// The API server's record of every request by a ServiceAccount.
pub fn audit_log() -> Vec<Value> {
    let path = Path::new(&setting("E2E_KUBECONFIG")).with_file_name("log/audit.jsonl");
    fs::read_to_string(path)
        .unwrap()
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

/// Sends a signal to the lab's processes that have this among their arguments. Returns how many there were.
pub fn signal(argument: &str, signal: &str) -> usize {
    signal_where("cmdline", argument, signal)
}

/// The same for an operator's Pod.
pub fn signal_pod(pod: &str, signal: &str) -> usize {
    signal_where("environ", &format!("MY_POD_NAME={pod}"), signal)
}

pub fn process_of(pod: &str) -> u32 {
    processes_where("environ", &format!("MY_POD_NAME={pod}"))[0]
}

fn signal_where(list: &str, argument: &str, signal: &str) -> usize {
    processes_where(list, argument)
        .iter()
        .filter(|id| target::try_line(&format!("kill -{signal} {id}")).is_ok())
        .count()
}

fn processes_where(list: &str, argument: &str) -> Vec<u32> {
    setting("E2E_LAB");
    let groups = NODES.map(|node| format!("lab-{node}"));
    let processes = fs::read_dir("/proc").unwrap().flatten().filter(|process| {
        let read = |file| fs::read_to_string(process.path().join(file)).unwrap_or_default();
        read(list).split('\0').any(|word| word == argument)
            && groups.iter().any(|it| read("cgroup").contains(it))
    });
    processes
        .filter_map(|process| process.file_name().to_str()?.parse().ok())
        .collect()
}

pub fn signal_member(member: &str, name: &str) -> usize {
    signal(&format!("--name={member}"), name)
}

/// A member's volume, from the outside.
pub struct Disk {
    pub root: PathBuf,
    member: String,
}

impl Disk {
    pub async fn of(space: &Namespace, member: &str) -> Self {
        let volume = space
            .get::<PersistentVolumeClaim>(member)
            .await
            .spec
            .unwrap()
            .volume_name
            .unwrap();
        let volume = Api::<PersistentVolume>::all(space.client.clone())
            .get(&volume)
            .await
            .unwrap();
        setting("E2E_LAB");
        Self {
            root: volume.spec.unwrap().local.unwrap().path.into(),
            member: member.to_owned(),
        }
    }

    /// The member restarts and finds what `change` left.
    fn while_down(&self, change: impl FnOnce()) {
        signal_member(&self.member, "STOP");
        change();
        signal_member(&self.member, "KILL");
    }

    pub fn wipe(&self) {
        self.while_down(|| fs::remove_dir_all(self.root.join("data")).unwrap());
    }

    /// Alters a record of the write-ahead log, which must hold `text`.
    pub fn damage_log(&self, text: &str) {
        let files = fs::read_dir(self.root.join("data/member/wal"))
            .unwrap()
            .flatten()
            .map(|entry| entry.path());
        self.while_down(|| {
            assert!(
                files.map(|file| alter(&file, text)).sum::<usize>() > 0,
                "{text} is not in the log"
            )
        });
    }

    pub fn damage_database(&self) {
        self.while_down(|| {
            open(&self.database())
                .write_all_at(&[0xff; 16384], 0)
                .unwrap()
        });
    }

    /// Changes a stored value under the running member, if it has reached the file.
    pub fn alter_value(&self, text: &str) {
        alter(&self.database(), text);
    }

    fn database(&self) -> PathBuf {
        self.root.join("data/member/snap/db")
    }
}

fn open(file: &Path) -> fs::File {
    fs::OpenOptions::new().write(true).open(file).unwrap()
}

/// Overwrites the first letter of each occurrence in the file's first megabytes, and counts them.
fn alter(file: &Path, text: &str) -> usize {
    let mut bytes = vec![0; 2 << 20];
    let length = fs::File::open(file)
        .unwrap()
        .read_at(&mut bytes, 0)
        .unwrap();
    let places = bytes[..length]
        .windows(text.len())
        .enumerate()
        .filter(|(_, window)| *window == text.as_bytes());
    places
        .map(|(at, _)| open(file).write_all_at(b"#", at as u64).unwrap())
        .count()
}
