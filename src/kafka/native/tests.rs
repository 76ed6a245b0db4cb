//! The batch codec against `kafka-protocol`'s, damaged frames, and the producer's queue against a model of a broker.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use bytes::{Bytes, BytesMut};
use fastrand::Rng;
use kafka_protocol::{
    ResponseError,
    messages::{
        ApiVersionsRequest, FetchRequest, FetchResponse, MetadataRequest, ProduceRequest, ResponseHeader,
        fetch_response::{AbortedTransaction, FetchableTopicResponse, PartitionData},
    },
    protocol::Encodable,
    records::{self, Compression, RecordBatchDecoder, RecordBatchEncoder, RecordEncodeOptions, TimestampType},
};

use super::{
    batch::{self, Headers, ProducerIdAndSequence},
    codec::{CODECS, Codec, Compressor, Decompressor},
    connection::{FrameReader, decode},
    cursor::Cursor,
    queue::{BatchLimits, Queue},
};
use crate::kafka::types::Outgoing;

const THEIR_CODECS: [Compression; 5] =
    [Compression::None, Compression::Gzip, Compression::Snappy, Compression::Lz4, Compression::Zstd];

fn pairs() -> BTreeMap<String, String> {
    [("a".into(), "1".into()), ("trace".into(), String::new())].into()
}

/// Records as `kafka-protocol` has them, of sizes around each length of a varint.
fn records(random: &mut Rng, first: i64, count: i64) -> Vec<records::Record> {
    let bytes = |random: &mut Rng| {
        let length = random.choice([1, 2, 63, 64, 100, 8_191, 8_192]).unwrap();
        random.bool().then(|| std::iter::repeat_with(|| random.u8(..4)).take(length).collect::<Bytes>())
    };
    let record = |offset| records::Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: -1,
        producer_id: 7,
        producer_epoch: 2,
        timestamp_type: TimestampType::Creation,
        offset,
        sequence: 40 + (offset - first) as i32,
        timestamp: 1_000,
        key: bytes(random),
        value: bytes(random),
        headers: pairs().into_iter().map(|(name, value)| (name.into(), Some(value.into()))).collect(),
    };
    (first..first + count).map(record).collect()
}

fn encoded(batches: &[Vec<records::Record>], compression: Compression) -> PartitionData {
    let mut bytes = BytesMut::new();
    for batch in batches {
        RecordBatchEncoder::encode(&mut bytes, batch, &RecordEncodeOptions { version: 2, compression }).unwrap();
    }
    PartitionData::default().with_records(Some(bytes.freeze()))
}

type Seen = (i64, Vec<u8>, Option<Vec<u8>>, bool);

fn read(from: i64, data: &PartitionData) -> (Vec<Seen>, i64) {
    let mut cursor = Cursor { offset: from, epoch: -1 };
    let mut seen = Vec::new();
    let read =
        cursor.read(data, batch::Crc::Check, &mut Decompressor::default(), &Headers::new(&pairs()), &mut |records| {
            seen.extend(
                records.iter().map(|record| {
                    (record.offset, record.key.to_vec(), record.value.map(<[u8]>::to_vec), record.stripped)
                }),
            );
        });
    assert!(read.is_err() || Cursor { offset: from, epoch: -1 }.after(data).offset == cursor.offset);
    (seen, cursor.offset)
}

#[test]
fn what_we_write_is_what_kafka_protocol_reads() {
    for seed in 0..50 {
        let mut random = Rng::with_seed(seed);
        let (_, codec) = CODECS[seed as usize % 5];
        let mut body = Vec::new();
        let count = random.i64(1..70);
        let theirs = records(&mut random, 0, count);
        for (index, record) in (0..).zip(&theirs) {
            batch::put_record(
                &mut body,
                index,
                &Outgoing { key: record.key.as_deref().unwrap_or_default(), value: record.value.as_deref() },
                &Headers::new(&pairs()),
            );
        }
        let body = Compressor::new(codec).compress(&body);
        let mut bytes = Vec::new();
        batch::put_header(
            &mut bytes,
            &body,
            codec,
            count as u64,
            1_000,
            ProducerIdAndSequence { producer_id: 7, epoch: 2, sequence: 40 },
        );
        bytes.extend(body);
        assert!(RecordBatchDecoder::decode(&mut Bytes::from(bytes.clone())).unwrap().records == theirs, "seed {seed}");
        assert!(codec != Codec::None || encoded(&[theirs], Compression::None).records.unwrap() == bytes);
    }
}

