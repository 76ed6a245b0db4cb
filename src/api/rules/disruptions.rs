//! Rules on disruptions.

use serde_json::{Value, json};

use super::{
    condition::{Condition, Condition::*, any_item, field, is_one_of, items},
    rule::{Rule, Scope, Why::*},
    uses::{has_trials, is_type, reads_by_assignment, targets_coordinator},
};
use crate::api::{Action, Coordinator, MAX_DISRUPTIONS, MAX_INJECTIONS, RequestKind, TestType::Model};

pub(super) fn rules() -> Vec<Rule> {
    let mut rules = vec![
        Rule {
            scope: Scope::Spec,
            field: "disruptionOptions",
            refuses: Has("disruptionOptions") & !HasItems("disruptions") & !Has("disruptionOptions.random"),
            message: "has no effect without disruptions",
            why: NoEffect,
            example: "disruptionOptions: {dryRun: true}",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: HasItems("disruptions") & has_trials(),
            message: "would distort this type's trials: use type: Load",
            why: Contradiction("Trials are compared with one another, and a disruption would slow only one of them."),
            example: "type: Capacity, disruptions: [{action: Crash}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: any_item("disruptions", Has("thresholds.maxRpo")) & is_type([Model]),
            message: "thresholds.maxRpo does not work with type: Model",
            why: Contradiction("Compaction hides the loss of an overwritten value, so the RPO would be too low."),
            example: "type: Model, disruptions: [{action: Crash, thresholds: {maxRpo: 1s}}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: any_item("disruptions", is_one_of("action", [Action::AddPartitions])) & is_type([Model]),
            message: "AddPartitions does not work with type: Model",
            why: Contradiction("Each key must stay in its partition."),
            example: "type: Model, disruptions: [{action: AddPartitions}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "faults.sweep",
            refuses: HasItems("disruptions") & IsTrue("faults.sweep"),
            message: "does not work with disruptions",
            why: Contradiction("Each case must repeat the same operations, and a disruption changes them."),
            example: "faults: {sweep: true}, disruptions: [{action: Crash}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: HasItems("disruptions") & has_too_many_injections(),
            message: "must be carried out at most 100 times in all: lower repeat",
            why: Contradiction("The test's status records each time, and has room for 100."),
            example: "disruptions: [&step {action: Crash, repeat: 10}, *step, *step, *step, *step, *step, *step, \
                      *step, *step, *step, *step]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "target",
            refuses: Has("target") & is_one_of("action", Action::ROLLING),
            message: "has no effect on a Roll or an Upgrade, which restart every broker",
            why: NoEffect,
            example: "disruptions: [{action: Roll, target: {broker: 1}}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "target.zone",
            refuses: Has("target.zone") & !is_one_of("action", [Action::CrashZone]),
            message: "is only for CrashZone: list the brokers in target.brokers",
            why: Contradiction("Only CrashZone acts on a zone."),
            example: "disruptions: [{action: Crash, target: {zone: a}}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "duration",
            refuses: !Has("duration") & !IsTrue("overlap") & lasts(),
            message: "is needed for Freeze, for the network actions, and with undo",
            why: Contradiction("The step would never be undone."),
            example: "disruptions: [{action: Freeze}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "duration",
            refuses: Has("duration") & !lasts() & !is_one_of("action", Action::STOPS),
            message: "is only for Freeze, the network actions, a Command that has an undo, and a sandbox's stopped node",
            why: NoEffect,
            example: "disruptions: [{action: Roll, duration: 1s}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: HasItems("disruptions") & Has("topic.partitions") & targets_missing_partition(),
            message: "target.leaderOf and target.followerOf must be below topic.partitions",
            why: Contradiction("The target does not exist."),
            example: "topic: {partitions: 2}, disruptions: [{action: Crash, target: {leaderOf: 2}}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: targets_coordinator(Coordinator::Group) & reads_by_assignment(),
            message: "target.coordinator: Group needs a group, and this test reads in no group",
            why: Contradiction("The target does not exist."),
            example: "consumer: {assign: true}, disruptions: [{action: Crash, target: {coordinator: Group}}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: targets_coordinator(Coordinator::Transaction) & !Has("producer.transactions"),
            message: "target.coordinator: Transaction needs producer.transactions",
            why: Contradiction("The target does not exist."),
            example: "disruptions: [{action: Crash, target: {coordinator: Transaction}}]",
        },
    ];
    rules.extend(maintenance_rules());
    rules.extend(overlap_rules());
    rules.extend(sandbox_rules());
    rules.extend(trigger_rules());
    rules.extend(action_field_rules());
    rules
}

/// Whether a step stays in force until it is undone.
fn lasts() -> Condition {
    is_one_of("action", [Action::Freeze].into_iter().chain(Action::NETWORK)) | Has("undo")
}

