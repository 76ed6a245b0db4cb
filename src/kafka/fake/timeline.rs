//! What the cluster does as time passes, and the events that a test schedules.

use std::time::Duration;

use super::{cluster::Cluster, event::Event};

/// How often the brokers' background work is done.
const TICK: Duration = Duration::from_millis(250);
/// The log cleaner leaves newer records alone.
const COMPACTION_LAG: Duration = Duration::from_millis(300);

impl Cluster {
    /// The event comes just before the write that takes the topic past this many records.
    pub fn schedule(&mut self, topic: &str, records: u64, event: Event) {
        self.scheduled.push((topic.to_owned(), records, event));
    }

    pub(super) fn start_due_events(&mut self, topic: &str, records_written: u64) {
        let is_due = |scheduled: &mut (String, u64, Event)| scheduled.1 < records_written && scheduled.0 == topic;
        for (_, _, event) in self.scheduled.extract_if(.., is_due).collect::<Vec<_>>() {
            self.start(topic, event);
        }
    }

    /// An event that waits for its chance waits for one on this topic.
    pub fn start(&mut self, topic: &str, event: Event) {
        let now = self.now;
        let extend = |until: &mut Duration, length: Duration| *until = now.saturating_add(length).max(*until);
        match event {
            Event::MoveLeaders => {
                let partitions = self.topics.values_mut().flat_map(|topic| &mut topic.partitions);
                partitions.for_each(|partition| partition.move_leader(&self.brokers, now));
            }
            Event::StopBroker(id, length) => extend(&mut self.brokers.entry(id).or_default().down_until, length),
            Event::LagFollower(id, length) => extend(&mut self.brokers.entry(id).or_default().lags_until, length),
            Event::RefuseFollowerReads(id, length) => {
                extend(&mut self.brokers.entry(id).or_default().refuses_until, length)
            }
            Event::StallWrites(length) => extend(&mut self.writes_stalled_until, length),
            Event::StallReads(length) => extend(&mut self.reads_stalled_until, length),
            Event::Rebalance => self.groups.values_mut().for_each(|group| group.rebalance(now)),
            Event::StopMirrors => self.mirrors.clear(),
            Event::ReplaceTopic => self.replace_topic(topic),
            _ => return self.armed.push((topic.to_owned(), event)),
        }
        self.journal.events.push(event);
        self.replicate();
    }

    pub(super) fn advance_to(&mut self, now: Duration) {
        self.now = now;
        if now < self.next_tick {
            return;
        }
        self.next_tick = now + TICK;
        self.replicate();
        self.expire_transactions();
        self.groups.values_mut().for_each(|group| group.expire_members(now));
        self.run_mirrors();
        self.clean_logs();
    }

    pub(super) fn replicate(&mut self) {
        for partition in self.topics.values_mut().flat_map(|topic| &mut topic.partitions) {
            partition.replicate(&self.brokers, self.now);
            partition.advance_reassignment(&self.brokers, self.now);
            self.journal.lost_in_elections.append(&mut partition.lost_in_elections);
        }
        self.notify_readers();
    }

    fn clean_logs(&mut self) {
        let now = self.now;
        for topic in self.topics.values_mut().filter(|topic| topic.records_written > 0) {
            let is_compacted = topic.config["cleanup.policy"] == "compact";
            let time = topic.number("retention.ms").map_or(Duration::MAX, Duration::from_millis);
            let bytes = topic.number("retention.bytes");
            for partition in &mut topic.partitions {
                let high_watermark = partition.high_watermark;
                for (log, delay) in partition.logs_mut().zip(1..) {
                    if is_compacted {
                        // Each replica has a cleaner of its own, so they are never quite alike.
                        log.compact(now.saturating_sub(COMPACTION_LAG * delay), high_watermark);
                    } else if now > time || bytes.is_some() {
                        log.apply_retention(now.saturating_sub(time), bytes, high_watermark);
                    }
                }
            }
        }
    }
}
