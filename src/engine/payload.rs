//! The records' bytes. Bodies are made and hashed once; sending a record only writes its header.

use crate::{
    check::record::{self, Author, HEADER_BYTES, Header},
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

    /// Up to `count` records from `first` on; fewer where the pool wraps round. `due_us` takes their index.
    pub fn stamp(&mut self, first: Header, count: u64, due_us: impl Fn(u64) -> u64) -> Vec<&[u8]> {
        let slot = (first.sequence % self.hashes.len() as u64) as usize;
        let slots = self.pool[slot * self.record_size..].chunks_exact_mut(self.record_size).zip(&self.hashes[slot..]);
        let author = self.author;
        (0..count)
            .zip(slots)
            .map(|(index, (value, &hash))| {
                author.stamp(value, Header { sequence: first.sequence + index, due_us: due_us(index), ..first }, hash);
                &*value
            })
            .collect()
    }
}
