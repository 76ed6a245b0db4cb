//! A machine that is short of CPU makes brokers miss their heartbeats and restart slowly. That is no fault of Kafka's.

use std::{fs, sync::LazyLock};

use super::waiting::failure;
use crate::api::{Outcome, Verdict};

/// The load average, for each core, above which a node may wait for seconds to run.
const MAX_LOAD_PER_CORE: f64 = 10.0;

/// Of the whole machine, also in a container. `None` where there is no `/proc`.
pub fn load_per_core() -> Option<f64> {
    let load: f64 = fs::read_to_string("/proc/loadavg").ok()?.split(' ').next()?.parse().ok()?;
    static CORES: LazyLock<usize> = LazyLock::new(|| {
        let listing = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        listing.lines().filter(|line| line.starts_with("processor")).count().max(1)
    });
    Some(load / *CORES as f64)
}

/// No lack of CPU excuses an integrity violation.
pub fn account_for(peak_load_per_core: f64, outcome: &mut Outcome) {
    let is_excusable = outcome.verdict() == Verdict::Failed && !outcome.cause.reason.is_integrity();
    if is_excusable && peak_load_per_core > MAX_LOAD_PER_CORE {
        outcome.cause = failure(format!(
            "the machine was overloaded, with a load average of {peak_load_per_core:.0} for each core, which may be why: {}",
            outcome.cause.message
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Reason;

    #[test]
    fn an_overloaded_machine_excuses_an_outage_and_never_a_loss() {
        for (load, reason, expected) in [
            (11.0, Reason::Unavailable, Reason::SandboxFailed),
            (9.0, Reason::Unavailable, Reason::Unavailable),
            (11.0, Reason::DataLoss, Reason::DataLoss),
            (11.0, Reason::Verified, Reason::Verified),
        ] {
            let mut outcome = reason.because("").into();
            account_for(load, &mut outcome);
            assert_eq!(outcome.cause.reason, expected);
        }
    }
}
