//! Requests to the bucket: how long they take, how they fail, and what they do when they land.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use etcd_operator_store::{
    Store,
    backend::{Backend, Fault, Listing, Page, Part, Session},
};
use futures::{StreamExt, channel::oneshot, stream::BoxStream};

use crate::{
    bucket::{Change, Client, KEY, Request, Upload},
    world::{Due, Sim, State, Weather},
};

struct Connection {
    sim: Sim,
    client: Client,
}

/// The real store code, on the model of the bucket.
pub fn store(sim: &Sim, client: Client) -> Store {
    let sim = sim.clone();
    Store::on(Box::new(Connection { sim, client }), "bucket", KEY)
}

fn outage() -> Fault {
    Fault::Unavailable("an outage".into())
}

fn no_such_upload() -> Fault {
    Fault::Refused("NoSuchUpload".into())
}

impl State {
    /// Carries out a request whose time has come, and answers it if anybody listens.
    pub fn land(&mut self, request: Request) {
        let result = self.carry_out(request.change, request.sender);
        if let Some(answer) = request.answer {
            drop(answer.send(result));
        }
    }

    fn carry_out(&mut self, change: Change, sender: Client) -> Result<(), Fault> {
        match change {
            Change::Put { key, bytes } => self.store_object(key, bytes, sender),
            Change::Delete { key } => self.delete_object(&key, sender),
            Change::Commit { upload_id } => {
                let upload = self.bucket.uploads.remove(&upload_id);
                let mut upload = upload.ok_or_else(no_such_upload)?;
                self.perhaps_damage(&mut upload);
                self.store_object(upload.key, upload.bytes.into(), sender);
            }
        }
        Ok(())
    }

    /// Only a merged object is read back, so only that may be damaged on its way, and only while it
    /// is new.
    fn perhaps_damage(&mut self, upload: &mut Upload) {
        let is_new = upload.key.ends_with(".merged") && self.bucket.is_first_merge(&upload.key);
        if is_new && self.has(Weather::StoreFlaky) && self.random.bool() {
            upload.bytes.truncate(upload.bytes.len() / 2);
        }
    }

    fn store_object(&mut self, key: String, bytes: Bytes, sender: Client) {
        self.tell(|| format!("{sender:?} stores {key}"));
        self.judge_write(&key, &bytes, sender);
        self.bucket.objects.insert(key, bytes);
        self.has_changed = true;
    }

    fn delete_object(&mut self, key: &str, sender: Client) {
        if self.bucket.objects.remove(key).is_some() {
            self.tell(|| format!("{sender:?} deletes {key}"));
            self.has_changed = true;
            self.judge_deletion(key, sender);
        }
    }

    /// Puts a request on its way. Its answer is dropped if the request or the answer gets lost.
    fn dispatch(&mut self, mut request: Request) {
        self.judge_request(&request.change, request.sender);
        let lands_at = self.now + self.store_delay();
        if self.store_fails() || self.rejects(&request.change) {
            return;
        }
        // The client library has repeated it, and the first try lands after the second.
        if self.flakes_one_in(8) {
            let first_try = Request {
                change: request.change.clone(),
                sender: request.sender,
                answer: None,
            };
            let lands_again_at = lands_at + self.millis(0..1500);
            self.book(lands_again_at, Due::Request(first_try));
        }
        if self.flakes_one_in(8) {
            request.answer = None;
        }
        self.book(lands_at, Due::Request(request));
    }

    fn rejects(&self, change: &Change) -> bool {
        let is_segment = matches!(change, Change::Put { key, .. } if key.ends_with(".segment"));
        is_segment && self.has(Weather::StoreRejectsSegments)
    }

    /// Never true, and draws nothing, unless the store is flaky.
    fn flakes_one_in(&mut self, times: u8) -> bool {
        self.has(Weather::StoreFlaky) && self.one_in(times)
    }

    fn store_delay(&mut self) -> Duration {
        if self.flakes_one_in(10) {
            self.millis(500..20_000)
        } else {
            self.millis(1..60)
        }
    }

    fn store_fails(&mut self) -> bool {
        self.has(Weather::StoreDown) || self.flakes_one_in(8)
    }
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

    /// For one that does, and so may take effect after its sender has given up or died.
    async fn change(&self, change: Change) -> Result<(), Fault> {
        let sender = self.client;
        if sender == Client::Inspector {
            return self.sim.state().carry_out(change, sender);
        }
        let (answer, answered) = oneshot::channel();
        self.sim.state().dispatch(Request {
            change,
            sender,
            answer: Some(answer),
        });
        match answered.await {
            Ok(result) => result,
            Err(oneshot::Canceled) => {
                self.sim.round_trip().await;
                Err(outage())
            }
        }
    }
}

#[async_trait]
impl Backend for Connection {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        self.ask(|state| {
            let bytes = state.bucket.objects.get(key).ok_or(Fault::NotFound)?;
            Ok(futures::stream::iter([Ok(bytes.clone())]).boxed())
        })
        .await
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        let key = key.to_owned();
        self.change(Change::Put { key, bytes }).await
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        let key = key.to_owned();
        self.change(Change::Delete { key }).await
    }

    async fn list(&self, listing: &Listing, page: Option<String>) -> Result<Page, Fault> {
        self.ask(|state| {
            let longest = match self.client {
                Client::Inspector => usize::MAX,
                Client::Replica(_) | Client::Restore => state.bucket.longest_page,
            };
            Ok(state.bucket.page(listing, page, longest))
        })
        .await
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        self.ask(|state| Ok(state.bucket.begin_upload(key))).await
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        self.ask(|state| {
            let upload = state.bucket.uploads.get_mut(&session.id);
            let upload = upload.ok_or_else(no_such_upload)?;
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
        let upload_id = session.id.clone();
        self.change(Change::Commit { upload_id }).await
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
