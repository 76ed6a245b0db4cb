//! A small model of Kubernetes. It feeds `decide`, applies the effects, and checks the conditions after every step.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde_json::{Value, from_value, json};

use crate::{
    api::{
        COMMAND_ANNOTATION, Command, Figures, Phase, Progress, Reason, Records, Run, Status, Step, Verdict, Violation,
        events::{self, Body, Event},
    },
    coordinator::wire,
    judge::Evidence,
    operator::{
        SandboxSettings, Settings,
        broker_pods::{BrokerNamespace, BrokerWrite},
        decide::{Effect, decide},
        observe::{Log, Observed, Role, Runner},
        pod_status,
        resources::{metadata::RELEASED_ANNOTATION, pod::CONTAINER},
    },
    plan::tests::spec,
};

pub fn settings() -> Settings {
    let grant = json!({
        "name": "k", "namespace": "kafka", "selector": "app=k", "from": ["n"],
        "cluster": {"bootstrapServers": "k"}, "network": {"controllerPort": 9093},
    });
    let images = [("3.9.1", "sandbox:both"), ("4.4.0", "sandbox:both"), ("4.5.0", "sandbox:next")];
    let images = images.map(|(version, image)| (version.parse().unwrap(), image.to_owned())).into();
    Settings {
        runner_image: "image".into(),
        pull_policy: None,
        pull_secrets: Vec::new(),
        allowed_service_accounts: vec!["kafkatest*".into()],
        allowed_secrets: vec!["kafkatest*".into()],
        kafka_timeout: Duration::from_secs(7_200),
        start_timeout: Duration::from_secs(300),
        silence_timeout: Duration::from_secs(120),
        runs_per_cluster: 1,
        grants: vec![grant.to_string().parse().unwrap()],
        sandbox: SandboxSettings { images, disk_limit_bytes: 10 << 30 },
    }
}

pub const fn inconclusive(reason: Reason) -> (Option<Verdict>, Option<Reason>) {
    (Some(Verdict::Inconclusive), Some(reason))
}

pub fn progress(acked: u64) -> Progress {
    let figures = Figures { records: Some(Records { acked, ..Records::default() }), ..Figures::default() };
    Progress {
        cause: Reason::Producing.because("producing"),
        figures,
        phase_index: None,
        maintenance: Vec::new(),
        warning: None,
    }
}

pub struct World {
    pub observed: Observed,
    pub now: Timestamp,
    /// The kind of each write so far.
    pub done: Vec<String>,
    pub config_map: Option<ConfigMap>,
}

impl World {
    pub fn new(yaml: &str) -> Self {
        let test =
            json!({"metadata": {"name": "a.test", "namespace": "n", "uid": "u", "generation": 1}, "spec": spec(yaml)});
        let observed = Observed {
            test: from_value(test).unwrap(),
            broker_namespace: Some(Ok(BrokerNamespace::default())),
            ..Observed::default()
        };
        let now = "2027-01-01T00:00:00Z".parse().unwrap();
        let mut world = Self { observed, now, done: Vec::new(), config_map: None };
        world.rest(Role::Controller);
        world
    }

    pub fn running(yaml: &str) -> Self {
        let mut world = Self::new(yaml);
        world.report(1, Body::Progress(progress(7)));
        world.container(json!({"running": {"startedAt": world.now}}));
        world
    }

    pub fn status(&self) -> &Status {
        &self.observed.test.status
    }

    pub fn run(&self) -> &Run {
        self.status().run.as_ref().unwrap()
    }

    pub fn outcome(&self) -> (Option<Verdict>, Option<Reason>) {
        (self.status().verdict, self.status().reason)
    }

    pub fn runs(&self) -> u32 {
        self.status().run.as_ref().map_or(0, |run| run.number)
    }

    pub fn is_ready(&self) -> bool {
        self.status().conditions[0].status == "True"
    }

    pub fn command(&self, runner: usize) -> Option<Command> {
        pod_status::command(self.observed.runners[runner].pod.as_ref()?)
    }

