//! Runs a property for many seeds, and makes text for it to read.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use fastrand::Rng;

/// Checks the property once for each seed below `seeds`, and names the seed that breaks it.
pub fn for_each_seed(seeds: u64, property: impl Fn(&mut Rng)) {
    for seed in 0..seeds {
        let outcome = catch_unwind(AssertUnwindSafe(|| property(&mut Rng::with_seed(seed))));
        if let Err(panic) = outcome {
            eprintln!("the property fails with the seed {seed}");
            resume_unwind(panic);
        }
    }
}

/// One of these.
pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// One to eight lower-case letters.
pub fn word(rng: &mut Rng) -> String {
    let length = rng.usize(1..=8);
    (0..length).map(|_| rng.lowercase()).collect()
}

/// One of the examples, after a few edits that add, drop or repeat something.
///
/// Text that is nearly right gets much further into a parser than noise does.
pub fn garbled(rng: &mut Rng, examples: &[&str]) -> String {
    let mut text: Vec<char> = pick(rng, examples).chars().collect();
    for _ in 0..rng.usize(..=4) {
        let start = rng.usize(..=text.len());
        let end = text.len().min(start + rng.usize(..=2));
        let replacement: String = match rng.u8(..6) {
            0 => String::new(),
            1 => rng.char(..).into(),
            2 => rng.char(' '..='~').into(),
            3 => rng.digit(10).into(),
            4 => pick(
                rng,
                &["0", "-1", "65536", "99999999999999999999", "\0", "é"],
            )
            .into(),
            _ => pick(rng, examples).into(),
        };
        text.splice(start..end, replacement.chars());
    }
    text.into_iter().collect()
}
