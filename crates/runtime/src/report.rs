//! Telling the user: status and Events.

use etcd_operator_api::{
    condition::{Condition, READY},
    decode::Undecodable,
};
use kube::{
    Api, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
    runtime::events::{Event, EventType, Recorder},
};
use serde::Serialize;
use serde_json::json;

/// The API server refuses an Event with a longer note.
const MAX_NOTE_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Reporter {
    client: kube::Client,
    recorder: Recorder,
}

impl Reporter {
    pub(crate) fn new(client: &kube::Client, operator: &str) -> Self {
        Self {
            client: client.clone(),
            recorder: Recorder::new(client.clone(), operator.into()),
        }
    }

    /// Replaces the whole status, unless the object has been deleted or recreated since it was read.
    pub async fn status<K: Resource<DynamicType = ()>>(
        &self,
        object: &K,
        status: &impl Serialize,
    ) -> anyhow::Result<()> {
        self.replace_status(
            &ApiResource::erase::<K>(&()),
            object,
            serde_json::to_value(status)?,
        )
        .await
    }

    /// Reports an object whose spec cannot be read, keeping the rest of its status.
    pub async fn undecodable<K: Resource<DynamicType = ()>>(
        &self,
        object: &DynamicObject,
        error: &Undecodable,
    ) -> anyhow::Result<()> {
        let (kind, message) = (ApiResource::erase::<K>(&()), error.to_string());
        let mut status = object
            .data
            .get("status")
            .filter(|status| status.is_object())
            .cloned()
            .unwrap_or(json!({}));
        let generation = object.metadata.generation;
        if status["conditions"][0]["message"] == message
            && status["observedGeneration"] == json!(generation)
        {
            return Ok(());
        }
        let condition = Condition::new(READY, false, "InvalidSpec", &message);
        status["conditions"] =
            json!([condition.succeeding(&[], generation, jiff::Timestamp::now())]);
        status["observedGeneration"] = json!(generation);
        self.replace_status(&kind, object, status).await?;
        self.publish(
            object.object_ref(&kind),
            EventType::Warning,
            "InvalidSpec",
            &message,
        )
        .await;
        Ok(())
    }

    pub async fn normal(&self, object: &impl Resource<DynamicType = ()>, reason: &str, note: &str) {
        tracing::info!(reason, "{note}");
        self.publish(object.object_ref(&()), EventType::Normal, reason, note)
            .await;
    }

    pub async fn warning(
        &self,
        object: &impl Resource<DynamicType = ()>,
        reason: &str,
        note: &str,
    ) {
        tracing::warn!(reason, "{note}");
        self.publish(object.object_ref(&()), EventType::Warning, reason, note)
            .await;
    }

    async fn replace_status(
        &self,
        kind: &ApiResource,
        object: &impl Resource,
        status: serde_json::Value,
    ) -> anyhow::Result<()> {
        let api = Api::<DynamicObject>::namespaced_with(
            self.client.clone(),
            &object.namespace().unwrap_or_default(),
            kind,
        );
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": object.uid()},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let patch = Patch::<()>::Json(serde_json::from_value(patch)?);
        match api
            .patch_status(&object.name_any(), &PatchParams::default(), &patch)
            .await
        {
            Err(kube::Error::Api(refusal)) if refusal.is_not_found() => Ok(()),
            result => Ok(result.map(drop)?),
        }
    }

    /// An Event that cannot be written is not worth failing a pass for.
    async fn publish(
        &self,
        about: k8s_openapi::api::core::v1::ObjectReference,
        type_: EventType,
        reason: &str,
        note: &str,
    ) {
        // The recorder folds Events that differ only in their note into one series, which would hide the later notes.
        let action = format!("{reason}-{}", etcd_operator_api::digest(&note));
        let note = Some(note[..note.floor_char_boundary(MAX_NOTE_BYTES)].to_owned());
        let event = Event {
            type_,
            reason: reason.to_owned(),
            note,
            action,
            secondary: None,
        };
        if let Err(error) = self.recorder.publish(&event, &about).await {
            tracing::warn!("cannot write an Event: {error}");
        }
    }
}

/// The API server's own words, without the wrapping that kube adds.
pub fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref::<kube::Error>() {
        Some(kube::Error::Api(refusal)) => refusal.message.clone(),
        _ => format!("{error:#}"),
    }
}
