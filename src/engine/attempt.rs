//! One load and its audit. A Model test has several rounds of both, and a sweep several attempts.

use std::{
    sync::{Mutex, atomic::Ordering::Relaxed},
    thread,
    time::Duration,
};

use super::{
    audit::Audit,
    context::{Context, Patience},
    live::Live,
    pace::Share,
    processor::Processor,
    send::{Sender, Shared},
    site::Site,
};
use crate::{
    api::{Cause, Figures, ModelFigures, Reason, Transactions, text::counted},
    check::{Bounds, Ledger, shadow::Shadow},
    judge::{self, Evidence, Sending},
    kafka::Admin,
    plan::Isolation,
};

pub fn run(context: &Context, admin: &mut Admin, site: &Site) -> Evidence {
    let plan = context.plan;
    let mut evidence =
        Evidence { weak_settings: site.topic.weak_settings(plan), offsets: site.offsets(), ..Evidence::default() };
    evidence.halt = gather(context, admin, site, &mut evidence).err();
    evidence.faults = plan.is_seeded().then(|| context.faults.figures());
    evidence.unfired = context.faults.unfired();
    evidence.finished_early = context.control.should_finish();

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

fn gather(context: &Context, admin: &mut Admin, site: &Site, evidence: &mut Evidence) -> Result<(), Cause> {
    let (plan, partitions) = (context.plan, site.topic.starts.len());
    let ledger = Mutex::new(Ledger::new(partitions, Bounds::shared_by(partitions)));
    let shadow = plan
        .model
        .map(|model| Mutex::new(Shadow::new(context.author, model.keys, plan.producer.transactions.is_some())));
    let live = Live::new(context, &site.topic, &evidence.offsets);
    let published: Vec<_> = (0..plan.writers()).map(|_| Mutex::default()).collect();
    let shared = Shared { context, site, ledger: &ledger, shadow: shadow.as_ref(), live: &live, published: &published };
    let mut senders =
        (0..plan.writers()).map(|writer| Sender::connect(shared, writer)).collect::<Result<Vec<_>, _>>()?;
    let processor = site.input.as_ref().zip(plan.producer.transactions);
    let processor = processor.map(|(input, transactions)| Processor::new(context, input, &site.topic, transactions));

    let gathered = thread::scope(|scope| {
        let _reading = live.start(scope);
        let _processing = processor.as_ref().map(|processor| processor.start(scope)).transpose()?;
        live.await_ready()?;
        senders.iter_mut().try_for_each(Sender::await_ready)?;
        let gathered = Rounds { shared, admin, senders: &mut senders, processor: processor.as_ref(), evidence }.run();
        evidence.receiving = live.measures();
        gathered
    });
    evidence.transactions = plan.producer.transactions.map(|_| {
        let mut all = processor.as_ref().map_or(Transactions::default(), Processor::transactions);
        senders.iter().for_each(|sender| all += sender.transactions());
        all
    });
    gathered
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
        let Shared { context, site, live, shadow, .. } = self.shared;
        let (mut round, mut loaded_for) = (0, Duration::ZERO);
        loop {
            let began_us = context.now_us();
            context.load_began_us.store(began_us - loaded_for.as_micros() as u64, Relaxed);
            let loaded = self.load(began_us, loaded_for);
            loaded_for = context.since_load_began(context.now_us());
            self.evidence.sending = sending(self.shared);
            let (acked, is_last) = (self.evidence.sending.latency.count(), loaded != Ok(true));
            self.processor.inspect(|processor| processor.expect(acked));
            if let Some(failure) = &mut self.evidence.sending.failure {
                failure.extend(site.written().diagnose(self.admin).map(|diagnosis| format!("; {diagnosis}")));
            }

            let ledger = self.shared.ledger.lock().unwrap();
            let mut audit = Audit::new(context, site, &ledger, live, shadow, round);
            let audited = loaded.and_then(|_| {
                // The audit's fetches would slow the last live deliveries.
                if shadow.is_none() {
                    live.await_lull(acked);
                }
                audit.run(self.admin)
            });
            round += 1;
            let findings = audit.findings();
            self.evidence.model = shadow.map(|_| ModelFigures {
                operations: self.senders.iter().map(|sender| sender.paced).sum(),
                verifications: round - u64::from(audited.is_err()),
                compaction_ran: audited.is_ok() && findings.compacted_away > 0,
            });
            let failed = judge::integrity_failure(&context.plan.thresholds, &findings, &[]).is_some();
            if is_last || failed || audited.is_err() {
                return self.conclude(audit, audited, failed);
            }
        }
    }

    /// Sends one round. Returns whether there is more to send.
    fn load(&mut self, began_us: u64, loaded_for: Duration) -> Result<bool, Cause> {
        let (shared, plan, writers) = (self.shared, self.shared.context.plan, self.senders.len() as u64);
        let left = plan.load.planned_records().unwrap_or(u64::MAX)
            - self.senders.iter().map(|sender| sender.paced).sum::<u64>();
        let records = left.min(plan.model.map_or(u64::MAX, |model| model.verify_every));
        // Writers take operations in turn, from where the last round left off.
        let first = self.senders.iter().map(|sender| sender.paced).sum::<u64>() % writers;
        let share = |writer: u64| Share {
            records: records / writers + u64::from((writer + writers - first) % writers < records % writers),
            duration: plan.load.duration.map(|duration| duration.saturating_sub(loaded_for)),
            rate: plan.load.rate.map(|rate| rate as f64 / writers as f64),
        };
        thread::scope(|scope| {
            let senders = (0..).zip(self.senders.iter_mut()).map(|(writer, sender)| (share(writer), sender));
            let sending: Vec<_> =
                senders.map(|(share, sender)| scope.spawn(move || sender.run(share, began_us))).collect();
            watch(shared, self.admin, || sending.iter().all(|sender| sender.is_finished()));
            let completed = sending.into_iter().map(|sender| sender.join().expect("a sender panicked"));
            Ok(completed.collect::<Result<Vec<_>, _>>()?.iter().all(|&whole| whole) && records < left)
        })
    }

    /// Lets the live read catch up with the last audit, and examines both.
    fn conclude(&mut self, mut audit: Audit, audited: Result<(), Cause>, failed: bool) -> Result<(), Cause> {
        let Shared { context, site, live, .. } = self.shared;
        for (offsets, end) in self.evidence.offsets.iter_mut().zip(audit.ends()) {
            offsets.end = Some(*end);
        }
        if audited.is_ok() {
            self.evidence.live_halt = live.await_positions(&audit.positions(), !failed).err();
        }
        let findings = audit.findings();
        let records = findings.records;
        let is_clean =
            records.verified + records.superseded + records.aborted == records.sent && findings.violations.is_empty();
        self.evidence.findings = Some(findings);
        if context.control.stopped().is_none() && !(is_clean && audited.is_ok()) {
            site.check_unchanged(self.admin)?;
        }
        audited
    }
}

