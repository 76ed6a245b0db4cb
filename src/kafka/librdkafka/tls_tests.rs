//! librdkafka and our own sockets must accept the same servers, and present the same certificate to them.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use openssl::{
    asn1::Asn1Time,
    ec::{EcGroup, EcKey},
    hash::MessageDigest,
    nid::Nid,
    pkey::{PKey, Private},
    ssl::{SslAcceptor, SslMethod, SslVerifyMode},
    x509::{
        X509, X509NameBuilder,
        extension::{BasicConstraints, SubjectAlternativeName},
    },
};
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use rdkafka::types::RDKafkaType;

use super::{config::client_config, handle::Handle};
use crate::{
    kafka::{auth::Credentials, clients::ClientOptions, context::ClusterContext},
    plan::{
        ClientProperties, Connection,
        connection::{Identity, Password, Source, Store, Tls, Trust, Verification},
    },
};

const DAY_SECONDS: i64 = 86_400;

struct Issued {
    certificate: X509,
    key: PKey<Private>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Authority,
    ExpiredAuthority,
    Leaf,
    ExpiredLeaf,
    LeafOfAnotherHost,
}

/// Self-signed without an issuer.
fn issue(name: &str, kind: Kind, issuer: Option<&Issued>) -> Issued {
    let group = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&group).unwrap()).unwrap();
    let mut subject = X509NameBuilder::new().unwrap();
    subject.append_entry_by_text("CN", name).unwrap();
    let subject = subject.build();
    let in_days = |days| Asn1Time::from_unix(jiff::Timestamp::now().as_second() + days * DAY_SECONDS).unwrap();
    let is_expired = matches!(kind, Kind::ExpiredAuthority | Kind::ExpiredLeaf);

    let mut builder = X509::builder().unwrap();
    builder.set_version(2).unwrap();
    builder.set_subject_name(&subject).unwrap();
    builder.set_issuer_name(issuer.map_or(&subject, |issuer| issuer.certificate.subject_name())).unwrap();
    builder.set_pubkey(&key).unwrap();
    builder.set_not_before(&in_days(-2)).unwrap();
    builder.set_not_after(&in_days(if is_expired { -1 } else { 1 })).unwrap();
    let extension = if matches!(kind, Kind::Authority | Kind::ExpiredAuthority) {
        BasicConstraints::new().ca().build()
    } else {
        let address = if kind == Kind::LeafOfAnotherHost { "127.0.0.2" } else { "127.0.0.1" };
        SubjectAlternativeName::new().ip(address).build(&builder.x509v3_context(None, None))
    };
    builder.append_extension(extension.unwrap()).unwrap();
    builder.sign(issuer.map_or(&key, |issuer| &issuer.key), MessageDigest::sha256()).unwrap();
    Issued { certificate: builder.build(), key }
}

fn trusting(trusted: &Issued) -> Tls {
    let pem = String::from_utf8(trusted.certificate.to_pem().unwrap()).unwrap();
    Tls { trust: Trust { pem: vec![Source::Text(pem)], store: None }, ..Tls::default() }
}

/// What a server saw of one connection.
#[derive(Clone, Debug, PartialEq)]
enum Seen {
    NoRequest,
    Request { client: Option<X509> },
}

/// Connects first with our own socket, as the preflight does, and then with librdkafka. Also returns our own error.
/// With `client_issuer`, the server asks for a certificate from that issuer, and does not require one.
fn connect_both(chain: &[&Issued], client_issuer: Option<&Issued>, tls: Tls) -> ([Seen; 2], String) {
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
    acceptor.set_certificate(&chain[0].certificate).unwrap();
    acceptor.set_private_key(&chain[0].key).unwrap();
    chain[1..].iter().for_each(|issuer| acceptor.add_extra_chain_cert(issuer.certificate.clone()).unwrap());
    if let Some(issuer) = client_issuer {
        acceptor.set_verify(SslVerifyMode::PEER);
        acceptor.add_client_ca(&issuer.certificate).unwrap();
        acceptor.cert_store_mut().add_cert(issuer.certificate.clone()).unwrap();
    }
    let acceptor = acceptor.build();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let connection = Connection { servers: address.clone(), tls: Some(tls), ..Connection::default() };
    let credentials = Credentials::load(&connection, None).unwrap();

    let server = thread::spawn(move || {
        [(); 2].map(|()| {
            let Ok(mut stream) = acceptor.accept(listener.accept().unwrap().0) else { return Seen::NoRequest };
            match stream.read_exact(&mut [0]) {
                Ok(()) => Seen::Request { client: stream.ssl().peer_certificate() },
                Err(_) => Seen::NoRequest,
            }
        })
    });
    let mut ours = credentials.tls.as_ref().unwrap().handshake(&address, TcpStream::connect(&address).unwrap());
    let error = match &mut ours {
        Ok(stream) => stream.write_all(&[0]).err().map(|error| error.to_string()),
        Err(error) => Some(error.to_string()),
    };
    let (cluster, options) = (ClusterContext::new(credentials), ClientOptions::default());
    let config =
        client_config(&cluster, &[("enable.sparse.connections", "false")], &ClientProperties::default(), &options);
    let _librdkafka = Handle::new(&cluster, RDKafkaType::RD_KAFKA_PRODUCER, config, &options).unwrap();
    (server.join().unwrap(), error.unwrap_or_default())
}

