//! For the health probe: adds up how long each controller that is no broker was out of service. Pure.

use std::{collections::BTreeMap, time::Duration};

use crate::{api::survey::BrokerSnapshot, check::metadata::Quorum};

#[derive(Default)]
pub struct Controllers {
    pub nodes: BTreeMap<i32, BrokerSnapshot>,
    /// The leader and its epoch, as last seen.
    term: Option<(i32, i32)>,
}

impl Controllers {
    /// `since` is the time since the quorum was last read.
    pub fn see(&mut self, quorum: &Quorum, is_broker: impl Fn(i32) -> bool, since: Duration) {
        let before = self.term.replace((quorum.leader, quorum.epoch));
        let deposed = before.filter(|&(_, epoch)| epoch < quorum.epoch).map(|(leader, _)| leader);
        let mut known = std::mem::take(&mut self.nodes);
        for &(id, is_caught_up) in quorum.voters.iter().filter(|(id, _)| !is_broker(*id)) {
            let mut node = known.remove(&id).unwrap_or(BrokerSnapshot { id, ..BrokerSnapshot::default() });
            node.host = quorum.hosts.get(&id).cloned().unwrap_or_default();
            let was_out_of_sync = std::mem::replace(&mut node.is_out_of_sync, !is_caught_up);
            // No quorum can be read during an election, so a leader may have left and returned unseen.
            if was_out_of_sync || !is_caught_up || deposed == Some(id) {
                node.out_ms += since.as_millis().max(1) as u64;
            }
            self.nodes.insert(id, node);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_controller_is_out_while_it_lags_and_when_it_loses_an_election() {
        let mut controllers = Controllers::default();
        let mut see = |leader, epoch, lagging| {
            let voters = [1, 8, 9].map(|id| (id, id != lagging)).into();
            controllers.see(
                &Quorum { leader, epoch, voters, ..Quorum::default() },
                |id| id == 1,
                Duration::from_secs(1),
            );
            controllers.nodes.values().map(|node| (node.id, node.out_ms)).collect::<Vec<_>>()
        };
        assert_eq!([see(9, 1, 0), see(9, 1, 0)], [[(8, 0), (9, 0)]; 2]);
        assert_eq!(see(9, 2, 0), [(8, 0), (9, 1_000)]);
        assert_eq!(see(9, 2, 8), [(8, 1_000), (9, 1_000)]);
    }
}
