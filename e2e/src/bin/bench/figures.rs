use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(900);

/// Each measure, with its unit and its runs.
#[derive(Default)]
pub struct Figures(Vec<(String, &'static str, Vec<f64>)>);

impl Figures {
    pub fn add(&mut self, measure: &str, value: f64, unit: &'static str) {
        eprintln!("{measure}: {value:.3} {unit}");
        match self.0.iter_mut().find(|(known, ..)| known == measure) {
            Some((.., runs)) => runs.push(value),
            None => self.0.push((measure.to_owned(), unit, vec![value])),
        }
    }

    pub fn time(&mut self, measure: &str, span: Duration) {
        self.add(measure, span.as_secs_f64(), "s");
    }

    pub fn table(mut self) -> String {
        let row = |(measure, unit, runs): &mut (String, &str, Vec<f64>)| {
            runs.sort_by(f64::total_cmp);
            format!(
                "| {measure} | {:.3} {unit} | {runs:.3?} |\n",
                runs[runs.len() / 2]
            )
        };
        "| Measure | Median | Runs |\n|---|---|---|\n".to_owned()
            + &self.0.iter_mut().map(row).collect::<String>()
    }
}

pub async fn timed<T>(work: impl Future<Output = T>) -> Duration {
    let started = Instant::now();
    work.await;
    started.elapsed()
}

/// Looks more often, and for longer, than a test does.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(POLL).await;
    }
}
