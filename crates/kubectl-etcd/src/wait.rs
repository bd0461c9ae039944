//! Waiting for an operator to finish what a command has asked of it.

use std::{
    io::IsTerminal,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use etcd_operator_api::condition::{self, Condition};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    duration,
    exit::Exit,
    session::{Kind, Session},
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The flag of the commands that wait.
#[derive(clap::Args)]
pub struct Wait {
    /// Stop waiting after this long; the work goes on. 0s does not wait
    #[arg(long, value_parser = duration::parse, default_value = "1h")]
    timeout: Duration,
}

/// How far an operator has come.
#[derive(Debug, PartialEq)]
pub enum Progress {
    /// It is at this step of so many, counted from 0.
    Underway { step: u64, of: u64, message: String },
    /// It has succeeded, and this is the command's output.
    Done(String),
    /// It has failed, and this is the command's error.
    Failed(String),
}

/// The message of the `Ready` condition, which says what the operator does or waits for.
pub fn ready_message(conditions: &[Condition]) -> String {
    condition::find(conditions, condition::READY)
        .and_then(|ready| ready.message.clone())
        .unwrap_or_else(|| "waiting for the operator to report".into())
}

impl Wait {
    /// For work that ends when the command does.
    pub fn without_timeout() -> Self {
        Self {
            timeout: Duration::MAX,
        }
    }

    /// Whether the command is to return at once.
    pub fn is_off(&self) -> bool {
        self.timeout.is_zero()
    }

    /// Whether work that began then has been waited for long enough.
    pub fn has_run_out(&self, started: Instant) -> bool {
        started.elapsed() >= self.timeout
    }

    /// Polls an object until `progress_of` says that the work has ended, and prints the result.
    pub async fn follow<K: Kind>(
        &self,
        session: &Session,
        name: &str,
        progress_of: impl Fn(&K) -> Progress,
    ) -> anyhow::Result<()> {
        let mut indicator = Indicator::new()?;
        let started = Instant::now();
        let (object, result) = loop {
            let object: K = session.get(name).await?;
            match progress_of(&object) {
                Progress::Done(result) => break (object, result),
                Progress::Failed(why) => return Err(anyhow!(why)),
                Progress::Underway { step, of, message } => {
                    if self.is_off() {
                        break (object, "not waiting".into());
                    }
                    if self.has_run_out(started) {
                        return Err(Exit::TimedOut(message).into());
                    }
                    indicator.show(step, of, message);
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        };
        drop(indicator);
        session.show(&object, result + "\n")
    }
}

/// A progress bar on a terminal, which goes when this is dropped. Elsewhere a line for each change.
pub struct Indicator {
    bar: ProgressBar,
    last_message: String,
}

impl Indicator {
    pub fn new() -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("{bar:24} {elapsed:>3} {wide_msg}")?;
        Ok(Self {
            bar: ProgressBar::new(1).with_style(style),
            last_message: String::new(),
        })
    }

    /// For work with no fixed steps. Its time goes on counting while nothing else changes.
    pub fn show_percent(&mut self, percent: u64, message: &str) {
        let line = match percent {
            0 => message.to_owned(),
            _ => format!("{message}: {percent}%"),
        };
        if line == self.last_message {
            return;
        }
        if !std::io::stderr().is_terminal() {
            eprintln!("{line}");
        }
        self.bar.enable_steady_tick(POLL_INTERVAL);
        self.bar.set_length(100);
        self.bar.set_position(percent);
        self.bar.set_message(line.clone());
        self.last_message = line;
    }

    fn show(&mut self, step: u64, of: u64, message: String) {
        if !std::io::stderr().is_terminal() && message != self.last_message {
            eprintln!("[{step}/{of}] {message}");
        }
        self.bar.set_length(of);
        self.bar.set_position(step);
        self.bar.set_message(message.clone());
        self.last_message = message;
    }
}

impl Drop for Indicator {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
