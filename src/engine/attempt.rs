//! One load and its audit. A Model test has several rounds of both, and a search or a sweep several attempts.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use jiff::Timestamp;

use super::{
    Target,
    audit::Audit,
    brokers,
    context::{Context, Patience},
    link,
    live::Live,
    meter::Meter,
    monitor,
    pace::{GRACE_US, Share},
    processor::Processor,
    send::{Sender, Shared},
    site::Site,
    threads::{self, RaiseOnDrop},
    watch, windows,
};
use crate::{
    api::{Cause, ModelFigures, Order, Reason, Step, Transactions},
    check::{Bounds, Findings, Ledger, shadow::Shadow},
    judge::{self, Evidence, LoadStats, Measured, Proof},
    kafka::Admin,
    plan::{Isolation, Stage},
};

/// With no order, the load is the whole plan's, and begins at once.
pub fn run(context: &Context, admin: &mut Admin, site: &Site, order: Option<Order>) -> Evidence {
    let (plan, meter, enough) = (context.plan, Meter::new(context, site), AtomicBool::new(false));
    let mut evidence = Evidence {
        unsafe_settings: site.written().unsafe_settings(plan),
        not_ruled_out: site.not_ruled_out().into_iter().collect(),
        replication: Some(site.topic.replication()),
        offsets: site.offsets(),
        ..Evidence::default()
    };
    evidence.halt = gather(context, admin, site, (&meter, &enough), order, &mut evidence).err();
    evidence.faults = plan.is_seeded().then(|| context.faults.figures());
    evidence.unfired = context.faults.unfired();
    context.announce_faults();
    // A cluster that has stopped answering would only delay the verdict.
    let has_answered = evidence
        .halt
        .as_ref()
        .is_none_or(|halt| matches!(halt.reason, Reason::RecordsRejected | Reason::MirrorIncomplete));
    if has_answered && context.target == Target::Real && !context.only_checks {
        site.topics().for_each(|topic| topic.look(context, admin));
    }
    evidence.changes = site.changes();
    meter.charge_long_waits(&site.written().history().departures, u64::MAX);
    evidence.stretches = meter.stretches();

    let finished_early = meter.finished_early() && plan.disruptions.is_none();
    let (stages, breakdown, catch_up) = meter.into_parts();
    evidence.breakdown = breakdown;
    if context.load_began_us() > 0 {
        evidence.steps.push(Measured {
            step: order.map_or(Step::Whole, |order| order.step),
            at: plan.trials().map_or(Duration::ZERO, |_| context.since_first_load(context.load_began_us())),
            workers: 1,
            finished_early,
            gave_up: enough.into_inner(),
            throttled: stages.iter().any(|it| !it.throttles.is_empty()) || !context.cluster.take_throttles().is_empty(),
            stages,
            catch_up,
        });
    }

    let waits_for_transactions =
        plan.consumer.isolation == Isolation::Committed || plan.producer.transactions.is_some();
    let is_stuck = |halt: &&mut Cause| {
        matches!(halt.reason, Reason::DeadlineExceeded | Reason::AuditIncomplete | Reason::LiveReadIncomplete)
    };
    if let Some(halt) = evidence.halt.as_mut().or(evidence.live_halt.as_mut()).filter(is_stuck)
        && let Some(open) = waits_for_transactions.then(|| site.topic.open_transaction(admin)).flatten()
    {
        *halt = open;
    }
    evidence
}

