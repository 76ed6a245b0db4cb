//! Removes from a dead broker's logs what a power cut could have removed, and nothing else.
//!
//! Kafka's recovery point says how much of each partition it has flushed. Linux writes other data back by itself after
//! 30 seconds. So only batches that are past the recovery point, and younger than that, can be lost.

use std::{
    fs::{self, File},
    io::{self, BufReader, ErrorKind, Read},
    ops::Range,
    path::Path,
    time::{Duration, SystemTime},
};

use bytes::Buf;
use jiff::Timestamp;

const CHECKPOINT: &str = "recovery-point-offset-checkpoint";
/// Linux's default `vm.dirty_expire_centisecs`.
const WRITEBACK_AGE: Duration = Duration::from_secs(30);
const BATCH_HEADER_LENGTH: usize = 61;
/// A batch's length counts the bytes after its base offset and the length itself.
const BATCH_PREFIX_LENGTH: u64 = 12;

#[derive(Debug, Default, PartialEq)]
pub struct Loss {
    pub bytes: u64,
    pub partitions: u64,
}

/// When the broker last stored its recovery points.
pub fn checkpoint_time(data_folder: &Path) -> Option<SystemTime> {
    fs::metadata(data_folder.join(CHECKPOINT)).and_then(|file| file.modified()).ok()
}

/// The checkpoint must be newer than the broker's last response. Only each partition's active segment is shortened, and a
/// partition that the checkpoint does not list is left whole. So are batches from before `last_stop`, since a process that
/// is killed may have flushed more than its last checkpoint says.
pub fn remove_unflushed(data_folder: &Path, now: Timestamp, last_stop: Option<Timestamp>) -> io::Result<Loss> {
    let safe_until = last_stop.unwrap_or(Timestamp::MIN).max(now - WRITEBACK_AGE);
    let mut loss = Loss::default();
    // The first two lines are a version and a count.
    for line in fs::read_to_string(data_folder.join(CHECKPOINT))?.lines().skip(2) {
        let malformed = || io::Error::other(format!("{CHECKPOINT} has the line {line:?}"));
        let [topic, partition, offset] = line.split(' ').collect::<Vec<_>>()[..] else { return Err(malformed()) };
        let recovery_point = offset.parse().map_err(|_| malformed())?;
        let Some(segment) = active_segment(&data_folder.join(format!("{topic}-{partition}")))? else { continue };
        if let Some(lost) = losable_bytes(&segment, recovery_point, safe_until)? {
            loss.bytes += lost.end - lost.start;
            loss.partitions += 1;
            segment.set_len(lost.start)?;
        }
    }
    Ok(loss)
}

/// `None` if the partition has been moved away or deleted.
fn active_segment(partition: &Path) -> io::Result<Option<File>> {
    if !partition.exists() {
        return Ok(None);
    }
    let files = fs::read_dir(partition)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let newest = files.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "log")).max();
    newest.map(|path| File::options().read(true).write(true).open(path)).transpose()
}

/// From the first batch that can be lost to the end of the last batch. No batch is appended before its timestamp, so a recent timestamp proves a recent write.
fn losable_bytes(segment: &File, recovery_point: i64, safe_until: Timestamp) -> io::Result<Option<Range<u64>>> {
    let mut first = None;
    let mut reader = BufReader::new(segment);
    let mut position = 0;
    let mut header = [0; BATCH_HEADER_LENGTH];
    loop {
        match reader.read_exact(&mut header) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            read => read?,
        }
        let (base_offset, length, max_timestamp) =
            ((&header[..]).get_i64(), (&header[8..]).get_u32(), (&header[35..]).get_i64());
        if base_offset >= recovery_point && max_timestamp > safe_until.as_millisecond() {
            first.get_or_insert(position);
        }
        let size = BATCH_PREFIX_LENGTH + u64::from(length);
        // With log.preallocate, zeros follow the last batch.
        let Some(rest) = size.checked_sub(BATCH_HEADER_LENGTH as u64) else { break };
        reader.seek_relative(rest as i64)?;
        position += size;
    }
    Ok(first.map(|first| first..position))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BATCH_SIZE: u64 = 100;

    /// A partition of four batches of ten records, written 50, 40, 20 and 10 seconds ago. Returns how many survive.
    fn surviving_batches(checkpoint_line: &str, stopped_ago: u64) -> u64 {
        let now = Timestamp::from_second(1_000_000).unwrap();
        let batch = |(index, age): (i64, u64)| {
            let mut batch = [0; BATCH_SIZE as usize];
            batch[..8].copy_from_slice(&(100 + 10 * index).to_be_bytes());
            batch[8..12].copy_from_slice(&(BATCH_SIZE as u32 - 12).to_be_bytes());
            batch[35..43].copy_from_slice(&(now - Duration::from_secs(age)).as_millisecond().to_be_bytes());
            batch
        };
        let folder = tempfile::tempdir().unwrap();
        let [older, active] = [0, 100].map(|offset| folder.path().join(format!("a-b-7/{offset:020}.log")));
        fs::create_dir(active.parent().unwrap()).unwrap();
        fs::write(&older, batch((-1, 1))).unwrap();
        fs::write(&active, Vec::from_iter((0..).zip([50, 40, 20, 10]).flat_map(batch))).unwrap();
        fs::write(folder.path().join(CHECKPOINT), format!("0\n1\n{checkpoint_line}\n")).unwrap();

        let loss = remove_unflushed(folder.path(), now, Some(now - Duration::from_secs(stopped_ago))).unwrap();
        let left = fs::metadata(active).unwrap().len();
        assert_eq!((loss.bytes + left, fs::metadata(older).unwrap().len()), (4 * BATCH_SIZE, BATCH_SIZE));
        left / BATCH_SIZE
    }

    #[test]
    fn only_recent_batches_that_were_not_flushed_are_lost() {
        assert_eq!(surviving_batches("a-b 7 0", 100), 2);
        assert_eq!(surviving_batches("a-b 7 0", 15), 3);
        assert_eq!(surviving_batches("a-b 7 130", 100), 3);
        assert_eq!(surviving_batches("a-b 7 135", 100), 4);
        assert_eq!(surviving_batches("a-b 7 140", 100), 4);
        assert_eq!(surviving_batches("a-b 8 0", 100), 4);
    }
}
