//! The meta page, which says where the tree begins. A file starts with two.

use std::hash::Hasher;

use bytes::{Buf, BufMut};
use fnv::FnvHasher;

use super::page::{BucketHeader, HEADER_BYTES, Header, META};

const MAGIC: u32 = 0xED0C_DAED;
const VERSION: u32 = 2;
/// The fields before the checksum.
const SUMMED_BYTES: usize = 56;
/// All that a meta page uses, with its page header.
pub const META_BYTES: usize = HEADER_BYTES + SUMMED_BYTES + 8;
/// The page sizes of every system that etcd runs on.
const PAGE_SIZES: [usize; 5] = [4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10];

/// One committed state of the file.
#[derive(Clone, Copy, Debug)]
pub struct Meta {
    pub page_size: usize,
    /// The bucket that holds all the others.
    pub root: BucketHeader,
    /// The page with the list of free pages.
    pub free_list: u64,
    /// No page of this state has this ID or a higher one.
    pub page_count: u64,
    /// Of the two metas, the one with the higher number counts.
    pub transaction: u64,
}

impl Meta {
    /// `None` unless it is a sound meta page.
    pub fn decode(page: &[u8; META_BYTES]) -> Option<Self> {
        let mut fields = &page[HEADER_BYTES..];
        let expected_checksum = checksum(&fields[..SUMMED_BYTES]);
        if fields.get_u32_le() != MAGIC || fields.get_u32_le() != VERSION {
            return None;
        }
        let page_size = fields.get_u32_le() as usize;
        let _flags = fields.get_u32_le();
        let meta = Self {
            page_size,
            root: BucketHeader::take(&mut fields)?,
            free_list: fields.get_u64_le(),
            page_count: fields.get_u64_le(),
            transaction: fields.get_u64_le(),
        };
        let is_sound = fields.get_u64_le() == expected_checksum && PAGE_SIZES.contains(&page_size);
        is_sound.then_some(meta)
    }

    /// The whole page with this ID.
    pub fn encode(&self, id: u64) -> Vec<u8> {
        let mut page = Vec::new();
        Header::empty(id, META).put(&mut page);
        page.put_u32_le(MAGIC);
        page.put_u32_le(VERSION);
        page.put_u32_le(self.page_size as u32);
        let flags = 0;
        page.put_u32_le(flags);
        page.extend(self.root.encode());
        page.put_u64_le(self.free_list);
        page.put_u64_le(self.page_count);
        page.put_u64_le(self.transaction);
        page.put_u64_le(checksum(&page[HEADER_BYTES..]));
        page.resize(self.page_size, 0);
        page
    }
}

fn checksum(fields: &[u8]) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(fields);
    hasher.finish()
}
