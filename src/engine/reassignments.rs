//! Finds and cancels the reassignments of the run's topics, so that none outlives the run.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    clock::{Clock, Deadline},
    kafka::{Admin, Error, ErrorKind},
};

/// A KRaft controller refuses a request that makes more than 10,000 metadata records.
pub const PARTITIONS_PER_REQUEST: usize = 1_000;
/// With the rest of the clean-up, it must fit a pod's grace period.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(4);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_millis(200);

/// Of these topics, the partitions that are being reassigned, by topic.
pub fn pending(admin: &mut dyn Admin, topics: &[&str], timeout: Duration) -> Result<BTreeMap<String, Vec<i32>>, Error> {
    let mut partitions = BTreeMap::<_, Vec<_>>::new();
    for reassignment in admin.reassignments(timeout)? {
        if topics.contains(&reassignment.topic.as_str()) {
            partitions.entry(reassignment.topic).or_default().push(reassignment.partition);
        }
    }
    Ok(partitions)
}

/// It also works once the run has been stopped.
pub fn cancel(clock: &dyn Clock, admin: &mut dyn Admin, topics: &[&str]) -> Result<(), Error> {
    let deadline = Deadline::new(clock, CANCEL_TIMEOUT);
    loop {
        match try_to_cancel(admin, topics) {
            Err(error) if !error.is_final() && !deadline.has_passed() => admin.reconnect(),
            result => return result,
        }
        clock.sleep(RETRY_INTERVAL);
    }
}

fn try_to_cancel(admin: &mut dyn Admin, topics: &[&str]) -> Result<(), Error> {
    let pending = match pending(admin, topics, REQUEST_TIMEOUT) {
        // A run lists the reassignments before it starts one, so it has started none.
        Err(error) if error.is_final() => return Ok(()),
        listed => listed?,
    };
    for (topic, partitions) in pending {
        for chunk in partitions.chunks(PARTITIONS_PER_REQUEST) {
            match admin.cancel_reassignments(&topic, chunk, REQUEST_TIMEOUT) {
                Err(error) if error.kind == ErrorKind::NotFound => {}
                result => result?,
            }
        }
    }
    Ok(())
}
