//! One producer's `DelayedRequest` faults: holds each request back, and delivers it at the moment when it can do most harm.
//!
//! A fault has fired only once the broker has responded to the held request.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use crate::{
    api::Operation,
    engine::{context::Context, faults::Faults},
    kafka::{HeldRequest, Hold, Overtaking, Request, RequestGate},
    plan::{
        faults::{InjectionPoint, ScheduledFault},
        sweep::Actor,
    },
};

/// A broker recognises a copy of only the last five batches of a producer in a partition.
const LATER_CHUNKS: u32 = 10;

/// When a held request is delivered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    /// For a commit.
    BeforeAbort,
    /// For an abort: in a transaction that is meant to commit, and that has acknowledged records.
    MidTransaction,
    /// For a produce in a transaction.
    AfterTransaction,
    /// For any other produce: after [`LATER_CHUNKS`] more chunks to this partition, or at the end of the load.
    AfterLaterBatches { partition: i32 },
}

impl Moment {
    fn describe(self) -> &'static str {
        match self {
            Self::BeforeAbort => "just before a later abort",
            Self::MidTransaction => "in the middle of a later transaction",
            Self::AfterTransaction => "after its transaction had ended",
            Self::AfterLaterBatches { .. } => "after later batches",
        }
    }
}

pub struct Delays {
    faults: Arc<Faults>,
    actor: Actor,
    /// Whether the client can send a request before it has the response to the one before.
    pipelines_requests: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    armed: Option<Armed>,
    held: Vec<Delayed>,
}

/// The fault of the operation that is under way.
struct Armed {
    fault: ScheduledFault,
    moment: Moment,
    /// When its request was held, if it was.
    held_at: Option<Duration>,
}

struct Delayed {
    fault: ScheduledFault,
    moment: Moment,
    request: Box<dyn HeldRequest>,
    later_chunks: u32,
}

impl Delays {
    pub fn new(context: &Context, actor: Actor) -> Arc<Self> {
        let max_in_flight = context.plan.producer.properties.number("max.in.flight.requests.per.connection");
        Arc::new(Self {
            faults: context.faults.clone(),
            actor,
            pipelines_requests: max_in_flight != Some(1),
            state: Mutex::default(),
        })
    }

    /// Holds the next request of the fault's operation until `moment`.
    pub fn arm(&self, fault: ScheduledFault, moment: Moment) {
        self.state.lock().unwrap().armed = Some(Armed { fault, moment, held_at: None });
    }

    /// The operation is over, so no more of its requests are held or lost.
    pub fn disarm(&self) {
        self.state.lock().unwrap().armed = None;
    }

    /// Whether a fault is armed, and the client has not sent its request yet.
    pub fn awaits_request(&self) -> bool {
        self.state.lock().unwrap().armed.as_ref().is_some_and(|armed| armed.held_at.is_none())
    }

    /// Whether a held request waits for the client to send another.
    pub fn awaits_overtaking(&self) -> bool {
        self.state.lock().unwrap().held.iter().any(|delayed| delayed.request.overtaking() == Overtaking::Awaited)
    }

    pub fn has_request_for(&self, moment: Moment) -> bool {
        self.state.lock().unwrap().held.iter().any(|delayed| delayed.moment == moment)
    }

    /// Counts a chunk that is about to be sent. Returns whether a held request has waited for enough of them.
    pub fn is_due_before_chunk(&self, partition: i32) -> bool {
        let mut is_due = false;
        for delayed in &mut self.state.lock().unwrap().held {
            if delayed.moment == (Moment::AfterLaterBatches { partition }) {
                delayed.later_chunks += 1;
                is_due |= delayed.later_chunks > LATER_CHUNKS;
            }
        }
        is_due
    }

    /// Delivers the requests that wait for this moment. Returns the injection points of those that Kafka responded to.
    pub fn deliver(&self, moment: Moment) -> Vec<InjectionPoint> {
        self.deliver_if(|delayed| delayed.moment == moment)
    }

    /// Delivers the produce requests that have waited for enough chunks.
    pub fn deliver_due_batches(&self) {
        self.deliver_if(|delayed| delayed.later_chunks > LATER_CHUNKS);
    }

    /// Delivers the produce requests that wait for later batches, since none will come.
    pub fn deliver_all_batches(&self) {
        self.deliver_if(|delayed| matches!(delayed.moment, Moment::AfterLaterBatches { .. }));
    }

    fn deliver_if(&self, is_due: impl Fn(&Delayed) -> bool) -> Vec<InjectionPoint> {
        let due: Vec<_> = self.state.lock().unwrap().held.extract_if(.., |delayed| is_due(delayed)).collect();
        due.into_iter().filter_map(|delayed| self.deliver_one(delayed)).collect()
    }

    fn deliver_one(&self, Delayed { fault, moment, request, .. }: Delayed) -> Option<InjectionPoint> {
        let was_overtaken = request.overtaking() == Overtaking::Happened;
        if fault.is_overtaken && !was_overtaken && self.pipelines_requests {
            self.faults.note_delay(fault.point, "held its request, but the client sent none in time to overtake it");
            return None;
        }
        if !request.deliver() {
            self.faults.note_delay(fault.point, "held its request, but the broker did not respond to it afterwards");
            return None;
        }
        let held = if was_overtaken { "held its request, let the next one overtake it," } else { "held its request" };
        self.faults.note_delay(fault.point, &format!("{held} and delivered it {}", moment.describe()));
        self.faults.fired(self.actor, &fault);
        Some(fault.point)
    }
}

impl RequestGate for Delays {
    fn leaving(&self, request: Request, hold: &mut dyn FnMut(Hold) -> Box<dyn HeldRequest>) {
        let State { armed: Some(Armed { fault, moment, held_at }), held } = &mut *self.state.lock().unwrap() else {
            return;
        };
        let wanted =
            if fault.point.operation == Operation::Produce { Request::Produce } else { Request::EndTransaction };
        if request != wanted {
            return;
        }
        let now = self.faults.clock.now();
        match *held_at {
            None => {
                *held_at = Some(now);
                let request = hold(if fault.is_overtaken { Hold::UntilOvertaken } else { Hold::AndDisconnect });
                held.push(Delayed { fault: fault.clone(), moment: *moment, request, later_chunks: 0 });
                let note = format!("held its request to deliver it {}, but the load ended first", moment.describe());
                self.faults.note_delay(fault.point, &note);
            }
            // A retry within the fault's duration is lost.
            Some(since) if fault.length.is_some_and(|length| now - since < length) => drop(hold(Hold::AndDisconnect)),
            Some(_) => {}
        }
    }
}
