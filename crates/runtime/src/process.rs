//! The life of an operator: start, wait to lead, work, and stop cleanly.

use std::{
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context as _;
use futures::future::LocalBoxFuture;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    config::{KubeConfigOptions, Kubeconfig},
    core::{Selector, SelectorExt},
};
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{
    election::{Election, leader_gauge},
    http::{self, StatusCode},
    options::{LogFormat, Options, Scope},
    report::Reporter,
    roster::Roster,
    throttle::throttled,
};

/// Unoptimised, a call through the AWS SDK comes close to the usual 2 MiB. Only what is touched takes memory.
const STACK_BYTES: usize = 8 << 20;

/// What an operator works with.
#[derive(Clone)]
pub struct Context {
    pub client: kube::Client,
    /// Empty for all of them.
    pub namespaces: Vec<String>,
    pub own_namespace: String,
    pub scope: Scope,
    pub selector: Selector,
    pub reporter: Reporter,
}

impl Context {
    /// Whether an object in a served namespace is this install's.
    pub fn selects(&self, object: &impl ResourceExt) -> bool {
        self.selector.matches(object.labels())
    }

    /// The image of the Pod that this runs in, which follows any mirror or overlay. `None` outside a Pod.
    pub async fn own_image(&self, program: &str) -> anyhow::Result<Option<String>> {
        let Ok(name) = std::env::var("MY_POD_NAME") else {
            return Ok(None);
        };
        let pod = Api::<Pod>::namespaced(self.client.clone(), &self.own_namespace)
            .get(&name)
            .await;
        let containers = pod
            .context("cannot read the operator's own Pod: give --image")?
            .spec
            .unwrap_or_default()
            .containers;
        Ok(containers
            .iter()
            .find(|it| it.name == program)
            .or(containers.first())
            .and_then(|it| it.image.clone()))
    }
}

/// Runs `work` while this process holds the Lease called `name`. Losing it ends the process.
pub fn run(
    name: &'static str,
    options: Options,
    work: impl AsyncFnOnce(Context) -> anyhow::Result<()>,
) -> ExitCode {
    operate(name, options, async |context, unthrottled, ready, stop| {
        let mut election = Election::join(&unthrottled, &context.own_namespace, name).await?;
        // A standby is ready too, or a rolling update of the Deployment could never finish.
        ready.store(true, Ordering::Relaxed);
        let leading = async {
            election.won().await?;
            tracing::info!(version = env!("CARGO_PKG_VERSION"), namespaces = ?context.namespaces, "leading");
            tokio::select! { result = work(context) => result, error = election.lost() => Err(error) }
        };
        let result = tokio::select! { result = leading => result, () = stop => Ok(()) };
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
    operate(name, options, async |context, unthrottled, ready, stop| {
        let roster = Roster::join(&unthrottled, &context.own_namespace, name).await?;
        ready.store(true, Ordering::Relaxed);
        leader_gauge()?.set(1);
        tracing::info!(version = env!("CARGO_PKG_VERSION"), namespaces = ?context.namespaces, "working");
        let result = tokio::select! {
            result = work(context, roster.clone()) => result,
            error = roster.keep() => Err(error),
            () = stop => Ok(()),
        };
        roster.leave().await;
        result
    })
}

type Stop = LocalBoxFuture<'static, ()>;

/// `work` also gets a client whose reads wait for no others, for its Lease.
fn operate(
    name: &'static str,
    options: Options,
    work: impl AsyncFnOnce(Context, kube::Client, &AtomicBool, Stop) -> anyhow::Result<()>,
) -> ExitCode {
    start_logging(&options);
    // The work is mostly waiting; a thread for each of a large node's cores would only cost memory.
    let result = block_on(Builder::new_multi_thread().worker_threads(2), async {
        let (stop, ready) = (Box::pin(terminated()?), Arc::new(AtomicBool::new(false)));
        serve_probes(&options, ready.clone()).await?;
        let client = connect(&options).await?;
        let own_namespace = options
            .own_namespace
            .clone()
            .unwrap_or_else(|| client.default_namespace().to_owned());
        let context = Context {
            reporter: Reporter::new(&client, name),
            namespaces: options.served(&own_namespace),
            scope: options.scope(),
            selector: options.selector.clone().unwrap_or_default(),
            client: throttled(client.clone()),
            own_namespace,
        };
        work(context, client, &ready, stop).await
    });
    match result {
        Ok(()) => tracing::info!("stopped"),
        Err(ref error) => tracing::error!("{error:#}"),
    }
    result.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Runs one step of a Pod. A failure is one line on standard error, which kubelet passes on as its termination message.
pub fn run_helper(work: impl Future<Output = anyhow::Result<()>>) -> ExitCode {
    /// The shell's code for SIGTERM. It tells an interruption from a failure.
    const STOPPED: i32 = 143;
    // One thread sends requests in the order that they were made, which a replay gains from.
    let result = block_on(&mut Builder::new_current_thread(), async {
        let stopped = terminated()?;
        tokio::select! { result = work => result, () = stopped => std::process::exit(STOPPED) }
    });
    result.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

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

/// Resolves at SIGTERM or SIGINT. As PID 1 of a container, a process that does not ask for them never gets them.
fn terminated() -> anyhow::Result<impl Future<Output = ()>> {
    let (mut term, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move {
        tokio::select! { _ = term.recv() => {}, _ = interrupt.recv() => {} }
    })
}

async fn connect(options: &Options) -> anyhow::Result<kube::Client> {
    let mut config = match &options.kubeconfig {
        Some(path) => {
            let file = Kubeconfig::read_from(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
        }
        None => kube::Config::infer()
            .await
            .context("no Kubernetes to talk to: run in a Pod, or give --kubeconfig")?,
    };
    config.connect_timeout = Some(Duration::from_secs(5));
    // Just above the life of a watch, so that a dead connection cannot hang a request for good.
    config.read_timeout = Some(Duration::from_secs(295));
    // kube would repeat a refused eviction for many minutes, long after the look that justified it.
    config.default_retry = false;
    Ok(config.try_into()?)
}

async fn serve_probes(options: &Options, ready: Arc<AtomicBool>) -> anyhow::Result<()> {
    let listener = http::listen(options.listen_addr)
        .with_context(|| format!("cannot listen on {}", options.listen_addr))?;
    tokio::spawn(http::serve(listener, move |path| match path {
        "/metrics" => {
            match prometheus::TextEncoder::new().encode_to_string(&prometheus::gather()) {
                Ok(text) => http::text(StatusCode::OK, text),
                Err(error) => http::text(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
            }
        }
        "/readyz" if !ready.load(Ordering::Relaxed) => {
            http::text(StatusCode::SERVICE_UNAVAILABLE, "starting")
        }
        "/readyz" | "/healthz" => http::text(StatusCode::OK, "ok"),
        _ => http::text(StatusCode::NOT_FOUND, "not found"),
    }));
    Ok(())
}

fn start_logging(options: &Options) {
    // Libraries log request bodies at their lower levels, and those can hold Secrets.
    let ours = [
        "etcd_operator",
        "etcd_backup_operator",
        "etcd_restore_operator",
    ]
    .map(|name| (name, options.log_level));
    let filter = Targets::new()
        .with_default(options.log_level.min(tracing::Level::WARN))
        .with_targets(ours);
    let (logs, lines) = (
        tracing_subscriber::registry().with(filter),
        tracing_subscriber::fmt::layer().with_target(false),
    );
    match options.log_format {
        LogFormat::Text => logs.with(lines).init(),
        LogFormat::Json => logs
            .with(lines.json().flatten_event(true).with_span_list(false))
            .init(),
    }
}
