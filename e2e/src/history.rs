//! Random writes of every shape that etcd takes, and the state that they leave.

use etcd_client::{Client, DeleteOptions, GetOptions, KeyValue, PutOptions, Txn, TxnOp};

/// How many of the newest leases a [`History`] goes on using.
const LEASES_IN_USE: usize = 5;
const NO_LEASE: i64 = 0;

/// Key, value, create revision, mod revision, version and lease.
pub type Entry = (Vec<u8>, Vec<u8>, i64, i64, i64, i64);

fn entry(stored: &KeyValue) -> Entry {
    (
        stored.key().into(),
        stored.value().into(),
        stored.create_revision(),
        stored.mod_revision(),
        stored.version(),
        stored.lease(),
    )
}

/// Every key as it was at a revision, in order. Revision 0 is the present.
pub async fn state_at(client: &Client, revision: i64) -> Vec<Entry> {
    let options = GetOptions::new().with_all_keys().with_revision(revision);
    let mut client = client.kv_client().max_decoding_message_size(usize::MAX);
    let response = client.get("", Some(options)).await.unwrap();
    response.kvs().iter().map(entry).collect()
}

/// The cluster's present revision, from a linearizable read.
pub async fn revision(client: &mut Client) -> i64 {
    let response = client.get("any", None).await.unwrap();
    response.header().unwrap().revision()
}

/// A seeded source of writes. It uses few keys, so that they are often overwritten and deleted.
pub struct History {
    /// A test draws its other choices from here, so that the one seed repeats them too.
    pub random: fastrand::Rng,
    /// Whether it sends transactions within transactions, on which etcd 3.1 panics.
    pub nests: bool,
    leases: Vec<i64>,
}

impl History {
    /// The same seed gives the same writes.
    pub fn new(seed: u64) -> Self {
        Self {
            nests: true,
            random: fastrand::Rng::with_seed(seed),
            leases: vec![],
        }
    }

    /// Sends one random request. etcd refuses some of these, for a repeated key or a lease that
    /// has ended, and they change nothing.
    pub async fn step(&mut self, client: &mut Client) {
        let key = self.key();
        let other_key = self.key();
        let operations = match self.random.u8(..40) {
            0..3 => return self.grant_lease(client).await,
            3 => return self.revoke_lease(client).await,
            4 | 5 => {
                let with_prefix = DeleteOptions::new().with_prefix();
                vec![TxnOp::delete(&key[..2], Some(with_prefix))]
            }
            6 => {
                let from_key = DeleteOptions::new().with_from_key();
                vec![TxnOp::delete(key, Some(from_key)), self.put(other_key)]
            }
            7 if self.nests => vec![
                nested(self.put(key.clone())),
                nested(TxnOp::delete(key, None)),
            ],
            8..14 => vec![
                self.put(key),
                TxnOp::delete(other_key, None),
                TxnOp::put("counter", "", None),
            ],
            14..18 => vec![TxnOp::delete(key, None)],
            _ => vec![self.put(key)],
        };
        let _ = client.txn(Txn::new().and_then(operations)).await;
    }

    /// One of 36 keys, none of which is valid UTF-8.
    fn key(&mut self) -> Vec<u8> {
        vec![b'k', self.random.u8(..6), self.random.u8(250..)]
    }

    fn lease(&mut self) -> Option<i64> {
        self.random.choice(&self.leases).copied()
    }

    /// Once there are leases, half of the puts have one.
    fn put(&mut self, key: Vec<u8>) -> TxnOp {
        let lease = match self.lease() {
            Some(lease) if self.random.bool() => lease,
            _ => NO_LEASE,
        };
        let byte = self.random.u8(..);
        let length = self.random.usize(..200);
        let options = PutOptions::new().with_lease(lease);
        TxnOp::put(key, vec![byte; length], Some(options))
    }

    async fn grant_lease(&mut self, client: &mut Client) {
        let seconds = self.random.choice([2, 3, 600, 900]).unwrap();
        let granted = client.lease_grant(seconds, None).await.unwrap();
        self.leases.push(granted.id());
        if self.leases.len() > LEASES_IN_USE {
            self.leases.remove(0);
        }
    }

    async fn revoke_lease(&mut self, client: &mut Client) {
        let never_granted = 1;
        let lease = self.lease().unwrap_or(never_granted);
        let _ = client.lease_revoke(lease).await;
    }

    /// Stores this many long keys, and deletes them in one revision, which etcd sends in several
    /// fragments.
    pub async fn fill_and_sweep(client: &mut Client, keys: usize) {
        for batch in 0..keys / 100 {
            let puts: Vec<_> = (0..100)
                .map(|nth| TxnOp::put(format!("bulk/{batch}/{nth:0500}"), "", None))
                .collect();
            client.txn(Txn::new().and_then(puts)).await.unwrap();
        }
        let with_prefix = DeleteOptions::new().with_prefix();
        client.delete("bulk/", Some(with_prefix)).await.unwrap();
    }
}

/// The operation, in a transaction of its own within the outer one.
fn nested(operation: TxnOp) -> TxnOp {
    TxnOp::txn(Txn::new().and_then([operation]))
}
