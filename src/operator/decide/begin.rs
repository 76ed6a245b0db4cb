//! A new run. Its names are chosen and recorded before anything is made under them.

use std::time::Duration;

use super::{Step, queue, strimzi};
use crate::{
    api::{CLUSTERS, Cause, DisruptionStatus, Figures, Phase, Reason, Run, events::digest},
    operator::{
        Grant, job,
        observe::{Observed, since},
    },
    plan::names,
};

/// How often a waiting run looks again: at the front of the queue, and further back.
const QUEUE_INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(10)];
const KAFKA_INTERVAL: Duration = Duration::from_secs(3);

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
            Err(invalid) => return self.refuse(Reason::InvalidSpec.because(invalid.0)),
        };
        let grant = plan
            .disruptions
            .as_ref()
            .map(|it| Grant::choose(&self.settings.grants, test.namespace(), it.cluster.as_ref()));
        match grant.transpose() {
            Ok(grant) => {
                self.run.campaign =
                    grant.map(|it| DisruptionStatus { cluster: it.name.clone(), ..DisruptionStatus::default() })
            }
            Err(cause) => return self.refuse(cause),
        }
        let job = job::name(test, number);
        (self.run.report, self.run.job, self.run.workload) =
            (Some(format!("{job}-report")), Some(job), Some(plan.workload()));
        let met = test.status.figures.cluster.as_ref().map(|cluster| cluster.id.as_str());
        self.await_turn(earlier.bootstrap_servers.as_deref().zip(met));
    }

    fn refuse(&mut self, cause: Cause) {
        (self.run.settled, self.run.job, self.run.report) = (Some(true), None, None);
        self.conclude(&cause.into(), self.now);
    }

    /// It is done again while the run waits, since Kafka may begin an upgrade meanwhile.
    fn resolve_strimzi(&mut self) -> Result<(), Cause> {
        self.run.connections.clear();
        for (key, pointer) in CLUSTERS {
            let mut cluster = self.observed.test.spec.pointer(pointer).cloned().unwrap_or_default();
            if let Ok(asked) = serde_json::from_value(cluster["strimzi"].clone()) {
                let version = strimzi::resolve(&mut cluster, &asked, &self.observed.strimzi)?;
                self.run.kafka_version = if key == CLUSTERS[0].0 { version } else { self.run.kafka_version.take() };
                self.run.connections.insert(key.into(), cluster.to_string());
            }
        }
        Ok(())
    }

    /// Its names in Kafka end in a time, so they are chosen only when its turn has come. `met` is the addresses that the
    /// last run used, and the cluster id that it found there.
    pub(super) fn await_turn(&mut self, met: Option<(&str, &str)>) {
        let (test, limit) = (&self.observed.test, self.settings.runs_per_cluster);
        if self.scheduling.suspend {
            (self.run.seat, self.run.awaits_kafka_since) = (None, None);
            return self.show_run(
                Phase::Pending,
                Reason::Suspended.because("spec.suspend is true"),
                Figures::default(),
            );
        }
        let plan = match self
            .resolve_strimzi()
            .and_then(|()| self.plan().map_err(|invalid| Reason::InvalidSpec.because(invalid.0)))
        {
            Ok(plan) => plan,
            Err(cause) if cause.reason == Reason::InvalidSpec => return self.refuse(cause),
            Err(cause) => {
                (self.run.seat, self.run.awaits_kafka_since) = (None, self.run.awaits_kafka_since.or(Some(self.now)));
                self.wake_within(KAFKA_INTERVAL);
                return self.show_run(Phase::Pending, cause, Figures::default());
            }
        };
        let id = met.filter(|(servers, _)| *servers == plan.connection.servers).map(|(_, id)| id);
        (self.run.seat, self.run.awaits_kafka_since) =
            (self.run.seat.take().or(queue::seat(&plan, test.namespace(), id)), None);
        let mut wait = queue::waits_for(&test.full_name(), &self.run, &self.observed.peers, limit);
        if wait.is_none() && plan.disruptions.as_ref().is_some_and(|it| !it.dry_run) {
            let (Observed { scene, rebuff, .. }, now) = (self.observed, self.now);
            let obstacle = rebuff.as_ref().map(|it| &it.words).or(scene.as_ref().and_then(|it| it.as_ref().err()));
            let began = &mut self.run.campaign.get_or_insert_default().obstructed_since;
            *began = obstacle.map(|_| began.unwrap_or(now));
            let has_waited = plan.disruptions.as_ref().is_some_and(|it| since(*began, now) > it.patience);
            if let Some(why) = obstacle.filter(|_| has_waited || rebuff.as_ref().is_some_and(|it| it.is_final)) {
                return self.refuse(Reason::DisruptionRefused.because(why));
            }
            wait = self.hold_lease().err().map(|why| (why, 0));
        }
        let cause = match wait {
            Some((words, ahead)) => {
                self.wake_within(QUEUE_INTERVALS[usize::from(ahead >= limit.max(3))]);
                Reason::Queued.because(words)
            }
            None => {
                self.run = Run {
                    admitted_at: Some(self.now),
                    ..names::name_run(self.run.clone(), &plan, test.name(), self.now)
                };
                Reason::Starting.because("starting the runner")
            }
        };
        self.show_run(Phase::Pending, cause, Figures::default());
    }
}
