//! One fault, from its installation to its end.

use std::{
    io,
    net::IpAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};

use super::{
    netlink::Socket,
    nftables::{self, Family, Table},
    queue::Queues,
    rules::{self, IN_FORCE, Ruleset, SELECTED},
    sockets::Ports,
};
use crate::{
    api::network::{AgentReport, AgentStage},
    plan::{disruptions::Impairment, network_agent::AgentRequest},
};

/// Dropping it removes its rules.
pub struct Agent {
    request: AgentRequest,
    /// Owns the tables.
    socket: Socket,
    tables: Vec<Table>,
    queues: Queues,
    began: Option<Instant>,
    /// Set once the fault has ended.
    lasted: Option<Duration>,
}

impl Agent {
    /// Installs rules that select no packet yet.
    pub fn install(request: AgentRequest) -> anyhow::Result<Self> {
        let ports = Ports::read().context("cannot list the pod's sockets")?;
        let port = request.peers.controller_port;
        let used_ports = if request.peers.is_controller { &ports.listening } else { &ports.remote };
        ensure!(
            used_ports.contains(&port),
            "the pod does not use port {port} for controllers: correct network.controllerPort in the install's disruptions"
        );

        let delay = if let Impairment::Delay(delay) = request.fault.impairment { delay } else { Duration::ZERO };
        let queues = Queues::bind(delay).context("cannot use NFQUEUE, which takes NET_ADMIN and nfnetlink_queue")?;
        let has_address = |family: &Family| {
            request.peers.own.iter().any(|own| matches!(own, IpAddr::V4(_)) == (*family == Family::Ipv4))
        };
        let families = [Family::Ipv4, Family::Ipv6].into_iter().filter(has_address);
        let tables: Vec<_> = families.map(|family| Table { family, name: request.name.clone() }).collect();
        let ruleset = |table| {
            Ruleset { table, request: &request, listening_ports: &ports.listening, queues: queues.numbers }.build()
        };
        let mut socket = Socket::open()?;
        nftables::commit(&mut socket, tables.iter().flat_map(ruleset)).context(
            "the node's kernel refused the rules, which take Linux 5.12 with nf_tables, nft_compat, xt_NFQUEUE, \
             nft_numgen and nft_dup_ipv4 or nft_dup_ipv6",
        )?;
        Ok(Self { request, socket, tables, queues, began: None, lasted: None })
    }

    pub fn stage(&self) -> AgentStage {
        match (self.began, self.lasted) {
            (_, Some(_)) => AgentStage::Ended,
            (Some(_), None) => AgentStage::InForce,
            (None, None) => AgentStage::Ready,
        }
    }

    /// Only the first call has an effect, and none after [`Self::end`].
    pub fn begin(&mut self) -> io::Result<()> {
        if self.stage() == AgentStage::Ready {
            let (tcp, timeout) = ([vec![libc::IPPROTO_TCP as u8]], Some(self.request.fault.duration));
            let changes = self.tables.iter().map(|table| table.add_elements(IN_FORCE, &tcp, timeout));
            nftables::commit(&mut self.socket, changes)?;
            self.began = Some(Instant::now());
        }
        Ok(())
    }

    /// Handles packets for up to `timeout`, and ends the fault if its time is up.
    pub fn serve(&mut self, timeout: Duration) -> io::Result<()> {
        self.queues.serve(timeout)?;
        if self.elapsed() >= self.request.fault.duration { self.end() } else { Ok(()) }
    }

    pub fn end(&mut self) -> io::Result<()> {
        nftables::commit(&mut self.socket, self.tables.iter().map(|table| table.flush_set(IN_FORCE)))?;
        self.lasted = Some(self.elapsed());
        self.queues.release_all()
    }

    pub fn report(&mut self) -> io::Result<AgentReport> {
        let mut report = AgentReport { stage: self.stage(), lasted: self.elapsed(), ..AgentReport::default() };
        for table in &self.tables {
            report.selected += table.read_counter(&mut self.socket, SELECTED)?;
            for role in self.request.fault.from.roles() {
                let packets = table.read_counter(&mut self.socket, &rules::data_counter(role))?;
                *report.with_data.entry(role).or_default() += packets;
            }
        }
        // After this, every packet that the kernel has counted is either received or missed.
        self.queues.catch_up()?;
        match self.request.fault.impairment {
            Impairment::Cut => report.dropped = report.selected,
            Impairment::Drop { .. } => report.dropped = self.queues.discarded,
            Impairment::Delay(_) => {
                report.delayed = self.queues.delayed;
                report.total_delay = self.queues.total_delay;
                report.missed = report.selected.saturating_sub(self.queues.received);
            }
        }
        Ok(report)
    }

    fn elapsed(&self) -> Duration {
        let so_far = self.began.map_or(Duration::ZERO, |began| began.elapsed());
        self.lasted.unwrap_or(so_far.min(self.request.fault.duration))
    }
}
