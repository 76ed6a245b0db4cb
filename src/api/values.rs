//! Values that people type in more than one way.

use std::{collections::BTreeMap, fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Gives a type an inline schema of its own.
macro_rules! schema {
    ($type:ty, $($schema:tt)+) => {
        impl JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }
            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($($schema)+)
            }
        }
    };
}
pub(super) use schema;

/// A string, number or boolean, kept as text: `acks: 1` and `acks: "1"` are the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Scalar(pub String);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text.trim().to_owned())),
            Value::Number(_) | Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("must be a string, a number or a boolean"),
        }
    }
}

schema!(Scalar, {"x-kubernetes-preserve-unknown-fields": true});

pub type Properties = BTreeMap<String, Scalar>;

/// A length of time above zero, such as `90s` or `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "Scalar", into = "String")]
pub struct HumanDuration(pub Duration);

const DURATION_HELP: &str = "must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d";

impl TryFrom<Scalar> for HumanDuration {
    type Error = String;

    fn try_from(Scalar(text): Scalar) -> Result<Self, String> {
        match humantime::parse_duration(&text) {
            // To the parser `5M` is five months, which nobody means.
            Ok(time) if !time.is_zero() && !text.contains('M') => Ok(Self(time)),
            _ => Err(format!("{DURATION_HELP}, not {text:?}")),
        }
    }
}

impl fmt::Display for HumanDuration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&humantime::format_duration(self.0).to_string().replace(' ', ""))
    }
}

impl From<HumanDuration> for String {
    fn from(duration: HumanDuration) -> String {
        duration.to_string()
    }
}

schema!(HumanDuration, {
    "type": "string",
    "maxLength": 40,
    "x-kubernetes-validations": [{
        "rule": "self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')",
        "message": DURATION_HELP,
    }],
});

/// A number of bytes above zero, such as `10Gi`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Scalar")]
pub struct Bytes(pub u64);

const BYTES_HELP: &str = "must be a number of bytes above zero, such as 500Mi or 10Gi";

impl TryFrom<Scalar> for Bytes {
    type Error = String;

    fn try_from(Scalar(text): Scalar) -> Result<Self, String> {
        // In Kubernetes `m` is a thousandth, and to the parser a million.
        let size = text.parse::<bytesize::ByteSize>().ok().filter(|size| size.0 > 0 && !text.contains('m'));
        size.map(|size| Self(size.0)).ok_or_else(|| format!("{BYTES_HELP}, not {text:?}"))
    }
}

schema!(Bytes, {
    "x-kubernetes-int-or-string": true,
    "x-kubernetes-validations": [{
        "rule": "type(self) == int ? self >= 1 : self.matches('^ *[0-9.]+ *([kKMGTP]i?)?B? *$')",
        "message": BYTES_HELP,
    }],
});

/// The bytes of a record's value, such as `1024` or `1Ki`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Scalar")]
pub struct RecordSize(pub usize);

impl RecordSize {
    /// Each record starts with a header of this size.
    pub const MIN: usize = 48;
    pub const MAX: usize = 100 << 20;
    const HELP: &str = "must be from 48 bytes (the header that identifies a record) to 100Mi, such as 100 or 1Ki";
}

impl TryFrom<Scalar> for RecordSize {
    type Error = String;

    fn try_from(Scalar(text): Scalar) -> Result<Self, String> {
        let bytes = Bytes::try_from(Scalar(text.clone())).ok().and_then(|bytes| usize::try_from(bytes.0).ok());
        let bytes = bytes.filter(|bytes| (Self::MIN..=Self::MAX).contains(bytes));
        bytes.map(Self).ok_or_else(|| format!("{}, not {text:?}", Self::HELP))
    }
}

schema!(RecordSize, {
    "x-kubernetes-int-or-string": true,
    "x-kubernetes-validations": [{
        "rule": format!(
            "type(self) == int ? self >= {} && self <= {} : self.matches('^ *[0-9.]+ *([kKM]i?)?B? *$')",
            RecordSize::MIN, RecordSize::MAX
        ),
        "message": RecordSize::HELP,
    }],
});

/// Records or bytes a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Scalar", into = "Value")]
pub enum Rate {
    Records(u64),
    Bytes(u64),
    Unlimited,
}

impl Rate {
    pub const MAX: u64 = 1_000_000_000;
    const PATTERN: &str = "^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$";
    const HELP: &str =
        "must be whole records a second from 1 to 1000000000, bytes a second such as 10MiB/s, or the word unlimited";

    /// For records of this size.
    pub fn per_second(self, record_size: f64) -> Option<f64> {
        match self {
            Self::Records(rate) => Some(rate as f64),
            Self::Bytes(rate) => Some((rate as f64 / record_size).min(Self::MAX as f64)),
            Self::Unlimited => None,
        }
    }
}

impl TryFrom<Scalar> for Rate {
    type Error = String;

