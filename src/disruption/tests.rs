//! Runs the sequence against a scripted cluster, one second at a time.

mod maintenance;
mod overlap;
mod triggers;

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::*;
use crate::{
    api::{
        Action, Cause, DisruptionPhase, DisruptionStatus, MaintenanceReport, Mark, Reason, TargetBroker,
        survey::{BrokerSnapshot, ClusterSnapshot, Redundancy},
    },
    plan::{disruptions::DisruptionPlan, tests::plan},
};

/// Brokers 10, 11 and 12, of which the first two share a zone. Broker 11 leads partition 0.
struct Cluster {
    snapshot: ClusterSnapshot,
    is_observable: bool,
    probe: Option<ProbeState>,
    max_brokers: usize,
    allow_outage: bool,
    failure: Option<Obstacle>,
    /// For how many seconds an injection takes its target out of sync. With 0, Kafka does not notice it.
    downtime: u64,
    exit_code: i32,
    /// The seconds that each broker has yet to be out of sync.
    down_for: BTreeMap<i32, u64>,
    /// What became of each broker's earlier processes. A process's id is its index here.
    ended: BTreeMap<i32, Vec<TargetState>>,
    is_holding_request: bool,
}

impl Backend for Cluster {
    fn is_holding_request(&self) -> bool {
        self.is_holding_request
    }

    fn limits(&self) -> Limits<'_> {
        Limits {
            cluster: "lab",
            max_brokers: self.max_brokers,
            allow_outage: self.allow_outage,
            max_brokers_name: "maxBrokers",
            allow_outage_advice: "",
        }
    }

    fn snapshot(&self) -> Result<&ClusterSnapshot, String> {
        if self.is_observable { Ok(&self.snapshot) } else { Err("no snapshot".into()) }
    }

    fn identify(&self, broker: &BrokerSnapshot) -> Result<TargetBroker, String> {
        let process = self.ended.get(&broker.id).map_or(0, Vec::len);
        Ok(TargetBroker { broker: broker.id, uid: process.to_string(), out_ms: broker.out_ms, ..Default::default() })
    }

    fn target_state(&self, target: &TargetBroker) -> TargetState {
        let process: usize = target.uid.parse().unwrap();
        let ended = self.ended.get(&target.broker).and_then(|ended| ended.get(process));
        ended.copied().unwrap_or(TargetState::Running)
    }

    fn failed_effect(&self) -> Option<&Obstacle> {
        self.failure.as_ref()
    }

    fn probe_state(&self) -> Option<ProbeState> {
        self.probe
    }
}

struct Host {
    plan: DisruptionPlan,
    status: DisruptionStatus,
    cluster: Cluster,
    phase: DisruptionPhase,
    confirms_marks: bool,
    maintenance: Vec<MaintenanceReport>,
    seconds: i64,
    effects: Vec<String>,
}

impl Host {
    fn new(steps: &str) -> Self {
        Self::with_options(steps, "")
    }

    fn with_options(steps: &str, options: &str) -> Self {
        let broker =
            |id: i32| BrokerSnapshot { id, rack: Some(format!("z{}", (id - 10) / 2)), ..BrokerSnapshot::default() };
        let snapshot = ClusterSnapshot {
            cluster_id: "id".into(),
            is_complete: true,
            has_topic: true,
            brokers: (10..13).map(broker).collect(),
            leaders: vec![(0, 11)],
            group_coordinator: Some(12),
            active_controller: Some(10),
            redundancy: Some(Redundancy::default()),
            ..ClusterSnapshot::default()
        };
        let cluster = Cluster {
            snapshot,
            is_observable: true,
            probe: None,
            max_brokers: 1,
            allow_outage: false,
            failure: None,
            downtime: 5,
            exit_code: 137,
            down_for: BTreeMap::new(),
            ended: BTreeMap::new(),
            is_holding_request: false,
        };
        let spec = format!("disruptions: [{steps}]\ndisruptionOptions: {{patience: 30s, {options}}}");
        Self {
            plan: plan(&spec).disruptions.unwrap(),
            status: DisruptionStatus::default(),
            cluster,
            phase: DisruptionPhase::Steady { completed: 0 },
            confirms_marks: true,
            maintenance: Vec::new(),
            seconds: 0,
            effects: Vec::new(),
        }
    }