    /// The lone runner.
    pub fn runner(&mut self) -> &mut Runner {
        &mut self.observed.runners[0]
    }

    pub fn broker_namespace(&mut self) -> &mut BrokerNamespace {
        self.observed.broker_namespace.as_mut().unwrap().as_mut().unwrap()
    }

    /// Sets the state of every runner's container, and reconciles.
    pub fn container(&mut self, state: Value) {
        for index in 0..self.observed.runners.len() {
            self.set_container(index, &state);
        }
        self.rest(Role::Controller);
    }

    pub fn set_container(&mut self, index: usize, state: &Value) {
        let container =
            json!({"name": CONTAINER, "image": "", "imageID": "", "ready": true, "restartCount": 0, "state": state});
        let pod = self.observed.runners[index].pod.get_or_insert_default();
        pod.metadata.name = Some(format!("pod-{index}"));
        pod.status = from_value(json!({"containerStatuses": [container]})).unwrap();
    }

    /// Replaces the lone runner's log with one event, which crosses it as text.
    pub fn report(&mut self, seq: u64, body: Body) {
        let log = Event { seq, at: self.now, body }.to_lines().concat();
        self.runner().log = Log::Read(events::read_log(&log, 0));
    }

    /// Adds an event to a runner's log. `body` is in its wire form.
    pub fn append(&mut self, runner: usize, body: Value) {
        let runner = &mut self.observed.runners[runner];
        let mut events = runner.events().to_vec();
        let seq = events.last().map_or(1, |event| event.seq + 1);
        let body: Body = from_value(body).unwrap();
        if matches!(body, Body::Progress(_)) {
            events.retain(|event| !matches!(event.body, Body::Progress(_)));
        }
        events.push(Event { seq, at: self.now, body });
        runner.log = Log::Read(events);
    }

    /// Every worker reports that it is ready for its first order.
    pub fn order_load(&mut self) {
        for worker in 0..self.run().workers.unwrap_or(0) {
            self.append(worker as usize, json!({"ready": wire::encode(&Evidence::default())}));
        }
        self.rest(Role::Controller);
    }

    /// A worker ends, with 1,000 records verified and, unless it is `None`, a violation.
    pub fn end_worker(&mut self, worker: usize, violation: Option<Reason>) {
        let mut evidence = crate::judge::tests::step(Step::Whole, 1_000, Duration::from_secs(1));
        evidence.audit.violations.extend(violation.map(|reason| Violation::new(reason, "", "")));
        self.append(worker, json!({"evidence": wire::encode(&evidence)}));
        self.set_container(worker, &json!({"terminated": {"exitCode": 0}}));
        self.rest(Role::Controller);
    }

    pub fn end(&mut self, reason: Reason) {
        self.report(2, Body::Result(reason.because("so it went").into()));
        self.container(json!({"terminated": {"exitCode": 0}}));
    }

    pub fn edit(&mut self, yaml: &str) {
        self.observed.test.spec = spec(yaml);
        *self.observed.test.metadata.generation.as_mut().unwrap() += 1;
    }

    pub fn after(&mut self, seconds: u64, role: Role) {
        self.now += Duration::from_secs(seconds);
        self.rest(role);
    }

    /// The scheduler's timer fires, and the controller does the rest.
    pub fn tick(&mut self, seconds: u64) {
        self.after(seconds, Role::Scheduler);
        self.rest(Role::Controller);
    }

    pub fn rest(&mut self, role: Role) {
        assert!((0..20).any(|_| !self.step(role)), "it never comes to rest: {:?}", self.done);
    }

