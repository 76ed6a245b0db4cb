//! One KafkaTest in a Kubernetes cluster: reads its status and reports, patches it, and waits for it.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{DynamicObject, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    kubernetes::{self, KubeOptions, POLL_INTERVAL, readable_error, should_retry},
    process::print_stderr,
};
use crate::{
    api::{PastRun, Reason, RegressionSpec, Report, Run, Status},
    judge::compare::{self, Assessment},
    operator::archive::Archive,
};

/// How long to wait for a clean-up Job. A Job whose pod cannot start would otherwise delay the verdict by minutes.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(60);

pub struct TestHandle {
    pub api: Api<DynamicObject>,
    pub name: String,
    /// The test as it was last read.
    pub resource: DynamicObject,
}

/// Whether the test has no verdict, and will not run until its schedule or a person starts it.
pub fn is_idle(status: &Status) -> bool {
    let is_scheduled_run = status.run.as_ref().is_some_and(|run| run.scheduled.is_some() && run.superseded.is_none());
    matches!(status.reason, Some(Reason::Scheduled | Reason::Suspended)) || is_scheduled_run && status.verdict.is_none()
}

/// Whether waiting for a verdict is over: the test has one, or no run is coming.
pub fn has_verdict_or_is_idle(status: &Status) -> bool {
    status.verdict.is_some() || is_idle(status)
}

/// A value for `spec.rerun` that differs from every earlier one, and still names the release that the spec names.
pub fn new_rerun_value(spec: &Value, now: Timestamp) -> Value {
    const AGAIN: &str = ", again at ";
    let current = Run::rerun_in(spec).unwrap_or_default();
    let release = current.rsplit_once(AGAIN).map_or(current.as_str(), |(release, _)| release);
    if release.is_empty() || release.parse::<Timestamp>().is_ok() {
        json!(format!("{now:.3}"))
    } else {
        json!(format!("{release}{AGAIN}{now:.3}"))
    }
}

