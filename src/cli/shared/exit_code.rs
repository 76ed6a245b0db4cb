//! The exit codes of every command.

use crate::api::Verdict;

pub const SUCCESS: u8 = 0;
pub const FAILED: u8 = 1;
/// Bad usage, an invalid manifest, or an output that could not be written.
pub const ERROR: u8 = 2;
pub const INCONCLUSIVE: u8 = 3;

/// Failed takes precedence over Inconclusive.
pub fn of_verdicts(verdicts: impl IntoIterator<Item = Verdict>) -> u8 {
    let verdicts: Vec<_> = verdicts.into_iter().collect();
    if verdicts.contains(&Verdict::Failed) {
        FAILED
    } else if verdicts.contains(&Verdict::Inconclusive) {
        INCONCLUSIVE
    } else {
        SUCCESS
    }
}
