//! What each action on a broker does, whom it hits, and how it is known to have taken effect.

mod behavior;
mod command;
mod crash;
mod crash_zone;
mod delay;
mod disk_loss;
mod drop_packets;
mod evict;
mod freeze;
mod isolate;
mod network;
mod roll;
mod upgrade;

pub use behavior::{Behavior, Hit, Review};

use super::backend::Operation;
use crate::api::Action;

/// `None` for maintenance, which hits no broker.
pub fn behavior(action: Action) -> Option<&'static dyn Behavior> {
    Some(match action {
        Action::Command => &command::Command,
        Action::Crash => &crash::Crash,
        Action::CrashZone => &crash_zone::CrashZone,
        Action::Delay => &delay::Delay,
        Action::DropPackets => &drop_packets::DropPackets,
        Action::Evict => &evict::Evict,
        Action::Freeze => &freeze::Freeze,
        Action::Isolate => &isolate::Isolate,
        Action::PowerLoss => &disk_loss::DiskLoss(Operation::PowerLoss),
        Action::Roll => &roll::Roll,
        Action::Upgrade => &upgrade::Upgrade,
        Action::WipeDisk => &disk_loss::DiskLoss(Operation::WipeDisk),
        Action::MoveLeaders | Action::Reassign | Action::AddPartitions | Action::RestartConsumers => return None,
    })
}
