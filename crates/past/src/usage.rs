//! Sums keys and writes into a tree of prefixes. Pure.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    protocol::{TreeShape, UsageRow},
    text::Text,
};

const SEPARATOR: u8 = b'/';

/// What takes the space and the writes, by prefix.
pub struct Usage {
    shape: TreeShape,
    root: Node,
    /// For how long writes were counted. Without it, the rows have no rate.
    pub watched_seconds: Option<f64>,
    /// Whether earlier keys were added. The rows then tell the growth, and are in its order.
    pub shows_growth: bool,
}

#[derive(Default)]
struct Node {
    figures: Figures,
    /// By what each adds to this node's prefix.
    children: BTreeMap<Vec<u8>, Node>,
}

#[derive(Clone, Copy, Default)]
struct Figures {
    bytes: i64,
    keys: i64,
    earlier_bytes: i64,
    earlier_keys: i64,
    writes: i64,
}

impl Figures {
    fn add(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.keys += other.keys;
        self.earlier_bytes += other.earlier_bytes;
        self.earlier_keys += other.earlier_keys;
        self.writes += other.writes;
    }

    /// The largest growth or loss comes first, which with no earlier keys is the largest size.
    fn rank(self) -> Reverse<[i64; 3]> {
        let change = (self.bytes - self.earlier_bytes).abs();
        Reverse([change, self.bytes, self.writes])
    }
}

impl Usage {
    /// Keys outside the shape's prefix will be passed over.
    pub fn new(shape: TreeShape) -> Self {
        Self {
            shape,
            root: Node::default(),
            watched_seconds: None,
            shows_growth: false,
        }
    }

    /// Counts a key that exists now.
    pub fn add_key(&mut self, key: &[u8], bytes: u64) {
        let figures = Figures {
            bytes: bytes as i64,
            keys: 1,
            ..Figures::default()
        };
        self.add(key, figures);
    }

    /// Counts a key that existed at the point that growth is measured from.
    pub fn add_earlier_key(&mut self, key: &[u8], bytes: u64) {
        let figures = Figures {
            earlier_bytes: bytes as i64,
            earlier_keys: 1,
            ..Figures::default()
        };
        self.add(key, figures);
    }

    /// Counts a put or a deletion.
    pub fn add_write(&mut self, key: &[u8]) {
        let figures = Figures {
            writes: 1,
            ..Figures::default()
        };
        self.add(key, figures);
    }

    fn add(&mut self, key: &[u8], figures: Figures) {
        let Some(mut rest) = key.strip_prefix(self.shape.prefix.as_bytes()) else {
            return;
        };
        let mut node = &mut self.root;
        node.figures.add(figures);
        for _level in 0..self.shape.depth {
            if rest.is_empty() {
                return;
            }
            let part;
            (part, rest) = rest.split_at(length_of_first_part(rest));
            node = node.children.entry(part.to_vec()).or_default();
            node.figures.add(figures);
        }
    }

    /// Each prefix, followed by its children.
    pub fn rows(&self) -> Vec<UsageRow> {
        let mut rows = Vec::new();
        self.add_rows(&self.root, self.shape.prefix.as_bytes(), 0, &mut rows);
        rows
    }

    fn add_rows(&self, node: &Node, prefix: &[u8], level: usize, rows: &mut Vec<UsageRow>) {
        rows.push(self.row(prefix, level, node.figures));
        let mut children: Vec<_> = node.children.iter().collect();
        children.sort_by_key(|(_part, child)| child.figures.rank());
        let others = children.split_off(children.len().min(self.shape.limit));
        for (part, child) in children {
            self.add_rows(child, &[prefix, part].concat(), level + 1, rows);
        }
        if others.is_empty() {
            return;
        }
        let mut sum = Figures::default();
        for (_part, other) in &others {
            sum.add(other.figures);
        }
        rows.push(UsageRow {
            others: Some(others.len()),
            ..self.row(prefix, level + 1, sum)
        });
    }

    fn row(&self, prefix: &[u8], level: usize, figures: Figures) -> UsageRow {
        let growth = |now: i64, earlier: i64| self.shows_growth.then_some(now - earlier);
        let rate = |seconds: f64| figures.writes as f64 / seconds;
        UsageRow {
            prefix: Text::of(prefix),
            level,
            others: None,
            bytes: figures.bytes,
            keys: figures.keys,
            writes_per_second: self.watched_seconds.map(rate),
            bytes_added: growth(figures.bytes, figures.earlier_bytes),
            keys_added: growth(figures.keys, figures.earlier_keys),
        }
    }
}

/// Up to and with the next separator. One at the very start is no level of its own.
fn length_of_first_part(rest: &[u8]) -> usize {
    let separator = rest[1..].iter().position(|byte| *byte == SEPARATOR);
    separator.map_or(rest.len(), |position| position + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usage() -> Usage {
        let mut usage = Usage::new(TreeShape {
            prefix: String::new(),
            depth: 2,
            limit: 2,
        });
        for (key, bytes) in [
            ("/a/x/1", 10),
            ("/a/x/2", 10),
            ("/b/y", 50),
            ("c", 2),
            ("d", 1),
        ] {
            usage.add_key(key.as_bytes(), bytes);
        }
        usage
    }

    #[test]
    fn the_largest_come_first_and_the_smallest_share_a_row() {
        let describe = |row: &UsageRow| {
            format!(
                "{} {} {} {:?}",
                row.level, row.prefix, row.bytes, row.others
            )
        };
        let rows: Vec<_> = usage().rows().iter().map(describe).collect();
        let expected = [
            "0  73 None",
            "1 /b/ 50 None",
            "2 /b/y 50 None",
            "1 /a/ 20 None",
            "2 /a/x/ 20 None",
            "1  3 Some(2)",
        ];
        assert_eq!(rows, expected);
    }

    #[test]
    fn with_an_earlier_point_the_largest_change_comes_first() {
        let mut usage = usage();
        usage.add_earlier_key(b"/b/y", 50);
        usage.add_earlier_key(b"/gone/z", 30);
        usage.add_write(b"/gone/z");
        usage.shows_growth = true;
        usage.watched_seconds = Some(4.0);
        let first = &usage.rows()[1];
        assert_eq!(first.prefix.to_string(), "/gone/");
        assert_eq!([first.bytes_added, first.keys_added], [Some(-30), Some(-1)]);
        assert_eq!(first.writes_per_second, Some(0.25));
    }
}
