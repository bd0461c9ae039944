//! What `spec.storage.autoGrow` has raised. The spec belongs to the user, so this is in the ledger.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::digest;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Deserialize, Serialize};

use super::{clocks::elapsed, desired::Desired, member::Storage};

/// A volume holds the database, its copy during a defragmentation, a snapshot from the leader, and
/// the log.
pub const QUOTAS_PER_VOLUME: u64 = 4;

/// The sizes that are in force for as long as the spec asks for less.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Growth {
    /// Zero until the PVCs have been raised.
    pub claim_bytes: u64,
    /// Zero until the quota has been raised.
    pub quota_bytes: u64,
    /// The data when the quota was last raised, or else when `autoGrow` was set.
    pub measured: Measurement,
    /// The one before that.
    pub measured_before: Option<Measurement>,
}

/// How much data there was at one time.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Measurement {
    /// When.
    pub at: Timestamp,
    /// The part of the database file that was in use.
    pub bytes: u64,
}

impl Growth {
    /// When the data will be this large, at its pace between the last two measurements.
    pub fn expected_at(&self, bytes: u64) -> Option<Timestamp> {
        let before = self.measured_before?;
        let gained = self.measured.bytes.checked_sub(before.bytes)?;
        let missing = bytes.saturating_sub(self.measured.bytes);
        let took = elapsed(before.at, self.measured.at).as_secs();
        let seconds = (u128::from(took) * u128::from(missing)).checked_div(gained.into())?;
        let time_left = Duration::from_secs(seconds.try_into().ok()?);
        let expected = self.measured.at.checked_add(time_left).ok()?;
        Timestamp::from_second(expected.as_second()).ok()
    }
}

impl Desired {
    /// Takes the sizes that have been raised in place of the spec's.
    pub(super) fn grow(&mut self, growth: &Growth) {
        if let Some(Storage::Claim { bytes, .. }) = &mut self.storage {
            *bytes = growth.claim_bytes.max(*bytes);
        }
        if growth.quota_bytes > self.settings.quota_bytes() && !self.settings.has_quota_flag() {
            let quota = Quantity(growth.quota_bytes.to_string());
            Arc::make_mut(&mut self.settings).etcd.quota_backend_bytes = Some(quota);
            self.settings_digest = digest(&self.settings);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forecast_goes_on_at_the_last_pace_and_needs_data_that_has_grown() {
        let measured = |second, bytes| Measurement {
            at: Timestamp::constant(second, 0),
            bytes,
        };
        let mut growth = Growth {
            measured: measured(100, 300),
            ..Growth::default()
        };
        assert_eq!(growth.expected_at(1000), None);
        growth.measured_before = Some(measured(0, 200));
        assert_eq!(growth.expected_at(1000), Some(Timestamp::constant(800, 0)));
        growth.measured_before = Some(measured(0, 300));
        assert_eq!(growth.expected_at(1000), None);
    }
}
