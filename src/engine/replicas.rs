//! The audit's read of the in-sync followers, each as far as the leader was read.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use super::{
    context::{Context, OUTAGE_PATIENCE, Patience},
    expiry,
    follower::observe,
    send::Shared,
    threads,
    topic::Topic,
};
use crate::{
    api::{Cause, Reason, Violation, text::counted},
    check::{
        Bounds, Scan,
        replicas::{self, Replica},
        shadow::NewestValues,
    },
    kafka::{Admin, FollowerRead, FollowerReader, OffsetSpec},
    plan::Isolation,
};

const LIMIT: (Reason, Duration) = (Reason::AuditIncomplete, OUTAGE_PATIENCE);
const POLL: Duration = Duration::from_millis(20);
/// How long brokers are read before the ISR is looked at again.
const ROUND: Duration = Duration::from_secs(2);
/// This bounds the memory for fetches.
const BROKERS_AT_ONCE: usize = 4;
/// A broker that is restarting or being reassigned refuses too, so a refusal must last and repeat.
const REFUSAL: (Duration, u32) = (Duration::from_secs(3), 10);
/// During the load, a follower that refused is asked again after this long. The last read always asks again.
const REFUSAL_MEMORY: Duration = Duration::from_secs(60);
/// How long a follower's last stable offset may stay behind once it has the whole log.
const OPEN_TRANSACTION: (Duration, u32) = (Duration::from_secs(5), 10);

/// The same answer, several times in a row.
struct Streak<T> {
    answer: T,
    since: Instant,
    last: Instant,
    times: u32,
}

impl<T> Streak<T> {
    fn extend(streak: &mut Option<Self>, answer: T) {
        let (since, times) = streak.as_ref().map_or((Instant::now(), 0), |streak| (streak.since, streak.times));
        *streak = Some(Self { answer, since, last: Instant::now(), times: times + 1 });
    }

    fn lasting(streak: &Option<Self>, (time, times): (Duration, u32)) -> Option<&T> {
        streak.as_ref().filter(|it| it.times >= times && it.last - it.since >= time).map(|it| &it.answer)
    }
}

/// One follower of one partition.
struct Read {
    replica: Replica,
    /// Where the leader's read stands, and the leader's high watermark.
    goal: i64,
    leaders_end: i64,
    refusals: Option<Streak<String>>,
    /// What is wrong with the follower's log at the read's position.
    damage: Option<Streak<String>>,
    /// Whether `damage` is certain to be in the log: the follower said so, or had served the records before it.
    is_damage_certain: bool,
    /// The offset at which a transaction is open on this follower and not on the leader.
    held_at: Option<Streak<i64>>,
    /// Its log starts here, above the read's position.
    log_start: Option<i64>,
}

impl Read {
    fn is_complete(&self) -> bool {
        self.replica.scan.position() >= self.goal
    }

    fn refusal(&self) -> Option<&String> {
        Streak::lasting(&self.refusals, REFUSAL)
    }

    fn damage(&self) -> Option<&String> {
        Streak::lasting(&self.damage, REFUSAL)
    }

    fn open_transaction(&self) -> Option<i64> {
        Streak::lasting(&self.held_at, OPEN_TRANSACTION).copied()
    }

    fn is_pending(&self) -> bool {
        let is_stuck = self.refusal().is_some() || self.damage().is_some() || self.open_transaction().is_some();
        !self.is_complete() && !is_stuck && self.log_start.is_none()
    }

