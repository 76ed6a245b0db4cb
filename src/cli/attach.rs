//! `kafkatest attach`
//!
//! A run's events are one list in one object, which only grows. Each read is the whole backlog as of one moment, so
//! there is no replay to race with, and no watch to leave behind.

use std::io::IsTerminal;

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::Value;

use super::{
    cluster::{Handle, POLL, Place, may_pass, plainly},
    live,
    output::Output,
    recall,
};
use crate::{
    api::{
        Reason, Status,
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
    /// Begin after the event with this number
    #[arg(long, value_name = "SEQ", default_value = "0")]
    after: u64,
    /// Lines for people, or of JSON [default: a live view on a terminal, and otherwise text]
    #[arg(long, short, value_name = "FORMAT", value_parser = ["text", "json"])]
    output: Option<String>,
    #[command(flatten)]
    place: Place,
}

struct Follower<'a> {
    options: &'a Options,
    test: Handle,
    number: u32,
    cursor: u64,
    /// Of the events that were last read.
    version: Option<String>,
    /// Whether the test is to be read again.
    is_stale: bool,
    /// Only for the live view.
    bar: Option<ProgressBar>,
}

pub async fn main(options: &Options) -> anyhow::Result<u8> {
    let (mut test, number) = recall::open_run(&options.place, &options.run).await?;
    let is_current = |status: &Status| {
        status.run.as_ref().is_some_and(|run| {
            run.superseded.is_none() && run.spec_hash == status.scheduling.as_ref().map(|it| it.spec_hash.clone())
        })
    };
    let is_idle = |status: &Status| matches!(status.reason, Some(Reason::Scheduled | Reason::Suspended));
    let status = if number.is_some() {
        test.status()
    } else {
        test.wait(|status| is_current(status) || is_idle(status)).await?
    };
    ensure!(
        number.is_some() || is_current(&status),
        "{} has no run: {}",
        test.name,
        status.message.unwrap_or_default()
    );
    let number = number.or(status.run.map(|run| run.number)).unwrap_or_default();
    let bar = (options.output.is_none() && std::io::stdout().is_terminal()).then(|| live::bar(&test.name));
    let (mut follower, mut failures) =
        (Follower { options, test, number, cursor: options.after, version: None, is_stale: false, bar }, 0);
    loop {
        match follower.read().await {
            Ok(true) => return follower.conclude().await,
            Ok(false) => failures = 0,
            Err(error) => match error.downcast::<kube::Error>() {
                Ok(error) if may_pass(&error, failures) => failures += 1,
                error => {
                    let error = error.map_or_else(|other| other, plainly);
                    bail!("{error:#}; the last event was {}, for --after", follower.cursor);
                }
            },
        }
        tokio::time::sleep(POLL).await;
        follower.is_stale = true;
    }
}

impl Follower<'_> {
    /// Shows what is new. Returns whether the run is over.
    async fn read(&mut self) -> anyhow::Result<bool> {
        if self.is_stale {
            let resource = self.test.api.get(&self.test.name).await?;
            ensure!(resource.uid() == self.test.resource.uid(), "{} was deleted and made again", self.test.name);
            self.test.resource = resource;
        }
        // The status first: if it has the verdict, the events that are read next are all there will be.
        let (status, archives) = (self.test.status(), self.test.archives());
        let run = status.run.filter(|run| run.number == self.number && run.finished_at.is_none());
        let name = match &run {
            Some(run) => run.report.clone(),
            None => self.test.past(Some(self.number))?.report,
        };
        let Some(name) = name else { return Ok(true) };
        let found = archives.get_metadata_opt(&name).await?;
        let is_ours = |labels: &std::collections::BTreeMap<String, String>| {
            run.as_ref().is_none_or(|run| labels.get(RUN_LABEL) == Some(&run.id))
        };
        if found.is_some_and(|it| it.resource_version() != self.version && is_ours(it.labels())) {
            let map = archives.get(&name).await?;
            let events = Archive::raw_events(&map).with_context(|| format!("ConfigMap {name} cannot be read"))?;
            let age =
                run.as_ref().and_then(|run| jiff::Timestamp::now().duration_since(run.started_at?).try_into().ok());
            let plan = Plan::new(&self.test.resource.data["spec"]).ok();
            for (seq, event) in (1..).zip(&events).skip(self.cursor as usize) {
                self.show(seq, event, (plan.as_ref(), age.unwrap_or_default()))?;
                self.cursor = seq;
            }
            if run.is_none() && self.options.after >= events.len() as u64 {
                super::print_stderr(&format!("note: the run has ended, and its last event is {}", events.len()));
            }
            self.version = map.resource_version();
        }
        if let Some(bar) = self.bar.as_ref().filter(|_| self.version.is_none()) {
            bar.set_message(text::line(status.message.as_deref().unwrap_or_default(), 300));
        }
        Ok(run.is_none())
    }

    fn show(&self, seq: u64, raw: &Value, (plan, age): (Option<&Plan>, std::time::Duration)) -> anyhow::Result<()> {
        if self.options.output.as_deref() == Some("json") {
            return super::print(&report::escape_controls(&format!("{raw}\n")));
        }
        let event = Event::deserialize(raw).ok();
        let (kind, words) = match (event.as_ref().map(|it| &it.body), &self.bar) {
            (Some(Body::Progress(progress)), Some(bar)) => {
                live::show(bar, plan, progress, age);
                return Ok(());
            }
            (Some(Body::Result(_)), Some(_)) => return Ok(()),
            (Some(Body::Progress(progress)), None) => (progress.cause.reason.to_string(), live::words(progress)),
            (Some(Body::Notice(notice)), _) => (format!("{:?}", notice.about), notice.message.clone()),
            (Some(Body::Result(outcome)), None) => {
                (outcome.verdict().to_string(), format!("{}: {}", outcome.cause.reason, outcome.cause.message))
            }
            _ => ("Unreadable".into(), "this version cannot read the event; -o json shows it".into()),
        };
        let at = event.map_or("-".into(), |it| format!("{:.0}", it.at));
        let print = || super::print(&format!("{seq:>4} {at} {kind:<10} {}\n", text::line(&words, 2_000)));
        self.bar.as_ref().map_or_else(print, |bar| bar.suspend(print))
    }

    async fn conclude(self) -> anyhow::Result<u8> {
        let past = self.test.past(Some(self.number))?;
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        // A run that was refused has no events to say so.
        if self.bar.is_some() || past.report.is_none() && self.options.output.as_deref() != Some("json") {
            Output::default().all([self.test.report(Some(self.number)).await?])?;
        }
        Ok(super::exit_code([past.verdict]))
    }
}
