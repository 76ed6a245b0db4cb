//! The backend for a sandbox's disruptions. It owns the nodes, so nothing is refused for safety's sake.

use std::{
    sync::{Arc, Mutex, mpsc},
    thread::{Scope, ScopedJoinHandle},
};

use super::{
    cluster::Cluster,
    faults::{Faults, ends_process},
    injection::{NodeInjection, Progress},
};
use crate::{
    api::{
        CommandRun, RequestKind, TargetBroker,
        network::AgentReport,
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    command::Executors,
    disruption::{AgentState, Backend, Effect, Limits, Operation, Restart, TargetState},
    engine::{ProbeThread, disruptions::LocalBackend},
    plan::disruptions::Disruption,
};

pub struct SandboxBackend<'scope, 'env> {
    cluster: &'env Cluster,
    steps: &'env [Disruption],
    threads: &'scope Scope<'scope, 'env>,
    probe: ProbeThread,
    injections: Vec<Injected<'scope>>,
    executors: Executors,
    held_request: Option<RequestKind>,
    is_holding_request: bool,
}

/// This side of a [`NodeInjection`].
struct Injected<'scope> {
    number: usize,
    node: i32,
    operation: Operation,
    thread: ScopedJoinHandle<'scope, ()>,
    undo: Option<mpsc::Sender<()>>,
    latest: Arc<Mutex<Progress>>,
    /// These three are as of the last observation.
    is_in_force: bool,
    progress: Progress,
    network: Option<AgentReport>,
}

impl<'scope, 'env> SandboxBackend<'scope, 'env> {
    pub fn new(
        cluster: &'env Cluster,
        steps: &'env [Disruption],
        probe: ProbeThread,
        threads: &'scope Scope<'scope, 'env>,
    ) -> Self {
        Self {
            cluster,
            steps,
            threads,
            probe,
            injections: Vec::new(),
            executors: Executors::default(),
            held_request: None,
            is_holding_request: false,
        }
    }

    fn find(&self, number: usize, target: &TargetBroker) -> Option<&Injected<'scope>> {
        self.injections.iter().find(|injected| injected.number == number && injected.node == target.broker)
    }

    /// The injections that end the node's process, in order: the first ends its first process.
    fn stops(&self, node: i32) -> impl Iterator<Item = &Injected<'scope>> {
        self.injections.iter().filter(move |injected| injected.node == node && ends_process(injected.operation))
    }

    fn faults(&self) -> Faults {
        let in_force = self.injections.iter().filter(|injected| injected.is_in_force);
        Faults {
            nodes: self.cluster.nodes(),
            in_force: in_force.map(|injected| (injected.node, injected.operation)).collect(),
        }
    }

    fn inject(&mut self, number: usize, step: usize, operation: Operation, target: &TargetBroker) {
        if operation == Operation::Command {
            if let Some(node) = self.probe.last().and_then(|snapshot| snapshot.node(target.broker)) {
                self.executors.start(number, &self.steps[step], node, self.cluster.pid(node.id));
            }
            return;
        }
        let (undo, undone) = mpsc::channel();
        let latest = Arc::<Mutex<Progress>>::default();
        let injection = NodeInjection {
            cluster: self.cluster,
            number,
            step: &self.steps[step],
            node: target.broker,
            is_controller: target.controller_only.is_some(),
            is_paused: self.faults().is_paused(target.broker),
            last_stop: self.stops(target.broker).filter_map(|stop| stop.progress.stopped_at).max(),
            progress: latest.clone(),
            undo: undone,
        };
        self.injections.push(Injected {
            number,
            node: target.broker,
            operation,
            thread: self.threads.spawn(move || injection.run(operation)),
            undo: Some(undo),
            latest,
            is_in_force: true,
            progress: Progress::default(),
            network: None,
        });
    }

    fn hold_requests(&mut self, kind: Option<RequestKind>) {
        if std::mem::replace(&mut self.held_request, kind) != kind {
            self.cluster.proxy().hold_requests(kind);
        }
    }
}

