//! OAUTHBEARER tokens, from an OIDC provider or signed for Amazon MSK. A run's clients share one token until half of
//! its lifetime is over.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use jiff::Timestamp;
use openssl::x509::X509;
use serde_json::Value;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::aws;
use crate::{
    api::text,
    plan::connection::{Aws, LoginEncoding, Oauth},
};

const TIMEOUT: Duration = Duration::from_secs(8);
/// For a provider that gives no expiry.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
const MAX_LIFETIME_SECONDS: u64 = 86_400;

#[derive(Clone)]
pub struct Token {
    pub value: String,
    pub expires_at: Timestamp,
    renew_at: Timestamp,
}

enum Issuer {
    Oidc(Box<Oauth>, ureq::Agent),
    Msk(Aws),
}

/// The latest request for a token, if it failed.
#[derive(Clone)]
struct Failure {
    at: Instant,
    error: String,
    /// When the previous token expires, if there is one.
    outage_begins: Option<Timestamp>,
}

pub struct Tokens {
    issuer: Issuer,
    /// A client id or an access key id, and its secret.
    login: Option<(String, String)>,
    /// Locked while a token is requested, so that clients share one request.
    latest: Mutex<Option<Token>>,
    failure: Mutex<Option<Failure>>,
}

impl Tokens {
    pub(super) fn oidc(oauth: Oauth, trusted: &[X509], login: (String, String)) -> Arc<Self> {
        let ders = trusted.iter().filter_map(|certificate| certificate.to_der().ok());
        let roots = RootCerts::from(ders.map(|der| Certificate::from_der(&der).to_owned()));
        let tls = TlsConfig::builder()
            .root_certs(roots)
            .unversioned_rustls_crypto_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        // A redirect would take the secret to a host that the spec does not name.
        let agent = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_global(Some(TIMEOUT))
            .max_redirects(0)
            .http_status_as_error(false);
        Self::new(Issuer::Oidc(Box::new(oauth), agent.build().into()), Some(login))
    }

    /// Without `keys`, tokens are signed with the process's own AWS identity.
    pub(super) fn msk(aws: Aws, keys: Option<(String, String)>) -> Arc<Self> {
        Self::new(Issuer::Msk(aws), keys)
    }

    fn new(issuer: Issuer, login: Option<(String, String)>) -> Arc<Self> {
        Arc::new(Self { issuer, login, latest: Mutex::default(), failure: Mutex::default() })
    }

    pub fn extensions(&self) -> Vec<(String, String)> {
        match &self.issuer {
            Issuer::Oidc(oauth, _) => oauth.extensions.clone().into_iter().collect(),
            Issuer::Msk(_) => Vec::new(),
        }
    }

    /// While renewals fail, the previous token is used until it expires.
    pub fn get(&self) -> Result<Token, String> {
        let called_at = Instant::now();
        let mut latest = self.latest.lock().unwrap();
        if let Some(token) = latest.as_ref().filter(|token| Timestamp::now() < token.renew_at) {
            return Ok(token.clone());
        }
        // Callers that waited for a request share its failure. Otherwise each would wait out a timeout of its own.
        if let Some(failure) = self.failure().filter(|failure| failure.at > called_at) {
            return Err(failure.error);
        }
        let issued = self.issue();
        *self.failure.lock().unwrap() = issued.clone().err().map(|error| Failure {
            at: Instant::now(),
            error,
            outage_begins: latest.as_ref().map(|previous| previous.expires_at),
        });
        let now = Timestamp::now();
        let (value, expires_at) = match (issued, &*latest) {
            (Ok(fresh), _) => fresh,
            (Err(_), Some(previous)) if now < previous.expires_at => (previous.value.clone(), previous.expires_at),
            (Err(error), _) => return Err(error),
        };
        let renew_at = now + expires_at.duration_since(now) / 2;
        Ok(latest.insert(Token { value, expires_at, renew_at }).clone())
    }

    /// The provider's error, if the last token has expired and its renewal has failed.
    pub fn outage(&self) -> Option<String> {
        let failure = self.failure()?;
        (failure.outage_begins? <= Timestamp::now()).then_some(failure.error)
    }

    fn failure(&self) -> Option<Failure> {
        self.failure.lock().unwrap().clone()
    }

