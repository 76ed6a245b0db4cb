//! Reads one chosen broker's replicas, whichever broker leads them. A follower serves an ordinary Fetch from version 11 on.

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
    broker_connection::throttle_time,
    codec::Decompressor,
    connection::{self, Connection},
    cursor::{Cursor, FailedReads},
    login,
    metadata::topic_name,
};
use crate::{
    api::properties::CLIENT_ID,
    kafka::{
        auth::Credentials,
        clients::{ClientOptions, ReplicaRead, ReplicaReader},
        codes::check_code,
    },
    plan::Isolation,
};

const VERSION: i16 = 11;
const FETCH_BYTES: i32 = 2 << 20;
const MAX_WAIT_MS: i32 = 50;
/// The pause after a response that advanced no partition.
const BACKOFF: Duration = Duration::from_millis(20);

pub struct FollowerReader {
    connection: Connection,
    broker: i32,
    topic: TopicName,
    isolation: Isolation,
    headers: Headers,
    decompressor: Decompressor,
    failed_reads: BTreeMap<i32, FailedReads>,
    /// The positions in the request that has no response yet.
    in_flight: Option<BTreeMap<i32, i64>>,
    backoff_until: Instant,
}

impl FollowerReader {
    /// `None` if the broker is too old to serve reads as a follower.
    pub fn open(
        credentials: &Credentials,
        (broker, address): (i32, &str),
        topic: &str,
        isolation: Isolation,
        options: &ClientOptions,
    ) -> io::Result<Option<Self>> {
        let connection = login::connect(credentials, address, CLIENT_ID.into())?;
        if connection.version::<FetchRequest>(VERSION..=VERSION).is_err() {
            return Ok(None);
        }
        Ok(Some(Self {
            connection,
            broker,
            topic: topic_name(topic),
            isolation,
            headers: Headers::new(&options.headers),
            decompressor: Decompressor::default(),
            failed_reads: BTreeMap::new(),
            in_flight: None,
            backoff_until: Instant::now(),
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
    fn decode(
        &mut self,
        from: i64,
        data: &PartitionData,
        on_read: &mut dyn FnMut(i32, ReplicaRead),
    ) -> io::Result<bool> {
        let partition = data.partition_index;
        match ResponseError::try_from_code(data.error_code) {
            Some(ResponseError::OffsetOutOfRange) => {
                if let Some(start) = self.log_start(partition)?.filter(|&start| start > from) {
                    on_read(partition, ReplicaRead::LogStart(start));
                }
                return Ok(false);
            }
            // The follower has not caught up with this offset yet.
            Some(ResponseError::OffsetNotAvailable) => return Ok(false),
            // The replica is about to leave the ISR.
            Some(ResponseError::KafkaStorageError) => return Ok(false),
            Some(error @ ResponseError::CorruptMessage) => {
                on_read(partition, ReplicaRead::Corrupt(error.to_string()));
                return Ok(false);
            }
            Some(error @ ResponseError::UnknownServerError) => {
                on_read(partition, ReplicaRead::Failed(error.to_string()));
                return Ok(false);
            }
            Some(error) => {
                on_read(partition, ReplicaRead::Refused(error.to_string()));
                return Ok(false);
            }
            None if data.preferred_read_replica.0 >= 0 && data.preferred_read_replica.0 != self.broker => {
                on_read(partition, ReplicaRead::Refused("it sends consumers to another replica".to_owned()));
                return Ok(false);
            }
            None => {}
        }
        let mut cursor = Cursor { offset: from, epoch: -1 };
        let result = cursor.read(data, Crc::Check, &mut self.decompressor, &self.headers, &mut |records| {
            on_read(partition, ReplicaRead::Records(records))
        });
        if let Err(unreadable) = result {
            if unreadable.damaged.is_none() {
                let is_our_limit = unreadable.error.kind() == io::ErrorKind::FileTooLarge;
                let message = unreadable.error.to_string();
                on_read(
                    partition,
                    if is_our_limit { ReplicaRead::Refused(message) } else { ReplicaRead::Failed(message) },
                );
                return Ok(false);
            }
            if let Some(batch) = self.failed_reads.entry(partition).or_default().add(&unreadable, self.broker) {
                cursor.offset = batch.offsets.end;
                on_read(partition, ReplicaRead::Damaged(&batch));
            }
        }
        let PartitionData { high_watermark, last_stable_offset, .. } = *data;
        let stable_offset = if last_stable_offset < 0 { high_watermark } else { last_stable_offset };
        on_read(partition, ReplicaRead::Position { offset: cursor.offset, high_watermark, stable_offset });
        Ok(cursor.offset > from)
    }

    /// A fetch that is out of range does not say where the log starts.
    fn log_start(&mut self, partition: i32) -> io::Result<Option<i64>> {
        /// The replica id with which a follower responds to ListOffsets too.
        const DEBUGGING_CONSUMER: i32 = -2;
        const EARLIEST: i64 = -2;
        let wanted = ListOffsetsPartition::default().with_partition_index(partition).with_timestamp(EARLIEST);
        let topic = ListOffsetsTopic::default().with_name(self.topic.clone()).with_partitions(vec![wanted]);
        let request = ListOffsetsRequest::default().with_replica_id(DEBUGGING_CONSUMER.into()).with_topics(vec![topic]);
        let response = self.connection.call(&request, 1..=7)?;
        let mut partitions = response.topics.iter().flat_map(|topic| &topic.partitions);
        Ok(partitions.find(|result| result.error_code == 0).map(|result| result.offset))
    }
}

impl ReplicaReader for FollowerReader {
    fn poll(
        &mut self,
        positions: BTreeMap<i32, i64>,
        timeout: Duration,
        on_read: &mut dyn FnMut(i32, ReplicaRead),
    ) -> io::Result<()> {
        if self.in_flight.is_none() {
            if let Some(pause) = self.backoff_until.checked_duration_since(Instant::now()) {
                std::thread::sleep(pause.min(timeout));
                return Ok(());
            }
            self.connection.send(&self.request(&positions), VERSION, Vec::new())?;
            self.in_flight = Some(positions);
        }
        self.connection.flush()?;
        connection::wait(self.connection.interest().as_mut_slice(), timeout);
        let Some(response) = self.connection.receive::<FetchRequest>()? else { return Ok(()) };
        let requested = self.in_flight.take().unwrap_or_default();
        if let Err(error) = check_code(response.error_code) {
            for &partition in requested.keys() {
                on_read(partition, ReplicaRead::Refused(error.text.clone()));
            }
        }
        let mut has_advanced = false;
        for data in response.responses.iter().flat_map(|topic| &topic.partitions) {
            if let Some(&from) = requested.get(&data.partition_index) {
                has_advanced |= self.decode(from, data, on_read)?;
            }
        }
        let throttle = throttle_time(response.throttle_time_ms);
        self.backoff_until = Instant::now() + if has_advanced { throttle } else { throttle.max(BACKOFF) };
        Ok(())
    }
}