fn gather<'a>(
    context: &'a Context,
    admin: &mut Admin,
    site: &'a Site,
    (meter, enough): (&'a Meter<'a>, &'a AtomicBool),
    order: Option<Order>,
    evidence: &mut Evidence,
) -> Result<(), Cause> {
    let plan = context.plan;
    let ledger = Mutex::new(Ledger::new(site.written().starts.len(), Bounds::shared_by(site.spread.partitions.len())));
    let shadow = plan
        .model()
        .map(|model| Mutex::new(Shadow::new(context.author, model.keys, plan.producer.transactions.is_some())));
    let live = Live::new(context, site, meter);
    let shared = Shared { context, site, ledger: &ledger, shadow: shadow.as_ref(), live: &live, meter, enough };
    let mut senders =
        (0..plan.writers()).map(|writer| Sender::connect(shared, writer)).collect::<Result<Vec<_>, _>>()?;
    let processor = site.input.as_ref().zip(plan.producer.transactions);
    let processor = processor.map(|(input, transactions)| Processor::new(context, input, &site.topic, transactions));

    let is_measured = AtomicBool::new(false);
    let gathered = thread::scope(|scope| {
        let _reading = live.start(scope);
        let _processing = processor.as_ref().map(|processor| processor.start(scope)).transpose()?;
        live.await_ready()?;
        senders.iter_mut().try_for_each(Sender::await_ready)?;
        if context.only_checks {
            return Ok(());
        }
        evidence.skew = order.map_or(Ok(Duration::ZERO), |order| await_start(context, order))?;
        context.cluster.take_throttles();
        let monitor = threads::spawn(scope, "monitor", context.control, || monitor::run(context, meter, &is_measured));
        let _monitoring = RaiseOnDrop::new(&is_measured).waking(monitor.thread());
        Rounds { shared, admin, senders: &mut senders, processor: processor.as_ref(), evidence }.run()
    });
    let unfenced =
        senders.iter().map(Sender::unfenced_commits).chain(processor.iter().map(Processor::unfenced_commits));
    evidence.proof.violations.extend(link::not_fenced(unfenced.sum()));
    let has_failed = judge::integrity_failure(&plan.thresholds, &evidence.proof.violations).is_some();
    if gathered.is_ok() && !has_failed && context.target == Target::Real && !context.only_checks {
        evidence.not_ruled_out.extend(live.not_ruled_out());
        for checked in [live.check_commits(admin)].into_iter().chain(processor.iter().map(|it| it.check_commits(admin)))
        {
            match checked {
                Ok(violations) => evidence.proof.violations.extend(violations),
                Err(cause) => _ = evidence.live_halt.get_or_insert(cause),
            }
        }
    }
    evidence.proof.violations.sort_by_key(|violation| violation.invariant.severity());
    evidence.transactions = plan.producer.transactions.map(|_| {
        let mut all = processor.as_ref().map_or(Transactions::default(), Processor::transactions);
        senders.iter().for_each(|sender| all += sender.transactions());
        all
    });
    gathered
}

/// Returns how far from the other workers this one begins, as far as it can tell.
fn await_start(context: &Context, Order { issued_at, start_at, .. }: Order) -> Result<Duration, Cause> {
    let between =
        |earlier: Timestamp, later: Timestamp| Duration::try_from(later.duration_since(earlier)).unwrap_or_default();
    let now = Timestamp::now();
    let wait = Patience::new(between(now.max(issued_at), start_at));
    while !wait.is_over() && !context.control.should_finish() {
        context.go_on("waiting to begin the load")?;
        thread::sleep(wait.left().min(Duration::from_millis(50)));
    }
    Ok(if context.worker.of > 1 { between(start_at, now).max(between(now, issued_at)) } else { Duration::ZERO })
}

struct Rounds<'r, 'a> {
    shared: Shared<'a>,
    admin: &'r mut Admin,
    senders: &'r mut [Sender<'a>],
    processor: Option<&'r Processor<'a>>,
    evidence: &'r mut Evidence,
}

