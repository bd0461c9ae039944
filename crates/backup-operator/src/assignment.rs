//! Shares out the backups. Pure, so replicas that see the same things agree without talking.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use etcd_operator_runtime::queue::Key;
use sha2::{Digest, Sha256};

/// The replica that likes this best, by a measure that does not depend on which others there are.
/// Replicas of two releases work side by side during an upgrade, so the measure never changes.
pub fn favourite<'a>(
    what: &str,
    replicas: impl IntoIterator<Item = &'a String>,
) -> Option<&'a String> {
    replicas
        .into_iter()
        .max_by_key(|replica| <[u8; 32]>::from(Sha256::digest(format!("{what} {replica}"))))
}

/// Each to its favourite among those that have room. No two replicas' shares differ by more than one.
pub fn share_out(mut backups: Vec<Key>, replicas: &BTreeSet<String>) -> HashMap<Key, &String> {
    backups.sort_by(|one, other| (&one.namespace, &one.name).cmp(&(&other.namespace, &other.name)));
    let even = backups.len() / replicas.len().max(1);
    let (mut spare, mut loads) = (
        backups.len() - even * replicas.len(),
        BTreeMap::<&String, usize>::new(),
    );
    let place = |backup: Key| {
        let has_room = |replica: &&String| {
            loads.get(replica).copied().unwrap_or(0) < even + usize::from(spare > 0)
        };
        let replica = favourite(
            &format!("{}/{}", backup.namespace, backup.name),
            replicas.iter().filter(has_room),
        )?;
        let load = loads.entry(replica).or_default();
        *load += 1;
        spare -= usize::from(*load > even);
        Some((backup, replica))
    };
    backups.into_iter().filter_map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_release_has_the_same_favourites() {
        let replicas = ["a", "b", "c"].map(String::from);
        let favourites =
            ["1", "2", "3", "4", "5", "6"].map(|what| favourite(what, &replicas).unwrap().as_str());
        assert_eq!(favourites.concat(), "bccbbb");
    }

    #[test]
    fn shares_are_even_and_a_new_replica_moves_few() {
        let replicas = |count: usize| {
            (0..count)
                .map(|nth| format!("replica-{nth}"))
                .collect::<BTreeSet<_>>()
        };
        let backups = |count| {
            (0..count)
                .map(|nth| Key {
                    namespace: "a".into(),
                    name: format!("b{nth}"),
                })
                .collect::<Vec<_>>()
        };
        for (count, among) in [(0, 2), (1, 3), (5, 4), (200, 1), (200, 4), (203, 7)] {
            let all = replicas(among);
            let shares = share_out(backups(count), &all);
            let loads: Vec<_> = all
                .iter()
                .map(|replica| shares.values().filter(|it| **it == replica).count())
                .collect();
            assert_eq!(loads.iter().sum::<usize>(), count);
            assert!(
                loads.iter().max().unwrap() - loads.iter().min().unwrap() <= 1,
                "{loads:?}"
            );
        }
        let (four, five) = (replicas(4), replicas(5));
        let (before, after) = (
            share_out(backups(200), &four),
            share_out(backups(200), &five),
        );
        assert!(
            before
                .iter()
                .filter(|(backup, replica)| after[backup] != **replica)
                .count()
                < 70
        );
        assert!(share_out(backups(3), &replicas(0)).is_empty());
    }
}
