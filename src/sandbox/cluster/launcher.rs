//! Writes a node's files, and starts its JVM.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Child, Command},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::{
    log,
    settings::{self, Settings},
};
use crate::{
    api::KafkaVersion,
    plan::sandbox::{METADATA_VERSION, is_controller},
    sandbox::{
        installation::{Java, Release},
        proxy::Endpoint,
        waiting::await_success,
        workspace::Workspace,
    },
};

pub struct Launcher {
    pub workspace: Workspace,
    pub java: Java,
    pub releases: BTreeMap<KafkaVersion, Release>,
    pub cluster_id: String,
    /// The proxy's address for each listener.
    pub addresses: BTreeMap<Endpoint, SocketAddr>,
    /// What every node has.
    pub settings: Settings,
    pub features: BTreeMap<String, String>,
}

impl Launcher {
    pub fn configure_logging(&self) -> io::Result<()> {
        log::CONFIGURATIONS.iter().try_for_each(|(name, text)| fs::write(self.workspace.path().join(name), text))
    }

    pub fn log_file(&self, node: i32) -> PathBuf {
        self.workspace.path().join(format!("node-{node}.log"))
    }

    pub fn data_folder(&self, node: i32) -> PathBuf {
        self.workspace.path().join(settings::data_folder(node))
    }

    pub fn spawn(&self, node: i32, version: KafkaVersion) -> io::Result<Child> {
        let properties = self.write_properties(node, version)?;
        self.java(version, &format!("node-{node}"))?.args(["kafka.Kafka", &properties]).spawn()
    }

    /// Leaves the node an empty, formatted data folder. It ends early once `check` fails.
    pub fn format(
        &self,
        node: i32,
        version: KafkaVersion,
        check: impl Fn() -> Result<(), String>,
    ) -> Result<(), String> {
        let failed = |error: io::Error| format!("node {node} could not be formatted: {error}");
        let folder = self.data_folder(node);
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(failed)?;
        }
        if !is_controller(node) {
            return self.format_broker(node, &folder).map_err(failed);
        }
        let process = format!("format-{node}");
        if await_success(self.spawn_formatter(node, version, &process).map_err(failed)?, check)? {
            return Ok(());
        }
        let log = fs::read(self.workspace.path().join(format!("{process}.log"))).map_err(failed)?;
        let words = log::last_error(&log).unwrap_or("it gave no reason".to_owned());
        Err(format!("Kafka {version} did not format the cluster: {words}"))
    }

    /// A broker needs only this file of all that Kafka's formatter writes, and that would be one more JVM for each.
    fn format_broker(&self, node: i32, folder: &Path) -> io::Result<()> {
        let properties = [
            ("version", "1".to_owned()),
            ("cluster.id", self.cluster_id.clone()),
            ("node.id", node.to_string()),
            ("directory.id", random_id()),
        ];
        fs::create_dir(folder)?;
        write(&folder.join("meta.properties"), properties.map(|(name, value)| (name.to_owned(), value)))
    }

    fn spawn_formatter(&self, node: i32, version: KafkaVersion, process: &str) -> io::Result<Child> {
        let properties = self.write_properties(node, version)?;
        let mut formatter = self.java(version, process)?;
        formatter.args([
            "kafka.tools.StorageTool",
            "format",
            "--cluster-id",
            &self.cluster_id,
            "--config",
            &properties,
        ]);
        for (name, level) in &self.features {
            match name.as_str() {
                METADATA_VERSION => formatter.args(["--release-version", level]),
                _ => formatter.args(["--feature", &format!("{name}={level}")]),
            };
        }
        formatter.spawn()
    }

    /// Returns the file's name.
    fn write_properties(&self, node: i32, version: KafkaVersion) -> io::Result<String> {
        let name = format!("node-{node}.properties");
        let mut properties = self.settings.clone();
        properties.extend(settings::identity(node, version, &self.addresses));
        write(&self.workspace.path().join(&name), properties)?;
        Ok(name)
    }

    /// `process` names its log.
    fn java(&self, version: KafkaVersion, process: &str) -> io::Result<Command> {
        let release = &self.releases[&version];
        let mut java = self.java.command(&self.workspace, &release.jars, &format!("{process}.log"))?;
        java.args(log::JVM_OPTIONS).args(release.archive.as_ref().and_then(|archive| archive.jvm_option(process)));
        Ok(java)
    }

    /// Call it once the nodes have served, and have ended.
    pub fn keep_class_lists(&self) {
        for archive in self.releases.values().filter_map(|release| release.archive.as_ref()) {
            _ = archive.learn(self.workspace.path());
        }
    }
}

fn write(path: &Path, properties: impl IntoIterator<Item = (String, String)>) -> io::Result<()> {
    java_properties::write(File::create(path)?, &properties.into_iter().collect()).map_err(io::Error::other)
}

/// An id as Kafka writes one. It does not start with a dash, which would make it an option.
pub fn random_id() -> String {
    BASE64_URL_SAFE_NO_PAD.encode((fastrand::u128(..) >> 1).to_be_bytes())
}
