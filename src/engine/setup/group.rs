//! Checks that a named consumer group is free. Joining an application's group would take its partitions and move its
//! offsets.

use std::time::Duration;

use super::slow_start;
use crate::{
    api::{Cause, Reason, properties::CLIENT_ID},
    engine::{
        context::{Context, RetryLimit, SETUP_TIMEOUT, needing},
        environment::Target,
    },
    kafka::{Admin, CommittedOffset},
    plan::acls::{AclOperation, Resource},
};

const LIMIT: RetryLimit = RetryLimit { timeout: SETUP_TIMEOUT, reason: Reason::LiveReadIncomplete };

/// The group's offsets on the run's topic, once the group is known to be free for the run.
pub fn claim(context: &Context, admin: &mut dyn Admin) -> Result<Vec<CommittedOffset>, Cause> {
    let consumer = &context.plan.consumer;
    let Some(group) = &consumer.group else { return Ok(Vec::new()) };
    if context.target == Target::Embedded {
        return Ok(Vec::new());
    }
    slow_start::await_group_coordinator(context, admin, group)?;
    let in_use =
        |how: &str| Reason::GroupInUse.because(format!("group {group} {how}: set spec.consumer.group to another"));
    let what = format!("describe group {group}");
    // A killed runner stays a member until its session times out.
    let deadline = context.deadline(consumer.session_timeout + Duration::from_secs(5));
    loop {
        let members = context
            .retry(admin, LIMIT, &what, |admin, timeout| admin.describe_group(group, timeout))
            .map_err(needing(AclOperation::Read, Resource::Group, group))?
            .members;
        let mut offsets =
            context.retry(admin, LIMIT, &what, |admin, timeout| admin.group_offsets(group, None, timeout))?;
        if let Some(foreign) = offsets.iter().find(|offset| !offset.marked) {
            return Err(in_use(&format!("has an application's offsets on topic {}", foreign.topic)));
        }
        let own_id = consumer.properties.get("client.id");
        let mut client_ids = members.iter().map(|member| &member.client_id);
        if let Some(foreign) = client_ids.find(|&id| id != CLIENT_ID && Some(id.as_str()) != own_id) {
            return Err(in_use(&format!("has a live member, client {foreign}")));
        }
        if members.is_empty() {
            offsets.retain(|offset| offset.topic == context.assignment.topic);
            return Ok(offsets);
        }
        if deadline.has_passed() {
            return Err(in_use("is in use by another run"));
        }
        context.control.show(Reason::Preparing, format!("waiting for another run to leave group {group}"));
        context.clock.sleep(Duration::from_millis(250));
    }
}
