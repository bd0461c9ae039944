//! A future that the schedule runs, and can freeze or kill.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};

/// A worker, or a restore. Dropping it kills it.
pub struct Process {
    work: BoxFuture<'static, ()>,
    woken: Arc<Woken>,
    /// The index of a worker's replica. `None` for a restore.
    pub replica: Option<usize>,
    /// It is not run before this, whatever wakes it.
    pub frozen_until: Duration,
    /// Set for one that is frozen for too long to keep its Lease.
    pub loses_lease_at: Option<Duration>,
    /// Set for one that must have ended by then.
    pub killed_at: Option<Duration>,
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Process {
    /// One that runs at the next step, on the replica with this index.
    pub fn worker(replica: usize, work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self::new(Some(replica), work.boxed())
    }

    /// One that runs at the next step, and is never frozen or killed.
    pub fn restore(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self::new(None, work.boxed())
    }

    fn new(replica: Option<usize>, work: BoxFuture<'static, ()>) -> Self {
        Self {
            work,
            woken: Arc::new(Woken(AtomicBool::new(true))),
            replica,
            frozen_until: Duration::ZERO,
            loses_lease_at: None,
            killed_at: None,
        }
    }

    /// Any other is a worker.
    pub fn is_restore(&self) -> bool {
        self.replica.is_none()
    }

    /// As in a paused virtual machine: its requests still land, and it notices nothing.
    pub fn is_frozen(&self, now: Duration) -> bool {
        now < self.frozen_until
    }

    /// Whether it has been woken since it last ran, and is not frozen.
    pub fn is_runnable(&self, now: Duration) -> bool {
        !self.is_frozen(now) && self.woken.0.load(Ordering::Relaxed)
    }

    /// Runs it until it waits or ends.
    pub fn poll(&mut self) -> Poll<()> {
        self.woken.0.store(false, Ordering::Relaxed);
        let waker = Waker::from(self.woken.clone());
        self.work.poll_unpin(&mut Context::from_waker(&waker))
    }
}
