//! TLS, SASL, ACLs and Strimzi.

mod acls;
mod authentication;
mod stores;
mod strimzi;
