//! From Strimzi's resources to a plain `cluster` block.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::api::{Cause, Reason, StrimziSpec};

pub type Resources = BTreeMap<(&'static str, String), Value>;

/// Ready at an older generation is how a cluster looks just before its upgrade.
fn ready<'a>(resources: &'a Resources, kind: &'static str, name: &str) -> Result<&'a Value, Cause> {
    let wait = |why: &str| Reason::WaitingForKafka.because(format!("{kind} {name} {why}"));
    let resource = resources.get(&(kind, name.to_owned())).ok_or_else(|| wait("is not in the test's namespace"))?;
    let conditions =
        || resource["status"]["conditions"].as_array().into_iter().flatten().filter(|it| it["status"] == "True");
    if resource["status"]["observedGeneration"] != resource["metadata"]["generation"] {
        return Err(wait(&format!("has not yet been reconciled at generation {}", resource["metadata"]["generation"])));
    }
    let why = conditions().find(|it| it["type"] == "NotReady").and_then(|it| it["message"].as_str());
    conditions()
        .any(|it| it["type"] == "Ready")
        .then_some(resource)
        .ok_or_else(|| wait(&format!("is not Ready: {}", why.unwrap_or("no reason given"))))
}

/// Fills in what `cluster` does not say itself, and returns Kafka's version. The error is a wait, or an invalid spec.
pub fn resolve(cluster: &mut Value, asked: &StrimziSpec, resources: &Resources) -> Result<Option<String>, Cause> {
    let invalid = |problem: String| Reason::InvalidSpec.because(format!("spec.cluster.strimzi.{problem}"));
    let kafka = ready(resources, "Kafka", &asked.kafka)?;
    let listeners = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
    let (declared, live) = (listeners(&kafka["spec"]["kafka"]["listeners"]), listeners(&kafka["status"]["listeners"]));
    let named = |list: &[Value]| list.iter().find(|listener| listener["name"] == *asked.listener).cloned();
    let Some((listener, live)) = named(&declared).zip(named(&live)) else {
        let names: Vec<_> = live.iter().filter_map(|listener| listener["name"].as_str()).collect();
        return Err(invalid(format!("listener: Kafka {} has only {}", asked.kafka, names.join(", "))));
    };
    cluster["bootstrapServers"] = live["bootstrapServers"].clone();
    if listener["tls"] == true && cluster["tls"]["ca"].is_null() && cluster["tls"]["caPem"].is_null() {
        // Not the user's ca.crt, which signs clients and not brokers.
        match live["certificates"]
            .as_array()
            .map(|list| list.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n"))
        {
            Some(roots) => cluster["tls"]["caPem"] = json!(roots),
            None => {
                cluster["tls"]["ca"] = json!({"secret": format!("{}-cluster-ca-cert", asked.kafka), "key": "ca.crt"})
            }
        }
    }
    let has_own_login = !cluster["sasl"].is_null() || !cluster["tls"]["key"].is_null();
    match (listener["authentication"]["type"].as_str(), &asked.user) {
        (Some(kind @ ("tls" | "scram-sha-512")), Some(name)) if !has_own_login => {
            let user = ready(resources, "KafkaUser", name)?;
            let key = |key: &str| json!({"secret": user["status"]["secret"], "key": key});
            if user["spec"]["authentication"]["type"] != kind {
                return Err(invalid(format!(
                    "user: listener {} needs a user with {kind} authentication",
                    asked.listener
                )));
            }
            match kind {
                "tls" => (cluster["tls"]["certificate"], cluster["tls"]["key"]) = (key("user.crt"), key("user.key")),
                _ => {
                    cluster["sasl"] = json!({"mechanism": "SCRAM-SHA-512", "username": user["status"]["username"], "password": key("password")})
                }
            }
        }
        (_, Some(_)) => {
            return Err(invalid(
                "user: has no effect, except as the only login to a tls or scram-sha-512 listener".into(),
            ));
        }
        (Some(kind), None) if !has_own_login => {
            return Err(invalid(format!(
                "user: listener {} has {kind} authentication; set user, or cluster.sasl",
                asked.listener
            )));
        }
        _ => {}
    }
    Ok(kafka["status"]["kafkaVersion"].as_str().map(str::to_owned))
}
