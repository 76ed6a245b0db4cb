//! The records' bytes. Bodies are made and hashed once; sending a record only writes its header.

use super::in_flight::SentRange;
use crate::{
    check::record::{self, HEADER_BYTES, Header, RunIdentity},
    kafka::Outgoing,
    plan::{
        Plan,
        spread::{KEY_BYTES, Spread},
    },
};

/// A body comes round again only after this many bytes of a partition, so that no batch holds it twice and
/// compression gains nothing from the reuse.
const POOL_BYTES: usize = 1 << 20;
/// A range of sizes gets at least this many, or just its two ends if they are large.
const SIZES: usize = 16;

pub struct Payload {
    identity: RunIdentity,
    pool: Vec<u8>,
    slots: Vec<Slot>,
    keys: Vec<[u8; KEY_BYTES]>,
}

struct Slot {
    start: usize,
    size: usize,
    hash: u64,
}

/// What is left of a record's header and framing after each codec, as measured on a broker's disk.
fn residue(codec: Option<&str>) -> f64 {
    match codec {
        Some("gzip" | "zstd") => 17.0,
        _ => 30.0,
    }
}

impl Payload {
    pub fn new(identity: RunIdentity, plan: &Plan, batch_bytes: usize) -> Self {
        let (record, mut random) = (&plan.load.record, fastrand::Rng::with_seed(identity.run));
        let (span, filling) = (record.max_size - record.min_size, batch_bytes.clamp(POOL_BYTES, 16 * POOL_BYTES));
        let fewest = if span == 0 { 1 } else { (record.fitting(16 * POOL_BYTES as u64) as usize).clamp(2, SIZES) };
        let needed = plan.load.planned_records().unwrap_or(u64::MAX);
        let count = (((filling as f64 / record.mean_size()).ceil() as u64).min(needed) as usize).max(fewest);
        let mut sizes: Vec<_> =
            (0..count).map(|index| record.min_size + (span * index + (count - 1) / 2) / (count - 1).max(1)).collect();
        random.shuffle(&mut sizes);

        let residue =
            if record.compressibility > 0.0 { residue(plan.producer.properties.get("compression.type")) } else { 0.0 };
        let (mut pool, mut slots, mut start) = (vec![0; sizes.iter().sum()], Vec::new(), 0);
        for size in sizes {
            let value = &mut pool[start..start + size];
            let noise = ((1.0 - record.compressibility) * size as f64 - residue).round() as usize;
            random.fill(&mut value[HEADER_BYTES..size.min(HEADER_BYTES + noise)]);
            slots.push(Slot { start, size, hash: record::body_hash(value) });
            start += size;
        }
        Self { identity, pool, slots, keys: Vec::new() }
    }

    /// The range's records; fewer where the pool wraps round. They have `key`, unless the spread gives them one.
    pub fn stamp<'a>(&'a mut self, key: &'a [u8], spread: &Spread, range: SentRange) -> Vec<Outgoing<'a>> {
        let SentRange { stream, first_sequence, due, .. } = range;
        let slots = &self.slots[(first_sequence % self.slots.len() as u64) as usize..];
        let slots = &slots[..slots.len().min(due.count as usize)];
        self.keys.clear();
        self.keys
            .extend((first_sequence..).take(slots.len()).map_while(|sequence| spread.key(stream.partition, sequence)));
        // In a pass of its own, since hashing bytes that were just written stalls the processor.
        for (index, slot) in (0..).zip(slots) {
            let header = Header { stream, sequence: first_sequence + index, due_us: due.time_of(index) };
            self.identity.describe(&mut self.pool[slot.start..], header);
        }
        let (keys, mut rest) = (&self.keys, &mut self.pool[slots[0].start..]);
        let seal = |(index, slot): (usize, &Slot)| {
            let value = rest.split_off_mut(..slot.size).expect("the pool holds every slot");
            let key = keys.get(index).map_or(key, |own| own);
            record::seal(key, value, slot.hash);
            Outgoing { key, value: Some(value) }
        };
        slots.iter().enumerate().map(seal).collect()
    }
}
