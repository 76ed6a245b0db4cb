//! The shadow model of a compacted topic: a plain map from each key to its newest write.
//!
//! Each key has one writer, so its writes have one order. After a write of unknown outcome, both the old and the new
//! value are allowed.

use std::{collections::BTreeMap, ops::Range};

use super::{
    ledger::{Ledger, SendOutcome},
    ranges::Offsets,
    record::{Reading, RunIdentity, Stream},
};
use crate::api::{Reason, Violation};

/// How many of a key's allowed values a violation lists.
const VALUES_SHOWN: usize = 3;

/// One put or delete.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Write {
    pub stream: Stream,
    pub sequence: u64,
    /// Its number among the test's operations.
    pub operation: u64,
}

impl Write {
    fn is_delete(&self) -> bool {
        self.stream.writer_id.deletes()
    }

    fn outcome(&self, ledger: &Ledger) -> SendOutcome {
        ledger.outcome(self.stream, self.sequence)
    }

    /// What the key has if this is its newest write.
    fn describe_result(&self) -> String {
        if self.is_delete() {
            format!("no value, after the delete of operation {}", self.operation)
        } else {
            format!("the value of operation {}", self.operation)
        }
    }
}

/// The last record that a read of one partition found for each key, with its offset.
#[derive(Clone, Debug, Default)]
pub struct NewestValues(BTreeMap<u32, (i64, Reading)>);

impl NewestValues {
    pub fn observe(&mut self, identity: &RunIdentity, offset: i64, key: &[u8], value: Option<&[u8]>) {
        if let Some(number) = identity.key_number(key) {
            self.0.insert(number, (offset, identity.read(key, value)));
        }
    }

    /// A key's offset and value, or `None` if its last record is a tombstone.
    fn value(&self, key: u32) -> Option<(i64, Reading)> {
        self.0.get(&key).copied().filter(|&(_, reading)| reading != Reading::Tombstone)
    }
}

#[derive(Debug)]
pub struct Shadow {
    identity: RunIdentity,
    /// For each key, the writes that may still decide its value, oldest first.
    keys: Vec<Vec<Write>>,
    /// Whether an acknowledged write proves that earlier writes of unknown outcome can no longer take effect, as the
    /// commit of a transaction does.
    fenced: bool,
    /// The partitions that the keys are spread over.
    partitions: Range<i32>,
}

impl Shadow {
    pub fn new(identity: RunIdentity, keys: u32, partitions: Range<i32>, fenced: bool) -> Self {
        Self { identity, keys: vec![Vec::new(); keys as usize], fenced, partitions }
    }

    pub fn partition_of(&self, key: u32) -> i32 {
        self.partitions.start + (key as usize % self.partitions.len()) as i32
    }

    pub fn write(&mut self, key: u32, write: Write) {
        self.keys[key as usize].push(write);
    }

    /// The offsets of the values that only one of two replicas has as a key's newest. A key with a write of unknown
    /// outcome is left out, because that write may have been appended between the two reads.
    pub(super) fn differences(&self, ledger: &Ledger, leader: &NewestValues, follower: &NewestValues) -> Offsets {
        let is_unknown = |write: &Write| write.outcome(ledger) == SendOutcome::Unknown;
        let mut offsets = Offsets::new();
        for &key in leader.0.keys().chain(follower.0.keys()) {
            let is_undecided = self.keys.get(key as usize).is_some_and(|writes| writes.iter().any(is_unknown));
            if is_undecided || leader.value(key) == follower.value(key) {
                continue;
            }
            if let Some((offset, _)) = follower.value(key).or(leader.value(key)) {
                offsets.insert(offset..offset + 1);
            }
        }
        offsets
    }

