//! A topic that is in use: its settings, its offsets, and what is wrong with it.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use crate::{
    api::{Cause, Client, Reason, Replication},
    engine::{
        admins::Admins,
        cluster_watch::history::History,
        context::{Context, RetryLimit, SETUP_TIMEOUT},
    },
    kafka::{Admin, ClientOptions, Clients, Error, ErrorKind, OffsetSpec, RequestInterceptor, TopicFacts},
    plan::{Acks, Plan},
};

pub const SETUP: RetryLimit = RetryLimit { timeout: SETUP_TIMEOUT, reason: Reason::TopicUnavailable };
/// For a request that is not retried, since the run can go on without its response.
const BRIEF_TIMEOUT: Duration = Duration::from_secs(2);
const LEADER_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Topic {
    pub cluster: Arc<dyn Clients>,
    pub name: String,
    pub id: String,
    /// `None` if the run may not read the topic's settings.
    pub config: Option<BTreeMap<String, String>>,
    /// 0 if the service lists none.
    pub replicas: usize,
    /// Each partition's leader when the run opened the topic.
    pub leaders: Vec<Option<i32>>,
    /// Each partition's end before the first send. It has a 0 for each partition that the run is to add.
    pub starts: Vec<i64>,
    /// How many partitions the run uses: those that the topic had, and those that the run has added so far.
    pub partition_count: AtomicUsize,
    pub history: Mutex<History>,
    /// How the topic differs from the one that the run would have liked to create.
    pub remarks: Vec<String>,
    /// What the trials may write, if retention does not limit the topic's size.
    pub ceiling_bytes: Option<u64>,
}

impl Topic {
    pub fn start_here(&mut self, context: &Context, admins: &mut Admins) -> Result<(), Cause> {
        let mut read_ends = |limit| self.offsets(context, admins, OffsetSpec::HighWatermark, limit);
        // A new topic's leaders soon respond. If they do not, the addresses that they advertise may be wrong.
        let ends = read_ends(RetryLimit { timeout: LEADER_TIMEOUT, ..SETUP }).or_else(|cause| {
            if cause.reason != SETUP.reason {
                return Err(cause);
            }
            match self.cluster.admin().misdirected_listener(&self.name, BRIEF_TIMEOUT) {
                Ok(Some(misdirected)) => Err(misdirected),
                _ => read_ends(RetryLimit { timeout: SETUP_TIMEOUT - LEADER_TIMEOUT, ..SETUP }),
            }
        });
        self.starts = ends?;
        Ok(())
    }

    /// Those that the run uses now.
    pub fn partitions(&self) -> Range<i32> {
        0..self.partition_count.load(SeqCst) as i32
    }

    /// Also those that the run has yet to add. To the rest of the run, such a partition is empty.
    pub fn planned_partitions(&self) -> Range<i32> {
        0..self.starts.len() as i32
    }

    /// For a client of the load or of its reads, which the plan's faults apply to.
    pub fn client_options(&self, context: &Context, interceptor: Arc<dyn RequestInterceptor>) -> ClientOptions {
        let plan = context.plan;
        let codecs = [plan.producer.properties.get("compression.type"), self.setting("compression.type")];
        let is_compressed =
            codecs.into_iter().flatten().any(|codec| !matches!(codec, "none" | "producer" | "uncompressed"));
        let mut options = context.plain_client_options();
        // A mirror's producer may compress.
        if is_compressed || plan.read_from().is_some() {
            options.compression_ratio = plan.load.record.compression_ratio();
        }
        if context.faults.plan.is_empty() {
            ClientOptions { client: plan.client.kind, ..options }
        } else {
            ClientOptions { client: Client::Librdkafka, interceptor: Some(interceptor), ..options }
        }
    }

    /// One offset for each planned partition.
    pub fn offsets(
        &self,
        context: &Context,
        admins: &mut Admins,
        spec: OffsetSpec,
        limit: RetryLimit,
    ) -> Result<Vec<i64>, Cause> {
        let what = format!("read the offsets of topic {}", self.name);
        context.retry(admins.of(&self.cluster), limit, &what, |admin, timeout| self.ask_offsets(admin, spec, timeout))
    }

    /// One offset for each planned partition, if the cluster responds at once.
    pub fn try_offsets(&self, admins: &mut Admins, spec: OffsetSpec) -> Option<Vec<i64>> {
        self.ask_offsets(admins.of(&self.cluster), spec, BRIEF_TIMEOUT).ok()
    }

    fn ask_offsets(&self, admin: &mut dyn Admin, spec: OffsetSpec, timeout: Duration) -> Result<Vec<i64>, Error> {
        let partitions: Vec<_> = self.partitions().collect();
        let mut offsets = admin.offsets(&self.name, &partitions, spec, timeout)?;
        offsets.resize(self.starts.len(), 0);
        Ok(offsets)
    }

