//! Reads certificates and keys from JKS, PKCS12 and PEM.
//!
//! A store's format is taken from its first bytes, since Java too reads a store whose declared type is the other one.
//! PKCS12 is decrypted in Rust, because OpenSSL 3 has Java 8's ciphers only in a module that may not be installed.

mod jks;
#[cfg(test)]
mod tests;

use openssl::{error::ErrorStack, pkey::PKey, x509::X509};
use p12_keystore::{KeyStore, KeyStoreEntry, Pkcs12Archive, Pkcs12ImportPolicy, error::Error as Pkcs12Error};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::tls::Identity;
use crate::api::text;

const JCEKS_MAGIC: [u8; 4] = [0xce; 4];
/// A DER sequence, and the first byte of a length that is too long for one byte. No text starts so.
const SEQUENCE_TAG: u8 = 0x30;
const LONG_LENGTHS: std::ops::RangeInclusive<u8> = 0x80..=0x84;

#[derive(Debug, PartialEq)]
pub enum StoreError {
    /// The store's digest does not match. The formats cannot tell a wrong password from changed bytes.
    StorePassword,
    KeyPassword,
    Damaged(String),
    /// What the content is or lacks, as the rest of a sentence about it.
    Unusable(&'static str),
}

/// In DER. The key's own certificate is the first.
struct KeyEntry {
    key: Vec<u8>,
    chain: Vec<Vec<u8>>,
}

enum Format {
    Jks,
    Pkcs12,
    Pem(String),
}

impl Format {
    fn of(store: &[u8]) -> Result<Self, StoreError> {
        match store {
            _ if store.starts_with(&jks::MAGIC) => Ok(Self::Jks),
            _ if store.starts_with(&JCEKS_MAGIC) => Err(StoreError::Unusable(
                "is a JCEKS store: convert it with keytool -importkeystore -deststoretype PKCS12",
            )),
            [SEQUENCE_TAG, length, ..] if LONG_LENGTHS.contains(length) => match X509::from_der(store) {
                Ok(_) => Err(StoreError::Unusable("is a DER certificate: convert it with openssl x509 -inform DER")),
                Err(_) => Ok(Self::Pkcs12),
            },
            _ => match text::decode(store, super::source::MAX_FILE_MIB) {
                Ok(pem) if pem.contains("-----BEGIN ") => Ok(Self::Pem(pem)),
                _ => Err(StoreError::Unusable("is not a JKS, PKCS12 or PEM file")),
            },
        }
    }
}

/// What Java trusts in this store: its trusted certificates, and the own certificate of each of its keys.
pub fn trusted_certificates(store: &[u8], password: Option<&str>) -> Result<Vec<X509>, StoreError> {
    let certificates = match Format::of(store)? {
        Format::Pem(pem) => return pem_certificates(&pem),
        Format::Jks => {
            let entries = jks::entries(store, password)?;
            parse_certificates(entries.iter().filter_map(|entry| entry.chain.first()))?
        }
        Format::Pkcs12 => {
            let archive = Pkcs12Archive::from_pkcs12(store, password.unwrap_or_default())?;
            // Only Java marks certificates as trusted, so a store that has no key needs no marks.
            let bags = archive.certs.iter();
            let trusted = bags.filter(|bag| bag.trusted || bag.local_key_id.is_some() || archive.keys.is_empty());
            parse_certificates(trusted.map(|bag| bag.cert.as_der()))?
        }
    };
    if certificates.is_empty() { Err(StoreError::Unusable("holds no certificate")) } else { Ok(certificates) }
}

/// Each key with its chain. A JKS key's password is the store's by default, and a PKCS12 key's always is.
pub fn identities(
    store: &[u8],
    password: Option<&str>,
    key_password: Option<&str>,
) -> Result<Vec<Identity>, StoreError> {
    let entries: Vec<KeyEntry> = match Format::of(store)? {
        Format::Pem(pem) => return Ok(vec![pem_identity(pem_certificates(&pem)?, &pem, key_password)?]),
        Format::Jks => {
            let key_password = key_password.or(password).ok_or(StoreError::StorePassword)?;
            let entries = jks::entries(store, password)?;
            entries.iter().filter_map(|entry| entry.decrypt(key_password)).collect::<Result<_, _>>()?
        }
        Format::Pkcs12 => {
            let store = KeyStore::from_pkcs12(store, password.unwrap_or_default(), Pkcs12ImportPolicy::Strict)?;
            store.entries().filter_map(|(_alias, entry)| pkcs12_key_entry(entry)).collect()
        }
    };
    if entries.is_empty() {
        return Err(StoreError::Unusable("holds no private key, so it may be a truststore"));
    }
    let identity =
        |entry: &KeyEntry| matching_pair(parse_certificates(&entry.chain)?, PKey::private_key_from_pkcs8(&entry.key)?);
    entries.iter().map(identity).collect()
}

fn pkcs12_key_entry(entry: &KeyStoreEntry) -> Option<KeyEntry> {
    let KeyStoreEntry::PrivateKeyChain(entry) = entry else { return None };
    let chain = entry.certs().iter().map(|certificate| certificate.as_der().to_vec()).collect();
    Some(KeyEntry { key: entry.key().as_der().to_vec(), chain })
}

/// At least one certificate. Any other text and any other block is skipped.
pub fn pem_certificates(pem: &str) -> Result<Vec<X509>, StoreError> {
    // The parser's own error would quote the text, which may be a key.
    let blocks = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>();
    let blocks = blocks.map_err(|_| StoreError::Damaged("a PEM block is incomplete, or is not base64".into()))?;
    if blocks.is_empty() {
        return Err(StoreError::Unusable("holds no certificate in PEM"));
    }
    parse_certificates(blocks)
}

pub fn pem_identity(chain: Vec<X509>, key: &str, key_password: Option<&str>) -> Result<Identity, StoreError> {
    match PKey::private_key_from_pem_passphrase(key.as_bytes(), key_password.unwrap_or_default().as_bytes()) {
        Ok(key) => matching_pair(chain, key),
        Err(_) if key.contains("ENCRYPTED") => Err(StoreError::KeyPassword),
        Err(_) if !key.contains("PRIVATE KEY-----") => Err(StoreError::Unusable("holds no private key in PEM")),
        Err(error) => Err(error.into()),
    }
}

fn matching_pair(chain: Vec<X509>, key: PKey<openssl::pkey::Private>) -> Result<Identity, StoreError> {
    match chain.first() {
        Some(certificate) if certificate.public_key()?.public_eq(&key) => Ok(Identity { chain, key }),
        _ => Err(StoreError::Unusable("holds a key that does not belong to the first certificate")),
    }
}

fn parse_certificates(ders: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Vec<X509>, StoreError> {
    ders.into_iter().map(|der| Ok(X509::from_der(der.as_ref())?)).collect()
}

impl From<ErrorStack> for StoreError {
    fn from(stack: ErrorStack) -> Self {
        Self::Damaged(stack.errors().iter().find_map(|error| error.reason()).unwrap_or("OpenSSL refuses it").into())
    }
}

impl From<Pkcs12Error> for StoreError {
    fn from(error: Pkcs12Error) -> Self {
        match error {
            Pkcs12Error::MacError(_) => Self::StorePassword,
            Pkcs12Error::UnpadError | Pkcs12Error::Pkcs5Error(_) => Self::Unusable(
                "has an entry that the store's password does not decrypt; PKCS12 needs one password for all of it",
            ),
            Pkcs12Error::UnsupportedEncryptionScheme | Pkcs12Error::UnsupportedMacAlgorithm => Self::Unusable(
                "is encrypted with an algorithm that is not supported: copy it with keytool -importkeystore",
            ),
            other => Self::Damaged(text::line(&other.to_string(), 200)),
        }
    }
}
