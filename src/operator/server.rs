//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};

use super::Operator;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes(operator: Arc<Operator>, is_ready: impl Fn() -> bool + Clone + Send + Sync + 'static) -> Router {
    let ready = async move || match is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "KafkaTests have not been listed yet\n"),
    };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(async move || ([(CONTENT_TYPE, OPEN_METRICS)], operator.metrics.render())))
}
