//! Mixes faults on the lab under concurrent writers, and checks after each round that no write was
//! lost. The cluster has TLS, accounts and an encrypted continuous backup, and the run ends by
//! restoring that to random revisions.
//!
//! `SEED` chooses the faults, `FAULTS` is their number, and after `MINUTES` no new round starts.

mod checks;
mod faults;
mod specs;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use etcd_operator_e2e::{Cluster, Namespace, Writer, age, lab, minio::Minio, target};
use futures::future::join_all;

use crate::faults::Fault;

const FAULTS_PER_ROUND: u64 = 40;
const WRITERS: usize = 3;
const RESTORES: usize = 3;

#[tokio::main]
async fn main() {
    let mut run = Run::from_environment();
    println!("SEED={}", run.seed);

    let space = Namespace::new().await;
    target::helm_install("--set backupOperator.replicas=2");
    let cluster = space.cluster(specs::cluster_under_test()).await;
    let mut minio = Minio::new(lab::hub(), true).await;
    let age_keys = age::key_pair("");
    space.secret("own", minio.secret());
    space.secret("age", age_keys.clone());
    space.start_log(specs::backup(&minio)).await;
    let writers = join_all((0..WRITERS).map(|_| Writer::start(&cluster))).await;
    let cluster_id = writers[0].acknowledged()[0].cluster_id;

    while run.wants_another_round() {
        run.inject_round(&cluster, &mut minio, cluster_id).await;
        for writer in &writers {
            assert_eq!(writer.verify_kept(&cluster, |_| true).await, [cluster_id]);
        }
        run.report("whole, with every write");
    }
    run.conclude(&writers);

    let written: Vec<_> = writers.iter().flat_map(Writer::acknowledged).collect();
    drop(writers);
    cluster.all_logged().await;
    assert_eq!(space.events("LogGap").await, [""; 0]);
    drop(space);

    for _ in 0..RESTORES {
        let revision = run.random.choice(&written).unwrap().revision;
        let keys = checks::restore_and_compare(&minio, &age_keys, &written, revision).await;
        run.report(&format!(
            "revision {revision} is restored with its {keys} acknowledged keys, and no later one"
        ));
    }
}

/// What the run was asked for, and how far it has come.
struct Run {
    seed: u64,
    random: fastrand::Rng,
    faults_wanted: u64,
    faults_injected: u64,
    injected_by_kind: BTreeMap<Fault, u64>,
    started: Instant,
    time_limit: Duration,
}

impl Run {
    fn from_environment() -> Self {
        let seed = number_from_environment("SEED", fastrand::u64(..1 << 32));
        Self {
            seed,
            random: fastrand::Rng::with_seed(seed),
            faults_wanted: number_from_environment("FAULTS", 200),
            faults_injected: 0,
            injected_by_kind: BTreeMap::new(),
            started: Instant::now(),
            time_limit: Duration::from_secs(60 * number_from_environment("MINUTES", 60)),
        }
    }

    fn wants_another_round(&self) -> bool {
        self.faults_injected < self.faults_wanted && self.started.elapsed() < self.time_limit
    }

    /// Injects one fault after another, without waiting for the cluster to heal in between.
    async fn inject_round(&mut self, cluster: &Cluster<'_>, minio: &mut Minio, cluster_id: u64) {
        let end = u64::min(self.faults_wanted, self.faults_injected + FAULTS_PER_ROUND);
        while self.faults_injected < end {
            let fault = Fault::choose(&mut self.random);
            let mut details = self.random.fork();
            let Some(victim) = fault.inject(cluster, minio, &mut details).await else {
                continue;
            };
            self.faults_injected += 1;
            *self.injected_by_kind.entry(fault).or_insert(0) += 1;
            self.report(&format!("{:3} {fault:?} {victim}", self.faults_injected));
            tokio::time::sleep(Duration::from_millis(self.random.u64(..3500))).await;
            checks::assert_one_cluster(cluster, cluster_id).await;
        }
    }

    fn report(&self, line: &str) {
        println!("{:5} s  {line}", self.started.elapsed().as_secs());
    }

    /// Sums up the faults, and fails if there were fewer than asked for.
    fn conclude(&self, writers: &[Writer]) {
        let writes: usize = writers
            .iter()
            .map(|writer| writer.acknowledged().len())
            .sum();
        println!(
            "SEED={}: {} faults {:?}; {writes} acknowledged writes, none lost; one cluster ID",
            self.seed, self.faults_injected, self.injected_by_kind
        );
        assert!(
            self.faults_injected >= self.faults_wanted,
            "time ran out before {} faults",
            self.faults_wanted
        );
    }
}

fn number_from_environment(name: &str, default: u64) -> u64 {
    let Ok(text) = std::env::var(name) else {
        return default;
    };
    text.parse()
        .unwrap_or_else(|_| panic!("{name} must be a number"))
}
