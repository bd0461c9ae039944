//! `ctl`: the user's own etcdctl, through a tunnel. No credential appears on a command line.

use std::{io::Write, path::PathBuf};

use anyhow::{Context, bail};
use etcd_operator_api::{EtcdCluster, cluster::MemberDetail};
use kube::ResourceExt;
use tempfile::{NamedTempFile, TempDir};
use tokio::{
    process::{Child, Command},
    signal::ctrl_c,
};

use crate::{credentials::Credentials, exit::Exit, session::Session, tunnel::Tunnel};

/// What a shell reports of a program that Ctrl-C has ended.
const INTERRUPTED_EXIT_CODE: u8 = 130;

/// The flags of `ctl`.
#[derive(clap::Args)]
pub struct Ctl {
    /// The EtcdCluster
    name: Option<String>,
    /// The member to talk to [default: the leader]
    #[arg(long)]
    member: Option<String>,
    /// The program to run
    #[arg(long, default_value = "etcdctl")]
    etcdctl: String,
    /// What etcdctl is given
    #[arg(last = true, required = true)]
    arguments: Vec<String>,
}

impl Ctl {
    /// Runs etcdctl to its end, and passes on its exit code.
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let member = self.choose_member(&cluster)?;
        let (credentials, tunnel) = tokio::try_join!(
            Credentials::of(session, &cluster),
            Tunnel::to(session, &member)
        )?;

        let key_directory = tempfile::tempdir()?;
        let mut etcdctl = self.spawn(&tunnel.url, &credentials, &key_directory)?;
        // An interrupt must not skip the removal of the key.
        let code = tokio::select! {
            status = etcdctl.wait() => status?.code(),
            _ = ctrl_c() => None,
        };
        match code.and_then(|code| u8::try_from(code).ok()) {
            Some(0) => Ok(()),
            Some(code) => bail!(Exit::Etcdctl(code)),
            None => bail!(Exit::Etcdctl(INTERRUPTED_EXIT_CODE)),
        }
    }

    /// The one that is named, or else the leader, or else any that answers the operator.
    fn choose_member(&self, cluster: &EtcdCluster) -> anyhow::Result<MemberDetail> {
        let cluster_name = cluster.name_any();
        let status = cluster.status.clone().unwrap_or_default();
        let mut members = status.members.details.into_iter();
        match self.member.clone().or(status.leader) {
            Some(name) => members
                .find(|member| member.name == name)
                .with_context(|| format!("{cluster_name} has no {name} that answers")),
            None => members
                .find(|member| member.version.is_some())
                .with_context(|| format!("{cluster_name} has no member that answers")),
        }
    }

    fn spawn(
        &self,
        url: &str,
        credentials: &Credentials,
        key_directory: &TempDir,
    ) -> anyhow::Result<Child> {
        let mut command = Command::new(&self.etcdctl);
        command.args(&self.arguments);
        command.env("ETCDCTL_ENDPOINTS", url);
        command.kill_on_drop(true);
        if url.starts_with("https")
            && let Some(tls) = credentials.tls()
        {
            command.env("ETCDCTL_CERT", save(key_directory, tls.certificate)?);
            command.env("ETCDCTL_KEY", save(key_directory, tls.key)?);
            command.env("ETCDCTL_CACERT", save(key_directory, tls.ca_bundle)?);
        }
        // etcdctl refuses a flag that is also set as a variable.
        let has_user_flag = self.arguments.iter().any(|word| word.starts_with("--user"));
        if !has_user_flag && let Some(login) = credentials.login() {
            command.env("ETCDCTL_USER", login.username);
            command.env("ETCDCTL_PASSWORD", login.password);
        }
        command.spawn().with_context(|| {
            format!(
                "cannot run {}. Install it from https://etcd.io/docs/latest/install/, or give \
                 --etcdctl",
                self.etcdctl
            )
        })
    }
}

/// Writes a file that only the user can read, and that lasts as long as the directory.
fn save(directory: &TempDir, content: &[u8]) -> anyhow::Result<PathBuf> {
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(content)?;
    let (_handle, path) = file.keep()?;
    Ok(path)
}
