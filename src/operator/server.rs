//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use tokio::net::TcpListener;

use super::reconcile::Operator;

const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A replica that waits for the Lease is ready, and has no tests in its metrics.
pub async fn serve_http(operator: Arc<Operator>, listener: TcpListener) -> std::io::Result<()> {
    let watching = operator.clone();
    let ready = async move || {
        if watching.tests.is_ready() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "KafkaTests have not been listed yet\n")
        }
    };
    let metrics = async move || {
        let tests = operator.tests.is_listed().then(|| operator.tests.all());
        ([(CONTENT_TYPE, PROMETHEUS_TEXT)], operator.metrics.render(tests.as_deref()))
    };
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    axum::serve(listener, routes).await
}
