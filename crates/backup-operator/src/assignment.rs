//! Shares out the backups. Pure, so replicas that see the same things agree without talking.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use etcd_operator_runtime::queue::Key;
use sha2::{Digest, Sha256};

/// The replica that likes this best, by a measure that does not depend on which others there are
/// (rendezvous hashing). Replicas of two releases work side by side during an upgrade, so the
/// measure never changes.
pub fn favourite<'a>(
    what: &str,
    replicas: impl IntoIterator<Item = &'a String>,
) -> Option<&'a String> {
    replicas
        .into_iter()
        .max_by_key(|replica| <[u8; 32]>::from(Sha256::digest(format!("{what} {replica}"))))
}

/// Gives each backup to its favourite among the replicas that have room. No two replicas' shares
/// differ by more than one.
pub fn share_out(mut backups: Vec<Key>, replicas: &BTreeSet<String>) -> HashMap<Key, &String> {
    backups.sort_by(|one, other| (&one.namespace, &one.name).cmp(&(&other.namespace, &other.name)));
    let even_load = backups.len() / replicas.len().max(1);
    // This many replicas may still take one more than that.
    let mut spare = backups.len() - even_load * replicas.len();
    let mut loads = BTreeMap::<&String, usize>::new();
    let mut shares = HashMap::new();
    for backup in backups {
        let most = if spare > 0 { even_load + 1 } else { even_load };
        let with_room = replicas
            .iter()
            .filter(|replica| loads.get(replica).copied().unwrap_or(0) < most);
        let name = format!("{}/{}", backup.namespace, backup.name);
        let Some(replica) = favourite(&name, with_room) else {
            continue;
        };
        let load = loads.entry(replica).or_default();
        *load += 1;
        if *load > even_load {
            spare -= 1;
        }
        shares.insert(backup, replica);
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replicas(count: usize) -> BTreeSet<String> {
        (0..count).map(|nth| format!("replica-{nth}")).collect()
    }

    fn backups(count: usize) -> Vec<Key> {
        let backup = |nth| Key {
            namespace: "a".into(),
            name: format!("b{nth}"),
        };
        (0..count).map(backup).collect()
    }

    #[test]
    fn every_release_has_the_same_favourites() {
        let replicas = ["a", "b", "c"].map(String::from);
        let favourites =
            ["1", "2", "3", "4", "5", "6"].map(|what| favourite(what, &replicas).unwrap().as_str());
        assert_eq!(favourites.concat(), "bccbbb");
    }

    #[test]
    fn shares_are_even() {
        for (count, among) in [(0, 2), (1, 3), (5, 4), (200, 1), (200, 4), (203, 7)] {
            let all = replicas(among);
            let shares = share_out(backups(count), &all);
            let load_of = |replica| shares.values().filter(|owner| **owner == replica).count();
            let loads: Vec<_> = all.iter().map(load_of).collect();
            assert_eq!(loads.iter().sum::<usize>(), count);
            let spread = loads.iter().max().unwrap() - loads.iter().min().unwrap();
            assert!(spread <= 1, "{loads:?}");
        }
    }

    #[test]
    fn a_new_replica_moves_few_backups() {
        let four = replicas(4);
        let five = replicas(5);
        let before = share_out(backups(200), &four);
        let after = share_out(backups(200), &five);
        let moved = before
            .iter()
            .filter(|(backup, replica)| after[backup] != **replica);
        assert!(moved.count() < 70);
    }

    #[test]
    fn without_replicas_nothing_is_assigned() {
        assert!(share_out(backups(3), &replicas(0)).is_empty());
    }
}
