//! A page: a header, a table of elements, and then the keys and values that those point to.
//!
//! Every position in it may be damaged, so each read is checked, and gives `None` if it fails.

use bytes::{Buf, BufMut};

pub const HEADER_BYTES: usize = 16;
/// Of one entry in a page's table, in leaves and branches alike.
pub const ELEMENT_BYTES: usize = 16;

// The kinds of page.
pub const BRANCH: u16 = 0x01;
pub const LEAF: u16 = 0x02;
pub const META: u16 = 0x04;
pub const FREE_LIST: u16 = 0x10;

/// The flag of a leaf element whose value is a bucket.
pub const BUCKET_FLAG: u32 = 0x01;

/// The start of every page.
#[derive(Clone, Copy)]
pub struct Header {
    pub id: u64,
    pub kind: u16,
    /// Of its elements.
    pub count: u16,
    /// How many of the following pages belong to this one.
    pub overflow: u32,
}

impl Header {
    pub fn empty(id: u64, kind: u16) -> Self {
        Self {
            id,
            kind,
            count: 0,
            overflow: 0,
        }
    }

    pub fn of(page: &[u8]) -> Option<Self> {
        let mut fields = page.get(..HEADER_BYTES)?;
        Some(Self {
            id: fields.get_u64_le(),
            kind: fields.get_u16_le(),
            count: fields.get_u16_le(),
            overflow: fields.get_u32_le(),
        })
    }

    pub fn put(self, page: &mut Vec<u8>) {
        page.put_u64_le(self.id);
        page.put_u16_le(self.kind);
        page.put_u16_le(self.count);
        page.put_u32_le(self.overflow);
    }
}

/// The start of a bucket's value in its parent.
#[derive(Clone, Copy, Debug)]
pub struct BucketHeader {
    /// Its top page. Zero means that its one leaf follows this header.
    pub root: u64,
    /// A counter that bbolt keeps for its user.
    pub sequence: u64,
}

impl BucketHeader {
    /// Reads one, and moves past it.
    pub fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self {
            root: bytes.try_get_u64_le().ok()?,
            sequence: bytes.try_get_u64_le().ok()?,
        })
    }

    pub fn encode(self) -> Vec<u8> {
        [self.root.to_le_bytes(), self.sequence.to_le_bytes()].concat()
    }
}

/// A key and its value.
pub struct LeafElement<'a> {
    pub is_bucket: bool,
    pub key: &'a [u8],
    pub value: &'a [u8],
    /// From the start of the page.
    pub value_offset: usize,
}

impl<'a> LeafElement<'a> {
    pub fn of(page: &'a [u8], index: usize) -> Option<Self> {
        let element = from_element(page, index)?;
        let mut fields = element.get(..ELEMENT_BYTES)?;
        let flags = fields.get_u32_le();
        let distance = fields.get_u32_le() as usize;
        let key_length = fields.get_u32_le() as usize;
        let value_length = fields.get_u32_le() as usize;
        let (key, from_value) = element.get(distance..)?.split_at_checked(key_length)?;
        Some(Self {
            is_bucket: flags & BUCKET_FLAG != 0,
            key,
            value: from_value.get(..value_length)?,
            value_offset: page.len() - from_value.len(),
        })
    }
}

/// The ID of the page that a branch's element leads to.
pub fn child_of(page: &[u8], index: usize) -> Option<u64> {
    let element = from_element(page, index)?;
    let mut id = element.get(8..ELEMENT_BYTES)?;
    Some(id.get_u64_le())
}

/// The rest of the page. An element gives its key's position as a distance from itself.
fn from_element(page: &[u8], index: usize) -> Option<&[u8]> {
    page.get(HEADER_BYTES + index * ELEMENT_BYTES..)
}
