//! A model of an object store: strongly consistent, and otherwise as unkind as a real one may be.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use etcd_operator_store::{
    Store,
    backend::{Backend, Fault, Listing, Page, Part, Session},
};
use futures::{StreamExt, channel::oneshot, stream::BoxStream};

use crate::world::{Due, Sim, State, Weather};

pub const KEY: &str = "etcd";

pub struct Bucket {
    pub objects: BTreeMap<String, Bytes>,
    uploads: BTreeMap<String, Upload>,
    uploads_begun: usize,
    longest_page: usize,
    ignores_after: bool,
    /// Whose data each snapshot, manifest or log holds. A log goes by its folder.
    pub owners: HashMap<String, Owner>,
    /// The life whose cluster each lineage was begun for.
    pub lives: HashMap<String, usize>,
    pub pinned_since: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub life: usize,
    /// `None` for an object from before lineages.
    pub lineage: Option<String>,
}

struct Upload {
    key: String,
    bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub enum Change {
    Put(String, Bytes),
    Delete(String),
    Commit(String),
}

pub struct Request {
    change: Change,
    sender: Client,
    answer: Option<oneshot::Sender<Result<(), Fault>>>,
}

/// Who makes a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Client {
    Replica(usize),
    Restore,
    /// Meets no fault and no delay.
    Inspector,
}

struct Connection {
    sim: Sim,
    client: Client,
}

pub fn store(sim: &Sim, client: Client) -> Store {
    Store::on(
        Box::new(Connection {
            sim: sim.clone(),
            client,
        }),
        "bucket",
        KEY,
    )
}

impl Bucket {
    pub fn new(random: &mut fastrand::Rng) -> Self {
        Self {
            objects: BTreeMap::new(),
            uploads: BTreeMap::new(),
            uploads_begun: 0,
            longest_page: random.choice([1, 3, 1000, 1000]).unwrap(),
            ignores_after: random.u8(..8) == 0,
            owners: HashMap::new(),
            lives: HashMap::new(),
            pinned_since: None,
        }
    }

    /// Whether no merged object of the same log reaches into this one's revisions.
    fn is_first_merge(&self, key: &str) -> bool {
        let (folder, name) = key.rsplit_once('/').unwrap();
        let from = format!("{folder}/{}", name.split('-').nth(1).unwrap());
        let later = self
            .objects
            .range(from..)
            .map(|(key, _)| key)
            .take_while(|key| key.starts_with(folder));
        let segments: Vec<_> = later.filter(|key| !key.ends_with("head.json")).collect();
        !segments.is_empty() && segments.iter().all(|key| key.ends_with(".segment"))
    }

    fn page(&self, listing: &Listing, token: Option<String>, longest: usize) -> Page {
        let after = token.or(if self.ignores_after {
            None
        } else {
            listing.after.clone()
        });
        let start = after.as_ref().filter(|after| **after >= listing.prefix);
        let start = start.map_or(Bound::Included(&listing.prefix), Bound::Excluded);
        let matching = self
            .objects
            .range::<String, _>((start, Bound::Unbounded))
            .map(|(key, _)| key);
        let mut keys = Vec::<String>::new();
        for key in matching.take_while(|key| key.starts_with(&listing.prefix)) {
            let slash = if listing.stops_at_folders {
                key[listing.prefix.len()..].find('/')
            } else {
                None
            };
            let entry = slash.map_or(key.as_str(), |slash| &key[..=listing.prefix.len() + slash]);
            if keys
                .last()
                .or(after.as_ref())
                .is_some_and(|last| last == entry)
            {
                continue;
            }
            if keys.len() == longest {
                return Page {
                    next: keys.last().cloned(),
                    keys,
                };
            }
            keys.push(entry.to_owned());
        }
        Page { keys, next: None }
    }
}

impl State {
    pub fn land(&mut self, request: Request) {
        let result = self.carry_out(request.change, request.sender);
        if let Some(answer) = request.answer {
            drop(answer.send(result));
        }
    }

    fn carry_out(&mut self, change: Change, sender: Client) -> Result<(), Fault> {
        let (key, bytes) = match change {
            Change::Put(key, bytes) => (key, bytes),
            Change::Commit(id) => {
                let mut upload = self
                    .bucket
                    .uploads
                    .remove(&id)
                    .ok_or(Fault::Refused("NoSuchUpload".into()))?;
                // Only a merged object is read back, so only that may be damaged on its way, and only while it is new.
                let is_new =
                    upload.key.ends_with(".merged") && self.bucket.is_first_merge(&upload.key);
                if is_new && self.has(Weather::StoreFlaky) && self.random.bool() {
                    upload.bytes.truncate(upload.bytes.len() / 2);
                }
                (upload.key, upload.bytes.into())
            }
            Change::Delete(key) => {
                if self.bucket.objects.remove(&key).is_some() {
                    self.tell(|| format!("{sender:?} deletes {key}"));
                    self.has_changed = true;
                    self.judge_deletion(&key, sender);
                }
                return Ok(());
            }
        };
        self.tell(|| format!("{sender:?} stores {key}"));
        self.judge_write(&key, &bytes, sender);
        self.bucket.objects.insert(key, bytes);
        self.has_changed = true;
        Ok(())
    }

