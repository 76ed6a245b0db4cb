//! A topic that is in use: its settings, its edges, and what is wrong with it.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard},
    thread,
    time::Duration,
};

use super::{
    context::{Context, SETUP_PATIENCE},
    history::History,
};
use crate::{
    api::{Cause, Reason, Replication},
    kafka::{Admin, Cluster, Error, ErrorKind, OffsetSpec, TopicFacts},
    plan::{Acks, Plan},
};

pub const SETUP: (Reason, Duration) = (Reason::TopicUnavailable, SETUP_PATIENCE);
const GLANCE: Duration = Duration::from_secs(2);

pub struct Topic {
    pub cluster: Cluster,
    pub name: String,
    pub id: String,
    /// `None` where the run may not read them.
    pub config: Option<BTreeMap<String, String>>,
    pub replicas: usize,
    /// As they were at the start.
    pub leaders: Vec<Option<i32>>,
    /// Each partition's end before the first send.
    pub starts: Vec<i64>,
    pub history: Mutex<History>,
}

impl Topic {
    pub fn start_here(&mut self, context: &Context, admin: &mut Admin) -> Result<(), Cause> {
        self.starts = self.edges(context, admin, OffsetSpec::HighWatermark, SETUP)?;
        Ok(())
    }

    pub fn partitions(&self) -> std::ops::Range<i32> {
        0..self.starts.len() as i32
    }

    /// One edge of every partition.
    pub fn edges(
        &self,
        context: &Context,
        admin: &mut Admin,
        edge: OffsetSpec,
        limit: (Reason, Duration),
    ) -> Result<Vec<i64>, Cause> {
        let (name, partitions) = (self.name.as_str(), self.partitions().collect::<Vec<_>>());
        let what = format!("read the offsets of topic {name}");
        context.ask(admin.at(&self.cluster), limit, &what, |admin, wait| admin.offsets(name, &partitions, edge, wait))
    }

    pub fn describe(
        &self,
        context: &Context,
        admin: &mut Admin,
        limit: (Reason, Duration),
    ) -> Result<TopicFacts, Cause> {
        let what = format!("describe topic {}", self.name);
        let facts = context.ask(admin.at(&self.cluster), limit, &what, |admin, wait| {
            match admin.describe_topic(&self.name, wait) {
                Err(error) if error.kind == ErrorKind::NotFound && self.check_unchanged(admin).is_err() => Ok(None),
                answer => answer.map(Some),
            }
        })?;
        match facts {
            Some(facts) if facts.id == self.id => Ok(facts),
            _ => Err(Reason::TopicChanged.because(format!("topic {} was deleted during the run", self.name))),
        }
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    /// Adds its partitions and settings as they are now to its history, if the cluster answers at once. If the topic
    /// is gone or is another one, this stops the run: no client notices that soon.
    pub fn look(&self, context: &Context, admin: &mut Admin) {
        match describe(admin.at(&self.cluster), &self.name, GLANCE) {
            Ok(Some(facts)) if facts.id == self.id => self.history().see_partitions(&facts, context.now_us()),
            Ok(_) => return self.check_unchanged(admin).unwrap_or_else(|changed| context.control.stop(changed)),
            Err(_) => return admin.forget(),
        }
        if self.config.as_ref().is_some_and(|config| !config.is_empty())
            && let Ok(settings) = admin.at(&self.cluster).topic_config(&self.name, GLANCE)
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

    fn number(&self, setting: &str) -> Option<u64> {
        self.setting(setting)?.parse().ok()
    }

    /// The largest batch of records that the topic takes.
    pub fn batch_limit(&self) -> Option<u64> {
        self.number("max.message.bytes")
    }

    /// How long it keeps a record, and how many bytes of a partition.
    pub fn retention(&self) -> (Option<Duration>, Option<u64>) {
        (self.number("retention.ms").map(Duration::from_millis), self.number("retention.bytes"))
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
        settings.into_iter().filter(|&(weak, _)| weak).map(|(_, setting)| setting.to_owned()).collect()
    }

    /// `Err` if the topic is gone or is another one. A cluster that does not answer proves neither.
    pub fn check_unchanged(&self, admin: &mut Admin) -> Result<(), Cause> {
        let name = self.name.as_str();
        // One broker's word is not enough: it may be behind.
        for _ in 0..3 {
            admin.forget();
            match describe(admin.at(&self.cluster), name, GLANCE) {
                Ok(Some(facts)) if facts.id != self.id => {
                    return Err(
                        Reason::TopicChanged.because(format!("topic {name} was deleted and made again during the run"))
                    );
                }
                Ok(None) => thread::sleep(Duration::from_millis(300)),
                Ok(Some(_)) | Err(_) => return Ok(()),
            }
        }
        Err(Reason::TopicChanged.because(format!("topic {name} was deleted during the run")))
    }

    /// A transaction that stays open in the topic, and so holds `read_committed` readers back.
    pub fn open_transaction(&self, admin: &mut Admin) -> Option<Cause> {
        let partitions: Vec<_> = self.partitions().collect();
        let mut edge = |edge| admin.at(&self.cluster).offsets(&self.name, &partitions, edge, GLANCE).ok();
        let (ends, before) = (edge(OffsetSpec::HighWatermark)?, edge(OffsetSpec::LastStable)?);
        thread::sleep(Duration::from_secs(1));
        let stable = edge(OffsetSpec::LastStable)?;
        let held = (0..ends.len()).find(|&index| stable[index] == before[index] && stable[index] < ends[index])?;
        Some(Reason::OpenTransaction.because(format!(
            "a transaction that is open at offset {} of partition {held} of topic {} keeps readers from what follows it",
            stable[held], self.name
        )))
    }

    /// Why the topic turns writes away, if its state shows it. The client only says that it timed out.
    pub fn diagnose(&self, admin: &mut Admin) -> Option<String> {
        let facts = admin.at(&self.cluster).describe_topic(self.name.as_str(), GLANCE).ok()?;
        let needed = self.number("min.insync.replicas").unwrap_or(1) as usize;
        facts.partitions.iter().enumerate().find_map(|(number, partition)| match partition.leader {
            None => Some(format!("partition {number} has no leader")),
            Some(_) if partition.in_sync.len() < needed => Some(format!(
                "partition {number} has {} of {} replicas in sync, below min.insync.replicas={needed}",
                partition.in_sync.len(),
                partition.replicas
            )),
            Some(_) => None,
        })
    }
}

pub fn describe(admin: &mut Admin, name: &str, wait: Duration) -> Result<Option<TopicFacts>, Error> {
    match admin.describe_topic(name, wait) {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        answer => answer.map(Some),
    }
}
