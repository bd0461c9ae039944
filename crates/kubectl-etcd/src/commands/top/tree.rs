//! Draws the tree of prefixes, with a bar for each.

use etcd_operator_past::{Row, UsageRow};
use indicatif::HumanBytes;

use crate::{
    output::{self, heading, or_dash, table},
    past::Answer,
};

const BAR_WIDTH: i64 = 20;

pub fn text(answer: &Answer) -> String {
    let usage = answer.items.iter().filter_map(|row| match row {
        Row::Usage(usage) => Some(usage),
        _ => None,
    });
    let usage: Vec<_> = usage.collect();
    let Some(root) = usage.first() else {
        return String::new();
    };
    let mut titles = heading("PREFIX BYTES SHARE KEYS WRITES/S");
    if root.bytes_added.is_some() {
        titles.extend(heading("GROWTH NEW-KEYS"));
    }
    let mut rows = vec![titles];
    rows.extend(usage.iter().map(|row| cells(row, root.bytes)));
    table(&rows)
}

fn cells(row: &UsageRow, total_bytes: i64) -> output::Row {
    let name = match row.others {
        Some(count) => format!("({count} more)"),
        None if row.prefix.0.is_empty() => "(all)".to_owned(),
        None => row.prefix.to_string(),
    };
    let filled = (row.bytes * BAR_WIDTH + total_bytes / 2) / total_bytes.max(1);
    let mut cells = vec![
        "  ".repeat(row.level) + &name,
        HumanBytes(row.bytes as u64).to_string(),
        "█".repeat(filled as usize) + &"·".repeat((BAR_WIDTH - filled) as usize),
        row.keys.to_string(),
        or_dash(row.writes_per_second.map(|rate| format!("{rate:.2}"))),
    ];
    if let (Some(bytes), Some(keys)) = (row.bytes_added, row.keys_added) {
        let sign = if bytes < 0 { '-' } else { '+' };
        cells.push(format!("{sign}{}", HumanBytes(bytes.unsigned_abs())));
        cells.push(format!("{keys:+}"));
    }
    cells
}