    fn store_delay(&mut self) -> Duration {
        let is_slow = self.has(Weather::StoreFlaky) && self.random.u8(..10) == 0;
        self.millis(if is_slow { 500..20_000 } else { 1..60 })
    }

    fn store_fails(&mut self) -> bool {
        self.has(Weather::StoreDown) || (self.has(Weather::StoreFlaky) && self.random.u8(..8) == 0)
    }
}

fn outage() -> Fault {
    Fault::Unavailable("an outage".into())
}

impl Connection {
    /// For a request that changes no object.
    async fn ask<T>(
        &self,
        answer: impl FnOnce(&mut State) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if self.client != Client::Inspector {
            let delay = self.sim.state().store_delay();
            self.sim.sleep(delay).await;
            if self.sim.state().store_fails() {
                return Err(outage());
            }
        }
        answer(&mut self.sim.state())
    }

    async fn change(&self, change: Change) -> Result<(), Fault> {
        let sender = self.client;
        if sender == Client::Inspector {
            return self.sim.state().carry_out(change, sender);
        }
        let (answer, answered) = oneshot::channel();
        {
            let mut state = self.sim.state();
            state.judge_request(&change, sender);
            let lands_at = state.now + state.store_delay();
            let is_segment = matches!(&change, Change::Put(key, _) if key.ends_with(".segment"));
            let is_lost =
                state.store_fails() || (is_segment && state.has(Weather::StoreRejectsSegments));
            let is_flaky = state.has(Weather::StoreFlaky);
            // The client library has repeated it, and the first try lands after the second.
            if !is_lost && is_flaky && state.random.u8(..8) == 0 {
                let again = lands_at + state.millis(0..1500);
                state.at(
                    again,
                    Due::Request(Request {
                        change: change.clone(),
                        sender,
                        answer: None,
                    }),
                );
            }
            if !is_lost {
                let loses_answer = is_flaky && state.random.u8(..8) == 0;
                let answer = (!loses_answer).then_some(answer);
                state.at(
                    lands_at,
                    Due::Request(Request {
                        change,
                        sender,
                        answer,
                    }),
                );
            } else {
                drop(answer);
            }
        }
        match answered.await {
            Ok(result) => result,
            Err(_) => {
                self.sim.round_trip().await;
                Err(outage())
            }
        }
    }
}

#[async_trait]
impl Backend for Connection {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let bytes = self
            .ask(|state| {
                state
                    .bucket
                    .objects
                    .get(key)
                    .cloned()
                    .ok_or(Fault::NotFound)
            })
            .await?;
        Ok(futures::stream::iter([Ok(bytes)]).boxed())
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        self.change(Change::Put(key.to_owned(), bytes)).await
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        self.change(Change::Delete(key.to_owned())).await
    }

    async fn list(&self, listing: &Listing, page: Option<String>) -> Result<Page, Fault> {
        let is_inspector = self.client == Client::Inspector;
        self.ask(|state| {
            let longest = if is_inspector {
                usize::MAX
            } else {
                state.bucket.longest_page
            };
            Ok(state.bucket.page(listing, page, longest))
        })
        .await
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        self.ask(|state| {
            state.bucket.uploads_begun += 1;
            let id = state.bucket.uploads_begun.to_string();
            state.bucket.uploads.insert(
                id.clone(),
                Upload {
                    key: key.to_owned(),
                    bytes: Vec::new(),
                },
            );
            Ok(id)
        })
        .await
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        self.ask(|state| {
            let upload = state
                .bucket
                .uploads
                .get_mut(&session.id)
                .ok_or(Fault::Refused("NoSuchUpload".into()))?;
            upload.bytes.extend(&part.bytes);
            Ok(String::new())
        })
        .await
    }

    async fn commit(
        &self,
        session: &Session,
        _: Vec<String>,
        _: Option<Part>,
    ) -> Result<(), Fault> {
        self.change(Change::Commit(session.id.clone())).await
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        self.ask(|state| {
            state.bucket.uploads.remove(&session.id);
            Ok(())
        })
        .await
    }

    async fn unfinished(&self, _prefix: &str) -> Result<Vec<Session>, Fault> {
        let session = |(id, upload): (&String, &Upload)| Session {
            key: upload.key.clone(),
            id: id.clone(),
        };
        self.ask(|state| Ok(state.bucket.uploads.iter().map(session).collect()))
            .await
    }
}
