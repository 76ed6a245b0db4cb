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

/// For the check at the end of a load.
pub const READ_BACK: RetryLimit = RetryLimit { timeout: SETUP_TIMEOUT, reason: Reason::LiveReadIncomplete };

/// Only on this worker's partitions, since another worker's open transaction would block the response.
pub fn fetch(
    context: &Context,
    admins: &mut Admins,
    group: &str,
    topic: &Topic,
    partitions: &[i32],
    limit: RetryLimit,
) -> Result<Vec<CommittedOffset>, Cause> {
    context.retry(admins.of(&topic.cluster), limit, &format!("read the offsets of group {group}"), |admin, timeout| {
        admin.group_offsets(group, Some((&topic.name, partitions)), timeout)
    })
}

pub fn violations(commits: &Mutex<CommitLog>, group: &str, stored: &[CommittedOffset]) -> Vec<Violation> {
    let stored = stored.iter().map(|stored| (stored.partition, stored.offset));
    commits.lock().unwrap().violations(group, &stored.collect())
}
