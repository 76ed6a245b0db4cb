//! How clients authenticate: credentials, TLS, and OAuth and MSK IAM tokens.

mod aws;
mod certificates;
mod credentials;
mod source;
mod stores;
mod tls;
mod tokens;

pub use credentials::{Credentials, Sasl};
pub use tls::{Tls, TlsError};
pub use tokens::Tokens;
