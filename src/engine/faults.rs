//! Injects the planned faults on the client's connections, and records those that really fired.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use crate::{
    api::FiredFault,
    clock::Clock,
    judge::{DelayNote, FAULT_LOG_LIMIT, FaultEvidence},
    kafka::{Request, RequestInterceptor},
    plan::{
        faults::{FaultPlan, InjectionPoint, ScheduledFault},
        sweep::{Actor, TraceEvent},
    },
};

/// A fault sweep refuses a load long before its trace is this long.
const TRACE_LIMIT: usize = 2_000;

#[derive(Debug)]
pub struct Faults {
    pub plan: FaultPlan,
    pub seed: u32,
    pub clock: Arc<dyn Clock>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    evidence: FaultEvidence,
    /// How many entries of the log have been announced.
    announced: usize,
    read_outages: Vec<ReadOutage>,
}

/// A `ReadError` that is in force.
#[derive(Debug)]
struct ReadOutage {
    actor: Actor,
    fault: ScheduledFault,
    /// Empty means all.
    brokers: Vec<i32>,
    /// The time of its first failed fetch, from which its length counts.
    since: Option<Duration>,
}

impl ReadOutage {
    fn applies_to(&self, broker: i32) -> bool {
        self.brokers.is_empty() || self.brokers.contains(&broker)
    }

    fn is_over(&self, now: Duration) -> bool {
        self.since.zip(self.fault.length).is_some_and(|(since, length)| now - since > length)
    }
}

impl Faults {
    pub fn new(plan: FaultPlan, seed: u32, clock: Arc<dyn Clock>) -> Arc<Self> {
        let evidence = FaultEvidence { seed, ..FaultEvidence::default() };
        Arc::new(Self { plan, seed, clock, state: Mutex::new(State { evidence, ..State::default() }) })
    }

    /// With the same seed, and nothing fired yet.
    pub fn with_plan(&self, plan: FaultPlan) -> Arc<Self> {
        Self::new(plan, self.seed, self.clock.clone())
    }

    /// An operation begins. Returns the fault that is planned for it.
    pub fn begin(&self, actor: Actor, point: InjectionPoint) -> Option<ScheduledFault> {
        if self.plan.is_empty() {
            return None;
        }
        self.trace(&mut self.state.lock().unwrap().evidence, actor, TraceEvent::Began(point));
        self.plan.at(self.seed, point)
    }

    /// The fault has taken effect.
    pub fn fired(&self, actor: Actor, fault: &ScheduledFault) {
        self.record(&mut self.state.lock().unwrap().evidence, actor, fault);
    }

    /// Notes what the `DelayedRequest` at this point has done so far.
    pub fn note_delay(&self, point: InjectionPoint, done: &str) {
        let delays = &mut self.state.lock().unwrap().evidence.delays;
        delays.retain(|delay| delay.point != point);
        delays.push(DelayNote { point, done: done.to_owned(), effect: None });
    }

    /// Notes how the transaction ended into which these points' requests were delivered.
    pub fn note_delay_effect(&self, points: &[InjectionPoint], effect: &str) {
        for delay in &mut self.state.lock().unwrap().evidence.delays {
            if points.contains(&delay.point) {
                delay.effect = Some(effect.to_owned());
            }
        }
    }

    /// Starts a `ReadError` on a topic whose partitions have these leaders. It fires with the first fetch that it fails.
    pub fn fail_reads(&self, actor: Actor, fault: ScheduledFault, leaders: &[Option<i32>]) {
        const NO_BROKER: i32 = i32::MIN;
        let leader = |&partition: &u32| leaders.get(partition as usize).copied().flatten().unwrap_or(NO_BROKER);
        let brokers = fault.partitions.iter().map(leader).collect();
        self.state.lock().unwrap().read_outages.push(ReadOutage { actor, fault, brokers, since: None });
    }

    /// Whether a `ReadError` is in force, or waits for a fetch to fail.
    pub fn fails_reads(&self) -> bool {
        self.state.lock().unwrap().read_outages.iter().any(|outage| !outage.is_over(self.clock.now()))
    }

    /// Whether this is a fault of `faults.once` that has not fired yet.
    pub fn is_pending(&self, fault: &ScheduledFault) -> bool {
        self.plan.once.contains(fault) && !self.state.lock().unwrap().evidence.fired_once.contains(&fault.point)
    }

    pub fn evidence(&self) -> FaultEvidence {
        self.state.lock().unwrap().evidence.clone()
    }

    pub fn take_unannounced(&self) -> Vec<FiredFault> {
        let State { evidence, announced, .. } = &mut *self.state.lock().unwrap();
        evidence.log[std::mem::replace(announced, evidence.log.len())..].to_vec()
    }

    fn trace(&self, evidence: &mut FaultEvidence, actor: Actor, event: TraceEvent) {
        // Only a fault sweep reads the trace, and its plans have no rates.
        if self.plan.rates.is_empty() && evidence.trace.len() < TRACE_LIMIT {
            evidence.trace.push((actor, event));
        }
    }

    fn record(&self, evidence: &mut FaultEvidence, actor: Actor, fault: &ScheduledFault) {
        evidence.fired += 1;
        self.trace(evidence, actor, TraceEvent::Fired(fault.point));
        if self.plan.once.contains(fault) {
            evidence.fired_once.insert(fault.point);
        } else {
            evidence.has_fired_by_rate = true;
        }
        if evidence.log.len() < FAULT_LOG_LIMIT {
            let InjectionPoint { operation, occurrence } = fault.point;
            evidence.log.push(FiredFault { fault: fault.fault, operation, occurrence, at: self.clock.wall_time() });
        }
    }
}

/// For readers: fails their fetches during a `ReadError`.
impl RequestInterceptor for Faults {
    fn sent(&self, request: Request, broker: i32, disconnect: &dyn Fn() -> bool) {
        let State { evidence, read_outages, .. } = &mut *self.state.lock().unwrap();
        read_outages.retain(|outage| !outage.is_over(self.clock.now()));
        if request != Request::Fetch || !read_outages.iter().any(|outage| outage.applies_to(broker)) || !disconnect() {
            return;
        }
        for outage in read_outages.iter_mut().filter(|outage| outage.applies_to(broker) && outage.since.is_none()) {
            outage.since = Some(self.clock.now());
            self.record(evidence, outage.actor, &outage.fault);
        }
    }
}

/// For one producer: drops the response to its next request of a chosen kind.
#[derive(Debug)]
pub struct DropResponse {
    faults: Arc<Faults>,
    actor: Actor,
    armed: Mutex<Option<(Request, ScheduledFault)>>,
}

impl DropResponse {
    pub fn new(faults: &Arc<Faults>, actor: Actor) -> Arc<Self> {
        Arc::new(Self { faults: faults.clone(), actor, armed: Mutex::default() })
    }

    pub fn arm(&self, request: Request, fault: ScheduledFault) {
        *self.armed.lock().unwrap() = Some((request, fault));
    }

    /// It also waits for a disconnect that is under way.
    pub fn disarm(&self) {
        *self.armed.lock().unwrap() = None;
    }
}

impl RequestInterceptor for DropResponse {
    fn sent(&self, request: Request, _: i32, disconnect: &dyn Fn() -> bool) {
        let mut armed = self.armed.lock().unwrap();
        // If the broker never responded, the fault has not happened, and stays armed for the retry.
        if let Some((_, fault)) = armed.take_if(|(wanted, _)| *wanted == request && disconnect()) {
            self.faults.fired(self.actor, &fault);
        }
    }
}
