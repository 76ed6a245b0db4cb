//! Administration. Each call makes one attempt, within `wait`.

use std::{
    collections::BTreeMap,
    ptr,
    time::{Duration, Instant},
};

use rdkafka::{
    TopicPartitionList, bindings as c,
    types::{RDKafkaAdminOp, RDKafkaResourceType, RDKafkaType},
};

use super::{
    Cluster,
    ffi::{self, Owned, c_string, check, check_error, items, text},
    handle::{Event, Handle},
};
use crate::{
    api::{Cause, ClusterFacts},
    check::metadata::{Layout, Replicas, TopicLayout},
    kafka::{
        Admin, COMMIT_METADATA, CommittedOffset, Error, ErrorKind, NewTopic, OffsetSpec, PartitionFacts, TopicFacts,
        address, preflight,
    },
    plan::{ClientProperties, acls::AclOperation},
};

type Request = (*mut c::rd_kafka_t, *mut c::rd_kafka_AdminOptions_t, *mut c::rd_kafka_queue_t);

pub struct AdminClient {
    cluster: Cluster,
    handle: Option<Handle>,
}

fn transient(text: impl ToString) -> Error {
    Error { kind: ErrorKind::Transient, text: text.to_string() }
}

/// # Safety
/// As for [`Owned::new`].
unsafe fn made<T>(ptr: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Result<Owned<T>, Error> {
    let refused = || Error { kind: ErrorKind::Rejected, text: "librdkafka refused the request's arguments".into() };
    // SAFETY: as promised.
    unsafe { Owned::new(ptr, destroy) }.ok_or_else(refused)
}

// SAFETY, for the calls below: each request object is made, passed and destroyed in one call, and librdkafka copies
// it. Each answer is read only through its own getters, while its event lives.
impl AdminClient {
    pub fn new(cluster: &Cluster) -> Self {
        Self { cluster: cluster.clone(), handle: None }
    }

    fn handle(&mut self) -> Result<&mut Handle, Error> {
        if self.handle.is_none() {
            let config = self.cluster.config(&[], &ClientProperties::default());
            self.handle = Some(Handle::new(&self.cluster, RDKafkaType::RD_KAFKA_PRODUCER, config)?);
        }
        Ok(self.handle.as_mut().expect("just made"))
    }

    fn call(&mut self, wait: Duration, send: impl FnOnce(Request)) -> Result<Event, Error> {
        self.call_expiring(wait, wait, send)
    }

    /// librdkafka aborts the process if such a request times out just before its coordinator is found. So the request
    /// never times out, and the client is thrown away instead.
    fn call_coordinator(&mut self, wait: Duration, send: impl FnOnce(Request)) -> Result<Event, Error> {
        self.call_expiring(wait, Duration::from_secs(3_600), send).inspect_err(|_| self.reconnect())
    }

    fn call_expiring(&mut self, wait: Duration, expiry: Duration, send: impl FnOnce(Request)) -> Result<Event, Error> {
        let handle = self.handle()?;
        let wait_ms = ffi::millis(wait);
        unsafe {
            let options = c::rd_kafka_AdminOptions_new(handle.ptr(), RDKafkaAdminOp::RD_KAFKA_ADMIN_OP_ANY);
            let options = made(options, c::rd_kafka_AdminOptions_destroy)?;
            c::rd_kafka_AdminOptions_set_request_timeout(options.ptr, ffi::millis(expiry), ptr::null_mut(), 0);
            c::rd_kafka_AdminOptions_set_operation_timeout(options.ptr, wait_ms, ptr::null_mut(), 0);
            let queue = made(c::rd_kafka_queue_new(handle.ptr()), c::rd_kafka_queue_destroy)?;
            send((handle.ptr(), options.ptr, queue.ptr));
            let answer = Owned::new(c::rd_kafka_queue_poll(queue.ptr, wait_ms + 100), c::rd_kafka_event_destroy);
            handle.drain();
            let answer = answer.ok_or_else(|| transient("no answer"))?;
            check(ffi::rd_kafka_event_error(answer.ptr), || text(c::rd_kafka_event_error_string(answer.ptr)))?;
            Ok(answer)
        }
    }

    pub fn describe_cluster(&mut self, wait: Duration) -> Result<ClusterFacts, Error> {
        unsafe {
            let answer =
                self.call(wait, |(client, options, queue)| c::rd_kafka_DescribeCluster(client, options, queue))?;
            let nodes = items(c::rd_kafka_DescribeCluster_result_nodes, answer.ptr);
            self.cluster.learn(
                nodes
                    .iter()
                    .map(|&node| address(&text(c::rd_kafka_Node_host(node)), c::rd_kafka_Node_port(node).into())),
            );
            let id = text(c::rd_kafka_DescribeCluster_result_cluster_id(answer.ptr));
            Ok(ClusterFacts { id, brokers: nodes.len(), embedded: None })
        }
    }
    fn list_offsets_of(&mut self, group: &str, wait: Duration) -> Result<Vec<CommittedOffset>, Error> {
        unsafe {
            let request = c::rd_kafka_ListConsumerGroupOffsets_new(c_string(group).as_ptr(), ptr::null());
            let request = made(request, c::rd_kafka_ListConsumerGroupOffsets_destroy)?;
            let answer = self.call_coordinator(wait, |(client, options, queue)| {
                c::rd_kafka_AdminOptions_set_require_stable_offsets(options, 1);
                c::rd_kafka_ListConsumerGroupOffsets(client, [request.ptr].as_mut_ptr(), 1, options, queue)
            })?;
            let group = only(items(c::rd_kafka_ListConsumerGroupOffsets_result_groups, answer.ptr))?;
            check_error(c::rd_kafka_group_result_error(group))?;
            let Some(list) = c::rd_kafka_group_result_partitions(group).as_ref() else { return Ok(Vec::new()) };
            let committed = |entry: &c::rd_kafka_topic_partition_t| {
                check(ffi::code_at(&raw const entry.err), String::new)?;
                let marked = ffi::slice(entry.metadata.cast::<u8>(), entry.metadata_size) == COMMIT_METADATA.as_bytes();
                Ok(CommittedOffset {
                    topic: text(entry.topic),
                    partition: entry.partition,
                    offset: entry.offset,
                    marked,
                })
            };
            ffi::slice(list.elems, list.cnt as usize).iter().map(committed).collect()
        }
    }
}

impl Admin for AdminClient {
    fn reconnect(&mut self) {
        self.handle = None;
    }

    fn check_connection(&mut self, topic: &str) -> Result<ClusterFacts, Cause> {
        preflight::check_connection(&self.cluster.clone(), self, topic)
    }

    /// Each broker's id and advertised address, from the first bootstrap broker that answers.
    fn brokers(&mut self, topic: &str, wait: Duration) -> Result<Vec<(i32, String)>, Error> {
        let handle = self.handle()?;
        let metadata = handle.client().fetch_metadata(Some(topic), wait);
        handle.drain();
        Ok(metadata.map_err(transient)?.brokers().iter().map(|it| (it.id(), address(it.host(), it.port()))).collect())
    }

    fn describe_topic(&mut self, topic: &str, wait: Duration) -> Result<TopicFacts, Error> {
        let name = c_string(topic);
        unsafe {
            let topics = c::rd_kafka_TopicCollection_of_topic_names(&mut name.as_ptr(), 1);
            let topics = made(topics, c::rd_kafka_TopicCollection_destroy)?;
            let answer = self.call(wait, |(client, options, queue)| {
                drop(Owned::new(
                    c::rd_kafka_AdminOptions_set_include_authorized_operations(options, 1),
                    c::rd_kafka_error_destroy,
                ));
                c::rd_kafka_DescribeTopics(client, topics.ptr, options, queue)
            })?;
            let topic = only(items(c::rd_kafka_DescribeTopics_result_topics, answer.ptr))?;
            check_error(c::rd_kafka_TopicDescription_error(topic))?;
            let mut partitions = items(c::rd_kafka_TopicDescription_partitions, topic).to_vec();
            partitions.sort_by_key(|&partition| c::rd_kafka_TopicPartitionInfo_partition(partition));
            let facts = |partition| PartitionFacts {
                leader: c::rd_kafka_TopicPartitionInfo_leader(partition).as_ref().map(|node| c::rd_kafka_Node_id(node)),
                replicas: items(c::rd_kafka_TopicPartitionInfo_replicas, partition).len(),
                in_sync: items(c::rd_kafka_TopicPartitionInfo_isr, partition)
                    .iter()
                    .map(|&node| c::rd_kafka_Node_id(node))
                    .collect(),
            };
            let id = text(c::rd_kafka_Uuid_base64str(c::rd_kafka_TopicDescription_topic_id(topic)));
            let mut count = 0;
            let allowed = ffi::slice(c::rd_kafka_TopicDescription_authorized_operations(topic, &mut count), count);
            // A broker that does not say gives none.
            let acts = [
                (AclOperation::Read, c::rd_kafka_AclOperation_t::RD_KAFKA_ACL_OPERATION_READ),
                (AclOperation::Write, c::rd_kafka_AclOperation_t::RD_KAFKA_ACL_OPERATION_WRITE),
            ];
            let denied = acts
                .into_iter()
                .filter(|(_, it)| !allowed.is_empty() && !allowed.contains(it))
                .map(|(act, _)| act)
                .collect();
            Ok(TopicFacts { id, partitions: partitions.into_iter().map(facts).collect(), denied })
        }
    }

    /// Every setting in force, the cluster's defaults too.
    fn topic_config(&mut self, topic: &str, wait: Duration) -> Result<BTreeMap<String, String>, Error> {
        unsafe {
            let kind = RDKafkaResourceType::RD_KAFKA_RESOURCE_TOPIC;
            let resource = c::rd_kafka_ConfigResource_new(kind, c_string(topic).as_ptr());
            let resource = made(resource, c::rd_kafka_ConfigResource_destroy)?;
            let answer = self.call(wait, |(client, options, queue)| {
                c::rd_kafka_DescribeConfigs(client, [resource.ptr].as_mut_ptr(), 1, options, queue)
            })?;
            let resource = only(items(c::rd_kafka_DescribeConfigs_result_resources, answer.ptr))?;
            check(ffi::rd_kafka_ConfigResource_error(resource), String::new)?;
            let entry =
                |&entry| (text(c::rd_kafka_ConfigEntry_name(entry)), text(c::rd_kafka_ConfigEntry_value(entry)));
            Ok(items(c::rd_kafka_ConfigResource_configs, resource).iter().map(entry).collect())
        }
    }

    fn create_topic(&mut self, topic: &NewTopic, wait: Duration) -> Result<(), Error> {
        let NewTopic { name: topic, partitions, replication_factor: replicas, config, validate_only: only_validate } =
            *topic;
        unsafe {
            let (partitions, replicas) = (partitions as i32, replicas as i32);
            let new = c::rd_kafka_NewTopic_new(c_string(topic).as_ptr(), partitions, replicas, ptr::null_mut(), 0);
            let new = made(new, c::rd_kafka_NewTopic_destroy)?;
            for (name, value) in config {
                c::rd_kafka_NewTopic_set_config(new.ptr, c_string(name).as_ptr(), c_string(value).as_ptr());
            }
            let answer = self.call(wait, |(client, options, queue)| {
                c::rd_kafka_AdminOptions_set_validate_only(options, only_validate.into(), ptr::null_mut(), 0);
                c::rd_kafka_CreateTopics(client, [new.ptr].as_mut_ptr(), 1, options, queue)
            })?;
            check_topic(only(items(c::rd_kafka_CreateTopics_result_topics, answer.ptr))?)
        }
    }

    fn delete_topic(&mut self, topic: &str, wait: Duration) -> Result<(), Error> {
        unsafe {
            let topic = made(c::rd_kafka_DeleteTopic_new(c_string(topic).as_ptr()), c::rd_kafka_DeleteTopic_destroy)?;
            let answer = self.call(wait, |(client, options, queue)| {
                c::rd_kafka_DeleteTopics(client, [topic.ptr].as_mut_ptr(), 1, options, queue)
            })?;
            check_topic(only(items(c::rd_kafka_DeleteTopics_result_topics, answer.ptr))?)
        }
    }

    fn topics(&mut self, wait: Duration) -> Result<Vec<String>, Error> {
        let metadata = self.handle()?.client().fetch_metadata(None, wait).map_err(transient)?;
        Ok(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
    }

    /// The live brokers, also with their addresses, and the replicas of every topic that may be described.
    fn layout(&mut self, wait: Duration) -> Result<(Layout, Vec<(i32, String)>), Error> {
        let metadata = self.handle()?.client().fetch_metadata(None, wait).map_err(transient)?;
        let topics = metadata.topics().iter().map(|topic| {
            let partitions = topic.partitions().iter().map(|partition| Replicas {
                partition: partition.id(),
                leader: partition.leader(),
                all: partition.replicas().to_vec(),
                in_sync: partition.isr().to_vec(),
            });
            TopicLayout { name: topic.name().to_owned(), min_isr: 0, partitions: partitions.collect() }
        });
        let brokers = metadata.brokers().iter().map(|broker| (broker.id(), (broker.host().to_owned(), None)));
        let addresses = metadata.brokers().iter().map(|broker| (broker.id(), address(broker.host(), broker.port())));
        Ok((Layout { brokers: brokers.collect(), topics: topics.collect(), ..Layout::default() }, addresses.collect()))
    }

    /// One edge of each of these partitions, in their order.
    fn offsets(
        &mut self,
        topic: &str,
        partitions: &[i32],
        edge: OffsetSpec,
        wait: Duration,
    ) -> Result<Vec<i64>, Error> {
        let until = Instant::now() + wait;
        // Leaders may have moved since this client last looked.
        self.handle()?.client().fetch_metadata(Some(topic), wait).map_err(transient)?;
        let mut list = TopicPartitionList::with_capacity(partitions.len());
        for &partition in partitions {
            let edge = if edge == OffsetSpec::Earliest { rdkafka::Offset::Beginning } else { rdkafka::Offset::End };
            list.add_partition(topic, partition).set_offset(edge).map_err(transient)?;
        }
        let mut offsets = BTreeMap::new();
        unsafe {
            let wait = until.saturating_duration_since(Instant::now());
            let answer = self.call(wait, |(client, options, queue)| {
                if edge == OffsetSpec::LastStable {
                    let committed = c::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
                    c::rd_kafka_AdminOptions_set_isolation_level(options, committed);
                }
                c::rd_kafka_ListOffsets(client, list.ptr(), options, queue)
            })?;
            for &info in items(c::rd_kafka_ListOffsets_result_infos, answer.ptr) {
                let entry = c::rd_kafka_ListOffsetsResultInfo_topic_partition(info);
                let partition = (*entry).partition;
                check(ffi::code_at(&raw const (*entry).err), String::new)
                    .map_err(|error| Error { text: format!("partition {partition}: {error}"), ..error })?;
                offsets.insert(partition, (*entry).offset);
            }
        }
        // Just after an election a leader can answer with a negative offset, and no error.
        let offset = |partition| offsets.get(partition).copied().filter(|&offset| offset >= 0);
        let no_offset = |partition| transient(format!("partition {partition} gave no offset"));
        partitions.iter().map(|partition| offset(partition).ok_or_else(|| no_offset(partition))).collect()
    }

    fn groups(&mut self, wait: Duration) -> Result<Vec<String>, Error> {
        unsafe {
            let answer =
                self.call(wait, |(client, options, queue)| c::rd_kafka_ListConsumerGroups(client, options, queue))?;
            let groups = items(c::rd_kafka_ListConsumerGroups_result_valid, answer.ptr);
            Ok(groups.iter().map(|&group| text(c::rd_kafka_ConsumerGroupListing_group_id(group))).collect())
        }
    }

    /// The client ids of the group's live members.
    fn group_members(&mut self, group: &str, wait: Duration) -> Result<Vec<String>, Error> {
        let name = c_string(group);
        unsafe {
            let answer = self.call_coordinator(wait, |(client, options, queue)| {
                c::rd_kafka_DescribeConsumerGroups(client, &mut name.as_ptr(), 1, options, queue)
            })?;
            let group = only(items(c::rd_kafka_DescribeConsumerGroups_result_groups, answer.ptr))?;
            match check_error(c::rd_kafka_ConsumerGroupDescription_error(group)) {
                Err(error) if error.kind == ErrorKind::NotFound => return Ok(Vec::new()),
                other => other?,
            }
            let members = 0..c::rd_kafka_ConsumerGroupDescription_member_count(group);
            let members = members.map(|index| c::rd_kafka_ConsumerGroupDescription_member(group, index));
            Ok(members.map(|member| text(c::rd_kafka_MemberDescription_client_id(member))).collect())
        }
    }

    /// The group's offsets, on every topic. It fails while a transaction that would move them is undecided.
    /// It asks through a consumer of the group, which never joins. When the coordinator has moved, librdkafka tells
    /// the client's own group so, and crashes if it has none.
    fn group_offsets(&mut self, group: &str, wait: Duration) -> Result<Vec<CommittedOffset>, Error> {
        let config =
            self.cluster.config(&[("group.id", group), ("enable.auto.commit", "false")], &ClientProperties::default());
        let handle = Some(Handle::new(&self.cluster, RDKafkaType::RD_KAFKA_CONSUMER, config)?);
        Self { handle, ..Self::new(&self.cluster) }.list_offsets_of(group, wait)
    }

    fn delete_group(&mut self, group: &str, wait: Duration) -> Result<(), Error> {
        unsafe {
            let group = made(c::rd_kafka_DeleteGroup_new(c_string(group).as_ptr()), c::rd_kafka_DeleteGroup_destroy)?;
            let answer = self.call_coordinator(wait, |(client, options, queue)| {
                c::rd_kafka_DeleteGroups(client, [group.ptr].as_mut_ptr(), 1, options, queue)
            })?;
            check_error(c::rd_kafka_group_result_error(only(items(
                c::rd_kafka_DeleteGroups_result_groups,
                answer.ptr,
            ))?))
        }
    }
}

fn only<T>(results: &[*const T]) -> Result<*const T, Error> {
    results.first().copied().ok_or_else(|| transient("an empty answer"))
}

/// # Safety
/// `result` must be valid.
unsafe fn check_topic(result: *const c::rd_kafka_topic_result_t) -> Result<(), Error> {
    // SAFETY: as promised.
    unsafe { check(ffi::rd_kafka_topic_result_error(result), || text(c::rd_kafka_topic_result_error_string(result))) }
}
