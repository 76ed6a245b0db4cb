//! Finds a topic that the cluster accepts, if it refuses the preferred one. The caller sends the requests.
//!
//! Policies word their refusals as they like, so this reads none. It asks the cluster to validate one change at a
//! time, and changes only what the run has added to `spec.topic`.

use super::defaults::{Choices, OptionalSetting, TopicRequest};
use crate::{
    api::{Cause, Reason, text},
    kafka::{Error, ErrorKind},
};

const MAX_REFUSAL_LENGTH: usize = 160;

/// A request that the cluster has validated.
#[derive(Clone, Debug)]
pub struct Accepted {
    pub request: TopicRequest,
    /// How the request differs from the preferred one, and the cluster's words for each difference.
    pub remarks: Vec<String>,
}

/// Returns the cluster's words if it refuses the request. The error is from asking.
type Validate<'a, E> = &'a mut dyn FnMut(&TopicRequest) -> Result<Option<String>, E>;

pub enum Creation {
    /// For a check of a named topic, this means that the cluster would create it.
    Created(Accepted),
    Existed,
}

/// Sends a request, and with `true` only to validate it. The inner error is `Exists` or `Rejected`.
pub type SendRequest<'a> = &'a mut dyn FnMut(&TopicRequest, bool) -> Result<Result<(), Error>, Cause>;

/// Creates the best topic that the cluster accepts.
pub fn create(choices: &impl Choices, name: &str, send: SendRequest) -> Result<Creation, Cause> {
    let refused = |words: String, fix: &str| {
        Reason::TopicUnavailable
            .because(format!("the cluster refuses to create topic {name}: {}{fix}", words.trim_end_matches('.')))
    };
    if let Ok(creation) = try_to_create(Accepted { request: choices.preferred(), remarks: Vec::new() }, send)? {
        return Ok(creation);
    }
    let mut validate = |request: &TopicRequest| {
        let refusal = send(request, true)?.err().filter(|error| error.kind == ErrorKind::Rejected);
        Ok::<_, Cause>(refusal.map(|error| error.text))
    };
    let mut minimal = find_minimal(choices, &mut validate)?.map_err(|words| {
        refused(words, "; change spec.topic.config or the rest of spec.topic, such as replicationFactor, or name a topic that exists")
    })?;
    let best = add_settings(choices, minimal.clone(), &mut validate)?;
    let words = match try_to_create(best, send)? {
        Ok(creation) => return Ok(creation),
        Err(words) => words,
    };
    // A service may apply its policy only when it really creates a topic.
    minimal.remarks.push(remark("the run's own settings", &words, "has none of them"));
    try_to_create(minimal, send)?.map_err(|words| refused(words, ""))
}

/// The inner error is the cluster's refusal.
fn try_to_create(accepted: Accepted, send: SendRequest) -> Result<Result<Creation, String>, Cause> {
    Ok(match send(&accepted.request, false)? {
        Ok(()) => Ok(Creation::Created(accepted)),
        Err(error) if error.kind == ErrorKind::Exists => Ok(Creation::Existed),
        Err(error) => Err(error.text),
    })
}

/// The first accepted request that has no more than it must. The inner error is the refusal of the best such request.
fn find_minimal<E>(choices: &impl Choices, validate: Validate<E>) -> Result<Result<Accepted, String>, E> {
    let requests = choices.minimal();
    let mut first_refusal = None;
    for bare in &requests {
        // A policy that limits the retention may also require one.
        let mut settings = choices.optional_settings(bare.partitions).into_iter();
        let with_retention = settings
            .find(|setting| setting.name == "retention.ms")
            .and_then(|mut retention| Some(with_setting(bare, retention.name, &retention.values.pop()?)));
        for request in [bare.clone()].into_iter().chain(with_retention) {
            match validate(&request)? {
                Some(refusal) => _ = first_refusal.get_or_insert(refusal),
                None => {
                    let remark = layout_remark(&requests[0], &request, &first_refusal.unwrap_or_default());
                    return Ok(Ok(Accepted { request, remarks: remark.into_iter().collect() }));
                }
            }
        }
    }
    Ok(Err(first_refusal.unwrap_or_default()))
}

/// Adds each optional setting, with the best value that the cluster accepts.
fn add_settings<E>(choices: &impl Choices, mut accepted: Accepted, validate: Validate<E>) -> Result<Accepted, E> {
    for OptionalSetting { name, values } in choices.optional_settings(accepted.request.partitions) {
        let mut first_refusal = None;
        for value in &values {
            let request = with_setting(&accepted.request, name, value);
            match validate(&request)? {
                Some(refusal) => _ = first_refusal.get_or_insert(refusal),
                None => {
                    accepted.request = request;
                    break;
                }
            }
        }
        if let Some(refusal) = first_refusal {
            let instead = match accepted.request.config.get(name) {
                Some(value) => format!("has {name}={value}"),
                None => format!("has the cluster's own {name}"),
            };
            accepted.remarks.push(remark(&format!("{name}={}", values[0]), &refusal, &instead));
        }
    }
    Ok(accepted)
}

