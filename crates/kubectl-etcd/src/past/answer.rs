//! Gathers the replies to a question, and shows its progress meanwhile.

use std::io;

use etcd_operator_past::{Listener, Point, Reply, Row};
use serde::Serialize;

use crate::{
    output::{self, Format},
    wait::Indicator,
};

/// A whole answer. This is also what `--output` prints.
#[derive(Default, Serialize)]
pub struct Answer {
    /// The states that the rows are about.
    pub points: Vec<Point>,
    pub items: Vec<Row>,
    #[serde(skip)]
    pub notes: Vec<String>,
    /// The running cluster's revision that an undo was planned against.
    #[serde(skip)]
    pub baseline: Option<i64>,
}

impl Answer {
    /// Prints it as data if a format is given, and otherwise the text.
    pub fn show(
        &self,
        format: Option<Format>,
        text: impl FnOnce(&Self) -> String,
    ) -> anyhow::Result<()> {
        match format {
            Some(format) => output::print(&format.render(self)?),
            None => output::print(&text(self)),
        }
    }

    /// Such as `revision 7 (as of 2030-01-31T12:00:00.25Z)`, for each point. The time is not
    /// rounded, so that it leads back to the same revision.
    pub fn describe_points(&self) -> String {
        let describe = |point: &Point| match point.time {
            Some(time) => format!("revision {} (as of {time})", point.revision),
            None => format!("revision {}", point.revision),
        };
        let points: Vec<_> = self.points.iter().map(describe).collect();
        points.join(" to ")
    }
}

/// An answer as it arrives.
pub struct Collector {
    answer: Answer,
    indicator: Indicator,
}

impl Collector {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self {
            answer: Answer::default(),
            indicator: Indicator::new()?,
        })
    }

    pub fn show_progress(&mut self, message: &str, percent: u64) {
        self.indicator.show_percent(percent, message);
    }

    pub fn into_answer(self) -> Answer {
        self.answer
    }
}

impl Listener for Collector {
    fn reply(&mut self, reply: Reply) -> io::Result<()> {
        match reply {
            Reply::Progress { message, percent } => self.show_progress(&message, percent),
            Reply::Point(point) => self.answer.points.push(point),
            Reply::Baseline(revision) => self.answer.baseline = Some(revision),
            Reply::Row(row) => self.answer.items.push(row),
            Reply::Note(note) => self.answer.notes.push(note),
            Reply::Failed(why) => return Err(io::Error::other(why)),
            Reply::Done => {}
        }
        Ok(())
    }
}
