//! Stores that `keytool` makes, and the system's roots, on real listeners. Every run uses both clients, since the
//! audit reads with the Native client.

use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use kafkatest::api::Reason;

use crate::support::{
    BINARY, BRIEF, Expect, attempt,
    cli::{self, CliRun},
    concurrency::{heavy, map_bounded},
    manifest,
    secured::{Listener, MARKER, SECURED, cluster},
    space::Space,
    succeed,
};

const SECRET: &str = "kafkatest-stores";
const KEY_PASSWORD: &str = "Key-5d1e";

/// The folder of a Secret with stores and their passwords. `client.jks` has a key password of its own, and before the
/// user's key it has one from an issuer that the broker does not know.
static STORES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = SECURED.secrets.join(SECRET);
    fs::create_dir(&folder).unwrap();
    // The tools read the password from this file, because another test looks for it in every process's arguments.
    fs::write(folder.join("password"), format!("{MARKER}\n")).unwrap();
    let run = |program: &str, arguments: String| {
        let output = Command::new(program).current_dir(&folder).args(arguments.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "{arguments}: {output:?}");
    };
    let keytool = |arguments: String| run("keytool", format!("-J-XX:TieredStopAtLevel=1 -noprompt {arguments}"));
    let pem = "../kafkatest-lab";
    for name in ["stranger", "user"] {
        run(
            "openssl",
            format!("pkcs12 -export -in {pem}/{name}.pem -name {name} -out {name}.p12 -passout file:password"),
        );
    }
    let copy = |name: &str, destination: &str| {
        let source = format!("-srckeystore {name}.p12 -srcstorepass:file password -srcalias {name}");
        keytool(format!("-importkeystore {source} -deststorepass:file password -destkeystore {destination}"))
    };
    for name in ["stranger", "user"] {
        copy(name, &format!("client.jks -deststoretype JKS -destkeypass {KEY_PASSWORD}"));
    }
    copy("user", "client.p12 -deststoretype PKCS12");
    copy("user", "client-java8.p12 -deststoretype PKCS12 -J-Dkeystore.pkcs12.legacy");
    // The second truststore holds only the broker's own certificate.
    for (name, store) in [("ca", "trust.jks -storetype JKS"), ("broker", "trust.p12 -storetype PKCS12")] {
        keytool(format!("-importcert -alias {name} -file {pem}/{name}.crt -storepass:file password -keystore {store}"));
    }

    for name in ["client.jks", "client.p12"] {
        let whole = fs::read(folder.join(name)).unwrap();
        fs::write(folder.join(format!("half-{name}")), &whole[..whole.len() / 2]).unwrap();
    }
    fs::write(folder.join("key-password"), KEY_PASSWORD).unwrap();
    folder
});

/// A spec whose `tls` fields refer to these keys of the Secret.
fn spec(listener: Listener, fields: &[(&str, &str)]) -> String {
    LazyLock::force(&STORES);
    let fields: Vec<_> =
        fields.iter().map(|(field, key)| format!("{field}: {{secret: {SECRET}, key: {key}}}")).collect();
    format!("{}, {BRIEF}", cluster(listener, &format!("tls: {{{}}}", fields.join(", "))))
}

/// TLS and mutual TLS, with each format.
fn working_specs() -> [String; 4] {
    let jks = [("truststore", "trust.jks")];
    let pkcs12 = [("truststore", "trust.p12"), ("truststorePassword", "password")];
    let jks_key = [("keystore", "client.jks"), ("keystorePassword", "password"), ("keyPassword", "key-password")];
    let pkcs12_key = [("keystore", "client.p12"), ("keystorePassword", "password")];
    [
        spec(Listener::Tls, &jks),
        spec(Listener::Tls, &pkcs12),
        spec(Listener::MutualTls, &[&jks[..], &jks_key].concat()),
        spec(Listener::MutualTls, &[&pkcs12[..], &pkcs12_key].concat()),
    ]
}

/// The option that names a new file of these lines, in which `@` stands for the stores' folder.
fn command_config(listener: Listener, lines: &str) -> String {
    let path = SECURED.secrets.join(crate::support::unique("client"));
    let lines = lines.replace('@', STORES.to_str().unwrap());
    fs::write(&path, format!("bootstrap.servers={}\nsecurity.protocol=SSL\n{lines}", listener.address())).unwrap();
    format!("--command-config={}", path.display())
}

fn java_store(kind: &str, name: &str, password: &str) -> String {
    format!("ssl.{kind}.location=@/{name}\nssl.{kind}.password={password}\n")
}

