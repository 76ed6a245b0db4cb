//! A private Kafka with the authorizer on and a listener of each kind, and a token server for it.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::Command,
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
    time::Instant,
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use kafka_protocol::messages::{CreateAclsRequest, create_acls_request::AclCreation};
use kafkatest::plan::acls::{Acl, AclOperation, Resource};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;

use super::{
    brokers::{host, script, tool},
    kafka::Kafka,
    relay,
    space::Space,
    succeed,
};

const PORT: u16 = 31090;
/// Every user's password, and the OAuth client's secret. It must appear nowhere.
pub const MARKER: &str = "Marker-9f3c1e77";
/// These log in by PLAIN, and have no ACLs until a test grants some.
pub const USERS: usize = 16;
const TOKEN_SECONDS: i64 = 12;
/// How long a token endpoint with an outage stays down after its first token has expired.
const OUTAGE_SECONDS: u64 = 6;

#[derive(Clone, Copy)]
pub enum Listener {
    Plain = 1,
    Tls = 11,
    MutualTls,
    Sasl,
    /// Its certificate is trusted, and names another host.
    Misnamed,
    /// It advertises a port that nobody listens on.
    Misadvertised,
}

impl Listener {
    pub fn address(self) -> String {
        format!("{}:{}", host(), PORT + self as u16)
    }
}

pub struct Secured {
    /// It holds a folder for each Secret.
    pub secrets: PathBuf,
    pub kafka: Kafka,
    pub token_url: String,
    pub tokens_issued: Arc<AtomicU32>,
}

pub static SECURED: LazyLock<Secured> = LazyLock::new(|| {
    let secrets = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    let folder = secrets.join("kafkatest-lab");
    fs::create_dir(&folder).unwrap();
    let openssl = |name: &str, more: String| {
        let new = format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}");
        let files = format!("-keyout {0}/{name}.key -out {0}/{name}.crt", folder.display());
        succeed(Command::new("openssl").args(format!("{new} {files} {more}").split_whitespace()));
        let parts = ["key", "crt"].map(|ending| fs::read_to_string(folder.join(format!("{name}.{ending}"))).unwrap());
        fs::write(folder.join(format!("{name}.pem")), parts.concat()).unwrap();
    };
    ["ca", "stranger"].into_iter().for_each(|root| openssl(root, String::new()));
    for (name, names) in
        [("broker", format!("IP:{}", host())), ("misnamed", "DNS:elsewhere".into()), ("user", "DNS:user".into())]
    {
        openssl(
            name,
            format!(
                "-CA {0}/ca.crt -CAkey {0}/ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName={names}",
                folder.display()
            ),
        );
    }
    fs::write(folder.join("password"), format!("{MARKER}\n")).unwrap();
    fs::write(folder.join("wrong"), format!("{MARKER}-wrong")).unwrap();

    fs::write(secrets.join("broker.properties"), settings(&folder.display().to_string())).unwrap();
    succeed(script(PORT).env("KAFKA_EXTRA", secrets.join("broker.properties")).args(["up", "1"]));
    let kafka = Kafka { servers: Listener::Plain.address() };
    for bits in [256, 512] {
        let login =
            format!("--add-config SCRAM-SHA-{bits}=[password={MARKER}] --entity-type users --entity-name admin");
        tool("org.apache.kafka.tools.ConfigCommand", &format!("--bootstrap-server {} --alter {login}", kafka.servers));
    }
    let (listener, tokens_issued) = (TcpListener::bind((host(), 0)).unwrap(), Arc::<AtomicU32>::default());
    let (token_url, issued) = (format!("https://{}/token", listener.local_addr().unwrap()), tokens_issued.clone());
    let (chain, key) = (
        CertificateDer::from_pem_file(folder.join("broker.crt")),
        PrivateKeyDer::from_pem_file(folder.join("broker.key")),
    );

    let tls = Arc::new(
        rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![chain.unwrap()], key.unwrap())
            .unwrap(),
    );
    thread::spawn(move || listener.incoming().flatten().for_each(|client| _ = issue_token(client, &tls, &issued)));
    Secured { secrets, kafka, token_url, tokens_issued }
});

fn settings(folder: &str) -> String {
    use Listener::*;
    let listeners = [
        ("PLAINTEXT", Plain),
        ("TLS", Tls),
        ("MUTUAL", MutualTls),
        ("SASL", Sasl),
        ("MISNAMED", Misnamed),
        ("LOST", Misadvertised),
    ];
    let listeners = listeners.map(|(name, listener)| format!("{name}://{}", listener.address())).join(",");
    let users: String = (0..USERS).map(|number| format!(" user_limited{number}=\"{MARKER}\"")).collect();
    let module = "org.apache.kafka.common.security";
    format!(
        "listeners={listeners}
advertised.listeners={}
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL,MISNAMED:SSL,LOST:PLAINTEXT
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:CN=user;User:admin
ssl.keystore.type=PEM
ssl.keystore.location={folder}/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/ca.crt
listener.name.misnamed.ssl.keystore.location={folder}/misnamed.pem
listener.name.mutual.ssl.client.auth=required
connections.max.reauth.ms=5000
listener.name.sasl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl.plain.sasl.jaas.config={module}.plain.PlainLoginModule required user_admin=\"{MARKER}\"{users};
listener.name.sasl.scram-sha-256.sasl.jaas.config={module}.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule required;
listener.name.sasl.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"admin\";
",
        listeners.replace(&Misadvertised.address(), &format!("{}:1", host()))
    )
}

