//! Every relative link and anchor resolves, and no page is left out of the indexes.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::markdown::{Page, files_below, root};

const INDEXES: [&str; 2] = ["README.md", "docs/README.md"];

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut checked = 0;
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in relative_links(&page) {
            checked += 1;
            if let Err(problem) = follow(&page, link) {
                broken.push(format!("{}: {link}: {problem}", page.path.display()));
            }
        }
    }
    assert!(checked > 0, "found no links");
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

#[test]
fn every_page_of_the_manual_is_in_both_indexes() {
    let pages = files_below(Path::new("docs"), "md");
    assert!(!pages.is_empty(), "found no pages");
    for index in INDEXES.map(Page::read) {
        let listed: BTreeSet<PathBuf> = relative_links(&index)
            .into_iter()
            .filter_map(|link| follow(&index, link).ok())
            .collect();
        let missing: Vec<_> = pages
            .iter()
            .filter(|page| **page != index.path && !listed.contains(*page))
            .collect();
        assert!(
            missing.is_empty(),
            "{} does not list {missing:?}",
            index.path.display()
        );
    }
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let text = "[a](gone.md) [b](README.md#gone) [c](../..)\n\n[d]: gone.yaml\n";
    let page = Page::parse(Path::new("docs/example.md"), text);
    let links = relative_links(&page);
    assert_eq!(links, ["gone.md", "README.md#gone", "../..", "gone.yaml"]);
    for link in links {
        assert!(follow(&page, link).is_err(), "{link} was accepted");
    }
}

#[test]
fn anchors_are_spelled_as_github_spells_them() {
    let text = "# The operator's `spec.TLS`\n## 1. Re-run\n## 1. Re-run\n```sh\n# comment\n```\n";
    let page = Page::parse(Path::new("example.md"), text);
    let expected = ["the-operators-spectls", "1-re-run", "1-re-run-1"];
    assert_eq!(anchors(&page), expected.map(String::from).into());
}

/// The targets of `[text](target)` and `[name]: target`, except those on other sites.
fn relative_links(page: &Page) -> Vec<&str> {
    let inline = page
        .prose
        .split("](")
        .skip(1)
        .filter_map(|rest| rest.split([')', ' ']).next());
    let defined = page
        .prose
        .lines()
        .filter(|line| line.starts_with('['))
        .filter_map(|line| line.split_once("]: "))
        .filter_map(|(_, rest)| rest.split_whitespace().next());
    inline
        .chain(defined)
        .filter(|target| !target.contains("://") && !target.starts_with("mailto:"))
        .collect()
}

/// The file or directory that a link leads to, relative to the root.
fn follow(page: &Page, link: &str) -> Result<PathBuf, &'static str> {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() {
        page.path.clone()
    } else {
        resolve(&page.path.with_file_name("").join(file))?
    };
    if anchor.is_empty() {
        return Ok(target);
    }
    if target.extension().is_none_or(|extension| extension != "md") {
        return Err("only a Markdown page has anchors that last");
    }
    if !anchors(&Page::read(&target)).contains(anchor) {
        return Err("there is no such heading");
    }
    Ok(target)
}

/// The same path without any `..`, if it exists within the repository.
fn resolve(path: &Path) -> Result<PathBuf, &'static str> {
    let root = root().canonicalize().unwrap();
    let Ok(absolute) = root.join(path).canonicalize() else {
        return Err("there is no such file");
    };
    match absolute.strip_prefix(&root) {
        Ok(relative) => Ok(relative.to_owned()),
        Err(_) => Err("it is outside the repository"),
    }
}

/// One for each heading. A heading that repeats an earlier one gets a number.
fn anchors(page: &Page) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    for line in page.prose.lines().filter(|line| line.starts_with('#')) {
        let plain = anchor_of(line.trim_start_matches('#').trim());
        let mut anchor = plain.clone();
        let mut repeats = 0;
        while anchors.contains(&anchor) {
            repeats += 1;
            anchor = format!("{plain}-{repeats}");
        }
        anchors.insert(anchor);
    }
    anchors
}

fn anchor_of(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(' ', "-")
        .chars()
        .filter(|character| character.is_alphanumeric() || matches!(character, '-' | '_'))
        .collect()
}
