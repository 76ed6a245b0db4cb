//! When the runners' logs are read, and which of their events are kept.

use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt, api::LogParams};

use super::observed::{Log, Observed, Role, Runner};
use crate::{
    api::{
        Command, Mark, Run,
        events::{self, Body, Event},
        time::since,
    },
    operator::{
        pod_status::{self, ContainerState},
        resources::pod::CONTAINER,
    },
};

/// Progress reaches the status no more often than this.
const MIN_INTERVAL: Duration = Duration::from_secs(3);
/// The interval while a disruption waits for the runners to confirm a mark.
const MARK_INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);
const LIMIT_BYTES: i64 = 16 << 20;
const CONCURRENT_READS: usize = 4;

/// How often the log of a running runner is read.
pub fn log_interval(run: &Run, now: Timestamp) -> Duration {
    events::progress_interval(since(run.started_at, now)).max(MIN_INTERVAL)
}

/// Fills in each runner's `log`.
pub async fn read(client: &Client, run: &Run, observed: &mut Observed, role: Role, now: Timestamp) {
    if role != Role::Reaper && !are_due(run, observed, now) {
        return;
    }
    let pods = Api::<Pod>::namespaced(client.clone(), observed.test.namespace());
    let cursor = observed.archive.cursors.first().copied().unwrap_or(0);
    let reads: Vec<_> = observed.runners.iter_mut().map(|runner| read_one(&pods, run, runner, cursor)).collect();
    futures::stream::iter(reads).buffer_unordered(CONCURRENT_READS).collect::<()>().await;
}

fn are_due(run: &Run, observed: &Observed, now: Timestamp) -> bool {
    if run.last_event_at.is_none() || !observed.runners.iter().all(Runner::is_running) || may_await_order(run, observed)
    {
        return true;
    }
    let interval = if awaits_mark(run, observed) { MARK_INTERVAL } else { log_interval(run, now) };
    since(run.last_event_at, now) >= interval
}

/// A run with disruptions is one load, so its workers need only one order.
fn may_await_order(run: &Run, observed: &Observed) -> bool {
    let have_order = observed.pods().all(|pod| pod_status::command(pod).is_some());
    run.workers.is_some() && !(have_order && run.disruptions.is_some())
}

/// The start of the load counts as the first mark. A mark that asks for maintenance is answered until the next one.
fn awaits_mark(run: &Run, observed: &Observed) -> bool {
    let mark =
        |pod: &Pod| if let Some(Command::Mark(mark)) = pod_status::command(pod) { mark } else { Mark::default() };
    let confirmed = observed.archive.latest_progress().and_then(|progress| progress.phase_index);
    let is_awaited = |mark: Mark| confirmed < Some(mark.phase_index) || mark.maintenance.is_some();
    run.disruptions.is_some() && observed.pods().map(mark).any(is_awaited)
}

async fn read_one(pods: &Api<Pod>, run: &Run, runner: &mut Runner, cursor: u64) {
    let has_log = runner.started_at().is_some() || matches!(runner.state(), Some(ContainerState::Exited(_)));
    let (Some(pod), true) = (&runner.pod, has_log) else { return };
    let params =
        LogParams { container: Some(CONTAINER.into()), limit_bytes: Some(LIMIT_BYTES), ..LogParams::default() };
    runner.log = match tokio::time::timeout(TIMEOUT, pods.logs(&pod.name_any(), &params)).await {
        // With several workers, each one's state is worked out from the start of its log every time.
        Ok(Ok(log)) if run.workers.is_some() => Log::Read(without_old_progress(events::read_log(&log, 0))),
        Ok(Ok(log)) => Log::Read(events::read_log(&log, cursor)),
        Ok(Err(error)) => Log::Unreadable(error.to_string()),
        Err(_) => Log::Unreadable("the kubelet did not respond in time".to_owned()),
    };
}

fn without_old_progress(mut events: Vec<Event>) -> Vec<Event> {
    let is_progress = |event: &Event| matches!(event.body, Body::Progress(_));
    let latest = events.iter().rfind(|event| is_progress(event)).map(|event| event.seq);
    events.retain(|event| !is_progress(event) || Some(event.seq) == latest);
    events
}
