//! The binary reaches the API server as kubectl does: through proxies, and with an OIDC token that has expired.
//! Every server here is a mock on loopback.
#![cfg(target_os = "linux")]

#[path = "../e2e/tests/support/https.rs"]
mod https;

use std::{
    fs,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::mpsc::{self, Receiver},
    thread,
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use https::{Request, Server};
use serde_json::{Value, json};

/// Linux connects this address to loopback. Unlike 127.0.0.1, it is not exempt from proxies.
const REMOTE: &str = "0.0.0.0";
const REACHED: &str = "the API server got";

/// Refuses each request, and repeats its credentials in the message.
fn api_server() -> Server {
    Server::start(|request| {
        if request.head.starts_with("GET /version") {
            return (200, json!({"major": "1", "minor": "28+", "gitVersion": "v1.28.15-eks-1"}));
        }
        let message = format!("{REACHED} {}", request.header("authorization").unwrap_or_default());
        (403, json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 403, "message": message}))
    })
}

fn kubeconfig(api: &Server, host: &str) -> Value {
    let cluster = json!({
        "server": format!("https://{host}:{}", api.port),
        "tls-server-name": "127.0.0.1",
        "certificate-authority-data": STANDARD.encode(&api.certificate),
    });
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "it",
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": {"token": "static"}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
    })
}

/// The command's standard error.
fn run(arguments: &str, kubeconfig: &Value, environment: &[(&str, &str)]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, kubeconfig.to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kafkatest"));
    command.args(arguments.split(' ')).env_clear().env("KUBECONFIG", file.path()).envs(environment.iter().copied());
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
fn expect_reached(kubeconfig: &Value, environment: &[(&str, &str)]) {
    let error = run("report smoke", kubeconfig, environment);
    assert!(error.contains(REACHED), "{environment:?}: {error}");
}

/// Tunnels every client to the API server.
struct Proxy {
    address: String,
    /// What each client asked for.
    requests: Receiver<String>,
}

impl Proxy {
    fn start(api: &Server, handshake: fn(&mut TcpStream) -> String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, api_port) = (listener.local_addr().unwrap().to_string(), api.port);
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                sender.send(handshake(&mut client)).unwrap();
                let server = TcpStream::connect(("127.0.0.1", api_port)).unwrap();
                thread::scope(|scope| {
                    scope.spawn(|| io::copy(&mut &client, &mut &server));
                    _ = io::copy(&mut &server, &mut &client);
                });
            }
        });
        Self { address, requests }
    }

    fn last_request(&self) -> Option<String> {
        self.requests.try_iter().last()
    }
}

fn http_connect(client: &mut TcpStream) -> String {
    let head = Request::read(&mut *client).unwrap().head;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    head
}

/// With no authentication, to an IPv4 address.
fn socks5(client: &mut TcpStream) -> String {
    client.read_exact(&mut [0; 3]).unwrap();
    client.write_all(&[5, 0]).unwrap();
    let mut request = [0; 10];
    client.read_exact(&mut request).unwrap();
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
    u16::from_be_bytes([request[8], request[9]]).to_string()
}

#[test]
fn https_proxy_is_used_except_for_loopback_and_what_no_proxy_lists() {
    let api = api_server();
    let (proxy, remote) = (Proxy::start(&api, http_connect), kubeconfig(&api, REMOTE));
    let url = format!("http://user:secret@{}", proxy.address);
    expect_reached(&remote, &[("HTTPS_PROXY", &url), ("NO_PROXY", "example.test,10.0.0.0/8")]);
    let request = proxy.last_request().unwrap();
    assert!(request.starts_with(&format!("CONNECT {REMOTE}:{}", api.port)), "{request}");
    assert!(request.contains(&STANDARD.encode("user:secret")), "{request}");

    expect_reached(&remote, &[("https_proxy", &proxy.address)]);
    assert!(proxy.last_request().is_some());

    for no_proxy in [REMOTE, "example.test, 0.0.0.0/8", "*"] {
        expect_reached(&remote, &[("HTTPS_PROXY", &url), ("NO_PROXY", no_proxy)]);
    }
    expect_reached(&kubeconfig(&api, "127.0.0.1"), &[("HTTPS_PROXY", &url)]);
    assert_eq!(proxy.last_request(), None);
}