/// Each path under `/outage/` issues one token, and no other until some time after that has expired.
fn is_down(request_line: &str) -> bool {
    static FIRST_ISSUED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
    if !request_line.contains("/outage/") {
        return false;
    }
    let mut first_issued = FIRST_ISSUED.lock().unwrap();
    match first_issued.get(request_line) {
        Some(at) => at.elapsed().as_secs() < TOKEN_SECONDS as u64 + OUTAGE_SECONDS,
        None => {
            first_issued.insert(request_line.to_owned(), Instant::now());
            false
        }
    }
}

/// The broker checks a token's claims, its expiry among them, and no signature. A refusal repeats what it was sent.
fn issue_token(client: TcpStream, tls: &Arc<rustls::ServerConfig>, issued: &AtomicU32) -> std::io::Result<()> {
    let mut stream =
        BufReader::new(rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), client));
    let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.to_lowercase().starts_with(name).then(|| line.rsplit(' ').next())?)
            .unwrap_or("0")
    };
    let mut form = vec![0; header("content-length").parse().unwrap()];
    stream.read_exact(&mut form)?;
    let login = String::from_utf8(STANDARD.decode(header("authorization")).unwrap_or_default()).unwrap();
    let (status, body) = if head.first().is_some_and(|request| is_down(request)) {
        (503, json!({"error": "temporarily_unavailable"}))
    } else if login == format!("admin:{MARKER}") && form.starts_with(b"grant_type=client_credentials") {
        issued.fetch_add((!head[0].contains("/outage/")).into(), Relaxed);
        let now = jiff::Timestamp::now().as_second();
        let parts = [json!({"alg": "none"}), json!({"sub": "admin", "iat": now - 1, "exp": now + TOKEN_SECONDS})];
        (200, json!({"access_token": parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string()) + ".").concat()}))
    } else {
        (401, json!({"error": "invalid_client", "error_description": format!("{login} is not known")}))
    };
    let body = body.to_string();
    write!(stream.get_mut(), "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

/// A reference to one of the lab's credentials.
pub fn secret(key: &str) -> String {
    format!("{{secret: kafkatest-lab, key: {key}}}")
}

pub fn cluster(listener: Listener, more: &str) -> String {
    LazyLock::force(&SECURED);
    format!("cluster: {{bootstrapServers: '{}', {more}}}", listener.address())
}

pub fn trust() -> String {
    format!("tls: {{ca: {}}}", secret("ca.crt"))
}

/// The start of a spec that logs in with the password under this key.
pub fn login(mechanism: &str, user: &str, key: &str) -> String {
    let oauth = format!("oauth: {{tokenEndpoint: '{}', ca: {}}}", SECURED.token_url, secret("ca.crt"));
    let sasl = format!(
        "mechanism: {mechanism}, username: {user}, password: {}, {}",
        secret(key),
        if mechanism == "OAUTHBEARER" { &oauth } else { "" }
    );
    cluster(Listener::Sasl, &format!("{}, sasl: {{{sasl}}}", trust()))
}

/// The start of a spec that logs in by OAuth, at an endpoint that is down when the first token expires.
pub fn login_with_token_outage() -> String {
    let endpoint = format!("{}/outage/{}", SECURED.token_url, super::unique("endpoint"));
    login("OAUTHBEARER", "admin", "password").replace(&SECURED.token_url, &endpoint)
}

impl Secured {
    pub fn copy_into(&self, space: &Space, name: &str) {
        succeed(
            space.kubectl(&format!("create secret generic {name} --from-file")).arg(self.secrets.join("kafkatest-lab")),
        );
    }

    pub fn option(&self) -> String {
        format!("--secrets={}", self.secrets.display())
    }

    /// Returns once the broker knows of them.
    pub fn grant(&self, user: &str, acls: &[Acl]) {
        let creation = |acl: &Acl, act: &AclOperation| {
            let (resources, operations) = (
                [(Resource::Topic, 2), (Resource::Group, 3), (Resource::Cluster, 4), (Resource::TransactionalId, 5)],
                [
                    (AclOperation::Read, 3),
                    (AclOperation::Write, 4),
                    (AclOperation::Create, 5),
                    (AclOperation::Delete, 6),
                    (AclOperation::Alter, 7),
                    (AclOperation::DescribeConfigs, 10),
                ],
            );
            AclCreation::default()
                .with_resource_type(resources.iter().find(|it| it.0 == acl.resource).unwrap().1)
                .with_resource_name(acl.name.clone().into())
                .with_resource_pattern_type(if acl.is_prefix { 4 } else { 3 })
                .with_principal(format!("User:{user}").into())
                .with_host("*".into())
                .with_operation(operations.iter().find(|it| it.0 == *act).unwrap().1)
                .with_permission_type(3)
        };
        let creations = acls.iter().flat_map(|acl| acl.operations.iter().map(|act| creation(acl, act))).collect();
        let answer = relay::ask(&self.kafka.servers, 2, &CreateAclsRequest::default().with_creations(creations));
        assert!(answer.results.iter().all(|result| result.error_code == 0), "{answer:?}");
        // The broker learns of ACLs and topics from one log, in order.
        self.kafka.plain_topic(1, &[]);
    }
}
