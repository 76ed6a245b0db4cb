//! The records' bytes. Bodies are made and hashed once; sending a record only writes its header.

use super::flight::Parcel;
use crate::{
    check::record::{self, Author, HEADER_BYTES, Header},
    kafka::Outgoing,
    plan::LoadPlan,
};

/// A body comes round again only after this many bytes of a partition, so that no batch holds it twice and
/// compression gains nothing from the reuse.
const POOL_BYTES: usize = 1 << 20;

pub struct Payload {
    author: Author,
    record_size: usize,
    pool: Vec<u8>,
    hashes: Vec<u64>,
}

impl Payload {
    pub fn new(author: Author, load: &LoadPlan, batch_bytes: usize) -> Self {
        let record_size = load.record_size;
        let mut pool = vec![0; batch_bytes.clamp(POOL_BYTES, 16 * POOL_BYTES).next_multiple_of(record_size)];
        let random_bytes = ((1.0 - load.compressibility) * record_size as f64) as usize;
        let mut random = fastrand::Rng::with_seed(author.run);
        let fill = |value: &mut [u8]| {
            let body = &mut value[HEADER_BYTES..];
            let length = random_bytes.min(body.len());
            random.fill(&mut body[..length]);
            record::body_hash(value)
        };
        let hashes = pool.chunks_exact_mut(record_size).map(fill).collect();
        Self { author, record_size, pool, hashes }
    }

    /// The parcel's records; fewer where the pool wraps round. They all have this key.
    pub fn stamp<'a>(&'a mut self, key: &'a [u8], Parcel { stream, first_sequence, due }: Parcel) -> Vec<Outgoing<'a>> {
        let slot = (first_sequence % self.hashes.len() as u64) as usize;
        let slots = self.pool[slot * self.record_size..].chunks_exact_mut(self.record_size).zip(&self.hashes[slot..]);
        let author = self.author;
        (0..due.count)
            .zip(slots)
            .map(|(index, (value, &hash))| {
                author.stamp(
                    key,
                    value,
                    Header { stream, sequence: first_sequence + index, due_us: due.time_of(index) },
                    hash,
                );
                Outgoing { key, value: Some(value) }
            })
            .collect()
    }
}
