//! TLS, SASL, ACLs and Strimzi.

mod acls;
mod authentication;
mod strimzi;
