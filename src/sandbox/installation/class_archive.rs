//! A class-data-sharing archive of Kafka's classes, which saves each JVM about a third of its start.
//!
//! The first sandbox of a version notes which classes its nodes load, and the next one builds the archive from that
//! list. So a first run does not wait for it. Nothing here can fail a run: a JVM ignores an archive that does not fit.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::java::Java;
use crate::{
    api::{KafkaVersion, events::digest},
    engine::Control,
    sandbox::{
        folder::file_names,
        waiting::await_success,
        workspace::{CleanUp, Workspace},
    },
};

/// From this version on, every JDK takes an archive of an application's classes.
const OLDEST_JAVA: u32 = 13;
const LIST_SUFFIX: &str = ".classes";
/// An archive is useless once Java is updated, so old ones are removed. One that is still needed is built again.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct ClassArchive {
    version: KafkaVersion,
    folder: PathBuf,
    archive: PathBuf,
    /// It is emptied if the archive cannot be built, so that no later run tries again.
    list: PathBuf,
}

impl ClassArchive {
    /// `None` if this Java cannot use one.
    pub fn new(cache: &Path, java: &Java, version: KafkaVersion, jars: &Path) -> Option<Self> {
        let changed_at = jars.metadata().and_then(|jars| jars.modified()).ok()?;
        let name = format!("kafka-{version}-{}", digest(&format!("{} {jars:?} {changed_at:?}", java.identity())));
        let folder = cache.join("class-archives");
        let (archive, list) = (folder.join(format!("{name}.jsa")), folder.join(format!("{name}{LIST_SUFFIX}")));
        (java.major >= OLDEST_JAVA).then_some(Self { version, folder, archive, list })
    }

    /// For a JVM that runs in a workspace. `process` tells its list from the other JVMs' there.
    pub fn jvm_option(&self, process: &str) -> Option<String> {
        if self.archive.exists() {
            return Some(format!("-XX:SharedArchiveFile={}", self.archive.to_str()?));
        }
        (!self.list.exists()).then(|| format!("-XX:DumpLoadedClassList={process}{}", self.list_suffix()))
    }

    /// Keeps the union of the lists that JVMs have left in the workspace.
    pub fn learn(&self, workspace: &Path) -> io::Result<()> {
        let mut lists = Vec::new();
        for name in file_names(workspace).filter(|name| name.ends_with(&self.list_suffix())) {
            lists.push(fs::read_to_string(workspace.join(name))?);
        }
        if lists.is_empty() {
            return Ok(());
        }
        fs::create_dir_all(&self.folder)?;
        let file = tempfile::NamedTempFile::new_in(&self.folder)?;
        fs::write(&file, union(&lists))?;
        Ok(file.persist(&self.list).map(drop)?)
    }

    /// Builds the archive if it has a list, unless another run is doing so.
    pub fn build(&self, java: &Java, jars: &Path, control: &Control) -> io::Result<()> {
        let list = File::options().write(true).open(&self.list)?;
        list.try_lock()?;
        if self.archive.exists() || list.metadata()?.len() == 0 {
            return Ok(());
        }
        control.show_preparation(format!("archiving the classes of Kafka {}, once, for faster starts", self.version));
        let workspace = Workspace::create(&self.folder, CleanUp::Guarded)?;
        let built = workspace.path().join("built.jsa");
        let dump = java
            .command(&workspace, jars, "dump.log")?
            .args(["-Xshare:dump", "-XX:SharedArchiveFile=built.jsa"])
            .arg(format!("-XX:SharedClassListFile={}", self.list.display()))
            .spawn()?;
        let check = || control.stopped().map_or(Ok(()), |_| Err(io::ErrorKind::Interrupted));
        if !await_success(dump, check)? {
            return list.set_len(0);
        }
        // A JVM does not check an archive's contents, so a power cut must not leave half of one.
        File::open(&built)?.sync_all()?;
        fs::rename(built, &self.archive)?;
        self.remove_old_files();
        Ok(())
    }

    fn remove_old_files(&self) {
        for file in file_names(&self.folder).map(|name| self.folder.join(name)) {
            let changed_at = file.metadata().and_then(|file| file.modified());
            if changed_at.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > MAX_AGE)) {
                _ = fs::remove_file(file);
            }
        }
    }

    fn list_suffix(&self) -> String {
        format!("-{}{LIST_SUFFIX}", self.version)
    }
}

/// Newer JVMs number their classes, each from 0. A JVM that was killed may have left half a line.
fn union(lists: &[String]) -> String {
    let lines = lists.iter().flat_map(|list| list.split_inclusive('\n')).filter_map(|line| line.strip_suffix('\n'));
    let classes = lines.map(|line| line.split_once(" id: ").map_or(line, |(class, _)| class));
    let mut seen = HashSet::new();
    classes.filter(|class| seen.insert(*class)).flat_map(|class| [class, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_are_merged_without_numbers_repeats_or_half_lines() {
        let lists = ["a/A id: 0\nb/B id: 1\n@lambda-proxy b/B ru", "b/B id: 0\nc/C id: 1\n"].map(str::to_owned);
        assert_eq!(super::union(&lists), "a/A\nb/B\nc/C\n");
    }
}
