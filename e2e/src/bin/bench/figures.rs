//! Collects what is measured, and prints it as a table.

use std::time::Duration;

/// Each measure, in the order in which they were first taken.
#[derive(Default)]
pub struct Figures {
    measures: Vec<Measure>,
}

struct Measure {
    name: String,
    unit: &'static str,
    runs: Vec<f64>,
}

impl Figures {
    /// Records one run of a measure, and shows it at once on standard error.
    pub fn add(&mut self, measure: &str, value: f64, unit: &'static str) {
        eprintln!("{measure}: {value:.3} {unit}");
        match self.measures.iter_mut().find(|known| known.name == measure) {
            Some(known) => known.runs.push(value),
            None => self.measures.push(Measure {
                name: measure.to_owned(),
                unit,
                runs: vec![value],
            }),
        }
    }

    /// Records a span in seconds.
    pub fn time(&mut self, measure: &str, span: Duration) {
        self.add(measure, span.as_secs_f64(), "s");
    }

    /// Records a number that has no unit.
    pub fn count(&mut self, measure: &str, count: usize) {
        self.add(measure, count as f64, "");
    }

    /// Records an amount of memory.
    pub fn memory(&mut self, measure: &str, mebibytes: f64) {
        self.add(measure, mebibytes, "MiB");
    }

    /// Markdown, with each measure's median and all its runs.
    pub fn table(self) -> String {
        let mut table = "| Measure | Median | Runs |\n|---|---|---|\n".to_owned();
        for measure in self.measures {
            table += &measure.into_row();
        }
        table
    }
}

impl Measure {
    fn into_row(mut self) -> String {
        self.runs.sort_by(f64::total_cmp);
        let Self { name, unit, runs } = self;
        let median = runs[runs.len() / 2];
        format!("| {name} | {median:.3} {unit} | {runs:.3?} |\n")
    }
}
