//! The live read: one or more groups that each follow the whole load.

use std::{
    thread::{self, Scope},
    time::Duration,
};

use super::{
    context::{Context, OUTAGE_PATIENCE, Patience},
    flight::Parcel,
    follower::Follower,
    meter::Meter,
    site::Site,
    threads::RaiseOnDrop,
};
use crate::{
    api::{Cause, Violation},
    check::Scan,
    kafka::Admin,
};

const LULL: Duration = Duration::from_secs(1);

pub struct Live<'a> {
    context: &'a Context<'a>,
    meter: &'a Meter<'a>,
    followers: Vec<Follower<'a>>,
}

impl<'a> Live<'a> {
    pub fn new(context: &'a Context<'a>, site: &'a Site, meter: &'a Meter<'a>) -> Self {
        let follower =
            |index| Follower::new(context, site, meter, context.assignment.groups.get(index).map(String::as_str));
        Self { context, meter, followers: (0..context.plan.consumer.groups as usize).map(follower).collect() }
    }

    /// It reads until the result is dropped.
    pub fn start<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Vec<RaiseOnDrop<'scope>> {
        self.followers.iter().map(|follower| follower.start(scope)).collect()
    }

    pub fn await_ready(&self) -> Result<(), Cause> {
        self.followers.iter().try_for_each(Follower::await_ready)
    }

    pub fn not_ruled_out(&self) -> Option<String> {
        let group = self.followers.iter().find_map(Follower::unconfirmed_group)?;
        Some(format!("wrong committed offsets, since Kafka confirmed no commit of group {group}"))
    }

    /// Once the read has stopped: whether each group holds the offsets that it committed.
    pub fn check_commits(&self, admin: &mut Admin) -> Result<Vec<Violation>, Cause> {
        let by_group = self.followers.iter().map(|follower| follower.check_commits(admin));
        Ok(by_group.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The commit of these records is about to be asked for.
    pub fn release(&self, parcel: &Parcel) {
        self.followers.iter().for_each(|follower| follower.release(parcel));
    }

    /// For each group, copies of its scans as they stand. With `witness`, they first note what they have seen.
    pub fn scans(&self, witness: bool) -> impl Iterator<Item = Vec<Scan>> {
        self.followers.iter().map(move |follower| follower.scans(witness))
    }

    /// Waits until each group has been given `records`, or deliveries have paused.
    pub fn await_lull(&self, records: u64) {
        let mut patience = Patience::new(LULL);
        loop {
            let delivered = self.meter.count(|speed| speed.delivered);
            let has_all = delivered >= records * self.followers.len() as u64;
            if has_all || patience.is_over_at(delivered) || self.context.go_on("").is_err() {
                return;
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Waits until the read has come this far in each partition. Only briefly, unless `patiently`.
    pub fn await_positions(&self, positions: &[i64], patiently: bool) -> Result<(), Cause> {
        let patience = if patiently { OUTAGE_PATIENCE } else { LULL };
        self.followers.iter().try_for_each(|follower| follower.await_positions(positions, patience))
    }
}
