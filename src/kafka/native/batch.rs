//! Kafka's record batch, written and read in place. Nothing is allocated for a record.

use std::{collections::BTreeMap, io};

use bytes::{Buf, BufMut};
use crc_fast::{CrcAlgorithm, Digest};

use super::{
    codec::{CODECS, Codec},
    errors::malformed,
};
use crate::kafka::types::{Outgoing, Record};

pub const HEADER_BYTES: usize = 61;
/// The base offset and the length field, which the length does not count.
const PREFIX_BYTES: usize = 12;
/// The CRC covers everything after this field.
const CHECKSUM: std::ops::Range<usize> = 17..21;
const MAGIC_AT: usize = 16;
const MAGIC: u8 = 2;
const TRANSACTIONAL: u16 = 0x10;
const CONTROL: u16 = 0x20;
/// Below this size, the processor's own prefetching keeps ahead of the decoding.
const PRELOAD_RECORD_BYTES: f32 = 256.0;
/// The most bytes that a record takes besides its key, value and headers.
pub const MAX_RECORD_OVERHEAD: usize = 24;

#[inline(always)]
fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

/// A varint's bytes in little-endian order, and their number. Eight bytes hold any length or index in a batch.
#[inline(always)]
fn to_varint(number: i64) -> (u64, usize) {
    match zigzag(number) {
        raw @ ..0x80 => (raw, 1),
        raw @ ..0x4000 => (raw & 0x7f | 0x80 | raw >> 7 << 8, 2),
        raw => {
            let more = raw.ilog2() as usize / 7;
            let byte = |index: usize| (raw >> (7 * index) & 0x7f | u64::from(index < more) << 7) << (8 * index);
            ((0..=more).map(byte).sum(), more + 1)
        }
    }
}

/// Appends a varint with one store, which is much faster than one store for each byte.
#[inline(always)]
fn put_varint(into: &mut Vec<u8>, (bytes, count): (u64, usize)) {
    let end = into.len() + count;
    into.extend_from_slice(&bytes.to_le_bytes());
    into.truncate(end);
}

/// Reads a varint and leaves it in zigzag form: twice the number, or odd if the number is negative.
#[inline(always)]
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let (raw, rest) = match **bytes {
        [only @ ..0x80, ref rest @ ..] => (u64::from(only), rest),
        [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
        [low, middle, high @ ..0x80, ref rest @ ..] => {
            (u64::from(low & 0x7f) | u64::from(middle & 0x7f) << 7 | u64::from(high) << 14, rest)
        }
        _ => long_varint(bytes)?,
    };
    *bytes = rest;
    Some(raw)
}

#[cold]
fn long_varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (varint, rest) = bytes.split_at(1 + bytes.iter().take(10).position(|&byte| byte < 0x80)?);
    Some((varint.iter().rfold(0, |raw, &byte| raw << 7 | u64::from(byte & 0x7f)), rest))
}

/// Reads a length and that many bytes. The inner `None` is Kafka's null, which has a negative length.
#[inline(always)]
fn field<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let length = varint(bytes)?;
    if length % 2 == 1 {
        return Some(None);
    }
    let (field, rest) = bytes.split_at_checked(usize::try_from(length / 2).ok()?)?;
    *bytes = rest;
    Some(Some(field))
}

/// The headers that each of a run's records has, and their encoding.
pub struct Headers {
    pairs: BTreeMap<String, String>,
    pub encoded: Vec<u8>,
}

impl Headers {
    pub fn new(pairs: &BTreeMap<String, String>) -> Self {
        let mut encoded = Vec::new();
        put_varint(&mut encoded, to_varint(pairs.len() as i64));
        for text in pairs.iter().flat_map(|(name, value)| [name, value]) {
            put_varint(&mut encoded, to_varint(text.len() as i64));
            encoded.extend(text.as_bytes());
        }
        Self { pairs: pairs.clone(), encoded }
    }

    /// Extra headers are allowed, since tracing may add some on the way.
    #[inline(always)]
    fn are_in(&self, found: &[u8]) -> bool {
        self.pairs.is_empty() || found == self.encoded || self.are_among(found)
    }

