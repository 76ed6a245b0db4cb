//! The record format. A value describes itself with a 48-byte little-endian header, which a body follows.
//!
//! The checksum covers the header, the body and the key, so a reader needs no other state to verify a record. This code
//! runs for every record that is sent or read.
//!
//! | bytes | field |
//! |---|---|
//! | 0-3 | `KTv1` |
//! | 4-11 | run id |
//! | 12-15 | incarnation: which start of the runner wrote it |
//! | 16-19 | writer id: which producer wrote it |
//! | 20-23 | the partition that it was sent to |
//! | 24-31 | sequence number for that writer id and partition, from 0 |
//! | 32-39 | scheduled send time, in microseconds on the run's own clock |
//! | 40-47 | XXH3 of bytes 0-39, seeded with the XXH3 of the body xor that of the key, if there is one |

use twox_hash::XxHash3_64;

use crate::api::RecordSize;

pub const HEADER_BYTES: usize = RecordSize::MIN;
const MAGIC: [u8; 4] = *b"KTv1";
const CHECKSUM_AT: usize = 40;
/// The start of every key that a test writes.
const KEY_PREFIX: &str = "kafkatest-";

/// Identifies one series of sequence numbers. From the top, its bits are the writer (16), the writer's producer (14),
/// a flag for tombstones and a flag for transactions that will be aborted.
///
/// Readers never see tombstones and aborted records as values. These have their own ids, so that they leave no gaps in
/// the sequence numbers of the other records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriterId(pub u32);

impl WriterId {
    /// The id of the markers that the audit writes.
    pub const MARKER: Self = Self(u32::MAX);
    const ABORT_FLAG: u32 = 1;
    const TOMBSTONE_FLAG: u32 = 2;

    /// The id of this writer's first producer.
    pub fn of(writer: u32) -> Self {
        Self(writer << 16)
    }

    /// The id of the writer's next producer. Kafka guarantees order only within one producer.
    pub fn renewed(self) -> Self {
        Self(self.0 & !0xffff | (self.0 + 4) & 0xffff)
    }

    /// The id for this producer's transactions that will be aborted.
    pub fn to_abort(self) -> Self {
        Self(self.0 | Self::ABORT_FLAG)
    }

    /// The id for this producer's tombstones.
    pub fn deleting(self) -> Self {
        Self(self.0 | Self::TOMBSTONE_FLAG)
    }

    pub fn deletes(self) -> bool {
        self.0 & Self::TOMBSTONE_FLAG != 0
    }
}

/// The records of one producer in one partition. Kafka guarantees their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stream {
    pub writer_id: WriterId,
    pub partition: i32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    pub stream: Stream,
    pub sequence: u64,
    /// The scheduled send time.
    pub due_us: u64,
}

/// Identifies one start of one run. A pod that restarts gets a new incarnation, so its records are not duplicates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunIdentity {
    pub run: u64,
    pub incarnation: u32,
}

/// What a record turns out to be when it is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// An intact record of this run and incarnation.
    Own(Header),
    /// The record has this run's id but fails its checksum, so the header may be wrong.
    Damaged(Header),
    /// A test's key with no value.
    Tombstone,
    /// An intact record of another run or incarnation.
    OtherTest,
    /// Another application's record, or a record of this run that is damaged beyond recognition.
    Unrecognised,
}

/// This is separate from [`RunIdentity::stamp`], so that a body that is sent many times is hashed only once.
#[inline(always)]
pub fn body_hash(value: &[u8]) -> u64 {
    XxHash3_64::oneshot(&value[HEADER_BYTES..])
}

#[inline(always)]
fn checksum(head: &[u8; HEADER_BYTES], key: &[u8], body_hash: u64) -> [u8; 8] {
    let key_hash = if key.is_empty() { 0 } else { XxHash3_64::oneshot(key) };
    XxHash3_64::oneshot_with_seed(body_hash ^ key_hash, &head[..CHECKSUM_AT]).to_le_bytes()
}

/// Adds the checksum to a header that [`RunIdentity::describe`] has written.
#[inline(always)]
pub fn seal(key: &[u8], value: &mut [u8], body_hash: u64) {
    let head: &mut [u8; HEADER_BYTES] = value.first_chunk_mut().expect("a value holds its header");
    let checksum = checksum(head, key, body_hash);
    head[CHECKSUM_AT..].copy_from_slice(&checksum);
}

#[inline]
fn field<const N: usize>(head: &[u8; HEADER_BYTES], at: usize) -> [u8; N] {
    *head[at..].first_chunk().expect("the field is inside the header")
}

impl RunIdentity {
    /// Writes the header over the start of `value`.
    pub fn stamp(&self, key: &[u8], value: &mut [u8], header: Header, body_hash: u64) {
        self.describe(value, header);
        seal(key, value, body_hash);
    }

    /// Writes all of the header but its checksum.
    #[inline]
    pub fn describe(&self, value: &mut [u8], header: Header) {
        let words = [
            u64::from(u32::from_le_bytes(MAGIC)) | self.run << 32,
            self.run >> 32 | u64::from(self.incarnation) << 32,
            u64::from(header.stream.writer_id.0) | u64::from(header.stream.partition as u32) << 32,
            header.sequence,
            header.due_us,
        ];
        let (chunks, _) = value[..CHECKSUM_AT].as_chunks_mut();
        chunks.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
    }

    /// A value that is only its header.
    pub fn bare(&self, key: &[u8], header: Header) -> [u8; HEADER_BYTES] {
        let mut value = [0; HEADER_BYTES];
        let body_hash = body_hash(&value);
        self.stamp(key, &mut value, header, body_hash);
        value
    }

    /// A key of a Model test. It is unique to this incarnation.
    pub fn key(&self, number: u32) -> String {
        format!("{KEY_PREFIX}{:08x}-{number}", self.incarnation)
    }

    /// The inverse of [`Self::key`].
    pub fn key_number(&self, key: &[u8]) -> Option<u32> {
        let number = str::from_utf8(key).ok()?.rsplit('-').next()?.parse().ok()?;
        (self.key(number).as_bytes() == key).then_some(number)
    }

    /// The identity of the records that a processor produces from this identity's records.
    pub fn downstream(self) -> Self {
        Self { incarnation: !self.incarnation, ..self }
    }

    #[inline(always)]
    pub fn read(&self, key: &[u8], value: Option<&[u8]>) -> Reading {
        let Some(value) = value else {
            return if key.starts_with(KEY_PREFIX.as_bytes()) { Reading::Tombstone } else { Reading::Unrecognised };
        };
        let Some(head) = value.first_chunk::<HEADER_BYTES>() else { return Reading::Unrecognised };
        let intact = field(head, 0) == MAGIC && field(head, CHECKSUM_AT) == checksum(head, key, body_hash(value));
        let our_run = u64::from_le_bytes(field(head, 4)) == self.run;
        let header = Header {
            stream: Stream {
                writer_id: WriterId(u32::from_le_bytes(field(head, 16))),
                partition: i32::from_le_bytes(field(head, 20)),
            },
            // The cap keeps arithmetic on a damaged sequence number from overflowing.
            sequence: u64::from_le_bytes(field(head, 24)).min(1 << 61),
            due_us: u64::from_le_bytes(field(head, 32)),
        };
        match (intact, our_run) {
            (true, true) if u32::from_le_bytes(field(head, 12)) == self.incarnation => Reading::Own(header),
            (true, _) => Reading::OtherTest,
            (false, true) => Reading::Damaged(header),
            (false, false) => Reading::Unrecognised,
        }
    }
}
