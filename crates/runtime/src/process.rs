//! The life of an operator: start, wait to lead, work, and stop cleanly.

use std::process::ExitCode;

use futures::future::LocalBoxFuture;
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};

use crate::{
    context::{self, Context},
    election::{Election, leader_gauge},
    logging,
    options::Options,
    probes::{self, Readiness},
    roster::Roster,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Unoptimised, a call through the AWS SDK comes close to the usual 2 MiB. Only what is touched
/// takes memory.
const STACK_BYTES: usize = 8 << 20;
/// The work is mostly waiting; a thread for each of a large node's cores would only cost memory.
const WORKER_THREADS: usize = 2;

/// An operator that has started, and has no Lease yet.
struct Started {
    context: Context,
    /// Its reads wait for no others, so that a Lease is renewed in time.
    lease_client: kube::Client,
    readiness: Readiness,
    /// Resolves when the process is asked to stop.
    terminated: LocalBoxFuture<'static, ()>,
}

/// Runs `work` while this process holds the Lease called `name`. Losing it ends the process.
pub fn run(
    name: &'static str,
    options: Options,
    work: impl AsyncFnOnce(Context) -> anyhow::Result<()>,
) -> ExitCode {
    operate(name, options, async |started| {
        let context = started.context;
        let mut election =
            Election::join(&started.lease_client, &context.own_namespace, name).await?;
        // A standby is ready too, or a rolling update of the Deployment could never finish.
        started.readiness.set_ready();
        let leading = async {
            election.won().await?;
            tracing::info!(version = VERSION, namespaces = ?context.namespaces, "leading");
            tokio::select! {
                result = work(context) => result,
                error = election.lost() => Err(error),
            }
        };
        let result = tokio::select! {
            result = leading => result,
            () = started.terminated => Ok(()),
        };
        election.resign().await;
        result
    })
}

/// Runs `work` in every replica, while its own Lease lasts. Losing that ends the process.
pub fn run_side_by_side(
    name: &'static str,
    options: Options,
    work: impl AsyncFnOnce(Context, Roster) -> anyhow::Result<()>,
) -> ExitCode {
    operate(name, options, async |started| {
        let context = started.context;
        let roster = Roster::join(&started.lease_client, &context.own_namespace, name).await?;
        started.readiness.set_ready();
        leader_gauge()?.set(1);
        tracing::info!(version = VERSION, namespaces = ?context.namespaces, "working");
        let result = tokio::select! {
            result = work(context, roster.clone()) => result,
            error = roster.keep() => Err(error),
            () = started.terminated => Ok(()),
        };
        roster.leave().await;
        result
    })
}

/// Starts what every operator has, runs `work`, and logs how it ended.
fn operate(
    name: &'static str,
    options: Options,
    work: impl AsyncFnOnce(Started) -> anyhow::Result<()>,
) -> ExitCode {
    logging::start(&options);
    let life = async {
        let terminated = Box::pin(terminated()?);
        let readiness = probes::serve(options.listen_addr)?;
        let client = context::connect(&options).await?;
        let started = Started {
            context: Context::new(name, &options, &client),
            lease_client: client,
            readiness,
            terminated,
        };
        work(started).await
    };
    match block_on(
        Builder::new_multi_thread().worker_threads(WORKER_THREADS),
        life,
    ) {
        Ok(()) => {
            tracing::info!("stopped");
            ExitCode::SUCCESS
        }
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Runs one step of a Pod. A failure is one line on standard error, which kubelet passes on as its
/// termination message.
pub fn run_helper(work: impl Future<Output = anyhow::Result<()>>) -> ExitCode {
    /// The shell's code for SIGTERM. It tells an interruption from a failure.
    const STOPPED: i32 = 143;
    let step = async {
        let terminated = terminated()?;
        tokio::select! {
            result = work => result,
            () = terminated => std::process::exit(STOPPED),
        }
    };
    match block_on(&mut Builder::new_current_thread(), step) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Runs `task` on a new runtime, and waits for no other task once it has ended.
fn block_on(
    threads: &mut Builder,
    task: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    // Fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let runtime = threads
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    let result = runtime.block_on(task);
    runtime.shutdown_background();
    result
}

/// Resolves at SIGTERM or SIGINT. As PID 1 of a container, a process that does not ask for them
/// never gets them.
fn terminated() -> anyhow::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
