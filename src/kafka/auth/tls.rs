//! TLS for our own sockets. It uses OpenSSL, as librdkafka does, so that all clients trust the same certificates.

use std::{io, net::TcpStream};

use openssl::{
    error::ErrorStack,
    pkey::PKey,
    ssl::{self, HandshakeError, SslConnector, SslMethod, SslStream},
    x509::{X509, X509VerifyResult, store::X509StoreBuilder},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

/// `X509_V_ERR_HOSTNAME_MISMATCH` and `X509_V_ERR_IP_ADDRESS_MISMATCH`.
const HOSTNAME_MISMATCHES: [i32; 2] = [62, 64];
/// OpenSSL reports an alert from the peer as this reason code plus the alert's number.
const ALERT_REASON_OFFSET: i32 = 1_000;
/// The alerts for a certificate that is absent, bad, unsupported, revoked, expired, unknown, from an unknown CA, or
/// required.
const CERTIFICATE_ALERTS: [i32; 8] = [41, 42, 43, 44, 45, 46, 48, 116];

pub struct TlsSettings {
    /// In PEM. `None` for the system's roots.
    pub roots: Option<String>,
    /// The client's certificate chain and key, in PEM.
    pub identity: Option<(String, String)>,
    pub key_password: Option<String>,
    pub skip_hostname_check: bool,
}

pub struct Tls {
    pub settings: TlsSettings,
    connector: SslConnector,
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("its certificate is not trusted: {0}")]
    Untrusted(&'static str),
    #[error("its certificate is for another host")]
    HostnameMismatch,
    #[error("{0}")]
    ClientCertificateRefused(io::Error),
    #[error("{0}")]
    Other(io::Error),
}

impl From<io::Error> for TlsError {
    fn from(error: io::Error) -> Self {
        let stack = error.get_ref().and_then(|inner| inner.downcast_ref::<ssl::Error>()?.ssl_error());
        let mut reasons = stack.into_iter().flat_map(ErrorStack::errors).map(|entry| entry.reason_code());
        if reasons.any(|reason| CERTIFICATE_ALERTS.contains(&(reason - ALERT_REASON_OFFSET))) {
            Self::ClientCertificateRefused(error)
        } else {
            Self::Other(error)
        }
    }
}

/// The certificates in this PEM text, or the system's roots if there is none.
pub fn roots(pem: Option<&str>) -> Vec<CertificateDer<'static>> {
    match pem {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    }
}

impl Tls {
    pub(super) fn new(settings: TlsSettings) -> Result<Self, ErrorStack> {
        let mut store = X509StoreBuilder::new()?;
        for root in roots(settings.roots.as_deref()) {
            store.add_cert(X509::from_der(&root)?)?;
        }
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        builder.set_cert_store(store.build());
        builder.set_read_ahead(true);
        if let Some((chain, key)) = &settings.identity {
            let mut chain = X509::stack_from_pem(chain.as_bytes())?.into_iter();
            if let Some(leaf) = chain.next() {
                builder.set_certificate(&leaf)?;
            }
            for issuer in chain {
                builder.add_extra_chain_cert(issuer)?;
            }
            let password = settings.key_password.as_deref().unwrap_or_default();
            let key = PKey::private_key_from_pem_passphrase(key.as_bytes(), password.as_bytes())?;
            builder.set_private_key(&key)?;
            builder.check_private_key()?;
        }
        Ok(Self { settings, connector: builder.build() })
    }

    pub fn handshake(&self, address: &str, socket: TcpStream) -> Result<SslStream<TcpStream>, TlsError> {
        let host = address.rsplit_once(':').unwrap_or_default().0.trim_matches(['[', ']']);
        let session = self.connector.configure().map_err(io::Error::other)?;
        session.verify_hostname(!self.settings.skip_hostname_check).connect(host, socket).map_err(|error| match error {
            HandshakeError::Failure(stream) => match stream.ssl().verify_result() {
                X509VerifyResult::OK => io::Error::other(stream.into_error()).into(),
                result if HOSTNAME_MISMATCHES.contains(&result.as_raw()) => TlsError::HostnameMismatch,
                result => TlsError::Untrusted(result.error_string()),
            },
            HandshakeError::WouldBlock(_) => TlsError::Other(io::ErrorKind::TimedOut.into()),
            HandshakeError::SetupFailure(error) => TlsError::Other(io::Error::other(error)),
        })
    }
}
