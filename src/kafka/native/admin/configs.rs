//! Reads the settings of a topic or of a broker.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Instant};

use kafka_protocol::messages::{
    DescribeConfigsRequest, DescribeConfigsResponse, describe_configs_request::DescribeConfigsResource,
};

use super::pool::{BrokerPool, check_with_message, only, transient};
use crate::kafka::{
    native::{
        broker_client::TOPIC_RESOURCE,
        metadata::{self, Scope},
    },
    types::Error,
};

pub const VERSIONS: RangeInclusive<i16> = 1..=4;
const BROKER_RESOURCE: i8 = 4;

pub fn topic_config(pool: &BrokerPool, topic: &str, deadline: Instant) -> Result<BTreeMap<String, String>, Error> {
    let resource = DescribeConfigsResource::default()
        .with_resource_type(TOPIC_RESOURCE)
        .with_resource_name(topic.to_owned().into())
        .with_configuration_keys(None);
    let request = DescribeConfigsRequest::default().with_resources(vec![resource]);
    settings(pool, pool.on_any_broker(deadline, move |connection| connection.call(&request, VERSIONS))?)
}

pub fn broker_setting(pool: &BrokerPool, name: &str, deadline: Instant) -> Result<Option<String>, Error> {
    let brokers = metadata::brokers(&pool.metadata(Scope::BrokersOnly, deadline)?);
    let (broker, address) = fastrand::choice(brokers).ok_or_else(|| transient("the cluster lists no broker"))?;
    let request = of_broker(broker, name);
    let response = pool.on_broker(address, deadline, move |connection| connection.call(&request, VERSIONS))?;
    Ok(settings(pool, response)?.remove(name))
}

/// Only that broker serves this request.
pub fn of_broker(broker: i32, setting: &str) -> DescribeConfigsRequest {
    let resource = DescribeConfigsResource::default()
        .with_resource_type(BROKER_RESOURCE)
        .with_resource_name(broker.to_string().into())
        .with_configuration_keys(Some(vec![setting.to_owned().into()]));
    DescribeConfigsRequest::default().with_resources(vec![resource])
}

fn settings(pool: &BrokerPool, response: DescribeConfigsResponse) -> Result<BTreeMap<String, String>, Error> {
    let result = only(response.results)?;
    check_with_message(pool, result.error_code, result.error_message)?;
    let settings = result.configs.into_iter();
    Ok(settings.map(|setting| (setting.name.to_string(), setting.value.unwrap_or_default().to_string())).collect())
}
