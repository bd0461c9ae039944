//! Runs the machine: starts the tasks that it orders, and tells it how each has ended.

use std::task::{Context, Poll};

use etcd_operator_api::EtcdBackup;
use futures::{FutureExt, channel::oneshot, future::BoxFuture};

use crate::{
    Job, Signals, SnapshotSource, World,
    machine::{Chore, ChoreOutcome, Event, Machine, Task, Timers},
    tasks::Tasks,
};

/// How a task has ended. The member that a snapshot has been prepared on is the worker's to keep.
enum Ended {
    Event(Event),
    Prepared(Box<dyn SnapshotSource>),
}

type Lane<'a> = Option<BoxFuture<'a, Ended>>;

/// What is under way.
struct Worker<'a> {
    tasks: Tasks<'a>,
    chore: Lane<'a>,
    read: Lane<'a>,
    write: Lane<'a>,
    status: Lane<'a>,
    signals: Lane<'a>,
    source: Option<Box<dyn SnapshotSource>>,
    /// Dropping it cancels the upload.
    upload: Option<oneshot::Sender<()>>,
}

/// Does all that one version of an EtcdBackup needs, until that is finished or the signals say to stop.
pub async fn run(world: &dyn World, backup: &EtcdBackup, job: &Job, signals: Signals) {
    let mut machine = Machine::new(backup.clone(), job.clone(), signals);
    let mut worker = Worker {
        tasks: Tasks { world, backup, job },
        chore: None,
        read: None,
        write: None,
        status: None,
        signals: None,
        source: None,
        upload: None,
    };
    loop {
        let mut timers = Timers::at(world.now());
        let pressure = world.account(machine.queued_bytes());
        for task in machine.next(&mut timers, pressure) {
            worker.start(task);
        }
        world.account(machine.queued_bytes());
        if !machine.needs_source() {
            worker.source = None;
        }
        if machine.is_finished() {
            return;
        }
        worker
            .signals
            .get_or_insert_with(|| event(world.next_signals().map(Event::Signals)));
        let mut timer = timers
            .wake_at
            .map(|deadline| world.sleep(deadline.saturating_sub(timers.now.uptime)));
        let next = std::future::poll_fn(|context| match worker.poll(context) {
            Poll::Ready(ended) => Poll::Ready(Some(ended)),
            Poll::Pending => timer.as_mut().map_or(Poll::Pending, |timer| {
                timer.poll_unpin(context).map(|()| None)
            }),
        });
        match next.await {
            Some(Ended::Event(event)) => machine.apply(event, world.now()),
            Some(Ended::Prepared(source)) => {
                machine.apply(
                    Event::ChoreEnded(ChoreOutcome::Prepared(Ok(source.facts()))),
                    world.now(),
                );
                worker.source = Some(source);
            }
            None => {}
        }
    }
}

fn event<'a>(task: impl Future<Output = Event> + Send + 'a) -> BoxFuture<'a, Ended> {
    task.map(Ended::Event).boxed()
}

fn chore<'a>(task: impl Future<Output = ChoreOutcome> + Send + 'a) -> BoxFuture<'a, Ended> {
    event(task.map(Event::ChoreEnded))
}

impl<'a> Worker<'a> {
    fn start(&mut self, task: Task) {
        let Tasks { world, .. } = self.tasks;
        match task {
            Task::Chore(order) => self.chore = Some(self.start_chore(order)),
            Task::CancelChore => {
                if self.upload.take().is_none() {
                    self.chore = None;
                }
            }
            Task::Read(order) => {
                self.read = Some(event(world.read_changes(order).map(Event::Read)))
            }
            Task::HangUp => {
                self.read = None;
                world.hang_up();
            }
            Task::Write(write) => {
                self.write = Some(event(self.tasks.write_log(write).map(Event::Written)))
            }
            Task::WriteStatus(status) => {
                let write =
                    async move { world.may_write() && world.write_status(&status).await.is_ok() };
                self.status = Some(event(write.map(Event::StatusWritten)));
            }
            Task::Notify(notice) => world.notify(notice),
        }
    }

    fn start_chore(&mut self, order: Chore) -> BoxFuture<'a, Ended> {
        let tasks = self.tasks;
        self.upload = None;
        match order {
            Chore::Look(order) => chore(
                tasks
                    .bounded(tasks.look(*order).boxed())
                    .map(ChoreOutcome::Looked),
            ),
            Chore::Glance => chore(
                tasks
                    .bounded(tasks.glance().boxed())
                    .map(ChoreOutcome::Glanced),
            ),
            Chore::Prepare => {
                let failed =
                    |error| Ended::Event(Event::ChoreEnded(ChoreOutcome::Prepared(Err(error))));
                tasks
                    .world
                    .snapshot_source()
                    .map(move |source| source.map_or_else(failed, Ended::Prepared))
                    .boxed()
            }
            Chore::Upload(order) => {
                let source = self
                    .source
                    .take()
                    .expect("an upload follows its preparation");
                let (upload, cancel) = oneshot::channel();
                self.upload = Some(upload);
                chore(
                    tasks
                        .upload(*order, source, cancel)
                        .map(ChoreOutcome::Uploaded),
                )
            }
            Chore::Prune(deletion) => chore(
                tasks
                    .bounded(tasks.prune(deletion).boxed())
                    .map(ChoreOutcome::Pruned),
            ),
            Chore::Merge {
                log,
                done_through,
                size,
            } => chore(async move {
                let result = tasks
                    .bounded(tasks.merge(&log, done_through, size).boxed())
                    .await;
                ChoreOutcome::Merged { log, result }
            }),
            Chore::Remove { lineage, writers } => chore(async move {
                let result = tasks.bounded(tasks.remove(&lineage, writers).boxed()).await;
                ChoreOutcome::Removed {
                    lineage: lineage.id,
                    result,
                }
            }),
        }
    }

    /// Reads come last, since a busy cluster always has one ready.
    fn poll(&mut self, context: &mut Context) -> Poll<Ended> {
        for lane in [
            &mut self.signals,
            &mut self.write,
            &mut self.status,
            &mut self.chore,
            &mut self.read,
        ] {
            if let Some(Poll::Ready(ended)) = lane.as_mut().map(|task| task.poll_unpin(context)) {
                *lane = None;
                return Poll::Ready(ended);
            }
        }
        Poll::Pending
    }
}
