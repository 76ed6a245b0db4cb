//! What a run needs from outside: a clock, a machine and Kafka's clients. Tests give it simulated ones.

use std::sync::Arc;

use super::machine::{Linux, Machine};
use crate::{
    api::{Assignment, Cause, Reason},
    clock::{Clock, SystemClock},
    kafka::{Clients, Cluster, auth::Credentials},
    plan::Plan,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Real,
    /// The in-process broker. Its topic exists already, and it has no admin API.
    Embedded,
}

#[derive(Clone)]
pub struct Environment {
    pub clock: Arc<dyn Clock>,
    pub machine: Arc<dyn Machine>,
    pub target: Target,
    /// The cluster that the run writes to.
    pub cluster: Arc<dyn Clients>,
    /// The same `Arc` as `cluster`, unless `readFrom` names another cluster.
    pub read_cluster: Arc<dyn Clients>,
}

impl Environment {
    /// Reads the plan's credentials, and connects to nothing yet.
    pub fn new(plan: &Plan, assignment: &Assignment, target: Target) -> Result<Self, Cause> {
        let load = |connection| {
            Credentials::load(connection, assignment.secrets.as_deref())
                .map_err(|problem| Reason::CredentialsUnusable.because(problem))
        };
        let cluster = Arc::new(Cluster::new(load(&plan.connection)?));
        let read_cluster = match plan.connections().nth(1) {
            Some(connection) => Arc::new(cluster.beside(load(connection)?)),
            None => cluster.clone(),
        };
        Ok(Self { clock: SystemClock::shared(), machine: Arc::new(Linux), target, cluster, read_cluster })
    }
}
