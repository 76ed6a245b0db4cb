//! Runs the engine on a thread, and watches it and the process's signals from this one.

use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::{
    api::{Cause, Reason},
    engine::{self, Control},
};

const TICK: Duration = Duration::from_millis(100);

pub struct Supervisor {
    runtime: tokio::runtime::Runtime,
    signals: [Signal; 2],
    pub interrupted: bool,
}

impl Supervisor {
    pub fn new() -> std::io::Result<Self> {
        let runtime = super::process::runtime()?;
        let signals = {
            let _inside = runtime.enter();
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
        };
        Ok(Self { runtime, signals, interrupted: false })
    }

    /// A signal stops the run, which still cleans up. A second Ctrl-C ends the process at once.
    pub fn run<T: From<Cause> + Send>(
        &mut self,
        engine: impl FnOnce(&Control) -> T + Send,
        mut tick: impl FnMut(&Control),
    ) -> T {
        let (control, [interrupt, terminate]) = (Control::default(), &mut self.signals);
        let (done, mut outcome) = tokio::sync::oneshot::channel();
        std::thread::scope(|scope| {
            let control = &control;
            let engine = scope.spawn(move || drop(done.send(engine(control))));
            let outcome = self.runtime.block_on(async {
                let mut ticks = tokio::time::interval(TICK);
                loop {
                    let by = tokio::select! {
                        outcome = &mut outcome => { tick(control); return outcome }
                        _ = ticks.tick() => { tick(control); continue }
                        _ = interrupt.recv() => if self.interrupted { crate::kafka::exit_now(super::exit_code::INCONCLUSIVE) } else { "Ctrl-C" },
                        _ = terminate.recv() => "SIGTERM",
                    };
                    self.interrupted = true;
                    control.stop(Reason::Interrupted.because(format!("stopped by {by} before it had finished")));
                }
            });
            // Joined here, so that its panic ends in a verdict and not in this thread.
            drop(engine.join());
            outcome.unwrap_or_else(|_| engine::panicked().into())
        })
    }
}
