//! Text for people, and data for scripts.

use std::io::{ErrorKind, Write};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn render(self, data: &impl Serialize) -> anyhow::Result<String> {
        let mut data = serde_json::to_value(data)?;
        drop_nulls(&mut data);
        Ok(match self {
            Self::Json => serde_json::to_string_pretty(&data)? + "\n",
            Self::Yaml => serde_saphyr::to_string(&data)?,
        })
    }
}

fn drop_nulls(data: &mut Value) {
    match data {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|name, value| !value.is_null() && name != "managedFields");
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

/// A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

pub fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref::<kube::Error>() {
        Some(kube::Error::Api(refusal)) => refusal.message.clone(),
        Some(_) => format!("cannot reach the API server: {}", error.root_cause()),
        None => format!("{error:#}"),
    }
}

pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|it| it.chars().count())
            .max()
    };
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:0$}  ", width(column).unwrap_or(0)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn heading(titles: &str) -> Vec<String> {
    titles.split(' ').map(str::to_owned).collect()
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// Such as `3m ago` or `in 89d`.
pub fn relative(time: &str, now: Timestamp) -> String {
    let Ok(then) = time.parse::<Timestamp>() else {
        return time.to_owned();
    };
    let seconds = (then.as_second() - now.as_second()).abs();
    let (length, unit) = [(86400, 'd'), (3600, 'h'), (60, 'm')]
        .into_iter()
        .find(|(length, _)| seconds >= 2 * length)
        .unwrap_or((1, 's'));
    if then > now {
        format!("in {}{unit}", seconds / length)
    } else {
        format!("{}{unit} ago", seconds / length)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_time_is_told_in_the_unit_that_suits_it() {
        let now = "2030-01-10T00:00:00Z".parse().unwrap();
        let told = [
            "2030-01-09T23:58:31Z",
            "2030-01-09T21:00:00Z",
            "2030-04-10T00:00:00Z",
        ]
        .map(|it| super::relative(it, now));
        assert_eq!(told, ["89s ago", "3h ago", "in 90d"]);
    }
}
