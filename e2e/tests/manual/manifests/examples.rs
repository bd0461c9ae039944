//! Collects the YAML in the pages and the samples, and tells what each piece is meant to be.
//!
//! `CONTRIBUTING.md` lists the marks for those who write pages.

use std::{fs, path::Path};

use etcd_operator_e2e::target;

use crate::markdown::{Block, Page, files_below, root};

const HEREDOC_START: &str = "<<YAML\n";
const HEREDOC_END: &str = "\nYAML\n";

/// One piece of YAML that a reader may copy.
pub struct Example {
    /// The file, and in a page the line, for messages.
    pub place: String,
    /// What it is meant to be.
    pub form: Form,
    /// The text, with any shell variables expanded.
    pub yaml: String,
}

/// What the mark after a block's `yaml` says that it is.
#[derive(PartialEq)]
pub enum Form {
    /// No mark: whole objects.
    Manifest,
    /// `spec-of=KIND`: some fields of the spec of this kind.
    SpecOf(String),
    /// `chart-values`: values for our Helm chart.
    ChartValues,
    /// `needs-crd=NAME`: a whole object of another project, which defines it in this CRD.
    NeedsCrd(String),
    /// `config-of=PROGRAM`: the settings of another program.
    ConfigOf(String),
}

/// Panics on a block that looks like an example and cannot be checked, so that none is skipped.
pub fn all() -> Vec<Example> {
    let mut examples = Vec::new();
    for path in files_below(Path::new("config/samples"), "yaml") {
        examples.push(Example {
            place: path.display().to_string(),
            form: Form::Manifest,
            yaml: fs::read_to_string(root().join(&path)).unwrap(),
        });
    }
    for page in Page::all() {
        for block in &page.blocks {
            examples.extend(in_block(&page, block));
        }
    }
    examples
}

fn in_block(page: &Page, block: &Block) -> Vec<Example> {
    if matches!(block.language.as_str(), "yaml" | "yml") {
        return vec![Example {
            place: block.place.clone(),
            form: form_of(block),
            yaml: block.text.clone(),
        }];
    }
    let mut examples = Vec::new();
    let mut outside_heredocs = String::new();
    let mut rest = block.text.as_str();
    while let Some((before, started)) = rest.split_once(HEREDOC_START) {
        let Some((body, after)) = started.split_once(HEREDOC_END) else {
            panic!("{}: the here-document is never closed", block.place);
        };
        examples.push(Example {
            place: block.place.clone(),
            form: Form::Manifest,
            yaml: expand(page, block, body),
        });
        outside_heredocs.push_str(before);
        rest = after;
    }
    outside_heredocs.push_str(rest);
    assert!(
        !outside_heredocs.contains("apiVersion:"),
        "{}: put the manifest in a yaml block, or in a here-document named YAML",
        block.place
    );
    examples
}

fn form_of(block: &Block) -> Form {
    let mark = block.mark.as_str();
    match mark.split_once('=') {
        None if mark.is_empty() => Form::Manifest,
        None if mark == "chart-values" => Form::ChartValues,
        Some(("spec-of", kind)) => Form::SpecOf(kind.to_owned()),
        Some(("needs-crd", crd)) => Form::NeedsCrd(crd.to_owned()),
        Some(("config-of", program)) => Form::ConfigOf(program.to_owned()),
        _ => panic!("{}: unknown mark {mark}", block.place),
    }
}

/// What the shell makes of a here-document, given the page's own example values.
fn expand(page: &Page, block: &Block, body: &str) -> String {
    let settings = page.example_settings();
    let script = format!("set -eu\n{settings}cat {HEREDOC_START}{body}{HEREDOC_END}");
    target::try_run("bash", &["-c", &script], "")
        .unwrap_or_else(|error| panic!("{}: {error}", block.place))
}
