//! Fetches a group's committed offsets afresh, and holds them against the commits that the run made.

use std::sync::Mutex;

use super::context::{Context, SETUP_PATIENCE};
use crate::{
    api::{Cause, Reason, Violation},
    check::commits::CommitLog,
    kafka::{Admin, CommittedOffset},
};

pub fn fetch(context: &Context, admin: &mut Admin, group: &str, topic: &str) -> Result<Vec<CommittedOffset>, Cause> {
    let (limit, what) =
        ((Reason::LiveReadIncomplete, SETUP_PATIENCE), format!("read back the offsets of group {group}"));
    let mut offsets = context.ask(admin, limit, &what, |admin, wait| admin.group_offsets(group, wait))?;
    offsets.retain(|committed| committed.topic == topic);
    Ok(offsets)
}

pub fn violations(commits: &Mutex<CommitLog>, group: &str, held: &[CommittedOffset]) -> Vec<Violation> {
    let held = held.iter().filter(|held| held.offset >= 0).map(|held| (held.partition, held.offset));
    commits.lock().unwrap().violations(group, &held.collect())
}
