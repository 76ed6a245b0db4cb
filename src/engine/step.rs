//! One step of a run: it connects the clients, runs the load and its audit, and returns the evidence.

use std::{sync::Mutex, time::Duration};

use jiff::Timestamp;

use super::{
    admins::Admins,
    consume::consumers::Consumers,
    context::Context,
    load::Load,
    metrics::{monitor, recorder::Recorder},
    produce::{processor::Processor, sender::Sender, session},
    rounds::Rounds,
    setup::{run_topics::RunTopics, test_write},
    threads,
};
use crate::{
    api::{Cause, Client, Order, Reason, Transactions},
    check::{Bounds, Ledger, shadow::Shadow},
    clock::{self, Signal},
    judge::{self, Evidence, StepResult},
    plan::Isolation,
};

/// With no order, it connects the clients and sends nothing.
pub fn run(context: &Context, admins: &mut Admins, topics: &RunTopics, order: Option<Order>) -> Evidence {
    let plan = context.plan;
    let mut evidence = Evidence {
        unsafe_settings: topics.written().unsafe_settings(plan),
        not_ruled_out: topics.not_ruled_out().collect(),
        ceiling_bytes: topics.ceiling_bytes(),
        replication: Some(topics.read.replication()),
        offsets: topics.offsets(),
        ..Evidence::default()
    };
    let recorder = Recorder::new(context, topics);
    let stop_early = Signal::default();
    let ledger = Ledger::new(topics.written().partitions().len(), Bounds::shared_by(topics.growth.planned.len()));
    let is_transactional = plan.producer.transactions.is_some();
    let shadow = plan.model().map(|model| {
        Mutex::new(Shadow::new(context.identity, model.keys, topics.first_partitions.clone(), is_transactional))
    });
    let load = Load {
        context,
        topics,
        ledger: &Mutex::new(ledger),
        shadow: shadow.as_ref(),
        consumers: &Consumers::new(context, topics, &recorder),
        recorder: &recorder,
        stop_early: &stop_early,
    };
    evidence.error = run_load(load, admins, order, &mut evidence).err();
    evidence.faults = plan.is_seeded().then(|| context.faults.evidence());
    context.announce_faults();

    // Asking a cluster that has stopped responding would only delay the verdict.
    let is_responding = evidence
        .error
        .as_ref()
        .is_none_or(|error| matches!(error.reason, Reason::RecordsRejected | Reason::MirrorIncomplete));
    if is_responding && context.is_real_run() {
        topics.refresh(context, admins);
    }
    evidence.changes = topics.changes();
    recorder.charge_long_waits(&topics.written().history().departures, u64::MAX);

    let measurements = recorder.finish();
    evidence.breakdown = measurements.breakdown;
    evidence.phases = measurements.phases;
    evidence.load_stopped = measurements.load_stopped;
    if let Some(order) = order.filter(|_| measurements.has_begun) {
        let was_throttled = measurements.stages.iter().any(|stage| !stage.throttles.is_empty());
        evidence.steps.push(StepResult {
            step: order.step,
            at: if order.number > 1 { context.since_first_load(context.load_began_us()) } else { Duration::ZERO },
            workers: 1,
            finished_early: measurements.finished_early && !plan.loads_until_recovery(),
            gave_up: stop_early.is_raised(),
            throttled: was_throttled || !context.cluster.take_throttles().is_empty(),
            stages: measurements.stages,
            catch_up: measurements.catch_up,
        });
    }
    explain_by_open_transaction(context, admins, topics, &mut evidence);
    if let Some(error) = evidence.error.as_mut().filter(|error| error.reason == Reason::RecordsRejected)
        && plan.client.kind == Client::Librdkafka
        && let Some(explained) = test_write::explain_rejection(context, topics.written())
    {
        *error = explained;
    }
    evidence
}