fn sending(shared: Shared) -> Sending {
    let mut all = Sending::default();
    shared.published.iter().for_each(|writer| all.merge(&writer.lock().unwrap()));
    all
}

/// Shows progress until the load is done. No client notices soon that its topic was deleted, so this does.
fn watch(shared: Shared, admin: &mut Admin, is_done: impl Fn() -> bool) {
    let Shared { context, site, live, .. } = shared;
    let (mut quiet, mut shown) = (Patience::new(Duration::from_secs(2)), Patience::new(Duration::ZERO));
    while !is_done() {
        thread::sleep(Duration::from_millis(10));
        if !shown.is_over() {
            continue;
        }
        shown = Patience::new(Duration::from_millis(200));
        let sending = sending(shared);
        let faults = context.plan.is_seeded().then(|| context.faults.figures());
        let figures = judge::speed_figures(&sending, &live.measures(), context.plan.load.record_size);
        context.control.show_figures(Figures { faults, ..figures }.cut_to(0, 0));
        let message = format!("{} acknowledged", counted(sending.latency.count(), "record"));
        if sending.waiting() == 0 || !quiet.is_over_at(sending.latency.count()) {
            context.control.show(Reason::Producing, message);
        } else if let Err(changed) = site.check_unchanged(admin) {
            context.control.stop(changed);
        } else {
            context.control.show(Reason::Producing, context.explain(format!("{message}, and none of late")));
            shown = Patience::new(Duration::from_secs(1));
        }
    }
}
