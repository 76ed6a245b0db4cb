//! Carries out the fault plan on the wire, and keeps the log of what really fired.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Instant,
};

use jiff::Timestamp;

use super::topic::Topic;
use crate::{
    api::{FaultFigures, FiredFault},
    kafka::{Request, RequestInterceptor},
    plan::{
        faults::{FaultPlan, InjectionPoint, ScheduledFault},
        sweep::{Actor, Mark},
    },
};

pub const LOG_LIMIT: usize = 1_000;
/// A sweep refuses a load long before its trace is this long.
const TRACE_LIMIT: usize = 2_000;

#[derive(Debug)]
pub struct Faults {
    pub plan: FaultPlan,
    pub seed: u32,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    fired: u64,
    log: Vec<FiredFault>,
    announced: usize,
    fired_once: BTreeSet<InjectionPoint>,
    trace: Vec<(Actor, Mark)>,
    outages: Vec<Outage>,
}

#[derive(Debug)]
struct Outage {
    actor: Actor,
    shot: ScheduledFault,
    /// Empty means all.
    brokers: Vec<i32>,
    /// It lasts from its first failed fetch.
    since: Option<Instant>,
}

impl Faults {
    pub fn new(plan: FaultPlan, seed: u32) -> Arc<Self> {
        Arc::new(Self { plan, seed, state: Mutex::default() })
    }

    /// An operation begins. Returns the fault that is to strike it.
    pub fn reach(&self, actor: Actor, point: InjectionPoint) -> Option<ScheduledFault> {
        if self.plan.is_empty() {
            return None;
        }
        self.state.lock().unwrap().mark(actor, Mark::Began(point));
        self.plan.at(self.seed, point)
    }

    /// The fault has taken effect.
    pub fn fired(&self, actor: Actor, shot: &ScheduledFault) {
        self.state.lock().unwrap().fire(actor, shot, &self.plan);
    }

    /// Starts a ReadError. It has fired once a fetch has failed for it.
    pub fn fail_reads(&self, actor: Actor, shot: ScheduledFault, topic: &Topic) {
        let leader = |&partition: &u32| topic.leaders.get(partition as usize).copied().flatten().unwrap_or(i32::MIN);
        let brokers = shot.partitions.iter().map(leader).collect();
        self.state.lock().unwrap().outages.push(Outage { actor, shot, brokers, since: None });
    }

    /// Whether this is a one-shot fault that has not fired yet.
    pub fn awaits(&self, shot: &ScheduledFault) -> bool {
        self.plan.once.contains(shot) && !self.state.lock().unwrap().fired_once.contains(&shot.point)
    }

    pub fn figures(&self) -> FaultFigures {
        let state = self.state.lock().unwrap();
        FaultFigures { seed: self.seed, fired: state.fired, log: state.log.clone(), sweep: None }
    }

    /// Those of the log that are new since the last call.
    pub fn take_news(&self) -> Vec<FiredFault> {
        let State { log, announced, .. } = &mut *self.state.lock().unwrap();
        log[std::mem::replace(announced, log.len())..].to_vec()
    }

    pub fn trace(&self) -> Vec<(Actor, Mark)> {
        self.state.lock().unwrap().trace.clone()
    }

    /// What was asked for and did not happen.
    pub fn unfired(&self) -> Option<String> {
        if let Some(shot) = self.plan.once.iter().find(|shot| self.awaits(shot)) {
            return Some(format!("{shot} never fired"));
        }
        let by_rate = self.state.lock().unwrap().fired - self.plan.once.len() as u64;
        (!self.plan.rates.is_empty() && by_rate == 0).then(|| "no fault fired at these rates".to_owned())
    }
}

impl State {
    fn mark(&mut self, actor: Actor, mark: Mark) {
        if self.trace.len() < TRACE_LIMIT {
            self.trace.push((actor, mark));
        }
    }

    fn fire(&mut self, actor: Actor, shot: &ScheduledFault, plan: &FaultPlan) {
        let InjectionPoint { operation, occurrence } = shot.point;
        self.fired += 1;
        self.mark(actor, Mark::Fired(shot.point));
        if plan.once.contains(shot) {
            self.fired_once.insert(shot.point);
        }
        if self.log.len() < LOG_LIMIT {
            self.log.push(FiredFault { fault: shot.fault, operation, occurrence, at: Timestamp::now() });
        }
    }
}

/// For readers.
impl RequestInterceptor for Faults {
    fn sent(&self, request: Request, broker: i32, cut: &dyn Fn() -> bool) {
        let mut state = self.state.lock().unwrap();
        let is_over = |outage: &Outage| {
            outage.since.zip(outage.shot.length).is_some_and(|(since, length)| since.elapsed() > length)
        };
        state.outages.retain(|outage| !is_over(outage));
        let applies = |outage: &Outage| outage.brokers.is_empty() || outage.brokers.contains(&broker);
        if request != Request::Fetch || !state.outages.iter().any(applies) || !cut() {
            return;
        }
        let fresh = state.outages.iter_mut().filter(|outage| applies(outage) && outage.since.is_none());
        let begin = |outage: &mut Outage| {
            outage.since = Some(Instant::now());
            (outage.actor, outage.shot.clone())
        };
        for (actor, shot) in fresh.map(begin).collect::<Vec<_>>() {
            state.fire(actor, &shot, &self.plan);
        }
    }
}

/// For one producer: throws away the answer to its next request of a kind.
#[derive(Debug)]
pub struct AnswerCut {
    faults: Arc<Faults>,
    actor: Actor,
    armed: Mutex<Option<(Request, ScheduledFault)>>,
}

impl AnswerCut {
    pub fn new(faults: &Arc<Faults>, actor: Actor) -> Arc<Self> {
        Arc::new(Self { faults: faults.clone(), actor, armed: Mutex::default() })
    }

    /// With `None`, it also waits for a cut that is under way.
    pub fn arm(&self, target: Option<(Request, ScheduledFault)>) {
        *self.armed.lock().unwrap() = target;
    }
}

impl RequestInterceptor for AnswerCut {
    fn sent(&self, request: Request, _: i32, cut: &dyn Fn() -> bool) {
        let mut armed = self.armed.lock().unwrap();
        // If the broker never answered, the fault has not happened, and the retry gets it.
        if let Some((_, shot)) = armed.take_if(|(wanted, _)| *wanted == request && cut()) {
            self.faults.fired(self.actor, &shot);
        }
    }
}
