//! One consumer's thread: it polls, follows rebalances and commits, as a member of a group or by assignment.

use std::{
    collections::BTreeSet,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use super::partitions::Partitions;
use crate::{
    api::{Cause, Reason},
    check::commits::CommitLog,
    clock::Signal,
    engine::{
        context::{Context, OUTAGE_TIMEOUT, RetryLimit, denied},
        metrics::recorder::Recorder,
        produce::pace::Times,
        setup::run_topics::RunTopics,
    },
    kafka::{Error, GroupMember, OffsetSpec, Read, Reader, Rebalance},
    plan::{
        acls::{AclOperation, Resource},
        spread::range_assignment,
    },
};

const POLL: Duration = Duration::from_millis(20);
const COMMIT_INTERVAL: Duration = Duration::from_secs(5);
const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);

/// What the members of one group in this worker share.
pub struct GroupState<'a> {
    pub context: &'a Context<'a>,
    pub topics: &'a RunTopics,
    pub recorder: &'a Recorder<'a>,
    /// With no name, the members read by assignment.
    pub name: Option<&'a str>,
    pub partitions: Partitions<'a>,
    /// How many partitions each member is assigned.
    pub assigned: Vec<AtomicUsize>,
    pub commits: Mutex<CommitLog>,
    pub failure: OnceLock<Cause>,
    pub stop: Signal,
}

pub struct Member<'g, 'a> {
    group: &'g GroupState<'a>,
    number: usize,
    /// The partitions whose position is no longer in the log. The member then starts again with a new client.
    out_of_range: Vec<i32>,
    send_times: Times,
}

impl<'g, 'a> Member<'g, 'a> {
    /// Reads until the group is stopped or has failed.
    pub fn run(group: &'g GroupState<'a>, number: usize) {
        while !group.stop.is_raised() && group.failure.get().is_none() {
            let mut member = Self { group, number, out_of_range: Vec::new(), send_times: Times::new() };
            let read = match group.name {
                Some(name) => member.read_in_group(name),
                None => member.read_by_assignment(),
            };
            if let Err(cause) = read {
                group.failure.get_or_init(|| cause);
            }
        }
    }

    fn should_poll(&self) -> bool {
        !self.group.stop.is_raised() && self.out_of_range.is_empty()
    }

    fn poll(&mut self, reader: &mut dyn Reader) {
        let GroupState { context, topics, recorder, name, partitions, failure, .. } = self.group;
        if recorder.pauses_consumers() {
            return context.clock.sleep(POLL);
        }
        reader.poll(POLL, &mut |partition, read| match read {
            Read::OffsetOutOfRange => self.out_of_range.push(partition),
            Read::Denied(resource) => {
                let name = if resource == Resource::Group { *name } else { None };
                failure.get_or_init(|| denied(AclOperation::Read, resource, name.unwrap_or(&topics.read.name)));
            }
            read => partitions.receive(self.number, partition, read, &mut self.send_times),
        });
    }

    fn read_by_assignment(&mut self) -> Result<(), Cause> {
        let GroupState { context, topics, partitions, assigned, .. } = self.group;
        let topic = &topics.read;
        let own: Vec<_> = topics.read_partitions.clone().skip(self.number).step_by(assigned.len()).collect();
        let options = topic.client_options(context, context.faults.clone());
        let properties = &context.plan.consumer.properties;
        let reader = topic.cluster.reader(&topic.name, &partitions.positions(&own), properties, &options);
        let mut reader = reader.map_err(invalid_config)?;
        assigned[self.number].store(own.len(), Relaxed);
        while self.should_poll() {
            self.poll(reader.as_mut());
        }
        self.reposition()
    }

