//! Reads stores that `keytool` made, with `tests/stores/make.sh`.

use openssl::x509::X509;

use super::{StoreError, identities, trusted_certificates};

const PASSWORD: Option<&str> = Some("store-pass");
const JKS_PASSWORD: Option<&str> = Some("störe-pass");
const KEY_PASSWORD: Option<&str> = Some("key-pass");

fn store(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/stores/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn names(certificates: &[X509]) -> Vec<String> {
    let name = |certificate: &X509| certificate.subject_name().entries().next().unwrap().data().as_slice().to_vec();
    certificates.iter().map(|certificate| String::from_utf8(name(certificate)).unwrap()).collect()
}

#[test]
fn a_truststore_gives_what_java_would_trust() {
    for (name, password, expected) in [
        ("trust.jks", PASSWORD, &["ca", "other"][..]),
        ("trust.jks", None, &["ca", "other"]),
        ("trust.p12", PASSWORD, &["ca", "other"]),
        ("trust-java8.p12", PASSWORD, &["ca", "other"]),
        ("trust-no-password.p12", None, &["ca", "other"]),
        // The issuer in a key's chain is not trusted.
        ("client.jks", JKS_PASSWORD, &["client", "other"]),
        ("client.p12", PASSWORD, &["client"]),
    ] {
        let mut trusted = names(&trusted_certificates(&store(name), password).unwrap());
        trusted.sort();
        assert_eq!(trusted, expected, "{name}");
    }
}

#[test]
fn a_keystore_gives_its_key_with_the_whole_chain() {
    for (name, password, key_password) in [
        ("client.jks", JKS_PASSWORD, KEY_PASSWORD),
        ("client.p12", PASSWORD, None),
        ("client-java8.p12", PASSWORD, None),
    ] {
        let identities = identities(&store(name), password, key_password).unwrap();
        let chains: Vec<_> = identities.iter().map(|identity| names(&identity.chain)).collect();
        assert_eq!(chains, [["client", "ca"]], "{name}");
    }
}

#[test]
fn an_error_tells_the_stores_password_from_the_keys() {
    for (name, password, key_password, expected) in [
        ("client.jks", PASSWORD, KEY_PASSWORD, StoreError::StorePassword),
        ("client.jks", JKS_PASSWORD, PASSWORD, StoreError::KeyPassword),
        ("client.jks", JKS_PASSWORD, None, StoreError::KeyPassword),
        ("client.jks", None, None, StoreError::StorePassword),
        ("client.p12", KEY_PASSWORD, None, StoreError::StorePassword),
        ("client-java8.p12", None, None, StoreError::StorePassword),
        ("trust.jks", PASSWORD, None, StoreError::Unusable("holds no private key, so it may be a truststore")),
    ] {
        assert_eq!(identities(&store(name), password, key_password).err(), Some(expected), "{name}");
    }
    let jceks = trusted_certificates(&store("trust.jceks"), PASSWORD);
    assert!(matches!(jceks, Err(StoreError::Unusable(problem)) if problem.contains("JCEKS")));
}

#[test]
fn a_damaged_store_is_refused_and_never_panics() {
    for (name, password) in [("client.jks", JKS_PASSWORD), ("client.p12", PASSWORD)] {
        let whole = store(name);
        for length in 0..whole.len() {
            let error = identities(&whole[..length], password, KEY_PASSWORD).err();
            assert!(matches!(error, Some(StoreError::Damaged(_) | StoreError::Unusable(_))), "{name}: {length}");
        }
    }
    let whole = store("client.jks");
    for index in 0..whole.len() {
        let mut changed = whole.clone();
        changed[index] ^= 0xff;
        assert!(identities(&changed, JKS_PASSWORD, KEY_PASSWORD).is_err(), "{index}");
        // Without the store's password nothing checks the digest, so the damage reaches the rest of the reader.
        if index < 200 {
            _ = identities(&changed, None, KEY_PASSWORD);
        }
    }
}
