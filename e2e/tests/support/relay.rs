//! A relay between the runner and real Kafka, which a test can make lie.
//!
//! It listens for each broker, where the lab's pods can reach it, and puts its own addresses in the answers that name brokers.

use std::{
    any::Any,
    collections::BTreeMap,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    ops::Range,
    sync::{Arc, Mutex},
    thread,
};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use crc_fast::CrcAlgorithm;
use integer_encoding::{VarInt, VarIntReader};
use kafka_protocol::{
    ResponseError,
    messages::{
        FetchRequest, FetchResponse, FindCoordinatorRequest, MetadataRequest, MetadataResponse, ProduceRequest,
        ProduceResponse, RequestHeader, ResponseHeader,
        fetch_response::PartitionData,
        produce_response::{PartitionProduceResponse, TopicProduceResponse},
    },
    protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes, decode_request_header_from_buffer},
};

use super::{brokers::host, kafka::Kafka};

/// A request on its way to a broker.
pub struct Call<'a> {
    header: RequestHeader,
    body: Bytes,
    broker: &'a mut TcpStream,
    /// The relay, and the broker's address. A request that goes straight to a broker has neither.
    route: Option<(&'a Arc<Relay>, &'a str)>,
}

impl Call<'_> {
    pub fn client(&self) -> &str {
        self.header.client_id.as_deref().unwrap_or_default()
    }

    pub fn version(&self) -> i16 {
        self.header.request_api_version
    }

    /// The broker's id, once any client has asked for metadata.
    pub fn broker_id(&self) -> Option<i32> {
        let (relay, address) = self.route?;
        relay.ids.lock().unwrap().get(address).copied()
    }

    /// Only the audit's reads of followers use this version.
    pub fn is_follower_read(&self) -> bool {
        self.header.request_api_key == FetchRequest::KEY && self.version() == 11
    }

    /// `None` if this is another kind of request.
    pub fn request<R: Request>(&self) -> Option<R> {
        (self.header.request_api_key == R::KEY).then(|| R::decode(&mut self.body.clone(), self.version()).unwrap())
    }

    /// If this is that kind of request, returns the frame of the answer that `answer` makes for it.
    pub fn answer<R: Request>(
        &mut self,
        answer: impl FnOnce(&mut Self, R) -> io::Result<R::Response>,
    ) -> Option<io::Result<Bytes>> {
        let version = self.header.request_api_version;
        let request = self.request::<R>()?;
        Some(answer(self, request).map(|response| {
            let (mut frame, header) =
                (BytesMut::new(), ResponseHeader::default().with_correlation_id(self.header.correlation_id));
            header.encode(&mut frame, R::Response::header_version(version)).unwrap();
            response.encode(&mut frame, version).unwrap();
            frame.freeze()
        }))
    }

    /// If this is a write, asks `answer` about each of its partitions as if it had come alone.
    pub fn answer_each_write(
        &mut self,
        mut answer: impl FnMut(&mut Self, ProduceRequest) -> io::Result<ProduceResponse>,
    ) -> Option<io::Result<Bytes>> {
        self.answer(|call, mut request: ProduceRequest| {
            let (mut whole, mut partitions) = (ProduceResponse::default(), Vec::new());
            for partition in std::mem::take(&mut request.topic_data[0].partition_data) {
                request.topic_data[0].partition_data = vec![partition];
                whole = answer(call, request.clone())?;
                partitions.append(&mut whole.responses[0].partition_responses);
            }
            whole.responses[0].partition_responses = partitions;
            Ok(whole)
        })
    }

    /// The broker's true answer.
    pub fn ask<R: Request<Response: Any>>(&mut self, request: &R) -> io::Result<R::Response> {
        let (version, mut frame) = (self.header.request_api_version, BytesMut::new());
        self.header.encode(&mut frame, R::header_version(version)).unwrap();
        request.encode(&mut frame, version).unwrap();
        write_frame(self.broker, &frame)?;
        let mut answer = read_frame(self.broker)?;
        ResponseHeader::decode(&mut answer, R::Response::header_version(version)).unwrap();
        let mut response = R::Response::decode(&mut answer, version).unwrap();
        if let Some((relay, _)) = self.route {
            relay.hide_new_leaders(&mut response);
        }
        Ok(response)
    }

    /// If this is a write to one of these partitions, holds it back for so long.
    pub fn delay_writes(&mut self, partitions: &[i32], delay: std::time::Duration) -> Option<io::Result<Bytes>> {
        self.answer(|call, request: ProduceRequest| {
            if partitions.contains(&request.topic_data[0].partition_data[0].index) {
                thread::sleep(delay);
            }
            call.ask(&request)
        })
    }

    /// If this is the write that first brings its partition to so many records, calls `action` before it responds.
    pub fn after_writing(&mut self, records: i64, action: impl FnOnce()) -> Option<io::Result<Bytes>> {
        self.answer(|call, request: ProduceRequest| {
            let response = call.ask(&request)?;
            if written_offsets(&request, &response).contains(&(records - 1)) {
                action();
            }
            Ok(response)
        })
    }

    /// If this asks for metadata, lets `edit` change the response.
    pub fn edit_metadata(&mut self, edit: impl FnOnce(&mut MetadataResponse)) -> Option<io::Result<Bytes>> {
        let (relay, _) = self.route?;
        self.answer(|call, request: MetadataRequest| {
            let mut response = call.ask(&request)?;
            for broker in &mut response.brokers {
                relay.ids.lock().unwrap().insert(format!("{}:{}", broker.host, broker.port), broker.node_id.0);
                relay.stand_in(&mut broker.host, &mut broker.port);
            }
            edit(&mut response);
            Ok(response)
        })
    }

    /// If this is a fetch, lets `edit` change what it returns for each partition.
    pub fn edit_partitions(&mut self, edit: impl Fn(&mut PartitionData)) -> Option<io::Result<Bytes>> {
        self.answer(|call, request: FetchRequest| {
            let mut response = call.ask(&request)?;
            response.responses.iter_mut().flat_map(|topic| &mut topic.partitions).for_each(edit);
            Ok(response)
        })
    }

    /// If this is a fetch, lets `edit` change the bytes of each batch. It is given the batch's offsets.
    pub fn edit_batch_bytes(&mut self, edit: impl Fn(Range<i64>, &mut [u8])) -> Option<io::Result<Bytes>> {
        self.edit_partitions(|partition| {
            let edited = whole_batches(partition.records.take().unwrap_or_default()).flat_map(|batch| {
                let mut bytes = batch.to_vec();
                edit(batch_offsets(&batch), &mut bytes);
                bytes
            });
            partition.records = Some(edited.collect());
        })
    }

    /// If this is a fetch, lets `edit` change the records of each batch. It is given their partition.
    pub fn edit_records(&mut self, edit: impl Fn(i32, &mut Vec<Record>)) -> Option<io::Result<Bytes>> {
        self.edit_partitions(|partition| {
            let number = partition.partition_index;
            partition.records =
                partition.records.take().map(|batches| edit_batches(batches, |records| edit(number, records)));
        })
    }
}

