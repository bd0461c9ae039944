//! A pin keeps pruning off a path while a restore downloads from it, wherever the backup runs.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;

use crate::{Error, Store, layout};

/// A restore renews its pin, so one that is killed or hangs holds nothing for longer than this.
pub const PIN_LIFE: Duration = Duration::from_secs(600);
/// The first release's pins lived this long. One that is good for longer was written by a wrong clock.
const LONGEST_PIN_LIFE: Duration = Duration::from_secs(6 * 3600);
const MOST_PINS: usize = 1000;

impl Store {
    /// Keeps every object until the pin is deleted or expires. Returns the pin's key.
    pub async fn pin(&self, holder: &str, now: Timestamp) -> Result<String, Error> {
        let key = format!(
            "{}{}-{holder}",
            layout::pins_prefix(&self.key),
            (now + PIN_LIFE).as_second()
        );
        self.put(&key, "a restore is reading this backup\n".into())
            .await
            .map(|()| key)
    }

    /// Also deletes the pins that have expired.
    pub async fn is_pinned(&self, now: Timestamp) -> Result<bool, Error> {
        let prefix = layout::pins_prefix(&self.key);
        let keys: Vec<_> = match self
            .list(prefix.clone(), None)
            .take(MOST_PINS)
            .try_collect()
            .await
        {
            Err(Error::Refused { .. }) => vec![],
            keys => keys?,
        };
        let valid = now.as_second() + 1..=(now + LONGEST_PIN_LIFE).as_second();
        for key in keys {
            match key[prefix.len()..]
                .split_once('-')
                .and_then(|(until, _)| until.parse::<i64>().ok())
            {
                Some(until) if valid.contains(&until) => return Ok(true),
                Some(_) => self.delete(&key).await?,
                None => {}
            }
        }
        Ok(false)
    }
}
