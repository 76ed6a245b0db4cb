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
    api::{Cause, Reason, Violation},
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
pub const RESTART_POLL: Duration = Duration::from_millis(2);
const COMMIT_INTERVAL: Duration = Duration::from_secs(5);
const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);

/// How a member stops.
#[derive(Clone, Copy, PartialEq)]
pub enum Shutdown {
    /// It commits its offsets and leaves the group.
    Clean,
    /// It does neither, as if its process were killed.
    Unclean,
}

/// Holds a group's members between their old clients and their new.
#[derive(Default)]
pub struct Restart {
    /// Set from when the members are to stop until they may start again.
    pub shutdown: Option<Shutdown>,
    /// The numbers of the members that have stopped for it.
    pub stopped: BTreeSet<usize>,
}

/// What the members of one group in this worker share.
pub struct GroupState<'a> {
    pub context: &'a Context<'a>,
    pub topics: &'a RunTopics,
    pub recorder: &'a Recorder<'a>,
    /// With no name, the members read by assignment.
    pub name: Option<&'a str>,
    pub partitions: Partitions<'a>,
    /// How many of the worker's first partitions each member is assigned.
    pub assigned: Vec<AtomicUsize>,
    pub commits: Mutex<CommitLog>,
    pub restart: Mutex<Restart>,
    /// What was wrong with the group's offsets at the first restart at which any were.
    pub wrong_offsets: OnceLock<Vec<Violation>>,
    pub failure: OnceLock<Cause>,
    pub stop: Signal,
}

impl GroupState<'_> {
    /// Of a member of a group that workers share. It counts the members in all workers.
    pub fn instance_id(&self, member: usize) -> String {
        let number_in_run = self.context.worker.index as usize * self.assigned.len() + member;
        format!("{}-{number_in_run:06}", self.context.assignment.run_id)
    }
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
            if member.is_held() {
                group.context.clock.sleep(RESTART_POLL);
                continue;
            }
            let read = match group.name {
                Some(name) => member.read_in_group(name),
                None => member.read_by_assignment(),
            };
            if let Err(cause) = read {
                group.failure.get_or_init(|| cause);
            }
        }
    }

    /// Whether a restart keeps the member from starting a client. If so, it counts as stopped.
    fn is_held(&self) -> bool {
        let mut restart = self.group.restart.lock().unwrap();
        if restart.shutdown.is_some() {
            restart.stopped.insert(self.number);
        }
        restart.shutdown.is_some()
    }

    fn shutdown(&self) -> Option<Shutdown> {
        self.group.restart.lock().unwrap().shutdown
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
        let own: Vec<_> = topics.planned_partitions.iter().copied().skip(self.number).step_by(assigned.len()).collect();
        let options = topic.client_options(context, context.faults.clone());
        let properties = &context.plan.consumer.properties;
        let reader = topic.cluster.reader(&topic.name, &partitions.positions(&own), properties, &options);
        let mut reader = reader.map_err(invalid_config)?;
        self.note_assigned(&own);
        while self.should_poll() {
            self.poll(reader.as_mut());
        }
        self.reposition()
    }

    fn read_in_group(&mut self, name: &str) -> Result<(), Cause> {
        let GroupState { context, topics, partitions, .. } = self.group;
        let topic = &topics.read;
        let mut properties = context.plan.consumer.properties.clone();
        if context.plan.shares_group() {
            // The range assignor sorts static members by this id. A static member also does not cause a rebalance
            // for the other workers when it stops.
            properties.set("group.instance.id", self.group.instance_id(self.number));
            properties.set("partition.assignment.strategy", "range");
        }
        let options = topic.client_options(context, context.faults.clone());
        let mut client =
            topic.cluster.group_member(&topic.name, name, &properties, &options).map_err(invalid_config)?;
        let mut own = BTreeSet::new();
        let mut next_commit = context.deadline(COMMIT_INTERVAL);
        while self.should_poll() && self.shutdown().is_none() {
            self.poll(client.as_mut());
            for rebalance in client.rebalances() {
                self.follow(rebalance, client.as_mut(), &mut own);
            }
            if next_commit.has_passed() {
                self.commit(client.as_mut(), &own);
                next_commit = context.deadline(COMMIT_INTERVAL);
            }
        }
        let is_clean = self.shutdown() != Some(Shutdown::Unclean);
        if is_clean {
            self.commit(client.as_mut(), &own);
        }
        let repositioned = self.reposition();
        if is_clean {
            client.leave(LEAVE_TIMEOUT);
        }
        self.note_commit_results(client.as_mut());
        if !is_clean {
            client.crash();
        }
        own.iter().for_each(|&partition| partitions.get(partition).is_fetching = false);
        self.note_assigned(&[]);
        repositioned
    }

    fn note_assigned<'p>(&self, own: impl IntoIterator<Item = &'p i32>) {
        let first = own.into_iter().filter(|partition| self.group.topics.first_partitions.contains(partition));
        self.group.assigned[self.number].store(first.count(), Relaxed);
    }

    /// Only the worker that wrote a record can check and time it. So a member of a shared group always reads the
    /// partitions that the group gives it once every worker has joined, and its share of those that the run adds,
    /// however the group assigns a topic that has grown.
    fn share_in_shared_group(&self) -> Vec<i32> {
        let GroupState { topics, assigned, .. } = self.group;
        let first = &topics.first_partitions;
        let of_first = range_assignment(first.len(), self.number as u32, assigned.len() as u32);
        let added = topics.planned_partitions[first.len()..].iter().copied();
        let of_first = of_first.map(|index| first.start + index);
        of_first.chain(added.skip(self.number).step_by(assigned.len())).collect()
    }

    fn follow(&self, rebalance: Rebalance, client: &mut dyn GroupMember, own: &mut BTreeSet<i32>) {
        let GroupState { context, topics, partitions, assigned, .. } = self.group;
        let mut is_complete = true;
        match rebalance {
            Rebalance::Assigned(mut given) => {
                // Partitions that someone else has added get none of the run's records.
                given.retain(|partition| topics.read.planned_partitions().contains(partition));
                if context.plan.shares_group() {
                    let share = self.share_in_shared_group();
                    given.sort_unstable();
                    is_complete =
                        given.iter().eq(share.iter().filter(|partition| topics.first_partitions.contains(partition)));
                    given = share;
                }
                given.iter().for_each(|&partition| partitions.get(partition).owner = Some(self.number));
                client.assign(&partitions.positions(&given));
                own.extend(given);
            }
            Rebalance::Revoked(mut revoked) => {
                if context.plan.shares_group() {
                    revoked = own.iter().copied().collect();
                }
                client.unassign(&revoked);
                for partition in revoked.into_iter().filter(|partition| own.remove(partition)) {
                    partitions.get(partition).is_fetching = false;
                }
            }
        }
        if is_complete {
            self.note_assigned(&*own);
        } else {
            // The load does not begin before the group is complete.
            assigned[self.number].store(0, Relaxed);
        }
    }

    fn commit(&self, client: &mut dyn GroupMember, own: &BTreeSet<i32>) {
        self.note_commit_results(client);
        let in_use = self.group.topics.read.partitions();
        let positions = self.group.partitions.positions(own.iter().filter(|partition| in_use.contains(partition)));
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
            let mut state = partitions.get(partition);
            // The committed offset is gone from the log, and the scan's position may not be.
            if state.stop_rereading() {
                continue;
            }
            let scan = &mut state.scan;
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
