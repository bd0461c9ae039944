//! A model of an object store: strongly consistent, and otherwise as unkind as a real one may be.
//!
//! This is what it holds, and how it lists that. `connection` has the requests and their faults.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound,
    time::Duration,
};

use bytes::Bytes;
use etcd_operator_store::backend::{Fault, Listing, Page};
use futures::channel::oneshot;

/// The path's own key. Every other key on the path starts with it.
pub const KEY: &str = "etcd";

/// The objects, and the truth about whose they are.
pub struct Bucket {
    /// By key.
    pub objects: BTreeMap<String, Bytes>,
    /// The multipart uploads that are neither committed nor aborted, by ID.
    pub uploads: BTreeMap<String, Upload>,
    uploads_begun: usize,
    /// The most keys that one page of a listing has.
    pub longest_page: usize,
    /// Some stores list from the start, whatever key they are told to begin after.
    ignores_after: bool,
    /// Whose data each snapshot, manifest or log holds. A log goes by its folder.
    pub owners: HashMap<String, Owner>,
    /// The keys whose deletion was sent while their lineage was the sender's. It may land much
    /// later, when the sender has begun another.
    pub pruned_by_owner: BTreeSet<String>,
    /// The life whose cluster each lineage was begun for.
    pub lives: HashMap<String, usize>,
    /// Since when a restore's pin is on the path.
    pub pinned_since: Option<Duration>,
}

/// Whose data an object holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// The cluster that the data came from.
    pub life: usize,
    /// `None` for an object from before lineages.
    pub lineage: Option<String>,
}

/// A multipart upload.
pub struct Upload {
    /// Where the object will appear.
    pub key: String,
    /// The parts so far.
    pub bytes: Vec<u8>,
}

/// What a request does to the objects.
#[derive(Clone, Debug)]
pub enum Change {
    /// Stores an object in one piece.
    Put { key: String, bytes: Bytes },
    /// Succeeds also if there is no such object.
    Delete { key: String },
    /// Turns a multipart upload into an object.
    Commit { upload_id: String },
}

/// A change on its way to the store.
pub struct Request {
    /// Happens only when the request lands.
    pub change: Change,
    /// Who answers for it, if it breaks a promise.
    pub sender: Client,
    /// `None` if nobody will hear how it went.
    pub answer: Option<oneshot::Sender<Result<(), Fault>>>,
}

/// Who makes a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Client {
    /// The worker with this index.
    Replica(usize),
    /// A staging Pod.
    Restore,
    /// Meets no fault and no delay.
    Inspector,
}

impl Bucket {
    /// An empty one, whose habits in listing are drawn by chance.
    pub fn new(random: &mut fastrand::Rng) -> Self {
        Self {
            objects: BTreeMap::new(),
            uploads: BTreeMap::new(),
            uploads_begun: 0,
            longest_page: random.choice([1, 3, 1000, 1000]).unwrap(),
            ignores_after: random.u8(..8) == 0,
            owners: HashMap::new(),
            pruned_by_owner: BTreeSet::new(),
            lives: HashMap::new(),
            pinned_since: None,
        }
    }

    /// Returns the upload's ID.
    pub fn begin_upload(&mut self, key: &str) -> String {
        self.uploads_begun += 1;
        let id = self.uploads_begun.to_string();
        let upload = Upload {
            key: key.to_owned(),
            bytes: Vec::new(),
        };
        self.uploads.insert(id.clone(), upload);
        id
    }

    /// Whether no merged object of the same log reaches into this one's revisions.
    pub fn is_first_merge(&self, key: &str) -> bool {
        let (folder, name) = key.rsplit_once('/').unwrap();
        // A log's objects are named by their last revision, and then by their first.
        let first_revision = name.split('-').nth(1).unwrap();
        let later: Vec<_> = self
            .objects
            .range(format!("{folder}/{first_revision}")..)
            .map(|(key, _)| key)
            .take_while(|key| key.starts_with(folder))
            .filter(|key| !key.ends_with("head.json"))
            .collect();
        !later.is_empty() && later.iter().all(|key| key.ends_with(".segment"))
    }

    /// One page of a listing. `token` is the last entry of the page before.
    pub fn page(&self, listing: &Listing, token: Option<String>, longest: usize) -> Page {
        let after = match token {
            Some(token) => Some(token),
            None if self.ignores_after => None,
            None => listing.after.clone(),
        };
        let start = match &after {
            Some(after) if *after >= listing.prefix => Bound::Excluded(after),
            _ => Bound::Included(&listing.prefix),
        };
        let matching = self
            .objects
            .range::<String, _>((start, Bound::Unbounded))
            .map(|(key, _)| key)
            .take_while(|key| key.starts_with(&listing.prefix));

        let mut keys = Vec::<String>::new();
        for key in matching {
            let entry = entry_for(key, listing);
            let previous = keys.last().or(after.as_ref());
            if previous.is_some_and(|previous| previous == entry) {
                continue;
            }
            if keys.len() == longest {
                let next = keys.last().cloned();
                return Page { keys, next };
            }
            keys.push(entry.to_owned());
        }
        Page { keys, next: None }
    }
}

/// What a listing shows for a key: the key, or the folder that it is in.
fn entry_for<'a>(key: &'a str, listing: &Listing) -> &'a str {
    let prefix_length = listing.prefix.len();
    match key[prefix_length..].find('/') {
        Some(slash) if listing.stops_at_folders => &key[..=prefix_length + slash],
        _ => key,
    }
}
