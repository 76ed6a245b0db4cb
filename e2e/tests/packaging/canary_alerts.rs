//! The chart's alerts and dashboard for canaries, under promtool and under a real Prometheus.

use std::{
    fs,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::gitops::tool;
use crate::support::{
    ROOT, attempt, brokers::Brokers, canary::Canary, concurrency::heavy, eventually, prometheus::Prometheus, succeed,
    until, yaml,
};

const BROKER_DOWN: &str = r#"ALERTS{alertname="KafkaCanaryBrokerDown",alertstate="firing"}"#;
const UNREACHABLE: &str = r#"ALERTS{alertname="KafkaCanaryKafkaUnreachable",alertstate="firing"}"#;
const CRITICAL: &str = r#"ALERTS{severity="critical",alertstate="firing"}"#;

fn helm_template(values: &str) -> Command {
    let switches = "monitoring.rules=true,monitoring.serviceMonitor=true,monitoring.dashboard=true";
    let mut helm = tool("helm");
    helm.args(["template", "kafkatest", "charts/kafkatest", "--show-only=templates/monitoring.yaml"]);
    helm.arg(format!("--set={switches},{values}"));
    helm
}

/// The last of this kind, which is the one for canaries if there are two.
fn render(kind: &str, values: &str) -> Value {
    let rendered: Vec<Value> = serde_saphyr::from_multiple(&succeed(&mut helm_template(values))).unwrap();
    rendered.into_iter().rfind(|resource| resource["kind"] == kind).unwrap()
}

#[test]
fn the_chart_renders_the_tested_rules_with_its_objectives_and_scrapes_the_watched_namespaces() {
    let tests = ["canary_alerts", "canary_burn_rates"].map(|name| format!("e2e/tests/packaging/{name}.yaml"));
    succeed(tool("promtool").args(["test", "rules"]).args(tests));

    let tested = fs::read_to_string(format!("{ROOT}/charts/kafkatest/files/canary-rules.yaml")).unwrap();
    assert_eq!(render("PrometheusRule", "")["spec"], yaml(&tested));
    assert_eq!(
        render("PrometheusRule", "monitoring.objectives.latency=99.5")["spec"],
        yaml(&tested.replace("vector(99)", "vector(99.5)"))
    );
    let refusal = attempt(&mut helm_template("monitoring.objectives.availability=0.999")).unwrap_err();
    assert!(refusal.contains("availability"), "{refusal}");

    let namespaces = |values| render("PodMonitor", values)["spec"]["namespaceSelector"].take();
    assert_eq!(namespaces(""), json!({"any": true}));
    assert_eq!(namespaces("watchNamespaces={a,b}"), json!({"matchNames": ["a", "b"]}));
}

fn expect_within(seconds: u64, began: Instant, what: &str) {
    let elapsed = began.elapsed();
    println!("{what} after {elapsed:.1?}");
    assert!(elapsed < Duration::from_secs(seconds), "{what} only after {elapsed:.1?}");
}

fn await_clear(prometheus: &Prometheus, alert: &str) {
    let began = Instant::now();
    until("the alert to clear", || prometheus.query(alert).is_empty());
    println!("the alert cleared after {:.1?}", began.elapsed());
}

fn expect_data_in_every_panel(prometheus: &Prometheus) {
    let dashboard = render("ConfigMap", "")["data"]["kafkatest-canary.json"].take();
    let variables = [("$namespace", ".*"), ("$canary", "prod"), ("$__rate_interval", "1m"), ("$__range", "6h")];
    let dashboard =
        variables.iter().fold(dashboard.as_str().unwrap().to_owned(), |text, (name, value)| text.replace(name, value));
    let panels = serde_json::from_str::<Value>(&dashboard).unwrap()["panels"].take();
    let targets = panels.as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let queries: Vec<_> = targets.map(|target| target["expr"].as_str().unwrap()).collect();
    for query in &queries {
        let series = prometheus.query(query);
        assert!(!series.is_empty() && series.iter().all(|series| series["value"][1] != "NaN"), "{query}: {series:?}");
    }
    println!("all {} queries of the dashboard have data", queries.len());
}

/// promtool's tests write their own series, so they cannot find a name that the canary does not export.
fn expect_every_metric_of(rules: &Value, prometheus: &Prometheus) {
    let of_operator = ["kafkatest_canary_info", "kafkatest_canary_unacknowledged_violations"];
    let rules = rules.to_string();
    let words = rules.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    for name in words.filter(|word| word.starts_with("kafkatest_canary") && !of_operator.contains(word)) {
        assert!(!prometheus.query(name).is_empty(), "{name} has no series");
    }
}

#[test]
fn a_real_prometheus_alerts_on_frozen_brokers_and_not_on_a_rolling_restart() {
    let _permit = heavy();
    let mut brokers = Brokers::take();
    let rules = render("PrometheusRule", "")["spec"].take();
    let canary = Canary::start(&brokers.cluster(), &[]);
    let prometheus = Prometheus::start(&rules, &canary.address);
    let await_series = |what, query| until(what, || !prometheus.query(query).is_empty());
    await_series("an audit", "sum(increase(kafkatest_canary_verified_records_total[1m])) > 0");
    await_series("the burn rates", "kafkatest_canary:errors:ratio_rate3d");
    expect_data_in_every_panel(&prometheus);
    expect_every_metric_of(&rules, &prometheus);

    // The canary is a minute or two old, so its long windows hold little else.
    (1..=3).for_each(|id| brokers.restart(id));
    let restarted_at = jiff::Timestamp::now().as_second();
    let evaluated = format!("timestamp(kafkatest_canary:errors:ratio_rate5m) > {}", restarted_at + 60);
    await_series("an evaluation that has seen every send end, and an audit", &evaluated);
    let history = |alerts: &str, label| prometheus.label_values(&format!("count_over_time({alerts}[1h])"), label);
    assert_eq!(history(CRITICAL, "alertname"), [""; 0]);
    assert_eq!(prometheus.label_values(r#"ALERTS{severity="critical"}"#, "alertname"), [""; 0], "it is pending");
    println!("after the rolling restart: {}", json!(prometheus.query("kafkatest_canary:errors:ratio_rate1h")));

    // On a busy machine, a restart takes long enough for a warning.
    until("the warnings to clear", || prometheus.query("ALERTS").is_empty() && canary.down_brokers().is_empty());
    brokers.freeze(&[2]);
    let frozen_at = Instant::now();
    let await_alert = |alert| {
        let mut named = Vec::new();
        until("the alert", || {
            named.extend(canary.down_brokers());
            !prometheus.query(alert).is_empty()
        });
        named.sort();
        named.dedup();
        named
    };
    let named = eventually("a broker to be down", || Some(canary.down_brokers()).filter(|down| !down.is_empty()));
    expect_within(15, frozen_at, "broker_up was 0");
    assert_eq!([named, await_alert(BROKER_DOWN)], [["2"], ["2"]]);
    expect_within(90, frozen_at, "KafkaCanaryBrokerDown fired");
    assert_eq!(prometheus.label_values(BROKER_DOWN, "broker"), ["2"]);
    brokers.heal();
    await_clear(&prometheus, BROKER_DOWN);
    assert_eq!(history(CRITICAL, "alertname"), [""; 0]);

    brokers.freeze(&[1, 2, 3]);
    let frozen_at = Instant::now();
    await_alert(UNREACHABLE);
    expect_within(90, frozen_at, "KafkaCanaryKafkaUnreachable fired");
    assert_eq!(prometheus.label_values(BROKER_DOWN, "broker"), [""; 0]);
    brokers.heal();
    await_clear(&prometheus, UNREACHABLE);
    assert_eq!(prometheus.query("sum(kafkatest_canary_violations_total)")[0]["value"][1], "0");
}
