//! Keeps the history of the run's topics up to date during the load.

use std::time::Duration;

use crate::{
    clock::Signal,
    engine::{admins::Admins, load::Load},
};

const INTERVAL: Duration = Duration::from_secs(2);
/// By then, the metadata shows any ISR change that ended a wait.
const CHARGE_AFTER_US: u64 = 15_000_000;

/// Returns once `load_done` is raised.
pub fn watch(load: Load, load_done: &Signal) {
    let Load { context, topics, recorder, .. } = load;
    loop {
        context.clock.wait(load_done, INTERVAL);
        if load_done.is_raised() {
            return;
        }
        // A new client asks a random broker, so a broker that is cut off from the controller cannot hide every change.
        topics.refresh(context, &mut Admins::default());
        let before_us = context.now_us().saturating_sub(CHARGE_AFTER_US);
        recorder.charge_long_waits(&topics.written().history().departures, before_us);
    }
}
