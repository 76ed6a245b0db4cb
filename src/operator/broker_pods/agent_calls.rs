//! The API calls that add a network agent to a pod, command it, and read its reports.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    api::{AttachParams, LogParams},
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{
    api::{
        Run,
        events::{self, Body},
        network::{AgentReport, END},
    },
    operator::resources::network_agent,
};

const LOG_TIMEOUT: Duration = Duration::from_secs(3);

/// Writes a line to the agent's standard input. It returns once the agent has next written to its log, or for [`END`],
/// once the agent has exited.
pub async fn command(pods: &Api<Pod>, pod: &str, container: &str, command: &str) -> anyhow::Result<()> {
    let params = AttachParams::default().container(container).stdin(true).stderr(false);
    let mut agent = pods.attach(pod, &params).await?;
    let mut input = agent.stdin().expect("stdin is attached");
    let mut output = agent.stdout().expect("stdout is attached by default");
    input.write_all(format!("{command}\n").as_bytes()).await?;
    if command == END {
        output.read_to_end(&mut Vec::new()).await?;
    } else {
        output.read_u8().await?;
    }
    agent.abort();
    Ok(())
}

/// The latest report of each agent of the injections that are not over, by injection number and node id.
pub async fn read_reports(pods: &Api<Pod>, run: &Run) -> BTreeMap<(usize, i32), AgentReport> {
    let injections = (1..).zip(run.disruptions.iter().flat_map(|status| &status.injections));
    let current = injections.filter(|(_, injection)| injection.action.is_network() && injection.recovered_at.is_none());
    let agents = current.flat_map(|(number, injection)| injection.targets.iter().map(move |target| (number, target)));
    let reads: Vec<_> = agents
        .map(|(number, target)| async move {
            let report = latest_report(pods, &target.pod, network_agent::name(run, number)).await?;
            Some(((number, target.broker), report))
        })
        .collect();
    join_all(reads).await.into_iter().flatten().collect()
}

async fn latest_report(pods: &Api<Pod>, pod: &str, container: String) -> Option<AgentReport> {
    let last_lines = LogParams { container: Some(container), tail_lines: Some(3), ..LogParams::default() };
    let log = tokio::time::timeout(LOG_TIMEOUT, pods.logs(pod, &last_lines)).await.ok()?.ok()?;
    match events::read_log(&log, 0).pop()?.body {
        Body::AgentReport(report) => Some(report),
        _ => None,
    }
}
