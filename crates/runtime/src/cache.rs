//! Watch-fed caches, grouped by the object whose pass needs them. A change wakes that object.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt::Debug,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
    runtime::{WatchStreamExt, watcher},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Context,
    queue::{Key, Waker},
};

/// Past this a cache that has not filled, say for want of a permission in one namespace, stops delaying the start.
const FILL_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Freshness {
    /// Good enough to see that there is nothing to do.
    Cached,
    /// From the API server. Every write is based on such a read.
    Live,
}

/// How objects of one kind are grouped.
pub enum Grouping<K> {
    OwnName,
    /// Likewise, and only those of this name are cached.
    Named(&'static str),
    /// By a label's value. Objects without it, or outside the further selector, are not cached.
    Label {
        label: &'static str,
        selector: &'static str,
    },
    By(fn(&K) -> Option<String>),
}

type MakeApi<K> = Box<dyn Fn(Option<&str>) -> Api<K> + Send + Sync>;

pub struct Cache<K> {
    api: MakeApi<K>,
    grouping: Grouping<K>,
    waker: Waker,
    state: Mutex<State>,
}

/// An object as JSON, which takes a fifth of the memory that its type does.
type Packed = Arc<[u8]>;

struct State {
    groups: HashMap<Key, BTreeMap<String, Packed>>,
    /// The group of each object, by the object's own key.
    homes: HashMap<Key, Key>,
    /// The watches that have listed everything once. `None` is the one over all namespaces.
    filled: HashSet<Option<String>>,
}

impl Cache<DynamicObject> {
    /// Holds custom resources undecoded, so that one bad object cannot fail a whole list.
    pub async fn custom<K: Resource<DynamicType = ()>>(
        context: &Context,
        waker: Waker,
        grouping: Grouping<DynamicObject>,
    ) -> Arc<Self> {
        let (client, kind) = (context.client.clone(), ApiResource::erase::<K>(&()));
        let api: MakeApi<_> = Box::new(move |namespace| match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &kind),
            None => Api::all_with(client.clone(), &kind),
        });
        Self::start(context, waker, grouping, api).await
    }
}

