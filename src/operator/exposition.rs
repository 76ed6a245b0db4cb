//! Metrics in Prometheus' own text format, which every scraper accepts.

use axum::{http::header::CONTENT_TYPE, response::IntoResponse};
use prometheus_client::{encoding::text::encode_registry, registry::Registry};

/// The library writes OpenMetrics, which differs only in that a counter's HELP and TYPE lines lack its `_total` suffix.
pub fn text(registry: &Registry) -> String {
    let mut text = String::new();
    encode_registry(&mut text, registry).expect("writing to a String cannot fail");
    let counters = text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter"));
    counters.fold(text.clone(), |text, name| {
        text.replace(&format!("# HELP {name} "), &format!("# HELP {name}_total "))
            .replace(&format!("# TYPE {name} "), &format!("# TYPE {name}_total "))
    })
}

pub fn response(text: String) -> impl IntoResponse {
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}
