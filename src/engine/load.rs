//! What the threads of one load share.

use std::sync::Mutex;

use super::{
    consume::consumers::Consumers, context::Context, metrics::recorder::Recorder, setup::run_topics::RunTopics,
};
use crate::{
    check::{Ledger, shadow::Shadow},
    clock::Signal,
};

#[derive(Clone, Copy)]
pub struct Load<'a> {
    pub context: &'a Context<'a>,
    pub topics: &'a RunTopics,
    /// The outcome of every send.
    pub ledger: &'a Mutex<Ledger>,
    /// For a keyed workload, the values that each key may have.
    pub shadow: Option<&'a Mutex<Shadow>>,
    pub consumers: &'a Consumers<'a>,
    pub recorder: &'a Recorder<'a>,
    /// Raised when more load could not change the result.
    pub stop_early: &'a Signal,
}