impl Rounds<'_, '_> {
    fn run(&mut self) -> Result<(), Cause> {
        let Shared { context, site, live, shadow, meter, .. } = self.shared;
        let (mut round, mut loaded_for) = (0, Duration::ZERO);
        loop {
            let (mut audit, began_us) = (Audit::new(self.shared, round), context.now_us());
            context.begin_load(began_us - loaded_for.as_micros() as u64);
            let loaded = self.load(&mut audit, began_us);
            loaded_for = context.since_load_began(context.now_us());
            let (acked, is_last) = (meter.count(|speed| speed.acked), loaded != Ok(true));
            if meter.count(|speed| speed.failed) > 0 {
                site.written().diagnose(self.admin).inspect(|diagnosis| meter.explain_failures(diagnosis));
            }

            let audited = loaded.and_then(|_| {
                self.processor.inspect(|processor| processor.await_done(acked));
                // The audit's fetches would slow the last live deliveries.
                if shadow.is_none() {
                    live.await_lull(acked);
                }
                audit.run(self.admin)
            });
            round += 1;
            let findings = audit.findings();
            self.evidence.model = shadow.map(|_| ModelFigures {
                operations: self.paced(),
                verifications: round - u64::from(audited.is_err()),
                compaction_ran: audited.is_ok() && findings.compacted_away > 0,
            });
            let failed = judge::integrity_failure(&context.plan.thresholds, &findings.violations).is_some();
            if is_last || failed || findings.overflowed || audited.is_err() {
                return self.conclude(audit, audited, failed);
            }
        }
    }

    fn paced(&self) -> u64 {
        self.senders.iter().map(|sender| sender.paced).sum()
    }

    /// One writer's share of each stage, for a round that begins now.
    fn shares(&self, writer: u64, now_us: u64) -> Vec<Share> {
        let Shared { context, site, .. } = self.shared;
        let (load, writers, done) = (&context.plan.load, self.senders.len() as u64, self.paced());
        let starts = load.starts();
        let at = |time: Duration| context.load_began_us() + time.as_nanos().div_ceil(1_000) as u64;
        let end_of = |stage: &Stage, start: Duration| stage.duration.map(|duration| at(start + duration));
        // A stage that falls behind runs on into the next, so that no record is dropped before the load's end.
        let load_end = end_of(&load.stages[starts.len() - 1], starts[starts.len() - 1]).map(|end_us| end_us + GRACE_US);
        let share = |(stage, &start): (&Stage, &Duration)| {
            let all = (stage.planned_records().unwrap_or(u64::MAX) - done)
                .min(context.plan.model().map_or(u64::MAX, |model| model.verify_every));
            // Writers take records in turn, from where the last round left off.
            let own = site.spread.part_of(all);
            let records = own / writers + u64::from((writer + writers - done % writers) % writers < own % writers);
            let (part, seconds) = (records as f64 / all as f64, stage.duration.map_or(1.0, |time| time.as_secs_f64()));
            let rate = stage.rates.map(|(from, to)| (from * part, (to - from) * part / seconds));
            let ends_us = if rate.is_some() { load_end } else { end_of(stage, start) };
            Share { records, began_us: at(start).max(now_us), ends_us: ends_us.unwrap_or(u64::MAX), rate }
        };
        load.stages.iter().zip(&starts).map(share).collect()
    }

