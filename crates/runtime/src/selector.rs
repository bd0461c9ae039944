//! Label selectors as kubectl takes them, by which several installs split a fleet.

use std::collections::BTreeSet;

use kube::core::{Expression, Selector};

/// Why `--selector` is refused.
#[derive(Debug, thiserror::Error)]
pub enum SelectorError {
    /// It names a label of Helm's or a GitOps tool's, which is not passed on to other objects.
    #[error("drills and the plugin's objects would lack that label: select by one of your own")]
    NotInherited,
    /// This term is malformed.
    #[error("{0:?} is no selector term, such as shard=a, !shard or shard in (a,b)")]
    BadTerm(String),
}

/// Reads terms with commas between them, all of which must match.
pub fn parse(text: &str) -> Result<Selector, SelectorError> {
    if !etcd_operator_api::names::is_inherited(text) {
        return Err(SelectorError::NotInherited);
    }
    terms(text)
        .map(|term| expression(term.trim()).ok_or_else(|| SelectorError::BadTerm(term.to_owned())))
        .collect()
}

/// Splits at the commas that are outside parentheses.
fn terms(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |letter| {
        match letter {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0
    })
}

fn expression(term: &str) -> Option<Expression> {
    if let Some((key, list)) = term.split_once(" notin ") {
        return Some(Expression::NotIn(word(key)?, set(list)?));
    }
    if let Some((key, list)) = term.split_once(" in ") {
        return Some(Expression::In(word(key)?, set(list)?));
    }
    if let Some((key, value)) = term.split_once("!=") {
        return Some(Expression::NotEqual(word(key)?, word(value)?));
    }
    if let Some((key, value)) = term.split_once("==").or(term.split_once('=')) {
        return Some(Expression::Equal(word(key)?, word(value)?));
    }
    if let Some(key) = term.strip_prefix('!') {
        return Some(Expression::DoesNotExist(word(key)?));
    }
    Some(Expression::Exists(word(term)?))
}

/// The values in `(a, b)`.
fn set(list: &str) -> Option<BTreeSet<String>> {
    let values = list.trim().strip_prefix('(')?.strip_suffix(')')?;
    values.split(',').map(word).collect()
}

/// A label's key or value.
fn word(text: &str) -> Option<String> {
    let word = text.trim();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
    if word.is_empty() || !word.chars().all(is_plain) {
        return None;
    }
    Some(word.to_owned())
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use kube::core::SelectorExt;

    use super::*;

    /// Some are also the words of the grammar.
    const WORDS: [&str; 7] = [
        "shard",
        "a",
        "B-2",
        "example.org/tier",
        "x_y",
        "in",
        "notin",
    ];

    fn arbitrary_expression(random: &mut Rng) -> Expression {
        let [key, value, other] = [(); 3].map(|()| random.choice(WORDS).unwrap().to_owned());
        match random.u8(..6) {
            0 => Expression::In(key, [value, other].into()),
            1 => Expression::NotIn(key, [value, other].into()),
            2 => Expression::Equal(key, value),
            3 => Expression::NotEqual(key, value),
            4 => Expression::Exists(key),
            _ => Expression::DoesNotExist(key),
        }
    }

    #[test]
    fn takes_every_kind_of_term() {
        let labels = [("shard".to_owned(), "a".to_owned())].into();
        for matching in [
            "shard=a",
            "shard==a,!tier",
            "shard in (a, b),tier!=x",
            "shard",
        ] {
            assert!(parse(matching).unwrap().matches(&labels), "{matching}");
        }
        for other in ["shard=b", "!shard", "shard notin (a,b)", "shard!=a"] {
            assert!(!parse(other).unwrap().matches(&labels), "{other}");
        }
    }

    #[test]
    fn refuses_a_tools_label_and_what_is_no_term() {
        let refusal = |text| parse(text).unwrap_err().to_string();
        assert!(refusal("app.kubernetes.io/part-of=a").contains("one of your own"));
        for wrong in ["", "shard=", "shard in a", "a b", "shard in (a"] {
            assert!(refusal(wrong).contains("no selector term"), "{wrong}");
        }
    }

    #[test]
    fn a_selector_reads_back_as_kube_writes_it() {
        for seed in 0..2000 {
            let mut random = Rng::with_seed(seed);
            let terms = random.usize(1..5);
            let selector: Selector = (0..terms)
                .map(|_| arbitrary_expression(&mut random))
                .collect();
            let comma = random.choice([",", ", ", " , "]).unwrap();
            let text = selector.to_string().replace(',', comma);
            assert_eq!(parse(&text).ok(), Some(selector), "seed {seed}: {text}");
        }
    }

    #[test]
    fn a_jumble_is_refused_or_keeps_its_meaning_when_it_is_written_out() {
        let parts = [
            "a", "b", " ", " in ", " notin ", "(", ")", "(a,b)", ",", "=", "!", "é", "\0",
        ];
        for seed in 0..20_000 {
            let mut random = Rng::with_seed(seed);
            let length = random.usize(..8);
            let text: String = (0..length).map(|_| random.choice(parts).unwrap()).collect();
            let Ok(parsed) = std::panic::catch_unwind(|| parse(&text)) else {
                panic!("seed {seed}: {text:?}");
            };
            if let Ok(selector) = parsed {
                assert!(!selector.selects_all(), "seed {seed}: {text:?}");
                let written = selector.to_string();
                assert_eq!(
                    parse(&written).ok(),
                    Some(selector),
                    "seed {seed}: {text:?}"
                );
            }
        }
    }
}
