//! Answers one question of the plugin's, which comes through a port-forward.

use std::{
    fs,
    io::{self, BufRead, BufReader, BufWriter, Read, Write},
    net::{Ipv4Addr, TcpStream},
    path::Path,
    time::Duration,
};

use etcd_operator_api::{
    key_restore::KeyRestoreMode, names::BROWSE_PORT, reason::KeyRestoreReason,
};
use etcd_operator_past::{
    DifferenceRow, Listener, Question, Reply, Request, Row, Source, Target, Text, undo::Plan,
};
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, time::timeout};

use super::{
    Failure,
    connection::Connection,
    restore::{NO_KEYS, scope_of},
};
use crate::helper::{
    protocol::Ending,
    source::{Attempts, SourceFlags},
};

/// The plugin connects at once, unless it has been killed.
const WAIT_FOR_QUESTION: Duration = Duration::from_secs(300);
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const WRITE_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_REQUEST: u64 = 8 << 20;

pub async fn run(
    source: &SourceFlags,
    mut connection: Connection,
    key_file: &Path,
) -> anyhow::Result<Ending> {
    let token = fs::read_to_string(key_file)?;
    let Ok(accepted) = timeout(WAIT_FOR_QUESTION, accept(&token)).await else {
        let message = "nobody asked a question";
        return Ok(Ending::new(KeyRestoreReason::DryRunPassed, message));
    };
    let (mut asker, question) = accepted?;
    asker.progress("listing the backup", 0)?;

    let outcome = if let Question::Undo { prefixes, mode, to } = question {
        connection.is_patient = false;
        preview(source, connection, &prefixes, mode, to, &mut asker).await
    } else {
        let answer = source.read(Attempts::One, async |backup| {
            let source = Source::Backup(backup);
            source.answer(question.clone(), &mut asker).await
        });
        answer.await.map_err(Failure::from)
    };
    asker.finish(match outcome {
        Ok(()) => Reply::Done,
        Err(failure) => Reply::Failed(failure.message),
    })?;
    let message = "the question is answered";
    Ok(Ending::new(KeyRestoreReason::DryRunPassed, message))
}

/// Waits for someone who has the token. Others are told why they get no answer.
async fn accept(token: &str) -> io::Result<(Asker, Question)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, BROWSE_PORT)).await?;
    loop {
        let (socket, _peer) = listener.accept().await?;
        let asker = Asker::new(socket.into_std()?)?;
        let refusal = match asker.request() {
            // By their digests, so that the time it takes tells nothing of the token.
            Ok(request) if Sha256::digest(&request.token) == Sha256::digest(token) => {
                return Ok((asker, request.question));
            }
            Ok(_) => "that is not this Pod's key".to_owned(),
            Err(error) => format!("{error}. Use the plugin of the operators' own release"),
        };
        // It may have gone already.
        let _ = asker.finish(Reply::Failed(refusal));
    }
}

/// Tells each step of an undo, and takes none.
async fn preview(
    source: &SourceFlags,
    mut connection: Connection,
    prefixes: &[String],
    mode: KeyRestoreMode,
    target: Target,
    asker: &mut Asker,
) -> Result<(), Failure> {
    let reading = source.read(Attempts::Several, async |backup| {
        backup.state_at(target, scope_of(prefixes), asker).await
    });
    let state = reading.await?;
    let present = connection.present().await?;
    let baseline = connection.baseline(prefixes, present.revision).await?;
    let plan = Plan::new(&state.keyspace, baseline, mode)?;

    let mut replies = vec![
        Reply::Point(state.point()),
        Reply::Baseline(present.revision),
    ];
    if state.keyspace.entries().len() == 0 {
        replies.push(Reply::Note(NO_KEYS.into()));
    }
    if plan.left_to_exact > 0 {
        replies.push(Reply::Note(format!(
            "keys that were changed or made since stay as they are: {}. --mode exact resets them",
            plan.left_to_exact
        )));
    }
    let rows = plan.steps.into_iter().map(|step| {
        Reply::Row(Row::Difference(DifferenceRow {
            action: step.action,
            key: Text(step.key),
            before: None,
            after: None,
        }))
    });
    for reply in replies.into_iter().chain(rows) {
        asker.reply(reply).map_err(etcd_operator_past::Error::Io)?;
    }
    Ok(())
}

/// The plugin. Writing to it blocks, which keeps a long answer from piling up in memory.
struct Asker(BufWriter<TcpStream>);

impl Asker {
    fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nonblocking(false)?;
        socket.set_read_timeout(Some(READ_TIMEOUT))?;
        socket.set_write_timeout(Some(WRITE_TIMEOUT))?;
        Ok(Self(BufWriter::with_capacity(64 << 10, socket)))
    }

    fn request(&self) -> io::Result<Request> {
        let mut line = String::new();
        BufReader::new(self.0.get_ref().take(LONGEST_REQUEST)).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// Stays until the plugin hangs up, since the end of the Pod would cut the port-forward short.
    fn finish(mut self, last: Reply) -> io::Result<()> {
        self.reply(last)?;
        self.0.flush()?;
        let _ = self.0.get_ref().read(&mut [0]);
        Ok(())
    }
}

impl Listener for Asker {
    fn reply(&mut self, reply: Reply) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, &reply)?;
        self.0.write_all(b"\n")?;
        if matches!(reply, Reply::Progress { .. }) {
            self.0.flush()?;
        }
        Ok(())
    }
}