fn maintenance_rules() -> [Rule; 4] {
    let is_maintenance = || is_one_of("action", Action::MAINTENANCE);
    [
        Rule {
            scope: Scope::Spec,
            field: "topic.name",
            refuses: Has("topic.name") & any_item("disruptions", is_maintenance()),
            message: "does not work with MoveLeaders, Reassign, AddPartitions or RestartConsumers, which change only \
                      a topic that the run creates: remove it",
            why: Contradiction("A named topic may be someone else's, and a run never alters it."),
            example: "topic: {name: a}, disruptions: [{action: Reassign}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: any_item("disruptions", is_one_of("action", [Action::RestartConsumers])) & reads_by_assignment(),
            message: "RestartConsumers needs a group, and this test reads in no group",
            why: Contradiction("There are no members to restart."),
            example: "consumer: {assign: true}, disruptions: [{action: RestartConsumers}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "target",
            refuses: Has("target") & is_maintenance(),
            message: "has no effect on this action, which acts on the run's own topic or group",
            why: NoEffect,
            example: "disruptions: [{action: MoveLeaders, target: {broker: 1}}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "thresholds.maxIsrRecovery",
            refuses: Has("thresholds.maxIsrRecovery") & is_maintenance(),
            message: "has no effect on this action, which takes no broker out of sync",
            why: NoEffect,
            example: "disruptions: [{action: Reassign, thresholds: {maxIsrRecovery: 1m}}]",
        },
    ]
}

fn overlap_rules() -> [Rule; 2] {
    fn last_step_overlaps(spec: &Value) -> bool {
        items(spec, "disruptions").last().is_some_and(|step| step["overlap"] == true)
    }
    let last = "self.disruptions[size(self.disruptions) - 1].overlap";
    [
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: HasItems("disruptions")
                & Custom { cel: format!("has({last}) && {last}"), holds: last_step_overlaps },
            message: "the last step has overlap, and no step follows it: remove overlap, or add a step",
            why: Contradiction("A held step is undone after a later one."),
            example: "disruptions: [{action: Freeze, overlap: true}]",
        },
        Rule {
            scope: Scope::Each("disruptions"),
            field: "overlap",
            refuses: IsTrue("overlap") & (IsAbove("repeat", json!(1)) | is_one_of("action", Action::ROLLING)),
            message: "does not work with repeat, a Roll or an Upgrade: hold the other step, and put this one after it",
            why: Contradiction("Each repeat, and each restart of a Roll, waits for the one before it to be over."),
            example: "disruptions: [{action: Roll, overlap: true}, {action: Reassign}]",
        },
    ]
}

fn sandbox_rules() -> [Rule; 5] {
    let outside_sandbox = |step, message, example| Rule {
        scope: Scope::Spec,
        field: "disruptions",
        refuses: any_item("disruptions", step) & !Has("cluster.sandbox"),
        message,
        why: Contradiction("Only a sandbox's processes, disks and links belong to the run."),
        example,
    };
    [
        outside_sandbox(
            is_one_of("action", Action::SANDBOX_ONLY),
            "PowerLoss, WipeDisk and Upgrade need cluster.sandbox",
            "disruptions: [{action: PowerLoss}]",
        ),
        outside_sandbox(
            Has("duration") & is_one_of("action", Action::STOPS),
            "a duration for Crash, CrashZone or Evict needs cluster.sandbox: a pod is restarted at once",
            "disruptions: [{action: Crash, duration: 1s}]",
        ),
        outside_sandbox(
            is_one_of("action", [Action::MoveLeaders]) & Has("clean") & !IsTrue("clean"),
            "MoveLeaders with clean: false needs cluster.sandbox",
            "disruptions: [{action: MoveLeaders, clean: false}]",
        ),
        outside_sandbox(
            Has("when.inSync") | Has("when.request"),
            "when.inSync and when.request need cluster.sandbox",
            "disruptions: [{action: Crash, when: {request: produce}}]",
        ),
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: any_item("disruptions", is_one_of("action", [Action::DropPackets])) & Has("cluster.sandbox"),
            message: "DropPackets does not work in a sandbox: use Delay or Isolate",
            why: Contradiction("A sandbox's proxy forwards TCP streams, and sees no packets."),
            example: "cluster: {sandbox: {}}, disruptions: [{action: DropPackets, percent: 1, duration: 1s}]",
        },
    ]
}

