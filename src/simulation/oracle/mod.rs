//! Holds a run's outcome against what the in-memory Kafka really did. It shares no logic with the checker or the judge.

mod brokers;
mod causes;
mod history;
mod integrity;
mod maintenance;

use std::collections::BTreeSet;

use self::{
    causes::Certainty,
    history::{History, View},
};
use super::host::{BYSTANDER_TOPIC, Finished};
use crate::{
    api::{LeftoverKind, Outcome, Reason, ThresholdResult, ThresholdUnit, Thresholds, Verdict},
    kafka::fake::{Cluster, Event, Log, Origin},
};

/// The most severe first.
pub const INTEGRITY: [Reason; 18] = [
    Reason::DataLoss,
    Reason::Corruption,
    Reason::TornTransaction,
    Reason::AbortedRead,
    Reason::UncommittedRead,
    Reason::ModelMismatch,
    Reason::VanishedRecords,
    Reason::PhantomRecords,
    Reason::WrongPartition,
    Reason::Duplicates,
    Reason::Reordering,
    Reason::InconsistentOffsets,
    Reason::SkippedRecords,
    Reason::ReadWentBack,
    Reason::ReplicaDiverged,
    Reason::NotFenced,
    Reason::HangingTransaction,
    Reason::CommittedOffsetWrong,
];

/// These come before a missed threshold, since the run did not get far enough to judge that. A failed command
/// may also have caused the miss.
const UNFINISHED: [Reason; 6] = [
    Reason::CommandFailed,
    Reason::AuditIncomplete,
    Reason::MirrorIncomplete,
    Reason::RecordsExpired,
    Reason::NothingAcknowledged,
    Reason::TooFewBrokers,
];

/// All that is wrong with the outcome.
pub fn objections(run: &Finished) -> Vec<String> {
    let outcome = match &run.outcome {
        Ok(outcome) => outcome,
        Err(hang) => return vec![format!("the run hung: {hang}")],
    };
    let cluster = run.kafka.cluster();
    let history = History::new(run, &cluster);
    let mut review = Review { run, outcome, history, objections: Vec::new() };
    if review.history.has_event(|event| *event == Event::ReplaceTopic) {
        review.check_voided();
    } else {
        review.check_violations();
        review.check_reason();
        review.check_records();
    }
    if outcome.verdict() == Verdict::Passed {
        review.objections.extend(maintenance::objections_to_pass(&review.history, outcome));
        review.check_pass();
        review.objections.extend(brokers::objections_to_pass(run, &review.history));
    }
    review.check_thresholds();
    review.check_leftovers(&cluster);
    review.objections.extend(brokers::objections(run));
    review.objections
}

struct Review<'a> {
    run: &'a Finished,
    outcome: &'a Outcome,
    history: History<'a>,
    objections: Vec<String>,
}

