//! Which client a plan runs on.

use super::Plan;
pub use crate::api::properties::NATIVE_PROPERTIES;
use crate::api::{Client, MAX_PRODUCERS, Spec, rules};

#[derive(Clone, Debug)]
pub struct ClientChoice {
    /// Never `Auto`.
    pub kind: Client,
    /// The field that kept `Auto` from the Native client.
    pub kept_by: Option<String>,
    producers_follow_cores: bool,
    consumers_follow_cores: bool,
}

impl ClientChoice {
    /// `preferred` is what `Auto` chooses if the spec needs nothing that only librdkafka has.
    pub(super) fn new(spec: &Spec, preferred: Client) -> Self {
        let (kind, kept_by) = match (spec.client, rules::librdkafka_only_field(spec)) {
            (Client::Auto, Some(field)) => (Client::Librdkafka, Some(field)),
            (Client::Auto, None) if preferred == Client::Native => (Client::Native, None),
            (Client::Auto, None) => (Client::Librdkafka, Some("load.rate")),
            (asked, _) => (asked, None),
        };
        Self {
            kind,
            kept_by: kept_by.map(str::to_owned),
            producers_follow_cores: kind == Client::Native && spec.producer.count.is_none(),
            consumers_follow_cores: kind == Client::Native && spec.consumer.count.is_none(),
        }
    }
}

impl Plan {
    /// Half of the cores write, and half read.
    pub fn on_cores(mut self, cores: usize, partitions: usize) -> Self {
        let half = (cores as u32 / 2).clamp(1, MAX_PRODUCERS);
        if self.client.producers_follow_cores {
            self.producer.count = half;
        }
        if self.client.consumers_follow_cores {
            self.consumer.count = (half / self.consumer.groups).min(partitions as u32).max(1);
        }
        self
    }
}
