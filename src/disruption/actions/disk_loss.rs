//! `PowerLoss` and `WipeDisk` crash a sandbox's node, and then take data from its disk.

use super::{
    behavior::{Behavior, Hit},
    crash::Crash,
};
use crate::{disruption::backend::Operation, plan::disruptions::Disruption};

pub struct DiskLoss(pub Operation);

impl Behavior for DiskLoss {
    fn operation(&self, _step: &Disruption) -> Operation {
        self.0
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        let crash = Crash.confirm(hit)?;
        match hit.restart().and_then(|restart| restart.disk.as_ref()) {
            Some(disk) => Ok(format!("{crash}, and {disk}")),
            None => Err(format!("{crash}, and its disk is still as it was")),
        }
    }
}
