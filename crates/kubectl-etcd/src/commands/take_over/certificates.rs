//! Issues the new members' certificates from the old CAs, so that no client or peer has to change.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use etcd_operator_api::{cluster::ROOT, names};
use etcd_operator_pki::{Bundle, Identity, Purpose, Request};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use super::{manifest, old::Old, setup::Setup};

const NEW_CA_LIFE: SignedDuration = SignedDuration::from_hours(3650 * 24);

/// `spec.TLS`, and the Secrets that it names.
#[derive(Default)]
pub struct Certificates {
    pub spec: Value,
    pub secrets: Vec<Secret>,
    pub notes: Vec<String>,
}

/// One port of the old members.
struct Port {
    /// What they present.
    chain: Bundle,
    /// The CA that has signed that, with its key.
    signer: Identity,
    /// What they check callers against. Empty if they ask for no certificate.
    trust: Bundle,
}

pub fn for_cluster(old: &Old, setup: &Setup, name: &str) -> anyhow::Result<Certificates> {
    let has_own_peer_certificates = setup.has_peer_tls() && setup.flag("peer-cert-file").is_some();
    if !setup.has_client_tls() && !has_own_peer_certificates {
        let spec = setup
            .has_peer_tls()
            .then(|| json!({"auto": {}, "acceptPlaintext": true}));
        return Ok(Certificates {
            spec: json!(spec),
            ..Certificates::default()
        });
    }
    let mut issuer = Issuer {
        old,
        name,
        domain: domain_of(setup),
        now: Timestamp::now(),
        made: Certificates::default(),
    };
    if has_own_peer_certificates {
        let port = Port::of(old, setup, "peer-")?;
        issuer.for_peers(&port.signer, port.trust)?;
    } else if setup.has_peer_tls() {
        let signer = Identity::authority("etcd peer CA", issuer.now, issuer.now + NEW_CA_LIFE)?;
        issuer.for_peers(&signer, Bundle::default())?;
    }
    if setup.has_client_tls() {
        issuer.for_clients(&Port::of(old, setup, "")?, setup)?;
    }
    issuer.made.notes.push(
        "the new certificates last as long as their CA, and nothing renews them. To change that, \
         move spec.TLS to certManager or auto afterwards"
            .into(),
    );
    Ok(issuer.made)
}

/// The Kubernetes cluster's DNS domain, as the old members' URLs have it.
fn domain_of(setup: &Setup) -> String {
    let urls = setup
        .flag("initial-advertise-peer-urls")
        .unwrap_or_default();
    let rest = urls.split_once(".svc.").map(|(_, rest)| rest);
    let domain = rest.and_then(|rest| rest.split([':', ',']).next());
    domain.unwrap_or("cluster.local").to_owned()
}

impl Port {
    fn of(old: &Old, setup: &Setup, prefix: &str) -> anyhow::Result<Self> {
        let read = |flag: &str| {
            let flag = format!("{prefix}{flag}");
            let file = setup.file_of(&flag).with_context(|| {
                format!(
                    "the file of etcd's --{flag} is in no Secret. Write an EtcdCluster with \
                     spec.TLS and spec.takeOver, and run this again with its --name"
                )
            })?;
            Bundle::read(file).with_context(|| format!("the file of etcd's --{flag}"))
        };
        let chain = read("cert-file")?;
        let trust = match setup.flag(&format!("{prefix}trusted-ca-file")) {
            Some(_) => read("trusted-ca-file")?,
            None => Bundle::default(),
        };
        let Some(signer) = signer_of(old, &chain) else {
            bail!(
                "no Secret in this namespace has the key of the CA that signed etcd's \
                 --{prefix}cert-file. Put that CA's certificate and key in one. Or write an \
                 EtcdCluster with spec.TLS and spec.takeOver, and run this again with its --name"
            );
        };
        Ok(Self {
            chain,
            signer,
            trust,
        })
    }

    /// The signer, and the intermediates above it.
    fn authorities(&self) -> Bundle {
        self.signer
            .chain()
            .clone()
            .with(&Bundle(self.chain.0[1..].to_vec()))
    }
}

fn signer_of(old: &Old, chain: &Bundle) -> Option<Identity> {
    let leaf = chain.0.first()?;
    old.secrets.values().find_map(|entries| {
        let bundles = entries.values().filter_map(|pem| Bundle::read(pem).ok());
        let mut certificates = bundles.flat_map(|bundle| bundle.0);
        let authority = certificates.find(|certificate| leaf.is_signed_by(certificate))?;
        let mut keys = entries.values();
        keys.find_map(|key| Identity::new(Bundle(vec![authority.clone()]), key).ok())
    })
}

struct Issuer<'a> {
    old: &'a Old,
    name: &'a str,
    domain: String,
    now: Timestamp,
    made: Certificates,
}

impl Issuer<'_> {
    /// A name under `.svc`, with and without the domain.
    fn both_forms(&self, name: &str) -> [String; 2] {
        let short = format!("{name}.{}.svc", self.old.namespace());
        [format!("{short}.{}", self.domain), short]
    }

    fn for_peers(&mut self, signer: &Identity, trust: Bundle) -> anyhow::Result<()> {
        let mut names = BTreeSet::from(self.both_forms("*"));
        names.extend(self.both_forms(&format!("*.{}", self.name)));
        let identity = self.issue(signer, None, names)?;
        let secret = self.store("peer", &identity, &trust.with(signer.chain()));
        self.made.spec["static"]["member"]["peerSecret"] = json!(secret);
        Ok(())
    }

    fn for_clients(&mut self, port: &Port, setup: &Setup) -> anyhow::Result<()> {
        if port.trust.0.is_empty() {
            bail!(
                "its clients show no certificate, and with spec.TLS every client must. Give them \
                 certificates, and have the old members ask for those with --trusted-ca-file first"
            );
        }
        // With the old names, since clients go on dialling those.
        let mut names = port.chain.0[0].names();
        names.extend(["localhost", "127.0.0.1"].map(String::from));
        names.extend(self.both_forms(&format!("*.{}", self.name)));
        names.extend(self.both_forms(&names::client_service(self.name)));
        let server = self.issue(&port.signer, None, names)?;
        let server = server.followed_by(&Bundle(port.chain.0[1..].to_vec()));
        let secret = self.store(
            "server",
            &server,
            &port.trust.clone().with(port.signer.chain()),
        );
        self.made.spec["static"]["member"]["serverSecret"] = json!(secret);

        // Without a password, only a certificate can make the operator root.
        let user = setup.root_password().is_none().then_some(ROOT);
        let client = self.issue(&port.signer, user, [names::client_secret(self.name)].into())?;
        let secret = self.store("operator", &client, &port.authorities());
        self.made.spec["static"]["operatorSecret"] = json!(secret);
        Ok(())
    }

    fn issue(
        &self,
        signer: &Identity,
        user: Option<&str>,
        names: BTreeSet<String>,
    ) -> anyhow::Result<Identity> {
        let request = Request {
            common_name: user.map(str::to_owned),
            names,
            purposes: vec![Purpose::Server, Purpose::Client],
        };
        Ok(signer.issue(&request, self.now, Timestamp::MAX)?)
    }

    /// Returns the Secret's name.
    fn store(&mut self, holder: &str, identity: &Identity, trust: &Bundle) -> String {
        let name = format!("{}-{holder}-tls", self.name);
        let values = [
            identity.chain().pem(),
            identity.key_pem().to_owned(),
            trust.pem(),
        ];
        let entries = names::TLS_KEYS.into_iter().zip(values);
        self.made.secrets.push(manifest::secret(&name, entries));
        name
    }
}
