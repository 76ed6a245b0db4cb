//! What has become of a victim since it was aimed at. Pure.

use k8s_openapi::api::core::v1::Pod;

use super::{Grant, Scene, container_of};
use crate::{
    api::{Action, TargetBroker},
    plan::disruptions::Disruption,
};

/// A process that ends with one of these was not killed.
const CLEAN_EXITS: [i32; 2] = [0, 143];

/// The victim's pod and the name of its container, if they are still the ones that were aimed at.
pub fn intact<'a>(scene: &'a Scene, grant: &Grant, victim: &TargetBroker) -> Option<(&'a Pod, &'a str)> {
    let pod = scene
        .brokers
        .iter()
        .find(|pod| pod.metadata.uid.as_ref() == Some(&victim.uid) && pod.metadata.deletion_timestamp.is_none())?;
    let container = container_of(pod, grant.container.as_deref())?;
    let is_running = container.state.as_ref().is_some_and(|state| state.running.is_some());
    (is_running && container.container_id.as_ref() == Some(&victim.container)).then_some((pod, &container.name))
}

/// How a strike is known to have hit this victim, or what is missing for that.
pub fn proof(
    scene: &Scene,
    grant: &Grant,
    step: &Disruption,
    victim: &TargetBroker,
    out_ms: u64,
) -> Result<String, String> {
    let TargetBroker { broker, pod: name, .. } = victim;
    let pod = scene.brokers.iter().find(|pod| pod.metadata.uid.as_ref() == Some(&victim.uid));
    let states = pod
        .and_then(|pod| container_of(pod, grant.container.as_deref()))
        .into_iter()
        .flat_map(|it| [&it.state, &it.last_state]);
    let ends: Vec<_> = states.filter_map(|state| state.as_ref()?.terminated.as_ref()).collect();
    let end = ends.iter().find(|end| end.container_id.as_ref() == Some(&victim.container)).map(|end| end.exit_code);
    let seen = match (step.action, end) {
        (Action::Freeze, _) => format!("broker {broker} was stopped"),
        (action, _) if action.evicts() && pod.is_some() => return Err(format!("pod {name} is still there")),
        (action, _) if action.evicts() => format!("pod {name} was replaced"),
        (_, Some(code)) if CLEAN_EXITS.contains(&code) => {
            return Err(format!("broker {broker} stopped cleanly, which is no crash"));
        }
        (_, Some(code)) => format!("the container of pod {name} ended with exit code {code}"),
        (_, None) => return Err(format!("the container of pod {name} was not seen to be killed")),
    };
    match out_ms {
        0 => Err(format!("broker {broker} never left an in-sync set; a freeze must outlast broker.session.timeout.ms")),
        _ => Ok(format!("{seen}, and Kafka took it out of service")),
    }
}
