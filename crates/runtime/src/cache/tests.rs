//! A cache of ConfigMaps, fed with a watch's events by hand, in front of a mock API server.

use hyper::{Request, Response, StatusCode};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{client::Body, runtime::watcher::Event};
use serde_json::{Value, json};

use super::*;
use crate::queue::Queue;

const BY_CLUSTER: Grouping<ConfigMap> = Grouping::Label {
    label: "cluster",
    selector: "app=etcd",
};

/// From `namespace/name`.
fn key(path: &str) -> Key {
    let (namespace, name) = path.split_once('/').unwrap();
    Key {
        namespace: namespace.into(),
        name: name.into(),
    }
}

fn config_map(path: &str, cluster: &str) -> ConfigMap {
    let Key { namespace, name } = key(path);
    let metadata = json!({
        "namespace": namespace,
        "name": name,
        "labels": {"app": "etcd", "cluster": cluster},
        "managedFields": [{"manager": "kubectl"}],
    });
    serde_json::from_value(json!({"metadata": metadata})).unwrap()
}

/// An API server within the process. It ignores selectors, so a list has all its objects.
#[derive(Clone, Default)]
struct Server {
    objects: Vec<ConfigMap>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn client(&self) -> kube::Client {
        let server = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let response = server.respond(&request);
            std::future::ready(Ok::<_, std::convert::Infallible>(response))
        });
        kube::Client::new(service, "default")
    }

    fn respond(&self, request: &Request<Body>) -> Response<Body> {
        self.requests
            .lock()
            .unwrap()
            .push(request.uri().to_string());
        let wanted = request.uri().path().rsplit('/').next().unwrap();
        if wanted == "configmaps" {
            return answer(
                StatusCode::OK,
                json!({"metadata": {}, "items": self.objects}),
            );
        }
        match self
            .objects
            .iter()
            .find(|object| object.name_any() == wanted)
        {
            Some(object) => answer(StatusCode::OK, json!(object)),
            None => {
                let status = json!({"status": "Failure", "reason": "NotFound", "code": 404});
                answer(StatusCode::NOT_FOUND, status)
            }
        }
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn answer(status: StatusCode, json: Value) -> Response<Body> {
    let body = Body::from(json.to_string().into_bytes());
    Response::builder().status(status).body(body).unwrap()
}

struct Setup {
    server: Server,
    queue: Queue,
    cache: Cache<ConfigMap>,
}

impl Setup {
    fn new(grouping: Grouping<ConfigMap>, on_server: Vec<ConfigMap>) -> Self {
        let server = Server {
            objects: on_server,
            ..Server::default()
        };
        let queue = Queue::default();
        let cache = Cache::new(built_in_api(server.client()), grouping, queue.waker());
        Self {
            server,
            queue,
            cache,
        }
    }

    /// Has a watch list these objects from start to end.
    fn fill(&self, namespace: Option<&str>, objects: Vec<ConfigMap>) -> Watch {
        let mut watch = Watch::of(namespace.map(str::to_owned));
        self.cache.apply(&mut watch, Event::Init);
        for object in objects {
            self.cache.apply(&mut watch, Event::InitApply(object));
        }
        self.cache.apply(&mut watch, Event::InitDone);
        watch
    }

    async fn names(&self, group: &str, freshness: Freshness) -> Vec<String> {
        let members = self.cache.list(&key(group), freshness).await.unwrap();
        members.iter().map(|object| object.name_any()).collect()
    }

    async fn cached(&self, group: &str) -> Vec<String> {
        self.names(group, Freshness::Cached).await
    }
}

#[tokio::test]
async fn a_filled_cache_answers_by_group_and_namespace_without_a_request() {
    let setup = Setup::new(BY_CLUSTER, vec![]);
    let objects = vec![
        config_map("a/two", "main"),
        config_map("a/one", "main"),
        config_map("a/three", "other"),
        config_map("b/one", "main"),
    ];
    setup.fill(None, objects);

    assert_eq!(setup.cached("a/main").await, ["one", "two"]);
    assert_eq!(setup.cached("b/main").await, ["one"]);
    assert!(setup.cached("c/main").await.is_empty());
    assert_eq!(setup.cache.count(), 3);
    assert_eq!(setup.cache.all().count(), 4);
    assert!(setup.server.requests().is_empty());
}

#[tokio::test]
async fn until_its_namespace_is_listed_to_the_end_a_read_goes_to_the_api_server() {
    let setup = Setup::new(BY_CLUSTER, vec![config_map("a/live", "main")]);
    setup.fill(Some("b"), vec![]);
    let mut watch = Watch::of(Some("a".into()));
    setup.cache.apply(&mut watch, Event::Init);
    setup
        .cache
        .apply(&mut watch, Event::InitApply(config_map("a/cached", "main")));
    assert_eq!(setup.cached("a/main").await, ["live"]);

    setup.cache.apply(&mut watch, Event::InitDone);
    assert_eq!(setup.cached("a/main").await, ["cached"]);
    assert!(!setup.cache.has_listed_all_namespaces());
}

#[tokio::test]
async fn a_live_read_passes_a_filled_cache_and_selects_its_group() {
    let setup = Setup::new(BY_CLUSTER, vec![config_map("a/live", "main")]);
    setup.fill(None, vec![config_map("a/cached", "main")]);

    assert_eq!(setup.names("a/main", Freshness::Live).await, ["live"]);
    assert_eq!(
        setup.server.requests(),
        ["/api/v1/namespaces/a/configmaps?&labelSelector=app%3Detcd%2Ccluster%3Dmain"]
    );
}

#[tokio::test]
async fn a_live_read_by_name_finds_the_object_or_nothing() {
    let setup = Setup::new(Grouping::OwnName, vec![config_map("a/one", "main")]);
    assert_eq!(setup.names("a/one", Freshness::Live).await, ["one"]);
    let missing = setup.cache.get(&key("a/two"), Freshness::Live).await;
    assert_eq!(missing.unwrap(), None);
}

#[tokio::test]
async fn a_function_groups_live_and_cached_objects_alike() {
    let objects = vec![config_map("a/one", "main"), config_map("a/two", "other")];
    let grouping = Grouping::<ConfigMap>::By(|object| object.labels().get("cluster").cloned());
    let setup = Setup::new(grouping, objects.clone());
    setup.fill(None, objects);
    for freshness in [Freshness::Live, Freshness::Cached] {
        assert_eq!(setup.names("a/other", freshness).await, ["two"]);
    }
}

#[tokio::test]
async fn an_object_that_changes_its_group_wakes_both() {
    let mut setup = Setup::new(BY_CLUSTER, vec![]);
    let mut watch = setup.fill(None, vec![config_map("a/one", "main")]);
    assert_eq!(setup.queue.take_woken(), [key("a/main")]);

    setup
        .cache
        .apply(&mut watch, Event::Apply(config_map("a/one", "other")));
    assert_eq!(setup.queue.take_woken(), [key("a/main"), key("a/other")]);
    assert!(setup.cached("a/main").await.is_empty());
    assert_eq!(setup.cached("a/other").await, ["one"]);
}

#[tokio::test]
async fn a_deletion_wakes_the_group_that_the_object_was_cached_in_and_leaves_nothing() {
    let mut setup = Setup::new(BY_CLUSTER, vec![]);
    let mut watch = setup.fill(None, vec![config_map("a/one", "main")]);
    setup.queue.take_woken();

    setup
        .cache
        .apply(&mut watch, Event::Delete(config_map("a/one", "relabelled")));
    assert_eq!(setup.queue.take_woken(), [key("a/main")]);
    assert_eq!(setup.cache.count(), 0);
}

#[tokio::test]
async fn listing_again_drops_what_was_deleted_unseen_but_only_at_its_end_and_in_its_namespace() {
    let mut setup = Setup::new(BY_CLUSTER, vec![]);
    let kept = config_map("a/kept", "main");
    let mut watch = setup.fill(Some("a"), vec![kept.clone(), config_map("a/gone", "main")]);
    setup.fill(Some("b"), vec![config_map("b/one", "main")]);

    setup.cache.apply(&mut watch, Event::Init);
    setup.cache.apply(&mut watch, Event::InitApply(kept));
    assert_eq!(setup.cached("a/main").await, ["gone", "kept"]);
    setup.queue.take_woken();

    setup.cache.apply(&mut watch, Event::InitDone);
    assert_eq!(setup.queue.take_woken(), [key("a/main")]);
    assert_eq!(setup.cached("a/main").await, ["kept"]);
    assert_eq!(setup.cached("b/main").await, ["one"]);
}

#[tokio::test]
async fn an_object_whose_group_could_be_no_objects_name_is_not_cached() {
    let mut setup = Setup::new(BY_CLUSTER, vec![]);
    setup.fill(
        None,
        vec![config_map("a/one", ""), config_map("a/two", "not_a_name")],
    );
    assert_eq!(setup.cache.count(), 0);
    assert_eq!(setup.queue.take_woken(), []);
}

#[tokio::test]
async fn only_managed_fields_are_left_out_of_a_cached_object() {
    let setup = Setup::new(Grouping::OwnName, vec![]);
    let mut object = config_map("a/one", "main");
    setup.fill(None, vec![object.clone()]);

    object.metadata.managed_fields = None;
    let cached = setup.cache.get(&key("a/one"), Freshness::Cached).await;
    assert_eq!(cached.unwrap().as_deref(), Some(&object));
}

#[test]
fn a_watch_asks_only_for_what_can_be_cached() {
    let by_label = BY_CLUSTER.watcher_config();
    assert_eq!(by_label.label_selector.unwrap(), "app=etcd,cluster");
    let by_name = Grouping::<ConfigMap>::Named("lock").watcher_config();
    assert_eq!(by_name.field_selector.unwrap(), "metadata.name=lock");
}

#[tokio::test]
async fn a_reference_that_could_name_no_object_never_reaches_the_api_server() {
    let server = Server::default();
    let client = server.client();
    for name in ["", "..", "-a", "a/b", "a?b", "a,b=c", "a b", "ä"] {
        let found = get_custom::<ConfigMap>(&client, "a", name).await;
        assert_eq!(found.unwrap(), None, "{name}");
    }
    assert!(server.requests().is_empty());

    let found = get_custom::<ConfigMap>(&client, "a", "main-1.b").await;
    assert_eq!(found.unwrap(), None);
    assert_eq!(
        server.requests(),
        ["/api/v1/namespaces/a/configmaps/main-1.b"]
    );
}
