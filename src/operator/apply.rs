//! Carries out a decision: its effects in order, then the status, then the news of it.

use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod},
};
use kube::{
    Api, Resource,
    api::{DeleteParams, Patch, PatchParams, PostParams},
    runtime::events::{Event, EventType},
};
use serde_json::json;

use super::{
    Operator,
    decide::{Decision, Effect},
    disrupt::Rebuff,
    job::RELEASED_ANNOTATION,
    observe::{Observed, Refusal, Test},
};
use crate::api::{COMMAND_ANNOTATION, Run, Status, Verdict};

impl Operator {
    /// Stops at the first that fails, and returns why. Giving things up goes on regardless.
    pub(super) async fn apply_acts(&self, decision: &Decision) -> Option<Rebuff> {
        let campaign = decision.status.run.as_ref()?.campaign.as_ref()?;
        let grant = self.settings.grant(&campaign.cluster)?;
        for act in &decision.acts {
            match act.apply(&self.client, grant).await {
                Err(rebuff) if campaign.released.is_none() => return Some(rebuff),
                Err(rebuff) => tracing::warn!(namespace = grant.namespace, "this is left to expire: {}", rebuff.words),
                Ok(()) => {}
            }
        }
        None
    }

    /// Stops at a Job or a report that the API server refuses, and returns why.
    pub(super) async fn apply_effects(&self, observed: &Observed, effects: &[Effect]) -> kube::Result<Option<Refusal>> {
        for effect in effects {
            match (self.apply_effect(observed.test.namespace(), effect).await, effect) {
                (Ok(()), _) => {}
                (Err(kube::Error::Api(status)), Effect::CreateJob(_)) if (400..500).contains(&status.code) => {
                    let refusal = if matches!(status.code, 400 | 422) { Refusal::Invalid } else { Refusal::ForNow };
                    return Ok(Some(refusal(status.message)));
                }
                (Err(kube::Error::Api(status)), Effect::StoreArchive(_)) if matches!(status.code, 400 | 403 | 422) => {
                    return Ok(Some(Refusal::Archive(status.message)));
                }
                (Err(kube::Error::Api(status)), Effect::DeleteJob(_) | Effect::DeleteArchive(_))
                    if status.is_not_found() => {}
                (Err(error), _) => return Err(error),
            }
        }
        Ok(None)
    }

    async fn apply_effect(&self, namespace: &str, effect: &Effect) -> kube::Result<()> {
        let jobs = Api::<Job>::namespaced(self.client.clone(), namespace);
        let maps = Api::<ConfigMap>::namespaced(self.client.clone(), namespace);
        let (post, patch) = (PostParams::default(), PatchParams::default());
        match effect {
            Effect::CreateJob(job) => jobs.create(&post, job).await.map(drop),
            Effect::ReleaseJob { name, uid, at } => {
                let metadata = json!({"uid": uid, "annotations": {RELEASED_ANNOTATION: at}});
                let release = json!({"metadata": metadata, "spec": {"suspend": false}});
                jobs.patch(name, &patch, &Patch::Merge(release)).await.map(drop)
            }
            // By default the API server would leave the Job's pods running.
            Effect::DeleteJob(name) => jobs.delete(name, &DeleteParams::background()).await.map(drop),
            Effect::Command { pod, command } => {
                let command = json!({"metadata": {"annotations": {COMMAND_ANNOTATION: command.to_text()}}});
                let pods = Api::<Pod>::namespaced(self.client.clone(), namespace);
                pods.patch(pod, &patch, &Patch::Merge(command)).await.map(drop)
            }
            Effect::StoreArchive(map) => match (&map.metadata.name, &map.metadata.resource_version) {
                (Some(name), Some(_)) => maps.replace(name, &post, map).await.map(drop),
                _ => maps.create(&post, map).await.map(drop),
            },
            Effect::DeleteArchive(name) => maps.delete(name, &DeleteParams::default()).await.map(drop),
        }
    }

    /// The write is conditional on the version that was observed.
    pub(super) async fn apply_status(&self, observed: &Observed, decision: &Decision) -> kube::Result<()> {
        let (test, status) = (&observed.test, &decision.status);
        if *status == test.status {
            return Ok(());
        }
        let tests = Api::<Test>::namespaced(self.client.clone(), test.namespace());
        tests
            .replace_status(test.name(), &PostParams::default(), &Test { status: status.clone(), ..test.clone() })
            .await?;

        if let Some(ended) = status.history.first().filter(|&ended| Some(ended) != test.status.history.first()) {
            self.metrics.finished(ended.verdict, decision.reaped.then_some(ended.reason));
        }
        if let Some(event) = transition(&test.status, status) {
            let note = event.note.as_deref().unwrap_or_default();
            tracing::info!(namespace = test.namespace(), test = test.name(), event = event.reason, "{note}");
            if let Err(error) = self.recorder.publish(&event, &test.object_ref(&())).await {
                tracing::warn!(namespace = test.namespace(), test = test.name(), "an Event was not recorded: {error}");
            }
        }
        Ok(())
    }
}

fn transition(old: &Status, new: &Status) -> Option<Event> {
    let stage =
        |run: &Run| (run.number, run.admitted_at.is_some(), run.started_at.is_some(), run.superseded, run.finished_at);
    let run = new.run.as_ref().filter(|run| Some(stage(run)) != old.run.as_ref().map(stage))?;
    let (type_, reason, note) = match (run.finished_at, new.verdict) {
        _ if run.superseded.is_some() => {
            let is_news = old.run.as_ref().is_some_and(|old| old.superseded.is_none() && old.finished_at.is_none());
            is_news.then(|| (EventType::Normal, "Superseded".into(), "the test has changed".into()))?
        }
        (Some(_), Some(verdict)) => {
            let type_ = if verdict == Verdict::Passed { EventType::Normal } else { EventType::Warning };
            (type_, verdict.to_string(), format!("{}: {}", new.reason?, new.message.as_ref()?))
        }
        _ if run.started_at.is_some() => {
            (EventType::Normal, "Started".into(), format!("writing to topic {}", run.topic.as_ref()?))
        }
        _ if run.admitted_at.is_some() => {
            (EventType::Normal, "Created".into(), format!("as Job {}", run.job.as_ref()?))
        }
        _ => (
            EventType::Normal,
            run.reason.or(new.reason)?.to_string(),
            run.message.as_ref().or(new.message.as_ref())?.clone(),
        ),
    };
    // The recorder folds Events that differ only in their note, so the action carries the run's number.
    let action = format!("Run{}", run.number);
    Some(Event { type_, reason, note: Some(format!("Run {}: {note}", run.number)), action, secondary: None })
}
