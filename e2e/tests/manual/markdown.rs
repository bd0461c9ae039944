//! Finds the repository's Markdown pages, and splits each into its prose and its code blocks.

use std::{
    fs,
    path::{Path, PathBuf},
};

const FENCE: &str = "```";
/// These hold what tools have written, which may include other projects' pages.
const NOT_SOURCE: [&str; 3] = [".git", "dist", "target"];

/// One Markdown file.
pub struct Page {
    /// Relative to the repository's root.
    pub path: PathBuf,
    /// Everything outside the code blocks.
    pub prose: String,
    /// The code blocks, in the page's order.
    pub blocks: Vec<Block>,
}

/// One fenced code block.
pub struct Block {
    /// The page and the line of the opening fence, for messages.
    pub place: String,
    /// The first word after the opening fence.
    pub language: String,
    /// The rest of that line, which a rendered page does not show.
    pub mark: String,
    /// The code, without the indentation of a list item that it is in.
    pub text: String,
}

/// The repository's root directory.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The files with this extension at any depth below a directory, relative to the root and sorted.
pub fn files_below(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root().join(directory)).unwrap() {
        let entry = entry.unwrap();
        let path = directory.join(entry.file_name());
        if NOT_SOURCE.iter().any(|skipped| path == Path::new(skipped)) {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            files.extend(files_below(&path, extension));
        } else if path.extension().is_some_and(|found| found == extension) {
            files.push(path);
        }
    }
    files.sort();
    files
}

impl Page {
    /// Every page in the repository.
    pub fn all() -> Vec<Self> {
        let paths = files_below(Path::new(""), "md");
        paths.into_iter().map(Self::read).collect()
    }

    /// Takes a path that is absolute, or relative to the root.
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let text = fs::read_to_string(root().join(path))
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Self::parse(path, &text)
    }

    /// Panics on a block that is never closed, which would hide the rest of the page.
    pub fn parse(path: &Path, text: &str) -> Self {
        let mut prose = String::new();
        let mut blocks = Vec::new();
        let mut lines = text.lines().enumerate();
        while let Some((index, line)) = lines.next() {
            let Some((indentation, label)) = opening_fence(line) else {
                prose.push_str(line);
                prose.push('\n');
                continue;
            };
            let place = format!("{}:{}", path.display(), index + 1);
            let mut code = String::new();
            loop {
                let Some((_, line)) = lines.next() else {
                    panic!("{place}: the code block is never closed");
                };
                if line.trim() == FENCE {
                    break;
                }
                code.push_str(line.strip_prefix(indentation).unwrap_or(line));
                code.push('\n');
            }
            let (language, mark) = label.split_once(' ').unwrap_or((label, ""));
            blocks.push(Block {
                place,
                language: language.to_owned(),
                mark: mark.to_owned(),
                text: code,
            });
        }
        Self {
            path: path.to_owned(),
            prose,
            blocks,
        }
    }

    /// The shell blocks that only set variables, to example values that the reader replaces.
    pub fn example_settings(&self) -> String {
        self.shell_blocks()
            .filter(|code| only_sets_variables(code))
            .collect()
    }

    /// All the other shell blocks, as one script.
    pub fn commands(&self) -> String {
        self.shell_blocks()
            .filter(|code| !only_sets_variables(code))
            .collect()
    }

    fn shell_blocks(&self) -> impl Iterator<Item = &str> {
        self.blocks
            .iter()
            .filter(|block| block.language == "sh")
            .map(|block| block.text.as_str())
    }
}

/// What comes before and after the fence, if the line opens a code block.
fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let (before, after) = line.split_once(FENCE)?;
    if !before.trim().is_empty() {
        return None;
    }
    Some((before, after.trim()))
}

fn only_sets_variables(code: &str) -> bool {
    code.lines()
        .all(|line| line.contains('=') && !line.contains(' '))
}