const ANONYMOUS: Seen = Seen::Request { client: None };

#[test]
fn any_certificate_of_the_chain_can_be_the_trusted_one() {
    let root = issue("root", Kind::Authority, None);
    let issuing = issue("issuing", Kind::Authority, Some(&root));
    let broker = issue("broker", Kind::Leaf, Some(&issuing));
    let whole = [&broker, &issuing, &root];
    for (sent, trusted) in
        [(3, &root), (2, &root), (3, &issuing), (2, &issuing), (1, &issuing), (3, &broker), (1, &broker)]
    {
        let (seen, error) = connect_both(&whole[..sent], None, trusting(trusted));
        assert_eq!(seen, [ANONYMOUS; 2], "{sent} sent, {:?} trusted: {error}", trusted.certificate.subject_name());
    }
}

#[test]
fn an_unrelated_expired_or_misnamed_certificate_is_refused_in_openssls_words() {
    let root = issue("root", Kind::Authority, None);
    let issuing = issue("issuing", Kind::Authority, Some(&root));
    let [broker, expired, misnamed] =
        [Kind::Leaf, Kind::ExpiredLeaf, Kind::LeafOfAnotherHost].map(|kind| issue("broker", kind, Some(&issuing)));
    let sibling = issue("sibling", Kind::Authority, Some(&root));
    let namesake = issue("issuing", Kind::Authority, Some(&root));
    let forged = issue("broker", Kind::Leaf, Some(&namesake));
    let signed_by_a_leaf = issue("another", Kind::Leaf, Some(&broker));
    let old_issuing = issue("old", Kind::ExpiredAuthority, Some(&root));
    let from_old = issue("broker", Kind::Leaf, Some(&old_issuing));
    for (chain, trusted, words) in [
        ([&broker, &issuing], &sibling, "unable to get local issuer"),
        ([&broker, &issuing], &misnamed, "unable to get local issuer"),
        ([&forged, &issuing], &issuing, "signature failure"),
        ([&signed_by_a_leaf, &broker], &broker, "invalid CA"),
        ([&expired, &issuing], &issuing, "expired"),
        ([&expired, &issuing], &expired, "expired"),
        ([&from_old, &old_issuing], &old_issuing, "expired"),
        ([&misnamed, &issuing], &issuing, "IP address mismatch"),
        ([&misnamed, &issuing], &misnamed, "IP address mismatch"),
    ] {
        let (seen, error) = connect_both(&chain, None, trusting(trusted));
        assert_eq!(seen, [Seen::NoRequest, Seen::NoRequest], "{words}");
        assert!(error.contains(words), "{words}: {error}");
    }
}

#[test]
fn only_the_checks_that_are_switched_off_are_skipped() {
    let [root, stranger] = ["root", "stranger"].map(|name| issue(name, Kind::Authority, None));
    let misnamed = issue("broker", Kind::LeafOfAnotherHost, Some(&root));
    for (trusted, verification, expected) in [
        (&root, Verification::Chain, ANONYMOUS),
        (&stranger, Verification::Chain, Seen::NoRequest),
        (&stranger, Verification::Nothing, ANONYMOUS),
    ] {
        let (seen, _) = connect_both(&[&misnamed], None, Tls { verification, ..trusting(trusted) });
        assert_eq!(seen, [expected.clone(), expected], "{verification:?}");
    }
}

#[test]
fn of_several_keys_the_one_from_the_servers_issuer_is_presented() {
    let [root, first, second, third] = ["root", "a", "b", "c"].map(|name| issue(name, Kind::Authority, None));
    let broker = issue("broker", Kind::Leaf, Some(&root));
    let clients = [&first, &second].map(|issuer| issue("client", Kind::Leaf, Some(issuer)));
    let mut keystore = KeyStore::new();
    for (alias, client) in ["1", "2"].into_iter().zip(&clients) {
        let key = PrivateKey::from_der(&client.key.private_key_to_pkcs8().unwrap()).unwrap();
        let chain = [Certificate::from_der(&client.certificate.to_der().unwrap()).unwrap()];
        keystore.add_entry(alias, KeyStoreEntry::PrivateKeyChain(PrivateKeyChain::new(alias, key, chain)));
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&keystore.writer("").encryption_iterations(1).mac_iterations(1).write().unwrap()).unwrap();
    let store =
        Store { field: "keystore".into(), source: Source::File(file.path().into()), password: Password::default() };

    for (issuer, expected) in [(&first, Some(&clients[0])), (&second, Some(&clients[1])), (&third, None)] {
        let tls = Tls { identity: Some(Identity::Store(store.clone())), ..trusting(&root) };
        let expected = Seen::Request { client: expected.map(|client| client.certificate.clone()) };
        assert_eq!(connect_both(&[&broker], Some(issuer), tls).0, [expected.clone(), expected]);
    }
}
