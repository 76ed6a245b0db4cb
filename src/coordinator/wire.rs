//! A worker's evidence as it travels in an event. It has a format number, because an operator that was upgraded in the
//! middle of a run reads evidence from workers of the release before.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    api::{Cause, Reason},
    judge::Evidence,
};

const FORMAT: u64 = 2;

pub fn encode(evidence: &Evidence) -> Value {
    #[derive(Serialize)]
    struct Versioned<'a> {
        format: u64,
        evidence: &'a Evidence,
    }
    json!(Versioned { format: FORMAT, evidence })
}

/// Evidence that cannot be read becomes evidence of a failed runner, so that it can never pass.
pub fn decode(value: &Value) -> Evidence {
    let decoded = match value["format"].as_u64() {
        None => from_format_1(value),
        Some(FORMAT) => Evidence::deserialize(&value["evidence"]),
        Some(other) => {
            Err(serde::de::Error::custom(format!("it has format {other}, from a newer version of kafkatest")))
        }
    };
    decoded.unwrap_or_else(|error| Reason::RunnerFailed.because(format!("its result cannot be read: {error}")).into())
}

/// Format 1 had no number, and excuses that applied to the whole run.
fn from_format_1(value: &Value) -> serde_json::Result<Evidence> {
    const UNCHANGED: [&str; 7] = ["cluster", "offsets", "steps", "breakdown", "transactions", "model", "skew"];
    const RENAMED: [(&str, &str); 4] =
        [("weak_settings", "unsafe_settings"), ("proof", "audit"), ("halt", "error"), ("live_halt", "consumer_error")];
    let mut fields = Map::deserialize(json!(Evidence::default()))?;
    for (old, new) in UNCHANGED.map(|name| (name, name)).into_iter().chain(RENAMED) {
        fields.insert(new.to_owned(), value[old].clone());
    }
    // It did not count the acknowledged records of a broker or a partition apart from their latencies.
    for (_, by_id) in fields["breakdown"].as_object_mut().into_iter().flatten().filter(|(name, _)| *name != "series") {
        for writes in by_id.as_object_mut().into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
            writes.insert("acked".to_owned(), json!(0));
        }
    }
    let mut evidence = Evidence::deserialize(Value::Object(fields))?;
    for writes in evidence.breakdown.brokers.values_mut().chain(evidence.breakdown.partitions.values_mut()) {
        writes.acked = writes.latency.count();
    }
    evidence.not_ruled_out.extend(Option::<String>::deserialize(&value["not_ruled_out"])?);
    evidence.error = evidence.error.or(Option::<Cause>::deserialize(&value["excuse"])?);
    if !value["new_epoch"].is_null() {
        let duplicates =
            evidence.audit.violations.iter_mut().filter(|violation| violation.invariant == Reason::Duplicates);
        duplicates.for_each(|violation| violation.invariant = Reason::ClientResent);
    }
    Ok(evidence)
}
