//! `kafkatest operator`

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};

use super::shared::{
    kubernetes::KubeOptions,
    process::{LogFormat, block_on, start_logging},
};
use crate::{
    api::{Bytes, HumanDuration, KafkaVersion, Scalar},
    operator::{self, Operator, SandboxSettings, Settings, Timers},
};

#[derive(clap::Args)]
pub struct Options {
    /// The image that runs the tests: this same version of kafkatest
    #[arg(long, value_name = "IMAGE")]
    runner_image: String,
    /// The pull policy for that image
    #[arg(long, value_parser = ["Always", "IfNotPresent", "Never"])]
    runner_image_pull_policy: Option<String>,
    /// A pull Secret for that image, in each test's namespace; may be repeated
    #[arg(long, value_name = "NAME")]
    runner_image_pull_secret: Vec<String>,
    /// A namespace to serve; may be repeated [default: all]
    #[arg(long, short, value_name = "NAME")]
    namespace: Vec<String>,
    /// A service account that tests may use, with * and ? as wildcards; may be repeated [default: none]
    #[arg(long, value_name = "PATTERN")]
    allowed_service_account: Vec<String>,
    /// A Secret whose credentials tests may use, with * and ? as wildcards; may be repeated [default: none]
    #[arg(long, value_name = "PATTERN")]
    allowed_secret: Vec<String>,
    /// How long a run may wait for Strimzi's Kafka to be Ready
    #[arg(long, value_name = "TIME", default_value = "2h", value_parser = time)]
    reaper_kafka_timeout: Duration,
    /// How often to look for stuck runs, or off
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = timer)]
    reaper_interval: Timer,
    /// How long a run may wait for its runner to start
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = time)]
    reaper_start_timeout: Duration,
    /// How long a runner may go without reporting progress
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = time)]
    reaper_silence_timeout: Duration,
    /// How often to look for scheduled tests whose time has come, or off
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = timer)]
    scheduler_interval: Timer,
    /// How many runs may load one Kafka cluster at a time
    #[arg(long, value_name = "COUNT", default_value = "3", value_parser = clap::value_parser!(u16).range(1..))]
    runs_per_cluster: u16,
    /// A Kafka cluster that tests may disrupt, as JSON with the fields of the chart's `disruptions`; may be repeated [default: none]
    #[arg(long, value_name = "JSON")]
    allow_disruption: Vec<operator::Grant>,
    /// A version of Kafka that sandboxes may run, and the image that holds it; may be repeated [default: none]
    #[arg(long, value_name = "VERSION=IMAGE", value_parser = sandbox_image)]
    sandbox_image: Vec<(KafkaVersion, String)>,
    /// How much one sandbox may keep on its node's disk
    #[arg(long, value_name = "SIZE", default_value = "10Gi", value_parser = size)]
    sandbox_disk_limit: u64,
    /// Work only while holding this Lease, in the operator's own namespace [default: work at once]
    #[arg(long, value_name = "NAME")]
    lease: Option<String>,
    /// Where to serve /healthz, /readyz and /metrics; `[::]:PORT` means every IPv6 and IPv4 address
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// The form of the log, which goes to standard error; RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

/// An interval, or none for a timer that is off.
#[derive(Clone, Copy)]
struct Timer(Option<Duration>);

fn time(text: &str) -> Result<Duration, String> {
    HumanDuration::try_from(Scalar(text.to_owned())).map(|duration| duration.0)
}

fn timer(text: &str) -> Result<Timer, String> {
    if text == "off" { Ok(Timer(None)) } else { time(text).map(|interval| Timer(Some(interval))) }
}

fn size(text: &str) -> Result<u64, String> {
    Bytes::try_from(Scalar(text.to_owned())).map(|bytes| bytes.0)
}

fn sandbox_image(text: &str) -> Result<(KafkaVersion, String), String> {
    let parts = text.split_once('=').filter(|(_, image)| !image.is_empty());
    let (version, image) = parts.ok_or("must be a version and its image, such as 4.4.0=kafkatest-sandbox:0.1.0")?;
    Ok((version.parse()?, image.to_owned()))
}

pub fn main(options: Options) -> anyhow::Result<u8> {
    start_logging(options.log_format, "info");
    let settings = Settings {
        runner_image: options.runner_image,
        pull_policy: options.runner_image_pull_policy,
        pull_secrets: options.runner_image_pull_secret,
        allowed_service_accounts: options.allowed_service_account,
        allowed_secrets: options.allowed_secret,
        kafka_timeout: options.reaper_kafka_timeout,
        start_timeout: options.reaper_start_timeout,
        silence_timeout: options.reaper_silence_timeout,
        runs_per_cluster: options.runs_per_cluster.into(),
        grants: options.allow_disruption,
        sandbox: SandboxSettings {
            images: options.sandbox_image.into_iter().collect(),
            disk_limit_bytes: options.sandbox_disk_limit,
        },
    };
    block_on(async {
        let client = kube::Client::try_from(KubeOptions::default().config().await?)?;
        operator::check_kubernetes_version(&client).await?;
        let listener = operator::listen(options.listen);
        let listener = listener.with_context(|| format!("cannot listen on {}; change --listen", options.listen))?;
        tracing::info!(version = env!("CARGO_PKG_VERSION"), listen = %listener.local_addr()?, "started");
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let stop = async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        }
        .shared();
        let operator = Arc::new(Operator::new(client.clone(), settings));
        let timers = Timers { reaper: options.reaper_interval.0, scheduler: options.scheduler_interval.0 };
        let tests = operator::serve(operator.clone(), &options.namespace, timers, stop.clone());
        let canaries = operator::serve_canaries(operator.clone(), &options.namespace, stop.clone());
        // Unboxed, these futures overflow the stack of an unoptimised build.
        let work = futures::future::join(Box::pin(tests), Box::pin(canaries)).map(drop);
        let work = async {
            match &options.lease {
                Some(lease) => operator::as_leader(client, lease, stop, work).await,
                None => work.map(Ok).await,
            }
        };
        tokio::select! {
            worked = work => worked?,
            served = operator::serve_http(operator, listener) => served?,
        }
        Ok(0)
    })
}
