//! Runs a controller for each namespace, and the timers.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared, join_all},
};
use jiff::Timestamp;
use k8s_openapi::{
    NamespaceResourceScope,
    api::{batch::v1::Job, core::v1::Pod},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    runtime::{
        Controller, WatchStreamExt,
        controller::{self, Action},
        reflector::{self, ObjectRef, Store},
        watcher,
    },
};

use super::{Operator, job, peers::Glimpse};

const CONCURRENCY: u16 = 16;

/// How often each looks. One that is `None` never fires by itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timers {
    pub reaper: Option<Duration>,
    pub scheduler: Option<Duration>,
}

type Stop = Shared<BoxFuture<'static, ()>>;

/// With no `namespaces`, it serves them all. After `stop` it finishes the reconciles in progress.
pub async fn serve(
    operator: Arc<Operator>,
    namespaces: &[String],
    timers: Timers,
    stop: impl Future<Output = ()> + Send + 'static,
) {
    let scopes: Vec<_> =
        if namespaces.is_empty() { vec![None] } else { namespaces.iter().map(|name| Some(name.as_str())).collect() };
    let stop = stop.boxed().shared();
    let (stores, controllers): (Vec<_>, Vec<_>) =
        scopes.into_iter().map(|scope| controller(&operator, scope, stop.clone())).unzip();
    operator.tests.watch(stores);
    let reap = every(timers.reaper, || {
        let tests = operator.tests.names(|test| !test.is_at_rest());
        let operator = &operator;
        async move { operator.sweep(&tests, Timestamp::now()).await }
    });
    let schedule = every(timers.scheduler, || {
        let (now, operator) = (Timestamp::now(), &operator);
        async move { operator.tick(&operator.tests.names(|test| test.is_time(now)), now).await }
    });
    tokio::select! {
        _ = join_all(controllers) => tracing::info!("stopped"),
        () = reap => {}
        () = schedule => {}
    }
}

async fn every<F: Future>(interval: Option<Duration>, pass: impl Fn() -> F) {
    let Some(interval) = interval else { return std::future::pending().await };
    loop {
        tokio::time::sleep(interval).await;
        pass().await;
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

fn controller(
    operator: &Arc<Operator>,
    namespace: Option<&str>,
    stop: Stop,
) -> (Store<Glimpse>, impl Future<Output = ()> + use<>) {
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
        .graceful_shutdown_on(stop)
        .run(reconcile, |_, never, _| match *never {}, operator.clone())
        .for_each(async |result| {
            if let Err(controller::Error::QueueError(error)) = result {
                tracing::warn!("a watch failed and will start again: {error}");
            }
        });
    (store, running)
}

async fn reconcile(test: Arc<Glimpse>, operator: Arc<Operator>) -> Result<Action, std::convert::Infallible> {
    if test.is_at_rest() {
        return Ok(Action::await_change());
    }
    let test = test.name();
    Ok(match operator.reconcile(&test, Timestamp::now()).await {
        Ok(wake) => wake.map_or_else(Action::await_change, Action::requeue),
        Err(error) if matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 409) => {
            Action::requeue(Duration::from_millis(200))
        }
        Err(error) => {
            tracing::warn!(namespace = test.namespace, test = test.name, "will try again: {error:#}");
            Action::requeue(Duration::from_secs(2))
        }
    })
}
