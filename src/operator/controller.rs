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

use super::{
    cache::CachedTest,
    error::{ReconcileError, Retries},
    observe::Role,
    reconcile::Operator,
    resources::metadata::{MANAGED_BY, TEST_ANNOTATION},
    test_object::TestName,
};
use crate::api::text;

pub const CONCURRENCY: u16 = 16;

/// The interval of each timer. A timer that is `None` is off.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timers {
    pub reaper: Option<Duration>,
    pub scheduler: Option<Duration>,
}

pub type Stop = Shared<BoxFuture<'static, ()>>;

/// An empty `namespaces` means all of them. After `stop`, this finishes the reconciles in progress.
pub async fn serve(
    operator: Arc<Operator>,
    namespaces: &[String],
    timers: Timers,
    stop: impl Future<Output = ()> + Send + 'static,
) {
    let stop = stop.boxed().shared();
    let (stores, controllers): (Vec<_>, Vec<_>) =
        scopes(namespaces).into_iter().map(|scope| controller(&operator, scope, stop.clone())).unzip();
    operator.tests.watch(stores);
    let reap = every(timers.reaper, || {
        let tests = operator.tests.names(|test| !test.is_at_rest());
        let operator = &operator;
        async move { operator.reap(&tests, Timestamp::now()).await }
    });
    let schedule = every(timers.scheduler, || {
        let now = Timestamp::now();
        let tests = operator.tests.names(|test| test.is_due(now));
        let operator = &operator;
        async move { operator.schedule(&tests, now).await }
    });
    tokio::select! {
        _ = join_all(controllers) => tracing::info!("stopped"),
        () = reap => {}
        () = schedule => {}
    }
}

/// What each controller watches: one namespace, or with `None` all of them.
pub fn scopes(namespaces: &[String]) -> Vec<Option<&str>> {
    if namespaces.is_empty() { vec![None] } else { namespaces.iter().map(|name| Some(name.as_str())).collect() }
}

async fn every<F: Future>(interval: Option<Duration>, pass: impl Fn() -> F) {
    let Some(interval) = interval else { return std::future::pending().await };
    loop {
        tokio::time::sleep(interval).await;
        pass().await;
    }
}

pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(
    client: &Client,
    namespace: Option<&str>,
) -> Api<K> {
    namespace.map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace))
}

fn test_of(child: &impl ResourceExt) -> Option<ObjectRef<CachedTest>> {
    Some(ObjectRef::new(child.annotations().get(TEST_ANNOTATION)?).within(&child.namespace()?))
}

fn controller(
    operator: &Arc<Operator>,
    namespace: Option<&str>,
    stop: Stop,
) -> (Store<CachedTest>, impl Future<Output = ()> + use<>) {
    let client = &operator.client;
    let (store, writer) = reflector::store();
    let tests = watcher(api::<CachedTest>(client, namespace), watcher::Config::default())
        .modify(|test| {
            test.metadata.managed_fields = None;
            test.metadata.annotations = None;
        })
        .reflect(writer)
        .applied_objects();
    let ours = watcher::Config::default().labels(&format!("{}={}", MANAGED_BY.0, MANAGED_BY.1));
    let context = Arc::new(Context { operator: operator.clone(), retries: Retries::default() });
    let running = Controller::for_stream(tests, store.clone())
        .watches(api::<Job>(client, namespace), ours.clone(), |job| test_of(&job))
        .watches(api::<Pod>(client, namespace), ours, |pod| test_of(&pod))
        .with_config(controller::Config::default().concurrency(CONCURRENCY))
        .graceful_shutdown_on(stop)
        .run(reconcile, retry, context.clone())
        .for_each(move |result| {
            match result {
                Err(controller::Error::QueueError(error)) => {
                    tracing::warn!("a watch failed and will start again: {error}");
                }
                // The retry of a test that has since been deleted.
                Err(controller::Error::ObjectNotFound(test)) => {
                    let name =
                        TestName { namespace: test.namespace.clone().unwrap_or_default(), name: test.name.clone() };
                    context.retries.reset(&name);
                }
                _ => {}
            }
            std::future::ready(())
        });
    (store, running)
}

struct Context {
    operator: Arc<Operator>,
    retries: Retries<TestName>,
}

async fn reconcile(test: Arc<CachedTest>, context: Arc<Context>) -> Result<Action, ReconcileError> {
    let mut requeue_after = None;
    if !test.is_at_rest() {
        requeue_after = context.operator.reconcile(&test.name(), Role::Controller, Timestamp::now()).await?;
    }
    context.retries.reset(&test.name());
    Ok(requeue_after.map_or_else(Action::await_change, Action::requeue))
}

fn retry(test: Arc<CachedTest>, error: &ReconcileError, context: Arc<Context>) -> Action {
    let name = test.name();
    let delay = context.retries.next_delay(name.clone(), error);
    if !error.is_conflict() {
        let (class, delay) = (error.class(), text::duration(delay));
        tracing::warn!(namespace = name.namespace, test = name.name, ?class, "will try again in {delay}: {error}");
    }
    Action::requeue(delay)
}
