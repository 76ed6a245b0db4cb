//! A run's events and report, compressed in one ConfigMap that the test owns.
//!
//! Storing the report is what makes a verdict final: the write is conditional, so only one report can win, and the
//! status only ever copies it. If the API server rejects the ConfigMap, the status alone has the verdict.

use std::io::{Read, Write};

use anyhow::Context;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kube::api::ObjectMeta;
use serde::{Serialize, de::DeserializeOwned};

use crate::api::{
    EventKind, Progress, Report, TimelineEvent,
    events::{Body, Event, Notice, Subject},
};
use crate::timeline::notes::MAX_NOTES;

const FORMAT: &str = "1";
const EVENTS_KEY: &str = "events.json.gz";
const REPORT_KEY: &str = "report.json.gz";
/// With a report of 10,000 partitions, this many events still fit a ConfigMap. Past it, progress is not kept.
/// The timeline's events have limits of their own, and do not count.
const MAX_EVENTS: usize = 6_000;
const MAX_JSON_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Archive {
    /// The version of the ConfigMap that this was read from.
    pub resource_version: Option<String>,
    /// For each runner, the sequence number of the last event that was copied from its log.
    pub cursors: Vec<u64>,
    pub events: Vec<Event>,
    pub report: Option<Report>,
}

impl Archive {
    /// Adds an event, with the archive's next sequence number.
    pub fn push(&mut self, at: Timestamp, body: Body) {
        if self.events.len() < MAX_EVENTS
            || self.events.len() - self.timeline_events().count() < MAX_EVENTS
            || !matches!(body, Body::Progress(_))
        {
            self.events.push(Event { seq: self.events.len() as u64 + 1, at, body });
        }
    }

    /// Adds a notice, unless it is there already.
    pub fn note(&mut self, at: Timestamp, about: Subject, message: String) {
        let body = Body::Notice(Notice { about, message });
        if self.events.iter().all(|event| event.body != body) {
            self.push(at, body);
        }
    }

    /// Adds those of a user's notes that are not there already.
    pub fn add_user_notes(&mut self, notes: Vec<TimelineEvent>) {
        let stored: Vec<_> = self.timeline_events().filter(|event| event.kind == EventKind::Note).cloned().collect();
        let room = MAX_NOTES.saturating_sub(stored.len());
        for note in notes.into_iter().filter(|note| !stored.contains(note)).take(room) {
            self.push(note.at, Body::Timeline(note));
        }
    }

    pub fn timeline_events(&self) -> impl Iterator<Item = &TimelineEvent> {
        self.events.iter().filter_map(|event| match &event.body {
            Body::Timeline(event) => Some(event),
            _ => None,
        })
    }

    pub fn latest_progress(&self) -> Option<&Progress> {
        self.events.iter().rev().find_map(|event| match &event.body {
            Body::Progress(progress) => Some(progress),
            _ => None,
        })
    }

    pub fn from_config_map(map: &ConfigMap) -> anyhow::Result<Self> {
        let cursors = map.data.as_ref().and_then(|data| data.get("cursors"));
        Ok(Self {
            resource_version: map.metadata.resource_version.clone(),
            events: unpack(map, EVENTS_KEY)?.unwrap_or_default(),
            report: Self::report_in(map)?,
            cursors: serde_json::from_str(cursors.context("it has no cursors")?)?,
        })
    }

    /// What can be saved of a ConfigMap that does not decode. Its events can be copied from the runners' logs again.
    pub fn salvage(map: &ConfigMap) -> Self {
        let report = Self::report_in(map).ok().flatten();
        Self { resource_version: map.metadata.resource_version.clone(), report, ..Self::default() }
    }

    /// Each event as it is stored, so that a reader can skip one that it cannot decode.
    pub fn raw_events(map: &ConfigMap) -> anyhow::Result<Vec<serde_json::Value>> {
        Ok(unpack(map, EVENTS_KEY)?.unwrap_or_default())
    }

    pub fn report_in(map: &ConfigMap) -> anyhow::Result<Option<Report>> {
        unpack(map, REPORT_KEY)
    }

    pub fn to_config_map(&self, metadata: ObjectMeta) -> ConfigMap {
        let report = self.report.iter().map(|report| (REPORT_KEY.to_owned(), pack(report)));
        ConfigMap {
            metadata: ObjectMeta { resource_version: self.resource_version.clone(), ..metadata },
            data: Some([("format".into(), FORMAT.into()), ("cursors".into(), format!("{:?}", self.cursors))].into()),
            binary_data: Some(report.chain([(EVENTS_KEY.to_owned(), pack(&self.events))]).collect()),
            immutable: None,
        }
    }
}

fn pack(value: &impl Serialize) -> ByteString {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let json = serde_json::to_vec(value).expect("reports are plain data");
    ByteString(encoder.write_all(&json).and_then(|()| encoder.finish()).expect("writing to a Vec cannot fail"))
}

fn unpack<T: DeserializeOwned>(map: &ConfigMap, key: &str) -> anyhow::Result<Option<T>> {
    anyhow::ensure!(
        map.data.as_ref().and_then(|data| data.get("format")).is_some_and(|format| format == FORMAT),
        "its format is not {FORMAT}"
    );
    let Some(packed) = map.binary_data.as_ref().and_then(|data| data.get(key)) else { return Ok(None) };
    let mut json = Vec::new();
    GzDecoder::new(packed.0.as_slice()).take(MAX_JSON_BYTES).read_to_end(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}
