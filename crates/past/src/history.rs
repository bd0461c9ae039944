//! Tells each change to some keys, from the logs and, where there is none, from the snapshots.

use etcd_operator_database::{Scope, Snapshot};
use etcd_operator_etcd::{Change, Revision};
use etcd_operator_store::{Entry, Lineage, Position, Target, segment};
use jiff::Timestamp;

use crate::{
    backup::Backup,
    error::Error,
    protocol::{Action, ChangeRow, Listener, Reply, Row, lease_name},
    source::Source,
    text::Text,
};

/// From this many deletions in one revision on, they share a row.
const MASS_DELETION: usize = 3;

/// A history that is being told.
pub struct History {
    scope: Scope,
    since: Option<Target>,
    with_values: bool,
    /// Every change up to this revision has been told, or was not asked for.
    reached: i64,
}

/// When a revision was made.
#[derive(Clone, Copy)]
enum When {
    At(Timestamp),
    By(Timestamp),
    Unknown,
}

impl History {
    pub fn new(scope: Scope, since: Option<Target>, with_values: bool) -> Self {
        Self {
            scope,
            since,
            with_values,
            reached: 0,
        }
    }

    /// Replies with a row for each change, oldest first.
    pub async fn tell(
        mut self,
        source: &Source<'_>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        let backup = match source {
            Source::File(file) => return self.tell_lone_snapshot(&file.snapshot()?, listener),
            Source::Backup(backup) => backup,
        };
        if let Some(lineage) = backup.lineage()? {
            return self.tell_lineage(backup, lineage, listener).await;
        }
        let snapshot = backup.download(&backup.store.key, listener).await?;
        self.tell_lone_snapshot(&snapshot, listener)
    }

    fn tell_lone_snapshot(
        &mut self,
        snapshot: &Snapshot,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        if let Some(Target::Time(_)) = self.since {
            return Err(Error::NoTimes);
        }
        self.tell_snapshot(snapshot, When::Unknown, listener)
    }

    async fn tell_lineage(
        &mut self,
        backup: &Backup<'_>,
        lineage: &Lineage,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        let mut snapshots = &lineage.snapshots[..];
        // Of the snapshots before `since`, only the last one's log is of interest.
        if let Some(index) = snapshots.iter().rposition(|entry| self.is_past(entry)) {
            snapshots = &snapshots[index..];
            self.reached = snapshots[0].start.revision;
        }
        let mut history = snapshots[0].history;
        let mut whole_log = None;
        for entry in snapshots {
            if std::mem::replace(&mut history, entry.history) != entry.history {
                self.begin_history(entry, listener)?;
            }
            let bound = entry.bound();
            if !self.is_past(entry) && bound.revision > self.reached {
                let snapshot = backup.download(&entry.key, listener).await?;
                self.tell_snapshot(&snapshot, When::By(bound.time), listener)?;
            }
            if let Some(log) = entry.log()
                && whole_log != Some(log)
            {
                let is_whole = self.tell_log(backup, log, bound.time, listener).await?;
                whole_log = is_whole.then_some(log);
            }
        }
        Ok(())
    }

    fn is_past(&self, entry: &Entry) -> bool {
        self.since
            .is_some_and(|since| since.includes(entry.bound()))
    }

    fn begin_history(&mut self, first: &Entry, listener: &mut dyn Listener) -> Result<(), Error> {
        // Where the revision was not bumped, those that follow have been given out before.
        self.reached = self.reached.min(first.start.revision);
        let time = first.start.time;
        tell_gap(
            format!("the cluster was restored or recovered, and backed up again from {time:.0}"),
            listener,
        )
    }

    /// Returns whether the log was read to its end.
    async fn tell_log(
        &mut self,
        backup: &Backup<'_>,
        log: &str,
        time: Timestamp,
        listener: &mut dyn Listener,
    ) -> Result<bool, Error> {
        let revision = self.reached;
        let start = Position { revision, time };
        let chain = backup.store.chain(log, start, Target::Latest).await?;
        let tell = |revision: &Revision, listener: &mut dyn Listener| {
            let position = segment::position(revision);
            self.reached = position.revision;
            if self.since.is_some_and(|since| since.includes(position)) {
                return Ok(());
            }
            let when = match revision.late_since {
                Some(_) => When::By(position.time),
                None => When::At(position.time),
            };
            self.tell_revision(revision, when, listener)
        };
        backup.play(&chain, Target::Latest, listener, tell).await?;
        if chain.is_broken {
            let gap = format!("the log lacks a segment after revision {}", self.reached);
            tell_gap(gap, listener)?;
        }
        Ok(!chain.is_broken)
    }

    fn tell_snapshot(
        &mut self,
        snapshot: &Snapshot,
        when: When,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        if let Some(Target::Revision(since)) = self.since {
            self.reached = self.reached.max(since);
        }
        let oldest = snapshot.oldest_revision();
        if oldest > self.reached.max(1) {
            let gap = format!(
                "of the changes up to revision {oldest}, only each key's last put is left, and no \
                 deletion"
            );
            tell_gap(gap, listener)?;
        }
        let mut pending = Revision::default();
        let newest = snapshot.for_each_record(|record| {
            if record.revision() <= self.reached {
                return Ok::<_, Error>(());
            }
            if record.revision() != pending.number {
                self.tell_revision(&std::mem::take(&mut pending), when, listener)?;
                pending.number = record.revision();
            }
            pending.changes.push(Change {
                key: record.key().clone(),
                value: record.value().cloned(),
                lease: record.lease(),
            });
            Ok(())
        })?;
        self.tell_revision(&pending, when, listener)?;
        self.reached = self.reached.max(newest);
        Ok(())
    }

    fn tell_revision(
        &self,
        revision: &Revision,
        when: When,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        for row in self.rows(revision, when) {
            listener.reply(Reply::Row(Row::Change(row)))?;
        }
        Ok(())
    }

    /// In the order of the changes. A mass deletion stands where its first key does.
    fn rows(&self, revision: &Revision, when: When) -> Vec<ChangeRow> {
        let is_deletion = |change: &&Change| change.value.is_none();
        let all_changes = revision.changes.iter();
        let deleted_in_revision = all_changes.clone().filter(is_deletion).count();
        let changes = all_changes.filter(|change| self.scope.contains(&change.key));
        let deletions: Vec<_> = changes.clone().filter(is_deletion).collect();

        let mut rows = Vec::new();
        for change in changes {
            let mut row = ChangeRow {
                deleted_in_revision,
                ..self.row(revision.number, when, change)
            };
            if is_deletion(&change) && deletions.len() >= MASS_DELETION {
                if !std::ptr::eq(change, deletions[0]) {
                    continue;
                }
                row.key = Text::of(common_prefix(&deletions));
                row.count = deletions.len();
            }
            rows.push(row);
        }
        rows
    }

    fn row(&self, revision: i64, when: When, change: &Change) -> ChangeRow {
        let value = change.value.as_ref();
        let shown_value = value.filter(|_| self.with_values);
        ChangeRow {
            revision,
            time: match when {
                When::At(time) | When::By(time) if time != Timestamp::UNIX_EPOCH => Some(time),
                _ => None,
            },
            is_time_exact: matches!(when, When::At(_)),
            action: value.map_or(Action::Delete, |_| Action::Put),
            // Copies, since the originals would keep their whole segment in memory.
            key: Text::of(&change.key),
            value: shown_value.map(|value| Text::of(value)),
            count: 1,
            deleted_in_revision: 0,
            bytes: value.map(|value| value.len()),
            lease: lease_name(change.lease),
        }
    }
}

