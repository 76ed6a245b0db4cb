//! The process that runs one target's `command` and `undo`. It reads one [`Job`] as a line of JSON, and prints a line
//! for each program that has ended.

use std::{
    fs::File,
    io::{self, BufRead, Read, Seek, SeekFrom, Write},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process_group, setsid};
use serde::{Deserialize, Serialize};

use crate::{
    api::{CommandRun, Reason, text},
    cli::shared::{exit_code, process::print_stderr, supervise::Supervisor},
    engine::Control,
    plan::disruptions::Commands,
};

/// The hidden subcommand that starts an executor.
pub const SUBCOMMAND: &str = "execute-step";
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long a `command` may go on once the run has ended. An `undo` that overtook it might be reversed by it.
const GRACE: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 4_096;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub commands: Commands,
    /// The time from the end of `command` to the start of `undo`.
    pub duration: Duration,
    pub broker: i32,
    pub host: String,
    pub rack: String,
}

pub fn main() -> anyhow::Result<u8> {
    // No signal from the terminal reaches another session, and a program in it cannot wait for a password there.
    setsid()?;
    let mut supervisor = Supervisor::new()?;
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let job: Job = serde_json::from_str(&line)?;
    let input = thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink()));
    let execute = |control: &Control| {
        job.execute(&|| input.is_finished() || control.stopped().is_some());
        Reason::Cancelled.because("the step is over")
    };
    supervisor.run(execute, |_| {});
    Ok(exit_code::SUCCESS)
}

impl Job {
    fn execute(&self, is_released: &dyn Fn() -> bool) {
        let has_succeeded = self.run(&self.commands.command, false, is_released);
        let Some(undo) = &self.commands.undo else { return };
        let undo_at = Instant::now() + self.duration;
        while has_succeeded && Instant::now() < undo_at && !is_released() {
            thread::sleep(POLL_INTERVAL);
        }
        self.run(undo, true, &|| false);
    }

    /// Runs one program and reports it. Returns whether it succeeded.
    fn run(&self, arguments: &[String], is_undo: bool, is_released: &dyn Fn() -> bool) -> bool {
        let (began, started_at) = (Instant::now(), Timestamp::now());
        let (failure, output) = match self.spawn(arguments) {
            Ok((child, output)) => (self.await_exit(child, is_released).err(), end_of(output).unwrap_or_default()),
            Err(error) => (Some(could_not_start(&arguments[0], &error)), String::new()),
        };
        let seconds = began.elapsed().as_millis() as f64 / 1e3;
        let run = CommandRun { broker: self.broker, is_undo, started_at, seconds, failure, output };
        let is_reported = writeln!(io::stdout(), "{}", serde_json::json!(run)).is_ok();
        if let Some(failure) = run.failure.as_ref().filter(|_| !is_reported) {
            print_stderr(&format!("kafkatest: the {} for broker {} {failure}", run.field(), self.broker));
        }
        run.failure.is_none()
    }

    /// The output goes to a file and not to a pipe, because a program may leave a daemon behind that keeps it open.
    fn spawn(&self, arguments: &[String]) -> io::Result<(Child, File)> {
        let output = tempfile::tempfile()?;
        let child = Command::new(&arguments[0])
            .args(&arguments[1..])
            .env("KAFKATEST_BROKER_ID", self.broker.to_string())
            .env("KAFKATEST_BROKER_HOST", &self.host)
            .env("KAFKATEST_BROKER_RACK", &self.rack)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .process_group(0)
            .spawn()?;
        Ok((child, output))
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

fn end_of(mut output: File) -> io::Result<String> {
    let length = output.metadata()?.len();
    output.seek(SeekFrom::Start(length.saturating_sub(MAX_OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    output.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
