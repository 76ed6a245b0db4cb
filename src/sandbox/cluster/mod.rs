//! A sandbox's processes. Every method blocks, and different nodes may be handled from different threads.
//!
//! A node listens on ports that it chooses, and advertises the proxy's. So its address outlasts its restarts, and no
//! two sandboxes can race for a port.

mod launch;
mod launcher;
mod log;
mod node;
mod settings;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{Read, Seek, SeekFrom},
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use launcher::Launcher;
use node::Node;
use rustix::process::Signal;

use super::{
    proxy::{Endpoint, Listener, Proxy},
    waiting::POLL,
};
use crate::{
    api::{KafkaVersion, text},
    plan::sandbox::is_controller,
};

const START_TIMEOUT: Duration = Duration::from_secs(300);
/// A held step can keep a restarted node from its quorum for 10 minutes.
const RESTART_TIMEOUT: Duration = Duration::from_secs(900);
/// A controlled shutdown waits for minutes if no controller responds.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(60);
pub(super) const KILLED: i32 = 128 + libc::SIGKILL;

/// Dropping it kills every node and removes every file.
pub struct Cluster {
    nodes: BTreeMap<i32, Mutex<Node>>,
    launcher: Launcher,
    proxy: Proxy,
    /// The changes to Kafka's defaults that the sandbox has made, and that this version has.
    adjustments: settings::Settings,
    has_served: bool,
    is_stopping: AtomicBool,
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // All are signalled first, so that they end together.
        self.nodes.values_mut().flat_map(Mutex::get_mut).for_each(|node| node.signal(Signal::KILL));
        self.nodes.clear();
        if self.has_served {
            self.launcher.keep_class_lists();
        }
    }
}

impl Cluster {
    pub fn proxy(&self) -> &Proxy {
        &self.proxy
    }

    pub fn bootstrap_servers(&self) -> String {
        self.client_addresses().collect::<Vec<_>>().join(",")
    }

    fn client_addresses(&self) -> impl Iterator<Item = String> {
        let listeners = self.launcher.addresses.iter().filter(|(endpoint, _)| endpoint.listener == Listener::Client);
        listeners.map(|(_, address)| address.to_string())
    }

    /// The brokers, and then the controllers.
    pub fn nodes(&self) -> Vec<i32> {
        self.nodes.keys().copied().collect()
    }

    pub fn adjustments(&self) -> &BTreeMap<String, String> {
        &self.adjustments
    }

    /// The folder that holds every node's data and log.
    pub fn folder(&self) -> &Path {
        self.launcher.workspace.path()
    }

    pub fn data_folder(&self, id: i32) -> PathBuf {
        self.launcher.data_folder(id)
    }

    /// The log of all of the node's processes.
    pub fn log_file(&self, id: i32) -> PathBuf {
        self.launcher.log_file(id)
    }

    pub fn last_warnings(&self, id: i32) -> Vec<String> {
        log::last_warnings(&String::from_utf8_lossy(&std::fs::read(self.log_file(id)).unwrap_or_default()))
    }

    /// As the node's last process that served has logged it.
    pub fn version(&self, id: i32) -> String {
        self.node(id).logged_version.clone()
    }

    /// For the node's next start. It must be one of the plan's versions.
    pub fn set_version(&self, id: i32, version: KafkaVersion) {
        self.node(id).version = version;
    }

    /// `None` while the node runs. After a signal it is 128 plus the signal.
    pub fn exit_code(&self, id: i32) -> Option<i32> {
        let mut node = self.node(id);
        let code = node.exit_code()?;
        // Its ports may now go to any other process.
        for &listener in settings::listeners(id) {
            self.proxy.route(Endpoint { node: id, listener }, None);
        }
        Some(code)
    }

    /// `None` unless the node runs.
    pub fn pid(&self, id: i32) -> Option<i32> {
        self.node(id).pid().map(|pid| pid.as_raw_nonzero().get())
    }

    pub fn pause(&self, id: i32) {
        self.node(id).signal(Signal::STOP);
    }

    pub fn resume(&self, id: i32) {
        self.node(id).signal(Signal::CONT);
    }

    /// Sends SIGKILL, and returns the exit code.
    pub fn kill(&self, id: i32) -> i32 {
        self.end(id, Signal::KILL)
    }

    /// Sends SIGTERM, and returns the exit code. As in Kubernetes, a node that takes too long is killed.
    pub fn shut_down(&self, id: i32) -> i32 {
        self.end(id, Signal::TERM)
    }

