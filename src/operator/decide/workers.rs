//! A run with several workers: ordering each step once all are ready, and judging what they found, once.
//!
//! Where the run stands is read afresh each time from the workers' logs and their pods' annotations.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;

use super::{draft::Draft, failure, leftovers};
use crate::{
    api::{
        Cause, Command, Figures, LeftoverKind, Outcome, Progress, Reason, Records, Throughput, Verdict,
        events::{Body, Subject},
        text::counted,
        time::since,
    },
    judge::{self, Evidence},
    operator::{
        archive::Archive,
        observe::{Runner, log_interval},
        pod_status,
        resources::run_jobs,
    },
    plan::Plan,
};

/// How often to look while workers may be waiting for an order.
const ORDER_INTERVAL: Duration = Duration::from_secs(1);

enum Standing<'a> {
    /// Its pod, and what it reported each time that it was ready: at first nothing, and then each step.
    Working(Option<&'a Pod>, Vec<Evidence>),
    Ended(Box<Evidence>),
}

/// Returns the outcome once every worker has ended.
pub fn coordinate(draft: &mut Draft, archive: &mut Archive) -> Option<Outcome> {
    let workers = &draft.observed.runners;
    let plan = run_jobs::plan_of(draft.observed.job.as_ref()?)?;
    let standings: Vec<_> = workers.iter().map(|worker| standing(draft, worker)).collect();
    for (index, worker) in workers.iter().enumerate() {
        for event in worker.events() {
            match &event.body {
                Body::Notice(notice) if notice.about == Subject::Violation => {
                    archive.note(event.at, notice.about, format!("worker {index}: {}", notice.message));
                }
                // All workers go through the same stages.
                Body::Notice(notice) if index == 0 => archive.note(event.at, notice.about, notice.message.clone()),
                _ => {}
            }
        }
    }
    if standings.iter().all(|standing| matches!(standing, Standing::Ended(_))) {
        return Some(judge_crew(draft, &plan, standings));
    }
    take_in_progress(draft, archive, &standings);
    if draft.user_command().is_none() {
        give_orders(draft, &plan, standings);
    }
    None
}

fn standing<'a>(draft: &Draft, worker: &'a Runner) -> Standing<'a> {
    let ended = |cause: Cause| Standing::Ended(Box::new(cause.into()));
    let mut readies = Vec::new();
    for event in worker.events() {
        let (Body::Ready(evidence) | Body::Evidence(evidence)) = &event.body else { continue };
        match (crate::coordinator::wire::decode(evidence), &event.body) {
            (evidence, Body::Ready(_)) => readies.push(evidence),
            (mut evidence, _) => {
                if evidence.error.as_ref().is_some_and(|error| error.reason == Reason::Interrupted) {
                    evidence.error = failure::pod_removal(draft, worker).or(evidence.error);
                }
                return Standing::Ended(Box::new(evidence));
            }
        }
    }
    failure::of_runner(draft, worker).map_or(Standing::Working(worker.pod.as_ref(), readies), ended)
}

fn give_orders(draft: &mut Draft, plan: &Plan, standings: Vec<Standing>) {
    let commands: Vec<_> =
        draft.observed.runners.iter().filter_map(|member| pod_status::command(member.pod.as_ref()?)).collect();
    if plan.trials().is_some() || commands.len() < standings.len() {
        draft.requeue_within(ORDER_INTERVAL);
    }
    // The others still audit what they have sent, so their figures stand.
    let is_broken = |standing: &Standing| matches!(standing, Standing::Ended(it) if it.error.is_some() || it.steps.is_empty() || plan.trials().is_some());
    if standings.iter().any(is_broken) || commands.contains(&Command::Finish) {
        return draft.command_all(Command::Finish);
    }
    let working = standings
        .into_iter()
        .filter_map(|it| if let Standing::Working(pod, readies) = it { Some((pod, readies)) } else { None });
    let working: Vec<_> = working.collect();
    let Some(number @ 1..) = working.iter().map(|(_, readies)| readies.len()).min() else { return };
    // All must get the same start, also if the operator stopped halfway through telling them.
    let given = commands.into_iter().find(|command| matches!(command, Command::Step(order) if order.number == number));
    let command = given.unwrap_or_else(|| {
        let mut so_far = Evidence::default();
        for step in 1..number {
            let mut all = Evidence::default();
            working.iter().for_each(|(_, readies)| all.add_worker(readies[step].clone()));
            so_far.add_step(all);
        }
        crate::coordinator::next_order(plan, &so_far, draft.now).map_or(Command::Finish, Command::Step)
    });
    for pod in working.iter().filter(|(_, readies)| readies.len() == number).filter_map(|(pod, _)| *pod) {
        draft.command(pod, command);
    }
}

