//! The audit's read of one follower's replica of one partition: how far it has come, or why it is stuck.

use std::time::Duration;

use crate::{
    check::{Scan, replicas::Replica, shadow::NewestValues},
    engine::{consume::partitions::observe, context::Context},
    kafka::ReplicaRead,
    plan::Isolation,
};

/// A broker that is restarting or being reassigned refuses too, so a refusal must last and repeat.
const LASTING_REFUSAL: Lasting = Lasting { time: Duration::from_secs(3), responses: 10 };
/// How long a follower's last stable offset may stay behind once it has the whole log.
const LASTING_TRANSACTION: Lasting = Lasting { time: Duration::from_secs(5), responses: 10 };
/// During the load, a follower that refused is asked again after this long. The last read always asks again.
const REFUSAL_MEMORY: Duration = Duration::from_secs(60);

struct Lasting {
    time: Duration,
    responses: u32,
}

/// The same kind of response, several times in a row.
struct Streak<T> {
    latest: T,
    first_at: Duration,
    last_at: Duration,
    responses: u32,
}

impl<T> Streak<T> {
    fn extend(streak: &mut Option<Self>, latest: T, now: Duration) {
        let (first_at, responses) = streak.as_ref().map_or((now, 0), |streak| (streak.first_at, streak.responses));
        *streak = Some(Self { latest, first_at, last_at: now, responses: responses + 1 });
    }

    fn lasting(streak: &Option<Self>, least: Lasting) -> Option<&T> {
        let streak = streak.as_ref()?;
        (streak.responses >= least.responses && streak.last_at - streak.first_at >= least.time)
            .then_some(&streak.latest)
    }
}

pub struct ReplicaScan {
    pub replica: Replica,
    /// Where the read of the leader stands.
    goal: i64,
    leaders_high_watermark: i64,
    refusals: Option<Streak<String>>,
    /// Failures to serve the log at the read's position.
    failures: Option<Streak<String>>,
    has_served_records: bool,
    has_reported_corruption: bool,
    /// The offset at which a transaction is open on this follower and not on the leader.
    blocked_at: Option<Streak<i64>>,
    /// The follower's log starts here, above the read's position.
    pub log_start: Option<i64>,
}

impl ReplicaScan {
    pub fn new(scan: Scan) -> Self {
        Self {
            goal: scan.position(),
            leaders_high_watermark: scan.position(),
            replica: Replica { scan, newest: NewestValues::default() },
            refusals: None,
            failures: None,
            has_served_records: false,
            has_reported_corruption: false,
            blocked_at: None,
            log_start: None,
        }
    }

    pub fn position(&self) -> i64 {
        self.replica.scan.position()
    }

    pub fn goal(&self) -> i64 {
        self.goal
    }

    pub fn set_goal(&mut self, goal: i64, leaders_high_watermark: i64) {
        self.goal = goal;
        self.leaders_high_watermark = leaders_high_watermark;
        self.blocked_at = None;
    }

    pub fn is_complete(&self) -> bool {
        self.position() >= self.goal
    }

    pub fn is_pending(&self) -> bool {
        let is_stuck = self.refusal().is_some() || self.failure().is_some() || self.open_transaction().is_some();
        !self.is_complete() && !is_stuck && self.log_start.is_none()
    }

    pub fn refusal(&self) -> Option<&String> {
        Streak::lasting(&self.refusals, LASTING_REFUSAL)
    }

    pub fn failure(&self) -> Option<&String> {
        Streak::lasting(&self.failures, LASTING_REFUSAL)
    }

    /// A follower that has never served a record may fail only because its service allows no reads from followers.
    pub fn failure_proves_damage(&self) -> bool {
        self.has_served_records || self.has_reported_corruption
    }

    pub fn open_transaction(&self) -> Option<i64> {
        Streak::lasting(&self.blocked_at, LASTING_TRANSACTION).copied()
    }

    /// Forgets what may have been temporary, so that the follower is asked again.
    pub fn resume(&mut self, now: Duration, is_last_read: bool) {
        self.refusals.take_if(|refusals| is_last_read || now - refusals.last_at > REFUSAL_MEMORY);
        if !self.failure_proves_damage() {
            self.failures = None;
        }
    }

    pub fn receive(&mut self, context: &Context, read: ReplicaRead) {
        let Replica { scan, newest } = &mut self.replica;
        let now = context.clock.now();
        match read {
            ReplicaRead::Records(records) => {
                self.has_served_records = true;
                let is_keyed = context.plan.model().is_some();
                for record in records.iter().take_while(|record| record.offset < self.goal) {
                    observe(scan, record);
                    if is_keyed {
                        newest.observe(&context.identity, record.offset, record.key, record.value);
                    }
                }
            }
            ReplicaRead::Damaged(batch) if batch.offsets.start < self.goal => {
                scan.observe_unreadable(batch.offsets.clone(), batch.broker, &batch.problem);
            }
            ReplicaRead::Damaged(_) => {}
            ReplicaRead::Position { offset, high_watermark, stable_offset } => {
                scan.reach(offset.min(self.goal));
                self.refusals = None;
                self.failures = None;
                let is_blocked =
                    context.plan.audit_isolation() == Isolation::Committed && (0..=offset).contains(&stable_offset);
                if is_blocked && offset < self.goal && high_watermark >= self.leaders_high_watermark {
                    Streak::extend(&mut self.blocked_at, stable_offset, now);
                } else {
                    self.blocked_at = None;
                }
            }
            ReplicaRead::LogStart(start) => self.log_start = Some(start),
            ReplicaRead::Corrupt(message) => {
                self.has_reported_corruption = true;
                Streak::extend(&mut self.failures, message, now);
            }
            ReplicaRead::Failed(message) => Streak::extend(&mut self.failures, message, now),
            ReplicaRead::Refused(message) => Streak::extend(&mut self.refusals, message, now),
        }
    }
}
