//! A load and its audit, in rounds. A keyed workload stops for an audit every so many operations; any other has one round.

use std::time::Duration;

use super::{
    admins::Admins,
    audit::{leaders::Audit, windows},
    cluster_watch::{self, brokers},
    context::OUTAGE_TIMEOUT,
    disruptions,
    environment::Target,
    load::Load,
    maintenance,
    metrics::progress,
    produce::{
        pace::{GRACE_US, Share},
        processor::Processor,
        sender::Sender,
    },
    threads,
};
use crate::{
    api::{Cause, ModelFigures, Reason},
    check::Findings,
    clock::{self, Signal},
    judge::{self, AuditResult, Evidence, LoadStats, LostRecords},
    plan::Stage,
};

/// How long to wait for the consumers of a run that has failed already.
const BRIEF_CATCH_UP: Duration = Duration::from_secs(1);

pub struct Rounds<'r, 'a> {
    pub load: Load<'a>,
    pub admins: &'r mut Admins,
    pub senders: &'r mut [Sender<'a>],
    pub processor: Option<&'r Processor<'a>>,
    pub evidence: &'r mut Evidence,
}

#[derive(PartialEq)]
enum Remaining {
    MoreRounds,
    Nothing,
}

impl Rounds<'_, '_> {
    pub fn run(&mut self) -> Result<(), Cause> {
        let Load { context, topics, consumers, shadow, recorder, .. } = self.load;
        let mut round = 0;
        let mut loaded_for = Duration::ZERO;
        loop {
            let mut audit = Audit::new(self.load, round);
            let began_us = context.now_us();
            context.begin_load(began_us - loaded_for.as_micros() as u64);
            let remaining = self.produce(&mut audit, began_us);
            loaded_for = context.since_load_began(context.now_us());
            if recorder.count(|stats| stats.failed) > 0
                && let Some(diagnosis) = topics.written().diagnose(self.admins)
            {
                recorder.explain_failures(&diagnosis);
            }

            let is_last = remaining != Ok(Remaining::MoreRounds);
            let audited = remaining.and_then(|_| {
                disruptions::await_undone(context)?;
                let acked = recorder.count(|stats| stats.acked);
                if let Some(processor) = self.processor {
                    processor.await_done(acked);
                }
                // The audit's fetches would slow the consumers' last deliveries.
                if shadow.is_none() {
                    consumers.await_deliveries(acked);
                }
                audit.run(self.admins)?;
                self.read_retained_again(&mut audit)
            });
            round += 1;
            let findings = audit.findings();
            self.evidence.model = shadow.map(|_| ModelFigures {
                operations: self.scheduled(),
                verifications: if audited.is_ok() { round } else { round - 1 },
                compaction_ran: audited.is_ok() && findings.compacted_away > 0,
            });
            let has_failed = self.fails(&findings);
            if is_last || has_failed || findings.overflowed || audited.is_err() {
                return self.conclude(audit, audited, has_failed);
            }
        }
    }

    fn fails(&self, findings: &Findings) -> bool {
        judge::integrity_failure(&self.load.context.plan.thresholds, &findings.violations).is_some()
    }

    /// The second audit replaces the first only if it fails the run, since it cannot account for what has expired.
    fn read_retained_again(&mut self, audit: &mut Audit) -> Result<(), Cause> {
        let Some(mut second) = audit.of_retained_records() else { return Ok(()) };
        if self.fails(&audit.findings()) {
            return Ok(());
        }
        let audited = second.run(self.admins);
        if self.fails(&second.findings()) {
            *audit = second;
        }
        audited
    }

    /// The records, or a keyed workload's operations, that all writers have sent so far.
    fn scheduled(&self) -> u64 {
        self.senders.iter().map(|sender| sender.scheduled).sum()
    }

    /// One writer's share of each stage, for a round that begins now.
    fn shares(&self, writer: u64, now_us: u64) -> Vec<Share> {
        let Load { context, topics, .. } = self.load;
        let stages = &context.plan.load.stages;
        let starts = context.plan.load.starts();
        let writers = self.senders.len() as u64;
        let done = self.scheduled();
        let round_limit = context.plan.model().map_or(u64::MAX, |model| model.verify_every);
        let at = |time: Duration| context.load_began_us() + time.as_nanos().div_ceil(1_000) as u64;
        let end_of = |stage: &Stage, start: Duration| stage.duration.map(|duration| at(start + duration));
        // A stage that falls behind runs on into the next, so that no record is dropped before the load's end.
        let last = stages.len() - 1;
        let load_end = end_of(&stages[last], starts[last]).map(|end_us| end_us + GRACE_US);
        let share = |(stage, &start): (&Stage, &Duration)| {
            let of_all_workers = stage.planned_records().unwrap_or(u64::MAX);
            let of_worker = topics.growth.spread().part_of(of_all_workers);
            let of_round = (of_worker - done).min(round_limit);
            // Writers take records in turn, from where the last round left off.
            let place_in_turn = (writer + writers - done % writers) % writers;
            let records = of_round / writers + u64::from(place_in_turn < of_round % writers);
            let part = records as f64 / of_round.max(1) as f64 * (of_worker as f64 / of_all_workers as f64);
            let seconds = stage.duration.map_or(1.0, |duration| duration.as_secs_f64());
            let rate = stage.rates.map(|(from, to)| (from * part, (to - from) * part / seconds));
            let ends_us = if rate.is_some() { load_end } else { end_of(stage, start) };
            Share { records, began_us: at(start).max(now_us), ends_us: ends_us.unwrap_or(u64::MAX), rate }
        };
        stages.iter().zip(&starts).map(share).collect()
    }

