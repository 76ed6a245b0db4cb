//! `kafkatest attach`: prints a run's events, each once and in order, and exits with its verdict.
//!
//! The events are an append-only list in one ConfigMap. Each poll reads the whole list and prints what is new, so a
//! dropped connection can neither skip nor repeat an event.

use std::{io::IsTerminal, time::Duration};

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::Value;

use super::shared::{
    exit_code,
    kubernetes::{KubeOptions, POLL_INTERVAL, readable_error, should_retry},
    live,
    output::Output,
    process::{print, print_stderr},
    run_source,
    test_handle::{TestHandle, is_idle},
};
use crate::{
    api::{
        EventKind, Run, Status, TimelineEvent,
        events::{Body, Event},
        text,
    },
    operator::{RUN_LABEL, archive::Archive},
    plan::Plan,
    report,
};

#[derive(clap::Args)]
pub struct Options {
    /// NAME for a test's latest run, or NAME@NUMBER
    #[arg(value_name = "RUN")]
    run: String,
    /// Start after the event with this sequence number
    #[arg(long, value_name = "SEQ", default_value = "0")]
    after: u64,
    /// Print one line for each event [default: a progress bar on a terminal, and otherwise text]
    #[arg(long, short, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    kube: KubeOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

enum RunProgress {
    Running,
    Finished,
}

struct EventPrinter<'a> {
    options: &'a Options,
    test: TestHandle,
    run_number: u32,
    /// The sequence number of the last event that was printed.
    last_seq: u64,
    /// The resource version of the ConfigMap that was last read.
    events_version: Option<String>,
    /// Present only on a terminal.
    bar: Option<ProgressBar>,
}

