//! The audit's read of the in-sync followers, each as far as its leader was read.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    time::Duration,
};

use super::{replica_scan::ReplicaScan, retention, scans::new_scan};
use crate::{
    api::{Cause, Reason, text::counted},
    check::{Findings, Scan, replicas, shadow::NewestValues},
    clock::{self, Signal},
    engine::{
        admins::Admins,
        context::{AUDIT_RETRY, OUTAGE_TIMEOUT},
        load::Load,
        threads,
    },
    kafka::{OffsetSpec, ReplicaRead, ReplicaReader},
};

const POLL: Duration = Duration::from_millis(20);
/// How long brokers are read before the ISR is checked again.
const ISR_INTERVAL: Duration = Duration::from_secs(2);
/// This bounds the memory for fetches.
const BROKERS_AT_ONCE: usize = 4;

#[derive(Default)]
struct Broker {
    reader: Option<Box<dyn ReplicaReader>>,
    /// By partition: those for which it was an in-sync follower at the last check.
    scans: BTreeMap<i32, ReplicaScan>,
}

impl Broker {
    fn pending_positions(&self) -> BTreeMap<i32, i64> {
        let pending = self.scans.iter().filter(|(_, scan)| scan.is_pending());
        pending.map(|(&partition, scan)| (partition, scan.position())).collect()
    }

    /// Reads for up to one interval. A broker that cannot be reached is tried again until it leaves the ISR.
    fn read(&mut self, load: Load, broker: (i32, &str), should_stop: &dyn Fn() -> bool) {
        let Load { context, topics, .. } = load;
        let topic = &topics.read;
        let interval = context.deadline(ISR_INTERVAL);
        while !interval.has_passed() && !should_stop() && !self.pending_positions().is_empty() {
            if self.reader.is_none() {
                let isolation = context.plan.audit_isolation();
                match topic.cluster.replica_reader(broker, &topic.name, isolation, &context.plain_client_options()) {
                    Ok(reader) => self.reader = reader,
                    Err(_) => {
                        context.clock.sleep(POLL * 10);
                        continue;
                    }
                }
            }
            let positions = self.pending_positions();
            let polled = match &mut self.reader {
                None => Err(io::Error::other("its Kafka version is too old")),
                Some(reader) => reader.poll(positions, POLL, &mut |partition, read| {
                    if let Some(scan) = self.scans.get_mut(&partition) {
                        scan.receive(context, read);
                    }
                }),
            };
            // A broker that accepts the connection and then drops it is refusing.
            if let Err(error) = polled {
                self.reader = None;
                let message = topic.cluster.redact(&error.to_string());
                for scan in self.scans.values_mut().filter(|scan| scan.is_pending()) {
                    scan.receive(context, ReplicaRead::Refused(message.clone()));
                }
                context.clock.sleep(POLL * 5);
            }
        }
    }
}

/// What the audit has read of the leaders, for each partition of the topic.
pub struct LeaderReads<'r> {
    pub scans: &'r mut [Scan],
    pub newest: &'r [NewestValues],
    /// The broker that served the whole read, if one did.
    pub brokers: &'r [Option<i32>],
}

pub struct Followers<'a> {
    load: Load<'a>,
    brokers: BTreeMap<i32, Broker>,
}

impl<'a> Followers<'a> {
    pub fn new(load: Load<'a>) -> Self {
        Self { load, brokers: BTreeMap::new() }
    }

    /// The leader's log was truncated, so its followers' logs are read again too.
    pub fn forget(&mut self, partition: i32) {
        for broker in self.brokers.values_mut() {
            broker.scans.remove(&partition);
        }
    }