fn trigger_rules() -> [Rule; 2] {
    let waits_for = |kinds: &[RequestKind]| any_item("disruptions", is_one_of("when.request", kinds));
    [
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: waits_for(&[RequestKind::Commit]) & !Has("producer.transactions"),
            message: "when.request: commit needs producer.transactions",
            why: Contradiction("The request would never come."),
            example: "cluster: {sandbox: {}}, disruptions: [{action: Crash, when: {request: commit}}]",
        },
        Rule {
            scope: Scope::Spec,
            field: "disruptions",
            refuses: waits_for(&[RequestKind::Abort]) & !IsAbove("producer.transactions.abortPercent", json!(0)),
            message: "when.request: abort needs producer.transactions.abortPercent",
            why: Contradiction("The request would never come."),
            example: "cluster: {sandbox: {}}, disruptions: [{action: Crash, when: {request: abort}}]",
        },
    ]
}

/// The fields that only some actions have.
fn action_field_rules() -> Vec<Rule> {
    use Action::{AddPartitions, Command, CrashZone, Delay, DropPackets, RestartConsumers, Upgrade};
    let is = |actions: &[Action]| is_one_of("action", actions.iter().copied());
    let only = |field, actions: &[Action], message, example| Rule {
        scope: Scope::Each("disruptions"),
        field,
        refuses: Has(field) & !is(actions),
        message,
        why: NoEffect,
        example,
    };
    let needed = |field, action, message, example| Rule {
        scope: Scope::Each("disruptions"),
        field,
        refuses: !Has(field) & is(&[action]),
        message,
        why: Contradiction("The action has no default for it."),
        example,
    };
    let network_only = "is only for Isolate, Delay and DropPackets";
    vec![
        only("count", &[AddPartitions], "is only for AddPartitions", "disruptions: [{action: Crash, count: 1}]"),
        only(
            "clean",
            &[RestartConsumers, Action::MoveLeaders],
            "is only for RestartConsumers and MoveLeaders",
            "disruptions: [{action: Crash, clean: true}]",
        ),
        only("command", &[Command], "is only for Command", "disruptions: [{action: Crash, command: [a]}]"),
        only("undo", &[Command], "is only for Command", "disruptions: [{action: Freeze, duration: 1s, undo: [a]}]"),
        only("timeout", &[Command], "is only for Command", "disruptions: [{action: Crash, timeout: 1s}]"),
        only("from", &Action::NETWORK, network_only, "disruptions: [{action: Crash, from: [Clients]}]"),
        only("direction", &Action::NETWORK, network_only, "disruptions: [{action: Crash, direction: In}]"),
        only("delay", &[Delay], "is only for Delay", "disruptions: [{action: Crash, delay: 1s}]"),
        only("percent", &[DropPackets], "is only for DropPackets", "disruptions: [{action: Crash, percent: 1}]"),
        only("version", &[Upgrade], "is only for Upgrade", "disruptions: [{action: Roll, version: 4.4.0}]"),
        needed("version", Upgrade, "is needed for Upgrade", "cluster: {sandbox: {}}, disruptions: [{action: Upgrade}]"),
        needed("delay", Delay, "is needed for Delay", "disruptions: [{action: Delay, duration: 1s}]"),
        needed(
            "percent",
            DropPackets,
            "is needed for DropPackets",
            "disruptions: [{action: DropPackets, duration: 1s}]",
        ),
        Rule {
            scope: Scope::Each("disruptions"),
            field: "target.brokers",
            refuses: Has("target.brokers") & is(&[CrashZone]),
            message: "is not for CrashZone: use Crash",
            why: Contradiction("CrashZone finds its brokers by their rack."),
            example: "disruptions: [{action: CrashZone, target: {brokers: [1]}}]",
        },
    ]
}

fn has_too_many_injections() -> Condition {
    fn holds(spec: &Value) -> bool {
        let repeats = items(spec, "disruptions").iter().map(|step| step["repeat"].as_u64().unwrap_or(1));
        repeats.sum::<u64>() > MAX_INJECTIONS as u64
    }
    let repeats = (0..MAX_DISRUPTIONS).map(|index| {
        let repeat = format!("self.disruptions[{index}].repeat");
        format!("(size(self.disruptions) <= {index} ? 0 : has({repeat}) ? {repeat} : 1)")
    });
    Custom { cel: format!("{} > {MAX_INJECTIONS}", repeats.collect::<Vec<_>>().join(" + ")), holds }
}

fn targets_missing_partition() -> Condition {
    fn holds(spec: &Value) -> bool {
        let partitions = field(spec, "topic.partitions").as_u64();
        let is_missing =
            |step| ["target.leaderOf", "target.followerOf"].iter().any(|path| field(step, path).as_u64() >= partitions);
        items(spec, "disruptions").iter().any(is_missing)
    }
    let cel = "self.disruptions.exists(step, has(step.target) && \
               (has(step.target.leaderOf) && step.target.leaderOf >= self.topic.partitions \
               || has(step.target.followerOf) && step.target.followerOf >= self.topic.partitions))";
    Custom { cel: cel.into(), holds }
}
