//! One node's process, through its restarts.

use std::{
    os::unix::process::ExitStatusExt,
    process::{Child, ExitStatus},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::api::KafkaVersion;

pub struct Node {
    /// The version of its next start.
    pub version: KafkaVersion,
    /// What the last process that served has logged.
    pub logged_version: String,
    /// Where the last process's part of the log begins.
    pub log_offset: u64,
    /// Whether the process has served, and nobody has asked it to end.
    pub should_run: bool,
    /// Whether the process has been asked to end.
    pub is_ending: bool,
    process: Option<Child>,
}

impl Node {
    pub fn new(version: KafkaVersion) -> Self {
        Self {
            version,
            logged_version: String::new(),
            log_offset: 0,
            should_run: false,
            is_ending: false,
            process: None,
        }
    }

    pub fn adopt(&mut self, process: Child, log_offset: u64) {
        self.process = Some(process);
        self.log_offset = log_offset;
        self.should_run = false;
        self.is_ending = false;
    }

    /// `None` while the process runs. A node that never had one counts as exited.
    pub fn exit_code(&mut self) -> Option<i32> {
        let Some(process) = &mut self.process else { return Some(0) };
        process.try_wait().ok().flatten().map(shell_code)
    }

    /// The process's id cannot have passed to another, since only `exit_code` reaps it.
    pub fn pid(&mut self) -> Option<Pid> {
        if self.exit_code().is_some() {
            return None;
        }
        self.process.as_ref().map(Pid::from_child)
    }

    pub fn signal(&mut self, signal: Signal) {
        if let Some(pid) = self.pid() {
            _ = kill_process(pid, signal);
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

fn shell_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}
