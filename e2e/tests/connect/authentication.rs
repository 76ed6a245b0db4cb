//! TLS, SASL and OAuth on real listeners, the preflight, and what becomes of credentials.

use std::{fs, process::Command, sync::atomic::Ordering::Relaxed};

use kafkatest::api::{FINISH_ANNOTATION, Reason, Status};
use serde_json::json;

use crate::support::{
    BINARY, BRIEF, Expect, attempt, cli,
    concurrency::{heavy, map_bounded},
    manifest, on_both_clients,
    secured::{Listener, MARKER, SECURED, cluster, login, secret, trust},
    space::Space,
    succeed, until,
};

fn identity(name: &str) -> String {
    format!(
        "tls: {{ca: {}, certificate: {}, key: {}}}",
        secret("ca.crt"),
        secret(&format!("{name}.crt")),
        secret(&format!("{name}.key"))
    )
}

fn every_login_and_codec_works_in_the_image_while_tokens_and_sessions_expire_and_no_password_leaks() {
    let _permit = heavy();
    let space = Space::new("log.level=debug");
    SECURED.copy_into(&space, "kafkatest-lab");
    let ways = [
        (cluster(Listener::Tls, &trust()), "none"),
        (cluster(Listener::MutualTls, &identity("user")), "gzip"),
        (login("PLAIN", "admin", "password"), "snappy"),
        (login("SCRAM-SHA-256", "admin", "password"), "lz4"),
        (login("SCRAM-SHA-512", "admin", "password"), "zstd"),
        (login("OAUTHBEARER", "admin", "password"), "none"),
    ];
    let issued = SECURED.tokens_issued.load(Relaxed);
    let start = |(number, (cluster, codec)): (usize, (String, &str))| {
        space.apply(
            &format!("way-{number}"),
            &format!(
                "{cluster}, load: {{rate: 10, duration: 20m}}, producer: {{config: {{compression.type: {codec}}}}}"
            ),
        )
    };
    let tests: Vec<_> = ways.into_iter().enumerate().map(start).collect();
    let refused = ["PLAIN", "OAUTHBEARER"]
        .map(|mechanism| space.apply(&mechanism.to_lowercase(), &login(mechanism, "admin", "wrong")));
    tests.iter().for_each(|test| drop(test.producing()));
    let everything = || {
        ["get kafkatests,jobs,pods,events -o json", "logs --tail=-1 --ignore-errors -l app.kubernetes.io/managed-by"]
            .map(|it| attempt(&mut space.kubectl(it)).unwrap_or_else(|error| error))
            .concat()
    };
    let mut seen = everything();
    assert!(seen.contains("KAFKATEST_ASSIGNMENT"));
    seen.extend(
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| fs::read_to_string(process.path().join("cmdline")).ok()),
    );

    // 200 records take 20 s, which outlasts a session and a token.
    for test in &tests {
        test.wait("200 records", |status| status.records().acked >= 200 || status.verdict.is_some());
    }
    until("the token to be renewed twice", || SECURED.tokens_issued.load(Relaxed) >= issued + 3);
    tests.iter().for_each(|test| test.annotate(FINISH_ANNOTATION, "1"));

    let statuses: Vec<Status> = tests.iter().chain(&refused).map(|test| test.settled()).collect();
    for status in &statuses[..6] {
        SECURED.kafka.expect_nothing_left(status.expect_pass(status.records().sent.max(200)));
    }
    statuses[6].expect(Reason::AuthenticationFailed, "Invalid username or password");
    statuses[7].expect(Reason::AuthenticationFailed, "invalid_client admin:*** is not known");
    seen.extend(statuses.iter().map(|status| json!(space.report(status)).to_string()));
    seen.extend([everything(), succeed(&mut space.kubectl("logs deployment/kafkatest"))]);
    let leak = seen.find(MARKER).map(|at| &seen[seen.floor_char_boundary(at.saturating_sub(300))..at]);
    assert_eq!(leak, None, "the password follows this text");
}

#[test]
fn a_test_gets_only_the_secrets_that_the_install_allows() {
    let space = Space::new("");
    SECURED.copy_into(&space, "someone-elses");
    let elsewhere = |spec: String| spec.replace("kafkatest-lab", "someone-elses");
    space
        .apply("root", &format!("{}, {BRIEF}", elsewhere(cluster(Listener::Tls, &trust()))))
        .finished()
        .expect_pass(600);
    space
        .apply("password", &elsewhere(login("PLAIN", "admin", "password")))
        .finished()
        .expect(Reason::InvalidSpec, "allowedSecrets");
    space
        .apply("missing", &login("PLAIN", "admin", "password"))
        .finished()
        .expect(Reason::CredentialsUnusable, "of Secret kafkatest-lab");
    let file = space.kubectl_apply(&manifest("file", &cluster(Listener::Tls, "tls: {ca: {file: /etc/passwd}}")));
    assert!(file.is_err_and(|error| error.contains("only for kafkatest run")));
}

