//! Chooses the pages in which a prefix is read, so that none is a burden to etcd. Pure.
//!
//! etcd builds each answer in memory, so the limit follows the size of the values. It also counts
//! every key in the range that is asked for, whatever the limit, so each range ends with the prefix
//! that the nearby keys share.

const FIRST_LIMIT: i64 = 8;
const LARGEST_LIMIT: i64 = 256;
/// The size of answer to aim for.
const PAGE_BYTES: i64 = 1 << 20;
/// A range with more keys is narrowed.
const WIDE_RANGE: i64 = 4096;
/// As the end of a range, it means that there is none.
const NO_END: &[u8] = b"\0";

/// The place in a prefix that reading has reached.
pub struct Pager {
    /// The first key that has not been read.
    pub from: Vec<u8>,
    /// The most keys to ask for.
    pub limit: i64,
    /// Every key has been read.
    pub is_done: bool,
    prefix: Vec<u8>,
    /// The next range has the keys that share this many bytes with `from`.
    shared_bytes: usize,
}

/// What etcd answered.
pub struct Page<'a> {
    /// The last key, if the range has more after it.
    pub continues_after: Option<&'a [u8]>,
    pub keys_in_range: i64,
    pub keys: i64,
    pub bytes: i64,
}

impl Pager {
    pub fn new(prefix: &[u8]) -> Self {
        Self {
            // etcd refuses an empty key, and this is the least of the others.
            from: if prefix.is_empty() { b"\0" } else { prefix }.to_vec(),
            limit: FIRST_LIMIT,
            is_done: false,
            prefix: prefix.to_vec(),
            shared_bytes: prefix.len(),
        }
    }

    /// The end of the next range, which is not part of it.
    pub fn range_end(&self) -> Vec<u8> {
        end_of(&self.from[..self.shared_bytes])
    }

    /// Moves past a page.
    pub fn advance(&mut self, page: &Page) {
        if page.keys > 0 {
            let fitting = PAGE_BYTES * page.keys / page.bytes.max(1);
            self.limit = fitting.clamp(1, LARGEST_LIMIT.min(self.limit * 2));
        }
        match page.continues_after {
            Some(last_key) => {
                self.from = [last_key, b"\0"].concat();
                if page.keys_in_range > WIDE_RANGE {
                    self.shared_bytes = last_key.len().min(self.shared_bytes + 1);
                }
            }
            None => {
                self.from = self.range_end();
                self.is_done = self.from == end_of(&self.prefix);
                self.shared_bytes = self.from.len() - 1;
            }
        }
    }
}

/// The least key that comes after all those with this prefix.
fn end_of(prefix: &[u8]) -> Vec<u8> {
    let Some(last) = prefix.iter().rposition(|byte| *byte != u8::MAX) else {
        return NO_END.to_vec();
    };
    let mut end = prefix[..=last].to_vec();
    end[last] += 1;
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Reading {
        keys: Vec<Vec<u8>>,
        keys_counted: usize,
        largest_page: i64,
    }

    /// Reads a prefix from sorted keys, as from etcd.
    fn read(stored: &[Vec<u8>], prefix: &[u8], value_bytes: i64) -> Reading {
        let mut reading = Reading {
            keys: Vec::new(),
            keys_counted: 0,
            largest_page: 0,
        };
        let mut pager = Pager::new(prefix);
        while !pager.is_done {
            let end = pager.range_end();
            let first = stored.partition_point(|key| *key < pager.from);
            let past = stored.partition_point(|key| end == NO_END || *key < end);
            let range = &stored[first..past];
            let (page, rest) = range.split_at(range.len().min(pager.limit as usize));
            let bytes = page.len() as i64 * value_bytes;
            pager.advance(&Page {
                continues_after: rest.first().and(page.last()).map(Vec::as_slice),
                keys_in_range: range.len() as i64,
                keys: page.len() as i64,
                bytes,
            });
            reading.keys.extend_from_slice(page);
            reading.keys_counted += range.len();
            reading.largest_page = reading.largest_page.max(bytes);
        }
        reading
    }

    #[test]
    fn every_key_of_a_prefix_is_read_once_whatever_its_bytes() {
        let mut stored = Vec::new();
        let mut shorter = vec![vec![]];
        for _length in 0..8 {
            let extend = |key: &Vec<u8>| [0, 1, 254, 255].map(|byte| [key, &[byte][..]].concat());
            shorter = shorter.iter().flat_map(extend).collect();
            stored.extend_from_slice(&shorter);
        }
        stored.sort();
        let prefixes: [&[u8]; 7] = [b"", b"\0", b"\xff", b"\x01\xff", b"\xfe", b"\xff\xff", b"a"];
        for prefix in prefixes {
            let mut expected = stored.clone();
            expected.retain(|key| key.starts_with(prefix));
            assert!(read(&stored, prefix, 10).keys == expected, "{prefix:?}");
        }
    }

    #[test]
    fn etcd_counts_few_keys_for_each_that_it_sends_and_sends_large_values_singly() {
        let name = |nth| format!("/registry/pods/{nth:06}").into_bytes();
        let stored: Vec<_> = (0..300_000).map(name).collect();
        let small = read(&stored, b"", 100);
        assert_eq!(small.keys.len(), stored.len());
        // With ranges that ran to the end, it would be 586 for each.
        assert!(small.keys_counted < 80 * stored.len());

        let large = read(&stored[..1000], b"", 1 << 20);
        assert_eq!(large.largest_page, FIRST_LIMIT << 20);
    }
}
