//! `kubectl etcd`, through kubectl.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use crate::{Namespace, target::setting};

/// How one run of the plugin ended.
pub struct Answer {
    /// Its exit status.
    pub code: i32,
    /// What it wrote to standard output.
    pub output: String,
    /// What it wrote to standard error.
    pub errors: String,
}

impl Namespace {
    /// Runs `kubectl etcd` in this namespace. The line is split at its spaces, and `typed` is the
    /// user's answer to a question.
    pub fn plugin(&self, line: &str, typed: &str) -> Answer {
        let kubeconfig = setting("E2E_KUBECONFIG");
        let path = format!("{}:{}", setting("E2E_BINARIES"), setting("PATH"));
        let mut child = Command::new("kubectl")
            .args(["etcd", "-n", &self.name])
            .args(line.split(' '))
            .env("KUBECONFIG", kubeconfig)
            .env("PATH", path)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();

        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(typed.as_bytes()).unwrap();
        drop(stdin);

        let ended = child.wait_with_output().unwrap();
        Answer {
            code: ended.status.code().unwrap(),
            output: String::from_utf8(ended.stdout).unwrap(),
            errors: String::from_utf8(ended.stderr).unwrap(),
        }
    }

    /// The standard output of a run of the plugin, which must succeed.
    pub fn plugin_output(&self, line: &str) -> String {
        let answer = self.plugin(line, "");
        assert_eq!(answer.code, 0, "{line}: {}{}", answer.output, answer.errors);
        answer.output
    }
}