    fn take_in(&mut self, context: &Context, read: FollowerRead) {
        let Replica { scan, newest } = &mut self.replica;
        match read {
            FollowerRead::Records(records) => {
                self.is_damage_certain = true;
                for record in records.iter().take_while(|record| record.offset < self.goal) {
                    observe(scan, record);
                    if context.plan.model().is_some() {
                        newest.observe(&context.author, record.offset, record.key, record.value);
                    }
                }
            }
            FollowerRead::Damaged(batch) if batch.offsets.start < self.goal => {
                scan.observe_unreadable(batch.offsets.clone(), batch.broker, &batch.problem);
            }
            FollowerRead::Damaged(_) => {}
            FollowerRead::Position { offset, high_watermark, stable_offset } => {
                scan.reach(offset.min(self.goal));
                (self.refusals, self.damage) = (None, None);
                let is_held =
                    context.plan.audit_isolation() == Isolation::Committed && (0..=offset).contains(&stable_offset);
                if is_held && offset < self.goal && high_watermark >= self.leaders_end {
                    Streak::extend(&mut self.held_at, stable_offset);
                } else {
                    self.held_at = None;
                }
            }
            FollowerRead::LogStart(start) => self.log_start = Some(start),
            FollowerRead::Corrupt(words) => {
                self.is_damage_certain = true;
                Streak::extend(&mut self.damage, words);
            }
            FollowerRead::Failed(words) => Streak::extend(&mut self.damage, words),
            FollowerRead::Refused(words) => Streak::extend(&mut self.refusals, words),
        }
    }
}

#[derive(Default)]
struct Broker {
    reader: Option<FollowerReader>,
    /// By partition: those for which it was an in-sync follower at the last look.
    reads: BTreeMap<i32, Read>,
}

impl Broker {
    fn positions(&self) -> BTreeMap<i32, i64> {
        let pending = self.reads.iter().filter(|(_, read)| read.is_pending());
        pending.map(|(&partition, read)| (partition, read.replica.scan.position())).collect()
    }

    /// Reads for one round. A broker that cannot be reached is tried again until it leaves the ISR.
    fn read(&mut self, context: &Context, topic: &Topic, broker: (i32, &str), should_stop: &dyn Fn() -> bool) {
        let round = Patience::new(ROUND);
        while !round.is_over() && !should_stop() && !self.positions().is_empty() {
            let reader = match self.reader.take() {
                Some(reader) => Ok(Some(reader)),
                None => FollowerReader::open(&topic.cluster, broker, &topic.name, context.plan.audit_isolation()),
            };
            let Ok(reader) = reader else {
                thread::sleep(POLL * 10);
                continue;
            };
            let polled = reader.ok_or(io::Error::other("its Kafka version is too old")).and_then(|mut reader| {
                reader.poll(self.positions(), POLL, &mut |partition, answer| {
                    self.reads.get_mut(&partition).into_iter().for_each(|read| read.take_in(context, answer.clone()));
                })?;
                Ok(reader)
            });
            match polled {
                Ok(reader) => self.reader = Some(reader),
                // It accepts the connection and then drops it.
                Err(error) => {
                    let words = topic.cluster.access.scrub(&error.to_string());
                    let pending = self.reads.values_mut().filter(|read| read.is_pending());
                    pending.for_each(|read| Streak::extend(&mut read.refusals, words.clone()));
                    thread::sleep(POLL * 5);
                }
            }
        }
    }
}

/// What the leader's read has come to, for each partition of the topic.
pub struct LeaderReads<'r> {
    pub scans: &'r mut [Scan],
    pub newest: &'r [NewestValues],
    /// The broker that served the whole of it, if one did.
    pub brokers: &'r [Option<i32>],
}

pub struct Followers<'a> {
    shared: Shared<'a>,
    brokers: BTreeMap<i32, Broker>,
}

impl<'a> Followers<'a> {
    pub fn new(shared: Shared<'a>) -> Self {
        Self { shared, brokers: BTreeMap::new() }
    }

    /// The leader's log was truncated, so its followers' logs are read again too.
    pub fn forget(&mut self, partition: i32) {
        self.brokers.values_mut().for_each(|broker| drop(broker.reads.remove(&partition)));
    }

