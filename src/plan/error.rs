//! The error for a spec that cannot run.

use std::{fmt::Display, ops::RangeInclusive};

/// A spec that cannot run. The text starts with the field, and says how to fix it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

pub fn invalid<T>(field: &str, problem: impl Display) -> Result<T, Invalid> {
    Err(Invalid(format!("spec.{field}: {problem}")))
}

pub fn within<T: PartialOrd + Display>(field: &str, value: Option<T>, range: RangeInclusive<T>) -> Result<(), Invalid> {
    match value {
        Some(value) if !range.contains(&value) => {
            invalid(field, format!("must be from {} to {}, not {value}", range.start(), range.end()))
        }
        _ => Ok(()),
    }
}
