use std::{io::Write, time::Duration};

use crate::{Error, Fingerprint, Object, Verifier};

const SILENCE_LIMIT: Duration = Duration::from_secs(60);

impl Object {
    /// Checks the snapshot against its own checksum, and against its manifest if it has one.
    pub async fn download(&self, into: &mut impl Write) -> Result<Fingerprint, Error> {
        let manifest = self.manifest().await?;
        let found = self.client.get_object().bucket(&self.bucket).key(&self.key).send().await;
        let mut body = found.map_err(|error| Error::from_sdk(&self.path, error))?.body;
        let mut verifier = Verifier::default();
        loop {
            let next = tokio::time::timeout(SILENCE_LIMIT, body.try_next()).await;
            let next = next.map_err(|late| Error::unavailable(&self.path, &late))?;
            let Some(chunk) = next.map_err(|error| Error::unavailable(&self.path, &error))? else { break };
            verifier.update(&chunk);
            into.write_all(&chunk)?;
        }
        let fingerprint = verifier.finish()?;
        match manifest.is_some_and(|manifest| manifest.sha256 != fingerprint.sha256) {
            true => Err(Error::Replaced(self.path.clone())),
            false => Ok(fingerprint),
        }
    }
}
