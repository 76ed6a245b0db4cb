//! Checks that a topic suits the run. A topic that the run did not create is only ever read here.

use std::collections::BTreeMap;

use super::{
    newest_records::NewestRecords,
    topic::{SETUP, Topic},
};
use crate::{
    api::{Cause, MAX_PARTITIONS, Reason, text::count},
    engine::{admins::Admins, context::Context},
    kafka::OffsetSpec,
    plan::{Plan, TopicPlan},
};

/// The framing of a batch that holds one record.
const BATCH_OVERHEAD: u64 = 80;

fn mismatch(topic: &Topic, problem: &str) -> Result<(), Cause> {
    Err(Reason::TopicMismatch.because(format!("topic {} {problem}", topic.name)))
}

/// Whether the topic has enough partitions, and the clean-up policy that the workload needs.
pub fn check_workload(topic: &Topic, plan: &Plan) -> Result<(), Cause> {
    let partitions = topic.starts.len();
    if partitions > MAX_PARTITIONS as usize {
        return mismatch(topic, &format!("has more than the limit of {} partitions", count(MAX_PARTITIONS.into())));
    }
    if partitions + plan.added_partitions() as usize > MAX_PARTITIONS as usize {
        let limit = count(MAX_PARTITIONS.into());
        return mismatch(
            topic,
            &format!("would grow past the limit of {limit} partitions: lower the count of AddPartitions"),
        );
    }
    if (plan.consumer.count * plan.load.workers) as usize > partitions {
        let problem = format!("has {partitions} partitions, fewer than spec.consumer.count times spec.load.workers");
        return mismatch(topic, &problem);
    }
    match (topic.setting("cleanup.policy").unwrap_or("delete"), plan.model()) {
        ("compact", Some(_)) => Ok(()),
        (_, Some(_)) => mismatch(topic, "must have cleanup.policy: compact for a Model test"),
        (policy, None) if policy.contains("compact") => mismatch(topic, "is compacted, which only type Model allows"),
        (_, None) => Ok(()),
    }
}

/// Whether the topic is as `spec.topic` asks. A service may ignore or adjust a setting of a topic that it creates.
pub fn check_spec(topic: &Topic, asked: &TopicPlan, is_new: bool) -> Result<(), Cause> {
    let mut fields = Vec::new();
    if let Some(partitions) = asked.partitions {
        fields.push(("partitions", partitions.to_string(), topic.starts.len().to_string()));
    }
    if let Some(replicas) = asked.replication_factor.filter(|_| topic.lists_replicas()) {
        fields.push(("replicationFactor", replicas.to_string(), topic.replicas.to_string()));
    }
    for (name, value) in asked.config.iter().filter(|_| topic.config.is_some()) {
        fields.push((name, value.clone(), topic.setting(name).unwrap_or("no such setting").to_owned()));
    }
    for (field, asked, actual) in fields {
        if !is_same_value(&asked, &actual) {
            let fix = if is_new {
                "the cluster accepted that and did not apply it, so remove it from the spec"
            } else {
                "it is never altered, so change the spec"
            };
            return mismatch(topic, &format!("has {field}: {actual}, but spec.topic asks for {asked}; {fix}"));
        }
    }
    Ok(())
}

/// Remarks on the settings that the cluster accepted for a new topic, and shows with another value.
pub fn settings_not_applied(topic: &Topic, requested: &BTreeMap<String, String>) -> Vec<String> {
    let remark = |(name, value): (&String, &String)| {
        let actual = topic.setting(name).filter(|actual| !is_same_value(value, actual))?;
        Some(format!("the cluster changed the topic's {name} from {value} to {actual}"))
    };
    requested.iter().filter_map(remark).collect()
}

/// Kafka shows a number, a boolean or a list in its own form.
fn is_same_value(asked: &str, actual: &str) -> bool {
    let plain = |value: &str| value.replace(' ', "").to_ascii_lowercase();
    plain(asked) == plain(actual) || plain(asked).parse::<f64>().is_ok_and(|number| actual.parse() == Ok(number))
}

pub fn check_record_size(topic: &Topic, plan: &Plan) -> Result<(), Cause> {
    let largest = plan.load.record.largest() as u64;
    match topic.batch_limit() {
        Some(limit) if !plan.producer.compresses() && largest + BATCH_OVERHEAD > limit => Err(Reason::RecordsRejected
            .because(format!(
                "records of {} bytes do not fit the topic's max.message.bytes of {}: lower spec.load.recordSize, \
                 or raise that setting",
                count(largest),
                count(limit)
            ))),
        _ => Ok(()),
    }
}

/// Whether only tests write to the topic. An application's consumers would receive the run's records.
pub fn check_unused(topic: &Topic, context: &Context, admins: &mut Admins) -> Result<(), Cause> {
    let earliest = topic.offsets(context, admins, OffsetSpec::Earliest, SETUP)?;
    let what = format!("read the newest records of topic {}", topic.name);
    let logs = earliest.into_iter().zip(&topic.starts).map(|(start, &end)| start..end).collect();
    let mut newest = NewestRecords::new(&*topic.cluster, &topic.name, logs, &context.plain_client_options())
        .map_err(|error| context.failed(SETUP.reason, &what, &error))?;
    let deadline = context.deadline(SETUP.timeout);
    while !newest.poll() {
        context.check_cancelled(&format!("trying to {what}"))?;
        if deadline.has_passed() {
            return Err(SETUP.reason.because(context.with_last_error(format!("could not {what}"))));
        }
    }
    let Some(partition) = newest.partition_in_use else { return Ok(()) };
    Err(Reason::TopicInUse.because(format!(
        "the newest records in partition {partition} of topic {} are not a test's, so its consumers would \
         receive ours: use another topic, or set spec.topic.allowForeignRecords",
        topic.name
    )))
}
