//! A threshold that was not met, and whose fault that is.

use crate::api::{Cause, Reason, Violation};

pub enum Miss {
    Cluster(Violation),
    /// The runner's own slowness is enough to explain the miss.
    Runner(Violation),
    Unmeasured(Cause),
}

/// When, relative to a disruption, a threshold was missed.
#[derive(Clone, Copy)]
pub enum Period {
    During,
    After,
}

impl Miss {
    pub fn new(violation: Violation, by_runner: bool) -> Self {
        if by_runner { Self::Runner(violation) } else { Self::Cluster(violation) }
    }

    pub fn unmeasured(what: &str) -> Self {
        Self::Unmeasured(Reason::NotMeasured.because(format!("{what} could not be measured")))
    }

    /// Attributes the miss to injection `number`, which counts from 1, of entry `step` in `spec.disruptions`.
    pub fn of_disruption(mut self, period: Period, number: usize, step: usize) -> Self {
        let when = match period {
            Period::During => format!("during disruption {number}"),
            Period::After => format!("after disruption {number}"),
        };
        match &mut self {
            Self::Cluster(violation) | Self::Runner(violation) => {
                violation.disruption = Some(number);
                violation.actual = format!("{when}, {}", violation.actual);
                if let Some(field) = &mut violation.threshold {
                    *field = format!("disruptions[{step}].{field}");
                }
            }
            Self::Unmeasured(cause) => cause.message = format!("{when}, {}", cause.message),
        }
        self
    }

    pub fn message(&self) -> String {
        match self {
            Self::Cluster(violation) | Self::Runner(violation) => violation.cause().message,
            Self::Unmeasured(cause) => cause.message.clone(),
        }
    }

    pub fn is_by_cluster(&self) -> bool {
        matches!(self, Self::Cluster(_))
    }
}
