//! Which fault strikes where. The answer depends only on the seed and the point, so no order of events can move it.

use std::{collections::BTreeMap, fmt, time::Duration};

use twox_hash::XxHash3_64;

use super::{Invalid, invalid, within};
use crate::api::{Fault, FaultPreset, FaultRates, FaultsSpec, MAX_ONCE, OnceSpec, Operation};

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

/// A fault, aimed at a point.
#[derive(Clone, Debug, PartialEq)]
pub struct ScheduledFault {
    pub fault: Fault,
    pub point: InjectionPoint,
    /// Of a ReadError. Empty means all.
    pub partitions: Vec<u32>,
    /// Of a ReadError. Zero fails one fetch, and `None` all from then on.
    pub length: Option<Duration>,
}

impl ScheduledFault {
    pub fn new(fault: Fault, point: InjectionPoint) -> Self {
        Self { fault, point, partitions: Vec::new(), length: Some(Duration::ZERO) }
    }
}

impl fmt::Display for ScheduledFault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} at {}", self.fault, self.point)
    }
}

/// The faults that can strike an operation.
pub fn faults_of(operation: Operation) -> &'static [Fault] {
    match operation {
        Operation::Produce | Operation::Abort => &[Fault::CommitUnknown],
        Operation::Begin => &[Fault::TransactionTooOld],
        Operation::Commit => &[Fault::CommitUnknown, Fault::Conflict],
        Operation::Read | Operation::Audit => &[Fault::ReadError],
    }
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
    /// `operations` are those that the test has.
    pub(super) fn new(spec: FaultsSpec, operations: &[Operation]) -> Result<Self, Invalid> {
        let possible = |fault: Fault| operations.iter().any(|&operation| faults_of(operation).contains(&fault));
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
            let field = format!("faults.rates.{fault:?}");
            within(&field, asked, 0.0..=0.5)?;
            match asked.unwrap_or(preset) {
                0.0 => {}
                rate if possible(fault) => drop(rates.insert(fault, rate)),
                _ if asked.is_some() => {
                    return invalid(&field, "cannot strike this test; does it need producer.transactions?");
                }
                _ => {}
            }
        }
        within("faults.once", Some(spec.once.len()), 0..=MAX_ONCE)?;
        if spec.sweep && (spec.preset.is_some() || !rates.is_empty() || !spec.once.is_empty()) {
            return invalid("faults.sweep", "a sweep chooses its own faults: remove preset, rates and once");
        }
        let mut once = Vec::<ScheduledFault>::new();
        for (index, spec) in spec.once.into_iter().enumerate() {
            let field = format!("faults.once[{index}]");
            let shot = shot(spec, operations).or_else(|problem| invalid(&field, problem))?;
            if once.iter().any(|other| other.point == shot.point) {
                return invalid(&field, format!("{} has a fault already: choose another occurrence", shot.point));
            }
            once.push(shot);
        }
        Ok(Self { seed: spec.seed, rates, once, is_traced: spec.sweep })
    }

    pub fn is_empty(&self) -> bool {
        self.rates.is_empty() && self.once.is_empty() && !self.is_traced
    }

    pub fn at(&self, seed: u32, point: InjectionPoint) -> Option<ScheduledFault> {
        if let Some(shot) = self.once.iter().find(|shot| shot.point == point) {
            return Some(shot.clone());
        }
        let hash = XxHash3_64::oneshot_with_seed(
            u64::from(seed) << 8 | point.operation as u64,
            &point.occurrence.to_le_bytes(),
        );
        let mut roll = hash as f64 / u64::MAX as f64;
        let strikes = |fault: &&Fault| {
            roll -= self.rates.get(fault).unwrap_or(&0.0);
            roll < 0.0
        };
        faults_of(point.operation).iter().find(strikes).map(|&fault| ScheduledFault::new(fault, point))
    }
}

fn shot(spec: OnceSpec, operations: &[Operation]) -> Result<ScheduledFault, String> {
    let OnceSpec { fault, operation, occurrence, partitions, duration, forever } = spec;
    let strikable: Vec<_> = operations.iter().filter(|&&operation| faults_of(operation).contains(&fault)).collect();
    if !strikable.contains(&&operation) {
        let names: Vec<_> = strikable.iter().map(ToString::to_string).collect();
        return Err(match names.is_empty() {
            true => format!("{fault:?} cannot strike this test; does it need producer.transactions?"),
            false => format!(
                "in this test {fault:?} can strike only {}, not {operation}; the others need producer.transactions, and abort its abortPercent",
                names.join(", ")
            ),
        });
    }
    if fault != Fault::ReadError && (!partitions.is_empty() || duration.is_some() || forever) {
        return Err("partitions, duration and forever are only for ReadError".into());
    }
    if forever && duration.is_some() {
        return Err("set duration or forever, not both".into());
    }
    let occurrence = Some(occurrence.unwrap_or(1)).filter(|&number| number > 0).ok_or("occurrence counts from 1")?;
    let length = (!forever).then(|| duration.map_or(READ_OUTAGE, |span| span.0));
    Ok(ScheduledFault { fault, point: InjectionPoint { operation, occurrence }, partitions, length })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::plan;

    fn strikes(seed: u32) -> Vec<ScheduledFault> {
        let faults =
            plan("producer: {transactions: {}}\nfaults: {preset: RetryVeryHeavy, rates: {Conflict: 0.1}}").faults;
        (1..=10_000)
            .filter_map(|occurrence| faults.at(seed, InjectionPoint { operation: Operation::Commit, occurrence }))
            .collect()
    }

    #[test]
    fn the_seed_decides_where_faults_strike_and_the_rates_how_often() {
        assert!(strikes(7) == strikes(7) && strikes(7) != strikes(8));
        let hundreds = |fault| (strikes(7).iter().filter(|shot| shot.fault == fault).count() + 100) / 200 * 2;
        assert_eq!((hundreds(Fault::CommitUnknown), hundreds(Fault::Conflict)), (20, 10));
    }

    #[test]
    fn a_preset_leaves_out_what_cannot_strike() {
        assert!(plan("faults: {preset: All}").faults.rates.into_keys().eq([Fault::CommitUnknown, Fault::ReadError]));
    }
}
