//! How much data there is, and how much room.

use super::View;
use crate::model::QUOTAS_PER_VOLUME;

/// Lasts through a look and a rolling restart, at 10 MB a second.
const LEAST_RESERVE: u64 = 512 << 20;

impl View<'_> {
    /// The most that any member's database holds. `None` if none answers.
    pub fn data_bytes(&self) -> Option<u64> {
        let reports = self.members.iter().filter_map(|member| member.report);
        reports.map(|report| report.status.db_bytes_in_use).max()
    }

    /// The size of the smallest voter's volume. `None` unless each has a PVC that is bound.
    pub fn volume_bytes(&self) -> Option<u64> {
        self.voters()
            .map(|voter| voter.claim?.capacity_bytes)
            .min()?
    }

    /// Whether a volume of this size can fill before the quota is reached. A defragmentation needs
    /// room for two copies of the database.
    pub fn quota_overfills(&self, volume_bytes: u64) -> bool {
        volume_bytes / 2 < self.want.settings.quota_bytes()
    }

    /// The largest quota that `autoGrow` may set. `None` if it is off.
    pub fn largest_quota(&self) -> Option<u64> {
        let largest_volume = self.want.grow_up_to?.max(self.volume_bytes().unwrap_or(0));
        Some((largest_volume / QUOTAS_PER_VOLUME).max(self.want.settings.quota_bytes()))
    }

    /// Whether the room that is left is needed for the time that growing takes. That time is the
    /// same for any quota, so a small one gives more than half of itself.
    pub(crate) fn is_time_to_grow(&self) -> bool {
        let quota = self.want.settings.quota_bytes();
        let reserve = LEAST_RESERVE.clamp(quota / 2, quota - quota / 4);
        self.data_bytes()
            .is_some_and(|bytes| bytes + reserve >= quota)
    }

    /// Whether the data takes half of the quota.
    pub fn is_half_full(&self) -> bool {
        let quota = self.want.settings.quota_bytes();
        self.data_bytes().is_some_and(|bytes| bytes >= quota / 2)
    }
}