    #[cold]
    fn are_among(&self, found: &[u8]) -> bool {
        let has = |(name, value): (&String, &String)| {
            let mut rest = found;
            varint(&mut rest);
            let pairs = std::iter::from_fn(|| Some((field(&mut rest)??, field(&mut rest)?)));
            pairs
                .filter(|pair| pair.0 == name.as_bytes())
                .last()
                .is_some_and(|pair| pair.1.unwrap_or_default() == value.as_bytes())
        };
        self.pairs.iter().all(has)
    }
}

/// Appends the record with this index in its batch. Every record has the batch's timestamp.
#[inline]
pub fn put_record(body: &mut Vec<u8>, index: u64, &Outgoing { key, value }: &Outgoing, headers: &Headers) {
    let key_length = if key.is_empty() { -1 } else { key.len() as i64 };
    let key_length = to_varint(key_length);
    let value_length = to_varint(value.map_or(-1, |value| value.len() as i64));
    let value = value.unwrap_or_default();
    let index = to_varint(index as i64);
    let overhead = 2 + index.1 + key_length.1 + value_length.1;
    let length = to_varint((overhead + key.len() + value.len() + headers.encoded.len()) as i64);
    // Two zero bytes follow the length: the attributes and the timestamp delta.
    put_varint(body, (length.0, length.1 + 2));
    put_varint(body, index);
    put_varint(body, key_length);
    if !key.is_empty() {
        body.extend_from_slice(key);
    }
    put_varint(body, value_length);
    body.extend_from_slice(value);
    match headers.encoded[..] {
        [zero_count] => body.push(zero_count),
        ref encoded => body.extend_from_slice(encoded),
    }
}

/// Lets a broker recognise a batch that it has already stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProducerIdAndSequence {
    pub producer_id: i64,
    pub epoch: i16,
    pub sequence: i32,
}

impl ProducerIdAndSequence {
    pub const NONE: Self = Self { producer_id: -1, epoch: -1, sequence: -1 };
}

/// Writes the header that precedes a body. The two are kept apart so that the body is never copied, even when its
/// sequence number changes.
pub fn put_header(
    into: &mut Vec<u8>,
    body: &[u8],
    codec: Codec,
    records: u64,
    timestamp_ms: i64,
    idempotence: ProducerIdAndSequence,
) {
    let start = into.len();
    into.put_i64(0);
    into.put_u32((HEADER_BYTES - PREFIX_BYTES + body.len()) as u32);
    into.put_i32(-1);
    into.put_u8(MAGIC);
    into.put_u32(0);
    into.put_u16(codec as u16);
    into.put_u32(records as u32 - 1);
    into.put_i64(timestamp_ms);
    into.put_i64(timestamp_ms);
    into.put_i64(idempotence.producer_id);
    into.put_i16(idempotence.epoch);
    into.put_i32(idempotence.sequence);
    into.put_u32(records as u32);
    let header = &mut into[start..];
    let mut checksum = Digest::new(CrcAlgorithm::Crc32Iscsi);
    checksum.update(&header[CHECKSUM.end..]);
    checksum.update(body);
    header[CHECKSUM].copy_from_slice(&(checksum.finalize() as u32).to_be_bytes());
}

/// The audit checks each batch's CRC, as a Java consumer does. The run's consumers skip that pass over the bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Crc {
    Check,
    Skip,
}

/// A batch in a fetch response. Its fields may be wrong until [`Self::verify`] has passed.
pub struct FetchedBatch<'a> {
    pub offsets: std::ops::Range<i64>,
    pub leader_epoch: i32,
    pub producer_id: i64,
    pub is_transactional: bool,
    pub is_control: bool,
    attributes: u16,
    count: u32,
    whole: &'a [u8],
    pub body: &'a [u8],
}