    /// Sends one round. Returns whether there is more to send.
    fn load(&mut self, audit: &mut Audit, now_us: u64) -> Result<bool, Cause> {
        let (shared, plan, over) = (self.shared, self.shared.context.plan, AtomicBool::new(false));
        let shares: Vec<_> = (0..self.senders.len() as u64).map(|writer| self.shares(writer, now_us)).collect();
        let control = shared.context.control;
        let has_sent: Vec<_> = shares.iter().map(|_| AtomicBool::new(false)).collect();
        shared.meter.set_loading(true);
        let completed = thread::scope(|scope| {
            let mut _until_over = RaiseOnDrop::new(&over);
            if plan.model().is_none() {
                let windows = threads::spawn(scope, "audit", control, || windows::keep_ahead(shared, audit, &over));
                _until_over = _until_over.waking(windows.thread());
            }
            if shared.context.target == Target::Real {
                let topics = threads::spawn(scope, "topics", control, || watch::topics(shared, &over));
                _until_over = _until_over.waking(topics.thread());
            }
            let mut sending = Vec::new();
            for ((sender, shares), has_sent) in self.senders.iter_mut().zip(&shares).zip(&has_sent) {
                let done = RaiseOnDrop::new(has_sent).waking(&thread::current());
                sending.push(threads::spawn(scope, threads::WRITER, control, move || {
                    let _done = done;
                    sender.run(shares)
                }));
            }
            watch::until(shared, || has_sent.iter().all(|has_sent| has_sent.load(Relaxed)));
            sending.into_iter().map(|sender| sender.join().expect("a sender panicked")).collect::<Result<Vec<_>, _>>()
        });
        shared.meter.set_loading(false);
        let has_more = plan.model().is_some() && self.paced() < plan.load.planned_records().unwrap_or(u64::MAX);
        Ok(completed?.iter().all(|&whole| whole) && has_more && !shared.enough.load(Relaxed))
    }

    /// Waits for brokers that are down, and reads the followers that have come back.
    fn check_brokers(&mut self, audit: &mut Audit, audited: Result<(), Cause>) -> Result<(), Cause> {
        let Shared { context, site, meter, .. } = self.shared;
        let allowed = context.plan.thresholds.max_unacknowledged.unwrap_or(0);
        let is_unavailable = meter.count(LoadStats::unexcused_failures) > allowed && !context.plan.is_search();
        match &audited {
            Ok(()) if is_unavailable => return audited,
            Ok(()) => {}
            // A broker that is down may be why the audit could not finish.
            Err(cause) if cause.reason == Reason::AuditIncomplete && brokers::is_answering(self.admin) => {}
            Err(_) => return audited,
        }
        match brokers::after_audit(context, self.admin, site, self.evidence) {
            Ok(checked) if checked.has_waited => audited.and_then(|()| audit.read_followers(self.admin, None)),
            Err(cause) if cause.reason != Reason::ClusterDegraded => audited.and(Err(cause)),
            _ => audited,
        }
    }

    /// Lets the live read catch up with the last audit, and examines both.
    fn conclude(&mut self, mut audit: Audit, audited: Result<(), Cause>, failed: bool) -> Result<(), Cause> {
        let Shared { context, site, live, .. } = self.shared;
        if audited.is_ok() {
            self.evidence.live_halt = live.await_positions(&audit.positions(), !failed).err();
        }
        let has_read_all = audited.is_ok();
        let audited = if failed { audited } else { self.check_brokers(&mut audit, audited) };
        if let Some(replication) = self.evidence.replication.as_mut().filter(|_| has_read_all) {
            replication.replicas_read = audit.replicas_read();
        }
        self.evidence.not_ruled_out.extend(audit.not_ruled_out());
        let Findings { records, partitions, violations, overflowed, losses, .. } = audit.findings();
        let since_start = |at: Timestamp| {
            at.duration_since(context.wall_time(context.load_began_us())).try_into().unwrap_or_default()
        };
        let losses = losses.iter().filter(|_| context.plan.disruptions.is_some());
        self.evidence.losses = losses.map(|it| (it.partition, it.count, since_start(it.at))).collect();
        for offsets in &mut self.evidence.offsets {
            let index = offsets.partition as usize;
            (offsets.end, offsets.acked, offsets.verified) = (
                audit.ends().get(index).copied().filter(|_| context.plan.read_from().is_none()),
                partitions[index].acked,
                partitions[index].verified,
            );
        }
        let is_clean = records.verified + records.superseded + records.aborted == records.sent && violations.is_empty();
        self.evidence.proof =
            Proof { records, violations, missing: partitions.iter().map(|it| it.missing).sum(), overflowed };
        if context.control.stopped().is_none() && !(is_clean && audited.is_ok()) {
            site.check_unchanged(self.admin)?;
        }
        audited
    }
}
