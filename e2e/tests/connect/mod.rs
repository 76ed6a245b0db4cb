//! TLS, SASL, ACLs and Strimzi.

mod acls;
mod authentication;
mod maintenance;
mod stores;
mod strimzi;
