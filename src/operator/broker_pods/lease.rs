//! The Lease that lets only one run at a time disrupt the brokers in a namespace.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::api::ObjectMeta;

use crate::api::time::since;

/// There is one for the whole namespace, so that two grants for the same cluster cannot be used at once.
pub const NAME: &str = "kafkatest-disruption";
pub const RENEW_AFTER: Duration = Duration::from_secs(15);
const DURATION_SECONDS: i32 = 60;

/// `version` is that of the Lease that this one replaces, if any.
pub fn build(holder: String, version: Option<String>, now: Timestamp) -> Lease {
    let metadata = ObjectMeta { name: Some(NAME.into()), resource_version: version, ..ObjectMeta::default() };
    let spec = LeaseSpec {
        holder_identity: Some(holder),
        lease_duration_seconds: Some(DURATION_SECONDS),
        renew_time: Some(MicroTime(now)),
        ..LeaseSpec::default()
    };
    Lease { metadata, spec: Some(spec) }
}

/// The last holder, even if the Lease has expired.
pub fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref()
}

/// The time since its renewal. `None` if it has expired.
pub fn age(lease: &Lease, now: Timestamp) -> Option<Duration> {
    let spec = lease.spec.as_ref()?;
    let age = since(Some(spec.renew_time.as_ref()?.0), now);
    (age.as_secs() < spec.lease_duration_seconds?.unsigned_abs().into()).then_some(age)
}
