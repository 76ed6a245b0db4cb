//! One consumer group, as the rest of the run sees it: starting its members, waiting for them, restarting them, and
//! checking its commits.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    commits,
    member::{GroupState, Member, RESTART_POLL, Restart, Shutdown},
    partitions::{Partition, Partitions},
};
use crate::{
    api::{Cause, Coordinator, LeftoverKind, Reason, Violation},
    clock::{RaiseOnDrop, Signal, Threads},
    engine::{
        admins::Admins,
        context::{Context, SETUP_TIMEOUT},
        metrics::recorder::Recorder,
        setup::{run_topics::RunTopics, slow_start::SlowStart},
        threads,
    },
    kafka::{CommittedOffset, MemberFacts},
};

pub struct ConsumerGroup<'a>(GroupState<'a>);

impl<'a> ConsumerGroup<'a> {
    /// With no name, its members read by assignment.
    pub fn new(
        context: &'a Context<'a>,
        topics: &'a RunTopics,
        recorder: &'a Recorder<'a>,
        name: Option<&'a str>,
    ) -> Self {
        let mut from = topics.read.starts.clone();
        if name.is_some() && name == context.plan.consumer.group.as_deref() {
            for offsets in topics.offsets() {
                from[offsets.partition as usize] = offsets.resumed_from.unwrap_or(offsets.start);
            }
        }
        Self(GroupState {
            context,
            topics,
            recorder,
            name,
            partitions: Partitions::new(context, topics, recorder, &from),
            assigned: (0..context.plan.consumer.count).map(|_| AtomicUsize::new(0)).collect(),
            commits: Mutex::default(),
            restart: Mutex::default(),
            wrong_offsets: OnceLock::new(),
            failure: OnceLock::new(),
            stop: Signal::default(),
        })
    }

