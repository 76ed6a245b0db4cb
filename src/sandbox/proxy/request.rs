//! What the proxy reads of a request. Each frame begins with its length.

use bytes::Bytes;
use kafka_protocol::{
    messages::{ApiKey, EndTxnRequest, RequestHeader},
    protocol::{Decodable, decode_request_header_from_buffer},
};

use crate::api::RequestKind;

fn split(frame: &Bytes) -> Option<(RequestHeader, Bytes)> {
    let mut rest = frame.slice(size_of::<i32>()..);
    Some((decode_request_header_from_buffer(&mut rest).ok()?, rest))
}

/// The node that sent this request to another node. Kafka puts its id first among the numbers in each client id, as in
/// `broker-2-fetcher-0`, `AddPartitionsManager-client-2`, `raft-client-2` and `2`.
pub fn sender(frame: &Bytes) -> Option<i32> {
    let client_id = split(frame)?.0.client_id?;
    client_id.split('-').find_map(|word| word.parse().ok())
}

pub fn kind(frame: &Bytes) -> Option<RequestKind> {
    let (header, mut body) = split(frame)?;
    match ApiKey::try_from(header.request_api_key).ok()? {
        ApiKey::Produce => Some(RequestKind::Produce),
        ApiKey::EndTxn => {
            let request = EndTxnRequest::decode(&mut body, header.request_api_version).ok()?;
            Some(if request.committed { RequestKind::Commit } else { RequestKind::Abort })
        }
        _ => None,
    }
}