/// The batch for the first partition of a write.
pub fn first_batch(request: &ProduceRequest) -> &Bytes {
    request.topic_data[0].partition_data[0].records.as_ref().unwrap()
}

/// Where that batch was written. It is empty if the write was refused.
pub fn written_offsets(request: &ProduceRequest, response: &ProduceResponse) -> Range<i64> {
    let written = &response.responses[0].partition_responses[0];
    let size = if written.error_code == 0 { batch_size(first_batch(request)) } else { 0 };
    written.base_offset..written.base_offset + size as i64
}

/// The answer that turns away all of a write.
pub fn refusal(request: &ProduceRequest, error: ResponseError) -> ProduceResponse {
    let refused = |index| PartitionProduceResponse::default().with_index(index).with_error_code(error.code());
    let topic = &request.topic_data[0];
    let answer = TopicProduceResponse::default().with_name(topic.name.clone()).with_topic_id(topic.topic_id);
    let partitions = topic.partition_data.iter().map(|partition| refused(partition.index)).collect();
    ProduceResponse::default().with_responses(vec![answer.with_partition_responses(partitions)])
}

/// One request, straight to a broker.
pub fn ask<R: Request<Response: Any>>(broker: &str, version: i16, request: &R) -> R::Response {
    let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    Call { header, body: Bytes::new(), broker: &mut TcpStream::connect(broker).unwrap(), route: None }
        .ask(request)
        .unwrap()
}

