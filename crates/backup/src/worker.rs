//! Runs the machine: starts the tasks that it orders, and tells it how each has ended.

use std::{
    future::poll_fn,
    task::{Context, Poll},
};

use etcd_operator_api::EtcdBackup;
use futures::{FutureExt, channel::oneshot, future::BoxFuture};

use crate::{
    job::Job,
    machine::{Chore, ChoreOutcome, Event, Machine, Task, Timers},
    tasks::Tasks,
    world::{Signals, SnapshotSource, World},
};

/// How a task has ended.
enum Ended {
    Event(Event),
    /// The member that a snapshot has been prepared on is the worker's to keep. The machine is told
    /// only the facts.
    Prepared(Box<dyn SnapshotSource>),
}

/// A task that is under way. Dropping it cancels it.
type Running<'a> = BoxFuture<'a, Ended>;

/// What is under way: one task of each kind at most.
struct Worker<'a> {
    tasks: Tasks<'a>,
    chore: Option<Running<'a>>,
    read: Option<Running<'a>>,
    write: Option<Running<'a>>,
    status: Option<Running<'a>>,
    signals: Option<Running<'a>>,
    /// The member to read, between a snapshot's preparation and its upload.
    source: Option<Box<dyn SnapshotSource>>,
    /// Dropping it cancels the upload.
    upload: Option<oneshot::Sender<()>>,
}

/// Does all that one version of an EtcdBackup needs, until that is finished or the signals say to
/// stop.
pub async fn run(world: &dyn World, backup: &EtcdBackup, job: &Job, signals: Signals) {
    let mut machine = Machine::new(backup.clone(), job.clone(), signals);
    let mut worker = Worker::new(Tasks { world, backup, job });
    loop {
        let mut timers = Timers::at(world.now());
        let pressure = world.account(machine.queued_bytes());
        for task in machine.next(&mut timers, pressure) {
            worker.start(task);
        }
        // The machine may just have dropped changes, and other logs may be waiting for the room.
        world.account(machine.queued_bytes());
        if !machine.needs_source() {
            worker.source = None;
        }
        if machine.is_finished() {
            return;
        }
        match worker.wait(&timers).await {
            Some(Ended::Event(event)) => machine.apply(event, world.now()),
            Some(Ended::Prepared(source)) => {
                let outcome = ChoreOutcome::Prepared(Ok(source.facts()));
                machine.apply(Event::ChoreEnded(outcome), world.now());
                worker.source = Some(source);
            }
            None => {}
        }
    }
}

fn ending_in_event<'a>(task: impl Future<Output = Event> + Send + 'a) -> Running<'a> {
    task.map(Ended::Event).boxed()
}

fn ending_in_outcome<'a>(chore: impl Future<Output = ChoreOutcome> + Send + 'a) -> Running<'a> {
    ending_in_event(chore.map(Event::ChoreEnded))
}

fn end_of_preparation(result: anyhow::Result<Box<dyn SnapshotSource>>) -> Ended {
    match result {
        Ok(source) => Ended::Prepared(source),
        Err(error) => Ended::Event(Event::ChoreEnded(ChoreOutcome::Prepared(Err(error)))),
    }
}

impl<'a> Worker<'a> {
    fn new(tasks: Tasks<'a>) -> Self {
        Self {
            tasks,
            chore: None,
            read: None,
            write: None,
            status: None,
            signals: None,
            source: None,
            upload: None,
        }
    }

    fn start(&mut self, task: Task) {
        let world = self.tasks.world;
        match task {
            Task::Chore(chore) => self.chore = Some(self.start_chore(chore)),
            Task::CancelChore => match self.upload.take() {
                // An upload runs on until it has taken back its parts.
                Some(upload) => drop(upload),
                None => self.chore = None,
            },
            Task::Read(order) => {
                let read = world.read_changes(order);
                self.read = Some(ending_in_event(read.map(Event::Read)));
            }
            Task::HangUp => {
                self.read = None;
                world.hang_up();
            }
            Task::Write(order) => {
                let write = self.tasks.write_log(order);
                self.write = Some(ending_in_event(write.map(Event::Written)));
            }
            Task::WriteStatus(status) => {
                self.status = Some(ending_in_event(async move {
                    let is_written = world.may_write() && world.write_status(&status).await.is_ok();
                    Event::StatusWritten { is_written }
                }));
            }
            Task::Notify(notice) => world.notify(notice),
        }
    }

    fn start_chore(&mut self, chore: Chore) -> Running<'a> {
        let tasks = self.tasks;
        self.upload = None;
        match chore {
            Chore::Look(order) => {
                let look = tasks.bounded(tasks.look(*order).boxed());
                ending_in_outcome(look.map(ChoreOutcome::Looked))
            }
            Chore::Glance => {
                let glance = tasks.bounded(tasks.glance().boxed());
                ending_in_outcome(glance.map(ChoreOutcome::Glanced))
            }
            Chore::Prepare => {
                let preparation = tasks.world.snapshot_source();
                preparation.map(end_of_preparation).boxed()
            }
            Chore::Upload(order) => {
                let source = self.source.take();
                let source = source.expect("an upload follows its preparation");
                let (keep_going, cancelled) = oneshot::channel();
                self.upload = Some(keep_going);
                let upload = tasks.upload(*order, source, cancelled);
                ending_in_outcome(upload.map(ChoreOutcome::Uploaded))
            }
            Chore::Prune(deletion) => {
                let pruning = tasks.bounded(tasks.prune(deletion).boxed());
                ending_in_outcome(pruning.map(ChoreOutcome::Pruned))
            }
            Chore::Merge {
                log,
                done_through,
                size,
            } => ending_in_outcome(async move {
                let merge = tasks.merge(&log, done_through, size).boxed();
                let result = tasks.bounded(merge).await;
                ChoreOutcome::Merged { log, result }
            }),
            Chore::Remove { lineage, writers } => ending_in_outcome(async move {
                let removal = tasks.remove(&lineage, writers).boxed();
                let result = tasks.bounded(removal).await;
                ChoreOutcome::Removed {
                    lineage: lineage.id,
                    result,
                }
            }),
        }
    }

    /// Waits for a task to end or the signals to change. `None` if the machine's next deadline
    /// comes first.
    async fn wait(&mut self, timers: &Timers) -> Option<Ended> {
        let world = self.tasks.world;
        if self.signals.is_none() {
            self.signals = Some(ending_in_event(world.next_signals().map(Event::Signals)));
        }
        let mut timer = timers.until_next_deadline().map(|span| world.sleep(span));
        poll_fn(|context| {
            if let Poll::Ready(ended) = self.poll(context) {
                return Poll::Ready(Some(ended));
            }
            match &mut timer {
                Some(timer) => timer.poll_unpin(context).map(|()| None),
                None => Poll::Pending,
            }
        })
        .await
    }

    /// Reads come last, since a busy cluster always has one ready.
    fn poll(&mut self, context: &mut Context) -> Poll<Ended> {
        for slot in [
            &mut self.signals,
            &mut self.write,
            &mut self.status,
            &mut self.chore,
            &mut self.read,
        ] {
            if let Some(task) = slot
                && let Poll::Ready(ended) = task.poll_unpin(context)
            {
                *slot = None;
                return Poll::Ready(ended);
            }
        }
        Poll::Pending
    }
}
