//! What the injections that are in force leave of a sandbox. Pure.

use crate::{
    disruption::Operation,
    plan::{
        disruptions::{Impairment, Peers},
        sandbox::is_controller,
    },
};

pub struct Faults {
    /// All brokers and controllers.
    pub nodes: Vec<i32>,
    /// Each operation, after the node that it hits.
    pub in_force: Vec<(i32, Operation)>,
}

pub fn ends_process(operation: Operation) -> bool {
    !matches!(operation, Operation::Pause(_) | Operation::Network(_))
}

impl Faults {
    fn on(&self, node: i32) -> impl Iterator<Item = Operation> {
        self.in_force.iter().filter(move |(hit, _)| *hit == node).map(|(_, operation)| *operation)
    }

    pub fn is_down(&self, node: i32) -> bool {
        self.on(node).any(ends_process)
    }

    pub fn is_paused(&self, node: i32) -> bool {
        self.on(node).any(|operation| matches!(operation, Operation::Pause(_)))
    }

    fn is_cut_from(&self, node: i32, peers: fn(Peers) -> bool) -> bool {
        self.on(node).any(|operation| {
            matches!(operation, Operation::Network(fault) if fault.impairment == Impairment::Cut && peers(fault.from))
        })
    }

    fn is_out(&self, node: i32) -> bool {
        self.is_down(node) || self.is_paused(node) || self.is_cut_from(node, |from| from.controllers)
    }

    /// Whether the controllers that take part are a majority that serves brokers. Any of them may be the leader, so
    /// none may be cut off from the brokers.
    fn has_quorum(&self, takes_part: impl Fn(i32) -> bool) -> bool {
        let controllers = || self.nodes.iter().copied().filter(|&id| is_controller(id));
        let left: Vec<_> = controllers().filter(|&id| takes_part(id)).collect();
        2 * left.len() > controllers().count() && !left.iter().any(|&id| self.is_cut_from(id, |from| from.brokers))
    }

    /// Whether other injections keep a node that is starting from registering with the quorum.
    pub fn is_cut_off_from_quorum(&self, node: i32) -> bool {
        self.is_cut_from(node, |from| from.controllers) || !self.has_quorum(|id| id == node || !self.is_out(id))
    }

    /// Whether a quorum is left to take the target out of service, and a broker to tell the probe so.
    pub fn can_notice(&self, target: i32) -> bool {
        let is_left = |id| id != target && !self.is_out(id);
        self.nodes.iter().any(|&id| !is_controller(id) && is_left(id)) && self.has_quorum(is_left)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{
        api::Direction,
        plan::{disruptions::NetworkFault, sandbox::FIRST_CONTROLLER_ID as CONTROLLER},
    };

    const FREEZE: Operation = Operation::Pause(Duration::MAX);
    const ISOLATE: Operation = cut(Peers { brokers: true, controllers: true, clients: true });
    const CUT_FROM_BROKERS: Operation = cut(Peers { brokers: true, controllers: false, clients: false });

    const fn cut(from: Peers) -> Operation {
        let (impairment, direction) = (Impairment::Cut, Direction::Both);
        Operation::Network(NetworkFault { impairment, from, direction, duration: Duration::MAX })
    }

    fn faults(controllers: i32, in_force: &[(i32, Operation)]) -> Faults {
        Faults { nodes: (1..=3).chain(CONTROLLER..CONTROLLER + controllers).collect(), in_force: in_force.to_vec() }
    }

    #[test]
    fn a_broker_is_fenced_or_registered_only_by_a_quorum_that_it_can_reach() {
        let cases: [(i32, &[_], bool); _] = [
            (1, &[], true),
            (1, &[(CONTROLLER, ISOLATE)], false),
            (1, &[(CONTROLLER, CUT_FROM_BROKERS)], false),
            (1, &[(CONTROLLER, FREEZE)], false),
            (3, &[(CONTROLLER, ISOLATE)], true),
            (3, &[(CONTROLLER, CUT_FROM_BROKERS)], false),
            (3, &[(CONTROLLER, ISOLATE), (CONTROLLER + 1, Operation::Kill)], false),
        ];
        for (controllers, held, has_quorum) in cases {
            let with = |operation| faults(controllers, &[held, &[(1, operation)]].concat());
            assert_eq!(with(FREEZE).can_notice(1), has_quorum, "{controllers}: {held:?}");
            assert_eq!(with(Operation::Kill).is_cut_off_from_quorum(1), !has_quorum, "{controllers}: {held:?}");
        }
    }

    #[test]
    fn a_controller_counts_for_its_own_start_and_not_for_noticing_its_own_fault() {
        let killed = faults(1, &[(CONTROLLER, Operation::Kill)]);
        assert!(!killed.can_notice(CONTROLLER) && !killed.is_cut_off_from_quorum(CONTROLLER));
        assert!(faults(3, &[(CONTROLLER, ISOLATE)]).can_notice(CONTROLLER));
    }

    #[test]
    fn a_broker_that_is_cut_off_from_the_controllers_cannot_tell_the_probe() {
        assert!(faults(1, &[(1, FREEZE), (2, FREEZE)]).can_notice(1));
        assert!(!faults(1, &[(1, FREEZE), (2, FREEZE), (3, ISOLATE)]).can_notice(1));
    }
}