#[test]
fn what_kafka_protocol_writes_is_what_we_read_from_any_offset_and_up_to_a_partial_batch() {
    for seed in 0..50 {
        let mut random = Rng::with_seed(seed);
        let mut batches = [100, 120, 140].map(|first| records(&mut random, first, 20));
        batches[0][19].headers.shift_remove_index(0);
        batches[1][0].headers.insert("added".into(), None);
        let mut data = encoded(&batches, THEIR_CODECS[seed as usize % 5]);
        let from = random.i64(100..120);
        let bytes = data.records.as_mut().unwrap();
        bytes.truncate(bytes.len() - random.usize(1..70));
        let seen = |record: &records::Record| {
            (
                record.offset,
                record.key.as_deref().unwrap_or_default().to_vec(),
                record.value.as_deref().map(<[u8]>::to_vec),
                record.offset == 119,
            )
        };
        let expected: Vec<_> = batches[..2].iter().flatten().filter(|record| record.offset >= from).map(seen).collect();
        assert!(read(from, &data) == (expected, 140), "seed {seed}");
    }
}

#[test]
fn control_batches_and_aborted_transactions_are_skipped() {
    // Producer 1 aborts and then commits, around a commit of producer 2.
    let shapes = [(1, false), (2, false), (1, false), (1, true), (2, true), (1, false), (1, true)];
    let batch = |(offset, (producer_id, control))| {
        vec![records::Record {
            producer_id,
            control,
            transactional: true,
            ..records(&mut Rng::with_seed(1), offset, 1).remove(0)
        }]
    };
    let data = encoded(&(0..).zip(shapes).map(batch).collect::<Vec<_>>(), Compression::None);
    let offsets = |data: &PartitionData| read(0, data).0.iter().map(|record| record.0).collect::<Vec<_>>();
    assert_eq!((offsets(&data), read(0, &data).1), (vec![0, 1, 2, 5], 7));
    assert_eq!(
        offsets(&data.with_aborted_transactions(Some(vec![AbortedTransaction::default().with_producer_id(1.into())]))),
        [1, 5]
    );
}

/// Damages valid frames, and decodes them as each kind of response. Returns how many records came through.
fn fuzz(seed: u64) -> usize {
    let mut random = Rng::with_seed(seed);
    let data = encoded(&[records(&mut random, 0, 2), records(&mut random, 2, 1)], THEIR_CODECS[seed as usize % 5]);
    let mut frame = BytesMut::zeroed(4);
    ResponseHeader::default().encode(&mut frame, 1).unwrap();
    FetchResponse::default()
        .with_responses(vec![FetchableTopicResponse::default().with_partitions(vec![data])])
        .encode(&mut frame, 12)
        .unwrap();
    let length = frame.len();
    let mut records = 0;
    frame[..4].copy_from_slice(&(length as u32 - 4).to_be_bytes());
    for _ in 0..200 {
        let mut damaged = frame.to_vec();
        for _ in 0..random.u8(1..4) {
            let reach = random.choice([160.min(length), length]).unwrap();
            let at = random.usize(..reach);
            let byte = random.u8(..);
            let byte = random.choice([0, 0x7f, 0xff, byte]).unwrap();
            damaged[at..(at + random.usize(1..6)).min(length)].fill(byte);
        }
        damaged.truncate(random.usize(..8 * length));
        let Ok(Some(frame)) = FrameReader::default().read(&mut damaged.as_slice()) else { continue };
        _ = (
            decode::<ProduceRequest>(frame.clone(), 0, 8),
            decode::<MetadataRequest>(frame.clone(), 0, 12),
            decode::<ApiVersionsRequest>(frame.clone(), 0, 0),
        );
        let topics = decode::<FetchRequest>(frame, 0, 12).into_iter().flat_map(|response| response.responses);
        records += topics.flat_map(|topic| topic.partitions).map(|data| read(0, &data).0.len()).sum::<usize>();
    }
    records
}

