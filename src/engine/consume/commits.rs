//! Fetches a group's committed offsets afresh, and compares them with the commits that the run made.

use std::sync::Mutex;

use crate::{
    api::{Cause, Reason, Violation},
    check::commits::CommitLog,
    engine::{
        admins::Admins,
        context::{Context, RetryLimit, SETUP_TIMEOUT},
        setup::topic::Topic,
    },
    kafka::CommittedOffset,
};

const LIMIT: RetryLimit = RetryLimit { timeout: SETUP_TIMEOUT, reason: Reason::LiveReadIncomplete };

pub fn fetch(
    context: &Context,
    admins: &mut Admins,
    group: &str,
    topic: &Topic,
) -> Result<Vec<CommittedOffset>, Cause> {
    let what = format!("read back the offsets of group {group}");
    let mut offsets =
        context.retry(admins.of(&topic.cluster), LIMIT, &what, |admin, timeout| admin.group_offsets(group, timeout))?;
    offsets.retain(|committed| committed.topic == topic.name);
    Ok(offsets)
}

pub fn violations(commits: &Mutex<CommitLog>, group: &str, stored: &[CommittedOffset]) -> Vec<Violation> {
    let stored = stored.iter().filter(|stored| stored.offset >= 0).map(|stored| (stored.partition, stored.offset));
    commits.lock().unwrap().violations(group, &stored.collect())
}
