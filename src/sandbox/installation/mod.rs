//! Where a sandbox finds Java and Kafka's jars.

mod class_archive;
mod java;
mod maven;

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
};

use class_archive::ClassArchive;
pub use java::Java;

use super::{folder::file_names, waiting::failure, workspace::CleanUp};
use crate::{
    api::{Cause, KafkaVersion},
    engine::Control,
};

/// Where the sandbox's image has its `kafka-VERSION` folders.
pub const IMAGE_FOLDER: &str = "/opt/kafkatest";

#[derive(Clone, Debug)]
pub enum Installation {
    /// A user's machine. Maven fetches into the cache each version that `home` does not have.
    Local {
        cache: PathBuf,
        home: Option<KafkaHome>,
        /// Where a run that did not pass leaves its nodes' logs.
        saved_logs: PathBuf,
    },
    /// A read-only folder of `kafka-VERSION` folders, in a container whose first process this is.
    Image(PathBuf),
}

/// What a JVM needs to run one version of Kafka.
pub struct Release {
    pub jars: PathBuf,
    pub archive: Option<ClassArchive>,
}

/// An unpacked distribution of Apache Kafka.
#[derive(Clone, Debug)]
pub struct KafkaHome {
    libs: PathBuf,
    pub version: KafkaVersion,
}

impl KafkaHome {
    pub fn open(folder: &Path) -> Result<Self, String> {
        let libs = std::path::absolute(folder.join("libs")).map_err(|error| error.to_string())?;
        let version = file_names(&libs).find_map(|name| {
            let (_scala, version) = name.strip_prefix("kafka_")?.strip_suffix(".jar")?.split_once('-')?;
            // Older distributions also have jars such as `kafka_2.13-3.3.2-sources.jar`.
            (!version.contains('-')).then(|| version.parse::<KafkaVersion>())
        });
        match version {
            Some(version) => Ok(Self { libs, version: version.map_err(|problem| format!("its version {problem}"))? }),
            None => {
                Err("must be an unpacked binary distribution of Apache Kafka, with libs/kafka_2.13-VERSION.jar".into())
            }
        }
    }
}

impl Installation {
    /// With the folders that the XDG variables give.
    pub fn local(home: Option<KafkaHome>) -> Result<Self, String> {
        Ok(Self::Local {
            cache: user_folder("XDG_CACHE_HOME", ".cache")?,
            saved_logs: user_folder("XDG_STATE_HOME", ".local/state")?.join("sandbox-logs"),
            home,
        })
    }

    pub fn image() -> Self {
        Self::Image(IMAGE_FOLDER.into())
    }

    /// The folder of this version's jars, which may not exist yet.
    pub fn jars(&self, version: KafkaVersion) -> PathBuf {
        match self {
            Self::Local { home: Some(home), .. } if home.version == version => home.libs.clone(),
            Self::Local { cache: folder, .. } | Self::Image(folder) => folder.join(format!("kafka-{version}")),
        }
    }

    /// Checks Java, and fetches the versions that are missing.
    pub(super) fn prepare(
        &self,
        versions: &BTreeSet<KafkaVersion>,
        control: &Control,
    ) -> Result<(Java, BTreeMap<KafkaVersion, Release>), Cause> {
        let java = Java::find(*versions.last().expect("a sandbox has a version")).map_err(failure)?;
        let mut releases = BTreeMap::new();
        for &version in versions {
            releases.insert(version, self.release(version, &java, control)?);
        }
        Ok((java, releases))
    }

    fn release(&self, version: KafkaVersion, java: &Java, control: &Control) -> Result<Release, Cause> {
        let jars = self.jars(version);
        match self {
            Self::Local { cache, .. } => {
                if !jars.is_dir() {
                    maven::fetch(version, cache, &jars, control)?;
                }
                let archive = ClassArchive::new(cache, java, version, &jars);
                if let Some(archive) = &archive {
                    _ = archive.build(java, &jars, control);
                }
                Ok(Release { jars, archive })
            }
            Self::Image(_) if jars.is_dir() => Ok(Release { jars, archive: None }),
            Self::Image(image) => {
                let present: Vec<_> =
                    file_names(image).filter_map(|name| Some(name.strip_prefix("kafka-")?.to_owned())).collect();
                let present = if present.is_empty() { "none".to_owned() } else { present.join(", ") };
                Err(failure(format!("the runner's image lacks Kafka {version}; its versions are: {present}")))
            }
        }
    }

    pub(super) fn clean_up(&self) -> CleanUp {
        match self {
            Self::Local { .. } => CleanUp::Guarded,
            Self::Image(_) => CleanUp::ByContainer,
        }
    }
}

fn user_folder(variable: &str, in_home: &str) -> Result<PathBuf, String> {
    let given = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let base = given.or_else(|| Some(env::home_dir()?.join(in_home)));
    Ok(base.ok_or(format!("a sandbox needs a folder for its files: set HOME or {variable}"))?.join("kafkatest"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn home(jars: &[&str]) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("libs")).unwrap();
        jars.iter().for_each(|jar| fs::write(folder.path().join("libs").join(jar), "").unwrap());
        KafkaHome::open(folder.path()).map(|home| home.version.to_string())
    }

    #[test]
    fn a_distribution_has_the_version_of_its_broker_jar() {
        assert_eq!(home(&["kafka_2.12-3.3.2-sources.jar", "kafka_2.12-3.3.2.jar"]).unwrap(), "3.3.2");
        assert!(home(&["kafka_2.13-2.8.2.jar"]).unwrap_err().contains("3.3.0 or later"));
        assert!(home(&["kafka-clients-4.4.0.jar"]).unwrap_err().contains("binary distribution"));
    }
}