    fn try_from(Scalar(text): Scalar) -> Result<Self, String> {
        // `Mb/s` would be bits, and `10k/s` could be records.
        let bytes = text.strip_suffix("/s").filter(|size| size.ends_with(['B', 'i']));
        match (text.parse(), bytes.map(|size| Bytes::try_from(Scalar(size.to_owned())))) {
            (Ok(rate @ 1..=Self::MAX), _) => Ok(Self::Records(rate)),
            (_, Some(Ok(bytes))) => Ok(Self::Bytes(bytes.0)),
            _ if text.eq_ignore_ascii_case("unlimited") => Ok(Self::Unlimited),
            _ => Err(format!("{}, not {text:?}", Self::HELP)),
        }
    }
}

impl From<Rate> for Value {
    fn from(rate: Rate) -> Value {
        match rate {
            Rate::Records(rate) => rate.into(),
            Rate::Bytes(rate) => format!("{rate}B/s").into(),
            Rate::Unlimited => "unlimited".into(),
        }
    }
}

schema!(Rate, {
    "x-kubernetes-int-or-string": true,
    "maxLength": 40,
    "x-kubernetes-validations": [{
        "rule": format!(
            "type(self) == int ? self >= 1 && self <= {} : self.matches('{}')",
            Rate::MAX,
            Rate::PATTERN
        ),
        "message": Rate::HELP,
    }],
});

/// A [`Rate`] that is not unlimited.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Scalar", into = "Rate")]
pub enum MinRate {
    Records(u64),
    Bytes(u64),
}

impl MinRate {
    const HELP: &str = "must be whole records a second from 1 to 1000000000, or bytes a second such as 10MiB/s";
}

impl TryFrom<Scalar> for MinRate {
    type Error = String;

    fn try_from(text: Scalar) -> Result<Self, String> {
        match Rate::try_from(text.clone()) {
            Ok(Rate::Records(records)) => Ok(Self::Records(records)),
            Ok(Rate::Bytes(bytes)) => Ok(Self::Bytes(bytes)),
            Ok(Rate::Unlimited) | Err(_) => Err(format!("{}, not {:?}", Self::HELP, text.0)),
        }
    }
}

impl From<MinRate> for Rate {
    fn from(rate: MinRate) -> Self {
        match rate {
            MinRate::Records(records) => Self::Records(records),
            MinRate::Bytes(bytes) => Self::Bytes(bytes),
        }
    }
}

schema!(MinRate, {
    "x-kubernetes-int-or-string": true,
    "maxLength": 40,
    "x-kubernetes-validations": [{
        "rule": format!(
            "type(self) == int ? self >= 1 && self <= {} : self.matches('{}') && !self.matches('nlimited')",
            Rate::MAX,
            Rate::PATTERN
        ),
        "message": MinRate::HELP,
    }],
});

/// The schema of a [`Rate`] in a list, with no CEL. Kubernetes 1.29 ignores `maxLength` when it estimates the cost of a
/// rule on an int-or-string, and would refuse the CRD.
pub(super) struct ListedRate;

schema!(ListedRate, {
    "x-kubernetes-int-or-string": true,
    "maxLength": 40,
    "pattern": Rate::PATTERN,
    "minimum": 1,
    "maximum": Rate::MAX,
});

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn times_are_read_as_people_type_them() {
        for (text, millis) in [("90s", 90_000), ("1h30m", 5_400_000), ("1h 30m", 5_400_000), ("1.5s", 1_500)] {
            let duration: HumanDuration = from_value(json!(text)).unwrap();
            assert_eq!(duration.0.as_millis(), millis, "{text}");
            assert_eq!(from_value::<HumanDuration>(json!(duration)).unwrap(), duration);
        }
        for bad in [json!(60), json!("0s"), json!("-5s"), json!("5M"), json!("soon")] {
            assert!(from_value::<HumanDuration>(bad.clone()).unwrap_err().to_string().contains("90s"), "{bad}");
        }
    }

    #[test]
    fn a_rate_is_records_unless_it_says_bytes() {
        let rate = |typed| from_value::<Rate>(json!(typed)).ok();
        assert_eq!(
            ["500", "2 MiB/s", "2Mi/s"].map(rate),
            [Rate::Records(500), Rate::Bytes(2 << 20), Rate::Bytes(2 << 20)].map(Some)
        );
        assert_eq!(["10k", "10k/s", "8Mb/s", "0B/s", "10MB"].map(rate), [None; 5]);
    }

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for (typed, bytes) in [(json!(1024), 1024), (json!("1Ki"), 1024), (json!("1 KiB"), 1024), (json!("1k"), 1000)] {
            assert_eq!(from_value::<RecordSize>(typed).unwrap().0, bytes);
        }
        for bad in [json!(47), json!(-1), json!("1Gi"), json!("big")] {
            assert!(from_value::<RecordSize>(bad).is_err());
        }
    }
}
