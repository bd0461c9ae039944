//! Makes reads take turns. Each request in flight needs a TLS connection of its own, so a fleet
//! that asks all at once can swamp the API server until a Lease cannot be renewed.

use std::{pin::pin, sync::Arc, time::Duration};

use hyper::{Method, Request};
use kube::{Client, client::Body};
use tokio::{sync::Semaphore, time::timeout};

const READS_AT_ONCE: usize = 32;
/// A read on a dead connection waits for minutes, and must not hold up the others for so long.
const LONGEST_TURN: Duration = Duration::from_secs(10);

/// A client whose reads take turns.
///
/// A turn ends with the answer's headers, so a watch holds none. Writes never wait: each must
/// closely follow the read that justified it, and those reads pace them.
pub fn throttled(client: Client) -> Client {
    in_turns(client, READS_AT_ONCE, LONGEST_TURN)
}

fn in_turns(client: Client, reads_at_once: usize, longest_turn: Duration) -> Client {
    let turns = Arc::new(Semaphore::new(reads_at_once));
    let namespace = client.default_namespace().to_owned();
    let service = tower::service_fn(move |request: Request<Body>| {
        let client = client.clone();
        let turns = turns.clone();
        async move {
            let turn = if request.method() == Method::GET {
                turns.acquire().await.ok()
            } else {
                None
            };
            let mut answer = pin!(client.send(request));
            if let Ok(answer) = timeout(longest_turn, &mut answer).await {
                return answer;
            }
            drop(turn);
            answer.await
        }
    });
    Client::new(service, namespace)
}

#[cfg(test)]
mod tests {
    use futures::future::try_join_all;
    use hyper::Response;
    use tokio::sync::{mpsc, oneshot};

    use super::*;

    /// Makes the requests at once, with turns for two reads. The server answers none until three
    /// have arrived.
    async fn arrivals(longest_turn: Duration, methods: [Method; 4]) -> Vec<Method> {
        let (arrive, mut arrived) = mpsc::unbounded_channel();
        let server = tower::service_fn(move |request: Request<Body>| {
            let (answer, answered) = oneshot::channel::<Response<Body>>();
            arrive.send((request.method().clone(), answer)).unwrap();
            answered
        });
        let client = in_turns(Client::new(server, "default"), 2, longest_turn);
        let requests = methods.map(|method| {
            let request = Request::builder().method(method).body(Body::empty());
            client.send(request.unwrap())
        });
        let serve = async {
            let mut order = vec![];
            for together in [3, 1] {
                let mut waiting = vec![];
                while waiting.len() < together {
                    waiting.push(arrived.recv().await.unwrap());
                }
                for (method, answer) in waiting {
                    order.push(method);
                    answer.send(Response::new(Body::empty())).unwrap();
                }
            }
            order
        };
        let (answers, order) = tokio::join!(try_join_all(requests), serve);
        assert_eq!(answers.unwrap().len(), 4);
        order
    }

    #[tokio::test]
    async fn reads_take_turns_and_a_write_passes_them() {
        let methods = [Method::GET, Method::GET, Method::GET, Method::PUT];
        let order = arrivals(Duration::MAX, methods).await;
        assert_eq!(order, [Method::GET, Method::GET, Method::PUT, Method::GET]);
    }

    #[tokio::test]
    async fn a_read_that_hangs_gives_up_its_turn_but_still_gets_its_answer() {
        let reads = [const { Method::GET }; 4];
        assert_eq!(arrivals(Duration::ZERO, reads.clone()).await, reads);
    }
}
