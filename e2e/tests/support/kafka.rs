//! A second opinion on what Kafka holds, through rdkafka's ordinary interface and not through the product's.

use std::time::Duration;

use futures::executor::block_on;
use kafka_protocol::messages::{
    DescribeConfigsRequest, IncrementalAlterConfigsRequest,
    describe_configs_request::DescribeConfigsResource,
    incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig},
};
use kafkatest::api::Status;
use rdkafka::{
    ClientConfig, Message, Offset, TopicPartitionList,
    admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication},
    client::DefaultClientContext,
    consumer::{BaseConsumer, Consumer},
    error::KafkaError,
    message::OwnedMessage,
};

use super::{eventually, relay, setting, unique, until};

/// For one attempt at a request that is repeated until it succeeds.
pub const WAIT: Duration = Duration::from_secs(5);
/// For a request that is made only once.
pub const LONG_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Kafka {
    pub servers: String,
}

impl Kafka {
    /// The cluster that no test breaks.
    pub fn shared() -> Self {
        Self { servers: setting("KAFKATEST_BOOTSTRAP_SERVERS") }
    }

    pub fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.servers).set("client.id", "an-application");
        config
    }

    pub fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.config().create().unwrap()
    }

    pub fn consumer(&self, group: &str) -> BaseConsumer {
        let mut config = self.config();
        config.set("group.id", group).set("enable.auto.commit", "false").set("auto.offset.reset", "earliest");
        config.set("enable.partition.eof", "true").set("fetch.wait.max.ms", "50").create().unwrap()
    }

    /// A new topic, with these replicas for each partition.
    pub fn topic(&self, replicas: &[&[i32]], config: &[(&str, &str)]) -> String {
        let name = unique("topic");
        self.create(NewTopic {
            config: config.to_vec(),
            ..NewTopic::new(&name, replicas.len() as i32, TopicReplication::Variable(replicas))
        });
        name
    }

    /// A new topic with one copy of each partition.
    pub fn plain_topic(&self, partitions: i32, config: &[(&str, &str)]) -> String {
        let name = unique("topic");
        self.create(NewTopic {
            config: config.to_vec(),
            ..NewTopic::new(&name, partitions, TopicReplication::Fixed(1))
        });
        name
    }

    pub fn create(&self, topic: NewTopic) {
        block_on(self.admin().create_topics([&topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
        until("the topic's leaders", || self.try_ends(topic.name).is_some_and(|ends| !ends.is_empty()));
    }

    /// Returns once every broker has the new value.
    pub fn set_topic_config(&self, topic: &str, name: &'static str, value: &'static str) {
        const TOPIC: i8 = 2;
        let config = AlterableConfig::default().with_name(name.into()).with_value(Some(value.into()));
        let resource =
            AlterConfigsResource::default().with_resource_type(TOPIC).with_resource_name(topic.to_owned().into());
        let alter = IncrementalAlterConfigsRequest::default().with_resources(vec![resource.with_configs(vec![config])]);
        let response = relay::ask(self.servers.split(',').next().unwrap(), 0, &alter);
        assert_eq!(response.responses[0].error_code, 0, "{response:?}");

        let resource = DescribeConfigsResource::default()
            .with_resource_type(TOPIC)
            .with_resource_name(topic.to_owned().into())
            .with_configuration_keys(Some(vec![name.into()]));
        let describe = DescribeConfigsRequest::default().with_resources(vec![resource]);
        for broker in self.servers.split(',') {
            until("the new setting", || {
                relay::ask(broker, 2, &describe).results[0].configs.iter().any(|it| it.value.as_deref() == Some(value))
            });
        }
    }

    /// Returns once the new partitions have leaders.
    pub fn grow(&self, topic: &str, partitions: usize) {
        let request = NewPartitions::new(topic, partitions);
        block_on(self.admin().create_partitions([&request], &AdminOptions::new())).unwrap().remove(0).unwrap();
        until("the new partitions", || self.ends(topic).len() == partitions);
    }

    /// Deletes the records of partition 0 that are below this offset.
    pub fn delete_records(&self, topic: &str, offset: i64) {
        let mut below = TopicPartitionList::new();
        below.add_partition_offset(topic, 0, Offset::Offset(offset)).unwrap();
        let starts = block_on(self.admin().delete_records(&below, &AdminOptions::new())).unwrap();
        assert_eq!(starts.elements()[0].offset(), Offset::Offset(offset));
    }

    /// Lets this client id write so many bytes a second to each broker.
    pub fn set_quota(&self, id: &str, bytes: u64) {
        let quota = format!("--add-config producer_byte_rate={bytes} --entity-type clients --entity-name {id}");
        super::brokers::tool(
            "org.apache.kafka.tools.ConfigCommand",
            &format!("--bootstrap-server {} --alter {quota}", self.servers),
        );
    }

    /// A new client id with such a quota.
    pub fn client_with_quota(&self, bytes: u64) -> String {
        let id = unique("client");
        self.set_quota(&id, bytes);
        id
    }

    pub fn topics(&self) -> Vec<String> {
        let metadata = eventually("the list of topics", || self.admin().inner().fetch_metadata(None, WAIT).ok());
        metadata.topics().iter().map(|topic| topic.name().to_owned()).collect()
    }

    pub fn groups(&self) -> Vec<String> {
        let groups = eventually("the list of groups", || self.admin().inner().fetch_group_list(None, WAIT).ok());
        groups.groups().iter().map(|group| group.name().to_owned()).collect()
    }

    fn try_ends(&self, topic: &str) -> Option<Vec<i64>> {
        let client: BaseConsumer = self.config().set("isolation.level", "read_uncommitted").create().unwrap();
        let metadata = client.fetch_metadata(Some(topic), WAIT).ok()?;
        let partitions = 0..metadata.topics()[0].partitions().len() as i32;
        partitions
            .map(|partition| Some(client.fetch_watermarks(topic, partition, WAIT).ok()?.1).filter(|&end| end >= 0))
            .collect()
    }

    /// Each partition's high watermark.
    pub fn ends(&self, topic: &str) -> Vec<i64> {
        eventually("the topic's offsets", || self.try_ends(topic))
    }

    /// Every committed record, in order within each partition.
    pub fn read(&self, topic: &str) -> Vec<OwnedMessage> {
        let (consumer, mut unread) = (self.consumer("a-reader"), Vec::from_iter(0..self.ends(topic).len() as i32));
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(topic, 0, unread.len() as i32 - 1);
        partitions.set_all_offsets(Offset::Beginning).unwrap();
        consumer.assign(&partitions).unwrap();
        let mut records = Vec::new();
        until("the topic's end", || {
            while let Some(read) = consumer.poll(Duration::from_millis(50)) {
                match read {
                    Ok(record) => records.push(record.detach()),
                    Err(KafkaError::PartitionEOF(ended)) => unread.retain(|&it| it != ended),
                    Err(_) => {}
                }
            }
            unread.is_empty()
        });
        records
    }

    /// The group's offset in each partition.
    pub fn committed(&self, group: &str, topic: &str) -> Vec<Option<i64>> {
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(topic, 0, self.ends(topic).len() as i32 - 1);
        let offsets = eventually("the group's offsets", || {
            self.consumer(group).committed_offsets(partitions.clone(), WAIT * 4).ok()
        });
        offsets.elements().iter().map(|entry| entry.offset().to_raw().filter(|&offset| offset >= 0)).collect()
    }

    /// Whether the run's topic, and its group, exist.
    pub fn holds(&self, status: &Status) -> (bool, bool) {
        let run = status.run.as_ref().unwrap();
        (
            self.topics().contains(run.topic.as_ref().unwrap()),
            run.group.as_ref().is_some_and(|group| self.groups().contains(group)),
        )
    }

    /// A broker hears of a deletion a moment after the controller has confirmed it.
    #[track_caller]
    pub fn expect_nothing_left(&self, status: &Status) {
        assert_eq!(status.leftovers, []);
        until("the run's topic and group to be gone", || self.holds(status) == (false, false));
    }
}

/// Bytes of a record's header, whose layout is documented.
pub fn header_field(record: &OwnedMessage, bytes: std::ops::Range<usize>) -> Vec<u8> {
    record.payload().unwrap()[bytes].to_vec()
}
