//! `kubectl etcd`, through kubectl.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use crate::{Namespace, target::setting};

pub struct Answer {
    pub code: i32,
    pub output: String,
    pub errors: String,
}

impl Namespace {
    /// The line is split at its spaces, and `typed` is the user's answer to a question.
    pub fn plugin(&self, line: &str, typed: &str) -> Answer {
        let mut kubectl = Command::new("kubectl");
        kubectl
            .args(["etcd", "-n", &self.name])
            .args(line.split(' '))
            .env("KUBECONFIG", setting("E2E_KUBECONFIG"));
        kubectl.env(
            "PATH",
            format!("{}:{}", setting("E2E_BINARIES"), setting("PATH")),
        );
        let mut child = kubectl
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(typed.as_bytes())
            .unwrap();
        let (ended, text) = (child.wait_with_output().unwrap(), |bytes| {
            String::from_utf8(bytes).unwrap()
        });
        Answer {
            code: ended.status.code().unwrap(),
            output: text(ended.stdout),
            errors: text(ended.stderr),
        }
    }

    pub fn plugin_output(&self, line: &str) -> String {
        let answer = self.plugin(line, "");
        assert_eq!(answer.code, 0, "{line}: {}{}", answer.output, answer.errors);
        answer.output
    }
}
