//! The Kafka that a run starts for itself, checked.
//!
//! Whoever may create a test chooses `config` and `features`, which reach a JVM. So a setting must be in an allowed
//! family, and its value must be a number or plain words. No class, path, address or `${provider}` is either.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::Serialize;
use wildmatch::WildMatch;

use super::{Invalid, invalid, within};
use crate::api::{
    Action, DisruptionSpec, KafkaVersion, MAX_SANDBOX_BROKERS, MAX_SANDBOX_CONTROLLERS, MAX_SANDBOX_SETTINGS,
    Properties, SandboxSpec, text,
};

pub const FIRST_CONTROLLER_ID: i32 = 101;
/// The one feature whose level is given as a release.
pub const METADATA_VERSION: &str = "metadata.version";
/// How often a broker stores what it has flushed, which is how a `PowerLoss` knows what to remove.
pub const CHECKPOINT_INTERVAL: &str = "log.flush.offset.checkpoint.interval.ms";

const RACKS: [&str; 3] = ["zone-a", "zone-b", "zone-c"];
const MAX_LENGTH: usize = 100;

const ALLOWED: &[&str] = &[
    // Times and sizes.
    "*.ms",
    "*.seconds",
    "*.minutes",
    "*.hours",
    "*.bytes",
    "*.threads",
    "*.purge.interval.requests",
    "*quota.window.num",
    // Families.
    "compression.*",
    "controlled.shutdown.*",
    "group.*",
    "leader.imbalance.*",
    "log.cleaner.*",
    "log.flush.*",
    "log.message.*",
    "num.*",
    "offsets.*",
    "replica.*",
    "share.*",
    "transaction.*",
    "unstable.*",
    // Single settings.
    "auto.create.topics.enable",
    "auto.leader.rebalance.enable",
    "default.replication.factor",
    "delete.topic.enable",
    "eligible.leader.replicas.enable",
    "log.cleanup.policy",
    "log.preallocate",
    "max.incremental.fetch.session.cache.slots",
    "max.request.partition.size.limit",
    "min.insync.replicas",
    "queued.max.requests",
    "socket.listen.backlog.size",
    "unclean.leader.election.enable",
];

/// Members of the allowed families that load a class.
const LOADS_A_CLASS: &[&str] = &["*.class", "*.class.name"];
/// The one class that may be named. It is Kafka's own, and lets consumers fetch from followers.
const RACK_AWARE_SELECTOR: (&str, &str) =
    ("replica.selector.class", "org.apache.kafka.common.replica.RackAwareReplicaSelector");

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SandboxPlan {
    pub version: KafkaVersion,
    pub brokers: u32,
    pub controllers: u32,
    pub config: BTreeMap<String, String>,
    pub features: BTreeMap<String, String>,
    /// The versions that steps restart nodes into.
    #[serde(skip)]
    pub upgrades: Vec<KafkaVersion>,
    #[serde(skip)]
    pub has_power_loss: bool,
}

impl SandboxPlan {
    pub fn new(spec: &SandboxSpec, steps: &[DisruptionSpec]) -> Result<Self, Invalid> {
        within("cluster.sandbox.brokers", spec.brokers, 1..=MAX_SANDBOX_BROKERS)?;
        within("cluster.sandbox.controllers", spec.controllers, 1..=MAX_SANDBOX_CONTROLLERS)?;
        let has_power_loss = steps.iter().any(|step| step.action == Action::PowerLoss);
        if has_power_loss && spec.config.contains_key(CHECKPOINT_INTERVAL) {
            let problem = format!("{CHECKPOINT_INTERVAL} is the sandbox's own in a test with a PowerLoss: remove it");
            return invalid("cluster.sandbox.config", problem);
        }
        Ok(Self {
            version: spec.version.unwrap_or(KafkaVersion::DEFAULT),
            brokers: spec.brokers.unwrap_or(3),
            controllers: spec.controllers.unwrap_or(1),
            config: checked("cluster.sandbox.config", &spec.config, check_setting)?,
            features: checked("cluster.sandbox.features", &spec.features, check_feature)?,
            upgrades: steps.iter().filter_map(|step| step.version).collect(),
            has_power_loss,
        })
    }

    /// Every version that a node may run.
    pub fn versions(&self) -> BTreeSet<KafkaVersion> {
        self.upgrades.iter().copied().chain([self.version]).collect()
    }

