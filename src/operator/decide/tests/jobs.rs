//! The run's Job on clusters with autoscalers, quotas and policies.

use kube::ResourceExt;

use super::world::{World, inconclusive};
use crate::{
    api::Reason,
    operator::{observe::Role, pod_refusal::PodRefusal},
};

#[test]
fn autoscalers_are_told_to_keep_a_pod_unless_the_test_says_otherwise() {
    let annotations = |spec: &str| {
        let pod = World::new(spec).observed.job.unwrap().spec.unwrap().template.metadata.unwrap();
        let annotations = pod.annotations.unwrap();
        ["karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"]
            .map(|key| annotations[key].clone())
    };
    assert_eq!(annotations("type: Load"), ["true", "false"]);
    assert_eq!(annotations("pod: {annotations: {karpenter.sh/do-not-disrupt: 'false'}}"), ["false", "false"]);
}

#[test]
fn a_job_that_kubernetes_would_retry_is_never_released() {
    for spec in ["type: Load", "load: {workers: 2}"] {
        let mut world = World::new("suspend: true");
        world.edit(spec);
        while world.observed.job.is_none() {
            assert!(world.step(Role::Controller));
        }
        // An API server drops a field whose feature gate is off, and then applies its default.
        let job = world.observed.job.as_mut().unwrap();
        assert!(!job.annotations().contains_key("kafkatest.dev/released-at"));
        let stored = job.spec.as_mut().unwrap();
        stored.backoff_limit_per_index = None;
        stored.backoff_limit = Some(6);
        world.rest(Role::Controller);
        assert_eq!(world.outcome(), inconclusive(Reason::NoPod), "{spec}");
        assert!(!world.done.contains(&"ReleaseJob".to_owned()));
    }
}

#[test]
fn a_quota_that_needs_a_limit_ends_the_run_at_once_and_one_that_is_used_up_does_not() {
    let refused = |message: &str| {
        let mut world = World::new("type: Load");
        world.observed.pod_refusal = Some(PodRefusal(message.into()));
        world.rest(Role::Controller);
        world
    };
    let world = refused("failed quota: q: must specify limits.cpu for: runner");
    assert_eq!(world.outcome(), inconclusive(Reason::NoPod));
    assert!(world.status().message.as_ref().unwrap().ends_with("set that in spec.pod.resources"));
    assert_eq!(refused("exceeded quota: q").outcome(), (None, Some(Reason::NoPod)));
}
