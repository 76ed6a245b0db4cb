//! Steps that the runner carries out.

use super::*;
use crate::api::MaintenanceStage::{self, *};

/// A host whose runner has been asked for a reassignment, and has come this far with it.
fn reassigning(stage: MaintenanceStage) -> Host {
    let mut host = Host::new("{action: Reassign}");
    host.cluster.is_observable = false;
    host.run_until(|status| status.injections.iter().any(|injection| injection.injected_at.is_some()));
    host.maintenance[0].stage = stage;
    host.maintenance[0].proof = Some("moved".into());
    host
}

#[test]
fn maintenance_needs_no_probe_and_is_over_only_once_the_runner_says_so() {
    let mut host = reassigning(Recovered);
    host.expect_ending(Reason::Verified, "1 disruption");
    assert_eq!(host.effects, ["mark 1", "maintain 1", "mark 2"]);
    assert_eq!(host.status.injections[0].proof.as_deref(), Some("moved"));

    reassigning(Waiting).expect_ending(Reason::DisruptionRefused, "had not taken effect after 30");
    reassigning(Begun).expect_ending(Reason::DisruptionIneffective, "waiting for Kafka");
    reassigning(Accepted).expect_ending(Reason::NotRecovered, "after the Reassign, waiting for Kafka");
    reassigning(Complete).expect_ending(Reason::NotRecovered, "");
}

#[test]
fn a_refusal_by_kafka_ends_the_sequence_with_its_words() {
    let mut host = reassigning(Begun);
    host.maintenance[0].failure = Some(Reason::DisruptionRefused.because("not on this plan"));
    host.expect_ending(Reason::DisruptionRefused, "disruptions[0], Reassign: not on this plan");
}
