//! The entry point of the ephemeral container that disturbs the network of a broker's pod.
//!
//! It takes its commands from standard input, and writes its reports to its log. It waits for the command to begin, so
//! that a container that starts after its run has ended does nothing.

use std::{
    io::stdin,
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use anyhow::ensure;
use jiff::Timestamp;

use super::events::{self, EventWriter};
use crate::{
    api::{
        Cause,
        events::Body,
        network::{AgentStage, BEGIN, END},
    },
    cli::shared::{exit_code, supervise::Supervisor},
    engine::Control,
    network::Agent,
    plan::network_agent::AgentRequest,
};

const REPORT_INTERVAL: Duration = Duration::from_millis(500);
const COMMAND_INTERVAL: Duration = Duration::from_millis(20);

struct Ending(anyhow::Result<()>);

impl From<Cause> for Ending {
    fn from(panic: Cause) -> Self {
        Self(Err(anyhow::Error::msg(panic.message)))
    }
}

pub fn main() -> anyhow::Result<u8> {
    let request: AgentRequest = events::assignment()?;
    let (sender, commands) = mpsc::channel();
    thread::spawn(move || stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let Ending(result) = Supervisor::new()?.run(move |control| Ending(serve(request, &commands, control)), |_| {});
    result.map(|()| exit_code::SUCCESS)
}

fn serve(request: AgentRequest, commands: &Receiver<String>, control: &Control) -> anyhow::Result<()> {
    let not_after = request.not_after;
    let check_time = || {
        ensure!(Timestamp::now() <= not_after, "it could not begin until the safety check was out of date");
        Ok(())
    };
    check_time()?;
    let mut agent = Agent::install(request)?;
    let mut events = EventWriter::new();
    let mut next_report = Instant::now();
    while agent.stage() != AgentStage::Ended {
        ensure!(control.stopped().is_none(), "it was stopped by a signal");
        if agent.stage() == AgentStage::Ready {
            check_time()?;
        }
        match commands.try_recv().as_deref() {
            Ok(BEGIN) => agent.begin()?,
            Ok(END) => agent.end()?,
            _ => agent.serve(COMMAND_INTERVAL)?,
        }
        if Instant::now() >= next_report || agent.stage() == AgentStage::Ended {
            next_report = Instant::now() + REPORT_INTERVAL;
            events.emit(Body::AgentReport(agent.report()?))?;
        }
    }
    Ok(())
}