    /// Sends one round, with a thread for each writer, and shows its progress from this thread.
    fn produce(&mut self, audit: &mut Audit, now_us: u64) -> Result<Remaining, Cause> {
        let load = self.load;
        let Load { context, recorder, stop_early, .. } = load;
        let shares: Vec<_> = (0..self.senders.len() as u64).map(|writer| self.shares(writer, now_us)).collect();
        let load_done = Signal::default();
        recorder.begin_round();
        let sent_all = clock::scope(context.clock, |threads| {
            let _done = load_done.raise_on_drop();
            if load.shadow.is_none() {
                threads::spawn(threads, "audit", context.control, || {
                    windows::audit_during_load(load, audit, &load_done)
                });
            }
            if context.target == Target::Real {
                threads::spawn(threads, "topics", context.control, || cluster_watch::topics::watch(load, &load_done));
            }
            if context.plan.disruptions.is_some() {
                threads::spawn(threads, "marks", context.control, || maintenance::serve(load, &load_done));
            }
            let mut writers = Vec::new();
            for (sender, shares) in self.senders.iter_mut().zip(&shares) {
                writers.push(threads::spawn(threads, threads::WRITER, context.control, || sender.run(shares)));
            }
            progress::show_until(load, &writers.iter().map(|writer| writer.ended.clone()).collect::<Vec<_>>());
            let results = writers.into_iter().map(|writer| writer.join().expect("a writer panicked"));
            results.collect::<Result<Vec<bool>, _>>()
        });
        recorder.end_round();
        let is_whole = sent_all?.into_iter().all(|sent_all| sent_all) && !stop_early.is_raised();
        let planned = load.topics.growth.spread().part_of(context.plan.load.planned_records().unwrap_or(u64::MAX));
        let has_more = load.shadow.is_some() && self.scheduled() < planned;
        Ok(if is_whole && has_more { Remaining::MoreRounds } else { Remaining::Nothing })
    }

    /// Lets the consumers catch up with the last audit, and enters what both have found in the evidence.
    fn conclude(&mut self, mut audit: Audit, mut audited: Result<(), Cause>, has_failed: bool) -> Result<(), Cause> {
        let Load { context, topics, consumers, .. } = self.load;
        let has_read_all = audited.is_ok();
        if has_read_all {
            let timeout = if has_failed { BRIEF_CATCH_UP } else { OUTAGE_TIMEOUT };
            self.evidence.consumer_error = consumers.await_positions(&audit.positions(), timeout).err();
        }
        if !has_failed {
            audited = self.check_brokers(&mut audit, audited);
        }
        if has_read_all && let Some(replication) = &mut self.evidence.replication {
            replication.replicas_read = audit.replicas_read();
        }
        self.evidence.not_ruled_out.extend(audit.not_ruled_out());

        let Findings { mut records, partitions, violations, overflowed, losses, .. } = audit.findings();
        if topics.is_mirrored() && context.worker.of > 1 {
            // Every worker reads the whole destination, where the other workers' records seem foreign.
            records.foreign = 0;
        }
        if context.plan.disruptions.is_some() {
            let load_began_at = context.wall_time(context.load_began_us());
            self.evidence.losses.extend(losses.iter().map(|loss| LostRecords {
                partition: loss.partition,
                count: loss.count,
                acked_at: loss.at.duration_since(load_began_at).try_into().unwrap_or_default(),
                load_share: topics.growth.share_at(loss.partition, loss.at),
            }));
        }
        // The topic may have grown.
        self.evidence.offsets = topics.offsets();
        for offsets in &mut self.evidence.offsets {
            let index = offsets.partition as usize;
            if context.plan.read_from().is_none() {
                offsets.end = audit.ends().get(index).copied();
            }
            offsets.acked = partitions[index].acked;
            offsets.verified = partitions[index].verified;
        }
        let is_clean = records.verified + records.superseded + records.aborted == records.sent && violations.is_empty();
        let missing = partitions.iter().map(|partition| partition.missing).sum();
        self.evidence.audit = AuditResult { records, violations, missing, overflowed };
        if context.control.stopped().is_none() && !(is_clean && audited.is_ok()) {
            topics.check_not_replaced(context, self.admins)?;
        }
        audited
    }

    /// Waits for brokers that are down, and reads the followers that have come back.
    fn check_brokers(&mut self, audit: &mut Audit, audited: Result<(), Cause>) -> Result<(), Cause> {
        let Load { context, topics, recorder, .. } = self.load;
        let allowed = context.plan.thresholds.max_unacknowledged.unwrap_or(0);
        let is_unavailable = recorder.count(LoadStats::unexcused_failures) > allowed && !context.plan.is_search();
        let should_check = match &audited {
            Ok(()) => !is_unavailable,
            // A broker that is down may be why the audit could not finish.
            Err(cause) => cause.reason == Reason::AuditIncomplete && brokers::responds(context, self.admins),
        };
        if !should_check {
            return audited;
        }
        let has_unread_replicas =
            audit.replicas_read() < topics.read.replicas && audit.not_ruled_out().next().is_none();
        match brokers::after_audit(context, self.admins, topics, self.evidence) {
            // A follower may also have rejoined the ISR just after the audit.
            Ok(checked) if checked.has_waited || has_unread_replicas => {
                audited.and_then(|()| audit.read_followers(self.admins, None))
            }
            Err(cause) if cause.reason != Reason::ClusterDegraded => audited.and(Err(cause)),
            _ => audited,
        }
    }
}
