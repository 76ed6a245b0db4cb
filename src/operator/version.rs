//! The oldest Kubernetes that the operator works on. The chart's `kubeVersion` says the same, but only to Helm.

use std::time::Duration;

use anyhow::ensure;
use k8s_openapi::apimachinery::pkg::version::Info;
use kube::Client;

/// From this version, Jobs have `backoffLimitPerIndex` and `podReplacementPolicy` by default.
const OLDEST_MINOR: u32 = 29;
const TIMEOUT: Duration = Duration::from_secs(10);

/// An API server that does not give its version is no error: each Job is also checked before it is released.
pub async fn check_kubernetes_version(client: &Client) -> anyhow::Result<()> {
    match tokio::time::timeout(TIMEOUT, client.apiserver_version()).await {
        Ok(Ok(version)) => return check(&version),
        Ok(Err(error)) => tracing::warn!("the version of Kubernetes is unknown: {error}"),
        Err(_) => tracing::warn!("the version of Kubernetes is unknown: the API server did not respond in time"),
    }
    Ok(())
}

fn check(version: &Info) -> anyhow::Result<()> {
    // EKS and GKE report a minor version such as `29+`.
    let is_too_old = version.minor.trim_end_matches('+').parse().is_ok_and(|minor: u32| minor < OLDEST_MINOR);
    ensure!(
        !is_too_old,
        "the operator needs Kubernetes 1.{OLDEST_MINOR} or later, and this cluster runs {}; upgrade the cluster, or use \
         `kafkatest run`, which needs no operator",
        version.git_version
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_before_the_oldest_is_refused() {
        let is_allowed = |minor: &str| check(&Info { minor: minor.into(), ..Info::default() }).is_ok();
        assert_eq!(["9", "28", "28+"].map(is_allowed), [false; 3]);
        assert_eq!(["29", "29+", "100", ""].map(is_allowed), [true; 4]);
    }

    #[test]
    fn the_chart_names_the_same_version() {
        let chart = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/charts/kafkatest/Chart.yaml"));
        assert!(chart.unwrap().contains(&format!("kubeVersion: \">=1.{OLDEST_MINOR}.0-0\"")));
    }
}
