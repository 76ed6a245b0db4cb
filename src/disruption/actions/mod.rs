//! What each action does, whom it hits, and how it is known to have taken effect.

mod behavior;
mod crash;
mod crash_zone;
mod evict;
mod freeze;
mod roll;

pub use behavior::Behavior;

use crate::api::Action;

pub fn behavior(action: Action) -> &'static dyn Behavior {
    match action {
        Action::Crash => &crash::Crash,
        Action::CrashZone => &crash_zone::CrashZone,
        Action::Evict => &evict::Evict,
        Action::Freeze => &freeze::Freeze,
        Action::Roll => &roll::Roll,
    }
}
