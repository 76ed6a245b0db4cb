//! A finished run: its Job is deleted, and a clean-up Job removes from Kafka what the runners could not.

use std::time::Duration;

use k8s_openapi::api::{batch::v1::Job, core::v1::Pod};
use kube::ResourceExt;

use super::{
    disruptions,
    draft::{Draft, Effect},
    leftovers, schedule,
};
use crate::{
    api::{Action, Command, Leftover, time::since},
    operator::{
        pod_status::{self, ContainerState},
        resources::{job, run_jobs},
    },
};

/// A pod that outlasts its grace period by this much is on a node that is gone, and would block the test for ever.
const LOST_POD_TIMEOUT: Duration = Duration::from_secs(60);
const INTERVAL: Duration = Duration::from_secs(10);

pub fn clean_up(draft: &mut Draft) {
    let observed = draft.observed;
    draft.requeue_within(INTERVAL);
    disruptions::release(draft);
    if let Some(job) = &observed.job {
        return delete(draft, job);
    }
    if let Some(pod) = observed.pods().find(|pod| may_still_write(draft, pod)) {
        // If the Job was deleted and its pods were orphaned, nothing else will end them.
        if pod.metadata.deletion_timestamp.is_none() && pod.owner_references().is_empty() {
            draft.command_all(Command::Cancel);
        }
        return;
    }

    let was_done = draft.run.cleanup_done.is_some();
    if !was_done && !remove_leftovers(draft) {
        return;
    }
    draft.run.cleanup_done = Some(true);
    match &observed.cleanup_job {
        // The clean-up Job is deleted only once its result is stored.
        Some(job) if was_done => delete(draft, job),
        Some(_) => {}
        None => {
            draft.run.settled = Some(true);
            draft.decision.requeue_after = None;
            schedule::skip_missed_times(draft);
        }
    }
}

/// Forgets the runs past `historyLimit`, and deletes their reports.
pub fn trim_history(draft: &mut Draft) {
    let history = &mut draft.decision.status.history;
    let forgotten = history.split_off(history.len().min(draft.scheduling.history_limit));
    draft.decision.effects.extend(forgotten.into_iter().filter_map(|past| past.report.map(Effect::DeleteArchive)));
}

fn delete(draft: &mut Draft, job: &Job) {
    if job.metadata.deletion_timestamp.is_none() {
        draft.add_effect(Effect::DeleteJob(job.name_any()));
    }
}

fn may_still_write(draft: &Draft, pod: &Pod) -> bool {
    let deleted_at = pod.metadata.deletion_timestamp.as_ref().map(|time| time.0);
    !pod_status::state(pod).has_ended() && since(deleted_at, draft.now) <= LOST_POD_TIMEOUT
}

/// Runs the clean-up Job, if one is needed. Returns whether there is no more to do.
fn remove_leftovers(draft: &mut Draft) -> bool {
    let observed = draft.observed;
    let is_removable =
        |leftover: &Leftover| !leftover.evidence && leftover.bootstrap_servers == draft.run.bootstrap_servers;
    // A killed runner may have left a reassignment in the topic that is kept.
    let may_be_reassigning = |leftover: &Leftover| {
        draft.run.topic.as_ref() == Some(&leftover.name)
            && draft.plan().is_ok_and(|plan| plan.has_action(Action::Reassign))
    };
    // The run that replaces a superseded one inherits the leftovers, so it need not wait for a clean-up Job.
    if !observed.test.status.leftovers.iter().any(|leftover| is_removable(leftover) || may_be_reassigning(leftover))
        || draft.run.superseded.is_some()
        || observed.rejection.is_some()
    {
        return true;
    }
    if let Some(ContainerState::Exited(exit)) = observed.cleanup_pod.as_ref().map(pod_status::state) {
        if let Some(left) = exit.message.as_ref().and_then(|message| serde_json::from_str::<Vec<_>>(message).ok()) {
            leftovers::replace(draft, &left);
        }
        return true;
    }
    if let Some(job) = &observed.cleanup_job {
        return job::condition(job, &["Complete", "Failed"]).is_some();
    }
    let Ok(plan) = draft.plan() else { return true };
    let job = run_jobs::cleanup(&observed.test, &draft.run, &plan, draft.settings);
    draft.add_effect(Effect::CreateJob(Box::new(job)));
    false
}
