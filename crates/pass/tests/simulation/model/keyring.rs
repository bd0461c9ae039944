//! The certificates that members mount, read as etcd would read the files.

use std::{collections::BTreeMap, sync::Mutex};

use etcd_operator_pass::secret_layout::Holder;
use etcd_operator_pki::Bundle;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;

/// One version of the Secret.
pub struct Keyring {
    version: u64,
    chains: BTreeMap<Holder, Bundle>,
    cas: BTreeMap<Holder, Bundle>,
    /// By the other keyring's version and the holder: until when this one accepts that certificate.
    /// Signatures are too slow to check at every tick.
    accepted_until: Mutex<BTreeMap<(u64, Holder), Timestamp>>,
}

impl Keyring {
    pub fn read(secret: &Secret, version: u64) -> Self {
        let bundle = |key: &str| Bundle::read(&secret.data.as_ref().unwrap()[key].0).unwrap();
        Self {
            version,
            chains: Holder::ALL
                .map(|holder| (holder, bundle(holder.keys().certificate)))
                .into(),
            cas: Holder::ALL
                .map(|holder| (holder, bundle(holder.keys().trust)))
                .into(),
            accepted_until: Mutex::default(),
        }
    }

    pub fn chain(&self, holder: Holder) -> &Bundle {
        &self.chains[&holder]
    }

    pub fn cas(&self, holder: Holder) -> &Bundle {
        &self.cas[&holder]
    }

    /// Whether one who trusts this keyring's CAs accepts that holder's certificate from the other.
    pub fn accepts(&self, other: &Self, holder: Holder, now: Timestamp) -> bool {
        let work_out = || {
            let chain = other.chain(holder);
            let anchors = self.cas(holder.verifier()).anchors_of(chain);
            let last_anchor = anchors.0.iter().map(|anchor| anchor.not_after()).max();
            last_anchor
                .unwrap_or(Timestamp::MIN)
                .min(chain.0[0].not_after())
        };
        let mut known = self.accepted_until.lock().unwrap();
        now <= *known
            .entry((other.version, holder))
            .or_insert_with(work_out)
    }
}
