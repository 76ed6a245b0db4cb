//! The ACLs of maintenance. Leaders and replicas cannot move on the secured Kafka's one broker, so this starts two.

use std::{fs, process::Command};

use kafkatest::api::{Reason, Status};
use tempfile::TempDir;

use crate::support::{
    BINARY, Expect,
    brokers::{self, host, script, tool},
    cli::CliRun,
    concurrency::heavy,
    manifest, succeed, until,
};

const SETTINGS: &str = "\
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:SASL_PLAINTEXT
inter.broker.listener.name=PLAINTEXT
sasl.enabled.mechanisms=PLAIN
sasl.mechanism.inter.broker.protocol=PLAIN
listener.name.plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
  username=admin password=admin user_admin=admin user_tester=tester;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:admin
";

/// Two brokers on which the user `tester` starts with no ACLs.
struct Cluster {
    port: u16,
    folder: TempDir,
}

impl Cluster {
    fn start() -> Self {
        let cluster = Self { port: *brokers::PORT + 100, folder: TempDir::new().unwrap() };
        let folder = cluster.folder.path();
        fs::create_dir(folder.join("login")).unwrap();
        fs::write(folder.join("login/password"), "tester").unwrap();
        fs::write(folder.join("settings"), SETTINGS).unwrap();
        succeed(script(cluster.port).env("KAFKA_EXTRA", folder.join("settings")).args(["up", "2"]));
        cluster
    }

    fn manifest(&self, actions: &[&str]) -> String {
        let login = "sasl: {mechanism: PLAIN, username: tester, password: {secret: login, key: password}}";
        let cluster = format!("cluster: {{bootstrapServers: '{}:{}', {login}}}", host(), self.port + 1);
        let steps: Vec<_> = actions.iter().map(|action| format!("{{action: {action}, after: 1s}}")).collect();
        manifest("cli", &format!("{cluster}, load: {{rate: 100}}, disruptions: [{}]", steps.join(", "))).to_string()
    }

    fn secrets_option(&self) -> String {
        format!("--secrets={}", self.folder.path().display())
    }

    fn run(&self, actions: &[&str]) -> Status {
        CliRun::start(&["-o", "json", &self.secrets_option()], &self.manifest(actions)).finished()
    }

    /// What `kafkatest check` prints.
    fn check(&self, actions: &[&str], options: &[&str]) -> String {
        let file = self.folder.path().join("test.json");
        fs::write(&file, self.manifest(actions)).unwrap();
        let output = Command::new(BINARY).args(["check", &self.secrets_option()]).arg(file).args(options).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    fn grant_printed(&self, actions: &[&str]) {
        for flags in self.check(actions, &["--print-acls"]).lines() {
            let arguments = format!("--bootstrap-controller 127.0.0.1:{} {}", self.port, flags.replace('\'', ""));
            tool("org.apache.kafka.tools.AclCommand", &arguments);
        }
        until("the brokers to know of the ACLs", || self.check(actions, &[]).starts_with("cli: ready"));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        _ = script(self.port).arg("down").status();
    }
}

#[test]
fn maintenance_is_refused_without_its_acls_and_passes_with_the_printed_ones() {
    let _permit = heavy();
    let cluster = Cluster::start();
    cluster.grant_printed(&["RestartConsumers"]);
    cluster.run(&["RestartConsumers"]).expect(Reason::Verified, "");
    for (action, needs) in [
        ("MoveLeaders", "it needs Alter on the cluster"),
        ("Reassign", "it needs Alter on the cluster"),
        ("AddPartitions", "it needs Alter on topic kafkatest-"),
    ] {
        let printed = cluster.check(&[action], &[]);
        assert!(printed.contains("(AccessDenied)") && printed.contains(needs), "{printed}");
        cluster.run(&[action]).expect(Reason::DisruptionRefused, needs);
    }

    let all = ["MoveLeaders", "Reassign", "AddPartitions", "RestartConsumers"];
    cluster.grant_printed(&all);
    let status = cluster.run(&all);
    assert_eq!(status.expect(Reason::Verified, "").figures.disruptions.len(), 4);
}
