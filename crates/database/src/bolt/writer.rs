//! Writes a fresh file from sorted keys, leaves first, with no free pages.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, Write},
};

use bytes::BufMut;

use super::{
    meta::Meta,
    page::{
        BRANCH, BUCKET_FLAG, BucketHeader, ELEMENT_BYTES, FREE_LIST, HEADER_BYTES, Header, LEAF,
    },
};

const BUFFER_BYTES: usize = 1 << 20;
/// A leaf grows by further pages until at most one part in so many is unused. Otherwise values of a
/// little over half a page would double the size of the database.
const WASTE_RATIO: usize = 16;
/// bbolt panics when it rebalances under a branch that has fewer.
const LEAST_CHILDREN: usize = 2;

/// Appends pages to a file.
pub struct Writer {
    file: BufWriter<File>,
    page_size: usize,
    page_count: u64,
}

impl Writer {
    /// Leaves room for the metas, which are written last.
    pub fn new(file: File, page_size: usize) -> io::Result<Self> {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
        file.write_all(&vec![0; 2 * page_size])?;
        Ok(Self {
            file,
            page_size,
            page_count: 2,
        })
    }

    /// Completes the file. `root` is the bucket that holds all the others.
    pub fn finish(mut self, root: BucketHeader) -> io::Result<File> {
        let free_list = self.append(FREE_LIST, 0, &[])?;
        self.file.rewind()?;
        for id in 0..2 {
            let meta = Meta {
                page_size: self.page_size,
                root,
                free_list,
                page_count: self.page_count,
                // bbolt writes each transaction's meta to the page of its number's parity.
                transaction: id,
            };
            self.file.write_all(&meta.encode(id))?;
        }
        Ok(self.file.into_inner()?)
    }

    /// Writes one page, with as much overflow as the parts need, and returns its ID.
    fn append(&mut self, kind: u16, count: usize, parts: &[&[u8]]) -> io::Result<u64> {
        let used = HEADER_BYTES + parts.iter().map(|part| part.len()).sum::<usize>();
        let pages = used.div_ceil(self.page_size);
        let header = Header {
            id: self.page_count,
            kind,
            count: count as u16,
            overflow: pages as u32 - 1,
        };
        let mut start = Vec::new();
        header.put(&mut start);
        self.file.write_all(&start)?;
        for part in parts {
            self.file.write_all(part)?;
        }
        self.file
            .write_all(&vec![0; pages * self.page_size - used])?;
        self.page_count += pages as u64;
        Ok(header.id)
    }

    /// Writes the branches above these pages, and returns them.
    fn append_level(&mut self, mut children: &[Child]) -> io::Result<Vec<Child>> {
        let mut branches = Vec::new();
        while !children.is_empty() {
            let (group, rest) = children.split_at(self.branch_length(children));
            branches.push(self.append_branch(group)?);
            children = rest;
        }
        Ok(branches)
    }

    /// How many of these go into the next branch.
    fn branch_length(&self, children: &[Child]) -> usize {
        let mut used = HEADER_BYTES;
        let fitting = children.iter().take_while(|child| {
            used += ELEMENT_BYTES + child.first_key.len();
            used <= self.page_size
        });
        let length = fitting.count().max(LEAST_CHILDREN);
        if children.len() < length + LEAST_CHILDREN {
            return children.len();
        }
        length
    }

    fn append_branch(&mut self, children: &[Child]) -> io::Result<Child> {
        let mut table = Vec::new();
        let mut keys = Vec::new();
        for (index, child) in children.iter().enumerate() {
            let distance = (children.len() - index) * ELEMENT_BYTES + keys.len();
            table.put_u32_le(distance as u32);
            table.put_u32_le(child.first_key.len() as u32);
            table.put_u64_le(child.id);
            keys.extend_from_slice(&child.first_key);
        }
        Ok(Child {
            first_key: children[0].first_key.clone(),
            id: self.append(BRANCH, children.len(), &[&table, &keys])?,
        })
    }
}

/// A page that has been written, and that no branch leads to yet.
struct Child {
    first_key: Box<[u8]>,
    id: u64,
}

/// One bucket as it is written. Its keys must come in ascending order.
#[derive(Default)]
pub struct Tree {
    leaves: Vec<Child>,
    /// Those of the leaf that is being filled.
    elements: Vec<Element>,
    /// Their keys and values.
    contents: Vec<u8>,
}

struct Element {
    flags: u32,
    key_length: usize,
    value_length: usize,
}

impl Tree {
    pub fn put(&mut self, writer: &mut Writer, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.add(writer, 0, key, value)
    }

    /// Adds a bucket that has been [finished](Self::finish).
    pub fn put_bucket(
        &mut self,
        writer: &mut Writer,
        name: &[u8],
        bucket: BucketHeader,
    ) -> io::Result<()> {
        self.add(writer, BUCKET_FLAG, name, &bucket.encode())
    }

    /// Writes the last leaf and the branches.
    pub fn finish(mut self, writer: &mut Writer, sequence: u64) -> io::Result<BucketHeader> {
        self.append_leaf(writer)?;
        let mut level = self.leaves;
        while level.len() > 1 {
            level = writer.append_level(&level)?;
        }
        let root = level[0].id;
        Ok(BucketHeader { root, sequence })
    }

    fn add(&mut self, writer: &mut Writer, flags: u32, key: &[u8], value: &[u8]) -> io::Result<()> {
        if self.is_full(writer.page_size, ELEMENT_BYTES + key.len() + value.len()) {
            self.append_leaf(writer)?;
        }
        self.elements.push(Element {
            flags,
            key_length: key.len(),
            value_length: value.len(),
        });
        self.contents.extend_from_slice(key);
        self.contents.extend_from_slice(value);
        Ok(())
    }

    /// Whether an element of this size should begin the next leaf.
    fn is_full(&self, page_size: usize, element_bytes: usize) -> bool {
        let used = HEADER_BYTES + self.elements.len() * ELEMENT_BYTES + self.contents.len();
        let allotted = used.next_multiple_of(page_size);
        let unused = allotted - used;
        element_bytes > unused && unused * WASTE_RATIO <= allotted
    }

    fn append_leaf(&mut self, writer: &mut Writer) -> io::Result<()> {
        let count = self.elements.len();
        let mut table = Vec::with_capacity(count * ELEMENT_BYTES);
        let mut position = 0;
        for (index, element) in self.elements.iter().enumerate() {
            let distance = (count - index) * ELEMENT_BYTES + position;
            table.put_u32_le(element.flags);
            table.put_u32_le(distance as u32);
            table.put_u32_le(element.key_length as u32);
            table.put_u32_le(element.value_length as u32);
            position += element.key_length + element.value_length;
        }
        let first_key_length = self.elements.first().map_or(0, |first| first.key_length);
        self.leaves.push(Child {
            first_key: self.contents[..first_key_length].into(),
            id: writer.append(LEAF, count, &[&table, &self.contents])?,
        });
        self.elements.clear();
        self.contents.clear();
        Ok(())
    }
}
