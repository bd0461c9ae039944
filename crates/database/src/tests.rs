//! Round trips and damage, on files that this crate wrote. Real etcd judges it in `e2e/tests/stores`.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use etcd_operator_etcd::{Change, Revision};
use fastrand::Rng;
use tempfile::TempDir;

use crate::{
    Error, Keyspace, Scope, Snapshot,
    bolt::{Tree, Writer},
    record::{KEY_BUCKET, LEASE_BUCKET, Lease, META_BUCKET, STORAGE_VERSION_KEY},
};

type Values = BTreeMap<Vec<u8>, Bytes>;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A database with no keys, and with a bucket of some later etcd that has another within it.
    fn empty_keyspace(&self, page_size: usize, storage_version: &str) -> Result<Keyspace, Error> {
        let path = self.file("empty");
        let mut writer = Writer::new(File::create(&path)?, page_size)?;
        let mut inner = Tree::default();
        inner.put(&mut writer, b"name", b"kept")?;
        let inner = inner.finish(&mut writer, 7)?;
        let mut future = Tree::default();
        future.put_bucket(&mut writer, b"inner", inner)?;
        let mut meta = Tree::default();
        meta.put(&mut writer, STORAGE_VERSION_KEY, storage_version.as_bytes())?;

        let mut root = Tree::default();
        let buckets: [(&[u8], Tree); 3] = [
            (b"future", future),
            (KEY_BUCKET, Tree::default()),
            (META_BUCKET, meta),
        ];
        for (name, tree) in buckets {
            let bucket = tree.finish(&mut writer, 0)?;
            root.put_bucket(&mut writer, name, bucket)?;
        }
        let root = root.finish(&mut writer, 0)?;
        writer.finish(root)?;
        self.load(Snapshot::open_trusting(&path)?)
    }

    fn keyspace(&self) -> Keyspace {
        self.empty_keyspace(4096, "3.7.0").unwrap()
    }

    fn load(&self, snapshot: Snapshot) -> Result<Keyspace, Error> {
        Keyspace::load(snapshot, Scope::All, None, self.0.path())
    }

    fn saved_and_opened(&self, keyspace: &Keyspace, bump: i64) -> Keyspace {
        let path = self.file(&format!("at-{}", keyspace.revision()));
        keyspace.save(&path, bump).unwrap();
        self.load(Snapshot::open(&path).unwrap()).unwrap()
    }
}

fn put(key: &[u8], value: impl Into<Bytes>) -> Change {
    Change {
        key: Bytes::copy_from_slice(key),
        value: Some(value.into()),
        lease: 0,
    }
}

fn delete(key: &[u8]) -> Change {
    Change {
        value: None,
        ..put(key, "")
    }
}

fn next_revision(keyspace: &Keyspace, change: Change) -> Revision {
    Revision {
        number: keyspace.revision() + 1,
        changes: vec![change],
        ..Revision::default()
    }
}

fn apply(keyspace: &mut Keyspace, change: Change) {
    keyspace.apply(&next_revision(keyspace, change)).unwrap();
}

fn values(keyspace: &Keyspace) -> Values {
    let entries = keyspace.entries();
    entries
        .map(|(key, entry)| (key.to_vec(), keyspace.value(entry).unwrap()))
        .collect()
}

fn write_at_random(keyspace: &mut Keyspace, expected: &mut Values, random: &mut Rng, count: usize) {
    for _ in 0..count {
        let key = random.u16(..2000).to_be_bytes();
        if expected.remove(&key[..]).is_some() && random.bool() {
            apply(keyspace, delete(&key));
            continue;
        }
        let longest = 1 << random.u8(..14);
        let value = Bytes::from(vec![random.u8(..); random.usize(..longest)]);
        expected.insert(key.to_vec(), value.clone());
        apply(keyspace, put(&key, value));
    }
}