fn remark(refused: &str, refusal: &str, instead: &str) -> String {
    format!("the cluster refused {refused} ({}), so the topic {instead}", text::line(refusal, MAX_REFUSAL_LENGTH))
}

fn with_setting(request: &TopicRequest, name: &str, value: &str) -> TopicRequest {
    let mut request = request.clone();
    request.config.insert(name.to_owned(), value.to_owned());
    request
}

fn layout_remark(preferred: &TopicRequest, accepted: &TopicRequest, refusal: &str) -> Option<String> {
    let describe = |request: &TopicRequest| {
        let factor = match request.replication_factor {
            Some(factor) => format!("a replication factor of {factor}"),
            None => "the cluster's default replication factor".to_owned(),
        };
        format!("{} with {factor}", text::counted(request.partitions.into(), "partition"))
    };
    let (preferred, accepted) = (describe(preferred), describe(accepted));
    (preferred != accepted).then(|| remark(&preferred, refusal, &format!("has {accepted}")))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;
    use crate::{engine::setup::defaults::Defaults, judge::degraded::BrokerHealth, plan::Plan};

    /// On 24 brokers. `allows` is the policy.
    fn negotiate(spec: &str, allows: impl Fn(&TopicRequest) -> bool) -> Result<Accepted, String> {
        let spec = format!("{{cluster: {{bootstrapServers: kafka}}, {spec}}}");
        let plan = Plan::new(&serde_saphyr::from_str(&spec).unwrap()).unwrap();
        let brokers = BrokerHealth { listed: 24, up: 24, ..BrokerHealth::default() };
        let defaults = Defaults { plan: &plan, asked: &plan.topic, brokers: &brokers };
        assert!(!allows(&defaults.preferred()));
        let mut validate = |request: &_| Ok::<_, Infallible>((!allows(request)).then(|| "not here".to_owned()));
        let minimal = find_minimal(&defaults, &mut validate).unwrap()?;
        Ok(add_settings(&defaults, minimal, &mut validate).unwrap())
    }

    fn number(request: &TopicRequest, name: &str) -> Option<u64> {
        request.config.get(name).map(|value| value.parse().unwrap())
    }

    #[test]
    fn only_the_refused_setting_is_left_out() {
        let Accepted { request, remarks } =
            negotiate("type: Capacity", |request| !request.config.contains_key("segment.bytes")).unwrap();
        assert_eq!(Vec::from_iter(request.config.keys()), ["cleanup.policy", "retention.bytes", "retention.ms"]);
        assert_eq!((request.partitions, request.replication_factor), (48, Some(3)));
        assert!(remarks.len() == 1 && remarks[0].contains("refused segment.bytes=44739242 (not here)"), "{remarks:?}");
    }

    #[test]
    fn a_capped_setting_gets_the_next_value_also_where_the_policy_requires_it() {
        let allows = |request: &TopicRequest| {
            number(request, "retention.ms").is_some_and(|ms| ms <= 3 * 86_400_000)
                && number(request, "segment.bytes").is_none_or(|bytes| bytes >= 50 << 20)
        };
        let Accepted { request, remarks } = negotiate("type: Capacity", allows).unwrap();
        assert_eq!(
            ["retention.ms", "segment.bytes"].map(|name| number(&request, name)),
            [86_400_000, 50 << 20].map(Some)
        );
        assert_eq!(remarks.len(), 2, "{remarks:?}");
    }

    #[test]
    fn partitions_and_replicas_give_way_only_where_the_spec_leaves_them_open() {
        let allows = |request: &TopicRequest| request.partitions <= 10 && request.replication_factor.is_none();
        let Accepted { request, remarks } = negotiate("consumer: {count: 8}", allows).unwrap();
        assert_eq!((request.partitions, request.replication_factor), (8, None));
        assert!(remarks[0].contains("48 partitions with a replication factor of 3"), "{remarks:?}");
        for spec in ["topic: {partitions: 11}", "topic: {replicationFactor: 3}", "consumer: {count: 11}"] {
            assert_eq!(negotiate(spec, allows).unwrap_err(), "not here", "{spec}");
        }
    }

    #[test]
    fn a_cap_on_replicas_gives_two_unless_the_min_isr_needs_more() {
        let allows = |request: &TopicRequest| request.replication_factor.is_some_and(|factor| factor <= 2);
        assert_eq!(negotiate("type: Load", allows).unwrap().request.replication_factor, Some(2));
        negotiate("topic: {config: {min.insync.replicas: 3}}", allows).unwrap_err();
        negotiate("topic: {name: kept}", |request| request.replication_factor.is_none()).unwrap_err();
    }

    #[test]
    fn the_specs_own_settings_and_a_models_compaction_are_never_left_out() {
        negotiate("topic: {config: {segment.ms: 5}}", |request| !request.config.contains_key("segment.ms"))
            .unwrap_err();
        negotiate("type: Model", |request| !request.config.contains_key("cleanup.policy")).unwrap_err();
    }
}
