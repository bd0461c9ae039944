//! A snapshot on disk: etcd's buckets in a bbolt file, and then that file's SHA-256.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use sha2::{Digest, Sha256};

use crate::{
    bolt::{Bucket, Reader},
    error::Error,
    record::{COMPACTION_KEYS, ChangeId, KEY_BUCKET, META_BUCKET, Record, STORAGE_VERSION_KEY},
};

const CHECKSUM_BYTES: u64 = 32;
const BUFFER_BYTES: usize = 256 << 10;
/// A file of 3.5 or before names none, or has one from a downgrade.
const KNOWN_STORAGE_VERSIONS: [&str; 3] = ["3.5.", "3.6.", "3.7."];
/// The revision of a cluster that nobody has written to.
const FIRST_REVISION: i64 = 1;

/// The keys and values of a small bucket.
pub(crate) type Contents = BTreeMap<Vec<u8>, Vec<u8>>;

/// An open snapshot. The file must not change meanwhile.
pub struct Snapshot {
    pub(crate) file: Reader,
    /// By name.
    pub(crate) buckets: BTreeMap<Vec<u8>, Bucket>,
    /// It holds no state before this revision.
    compacted: i64,
}

impl Snapshot {
    /// Opens one, after checking all of it against its checksum.
    pub fn open(path: &Path) -> Result<Self, Error> {
        // First, so that another kind of file is refused quickly, and as what it is.
        let page_size = Reader::open(File::open(path)?)?.page_size();
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        if length % page_size as u64 != CHECKSUM_BYTES {
            return Err(Error::NoChecksum);
        }
        let actual = digest((&file).take(length - CHECKSUM_BYTES))?.finalize();
        let mut expected = Vec::new();
        (&file).read_to_end(&mut expected)?;
        if actual[..] != expected {
            return Err(Error::damaged("it does not match its own checksum"));
        }
        Self::open_trusting(path)
    }

    /// Opens one whose checksum has been checked already, or that has none. Damage to its structure
    /// is still found, but not damage within a value.
    pub fn open_trusting(path: &Path) -> Result<Self, Error> {
        let file = Reader::open(File::open(path)?)?;
        let mut buckets = BTreeMap::new();
        file.for_each(&file.root(), |item| {
            let bucket = item.bucket()?;
            let bucket = bucket.ok_or_else(|| Error::damaged("a key is in no bucket"))?;
            buckets.insert(item.key.to_vec(), bucket);
            Ok::<_, Error>(())
        })?;
        if !buckets.contains_key(KEY_BUCKET) || !buckets.contains_key(META_BUCKET) {
            return Err(Error::NotADatabase);
        }

        let mut snapshot = Self {
            file,
            buckets,
            compacted: FIRST_REVISION,
        };
        let meta = snapshot.contents(META_BUCKET)?;
        check_storage_version(&meta)?;
        snapshot.compacted = compacted_revision(&meta)?;
        Ok(snapshot)
    }

    /// Reads every page that is in use, for a file that no checksum vouches for.
    pub fn check_pages(&self) -> Result<(), Error> {
        self.for_each_record(|_record| Ok::<_, Error>(()))?;
        let mut pending: Vec<Bucket> = self.buckets.values().cloned().collect();
        let mut roots = BTreeSet::new();
        while let Some(bucket) = pending.pop() {
            if bucket.header.root != 0 && !roots.insert(bucket.header.root) {
                return Err(Error::damaged("two of its buckets share a page"));
            }
            self.file.for_each(&bucket, |item| {
                pending.extend(item.bucket()?);
                Ok::<_, Error>(())
            })?;
        }
        Ok(())
    }

    /// The earliest revision whose state it holds.
    pub fn oldest_revision(&self) -> i64 {
        self.compacted
    }

    /// Visits every change that it holds, oldest first, and returns the snapshot's revision. Of the
    /// changes before [`Self::oldest_revision`], only each key's last is certain to be there.
    pub fn for_each_record<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<i64, E> {
        let mut revision = self.compacted;
        self.file.for_each(&self.buckets[KEY_BUCKET], |item| {
            if let Some(bumped) = Record::bumped_revision(&item) {
                revision = revision.max(bumped);
                return Ok(());
            }
            let record = Record::read(&item)?;
            revision = revision.max(record.revision());
            visit(record)
        })?;
        Ok(revision)
    }

    /// Empty if there is no such bucket.
    pub(crate) fn contents(&self, name: &[u8]) -> Result<Contents, Error> {
        let mut contents = Contents::new();
        if let Some(bucket) = self.buckets.get(name) {
            self.file.for_each(bucket, |item| {
                contents.insert(item.key.to_vec(), item.value.to_vec());
                Ok::<_, Error>(())
            })?;
        }
        Ok(contents)
    }
}

fn check_storage_version(meta: &Contents) -> Result<(), Error> {
    let Some(version) = meta.get(STORAGE_VERSION_KEY) else {
        return Ok(());
    };
    let version = String::from_utf8_lossy(version);
    if KNOWN_STORAGE_VERSIONS
        .iter()
        .any(|known| version.starts_with(known))
    {
        return Ok(());
    }
    let start = version.chars().take(20).collect();
    Err(Error::UnknownStorageVersion(start))
}

/// A compaction that was only asked for counts, since it may have removed records already.
fn compacted_revision(meta: &Contents) -> Result<i64, Error> {
    let mut compacted = FIRST_REVISION;
    for value in COMPACTION_KEYS.iter().filter_map(|key| meta.get(*key)) {
        let id = ChangeId::take(&mut value.as_slice());
        let id = id.ok_or_else(|| Error::damaged("its compaction names no revision"))?;
        compacted = compacted.max(id.revision);
    }
    Ok(compacted)
}

/// A hasher that has taken in all of the source.
pub(crate) fn digest(source: impl Read) -> io::Result<Sha256> {
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let mut hasher = Sha256::new();
    loop {
        let chunk = source.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hasher);
        }
        hasher.update(chunk);
        let length = chunk.len();
        source.consume(length);
    }
}