    /// Reads until every in-sync follower has been read as far as its leader or has refused, or `stop` is raised.
    /// The last read has no `stop`.
    pub fn read(&mut self, admins: &mut Admins, leaders: &LeaderReads, stop: Option<&Signal>) -> Result<(), Cause> {
        let context = self.load.context;
        let is_last_read = stop.is_none();
        for broker in self.brokers.values_mut() {
            broker.reader = None;
            broker.scans.values_mut().for_each(|scan| scan.resume(context.clock.now(), is_last_read));
        }
        let mut deadline = context.deadline(OUTAGE_TIMEOUT);
        while !stop.is_some_and(Signal::is_raised) {
            self.follow_isr(admins, leaders)?;
            let pending = self.scans().filter(|(.., scan)| scan.is_pending());
            let Some((broker, partition, _)) = pending.clone().next() else { break };
            let doing = format!("the audit was reading follower {broker} of partition {partition}");
            context.check_cancelled(&doing)?;
            if deadline.has_passed_without(pending.map(|(.., scan)| scan.position() as u64 + 1).sum()) {
                return Err(Reason::AuditIncomplete.because(context.with_last_error(format!("gave up while {doing}"))));
            }
            self.read_pending(admins, stop)?;
            self.skip_to_log_starts(admins)?;
        }
        for (broker, partition, scan) in self.scans() {
            if is_last_read
                && !scan.failure_proves_damage()
                && let Some(problem) = scan.failure()
            {
                return Err(Reason::AuditIncomplete.because(format!(
                    "follower {broker} serves nothing of partition {partition} ({problem}): look at its log, or set \
                     spec.audit.replicas to Leader if this service allows no reads from followers"
                )));
            }
        }
        Ok(())
    }

    /// Each with its broker and partition.
    fn scans(&self) -> impl Iterator<Item = (i32, i32, &ReplicaScan)> + Clone {
        let brokers = self.brokers.iter();
        brokers.flat_map(|(&id, broker)| broker.scans.iter().map(move |(&partition, scan)| (id, partition, scan)))
    }

    /// Reads each broker that has more to serve, for up to one interval, on a thread of its own.
    fn read_pending(&mut self, admins: &mut Admins, stop: Option<&Signal>) -> Result<(), Cause> {
        let load = self.load;
        let Load { context, topics, .. } = load;
        let addresses =
            context.retry(admins.of(&topics.read.cluster), AUDIT_RETRY, "list the brokers", |admin, timeout| {
                admin.brokers(timeout)
            })?;
        let addresses = BTreeMap::from_iter(addresses);
        let pending = self.brokers.iter_mut().filter(|(_, broker)| !broker.pending_positions().is_empty());
        let mut pending: Vec<_> = pending.filter_map(|(id, broker)| Some((*id, addresses.get(id)?, broker))).collect();
        if stop.is_none() {
            context.control.show(Reason::Auditing, format!("reading {}", counted(pending.len() as u64, "follower")));
        }
        if pending.is_empty() {
            context.clock.sleep(POLL * 10);
        }
        let should_stop = || stop.is_some_and(Signal::is_raised) || context.control.stopped().is_some();
        for chunk in pending.chunks_mut(BROKERS_AT_ONCE) {
            clock::scope(context.clock, |threads| {
                for (id, address, broker) in chunk {
                    threads::spawn(threads, "audit", context.control, || {
                        broker.read(load, (*id, address), &should_stop)
                    });
                }
            });
        }
        Ok(())
    }

    /// Starts a scan of each replica that has joined the ISR, and drops the scan of each that has left.
    fn follow_isr(&mut self, admins: &mut Admins, leaders: &LeaderReads) -> Result<(), Cause> {
        let Load { context, topics, .. } = self.load;
        let facts = topics.read.describe(context, admins, AUDIT_RETRY)?;
        let mut in_sync = BTreeSet::new();
        for partition in topics.read_partitions() {
            // A partition that was added during this read is left to the next.
            if let Some((facts, leader)) =
                facts.partitions.get(partition as usize).zip(leaders.brokers.get(partition as usize))
            {
                let followers = facts.in_sync.iter().filter(|&&id| Some(id) != *leader);
                in_sync.extend(followers.map(|&broker| (broker, partition)));
            }
        }
        for (&id, broker) in &mut self.brokers {
            broker.scans.retain(|&partition, _| in_sync.contains(&(id, partition)));
        }
        let needs_goal = |&(broker, partition): &(i32, i32)| {
            let scan = self.brokers.get(&broker).and_then(|broker| broker.scans.get(&partition));
            scan.is_none_or(|scan| scan.goal() != leaders.scans[partition as usize].position())
        };
        let outdated: Vec<_> = in_sync.into_iter().filter(needs_goal).collect();
        if outdated.is_empty() {
            return Ok(());
        }
        let high_watermarks = topics.read.offsets(context, admins, OffsetSpec::HighWatermark, AUDIT_RETRY)?;
        for (broker, partition) in outdated {
            let goal = leaders.scans[partition as usize].position();
            let scans = &mut self.brokers.entry(broker).or_default().scans;
            let scan = scans.entry(partition).or_insert_with(|| ReplicaScan::new(new_scan(self.load, partition, goal)));
            scan.set_goal(goal, high_watermarks[partition as usize]);
        }
        Ok(())
    }

