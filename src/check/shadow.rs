//! The specification of a compacted topic: a plain map from each key to its newest write.
//!
//! Each key has one writer, so its writes have one order. A write with an unknown outcome allows either value.

use std::collections::BTreeMap;

use super::{
    Ledger,
    ledger::SendOutcome,
    ranges::Offsets,
    record::{Reading, RunIdentity, Stream},
};
use crate::api::{Reason, Violation};

/// One put or delete.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Write {
    pub stream: Stream,
    pub sequence: u64,
    /// Its number among the test's operations.
    pub operation: u64,
}

/// What a read of one partition found last for each key, and at which offset.
#[derive(Clone, Debug, Default)]
pub struct NewestValues(BTreeMap<u32, (i64, Reading)>);

impl NewestValues {
    pub fn observe(&mut self, author: &RunIdentity, offset: i64, key: &[u8], value: Option<&[u8]>) {
        if let Some(number) = author.key_number(key) {
            self.0.insert(number, (offset, author.read(key, value)));
        }
    }

    /// A key's offset and value. A tombstone is no value.
    fn value(&self, key: u32) -> Option<(i64, Reading)> {
        self.0.get(&key).copied().filter(|&(_, reading)| reading != Reading::Tombstone)
    }
}

#[derive(Debug)]
pub struct Shadow {
    author: RunIdentity,
    /// For each key, the writes that may still decide its value, oldest first.
    keys: Vec<Vec<Write>>,
    /// Whether a later write shows that an unknown one can no longer land, as a commit does.
    fenced: bool,
}

pub fn partition_of(key: u32, partitions: usize) -> i32 {
    (key as usize % partitions) as i32
}

impl Shadow {
    pub fn new(author: RunIdentity, keys: u32, fenced: bool) -> Self {
        Self { author, keys: vec![Vec::new(); keys as usize], fenced }
    }

    pub fn write(&mut self, key: u32, write: Write) {
        self.keys[key as usize].push(write);
    }

    /// The offsets of the values that only one of two replicas has as a key's newest. A key with a write of unknown
    /// outcome is left out, since that write may have landed between the two reads.
    pub(super) fn differences(&self, ledger: &Ledger, leader: &NewestValues, follower: &NewestValues) -> Offsets {
        let is_unknown = |write: &Write| ledger.fate(write.stream, write.sequence) == SendOutcome::Unknown;
        let mut offsets = Offsets::new();
        for &key in leader.0.keys().chain(follower.0.keys()) {
            let is_undecided = self.keys.get(key as usize).is_some_and(|writes| writes.iter().any(is_unknown));
            if leader.value(key) != follower.value(key) && !is_undecided {
                offsets.extend(follower.value(key).or(leader.value(key)).map(|(offset, _)| offset..offset + 1));
            }
        }
        offsets
    }

    /// The keys whose value no outcome allows. No write may be in flight.
    pub fn mismatches(&mut self, ledger: &Ledger, partitions: &[NewestValues]) -> Vec<Violation> {
        let mut mismatches = Vec::new();
        for (key, writes) in (0..).zip(&mut self.keys) {
            let fate = |write: &Write| ledger.fate(write.stream, write.sequence);
            let newest_acked = writes.iter().rposition(|write| fate(write) == SendOutcome::Acked);
            let mut index = 0;
            writes.retain(|write| {
                let overwritten = newest_acked.is_some_and(|newest| index < newest);
                index += 1;
                match fate(write) {
                    SendOutcome::Acked => !overwritten,
                    SendOutcome::Aborted => false,
                    SendOutcome::Unknown => !(overwritten && self.fenced),
                }
            });

            let partition = partition_of(key, partitions.len());
            let found = partitions[partition as usize].0.get(&key);
            let is_delete = |write: &Write| write.stream.writer_id.deletes();
            let allowed = match found {
                None | Some((_, Reading::Tombstone)) => newest_acked.is_none() || writes.iter().any(is_delete),
                Some((_, Reading::Own(header))) => {
                    writes.iter().any(|write| (write.stream, write.sequence) == (header.stream, header.sequence))
                }
                Some(_) => false,
            };
            if allowed {
                continue;
            }
            let expected = writes.iter().rev().take(3).map(|write| match is_delete(write) {
                true => format!("no value, after the delete of operation {}", write.operation),
                false => format!("the value of operation {}", write.operation),
            });
            let expected =
                expected.chain(newest_acked.is_none().then(|| "no value".to_owned())).collect::<Vec<_>>().join(", or ");
            let name = self.author.key(key);
            let actual = match found.map(|(_, reading)| reading) {
                None | Some(Reading::Tombstone) => "has no value",
                Some(Reading::Own(_)) => "has an outdated value",
                Some(Reading::Damaged(_)) => "has a damaged value",
                Some(Reading::OtherTest | Reading::Unrecognised) => "has a value that this run did not write",
            };
            mismatches.push(Violation {
                partition: Some(partition),
                offsets: found.map(|(offset, _)| offset.to_string()),
                count: Some(1),
                key: Some(name.clone()),
                ..Violation::new(Reason::ModelMismatch, expected, format!("key {name} {actual}"))
            });
        }
        mismatches
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{
        Bounds,
        record::{Header, WriterId},
    };

    const AUTHOR: RunIdentity = RunIdentity { run: 1, incarnation: 2 };

    /// Writes one key in turn, and says whether the topic may end with the write at `found`, or with nothing.
    fn allows(writes: &[(bool, SendOutcome)], fenced: bool, found: Option<usize>) -> bool {
        let (mut ledger, mut shadow) = (Ledger::new(1, Bounds::shared_by(1)), Shadow::new(AUTHOR, 1, fenced));
        let (key, mut newest) = (AUTHOR.key(0), NewestValues::default());
        for (index, &(put, fate)) in writes.iter().enumerate() {
            let stream =
                Stream { writer_id: if put { WriterId::of(0) } else { WriterId::of(0).deleting() }, partition: 0 };
            let sequence = ledger.next_sequence(stream);
            ledger.sent(stream, 1);
            ledger.settle(stream, sequence..sequence + 1, fate);
            shadow.write(0, Write { stream, sequence, operation: index as u64 });
            if found == Some(index) {
                let value = AUTHOR.bare(key.as_bytes(), Header { stream, sequence, due_us: 0 });
                newest.observe(&AUTHOR, 0, key.as_bytes(), put.then_some(&value));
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