#[test]
fn the_preflight_names_the_layer_that_fails() {
    let _permit = heavy();
    let stranger = format!("tls: {{ca: {}}}", secret("stranger.crt"));
    let cases = [
        (
            "cluster: {bootstrapServers: no-such-host.invalid}".to_owned(),
            Reason::NameNotResolved,
            "no-such-host.invalid",
        ),
        ("cluster: {bootstrapServers: '127.0.0.1:1'}".to_owned(), Reason::Unreachable, "refused"),
        (cluster(Listener::Tls, &stranger), Reason::CertificateUntrusted, "tls.ca"),
        (cluster(Listener::Misnamed, &trust()), Reason::HostnameMismatch, "another host"),
        (cluster(Listener::Tls, ""), Reason::ProtocolMismatch, "add tls"),
        (cluster(Listener::Plain, &trust()), Reason::ProtocolMismatch, "remove tls"),
        (cluster(Listener::MutualTls, &trust()), Reason::ClientCertificateRefused, "tls.certificate"),
        (cluster(Listener::Sasl, &trust()), Reason::AuthenticationFailed, "add sasl"),
        (login("SCRAM-SHA-512", "admin", "wrong"), Reason::AuthenticationFailed, "invalid credentials"),
        (cluster(Listener::Misadvertised, ""), Reason::AdvertisedListenerUnreachable, "broker 1"),
        (login("PLAIN", "limited15", "password"), Reason::AccessDenied, "Describe on topic kafkatest-"),
        (cluster(Listener::Plain, "") + ", topic: {replicationFactor: 2}", Reason::TooFewBrokers, "1 broker"),
        (cluster(Listener::Plain, "") + ", load: {recordSize: 2Mi}", Reason::RecordsRejected, "max.message.bytes"),
    ];
    let statuses = map_bounded(4, &cases, |(spec, ..)| cli::start_secured(spec).finished());
    for (status, (_, reason, words)) in statuses.iter().zip(&cases) {
        let run = status.expect(*reason, words).run.as_ref().unwrap();
        println!(
            "{:.1} s: {reason}: {}",
            run.finished_at.unwrap().duration_since(run.started_at.unwrap()).as_secs_f64(),
            status.message.as_ref().unwrap()
        );
    }
    let unchecked = cluster(Listener::Misnamed, &format!("tls: {{ca: {}, skipHostnameCheck: true}}", secret("ca.crt")));
    cli::start_secured(&format!("{unchecked}, {BRIEF}")).finished().expect_pass(600);
}

#[test]
fn a_client_properties_file_serves_check_and_run() {
    let (folder, manifest_file) = (SECURED.secrets.join("kafkatest-lab"), SECURED.secrets.join("plain.json"));
    fs::write(&manifest_file, manifest("plain", BRIEF).to_string()).unwrap();
    let store = |which, file| format!("ssl.{which}.type=PEM\nssl.{which}.location={}\n", folder.join(file).display());
    let jaas = format!(
        "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n  username=\"admin\" password=\"{MARKER}\";"
    );
    for (listener, lines) in [
        (Listener::MutualTls, format!("security.protocol=SSL\n{}", store("keystore", "user.pem"))),
        (Listener::Sasl, format!("security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\n{jaas}")),
    ] {
        let properties = SECURED.secrets.join("client.properties");
        fs::write(
            &properties,
            format!("bootstrap.servers={}\n{}{lines}", listener.address(), store("truststore", "ca.crt")),
        )
        .unwrap();
        let printed = |command: &[&str]| {
            succeed(Command::new(BINARY).args(command).arg(&manifest_file).arg("--command-config").arg(&properties))
        };
        assert!(printed(&["check"]).starts_with("plain: ready"));
        let resource = printed(&["run", "-o", "json"]);
        assert!(resource.contains(&listener.address()) && !resource.contains(MARKER));
    }
}

#[test]
fn faults_strike_under_tls_too() {
    let faults = "faults: {once: [{fault: CommitUnknown, operation: produce, occurrence: 3}, {fault: ReadError, operation: audit}]}";
    let run = |idempotent| {
        let producer = format!("producer: {{config: {{linger.ms: 100, enable.idempotence: {idempotent}}}}}");
        cli::start_secured(&format!(
            "{}, topic: {{partitions: 1}}, load: {{records: 800, rate: unlimited}}, {producer}, {faults}",
            cluster(Listener::Tls, &trust())
        ))
        .finished()
    };
    assert_eq!(run(false).expect(Reason::Duplicates, "").records().duplicated, 100);
    run(true).expect_pass(800).expect(Reason::Verified, "under 2 faults");

    let delayed = cli::start_secured(&format!(
        "{}, topic: {{partitions: 1}}, load: {{records: 80, rate: 200}}, producer: {{config: {{enable.idempotence: false}}}},
         faults: {{once: [{{fault: DelayedRequest, operation: produce, occurrence: 3}}]}}",
        login("SCRAM-SHA-512", "admin", "password")
    ));
    assert_eq!(delayed.finished().expect(Reason::Duplicates, "DelayedRequest at produce 3").records().duplicated, 1);
}

on_both_clients!(every_login_and_codec_works_in_the_image_while_tokens_and_sessions_expire_and_no_password_leaks,);
