//! The faults that only the lab can give: power, network, signals and disks.

mod disks;

use std::{fs, net::IpAddr, path::Path};

use serde_json::Value;

pub use self::disks::{Disk, HangingDisk, StaticVolumes};
use crate::target::{self, setting};

/// The names of the lab's Nodes.
pub const NODES: [&str; 3] = ["node1", "node2", "node3"];
/// A fourth, in the zone of the first, which is there only after [`add_spare_node`].
pub const SPARE_NODE: &str = "node4";

/// Panics on any other Kubernetes, whose addresses, processes and volumes are not this host's.
fn require_lab() {
    setting("E2E_LAB");
}

/// The address at which Pods reach a server that a test has started.
pub fn hub() -> IpAddr {
    require_lab();
    [10, 77, 0, 1].into()
}

/// Runs the lab's script, which knows a node by its number.
fn switch(what: &str, node: &str, state: &str) {
    let number = node.trim_start_matches("node");
    target::try_run(&setting("E2E_LAB"), &[what, number, state], "").unwrap();
}

/// Cuts a node's power, or gives it back.
pub fn power(node: &str, on: bool) {
    switch("power", node, if on { "on" } else { "off" });
}

/// Cuts a node off from the network, or joins it again. Its processes go on running.
pub fn link(node: &str, up: bool) {
    switch("link", node, if up { "up" } else { "down" });
}

/// Starts the [`SPARE_NODE`], as an autoscaler would. [`mend`] takes it away again.
pub fn add_spare_node() {
    power(SPARE_NODE, true);
}

/// Undoes every node fault.
pub fn mend() {
    power(SPARE_NODE, false);
    let _ = target::try_line(&format!("kubectl delete node {SPARE_NODE}"));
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

/// Sets the taint by which an administrator tells Kubernetes that a node is really shut down.
pub fn declare_out_of_service(node: &str) {
    target::run(&format!(
        "kubectl taint --overwrite node {node} node.kubernetes.io/out-of-service=off:NoExecute"
    ));
}

/// Whether an entry of the audit log changed anything but a Lease.
pub fn is_write(entry: &Value) -> bool {
    let verb = entry["verb"].as_str().unwrap();
    let is_read = matches!(verb, "get" | "list" | "watch");
    !is_read && entry["objectRef"]["resource"] != "leases"
}

/// The API server's record of every request by a ServiceAccount.
pub fn audit_log() -> Vec<Value> {
    let path = Path::new(&setting("E2E_KUBECONFIG")).with_file_name("log/audit.jsonl");
    let log = fs::read_to_string(path).unwrap();
    log.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

/// Sends a signal, such as `KILL`, to the lab's processes that have this among their arguments.
/// Returns how many there were.
pub fn signal(argument: &str, signal: &str) -> usize {
    signal_all(&processes_with("cmdline", argument), signal)
}

/// The same as [`signal`], for an operator's Pod.
pub fn signal_pod(pod: &str, signal: &str) -> usize {
    signal_all(&processes_of(pod), signal)
}

/// The same as [`signal`], for a member's etcd. `name` is the signal's.
pub fn signal_member(member: &str, name: &str) -> usize {
    signal(&format!("--name={member}"), name)
}

/// The host's process ID of the operator in this Pod.
pub fn process_of(pod: &str) -> u32 {
    processes_of(pod)[0]
}

/// Returns how many of the processes were still there to get the signal.
fn signal_all(processes: &[u32], signal: &str) -> usize {
    let mut signalled = 0;
    for id in processes {
        if target::try_line(&format!("kill -{signal} {id}")).is_ok() {
            signalled += 1;
        }
    }
    signalled
}

fn processes_of(pod: &str) -> Vec<u32> {
    processes_with("environ", &format!("MY_POD_NAME={pod}"))
}

/// The IDs of the processes on the lab's nodes that have `word` in `/proc/<ID>/<proc_file>`.
fn processes_with(proc_file: &str, word: &str) -> Vec<u32> {
    require_lab();
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(|process| has_word(&process.path().join(proc_file), word))
        .filter(|process| runs_on_a_node(&process.path()))
        .filter_map(|process| process.file_name().to_str()?.parse().ok())
        .collect()
}

fn has_word(proc_file: &Path, word: &str) -> bool {
    let words = fs::read_to_string(proc_file).unwrap_or_default();
    words.split('\0').any(|found| found == word)
}

fn runs_on_a_node(process: &Path) -> bool {
    let cgroups = fs::read_to_string(process.join("cgroup")).unwrap_or_default();
    cgroups.contains("/lab-node")
}
