//! An operator in this process, whose calls to the real API server pass through a test's hands.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Method, Request, Response, request::Parts};
use kafkatest::operator::{self, Operator, Settings, Timers};
use kube::{Client, client::Body};
use serde_json::{Value, json};

use super::{setting, space};

pub type Answer = Result<Response<Body>, kube::Error>;

pub fn settings() -> Settings {
    Settings {
        sandbox: Default::default(),
        runner_image: setting("KAFKATEST_IMAGE"),
        pull_policy: None,
        pull_secrets: Vec::new(),
        allowed_service_accounts: Vec::new(),
        allowed_secrets: Vec::new(),
        kafka_timeout: Duration::from_secs(3_600),
        start_timeout: Duration::from_secs(3_600),
        silence_timeout: Duration::from_secs(3_600),
        runs_per_cluster: 1_000,
        grants: Vec::new(),
    }
}

/// A request that has not been sent.
#[derive(Clone)]
pub struct Call {
    pub head: Parts,
    pub body: Bytes,
}

impl Call {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn is_write(&self) -> bool {
        self.head.method != Method::GET
    }

    pub fn query(&self) -> &str {
        self.head.uri.query().unwrap_or_default()
    }

    /// Such as `jobs`, and the object's name if the path has one.
    pub fn target(&self) -> (&str, &str) {
        let mut parts = self.head.uri.path().split_once("/namespaces/").map_or("", |it| it.1).split('/').skip(1);
        (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
    }

    pub async fn send(self) -> Answer {
        space::client().send(Request::from_parts(self.head, self.body.into())).await
    }
}

pub fn answer(code: u16, body: impl ToString) -> Answer {
    Ok(Response::builder().status(code).body(body.to_string().into_bytes().into()).unwrap())
}

pub fn failure(code: u16, reason: &str) -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason, "message": "injected"})
}

/// It stops dead when it is dropped.
pub struct InProcess {
    pub operator: Arc<Operator>,
    task: tokio::task::JoinHandle<()>,
}

/// Its timers are off.
pub fn start<F: Future<Output = Answer> + Send + 'static>(
    namespace: &str,
    grants: Vec<operator::Grant>,
    handle: impl Fn(Call) -> F + Clone + Send + 'static,
) -> InProcess {
    let service = tower::service_fn(move |request: Request<Body>| {
        let (handle, (head, body)) = (handle.clone(), request.into_parts());
        async move {
            let call = Call { head, body: body.collect_bytes().await? };
            let lists_others = matches!(call.target(), ("jobs" | "pods", ""))
                && !call.is_write()
                && !call.query().contains("kafkatest");
            assert!(!lists_others, "it asked for Jobs or pods that are not its own: {}", call.head.uri);
            handle(call).await
        }
    });
    let operator = Arc::new(Operator::new(
        space::block_on(async { Client::new(service, namespace) }),
        Settings { grants, ..settings() },
    ));
    let (served, namespaces) = (operator.clone(), [namespace.to_owned()]);
    let task =
        space::spawn(
            async move { operator::serve(served, &namespaces, Timers::default(), std::future::pending()).await },
        );
    InProcess { operator, task }
}

impl Drop for InProcess {
    fn drop(&mut self) {
        self.task.abort();
    }
}
