//! Runs the canaries' controller for each namespace, apart from the tests' controller, which never waits for it.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future::join_all};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::ListParams,
    runtime::{
        Controller, WatchStreamExt,
        controller::{self, Action},
        reflector::{self, ObjectRef},
        watcher,
    },
};

use super::{cache::CachedCanary, deployment::CANARY_KEY, reconcile::reconcile};
use crate::{
    api::text,
    operator::{
        controller::{CONCURRENCY, Stop, api, scopes},
        error::{ReconcileError, Retries, api_message},
        reconcile::Operator,
    },
};

/// How often to look whether the CRD and the operator's permissions have been installed.
const INSTALL_INTERVAL: Duration = Duration::from_secs(10);

/// An empty `namespaces` means all of them. After `stop`, this finishes the reconciles in progress.
pub async fn serve_canaries(
    operator: Arc<Operator>,
    namespaces: &[String],
    stop: impl Future<Output = ()> + Send + 'static,
) {
    let stop = stop.boxed().shared();
    join_all(scopes(namespaces).into_iter().map(|scope| serve(&operator, scope, stop.clone()))).await;
}

async fn serve(operator: &Arc<Operator>, namespace: Option<&str>, stop: Stop) {
    let canaries = api::<CachedCanary>(&operator.client, namespace);
    tokio::select! {
        () = await_install(&canaries) => {}
        () = stop.clone() => return,
    }
    let (store, writer) = reflector::store();
    operator.canaries.watch(store.clone());
    let changes = watcher(canaries, watcher::Config::default())
        .modify(|canary| {
            canary.metadata.managed_fields = None;
            canary.metadata.annotations = None;
        })
        .reflect(writer)
        .applied_objects();
    let context = Arc::new(Context { operator: operator.clone(), retries: Retries::default() });
    // Each canary is polled, so its Deployment needs no watch. Its pods do: a deleted pod's log is soon gone.
    Controller::for_stream(changes, store)
        .watches(api::<Pod>(&operator.client, namespace), watcher::Config::default().labels(CANARY_KEY), canary_of)
        .with_config(controller::Config::default().concurrency(CONCURRENCY))
        .graceful_shutdown_on(stop)
        .run(reconcile_once, retry, context.clone())
        .for_each(|result| {
            match result {
                Err(controller::Error::QueueError(error)) => {
                    tracing::warn!("a watch failed and will start again: {error}");
                }
                Err(controller::Error::ObjectNotFound(canary)) => {
                    context.retries.reset(&(canary.namespace.clone(), canary.name.clone()));
                }
                _ => {}
            }
            std::future::ready(())
        })
        .await;
}

/// Returns once canaries can be listed. It logs one warning, where a watch would log one for each attempt.
async fn await_install(canaries: &Api<CachedCanary>) {
    let mut has_warned = false;
    while let Err(error) = canaries.list(&ListParams::default().limit(1)).await {
        if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!(
                namespace = canaries.namespace(),
                "KafkaCanaries are not served until their CRD and this version's RBAC are installed: {}",
                api_message(&error)
            );
        }
        tokio::time::sleep(INSTALL_INTERVAL).await;
    }
    if has_warned {
        tracing::info!(namespace = canaries.namespace(), "KafkaCanaries are now served");
    }
}

fn canary_of(pod: Pod) -> Option<ObjectRef<CachedCanary>> {
    Some(ObjectRef::new(pod.annotations().get(CANARY_KEY)?).within(&pod.namespace()?))
}

struct Context {
    operator: Arc<Operator>,
    /// By namespace and name.
    retries: Retries<(Option<String>, String)>,
}

async fn reconcile_once(canary: Arc<CachedCanary>, context: Arc<Context>) -> Result<Action, ReconcileError> {
    let (namespace, name) = (canary.namespace(), canary.name_any());
    let operator = &context.operator;
    let requeue_after = operator.timed(reconcile(operator, namespace.as_deref().unwrap_or_default(), &name)).await?;
    context.retries.reset(&(namespace, name));
    Ok(requeue_after.map_or_else(Action::await_change, Action::requeue))
}

fn retry(canary: Arc<CachedCanary>, error: &ReconcileError, context: Arc<Context>) -> Action {
    let (namespace, name) = (canary.namespace(), canary.name_any());
    let delay = context.retries.next_delay((namespace.clone(), name.clone()), error);
    if !error.is_conflict() {
        let (class, delay) = (error.class(), text::duration(delay));
        tracing::warn!(namespace, canary = name, ?class, "will try again in {delay}: {error}");
    }
    Action::requeue(delay)
}