type Lie = dyn Fn(&mut Call) -> Option<io::Result<Bytes>> + Send + Sync;

pub struct Relay {
    lie: Box<Lie>,
    /// For each broker's address, the port that stands in for it.
    ports: Mutex<BTreeMap<String, u16>>,
    /// For each broker's address, its id.
    ids: Mutex<BTreeMap<String, i32>>,
}

/// Starts a relay to the shared Kafka, and returns the start of a spec that goes through it. Requests that `lie` does
/// not answer pass unchanged.
pub fn start(lie: impl Fn(&mut Call) -> Option<io::Result<Bytes>> + Send + Sync + 'static) -> String {
    start_to(&Kafka::shared(), lie)
}

pub fn start_to(kafka: &Kafka, lie: impl Fn(&mut Call) -> Option<io::Result<Bytes>> + Send + Sync + 'static) -> String {
    let relay = Arc::new(Relay { lie: Box::new(lie), ports: Mutex::default(), ids: Mutex::default() });
    let servers: Vec<_> =
        kafka.servers.split(',').map(|broker| format!("{}:{}", host(), relay.port_for(broker.to_owned()))).collect();
    format!("cluster: {{bootstrapServers: '{}'}}", servers.join(","))
}

impl Relay {
    fn port_for(self: &Arc<Self>, broker: String) -> u16 {
        *self.ports.lock().unwrap().entry(broker.clone()).or_insert_with(|| {
            let (listener, relay) = (TcpListener::bind((host(), 0)).unwrap(), self.clone());
            let port = listener.local_addr().unwrap().port();
            thread::spawn(move || {
                for client in listener.incoming().flatten() {
                    let (relay, broker) = (relay.clone(), broker.clone());
                    thread::spawn(move || relay.serve(client, &broker));
                }
            });
            port
        })
    }

    fn stand_in(self: &Arc<Self>, host: &mut StrBytes, port: &mut i32) {
        if *port > 0 {
            *port = self.port_for(format!("{host}:{port}")).into();
            *host = super::brokers::host().into();
        }
    }

    /// A broker answers a connection's requests one at a time, so the relay can too.
    fn serve(self: &Arc<Self>, mut client: TcpStream, address: &str) -> io::Result<()> {
        let mut broker = TcpStream::connect(address)?;
        client.set_nodelay(true).and(broker.set_nodelay(true))?;
        loop {
            let frame = read_frame(&mut client)?;
            let mut body = frame.clone();
            let mut call = Call {
                header: decode_request_header_from_buffer(&mut body).unwrap(),
                body,
                broker: &mut broker,
                route: Some((self, address)),
            };
            let answer = (self.lie)(&mut call).or_else(|| self.hide_brokers(&mut call));
            let answer =
                answer.unwrap_or_else(|| write_frame(&mut broker, &frame).and_then(|()| read_frame(&mut broker)));
            write_frame(&mut client, &answer?)?;
        }
    }

    fn hide_brokers(self: &Arc<Self>, call: &mut Call) -> Option<io::Result<Bytes>> {
        let find_coordinator = |call: &mut Call, request: FindCoordinatorRequest| {
            let mut response = call.ask(&request)?;
            self.stand_in(&mut response.host, &mut response.port);
            response.coordinators.iter_mut().for_each(|found| self.stand_in(&mut found.host, &mut found.port));
            Ok(response)
        };
        call.edit_metadata(|_| {})
            .or_else(|| call.answer(find_coordinator))
            .or_else(|| call.answer(|call, request: ProduceRequest| call.ask(&request)))
            .or_else(|| call.answer(|call, request: FetchRequest| call.ask(&request)))
    }

