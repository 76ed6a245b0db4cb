//! The waits of a sandbox that is starting. Each ends when the run is stopped.

use std::{process::Child, thread, time::Duration};

use crate::{
    api::{Cause, Reason},
    engine::Control,
};

pub const POLL: Duration = Duration::from_millis(20);

pub fn failure(message: impl Into<String>) -> Cause {
    Reason::SandboxFailed.because(message)
}

/// Waits for the program, and returns whether it succeeded. It is killed once `check` fails.
pub fn await_success<E>(mut child: Child, mut check: impl FnMut() -> Result<(), E>) -> Result<bool, E> {
    loop {
        if let Some(status) = child.try_wait().transpose() {
            return Ok(status.is_ok_and(|status| status.success()));
        }
        if let Err(error) = check() {
            _ = child.kill();
            _ = child.wait();
            return Err(error);
        }
        thread::sleep(POLL);
    }
}

pub fn check_stopped(control: &Control) -> Result<(), Cause> {
    control.stopped().cloned().map_or(Ok(()), Err)
}