    pub fn describe(&self, context: &Context, admins: &mut Admins, limit: RetryLimit) -> Result<TopicFacts, Cause> {
        let what = format!("describe topic {}", self.name);
        let facts = context.retry(admins.of(&self.cluster), limit, &what, |admin, timeout| {
            match admin.describe_topic(&self.name, timeout) {
                Err(error) if error.kind == ErrorKind::NotFound && self.check_not_replaced(context, admin).is_err() => {
                    Ok(None)
                }
                Ok(facts) if facts.id == self.id && facts.partitions.len() < self.partitions().len() => {
                    Err(Error::new(ErrorKind::Transient, "a broker does not know the topic's new partitions yet"))
                }
                response => response.map(Some),
            }
        })?;
        facts.filter(|facts| facts.id == self.id).ok_or_else(|| self.changed("deleted"))
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    /// Adds the topic's present partitions and settings to its history, if the cluster responds at once. If the topic
    /// was deleted or replaced, this stops the run: no client notices that soon.
    pub fn refresh(&self, context: &Context, admins: &mut Admins) {
        let admin = admins.of(&self.cluster);
        match find(admin, &self.name, BRIEF_TIMEOUT) {
            Ok(Some(facts)) if facts.id == self.id => {
                context.watch_topic(&self.cluster, &self.name, Ok(&facts));
                self.history().see_partitions(&facts, context.now_us());
            }
            Ok(_) => {
                if let Err(replaced) = self.check_not_replaced(context, admin) {
                    context.control.stop(replaced);
                }
                return;
            }
            Err(error) => {
                context.watch_topic(&self.cluster, &self.name, Err(&error));
                return admin.reconnect();
            }
        }
        if self.config.as_ref().is_some_and(|config| !config.is_empty())
            && let Ok(settings) = admin.topic_config(&self.name, BRIEF_TIMEOUT)
        {
            self.history().see_settings(&settings);
        }
    }

    /// Before any replica has been read.
    pub fn replication(&self) -> Replication {
        let min_in_sync_replicas = self.number("min.insync.replicas").map(|minimum| minimum as usize);
        Replication { factor: self.replicas, min_in_sync_replicas, replicas_read: 0 }
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.config.as_ref()?.get(name).map(String::as_str)
    }

    pub fn lists_replicas(&self) -> bool {
        self.replicas > 0
    }

    pub fn number(&self, setting: &str) -> Option<u64> {
        self.setting(setting)?.parse().ok()
    }

    /// The size of the largest batch that the topic accepts.
    pub fn batch_limit(&self) -> Option<u64> {
        self.number("max.message.bytes")
    }

    pub fn retention_time(&self) -> Option<Duration> {
        self.number("retention.ms").map(Duration::from_millis)
    }

    pub fn retention_bytes(&self) -> Option<u64> {
        self.number("retention.bytes")
    }

    pub fn unsafe_settings(&self, plan: &Plan) -> Vec<String> {
        let settings = [
            (plan.producer.acks == Acks::None, "acks=0"),
            (plan.producer.acks == Acks::Leader, "acks=1"),
            (!plan.producer.idempotent, "enable.idempotence=false"),
            (self.setting("unclean.leader.election.enable") == Some("true"), "unclean.leader.election.enable=true"),
            (self.number("min.insync.replicas") == Some(1), "min.insync.replicas=1"),
            (self.replicas == 1, "a replication factor of 1"),
        ];
        settings.into_iter().filter(|&(is_set, _)| is_set).map(|(_, setting)| setting.to_owned()).collect()
    }

    /// `Err` if the topic was deleted, or deleted and created again. A cluster that does not respond proves neither.
    pub fn check_not_replaced(&self, context: &Context, admin: &mut dyn Admin) -> Result<(), Cause> {
        // One response is not enough, since a broker's metadata may be behind.
        for _ in 0..3 {
            admin.reconnect();
            match find(admin, &self.name, BRIEF_TIMEOUT) {
                Ok(Some(facts)) if facts.id != self.id => return Err(self.changed("deleted and made again")),
                Ok(None) => context.clock.sleep(Duration::from_millis(300)),
                Ok(Some(_)) | Err(_) => return Ok(()),
            }
        }
        Err(self.changed("deleted"))
    }

    fn changed(&self, how: &str) -> Cause {
        Reason::TopicChanged.because(format!("topic {} was {how} during the run", self.name))
    }

    /// A transaction that stays open in the topic, and so blocks `read_committed` readers.
    pub fn open_transaction(&self, context: &Context, admins: &mut Admins) -> Option<Cause> {
        let ends = self.try_offsets(admins, OffsetSpec::HighWatermark)?;
        let before = self.try_offsets(admins, OffsetSpec::LastStable)?;
        context.clock.sleep(Duration::from_secs(1));
        let stable = self.try_offsets(admins, OffsetSpec::LastStable)?;
        let blocked = (0..ends.len()).find(|&index| stable[index] == before[index] && stable[index] < ends[index])?;
        Some(Reason::OpenTransaction.because(format!(
            "a transaction that is open at offset {} of partition {blocked} of topic {} keeps readers from what follows it",
            stable[blocked], self.name
        )))
    }

    /// Why the topic rejects writes, if its metadata shows it. The client only says that it timed out.
    pub fn diagnose(&self, admins: &mut Admins) -> Option<String> {
        self.why_unwritable(admins, self.min_in_sync_replicas())
    }

    pub fn why_unwritable(&self, admins: &mut Admins, min_in_sync: usize) -> Option<String> {
        let facts = admins.of(&self.cluster).describe_topic(&self.name, BRIEF_TIMEOUT).ok()?;
        facts
            .partitions
            .iter()
            .enumerate()
            .find_map(|(number, partition)| partition.why_unwritable(number, min_in_sync))
    }

    pub fn min_in_sync_replicas(&self) -> usize {
        self.number("min.insync.replicas").unwrap_or(1) as usize
    }
}

/// `None` if the topic does not exist.
pub fn find(admin: &mut dyn Admin, name: &str, timeout: Duration) -> Result<Option<TopicFacts>, Error> {
    match admin.describe_topic(name, timeout) {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        response => response.map(Some),
    }
}
