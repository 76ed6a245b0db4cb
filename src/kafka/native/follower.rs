//! Reads one chosen broker's replicas, whoever leads them. A follower serves an ordinary Fetch from version 11 on.

use std::{
    collections::BTreeMap,
    io,
    time::{Duration, Instant},
};

use kafka_protocol::{
    ResponseError,
    messages::{
        FetchRequest, ListOffsetsRequest, TopicName,
        fetch_request::{FetchPartition, FetchTopic},
        fetch_response::PartitionData,
        list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic},
    },
};

use super::{
    batch::{Crc, Headers},
    codec::Unpacker,
    connection::{self, Connection},
    cursor::{Cursor, FailedReads},
};
use crate::{
    api::properties::CLIENT_ID,
    kafka::{Cluster, ReplicaRead, ReplicaReader, librdkafka::check_code},
    plan::Isolation,
};

const VERSION: i16 = 11;
const FETCH_BYTES: i32 = 2 << 20;
const MAX_WAIT_MS: i32 = 50;
/// After a response that brought nothing for some partition, and nothing for any other.
const BACKOFF: Duration = Duration::from_millis(20);

pub struct FollowerReader {
    connection: Connection,
    broker: i32,
    topic: TopicName,
    isolation: Isolation,
    headers: Headers,
    unpacker: Unpacker,
    failed_reads: BTreeMap<i32, FailedReads>,
    /// The positions in the request that has no response yet.
    asked: Option<BTreeMap<i32, i64>>,
    quiet_until: Instant,
}

impl FollowerReader {
    /// `None` if the broker is too old to serve reads as a follower.
    pub fn open(
        cluster: &Cluster,
        (broker, address): (i32, &str),
        topic: &str,
        isolation: Isolation,
    ) -> io::Result<Option<Self>> {
        let connection = Connection::open(&cluster.access, address, CLIENT_ID.into())?;
        if connection.version::<FetchRequest>(VERSION..=VERSION).is_err() {
            return Ok(None);
        }
        Ok(Some(Self {
            connection,
            broker,
            topic: TopicName(topic.to_owned().into()),
            isolation,
            headers: Headers::new(&cluster.headers),
            unpacker: Unpacker::default(),
            failed_reads: BTreeMap::new(),
            asked: None,
            quiet_until: Instant::now(),
        }))
    }

    fn request(&self, positions: &BTreeMap<i32, i64>) -> FetchRequest {
        let partitions = positions.iter().map(|(&partition, &offset)| {
            FetchPartition::default()
                .with_partition(partition)
                .with_fetch_offset(offset)
                .with_partition_max_bytes(FETCH_BYTES)
        });
        let topic = FetchTopic::default().with_topic(self.topic.clone()).with_partitions(partitions.collect());
        FetchRequest::default()
            .with_max_wait_ms(MAX_WAIT_MS)
            .with_min_bytes(1)
            .with_max_bytes(FETCH_BYTES)
            .with_isolation_level((self.isolation == Isolation::Committed).into())
            .with_topics(vec![topic])
    }

