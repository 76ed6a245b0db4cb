//! The transaction coordinator: fencing, expiry, markers, and the offsets that a transaction commits.

use super::{
    cluster::{Cluster, error},
    event::{Event, Replicas},
    group::Committed,
    log::{Batch, Ending},
};
use crate::kafka::{Error, ErrorKind};

pub(super) fn fenced() -> Error {
    error(ErrorKind::Fatal, "the producer has been fenced")
}

impl Cluster {
    /// Gives the transactional id to this client, and aborts what its last holder left open.
    pub(super) fn init_transactions(&mut self, transactional_id: &str, client: usize, topic: &str) {
        let producer_id = self.transactional_ids.len() as i64;
        self.transactional_ids.entry(transactional_id.to_owned()).or_insert((producer_id, client)).1 = client;
        for index in 0..self.journal.transactions.len() {
            let transaction = &mut self.journal.transactions[index];
            if transaction.is_open() && transaction.transactional_id == transactional_id {
                transaction.was_fenced = true;
                if !self.fire(topic, Event::SkipFencing) {
                    self.write_markers(index, Ending::Abort);
                }
            }
        }
    }

    /// Whether the client may add to this transaction.
    pub(super) fn check_epoch(&self, transaction: usize, client: usize) -> Result<(), Error> {
        let transaction = &self.journal.transactions[transaction];
        let holder = self.transactional_ids.get(&transaction.transactional_id).map(|&(_, holder)| holder);
        if holder == Some(client) && transaction.ending.is_none() { Ok(()) } else { Err(fenced()) }
    }

    /// A request that is repeated gets the same response.
    pub(super) fn end_transaction(&mut self, index: usize, ending: Ending) -> Result<(), Error> {
        let transaction = &self.journal.transactions[index];
        match transaction.ending {
            None => self.write_markers(index, ending),
            Some(Ending::Abort) if transaction.was_fenced || transaction.has_expired => return Err(fenced()),
            Some(_) => {}
        }
        Ok(())
    }

    pub(super) fn expire_transactions(&mut self) {
        for index in 0..self.journal.transactions.len() {
            let transaction = &mut self.journal.transactions[index];
            if transaction.is_open() && transaction.started_at.is_some_and(|at| self.now > at + transaction.timeout) {
                transaction.has_expired = true;
                self.write_markers(index, Ending::Abort);
            }
        }
    }

    fn write_markers(&mut self, index: usize, ending: Ending) {
        let transaction = &mut self.journal.transactions[index];
        transaction.ending = Some(ending);
        let (partitions, offsets) = (transaction.partitions.clone(), transaction.offsets.clone());
        for (topic, partition) in &partitions {
            if self.partition(topic, *partition).is_some() {
                self.write_marker(topic, *partition, index, ending);
            }
        }
        if ending == Ending::Abort || offsets.is_empty() {
            return;
        }
        let is_dropped = partitions.iter().any(|(topic, _)| self.fire(topic, Event::DropTransactionOffsets));
        for (group, topic, partition, offset) in offsets {
            let stored = self.groups.entry(group).or_default().offsets.entry((topic, partition));
            if is_dropped {
                stored.or_insert(Committed { offset: -1, is_wrong: true }).is_wrong = true;
                self.journal.wrong_commits += 1;
            } else {
                stored.insert_entry(Committed { offset, is_wrong: false });
            }
        }
    }

    fn write_marker(&mut self, topic: &str, partition: i32, transaction: usize, mut ending: Ending) {
        if self.fire(topic, Event::HangTransaction) {
            return;
        }
        if ending == Ending::Commit && self.fire(topic, Event::TearTransaction) {
            self.journal.transactions[transaction].is_unanswered = true;
            ending = Ending::Abort;
        }
        let marker = Batch { transaction: Some(transaction), marker: Some(ending), ..Batch::default() };
        self.append(topic, partition, marker);
        for replicas in [Replicas::All, Replicas::OneFollower] {
            let event = Event::ExposeAborted(replicas);
            if ending == Ending::Abort
                && self.is_armed(topic, event)
                && let Some(partition) = self.partition_mut(topic, partition)
                && partition.tamper(replicas, |log| log.forget_abort(transaction))
            {
                self.fire(topic, event);
            }
        }
    }
}
