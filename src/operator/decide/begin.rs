//! A new run. Its names are chosen and recorded before anything is made under them.

use std::time::Duration;

use super::{Step, queue};
use crate::{
    api::{Figures, Phase, Reason, Run, events::digest},
    operator::job,
    plan::{Plan, names},
};

/// How often a waiting run looks again: at the front of the queue, and further back.
const QUEUE_INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(10)];

impl Step<'_> {
    pub(super) fn begin(&mut self, scheduled: bool) {
        let (test, number, spec_hash) = (&self.observed.test, self.run.number + 1, self.agenda.spec_hash.clone());
        let id =
            digest(&format!("{} {number} {spec_hash} {}", test.metadata.uid.as_deref().unwrap_or_default(), self.now));
        let run = Run {
            number,
            id,
            spec_hash: Some(spec_hash),
            scheduled: scheduled.then_some(true),
            created_at: Some(self.now),
            ..Run::default()
        };
        let earlier = std::mem::replace(&mut self.run, run);
        let plan = match self.plan().and_then(|plan| self.learn(&plan).map(|()| plan)) {
            Ok(plan) => plan,
            Err(invalid) => {
                self.run.settled = Some(true);
                return self.conclude(&Reason::InvalidSpec.because(invalid.0).into(), self.now);
            }
        };
        let job = job::name(test, number);
        let met = test
            .status
            .figures
            .cluster
            .as_ref()
            .filter(|_| earlier.bootstrap_servers.as_ref() == Some(&plan.bootstrap_servers));
        self.run.seat = queue::seat(&plan, test.namespace(), met.map(|cluster| cluster.id.as_str()));
        (self.run.report, self.run.job, self.run.workload) =
            (Some(format!("{job}-report")), Some(job), Some(plan.workload()));
        self.await_turn(&plan);
    }

    /// Its names in Kafka end in a time, so they are chosen only when its turn has come.
    pub(super) fn await_turn(&mut self, plan: &Plan) {
        let (test, limit) = (&self.observed.test, self.settings.runs_per_cluster);
        let cause = match queue::waits_for(&test.full_name(), &self.run, &self.observed.peers, limit) {
            Some((words, ahead)) => {
                self.wake_within(QUEUE_INTERVALS[usize::from(ahead >= limit.max(3))]);
                Reason::Queued.because(words)
            }
            None => {
                self.run = Run {
                    admitted_at: Some(self.now),
                    ..names::name_run(self.run.clone(), plan, test.name(), self.now)
                };
                Reason::Starting.because("starting the runner")
            }
        };
        self.show_run(Phase::Pending, cause, Figures::default());
    }
}
