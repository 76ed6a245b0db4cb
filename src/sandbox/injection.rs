//! One injection on one node of a sandbox, from its beginning until it has been undone. It has a thread of its own.

use std::{
    sync::{Arc, Mutex, mpsc::Receiver},
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    cluster::{Cluster, KILLED},
    power_loss,
};
use crate::{
    api::{Cause, Reason, text},
    disruption::{Operation, Restart, TargetState},
    plan::disruptions::Disruption,
};

/// Before Kafka 3.8, a broker's first checkpoint comes 30 seconds after its start.
const CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(60);
const CHECKPOINT_POLL: Duration = Duration::from_millis(10);

/// What has become of the node's process.
#[derive(Clone, Default)]
pub struct Progress {
    pub end: Option<TargetState>,
    pub stopped_at: Option<Timestamp>,
    pub is_starting: bool,
    pub restart: Restart,
}

pub struct NodeInjection<'a> {
    pub cluster: &'a Cluster,
    pub number: usize,
    pub step: &'a Disruption,
    pub node: i32,
    pub is_controller: bool,
    /// Whether a held step has paused the node.
    pub is_paused: bool,
    /// When an earlier injection last ended the node's process.
    pub last_stop: Option<Timestamp>,
    pub progress: Arc<Mutex<Progress>>,
    /// Its sender is dropped to end the injection early.
    pub undo: Receiver<()>,
}

impl NodeInjection<'_> {
    pub fn run(self, operation: Operation) {
        let Self { cluster, number, node, .. } = self;
        match operation {
            Operation::Pause(_) => {
                cluster.pause(node);
                self.await_undo();
                cluster.resume(node);
            }
            Operation::Network(fault) => {
                cluster.proxy().disturb(number, node, fault);
                self.await_undo();
                cluster.proxy().heal(number, node);
            }
            _ => {
                if let Err(cause) = self.stop_and_start(operation) {
                    self.update(|progress| progress.restart.failure = Some(cause));
                }
            }
        }
    }

    fn stop_and_start(&self, operation: Operation) -> Result<(), Cause> {
        let Self { cluster, node, .. } = *self;
        let disk = match operation {
            Operation::Restart | Operation::Upgrade => self.shut_down().err().map(Err),
            Operation::PowerLoss => Some(self.cut_power()),
            Operation::WipeDisk => {
                self.kill();
                Some(cluster.wipe(node).map(|()| "its disk was emptied".to_owned()))
            }
            _ => {
                self.kill();
                None
            }
        };
        self.update(|progress| progress.stopped_at = Some(Timestamp::now()));
        // After a failure too the node is started, so that the audit finds it.
        let disk = disk.transpose().map_err(|why| Reason::DisruptionIneffective.because(why));
        if let Ok(disk) = &disk {
            self.update(|progress| progress.restart.disk.clone_from(disk));
            self.await_undo();
        }
        if let Some(version) = self.step.version {
            cluster.set_version(node, version);
        }
        self.update(|progress| progress.is_starting = true);
        let started = cluster.start(node);
        disk?;
        started.map_err(|why| Reason::NotRecovered.because(why))?;
        self.update(|progress| progress.restart.serving_version = cluster.version(node).parse().ok());
        Ok(())
    }

    fn shut_down(&self) -> Result<(), String> {
        if self.cluster.shut_down(self.node) == KILLED {
            return Err("the node did not shut down in time, and was killed".into());
        }
        self.update(|progress| progress.end = Some(TargetState::Replaced));
        Ok(())
    }

    fn kill(&self) {
        let code = self.cluster.kill(self.node);
        self.update(|progress| progress.end = Some(TargetState::Exited { code }));
    }

    /// The broker is disconnected first, and then stores its recovery points. So to everyone else, its power failed at a
    /// moment at which those say exactly what it had flushed.
    fn cut_power(&self) -> Result<String, String> {
        if self.is_controller {
            self.kill();
            return Ok("lost nothing, since a controller flushes its log before it responds".into());
        }
        let proxy = self.cluster.proxy();
        let is_checkpointing = self.is_paused || self.await_checkpoint();
        proxy.set_disconnected(self.node, true);
        self.cluster.resume(self.node);
        // The first of these may have read its offsets before the disconnect.
        let is_current = is_checkpointing && self.await_checkpoint() && self.await_checkpoint();
        self.kill();
        let folder = self.cluster.data_folder(self.node);
        let loss = is_current.then(|| power_loss::remove_unflushed(&folder, Timestamp::now(), self.last_stop));
        proxy.set_disconnected(self.node, false);
        let loss = loss.ok_or("the broker did not store its recovery points, so what it had flushed is unknown")?;
        let loss = loss.map_err(|error| format!("the broker's logs could not be shortened: {error}"))?;
        Ok(if loss.bytes == 0 {
            "lost nothing, since it had no recent writes that were not flushed".to_owned()
        } else {
            let (bytes, partitions) = (text::counted(loss.bytes, "byte"), text::counted(loss.partitions, "partition"));
            format!("lost {bytes} in {partitions} that it had not flushed")
        })
    }

    fn await_checkpoint(&self) -> bool {
        let folder = self.cluster.data_folder(self.node);
        let (before, began) = (power_loss::checkpoint_time(&folder), Instant::now());
        while power_loss::checkpoint_time(&folder) == before {
            if began.elapsed() > CHECKPOINT_TIMEOUT || self.cluster.exit_code(self.node).is_some() {
                return false;
            }
            thread::sleep(CHECKPOINT_POLL);
        }
        true
    }

    fn await_undo(&self) {
        _ = self.undo.recv_timeout(self.step.duration);
    }

    fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress.lock().unwrap());
    }
}