    fn tick(&mut self) {
        let load = Load {
            phase: self.phase,
            cluster_id: "id",
            acknowledged: 100 * self.seconds as u64,
            maintenance: &self.maintenance,
        };
        let now = Timestamp::from_second(self.seconds).unwrap();
        for effect in advance(&self.plan, &mut self.status, &self.cluster, load, now).effects {
            self.carry_out(effect);
        }
        self.seconds += 1;
        let ClusterSnapshot { brokers, controllers, .. } = &mut self.cluster.snapshot;
        for broker in brokers.iter_mut().chain(controllers) {
            if let Some(left) = self.cluster.down_for.get_mut(&broker.id) {
                broker.is_out_of_sync = *left > 0;
                broker.out_ms += if broker.is_out_of_sync { 1_000 } else { 0 };
                *left = left.saturating_sub(1);
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Mark(Mark { maintenance: Some(number), .. }) => {
                self.effects.push(format!("maintain {number}"));
                self.maintenance.push(MaintenanceReport { number, awaiting: "Kafka".into(), ..Default::default() });
            }
            Effect::Mark(mark) if self.confirms_marks => {
                self.phase = mark.phase();
                self.effects.push(format!("mark {}", mark.phase_index));
            }
            Effect::Mark(_) => {}
            Effect::Inject { operation, targets, .. } => {
                for TargetBroker { broker, .. } in targets {
                    self.effects.push(format!("{operation:?} {broker}"));
                    self.cluster.down_for.insert(broker, self.cluster.downtime);
                    let ended = self.cluster.ended.entry(broker).or_default();
                    match operation {
                        Operation::Kill => ended.push(TargetState::Exited { code: self.cluster.exit_code }),
                        Operation::Restart => ended.push(TargetState::Replaced),
                        _ => {}
                    }
                }
            }
            Effect::Undo { targets, .. } => {
                for TargetBroker { broker, .. } in targets {
                    self.effects.push(format!("undo {broker}"));
                    self.cluster.down_for.insert(broker, 2);
                }
            }
            Effect::Withdraw { .. } => panic!("this cluster defers no restart"),
            Effect::HoldRequest(_) => {}
            Effect::ReleaseRequest => {
                self.cluster.is_holding_request = false;
                self.effects.push("release".into());
            }
        }
    }

    fn run_until(&mut self, holds: impl Fn(&DisruptionStatus) -> bool) {
        while !holds(&self.status) {
            assert!(self.seconds < 1_000, "it is stuck at {:?}", self.status);
            self.tick();
        }
    }

    fn run_until_selected(&mut self) {
        self.run_until(|status| !status.injections.is_empty());
    }

    #[track_caller]
    fn expect_ending(&mut self, reason: Reason, words: &str) {
        self.run_until(|status| status.ending.is_some());
        let ending: &Cause = self.status.ending.as_ref().unwrap();
        assert!(ending.reason == reason && ending.message.contains(words), "{ending:?}");
    }

    fn injected(&self) -> Vec<&str> {
        self.effects.iter().map(String::as_str).filter(|effect| !effect.starts_with("mark")).collect()
    }
}

const CRASH: &str = "{action: Crash}";
const FREEZE: &str = "{action: Freeze, duration: 20s}";

#[test]
fn each_injection_is_marked_carried_out_confirmed_and_recovered_from() {
    let mut host = Host::new(&format!("{CRASH}, {FREEZE}"));
    host.expect_ending(Reason::Verified, "recovered from 2 disruptions");
    assert_eq!(host.effects, ["mark 1", "Kill 11", "mark 2", "mark 3", "Pause(20s) 11", "mark 4"]);

    let [crash, freeze] = &host.status.injections[..] else { panic!("{:?}", host.status) };
    let second = |time: Option<Timestamp>| time.unwrap().as_second();
    assert_eq!([crash.selected_at, crash.injected_at, crash.recovered_at].map(second), [16, 17, 23]);
    assert!(crash.proof.as_ref().unwrap().contains("exited with code 137"));
    // The freeze counts only its own time out of sync, and is not over before its duration.
    assert_eq!([crash.isr_recovery_ms, freeze.isr_recovery_ms], [Some(5_000); 2]);
    assert_eq!(second(freeze.recovered_at) - second(freeze.injected_at), 20);
    assert!(host.seconds > second(freeze.recovered_at) + 15);
    assert_eq!(timeline(&host.status).len(), 4);
}

#[test]
fn nothing_is_injected_until_the_load_confirms_its_mark() {
    let mut host = Host::new(CRASH);
    host.confirms_marks = false;
    (0..100).for_each(|_| host.tick());
    assert_eq!(host.status.injections, []);
    host.confirms_marks = true;
    host.expect_ending(Reason::Verified, "1 disruption");
}

#[test]
fn a_load_with_an_end_of_its_own_is_finished_early_only_if_the_disruptions_fail() {
    let must_finish = |ends_load: bool, downtime: u64| {
        let mut host = Host::new(CRASH);
        host.plan.ends_load = ends_load;
        host.cluster.downtime = downtime;
        assert!(!must_finish_load(&host.plan, &host.status));
        host.run_until(|status| status.ending.is_some());
        must_finish_load(&host.plan, &host.status)
    };
    assert_eq!([must_finish(true, 5), must_finish(false, 5), must_finish(false, 500)], [true, false, true]);
}

#[test]
fn a_roll_restarts_each_broker_once_for_each_repeat() {
    let mut host = Host::new("{action: Roll, repeat: 2}");
    host.expect_ending(Reason::Verified, "6 disruptions");
    assert_eq!(host.injected(), ["Restart 10", "Restart 11", "Restart 12"].repeat(2));
}

#[test]
fn each_kind_of_target_finds_its_brokers() {
    let injected = |step: &str| {
        let mut host = Host::new(step);
        host.cluster.max_brokers = 2;
        host.expect_ending(Reason::Verified, "");
        host.injected().join(", ")
    };
    assert_eq!(injected("{action: Evict, target: {coordinator: Group}}"), "Restart 12");
    assert_eq!(injected("{action: Crash, target: {broker: 10}}"), "Kill 10");
    assert_eq!(injected("{action: Crash, target: {brokers: [12, 10]}}"), "Kill 12, Kill 10");
    assert_eq!(injected("{action: Crash, target: {controller: Active}}"), "Kill 10");
    assert_eq!(injected("{action: CrashZone}"), "Kill 10, Kill 11");
    assert_eq!(injected("{action: CrashZone, target: {zone: z1}}"), "Kill 12");
    let random = |seed: u32| injected(&format!("{{action: Crash, target: {{random: {seed}}}}}"));
    assert_eq!(random(1), random(1));
    assert!((2..20).any(|seed| random(seed) != random(1)));
}

#[test]
fn an_unsafe_step_is_refused_with_nothing_touched() {
    type Change = fn(&mut ClusterSnapshot);
    let cases: [(&str, Change, &str); 8] = [
        ("{action: CrashZone}", |_| {}, "maxBrokers is 1"),
        ("{action: CrashZone}", |cluster| cluster.brokers[1].rack = None, "no broker.rack"),
        ("{action: Crash, target: {broker: 7}}", |_| {}, "there is no broker 7"),
        ("{action: Roll}", |cluster| cluster.brokers[2].outage = Some("hurt".into()), "broker 12 would hurt"),
        (CRASH, |cluster| cluster.brokers[1].outage = Some("hurt".into()), "broker 11 would hurt"),
        (CRASH, |cluster| cluster.cluster_id = "other".into(), "is another cluster"),
        (CRASH, |cluster| cluster.has_topic = false, "does not find the run's topic"),
        (CRASH, |cluster| cluster.brokers[0].is_out_of_sync = true, "and was refused: broker 10 is down"),
    ];
    for (step, change, words) in cases {
        let mut host = Host::new(step);
        change(&mut host.cluster.snapshot);
        host.expect_ending(Reason::DisruptionRefused, words);
        assert_eq!(host.effects, [""; 0], "{words}");
    }
}

#[test]
fn a_controller_that_is_no_broker_is_a_target_and_is_named_so() {
    let host = |outage: Option<&str>| {
        let mut host = Host::new("{action: Crash, target: {controller: Active}}");
        let controller = BrokerSnapshot { id: 9, outage: outage.map(Into::into), ..BrokerSnapshot::default() };
        host.cluster.snapshot.controllers = vec![controller];
        host.cluster.snapshot.active_controller = Some(9);
        host
    };
    let mut allowed = host(None);
    allowed.expect_ending(Reason::Verified, "");
    assert_eq!(allowed.status.injections[0].title(), "Crash of controller 9 (active controller)");
    host(Some("hurt")).expect_ending(Reason::DisruptionRefused, "losing controller 9 would hurt");
}

#[test]
fn an_outage_can_be_allowed() {
    let mut host = Host::new(CRASH);
    host.cluster.snapshot.brokers[1].outage = Some("hurt".into());
    host.cluster.allow_outage = true;
    host.expect_ending(Reason::Verified, "");
}

#[test]
fn the_safety_check_is_repeated_just_before_the_injection() {
    let mut host = Host::new(CRASH);
    host.run_until_selected();
    host.cluster.snapshot.brokers[1].outage = Some("hurt".into());
    host.expect_ending(Reason::DisruptionIneffective, "not confirmed in time: it would hurt");
    assert_eq!(host.injected(), [""; 0]);
}

#[test]
fn an_effect_that_fails_for_good_is_a_refusal_and_another_is_retried() {
    let mut host = Host::new(CRASH);
    host.run_until_selected();
    host.cluster.failure = Some(Obstacle::Permanent("forbidden".into()));
    host.expect_ending(Reason::DisruptionRefused, "was not carried out: forbidden");

    let mut host = Host::new(CRASH);
    host.run_until_selected();
    host.cluster.failure = Some(Obstacle::Temporary("timeout".into()));
    host.tick();
    assert_eq!(host.status.injections[0].injected_at, None);
    host.cluster.failure = None;
    host.expect_ending(Reason::Verified, "");
}

#[test]
fn a_host_that_is_killed_before_it_stores_an_injection_does_not_repeat_it() {
    let mut host = Host::new(CRASH);
    host.run_until_selected();
    let stored = host.status.clone();
    host.tick();
    host.status = stored;
    host.expect_ending(Reason::Verified, "");
    assert_eq!(host.injected(), ["Kill 11"]);
}

#[test]
fn an_injection_without_an_effect_is_ineffective() {
    let mut host = Host::new(FREEZE);
    host.cluster.downtime = 0;
    host.expect_ending(Reason::DisruptionIneffective, "never left an ISR; a freeze must outlast");
    assert!(host.seconds < 17 + 20 + 30, "a freeze that went unnoticed does not use up the patience");

    let mut host = Host::new(CRASH);
    host.cluster.exit_code = 143;
    host.expect_ending(Reason::DisruptionIneffective, "shut down cleanly");
}

#[test]
fn a_cluster_that_does_not_recover_gets_no_further_injection() {
    let mut host = Host::new("{action: Crash, repeat: 2}");
    host.cluster.downtime = 500;
    host.expect_ending(Reason::NotRecovered, "broker 11 is down");
    host.tick();
    assert_eq!(host.injected(), ["Kill 11"]);
    assert_eq!(host.status.injections[0].isr_recovery_ms, Some(31_000));
}

#[test]
fn a_dry_run_lists_what_is_allowed_and_has_no_effects() {
    let mut host = Host::with_options("{action: Roll}, {action: Crash}", "dryRun: true");
    host.expect_ending(Reason::DryRun, "Roll of broker 12, then Crash of broker 11");
    assert_eq!((host.status.injections.len(), host.effects.len()), (4, 0));

    let mut host = Host::with_options(&format!("{FREEZE}, {{action: CrashZone}}"), "dryRun: true");
    host.expect_ending(Reason::DisruptionRefused, "disruptions[1] was refused");
    assert_eq!(host.status.injections.len(), 1);
    assert_eq!(undo(&host.status, &host.cluster), []);
}

#[test]
fn only_a_freeze_that_may_be_in_force_is_undone() {
    let mut host = Host::new(FREEZE);
    host.run_until_selected();
    let targets = host.status.injections[0].targets.clone();
    assert_eq!(undo(&host.status, &host.cluster), [Effect::Undo { number: 1, action: Action::Freeze, targets }]);
    host.expect_ending(Reason::Verified, "");
    assert_eq!(undo(&host.status, &host.cluster), []);

    let mut host = Host::new(CRASH);
    host.run_until_selected();
    assert_eq!(undo(&host.status, &host.cluster), []);
}

#[test]
fn the_time_that_the_probe_takes_to_start_does_not_count_against_the_patience() {
    let seconds_waited = |probe_at: fn(u64) -> Option<ProbeState>| {
        let mut host = Host::new("{action: Crash, after: 1s}");
        host.cluster.is_observable = false;
        while host.status.ending.is_none() {
            host.cluster.probe = probe_at(host.seconds as u64);
            host.tick();
        }
        host.seconds - 2
    };
    assert_eq!(seconds_waited(|_| None), 30);
    assert_eq!(seconds_waited(|_| Some(ProbeState::NotReporting { timeout: Duration::from_secs(300) })), 300);
    assert_eq!(seconds_waited(|now| Some(ProbeState::Reporting { age: Duration::from_secs(now + 40) })), 30);
    let started_late = |now: u64| Some(ProbeState::Reporting { age: Duration::from_secs(now.saturating_sub(41)) });
    assert_eq!(seconds_waited(started_late), 70);
}

#[test]
fn a_command_that_is_typed_as_for_a_shell_is_refused_with_the_fix() {
    use serde_json::json;
    for command in [json!("docker kill a"), json!(["sleep", 5]), json!(["kill-broker", "$KAFKATEST_BROKER_ID"])] {
        let step = json!({"action": "Command", "command": command});
        let spec = json!({"cluster": {"bootstrapServers": "kafka:9092"}, "disruptions": [step]});
        let message = crate::plan::Plan::new(&spec).err().unwrap().0;
        assert!(message.contains("disruptions[0].command") && message.contains("[sh, -c, SCRIPT]"), "{message}");
    }
}