    fn read_in_group(&mut self, name: &str) -> Result<(), Cause> {
        let GroupState { context, topics, assigned, .. } = self.group;
        let topic = &topics.read;
        let mut properties = context.plan.consumer.properties.clone();
        if context.plan.shares_group() {
            // The range assignor sorts static members by this id. A static member also does not cause a rebalance
            // for the other workers when it stops.
            properties.set("group.instance.id", format!("{}-{:06}", context.assignment.run_id, self.number_in_run()));
            properties.set("partition.assignment.strategy", "range");
        }
        let options = topic.client_options(context, context.faults.clone());
        let mut client =
            topic.cluster.group_member(&topic.name, name, &properties, &options).map_err(invalid_config)?;
        let mut own = BTreeSet::new();
        let mut next_commit = context.deadline(COMMIT_INTERVAL);
        while self.should_poll() {
            self.poll(client.as_mut());
            for rebalance in client.rebalances() {
                self.follow(rebalance, client.as_mut(), &mut own);
            }
            if next_commit.has_passed() {
                self.commit(client.as_mut(), &own);
                next_commit = context.deadline(COMMIT_INTERVAL);
            }
        }
        self.commit(client.as_mut(), &own);
        let repositioned = self.reposition();
        client.leave(LEAVE_TIMEOUT);
        self.note_commit_results(client.as_mut());
        assigned[self.number].store(0, Relaxed);
        repositioned
    }

    /// Counts the group's members in all workers, from 0.
    fn number_in_run(&self) -> u32 {
        self.group.context.worker.index * self.group.assigned.len() as u32 + self.number as u32
    }

    fn follow(&self, rebalance: Rebalance, client: &mut dyn GroupMember, own: &mut BTreeSet<i32>) {
        let GroupState { context, topics, partitions, assigned, .. } = self.group;
        let mut is_complete = true;
        match rebalance {
            Rebalance::Assigned(mut given) => {
                // Partitions that were added during the run get none of its records.
                given.retain(|partition| topics.read.partitions().contains(partition));
                if context.plan.shares_group() {
                    // Only the worker that wrote a record can check and time it, so a member always reads the
                    // partitions that the group gives it once every worker has joined.
                    let members = context.worker.of * assigned.len() as u32;
                    let range = range_assignment(topics.read.starts.len(), self.number_in_run(), members);
                    given.sort_unstable();
                    is_complete = given.iter().copied().eq(range.clone());
                    given = range.collect();
                }
                given.iter().for_each(|&partition| partitions.get(partition).owner = Some(self.number));
                client.assign(&partitions.positions(&given));
                own.extend(given);
            }
            Rebalance::Revoked(revoked) => {
                client.unassign(&revoked);
                for partition in revoked.into_iter().filter(|partition| own.remove(partition)) {
                    partitions.get(partition).is_fetching = false;
                }
            }
        }
        // The load does not begin before the group is complete.
        assigned[self.number].store(if is_complete { own.len() } else { 0 }, Relaxed);
    }

    fn commit(&self, client: &mut dyn GroupMember, own: &BTreeSet<i32>) {
        self.note_commit_results(client);
        let positions = self.group.partitions.positions(own);
        for &(partition, offset) in &positions {
            self.group.commits.lock().unwrap().sent(self.number, partition, offset);
        }
        client.commit(&positions);
    }

    fn note_commit_results(&self, client: &mut dyn GroupMember) {
        for result in client.commit_results() {
            self.group.commits.lock().unwrap().ended(self.number, result.partition, result.offset, result.is_confirmed);
        }
    }

    /// Retention and truncation both give the client an offset that is out of range. The log's start and end tell them apart.
    fn reposition(&self) -> Result<(), Cause> {
        const LIMIT: RetryLimit = RetryLimit { timeout: OUTAGE_TIMEOUT, reason: Reason::LiveReadIncomplete };
        let GroupState { context, topics, partitions, stop, .. } = self.group;
        if self.out_of_range.is_empty() {
            return Ok(());
        }
        let topic = &topics.read;
        let mut admin = topic.cluster.admin();
        let mut offsets = |spec| {
            context.retry(admin.as_mut(), LIMIT, "find the consumer's place in the log", |admin, timeout| {
                // Once the run is over, nobody waits for the response.
                if stop.is_raised() {
                    Ok(Vec::new())
                } else {
                    admin.offsets(&topic.name, &self.out_of_range, spec, timeout)
                }
            })
        };
        let earliest = offsets(OffsetSpec::Earliest)?;
        let ends = offsets(OffsetSpec::HighWatermark)?;
        for ((&partition, earliest), end) in self.out_of_range.iter().zip(earliest).zip(ends) {
            let scan = &mut partitions.get(partition).scan;
            if scan.position() < earliest {
                scan.expire_below(earliest);
            } else {
                scan.rewind(topic.starts[partition as usize].min(end).max(earliest));
            }
        }
        Ok(())
    }
}

fn invalid_config(error: Error) -> Cause {
    Reason::InvalidSpec.because(format!("spec.consumer.config: {error}"))
}