    /// Moves each scan whose position is below its follower's log start up to that start.
    fn skip_to_log_starts(&mut self, admins: &mut Admins) -> Result<(), Cause> {
        let Load { context, topics, .. } = self.load;
        if self.scans().all(|(.., scan)| scan.log_start.is_none()) {
            return Ok(());
        }
        topics.read.refresh(context, admins);
        let leaders_starts = topics.read.offsets(context, admins, OffsetSpec::Earliest, AUDIT_RETRY)?;
        let ends = topics.read.offsets(context, admins, OffsetSpec::HighWatermark, AUDIT_RETRY)?;
        for (&partition, scan) in self.brokers.values_mut().flat_map(|broker| &mut broker.scans) {
            let Some(start) = scan.log_start.take() else { continue };
            let index = partition as usize;
            if start <= leaders_starts[index] || retention::explains_deletion(self.load, partition, start..ends[index])
            {
                scan.replica.scan.expire_below(start);
            } else {
                scan.replica.scan.delete_below(start);
            }
        }
        Ok(())
    }

    /// Compares each follower with its leader as far as it was read, or in a compacted topic if it was read to the end.
    pub fn add_findings(&mut self, leaders: &mut LeaderReads, findings: &mut Findings) {
        let ledger = self.load.ledger.lock().unwrap();
        let shadow = self.load.shadow.map(|shadow| shadow.lock().unwrap());
        let mut violations = Vec::new();
        for (&id, broker) in &mut self.brokers {
            for (&partition, follower) in &mut broker.scans {
                let replica = (partition, id);
                let leader = &mut leaders.scans[partition as usize];
                if let Some(offset) = follower.open_transaction() {
                    violations.push(replicas::open_transaction(replica, offset));
                } else if follower.failure_proves_damage()
                    && let Some(problem) = follower.failure()
                {
                    violations.push(replicas::unreadable(replica, follower.position(), problem));
                } else if replicas::has_overflowed(leader, &follower.replica) {
                    findings.overflowed = true;
                } else if shadow.is_none() || follower.is_complete() && follower.goal() == leader.position() {
                    let leader = (leader, &leaders.newest[partition as usize]);
                    violations.extend(replicas::compare(
                        &ledger,
                        shadow.as_deref(),
                        replica,
                        leader,
                        &mut follower.replica,
                    ));
                }
            }
        }
        let corruptions = violations.iter().filter(|violation| violation.invariant == Reason::Corruption);
        findings.records.corrupted += corruptions.filter_map(|violation| violation.count).sum::<u64>();
        findings.violations.extend(violations);
    }

    /// The fewest replicas of any partition that were read to the end.
    pub fn replicas_read(&self, leaders: &[Option<i32>]) -> usize {
        let read_of = |partition: i32| {
            let followers = self.brokers.values().filter_map(|broker| broker.scans.get(&partition));
            let leader = usize::from(leaders[partition as usize].is_some());
            (leader + followers.filter(|scan| scan.is_complete()).count()).max(1)
        };
        self.load.topics.read_partitions().into_iter().map(read_of).min().unwrap_or(0)
    }

    pub fn not_ruled_out(&self) -> Option<String> {
        let (broker, refusal) = self.scans().find_map(|(broker, _, scan)| Some((broker, scan.refusal()?)))?;
        Some(format!(
            "a follower that differs from its leader, since broker {broker} refuses reads as a follower ({refusal})"
        ))
    }
}
