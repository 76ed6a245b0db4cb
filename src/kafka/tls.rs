//! TLS for our own sockets. It is OpenSSL's, as librdkafka's is, so that all of a run's clients trust alike.

use std::{io, net::TcpStream};

use openssl::{
    error::ErrorStack,
    pkey::PKey,
    ssl::{HandshakeError, SslConnector, SslMethod, SslStream},
    x509::{X509, X509VerifyResult, store::X509StoreBuilder},
};

use super::access::{self, Tls};

/// `X509_V_ERR_HOSTNAME_MISMATCH` and `X509_V_ERR_IP_ADDRESS_MISMATCH`.
const MISNAMED: [i32; 2] = [62, 64];

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("its certificate is not trusted: {0}")]
    Untrusted(&'static str),
    #[error("its certificate is for another host")]
    Misnamed,
    #[error("{0}")]
    Other(#[from] io::Error),
}

pub fn connector(tls: &Tls) -> Result<SslConnector, ErrorStack> {
    let (mut builder, mut roots) = (SslConnector::builder(SslMethod::tls_client())?, X509StoreBuilder::new()?);
    for root in access::roots(tls.roots.as_deref()) {
        roots.add_cert(X509::from_der(&root)?)?;
    }
    builder.set_cert_store(roots.build());
    builder.set_read_ahead(true);
    if let Some((chain, key)) = &tls.identity {
        let mut chain = X509::stack_from_pem(chain.as_bytes())?.into_iter();
        chain.next().map_or(Ok(()), |own| builder.set_certificate(&own))?;
        chain.try_for_each(|issuer| builder.add_extra_chain_cert(issuer))?;
        let password = tls.key_password.as_deref().unwrap_or_default();
        let key = PKey::private_key_from_pem_passphrase(key.as_bytes(), password.as_bytes())?;
        builder.set_private_key(&key)?;
        builder.check_private_key()?;
    }
    Ok(builder.build())
}

pub fn handshake(
    tls: &Tls,
    connector: &SslConnector,
    address: &str,
    socket: TcpStream,
) -> Result<SslStream<TcpStream>, Refusal> {
    let host = address.rsplit_once(':').unwrap_or_default().0.trim_matches(['[', ']']);
    let session = connector.configure().map_err(io::Error::other)?.verify_hostname(!tls.skip_hostname_check);
    session.connect(host, socket).map_err(|error| match error {
        HandshakeError::Failure(stream) => match stream.ssl().verify_result() {
            X509VerifyResult::OK => io::Error::other(stream.into_error()).into(),
            verdict if MISNAMED.contains(&verdict.as_raw()) => Refusal::Misnamed,
            verdict => Refusal::Untrusted(verdict.error_string()),
        },
        HandshakeError::WouldBlock(_) => io::Error::from(io::ErrorKind::TimedOut).into(),
        HandshakeError::SetupFailure(error) => io::Error::other(error).into(),
    })
}
