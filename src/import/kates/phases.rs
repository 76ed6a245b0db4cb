//! Converts a Kates scenario's phases to `load.stages`.

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::{
    fields::{Fields, RATE_FIELDS},
    imported::{ImportedTest, spec_duration},
};

const DEFAULT_RAMP_STEPS: i64 = 10;

/// A rate of the spec. `None` is unlimited.
pub fn spec_rate(rate: Option<i64>) -> Value {
    rate.map_or(json!("unlimited"), |rate| json!(rate))
}

/// A phase that sets no rate or duration takes the scenario's.
pub fn read(
    test: &mut ImportedTest,
    phases: Vec<Fields>,
    scenario_rate: Option<i64>,
    scenario_millis: Option<f64>,
) -> anyhow::Result<()> {
    let count = phases.len();
    let mut stages = Vec::<Value>::new();
    for (index, mut phase) in phases.into_iter().enumerate() {
        let phase_type = phase.constant("phaseType")?.unwrap_or("STEADY".into());
        let mut phase_spec = phase.object(&["spec"])?;
        let inherited_rate = if phase_type == "SPIKE" { None } else { scenario_rate };
        let rate = phase
            .integer(RATE_FIELDS)?
            .filter(|&rate| rate > 0)
            .or(phase_spec.integer(RATE_FIELDS)?)
            .or(inherited_rate)
            .filter(|&rate| rate > 0);
        let millis = phase
            .duration_millis()?
            .or(phase_spec.duration_millis()?)
            .or(scenario_millis)
            .with_context(|| format!("phases[{index}].durationMs: is required"))?;
        let name = phase.text(&["name"])?.unwrap_or(phase_type.to_lowercase());
        let mut stage = json!({"name": name, "rate": spec_rate(rate), "duration": spec_duration(millis)});

        // Only the leading stages can be a warm-up, and at least one stage must be measured.
        let can_be_warm_up = index + 1 < count && stages.iter().all(|earlier| earlier["warmUp"] == true);
        match (phase_type.as_str(), rate) {
            ("RAMP", Some(end_rate)) => {
                let steps = phase.integer(&["rampSteps"])?.filter(|&steps| steps > 1).unwrap_or(DEFAULT_RAMP_STEPS);
                let previous_rate = stages.last().and_then(|last| last["rampTo"].as_i64().or(last["rate"].as_i64()));
                stage["rate"] = json!(previous_rate.unwrap_or((end_rate / steps).max(1)));
                stage["rampTo"] = json!(end_rate);
            }
            ("WARMUP", _) if can_be_warm_up => stage["warmUp"] = json!(true),
            ("RAMP" | "WARMUP" | "STEADY" | "SPIKE" | "COOLDOWN", _) => {}
            _ => bail!("phases[{index}].phaseType: must be WARMUP, RAMP, STEADY, SPIKE or COOLDOWN, not {phase_type}"),
        }
        phase_spec.note_unread(&mut test.notes);
        phase.note_unread(&mut test.notes);
        stages.push(stage);
    }
    test.note("the phases run one after another and a ramp is smooth, whereas Kates starts them all at once");
    test.set("load/stages", stages);
    Ok(())
}
