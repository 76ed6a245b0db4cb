//! A folder, and processes that work in it, neither of which outlives this process.
//!
//! Dropping the workspace removes both. For a SIGKILL there are two shells, each of which waits for a pipe to close:
//!
//! - One leads the process group of the workspace's processes, and kills that group once this process is gone.
//! - The other removes the folder once those processes are gone too, since each holds its pipe as standard input.
//!
//! Neither is in this process's group. If they die too, as in a power cut, the folder is no longer locked, and the next
//! workspace beside it removes it.

use std::{
    ffi::OsStr,
    fs::{self, File, Permissions},
    io::{self, PipeWriter},
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};

const PREFIX: &str = "kafkatest-sandbox-";
/// The kernel sends SIGHUP to an orphaned group with a stopped member, and a service manager sends SIGTERM to all.
const AWAIT_END: &str = "trap '' HUP INT QUIT TERM; read -r _";

#[derive(Clone, Copy, PartialEq)]
pub enum CleanUp {
    Guarded,
    /// This process is a container's first. Its end kills the others, and the image has no shell.
    ByContainer,
}

pub struct Workspace {
    path: PathBuf,
    guards: Option<Guards>,
    _lock: File,
}

struct Guards {
    killer: Child,
    remover: Child,
    remover_pipe: PipeWriter,
}

impl Workspace {
    pub fn create(parent: &Path, clean_up: CleanUp) -> io::Result<Self> {
        remove_abandoned(parent);
        let only_owner = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(only_owner).tempdir_in(parent)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        let guards = (clean_up == CleanUp::Guarded).then(|| Guards::start(folder.path())).transpose()?;
        Ok(Self { path: folder.keep(), guards, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A program that runs in the folder, and appends all of its output to this file there.
    pub fn command(&self, program: impl AsRef<OsStr>, log: &str) -> io::Result<Command> {
        let log = File::options().create(true).append(true).open(self.path.join(log))?;
        let mut command = Command::new(program);
        command.current_dir(&self.path).stdout(log.try_clone()?).stderr(log);
        match &self.guards {
            Some(guards) => command.stdin(guards.remover_pipe.try_clone()?).process_group(guards.killer.id() as i32),
            None => command.stdin(Stdio::null()),
        };
        Ok(command)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let end = |guard: &mut Child| {
            _ = kill_process_group(Pid::from_child(guard), Signal::KILL);
            _ = guard.wait();
        };
        self.guards.iter_mut().for_each(|guards| end(&mut guards.killer));
        _ = fs::remove_dir_all(&self.path);
        self.guards.iter_mut().for_each(|guards| end(&mut guards.remover));
    }
}

impl Guards {
    fn start(folder: &Path) -> io::Result<Self> {
        let shell = |then: &str| {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", &format!("{AWAIT_END}; {then}")]).process_group(0);
            // Whoever reads this process's output must not have to wait for them.
            shell.stdout(Stdio::null()).stderr(Stdio::null());
            shell
        };
        let (until_all_are_gone, remover_pipe) = io::pipe()?;
        let remove = r#"command -p rm -rf -- "$FOLDER""#;
        let remover = shell(remove).env("FOLDER", folder).stdin(until_all_are_gone).spawn()?;
        let killer = shell("kill -s KILL 0").stdin(Stdio::piped()).spawn()?;
        Ok(Self { killer, remover, remover_pipe })
    }
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == geteuid().as_raw());
        // An empty folder may be one that is about to be locked.
        let has_files = || fs::read_dir(entry.path()).is_ok_and(|mut files| files.next().is_some());
        if is_ours && has_files() && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn a_dropped_workspace_leaves_no_process_and_no_file() {
        let parent = tempfile::tempdir().unwrap();
        let workspace = Workspace::create(parent.path(), CleanUp::Guarded).unwrap();
        let mut child = workspace.command("sleep", "sleep.log").unwrap().arg("600").spawn().unwrap();
        drop(workspace);
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_new_workspace_removes_an_abandoned_one_and_nothing_else() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = Workspace::create(parent.path(), CleanUp::ByContainer).unwrap();
        let [abandoned, other] = [&format!("{PREFIX}old"), "other"].map(|name| parent.path().join(name));
        for folder in [in_use.path(), &abandoned, &other] {
            fs::create_dir_all(folder.join("data")).unwrap();
        }
        std::os::unix::fs::symlink(&other, parent.path().join(format!("{PREFIX}link"))).unwrap();
        Workspace::create(parent.path(), CleanUp::ByContainer).unwrap();
        assert_eq!([in_use.path(), &abandoned, &other].map(|folder| folder.join("data").exists()), [true, false, true]);
    }
}
