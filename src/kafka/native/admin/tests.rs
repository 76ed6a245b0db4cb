//! The admin client against the embedded broker, and against scripted brokers for what a healthy Kafka never does.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use bytes::{Bytes, BytesMut};
use kafka_protocol::{
    ResponseError,
    messages::{
        api_versions_response::ApiVersion,
        create_topics_response::CreatableTopicResult,
        metadata_response::{MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic},
        offset_fetch_response::{OffsetFetchResponsePartition, OffsetFetchResponseTopic},
        *,
    },
    protocol::{Encodable, HeaderVersion, Request, decode_request_header_from_buffer},
};

use super::{NativeAdmin, topics::denied_operations};
use crate::{
    api::Reason,
    kafka::{
        auth::{Credentials, Sasl},
        clients::{Admin, ClientOptions, NewTopic},
        context::ClusterContext,
        librdkafka::{BatchProducer, EmbeddedBroker},
        native::metadata::topic_name,
        types::{COMMIT_METADATA, ErrorKind, OffsetSpec, Outgoing, Producer},
    },
    plan::{ClientProperties, acls::AclOperation},
};

/// Only a hang takes this long.
const TIMEOUT: Duration = Duration::from_secs(30);

fn cluster(servers: &str) -> ClusterContext {
    ClusterContext::new(Credentials { servers: servers.to_owned(), ..Credentials::default() })
}

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

struct Call {
    header: RequestHeader,
    body: Bytes,
}

impl Call {
    /// The encoded response, if the request is of this kind.
    fn respond<R: Request>(&self, respond: impl FnOnce(R) -> R::Response) -> Option<BytesMut> {
        if self.header.request_api_key != R::KEY {
            return None;
        }
        let version = self.header.request_api_version;
        let mut frame = BytesMut::new();
        let header = ResponseHeader::default().with_correlation_id(self.header.correlation_id);
        header.encode(&mut frame, R::Response::header_version(version)).unwrap();
        respond(R::decode(&mut self.body.clone(), version).unwrap()).encode(&mut frame, version).unwrap();
        Some(frame)
    }
}

/// Runs a broker that supports the versions of Kafka 1.1. It closes a connection if `script` has no response.
fn serve(listener: TcpListener, script: impl Fn(&Call) -> Option<BytesMut> + Send + Sync + 'static) {
    let script = Arc::new(script);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let script = script.clone();
            thread::spawn(move || serve_client(client, &*script));
        }
    });
}

fn serve_client(mut client: TcpStream, script: &dyn Fn(&Call) -> Option<BytesMut>) -> io::Result<()> {
    let newest = [
        (ApiKey::Metadata, 5),
        (ApiKey::OffsetFetch, 3),
        (ApiKey::FindCoordinator, 1),
        (ApiKey::SaslHandshake, 1),
        (ApiKey::CreateTopics, 2),
        (ApiKey::SaslAuthenticate, 0),
    ];
    let versions =
        newest.map(|(key, version)| ApiVersion::default().with_api_key(key as i16).with_max_version(version));
    loop {
        let mut length = [0; 4];
        client.read_exact(&mut length)?;
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        client.read_exact(&mut frame)?;
        let mut body = Bytes::from(frame);
        let call = Call { header: decode_request_header_from_buffer(&mut body).unwrap(), body };
        let response =
            call.respond(|_: ApiVersionsRequest| ApiVersionsResponse::default().with_api_keys(versions.to_vec()));
        let Some(response) = response.or_else(|| script(&call)) else { return Ok(()) };
        client.write_all(&[&(response.len() as u32).to_be_bytes(), &response[..]].concat())?;
    }
}

