//! Finds out why a client does not get ready before the load. Clients retry a missing coordinator or a dropped
//! connection for minutes, and report neither.

use std::time::Duration;

use crate::{
    api::{Cause, Coordinator, LeftoverKind, Reason, text::counted},
    clock::Deadline,
    engine::{
        context::{Context, SETUP_TIMEOUT},
        environment::Target,
    },
    kafka::{Admin, ErrorKind, PartitionFacts, TopicFacts},
};

const FIRST_CHECK: Duration = Duration::from_secs(6);
const INTERVAL: Duration = Duration::from_secs(3);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);

/// Watches one wait for a client.
pub struct SlowStart<'a> {
    context: &'a Context<'a>,
    next_check: Deadline<'a>,
    last_reason: Option<Reason>,
}

impl<'a> SlowStart<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, next_check: context.deadline(FIRST_CHECK), last_reason: None }
    }

    /// To be called while the client is not ready. `Err` once two checks in a row have found the same cause.
    /// `coordinator` is the one that the client needs, with its group or transactional id.
    pub fn check(&mut self, coordinator: Option<(Coordinator, &str)>) -> Result<(), Cause> {
        let context = self.context;
        // Once a load has begun, the cluster has worked, and what follows is an outage.
        if !self.next_check.has_passed() || context.target != Target::Real || context.first_load_at().is_some() {
            return Ok(());
        }
        let mut admin = context.cluster.admin();
        let dropped = admin.check_connection().err().filter(|cause| cause.reason == Reason::ConnectionsDropped);
        let cause =
            dropped.or_else(|| coordinator.and_then(|(kind, key)| diagnose(context, admin.as_mut(), kind, key)));
        self.next_check = context.deadline(INTERVAL);
        let last_reason = std::mem::replace(&mut self.last_reason, cause.as_ref().map(|cause| cause.reason));
        match cause {
            Some(cause) if last_reason == Some(cause.reason) => Err(cause),
            _ => Ok(()),
        }
    }
}

/// Waits until a broker names the group's coordinator. Any other failure is left to the request that follows.
pub fn await_group_coordinator(context: &Context, admin: &mut dyn Admin, group: &str) -> Result<(), Cause> {
    let mut slow_start = SlowStart::new(context);
    let deadline = context.deadline(SETUP_TIMEOUT);
    while let Ok(Some(error)) = admin.coordinator_error(Coordinator::Group, group, REQUEST_TIMEOUT)
        && !error.is_final()
        && !deadline.has_passed()
    {
        context.check_cancelled("looking for the group coordinator")?;
        slow_start.check(Some((Coordinator::Group, group)))?;
        context.clock.sleep(Duration::from_millis(100));
    }
    Ok(())
}

/// `None` if nothing shows that the coordinator cannot work.
fn diagnose(context: &Context, admin: &mut dyn Admin, kind: Coordinator, key: &str) -> Option<Cause> {
    let (reason, coordinator, topic, factor_setting) = match kind {
        Coordinator::Group => {
            (Reason::GroupsUnavailable, "group", "__consumer_offsets", "offsets.topic.replication.factor")
        }
        Coordinator::Transaction => (
            Reason::TransactionsUnavailable,
            "transaction",
            "__transaction_state",
            "transaction.state.log.replication.factor",
        ),
    };
    let Some(error) = admin.coordinator_error(kind, key, REQUEST_TIMEOUT).ok()? else {
        let problem = below_min_isr(admin, kind, topic, key)?;
        return Some(reason.because(format!("the {coordinator} coordinator does not serve the run: {problem}")));
    };
    if error.kind == ErrorKind::Denied {
        return None;
    }
    let problem = match admin.describe_topic(topic, REQUEST_TIMEOUT) {
        Ok(facts) => {
            let (number, _) = partition_of(&facts, key).filter(|(_, partition)| partition.leader.is_none())?;
            format!("partition {number} of {topic} has no leader")
        }
        Err(error) if error.kind == ErrorKind::Denied => {
            format!("the run may not describe {topic}, so check that the topic exists and has leaders")
        }
        Err(error) if error.kind == ErrorKind::Transient => return None,
        Err(_) => {
            let problem = missing_topic(admin, topic, factor_setting)?;
            if kind == Coordinator::Group {
                context.has_created_no(LeftoverKind::Group);
            }
            problem
        }
    };
    Some(reason.because(format!("the cluster has no {coordinator} coordinator ({error}): {problem}")))
}

/// Why there is no such internal topic, as far as the run may see. `None` if the brokers may still be creating it.
fn missing_topic(admin: &mut dyn Admin, topic: &str, factor_setting: &str) -> Option<String> {
    let brokers = admin.brokers(REQUEST_TIMEOUT).ok()?.len() as u64;
    let has_brokers = format!("the cluster has {}", counted(brokers, "broker"));
    let factor = admin.broker_setting(factor_setting, REQUEST_TIMEOUT).ok().flatten();
    match factor.and_then(|factor| factor.parse::<u64>().ok()) {
        Some(factor) if factor <= brokers => None,
        Some(factor) => Some(format!(
            "it cannot create {topic}, since {factor_setting} is {factor} and {has_brokers}; lower that setting"
        )),
        None => {
            Some(format!("it shows no topic {topic}, which needs as many brokers as {factor_setting}; {has_brokers}"))
        }
    }
}

fn below_min_isr(admin: &mut dyn Admin, kind: Coordinator, topic: &str, key: &str) -> Option<String> {
    let minimum: usize = admin.topic_config(topic, REQUEST_TIMEOUT).ok()?.get("min.insync.replicas")?.parse().ok()?;
    let facts = admin.describe_topic(topic, REQUEST_TIMEOUT).ok()?;
    let (number, partition) = partition_of(&facts, key)?;
    // Recent versions of Kafka lower a min ISR that is above the replication factor. There a healthy group can still be
    // slow to form, but a healthy coordinator grants a producer id at once.
    let minimum = if kind == Coordinator::Group { minimum.min(partition.replicas.len()) } else { minimum };
    Some(format!("in {topic}, {}", partition.why_unwritable(number, minimum)?))
}

/// The partition of an internal topic that holds this group or transactional id, which Java's `hashCode` decides.
fn partition_of<'f>(facts: &'f TopicFacts, key: &str) -> Option<(usize, &'f PartitionFacts)> {
    let hash = key.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let number = (hash.checked_abs().unwrap_or(0) as usize).checked_rem(facts.partitions.len())?;
    Some((number, &facts.partitions[number]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_in_the_partition_that_kafka_gives_it() {
        let partition = PartitionFacts { leader: None, replicas: vec![1], in_sync: Vec::new() };
        let facts = TopicFacts { partitions: vec![partition; 50], ..TopicFacts::default() };
        // Their hashes are 3,556,498, -1,906,497,762 and the lowest integer.
        let numbers = ["test", "my-group", "polygenelubricants"].map(|key| partition_of(&facts, key).unwrap().0);
        assert_eq!(numbers, [48, 12, 0]);
    }
}
