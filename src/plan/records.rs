//! What each record looks like.

use std::collections::BTreeMap;

use super::{Invalid, invalid, within};
use crate::api::{KeysSpec, LoadSpec, MAX_HEADERS, MAX_RECORD_KEYS};

const MAX_HEADER_BYTES: usize = 8 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct RecordPlan {
    pub min_size: usize,
    pub max_size: usize,
    pub compressibility: f64,
    pub keys: Option<KeysSpec>,
    pub headers: BTreeMap<String, String>,
}

impl RecordPlan {
    pub(super) fn new(load: &LoadSpec, default_size: usize) -> Result<Self, Invalid> {
        within("load.compressibility", load.compressibility, 0.0..=1.0)?;
        within("load.keys.count", load.keys.map(|keys| keys.count), 1..=MAX_RECORD_KEYS)?;
        let min_size = load.record_size.map_or(default_size, |size| size.0);
        let max_size = load.max_record_size.map_or(min_size, |size| size.0);
        if max_size < min_size {
            return invalid("load.maxRecordSize", format!("must be at least load.recordSize, which is {min_size}"));
        }
        let headers = load.headers.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect();
        let compressibility = load.compressibility.unwrap_or(0.0);
        let plan = Self { min_size, max_size, compressibility, keys: load.keys, headers };
        if plan.headers.len() > MAX_HEADERS || plan.header_bytes() > MAX_HEADER_BYTES {
            return invalid("load.headers", format!("the limit is {MAX_HEADERS} headers, and 8 KiB in all"));
        }
        if plan.headers.keys().any(|name| name.is_empty() || name.contains('\0')) {
            return invalid("load.headers", "a name must not be empty, or hold a NUL character");
        }
        Ok(plan)
    }

    pub fn mean_size(&self) -> f64 {
        (self.min_size + self.max_size) as f64 / 2.0
    }

    /// The values of so many records.
    pub fn bytes(&self, records: f64) -> u64 {
        (records * self.mean_size()).round() as u64
    }

    /// How many records fit in these bytes, and at least one.
    pub fn fitting(&self, bytes: u64) -> u64 {
        ((bytes as f64 / self.mean_size()) as u64).max(1)
    }

    /// About how many times larger the values are than a codec makes them, at most.
    pub fn compression_ratio(&self) -> f64 {
        const COMPRESSED_HEADER_BYTES: f64 = 17.0;
        self.mean_size() / ((1.0 - self.compressibility) * self.mean_size() + COMPRESSED_HEADER_BYTES)
    }

    /// The largest value, with the headers.
    pub fn largest(&self) -> usize {
        self.max_size + self.header_bytes()
    }

    fn header_bytes(&self) -> usize {
        self.headers.iter().map(|(name, value)| name.len() + value.len() + 4).sum()
    }
}