#[test]
fn damaged_truncated_and_oversized_frames_cause_no_panic() {
    assert!((0..20).map(fuzz).sum::<usize>() > 0);
    assert!(FrameReader::default().read(&mut [0x7f_u8; 8].as_slice()).unwrap_err().to_string().contains("limit"));
    let bomb = zstd::bulk::compress(&vec![0; 1 << 20], 1).unwrap().repeat(257);
    assert!(Decompressor::default().decompress(Codec::Zstd, &bomb).unwrap_err().to_string().contains("limit"));
}

#[test]
#[ignore = "takes ten minutes: `make fuzz`"]
fn fuzzing_causes_no_panic_and_little_memory() {
    let began = Instant::now();
    let frames = 200 * (0..).take_while(|_| began.elapsed() < Duration::from_secs(600)).map(fuzz).count();
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak: u64 = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    println!("{frames} frames, at most {} MiB", peak >> 10);
    assert!(peak >> 10 < 600);
}

/// Kafka's rules for one producer's batches in one partition.
#[derive(Default)]
struct Log {
    tokens: Vec<u64>,
    recent: VecDeque<ProducerIdAndSequence>,
}

impl Log {
    fn append(&mut self, token: u64, id: ProducerIdAndSequence) -> Option<ResponseError> {
        match self.recent.back() {
            _ if self.recent.contains(&id) => return None,
            Some(last) if id.sequence != if id.epoch == last.epoch { last.sequence + 1 } else { 0 } => {
                return Some(ResponseError::OutOfOrderSequenceNumber);
            }
            _ => {}
        }
        self.recent.retain(|earlier| earlier.epoch == id.epoch && earlier.sequence > id.sequence - 5);
        self.recent.push_back(id);
        self.tokens.push(token);
        None
    }
}

#[test]
fn whatever_fails_or_expires_each_acknowledged_batch_is_in_the_log_once_and_in_order() {
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let mut queue = Queue::default();
        let mut log = Log::default();
        let now = Instant::now();
        let records = [Outgoing { key: &[], value: None }; 60];
        queue.append(
            0,
            &records,
            &Headers::new(&pairs()),
            BatchLimits { bytes: 1_000, records: 1 },
            now,
            &mut Vec::new(),
        );
        let mut responses = VecDeque::new();
        let mut acked = Vec::new();
        let mut expired = 0;
        while queue.oldest().is_some() {
            if responses.len() < 5 && random.u8(..4) > 0 && queue.next_to_send(1, true, now).is_some() {
                let (batch, id) = queue.mark_sent(1, Some(7));
                responses.push_back(match random.u8(..8) {
                    0 => Some(ResponseError::NotLeaderOrFollower),
                    1 | 2 => log.append(batch.tokens.start, id).or(Some(ResponseError::RequestTimedOut)),
                    _ => log.append(batch.tokens.start, id),
                });
            } else if random.u8(..30) == 0 {
                expired += queue.remove_oldest().iter().len();
            } else if let Some(response) = responses.pop_front() {
                acked.extend(queue.complete(response, |_| true).map(|batch| batch.tokens.start));
            }
        }
        assert!(log.tokens.is_sorted_by(|a, b| a < b), "seed {seed}: {:?}", log.tokens);
        assert!(acked.len() + expired == 60 && acked.iter().all(|token| log.tokens.contains(token)), "seed {seed}");
    }
}