#[test]
fn the_kubeconfigs_proxy_url_overrides_the_environment() {
    let api = api_server();
    let [http, socks, unused] = [http_connect, socks5, http_connect].map(|handshake| Proxy::start(&api, handshake));
    for (scheme, proxy) in [("http", http), ("socks5", socks)] {
        let mut config = kubeconfig(&api, "127.0.0.1");
        config["clusters"][0]["cluster"]["proxy-url"] = json!(format!("{scheme}://{}", proxy.address));
        expect_reached(&config, &[("HTTPS_PROXY", &unused.address), ("NO_PROXY", "127.0.0.1")]);
        assert!(proxy.last_request().unwrap().contains(&api.port.to_string()));
    }
    assert_eq!(unused.last_request(), None);
}

#[test]
fn a_bad_proxy_setting_is_named_without_its_password() {
    let api = api_server();
    let (proxy, config) = (Proxy::start(&api, http_connect), kubeconfig(&api, REMOTE));
    let error = run("report smoke", &config, &[("HTTPS_PROXY", &format!("ftp://user:secret@{}", proxy.address))]);
    assert!(error.contains("HTTPS_PROXY") && !error.contains("secret"), "{error}");
    let error = run("report smoke", &config, &[("HTTPS_PROXY", &proxy.address), ("NO_PROXY", "a,,b")]);
    assert!(error.contains("NO_PROXY must list"), "{error}");
}

fn id_token(expiry: i64) -> String {
    format!("e30.{}.e30", URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()))
}

#[test]
fn an_expired_oidc_token_is_refreshed_with_or_without_a_client_secret() {
    const FAR_OFF: i64 = 1 << 33;
    let api = api_server();
    let issuer = Server::start(|request| {
        if request.head.starts_with("GET /.well-known/openid-configuration") {
            (200, json!({"token_endpoint": format!("https://{}/token", request.header("host").unwrap())}))
        } else if request.body.contains("grant_type=refresh_token&refresh_token=valid") {
            (200, json!({"id_token": id_token(FAR_OFF)}))
        } else {
            (400, json!({"error": "invalid_grant"}))
        }
    });
    let roots = tempfile::NamedTempFile::new().unwrap();
    fs::write(&roots, &issuer.certificate).unwrap();
    let report = |refresh_token: &str, client_secret: Option<&str>| {
        let mut provider = json!({
            "idp-issuer-url": format!("https://127.0.0.1:{}", issuer.port),
            "client-id": "kubernetes", "id-token": id_token(1), "refresh-token": refresh_token,
        });
        if let Some(secret) = client_secret {
            provider["client-secret"] = json!(secret);
        }
        let mut config = kubeconfig(&api, "127.0.0.1");
        config["users"][0]["user"] = json!({"auth-provider": {"name": "oidc", "config": provider}});
        run("report smoke", &config, &[("SSL_CERT_FILE", roots.path().to_str().unwrap())])
    };
    for client_secret in [Some("secret"), None] {
        let error = report("valid", client_secret);
        assert!(error.contains(&format!("{REACHED} Bearer {}", id_token(FAR_OFF))), "{error}");
    }
    let error = report("revoked", None);
    assert!(error.contains("ID token expired and refreshing failed") && !error.contains("revoked"), "{error}");
}

#[test]
fn the_operator_does_not_start_on_a_kubernetes_that_is_too_old() {
    let arguments = "operator --runner-image=image --listen=127.0.0.1:0 --lease=lease";
    let error = run(arguments, &kubeconfig(&api_server(), "127.0.0.1"), &[]);
    assert!(error.contains("needs Kubernetes 1.29 or later, and this cluster runs v1.28.15-eks-1"), "{error}");
}
