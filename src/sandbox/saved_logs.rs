//! Keeps the nodes' logs of a run that did not pass.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use super::{cluster::Cluster, folder::file_names, installation::Installation};

/// How many runs' logs stay on a user's machine.
const KEPT_RUNS: usize = 20;
/// How much of each log goes into a runner's own, which the kubelet rotates at 10 MiB.
const POD_LOG_BYTES: usize = 200_000;

/// Returns where the logs are, for the report.
pub fn save(cluster: &Cluster, installation: &Installation, run_id: &str) -> String {
    match installation {
        Installation::Local { saved_logs, .. } => match copy(cluster, saved_logs, run_id) {
            Ok(folder) => folder.display().to_string(),
            Err(error) => format!("not saved to {}: {error}", saved_logs.display()),
        },
        Installation::Image(_) => {
            cluster.nodes().into_iter().for_each(|id| log_end(id, &cluster.log_file(id)));
            "their last warnings are in -o json and -o html, and their ends in the log of the runner's pod".to_owned()
        }
    }
}

/// For the report, which outlasts a runner's pod and its log.
pub fn warnings(cluster: &Cluster) -> Vec<String> {
    let of_node = |id| cluster.last_warnings(id).into_iter().map(move |line| format!("node {id}: {line}"));
    cluster.nodes().into_iter().flat_map(of_node).collect()
}

fn copy(cluster: &Cluster, parent: &Path, run_id: &str) -> io::Result<PathBuf> {
    let earlier: Vec<_> = file_names(parent).collect();
    for name in earlier.iter().rev().skip(KEPT_RUNS - 1) {
        _ = fs::remove_dir_all(parent.join(name));
    }
    let folder = parent.join(format!("{}-{run_id}", Timestamp::now().strftime("%Y%m%dT%H%M%SZ")));
    fs::create_dir_all(&folder)?;
    for name in file_names(cluster.folder())
        .filter(|name| name.ends_with(".log") || name.ends_with(".properties") && name.starts_with("node-"))
    {
        fs::copy(cluster.folder().join(&name), folder.join(&name))?;
    }
    Ok(folder)
}

fn log_end(node: i32, file: &Path) {
    let log = fs::read(file).unwrap_or_default();
    let end = String::from_utf8_lossy(&log[log.len().saturating_sub(POD_LOG_BYTES)..]);
    end.lines().for_each(|line| tracing::info!("node {node}: {line}"));
}