/// The run has been heard from when each worker that is still at work has.
fn take_in_progress<'a>(draft: &mut Draft<'a>, archive: &mut Archive, standings: &[Standing]) {
    let latest = |member: &'a Runner| {
        member
            .events()
            .iter()
            .find_map(|event| if let Body::Progress(it) = &event.body { Some((event.seq, it)) } else { None })
    };
    let Some(news) = draft
        .observed
        .runners
        .iter()
        .zip(standings)
        .enumerate()
        .map(|(index, (member, standing))| {
            let (news, cursor) = (latest(member), archive.cursors.get(index).copied().unwrap_or(0));
            (matches!(standing, Standing::Ended(_)) || news.is_some_and(|(seq, _)| seq > cursor)).then_some(news)
        })
        .collect::<Option<Vec<_>>>()
    else {
        return draft.run.last_event_at = draft.run.last_event_at.or(draft.run.started_at.and(Some(draft.now)));
    };
    if draft.run.last_event_at.is_none()
        || since(draft.run.last_event_at, draft.now) >= log_interval(&draft.run, draft.now)
    {
        (archive.cursors, draft.run.last_event_at) =
            (news.iter().map(|it| it.map_or(0, |(seq, _)| seq)).collect(), Some(draft.now));
        archive.push(draft.now, Body::Progress(combined(news.iter().flatten().map(|&(_, it)| it), news.len())));
    }
}

fn judge_crew(draft: &Draft, plan: &Plan, standings: Vec<Standing>) -> Outcome {
    let mut all = Evidence::default();
    for (index, standing) in standings.into_iter().enumerate() {
        let Standing::Ended(mut evidence) = standing else { continue };
        let halts = evidence.error.iter_mut().chain(&mut evidence.consumer_error);
        halts.for_each(|error| error.message.insert_str(0, &format!("worker {index}: ")));
        all.add_worker(*evidence);
    }
    // No worker knows when the others have finished with the topic, so a clean-up Job removes it.
    let mut outcome = Outcome { leftovers: leftovers::possible(draft), ..judge::judge(plan, &all) };
    let is_own_topic = |kind, name: &String| kind == LeftoverKind::Topic && Some(name) == draft.run.topic.as_ref();
    if outcome.verdict() == Verdict::Failed && plan.topic.name.is_none() && !all.steps.is_empty() {
        outcome.leftovers.iter_mut().for_each(|it| it.evidence = is_own_topic(it.kind, &it.name));
    }
    if all.cluster.is_none() && all.error.is_some_and(|error| error.reason.connection_depth().is_some()) {
        outcome.leftovers.retain(|it| !is_own_topic(it.kind, &it.name));
    }
    outcome
}

/// Counts and rates add up. Percentiles do not, and wait for the end.
fn combined<'p>(parts: impl Iterator<Item = &'p Progress>, workers: usize) -> Progress {
    let (mut step, mut records, mut throughput) = (Reason::Auditing, Records::default(), Throughput::default());
    let mut first_warning = None;
    for Progress { cause, figures, warning, .. } in parts {
        first_warning = first_warning.or(warning.clone());
        step = std::cmp::min_by_key(step, cause.reason, |reason| reason.progress_order());
        records += figures.records.unwrap_or_default();
        let part = figures.throughput.unwrap_or_default();
        throughput.records_per_second += part.records_per_second;
        throughput.bytes_per_second += part.bytes_per_second;
    }
    let figures =
        Figures { records: Some(records), throughput: (records.acked > 0).then_some(throughput), ..Figures::default() };
    let mut message = format!("{workers} workers: {} acknowledged", counted(records.acked, "record"));
    message.extend(first_warning.as_ref().map(|warning| format!("; {warning}")));
    Progress { cause: step.because(message), figures, stretch: None, warning: first_warning }
}
