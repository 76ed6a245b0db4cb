//! One run, from plan to outcome: prepare, produce and read live, audit, judge, clean up.
//!
//! Every wait has a limit and heeds [`Control`]. Trouble becomes a [`Cause`], which the judge weighs; it is never
//! taken for loss.

mod audit;
pub mod cleanup;
mod context;
mod flight;
mod group;
mod live;
mod pace;
mod payload;
mod send;
mod topic;

use std::{thread, time::Duration};

pub use context::Control;
use context::{Context, Patience};
use live::Live;
use send::Sender;
use topic::Topic;

use crate::{
    api::{Assignment, Cause, Outcome, Reason, text::counted},
    check::Ledger,
    judge::{self, Evidence},
    kafka::Admin,
    plan::Plan,
};

/// Whether the cluster is real, or the in-process broker, whose topic exists already and which has no administration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Real,
    Embedded,
}

pub fn run(plan: &Plan, assignment: &Assignment, target: Target, control: &Control) -> Outcome {
    let context = Context::new(plan, assignment, target, control);
    let mut admin = Admin::new(&context.cluster);
    let mut evidence = Evidence::default();
    evidence.halt = gather(&context, &mut admin, &mut evidence).err();
    let mut outcome = judge::judge(plan, &evidence);
    if target == Target::Real {
        control.show(Reason::CleaningUp, "removing the run's topic and group");
        outcome.leftovers = cleanup::after_run(&context, &mut admin, &outcome);
    }
    outcome
}

fn gather(context: &Context, admin: &mut Admin, evidence: &mut Evidence) -> Result<(), Cause> {
    let cluster = topic::reach(context, admin)?;
    let brokers = cluster.brokers;
    evidence.cluster = Some(cluster);
    let committed = group::claim(context, admin)?;
    let topic = Topic::prepare(context, admin, brokers)?;
    evidence.weak_settings = topic.weak_settings(context.plan);
    evidence.offsets = topic.offsets(&committed);

    let mut sender = Sender::connect(context, &topic)?;
    let live = Live::new(context, &topic, &evidence.offsets);
    thread::scope(|scope| {
        let _reading = live.start(scope);
        live.await_ready()?;
        sender.await_ready()?;
        let loaded = thread::scope(|scope| {
            let sending = scope.spawn(|| sender.run());
            watch_load(context, admin, &topic, &live, &sending);
            sending.join().expect("the sender panicked")
        });
        let ledger;
        (ledger, evidence.sending) = sender.into_results();
        let checked = check(context, admin, &topic, &live, &ledger, loaded, evidence);
        evidence.receiving = live.measures();
        checked
    })
}

/// Shows progress until the sender is done. No client notices soon that its topic was deleted, so this does.
fn watch_load<T>(
    context: &Context,
    admin: &mut Admin,
    topic: &Topic,
    live: &Live,
    sending: &thread::ScopedJoinHandle<T>,
) {
    let mut quiet = Patience::new(Duration::from_secs(2));
    let mut shown = Patience::new(Duration::ZERO);
    while !sending.is_finished() {
        thread::sleep(Duration::from_millis(10));
        if !shown.is_over() {
            continue;
        }
        shown = Patience::new(Duration::from_millis(200));
        let sent = context.sending.lock().unwrap().clone();
        let (acked, waiting) = (sent.latency.count(), sent.sent - sent.failed - sent.latency.count());
        context.control.show_figures(judge::speed_figures(&sent, &live.measures(), context.plan.load.record_size));
        let message = format!("{} acknowledged", counted(acked, "record"));
        if waiting == 0 || !quiet.is_over_at(acked) {
            context.control.show(Reason::Producing, message);
        } else if let Err(changed) = topic.check_unchanged(context, admin) {
            context.control.stop(changed);
        } else {
            context.control.show(Reason::Producing, context.explain(format!("{message}, and none of late")));
            shown = Patience::new(Duration::from_secs(1));
        }
    }
}

/// Audits the load if it ran to its end, and examines what there is either way.
fn check(
    context: &Context,
    admin: &mut Admin,
    topic: &Topic,
    live: &Live,
    ledger: &Ledger,
    loaded: Result<(), Cause>,
    evidence: &mut Evidence,
) -> Result<(), Cause> {
    if let Some(failure) = &mut evidence.sending.failure {
        failure.extend(topic.diagnose(context, admin).map(|diagnosis| format!("; {diagnosis}")));
    }
    let mut audit = audit::Audit::new(context, topic, ledger, live);
    let audited = loaded.and_then(|()| {
        // The audit's fetches would slow the last live deliveries.
        live.await_lull(evidence.sending.latency.count());
        audit.run(admin)
    });
    for (offsets, end) in evidence.offsets.iter_mut().zip(audit.ends()) {
        offsets.end = Some(*end);
    }
    let mut findings = audit.findings();
    if audited.is_ok() {
        evidence.live_halt = live.await_positions(&audit.positions(), findings.violations.is_empty()).err();
        findings = audit.findings();
    }
    let suspect = findings.records.verified < findings.records.acked || !findings.violations.is_empty();
    let unacknowledged = findings.records.unknown > 0;
    evidence.findings = Some(findings);
    if context.control.stopped().is_none() && (suspect || unacknowledged || audited.is_err()) {
        topic.check_unchanged(context, admin)?;
    }
    audited
}