fn run_load(load: Load, admins: &mut Admins, order: Option<Order>, evidence: &mut Evidence) -> Result<(), Cause> {
    let Load { context, topics, consumers, recorder, .. } = load;
    let plan = context.plan;
    let mut senders = (0..plan.writers()).map(|writer| Sender::connect(load, writer)).collect::<Result<Vec<_>, _>>()?;
    let processor = if plan.is_exactly_once() { plan.producer.transactions } else { None };
    let processor = processor.map(|transactions| Processor::new(context, topics, transactions));

    let stop_monitor = Signal::default();
    let loaded = clock::scope(context.clock, |threads| {
        let _consuming = consumers.start(threads);
        let _processing = processor.as_ref().map(|processor| processor.start(threads)).transpose()?;
        consumers.await_ready()?;
        senders.iter_mut().try_for_each(Sender::await_ready)?;
        let Some(order) = order else { return Ok(()) };
        evidence.skew = await_start(context, order)?;
        // Throttles from before the load are not the load's.
        context.cluster.take_throttles();
        let _monitoring = stop_monitor.raise_on_drop();
        threads::spawn(threads, "monitor", context.control, || monitor::run(context, recorder, &stop_monitor));
        Rounds { load, admins, senders: &mut senders, processor: processor.as_ref(), evidence }.run()
    });

    let mut transactions = processor.as_ref().map_or(Transactions::default(), Processor::transactions);
    let mut unfenced_commits = processor.as_ref().map_or(0, Processor::unfenced_commits);
    for sender in &senders {
        transactions += sender.transactions();
        unfenced_commits += sender.unfenced_commits();
    }
    evidence.transactions = plan.producer.transactions.map(|_| transactions);
    if topics.is_mirrored() && transactions.unknown > 0 {
        evidence.not_ruled_out.insert("a transaction of unknown outcome that the mirror copied in part".to_owned());
    }
    evidence.audit.violations.extend(session::not_fenced(unfenced_commits));

    let has_failed = judge::integrity_failure(&plan.thresholds, &evidence.audit.violations).is_some();
    if loaded.is_ok() && !has_failed && context.is_real_run() {
        evidence.not_ruled_out.extend(consumers.not_ruled_out());
        let of_consumers = consumers.check_commits(admins);
        let of_processor = processor.as_ref().map(|processor| processor.check_commits(admins));
        for checked in [of_consumers].into_iter().chain(of_processor) {
            match checked {
                Ok(violations) => evidence.audit.violations.extend(violations),
                Err(cause) => _ = evidence.consumer_error.get_or_insert(cause),
            }
        }
    }
    evidence.audit.sort_violations();
    loaded
}

/// Waits until the order's start time. Returns how far from the other workers this one begins, as far as it can tell.
fn await_start(context: &Context, order: Order) -> Result<Duration, Cause> {
    let Order { issued_at, start_at, .. } = order;
    let between =
        |earlier: Timestamp, later: Timestamp| Duration::try_from(later.duration_since(earlier)).unwrap_or_default();
    let now = context.clock.wall_time();
    let start = context.deadline(between(now.max(issued_at), start_at));
    while !start.has_passed() && !context.control.should_finish() {
        context.check_cancelled("waiting to begin the load")?;
        context.clock.sleep(start.remaining().min(Duration::from_millis(50)));
    }
    if context.worker.of == 1 {
        return Ok(Duration::ZERO);
    }
    // An order that was issued in the future shows that this worker's clock is behind.
    Ok(between(start_at, now).max(between(now, issued_at)))
}

/// If a read got stuck and a transaction is open in the topic, that transaction is the cause.
fn explain_by_open_transaction(context: &Context, admins: &mut Admins, topics: &RunTopics, evidence: &mut Evidence) {
    let plan = context.plan;
    let Some(error) = evidence.error.as_mut().or(evidence.consumer_error.as_mut()) else { return };
    let reads_committed = plan.consumer.isolation == Isolation::Committed || plan.producer.transactions.is_some();
    let is_stuck =
        matches!(error.reason, Reason::DeadlineExceeded | Reason::AuditIncomplete | Reason::LiveReadIncomplete);
    if reads_committed
        && is_stuck
        && let Some(open) = topics.read.open_transaction(context, admins)
    {
        *error = open;
    }
}
