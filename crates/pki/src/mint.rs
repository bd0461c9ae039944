//! All that needs secure randomness, behind one trait, so that code which decides can stay pure.

use std::hash::RandomState;

use jiff::Timestamp;

use crate::{
    certificate::Certificate,
    error::Error,
    identity::Identity,
    issue::{Request, random_text},
};

/// Makes keys, certificates and passwords.
pub trait Mint {
    /// As [`random_text`].
    fn random_text(&self, bytes: usize) -> String;

    /// As [`Identity::authority`].
    fn authority(&self, name: &str, now: Timestamp, until: Timestamp) -> Result<Identity, Error>;

    /// As [`Identity::issue`].
    fn issue(
        &self,
        signer: &Identity,
        request: &Request,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Identity, Error>;

    /// As [`Identity::vouch_for`].
    fn vouch_for(
        &self,
        signer: &Identity,
        successor: &Identity,
        now: Timestamp,
    ) -> Result<Certificate, Error>;

    /// A hasher with a secret key, so that a digest of passwords says nothing of them.
    fn hasher(&self) -> &RandomState;
}

/// Draws on the system's secure source.
#[derive(Default)]
pub struct SystemMint {
    hasher: RandomState,
}

impl Mint for SystemMint {
    fn random_text(&self, bytes: usize) -> String {
        random_text(bytes)
    }

    fn authority(&self, name: &str, now: Timestamp, until: Timestamp) -> Result<Identity, Error> {
        Identity::authority(name, now, until)
    }

    fn issue(
        &self,
        signer: &Identity,
        request: &Request,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Identity, Error> {
        signer.issue(request, now, until)
    }

    fn vouch_for(
        &self,
        signer: &Identity,
        successor: &Identity,
        now: Timestamp,
    ) -> Result<Certificate, Error> {
        signer.vouch_for(successor, now)
    }

    fn hasher(&self) -> &RandomState {
        &self.hasher
    }
}
