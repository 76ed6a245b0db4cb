//! Checks a group's committed offsets. Each must be the last commit that Kafka confirmed, or a commit of unknown outcome.
//!
//! A commit replaces another only if it was sent after the other was confirmed. Commits that overlap may have been
//! applied in either order.

use std::collections::BTreeMap;

use crate::api::{Reason, Violation};

/// How many commits are kept for each partition. An older commit of unknown outcome has had minutes to take effect.
const MAX_KEPT: usize = 64;

#[derive(Clone, Copy, Debug)]
struct Commit {
    offset: i64,
    /// A logical time, from [`CommitLog::clock`].
    sent_at: u64,
    confirmed_at: Option<u64>,
    /// The group member that sent the commit, until the result arrives.
    awaited_by: Option<usize>,
}

/// One group's commits on one topic.
#[derive(Debug, Default)]
pub struct CommitLog {
    /// Increases with each commit and each result.
    clock: u64,
    partitions: BTreeMap<i32, Vec<Commit>>,
}

impl CommitLog {
    /// Notes that a member is about to commit this offset. The outcome is unknown until [`Self::ended`] confirms it.
    pub fn sent(&mut self, member: usize, partition: i32, offset: i64) {
        self.clock += 1;
        let commits = self.partitions.entry(partition).or_default();
        commits.push(Commit { offset, sent_at: self.clock, confirmed_at: None, awaited_by: Some(member) });
        if commits.len() > MAX_KEPT {
            let oldest_unknown = commits.iter().position(|commit| commit.confirmed_at.is_none());
            commits.remove(oldest_unknown.unwrap_or(0));
        }
    }

    /// Notes the result of the member's oldest pending commit of this offset.
    pub fn ended(&mut self, member: usize, partition: i32, offset: i64, is_confirmed: bool) {
        self.clock += 1;
        let commits = self.partitions.entry(partition).or_default();
        let is_awaited = |commit: &&mut Commit| commit.offset == offset && commit.awaited_by == Some(member);
        let Some(commit) = commits.iter_mut().find(is_awaited) else { return };
        commit.awaited_by = None;
        if is_confirmed {
            commit.confirmed_at = Some(self.clock);
            let sent_at = commit.sent_at;
            commits.retain(|earlier| earlier.confirmed_at.is_none_or(|confirmed_at| confirmed_at > sent_at));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.partitions.is_empty()
    }

    pub fn has_confirmed(&self) -> bool {
        self.partitions.values().flatten().any(|commit| commit.confirmed_at.is_some())
    }

    /// `fetched` is a fresh fetch of the group's offsets. A partition with no confirmed commit is not checked.
    pub fn violations(&self, group: &str, fetched: &BTreeMap<i32, i64>) -> Vec<Violation> {
        let violation = |(&partition, commits): (&i32, &Vec<Commit>)| {
            let confirmed = commits.iter().rfind(|commit| commit.confirmed_at.is_some())?.offset;
            let actual = match fetched.get(&partition) {
                Some(&offset) if commits.iter().any(|commit| commit.offset == offset) => return None,
                Some(offset) => format!("group {group} has offset {offset} after a confirmed commit of {confirmed}"),
                None => format!("group {group} has no offset after a confirmed commit of {confirmed}"),
            };
            let expected = "a group keeps the last offset that it committed";
            let violation = Violation::new(Reason::CommittedOffsetWrong, expected, actual);
            Some(Violation { partition: Some(partition), count: Some(1), ..violation })
        };
        self.partitions.iter().filter_map(violation).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of no offset and the offsets 1 to 4 the group may have.
    fn allowed(log: &CommitLog) -> Vec<Option<i64>> {
        let allows =
            |held: &Option<i64>| log.violations("g", &held.iter().map(|&offset| (0, offset)).collect()).is_empty();
        [None].into_iter().chain((1..=4).map(Some)).filter(allows).collect()
    }

    #[test]
    fn a_group_holds_its_last_confirmed_commit_or_one_of_unknown_outcome() {
        let mut log = CommitLog::default();
        log.sent(0, 0, 1);
        log.ended(0, 0, 1, false);
        assert_eq!(allowed(&log).len(), 5);
        for offset in [2, 3] {
            log.sent(0, 0, offset);
            log.ended(0, 0, offset, true);
        }
        assert_eq!(allowed(&log), [Some(1), Some(3)]);
        log.sent(0, 0, 4);
        assert_eq!(allowed(&log), [Some(1), Some(3), Some(4)]);
    }

    #[test]
    fn commits_that_overlap_may_be_applied_in_either_order() {
        let mut log = CommitLog::default();
        log.sent(0, 0, 1);
        log.sent(1, 0, 2);
        log.ended(0, 0, 1, true);
        log.ended(1, 0, 2, true);
        assert_eq!(allowed(&log), [Some(1), Some(2)]);
    }
}
