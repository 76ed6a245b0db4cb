//! Holds the CRD and the plan together: the CRD's own CEL, evaluated here, must refuse just what the plan refuses.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use cel::{Context, Env, Program, extractors::This};
use serde_json::{Value, json};

use super::Plan;
use crate::api::{
    crd,
    rules::{PLAN_ONLY, RULES},
};

/// Features to combine. Their numbers are chosen so that no combination breaks a plan-only rule.
const FEATURES: &str = "
    type: Load
    type: RoundTrip
    type: Stress
    type: Spike
    type: Endurance
    type: Volume
    type: Capacity
    type: Tune
    type: Model
    type: Model, model: {keys: 3, writers: 3}
    type: Tune, tune: {goal: Throughput}
    type: Tune, tune: {goal: AckLatency, consumer: {client.rack: [a, b]}}, load: {rate: 2000}
    client: Native
    client: Librdkafka
    load: {workers: 1}
    load: {workers: 3}
    load: {rate: 2000}
    load: {rate: unlimited}
    type: Spike, load: {rate: 2000, maxRate: 3000}
    load: {records: 5000}
    load: {duration: 10s}
    load: {keys: {count: 10}}
    load: {stages: [&s {rate: 500, duration: 9s}, {rate: unlimited, duration: 9s}, *s]}
    load: {stages: [{rate: 50, duration: 9s, warmUp: true}, &s {rate: 500, duration: 9s}, {rate: 900, duration: 9s}, *s]}
    topic: {name: orders}
    topic: {partitions: 3}
    topic: {allowForeignRecords: false}
    topic: {name: orders}, readFrom: {topic: copy}
    topic: {name: orders}, readFrom: {cluster: {bootstrapServers: other, tls: {}}}
    cluster: {sasl: {mechanism: PLAIN, username: 7, password: {secret: s, key: k}}}
    producer: {count: 2}
    producer: {transactions: {}}
    producer: {transactions: {abortPercent: 10}}
    producer: {transactions: {exactlyOnce: true}}
    producer: {config: {batch.size: 9000, retry.backoff.ms: 50}}
    consumer: {group: shared}
    consumer: {assign: true}
    consumer: {assign: false, count: 2}
    consumer: {config: {group.protocol: classic}}
    faults: {preset: All}
    faults: {preset: None}
    faults: {seed: 7}
    faults: {sweep: true}
    faults: {sweep: false, rates: {}, once: []}
    faults: {rates: {Conflict: 0.1}}
    faults: {rates: {Conflict: 0}}
    faults: {once: [{fault: ReadError, operation: audit, partitions: [2]}, {fault: ReadError, operation: read}]}
    faults: {once: [{fault: CommitUnknown, operation: abort}, {fault: CommitUnknown, operation: abort, occurrence: 2}]}
    disruptions: []
    disruptions: [{action: Crash, after: 1us, target: {leaderOf: 2}}]
    disruptions: [{action: Roll, after: 1us}, {action: Freeze, after: 1us, duration: 1us}]
    disruptions: [{action: Crash, after: 1us, target: {coordinator: Group}}]
    disruptions: [{action: Crash, after: 1us, target: {coordinator: Transaction}}]
    disruptionOptions: {dryRun: true}
    thresholds: {minThroughput: 1}
    thresholds: {maxEndToEndLatency: {p99: 1h}}
    thresholds: {maxLost: 0}
    thresholds: {regression: {}}";

/// Evaluates the `x-kubernetes-validations` of the spec's schema, as the API server does.
struct Validator {
    schema: Value,
    programs: HashMap<String, Program>,
    functions: Context<'static, 'static>,
}

impl Validator {
    fn new() -> Self {
        let schema = crd::definition().pointer(crd::SCHEMA_POINTER).unwrap()["properties"]["spec"].clone();
        let mut functions = Context::default();
        let matches = |This(text): This<Arc<String>>, pattern: Arc<String>| {
            regex_lite::Regex::new(&pattern).unwrap().is_match(&text)
        };
        functions.add_function("matches", matches).unwrap();
        Self { schema, programs: HashMap::new(), functions }
    }

    /// Each broken rule, as `field: message`.
    fn errors(&mut self, spec: &Value) -> Vec<String> {
        let mut spec = spec.clone();
        if spec["type"].is_null() {
            spec["type"] = self.schema["properties"]["type"]["default"].clone();
        }
        let mut errors = Vec::new();
        visit("spec", &self.schema, &spec, &mut |path, validations, value| {
            let mut context = self.functions.new_inner_scope();
            context.add_variable_from_value("self", value);
            for validation in validations {
                let text = |key: &str| validation[key].as_str().unwrap_or_default();
                let rule = text("rule");
                let program =
                    self.programs.entry(rule.to_owned()).or_insert_with(|| Env::stdlib().compile(rule).unwrap());
                match program.execute(&context) {
                    Ok(cel::Value::Bool(true)) => {}
                    Ok(cel::Value::Bool(false)) => {
                        errors.push(format!("{path}{}: {}", text("fieldPath"), text("message")))
                    }
                    other => panic!("{rule} gave {other:?} for {spec}"),
                }
            }
        });
        errors
    }