    /// A violation for each key whose value the outcomes of its writes do not allow. No write may be in flight.
    /// `partitions` must have one entry for each partition of the topic.
    pub fn mismatches(&mut self, ledger: &Ledger, partitions: &[NewestValues]) -> Vec<Violation> {
        self.forget_overwritten(ledger);
        let mut mismatches = Vec::new();
        for (key, writes) in (0..).zip(&self.keys) {
            let partition = self.partition_of(key);
            let found = partitions[partition as usize].0.get(&key);
            let has_acked_write = writes.iter().any(|write| write.outcome(ledger) == SendOutcome::Acked);
            let problem = match found.map(|(_, reading)| reading) {
                None | Some(Reading::Tombstone) => {
                    if !has_acked_write || writes.iter().any(Write::is_delete) {
                        continue;
                    }
                    "has no value"
                }
                Some(Reading::Own(header)) => {
                    if writes.iter().any(|write| write.stream == header.stream && write.sequence == header.sequence) {
                        continue;
                    }
                    "has an outdated value"
                }
                Some(Reading::Damaged(_)) => "has a damaged value",
                Some(Reading::OtherTest | Reading::Unrecognised) => "has a value that this run did not write",
            };
            let mut allowed: Vec<_> = writes.iter().rev().take(VALUES_SHOWN).map(Write::describe_result).collect();
            if !has_acked_write {
                allowed.push("no value".to_owned());
            }
            let name = self.identity.key(key);
            mismatches.push(Violation {
                partition: Some(partition),
                offsets: found.map(|(offset, _)| offset.to_string()),
                count: Some(1),
                key: Some(name.clone()),
                ..Violation::new(Reason::ModelMismatch, allowed.join(", or "), format!("key {name} {problem}"))
            });
        }
        mismatches
    }

    /// Drops the writes that can no longer decide a key's value. A key's newest acknowledged write always stays.
    fn forget_overwritten(&mut self, ledger: &Ledger) {
        for writes in &mut self.keys {
            let newest_acked = writes.iter().rposition(|write| write.outcome(ledger) == SendOutcome::Acked);
            let mut index = 0;
            writes.retain(|write| {
                let is_overwritten = newest_acked.is_some_and(|newest| index < newest);
                index += 1;
                match write.outcome(ledger) {
                    SendOutcome::Acked => !is_overwritten,
                    SendOutcome::Aborted => false,
                    SendOutcome::Unknown => !(is_overwritten && self.fenced),
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{
        Bounds,
        record::{Header, WriterId},
    };

    const IDENTITY: RunIdentity = RunIdentity { run: 1, incarnation: 2 };

    /// Writes one key in turn, and says whether the topic may end with the write at `found`, or with nothing.
    fn allows(writes: &[(bool, SendOutcome)], fenced: bool, found: Option<usize>) -> bool {
        let mut ledger = Ledger::new(1, Bounds::shared_by(1));
        let mut shadow = Shadow::new(IDENTITY, 1, 0..1, fenced);
        let key = IDENTITY.key(0);
        let mut newest = NewestValues::default();
        for (index, &(put, outcome)) in writes.iter().enumerate() {
            let stream =
                Stream { writer_id: if put { WriterId::of(0) } else { WriterId::of(0).deleting() }, partition: 0 };
            let sequence = ledger.next_sequence(stream);
            ledger.sent(stream, 1);
            ledger.settle(stream, sequence..sequence + 1, outcome);
            shadow.write(0, Write { stream, sequence, operation: index as u64 });
            if found == Some(index) {
                let value = IDENTITY.bare(key.as_bytes(), Header { stream, sequence, due_us: 0 });
                newest.observe(&IDENTITY, 0, key.as_bytes(), put.then_some(&value));
            }
        }
        shadow.mismatches(&ledger, &[newest]).is_empty()
    }

    fn allowed(writes: &[(bool, SendOutcome)], fenced: bool) -> Vec<Option<usize>> {
        [None].into_iter().chain((0..writes.len()).map(Some)).filter(|&found| allows(writes, fenced, found)).collect()
    }

    #[test]
    fn only_the_newest_acknowledged_write_and_unknown_ones_are_allowed() {
        use SendOutcome::{Aborted, Acked, Unknown};
        let (put, delete) = (true, false);
        assert_eq!(allowed(&[(put, Acked), (put, Acked), (put, Aborted)], true), [Some(1)]);
        assert_eq!(allowed(&[(put, Acked), (delete, Acked)], true), [None, Some(1)]);
        assert_eq!(allowed(&[(put, Acked), (put, Unknown)], true), [Some(0), Some(1)]);
        assert_eq!(allowed(&[(put, Unknown)], true), [None, Some(0)]);
        assert_eq!(allowed(&[(put, Unknown), (put, Acked)], true), [Some(1)]);
        assert_eq!(allowed(&[(put, Unknown), (put, Acked)], false), [Some(0), Some(1)]);
    }
}
