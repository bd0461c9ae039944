//! Label selectors as kubectl takes them, by which several installs split a fleet.

use kube::core::{Expression, Selector};

pub fn parse(text: &str) -> Result<Selector, String> {
    if !etcd_operator_api::names::is_inherited(text) {
        return Err(
            "drills and the plugin's objects would lack that label: select by one of your own"
                .into(),
        );
    }
    let mut depth = 0;
    let is_separator = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    };
    let refusal = |term: &str| {
        format!("{term:?} is no selector term, such as shard=a, !shard or shard in (a,b)")
    };
    text.split(is_separator)
        .map(|term| expression(term.trim()).ok_or_else(|| refusal(term)))
        .collect()
}

fn expression(term: &str) -> Option<Expression> {
    let set = |list: &str| {
        list.trim()
            .strip_prefix('(')?
            .strip_suffix(')')?
            .split(',')
            .map(word)
            .collect::<Option<_>>()
    };
    Some(match term {
        _ if let Some((key, list)) = term.split_once(" notin ") => {
            Expression::NotIn(word(key)?, set(list)?)
        }
        _ if let Some((key, list)) = term.split_once(" in ") => {
            Expression::In(word(key)?, set(list)?)
        }
        _ if let Some((key, value)) = term.split_once("!=") => {
            Expression::NotEqual(word(key)?, word(value)?)
        }
        _ if let Some((key, value)) = term.split_once("==").or(term.split_once('=')) => {
            Expression::Equal(word(key)?, word(value)?)
        }
        _ if let Some(key) = term.strip_prefix('!') => Expression::DoesNotExist(word(key)?),
        _ => Expression::Exists(word(term)?),
    })
}

fn word(text: &str) -> Option<String> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
    Some(text.trim().to_owned()).filter(|word| !word.is_empty() && word.chars().all(is_plain))
}

#[cfg(test)]
mod tests {
    use kube::core::SelectorExt;

    #[test]
    fn takes_every_kind_of_term() {
        let matches = |text| {
            super::parse(text)
                .unwrap()
                .matches(&[("shard".to_owned(), "a".to_owned())].into())
        };
        assert_eq!(
            [
                "shard=a",
                "shard==a,!tier",
                "shard in (a, b),tier!=x",
                "shard"
            ]
            .map(matches),
            [true; 4]
        );
        assert_eq!(
            ["shard=b", "!shard", "shard notin (a,b)", "shard!=a"].map(matches),
            [false; 4]
        );
        assert!(
            super::parse("app.kubernetes.io/part-of=a")
                .unwrap_err()
                .contains("one of your own")
        );
        for wrong in ["", "shard=", "shard in a", "a b", "shard in (a"] {
            assert!(
                super::parse(wrong)
                    .unwrap_err()
                    .contains("no selector term"),
                "{wrong}"
            );
        }
    }
}
