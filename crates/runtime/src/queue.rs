//! The work queue: one task for each object, so that a slow one never delays another.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::FutureExt;
use prometheus::{Histogram, IntCounter, register_histogram, register_int_counter};
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tracing::Instrument;

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);
/// Between first passes. A thousand at once, after a start, would take five times the memory of all that follows.
const FIRST_PASS_SPACING: Duration = Duration::from_millis(15);

static DURATION: LazyLock<Histogram> = LazyLock::new(|| {
    register_histogram!(
        "etcd_operator_reconcile_duration_seconds",
        "The time of one pass over one object"
    )
    .expect("registered once")
});
static ERRORS: LazyLock<IntCounter> = LazyLock::new(|| {
    register_int_counter!("etcd_operator_reconcile_errors_total", "Passes that failed")
        .expect("registered once")
});

/// Names the object that a pass is about.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    /// Sets this object's series of a gauge whose labels are `namespace` and `name`, or with `None` drops it.
    pub fn set_gauge(&self, gauge: &prometheus::IntGaugeVec, value: Option<i64>) {
        let labels = [&self.namespace, &self.name];
        match value {
            Some(value) => gauge.with_label_values(&labels).set(value),
            // Fails if it was never set.
            None => drop(gauge.remove_label_values(&labels)),
        }
    }
}

/// When to look at an object again, if nothing about it changes first.
pub enum Next {
    After(Duration),
    /// Also drops its memory.
    Never,
}

pub trait Reconciler: Send + Sync + 'static {
    /// Kept between passes over one object. Correctness must not depend on it.
    type Memory: Default + Send;

    fn reconcile(
        &self,
        key: &Key,
        memory: &mut Self::Memory,
    ) -> impl Future<Output = anyhow::Result<Next>> + Send;
}

#[derive(Clone)]
pub struct Waker(mpsc::UnboundedSender<Key>);

impl Waker {
    pub fn wake(&self, key: Key) {
        // Fails only while the process stops.
        let _ = self.0.send(key);
    }
}

pub struct Queue {
    waker: Waker,
    wakes: mpsc::UnboundedReceiver<Key>,
}

impl Default for Queue {
    fn default() -> Self {
        let (sender, wakes) = mpsc::unbounded_channel();
        Self {
            waker: Waker(sender),
            wakes,
        }
    }
}

impl Queue {
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Runs until it is dropped, which stops every pass.
    pub async fn run(mut self, reconciler: impl Reconciler) {
        LazyLock::force(&ERRORS);
        let reconciler = Arc::new(reconciler);
        let mut bells: HashMap<Key, mpsc::Sender<()>> = HashMap::new();
        let (mut tasks, mut next_start) = (JoinSet::new(), Instant::now());
        loop {
            tokio::select! {
                Some(key) = self.wakes.recv() => {
                    let bell = bells.entry(key.clone()).or_insert_with(|| {
                        let (bell, rings) = mpsc::channel(1);
                        let span = tracing::info_span!("object", namespace = key.namespace, name = key.name);
                        next_start = (next_start + FIRST_PASS_SPACING).max(Instant::now());
                        let (turn, passes) = (sleep_until(next_start), tend(reconciler.clone(), key, rings));
                        tasks.spawn(turn.then(|()| passes).instrument(span));
                        bell
                    });
                    // A full channel means that a pass is due anyway.
                    let _ = bell.try_send(());
                }
                Some(Ok((key, rings))) = tasks.join_next() => {
                    bells.remove(&key);
                    if !rings.is_empty() {
                        self.waker.wake(key);
                    }
                }
            }
        }
    }
}

/// Hands the channel back, since it may ring between the last pass and the queue noticing that the task has ended.
async fn tend<R: Reconciler>(
    reconciler: Arc<R>,
    key: Key,
    mut rings: mpsc::Receiver<()>,
) -> (Key, mpsc::Receiver<()>) {
    let mut memory = R::Memory::default();
    let mut backoff = FIRST_BACKOFF;
    loop {
        let _ = rings.try_recv();
        let timer = DURATION.start_timer();
        let pass = AssertUnwindSafe(Box::pin(reconciler.reconcile(&key, &mut memory)))
            .catch_unwind()
            .await;
        timer.observe_duration();
        let pause = match pass.unwrap_or_else(|_| Err(anyhow::anyhow!("the pass panicked"))) {
            Ok(Next::Never) => return (key, rings),
            Ok(Next::After(pause)) => {
                backoff = FIRST_BACKOFF;
                pause
            }
            Err(error) => {
                tracing::warn!("{error:#}");
                ERRORS.inc();
                // Reporting a failure rings the bell, so part of the pause must be deaf to it.
                let deaf = backoff.min(Duration::from_secs(1));
                sleep(deaf).await;
                let rest = backoff - deaf;
                backoff = (backoff * 2).min(LONGEST_BACKOFF);
                rest
            }
        };
        tokio::select! { _ = rings.recv() => {}, () = sleep(pause.mul_f32(1.0 + fastrand::f32() / 10.0)) => {} }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Script(mpsc::UnboundedSender<(String, u32)>);

    impl Reconciler for Script {
        type Memory = u32;

        async fn reconcile(&self, key: &Key, passes: &mut u32) -> anyhow::Result<Next> {
            *passes += 1;
            self.0.send((key.name.clone(), *passes))?;
            match (key.name.as_str(), *passes) {
                ("stuck", _) => std::future::pending().await,
                ("panics", 1) => panic!("as scripted"),
                _ => Ok(Next::Never),
            }
        }
    }

    #[tokio::test]
    async fn neither_a_stuck_object_nor_a_panic_stops_the_rest() {
        let (queue, (sender, mut passes)) = (Queue::default(), mpsc::unbounded_channel());
        let waker = queue.waker();
        let wake = |name: &str| {
            waker.wake(Key {
                namespace: "a".into(),
                name: name.into(),
            })
        };
        tokio::spawn(queue.run(Script(sender)));
        for (name, expected) in [
            ("stuck", 1..=1),
            ("panics", 1..=2),
            ("fine", 1..=1),
            ("fine", 1..=1),
        ] {
            wake(name);
            for pass in expected {
                assert_eq!(passes.recv().await.unwrap(), (name.to_owned(), pass));
            }
        }
    }
}
