//! Credentials that change under a running canary.

use std::{fs, path::Path, process::Command};

use kafkatest::plan::Plan;

use super::QUICK;
use crate::support::{
    brokers::{host, script, tool},
    canary::Canary,
    concurrency::heavy,
    secured::{Listener, MARKER, SECURED},
    succeed, until, yaml,
};

#[test]
fn a_canary_needs_only_a_tests_acls_and_takes_a_new_password_from_its_properties() {
    let (user, file) = ("limited14".to_owned(), tempfile::NamedTempFile::new().unwrap());
    SECURED.grant(&user, &Plan::new(&yaml("cluster: {bootstrapServers: kafka}")).unwrap().acls());
    let write = |password: &str| {
        let properties = format!(
            "bootstrap.servers={}\nsecurity.protocol=SASL_SSL\nssl.ca.location={}/kafkatest-lab/ca.crt\n\
             sasl.mechanism=PLAIN\nsasl.username={user}\nsasl.password={password}\n",
            Listener::Sasl.address(),
            SECURED.secrets.display()
        );
        fs::write(&file, properties).unwrap();
    };
    write(&format!("{MARKER}-wrong"));
    let mut canary = Canary::start(QUICK, &["--command-config", file.path().to_str().unwrap()]);
    canary.process.await_log("AuthenticationFailed");
    assert_eq!(canary.sum("reachable"), 0);

    write(MARKER);
    canary.await_more("verified", 10);
    canary.await_more("commits ok", 1);
    assert_eq!((canary.sum("broker_up"), canary.stop()), (1, 0));
    assert!(!canary.process.stderr().contains(MARKER));
    until("the topic to go", || !SECURED.kafka.topics().contains(&canary.topic()));
}

/// A new CA, and a certificate from it for the broker and for the client, in a folder of this name.
fn issue_all(root: &Path, generation: &str) -> String {
    let folder = root.join(generation);
    fs::create_dir(&folder).unwrap();
    let openssl = |name: &str, more: &str| {
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let arguments =
            format!("{new} -subj /CN={name} -keyout {0}/{name}.key -out {0}/{name}.crt {more}", folder.display());
        succeed(Command::new("openssl").args(arguments.split_whitespace()));
        ["key", "crt"].map(|ending| fs::read_to_string(folder.join(format!("{name}.{ending}"))).unwrap()).concat()
    };
    openssl("ca", "");
    let signed = format!(
        "-CA {0}/ca.crt -CAkey {0}/ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{1}",
        folder.display(),
        host()
    );
    openssl("user", &signed);
    fs::write(folder.join("broker.pem"), openssl("broker", &signed)).unwrap();
    folder.display().to_string()
}

#[test]
fn a_client_certificate_and_the_ca_are_rotated_with_no_restart() {
    const PORT: u16 = 31190;
    let _permit = heavy();
    let root = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|generation| issue_all(root.path(), generation));
    let [plain, mutual] = [1, 11].map(|offset| format!("{}:{}", host(), PORT + offset));
    let stores = |folder: &str| {
        format!(
            "listener.name.mutual.ssl.keystore.location={folder}/broker.pem,listener.name.mutual.ssl.truststore.location={folder}/ca.crt"
        )
    };
    let settings = format!(
        "listeners=PLAINTEXT://{plain},MUTUAL://{mutual}\nadvertised.listeners=PLAINTEXT://{plain},MUTUAL://{mutual}\n\
         listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,MUTUAL:SSL\n\
         ssl.keystore.type=PEM\nssl.truststore.type=PEM\nssl.client.auth=required\n{}\n",
        stores(&old).replace(',', "\n")
    );
    fs::write(root.path().join("broker.properties"), settings).unwrap();
    succeed(script(PORT).env("KAFKA_EXTRA", root.path().join("broker.properties")).args(["up", "1"]));

    // As in a pod, a link to a folder changes all files at once.
    let link = |folder: &str| {
        std::os::unix::fs::symlink(folder, root.path().join("next")).unwrap();
        fs::rename(root.path().join("next"), root.path().join("tls")).unwrap();
    };
    link(&old);
    let tls =
        "ca: {secret: tls, key: ca.crt}, certificate: {secret: tls, key: user.crt}, key: {secret: tls, key: user.key}";
    let spec = format!("cluster: {{bootstrapServers: '{mutual}', tls: {{{tls}}}}}, {QUICK}");
    let mut canary = Canary::start(&spec, &["--secrets", root.path().to_str().unwrap()]);
    canary.await_more("verified", 10);

    // The broker goes first, which shows that the old credentials no longer work.
    let alter = format!(
        "--bootstrap-server {plain} --entity-type brokers --entity-name 1 --alter --add-config {}",
        stores(&new)
    );
    tool("org.apache.kafka.tools.ConfigCommand", &alter);
    canary.process.await_log("CertificateUntrusted");
    assert_eq!(canary.down_brokers(), ["1"]);
    link(&new);
    until("the broker to be up", || canary.sum("broker_up") == 1);

    // The producer and the reader must also make their next connections with the new ones.
    succeed(script(PORT).args(["signal", "KILL", "1"]));
    succeed(script(PORT).args(["start", "1"]));
    canary.await_more("consumed", 10);
    canary.await_more("verified", 10);
    assert_eq!((canary.sum("violations"), canary.sum("unverified"), canary.stop()), (0, 0, 0));
    succeed(script(PORT).arg("down"));
}