#[test]
fn keytools_stores_work_from_a_client_file_and_from_a_manifest() {
    let _permit = heavy();
    let [jks, pkcs12] = ["trust.jks", "trust.p12"].map(|name| java_store("truststore", name, MARKER));
    let keystore = |name| java_store("keystore", name, MARKER);
    let files = [
        (Listener::Tls, "ssl.truststore.location=@/trust.jks".to_owned()),
        // Its type is JKS by default, and Java reads it all the same.
        (Listener::Tls, pkcs12.clone()),
        (Listener::MutualTls, format!("{jks}{}ssl.key.password={KEY_PASSWORD}", keystore("client.jks"))),
        (Listener::MutualTls, format!("{pkcs12}{}ssl.keystore.type=PKCS12", keystore("client-java8.p12"))),
        (Listener::MutualTls, format!("ssl.ca.location=@/../kafkatest-lab/ca.crt\n{}", keystore("client.p12"))),
    ];
    let input = manifest("stores", BRIEF).to_string();
    map_bounded(3, &files, |(listener, lines)| {
        CliRun::start(&["-o", "json", &command_config(*listener, lines)], &input).finished().expect_pass(600);
    });
    map_bounded(2, &working_specs()[2..], |spec| {
        cli::start_secured(&format!("{spec}, client: Native")).finished().expect_pass(600);
    });
}

#[test]
fn a_damaged_store_or_a_wrong_password_is_refused_with_its_property() {
    let keystore = |name, password| java_store("keystore", name, password) + "ssl.truststore.location=@/trust.jks\n";
    for (lines, words) in [
        (keystore("client.jks", KEY_PASSWORD), "ssl.keystore.password is not the password of file"),
        (keystore("client.p12", KEY_PASSWORD), "ssl.keystore.password is not the password of file"),
        (keystore("client.jks", MARKER), "has a password of its own: set ssl.key.password"),
        (keystore("client.jks", MARKER) + "ssl.key.password=wrong", "ssl.key.password does not decrypt the key"),
        (keystore("half-client.jks", MARKER), "half-client.jks is damaged"),
        (keystore("half-client.p12", MARKER), "half-client.p12 is damaged"),
        (keystore("password", MARKER), "is not a JKS, PKCS12 or PEM file"),
        (keystore("trust.jks", MARKER), "holds no private key"),
        ("ssl.truststore.location=@/trust.p12".into(), "has a password: set ssl.truststore.password"),
    ] {
        let mut run =
            CliRun::start(&[&command_config(Listener::MutualTls, &lines)], &manifest("bad", BRIEF).to_string());
        assert_eq!(run.exit_code(), Some(2), "{lines}");
        let error = run.stderr();
        assert!(error.contains("store.location: ") && error.contains(words), "{error}");
        assert!(!error.contains(MARKER) && !error.contains(KEY_PASSWORD), "{error}");
    }
}

#[test]
fn keytools_stores_work_in_a_resource_if_the_install_allows_their_secret() {
    let _permit = heavy();
    let space = Space::new("");
    succeed(space.kubectl(&format!("create secret generic {SECRET} --from-file")).arg(&*STORES));
    let tests: Vec<_> =
        working_specs().iter().enumerate().map(|(number, spec)| space.apply(&format!("way-{number}"), spec)).collect();
    let wrong = space
        .apply("wrong", &spec(Listener::Tls, &[("truststore", "trust.p12"), ("truststorePassword", "key-password")]));
    let forbidden = space.apply("forbidden", &working_specs()[0].replace(SECRET, "someone-elses"));

    for test in tests {
        test.finished().expect_pass(600);
    }
    wrong.finished().expect(Reason::CredentialsUnusable, "tls.truststorePassword is not the password of key trust.p12");
    forbidden.finished().expect(Reason::InvalidSpec, "allowedSecrets");
}

#[test]
fn both_clients_take_the_systems_roots_from_the_environment() {
    let folder = tempfile::tempdir().unwrap();
    let (manifest_file, roots) = (folder.path().join("test.json"), folder.path().join("roots"));
    let spec = format!("{}, {BRIEF}", cluster(Listener::Tls, "tls: {}"));
    fs::write(&manifest_file, manifest("roots", &spec).to_string()).unwrap();
    let certificate = |name: &str| SECURED.secrets.join("kafkatest-lab").join(name);
    fs::create_dir(&roots).unwrap();
    fs::copy(certificate("ca.crt"), roots.join("ca.crt")).unwrap();
    let run = |variable: &str, path: PathBuf| {
        let mut command = Command::new(BINARY);
        command.env_remove("SSL_CERT_FILE").env_remove("SSL_CERT_DIR").env(variable, path);
        attempt(command.arg("run").arg(&manifest_file))
    };
    assert_eq!(run("SSL_CERT_FILE", certificate("ca.crt")).err(), None);
    assert_eq!(run("SSL_CERT_DIR", roots).err(), None);
    assert!(run("SSL_CERT_FILE", certificate("stranger.crt")).is_err());
}
