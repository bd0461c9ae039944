//! A pin keeps pruning off a path while a restore downloads from it, wherever the backup runs.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;

use crate::{error::Error, layout, store::Store};

/// A restore renews its pin, so one that is killed or hangs holds nothing for longer than this.
pub const PIN_LIFE: Duration = Duration::from_secs(600);
/// The first release's pins lived this long. One that is good for longer was written by a wrong
/// clock.
const LONGEST_PIN_LIFE: Duration = Duration::from_secs(6 * 3600);
const MOST_PINS: usize = 1000;

impl Store {
    /// Keeps every object until the pin is deleted or expires. Returns the pin's key.
    pub async fn pin(&self, holder: &str, now: Timestamp) -> Result<String, Error> {
        let prefix = layout::pins_prefix(&self.key);
        let expiry = (now + PIN_LIFE).as_second();
        let key = format!("{prefix}{expiry}-{holder}");
        self.put(&key, "a restore is reading this backup\n".into())
            .await?;
        Ok(key)
    }

    /// Whether a restore is reading from the path. Also deletes the expired pins that it meets.
    pub async fn is_pinned(&self, now: Timestamp) -> Result<bool, Error> {
        let prefix = layout::pins_prefix(&self.key);
        let listing = self.list(prefix.clone(), None).take(MOST_PINS);
        let keys: Vec<_> = match listing.try_collect().await {
            Ok(keys) => keys,
            Err(Error::Refused { .. }) => vec![],
            Err(error) => return Err(error),
        };

        let earliest_valid = now.as_second() + 1;
        let latest_valid = (now + LONGEST_PIN_LIFE).as_second();
        for key in keys {
            let Some(expiry) = expiry_of(&key[prefix.len()..]) else {
                continue;
            };
            if (earliest_valid..=latest_valid).contains(&expiry) {
                return Ok(true);
            }
            self.delete(&key).await?;
        }
        Ok(false)
    }
}

/// In seconds since 1970. `None` if this is no pin's name.
fn expiry_of(file: &str) -> Option<i64> {
    let (expiry, _holder) = file.split_once('-')?;
    expiry.parse().ok()
}
