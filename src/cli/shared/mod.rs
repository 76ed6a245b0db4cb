//! The code that several commands share.

mod atomic_file;
pub mod canary_host;
pub mod client_properties;
pub mod connection_options;
pub mod embedded;
pub mod exit_code;
pub mod finish_request;
pub mod hold;
pub mod input;
mod keyboard;
mod kubeconfig;
pub mod kubernetes;
pub mod live;
pub mod local;
pub mod manifest;
pub mod output;
pub mod process;
pub mod run_source;
pub mod sandbox_options;
pub mod supervise;
pub mod test_handle;
pub mod test_options;
