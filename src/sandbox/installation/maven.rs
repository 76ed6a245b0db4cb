//! Fetches a version's jars with Maven, which follows the user's own mirrors and proxies.

use std::{fs, io, path::Path};

use crate::{
    api::{Cause, KafkaVersion, text},
    engine::Control,
    sandbox::{
        waiting::{await_success, check_stopped, failure},
        workspace::{CleanUp, Workspace},
    },
};

const POM: &str = include_str!("kafka.pom.xml");
const LOG: &str = "maven.log";
const JARS: &str = "jars";

/// The folder appears whole or not at all, so an interrupted or concurrent fetch does no harm.
pub fn fetch(version: KafkaVersion, cache: &Path, folder: &Path, control: &Control) -> Result<(), Cause> {
    let unwritable = |error: io::Error| failure(format!("cannot write to {}: {error}", cache.display()));
    fs::create_dir_all(cache).map_err(unwritable)?;
    let workspace = Workspace::create(cache, CleanUp::Guarded).map_err(unwritable)?;
    fs::write(workspace.path().join("pom.xml"), POM).map_err(unwritable)?;

    let mut maven = workspace.command("mvn", LOG).map_err(unwritable)?;
    // Without `--update-snapshots`, Maven would repeat an earlier failure for a day without trying again.
    maven.args(["--batch-mode", "--update-snapshots", "dependency:copy-dependencies"]);
    let child = maven.arg(format!("-Dkafka.version={version}")).arg(format!("-DoutputDirectory={JARS}")).spawn();
    drop(maven);
    let child = child.map_err(|error| {
        failure(format!(
            "Maven is needed to fetch Kafka {version}, and mvn did not start: {error}; install Maven, or give --kafka-home"
        ))
    })?;
    let log = || String::from_utf8_lossy(&fs::read(workspace.path().join(LOG)).unwrap_or_default()).into_owned();
    let has_succeeded = await_success(child, || {
        let files = text::counted(log().matches("Downloaded from").count() as u64, "file");
        control.show_preparation(format!("fetching Kafka {version} with Maven: {files} so far"));
        check_stopped(control)
    })?;
    if !has_succeeded {
        return Err(failure(explain(version, &log())));
    }
    match fs::rename(workspace.path().join(JARS), folder) {
        Err(error) if !folder.is_dir() => Err(unwritable(error)),
        _ => Ok(()),
    }
}

fn explain(version: KafkaVersion, log: &str) -> String {
    let error = log.lines().find_map(|line| line.strip_prefix("[ERROR] ")).unwrap_or(log);
    if error.contains("Could not find artifact org.apache.kafka:kafka_2.13:") {
        return format!(
            "Maven's repositories have no Kafka {version}: choose a release, such as {}",
            KafkaVersion::DEFAULT
        );
    }
    format!("Maven could not fetch Kafka {version}: {}", text::line(error, 600))
}
