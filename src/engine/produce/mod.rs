//! Writing the load. [`pace`] says when each record is to be sent, [`sender`] sends it through a [`session`], and the
//! [`tracker`] enters its outcome in the ledger.

mod delays;
pub mod in_flight;
mod operations;
pub mod pace;
mod payload;
pub mod processor;
pub mod sender;
pub mod session;
mod tracker;
