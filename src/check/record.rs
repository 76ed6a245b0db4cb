//! A record's value describes itself: a 48-byte header, little-endian, then a body.
//!
//! | bytes | field |
//! |---|---|
//! | 0-3 | `KTv1` |
//! | 4-11 | run id |
//! | 12-15 | incarnation: which start of the runner wrote it |
//! | 16-19 | lane: which producer wrote it |
//! | 20-23 | the partition that it was sent to |
//! | 24-31 | sequence within the lane and partition, from 0 |
//! | 32-39 | when it was due, in microseconds of the run's own clock |
//! | 40-47 | XXH3 of bytes 0-39, seeded with the XXH3 of the body xor that of the key, if there is one |

use twox_hash::XxHash3_64;

use crate::api::RecordSize;

pub const HEADER_BYTES: usize = RecordSize::MIN;
const MAGIC: [u8; 4] = *b"KTv1";
const CHECKSUM_AT: usize = 40;
/// Starts every key that a test writes.
const KEY_PREFIX: &str = "kafkatest-";

/// One of a run's series of sequence numbers: a writer (16 bits), which of its producers (14), and two flags.
///
/// Records that no reader should meet as values have lanes of their own, so that they leave no holes in the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriterId(pub u32);

impl WriterId {
    /// Of the markers that the audit writes.
    pub const MARKER: Self = Self(u32::MAX);

    pub fn of(writer: u32) -> Self {
        Self(writer << 16)
    }

    /// For the writer's next producer, since order is promised only within one.
    pub fn renewed(self) -> Self {
        Self(self.0 & !0xffff | (self.0 + 4) & 0xffff)
    }

    /// For transactions that are to be aborted.
    pub fn to_abort(self) -> Self {
        Self(self.0 | 1)
    }

    /// For tombstones, which have no value to describe them.
    pub fn deleting(self) -> Self {
        Self(self.0 | 2)
    }

    pub fn deletes(self) -> bool {
        self.0 & 2 != 0
    }
}

/// Records whose order is promised: one producer's, in one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stream {
    pub writer_id: WriterId,
    pub partition: i32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    pub stream: Stream,
    pub sequence: u64,
    pub due_us: u64,
}

/// One start of one run. A pod that starts twice writes under two, so its records are not taken for duplicates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunIdentity {
    pub run: u64,
    pub incarnation: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Own(Header),
    /// It bears this run's id but fails its checksum, so the header is only a claim.
    Damaged(Header),
    /// A test's key with no value.
    Tombstone,
    /// An intact record of another author.
    OtherTest,
    /// A stranger's record, or one of ours that is damaged past recognition.
    Unrecognised,
}

/// Kept apart from [`RunIdentity::stamp`], so that a body that is sent many times is hashed once.
pub fn body_hash(value: &[u8]) -> u64 {
    XxHash3_64::oneshot(&value[HEADER_BYTES..])
}

#[inline]
fn checksum(head: &[u8; HEADER_BYTES], key: &[u8], body_hash: u64) -> [u8; 8] {
    let key_hash = if key.is_empty() { 0 } else { XxHash3_64::oneshot(key) };
    XxHash3_64::oneshot_with_seed(body_hash ^ key_hash, &head[..CHECKSUM_AT]).to_le_bytes()
}

/// Completes a header that [`RunIdentity::describe`] has written.
#[inline]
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
        value[..CHECKSUM_AT]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(words)
            .for_each(|(bytes, word)| *bytes = word.to_le_bytes());
    }

    /// A value that is only its header.
    pub fn bare(&self, key: &[u8], header: Header) -> [u8; HEADER_BYTES] {
        let mut value = [0; HEADER_BYTES];
        let body_hash = body_hash(&value);
        self.stamp(key, &mut value, header, body_hash);
        value
    }

    /// A key of a Model test. No other author has it.
    pub fn key(&self, number: u32) -> String {
        format!("{KEY_PREFIX}{:08x}-{number}", self.incarnation)
    }

    pub fn key_number(&self, key: &[u8]) -> Option<u32> {
        let number = str::from_utf8(key).ok()?.rsplit('-').next()?.parse().ok()?;
        (self.key(number).as_bytes() == key).then_some(number)
    }

    /// The author of what a processor makes of this one's records.
    pub fn downstream(self) -> Self {
        Self { incarnation: !self.incarnation, ..self }
    }

    #[inline]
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
            // The top bits stay clear, so that no arithmetic on a damaged sequence overflows.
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
