//! A disposable Apache Kafka that a run starts for itself.

use std::{collections::BTreeMap, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Properties, Scalar, values::schema};

pub const MAX_SANDBOX_BROKERS: u32 = 9;
pub const MAX_SANDBOX_CONTROLLERS: u32 = 5;
pub const MAX_SANDBOX_SETTINGS: usize = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "fields such as {version: 4.4.0}, or {} for the defaults")]
pub struct SandboxSpec {
    /// The release of Apache Kafka, with its patch level, such as `3.9.1`. It must be 3.3 or later. Default: 4.4.0.
    pub version: Option<KafkaVersion>,
    /// The number of brokers, up to 9. Their ids start at 1, and their racks are zone-a, zone-b and zone-c in turn.
    /// Default: 3.
    #[schemars(range(min = 1, max = MAX_SANDBOX_BROKERS))]
    pub brokers: Option<u32>,
    /// The number of KRaft controllers, up to 5. Each is a process of its own, and their ids start at 101. Default: 1.
    #[schemars(range(min = 1, max = MAX_SANDBOX_CONTROLLERS))]
    pub controllers: Option<u32>,
    /// Kafka settings for every broker and controller, such as `min.insync.replicas`. Settings that name a class, a
    /// file, an address or a node are refused, and so is one that this version of Kafka does not have.
    #[serde(default)]
    #[schemars(extend("maxProperties" = MAX_SANDBOX_SETTINGS))]
    pub config: Properties,
    /// The feature levels that the cluster is formatted with, such as `eligible.leader.replicas.version: 0`.
    /// `metadata.version` takes a release, such as `3.7-IV4`. Default: those of a new cluster of this version.
    #[serde(default)]
    #[schemars(extend("maxProperties" = MAX_SANDBOX_SETTINGS))]
    pub features: Properties,
}

/// A release of Apache Kafka that a sandbox can run. Its text is only digits and dots, so it is safe in a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Scalar", into = "String")]
pub struct KafkaVersion {
    pub major: u8,
    pub minor: u8,
    pub patch: u8,
}

impl KafkaVersion {
    pub const DEFAULT: Self = Self::new(4, 4, 0);
    /// The first release in which KRaft was fit for production.
    const OLDEST: Self = Self::new(3, 3, 0);
    const PATTERN: &str = r"^(3\.([3-9]|[1-9][0-9])|([4-9]|[1-9][0-9])\.[0-9]{1,2})\.[0-9]{1,2}$";

    pub const fn new(major: u8, minor: u8, patch: u8) -> Self {
        Self { major, minor, patch }
    }
}

impl FromStr for KafkaVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Option<Vec<u8>> = text.trim().split('.').map(|number| number.parse().ok()).collect();
        let (version, is_whole) = match numbers.as_deref() {
            Some(&[major, minor, patch]) => (Self::new(major, minor, patch), true),
            Some(&[major, minor]) => (Self::new(major, minor, 0), false),
            // YAML reads `4.0` as the number 4.
            Some(&[major]) => (Self::new(major, 0, 0), false),
            _ => return Err(format!("must be a release of Apache Kafka, such as {}, not {text:?}", Self::DEFAULT)),
        };
        if version < Self::OLDEST {
            return Err(format!("must be 3.3.0 or later, since a sandbox runs in KRaft mode, not {text}"));
        }
        if !is_whole {
            return Err(format!("needs all three numbers of a release, such as {version}, not {text}"));
        }
        Ok(version)
    }
}

impl TryFrom<Scalar> for KafkaVersion {
    type Error = String;

    fn try_from(Scalar(text): Scalar) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for KafkaVersion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl From<KafkaVersion> for String {
    fn from(version: KafkaVersion) -> String {
        version.to_string()
    }
}

schema!(KafkaVersion, {"type": "string", "maxLength": 8, "pattern": KafkaVersion::PATTERN});

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SandboxFacts {
    /// The release of Apache Kafka that the nodes were first started with.
    pub version: String,
    /// The number of brokers.
    pub brokers: u32,
    /// The number of controllers.
    pub controllers: u32,
    /// What a reader of the run's figures must know about a sandbox.
    pub caveat: String,
    /// The settings that the test gave.
    pub config: BTreeMap<String, String>,
    /// The feature levels that the test gave.
    pub features: BTreeMap<String, String>,
    /// The other settings that differ from Kafka's defaults: shorter timers, and sizes that fit one machine.
    pub adjustments: BTreeMap<String, String>,
    /// Where the nodes' logs are, if the run did not pass.
    pub logs: Option<String>,
    /// Each node's last warnings and errors, if the run did not pass. The status leaves them out.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
