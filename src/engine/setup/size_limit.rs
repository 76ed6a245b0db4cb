//! Keeps a large load from filling the brokers' disks: by retention, or else by a limit on what is written. Pure.

use bytesize::ByteSize;

use crate::{
    api::{Cause, Reason},
    plan::Plan,
};

/// What the run's own topic retains in all, and the least that it retains of one partition.
const RETAINED_BYTES: u64 = 8 << 30;
const RETAINED_PARTITION_BYTES: u64 = 16 << 20;
pub const DEFAULT_SEGMENT_BYTES: u64 = 1 << 30;

/// The `retention.bytes` for the run's own topic. `None` if the load needs none, and for a compacted topic.
pub fn partition_bytes(plan: &Plan, partitions: u32) -> Option<u64> {
    let is_large = plan.model().is_none() && plan.planned_bytes().is_none_or(|bytes| bytes > RETAINED_BYTES);
    let share = RETAINED_BYTES / u64::from((partitions + plan.added_partitions()).max(1));
    is_large.then(|| share.max(RETAINED_PARTITION_BYTES).max(16 * plan.load.record.largest() as u64))
}

/// The settings that the run's own topic really has.
pub struct Retained {
    pub partitions: u32,
    pub retention_bytes: Option<u64>,
    pub segment_bytes: Option<u64>,
}

/// What the run does about a topic that retains more than the run asked it to.
#[derive(Debug)]
pub struct Fallback {
    /// What all trials may write, in place of the plan's limit.
    pub ceiling_bytes: Option<u64>,
    pub remark: String,
}

/// `None` if retention limits the topic as intended, or as `spec.topic.config` asks.
pub fn fallback(plan: &Plan, topic: &Retained) -> Result<Option<Fallback>, Cause> {
    let is_asked = |setting| plan.topic.config.contains_key(setting);
    let Some(intended) = partition_bytes(plan, topic.partitions).filter(|_| !is_asked("retention.bytes")) else {
        return Ok(None);
    };
    // Retention deletes whole segments.
    let most =
        topic.retention_bytes.map(|bytes| bytes.saturating_add(topic.segment_bytes.unwrap_or(DEFAULT_SEGMENT_BYTES)));
    if most.is_some_and(|most| most <= 2 * intended || is_asked("segment.bytes")) {
        return Ok(None);
    }
    let problem = format!("retention does not limit the topic to {}", ByteSize(RETAINED_BYTES));
    let go_on = |ceiling_bytes, instead: String| {
        Ok(Some(Fallback { ceiling_bytes, remark: format!("{problem}, so {instead}") }))
    };
    if plan.load.has_max_bytes {
        go_on(None, "only load.maxBytes limits its size".to_owned())
    } else if plan.trials().is_some() && plan.first_trial_fits(RETAINED_BYTES) {
        go_on(Some(RETAINED_BYTES), "the trials may write only that much; load.maxBytes allows more".to_owned())
    } else if let Some(most) = most {
        go_on(
            None,
            format!(
                "it could grow to {}",
                ByteSize(most.saturating_mul((topic.partitions + plan.added_partitions()).into()))
            ),
        )
    } else {
        let bytes = plan.planned_bytes().map_or("all that is written".to_owned(), |bytes| ByteSize(bytes).to_string());
        Err(Reason::TopicMismatch.because(format!(
            "the cluster does not let the run set retention.bytes, so the topic would keep {bytes}: set \
             spec.load.maxBytes to what the brokers' disks can hold"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    /// The ceiling, for a topic that has the intended `retention.bytes` or none, and the default `segment.bytes`.
    fn ceiling(spec: &str, partitions: u32, is_retained: bool) -> Result<Option<Option<u64>>, Cause> {
        let spec = format!("{{cluster: {{bootstrapServers: kafka}}, {spec}}}");
        let plan = Plan::new(&serde_saphyr::from_str(&spec).unwrap()).unwrap();
        let retention_bytes = partition_bytes(&plan, partitions).filter(|_| is_retained);
        let found = fallback(&plan, &Retained { partitions, retention_bytes, segment_bytes: Some(GIB) })?;
        Ok(found.map(|fallback| fallback.ceiling_bytes))
    }

    #[test]
    fn trials_write_less_where_retention_cannot_limit_the_topic() {
        for spec in ["type: Capacity", "type: Stress", "type: Tune"] {
            assert_eq!(ceiling(spec, 6, true), Ok(None));
            assert_eq!(ceiling(spec, 48, true), Ok(Some(Some(8 * GIB))));
            assert_eq!(ceiling(spec, 6, false), Ok(Some(Some(8 * GIB))));
            assert_eq!(ceiling(&format!("{spec}, load: {{maxBytes: 20Gi}}"), 6, false), Ok(Some(None)));
        }
    }

    #[test]
    fn a_large_load_is_never_shortened_and_needs_consent_to_be_kept_whole() {
        let day = "type: Load, load: {duration: 1d";
        assert_eq!(ceiling("type: Load", 6, false), Ok(None));
        assert_eq!(ceiling(&format!("{day}}}"), 48, true), Ok(Some(None)));
        assert!(ceiling(&format!("{day}}}"), 6, false).unwrap_err().message.contains("spec.load.maxBytes"));
        assert_eq!(ceiling(&format!("{day}, maxBytes: 1Ti}}"), 6, false), Ok(Some(None)));
        assert_eq!(ceiling(&format!("{day}}}, topic: {{config: {{retention.bytes: -1}}}}"), 6, false), Ok(None));
    }
}
