//! TLS and accounts: certificates that are short enough to be renewed, rotations, and users' changes.

use etcd_operator_api::{
    cluster::{AutoTls, EtcdClusterSpec, TlsPolicy},
    names::{self, ROTATE_CA_ANNOTATION},
};
use etcd_operator_pass::secret_layout::{authority_secret, keyring_secret};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde_json::json;

use crate::model::World;

/// The user's Secret with the password of the user `app`.
const PASSWORD_SECRET: &str = "app-password";

#[derive(Clone, Copy, Debug)]
enum Change {
    RotateCa,
    /// A CA that would outlast the new duration is replaced.
    ShortenCa,
    ToggleTls,
    NewPassword,
    ToggleUser,
    DeleteUsersSecret,
    DeleteClientSecret,
    /// The CAs, the members' certificates, or both.
    LoseCertificates,
}

/// The common ones are here twice.
const CHANGES: [Change; 11] = [
    Change::RotateCa,
    Change::RotateCa,
    Change::ShortenCa,
    Change::ToggleTls,
    Change::NewPassword,
    Change::NewPassword,
    Change::ToggleUser,
    Change::DeleteUsersSecret,
    Change::DeleteClientSecret,
    Change::LoseCertificates,
    Change::LoseCertificates,
];

impl World {
    pub(super) fn secure_cluster(&mut self) {
        let has_tls = self.chance(85);
        let has_auth = !has_tls || self.chance(60);
        self.change_password();
        self.edit_spec(|spec| {
            spec.tls = None;
            if has_tls {
                spec.tls = Some(short_lived_tls());
            }
            if has_auth {
                let auth = json!({"users": [{"name": "app", "passwordSecret": PASSWORD_SECRET}]});
                spec.auth = serde_json::from_value(auth).unwrap();
            }
        });
    }

    pub(super) fn disturb_security(&mut self) {
        let change = self.pick(&CHANGES);
        self.tell(format_args!("FAULT {change:?}"));
        match change {
            Change::LoseCertificates => self.lose_certificates(),
            // It would be consent to cut the members off.
            Change::RotateCa if !self.lost_secrets.is_empty() => {}
            Change::RotateCa => {
                let request = self.uid().to_string();
                self.annotate(ROTATE_CA_ANNOTATION, request);
            }
            Change::ShortenCa => self.edit_spec(|spec| {
                if let Some(auto) = auto_tls(spec) {
                    auto.ca_duration = Some("8760h".into());
                }
            }),
            Change::ToggleTls => self.edit_spec(|spec| match spec.tls {
                Some(_) => spec.tls = None,
                None => spec.tls = Some(short_lived_tls()),
            }),
            Change::NewPassword => self.change_password(),
            Change::ToggleUser => self.edit_spec(toggle_second_user),
            Change::DeleteUsersSecret => {
                let user = self.pick(&["root", "app", "cron"]);
                self.secrets
                    .remove(&names::user_secret(&self.desired.name, user));
            }
            Change::DeleteClientSecret => {
                self.secrets
                    .remove(&names::client_secret(&self.desired.name));
            }
        }
    }

    fn lose_certificates(&mut self) {
        let request = self.cluster().annotations().get(ROTATE_CA_ANNOTATION);
        let ledger = self.ledger.as_ref();
        if request != ledger.and_then(|ledger| ledger.header.answered_rotation.as_ref()) {
            return;
        }
        let both = [
            authority_secret(&self.desired.name),
            keyring_secret(&self.desired.name),
        ];
        for name in self.pick(&[&both[..1], &both[1..], &both[..]]) {
            self.lost_secrets.extend(self.secrets.remove_entry(name));
        }
        // Before any certificate can expire.
        self.secrets_return_at = self.clock + 120;
    }

    /// So that no renewal is due while the cluster must be silent.
    pub(super) fn lengthen_certificates(&mut self) {
        self.edit_spec(|spec| {
            if let Some(auto) = auto_tls(spec) {
                auto.leaves.duration = None;
            }
            if let Some(tls) = &mut spec.tls {
                tls.ca_overlap = Some("0s".into());
            }
        });
    }

    fn change_password(&mut self) {
        let password = ByteString(format!("password-{}\n", self.uid()).into_bytes());
        let mut secret = Secret::default();
        secret.metadata.name = Some(PASSWORD_SECRET.into());
        secret.data = Some([("password".to_owned(), password)].into());
        self.given_secrets = vec![secret];
    }
}

/// Renewed every quarter of an hour, which is longer than the operator ever sleeps here.
fn short_lived_tls() -> TlsPolicy {
    serde_json::from_value(json!({"auto": {"duration": "30m"}, "caOverlap": "5m"})).unwrap()
}

fn auto_tls(spec: &mut EtcdClusterSpec) -> Option<&mut AutoTls> {
    spec.tls.as_mut()?.auto.as_mut()
}

fn toggle_second_user(spec: &mut EtcdClusterSpec) {
    let Some(users) = spec.auth.as_mut().and_then(|auth| auth.users.as_mut()) else {
        return;
    };
    if users.len() > 1 {
        users.truncate(1);
    } else {
        users.push(serde_json::from_value(json!({"name": "cron"})).unwrap());
    }
}