    pub(super) fn redact(&self, message: &str) -> String {
        match self.latest.try_lock().as_deref() {
            Ok(Some(token)) => self.redact_secret(&message.replace(&token.value, "***")),
            _ => self.redact_secret(message),
        }
    }

    fn redact_secret(&self, message: &str) -> String {
        match &self.login {
            Some((_, secret)) => message.replace(secret, "***"),
            None => message.to_owned(),
        }
    }

    /// A new token and its expiry.
    fn issue(&self) -> Result<(String, Timestamp), String> {
        let issued = match &self.issuer {
            Issuer::Oidc(oauth, agent) => {
                self.request(oauth, agent).map_err(|error| format!("no token from {}: {error}", oauth.token_endpoint))
            }
            Issuer::Msk(settings) => {
                aws::sign(settings, self.login.as_ref(), TIMEOUT).map_err(|error| format!("no token for MSK: {error}"))
            }
        };
        issued.map_err(|error| self.redact_secret(&error))
    }

    fn request(&self, oauth: &Oauth, agent: &ureq::Agent) -> Result<(String, Timestamp), String> {
        let encode = |text: &str| match oauth.login_encoding {
            LoginEncoding::Form => form_urlencoded::byte_serialize(text.as_bytes()).collect(),
            LoginEncoding::Verbatim => text.to_owned(),
        };
        let (id, secret) = self.login.clone().unwrap_or_default();
        let basic = STANDARD.encode(format!("{}:{}", encode(&id), encode(&secret)));
        let form = [
            ("grant_type", Some("client_credentials")),
            ("scope", oauth.scope.as_deref()),
            ("audience", oauth.audience.as_deref()),
        ];
        let requested_at = Timestamp::now();
        let mut response = agent
            .post(&oauth.token_endpoint)
            .header("Authorization", format!("Basic {basic}"))
            .send_form(form.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .map_err(|error| error.to_string())?;
        let body = response.body_mut().read_to_vec().unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let Some(token) = body["access_token"].as_str() else {
            // Only OAuth's own fields are shown, so that a test's status cannot be used to read other servers' pages.
            let error = ["error", "error_description"].map(|field| body[field].as_str().unwrap_or_default()).join(" ");
            return Err(format!("{} {}", response.status(), text::line(&self.redact_secret(&error), 300)));
        };
        let lifetime =
            body["expires_in"].as_u64().map(|seconds| Duration::from_secs(seconds.min(MAX_LIFETIME_SECONDS)));
        let expiries = [jwt_expiry(token), lifetime.map(|lifetime| requested_at + lifetime)];
        Ok((token.to_owned(), expiries.into_iter().flatten().min().unwrap_or(requested_at + DEFAULT_LIFETIME)))
    }
}

/// `None` unless the token is a JWT with an `exp` claim.
fn jwt_expiry(token: &str) -> Option<Timestamp> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_serves_until_it_expires_while_its_provider_is_down() {
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let oauth = Oauth { token_endpoint: format!("http://{closed}"), ..Oauth::default() };
        let tokens = Tokens::oidc(oauth, &[], ("id".into(), "secret".into()));
        let with_expiry = |expires_at| {
            *tokens.latest.lock().unwrap() =
                Some(Token { value: "old".into(), expires_at, renew_at: Timestamp::UNIX_EPOCH });
            (tokens.get().is_ok(), tokens.outage().is_some())
        };
        assert_eq!(with_expiry(Timestamp::now() + Duration::from_secs(600)), (true, false));
        assert_eq!(with_expiry(Timestamp::UNIX_EPOCH), (false, true));
    }

    #[test]
    fn an_msk_token_is_a_signed_url_that_holds_no_secret() {
        let aws = Aws { region: "eu-west-1".into(), profile: None };
        let sign = |secret: &str| Tokens::msk(aws.clone(), Some(("AKIDMADEUP".into(), secret.into()))).get().unwrap();
        let token = sign("made-up-secret");
        let url = String::from_utf8(URL_SAFE_NO_PAD.decode(&token.value).unwrap()).unwrap();
        for part in
            ["kafka.eu-west-1.", "Action=kafka-cluster%3AConnect", "X-Amz-Credential=AKIDMADEUP", "X-Amz-Signature="]
        {
            assert!(url.contains(part), "{url}");
        }
        assert!(!url.contains("made-up-secret") && token.value != sign("another").value);
        assert!((14..=15).contains(&token.expires_at.duration_since(Timestamp::now()).as_mins()));
    }
}