    /// Returns whether anything changed.
    pub fn step(&mut self, role: Role) -> bool {
        let decision = decide(&self.observed, &settings(), role, self.now);
        let changed = !decision.effects.is_empty() || decision.status != *self.status();
        for write in decision.broker_writes {
            self.apply_to_brokers(write);
        }
        for effect in decision.effects {
            self.apply(effect);
        }
        let run = decision.status.run.clone().unwrap_or_default();
        if run.number != self.runs() {
            self.observed.archive = Default::default();
            self.observed.runners.clear();
        }
        self.observed.runners.resize_with(run.workers.unwrap_or(1) as usize, Runner::default);
        self.observed.test.status = decision.status;
        self.check_conditions();
        changed
    }

    fn record(&mut self, write: &impl std::fmt::Debug) {
        self.done.push(format!("{write:?}").split([' ', '(']).next().unwrap().to_owned());
    }

    fn apply_to_brokers(&mut self, write: BrokerWrite) {
        self.record(&write);
        match write {
            BrokerWrite::AcquireLease(lease) => self.broker_namespace().lease = Some(*lease),
            BrokerWrite::ReleaseLease { .. } => self.broker_namespace().lease = None,
            BrokerWrite::CreateJob(_) => self.broker_namespace().has_probe_job = true,
            BrokerWrite::WithdrawRoll { pod: name, .. } => {
                let pod = self.broker_namespace().brokers.iter_mut().find(|pod| pod.name_any() == name);
                pod.unwrap().annotations_mut().clear();
            }
            BrokerWrite::DeleteJob { .. }
            | BrokerWrite::DeleteJobs { .. }
            | BrokerWrite::AddAgent { .. }
            | BrokerWrite::CommandAgent { .. }
            | BrokerWrite::Exec { .. }
            | BrokerWrite::Evict { .. } => {}
        }
    }

    fn apply(&mut self, effect: Effect) {
        self.record(&effect);
        let run = self.status().run.clone().unwrap_or_default();
        let observed = &mut self.observed;
        match effect {
            Effect::CreateJob(mut job) => {
                job.metadata.uid = Some("job-uid".into());
                let slot =
                    if job.name_any().ends_with("cleanup") { &mut observed.cleanup_job } else { &mut observed.job };
                *slot = Some(*job);
            }
            Effect::ReleaseJob { at, .. } => {
                assert!(run.job_uid.is_some(), "released before it was recorded");
                observed.job.as_mut().unwrap().annotations_mut().insert(RELEASED_ANNOTATION.into(), at.to_string());
            }
            Effect::DeleteJob(_) => {
                assert!(observed.archive.report.is_some(), "deleted before the report was stored");
                observed.job = None;
                observed.cleanup_job = None;
            }
            Effect::Command { pod: name, command } => {
                let mut pods = observed.runners.iter_mut().filter_map(|runner| runner.pod.as_mut());
                let pod = pods.find(|pod| pod.name_any() == name).unwrap();
                pod.annotations_mut().insert(COMMAND_ANNOTATION.into(), command.to_text());
            }
            Effect::StoreArchive(map) => {
                observed.set_archive(&map, &run);
                self.config_map = Some(*map);
            }
            Effect::DeleteArchive(_) => {}
        }
    }

    fn check_conditions(&self) {
        let status = self.status();
        let conditions = status.conditions.iter().map(|condition| format!("{}={}", condition.type_, condition.status));
        let conditions: Vec<_> = conditions.collect();
        let expected = match status.verdict {
            None if self.observed.test.spec["schedule"].is_string() && conditions.len() == 2 => {
                "Ready=True Finished=False"
            }
            None => "Ready=Unknown Reconciling=True Finished=False",
            Some(Verdict::Passed) => "Ready=True Finished=True",
            Some(_) => "Ready=False Stalled=True Finished=True",
        };
        assert_eq!(conditions.join(" "), expected);
        let is_scheduled = status.run.as_ref().is_some_and(|run| run.scheduled.is_some());
        assert!(is_scheduled || status.verdict.is_some() == (status.phase == Some(Phase::Finished)));
        let generation = self.observed.test.metadata.generation;
        assert_eq!(Some(status.observed_generation), generation);
        assert!(status.conditions.iter().all(|condition| condition.observed_generation == generation));
    }
}