pub async fn main(options: &Options) -> anyhow::Result<u8> {
    let (mut test, number) = run_source::open_in_cluster(&options.kube, &options.run).await?;
    let run_number = match number {
        Some(number) => number,
        None => wait_for_current_run(&mut test).await?,
    };
    let is_interactive = options.output.is_none() && std::io::stdout().is_terminal();
    let bar = is_interactive.then(|| live::bar(&test.name));
    let mut printer = EventPrinter { options, test, run_number, last_seq: options.after, events_version: None, bar };

    let mut failures = 0;
    loop {
        match printer.poll().await {
            Ok(RunProgress::Finished) => return printer.finish().await,
            Ok(RunProgress::Running) => failures = 0,
            Err(error) if error.downcast_ref().is_some_and(|error| should_retry(error, failures)) => failures += 1,
            Err(error) => {
                let error = error.downcast().map_or_else(|other| other, readable_error);
                bail!("{error:#}; resume with --after {}", printer.last_seq);
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// The latest run, if it runs the test's current spec.
fn current_run(status: &Status) -> Option<&Run> {
    let spec_hash = status.scheduling.as_ref().map(|schedule| &schedule.spec_hash);
    status.run.as_ref().filter(|run| run.superseded.is_none() && run.spec_hash.as_ref() == spec_hash)
}

async fn wait_for_current_run(test: &mut TestHandle) -> anyhow::Result<u32> {
    let status = test.wait(|status| current_run(status).is_some() || is_idle(status)).await?;
    match current_run(&status) {
        Some(run) => Ok(run.number),
        None => bail!("{} has no run: {}", test.name, status.message.unwrap_or_default()),
    }
}

impl EventPrinter<'_> {
    /// Prints the events that are new since the last poll.
    async fn poll(&mut self) -> anyhow::Result<RunProgress> {
        // The status is read before the events. If it has the verdict, the events are then complete.
        let resource = self.test.api.get(&self.test.name).await?;
        ensure!(resource.uid() == self.test.resource.uid(), "{} was deleted and recreated", self.test.name);
        self.test.resource = resource;
        let status = self.test.status();

        let unfinished_run = status.run.filter(|run| run.number == self.run_number && run.finished_at.is_none());
        let config_map = match &unfinished_run {
            Some(run) => run.report.clone(),
            None => self.test.finished_run(Some(self.run_number))?.report,
        };
        let Some(config_map) = config_map else { return Ok(RunProgress::Finished) };
        self.print_new_events(&config_map, unfinished_run.as_ref()).await?;

        if let Some(bar) = &self.bar
            && self.events_version.is_none()
        {
            bar.set_message(text::line(status.message.as_deref().unwrap_or_default(), 300));
        }
        Ok(if unfinished_run.is_some() { RunProgress::Running } else { RunProgress::Finished })
    }

    async fn print_new_events(&mut self, name: &str, unfinished_run: Option<&Run>) -> anyhow::Result<()> {
        let api = self.test.config_maps();
        let Some(metadata) = api.get_metadata_opt(name).await? else { return Ok(()) };
        let is_of_this_run = unfinished_run.is_none_or(|run| metadata.labels().get(RUN_LABEL) == Some(&run.id));
        if !is_of_this_run || metadata.resource_version() == self.events_version {
            return Ok(());
        }

        let config_map = api.get(name).await?;
        let events = Archive::raw_events(&config_map).with_context(|| format!("ConfigMap {name} cannot be read"))?;
        let elapsed = unfinished_run.and_then(time_since_start).unwrap_or_default();
        let plan = Plan::new(self.test.spec()).ok();
        for (seq, event) in (1..).zip(&events).skip(self.last_seq as usize) {
            self.print_event(event, &events[..seq as usize - 1], plan.as_ref(), elapsed)?;
            self.last_seq = seq;
        }
        if unfinished_run.is_none() && self.options.after >= events.len() as u64 {
            print_stderr(&format!("note: the run has ended, and its last event is {}", events.len()));
        }
        self.events_version = config_map.resource_version();
        Ok(())
    }

    fn print_event(
        &self,
        raw: &Value,
        earlier: &[Value],
        plan: Option<&Plan>,
        elapsed: Duration,
    ) -> anyhow::Result<()> {
        if self.options.output == Some(Format::Json) {
            return print(&report::escape_controls(&format!("{raw}\n")));
        }
        let event = Event::deserialize(raw).ok();
        let body = event.as_ref().map(|event| &event.body);
        let (kind, mut message) = describe(body);
        if let Some(Body::Timeline(note @ TimelineEvent { kind: EventKind::Note, .. })) = body
            && let Some(speed) = speed_at(note.at, earlier)
        {
            message += &format!(" (load: {speed})");
        }
        let seq = earlier.len() + 1;
        let at = event.as_ref().map_or("-".into(), |event| format!("{:.0}", event.at));
        let line = format!("{seq:>4} {at} {kind:<10} {}\n", text::line(&message, 2_000));

        let Some(bar) = &self.bar else { return print(&line) };
        match body {
            Some(Body::Progress(progress)) => live::show(bar, plan, progress, elapsed),
            // The whole report is printed at the end.
            Some(Body::Result(_)) => {}
            _ => bar.suspend(|| print(&line))?,
        }
        Ok(())
    }

    async fn finish(self) -> anyhow::Result<u8> {
        let run = self.test.finished_run(Some(self.run_number))?;
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
        // A run that was refused has no events, so only its report says what happened.
        let was_refused = run.report.is_none();
        if self.bar.is_some() || (was_refused && self.options.output != Some(Format::Json)) {
            Output::default().all([self.test.report(Some(self.run_number)).await?])?;
        }
        Ok(exit_code::of_verdicts([run.verdict]))
    }
}

fn time_since_start(run: &Run) -> Option<Duration> {
    jiff::Timestamp::now().duration_since(run.started_at?).try_into().ok()
}

/// The load's rate and latency in the last progress event before this time.
fn speed_at(at: jiff::Timestamp, events: &[Value]) -> Option<String> {
    let progress = events.iter().rev().find_map(|raw| match Event::deserialize(raw) {
        Ok(Event { at: reported_at, body: Body::Progress(progress), .. }) if reported_at <= at => Some(progress),
        _ => None,
    });
    live::speed(&progress?)
}

/// An event's kind and its message.
fn describe(body: Option<&Body>) -> (String, String) {
    match body {
        Some(Body::Progress(progress)) => (progress.cause.reason.to_string(), live::message(progress)),
        Some(Body::Notice(notice)) => (format!("{:?}", notice.about), notice.message.clone()),
        Some(Body::Timeline(note @ TimelineEvent { kind: EventKind::Note, .. })) => {
            ("Note".into(), note.message.clone())
        }
        Some(Body::Timeline(event)) => ("Cluster".into(), report::timeline::describe(event)),
        Some(Body::Result(outcome)) => {
            (outcome.verdict().to_string(), format!("{}: {}", outcome.cause.reason, outcome.cause.message))
        }
        _ => ("Unreadable".into(), "this version cannot read the event; -o json shows it".into()),
    }
}