    fn end(&self, id: i32, signal: Signal) -> i32 {
        let mut node = self.node(id);
        // A node that has died by itself must still be reported.
        node.should_run &= node.exit_code().is_some();
        node.is_ending = true;
        node.signal(signal);
        node.signal(Signal::CONT);
        drop(node);
        let began = Instant::now();
        loop {
            if let Some(code) = self.exit_code(id) {
                return code;
            }
            if began.elapsed() > SHUTDOWN_TIMEOUT || self.check_starting().is_err() {
                self.node(id).signal(Signal::KILL);
            }
            thread::sleep(POLL);
        }
    }

    /// Empties and formats the data folder of a node that is down.
    pub fn wipe(&self, id: i32) -> Result<(), String> {
        let version = self.node(id).version;
        self.launcher.format(id, version, || self.check_starting())
    }

    /// Returns once the node serves. After an error the node is down.
    pub fn start(&self, id: i32) -> Result<(), String> {
        self.check_starting()?;
        // A failure to spawn is the machine's, so it counts as an unexpected exit.
        self.spawn(id).inspect_err(|_| self.node(id).should_run = true)?;
        self.await_serving(id).inspect_err(|_| _ = self.kill(id))
    }

    /// Ends every start that is under way, and refuses later ones.
    pub fn stop_starting(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }

    /// How a node ended that nobody had asked to end, if there is one.
    pub fn unexpected_exit(&self) -> Option<String> {
        self.nodes.keys().find_map(|&id| {
            self.exit_code(id)?;
            let mut node = self.node(id);
            let code = node.exit_code().filter(|_| node.should_run)?;
            drop(node);
            Some(self.describe_exit(id, code))
        })
    }

    fn spawn(&self, id: i32) -> Result<(), String> {
        let mut node = self.node(id);
        if node.exit_code().is_none() {
            return Err(format!("{} is still running", title(id)));
        }
        let log_offset = self.log_file(id).metadata().map_or(0, |log| log.len());
        let process = self.launcher.spawn(id, node.version);
        node.adopt(process.map_err(|error| format!("{} did not start: {error}", title(id)))?, log_offset);
        Ok(())
    }

    fn await_serving(&self, id: i32) -> Result<(), String> {
        let began = Instant::now();
        let mut offset = self.node(id).log_offset;
        let mut startup = log::Startup::default();
        loop {
            if let Some(code) = self.exit_code(id) {
                // A SIGKILL that no step has sent is the machine's doing, and counts as an unexpected exit.
                let mut node = self.node(id);
                node.should_run = code == KILLED && !node.is_ending;
                drop(node);
                return Err(self.describe_exit(id, code));
            }
            offset += startup.read(&self.log_from(id, offset)) as u64;
            // A controller must be reachable before it serves, since it waits for the quorum.
            self.route(id, &startup.addresses);
            if startup.is_serving {
                let mut node = self.node(id);
                node.logged_version = startup.version;
                node.should_run = !node.is_ending;
                return Ok(());
            }
            self.check_starting()?;
            let timeout = if self.has_served { RESTART_TIMEOUT } else { START_TIMEOUT };
            if began.elapsed() > timeout {
                return Err(format!("{} did not start within {}", title(id), text::duration(timeout)));
            }
            thread::sleep(POLL * 3);
        }
    }

    fn route(&self, id: i32, addresses: &[SocketAddr]) {
        for (&listener, &address) in settings::listeners(id).iter().zip(addresses) {
            self.proxy.route(Endpoint { node: id, listener }, Some(address));
        }
    }

    fn describe_exit(&self, id: i32, code: i32) -> String {
        if code == KILLED {
            return format!("{} was ended by SIGKILL, which the kernel sends when memory runs out", title(id));
        }
        let offset = self.node(id).log_offset;
        let words = log::last_error(&self.log_from(id, offset)).map(|words| format!(": {words}")).unwrap_or_default();
        format!("{} exited with code {code}{words}", title(id))
    }

    fn log_from(&self, id: i32, offset: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        _ = File::open(self.log_file(id)).and_then(|mut log| {
            log.seek(SeekFrom::Start(offset))?;
            log.read_to_end(&mut bytes)
        });
        bytes
    }

    fn check_starting(&self) -> Result<(), String> {
        if self.is_stopping.load(Ordering::Relaxed) { Err("the sandbox is being removed".to_owned()) } else { Ok(()) }
    }

    fn node(&self, id: i32) -> MutexGuard<'_, Node> {
        self.nodes[&id].lock().unwrap()
    }
}

fn title(id: i32) -> String {
    format!("{} {id}", if is_controller(id) { "controller" } else { "broker" })
}
