//! What ApiVersions tells of a cluster's Kafka version. No response names the release, so this says only what is known.

use std::{
    collections::BTreeSet,
    io,
    time::{Duration, Instant},
};

use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse};

use super::pool::BrokerPool;
use crate::kafka::native::connection::Connection;

const TIMEOUT: Duration = Duration::from_secs(1);
const FEATURE: &str = "metadata.version";
/// The names of that feature's levels, from level 1.
const LEVELS: &str = "
    3.0-IV1 3.1-IV0 3.2-IV0 3.3-IV0 3.3-IV1 3.3-IV2 3.3-IV3 3.4-IV0 3.5-IV0 3.5-IV1 3.5-IV2 3.6-IV0 3.6-IV1 3.6-IV2
    3.7-IV0 3.7-IV1 3.7-IV2 3.7-IV3 3.7-IV4 3.8-IV0 3.9-IV0 4.0-IV0 4.0-IV1 4.0-IV2 4.0-IV3 4.1-IV0 4.1-IV1 4.2-IV0
    4.2-IV1 4.3-IV0 4.4-IV0 4.4-IV1 4.4-IV2";
/// Versions of Produce, newest first, each with the first release of Apache Kafka that has it.
const PRODUCE_SINCE: [(i16, &str); 7] =
    [(11, "3.8"), (10, "3.7"), (9, "2.8"), (8, "2.4"), (7, "2.1"), (6, "2.0"), (5, "1.0")];

/// A broker that does not respond is left out. That is for other checks to find.
pub fn of_brokers(pool: &BrokerPool, brokers: &[(i32, String)]) -> Option<String> {
    let jobs = brokers.iter().map(|(_, address)| (address.clone(), ask));
    let responses: Vec<_> = pool.on_each(jobs, Instant::now() + TIMEOUT).into_iter().flatten().collect();
    describe(&responses)
}

/// Features came with version 3, which every connection's own first request is too old for.
fn ask(connection: &mut Connection) -> io::Result<ApiVersionsResponse> {
    let request = ApiVersionsRequest::default()
        .with_client_software_name(env!("CARGO_PKG_NAME").into())
        .with_client_software_version(env!("CARGO_PKG_VERSION").into());
    connection.call(&request, 0..=3)
}

fn describe(responses: &[ApiVersionsResponse]) -> Option<String> {
    let latest = responses.iter().max_by_key(|response| response.finalized_features_epoch)?;
    let Some(finalized) = latest.finalized_features.iter().find(|feature| &*feature.name == FEATURE) else {
        return by_produce_version(responses);
    };
    let finalized = finalized.max_version_level;
    let features = responses.iter().flat_map(|response| &response.supported_features);
    let supported: BTreeSet<_> =
        features.filter(|feature| &*feature.name == FEATURE).map(|feature| feature.max_version).collect();
    let mut text = format!("{FEATURE} {}", name(finalized));
    // Between an upgrade of the brokers and its finalization, only this shows the new release.
    if supported.iter().any(|&level| level != finalized) {
        let names: Vec<_> = supported.into_iter().map(name).collect();
        text += &format!(", on brokers that support up to {}", names.join(" or "));
    }
    Some(text)
}

fn name(level: i16) -> String {
    let known = (1..).zip(LEVELS.split_whitespace()).find(|&(known, _)| known == level);
    known.map_or_else(|| format!("level {level}"), |(_, name)| name.to_owned())
}

/// For ZooKeeper clusters, and for other products that speak Kafka's protocol.
fn by_produce_version(responses: &[ApiVersionsResponse]) -> Option<String> {
    let apis = responses.iter().flat_map(|response| &response.api_keys);
    let version = apis.filter(|api| api.api_key == ApiKey::Produce as i16).map(|api| api.max_version).min()?;
    let (_, release) = PRODUCE_SINCE.into_iter().find(|&(since, _)| version >= since)?;
    Some(format!(
        "no {FEATURE}; speaks Produce v{version}, which needs Apache Kafka {release} or later, or another product"
    ))
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::api_versions_response::{ApiVersion, FinalizedFeatureKey, SupportedFeatureKey};

    use super::*;

    fn kraft(finalized: i16, supported: i16) -> ApiVersionsResponse {
        let finalized = FinalizedFeatureKey::default().with_name(FEATURE.into()).with_max_version_level(finalized);
        let supported = SupportedFeatureKey::default().with_name(FEATURE.into()).with_max_version(supported);
        ApiVersionsResponse::default().with_finalized_features(vec![finalized]).with_supported_features(vec![supported])
    }

    #[test]
    fn the_version_says_only_what_the_brokers_told() {
        assert_eq!(describe(&[kraft(21, 21)]).unwrap(), "metadata.version 3.9-IV0");
        assert_eq!(
            describe(&[kraft(21, 21), kraft(21, 25)]).unwrap(),
            "metadata.version 3.9-IV0, on brokers that support up to 3.9-IV0 or 4.0-IV3"
        );
        assert_eq!(describe(&[kraft(99, 99)]).unwrap(), "metadata.version level 99");
        let zookeeper = ApiVersionsResponse::default().with_api_keys(vec![ApiVersion::default().with_max_version(9)]);
        assert!(describe(&[zookeeper]).unwrap().contains("Produce v9, which needs Apache Kafka 2.8 or later"));
        assert_eq!(describe(&[]), None);
    }
}