    /// The members read until the result is dropped.
    pub fn start<'scope>(&'scope self, threads: &Threads<'scope, '_>) -> RaiseOnDrop {
        let group = &self.0;
        if let Some(name) = group.name
            && group.name != group.context.plan.consumer.group.as_deref()
        {
            group.context.may_have_created(LeftoverKind::Group, name);
        }
        let running = group.stop.raise_on_drop();
        for number in 0..group.assigned.len() {
            threads::spawn(threads, threads::READER, group.context.control, move || Member::run(group, number));
        }
        running
    }

    /// `None` if its members read by assignment.
    pub fn name(&self) -> Option<&'a str> {
        self.0.name
    }

    /// Why its members have stopped reading, if they have.
    fn check(&self) -> Result<(), Cause> {
        self.0.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Whether its members are fetching from these partitions, and are past all that they had to read again.
    pub fn is_following(&self, partitions: &[i32]) -> Result<bool, Cause> {
        self.check()?;
        Ok(partitions.iter().all(|&partition| self.0.partitions.get(partition).is_following()))
    }

    /// How many records were delivered again after the last restart.
    pub fn redelivered(&self) -> u64 {
        self.0.topics.planned_partitions.iter().map(|&partition| self.0.partitions.get(partition).redelivered).sum()
    }

    /// Whether this member of the group is one of this worker's.
    pub fn has_member(&self, member: &MemberFacts) -> bool {
        let mut own_ids = (0..self.0.assigned.len()).map(|number| self.0.instance_id(number));
        !self.0.context.plan.shares_group() || own_ids.any(|id| member.instance_id == Some(id))
    }

    pub fn partitions(&self) -> &Partitions<'a> {
        &self.0.partitions
    }

    /// Waits until every partition is assigned, and the group has caught up with the run's start.
    pub fn await_ready(&self) -> Result<(), Cause> {
        let GroupState { context, topics, name, .. } = &self.0;
        let doing = name.map_or("connecting".to_owned(), |name| format!("joining group {name}"));
        context.control.show(Reason::Preparing, &doing);
        self.wait(&doing, SETUP_TIMEOUT, |index, partition| {
            partition.is_fetching && partition.scan.position() >= topics.read.starts[index] && self.is_fully_assigned()
        })
    }

    /// Waits until the group has read this far in each partition.
    pub fn await_positions(&self, positions: &[i64], timeout: Duration) -> Result<(), Cause> {
        self.wait("catching up", timeout, |index, partition| partition.scan.position() >= positions[index])
    }

    /// The timeout restarts whenever a partition that is not done advances.
    fn wait(&self, doing: &str, timeout: Duration, is_done: impl Fn(usize, &Partition) -> bool) -> Result<(), Cause> {
        let GroupState { context, topics, name, partitions, .. } = &self.0;
        let mut deadline = context.deadline(timeout);
        let mut slow_start = SlowStart::new(context);
        loop {
            let mut progress = 0u64;
            let mut first_pending = None;
            for number in topics.read_partitions() {
                let partition = partitions.get(number);
                if !is_done(number as usize, &partition) {
                    progress = progress.wrapping_add(partition.scan.position() as u64);
                    first_pending.get_or_insert((number, partition.scan.position()));
                }
            }
            let Some((partition, position)) = first_pending else { return Ok(()) };
            self.check()?;
            context.check_cancelled(&format!("the consumer was {doing}"))?;
            let is_joining = self.assigned_partitions() == 0;
            slow_start.check(name.filter(|_| is_joining).map(|name| (Coordinator::Group, name)))?;
            if deadline.has_passed_without(progress) {
                return Err(self.stuck(doing, partition, position));
            }
            context.clock.sleep(Duration::from_millis(5));
        }
    }

    fn stuck(&self, doing: &str, partition: i32, position: i64) -> Cause {
        let GroupState { context, topics, name, .. } = &self.0;
        if let Some(name) = name
            && (1..topics.first_partitions.len()).contains(&self.assigned_partitions())
        {
            return Reason::GroupInUse.because(format!("someone else has joined group {name} and taken partitions"));
        }
        let message = format!("the consumer got stuck while {doing}, at offset {position} of partition {partition}");
        Reason::LiveReadIncomplete.because(context.with_last_error(message))
    }

    fn assigned_partitions(&self) -> usize {
        self.0.assigned.iter().map(|assigned| assigned.load(Relaxed)).sum()
    }

    fn is_fully_assigned(&self) -> bool {
        self.0.assigned.iter().all(|assigned| assigned.load(Relaxed) > 0)
            && self.assigned_partitions() == self.0.topics.first_partitions.len()
    }

    /// The group's name, if Kafka has confirmed none of the commits that its members made.
    pub fn without_confirmed_commit(&self) -> Option<&str> {
        let commits = self.0.commits.lock().unwrap();
        if commits.is_empty() || commits.has_confirmed() { None } else { self.0.name }
    }

    /// Stops all members, and starts new ones that resume from the group's committed offsets, as an application's do.
    pub fn restart(&self, admins: &mut Admins, shutdown: Shutdown) -> Result<(), Cause> {
        self.0.restart.lock().unwrap().shutdown = Some(shutdown);
        let resumed = self.await_stopped().and_then(|()| self.resume_from_commits(admins));
        *self.0.restart.lock().unwrap() = Restart::default();
        resumed
    }

    /// Each call that a member makes as it stops has a timeout.
    fn await_stopped(&self) -> Result<(), Cause> {
        let GroupState { context, restart, assigned, .. } = &self.0;
        while restart.lock().unwrap().stopped.len() < assigned.len() {
            self.check()?;
            context.check_cancelled("stopping the consumers")?;
            context.clock.sleep(RESTART_POLL);
        }
        Ok(())
    }

    /// After a wrong offset the members go on where they were, so that it causes no other violation.
    fn resume_from_commits(&self, admins: &mut Admins) -> Result<(), Cause> {
        let GroupState { topics, partitions, wrong_offsets, .. } = &self.0;
        let (stored, violations) = self.read_commits(admins)?;
        if !violations.is_empty() {
            wrong_offsets.get_or_init(|| violations);
            return Ok(());
        }
        let stored: BTreeMap<_, _> = stored.iter().map(|stored| (stored.partition, stored.offset)).collect();
        for partition in topics.read_partitions() {
            let start = topics.read.starts[partition as usize];
            partitions.get(partition).resume_from(stored.get(&partition).map_or(start, |&offset| offset.max(start)));
        }
        Ok(())
    }

    /// Once the members have stopped: whether Kafka had stored the offsets that they committed, at each restart and now.
    pub fn check_commits(&self, admins: &mut Admins) -> Result<Vec<Violation>, Cause> {
        match self.0.wrong_offsets.get() {
            Some(violations) => Ok(violations.clone()),
            None => Ok(self.read_commits(admins)?.1),
        }
    }

    /// The offsets that Kafka has stored, and what is wrong with them. No member may commit meanwhile.
    fn read_commits(&self, admins: &mut Admins) -> Result<(Vec<CommittedOffset>, Vec<Violation>), Cause> {
        let GroupState { context, topics, name, commits, .. } = &self.0;
        let has_confirmed = commits.lock().unwrap().has_confirmed();
        let (Some(name), true) = (name, has_confirmed) else { return Ok(Default::default()) };
        let stored =
            commits::fetch(context, admins, name, &topics.read, &topics.read_partitions(), commits::READ_BACK)?;
        if stored.iter().any(|stored| !stored.marked) {
            return Err(Reason::GroupInUse.because(format!("someone else has committed offsets for group {name}")));
        }
        let violations = commits::violations(commits, name, &stored);
        Ok((stored, violations))
    }
}
