//! Vets a named consumer group. Joining an application's group would take its partitions and move its offsets.

use std::{thread, time::Duration};

use super::{
    Target,
    context::{Context, Patience, SETUP_PATIENCE, needing},
};
use crate::{
    api::{Cause, Reason, properties::CLIENT_ID},
    kafka::{Admin, CommittedOffset},
    plan::acls::{AclOperation, Resource},
};

const LIMIT: (Reason, Duration) = (Reason::LiveReadIncomplete, SETUP_PATIENCE);

/// The group's offsets on the run's topic, once it is known to be free for the run.
pub fn claim(context: &Context, admin: &mut Admin) -> Result<Vec<CommittedOffset>, Cause> {
    let Some(group) = context.plan.consumer.group.as_deref().filter(|_| context.target == Target::Real) else {
        return Ok(Vec::new());
    };
    let in_use = |how: String| {
        Err(Reason::GroupInUse.because(format!("group {group} {how}: set spec.consumer.group to another")))
    };
    // A killed runner stays a member until its session runs out.
    let patience = Patience::new(context.plan.consumer.session_timeout + Duration::from_secs(5));
    loop {
        let what = format!("describe group {group}");
        let members = context
            .ask(admin, LIMIT, &what, |admin, wait| admin.group_members(group, wait))
            .map_err(needing(AclOperation::Read, Resource::Group, group))?;
        let mut offsets = context.ask(admin, LIMIT, &what, |admin, wait| admin.group_offsets(group, wait))?;
        if let Some(unmarked) = offsets.iter().find(|offset| !offset.marked) {
            return in_use(format!("has an application's offsets on topic {}", unmarked.topic));
        }
        let own_id = context.plan.consumer.properties.get("client.id");
        match members.iter().find(|&id| id != CLIENT_ID && Some(id.as_str()) != own_id) {
            Some(stranger) => return in_use(format!("has a live member, client {stranger}")),
            None if members.is_empty() => {
                offsets.retain(|offset| offset.topic == context.assignment.topic);
                return Ok(offsets);
            }
            None if patience.is_over() => return in_use("is in use by another run".to_owned()),
            None => context.control.show(Reason::Preparing, format!("waiting for another run to leave group {group}")),
        }
        thread::sleep(Duration::from_millis(250));
    }
}
