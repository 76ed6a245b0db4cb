//! Which fault fires where. That depends only on the seed and the point, so no order of events can move it.

use std::{collections::BTreeMap, fmt, time::Duration};

use twox_hash::XxHash3_64;

use super::{Invalid, invalid, within};
use crate::api::{Fault, FaultPreset, FaultRates, MAX_ONCE, OnceSpec, Operation, Spec};

const READ_OUTAGE: Duration = Duration::from_millis(500);

/// An operation, and which of its occurrences, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct InjectionPoint {
    pub operation: Operation,
    pub occurrence: u64,
}

impl fmt::Display for InjectionPoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.operation, self.occurrence)
    }
}

/// A fault, and the point at which it fires.
#[derive(Clone, Debug, PartialEq)]
pub struct ScheduledFault {
    pub fault: Fault,
    pub point: InjectionPoint,
    /// The partitions whose leaders a ReadError affects. Empty means all.
    pub partitions: Vec<u32>,
    /// How long a ReadError lasts: zero fails one fetch, and `None` all from then on. For a DelayedRequest, how long
    /// retries are lost.
    pub length: Option<Duration>,
    /// Whether the next request is to overtake the one that a DelayedRequest holds.
    pub is_overtaken: bool,
}

impl ScheduledFault {
    pub fn new(fault: Fault, point: InjectionPoint) -> Self {
        Self { fault, point, partitions: Vec::new(), length: Some(Duration::ZERO), is_overtaken: false }
    }
}

impl fmt::Display for ScheduledFault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} at {}", self.fault, self.point)
    }
}

/// The faults that a rate or a sweep can inject at an operation.
pub fn faults_of(operation: Operation) -> &'static [Fault] {
    operation.faults()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FaultPlan {
    pub seed: Option<u32>,
    /// Only those above zero.
    pub rates: BTreeMap<Fault, f64>,
    pub once: Vec<ScheduledFault>,
    /// Whether injection points are recorded although no fault may fire, as for the first load of a fault sweep.
    pub is_traced: bool,
}

impl FaultPlan {
    pub(super) fn new(test: &Spec) -> Result<Self, Invalid> {
        let spec = test.faults.clone();
        let preset = match spec.preset.unwrap_or(FaultPreset::None) {
            FaultPreset::None => [0.0; 4],
            FaultPreset::RetryHeavy => [0.05, 0.05, 0.0, 0.0],
            FaultPreset::RetryVeryHeavy => [0.2, 0.2, 0.0, 0.0],
            FaultPreset::All => [0.05, 0.05, 0.02, 0.05],
        };
        let FaultRates { commit_unknown, conflict, transaction_too_old, read_error } = spec.rates;
        let asked = [
            (Fault::CommitUnknown, commit_unknown),
            (Fault::Conflict, conflict),
            (Fault::TransactionTooOld, transaction_too_old),
            (Fault::ReadError, read_error),
        ];
        let mut rates = BTreeMap::new();
        for ((fault, asked), preset) in asked.into_iter().zip(preset) {
            within(&format!("faults.rates.{fault:?}"), asked, 0.0..=0.5)?;
            let needs_transactions = matches!(fault, Fault::Conflict | Fault::TransactionTooOld);
            let can_fire = !needs_transactions || test.producer.transactions.is_some();
            let rate = asked.unwrap_or(preset);
            if can_fire && rate > 0.0 {
                rates.insert(fault, rate);
            }
        }
        within("faults.once", Some(spec.once.len()), 0..=MAX_ONCE)?;
        let once = spec.once.into_iter().enumerate().map(scheduled).collect::<Result<_, _>>()?;
        Ok(Self { seed: spec.seed, rates, once, is_traced: spec.sweep })
    }

    pub fn is_empty(&self) -> bool {
        self.rates.is_empty() && self.once.is_empty() && !self.is_traced
    }

    pub fn delays_requests(&self) -> bool {
        self.once.iter().any(|scheduled| scheduled.fault == Fault::DelayedRequest)
    }

    pub fn at(&self, seed: u32, point: InjectionPoint) -> Option<ScheduledFault> {
        if let Some(scheduled) = self.once.iter().find(|scheduled| scheduled.point == point) {
            return Some(scheduled.clone());
        }
        let hash = XxHash3_64::oneshot_with_seed(
            u64::from(seed) << 8 | point.operation as u64,
            &point.occurrence.to_le_bytes(),
        );
        let mut roll = hash as f64 / u64::MAX as f64;
        let fires = |fault: &&Fault| {
            roll -= self.rates.get(fault).unwrap_or(&0.0);
            roll < 0.0
        };
        faults_of(point.operation).iter().find(fires).map(|&fault| ScheduledFault::new(fault, point))
    }
}

fn scheduled((index, spec): (usize, OnceSpec)) -> Result<ScheduledFault, Invalid> {
    let OnceSpec { fault, operation, occurrence, partitions, duration, forever, overtaken } = spec;
    if occurrence == Some(0) {
        return invalid(&format!("faults.once[{index}].occurrence"), "counts from 1");
    }
    let point = InjectionPoint { operation, occurrence: occurrence.unwrap_or(1) };
    let default_length = if fault == Fault::DelayedRequest { Duration::ZERO } else { READ_OUTAGE };
    let length = if forever { None } else { Some(duration.map_or(default_length, |length| length.0)) };
    Ok(ScheduledFault { fault, point, partitions, length, is_overtaken: overtaken })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::plan;

    fn fired(seed: u32) -> Vec<ScheduledFault> {
        let faults =
            plan("producer: {transactions: {}}\nfaults: {preset: RetryVeryHeavy, rates: {Conflict: 0.1}}").faults;
        (1..=10_000)
            .filter_map(|occurrence| faults.at(seed, InjectionPoint { operation: Operation::Commit, occurrence }))
            .collect()
    }

    #[test]
    fn the_seed_decides_where_faults_fire_and_the_rates_how_often() {
        assert!(fired(7) == fired(7) && fired(7) != fired(8));
        let hundreds = |fault| (fired(7).iter().filter(|scheduled| scheduled.fault == fault).count() + 100) / 200 * 2;
        assert_eq!((hundreds(Fault::CommitUnknown), hundreds(Fault::Conflict)), (20, 10));
    }

    #[test]
    fn no_preset_and_no_sweep_delays_a_request() {
        assert!(
            !plan("producer: {transactions: {}}\nfaults: {preset: All}")
                .faults
                .rates
                .contains_key(&Fault::DelayedRequest)
        );
        assert!(Operation::ALL.into_iter().all(|operation| !faults_of(operation).contains(&Fault::DelayedRequest)));
    }

    #[test]
    fn a_preset_leaves_out_what_cannot_fire() {
        assert!(plan("faults: {preset: All}").faults.rates.into_keys().eq([Fault::CommitUnknown, Fault::ReadError]));
    }
}
