//! A member that answers the three calls of the operator's look at a healthy cluster, over real gRPC.

use std::{
    convert::Infallible,
    net::Ipv4Addr,
    sync::{Arc, RwLock},
};

use bytes::Bytes;
use etcd_client::proto::{
    PbMember, PbMemberListResponse, PbRangeResponse, PbResponseHeader, PbStatusResponse,
};
use etcd_operator_api::{digest, names, version::DEFAULT_VERSION};
use http_body_util::{BodyExt, StreamBody};
use hyper::{
    HeaderMap, Request, Response,
    body::{Frame, Incoming},
    header::{CONTENT_TYPE, HeaderName, HeaderValue},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{Api, ResourceExt};
use prost::Message;

/// The namespaces whose members take connections and never answer.
#[derive(Clone, Default)]
pub struct Hung(Arc<RwLock<Vec<String>>>);

impl Hung {
    pub fn set(&self, namespaces: Vec<String>) {
        *self.0.write().unwrap() = namespaces;
    }
}

pub struct Member {
    namespace: String,
    header: PbResponseHeader,
    peers: Vec<PbMember>,
    hung: Hung,
}

fn id_of(name: &str) -> u64 {
    u64::from_str_radix(&digest(&name), 16).unwrap()
}

impl Member {
    /// Returns the address.
    pub fn start(client: &kube::Client, pod: &Pod, address: Ipv4Addr, hung: Hung) -> Ipv4Addr {
        let listener =
            etcd_operator_runtime::http::listen((address, names::CLIENT_PORT).into()).unwrap();
        let (name, namespace) = (pod.name_any(), pod.namespace().unwrap());
        let config_maps = Api::<ConfigMap>::namespaced(client.clone(), &namespace);
        tokio::spawn(async move {
            let settings = config_maps
                .get(&names::ledger("main"))
                .await
                .unwrap()
                .data
                .unwrap();
            let peer = |(name, url): (&str, &str)| PbMember {
                id: id_of(name),
                name: name.into(),
                peer_ur_ls: vec![url.into()],
                ..Default::default()
            };
            let peers = settings[&format!("{name}.peers")]
                .split(',')
                .filter_map(|it| it.split_once('='))
                .map(peer)
                .collect();
            let header = PbResponseHeader {
                cluster_id: id_of(&namespace),
                member_id: id_of(&name),
                revision: 1,
                raft_term: 2,
            };
            let member = Arc::new(Self {
                namespace,
                header,
                peers,
                hung,
            });
            while let Ok((connection, _)) = listener.accept().await {
                connection.set_nodelay(true).unwrap();
                let member = member.clone();
                let service =
                    hyper::service::service_fn(move |request| member.clone().answer(request));
                tokio::spawn(
                    hyper::server::conn::http2::Builder::new(TokioExecutor::new())
                        .serve_connection(TokioIo::new(connection), service),
                );
            }
        });
        address
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<impl hyper::body::Body<Data = Bytes, Error = Infallible>>, hyper::Error>
    {
        let (head, body) = request.into_parts();
        body.collect().await?;
        if self.hung.0.read().unwrap().contains(&self.namespace) {
            std::future::pending::<()>().await;
        }
        let header = Some(self.header);
        let message = match head.uri.path().rsplit('/').next().unwrap() {
            "Status" => {
                let (version, leader) = (DEFAULT_VERSION.to_string(), self.peers[0].id);
                PbStatusResponse {
                    header,
                    version,
                    leader,
                    db_size: 20_480,
                    raft_index: 9,
                    ..Default::default()
                }
                .encode_to_vec()
            }
            "MemberList" => PbMemberListResponse {
                header,
                members: self.peers.clone(),
            }
            .encode_to_vec(),
            "Range" => PbRangeResponse {
                header,
                ..Default::default()
            }
            .encode_to_vec(),
            other => panic!("{other} is not simulated"),
        };
        let framed =
            Bytes::from([&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat());
        let success = HeaderMap::from_iter([(
            HeaderName::from_static("grpc-status"),
            HeaderValue::from_static("0"),
        )]);
        let frames = futures::stream::iter([Frame::data(framed), Frame::trailers(success)].map(Ok));
        Ok(Response::builder()
            .header(CONTENT_TYPE, "application/grpc")
            .body(StreamBody::new(frames))
            .unwrap())
    }
}
