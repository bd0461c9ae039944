//! Volumes that are scarce, hang, break or lose their data.

use std::{
    fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::Api;
use serde_json::json;

use super::{NODES, processes_with, require_lab, signal_member};
use crate::{
    Namespace,
    target::{self, setting},
};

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
    /// Attaches `strace` to the member's etcd. `None` if that is not running.
    pub fn under(member: &str) -> Option<Self> {
        let process = processes_with("cmdline", &format!("--name={member}")).pop()?;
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
        Some(Self(tracer.expect("the lab installs strace")))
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
    /// The volume's directory on the host, or its device if it is of the class `sized`.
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

    /// Makes every read and write of a volume of the class `sized` fail, for good.
    pub fn break_device(&self) {
        let device = self.root.display();
        let image = target::run(&format!("losetup --noheadings --output BACK-FILE {device}"));
        fs::File::create(image.trim()).unwrap();
        target::run(&format!("losetup --set-capacity {device}"));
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
