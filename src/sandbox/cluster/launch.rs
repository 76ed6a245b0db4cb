//! From a plan to a cluster that serves.

use std::{
    collections::BTreeMap,
    env, io,
    sync::{Mutex, OnceLock, atomic::AtomicBool},
    thread,
    time::{Duration, Instant},
};

use super::{
    Cluster,
    launcher::{Launcher, random_id},
    node::Node,
    settings,
};
use crate::{
    api::{Cause, Reason, text},
    engine::Control,
    kafka::{self, BrokerClient, Clients, auth::Credentials},
    plan::{Connection, SandboxPlan},
    sandbox::{
        installation::Installation,
        proxy::{Endpoint, Proxy},
        waiting::{POLL, check_stopped, failure},
        workspace::Workspace,
    },
};

/// For brokers that have said that they serve.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);

impl Cluster {
    /// Gets all that the nodes need, and starts none of them.
    pub fn prepare(plan: &SandboxPlan, installation: &Installation, control: &Control) -> Result<Self, Cause> {
        let (java, releases) = installation.prepare(&plan.versions(), control)?;
        let parent = env::temp_dir();
        let unwritable = |error| failure(format!("cannot write to {}: {error}; set TMPDIR", parent.display()));
        let workspace = Workspace::create(&parent, installation.clean_up()).map_err(unwritable)?;

        let no_port = |error: io::Error| failure(format!("cannot listen on loopback: {error}"));
        let proxy = Proxy::start().map_err(no_port)?;
        let ids = plan.broker_ids().chain(plan.controller_ids());
        let nodes: BTreeMap<_, _> = ids.map(|id| (id, Mutex::new(Node::new(plan.version)))).collect();
        let mut addresses = BTreeMap::new();
        for &node in nodes.keys() {
            for &listener in settings::listeners(node) {
                let endpoint = Endpoint { node, listener };
                addresses.insert(endpoint, proxy.listen(endpoint).map_err(no_port)?);
            }
        }

        let adjustments = settings::adjustments(plan);
        let settings = adjustments.clone().into_iter().chain(plan.config.clone()).collect();
        let features = plan.features.clone();
        let launcher = Launcher { workspace, java, releases, cluster_id: random_id(), addresses, settings, features };
        launcher.configure_logging().map_err(unwritable)?;
        Ok(Self { nodes, launcher, proxy, adjustments, has_served: false, is_stopping: AtomicBool::new(false) })
    }

    /// Returns once every broker serves, and knows of the others.
    pub fn launch(&mut self, plan: &SandboxPlan, control: &Control) -> Result<(), Cause> {
        // A broker gives up a minute after its start if it finds no controller, so none starts before they can.
        self.on_each_node(&format!("formatting Kafka {}", plan.version), Self::wipe, control)?;
        self.on_each_node(&format!("starting Kafka {}", plan.version), Self::start, control)?;
        let connection = Connection { servers: self.bootstrap_servers(), ..Connection::default() };
        let credentials = Credentials::load(&connection, None).map_err(failure)?;
        self.await_metadata(&credentials, control)?;
        self.has_served = true;
        self.check_settings(plan, credentials)
    }

    /// Does the work for all nodes at once. The first error, or a stopped run, ends it for all of them.
    fn on_each_node(
        &self,
        activity: &str,
        work: fn(&Self, i32) -> Result<(), String>,
        control: &Control,
    ) -> Result<(), Cause> {
        let first_error = OnceLock::new();
        let work_on = |id| {
            if let Err(error) = work(self, id) {
                first_error.get_or_init(|| error);
                self.stop_starting();
            }
        };
        thread::scope(|scope| {
            let threads: Vec<_> = self.nodes().into_iter().map(|id| scope.spawn(move || work_on(id))).collect();
            let nodes = text::counted(threads.len() as u64, "node");
            loop {
                let done = threads.iter().filter(|thread| thread.is_finished()).count();
                if done == threads.len() {
                    break;
                }
                control.show_preparation(format!("{activity}: {done} of {nodes} done"));
                if control.stopped().is_some() {
                    self.stop_starting();
                }
                thread::sleep(POLL);
            }
        });
        check_stopped(control)?;
        first_error.into_inner().map_or(Ok(()), |error| Err(failure(error)))
    }

    fn await_metadata(&self, credentials: &Credentials, control: &Control) -> Result<(), Cause> {
        let began = Instant::now();
        let count = self.client_addresses().count();
        for address in self.client_addresses() {
            let listed = || BrokerClient::open(credentials, &address)?.brokers();
            while !listed().is_ok_and(|brokers| brokers.len() == count) {
                check_stopped(control)?;
                if let Some(exit) = self.unexpected_exit() {
                    return Err(failure(exit));
                }
                if began.elapsed() > RESPONSE_TIMEOUT {
                    return Err(failure(format!(
                        "the brokers have started, but the one at {address} does not list them all"
                    )));
                }
                thread::sleep(POLL);
            }
        }
        Ok(())
    }

    /// Kafka ignores a setting that it does not have, so the verdict would be about other settings than the test's.
    fn check_settings(&mut self, plan: &SandboxPlan, credentials: Credentials) -> Result<(), Cause> {
        let mut admin = kafka::Cluster::new(credentials).admin();
        let mut unknown = Vec::new();
        for name in self.launcher.settings.keys() {
            let value = admin.broker_setting(name, RESPONSE_TIMEOUT);
            let value =
                value.map_err(|error| failure(format!("the brokers did not describe {name}: {}", error.text)))?;
            // A broker withholds the value of such a setting, in case it is a password.
            if value.unwrap_or_default().is_empty() && self.adjustments.remove(name).is_none() {
                unknown.push(name.as_str());
            }
        }
        if unknown.is_empty() {
            return Ok(());
        }
        Err(Reason::InvalidSpec.because(format!(
            "spec.cluster.sandbox.config: Kafka {} has no broker setting {}, and would ignore it: check its spelling, and \
             put a topic's setting in topic.config",
            plan.version,
            unknown.join(" or ")
        )))
    }
}
