//! Generates `docs/reference.md` from the same doc comments that `kubectl explain` shows.

use std::fmt::Write;

use serde_json::Value;

use crate::api::{
    Reason, Verdict, crd,
    properties::{self, Accepts},
};

/// Fields that hold Kubernetes' own types, or repeat another part of the page.
const NOT_EXPANDED: &[&str] = &[
    "spec.disruptions[].thresholds.maxLatencyAfter",
    "spec.disruptions[].thresholds.maxLatencyDuring",
    "status.disruptions[].after",
    "status.disruptions[].before",
    "status.disruptions[].during",
    "status.run.campaign.strikes",
    "spec.pod.affinity",
    "spec.pod.tolerations",
    "spec.cluster.sasl.oauth.ca",
    "spec.cluster.sasl.usernameFrom",
    "spec.cluster.tls.ca",
    "spec.cluster.tls.certificate",
    "spec.cluster.tls.key",
    "spec.cluster.tls.keyPassword",
    "spec.cluster.tls.keystore",
    "spec.cluster.tls.keystorePassword",
    "spec.cluster.tls.truststore",
    "spec.cluster.tls.truststorePassword",
    "spec.readFrom.cluster",
    "spec.thresholds.maxEndToEndLatency",
    "status.conditions",
    "status.history[].latency",
    "status.history[].records",
    "status.history[].throughput",
    "status.latency.endToEnd",
    "status.brokers[].latency",
    "status.baseline.runs[].latency",
    "status.baseline.runs[].throughput",
    "status.knee",
    "status.stages[].latency",
    "status.stages[].throughput",
    "canarySpec.cluster",
    "canarySpec.pod",
    "canaryStatus.conditions",
    "canaryStatus.violations",
];

pub fn page() -> String {
    let mut page = "# Reference\n\n<!-- `make generate` writes this page from the Rust types. -->\n".to_owned();
    let (test, canary) = (crd::definition(), crd::canary_definition());
    let sections = [
        ("Spec", &test, "spec", "spec"),
        ("Status", &test, "status", "status"),
        ("KafkaCanary spec", &canary, "spec", "canarySpec"),
        ("KafkaCanary status", &canary, "status", "canaryStatus"),
    ];
    for (title, crd, part, path) in sections {
        let schema = crd.pointer(&format!("{}/properties/{part}", crd::SCHEMA_POINTER)).expect("the CRD has both");
        _ = write!(page, "\n## {title}\n\n{}\n\n| field | meaning |\n|---|---|\n", description(schema));
        fields(&mut page, path, schema);
    }
    reason_tables(&mut page);
    client_properties(&mut page);
    page
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn fields(page: &mut String, path: &str, schema: &Value) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        _ = writeln!(page, "| `{}` | {} |", path.split_once('.').map_or("", |(_, rest)| rest), description(field));
        if !NOT_EXPANDED.contains(&path.as_str()) {
            fields(page, &path, field);
            fields(page, &format!("{path}[]"), &field["items"]);
        }
    }
}

/// Every reason, with its entry in the reference.
pub fn reasons() -> Vec<(Reason, String)> {
    let schema = schemars::schema_for!(Reason).to_value();
    let reason = |choice: &Value| {
        (serde_json::from_value(choice["const"].clone()).expect("each choice is a reason"), description(choice))
    };
    schema["oneOf"].as_array().into_iter().flatten().map(reason).collect()
}

/// What a reason means, and what to do about it.
pub fn meaning(reason: Reason) -> Option<String> {
    reasons().into_iter().find(|(listed, _)| *listed == reason).map(|(_, meaning)| meaning)
}

fn reason_tables(page: &mut String) {
    let mut section = "";
    for (reason, meaning) in reasons() {
        let title = match reason.verdict() {
            _ if reason.progress_order().is_some() => "Before the verdict",
            Verdict::Passed => "Passed",
            Verdict::Failed => "Failed, most severe first",
            Verdict::Inconclusive => "Inconclusive",
        };
        if section.is_empty() {
            page.push_str("\n## Reasons\n");
        }
        if std::mem::replace(&mut section, title) != title {
            _ = write!(page, "\n### {title}\n\n| reason | what it means, and what to do |\n|---|---|\n");
        }
        _ = writeln!(page, "| `{reason}` | {meaning} |");
    }
}

fn client_properties(page: &mut String) {
    page.push_str(
        "\n## Client properties\n\nEach property has its librdkafka meaning, and `buffer.memory` is in bytes, as in Java. A star marks the properties that the Native client also supports.\n",
    );
    let lists = [
        ("`producer.config`", properties::PRODUCER),
        ("`consumer.config`", properties::CONSUMER),
        ("Both", properties::COMMON),
    ];
    for (title, list) in lists {
        _ = write!(page, "\n### {title}\n\n| property | values |\n|---|---|\n");
        for property in list {
            let names = property.names().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ");
            let values = match property.accepts {
                Accepts::Number(min, max) => format!("{min} to {max}"),
                Accepts::OneOf(choices) => choices.join(", "),
                Accepts::Text => "text".to_owned(),
            };
            let star = if crate::plan::choice::NATIVE_PROPERTIES.contains(&property.name) { " \\*" } else { "" };
            _ = writeln!(page, "| {names}{star} | {values} |");
        }
    }
}
