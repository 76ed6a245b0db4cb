//! TLS for our own sockets, and the same settings in PEM for librdkafka. Both use the process's one OpenSSL and the
//! same list of trusted certificates, so they accept the same brokers.

use std::{
    io,
    net::TcpStream,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use openssl::{
    error::ErrorStack,
    pkey::{PKey, Private},
    ssl::{self, HandshakeError, SslConnector, SslMethod, SslRef, SslStream, SslVerifyMode},
    x509::{X509, X509VerifyResult, store::X509StoreBuilder},
};

use crate::{
    kafka::{ffi, socket},
    plan::connection::Verification,
};

/// `X509_V_ERR_HOSTNAME_MISMATCH` and `X509_V_ERR_IP_ADDRESS_MISMATCH`.
const HOSTNAME_MISMATCHES: [i32; 2] = [62, 64];
/// OpenSSL reports an alert from the peer as this reason code plus the alert's number.
const ALERT_REASON_OFFSET: i32 = 1_000;
/// The alerts for a certificate that is absent, bad, unsupported, revoked, expired, unknown, from an unknown CA, or
/// required.
const CERTIFICATE_ALERTS: [i32; 8] = [41, 42, 43, 44, 45, 46, 48, 116];

/// A client's key, and its certificate followed by that certificate's issuers.
pub struct Identity {
    pub chain: Vec<X509>,
    pub key: PKey<Private>,
}

/// A key and its chain, in unencrypted PEM.
pub struct PemIdentity {
    pub chain: String,
    pub key: String,
}

pub struct Tls {
    pub verification: Verification,
    /// The trusted certificates.
    pub trusted_pem: String,
    identities: Vec<PemIdentity>,
    /// The index of the identity that a broker last asked for.
    chosen_identity: Arc<AtomicUsize>,
    connector: SslConnector,
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("its certificate is not trusted: {0}")]
    Untrusted(&'static str),
    #[error("its certificate is for another host: {0}")]
    HostnameMismatch(&'static str),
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

impl Identity {
    /// Whether a server that accepts these issuers, given as DER names, would accept this chain.
    fn is_from(&self, issuers: &[Vec<u8>]) -> bool {
        let names = self.chain.iter().flat_map(|certificate| [certificate.issuer_name(), certificate.subject_name()]);
        issuers.is_empty() || names.filter_map(|name| name.to_der().ok()).any(|name| issuers.contains(&name))
    }

    fn present(&self, session: &mut SslRef) -> Result<(), ErrorStack> {
        let mut chain = self.chain.iter();
        if let Some(certificate) = chain.next() {
            session.set_certificate(certificate)?;
        }
        session.set_private_key(&self.key)?;
        chain.try_for_each(|issuer| session.add_chain_cert(issuer.clone()))
    }

    fn to_pem(&self) -> Result<PemIdentity, ErrorStack> {
        let key = String::from_utf8_lossy(&self.key.private_key_to_pem_pkcs8()?).into_owned();
        Ok(PemIdentity { chain: to_pem(&self.chain)?, key })
    }
}

fn to_pem(certificates: &[X509]) -> Result<String, ErrorStack> {
    certificates.iter().map(|certificate| Ok(String::from_utf8_lossy(&certificate.to_pem()?).into_owned())).collect()
}

impl Tls {
    pub(super) fn new(
        trusted: &[X509],
        identities: Vec<Identity>,
        verification: Verification,
    ) -> Result<Self, ErrorStack> {
        ffi::trust_partial_chains();
        let mut store = X509StoreBuilder::new()?;
        for certificate in trusted {
            store.add_cert(certificate.clone())?;
        }
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        builder.set_cert_store(store.build());
        builder.set_read_ahead(true);
        if verification == Verification::Nothing {
            builder.set_verify(SslVerifyMode::NONE);
        }

        let pem_identities = identities.iter().map(Identity::to_pem).collect::<Result<_, _>>()?;
        let chosen_identity = Arc::<AtomicUsize>::default();
        let chosen = chosen_identity.clone();
        // Like Java and librdkafka, send no certificate if the broker accepts none of their issuers.
        let choose = move |session: &mut SslRef, issuers: &[Vec<u8>]| {
            let Some(index) = identities.iter().position(|identity| identity.is_from(issuers)) else { return Ok(()) };
            chosen.store(index, Relaxed);
            identities[index].present(session)
        };
        ffi::on_certificate_request(&mut builder, Box::new(choose));
        Ok(Self {
            verification,
            trusted_pem: to_pem(trusted)?,
            identities: pem_identities,
            chosen_identity,
            connector: builder.build(),
        })
    }

    /// librdkafka takes only one identity. Of a keystore's several, this is the one that the preflight's broker asked
    /// for.
    pub fn identity(&self) -> Option<&PemIdentity> {
        self.identities.get(self.chosen_identity.load(Relaxed))
    }

    pub fn handshake(&self, address: &str, socket: TcpStream) -> Result<SslStream<TcpStream>, TlsError> {
        // A certificate never has the final dot of a fully qualified name.
        let host = socket::host(address).trim_end_matches('.');
        let session = self.connector.configure().map_err(io::Error::other)?;
        let session = session.verify_hostname(self.verification == Verification::ChainAndHostname);
        session.connect(host, socket).map_err(|error| match error {
            HandshakeError::Failure(stream) => match stream.ssl().verify_result() {
                result if result == X509VerifyResult::OK || self.verification == Verification::Nothing => {
                    io::Error::other(stream.into_error()).into()
                }
                result if HOSTNAME_MISMATCHES.contains(&result.as_raw()) => {
                    TlsError::HostnameMismatch(result.error_string())
                }
                result => TlsError::Untrusted(result.error_string()),
            },
            HandshakeError::WouldBlock(_) => TlsError::Other(io::ErrorKind::TimedOut.into()),
            HandshakeError::SetupFailure(error) => TlsError::Other(io::Error::other(error)),
        })
    }
}
