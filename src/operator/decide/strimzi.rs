//! From Strimzi's resources to a plain `cluster` block.

use serde_json::{Value, json};

use crate::{
    api::{Cause, Reason, StrimziSpec},
    operator::observe::StrimziResources,
};

/// Fills in what `cluster` does not set itself, and returns Kafka's version. The error is `WaitingForKafka` or
/// `InvalidSpec`.
pub fn resolve(
    cluster: &mut Value,
    reference: &StrimziSpec,
    resources: &StrimziResources,
) -> Result<Option<String>, Cause> {
    let kafka = ready(resources, "Kafka", &reference.kafka)?;
    let statuses = &kafka["status"]["listeners"];
    let is_named = |listener: &&Value| listener["name"] == *reference.listener;
    let listener = items(&kafka["spec"]["kafka"]["listeners"]).find(is_named);
    let (Some(listener), Some(status)) = (listener, items(statuses).find(is_named)) else {
        let names: Vec<_> = items(statuses).filter_map(|listener| listener["name"].as_str()).collect();
        return Err(invalid(&format!("listener: Kafka {} has only {}", reference.kafka, names.join(", "))));
    };

    cluster["bootstrapServers"] = status["bootstrapServers"].clone();
    if listener["tls"] == true && ["ca", "caPem", "truststore"].iter().all(|field| cluster["tls"][field].is_null()) {
        // The KafkaUser's ca.crt would not do: it signs clients, not brokers.
        if status["certificates"].is_array() {
            let roots: Vec<_> = items(&status["certificates"]).filter_map(Value::as_str).collect();
            cluster["tls"]["caPem"] = json!(roots.join("\n"));
        } else {
            cluster["tls"]["ca"] = json!({"secret": format!("{}-cluster-ca-cert", reference.kafka), "key": "ca.crt"});
        }
    }
    add_credentials(cluster, listener["authentication"]["type"].as_str(), reference, resources)?;
    Ok(kafka["status"]["kafkaVersion"].as_str().map(str::to_owned))
}

/// `authentication` is the type that the listener requires.
fn add_credentials(
    cluster: &mut Value,
    authentication: Option<&str>,
    reference: &StrimziSpec,
    resources: &StrimziResources,
) -> Result<(), Cause> {
    let listener = &reference.listener;
    let has_credentials =
        !cluster["sasl"].is_null() || ["key", "keystore"].iter().any(|field| !cluster["tls"][field].is_null());
    let (kind, user) = match (authentication, &reference.user) {
        (Some(kind @ ("tls" | "scram-sha-512")), Some(user)) if !has_credentials => (kind, user),
        (_, Some(_)) => {
            return Err(invalid("user: has no effect, except as the only login to a tls or scram-sha-512 listener"));
        }
        (Some(kind), None) if !has_credentials => {
            let problem = format!("user: listener {listener} has {kind} authentication; set user, or cluster.sasl");
            return Err(invalid(&problem));
        }
        (_, None) => return Ok(()),
    };

    let user = ready(resources, "KafkaUser", user)?;
    if user["spec"]["authentication"]["type"] != kind {
        return Err(invalid(&format!("user: listener {listener} needs a user with {kind} authentication")));
    }
    let from_secret = |key: &str| json!({"secret": user["status"]["secret"], "key": key});
    if kind == "tls" {
        cluster["tls"]["certificate"] = from_secret("user.crt");
        cluster["tls"]["key"] = from_secret("user.key");
    } else {
        let username = &user["status"]["username"];
        cluster["sasl"] =
            json!({"mechanism": "SCRAM-SHA-512", "username": username, "password": from_secret("password")});
    }
    Ok(())
}

/// A resource that is Ready at an older generation does not count: that is how a cluster looks just before its upgrade.
fn ready<'a>(resources: &'a StrimziResources, kind: &'static str, name: &str) -> Result<&'a Value, Cause> {
    let wait = |why: &str| Reason::WaitingForKafka.because(format!("{kind} {name} {why}"));
    let resource = resources.get(&(kind, name.to_owned())).ok_or_else(|| wait("is not in this namespace"))?;
    let generation = &resource["metadata"]["generation"];
    if resource["status"]["observedGeneration"] != *generation {
        return Err(wait(&format!("has not yet been reconciled at generation {generation}")));
    }
    let condition = |type_: &str| {
        items(&resource["status"]["conditions"])
            .find(|condition| condition["type"] == type_ && condition["status"] == "True")
    };
    if condition("Ready").is_some() {
        return Ok(resource);
    }
    let why = condition("NotReady").and_then(|condition| condition["message"].as_str());
    Err(wait(&format!("is not Ready: {}", why.unwrap_or("no reason given"))))
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn invalid(problem: &str) -> Cause {
    Reason::InvalidSpec.because(format!("spec.cluster.strimzi.{problem}"))
}
