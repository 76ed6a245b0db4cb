//! A finished run: its Job goes, and a clean-up Job removes what the runner could not.

use std::time::Duration;

use k8s_openapi::api::{batch::v1::Job, core::v1::Pod};
use kube::ResourceExt;

use super::{Effect, Step};
use crate::{
    api::{Command, Leftover},
    operator::{
        job,
        observe::since,
        runner::{self, Runner},
    },
};

/// A pod that outlasts its grace period by this much is on a node that is gone, and would block the test for ever.
const LOST_POD_PATIENCE: Duration = Duration::from_secs(60);
const RECHECK: Duration = Duration::from_secs(10);

impl Step<'_> {
    pub(super) fn settle(&mut self) {
        let observed = self.observed;
        self.decision.wake = Some(RECHECK);
        self.release();
        if let Some(job) = &observed.job {
            return self.delete(job);
        }
        if let Some(pod) = observed.pod.as_ref().filter(|pod| self.may_still_write(pod)) {
            // Its Job may have been deleted without it, and then nothing else will end it.
            if pod.metadata.deletion_timestamp.is_none() && pod.owner_references().is_empty() {
                self.command(Command::Cancel);
            }
            return;
        }
        if self.run.cleanup_done.is_none() && !self.clean_up() {
            return;
        }
        match &observed.cleanup_job {
            // The Job goes only once its result is in the status.
            Some(job) if self.run.cleanup_done.is_some() => self.delete(job),
            Some(_) => {}
            None => {
                (self.run.settled, self.decision.wake) = (Some(true), None);
                self.pass_missed_times();
            }
        }
        self.run.cleanup_done = Some(true);
    }

    fn delete(&mut self, job: &Job) {
        if job.metadata.deletion_timestamp.is_none() {
            self.effect(Effect::DeleteJob(job.name_any()));
        }
    }

    fn may_still_write(&self, pod: &Pod) -> bool {
        let overdue = since(pod.metadata.deletion_timestamp.as_ref().map(|time| time.0), self.now) > LOST_POD_PATIENCE;
        matches!(runner::state(pod), Runner::Running | Runner::Waiting(_)) && !overdue
    }

    /// Returns whether there is no more to do about leftovers.
    fn clean_up(&mut self) -> bool {
        let observed = self.observed;
        let here = |leftover: &Leftover| !leftover.evidence && leftover.bootstrap_servers == self.run.bootstrap_servers;
        // The next run inherits the leftovers, so it need not wait for a clean-up Job.
        if !observed.test.status.leftovers.iter().any(here)
            || self.run.superseded.is_some()
            || observed.refusal.is_some()
        {
            return true;
        }
        match (&observed.cleanup_job, observed.cleanup_pod.as_ref().map(runner::state), self.plan()) {
            (_, Some(Runner::Ended(ended)), _) => {
                if let Some(left) = ended.message.as_ref().and_then(|left| serde_json::from_str::<Vec<_>>(left).ok()) {
                    self.replace_leftovers(&left);
                }
                true
            }
            (Some(job), ..) => job::condition(job, &["Complete", "Failed"]).is_some(),
            (None, _, Ok(plan)) => {
                self.effect(Effect::CreateJob(Box::new(job::cleanup(&observed.test, &self.run, &plan, self.settings))));
                false
            }
            (None, _, Err(_)) => true,
        }
    }
}