    /// Requires that the CRD and the plan agree, and returns whether they accept the spec.
    fn both_accept(&mut self, spec: &Value) -> bool {
        let errors = self.errors(spec);
        match Plan::new(spec) {
            Ok(_) => assert!(errors.is_empty(), "only the CRD refuses {spec}: {errors:?}"),
            Err(invalid) => assert!(errors.contains(&invalid.0), "{spec}: the plan says {invalid}, the CRD {errors:?}"),
        }
        errors.is_empty()
    }
}

/// Calls `validate` with each value whose schema has rules.
fn visit(path: &str, schema: &Value, value: &Value, validate: &mut impl FnMut(&str, &[Value], cel::Value)) {
    if let Some(validations) = schema["x-kubernetes-validations"].as_array() {
        validate(path, validations, to_cel(schema, value));
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        visit(&format!("{path}.{name}"), &schema["properties"][name], field, validate);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        visit(&format!("{path}[{index}]"), &schema["items"], item, validate);
    }
}

fn to_cel(schema: &Value, value: &Value) -> cel::Value {
    match value {
        Value::Object(fields) => {
            let field = |(name, field): (&String, &Value)| (name.clone(), to_cel(&schema["properties"][name], field));
            fields.iter().map(field).collect::<HashMap<_, _>>().into()
        }
        Value::Array(items) => items.iter().map(|item| to_cel(&schema["items"], item)).collect::<Vec<_>>().into(),
        // The API server hides the value of an untyped field from CEL.
        _ if schema["type"].is_null() && schema["x-kubernetes-int-or-string"].is_null() => Vec::<u8>::new().into(),
        Value::Number(number) if schema["type"] == "number" => cel::Value::Float(number.as_f64().unwrap()),
        Value::Number(number) => cel::Value::Int(number.as_i64().unwrap()),
        Value::String(text) => text.as_str().into(),
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Null => cel::Value::Null,
    }
}

fn fields(yaml: &str) -> Value {
    serde_saphyr::from_str(&format!("{{{yaml}}}")).unwrap()
}

/// A spec with all of these fields. Where two parts set the same field, the later wins.
fn combined<'v>(parts: impl IntoIterator<Item = &'v Value>) -> Value {
    fn merge(whole: &mut Value, part: &Value) {
        match part.as_object() {
            Some(fields) if whole.is_object() => fields.iter().for_each(|(name, field)| merge(&mut whole[name], field)),
            _ => *whole = part.clone(),
        }
    }
    let mut spec = json!({"cluster": {"bootstrapServers": "kafka:9092"}});
    parts.into_iter().for_each(|part| merge(&mut spec, part));
    spec
}

#[test]
fn each_rule_refuses_its_example_in_the_same_words_at_apply_and_in_the_plan() {
    let mut validator = Validator::new();
    for rule in RULES.iter() {
        let mut spec = combined([&fields(rule.example)]);
        if rule.field != "cluster" && spec["cluster"]["sandbox"].is_object() {
            spec["cluster"].as_object_mut().unwrap().remove("bootstrapServers");
        }
        assert!(!validator.both_accept(&spec), "{spec} is accepted");
        let error = Plan::new(&spec).unwrap_err().0;
        assert!(error.ends_with(&format!("{}: {}", rule.field, rule.message)), "{spec}: {error}");
    }
}

#[test]
fn a_plan_only_rule_is_one_that_the_crd_does_not_have() {
    let mut validator = Validator::new();
    for rule in PLAN_ONLY {
        let spec = combined([&fields(rule.example)]);
        assert_eq!(validator.errors(&spec), Vec::<String>::new(), "{spec}");
        let error = Plan::new(&spec).unwrap_err().0;
        assert!(error.starts_with(&format!("spec.{}: ", rule.field)), "{spec}: {error}");
    }
}

#[test]
fn the_crd_and_the_plan_agree_on_combinations_of_features() {
    const SEEDS: u64 = 1_000;
    let mut validator = Validator::new();
    let features: Vec<_> = FEATURES.trim().lines().map(fields).collect();
    let mut accepted = 0;
    let mut never_accepted: BTreeSet<_> = (0..features.len()).collect();
    for seed in 0..SEEDS {
        let mut random = fastrand::Rng::with_seed(seed);
        let chosen: Vec<_> = (0..random.usize(2..=6)).map(|_| random.usize(..features.len())).collect();
        if validator.both_accept(&combined(chosen.iter().map(|&index| &features[index]))) {
            accepted += 1;
            never_accepted.retain(|index| !chosen.contains(index));
        }
    }
    assert!((SEEDS / 4..SEEDS * 3 / 4).contains(&accepted), "{accepted} accepted: one outcome is hardly tested");
    assert!(never_accepted.is_empty(), "the features at {never_accepted:?} were in no accepted spec");
}