impl Review<'_> {
    /// The outcome's count of this invariant's violations.
    fn reported(&self, invariant: Reason) -> u64 {
        let violations = self.outcome.figures.violations.iter().filter(|violation| violation.invariant == invariant);
        violations.map(|violation| violation.count.unwrap_or(1)).sum()
    }

    fn is_over_limit(&self, invariant: Reason) -> bool {
        let Thresholds { max_lost, max_corrupted, max_duplicated, max_reordered, .. } = self.run.plan.thresholds;
        let (limit, also_counted) = match invariant {
            Reason::DataLoss => (max_lost, self.reported(Reason::VanishedRecords)),
            Reason::VanishedRecords => (max_lost, self.reported(Reason::DataLoss)),
            Reason::Corruption => (max_corrupted, 0),
            Reason::Duplicates => (max_duplicated, 0),
            Reason::ClientResent => (max_duplicated, self.reported(Reason::Duplicates)),
            Reason::Reordering => (max_reordered, 0),
            _ => (None, 0),
        };
        self.reported(invariant) > 0 && self.reported(invariant) + also_counted > limit.unwrap_or(0)
    }

    /// Records that went with a deleted topic are no evidence against Kafka.
    fn check_voided(&mut self) {
        let reason = self.outcome.cause.reason;
        let is_void = reason == Reason::TopicChanged || reason == Reason::Cancelled && self.history.was_cancelled;
        if !is_void || !self.outcome.figures.violations.is_empty() {
            self.objections.push(format!("it ends with {reason} and {:?}", self.outcome.figures.violations));
        }
    }

    fn check_violations(&mut self) {
        let expected = integrity::expected_counts(&self.history);
        let reason = self.outcome.cause.reason;
        for invariant in INTEGRITY.into_iter().chain([Reason::ClientResent]) {
            let reported = self.reported(invariant);
            let listed = expected.iter().find(|(listed, _)| *listed == invariant);
            let mut range = listed.map_or(0..=0, |(_, range)| range.clone());
            // A run that has failed waits for no follower, and reads no group's offsets.
            let is_late_check = matches!(invariant, Reason::ReplicaDiverged | Reason::CommittedOffsetWrong);
            if is_late_check && reason != invariant && self.outcome.verdict() == Verdict::Failed {
                range = 0..=*range.end();
            }
            if !range.contains(&reported) {
                self.objections.push(format!("it counts {reported} of {invariant}, and there are {range:?}"));
            }
        }
    }

    fn check_reason(&mut self) {
        let reason = self.outcome.cause.reason;
        if let Some(violated) = INTEGRITY.into_iter().find(|&invariant| self.is_over_limit(invariant)) {
            if reason != violated {
                self.objections.push(format!("its reason is {reason}, and the most severe violation is {violated}"));
            }
            return;
        }
        let mut causes = causes::causes(&self.history, &self.run.scenario.settings);
        let mut of_steps = maintenance::causes(&self.history, &self.run.scenario.settings);
        of_steps.extend(brokers::causes(self.run, &self.history, causes::longest_stall(&self.history)));
        causes.extend(of_steps.into_iter().map(|reason| (reason, Certainty::Possible)));
        if self.is_over_limit(Reason::ClientResent) {
            causes.push((Reason::ClientResent, Certainty::Certain));
        }
        let is_cause = |reason: Reason| causes.iter().any(|(cause, _)| *cause == reason);
        let mut certain = causes.iter().filter(|(_, certainty)| *certainty == Certainty::Certain);
        let is_allowed = match reason.verdict() {
            Verdict::Passed => certain.next().is_none(),
            Verdict::Failed => is_cause(reason),
            Verdict::Inconclusive => {
                let must_fail = certain.any(|(reason, _)| reason.verdict() == Verdict::Failed);
                let is_unfinished = UNFINISHED.into_iter().any(is_cause);
                is_cause(reason) && (is_unfinished || !must_fail)
            }
        };
        if !is_allowed {
            self.objections.push(format!("its reason is {reason}, and the causes are {causes:?}"));
        }
    }

    /// The table of thresholds must agree with the verdict, with the violations, and with its own figures.
    fn check_thresholds(&mut self) {
        let figures = &self.outcome.figures;
        let has_passed = self.outcome.verdict() == Verdict::Passed;
        for row in &figures.thresholds {
            let is_minimum = row.unit == ThresholdUnit::RecordsPerSecond || row.threshold.ends_with("minBrokers");
            let excess = row.measured.map(|value| if is_minimum { row.limit - value } else { value - row.limit });
            let has_violation = figures.violations.iter().any(|found| found.threshold.as_ref() == Some(&row.threshold));
            let agrees = match row.result {
                ThresholdResult::Met => {
                    excess <= Some(0.0) && (!has_violation || row.of.is_some() || row.disruption.is_some())
                }
                ThresholdResult::Missed => !has_passed && excess.is_none_or(|excess| excess >= 0.0),
                ThresholdResult::NotJudged => !has_passed,
            };
            if !agrees {
                self.objections.push(format!("its reason is {}, and it has {row:?}", self.outcome.cause.reason));
            }
        }
        if has_passed && figures.records.and_then(|records| records.known_lost()).is_none() {
            self.objections.push("it passed, and does not say how many records were lost".to_owned());
        }
    }

    fn check_records(&mut self) {
        let (history, records) = (&self.history, self.outcome.figures.records.unwrap_or_default());
        let acked = history.acked().count() as u64;
        let duplicated = self.reported(Reason::Duplicates) + self.reported(Reason::ClientResent);
        let mut figures = vec![
            ("sent", records.sent, history.load.len() as u64),
            ("acked", records.acked, acked),
            ("aborted or unknown", records.aborted + records.unknown, history.load.len() as u64 - acked),
            ("lost", records.lost, self.reported(Reason::DataLoss)),
            ("duplicated", records.duplicated, duplicated),
            ("reordered", records.reordered, self.reported(Reason::Reordering)),
            ("corrupted", records.corrupted, self.reported(Reason::Corruption)),
        ];
        let entries = history.leader_entries(View::AtTheEnd);
        let is_uncleaned = entries.len() == history.leader_entries(View::WithoutCleaning).len();
        let is_one_load = history.plan.trials().is_none() && !history.plan.is_sweep() && history.plan.model().is_none();
        // Behind a mirror, a marker can set off a deletion of records that the audit has already read.
        let may_delete_late = history.plan.read_from().is_some()
            && history.has_event(|event| matches!(event, Event::DeleteEarly | Event::Truncate(_)));
        if !may_delete_late && is_uncleaned && is_one_load && integrity::can_audit_everything(history) {
            let is_mirrored = history.plan.read_from().is_some();
            let intact = entries.iter().filter(|entry| entry.is_intact()).filter_map(|entry| {
                entry.source.filter(|&id| is_mirrored || history.record(id).partition == entry.partition)
            });
            let verified: BTreeSet<_> = intact.filter(|&id| history.is_acked(id)).collect();
            figures.push(("verified", records.verified, verified.len() as u64));
        }
        let aborted = history.load.iter().filter(|&&id| history.is_aborted(id)).count() as u64;
        if records.aborted > aborted {
            figures.push(("aborted", records.aborted, aborted));
        }
        for (name, reported, actual) in figures.into_iter().filter(|(_, reported, actual)| reported != actual) {
            self.objections.push(format!("it counts {reported} records as {name}, and there are {actual}"));
        }
    }

    /// A pass says that every acknowledged record was read again, from every in-sync replica if the spec asks for that.
    fn check_pass(&mut self) {
        let history = &self.history;
        if history.owed().len() != history.acked().count() {
            self.objections.push("it passed before every record had reached the audited topic".to_owned());
        }
        let counts = integrity::expected_counts(history);
        let lost =
            counts.iter().find(|(invariant, _)| *invariant == Reason::DataLoss).map_or(0, |(_, range)| *range.start());
        if history.plan.model().is_none() && lost > history.plan.thresholds.max_lost.unwrap_or(0) {
            self.objections.push(format!("it passed although {lost} records are lost"));
        }
        let reads_followers = integrity::must_read_followers(history);
        for entry in history.leader_entries(View::AtTheEnd).into_iter().filter(|entry| entry.is_intact()) {
            let Origin::Sent(id) = entry.stored.origin else { continue };
            let read_from = &history.record(id).read_from;
            let replicas = history.partitions[entry.partition as usize].replicas.iter();
            // `maxCorrupted` can allow a pass with a batch that cannot be read.
            let is_corrupt =
                |log: &Log| log.batches.iter().any(|batch| batch.fails_crc && batch.offsets().contains(&entry.offset));
            let mut must_read = replicas.filter(|replica| {
                reads_followers && replica.is_in_sync && replica.log.holds(entry.offset) && !is_corrupt(&replica.log)
            });
            let is_unread = read_from.is_empty() || must_read.any(|replica| !read_from.contains(&replica.broker));
            if is_unread && entry.source.is_some_and(|source| history.is_acked(source)) {
                let (offset, partition) = (entry.offset, entry.partition);
                let objection = format!("it read offset {offset} of partition {partition} only from {read_from:?}");
                return self.objections.push(objection);
            }
        }
        let limit = u64::from(self.run.scenario.settings.records_per_second);
        let found = self.outcome.figures.capacity.iter().chain(&self.outcome.figures.knee);
        if let Some(rate) = found.map(|found| found.records_per_second).find(|&rate| rate > limit * 3 / 2) {
            self.objections.push(format!("it found a rate of {rate}, and the cluster takes {limit}"));
        }
    }

    /// Named topics and groups stay. Of the run's own, only a Failed run's topic does.
    fn check_leftovers(&mut self, cluster: &Cluster) {
        let (plan, assignment) = (&self.run.plan, &self.run.assignment);
        let is_named = |name: &str| {
            let mirrored = plan.read_from().map(|mirror| mirror.topic.as_str());
            [Some(BYSTANDER_TOPIC), plan.topic.name.as_deref(), plan.consumer.group.as_deref(), mirrored]
                .contains(&Some(name))
        };
        let deleted = cluster.deleted_topics.keys().chain(cluster.deleted_groups.keys());
        self.objections.extend(deleted.filter(|name| is_named(name)).map(|name| format!("it deleted {name}")));

        let topics = cluster.topics.keys().map(|name| (LeftoverKind::Topic, name));
        let groups = cluster.groups.keys().map(|name| (LeftoverKind::Group, name));
        let left: Vec<_> = topics.chain(groups).filter(|(_, name)| !is_named(name)).collect();
        let is_only_slow =
            self.outcome.cause.reason.is_speed() && INTEGRITY.into_iter().all(|kind| self.reported(kind) == 0);
        let has_evidence =
            self.outcome.verdict() == Verdict::Failed && !is_only_slow && !self.history.partitions.is_empty();
        let evidence = (has_evidence && plan.topic.name.is_none()).then_some((LeftoverKind::Topic, &assignment.topic));
        if left != Vec::from_iter(evidence) {
            self.objections.push(format!("it left {left:?}, and its evidence is {evidence:?}"));
        }
        let named: Vec<_> = self.outcome.leftovers.iter().map(|leftover| (leftover.kind, &leftover.name)).collect();
        if named != left {
            self.objections.push(format!("it says that it left {named:?}, and it left {left:?}"));
        }
    }
}
