//! The network agent: cuts, delays or drops the TCP traffic of the network namespace that it runs in. It needs
//! `CAP_NET_ADMIN`, and no other program.
//!
//! ```text
//! packet ─> nftables: whose is it? ─┬─> not selected: accept
//!                                   ├─> Isolate: drop
//!                                   └─> Delay, DropPackets: NFQUEUE ─> the agent holds it, or drops it
//! ```
//!
//! The kernel heals the network without help. It removes the tables when the agent's process ends, however it ends. And
//! the rules select packets only while an element with a timeout exists, which covers an agent that hangs.

mod agent;
mod netlink;
mod nftables;
mod queue;
mod rules;
mod sockets;

pub use agent::Agent;
