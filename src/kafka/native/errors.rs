//! The errors that the Native client carries inside an [`io::Error`].

use std::io;

pub fn malformed(problem: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.to_string())
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum LoginError {
    #[error("SASL authentication failed: the listener does not use SASL")]
    NotEnabled,
    #[error("SASL authentication failed: {0}")]
    Refused(String),
    /// Amazon MSK refuses a login in this way when connections are opened too quickly.
    #[error("the broker limits new connections: {0}")]
    RateLimited(String),
}

impl LoginError {
    pub fn inside(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

impl From<LoginError> for io::Error {
    fn from(error: LoginError) -> Self {
        Self::new(io::ErrorKind::PermissionDenied, error)
    }
}
