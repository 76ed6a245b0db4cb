//! The process that runs one target's `command` and `undo`. It reads one [`Job`] as a line of JSON, and prints a line
//! for each program that has ended.

use std::{
    fs::File,
    io::{self, BufRead, Write},
    os::unix::{
        fs::FileExt,
        process::{CommandExt, ExitStatusExt},
    },
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process_group, setsid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1};

use crate::{
    api::{CommandRun, text},
    cli::shared::{exit_code, process::print_stderr},
    command::Job,
};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long a `command` may go on once the run has ended. An `undo` that overtook it might be reversed by it.
const GRACE: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: usize = 4_096;

pub fn main() -> anyhow::Result<u8> {
    // No signal from the terminal reaches another session, and a program in it cannot wait for a password there.
    setsid()?;
    // A signal that is meant for the run may be sent to every process of that name.
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1] {
        signal_hook::flag::register(signal, is_signalled.clone())?;
    }
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let job: Job = serde_json::from_str(&line)?;
    let input = thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink()));
    // The output goes to a file and not to a pipe, because a program may leave a daemon behind that keeps it open.
    // Nothing that `undo` needs is left to acquire once `command` has begun.
    match tempfile::tempfile() {
        Ok(output) => job.execute(&output, &|| input.is_finished() || is_signalled.load(Ordering::Relaxed)),
        Err(error) => job.report(CommandRun {
            broker: job.broker,
            started_at: Timestamp::now(),
            failure: Some(format!("was not started, for lack of a temporary file for its output: {error}")),
            ..CommandRun::default()
        }),
    }
    Ok(exit_code::SUCCESS)
}

impl Job {
    fn execute(&self, output: &File, is_released: &dyn Fn() -> bool) {
        let has_succeeded = self.run(&self.commands.command, false, output, is_released);
        let Some(undo) = &self.commands.undo else { return };
        let undo_at = Instant::now() + self.duration;
        while has_succeeded && Instant::now() < undo_at && !is_released() {
            thread::sleep(POLL_INTERVAL);
        }
        self.run(undo, true, output, &|| false);
    }

    /// Runs one program and reports it. Returns whether it succeeded.
    fn run(&self, arguments: &[String], is_undo: bool, output: &File, is_released: &dyn Fn() -> bool) -> bool {
        let (began, started_at, earlier_output) = (Instant::now(), Timestamp::now(), length_of(output));
        let failure = match self.spawn(arguments, output) {
            Ok(child) => self.await_exit(child, is_released).err(),
            Err(error) => Some(could_not_start(&arguments[0], &error)),
        };
        let has_succeeded = failure.is_none();
        let (seconds, output) = (began.elapsed().as_millis() as f64 / 1e3, end_of(output, earlier_output));
        self.report(CommandRun { broker: self.broker, is_undo, started_at, seconds, failure, output });
        has_succeeded
    }

    /// If the run is gone, a failure goes to standard error.
    fn report(&self, run: CommandRun) {
        let is_reported = writeln!(io::stdout(), "{}", serde_json::json!(run)).is_ok();
        if let Some(failure) = run.failure.as_ref().filter(|_| !is_reported) {
            print_stderr(&format!("kafkatest: the {} for broker {} {failure}", run.field(), self.broker));
        }
    }

    fn spawn(&self, arguments: &[String], output: &File) -> io::Result<Child> {
        Command::new(&arguments[0])
            .args(&arguments[1..])
            .env("KAFKATEST_BROKER_ID", self.broker.to_string())
            .env("KAFKATEST_BROKER_HOST", &self.host)
            .env("KAFKATEST_BROKER_RACK", &self.rack)
            .envs(self.pid.map(|pid| ("KAFKATEST_BROKER_PID", pid.to_string())))
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .process_group(0)
            .spawn()
    }

    /// An error completes "the command ...".
    fn await_exit(&self, mut child: Child, is_released: &dyn Fn() -> bool) -> Result<(), String> {
        let began = Instant::now();
        let mut limit = self.commands.timeout;
        while began.elapsed() < limit {
            match child.try_wait().map_err(|error| format!("could not be awaited: {error}"))? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => {
                    let signal = || format!("was ended by signal {}", status.signal().unwrap_or_default());
                    return Err(status.code().map_or_else(signal, |code| format!("exited with code {code}")));
                }
                None if is_released() => limit = limit.min(began.elapsed() + GRACE),
                None => {}
            }
            thread::sleep(POLL_INTERVAL);
        }
        _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        _ = child.wait();
        if limit < self.commands.timeout {
            return Err("was killed, since the load had ended".into());
        }
        Err(format!("was killed at its timeout of {}", text::duration(limit)))
    }
}

fn could_not_start(program: &str, error: &io::Error) -> String {
    let advice =
        if program.contains(' ') { "; no shell splits it, so make each argument an item of the list" } else { "" };
    format!("could not start {program:?}: {error}{advice}")
}

fn length_of(output: &File) -> u64 {
    output.metadata().map_or(0, |metadata| metadata.len())
}

/// The last of what was written after this offset.
fn end_of(output: &File, offset: u64) -> String {
    let mut bytes = [0; MAX_OUTPUT_BYTES];
    let start = length_of(output).saturating_sub(MAX_OUTPUT_BYTES as u64).max(offset);
    let read = output.read_at(&mut bytes, start).unwrap_or(0);
    String::from_utf8_lossy(&bytes[..read]).into_owned()
}