    /// How long the controller waits for a silent broker.
    pub fn session_timeout(&self) -> Duration {
        let asked = self.config.get("broker.session.timeout.ms").and_then(|millis| millis.parse().ok());
        // A test that sets the heartbeats' interval gets Kafka's own timeout, and not the sandbox's.
        let default = if self.config.contains_key("broker.heartbeat.interval.ms") { 9_000 } else { 4_000 };
        Duration::from_millis(asked.unwrap_or(default))
    }

    pub fn broker_ids(&self) -> impl Iterator<Item = i32> + use<> {
        (1..).take(self.brokers as usize)
    }

    pub fn controller_ids(&self) -> impl Iterator<Item = i32> + use<> {
        (FIRST_CONTROLLER_ID..).take(self.controllers as usize)
    }
}

pub fn is_controller(node: i32) -> bool {
    node >= FIRST_CONTROLLER_ID
}

pub fn rack(broker: i32) -> &'static str {
    RACKS[(broker - 1).rem_euclid(RACKS.len() as i32) as usize]
}

/// `check` is given a name and its value, and its error follows the name.
fn checked(
    field: &str,
    properties: &Properties,
    check: fn(&str, &str) -> Result<(), &'static str>,
) -> Result<BTreeMap<String, String>, Invalid> {
    if properties.len() > MAX_SANDBOX_SETTINGS {
        return invalid(field, format!("must have at most {MAX_SANDBOX_SETTINGS} entries"));
    }
    for (name, value) in properties {
        if !is_name(name) {
            let name = text::line(name, MAX_LENGTH);
            return invalid(
                field,
                format!("{name:?} is not a name of Kafka's, which is lower-case words with dots between"),
            );
        }
        check(name, &value.0).or_else(|problem| invalid(field, format!("{name} {problem}")))?;
    }
    Ok(properties.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect())
}

fn is_name(name: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    name.len() <= MAX_LENGTH && name.split('.').all(is_word)
}

fn check_setting(name: &str, value: &str) -> Result<(), &'static str> {
    if (name, value) == RACK_AWARE_SELECTOR {
        return Ok(());
    }
    let matches = |patterns: &[&str]| patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name));
    if matches(LOADS_A_CLASS) {
        return Err("is not allowed, since it loads a class");
    }
    if !matches(ALLOWED) {
        return Err("is not a setting that a sandbox allows: check its spelling, and put a topic's setting in \
                    topic.config. Listeners, ids, folders, security and plug-ins are the sandbox's own");
    }
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_plain = value.parse::<f64>().is_ok() || value.split(',').all(|word| is_word(word.trim_matches(' ')));
    if !is_plain || value.len() > MAX_LENGTH {
        return Err("must be a number, a word, or words with commas between");
    }
    Ok(())
}

