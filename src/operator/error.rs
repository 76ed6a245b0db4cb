//! Why a reconcile failed, and when to try again.
//!
//! A failed test is not an error, and neither is a write that the status can explain, such as a Job that a quota
//! rejects. These are the failures that left the status unwritten.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

#[derive(Debug, thiserror::Error)]
pub enum ReconcileError {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("the API server did not respond in time")]
    Timeout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorClass {
    /// The same request will fail again, until the test or the CRD is changed.
    Terminal,
    /// Something else must change first, such as the operator's permissions.
    Waiting,
    /// It is likely to pass by itself: a conflict, a timeout, or an API server that is down or overloaded.
    Transient,
}

impl ReconcileError {
    pub fn class(&self) -> ErrorClass {
        match self {
            Self::Api(kube::Error::Api(status)) => match status.code {
                400 | 413 | 422 => ErrorClass::Terminal,
                401 | 403 | 404 => ErrorClass::Waiting,
                _ => ErrorClass::Transient,
            },
            Self::Api(kube::Error::SerdeError(_)) => ErrorClass::Terminal,
            Self::Api(_) | Self::Timeout => ErrorClass::Transient,
        }
    }

    /// Whether another writer came first, which is routine.
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Api(kube::Error::Api(status)) if status.code == 409)
    }
}

impl ErrorClass {
    /// The delay doubles with each failure in a row. A change to the test, its Job or its pods cuts it short.
    pub fn retry_delay(self, earlier_failures: u32) -> Duration {
        let (first, longest) = match self {
            // Short enough to renew the Lease of a run with disruptions.
            Self::Transient => (Duration::from_millis(200), Duration::from_secs(15)),
            Self::Waiting => (Duration::from_secs(2), Duration::from_secs(60)),
            // No watch reports an upgrade of the CRD.
            Self::Terminal => (Duration::from_secs(60), Duration::from_secs(600)),
        };
        first.saturating_mul(2_u32.saturating_pow(earlier_failures)).min(longest)
    }
}

/// An error for a status: the API server's own words, where it responded.
pub fn api_message(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    }
}

/// For each resource whose last reconcile failed, how many have failed in a row.
pub struct Retries<Name>(Mutex<BTreeMap<Name, u32>>);

impl<Name> Default for Retries<Name> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Name: Ord> Retries<Name> {
    /// Counts a failure.
    pub fn next_delay(&self, name: Name, error: &ReconcileError) -> Duration {
        let mut failures = self.0.lock().unwrap();
        let count = failures.entry(name).or_default();
        let delay = error.class().retry_delay(*count);
        *count = count.saturating_add(1);
        delay
    }

    pub fn reset(&self, name: &Name) {
        self.0.lock().unwrap().remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_of_error_backs_off_up_to_its_own_limit() {
        let delays_ms = |code: u16| {
            let status = serde_json::from_value(serde_json::json!({"code": code})).unwrap();
            let class = ReconcileError::Api(kube::Error::Api(status)).class();
            [0, 1, 2, u32::MAX].map(|failures| class.retry_delay(failures).as_millis())
        };
        assert_eq!(delays_ms(409), [200, 400, 800, 15_000]);
        assert_eq!(delays_ms(503), delays_ms(409));
        assert_eq!(delays_ms(403), [2_000, 4_000, 8_000, 60_000]);
        assert_eq!(delays_ms(422), [60_000, 120_000, 240_000, 600_000]);
    }
}