    /// A broker that refuses a write or a fetch as not the leader names the leader's address (KIP-951). librdkafka would
    /// go there directly, past the relay. That happens when a broker is slow to take up a new topic.
    fn hide_new_leaders(self: &Arc<Self>, response: &mut dyn Any) {
        if let Some(ProduceResponse { node_endpoints, .. }) = response.downcast_mut() {
            node_endpoints.iter_mut().for_each(|leader| self.stand_in(&mut leader.host, &mut leader.port));
        }
        if let Some(FetchResponse { node_endpoints, .. }) = response.downcast_mut() {
            node_endpoints.iter_mut().for_each(|leader| self.stand_in(&mut leader.host, &mut leader.port));
        }
    }
}

fn read_frame(stream: &mut TcpStream) -> io::Result<Bytes> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame)?;
    Ok(frame.into())
}

fn write_frame(stream: &mut TcpStream, frame: &[u8]) -> io::Result<()> {
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}

#[derive(Clone, Debug)]
pub struct Record {
    pub offset: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
}

pub const BATCH_HEADER: usize = 61;
pub const CRC: Range<usize> = 17..21;
pub const PRODUCER_ID: Range<usize> = 43..51;
pub const BASE_SEQUENCE: Range<usize> = 53..57;

/// How many records a batch holds.
pub fn batch_size(batch: &[u8]) -> u64 {
    (&batch[BATCH_HEADER - 4..]).get_u32().into()
}

/// Of a stored batch that has not been compacted.
pub fn batch_offsets(batch: &[u8]) -> Range<i64> {
    let base = (&batch[..8]).get_i64();
    base..base + batch_size(batch) as i64
}

pub fn is_transactional(batch: &[u8]) -> bool {
    batch[22] & 0x10 != 0
}

/// A fetch may end with part of a batch, which is left out.
pub fn whole_batches(mut batches: Bytes) -> impl Iterator<Item = Bytes> {
    std::iter::from_fn(move || {
        let length = 12 + batches.get(8..12)?.get_u32() as usize;
        (batches.len() >= length).then(|| batches.split_to(length))
    })
}

/// Gives a batch the CRC-32C of its contents.
pub fn reseal(batch: &mut [u8]) {
    let crc = crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, &batch[CRC.end..]) as u32;
    batch[CRC].copy_from_slice(&crc.to_be_bytes());
}

/// Each batch keeps its header, so a reader moves past it whatever is left inside. Its CRC is valid.
fn edit_batches(batches: Bytes, edit: impl Fn(&mut Vec<Record>)) -> Bytes {
    let mut edited = BytesMut::new();
    for batch in whole_batches(batches) {
        let (base, is_control) = ((&batch[..]).get_i64(), batch[22] & 0x20 != 0);
        let mut rest = &batch[BATCH_HEADER..];
        let mut records: Vec<_> = (0..batch_size(&batch)).map(|_| decode(&mut rest, base)).collect();
        if !is_control {
            edit(&mut records);
        }
        let body: Vec<u8> = records.iter().flat_map(|record| encode(record, base)).collect();
        let start = edited.len();
        edited.put_i64(base);
        edited.put_u32((BATCH_HEADER - 12 + body.len()) as u32);
        edited.put_slice(&batch[12..BATCH_HEADER - 4]);
        edited.put_u32(records.len() as u32);
        edited.put_slice(&body);
        reseal(&mut edited[start..]);
    }
    edited.freeze()
}

fn decode(bytes: &mut &[u8], base: i64) -> Record {
    let number = |bytes: &mut &[u8]| bytes.read_varint::<i64>().unwrap();
    let field =
        |bytes: &mut &[u8]| usize::try_from(number(bytes)).ok().map(|length| bytes.copy_to_bytes(length).to_vec());
    let record = field(bytes).unwrap();
    let rest = &mut &record[1..];
    let (_timestamp, offset) = (number(rest), base + number(rest));
    Record { offset, key: field(rest), value: field(rest) }
}

fn encode(record: &Record, base: i64) -> Vec<u8> {
    let field = |bytes: Option<&[u8]>| {
        [&bytes.map_or(-1, |bytes| bytes.len() as i64).encode_var_vec(), bytes.unwrap_or_default()].concat()
    };
    let body = [
        vec![0, 0],
        (record.offset - base).encode_var_vec(),
        field(record.key.as_deref()),
        field(record.value.as_deref()),
        vec![0],
    ];
    field(Some(&body.concat()))
}
