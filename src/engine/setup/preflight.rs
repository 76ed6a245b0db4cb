//! The first contact with a cluster, retried for as long as its failure may be temporary.

use std::{sync::Arc, time::Duration};

use crate::{
    api::{Cause, ClusterFacts, Reason},
    engine::{admins::Admins, context::Context, environment::Target},
    kafka::Clients,
};

/// Longer than a dead broker stays listed by default.
const TIMEOUT: Duration = Duration::from_secs(10);
/// A refusal that has lasted this long does not come from a broker that happened to be stopping.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(3);
/// Quicker attempts could themselves keep a broker at its limit on new connections.
const MAX_BACKOFF: Duration = Duration::from_secs(1);

pub fn reach(context: &Context, admins: &mut Admins, cluster: &Arc<dyn Clients>) -> Result<ClusterFacts, Cause> {
    cluster.check_token().map_err(|error| Reason::AuthenticationFailed.because(error))?;
    let deadline = context.deadline(TIMEOUT);
    let refusal_deadline = context.deadline(REFUSAL_TIMEOUT);
    let mut backoff = Duration::from_millis(200);
    loop {
        context.check_cancelled("trying to reach any broker")?;
        let cause = match admins.of(cluster).check_connection() {
            Ok(facts) => {
                return Ok(match context.target {
                    Target::Embedded => ClusterFacts { embedded: Some(true), version: None, ..facts },
                    _ => facts,
                });
            }
            Err(cause) => cause,
        };
        let is_refusal = !matches!(
            cause.reason,
            Reason::NameNotResolved
                | Reason::Unreachable
                | Reason::ConnectionsDropped
                | Reason::AdvertisedListenerUnreachable
        );
        if deadline.has_passed() || is_refusal && refusal_deadline.has_passed() {
            return Err(cause);
        }
        context.clock.sleep(backoff);
        backoff = (backoff * 2).min(MAX_BACKOFF);
    }
}
