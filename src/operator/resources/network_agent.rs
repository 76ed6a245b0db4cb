//! The network agent's container, which the operator adds to a broker's running pod.

use k8s_openapi::api::core::v1::{Capabilities, EnvVar, EphemeralContainer, SeccompProfile, SecurityContext};

use crate::{
    api::{ASSIGNMENT_VARIABLE, Run},
    operator::settings::Settings,
    plan::network_agent::AgentRequest,
};

/// Kubernetes never restarts or removes an ephemeral container, so this name lets each injection happen only once.
pub fn name(run: &Run, injection: usize) -> String {
    format!("kafkatest-{}-{injection}", run.id)
}

/// It shares the pod's network, and mounts none of its volumes. Only root gets a capability that a container adds.
pub fn container(request: &AgentRequest, settings: &Settings) -> EphemeralContainer {
    let assignment = serde_json::json!(request).to_string();
    EphemeralContainer {
        name: request.name.clone(),
        image: Some(settings.runner_image.clone()),
        image_pull_policy: settings.pull_policy.clone(),
        args: Some(vec!["network-agent".into()]),
        env: Some(vec![EnvVar { name: ASSIGNMENT_VARIABLE.into(), value: Some(assignment), value_from: None }]),
        stdin: Some(true),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        security_context: Some(SecurityContext {
            run_as_user: Some(0),
            run_as_non_root: Some(false),
            capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: Some(vec!["NET_ADMIN".into()]) }),
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
            ..SecurityContext::default()
        }),
        ..EphemeralContainer::default()
    }
}
