//! Runs the engine on a thread, and watches the engine and the process's signals from the calling thread.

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
        let control = Control::default();
        let [interrupt, terminate] = &mut self.signals;
        let (done, mut outcome) = tokio::sync::oneshot::channel();
        std::thread::scope(|scope| {
            let control = &control;
            let engine = scope.spawn(move || drop(done.send(engine(control))));
            let outcome = self.runtime.block_on(async {
                let mut ticks = tokio::time::interval(TICK);
                loop {
                    let signal_name = tokio::select! {
                        outcome = &mut outcome => { tick(control); return outcome }
                        _ = ticks.tick() => { tick(control); continue }
                        _ = interrupt.recv() => if self.interrupted { crate::kafka::exit_now(super::exit_code::INCONCLUSIVE) } else { "Ctrl-C" },
                        _ = terminate.recv() => "SIGTERM",
                    };
                    self.interrupted = true;
                    control.stop(Reason::Interrupted.because(format!("stopped by {signal_name} before it had finished")));
                    // The terminal is restored by this, before a second Ctrl-C can end the process.
                    tick(control);
                }
            });
            // Joined here, so that a panic in the engine becomes a verdict and does not reach this thread.
            drop(engine.join());
            outcome.unwrap_or_else(|_| engine::panicked().into())
        })
    }
}