fn check_feature(name: &str, level: &str) -> Result<(), &'static str> {
    let is_number = |text: &str| !text.starts_with('+') && text.parse::<u8>().is_ok();
    match name {
        "kraft.version" => Err("is the sandbox's own, since its quorum is static"),
        METADATA_VERSION => {
            let (release, step) = level.split_once("-IV").unwrap_or((level, "0"));
            let is_release = release.split_once('.').is_some_and(|(major, minor)| is_number(major) && is_number(minor));
            if is_release && is_number(step) { Ok(()) } else { Err("must be a release, such as 3.7-IV4 or \"4.0\"") }
        }
        _ if is_number(level) => Ok(()),
        _ => Err("must have a whole number as its level, such as 0 or 1"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::plan::Plan;

    fn plan(sandbox: Value) -> Result<Plan, String> {
        Plan::new(&json!({"cluster": {"sandbox": sandbox}})).map_err(|invalid| invalid.0)
    }

    #[test]
    fn an_empty_sandbox_has_the_defaults_and_a_dry_run_shows_them() {
        let described = plan(json!({})).unwrap().describe();
        assert_eq!(described["cluster"], json!({"sandbox": {"version": "4.4.0", "brokers": 3, "controllers": 1}}));
    }

    #[test]
    fn a_version_that_is_not_a_whole_release_is_told_its_fix() {
        let cases = [
            (json!(3.9), "such as 3.9.0"),
            (json!("3.9"), "such as 3.9.0"),
            (json!(4), "such as 4.0.0"),
            (json!("3.2.3"), "3.3.0 or later"),
            (json!("latest"), "such as 4.4.0"),
            (json!("4.4.0/../x"), "such as 4.4.0"),
            (json!("[4.0.0,)"), "such as 4.4.0"),
        ];
        for (version, fix) in cases {
            let error = plan(json!({"version": version})).unwrap_err();
            assert!(error.starts_with("spec.cluster.sandbox.version: ") && error.contains(fix), "{error}");
        }
    }

    #[test]
    fn settings_that_bear_on_durability_are_allowed() {
        let config = json!({
            "min.insync.replicas": 2, "unclean.leader.election.enable": true, "log.retention.bytes": -1,
            "log.cleaner.min.cleanable.ratio": 0.01, "log.cleanup.policy": "compact, delete",
            "log.message.timestamp.type": "LogAppendTime", "transaction.partition.verification.enable": false,
            "replica.selector.class": super::RACK_AWARE_SELECTOR.1, "broker.session.timeout.ms": "9000 ",
        });
        let features = json!({"eligible.leader.replicas.version": 0, "metadata.version": "3.7-IV4"});
        let sandbox = plan(json!({"config": config, "features": features})).unwrap().sandbox.unwrap();
        assert_eq!((sandbox.config.len(), sandbox.config["broker.session.timeout.ms"].as_str()), (9, "9000"));
    }

    #[test]
    fn no_setting_can_name_a_class_a_file_an_address_or_a_node() {
        let names = "listeners advertised.listeners log.dir log.dirs metadata.log.dir node.id broker.id broker.rack \
                     process.roles controller.quorum.voters controller.quorum.bootstrap.servers config.providers \
                     metric.reporters authorizer.class.name replica.selector.class group.share.persister.class.name \
                     ssl.keystore.location sasl.jaas.config zookeeper.connect remote.log.storage.system.enable";
        let plain = names.split(' ').map(|name| (name, "a"));
        let smuggled = [
            ("log.retention.ms", "1\nlog.dirs=/etc"),
            ("log.retention.ms", "${file:/etc/passwd:root}"),
            ("log.retention.ms", "1\\"),
            ("log.dirs=/etc\n#.ms", "1"),
            ("log\\u002edirs a.ms", "1"),
            ("group.consumer.assignors", "uniform,com.example.Assignor"),
            ("log.retention.ms", ""),
        ];
        for (name, value) in plain.chain(smuggled) {
            let error = plan(json!({"config": {name: value}})).unwrap_err();
            assert!(error.starts_with("spec.cluster.sandbox.config: "), "{name}: {error}");
        }
    }

    #[test]
    fn the_checkpoint_interval_is_refused_only_with_a_power_loss() {
        let cluster = json!({"sandbox": {"config": {super::CHECKPOINT_INTERVAL: 5000}}});
        let with = |action| Plan::new(&json!({"cluster": cluster, "disruptions": [{"action": action}]}));
        assert!(with("Crash").is_ok());
        assert!(with("PowerLoss").unwrap_err().0.contains("in a test with a PowerLoss"));
    }

    #[test]
    fn no_feature_can_be_an_option_of_the_formatter() {
        let cases = [
            ("--config", "1"),
            ("@file", "1"),
            ("a.version", "1 -x"),
            ("kraft.version", "1"),
            ("metadata.version", "-h"),
        ];
        for (name, level) in cases {
            let error = plan(json!({"features": {name: level}})).unwrap_err();
            assert!(error.starts_with("spec.cluster.sandbox.features: "), "{name}: {error}");
        }
    }

    #[test]
    fn each_field_is_part_of_the_workload_key_and_the_address_is_not() {
        let sandboxes = [
            json!({}),
            json!({"version": "3.9.1"}),
            json!({"brokers": 4}),
            json!({"controllers": 3}),
            json!({"config": {"min.insync.replicas": 2}}),
            json!({"features": {"transaction.version": 1}}),
        ];
        let keys = sandboxes.map(|sandbox| plan(sandbox).unwrap().workload_key());
        assert_eq!(super::BTreeSet::from_iter(&keys).len(), keys.len());
        let mut started = plan(json!({"version": "4.4.0"})).unwrap();
        started.connection.servers = "127.0.0.1:40000".into();
        assert_eq!(started.workload_key(), keys[0]);
    }
}
