//! Random writes of every shape that etcd takes, and the state that they leave.

use etcd_client::{Client, DeleteOptions, GetOptions, PutOptions, Txn, TxnOp};

/// Key, value, create revision, mod revision, version and lease.
pub type Entry = (Vec<u8>, Vec<u8>, i64, i64, i64, i64);

pub async fn state_at(client: &Client, revision: i64) -> Vec<Entry> {
    let options = GetOptions::new().with_all_keys().with_revision(revision);
    let found = client
        .kv_client()
        .max_decoding_message_size(usize::MAX)
        .get("", Some(options))
        .await
        .unwrap();
    found
        .kvs()
        .iter()
        .map(|it| {
            (
                it.key().into(),
                it.value().into(),
                it.create_revision(),
                it.mod_revision(),
                it.version(),
                it.lease(),
            )
        })
        .collect()
}

pub async fn revision(client: &mut Client) -> i64 {
    client
        .get("any", None)
        .await
        .unwrap()
        .header()
        .unwrap()
        .revision()
}

pub struct History {
    pub random: fastrand::Rng,
    leases: Vec<i64>,
}

impl History {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            leases: vec![],
        }
    }

    fn key(&mut self) -> Vec<u8> {
        vec![b'k', self.random.u8(..6), self.random.u8(250..)]
    }

    fn put(&mut self, key: Vec<u8>) -> TxnOp {
        let lease = self
            .random
            .choice(self.leases.clone())
            .filter(|_| self.random.bool())
            .unwrap_or(0);
        TxnOp::put(
            key,
            vec![self.random.u8(..); self.random.usize(..200)],
            Some(PutOptions::new().with_lease(lease)),
        )
    }

    /// etcd refuses some of these, for a repeated key or a lease that has ended, and they change nothing.
    pub async fn step(&mut self, client: &mut Client) {
        let (one, other, nested) = (self.key(), self.key(), |op| {
            TxnOp::txn(Txn::new().and_then([op]))
        });
        let operations = match self.random.u8(..40) {
            0..3 => {
                let seconds = self.random.choice([2, 3, 600, 900]).unwrap();
                self.leases
                    .push(client.lease_grant(seconds, None).await.unwrap().id());
                self.leases.drain(..self.leases.len().saturating_sub(5));
                return;
            }
            3 => {
                return drop(
                    client
                        .lease_revoke(self.random.choice(self.leases.clone()).unwrap_or(1))
                        .await,
                );
            }
            4 | 5 => vec![TxnOp::delete(
                &one[..2],
                Some(DeleteOptions::new().with_prefix()),
            )],
            6 => vec![
                TxnOp::delete(one, Some(DeleteOptions::new().with_from_key())),
                self.put(other),
            ],
            7 => vec![
                nested(self.put(one.clone())),
                nested(TxnOp::delete(one, None)),
            ],
            8..14 => vec![
                self.put(one),
                TxnOp::delete(other, None),
                TxnOp::put("counter", "", None),
            ],
            14..18 => vec![TxnOp::delete(one, None)],
            _ => vec![self.put(one)],
        };
        drop(client.txn(Txn::new().and_then(operations)).await);
    }

    /// Stores this many long keys, and deletes them in one revision, which etcd sends in several fragments.
    pub async fn fill_and_sweep(client: &mut Client, keys: usize) {
        for batch in 0..keys / 100 {
            let puts: Vec<_> = (0..100)
                .map(|nth| TxnOp::put(format!("bulk/{batch}/{nth:0500}"), "", None))
                .collect();
            client.txn(Txn::new().and_then(puts)).await.unwrap();
        }
        client
            .delete("bulk/", Some(DeleteOptions::new().with_prefix()))
            .await
            .unwrap();
    }
}
