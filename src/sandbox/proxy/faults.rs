//! Where each endpoint leads, which faults are in force, and what they have done to the frames.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    time::{Duration, Instant},
};

use crate::{
    api::{
        Direction, Peer, RequestKind,
        network::{AgentReport, AgentStage, ReportSource},
    },
    plan::disruptions::{Impairment, NetworkFault},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Listener {
    Client,
    /// The inter-broker listener.
    Broker,
    Controller,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    pub node: i32,
    pub listener: Listener,
}

/// One direction of a connection. Each end is a node, or `None` for a client.
#[derive(Clone, Copy)]
pub struct Link {
    pub from: Option<i32>,
    pub to: Option<i32>,
}

/// An injection's number, and its target.
type FaultId = (usize, i32);

struct Fault {
    plan: NetworkFault,
    began: Instant,
    report: AgentReport,
}

#[derive(Default)]
pub struct Hold {
    pub kind: Option<RequestKind>,
    /// Changes whenever the held requests are let go.
    pub generation: u64,
    pub has_request: bool,
}

#[derive(Default)]
pub struct State {
    pub routes: BTreeMap<Endpoint, Option<SocketAddr>>,
    pub disconnected: BTreeSet<i32>,
    pub hold: Hold,
    in_force: BTreeMap<FaultId, Fault>,
    ended: BTreeMap<FaultId, AgentReport>,
}

/// The delays that apply to one frame.
pub type Delays = Vec<(FaultId, Duration)>;

impl State {
    pub fn disturb(&mut self, number: usize, node: i32, plan: NetworkFault) {
        let report = AgentReport { source: ReportSource::Proxy, stage: AgentStage::InForce, ..AgentReport::default() };
        self.in_force.insert((number, node), Fault { plan, began: Instant::now(), report });
    }

    pub fn heal(&mut self, number: usize, node: i32) {
        if let Some(report) = self.report(number, node) {
            self.in_force.remove(&(number, node));
            self.ended.insert((number, node), AgentReport { stage: AgentStage::Ended, ..report });
        }
    }

    pub fn report(&self, number: usize, node: i32) -> Option<AgentReport> {
        match self.in_force.get(&(number, node)) {
            Some(fault) => Some(AgentReport { lasted: fault.began.elapsed(), ..fault.report.clone() }),
            None => self.ended.get(&(number, node)).cloned(),
        }
    }

    pub fn hold_requests(&mut self, kind: Option<RequestKind>) {
        self.hold = Hold { kind, generation: self.hold.generation + 1, has_request: false };
    }

    pub fn is_disconnected(&self, link: Link) -> bool {
        [link.from, link.to].into_iter().flatten().any(|node| self.disconnected.contains(&node))
    }

    pub fn is_cut(&self, link: Link) -> bool {
        self.selecting(link).any(|(id, _)| self.in_force[&id].plan.impairment == Impairment::Cut)
    }

    /// Counts a frame that has arrived on the link.
    pub fn count(&mut self, link: Link) -> Delays {
        let mut delays = Delays::new();
        for (id, peer) in self.selecting(link).collect::<Vec<_>>() {
            let Fault { plan, report, .. } = self.in_force.get_mut(&id).expect("the fault was just listed");
            report.selected += 1;
            *report.with_data.entry(peer).or_default() += 1;
            match plan.impairment {
                Impairment::Delay(delay) => delays.push((id, delay)),
                Impairment::Cut | Impairment::Drop { .. } => report.dropped += 1,
            }
        }
        delays
    }

    /// The frame has waited for its delays, and `overrun` longer.
    pub fn count_delayed(&mut self, delays: &Delays, overrun: Duration) {
        for (id, delay) in delays {
            if let Some(Fault { report, .. }) = self.in_force.get_mut(id) {
                report.delayed += 1;
                report.total_delay += *delay + overrun;
            }
        }
    }

    /// The faults that apply to the link, each with the role of its target's peer.
    fn selecting(&self, link: Link) -> impl Iterator<Item = (FaultId, Peer)> {
        self.in_force.iter().filter_map(move |(&id, fault)| {
            let target = Some(id.1);
            let (peer, direction) = match (link.from == target, link.to == target) {
                (true, false) => (self.role(link.to), Direction::Out),
                (false, true) => (self.role(link.from), Direction::In),
                _ => return None,
            };
            let applies = fault.plan.from.has(peer) && [Direction::Both, direction].contains(&fault.plan.direction);
            applies.then_some((id, peer))
        })
    }

    fn role(&self, end: Option<i32>) -> Peer {
        match end {
            None => Peer::Clients,
            Some(node) if self.routes.contains_key(&Endpoint { node, listener: Listener::Controller }) => {
                Peer::Controllers
            }
            Some(_) => Peer::Brokers,
        }
    }
}