impl TestHandle {
    /// `name` may start with `kafkatest/` or `kt/`, as for kubectl.
    pub async fn open(options: &KubeOptions, name: &str) -> anyhow::Result<Self> {
        let client = options.client().await?;
        let api = kubernetes::tests_api(&client, client.default_namespace());
        let name = ["kafkatest/", "kt/"].iter().find_map(|kind| name.strip_prefix(kind)).unwrap_or(name);
        let is_valid = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'-');
        ensure!(is_valid && !name.is_empty(), "{name:?} is not a valid name for a KafkaTest");
        let resource = api.get(name).await.map_err(readable_error)?;
        Ok(Self { api, name: name.to_owned(), resource })
    }

    pub fn spec(&self) -> &Value {
        &self.resource.data["spec"]
    }

    pub fn status(&self) -> Status {
        kubernetes::status_of(&self.resource)
    }

    /// The ConfigMaps of the test's namespace, which hold its events and reports.
    pub fn config_maps(&self) -> Api<ConfigMap> {
        Api::namespaced(self.api.clone().into_client(), self.resource.metadata.namespace.as_deref().unwrap_or_default())
    }

    /// Sends a merge patch, and returns the patched test.
    pub async fn patch(&self, patch: Value) -> anyhow::Result<DynamicObject> {
        self.api.patch(&self.name, &PatchParams::default(), &Patch::Merge(patch)).await.map_err(readable_error)
    }

    /// A run from the history: the one with this number, or else the latest.
    pub fn finished_run(&self, number: Option<u32>) -> anyhow::Result<PastRun> {
        let name = &self.name;
        let history = self.status().history;
        let Some(latest) = history.first() else {
            bail!("no run of {name} has finished yet; follow it with kafkatest attach {name}");
        };
        let number = number.unwrap_or(latest.number);
        let numbers: Vec<_> = history.iter().map(|run| run.number).collect();
        let found = history.into_iter().find(|run| run.number == number);
        found.with_context(|| format!("{name} has no finished run {number}; its history has {numbers:?}"))
    }

    /// Compares a run with the noise band of this test's earlier runs.
    pub fn assess(&self, run: &PastRun) -> Assessment {
        let status = self.status();
        let gate: RegressionSpec =
            serde_json::from_value(self.spec()["thresholds"]["regression"].clone()).unwrap_or_default();
        compare::assess(run, &status.history, status.baseline.as_ref(), gate)
    }

    /// The report of a finished run. It is made from the status if the run never started, or if its ConfigMap cannot
    /// be read.
    pub async fn report(&self, number: Option<u32>) -> anyhow::Result<Report> {
        let run = self.finished_run(number)?;
        let mut report = match self.stored_report(&run).await {
            Ok(report) => report,
            Err(error) => {
                let from_status = Report::of_status(&self.name, Some(self.spec().clone()), self.status());
                let Some(report) = from_status.filter(|report| report.run.number == run.number) else {
                    return Err(error.context(format!("run {} of {} has no report", run.number, self.name)));
                };
                if run.report.is_some() {
                    print_stderr(&format!("note: showing only the status, since the report cannot be read: {error}"));
                }
                report
            }
        };
        report.update_leftovers(&self.status());
        Ok(report)
    }

    async fn stored_report(&self, run: &PastRun) -> anyhow::Result<Report> {
        let Some(name) = &run.report else { bail!("the run ended as {} before it started", run.reason) };
        let config_map = self.config_maps().get(name).await.map_err(readable_error)?;
        Archive::report_in(&config_map)?.context("its ConfigMap holds no report")
    }

    /// The report of the verdict that the status shows, once the run's clean-up has ended.
    pub async fn final_report(&mut self) -> anyhow::Result<Report> {
        let status = self.status();
        let message = status.message.unwrap_or_default();
        ensure!(status.verdict.is_some(), "{} has no verdict, and no run is pending: {message}", self.name);
        let mut report = self.report(None).await?;
        self.await_cleanup(&mut report).await;
        Ok(report)
    }

    /// Waits for the run's clean-up Job, if it has one, so that the report lists only what stays in Kafka.
    async fn await_cleanup(&mut self, report: &mut Report) {
        if !report.needs_cleanup() || !report.is_cleanup_pending() {
            return;
        }
        let number = report.run.number;
        let is_over =
            |status: &Status| status.run.as_ref().is_none_or(|run| run.number != number || run.has_finished_cleanup());
        // If the wait fails, the verdict still stands, and the report says that the clean-up is pending.
        if let Ok(Ok(status)) = tokio::time::timeout(CLEANUP_TIMEOUT, self.wait(is_over)).await {
            report.update_leftovers(&status);
        }
    }

    /// Sets the finish or cancel annotation for the run in progress, and returns that run.
    ///
    /// It fails if the run has already ended. A load that ended by itself did not span the caller's operation, so its
    /// verdict must not be taken as a verdict on that operation.
    pub async fn annotate_current_run(&mut self, annotation: &str) -> anyhow::Result<Run> {
        let has_current_run = |status: &Status| status.run.as_ref().is_some_and(|run| run.superseded.is_none());
        let status = self.wait(|status| has_verdict_or_is_idle(status) || has_current_run(status)).await?;
        let Some(run) = status.run.filter(|run| run.finished_at.is_none()) else {
            bail!("{0} has no run in progress; kafkatest report {0} shows the last run", self.name);
        };
        self.patch(json!({"metadata": {"annotations": {annotation: run.id}}})).await?;
        Ok(run)
    }

    pub async fn wait_until_finished(&mut self, run: &Run) -> anyhow::Result<Status> {
        self.wait(|status| status.history.iter().any(|finished| finished.number >= run.number)).await
    }

    /// Polls until the status of the current spec meets a condition. It fails if the spec is edited meanwhile, since
    /// the result would then be for a different test.
    pub async fn wait(&mut self, condition: impl Fn(&Status) -> bool) -> anyhow::Result<Status> {
        let uid = self.resource.metadata.uid.clone();
        let first_generation = self.resource.metadata.generation;
        // The hash leaves out the scheduling fields, so editing those does not end the wait.
        let mut expected_hash = None;
        let mut failures = 0;
        loop {
            let metadata = &self.resource.metadata;
            ensure!(metadata.uid == uid, "{} was deleted and recreated", self.name);
            let status = self.status();
            if metadata.generation == Some(status.observed_generation) {
                let hash = status.scheduling.as_ref().map(|schedule| schedule.spec_hash.clone());
                if expected_hash.is_none() && metadata.generation == first_generation {
                    expected_hash.clone_from(&hash);
                }
                ensure!(hash == expected_hash, "{} was edited during the wait", self.name);
                if condition(&status) {
                    return Ok(status);
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
            match self.api.get(&self.name).await {
                Ok(resource) => {
                    self.resource = resource;
                    failures = 0;
                }
                Err(kube::Error::Api(status)) if status.is_not_found() => bail!("{} was deleted", self.name),
                Err(error) if should_retry(&error, failures) => failures += 1,
                Err(error) => return Err(readable_error(error)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_a_test_again_keeps_the_release_that_it_names() {
        let again = |rerun: Value| new_rerun_value(&json!({"rerun": rerun}), Timestamp::UNIX_EPOCH);
        assert_eq!(again(json!("v2")), "v2, again at 1970-01-01T00:00:00.000Z");
        assert_eq!(again(again(json!("v2"))), again(json!("v2")));
        assert_eq!(again(again(Value::Null)), "1970-01-01T00:00:00.000Z");
    }
}
