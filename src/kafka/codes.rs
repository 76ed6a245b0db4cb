//! What an error code means, to either client.

use rdkafka::types::RDKafkaRespErr;

use super::{
    ffi::Code,
    types::{Error, ErrorKind},
};

/// For the `error_code` field of a response.
pub fn check_code(code: i16) -> Result<(), Error> {
    check(Code(code.into()))
}

/// For a response that may also have an `error_message`, which then takes the place of the code's description.
pub fn check_explained(code: i16, message: Option<&str>) -> Result<(), Error> {
    check_code(code).map_err(|error| match message {
        Some(message) if !message.is_empty() => Error::new(error.kind, message),
        _ => error,
    })
}

pub fn check(code: Code) -> Result<(), Error> {
    if code == Code::OK { Ok(()) } else { Err(Error::new(kind(code), code.description())) }
}

pub fn kind(code: Code) -> ErrorKind {
    use RDKafkaRespErr::*;
    let Some(code) = code.known() else { return ErrorKind::Transient };
    match code {
        RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART | RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND => ErrorKind::NotFound,
        RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS => ErrorKind::Exists,
        RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED
        | RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED
        | RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED
        | RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED => ErrorKind::Denied,
        RD_KAFKA_RESP_ERR_INVALID_CONFIG
        | RD_KAFKA_RESP_ERR_INVALID_PARTITIONS
        | RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR
        | RD_KAFKA_RESP_ERR_INVALID_REPLICA_ASSIGNMENT
        | RD_KAFKA_RESP_ERR_INVALID_REQUEST
        | RD_KAFKA_RESP_ERR_INVALID_RECORD
        | RD_KAFKA_RESP_ERR__INVALID_DIFFERENT_RECORD
        | RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT
        | RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP
        | RD_KAFKA_RESP_ERR_POLICY_VIOLATION
        | RD_KAFKA_RESP_ERR_TOPIC_DELETION_DISABLED
        | RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION
        | RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE
        | RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE
        | RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE
        | RD_KAFKA_RESP_ERR__INVALID_ARG => ErrorKind::Rejected,
        RD_KAFKA_RESP_ERR__FATAL => ErrorKind::Fatal,
        _ => ErrorKind::Transient,
    }
}