#[test]
fn what_is_saved_is_read_back_at_every_page_size() {
    for page_size in [4 << 10, 16 << 10, 64 << 10] {
        let folder = Folder::new();
        let mut random = Rng::with_seed(page_size as u64);
        let mut keyspace = folder.empty_keyspace(page_size, "3.6.0").unwrap();
        let mut expected = Values::new();
        for count in [0, 1, 3000, 3000] {
            write_at_random(&mut keyspace, &mut expected, &mut random, count);
            assert_eq!(values(&keyspace), expected);
            let revision = keyspace.revision();
            keyspace = folder.saved_and_opened(&keyspace, 0);
            assert_eq!(keyspace.revision(), revision);
            assert_eq!(values(&keyspace), expected);
        }
    }
}

#[test]
fn a_key_keeps_its_creation_until_it_is_deleted() {
    let folder = Folder::new();
    let mut keyspace = folder.keyspace();
    let numbers = |keyspace: &Keyspace| {
        let entry = keyspace.get(b"a").unwrap();
        [entry.create_revision, entry.mod_revision, entry.version]
    };
    apply(&mut keyspace, put(b"a", "1"));
    let mut keyspace = folder.saved_and_opened(&keyspace, 0);
    apply(&mut keyspace, put(b"a", "2"));
    assert_eq!(numbers(&keyspace), [2, 3, 2]);
    apply(&mut keyspace, delete(b"a"));
    apply(&mut keyspace, put(b"a", "3"));
    assert_eq!(numbers(&keyspace), [5, 5, 1]);

    let bumped = folder.saved_and_opened(&keyspace, 1000);
    assert_eq!(bumped.revision(), 1005);
    assert_eq!(numbers(&bumped), [5, 5, 1]);
}

#[test]
fn only_a_lease_that_still_has_a_key_is_added() {
    let folder = Folder::new();
    let mut keyspace = folder.keyspace();
    for (key, lease, ttl) in [(b"a", 7, 30), (b"b", 7, 0), (b"c", 8, 5), (b"c", 9, 0)] {
        let change = Change {
            lease,
            ..put(key, "")
        };
        let mut revision = next_revision(&keyspace, change);
        revision.lease_ttls.insert(lease, ttl);
        keyspace.apply(&revision).unwrap();
    }
    let saved = folder.saved_and_opened(&keyspace, 0).snapshot;
    let leases = saved.contents(LEASE_BUCKET).unwrap().into_values();
    let leases: Vec<Lease> = leases
        .map(|bytes| prost::Message::decode(&bytes[..]).unwrap())
        .collect();
    assert_eq!(leases, [Lease { id: 7, ttl: 30 }, Lease { id: 9, ttl: 60 }]);
}

#[test]
fn a_bucket_that_is_not_understood_is_copied_whole() {
    let folder = Folder::new();
    let saved = folder.saved_and_opened(&folder.keyspace(), 0).snapshot;
    let mut found = Vec::new();
    let future = &saved.buckets[&b"future"[..]];
    let visited = saved.file.for_each(future, |outer| {
        let inner = outer.bucket()?.unwrap();
        assert_eq!(inner.header.sequence, 7);
        saved.file.for_each(&inner, |item| {
            found.push([outer.key, item.key, item.value].join(&b' '));
            Ok::<_, Error>(())
        })
    });
    visited.unwrap();
    assert_eq!(found, [b"inner name kept"]);
}

#[test]
fn awkward_sizes_do_not_swell_the_file() {
    for value_bytes in [10, 1400, 2100, 4100, 9000] {
        let folder = Folder::new();
        let mut keyspace = folder.keyspace();
        for nth in 0..4000u32 {
            apply(&mut keyspace, put(&nth.to_be_bytes(), vec![1; value_bytes]));
        }
        keyspace.save(&folder.file("saved"), 0).unwrap();
        let size = fs::metadata(folder.file("saved")).unwrap().len() as usize;
        let needed = 4000 * (value_bytes + 60);
        assert!(size < needed * 11 / 10, "{value_bytes}: {size}");
    }
}