impl<K: Resource + Clone + Debug + DeserializeOwned + Serialize + Send + Sync + 'static> Cache<K> {
    pub async fn built_in(context: &Context, waker: Waker, grouping: Grouping<K>) -> Arc<Self>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        let client = context.client.clone();
        let api: MakeApi<K> = Box::new(move |namespace| match namespace {
            Some(namespace) => Api::namespaced(client.clone(), namespace),
            None => Api::all(client.clone()),
        });
        Self::start(context, waker, grouping, api).await
    }

    async fn start(
        context: &Context,
        waker: Waker,
        grouping: Grouping<K>,
        api: MakeApi<K>,
    ) -> Arc<Self> {
        let state = State {
            groups: HashMap::new(),
            homes: HashMap::new(),
            filled: HashSet::new(),
        };
        let cache = Arc::new(Self {
            api,
            grouping,
            waker,
            state: Mutex::new(state),
        });
        let scopes: HashSet<_> = match &*context.namespaces {
            [] => [None].into(),
            listed => listed.iter().cloned().map(Some).collect(),
        };
        for scope in &scopes {
            tokio::spawn(cache.clone().follow(scope.clone()));
        }
        let deadline = tokio::time::Instant::now() + FILL_PATIENCE;
        while cache.state().filled.len() < scopes.len() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        cache
    }

    pub fn api(&self, namespace: &str) -> Api<K> {
        (self.api)(Some(namespace))
    }

    /// The objects of one group. A cache that has not filled yet asks the API server, so absence is never a guess.
    pub async fn list(&self, key: &Key, freshness: Freshness) -> kube::Result<Vec<Arc<K>>> {
        if let Some(group) = self.cached(key).filter(|_| freshness == Freshness::Cached) {
            return group
                .iter()
                .map(|packed| serde_json::from_slice(packed).map_err(kube::Error::SerdeError))
                .collect();
        }
        let api = self.api(&key.namespace);
        let objects = match &self.grouping {
            Grouping::OwnName | Grouping::Named(_) => {
                api.get_opt(&key.name).await?.into_iter().collect()
            }
            Grouping::Label { label, selector } => {
                api.list(&ListParams::default().labels(&format!("{selector},{label}={}", key.name)))
                    .await?
                    .items
            }
            Grouping::By(_) => api.list(&ListParams::default()).await?.items,
        };
        Ok(objects
            .into_iter()
            .filter(|object| self.group_of(object).as_ref() == Some(key))
            .map(Arc::new)
            .collect())
    }

    fn cached(&self, key: &Key) -> Option<Vec<Packed>> {
        let is_filled = self.is_filled(None) || self.is_filled(Some(key.namespace.clone()));
        is_filled.then(|| {
            self.state()
                .groups
                .get(key)
                .into_iter()
                .flat_map(BTreeMap::values)
                .cloned()
                .collect()
        })
    }

    pub(crate) fn is_filled(&self, namespace: Option<String>) -> bool {
        self.state().filled.contains(&namespace)
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.state().groups.len()
    }

    /// Every object that is cached, with its group.
    pub fn all(&self) -> impl Iterator<Item = (Key, Arc<K>)> + use<K> {
        let state = self.state();
        let packed = state
            .groups
            .iter()
            .flat_map(|(key, group)| group.values().map(|it| (key.clone(), it.clone())));
        packed
            .collect::<Vec<_>>()
            .into_iter()
            .filter_map(|(key, packed)| Some((key, serde_json::from_slice(&packed).ok()?)))
    }

    /// The only object of a group.
    pub async fn get(&self, key: &Key, freshness: Freshness) -> kube::Result<Option<Arc<K>>> {
        Ok(self.list(key, freshness).await?.pop())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn group_of(&self, object: &K) -> Option<Key> {
        let name = match &self.grouping {
            Grouping::OwnName | Grouping::Named(_) => Some(object.name_any()),
            Grouping::Label { label, .. } => object.labels().get(*label).cloned(),
            Grouping::By(name) => name(object),
        };
        Some(Key {
            namespace: object.namespace()?,
            name: name.filter(|name| is_object_name(name))?,
        })
    }

    async fn follow(self: Arc<Self>, scope: Option<String>) {
        let mut config = watcher::Config::default().page_size(100);
        match &self.grouping {
            Grouping::Label { label, selector } => {
                config = config.labels(&format!("{selector},{label}"))
            }
            Grouping::Named(name) => config = config.fields(&format!("metadata.name={name}")),
            Grouping::OwnName | Grouping::By(_) => {}
        }
        let mut events = watcher((self.api)(scope.as_deref()), config)
            .default_backoff()
            .boxed();
        let mut unlisted: HashSet<Key> = HashSet::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init) => {
                    let in_scope = |key: &&Key| {
                        scope
                            .as_ref()
                            .is_none_or(|namespace| *namespace == key.namespace)
                    };
                    unlisted = self
                        .state()
                        .homes
                        .keys()
                        .filter(in_scope)
                        .cloned()
                        .collect();
                }
                Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => {
                    unlisted.remove(&own_key(&object));
                    self.put(own_key(&object), Some(object));
                }
                Ok(watcher::Event::Delete(object)) => self.put(own_key(&object), None),
                Ok(watcher::Event::InitDone) => {
                    std::mem::take(&mut unlisted)
                        .into_iter()
                        .for_each(|gone| self.put(gone, None));
                    self.state().filled.insert(scope.clone());
                }
                Err(error) => tracing::warn!(
                    namespace = scope,
                    "a watch failed and will be retried: {error}"
                ),
            }
        }
    }

    fn put(&self, key: Key, object: Option<K>) {
        let mut state = self.state();
        if let Some(home) = state.homes.remove(&key) {
            let emptied = state.groups.get_mut(&home).is_some_and(|group| {
                group.remove(&key.name);
                group.is_empty()
            });
            if emptied {
                state.groups.remove(&home);
            }
            self.waker.wake(home);
        }
        let Some(mut object) = object else { return };
        let Some(home) = self.group_of(&object) else {
            return;
        };
        object.meta_mut().managed_fields = None;
        let packed = serde_json::to_vec(&object).expect("what was read from JSON serialises");
        state
            .groups
            .entry(home.clone())
            .or_default()
            .insert(key.name.clone(), packed.into());
        state.homes.insert(key, home.clone());
        self.waker.wake(home);
    }
}

/// Reads the custom resource that a spec refers to, live.
pub async fn get_custom<K>(
    client: &kube::Client,
    namespace: &str,
    name: &str,
) -> anyhow::Result<Option<K>>
where
    K: Resource<DynamicType = ()> + DeserializeOwned,
{
    let api = Api::<DynamicObject>::namespaced_with(
        client.clone(),
        namespace,
        &ApiResource::erase::<K>(&()),
    );
    let object = if is_object_name(name) {
        api.get_opt(name).await?
    } else {
        None
    };
    let decoded = object
        .as_ref()
        .map(etcd_operator_api::decode::decode)
        .transpose();
    decoded.map_err(|error| anyhow::anyhow!("the {} {name}: {error}", K::kind(&())))
}

/// A reference in a spec is free text, and must not reach a URL or a selector unless it could name an object.
pub fn is_object_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter))
}

fn own_key(object: &impl Resource) -> Key {
    Key {
        namespace: object.namespace().unwrap_or_default(),
        name: object.name_any(),
    }
}
