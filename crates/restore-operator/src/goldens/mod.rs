//! Compares what the operator renders and decides with the files in this crate's `goldens/`.
//!
//! After a change that is meant, run the tests with `UPDATE_GOLDENS=1`, and review the diff.

mod decisions;
mod fixtures;
mod objects;

use std::{fs, path::Path};

fn assert_golden(file_name: &str, actual: &str) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("goldens");
    let path = directory.join(file_name);
    if std::env::var("UPDATE_GOLDENS").as_deref() == Ok("1") {
        fs::create_dir_all(directory).unwrap();
        fs::write(path, actual).unwrap();
        return;
    }
    let advice = "If the change is meant, run with UPDATE_GOLDENS=1";
    let golden = fs::read_to_string(path)
        .unwrap_or_else(|error| panic!("goldens/{file_name}: {error}. {advice}"));
    for (index, (actual_line, golden_line)) in actual.lines().zip(golden.lines()).enumerate() {
        let line = index + 1;
        assert_eq!(
            actual_line, golden_line,
            "goldens/{file_name}:{line}. {advice}"
        );
    }
    assert!(
        actual == golden,
        "goldens/{file_name} ends differently. {advice}"
    );
}
