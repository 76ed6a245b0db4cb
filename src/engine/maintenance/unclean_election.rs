//! `MoveLeaders` with `clean: false`: gives the partitions that have lost their leader any live replica.

use std::collections::BTreeSet;

use super::{
    moves::{Mover, REQUEST_TIMEOUT},
    task::Task,
};
use crate::{
    api::{Cause, text::counted},
    engine::reassignments::PARTITIONS_PER_REQUEST,
};

pub fn carry_out(task: &Task) -> Result<String, Cause> {
    let mut mover = Mover::begin(task)?;
    let topics = mover.topic_names();
    let mut requested = BTreeSet::new();
    mover.retry("a partition to lose its leader, and another replica to be there to elect", |admin| {
        let mut is_led = true;
        for &topic in &topics {
            let partitions = (0..).zip(admin.describe_topic(topic, REQUEST_TIMEOUT)?.partitions);
            let leaderless: Vec<_> = partitions.filter(|(_, facts)| facts.leader.is_none()).map(|(it, _)| it).collect();
            is_led &= leaderless.is_empty();
            requested.extend(leaderless.iter().map(|&partition| (topic, partition)));
            for chunk in leaderless.chunks(PARTITIONS_PER_REQUEST) {
                admin.elect_unclean_leaders(topic, chunk, REQUEST_TIMEOUT)?;
            }
        }
        Ok((is_led && !requested.is_empty()).then_some(()))
    })?;
    Ok(format!("{} had no leader, and had one after an unclean election", counted(requested.len() as u64, "partition")))
}
