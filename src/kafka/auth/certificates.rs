//! Loads the certificates and keys that a plan refers to. An error names the field that is at fault.

use openssl::x509::X509;

use super::{
    source::SourceReader,
    stores::{self, StoreError},
    tls::Identity,
};
use crate::plan::connection::{self, Password, Source, Store, Trust};

/// The system's roots if `trust` names no others. `SSL_CERT_FILE` and `SSL_CERT_DIR` say where those are.
pub fn trusted(trust: &Trust, reader: SourceReader) -> Result<Vec<X509>, String> {
    if trust.is_system() {
        let roots = rustls_native_certs::load_native_certs().certs;
        return Ok(roots.iter().filter_map(|root| X509::from_der(root).ok()).collect());
    }
    let mut certificates = Vec::new();
    for source in &trust.pem {
        certificates.extend(pem_certificates(source, reader)?);
    }
    if let Some(store) = &trust.store {
        let (content, password) = read_store(store, reader)?;
        let trusted = stores::trusted_certificates(&content, password.as_deref());
        certificates.extend(trusted.map_err(|error| explain_store(error, store, None))?);
    }
    Ok(certificates)
}

/// Empty without mutual TLS.
pub fn identities(tls: &connection::Tls, reader: SourceReader) -> Result<Vec<Identity>, String> {
    let key_password = read_password(&tls.key_password, reader)?;
    match &tls.identity {
        None => Ok(Vec::new()),
        Some(connection::Identity::Pem { certificate, key }) => {
            let chain = pem_certificates(certificate, reader)?;
            let identity = stores::pem_identity(chain, &reader.text(key)?, key_password.as_deref());
            Ok(vec![identity.map_err(|error| explain(error, key, None, Some(&tls.key_password)))?])
        }
        Some(connection::Identity::Store(store)) => {
            let (content, password) = read_store(store, reader)?;
            stores::identities(&content, password.as_deref(), key_password.as_deref())
                .map_err(|error| explain_store(error, store, Some(&tls.key_password)))
        }
    }
}

fn pem_certificates(source: &Source, reader: SourceReader) -> Result<Vec<X509>, String> {
    stores::pem_certificates(&reader.text(source)?).map_err(|error| explain(error, source, None, None))
}

fn read_store(store: &Store, reader: SourceReader) -> Result<(Vec<u8>, Option<String>), String> {
    let content = reader.bytes(&store.source).map_err(|error| format!("{}: {error}", store.field))?;
    Ok((content, read_password(&store.password, reader)?))
}

fn read_password(password: &Password, reader: SourceReader) -> Result<Option<String>, String> {
    let read = |source| reader.text(source).map_err(|error| format!("{}: {error}", password.field));
    password.source.as_ref().map(read).transpose()
}

fn explain_store(error: StoreError, store: &Store, key_password: Option<&Password>) -> String {
    format!("{}: {}", store.field, explain(error, &store.source, Some(&store.password), key_password))
}

fn explain(error: StoreError, source: &Source, password: Option<&Password>, key_password: Option<&Password>) -> String {
    let no_password = Password::default();
    let (password, key_password) = (password.unwrap_or(&no_password), key_password.unwrap_or(&no_password));
    match error {
        StoreError::StorePassword if password.source.is_none() => {
            format!("{source:?} has a password: set {}", password.field)
        }
        StoreError::StorePassword => {
            format!("{} is not the password of {source:?}, or the store is damaged", password.field)
        }
        StoreError::KeyPassword if key_password.source.is_none() => {
            format!("the key in {source:?} has a password of its own: set {}", key_password.field)
        }
        StoreError::KeyPassword => format!("{} does not decrypt the key in {source:?}", key_password.field),
        StoreError::Damaged(problem) => format!("{source:?} is damaged: {problem}"),
        StoreError::Unusable(problem) => format!("{source:?} {problem}"),
    }
}
