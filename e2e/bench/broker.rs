//! One broker on loopback, with a plain and a TLS listener.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use futures::executor::block_on;
use rdkafka::{
    ClientConfig,
    admin::{AdminClient, AdminOptions, NewTopic, TopicReplication},
    client::DefaultClientContext,
};

const PORT: u16 = 28090;
pub const PLAIN: &str = "127.0.0.1:28091";
pub const TLS: &str = "127.0.0.1:28092";

pub fn script(arguments: &[&str]) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/lab/kafka.sh"));
    // The lab's default holds the JVM's compiler back, which would flatter us.
    command.env("KAFKA_PORT", PORT.to_string()).env("KAFKA_JAVA_OPTS", "").args(arguments);
    command
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// It stops when it is dropped.
pub struct Broker {
    /// For files of the benchmark's own. It has the broker's certificate, `root.pem`.
    pub folder: tempfile::TempDir,
    state: PathBuf,
    admin: AdminClient<DefaultClientContext>,
}

impl Broker {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| folder.path().join(name);
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1";
        succeed(
            Command::new("openssl")
                .current_dir(&folder)
                .args(new.split(' '))
                .args(["-keyout", "key.pem", "-out", "root.pem"]),
        );
        fs::write(file("both.pem"), ["key.pem", "root.pem"].map(|name| fs::read(file(name)).unwrap()).concat())
            .unwrap();
        let (listeners, store) = (format!("PLAINTEXT://{PLAIN},SSL://{TLS}"), file("both.pem"));
        let settings = [
            format!("listeners={listeners}\nadvertised.listeners={listeners}"),
            "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL".to_owned(),
            format!("ssl.keystore.type=PEM\nssl.keystore.location={}", store.display()),
        ];
        fs::write(file("extra"), settings.join("\n")).unwrap();
        succeed(script(&["up", "1"]).env("KAFKA_EXTRA", file("extra")));
        let admin = ClientConfig::new().set("bootstrap.servers", PLAIN).create().unwrap();
        Self { state: succeed(&mut script(&["dir"])).trim().into(), admin, folder }
    }

    pub fn cpu_seconds(&self) -> f64 {
        let stat =
            fs::read_to_string(format!("/proc/{}/stat", fs::read_to_string(self.state.join("1.pid")).unwrap().trim()))
                .unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
    }

    fn await_logs(&self, topic: &str, count: usize) {
        let (began, is_log) =
            (Instant::now(), |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(topic));
        while fs::read_dir(self.state.join("data-1")).unwrap().flatten().filter(is_log).count() != count {
            assert!(began.elapsed() < Duration::from_secs(120), "{topic} never had {count} logs");
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// Does the job on a fresh topic.
    pub fn on_topic<T>(&self, partitions: i32, bytes: u64, job: impl FnOnce(&str) -> T) -> T {
        let (topic, options) = (format!("bench-{:08x}", fastrand::u32(..)), AdminOptions::new());
        let new = NewTopic::new(&topic, partitions, TopicReplication::Fixed(1));
        block_on(self.admin.create_topics([&new], &options)).unwrap().remove(0).unwrap();
        self.await_logs(&topic, partitions as usize);
        // A virtual machine gives idle memory back, and whoever first touches it again pays for that.
        let ballast = self.state.join("ballast");
        succeed(
            Command::new("head")
                .args(["-c", &(bytes * 5 / 4).to_string(), "/dev/zero"])
                .stdout(fs::File::create(&ballast).unwrap()),
        );
        fs::remove_file(ballast).unwrap();
        let done = job(&topic);
        block_on(self.admin.delete_topics(&[&topic], &options)).unwrap().remove(0).unwrap();
        self.await_logs(&topic, 0);
        done
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        _ = script(&["down"]).status();
    }
}
