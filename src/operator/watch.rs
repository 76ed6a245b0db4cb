//! Runs the operator: a controller for each namespace, the reaper's timer and the HTTP server, until a signal comes.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future::join_all};
use jiff::Timestamp;
use k8s_openapi::{
    NamespaceResourceScope,
    api::{batch::v1::Job, core::v1::Pod},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::ObjectMeta,
    runtime::{
        Controller, WatchStreamExt,
        controller::{self, Action},
        reflector::{self, ObjectRef, Store},
        watcher,
    },
};
use serde::Deserialize;
use serde_with::{DefaultOnError, serde_as};
use tokio::net::TcpListener;

use super::{Operator, TestName, job, server};
use crate::api::KafkaTest;

const CONCURRENCY: u16 = 16;

/// All that is cached of a test: enough to tell that there is nothing to do. It decodes whatever the test holds,
/// since one object that did not would stop the whole watch.
#[serde_as]
#[derive(Clone, Debug, Resource, Deserialize)]
#[resource(inherit = KafkaTest)]
struct Glimpse {
    metadata: ObjectMeta,
    #[serde(default)]
    #[serde_as(deserialize_as = "DefaultOnError")]
    status: Option<StatusGlimpse>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StatusGlimpse {
    observed_generation: i64,
    run: RunGlimpse,
}

#[derive(Clone, Debug, Deserialize)]
struct RunGlimpse {
    settled: bool,
}

impl Glimpse {
    /// `None` for a test that is at rest.
    fn active(&self) -> Option<TestName> {
        let at_rest =
            |status: &StatusGlimpse| status.run.settled && Some(status.observed_generation) == self.metadata.generation;
        let name = || TestName { namespace: self.namespace().unwrap_or_default(), name: self.name_any() };
        (!self.status.as_ref().is_some_and(at_rest)).then(name)
    }
}

/// With no `namespaces`, it serves them all. With no `reaper_interval`, nothing is ever reaped.
pub async fn serve(
    operator: Operator,
    namespaces: &[String],
    reaper_interval: Option<Duration>,
    listener: TcpListener,
) -> anyhow::Result<()> {
    let operator = Arc::new(operator);
    let scopes: Vec<_> =
        if namespaces.is_empty() { vec![None] } else { namespaces.iter().map(|name| Some(name.as_str())).collect() };
    let (stores, controllers): (Vec<_>, Vec<_>) = scopes.into_iter().map(|scope| controller(&operator, scope)).unzip();
    let listed = stores.clone();
    let is_ready = move || listed.iter().all(|store| store.wait_until_ready().now_or_never().is_some());
    tokio::select! {
        _ = join_all(controllers) => tracing::info!("stopped"),
        served = axum::serve(listener, server::routes(operator.clone(), is_ready)) => served?,
        () = reap(&operator, &stores, reaper_interval) => {}
    }
    Ok(())
}

async fn reap(operator: &Operator, stores: &[Store<Glimpse>], interval: Option<Duration>) {
    let Some(interval) = interval else { return std::future::pending().await };
    loop {
        tokio::time::sleep(interval).await;
        let active: Vec<_> = stores.iter().flat_map(Store::state).filter_map(|test| test.active()).collect();
        operator.sweep(&active, Timestamp::now()).await;
    }
}

fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(
    client: &Client,
    namespace: Option<&str>,
) -> Api<K> {
    namespace.map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace))
}

fn test_of(child: &impl ResourceExt) -> Option<ObjectRef<Glimpse>> {
    Some(ObjectRef::new(child.annotations().get(job::TEST_ANNOTATION)?).within(&child.namespace()?))
}

fn controller(operator: &Arc<Operator>, namespace: Option<&str>) -> (Store<Glimpse>, impl Future<Output = ()> + use<>) {
    let client = &operator.client;
    let (store, writer) = reflector::store();
    let tests = watcher(api::<Glimpse>(client, namespace), watcher::Config::default())
        .modify(|test| (test.metadata.managed_fields, test.metadata.annotations) = (None, None))
        .reflect(writer)
        .applied_objects();
    let ours = watcher::Config::default().labels(&format!("{}={}", job::MANAGED_BY.0, job::MANAGED_BY.1));
    let running = Controller::for_stream(tests, store.clone())
        .watches(api::<Job>(client, namespace), ours.clone(), |job| test_of(&job))
        .watches(api::<Pod>(client, namespace), ours, |pod| test_of(&pod))
        .with_config(controller::Config::default().concurrency(CONCURRENCY))
        .shutdown_on_signal()
        .run(reconcile, |_, never, _| match *never {}, operator.clone())
        .for_each(async |result| {
            if let Err(controller::Error::QueueError(error)) = result {
                tracing::warn!("a watch failed and will start again: {error}");
            }
        });
    (store, running)
}

async fn reconcile(test: Arc<Glimpse>, operator: Arc<Operator>) -> Result<Action, std::convert::Infallible> {
    let Some(test) = test.active() else { return Ok(Action::await_change()) };
    Ok(match operator.reconcile(&test, Timestamp::now()).await {
        Ok(wake) => wake.map_or_else(Action::await_change, Action::requeue),
        Err(error) if matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 409) => {
            Action::requeue(Duration::from_millis(200))
        }
        Err(error) => {
            tracing::warn!(namespace = test.namespace, test = test.name, "will try again: {error:#}");
            Action::requeue(Duration::from_secs(5))
        }
    })
}