#[test]
fn it_describes_the_embedded_broker_and_creates_no_topic_by_asking_for_one() {
    let broker = EmbeddedBroker::start().unwrap();
    broker.create_topic("orders", 2).unwrap();
    let cluster = cluster(&broker.address());
    let mut admin = NativeAdmin::new(&cluster);
    assert_eq!(admin.check_connection().unwrap().brokers, 1);
    assert_eq!(admin.describe_topic("absent", TIMEOUT).unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(admin.offsets("absent", &[0], OffsetSpec::Earliest, TIMEOUT).unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(admin.topics(TIMEOUT).unwrap(), ["orders"]);
    let facts = admin.describe_topic("orders", TIMEOUT).unwrap();
    assert_eq!(facts.partitions.iter().map(|partition| partition.leader).collect::<Vec<_>>(), [Some(1), Some(1)]);
    assert_eq!(facts.denied, []);

    let mut producer =
        BatchProducer::new(&cluster, "orders", &ClientProperties::default(), &ClientOptions::default()).unwrap();
    assert_eq!(producer.send(1, 0, &[Outgoing { key: &[], value: Some(b"order") }; 3]), Ok(3));
    let mut acked = 0;
    let began = Instant::now();
    while acked < 3 && began.elapsed() < TIMEOUT {
        producer.poll(Duration::from_millis(100), &mut |delivery| acked += delivery.tokens.count());
    }
    assert_eq!(admin.offsets("orders", &[1, 0], OffsetSpec::HighWatermark, TIMEOUT), Ok(vec![3, 0]));
    assert_eq!(admin.offsets("orders", &[1, 0], OffsetSpec::Earliest, TIMEOUT), Ok(vec![0, 0]));
    assert!(admin.delete_group("billing", TIMEOUT).unwrap_err().text.contains("no version of DeleteGroups"));
}

#[test]
fn one_call_gets_past_dead_and_frozen_bootstrap_addresses() {
    let broker = EmbeddedBroker::start().unwrap();
    let (_listener, frozen) = listen();
    let (_, dead) = listen();
    // The order of the addresses is random.
    for _ in 0..5 {
        let mut admin = NativeAdmin::new(&cluster(&format!("{frozen},{dead},{}", broker.address())));
        assert_eq!(admin.brokers(Duration::from_secs(4)), Ok(vec![(1, broker.address())]));
    }
}

#[test]
fn a_call_to_a_frozen_broker_ends_at_its_timeout_and_not_at_the_connections() {
    let (_listener, frozen) = listen();
    let began = Instant::now();
    let error = NativeAdmin::new(&cluster(&frozen)).topics(Duration::from_millis(100)).unwrap_err();
    assert!(began.elapsed() < Duration::from_secs(3));
    assert_eq!(error.kind, ErrorKind::Transient);
    assert!(error.text.contains(&frozen), "{error}");
}

#[test]
fn requests_reach_the_controller_and_the_coordinator_of_an_old_cluster() {
    let (bootstrap, bootstrap_address) = listen();
    let (other, _) = listen();
    let other_port = i32::from(other.local_addr().unwrap().port());
    let respond_as_any_broker = move |call: &Call| {
        let metadata = |request: MetadataRequest| {
            assert!(!request.allow_auto_topic_creation);
            let broker = MetadataResponseBroker::default()
                .with_node_id(2.into())
                .with_host("127.0.0.1".into())
                .with_port(other_port);
            let partition = MetadataResponsePartition::default().with_leader_id((-1).into());
            let topic =
                MetadataResponseTopic::default().with_name(Some(topic_name("orders"))).with_partitions(vec![partition]);
            MetadataResponse::default().with_brokers(vec![broker]).with_controller_id(2.into()).with_topics(vec![topic])
        };
        let coordinator = |_: FindCoordinatorRequest| {
            FindCoordinatorResponse::default().with_host("127.0.0.1".into()).with_port(other_port)
        };
        call.respond(metadata).or_else(|| call.respond(coordinator))
    };
    serve(bootstrap, respond_as_any_broker);
    serve(other, move |call| {
        let create = |_: CreateTopicsRequest| {
            let refusal = CreatableTopicResult::default()
                .with_error_code(ResponseError::PolicyViolation.code())
                .with_error_message(Some("too few replicas".into()));
            CreateTopicsResponse::default().with_topics(vec![refusal])
        };
        let offsets = |request: OffsetFetchRequest| {
            if request.group_id.as_str() == "absent" {
                return OffsetFetchResponse::default().with_error_code(ResponseError::GroupIdNotFound.code());
            }
            let partitions = [COMMIT_METADATA, ""]
                .map(|metadata| OffsetFetchResponsePartition::default().with_metadata(Some(metadata.into())));
            OffsetFetchResponse::default()
                .with_topics(vec![OffsetFetchResponseTopic::default().with_partitions(partitions.to_vec())])
        };
        call.respond(create).or_else(|| call.respond(offsets)).or_else(|| respond_as_any_broker(call))
    });

    let admin = || NativeAdmin::new(&cluster(&bootstrap_address));
    let config = BTreeMap::new();
    let topic = NewTopic {
        name: "orders",
        partitions: 1,
        replication_factor: Some(1),
        config: &config,
        replicas: &[],
        validate_only: false,
    };
    let error = admin().create_topic(&topic, TIMEOUT).unwrap_err();
    assert_eq!((error.kind, error.text.as_str()), (ErrorKind::Rejected, "too few replicas"));
    let offsets = admin().group_offsets("billing", None, TIMEOUT).unwrap();
    assert_eq!(offsets.iter().map(|offset| offset.marked).collect::<Vec<_>>(), [true, false]);
    assert_eq!(admin().group_offsets("absent", None, TIMEOUT), Ok(Vec::new()));
    assert_eq!(admin().describe_topic("orders", TIMEOUT).unwrap().partitions[0].leader, None);
    let error = admin().offsets("orders", &[0], OffsetSpec::HighWatermark, TIMEOUT).unwrap_err();
    assert_eq!((error.kind, error.text.as_str()), (ErrorKind::Transient, "partition 0 has no leader"));
}

#[test]
fn the_preflight_accepts_a_broker_whose_first_response_is_late() {
    let (listener, address) = listen();
    let port = i32::from(listener.local_addr().unwrap().port());
    let is_first = AtomicBool::new(true);
    serve(listener, move |call| {
        if is_first.swap(false, Relaxed) {
            thread::sleep(TIMEOUT);
        }
        let broker = MetadataResponseBroker::default().with_host("127.0.0.1".into()).with_port(port);
        call.respond(|_: MetadataRequest| MetadataResponse::default().with_brokers(vec![broker]))
    });
    assert_eq!(NativeAdmin::new(&cluster(&address)).check_connection().unwrap().brokers, 1);
}

#[test]
fn a_refused_login_is_explained_without_the_password() {
    const PASSWORD: &str = "made-up-password";
    let admin_for = |handshake_code: i16| {
        let (listener, servers) = listen();
        serve(listener, move |call| {
            let handshake = |_: SaslHandshakeRequest| SaslHandshakeResponse::default().with_error_code(handshake_code);
            let authenticate = |request: SaslAuthenticateRequest| {
                let echo = String::from_utf8_lossy(&request.auth_bytes).replace('\0', " ");
                SaslAuthenticateResponse::default()
                    .with_error_code(ResponseError::SaslAuthenticationFailed.code())
                    .with_error_message(Some(echo.into()))
            };
            call.respond(handshake).or_else(|| call.respond(authenticate))
        });
        let sasl = Sasl::Password { mechanism: "PLAIN", username: "alice".into(), password: PASSWORD.into() };
        let cluster = ClusterContext::new(Credentials { servers, tls: None, sasl: Some(sasl) });
        (NativeAdmin::new(&cluster), cluster)
    };

    let (mut admin, cluster) = admin_for(0);
    let error = admin.topics(TIMEOUT).unwrap_err();
    let cause = admin.check_connection().unwrap_err();
    assert_eq!(cause.reason, Reason::AuthenticationFailed);
    for message in [error.text, cause.message, cluster.latest_error().unwrap()] {
        assert!(message.contains("alice ***") && !message.contains(PASSWORD), "{message}");
    }

    let (mut admin, _) = admin_for(ResponseError::IllegalSaslState.code());
    assert!(admin.topics(TIMEOUT).is_err());
    assert!(admin.check_connection().unwrap_err().message.contains("remove sasl"));
}

#[test]
fn only_a_broker_that_reports_authorized_operations_denies_any() {
    const READ: i32 = 1 << 3;
    const WRITE: i32 = 1 << 4;
    const DESCRIBE: i32 = 1 << 8;
    assert_eq!(denied_operations(DESCRIBE), [AclOperation::Read, AclOperation::Write]);
    assert_eq!(denied_operations(DESCRIBE | READ), [AclOperation::Write]);
    for authorized in [DESCRIBE | READ | WRITE, i32::MIN, 0] {
        assert_eq!(denied_operations(authorized), []);
    }
}
