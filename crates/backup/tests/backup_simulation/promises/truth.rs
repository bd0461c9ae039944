//! Questions about the clusters' true past, for the other checks.

use crate::{etcd::Point, world::State};

impl State {
    /// Fails the schedule if a restore has given data that its cluster never had.
    pub fn ensure_true(&mut self, point: Point) {
        if !self.lives[point.life].has_held(point) {
            self.fail(format!(
                "a restore gives {point:?}, which that cluster has never held"
            ));
        }
    }

    /// Whether a person has asked to delete a lineage of this life, and so may have taken what that
    /// inherited.
    pub(super) fn is_doomed(&self, life: usize) -> bool {
        self.condemned
            .iter()
            .any(|lineage| self.bucket.lives.get(lineage) == Some(&life))
    }

    /// At any remove. A life counts as its own ancestor.
    pub(super) fn has_been_restored_from(&self, life: usize, ancestor: usize) -> bool {
        let mut ancestors = vec![life];
        for index in 0..self.lives.len() {
            let Some(&child) = ancestors.get(index) else {
                break;
            };
            let mut parents = self.lives[child].parents.clone();
            parents.retain(|parent| !ancestors.contains(parent));
            ancestors.extend(parents);
        }
        ancestors.contains(&ancestor)
    }

    /// Whether `other` is unrelated to `life`, and was on the path before that was founded. It may
    /// then be the data that a disaster took.
    pub(super) fn is_older_stranger(&self, other: usize, life: usize) -> bool {
        let first_stored_at = self.lives[other].first_stored_at;
        let is_older = first_stored_at.is_some_and(|at| at <= self.lives[life].founded_at);
        let is_related =
            self.has_been_restored_from(life, other) || self.has_been_restored_from(other, life);
        is_older && !is_related
    }
}
