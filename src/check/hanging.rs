//! Finds hanging transactions: the coordinator has ended the transaction, but it is still open in a partition.
//!
//! Only the run's own transactions are reported, and only if they were open both before and after the coordinator was
//! queried.

use crate::api::{Reason, Violation};

/// The coordinator's states in which every partition has confirmed the end of the last transaction, if there was one.
const ENDED_STATES: [&str; 3] = ["Empty", "CompleteCommit", "CompleteAbort"];

/// An open transaction, as a partition's leader describes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenTransaction {
    pub partition: i32,
    pub producer_id: i64,
    pub first_offset: i64,
}

/// One of the run's transactional ids, as its coordinator describes it.
#[derive(Clone, Debug)]
pub struct CoordinatorState {
    pub transactional_id: String,
    pub producer_id: i64,
    pub state: String,
}

/// The three arguments must have been fetched in this order. A transaction that was open only before the coordinator's
/// response has ended normally, and a transaction that was open only after it is new.
pub fn violations(
    open_before: &[OpenTransaction],
    coordinators: &[CoordinatorState],
    open_after: &[OpenTransaction],
) -> Vec<Violation> {
    let violation = |open: &OpenTransaction| {
        let CoordinatorState { transactional_id, state, .. } = coordinators
            .iter()
            .find(|known| known.producer_id == open.producer_id && ENDED_STATES.contains(&known.state.as_str()))?;
        let actual =
            format!("the coordinator reports {transactional_id} as {state}, but its transaction is still open");
        Some(Violation {
            partition: Some(open.partition),
            offsets: Some(open.first_offset.to_string()),
            count: Some(1),
            ..Violation::new(Reason::HangingTransaction, "an ended transaction is closed in every partition", actual)
        })
    };
    open_before.iter().filter(|open| open_after.contains(open)).filter_map(violation).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_ended_transaction_that_stays_open_hangs() {
        let open = |producer_id, first_offset| [OpenTransaction { partition: 0, producer_id, first_offset }];
        let ours =
            |state: &str| [CoordinatorState { transactional_id: "id".into(), producer_id: 7, state: state.into() }];
        assert_eq!(violations(&open(7, 22), &ours("CompleteCommit"), &open(7, 22))[0].offsets.as_deref(), Some("22"));
        for state in ["Ongoing", "PrepareCommit", "PrepareAbort"] {
            assert_eq!(violations(&open(7, 22), &ours(state), &open(7, 22)), []);
        }
        assert_eq!(violations(&open(8, 22), &ours("CompleteCommit"), &open(8, 22)), []);
        assert_eq!(violations(&open(7, 22), &ours("CompleteCommit"), &open(7, 33)), []);
    }
}