impl Backend for SandboxBackend<'_, '_> {
    fn limits(&self) -> Limits<'_> {
        Limits {
            cluster: "the sandbox",
            max_brokers: usize::MAX,
            allow_outage: true,
            max_brokers_name: "",
            allow_outage_advice: "",
        }
    }

    fn is_disposable(&self) -> bool {
        true
    }

    fn snapshot(&self) -> Result<&ClusterSnapshot, String> {
        self.probe.recent()
    }

    fn identify(&self, broker: &BrokerSnapshot) -> Result<TargetBroker, String> {
        if self.faults().is_down(broker.id) {
            return Err(format!("a held step keeps node {} down", broker.id));
        }
        let start = self.stops(broker.id).count() + 1;
        Ok(TargetBroker {
            broker: broker.id,
            container: start.to_string(),
            out_ms: broker.out_ms,
            ..Default::default()
        })
    }

    fn target_state(&self, target: &TargetBroker) -> TargetState {
        let stop =
            (1..).zip(self.stops(target.broker)).find(|(start, _): &(usize, _)| start.to_string() == target.container);
        stop.map_or(TargetState::Running, |(_, stop)| stop.progress.end.unwrap_or(TargetState::Unknown))
    }

    fn refusal(&self, operation: Operation, target: &TargetBroker) -> Option<String> {
        let needs_process = matches!(operation, Operation::Restart | Operation::Upgrade | Operation::Pause(_));
        (needs_process && self.faults().is_paused(target.broker))
            .then(|| format!("a held step has paused {}", target.name()))
    }

    fn can_notice(&self, target: &TargetBroker) -> bool {
        self.faults().can_notice(target.broker)
    }

    fn is_holding(&self, number: usize, target: &TargetBroker) -> bool {
        self.find(number, target).is_some_and(|injected| injected.is_in_force)
            || self.executors.is_running(number, target.broker)
    }

    fn commands(&self, number: usize) -> Vec<CommandRun> {
        self.executors.runs(number)
    }

    fn agent_state(&self, number: usize, target: &TargetBroker) -> AgentState<'_> {
        let report = self.find(number, target).and_then(|injected| injected.network.as_ref());
        report.map_or(AgentState::Starting("the proxy has not begun".into()), AgentState::Begun)
    }

    fn restart(&self, number: usize, target: &TargetBroker) -> Option<&Restart> {
        self.find(number, target)
            .filter(|injected| ends_process(injected.operation))
            .map(|injected| &injected.progress.restart)
    }

    fn is_holding_request(&self) -> bool {
        self.is_holding_request
    }
}

impl LocalBackend for SandboxBackend<'_, '_> {
    fn observe(&mut self) {
        self.probe.observe();
        self.executors.observe();
        self.is_holding_request = self.cluster.proxy().is_holding_request();
        for injected in self.injections.iter_mut().filter(|injected| injected.is_in_force) {
            injected.is_in_force = !injected.thread.is_finished();
            injected.progress = injected.latest.lock().unwrap().clone();
            injected.network = self.cluster.proxy().report(injected.number, injected.node);
        }
        for index in 0..self.injections.len() {
            let Injected { node, is_in_force, ref progress, .. } = self.injections[index];
            let is_blocked = is_in_force && progress.is_starting && self.faults().is_cut_off_from_quorum(node);
            self.injections[index].progress.restart.is_blocked = is_blocked;
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Inject { number, step, operation, targets, .. } => {
                targets.iter().for_each(|target| self.inject(number, step, operation, target));
            }
            Effect::Undo { number, .. } => {
                let undone = self.injections.iter_mut().filter(|injected| injected.number == number);
                undone.for_each(|injected| injected.undo = None);
                self.executors.undo(number);
            }
            Effect::HoldRequest(kind) => self.hold_requests(Some(kind)),
            Effect::ReleaseRequest => self.hold_requests(None),
            Effect::Mark(_) | Effect::Withdraw { .. } => {}
        }
    }

    /// Only a run that was stopped leaves anything in force, and its sandbox is about to be removed.
    fn await_undone(&mut self) {
        self.executors.await_end();
        self.observe();
        self.hold_requests(None);
        for injected in self.injections.iter_mut().filter(|injected| injected.is_in_force) {
            self.cluster.stop_starting();
            injected.undo = None;
            if ends_process(injected.operation) {
                self.cluster.kill(injected.node);
            }
        }
    }
}