    /// Reads until every in-sync follower has caught up with the leader's read or refused, or `stop` is raised.
    pub fn read(&mut self, admin: &mut Admin, leaders: &LeaderReads, stop: Option<&AtomicBool>) -> Result<(), Cause> {
        let (context, topic) = (self.shared.context, &self.shared.site.topic);
        let should_stop = || stop.is_some_and(|stop| stop.load(Relaxed));
        let mut patience = Patience::new(OUTAGE_PATIENCE);
        for broker in self.brokers.values_mut() {
            broker.reader = None;
            for read in broker.reads.values_mut() {
                read.refusals.take_if(|refusals| stop.is_none() || refusals.last.elapsed() > REFUSAL_MEMORY);
                read.damage.take_if(|_| !read.is_damage_certain);
            }
        }
        while !should_stop() {
            self.follow_isr(admin, leaders)?;
            let pending = self.reads().filter(|(.., read)| read.is_pending());
            let Some((broker, partition, _)) = pending.clone().next() else { break };
            let doing = format!("the audit was reading follower {broker} of partition {partition}");
            context.go_on(&doing)?;
            if patience.is_over_at(pending.map(|(.., read)| read.replica.scan.position() as u64 + 1).sum()) {
                return Err(LIMIT.0.because(context.explain(format!("gave up while {doing}"))));
            }

            let addresses = context.ask(admin.at(&topic.cluster), LIMIT, "list the brokers", |admin, wait| {
                admin.advertised(&topic.name, wait)
            })?;
            let addresses = BTreeMap::from_iter(addresses);
            let busy = self.brokers.iter_mut().filter(|(_, broker)| !broker.positions().is_empty());
            let mut busy: Vec<_> = busy.filter_map(|(id, broker)| Some((*id, addresses.get(id)?, broker))).collect();
            if stop.is_none() {
                context.control.show(Reason::Auditing, format!("reading {}", counted(busy.len() as u64, "follower")));
            }
            if busy.is_empty() {
                thread::sleep(POLL * 10);
            }
            for some in busy.chunks_mut(BROKERS_AT_ONCE) {
                thread::scope(|scope| {
                    for (id, address, broker) in some {
                        let should_stop = || should_stop() || context.control.stopped().is_some();
                        let read = move || broker.read(context, topic, (*id, address), &should_stop);
                        threads::spawn(scope, "audit", context.control, read);
                    }
                });
            }
            self.pass_log_starts(admin)?;
        }
        let unexplained = self.reads().filter(|(.., read)| !read.is_damage_certain && stop.is_none());
        match unexplained.filter_map(|(broker, partition, read)| Some((broker, partition, read.damage()?))).next() {
            Some((broker, partition, problem)) => Err(LIMIT.0.because(format!(
                "follower {broker} serves nothing of partition {partition} ({problem}): look at its log, or set \
                 spec.audit.replicas to Leader if this service allows no reads from followers"
            ))),
            None => Ok(()),
        }
    }

    fn reads(&self) -> impl Iterator<Item = (i32, i32, &Read)> + Clone {
        self.brokers
            .iter()
            .flat_map(|(&id, broker)| broker.reads.iter().map(move |(&partition, read)| (id, partition, read)))
    }

    /// Starts a read of each replica that has joined the ISR, and drops the read of each that has left.
    fn follow_isr(&mut self, admin: &mut Admin, leaders: &LeaderReads) -> Result<(), Cause> {
        let Shared { context, site, ledger, .. } = self.shared;
        let (topic, mut wanted) = (&site.topic, BTreeSet::new());
        let facts = topic.describe(context, admin, LIMIT)?;
        for (partition, facts) in (0..).zip(&facts.partitions).filter(|(partition, _)| site.read.contains(partition)) {
            let followers = facts.in_sync.iter().filter(|&&broker| Some(broker) != leaders.brokers[partition as usize]);
            wanted.extend(followers.map(|&broker| (broker, partition)));
        }
        for (&id, broker) in &mut self.brokers {
            broker.reads.retain(|&partition, _| wanted.contains(&(id, partition)));
        }
        let is_behind = |&(broker, partition): &(i32, i32)| {
            let read = self.brokers.get(&broker).and_then(|broker| broker.reads.get(&partition));
            read.is_none_or(|read| read.goal != leaders.scans[partition as usize].position())
        };
        let behind: Vec<_> = wanted.into_iter().filter(is_behind).collect();
        if behind.is_empty() {
            return Ok(());
        }
        let ends = topic.edges(context, admin, OffsetSpec::HighWatermark, LIMIT)?;
        for (broker, partition) in behind {
            let (goal, leaders_end) = (leaders.scans[partition as usize].position(), ends[partition as usize]);
            let read = self.brokers.entry(broker).or_default().reads.entry(partition).or_insert_with(|| {
                let from = site.first_offset(ledger, partition).min(goal);
                let scan = Scan::new(context.expected_author(), from, Bounds::shared_by(site.read.len()));
                let replica = Replica { scan, newest: NewestValues::default() };
                Read {
                    replica,
                    goal,
                    leaders_end,
                    refusals: None,
                    damage: None,
                    is_damage_certain: false,
                    held_at: None,
                    log_start: None,
                }
            });
            (read.goal, read.leaders_end, read.held_at) = (goal, leaders_end, None);
        }
        Ok(())
    }

