//! The labels, annotations and owner of the objects that belong to a run.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, api::ObjectMeta};

use crate::{
    api::{KafkaTest, Run},
    operator::test_object::Test,
};

pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "kafkatest");
pub const RUN_LABEL: &str = "kafkatest.dev/run-id";
/// The run's id, on its Jobs and pods in the brokers' namespace.
pub const DISRUPTION_LABEL: &str = "kafkatest.dev/disruption";
/// An annotation, because a test's name may be too long for a label.
pub const TEST_ANNOTATION: &str = "kafkatest.dev/test";
/// Set in the same write that lets a Job start, so that the Job is never started twice.
pub const RELEASED_ANNOTATION: &str = "kafkatest.dev/released-at";

/// For an object in the test's namespace, which is deleted with the test.
pub fn owned(test: &Test, run: &Run, name: &str) -> ObjectMeta {
    ObjectMeta {
        namespace: test.metadata.namespace.clone(),
        annotations: Some([(TEST_ANNOTATION.into(), test.name().to_owned())].into()),
        owner_references: Some(vec![controller::<KafkaTest>(&test.metadata)]),
        ..labelled(name, RUN_LABEL, run)
    }
}

/// Names a resource of kind `K` as an object's owner.
pub fn controller<K: Resource<DynamicType = ()>>(owner: &ObjectMeta) -> OwnerReference {
    OwnerReference {
        api_version: K::api_version(&()).into(),
        kind: K::kind(&()).into(),
        name: owner.name.clone().unwrap_or_default(),
        uid: owner.uid.clone().unwrap_or_default(),
        controller: Some(true),
        block_owner_deletion: None,
    }
}

/// For an object in the brokers' namespace, which the test cannot own.
pub fn unowned(run: &Run, name: &str) -> ObjectMeta {
    labelled(name, DISRUPTION_LABEL, run)
}

fn labelled(name: &str, run_label: &str, run: &Run) -> ObjectMeta {
    let labels = [(MANAGED_BY.0.into(), MANAGED_BY.1.into()), (run_label.into(), run.id.clone())];
    ObjectMeta { name: Some(name.to_owned()), labels: Some(labels.into()), ..ObjectMeta::default() }
}
