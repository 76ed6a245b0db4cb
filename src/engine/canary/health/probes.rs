//! Probes each live broker with a new connection and login.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::membership::Membership;
use crate::{
    engine::canary::context::{Canary, REQUEST_TIMEOUT},
    kafka::Admin,
};

/// Why each of these brokers is down.
pub type Failures = BTreeMap<i32, String>;

pub struct Probes<'a> {
    canary: &'a Canary,
    admin: Box<dyn Admin>,
    /// The time between two calls of [`Self::run`], which may be less than the probe interval.
    round_interval: Duration,
    probe_at: Duration,
    /// The brokers that need no probe before `probe_at`.
    passed_probe: BTreeSet<i32>,
}

impl<'a> Probes<'a> {
    pub fn new(canary: &'a Canary, admin: Box<dyn Admin>, round_interval: Duration) -> Self {
        Self { canary, admin, round_interval, probe_at: Duration::ZERO, passed_probe: BTreeSet::new() }
    }

    /// Returns the brokers that are absent, or that fail two probes in a row.
    pub fn run(&mut self, membership: &Membership) -> Failures {
        let mut failures = BTreeMap::new();
        let mut to_probe = BTreeMap::new();
        for (&id, member) in &membership.members {
            match member.address.clone().filter(|_| member.is_live) {
                Some(address) => _ = to_probe.insert(id, address),
                None => _ = failures.insert(id, "it is missing from the cluster's metadata".to_owned()),
            }
        }
        // Rounds do not begin at exact times.
        let (now, interval) = (self.canary.clock.now(), self.canary.plan.probe_interval);
        if now >= self.probe_at {
            self.probe_at = now + interval - self.round_interval / 2;
            self.passed_probe.clear();
        }
        to_probe.retain(|id, _| !self.passed_probe.contains(id));
        for is_last_attempt in [false, true] {
            let addresses: Vec<_> = to_probe.values().cloned().collect();
            for ((id, address), result) in
                to_probe.clone().into_iter().zip(self.admin.probe(&addresses, REQUEST_TIMEOUT))
            {
                self.canary.metrics.probed(id, result.as_ref().ok().copied());
                match result {
                    Ok(_) => _ = to_probe.remove(&id),
                    Err(error) if is_last_attempt => {
                        _ = failures.insert(id, format!("a new connection to {address} failed: {error}"))
                    }
                    Err(_) => {}
                }
            }
        }
        self.passed_probe = membership.members.keys().copied().filter(|id| !failures.contains_key(id)).collect();
        failures
    }
}
