//! Reads Java's JKS format: a header, a list of entries, and a SHA-1 digest of the password and all that precedes it.
//!
//! The `jks` crate is not used, because it allocates whatever a damaged count asks for, which aborts the process.

use bytes::Buf;
use der::{Decode, asn1::AnyRef};
use openssl::sha::sha1;

use super::{KeyEntry, StoreError};

pub const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
/// Every Java since 1.2 writes this version.
const VERSION: u32 = 2;
const KEY_TAG: u32 = 1;
const CERTIFICATE_TAG: u32 = 2;
/// The format puts these words between the password and the data that it digests.
const DIGEST_WORDS: &[u8] = b"Mighty Aphrodite";
const SHA1_BYTES: usize = 20;

pub struct Entry<'a> {
    /// `None` for a trusted certificate.
    encrypted_key: Option<&'a [u8]>,
    /// In DER. A key's own certificate is the first.
    pub chain: Vec<&'a [u8]>,
}

/// Without a password the digest is not checked, as in Java.
pub fn entries<'a>(store: &'a [u8], password: Option<&str>) -> Result<Vec<Entry<'a>>, StoreError> {
    let damaged = || StoreError::Damaged("its JKS entries are incomplete".into());
    let (data, digest) = store.split_last_chunk::<SHA1_BYTES>().ok_or_else(damaged)?;
    let entries = Reader(data).entries().ok_or_else(damaged)?;
    match password {
        Some(password) if sha1(&[&utf16(password), DIGEST_WORDS, data].concat()) != *digest => {
            Err(StoreError::StorePassword)
        }
        _ => Ok(entries),
    }
}

impl Entry<'_> {
    /// `None` for a trusted certificate.
    pub fn decrypt(&self, password: &str) -> Option<Result<KeyEntry, StoreError>> {
        let chain = self.chain.iter().map(|certificate| certificate.to_vec()).collect();
        Some(decrypt_key(self.encrypted_key?, password).map(|key| KeyEntry { key, chain }))
    }
}

/// The encrypted data is a salt, the key XORed with a chain of SHA-1 digests, and a digest of the plain key.
fn decrypt_key(encrypted_key_info: &[u8], password: &str) -> Result<Vec<u8>, StoreError> {
    let parts = encrypted_data(encrypted_key_info).and_then(|data| {
        let (salt, rest) = data.split_first_chunk::<SHA1_BYTES>()?;
        Some((salt, rest.split_last_chunk::<SHA1_BYTES>()?))
    });
    let (salt, (encrypted, digest)) = parts.ok_or_else(|| StoreError::Damaged("its key is incomplete".into()))?;
    let password = utf16(password);
    let with_password = |data: &[u8]| sha1(&[&password, data].concat());
    let blocks = std::iter::successors(Some(with_password(salt)), |block| Some(with_password(block)));
    let key: Vec<u8> = encrypted.iter().zip(blocks.flatten()).map(|(byte, mask)| byte ^ mask).collect();
    if with_password(&key) == *digest { Ok(key) } else { Err(StoreError::KeyPassword) }
}

/// The second field of PKCS #8's `EncryptedPrivateKeyInfo`. The first names the format's only algorithm.
fn encrypted_data(encrypted_key_info: &[u8]) -> Option<&[u8]> {
    Some(Vec::<AnyRef>::from_der(encrypted_key_info).ok()?.get(1)?.value())
}

fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

/// The bytes not yet read. Each method returns `None` where they do not hold what it expects.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn entries(mut self) -> Option<Vec<Entry<'a>>> {
        self.take(MAGIC.len())?;
        (self.number()? == VERSION).then_some(())?;
        let entries = (0..self.number()?).map(|_| self.entry()).collect();
        self.0.is_empty().then_some(entries)?
    }

    fn entry(&mut self) -> Option<Entry<'a>> {
        let tag = self.number()?;
        let _alias = self.name()?;
        let _created_at = self.take(size_of::<u64>())?;
        let (encrypted_key, certificates) = match tag {
            KEY_TAG => (Some(self.data()?), self.number()?),
            CERTIFICATE_TAG => (None, 1),
            _ => return None,
        };
        let chain = (0..certificates).map(|_| self.certificate()).collect::<Option<_>>()?;
        Some(Entry { encrypted_key, chain })
    }

    fn certificate(&mut self) -> Option<&'a [u8]> {
        let _type = self.name()?;
        self.data()
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        let length = self.0.try_get_u16().ok()?;
        self.take(length.into())
    }

    fn data(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.take(length as usize)
    }

    fn number(&mut self) -> Option<u32> {
        self.0.try_get_u32().ok()
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }
}
