//! Telling `kafkatest run` to stop its load and judge, by a signal and by a key.

use std::{
    fs::{self, File},
    io::{Read, Write},
    process::{Child, Command},
    sync::{Arc, Mutex},
};

use kafkatest::api::Reason;
use rustix::{
    fs::{Mode, OFlags},
    process::Signal,
    pty::{self, OpenptFlags},
    termios::{self, LocalModes, Winsize},
};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{BINARY, BRIEF, ENDLESS, Expect, cli, cli::CliRun, eventually, manifest, relay, until};

const KEY_HINT: &str = "press f to stop the load";

#[test]
fn a_signal_ends_the_running_tests_load_and_the_next_test_runs_whole() {
    let file = format!("{}\n---\n{}", manifest("first", ENDLESS), manifest("second", BRIEF));
    let mut run = CliRun::start(&["-o", "yaml"], &file);
    run.await_log("the load has begun; kill -USR1");
    run.signal(Signal::USR1);
    assert_eq!(run.exit_code(), Some(0), "{}", run.stdout());
    let printed: Vec<Value> = serde_saphyr::from_multiple(&run.stdout()).unwrap();
    let [first, second] = [0, 1].map(|index| &printed[index]["status"]);
    assert!(first["finishedEarly"] == true && first["records"]["verified"] == first["records"]["sent"], "{first}");
    assert!(second["finishedEarly"].is_null() && second["records"]["verified"] == 600, "{second}");
    assert!(first["cluster"]["version"].as_str().unwrap().contains("metadata.version"), "{first}");
}

/// Sends the signal while a request of this kind is held back.
fn signal_during<R: kafka_protocol::protocol::Request>() -> CliRun {
    let gate = Arc::new(Mutex::new(()));
    let closed = gate.lock().unwrap();
    let (arrived, arrivals) = std::sync::mpsc::channel();
    let shared = gate.clone();
    let cluster = relay::start(move |call| {
        call.request::<R>()?;
        _ = arrived.send(());
        drop(shared.lock());
        None
    });
    let run = cli::start(&format!("{cluster}, {BRIEF}"));
    eventually("the request", || arrivals.try_recv().ok());
    run.signal(Signal::USR1);
    drop(closed);
    run
}

#[test]
fn a_signal_before_or_after_the_load_does_not_let_a_script_pass() {
    use kafka_protocol::messages::{DeleteTopicsRequest, JoinGroupRequest};
    let mut late = signal_during::<DeleteTopicsRequest>();
    assert_eq!(late.exit_code(), Some(2));
    assert!(late.stderr().contains("had ended by itself") && late.stdout().contains("Passed"), "{}", late.stderr());
    signal_during::<JoinGroupRequest>().finished().expect(Reason::Interrupted, "before the load had begun");
}

/// A shell script on a terminal of its own. `$0` is the binary, and `$1` a file with a load that does not end.
struct Session {
    shell: Child,
    keyboard: File,
    terminal: File,
    screen: Arc<Mutex<Vec<u8>>>,
    _folder: TempDir,
}

impl Session {
    fn start(script: &str) -> Self {
        let keyboard = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap());
        pty::unlockpt(&keyboard).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let terminal = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        termios::tcsetwinsize(&terminal, Winsize { ws_row: 24, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("test.json");
        fs::write(&file, manifest("key", ENDLESS).to_string()).unwrap();
        let stream = || terminal.try_clone().unwrap();
        let mut command = Command::new("setsid");
        // The tests themselves may run in the background, where these signals are ignored.
        command.args(["--ctty", "env", "--default-signal", "TERM=xterm", "sh", "-c", script, BINARY]).arg(file);
        let shell = command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();

        let screen = Arc::new(Mutex::new(Vec::new()));
        let (mut output, shared) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shared.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { shell, keyboard, terminal, screen, _folder: folder }
    }

    fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    #[track_caller]
    fn await_text(&self, words: &str) {
        until(words, || self.screen().contains(words));
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    fn is_as_it_was(&self) -> bool {
        termios::tcgetattr(&self.terminal).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("the screen:\n{:?}", self.screen());
        }
        // The end of the session's leader hangs up on its foreground job.
        _ = self.shell.kill();
        _ = self.shell.wait();
    }
}

#[test]
fn a_key_gives_a_verdict_and_every_way_out_restores_the_terminal() {
    let script = r#"trap : INT QUIT; ulimit -c 0; "$0" run "$1"; echo "exit $?."; read _"#;
    let cases = [("f", "exit 0."), ("\x03", "exit 3."), ("\x1c", "exit 131.")];
    let sessions = cases.map(|(keys, exit)| (Session::start(script), keys, exit));
    for (mut session, keys, exit) in sessions {
        session.await_text(KEY_HINT);
        session.await_text("now ");
        assert!(!session.is_as_it_was());
        session.press(keys);
        session.await_text("exit ");
        session.await_text(exit);
        assert!(session.is_as_it_was(), "after {keys:?}");
        assert_eq!(session.screen().contains("0 lost"), keys == "f");
    }
}

#[test]
fn a_suspended_run_leaves_the_terminal_alone_and_goes_on_in_the_background() {
    let script =
        r#"set -m; "$0" run "$1"; echo suspended; read _; bg; read _; kill -USR1 %1; wait %1; echo "exit $?."; read _"#;
    let mut session = Session::start(script);
    session.await_text(KEY_HINT);
    session.await_text("now ");
    session.press("\x1a");
    session.await_text("suspended");
    assert!(session.is_as_it_was());
    session.press("\n");
    session.await_text("kill -USR1");
    assert!(session.is_as_it_was());
    session.press("\n");
    session.await_text("exit 0.");
}
