//! Writes a keyspace as a snapshot that etcd's own tools restore.

use std::{
    collections::{BTreeSet, HashSet},
    fs::File,
    io::{Seek, Write},
    path::Path,
};

use prost::Message;
use sha2::Digest;

use crate::{
    bolt::{Bucket, BucketHeader, Tree, Writer},
    error::Error,
    keyspace::Keyspace,
    record::{
        ALARM_BUCKET, COMPACTION_KEYS, ChangeId, KEY_BUCKET, LEASE_BUCKET, Lease, META_BUCKET,
        USER_BUCKET, User,
    },
    snapshot::{self, Contents},
};

/// In seconds, for a lease that ended before the backup could ask about it.
const UNKNOWN_TTL: i64 = 60;
/// etcd nests no buckets at all.
const DEEPEST_NESTING: usize = 16;

impl Keyspace {
    /// Writes the keys with no history, as if etcd had been compacted and defragmented. `bump` is
    /// added to the revision at which etcd will start. Returns the SHA-256 of the whole file.
    ///
    /// Users, roles and whatever is not understood are copied, but every user can be given a
    /// password. Alarms are left out, since they were about the files of the old members.
    pub fn save(&self, path: &Path, bump: i64) -> Result<[u8; 32], Error> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(path)?;
        let mut output = Output {
            keyspace: self,
            writer: Writer::new(file, self.snapshot.file.page_size())?,
            copied_roots: HashSet::new(),
        };
        let root = output.write_buckets(self.revision() + bump)?;
        let mut file = output.writer.finish(root)?;

        file.rewind()?;
        let mut hasher = snapshot::digest(&file)?;
        let checksum = hasher.clone().finalize();
        file.write_all(&checksum)?;
        hasher.update(checksum);
        Ok(hasher.finalize().into())
    }

    /// The snapshot's leases, and those of the log that still have a key.
    fn leases(&self) -> Result<Contents, Error> {
        let mut leases = self.snapshot.contents(LEASE_BUCKET)?;
        for (_key, entry) in self.entries() {
            if entry.lease == 0 || entry.mod_revision <= self.snapshot_revision {
                continue;
            }
            let id = entry.lease;
            let key = id.to_be_bytes().to_vec();
            let ttl = match self.lease_ttls.get(&id) {
                Some(ttl) => *ttl,
                None if leases.contains_key(&key) => continue,
                None => UNKNOWN_TTL,
            };
            leases.insert(key, Lease { id, ttl }.encode_to_vec());
        }
        Ok(leases)
    }

    /// etcd ignores a new password for a user that was made with `--no-password`, and root cannot
    /// be made again while authentication is on. With no hash, such a user still matches no
    /// password.
    fn users(&self) -> Result<Contents, Error> {
        let mut users = self.snapshot.contents(USER_BUCKET)?;
        for stored in users.values_mut() {
            if let Ok(user) = User::decode(stored.as_slice())
                && user.options.is_none_or(|options| options.no_password)
            {
                let options = Some(Default::default());
                *stored = User { options, ..user }.encode_to_vec();
            }
        }
        Ok(users)
    }

    /// etcd starts at the revision of its last compaction, if no key has a later one.
    fn meta_compacted_at(&self, revision: i64) -> Result<Contents, Error> {
        let mut meta = self.snapshot.contents(META_BUCKET)?;
        let compaction = ChangeId { revision, index: 0 };
        for key in COMPACTION_KEYS {
            meta.insert(key.to_vec(), compaction.encode());
        }
        Ok(meta)
    }
}

/// The file that is being written.
struct Output<'a> {
    keyspace: &'a Keyspace,
    writer: Writer,
    /// So that buckets which contain each other are not copied for ever.
    copied_roots: HashSet<u64>,
}

impl Output<'_> {
    /// Returns the bucket that holds all the others.
    fn write_buckets(&mut self, revision: i64) -> Result<BucketHeader, Error> {
        let keyspace = self.keyspace;
        let old_buckets = &keyspace.snapshot.buckets;
        let mut names: BTreeSet<_> = old_buckets.keys().map(Vec::as_slice).collect();
        names.insert(LEASE_BUCKET);

        let mut root = Tree::default();
        for name in names {
            let bucket = match name {
                ALARM_BUCKET => self.write_contents(&Contents::new())?,
                KEY_BUCKET => self.write_keys()?,
                LEASE_BUCKET => self.write_contents(&keyspace.leases()?)?,
                META_BUCKET => self.write_contents(&keyspace.meta_compacted_at(revision)?)?,
                USER_BUCKET => self.write_contents(&keyspace.users()?)?,
                _ => self.copy(&old_buckets[name], 0)?,
            };
            root.put_bucket(&mut self.writer, name, bucket)?;
        }
        Ok(root.finish(&mut self.writer, 0)?)
    }

    fn write_keys(&mut self) -> Result<BucketHeader, Error> {
        let mut entries: Vec<_> = self.keyspace.entries().map(|(_key, entry)| entry).collect();
        entries.sort_unstable_by_key(|entry| entry.id());
        let mut tree = Tree::default();
        for entry in entries {
            let record = self.keyspace.record(entry)?;
            tree.put(&mut self.writer, &entry.id().encode(), &record)?;
        }
        Ok(tree.finish(&mut self.writer, 0)?)
    }

    fn write_contents(&mut self, contents: &Contents) -> Result<BucketHeader, Error> {
        let mut tree = Tree::default();
        for (key, value) in contents {
            tree.put(&mut self.writer, key, value)?;
        }
        Ok(tree.finish(&mut self.writer, 0)?)
    }

    fn copy(&mut self, bucket: &Bucket, depth: usize) -> Result<BucketHeader, Error> {
        let root = bucket.header.root;
        let is_repeated = root != 0 && !self.copied_roots.insert(root);
        if is_repeated || depth > DEEPEST_NESTING {
            return Err(Error::damaged("its buckets contain each other"));
        }
        let mut tree = Tree::default();
        let old_file = &self.keyspace.snapshot.file;
        old_file.for_each(bucket, |item| {
            match item.bucket()? {
                Some(nested) => {
                    let copy = self.copy(&nested, depth + 1)?;
                    tree.put_bucket(&mut self.writer, item.key, copy)?;
                }
                None => tree.put(&mut self.writer, item.key, item.value)?,
            }
            Ok::<_, Error>(())
        })?;
        Ok(tree.finish(&mut self.writer, bucket.header.sequence)?)
    }
}
