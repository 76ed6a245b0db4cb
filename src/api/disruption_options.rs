//! What applies to all of a test's disruptions, and the schedule that can generate them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{Action, HumanDuration};

pub const MAX_RANDOM_ACTIONS: usize = 16;
/// A seed that the spec leaves open is below this, so that it is easy to type.
const SEEDS: u64 = 1_000_000;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DisruptionOptions {
    /// The cluster to disrupt, by its name in the chart's `disruptions`. Needed only if several of those allow the test's namespace.
    #[schemars(length(min = 1, max = 40))]
    pub cluster: Option<String>,
    /// List the brokers that each step would hit, and whether the safety check allows it. No broker is touched, and the
    /// run is Inconclusive.
    #[serde(default)]
    pub dry_run: bool,
    /// How long to wait for a healthy cluster, before each disruption and after it. Default: 5m.
    pub patience: Option<HumanDuration>,
    /// In a sandbox: generates the steps from a seed, in place of `disruptions`. Kafka must survive them all with three
    /// replicas, `min.insync.replicas=2` and `acks=all`.
    pub random: Option<RandomScheduleSpec>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "fields such as {duration: 2m}, or {} for the defaults")]
pub struct RandomScheduleSpec {
    /// The same seed and spec give the same steps. Default: a new seed for each run, which `status.run.randomSeed` and
    /// the report show.
    pub seed: Option<u32>,
    /// About how long the steps take together, from 20s to 10m. Default: 1m.
    pub duration: Option<HumanDuration>,
    /// The actions to draw from: any but `Command`, `DropPackets` and `Upgrade`. Default: all that suit the test.
    #[schemars(length(min = 1, max = MAX_RANDOM_ACTIONS))]
    pub actions: Option<Vec<Action>>,
}

/// Gives a seed to a spec's random schedule, if the schedule has none. `entropy` is any number that is new for the run.
pub fn seed_random_schedule(spec: &mut Value, entropy: u64) {
    let random = spec.pointer_mut("/disruptionOptions/random").filter(|random| random.is_object());
    if let Some(random) = random.filter(|random| random["seed"].is_null()) {
        random["seed"] = (entropy % SEEDS).into();
    }
}