#[test]
fn a_log_of_another_history_is_refused() {
    let folder = Folder::new();
    let mut keyspace = folder.keyspace();
    let mut late = next_revision(&keyspace, put(b"a", ""));
    late.number += 1;
    let error = keyspace.apply(&late).unwrap_err().to_string();
    assert!(error.contains("from revision 1 to 3"), "{error}");
    let stranger = next_revision(&keyspace, delete(b"a"));
    let error = keyspace.apply(&stranger).unwrap_err().to_string();
    assert!(error.contains("a key that does not exist"), "{error}");
}

#[test]
fn an_unknown_storage_version_is_refused_by_name() {
    for version in ["3.8.0", "3.70.0", "4.0.0", ""] {
        let error = Folder::new().empty_keyspace(4096, version).err().unwrap();
        assert!(matches!(error, Error::UnknownStorageVersion(named) if named == version));
    }
}

#[test]
fn a_revision_that_the_snapshot_lacks_is_refused() {
    let folder = Folder::new();
    let mut keyspace = folder.keyspace();
    apply(&mut keyspace, put(b"a", "1"));
    apply(&mut keyspace, put(b"a", "2"));
    keyspace.save(&folder.file("saved"), 0).unwrap();
    for wanted in [2, 4] {
        let snapshot = Snapshot::open(&folder.file("saved")).unwrap();
        let loaded = Keyspace::load(snapshot, Scope::All, Some(wanted), folder.0.path());
        let error = loaded.err().unwrap().to_string();
        assert!(error.contains("the revisions 3 to 3"), "{error}");
    }
}

/// Most damage lands in the headers and tables of pages, which the reader must follow.
fn damage(file: &mut Vec<u8>, random: &mut Rng) {
    let pages = file.len() / 4096;
    let page = random.usize(..pages) * 4096;
    let in_table = page + random.usize(..128);
    match random.u8(..8) {
        0 => file.truncate(random.usize(..file.len())),
        1 => file.copy_within(page..page + 4096, random.usize(..pages) * 4096),
        2 => file[page..page + 4096].fill(random.u8(..)),
        3 => file[page + random.usize(..4096)] ^= 1 << random.u8(..8),
        // Another page's ID, which can make a circle.
        4 | 5 => file[in_table / 8 * 8] = random.usize(..pages) as u8,
        _ => file[in_table] = random.u8(..),
    }
}

fn read_and_save(folder: &Folder, path: &Path) -> Result<(), Error> {
    let keyspace = folder.load(Snapshot::open_trusting(path)?)?;
    keyspace.save(&folder.file("again"), 0).map(drop)
}

/// `FUZZ_CASES` makes it longer.
#[test]
fn a_damaged_file_is_refused_and_never_makes_the_reader_panic_or_loop() {
    let cases = std::env::var("FUZZ_CASES").map_or(3000, |cases| cases.parse().unwrap());
    let folder = Folder::new();
    let mut keyspace = folder.keyspace();
    write_at_random(
        &mut keyspace,
        &mut Values::new(),
        &mut Rng::with_seed(0),
        60,
    );
    let path = folder.file("damaged");
    keyspace.save(&path, 0).unwrap();
    let sound = fs::read(&path).unwrap();

    let mut found_by_structure = 0;
    for seed in 0..cases {
        let mut file = sound.clone();
        damage(&mut file, &mut Rng::with_seed(seed));
        fs::write(&path, &file).unwrap();
        assert_eq!(Snapshot::open(&path).is_ok(), file == sound, "seed {seed}");
        match read_and_save(&folder, &path) {
            Ok(()) => {}
            Err(Error::Io(error)) => panic!("seed {seed} has no clear error: {error}"),
            Err(_) => found_by_structure += 1,
        }
    }
    assert!(found_by_structure > cases / 4, "{found_by_structure}");
}
