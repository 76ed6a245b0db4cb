//! What `run` and `check` share: a file's tests, with the connection that the command line gives them.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::{
    connection_options::{ConnectionOptions, Overrides},
    manifest::{self, Kind, Manifest},
    sandbox_options::SandboxOptions,
};
use crate::{
    api::{Assignment, Run, seed_random_schedule},
    plan::{Connection, Plan, names},
};

#[derive(clap::Args)]
pub struct Input {
    /// A YAML or JSON file with one or more KafkaTests; - reads standard input [default: an Integrity test of 100,000 records]
    file: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionOptions,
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
        let overrides = self.connection.read(servers)?;
        overrides.print_notes();
        let manifests = match &self.file {
            Some(file) if !file.exists() && file.to_string_lossy().parse::<crate::api::KafkaVersion>().is_ok() => {
                anyhow::bail!("{0} is not a file: to choose a version, write --sandbox={0}", file.display())
            }
            Some(file) => manifest::read(file, Kind::Test)?,
            None => {
                ensure!(
                    overrides.servers.is_some() || self.sandbox.replaces_cluster(),
                    "no cluster to test: give --bootstrap-servers HOST:PORT, --sandbox, or a FILE with a KafkaTest"
                );
                vec![Manifest::empty(Kind::Test)]
            }
        };
        let test = |manifest: Manifest| {
            let title = manifest.title();
            self.plan(manifest, &overrides).context(title)
        };
        manifests.into_iter().map(test).collect()
    }

    pub fn is_standard_input(&self) -> bool {
        self.file.as_deref() == Some(Path::new("-"))
    }

    fn plan(&self, mut manifest: Manifest, overrides: &Overrides) -> anyhow::Result<Test> {
        self.sandbox.apply(&mut manifest.resource["spec"]);
        let connection = overrides.apply(&mut manifest.resource["spec"]["cluster"])?;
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
        test.plan.connections().try_for_each(|connection| self.connection.load(connection).map(drop))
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
        (run, Assignment { secrets: self.connection.secrets.clone(), ..assignment })
    }
}
