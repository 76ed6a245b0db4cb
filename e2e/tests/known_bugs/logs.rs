//! Reads a sandbox's segment files, with none of kafkatest's own code for reading or checking.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use kafka_protocol::records::{Record, RecordBatchDecoder};

/// One broker's copy of one partition of the run's topic.
pub struct Replica {
    pub broker: i32,
    records: Vec<Record>,
}

/// Files come and go while Kafka runs.
fn entries(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = all.filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    BTreeSet::from_iter(wanted.map(|entry| entry.path())).into_iter().collect()
}

/// `temporary` is the run's TMPDIR.
pub fn replicas(temporary: &Path) -> Vec<Replica> {
    let sandboxes = entries(temporary, |name| name.starts_with("kafkatest-sandbox-"));
    let mut replicas = Vec::new();
    for data in sandboxes.iter().flat_map(|sandbox| entries(sandbox, |name| name.starts_with("data-"))) {
        let broker = data.to_string_lossy().rsplit('-').next().unwrap().parse().unwrap();
        for partition in entries(&data, |name| name.starts_with("kafkatest-")) {
            let mut records = Vec::new();
            for segment in entries(&partition, |name| name.ends_with(".log")) {
                let mut bytes = Bytes::from(fs::read(segment).unwrap_or_default());
                // The last batch may be half written.
                while let Ok(batch) = RecordBatchDecoder::decode(&mut bytes) {
                    records.extend(batch.records);
                }
            }
            replicas.push(Replica { broker, records });
        }
    }
    replicas
}

/// The audit's markers have this writer id.
fn is_of_the_load(record: &Record) -> bool {
    !record.control && record.value.as_ref().is_none_or(|value| value.get(16..20) != Some(&[0xff; 4]))
}

impl Replica {
    /// Also the values of transactions that are aborted or open.
    pub fn all_values(&self) -> impl Iterator<Item = Bytes> {
        self.records.iter().filter(|record| is_of_the_load(record)).filter_map(|record| record.value.clone())
    }

    /// A record in a transaction is committed if its producer's next marker is a commit.
    fn committed(&self) -> Vec<&Record> {
        let mut commits_next = BTreeMap::new();
        let mut committed = Vec::new();
        for record in self.records.iter().rev() {
            if record.control {
                commits_next.insert(record.producer_id, record.key.as_ref().is_some_and(|key| key[2..] == [0, 1]));
            } else if is_of_the_load(record)
                && (!record.transactional || commits_next.get(&record.producer_id) == Some(&true))
            {
                committed.push(record);
            }
        }
        committed.reverse();
        committed
    }

    pub fn committed_values(&self) -> impl Iterator<Item = Bytes> {
        self.committed().into_iter().filter_map(|record| record.value.clone())
    }

    /// The keys whose last committed record is no tombstone.
    pub fn live_keys(&self) -> BTreeSet<Bytes> {
        let latest =
            self.committed().into_iter().filter_map(|record| Some((record.key.clone()?, record.value.is_some())));
        BTreeMap::from_iter(latest).into_iter().filter_map(|(key, is_live)| is_live.then_some(key)).collect()
    }
}
