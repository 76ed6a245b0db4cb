//! What `run` and `check` share: a file's tests, with the connection that the command line gives them.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::{
    client_properties,
    manifest::{self, Manifest},
    sandbox_options::SandboxOptions,
};
use crate::{
    api::{Assignment, Run, seed_random_schedule},
    kafka::auth::Credentials,
    plan::{Connection, Plan, names},
};

#[derive(clap::Args)]
pub struct Input {
    /// A YAML or JSON file with one or more KafkaTests; - reads standard input [default: an Integrity test of 100,000 records]
    file: Option<PathBuf>,
    /// Test this cluster, whatever the tests say
    #[arg(long, alias = "bootstrap-server", value_name = "HOST:PORT,...")]
    bootstrap_servers: Option<String>,
    /// Connect as this client.properties or kcat file says, whatever the tests say
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Read each Secret that a test names from DIR/SECRET/KEY
    #[arg(long, value_name = "DIR")]
    secrets: Option<PathBuf>,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
}

pub struct Test {
    pub manifest: Manifest,
    pub plan: Plan,
}

impl Input {
    /// Every test is checked before the first test runs. `servers` is used if no flag gives an address.
    pub fn read(&self, servers: Option<&str>) -> anyhow::Result<Vec<Test>> {
        let given = self.command_config.as_deref().map(|path| self.read_command_config(path)).transpose()?;
        let manifests = match &self.file {
            Some(file) if !file.exists() && file.to_string_lossy().parse::<crate::api::KafkaVersion>().is_ok() => {
                anyhow::bail!("{0} is not a file: to choose a version, write --sandbox={0}", file.display())
            }
            Some(file) => manifest::read(file)?,
            None => {
                ensure!(
                    self.servers(given.as_ref(), servers).is_some() || self.sandbox.replaces_cluster(),
                    "no cluster to test: give --bootstrap-servers HOST:PORT, --sandbox, or a FILE with a KafkaTest"
                );
                vec![Manifest::default_test()]
            }
        };
        let test = |manifest: Manifest| {
            let title = manifest.title();
            self.plan(manifest, given.as_ref(), servers).context(title)
        };
        manifests.into_iter().map(test).collect()
    }

    pub fn is_standard_input(&self) -> bool {
        self.file.as_deref() == Some(Path::new("-"))
    }

    /// The address that replaces a test's own, if there is one.
    fn servers<'a>(&'a self, given: Option<&'a Connection>, fallback: Option<&'a str>) -> Option<&'a str> {
        let in_properties = given.map(|connection| connection.servers.as_str()).filter(|servers| !servers.is_empty());
        in_properties.or(self.bootstrap_servers.as_deref()).or(fallback)
    }

    fn read_command_config(&self, path: &Path) -> anyhow::Result<Connection> {
        let file = client_properties::read(path, self.bootstrap_servers.as_deref())?;
        for note in file.notes {
            super::process::print_stderr(&format!("note: --command-config: {note}"));
        }
        Ok(file.connection)
    }

    fn plan(&self, mut manifest: Manifest, given: Option<&Connection>, servers: Option<&str>) -> anyhow::Result<Test> {
        let servers = self.servers(given, servers);
        self.sandbox.apply(&mut manifest.resource["spec"]);
        let cluster = &mut manifest.resource["spec"]["cluster"];
        let mut connection = given.cloned();
        if let Some(mut servers) = servers
            && (cluster.is_object() || cluster.is_null())
        {
            if let Some(connection) = &mut connection {
                connection.set_servers(servers).map_err(|problem| anyhow::anyhow!("--bootstrap-servers: {problem}"))?;
                servers = &connection.servers;
            }
            cluster["bootstrapServers"] = json!(servers);
            cluster.as_object_mut().map(|fields| fields.remove("sandbox"));
        }
        seed_random_schedule(&mut manifest.resource["spec"], fastrand::u64(..));
        let mut plan = Plan::new(&manifest.resource["spec"])?;
        self.sandbox.check_home(&plan)?;
        if let Some(connection) = connection {
            ensure!(plan.sandbox.is_none(), "--command-config is not for a sandbox: also give --bootstrap-servers");
            plan.connection = Connection { servers: plan.connection.servers, ..connection };
        }
        Ok(Test { manifest, plan })
    }

    /// Refuses a test that cannot connect from here.
    pub fn check_access(&self, test: &Test) -> anyhow::Result<()> {
        for connection in test.plan.connections() {
            ensure!(
                !connection.servers.is_empty() || test.plan.sandbox.is_some(),
                "only the operator reads Strimzi's resources: give --bootstrap-servers and --command-config"
            );
            Credentials::load(connection, self.secrets.as_deref()).map_err(anyhow::Error::msg)?;
        }
        Ok(())
    }

    /// A run of the test that begins now.
    pub fn begin(&self, test: &Test) -> (Run, Assignment) {
        let id = format!("{:016x}", fastrand::u64(..));
        let now = Timestamp::now();
        let run = names::name_run(
            Run { number: 1, id, workload: Some(test.plan.workload_key()), started_at: Some(now), ..Run::default() },
            &test.plan,
            &test.manifest.name,
            now,
        );
        let run = run.of_release(&test.manifest.resource["spec"], &test.manifest.labels());
        let assignment = Assignment::new(&run, &test.manifest.resource["spec"], Vec::new());
        (run, Assignment { secrets: self.secrets.clone(), ..assignment })
    }
}
