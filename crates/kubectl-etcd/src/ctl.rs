//! `ctl`: the user's own etcdctl, through a tunnel. No credential appears on a command line.

use anyhow::{Context, bail};
use kube::ResourceExt;
use tokio::{process::Command, signal::ctrl_c};

use crate::{
    Ending,
    session::Session,
    tunnel::{Credentials, Tunnel},
};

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
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let status = cluster.status.clone().unwrap_or_default();
        let wanted = self.member.as_ref().or(status.leader.as_ref());
        let member = status
            .members
            .details
            .iter()
            .find(|member| wanted.map_or(member.version.is_some(), |it| *it == member.name));
        let member = member.with_context(|| {
            format!(
                "{} has no {} that answers",
                cluster.name_any(),
                wanted.map_or("member", |it| it)
            )
        })?;
        let (credentials, tunnel) = tokio::try_join!(
            Credentials::of(session, &cluster),
            Tunnel::to(session, member)
        )?;

        let (mut etcdctl, private) = (Command::new(&self.etcdctl), tempfile::tempdir()?);
        etcdctl
            .args(&self.arguments)
            .env("ETCDCTL_ENDPOINTS", &tunnel.url)
            .kill_on_drop(true);
        let files = credentials
            .tls()
            .filter(|_| tunnel.url.starts_with("https"))
            .into_iter()
            .flatten();
        for (variable, content) in ["ETCDCTL_CERT", "ETCDCTL_KEY", "ETCDCTL_CACERT"]
            .into_iter()
            .zip(files)
        {
            let mut file = tempfile::NamedTempFile::new_in(&private)?;
            std::io::Write::write_all(&mut file, content)?;
            etcdctl.env(variable, file.keep()?.1);
        }
        // etcdctl refuses a flag that is also set as a variable.
        let names_user = self.arguments.iter().any(|word| word.starts_with("--user"));
        if let Some((user, password)) = credentials.login().filter(|_| !names_user) {
            etcdctl
                .env("ETCDCTL_USER", user)
                .env("ETCDCTL_PASSWORD", password);
        }
        let missing = || {
            format!(
                "cannot run {}. Install it from https://etcd.io/docs/latest/install/, or give --etcdctl",
                self.etcdctl
            )
        };
        let mut child = etcdctl.spawn().with_context(missing)?;
        // An interrupt must not skip the removal of the key.
        let code = tokio::select! { exit = child.wait() => exit?.code(), _ = ctrl_c() => None };
        match code.and_then(|code| u8::try_from(code).ok()).unwrap_or(130) {
            0 => Ok(()),
            code => bail!(Ending::Etcdctl(code)),
        }
    }
}
