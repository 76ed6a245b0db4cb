//! A run's events and report, compressed in one ConfigMap that the test owns.
//!
//! Storing the report is what makes a verdict final: the write is conditional, so only one report can win, and the
//! status only ever copies it. Where the API server refuses the ConfigMap, the status alone has the verdict.

use std::io::{Read, Write};

use anyhow::Context;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kube::api::ObjectMeta;
use serde::{Serialize, de::DeserializeOwned};

use crate::api::{
    Progress, Report,
    events::{Body, Event, Notice, Subject},
};

const FORMAT: &str = "1";
const EVENTS_KEY: &str = "events.json.gz";
const REPORT_KEY: &str = "report.json.gz";
/// With a report of 10,000 partitions, this many events still fit a ConfigMap. Past it, progress is not kept.
const MAX_EVENTS: usize = 6_000;
const MAX_JSON_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Archive {
    /// Of the ConfigMap that this was read from.
    pub resource_version: Option<String>,
    /// For each worker, the last of its own event numbers that was taken in.
    pub cursors: Vec<u64>,
    pub events: Vec<Event>,
    pub report: Option<Report>,
}

impl Archive {
    /// Adds an event under the run's own sequence.
    pub fn push(&mut self, at: Timestamp, body: Body) {
        if self.events.len() < MAX_EVENTS || !matches!(body, Body::Progress(_)) {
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
            events: packed(map, EVENTS_KEY)?.unwrap_or_default(),
            report: Self::report_in(map)?,
            cursors: serde_json::from_str(cursors.context("it has no cursors")?)?,
        })
    }

    /// Each event as it is stored, so that one which a reader cannot decode costs it no other.
    pub fn raw_events(map: &ConfigMap) -> anyhow::Result<Vec<serde_json::Value>> {
        Ok(packed(map, EVENTS_KEY)?.unwrap_or_default())
    }

    pub fn report_in(map: &ConfigMap) -> anyhow::Result<Option<Report>> {
        packed(map, REPORT_KEY)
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
    ByteString(encoder.write_all(&json).and_then(|()| encoder.finish()).expect("memory takes every write"))
}

fn packed<T: DeserializeOwned>(map: &ConfigMap, key: &str) -> anyhow::Result<Option<T>> {
    anyhow::ensure!(
        map.data.as_ref().and_then(|data| data.get("format")).is_some_and(|it| it == FORMAT),
        "its format is not {FORMAT}"
    );
    let Some(packed) = map.binary_data.as_ref().and_then(|data| data.get(key)) else { return Ok(None) };
    let mut json = Vec::new();
    GzDecoder::new(packed.0.as_slice()).take(MAX_JSON_BYTES).read_to_end(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}