    /// Returns whether the position has advanced.
    fn hand_over(&mut self, from: i64, data: &PartitionData, on: &mut dyn FnMut(i32, ReplicaRead)) -> io::Result<bool> {
        let partition = data.partition_index;
        match ResponseError::try_from_code(data.error_code) {
            Some(ResponseError::OffsetOutOfRange) => {
                if let Some(start) = self.log_start(partition)?.filter(|&start| start > from) {
                    on(partition, ReplicaRead::LogStart(start));
                }
                return Ok(false);
            }
            // The follower has not caught up with this offset yet.
            Some(ResponseError::OffsetNotAvailable) => return Ok(false),
            // The replica is about to leave the ISR.
            Some(ResponseError::KafkaStorageError) => return Ok(false),
            Some(error @ ResponseError::CorruptMessage) => {
                on(partition, ReplicaRead::Corrupt(error.to_string()));
                return Ok(false);
            }
            Some(error @ ResponseError::UnknownServerError) => {
                on(partition, ReplicaRead::Failed(error.to_string()));
                return Ok(false);
            }
            Some(error) => {
                on(partition, ReplicaRead::Refused(error.to_string()));
                return Ok(false);
            }
            None if data.preferred_read_replica.0 >= 0 && data.preferred_read_replica.0 != self.broker => {
                on(partition, ReplicaRead::Refused("it sends consumers to another replica".to_owned()));
                return Ok(false);
            }
            None => {}
        }
        let mut cursor = Cursor { offset: from, epoch: -1 };
        let read = cursor.read(data, Crc::Check, &mut self.unpacker, &self.headers, &mut |records| {
            on(partition, ReplicaRead::Records(records))
        });
        if let Err(unreadable) = read {
            if unreadable.damaged.is_none() {
                let is_our_limit = unreadable.error.kind() == io::ErrorKind::FileTooLarge;
                let words = unreadable.error.to_string();
                on(partition, if is_our_limit { ReplicaRead::Refused(words) } else { ReplicaRead::Failed(words) });
                return Ok(false);
            }
            if let Some(batch) = self.failed_reads.entry(partition).or_default().add(&unreadable, self.broker) {
                cursor.offset = batch.offsets.end;
                on(partition, ReplicaRead::Damaged(&batch));
            }
        }
        let PartitionData { high_watermark, last_stable_offset: stable_offset, .. } = *data;
        on(partition, ReplicaRead::Position { offset: cursor.offset, high_watermark, stable_offset });
        Ok(cursor.offset > from)
    }

    /// A fetch that is out of range does not say where the log starts.
    fn log_start(&mut self, partition: i32) -> io::Result<Option<i64>> {
        /// The replica id with which a follower answers ListOffsets too.
        const DEBUGGING_CONSUMER: i32 = -2;
        const EARLIEST: i64 = -2;
        let asked = ListOffsetsPartition::default().with_partition_index(partition).with_timestamp(EARLIEST);
        let topic = ListOffsetsTopic::default().with_name(self.topic.clone()).with_partitions(vec![asked]);
        let request = ListOffsetsRequest::default().with_replica_id(DEBUGGING_CONSUMER.into()).with_topics(vec![topic]);
        let response = self.connection.call(&request, 1..=7)?;
        let mut partitions = response.topics.iter().flat_map(|topic| &topic.partitions);
        Ok(partitions.find(|found| found.error_code == 0).map(|found| found.offset))
    }
}

impl ReplicaReader for FollowerReader {
    fn poll(
        &mut self,
        positions: BTreeMap<i32, i64>,
        wait: Duration,
        on: &mut dyn FnMut(i32, ReplicaRead),
    ) -> io::Result<()> {
        if self.asked.is_none() {
            if let Some(pause) = self.quiet_until.checked_duration_since(Instant::now()) {
                std::thread::sleep(pause.min(wait));
                return Ok(());
            }
            self.connection.send(&self.request(&positions), VERSION, Vec::new())?;
            self.asked = Some(positions);
        }
        self.connection.flush()?;
        connection::wait(self.connection.interest().as_mut_slice(), wait);
        let Some(response) = self.connection.receive::<FetchRequest>()? else { return Ok(()) };
        let asked = self.asked.take().unwrap_or_default();
        if let Err(error) = check_code(response.error_code) {
            asked.keys().for_each(|&partition| on(partition, ReplicaRead::Refused(error.text.clone())));
        }
        let mut has_advanced = false;
        for data in response.responses.iter().flat_map(|topic| &topic.partitions) {
            if let Some(&from) = asked.get(&data.partition_index) {
                has_advanced |= self.hand_over(from, data, on)?;
            }
        }
        let throttle = Duration::from_millis(response.throttle_time_ms.try_into().unwrap_or(0));
        self.quiet_until = Instant::now() + if has_advanced { throttle } else { throttle.max(BACKOFF) };
        Ok(())
    }
}
