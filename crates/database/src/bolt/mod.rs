//! bbolt's file format: a tree of pages for each bucket, under two meta pages. It knows nothing of
//! etcd.

mod meta;
mod page;
mod reader;
mod writer;

pub use page::BucketHeader;
pub use reader::{Bucket, Item, Reader};
pub use writer::{Tree, Writer};
