//! A run with several workers: ordering each step once all are ready, and judging what they found, once.
//!
//! Where the run stands is read afresh each time from the workers' logs and their pods' annotations.

use std::time::Duration;

use k8s_openapi::api::{batch::v1::Job, core::v1::Pod};
use serde::Deserialize;

use super::{
    Step,
    ending::{LOG_PATIENCE, crash},
};
use crate::{
    api::{
        Cause, Command, Figures, LeftoverKind, Outcome, Progress, Reason, Records, Throughput, Verdict,
        events::{Body, Subject},
        text::counted,
    },
    judge::{self, Evidence},
    operator::{
        archive::Archive,
        job,
        observe::{Member, log_interval, since},
        runner::{self, Runner},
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

impl<'a> Step<'a> {
    /// Returns the outcome once every worker has ended.
    pub(super) fn lead_crew(&mut self, archive: &mut Archive) -> Option<Outcome> {
        let (crew, job) = (&self.observed.crew, self.observed.job.as_ref()?);
        let plan = job::plan_of(job)?;
        let standings: Vec<_> = crew.iter().map(|member| self.standing(member, job)).collect();
        let is_working = |standing: &Standing| matches!(standing, Standing::Working(..));
        let start = |member: &Member| member.pod.as_ref().and_then(runner::started_at);
        if crew.iter().zip(&standings).all(|(member, standing)| start(member).is_some() || !is_working(standing)) {
            self.run.started_at = self.run.started_at.or(crew.iter().filter_map(start).max());
        }
        for (index, member) in crew.iter().enumerate() {
            for event in member.events.iter().flatten() {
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
        if !standings.iter().any(is_working) {
            return Some(self.judge_crew(&plan, standings));
        }
        self.take_in_progress(archive, &standings);
        if self.wanted().is_none() {
            self.give_orders(&plan, standings);
        }
        None
    }

    fn standing(&self, member: &'a Member, job: &Job) -> Standing<'a> {
        let ended = |cause: Cause| Standing::Ended(Box::new(cause.into()));
        let Some(pod) = &member.pod else {
            let has_ended = job.status.as_ref().is_some_and(|status| status.failed.or(status.succeeded) > Some(0));
            return match has_ended || self.run.started_at.is_some() {
                true => ended(Reason::PodDeleted.because("its pod is gone")),
                false => Standing::Working(None, Vec::new()),
            };
        };
        let (removal, mut readies) = (runner::removal(pod).map(|words| Reason::PodDeleted.because(words)), Vec::new());
        for event in member.events.iter().flatten() {
            let (Body::Ready(evidence) | Body::Evidence(evidence)) = &event.body else { continue };
            match (Evidence::deserialize(evidence), &event.body) {
                (Ok(evidence), Body::Ready(_)) => readies.push(evidence),
                (Ok(mut evidence), _) => {
                    let interrupted = evidence.halt.as_mut().filter(|halt| halt.reason == Reason::Interrupted);
                    interrupted.zip(removal).into_iter().for_each(|(halt, removal)| *halt = removal);
                    return Standing::Ended(Box::new(evidence));
                }
                (Err(error), _) => {
                    return ended(Reason::RunnerFailed.because(format!("its result cannot be read: {error}")));
                }
            }
        }
        let waited = |time: &Option<k8s_openapi::apimachinery::pkg::apis::meta::v1::Time>| {
            since(time.as_ref().map(|time| time.0), self.now)
        };
        match (removal, runner::state(pod)) {
            (Some(removal), _) => ended(removal),
            (_, Runner::Rejected(words)) => ended(Reason::ContainerNotStarted.because(words)),
            (_, Runner::Ended(end)) if member.events.is_some() || waited(&end.finished_at) > LOG_PATIENCE => {
                ended(crash(end))
            }
            _ => Standing::Working(Some(pod), readies),
        }
    }

    fn give_orders(&mut self, plan: &Plan, standings: Vec<Standing>) {
        let commands: Vec<_> =
            self.observed.crew.iter().filter_map(|member| job::command_of(member.pod.as_ref()?)).collect();
        if plan.trials().is_some() || commands.len() < standings.len() {
            self.wake_within(ORDER_INTERVAL);
        }
        // The others still audit what they have sent, so their figures stand.
        let is_broken = |standing: &Standing| matches!(standing, Standing::Ended(it) if it.halt.is_some() || it.steps.is_empty() || plan.trials().is_some());
        if standings.iter().any(is_broken) || commands.contains(&Command::Finish) {
            return self.command(Command::Finish);
        }
        let working = standings
            .into_iter()
            .filter_map(|it| if let Standing::Working(pod, readies) = it { Some((pod, readies)) } else { None });
        let working: Vec<_> = working.collect();
        let Some(number @ 1..) = working.iter().map(|(_, readies)| readies.len()).min() else { return };
        // All must get the same start, also if the operator stopped halfway through telling them.
        let given =
            commands.into_iter().find(|command| matches!(command, Command::Step(order) if order.number == number));
        let command = given.unwrap_or_else(|| {
            let mut so_far = Evidence::default();
            for step in 1..number {
                let mut all = Evidence::default();
                working.iter().for_each(|(_, readies)| all.beside(readies[step].clone()));
                so_far.then(all);
            }
            judge::next_order(plan, &so_far, self.now).map_or(Command::Finish, Command::Step)
        });
        for pod in working.iter().filter(|(_, readies)| readies.len() == number).filter_map(|(pod, _)| *pod) {
            self.command_one(pod, command);
        }
    }

    /// The run has been heard from when each worker that is still at work has.
    fn take_in_progress(&mut self, archive: &mut Archive, standings: &[Standing]) {
        let latest = |member: &'a Member| {
            member
                .events
                .iter()
                .flatten()
                .find_map(|event| if let Body::Progress(it) = &event.body { Some((event.seq, it)) } else { None })
        };
        let Some(news) = self
            .observed
            .crew
            .iter()
            .zip(standings)
            .enumerate()
            .map(|(index, (member, standing))| {
                let (news, cursor) = (latest(member), archive.cursors.get(index).copied().unwrap_or(0));
                (matches!(standing, Standing::Ended(_)) || news.is_some_and(|(seq, _)| seq > cursor)).then_some(news)
            })
            .collect::<Option<Vec<_>>>()
        else {
            return self.run.heard_at = self.run.heard_at.or(self.run.started_at.and(Some(self.now)));
        };
        if self.run.heard_at.is_none() || since(self.run.heard_at, self.now) >= log_interval(&self.run, self.now) {
            (archive.cursors, self.run.heard_at) =
                (news.iter().map(|it| it.map_or(0, |(seq, _)| seq)).collect(), Some(self.now));
            archive.push(self.now, Body::Progress(combined(news.iter().flatten().map(|&(_, it)| it), news.len())));
        }
    }

    fn judge_crew(&self, plan: &Plan, standings: Vec<Standing>) -> Outcome {
        let mut all = Evidence::default();
        for (index, standing) in standings.into_iter().enumerate() {
            let Standing::Ended(mut evidence) = standing else { continue };
            let halts = evidence.halt.iter_mut().chain(&mut evidence.live_halt);
            halts.for_each(|halt| halt.message.insert_str(0, &format!("worker {index}: ")));
            all.beside(*evidence);
        }
        // No worker knows when the others have finished with the topic, so a clean-up Job removes it.
        let mut outcome = Outcome { leftovers: self.possible_leftovers(), ..judge::judge(plan, &all) };
        let is_own_topic = |kind, name: &String| kind == LeftoverKind::Topic && Some(name) == self.run.topic.as_ref();
        if outcome.verdict() == Verdict::Failed && plan.topic.name.is_none() && !all.steps.is_empty() {
            outcome.leftovers.iter_mut().for_each(|it| it.evidence = is_own_topic(it.kind, &it.name));
        }
        if all.cluster.is_none() && all.halt.is_some_and(|halt| halt.reason.connection_depth().is_some()) {
            outcome.leftovers.retain(|it| !is_own_topic(it.kind, &it.name));
        }
        outcome
    }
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
