//! The options of the commands that start or stop a run and can wait for its verdict.

use anyhow::ensure;

use super::{kubernetes::KubeOptions, output::Output, test_handle::TestHandle};

#[derive(clap::Args)]
pub struct WaitOptions {
    /// Wait for the verdict, print the report, and exit with the verdict's code
    #[arg(long)]
    pub wait: bool,
    #[command(flatten)]
    pub output: Output,
}

impl WaitOptions {
    pub fn validate(&self) -> anyhow::Result<()> {
        ensure!(self.wait || self.output.is_default(), "--output and --save have no effect without --wait");
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct TestOptions {
    /// The name of the KafkaTest
    name: String,
    #[command(flatten)]
    pub verdict: WaitOptions,
    #[command(flatten)]
    kube: KubeOptions,
}

impl TestOptions {
    pub async fn open(&self) -> anyhow::Result<TestHandle> {
        self.verdict.validate()?;
        TestHandle::open(&self.kube, &self.name).await
    }
}
