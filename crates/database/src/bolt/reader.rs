//! Walks the buckets of a file that may be damaged in any way.

use std::{
    collections::HashSet,
    fs::File,
    io::{Read, Seek, SeekFrom},
};

use super::{
    meta::{META_BYTES, Meta},
    page::{self, BRANCH, BucketHeader, Header, LEAF, LeafElement},
};
use crate::error::Error;

/// The first two pages are the metas.
const FIRST_DATA_PAGE: u64 = 2;

/// An open file.
pub struct Reader {
    file: File,
    meta: Meta,
}

/// A bucket that has not been read yet.
#[derive(Clone)]
pub struct Bucket {
    pub header: BucketHeader,
    /// The leaf of a small bucket, which lies within its parent's.
    inline: Option<Page>,
}

#[derive(Clone)]
struct Page {
    bytes: Vec<u8>,
    /// Where in the file it starts.
    offset: u64,
}

/// One key of a bucket.
pub struct Item<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
    /// Where in the file the value starts.
    pub offset: u64,
    is_bucket: bool,
}

impl Item<'_> {
    /// The bucket that the value describes, if it is one.
    pub fn bucket(&self) -> Result<Option<Bucket>, Error> {
        if !self.is_bucket {
            return Ok(None);
        }
        let mut rest = self.value;
        let Some(header) = BucketHeader::take(&mut rest) else {
            return Err(Error::damaged("a bucket has no header"));
        };
        let inline = (header.root == 0).then(|| Page {
            bytes: rest.to_vec(),
            offset: self.offset + (self.value.len() - rest.len()) as u64,
        });
        Ok(Some(Bucket { header, inline }))
    }
}

impl Reader {
    /// Reads the metas, and checks that the file is as long as they say.
    pub fn open(file: File) -> Result<Self, Error> {
        let meta = newest_meta(&file).ok_or(Error::NotADatabase)?;
        let pages_in_file = file.metadata()?.len() / meta.page_size as u64;
        if pages_in_file < meta.page_count {
            return Err(Error::Damaged(format!(
                "it is truncated after {pages_in_file} of its {} pages",
                meta.page_count
            )));
        }
        Ok(Self { file, meta })
    }

    pub fn page_size(&self) -> usize {
        self.meta.page_size
    }

    /// The bucket that holds all the others.
    pub fn root(&self) -> Bucket {
        Bucket {
            header: self.meta.root,
            inline: None,
        }
    }

    /// Fills the buffer from a place in the file.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
        Ok(read_at(&self.file, offset, buffer)?)
    }

    /// Visits each key of a bucket, in order.
    pub fn for_each<E: From<Error>>(
        &self,
        bucket: &Bucket,
        mut visit: impl FnMut(Item) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut last_key = Vec::new();
        if let Some(leaf) = &bucket.inline {
            return visit_leaf(leaf, &mut last_key, &mut visit);
        }
        let mut pending = vec![bucket.header.root];
        // A leaf that is met twice has its keys out of order. A circle of branches has no keys.
        let mut branches = HashSet::new();
        while let Some(id) = pending.pop() {
            let (header, page) = self.page(id)?;
            if header.kind != BRANCH {
                visit_leaf(&page, &mut last_key, &mut visit)?;
                continue;
            }
            if header.count == 0 || !branches.insert(id) {
                return Err(bad_page(id, "is a branch that leads nowhere").into());
            }
            for index in (0..header.count.into()).rev() {
                let child = page::child_of(&page.bytes, index);
                pending.push(child.ok_or_else(|| bad_page(id, "has too many elements"))?);
            }
        }
        Ok(())
    }

    /// A page, with its overflow.
    fn page(&self, id: u64) -> Result<(Header, Page), Error> {
        if !(FIRST_DATA_PAGE..self.meta.page_count).contains(&id) {
            return Err(bad_page(id, "is outside the file"));
        }
        let page_size = self.meta.page_size;
        let offset = id * page_size as u64;
        let mut bytes = vec![0; page_size];
        self.read_at(offset, &mut bytes)?;

        let header = Header::of(&bytes).filter(|header| header.id == id);
        let header = header.ok_or_else(|| bad_page(id, "is not where it belongs"))?;
        if id + u64::from(header.overflow) >= self.meta.page_count {
            return Err(bad_page(id, "runs past the end of the file"));
        }
        if header.overflow > 0 {
            bytes.resize(page_size * (1 + header.overflow as usize), 0);
            self.read_at(offset + page_size as u64, &mut bytes[page_size..])?;
        }
        Ok((header, Page { bytes, offset }))
    }
}

fn visit_leaf<E: From<Error>>(
    leaf: &Page,
    last_key: &mut Vec<u8>,
    visit: &mut impl FnMut(Item) -> Result<(), E>,
) -> Result<(), E> {
    let damaged = |what: &str| Error::Damaged(format!("the leaf at byte {} {what}", leaf.offset));
    let header = Header::of(&leaf.bytes).filter(|header| header.kind == LEAF);
    let header = header.ok_or_else(|| damaged("is another kind of page"))?;
    for index in 0..header.count.into() {
        let element = LeafElement::of(&leaf.bytes, index);
        let element = element.ok_or_else(|| damaged("points outside itself"))?;
        if element.key <= last_key.as_slice() {
            return Err(damaged("has its keys out of order").into());
        }
        element.key.clone_into(last_key);
        visit(Item {
            key: element.key,
            value: element.value,
            offset: leaf.offset + element.value_offset as u64,
            is_bucket: element.is_bucket,
        })?;
    }
    Ok(())
}

fn bad_page(id: u64, what: &str) -> Error {
    Error::Damaged(format!("page {id} {what}"))
}

/// Both metas must be sound. bbolt would go by either, but the other one may be of an older state.
fn newest_meta(file: &File) -> Option<Meta> {
    let first = meta_at(file, 0)?;
    let second = meta_at(file, first.page_size)?;
    Some(std::cmp::max_by_key(second, first, |meta| meta.transaction))
}

fn meta_at(file: &File, offset: usize) -> Option<Meta> {
    let mut page = [0; META_BYTES];
    read_at(file, offset as u64, &mut page).ok()?;
    Meta::decode(&page)
}

fn read_at(mut file: &File, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(buffer)
}
