//! A pod's side of its exchange with the operator: its assignment and commands come in, and its events go to its log.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Context;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use crate::{
    api::{
        ASSIGNMENT_VARIABLE, COMMAND_FILE, COMMAND_FOLDER, Command, Progress,
        events::{Body, Event, progress_interval},
    },
    cli::shared::process::print,
    coordinator::wire,
    engine::Control,
};

/// Keeps the log small enough that the kubelet never rotates it.
const MAX_NOTICES: usize = 1_500;

pub fn assignment<T: DeserializeOwned>() -> anyhow::Result<T> {
    let json = std::env::var(ASSIGNMENT_VARIABLE).context("only the operator's pods run this command")?;
    Ok(serde_json::from_str(&json)?)
}

pub struct EventWriter {
    seq: u64,
    began: Instant,
    next_progress: Duration,
    last_progress: Option<Progress>,
    notices: usize,
}

impl EventWriter {
    pub fn new() -> Self {
        Self { seq: 0, began: Instant::now(), next_progress: Duration::ZERO, last_progress: None, notices: 0 }
    }

    pub fn emit(&mut self, body: Body) -> anyhow::Result<()> {
        self.seq += 1;
        Event { seq: self.seq, at: Timestamp::now(), body }.to_lines().iter().try_for_each(|line| print(line))
    }

    /// Passes the operator's latest command to the engine, and emits what the engine has to report.
    pub fn exchange(&mut self, control: &Control) {
        let annotation = fs::read_to_string(Path::new(COMMAND_FOLDER).join(COMMAND_FILE)).unwrap_or_default();
        if let Some(command) = Command::from_text(&annotation) {
            control.command(command);
        }
        for notice in control.take_notices().into_iter().take(MAX_NOTICES - self.notices) {
            self.notices += 1;
            _ = self.emit(Body::Notice(notice));
        }
        for event in control.take_timeline_events() {
            _ = self.emit(Body::Timeline(event));
        }
        if let Some(evidence) = control.take_report() {
            _ = self.emit(Body::Ready(wire::encode(&evidence)));
        }
        let age = self.began.elapsed();
        let progress = control.progress();
        if age >= self.next_progress || self.last_progress.as_ref().is_some_and(|last| progress.has_advanced_from(last))
        {
            self.last_progress = Some(progress.clone());
            self.next_progress = age + progress_interval(age);
            _ = self.emit(Body::Progress(progress));
        }
    }
}
