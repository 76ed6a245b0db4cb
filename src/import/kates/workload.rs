//! Converts a Kates test's type and load.

use anyhow::{Context, ensure};
use serde_json::Value;

use super::{
    defaults::{self, Defaults},
    fields::{Fields, RATE_FIELDS},
    imported::{ImportedTest, spec_duration},
    phases, settings,
};
use crate::api::{TestType, text};

/// The size of the header that identifies a record.
const MIN_RECORD_SIZE: i64 = 48;
/// The rate of a test with disruptions whose file sets none.
const DISRUPTED_RATE: u64 = 1_000;

/// What the thresholds need to know about the load.
#[derive(Default)]
pub struct Load {
    /// How many records the test sends, if that is known.
    pub records: Option<f64>,
    /// Set if the import chose the rate because the file has none.
    pub chosen_rate: Option<u64>,
}

/// The rate and the duration, as the file gives them.
#[derive(Clone, Copy)]
struct Requested {
    rate: Option<i64>,
    millis: Option<f64>,
}

pub fn read(test: &mut ImportedTest, kates_type: Option<String>, request: &mut Fields) -> anyhow::Result<Load> {
    let phases = request.objects("phases")?;
    let has_phases = !phases.is_empty();
    let has_disruptions = test.spec.get("disruptions").is_some();
    let kates_type = match kates_type {
        None if has_phases => "LOAD".to_owned(),
        given => given.context("type: is required, such as LOAD")?,
    };
    let defaults = defaults::of_type(&kates_type)?;
    let mut spec = request.object(&["spec", "baseSpec"])?;
    if let Some(backend) = request.text(&["backend"])?
        && !backend.eq_ignore_ascii_case("native")
    {
        test.note(format!("backend: {backend} is left out; a Job runs the test"));
    }
    read_record_size(test, &mut spec, &defaults)?;
    let requested = Requested { rate: spec.integer(RATE_FIELDS)?, millis: spec.duration_millis()? };

    let mut test_type = defaults.test_type;
    if (has_phases || has_disruptions) && !matches!(test_type, TestType::Load | TestType::Integrity) {
        ensure!(test_type != TestType::Tune, "type: {kates_type} does not work with phases or faults");
        test.note(format!("type: {kates_type} becomes Load, since the phases or faults set the length of the load"));
        test_type = TestType::Load;
    }
    test.set("type", test_type);

    let mut load = Load::default();
    if has_phases {
        phases::read(test, phases, requested.rate, requested.millis)?;
    } else if has_disruptions {
        load.chosen_rate = set_disrupted_load(test, requested, &defaults);
    } else if matches!(test_type, TestType::Load | TestType::Integrity | TestType::Endurance | TestType::RoundTrip) {
        load.records = Some(read_steady_load(test, &mut spec, requested, &defaults)?);
    } else {
        test.note(format!("type: {kates_type} is one steady load in Kates; here it has its own stages or trials"));
        set_preset_load(test, requested, test_type);
    }

    settings::read(test, &mut spec, &defaults, test_type)?;
    if let Some(tuned) = defaults.tuned {
        set_tuned_properties(test, tuned);
    }
    spec.note_unread(&mut test.notes);
    Ok(load)
}

/// Call this after the thresholds are read, since a throughput threshold can raise the chosen rate.
pub fn note_chosen_rate(test: &mut ImportedTest, load: &Load) {
    if let Some(rate) = load.chosen_rate {
        let rate = text::count(rate);
        test.note(format!("the file sets no rate, so the disruptions run under {rate} records a second"));
    }
}

fn read_record_size(test: &mut ImportedTest, spec: &mut Fields, defaults: &Defaults) -> anyhow::Result<()> {
    let mut size = spec.integer(&["recordSize", "recordSizeBytes"])?.unwrap_or(defaults.record_size);
    if (1..MIN_RECORD_SIZE).contains(&size) {
        test.note(format!("a record size of {size} is raised to {MIN_RECORD_SIZE}, the size of our record header"));
        size = MIN_RECORD_SIZE;
    }
    test.set("load/recordSize", size);
    Ok(())
}

/// Returns the rate if it had to be chosen.
fn set_disrupted_load(test: &mut ImportedTest, requested: Requested, defaults: &Defaults) -> Option<u64> {
    if requested.millis.is_some() {
        test.note("the duration is left out: the load lasts until the cluster has recovered from the last disruption");
    }
    match requested.rate.or(defaults.rate) {
        Some(rate) if rate > 0 => {
            test.set("load/rate", rate);
            None
        }
        _ => {
            test.set("load/rate", DISRUPTED_RATE);
            Some(DISRUPTED_RATE)
        }
    }
}

/// Returns how many records the load sends.
fn read_steady_load(
    test: &mut ImportedTest,
    spec: &mut Fields,
    requested: Requested,
    defaults: &Defaults,
) -> anyhow::Result<f64> {
    let records = spec.integer(&["numRecords", "records"])?.unwrap_or(defaults.records);
    let millis = requested.millis.unwrap_or(defaults.seconds * 1e3);
    let rate = requested.rate.or(defaults.rate).filter(|&rate| rate > 0);
    test.set("load/records", records);
    test.set("load/duration", spec_duration(millis));
    test.set("load/rate", phases::spec_rate(rate));
    let records_in_duration = rate.map_or(f64::MAX, |rate| rate as f64 * millis / 1e3);
    Ok(records_in_duration.min(records as f64))
}

/// For the types that bring their own stages or trials.
fn set_preset_load(test: &mut ImportedTest, requested: Requested, test_type: TestType) {
    let is_search = matches!(test_type, TestType::Stress | TestType::Capacity);
    if let Some(rate) = requested.rate.filter(|&rate| rate > 0) {
        if is_search {
            test.note(format!("a throughput of {rate} is left out, since this type searches for its rate"));
        } else {
            test.set("load/rate", rate);
        }
    }
    if let Some(duration) = requested.millis.map(spec_duration) {
        if is_search || test_type == TestType::Tune {
            test.note(format!("a duration of {duration} is left out, since this type runs short trials"));
        } else {
            test.set("load/duration", duration);
        }
    }
}

fn set_tuned_properties(test: &mut ImportedTest, tuned: Value) {
    for (name, values) in tuned.as_object().into_iter().flatten() {
        if let Some(config) = test.spec["producer"]["config"].as_object_mut() {
            config.remove(name);
        }
        test.note(format!("this test varies {name} over {values}, so a fixed value for it is left out"));
    }
    test.set("tune/producer", tuned);
}