    /// Moves each read whose position is below its follower's log start up to that start.
    fn pass_log_starts(&mut self, admin: &mut Admin) -> Result<(), Cause> {
        let Shared { context, site: super::site::Site { topic, .. }, ledger, .. } = self.shared;
        if self.reads().all(|(.., read)| read.log_start.is_none()) {
            return Ok(());
        }
        topic.look(context, admin);
        let (starts, ends) = (
            topic.edges(context, admin, OffsetSpec::Earliest, LIMIT)?,
            topic.edges(context, admin, OffsetSpec::HighWatermark, LIMIT)?,
        );
        for (&partition, read) in self.brokers.values_mut().flat_map(|broker| &mut broker.reads) {
            let (Some(start), index) = (read.log_start.take(), partition as usize) else { continue };
            if start <= starts[index] || expiry::is_explained(context, topic, ledger, partition, start..ends[index]) {
                read.replica.scan.expire_below(start);
            } else {
                read.replica.scan.delete_below(start);
            }
        }
        Ok(())
    }

    /// Compares each follower with its leader as far as it was read, or in a compacted topic if it was read to the end.
    /// Also returns whether any read has overflowed.
    pub fn violations(&mut self, leaders: &mut LeaderReads) -> (Vec<Violation>, bool) {
        let (ledger, shadow) = (self.shared.ledger.lock().unwrap(), self.shared.shadow.map(|it| it.lock().unwrap()));
        let (mut violations, mut has_overflowed) = (Vec::new(), false);
        for (&broker, Broker { reads, .. }) in &mut self.brokers {
            for (&partition, read) in reads {
                let (scan, newest) = (&mut leaders.scans[partition as usize], &leaders.newest[partition as usize]);
                if let Some(offset) = read.open_transaction() {
                    violations.push(replicas::open_transaction((partition, broker), offset));
                } else if let Some(problem) = read.damage().filter(|_| read.is_damage_certain) {
                    violations.push(replicas::unreadable((partition, broker), read.replica.scan.position(), problem));
                } else if replicas::has_overflowed(scan, &read.replica) {
                    has_overflowed = true;
                } else if shadow.is_none() || read.is_complete() && read.goal == scan.position() {
                    let place = (partition, broker);
                    violations.extend(replicas::compare(
                        &ledger,
                        shadow.as_deref(),
                        place,
                        (scan, newest),
                        &mut read.replica,
                    ));
                }
            }
        }
        (violations, has_overflowed)
    }

    /// The fewest replicas of any partition that were read to the end.
    pub fn replicas_read(&self, leaders: &[Option<i32>]) -> usize {
        let read_of = |partition: i32| {
            let reads = self.brokers.values().filter_map(|broker| broker.reads.get(&partition));
            let leader = usize::from(leaders[partition as usize].is_some());
            (leader + reads.filter(|read| read.is_complete()).count()).max(1)
        };
        self.shared.site.read.clone().map(read_of).min().unwrap_or(0)
    }

    pub fn not_ruled_out(&self) -> Option<String> {
        let (broker, words) = self.reads().find_map(|(broker, _, read)| Some((broker, read.refusal()?)))?;
        Some(format!(
            "a follower that differs from its leader, since broker {broker} refuses reads as a follower ({words})"
        ))
    }
}
