//! Answers the questions that need nothing but the past.

use std::collections::BTreeSet;

use etcd_operator_database::{Entry, Keyspace, Scope};
use etcd_operator_store::Target;
use jiff::{SignedDuration, Timestamp};

use crate::{
    error::Error,
    history::History,
    protocol::{
        Action, DifferenceRow, KeyRow, Listener, Question, Reply, Row, TreeShape, lease_name,
    },
    source::Source,
    text::Text,
    usage::Usage,
};

/// How far back writes are counted, where the question names no point.
const RECENT: SignedDuration = SignedDuration::from_mins(5);

impl Source<'_> {
    /// Replies with all but the closing [`Reply::Done`].
    pub async fn answer(
        &self,
        question: Question,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        match question {
            Question::History {
                scope,
                since,
                with_values,
            } => {
                let history = History::new(scope, since, with_values);
                history.tell(self, listener).await
            }
            Question::Get {
                scope,
                at,
                with_values,
            } => {
                let keyspace = self.announced_keys(at, scope, listener).await?;
                tell_keys(&keyspace, with_values, listener)
            }
            Question::Diff {
                scope,
                from,
                to,
                with_values,
            } => {
                let from = self.no_earlier_than_backup(from)?;
                let old = self.announced_keys(from, scope.clone(), listener).await?;
                let new = self.announced_keys(to, scope, listener).await?;
                tell_differences(&old, &new, with_values, listener)
            }
            Question::Top { shape, since } => self.tell_usage(shape, since, listener).await,
            Question::Undo { .. } => {
                Err(std::io::Error::other("an undo needs a running cluster").into())
            }
        }
    }

    /// The start of a span. "What changed since yesterday" has an answer even if the backup began
    /// this morning, and the point that is told shows where it starts.
    fn no_earlier_than_backup(&self, target: Target) -> Result<Target, Error> {
        let (Self::Backup(backup), Target::Time(_)) = (self, target) else {
            return Ok(target);
        };
        let lineage = backup.lineage()?;
        let start = lineage.and_then(|lineage| lineage.start_after(target));
        Ok(start.map_or(target, |start| Target::Time(start.time)))
    }

    /// The keys at a point, after telling which point that came to.
    async fn announced_keys(
        &self,
        target: Target,
        scope: Scope,
        listener: &mut dyn Listener,
    ) -> Result<Keyspace, Error> {
        let state = self.state_at(target, scope, listener).await?;
        listener.reply(Reply::Point(state.point()))?;
        Ok(state.keyspace)
    }

    async fn tell_usage(
        &self,
        shape: TreeShape,
        since: Option<Target>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        let scope = Scope::Prefixes(vec![shape.prefix.clone().into()]);
        let mut usage = Usage::new(shape);
        let mut since_time = None;
        if let Some(since) = since {
            let since = self.no_earlier_than_backup(since)?;
            let earlier = self.state_at(since, scope.clone(), listener).await?;
            listener.reply(Reply::Point(earlier.point()))?;
            for (key, entry) in earlier.keyspace.entries() {
                usage.add_earlier_key(key, entry.stored_bytes());
            }
            usage.shows_growth = true;
            since_time = earlier.time;
        }
        let latest = self.announced_keys(Target::Latest, scope, listener).await?;
        for (key, entry) in latest.entries() {
            usage.add_key(key, entry.stored_bytes());
        }
        drop(latest);
        self.count_writes(&mut usage, since_time, listener).await?;

        for row in usage.rows() {
            listener.reply(Reply::Row(Row::Usage(row)))?;
        }
        Ok(())
    }

    /// Counts those in the latest log, if there is one, as far back as it goes.
    async fn count_writes(
        &self,
        usage: &mut Usage,
        since: Option<Timestamp>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        let Self::Backup(backup) = self else {
            return Ok(());
        };
        let Some(lineage) = backup.lineage()? else {
            return Ok(());
        };
        let furthest = lineage.furthest();
        let Some(log) = furthest.log() else {
            return Ok(());
        };
        let since = since.unwrap_or(lineage.end().time - RECENT);
        let mut bases = lineage.dated().filter(|entry| entry.log() == Some(log));
        let first = bases.clone().next().unwrap_or(furthest);
        let base = bases.rfind(|entry| entry.start.time <= since);
        let start = base.unwrap_or(first).start;

        let chain = backup.store.chain(log, start, Target::Latest).await?;
        let from = since.max(start.time);
        backup
            .play(&chain, Target::Latest, listener, |revision, _listener| {
                if revision.received_at > from.as_millisecond() {
                    for change in &revision.changes {
                        usage.add_write(&change.key);
                    }
                }
                Ok(())
            })
            .await?;
        let watched = chain.end.time.duration_since(from);
        usage.watched_seconds = Some(watched.as_secs_f64().max(1.0));
        Ok(())
    }
}

fn tell_keys(
    keyspace: &Keyspace,
    with_values: bool,
    listener: &mut dyn Listener,
) -> Result<(), Error> {
    for (key, entry) in keyspace.entries() {
        let row = KeyRow {
            key: Text::of(key),
            create_revision: entry.create_revision,
            mod_revision: entry.mod_revision,
            version: entry.version,
            lease: lease_name(entry.lease),
            value: value_of(keyspace, with_values.then_some(entry))?,
        };
        listener.reply(Reply::Row(Row::Key(row)))?;
    }
    Ok(())
}

/// By value, since a key that was put again as it was has not changed, and two histories can give
/// one revision to different values.
fn tell_differences(
    old: &Keyspace,
    new: &Keyspace,
    with_values: bool,
    listener: &mut dyn Listener,
) -> Result<(), Error> {
    let entries = old.entries().chain(new.entries());
    let keys: BTreeSet<_> = entries.map(|(key, _entry)| key).collect();
    for key in keys {
        let before = value_of(old, old.get(key))?;
        let after = value_of(new, new.get(key))?;
        let action = match (&before, &after) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            _ if before != after => Action::Update,
            _ => continue,
        };
        let row = DifferenceRow {
            action,
            key: Text::of(key),
            before: before.filter(|_| with_values),
            after: after.filter(|_| with_values),
        };
        listener.reply(Reply::Row(Row::Difference(row)))?;
    }
    Ok(())
}

fn value_of(keyspace: &Keyspace, entry: Option<&Entry>) -> Result<Option<Text>, Error> {
    let Some(entry) = entry else {
        return Ok(None);
    };
    Ok(Some(Text(keyspace.value(entry)?)))
}