impl<'a> FetchedBatch<'a> {
    /// `None` at the end, where a broker may have sent only part of a batch.
    pub fn next(bytes: &mut &'a [u8]) -> io::Result<Option<Self>> {
        let Some(mut prefix) = bytes.get(..PREFIX_BYTES) else { return Ok(None) };
        let first = prefix.get_i64();
        let length = prefix.get_u32() as usize;
        let Some(whole) = bytes.split_off(..PREFIX_BYTES + length) else { return Ok(None) };
        let parts = whole.split_at_checked(HEADER_BYTES).filter(|(header, _)| header[MAGIC_AT] >= MAGIC);
        let (header, body) = parts.ok_or_else(|| malformed("a batch is not in Kafka's format 2"))?;
        let attributes = (&header[21..]).get_u16();
        let last_offset_delta = (&header[23..]).get_u32();
        let end = match first.checked_add(i64::from(last_offset_delta) + 1) {
            Some(end) if first >= 0 => end,
            _ => return Err(malformed("a batch's offsets are out of range")),
        };
        Ok(Some(Self {
            offsets: first..end,
            leader_epoch: (&header[12..]).get_i32(),
            producer_id: (&header[43..]).get_i64(),
            is_transactional: attributes & TRANSACTIONAL != 0,
            is_control: attributes & CONTROL != 0,
            attributes,
            count: (&header[57..]).get_u32(),
            whole,
            body,
        }))
    }

    /// Checks the batch's format, and its CRC if asked to. Returns its codec.
    pub fn verify(&self, crc: Crc) -> io::Result<Codec> {
        if self.whole[MAGIC_AT] != MAGIC {
            return Err(malformed("unknown format version"));
        }
        let stored = (&self.whole[CHECKSUM]).get_u32();
        let computed = || crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, &self.whole[CHECKSUM.end..]);
        if crc == Crc::Check && computed() != u64::from(stored) {
            return Err(malformed("wrong CRC"));
        }
        let (_, codec) = CODECS.get(usize::from(self.attributes & 7)).ok_or_else(|| malformed("unknown codec"))?;
        Ok(*codec)
    }

    /// `body` is the batch's body, decompressed.
    pub fn records<'b>(&self, body: &'b [u8]) -> Records<'b> {
        Records { body, remaining: self.count as usize, offsets: self.offsets.clone() }
    }
}

/// The records of a batch that have not been decoded yet.
pub struct Records<'a> {
    body: &'a [u8],
    remaining: usize,
    offsets: std::ops::Range<i64>,
}

impl<'a> Records<'a> {
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// Fills `buffer` with the next records, and returns the part that it has filled.
    pub fn decode<'b>(&mut self, buffer: &'b mut [Record<'a>], headers: &Headers) -> io::Result<&'b [Record<'a>]> {
        let count = self.remaining.min(buffer.len());
        self.preload(count);
        // A local copy stays in registers.
        let mut body = self.body;
        for slot in &mut buffer[..count] {
            let record = decode_record(&mut body, &self.offsets, headers);
            *slot = record.ok_or_else(|| malformed("a record does not fit its batch"))?;
        }
        self.body = body;
        self.remaining -= count;
        Ok(&buffer[..count])
    }

    /// Reads the bytes at which the next records begin if all have the same size. Decoding finds each record from the
    /// one before, so with large records it would otherwise wait for one cache miss after another.
    fn preload(&self, count: usize) {
        let mean_size = self.body.len() as f32 / self.remaining as f32;
        if mean_size >= PRELOAD_RECORD_BYTES {
            let starts = (0..count as u32).filter_map(|index| self.body.get((index as f32 * mean_size) as usize));
            std::hint::black_box(starts.fold(0, |all, byte| all ^ byte));
        }
    }
}

#[inline(always)]
fn decode_record<'a>(body: &mut &'a [u8], offsets: &std::ops::Range<i64>, headers: &Headers) -> Option<Record<'a>> {
    let (_attributes, mut rest) = field(body)??.split_first()?;
    let _timestamp_delta = varint(&mut rest)?;
    // The rotation halves the number, and makes a negative one too large for any batch.
    let index = varint(&mut rest)?.rotate_right(1);
    if index >= (offsets.end - offsets.start) as u64 {
        return None;
    }
    let key = field(&mut rest)?.unwrap_or_default();
    let value = field(&mut rest)?;
    Some(Record { offset: offsets.start + index as i64, key, value, stripped: !headers.are_in(rest) })
}
