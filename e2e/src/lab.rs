//! The faults that only the lab can give: power, network, signals and disks.

use std::{
    fs,
    net::IpAddr,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::Api;
use serde_json::{Value, json};

use crate::{
    Namespace,
    target::{self, setting},
};

/// The names of the lab's Nodes.
pub const NODES: [&str; 3] = ["node1", "node2", "node3"];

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
    NODES
        .iter()
        .any(|node| cgroups.contains(&format!("lab-{node}")))
}

/// One local volume on each node, which no provisioner adds to or recycles. They go with the
/// namespace.
pub struct StaticVolumes {
    /// Their StorageClass.
    pub class: String,
    /// Their directories on the host.
    pub roots: Vec<PathBuf>,
}

impl StaticVolumes {
    /// Makes the StorageClass and the three PersistentVolumes.
    pub fn create(space: &Namespace) -> Self {
        require_lab();
        let class = space.name.clone();
        let uid = space.kubectl(&format!(
            "get namespace {class} -o jsonpath={{.metadata.uid}}"
        ));
        let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": class, "uid": uid});
        space.apply(&json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": class, "ownerReferences": [owner]},
            "provisioner": "kubernetes.io/no-provisioner",
            "volumeBindingMode": "WaitForFirstConsumer",
        }));
        let mut roots = Vec::new();
        for node in NODES {
            let root = Path::new(&setting("E2E_KUBECONFIG"))
                .with_file_name(format!("{node}/disks/{class}"));
            fs::create_dir_all(&root).unwrap();
            let on_node =
                json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node]});
            space.apply(&json!({
                "apiVersion": "v1",
                "kind": "PersistentVolume",
                "metadata": {"name": format!("{class}-{node}"), "ownerReferences": [owner]},
                "spec": {
                    "storageClassName": class,
                    "capacity": {"storage": "10Gi"},
                    "accessModes": ["ReadWriteOnce"],
                    "local": {"path": root},
                    "nodeAffinity": {
                        "required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]},
                    },
                },
            }));
            roots.push(root);
        }
        Self { class, roots }
    }

    /// How many data directories they hold between them.
    pub fn directories(&self) -> usize {
        let entries = self.roots.iter().map(|root| fs::read_dir(root).unwrap());
        entries.flatten().count()
    }
}

/// Holds up each of a member's syncs to disk, until it is dropped or the member's process ends.
pub struct HangingDisk(Child);

impl HangingDisk {
    /// Attaches `strace` to the member's etcd.
    pub fn under(member: &str) -> Self {
        let process = processes_with("cmdline", &format!("--name={member}"))[0];
        let tracer = Command::new("strace")
            .args([
                "-f",
                "-p",
                &process.to_string(),
                "-e",
                "trace=fsync,fdatasync",
            ])
            .args(["-e", "inject=fsync,fdatasync:delay_enter=1000s"])
            .stderr(Stdio::null())
            .spawn();
        Self(tracer.expect("the lab installs strace"))
    }
}

impl Drop for HangingDisk {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A member's volume, from the outside.
pub struct Disk {
    /// The volume's directory on the host.
    pub root: PathBuf,
    member: String,
}

impl Disk {
    /// Finds the local PersistentVolume that is bound to the member's PVC.
    pub async fn of(space: &Namespace, member: &str) -> Self {
        let pvc = space.get::<PersistentVolumeClaim>(member).await;
        let volume_name = pvc.spec.unwrap().volume_name.unwrap();
        let volumes = Api::<PersistentVolume>::all(space.client.clone());
        let volume = volumes.get(&volume_name).await.unwrap();
        require_lab();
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

    /// Removes etcd's data directory, and restarts the member.
    pub fn wipe(&self) {
        self.while_down(|| fs::remove_dir_all(self.root.join("data")).unwrap());
    }

    /// Alters a record of the write-ahead log, which must hold `text`, and restarts the member.
    pub fn damage_log(&self, text: &str) {
        let files = fs::read_dir(self.root.join("data/member/wal")).unwrap();
        self.while_down(|| {
            let mut altered = 0;
            for file in files.flatten() {
                altered += alter(&file.path(), text);
            }
            assert!(altered > 0, "{text} is not in the log");
        });
    }

    /// Overwrites the database's first pages, without which it cannot be opened, and restarts the
    /// member.
    pub fn damage_database(&self) {
        self.while_down(|| overwrite(&self.database(), 0, &[0xff; 16384]));
    }

    /// Changes a stored value under the running member, if it has reached the file.
    pub fn alter_value(&self, text: &str) {
        alter(&self.database(), text);
    }

    fn database(&self) -> PathBuf {
        self.root.join("data/member/snap/db")
    }
}

fn overwrite(path: &Path, offset: usize, bytes: &[u8]) {
    let file = fs::OpenOptions::new().write(true).open(path).unwrap();
    file.write_all_at(bytes, offset as u64).unwrap();
}

/// Overwrites the first letter of each occurrence in the file's first megabytes, and counts them.
fn alter(path: &Path, text: &str) -> usize {
    let mut bytes = vec![0; 2 << 20];
    let file = fs::File::open(path).unwrap();
    let length = file.read_at(&mut bytes, 0).unwrap();
    let mut altered = 0;
    for (offset, window) in bytes[..length].windows(text.len()).enumerate() {
        if window == text.as_bytes() {
            overwrite(path, offset, b"#");
            altered += 1;
        }
    }
    altered
}
