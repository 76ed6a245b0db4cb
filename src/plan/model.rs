//! A Model test's settings.

use super::{Invalid, invalid, within};
use crate::api::{MAX_KEYS, MAX_VERIFY_EVERY, MAX_WRITERS, ModelSpec, TestType, Weights};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelPlan {
    pub keys: u32,
    pub writers: u32,
    pub verify_every: u64,
    pub weights: Weights,
}

impl ModelPlan {
    pub(super) fn new(test_type: TestType, spec: Option<ModelSpec>) -> Result<Option<Self>, Invalid> {
        let spec = match (test_type, spec) {
            (TestType::Model, spec) => spec.unwrap_or_default(),
            (_, Some(_)) => return invalid("model", "has no effect without type: Model"),
            (_, None) => return Ok(None),
        };
        let keys = spec.keys.unwrap_or(1_000);
        within("model.keys", spec.keys, 1..=MAX_KEYS)?;
        within("model.writers", spec.writers, 1..=MAX_WRITERS)?;
        if spec.writers > Some(keys) {
            return invalid("model.writers", "must be at most model.keys, since each owns some of them");
        }
        within("model.verifyEvery", spec.verify_every, 1..=MAX_VERIFY_EVERY)?;
        if spec.weights.put_new == 0 {
            return invalid("model.weights.putNew", "must be above 0, or no key would ever have a value");
        }
        let (writers, verify_every) = (spec.writers.unwrap_or(keys.min(4)), spec.verify_every.unwrap_or(5_000));
        Ok(Some(Self { keys, writers, verify_every, weights: spec.weights }))
    }
}
