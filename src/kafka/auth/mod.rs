//! How clients authenticate: credentials, TLS, and OAuth and MSK IAM tokens.

mod credentials;
mod tls;
mod tokens;

pub use credentials::{Credentials, Sasl};
pub use tls::{Tls, TlsError};
pub use tokens::Tokens;