fn tell_gap(message: String, listener: &mut dyn Listener) -> Result<(), Error> {
    Ok(listener.reply(Reply::Row(Row::Gap { message }))?)
}

fn common_prefix<'a>(changes: &[&'a Change]) -> &'a [u8] {
    let mut prefix = &changes[0].key[..];
    for change in changes {
        let pairs = prefix.iter().zip(&change.key);
        prefix = &prefix[..pairs.take_while(|(one, other)| one == other).count()];
    }
    prefix
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row as its action, its key, its count and the revision's deletions.
    fn rows(scope: Scope) -> Vec<String> {
        let change = |key: &'static str, value: Option<&'static str>| Change {
            key: key.into(),
            value: value.map(Into::into),
            lease: 0,
        };
        let mut revision = Revision::default();
        for key in ["/app/a", "/app/b", "/app/c", "/other"] {
            revision.changes.push(change(key, None));
        }
        revision.changes.push(change("/app/b", Some("secret")));
        let rows = History::new(scope, None, false).rows(&revision, When::Unknown);
        assert!(rows.iter().all(|row| row.value.is_none()));
        let describe = |row: ChangeRow| {
            let all = row.deleted_in_revision;
            format!("{:?} {} {}/{all}", row.action, row.key, row.count)
        };
        rows.into_iter().map(describe).collect()
    }

    #[test]
    fn a_mass_deletion_is_one_row_and_one_key_knows_that_it_was_part_of_it() {
        assert_eq!(
            rows(Scope::Prefixes(vec![b"/a".into()])),
            ["Delete /app/ 3/4", "Put /app/b 1/4"]
        );
        assert_eq!(rows(Scope::Key(b"/app/a".into())), ["Delete /app/a 1/4"]);
    }
}
