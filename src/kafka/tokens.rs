//! OAUTHBEARER tokens, from an OIDC provider or signed for Amazon MSK. A run's clients share one until it is half spent.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use jiff::Timestamp;
use serde_json::Value;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::access;
use crate::{api::text, plan::connection::Oauth};

const PATIENCE: Duration = Duration::from_secs(8);
/// For a provider that does not say.
const DEFAULT_LIFE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Token {
    pub value: String,
    pub expires_at: Timestamp,
    renew_at: Timestamp,
}

enum Issuer {
    Oidc(Box<Oauth>, ureq::Agent),
    Msk { region: String },
}

pub struct Tokens {
    issuer: Issuer,
    /// A name and its secret.
    login: Option<(String, String)>,
    latest: Mutex<Option<Token>>,
    /// While renewals fail: when the last token expires, and the provider's error.
    failure: Mutex<Option<(Timestamp, String)>>,
}

impl Tokens {
    pub fn of_oidc(oauth: Oauth, roots: Option<&str>, login: (String, String)) -> Arc<Self> {
        let roots = RootCerts::from(access::roots(roots).iter().map(|root| Certificate::from_der(root).to_owned()));
        let tls = TlsConfig::builder()
            .root_certs(roots)
            .unversioned_rustls_crypto_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        // A redirect would take the secret somewhere that the spec does not name.
        let agent = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_global(Some(PATIENCE))
            .max_redirects(0)
            .http_status_as_error(false);
        Arc::new(Self {
            issuer: Issuer::Oidc(Box::new(oauth), agent.build().into()),
            login: Some(login),
            latest: Mutex::default(),
            failure: Mutex::default(),
        })
    }

    /// With no `keys`, it uses the process's own AWS identity.
    pub fn of_msk(region: String, keys: Option<(String, String)>) -> Arc<Self> {
        Arc::new(Self {
            issuer: Issuer::Msk { region },
            login: keys,
            latest: Mutex::default(),
            failure: Mutex::default(),
        })
    }

    pub fn extensions(&self) -> Vec<(&str, &str)> {
        match &self.issuer {
            Issuer::Oidc(oauth, _) => {
                oauth.extensions.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect()
            }
            Issuer::Msk { .. } => Vec::new(),
        }
    }

    pub fn get(&self) -> Result<Token, String> {
        let (mut latest, now) = (self.latest.lock().unwrap(), Timestamp::now());
        if let Some(token) = latest.as_ref().filter(|token| now < token.renew_at) {
            return Ok(token.clone());
        }
        let issued = match &self.issuer {
            Issuer::Oidc(oauth, agent) => {
                self.ask(oauth, agent).map_err(|error| format!("no token from {}: {error}", oauth.token_endpoint))
            }
            Issuer::Msk { region } => self.sign(region).map_err(|error| format!("no token for MSK: {error}")),
        };
        let now = Timestamp::now();
        let issued = issued.map_err(|error| self.without_secret(&error));
        *self.failure.lock().unwrap() = latest.as_ref().map(|old| old.expires_at).zip(issued.clone().err());
        let (value, expires_at) = match (issued, &*latest) {
            (Ok(fresh), _) => fresh,
            (Err(_), Some(old)) if now < old.expires_at => (old.value.clone(), old.expires_at),
            (Err(error), _) => return Err(error),
        };
        Ok(latest.insert(Token { value, expires_at, renew_at: now + expires_at.duration_since(now) / 2 }).clone())
    }

    /// The provider's error, if the last token has expired and its renewal has failed.
    pub fn outage(&self) -> Option<String> {
        let (expires_at, error) = self.failure.lock().unwrap().clone()?;
        (expires_at <= Timestamp::now()).then_some(error)
    }

    pub fn scrub(&self, words: &str) -> String {
        let latest = self.latest.try_lock().ok().and_then(|latest| latest.clone());
        self.without_secret(&latest.map_or(words.to_owned(), |token| words.replace(&token.value, "***")))
    }

    fn without_secret(&self, words: &str) -> String {
        self.login.iter().fold(words.to_owned(), |words, (_, secret)| words.replace(secret, "***"))
    }

    fn ask(&self, oauth: &Oauth, agent: &ureq::Agent) -> Result<(String, Timestamp), String> {
        let encoded = |text: &String| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let basic =
            self.login.as_ref().map(|(id, secret)| STANDARD.encode(format!("{}:{}", encoded(id), encoded(secret))));
        let asked = [
            ("grant_type", Some("client_credentials")),
            ("scope", oauth.scope.as_deref()),
            ("audience", oauth.audience.as_deref()),
        ];
        let request =
            agent.post(&oauth.token_endpoint).header("Authorization", format!("Basic {}", basic.unwrap_or_default()));
        let asked_at = Timestamp::now();
        let mut response = request
            .send_form(asked.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .map_err(|error| error.to_string())?;
        let answer: Value = response
            .body_mut()
            .read_to_vec()
            .ok()
            .and_then(|body| serde_json::from_slice(&body).ok())
            .unwrap_or_default();
        let Some(token) = answer["access_token"].as_str() else {
            // Only OAuth's own fields, so that the status cannot be used to read any other server's pages.
            let words =
                ["error", "error_description"].map(|field| answer[field].as_str().unwrap_or_default()).join(" ");
            return Err(format!("{} {}", response.status(), text::line(&self.without_secret(&words), 300)));
        };
        let claims = token.split('.').nth(1).and_then(|claims| URL_SAFE_NO_PAD.decode(claims).ok());
        let claimed = claims.and_then(|claims| serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_i64());
        let life = answer["expires_in"].as_u64().map(|seconds| Duration::from_secs(seconds.min(86_400)));
        let expiries = claimed
            .and_then(|exp| Timestamp::from_second(exp).ok())
            .into_iter()
            .chain(life.map(|life| asked_at + life));
        Ok((token.to_owned(), expiries.min().unwrap_or(asked_at + DEFAULT_LIFE)))
    }

    fn sign(&self, region: &str) -> Result<(String, Timestamp), String> {
        let region = aws_types::region::Region::new(region.to_owned());
        let signed = async {
            match &self.login {
                None => aws_msk_iam_sasl_signer::generate_auth_token(region).await,
                Some((id, secret)) => {
                    let keys = SharedCredentialsProvider::new(Credentials::new(id, secret, None, None, "kafkatest"));
                    aws_msk_iam_sasl_signer::generate_auth_token_from_credentials_provider(region, keys).await
                }
            }
        };
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
        let signed = runtime
            .block_on(async { tokio::time::timeout(PATIENCE, signed).await })
            .map_err(|_| "AWS did not answer")?;
        let (token, expires_ms) = signed.map_err(|error| format!("{:#}", anyhow::Error::from(error)))?;
        Ok((token, Timestamp::from_millisecond(expires_ms).map_err(|error| error.to_string())?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_serves_until_it_expires_while_its_provider_is_down() {
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let (token_endpoint, (scope, audience, extensions, ca)) = (format!("http://{closed}"), Default::default());
        let tokens = Tokens::of_oidc(
            Oauth { token_endpoint, scope, audience, extensions, ca },
            None,
            ("id".into(), "secret".into()),
        );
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
        let sign = |secret: &str| {
            Tokens::of_msk("eu-west-1".into(), Some(("AKIDMADEUP".into(), secret.into()))).get().unwrap()
        };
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
