//! A Model test's settings.

use super::{Invalid, invalid, within};
use crate::api::{MAX_KEYS, MAX_VERIFY_EVERY, MAX_WRITERS, ModelSpec, Weights};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelPlan {
    pub keys: u32,
    pub writers: u32,
    pub verify_every: u64,
    pub weights: Weights,
}

impl ModelPlan {
    pub(super) fn new(spec: ModelSpec, is_disrupted: bool) -> Result<Self, Invalid> {
        within("model.keys", spec.keys, 1..=MAX_KEYS)?;
        within("model.writers", spec.writers, 1..=MAX_WRITERS)?;
        within("model.verifyEvery", spec.verify_every, 1..=MAX_VERIFY_EVERY)?;
        if spec.weights.put_new == 0 {
            return invalid("model.weights.putNew", "must be above 0, or no key would ever have a value");
        }
        let keys = spec.keys.unwrap_or(1_000);
        Ok(Self {
            keys,
            writers: spec.writers.unwrap_or(keys.min(4)),
            verify_every: spec.verify_every.unwrap_or(if is_disrupted { MAX_VERIFY_EVERY } else { 5_000 }),
            weights: spec.weights,
        })
    }
}
