//! A canary's pod. Its state goes to standard output as events, and lines for people to standard error.

use std::{
    net::Ipv6Addr,
    sync::Arc,
    time::{Duration, Instant},
};

use super::events::{self, EventWriter};
use crate::{
    api::{CANARY_PORT, CanaryAssignment, CanaryState, SECRETS_FOLDER, events::Body},
    cli::shared::{
        canary_host::Host,
        exit_code,
        process::{LogFormat, start_logging},
    },
    clock::SystemClock,
    engine::Canary,
    plan::CanaryPlan,
};

/// An unchanged state is written again this often, so that the operator can tell a steady canary from a silent one.
const HEARTBEAT: Duration = Duration::from_secs(60);

pub async fn main() -> anyhow::Result<u8> {
    start_logging(LogFormat::Text, "info");
    let CanaryAssignment { name, uid, spec } = events::assignment()?;
    let plan = CanaryPlan::new(&spec)?;
    let connection = plan.connection.clone();
    let host = Host {
        canary: Arc::new(Canary::new(plan, &name, &uid, SystemClock::shared())),
        listen: (Ipv6Addr::UNSPECIFIED, CANARY_PORT).into(),
        connection: &|| Ok(connection.clone()),
        secrets: Some(SECRETS_FOLDER.as_ref()),
    };
    let mut events = EventWriter::new();
    let mut written: Option<(CanaryState, Instant)> = None;
    let show = |state: CanaryState| {
        if written.as_ref().is_none_or(|(last, at)| *last != state || at.elapsed() >= HEARTBEAT) {
            _ = events.emit(Body::Canary(state.clone()));
            written = Some((state, Instant::now()));
        }
    };
    host.run(show).await?;
    events.emit(Body::Canary(host.canary.state()))?;
    Ok(exit_code::SUCCESS)
}
