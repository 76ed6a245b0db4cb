//! The contract's cases for new partitions, reassignments and elections.

use std::collections::BTreeMap;

use super::fixture::{ATTEMPT, Fixture, PARTITIONS, POLL};
use crate::{
    kafka::{ErrorKind, OffsetSpec, Outgoing, Read},
    plan::Isolation,
};

pub fn partitions_are_added(fixture: &Fixture) {
    let (name, mut admin) = (fixture.name.as_str(), fixture.clients.admin());
    assert_eq!(admin.create_partitions(name, PARTITIONS + 1, ATTEMPT), Ok(()));
    fixture.expect(Some(vec![fixture.replication_factor as usize; 3]), |admin| {
        Some(admin.describe_topic(name, ATTEMPT).ok()?.partitions.iter().map(|facts| facts.replicas.len()).collect())
    });
    fixture.expect(Some(vec![0]), |admin| admin.offsets(name, &[2], OffsetSpec::HighWatermark, ATTEMPT).ok());
    for total in [PARTITIONS, PARTITIONS + 1] {
        assert_eq!(fixture.settled(|| admin.create_partitions(name, total, ATTEMPT)), Err(ErrorKind::Rejected));
    }
    let other = format!("{name}-other");
    assert_eq!(fixture.settled(|| admin.create_partitions(&other, 5, ATTEMPT)), Err(ErrorKind::NotFound));
}

pub fn clients_take_in_a_new_partition(fixture: &Fixture) {
    let (name, new) = (fixture.name.as_str(), PARTITIONS as i32);
    let properties = Isolation::Committed.properties();
    let mut reader = fixture.clients.reader(name, &[(0, 0), (new, 0)], &properties, &fixture.options).unwrap();
    let mut producer = fixture.producer();
    fixture.write(producer.as_mut(), &["a"]);
    fixture.read_to(reader.as_mut(), 1);
    assert!(!producer.knows_partitions(new as usize + 1));

    assert_eq!(fixture.clients.admin().create_partitions(name, PARTITIONS + 1, ATTEMPT), Ok(()));
    fixture.until("the producer to know the new partition", || {
        producer.poll(POLL, &mut |_| {});
        producer.knows_partitions(new as usize + 1).then_some(())
    });
    assert_eq!(producer.send(new, 0, &[Outgoing { key: &[], value: Some(b"b") }]), Ok(1));
    let first_read = fixture.until("a record of the new partition", || {
        producer.poll(POLL, &mut |delivery| assert_eq!(delivery.result, Ok(Some(0))));
        let mut found = None;
        reader.poll(POLL, &mut |partition, read| {
            if let Read::Records(records) = read {
                found = Some((partition, records[0].offset));
            }
        });
        found
    });
    assert_eq!(first_read, (new, 0));
}

/// Waits until partition 0 has this leader and these replicas, all in sync, and no reassignment.
fn expect_replicas(fixture: &Fixture, leader: i32, replicas: &[i32]) {
    fixture.expect(Some((Some(leader), replicas.to_vec(), replicas.len(), false)), |admin| {
        let is_pending = admin.reassignments(ATTEMPT).ok()?.iter().any(|pending| pending.topic == fixture.name);
        let facts = admin.describe_topic(&fixture.name, ATTEMPT).ok()?.partitions.remove(0);
        Some((facts.leader, facts.replicas, facts.in_sync.len(), is_pending))
    });
}

pub fn replicas_and_leaders_move(fixture: &Fixture) {
    let (name, mut admin) = (fixture.name.as_str(), fixture.clients.admin());
    let reassign = |partition: i32, replicas: &[i32]| {
        let replicas = BTreeMap::from([(partition, replicas.to_vec())]);
        fixture.settled(|| fixture.clients.admin().reassign(name, &replicas, ATTEMPT))
    };
    fixture.write(fixture.producer().as_mut(), &["a"]);
    let mut replicas =
        fixture.until("the topic", || admin.describe_topic(name, ATTEMPT).ok()).partitions.remove(0).replicas;
    let first = replicas[0];

    // The second election is not needed, which is no error.
    replicas.rotate_left(1);
    assert_eq!(reassign(0, &replicas), Ok(()));
    for _ in 0..2 {
        assert_eq!(fixture.settled(|| admin.elect_preferred_leaders(name, &[0], ATTEMPT)), Ok(()));
        expect_replicas(fixture, replicas[0], &replicas);
    }

    // A leader that is removed hands over, and a replica that is added gets the log.
    for only in [first, replicas[0]] {
        assert_eq!(reassign(0, &[only]), Ok(()));
        expect_replicas(fixture, only, &[only]);
    }
    assert_eq!(fixture.read_to(fixture.reader(0, Isolation::Committed).as_mut(), 1), [(0, "a".to_owned())]);

    assert_eq!(fixture.settled(|| admin.cancel_reassignments(name, &[0, 1], ATTEMPT)), Ok(()));
    assert_eq!(reassign(0, &[first, first]), Err(ErrorKind::Rejected));
    assert_eq!(reassign(0, &[9_999]), Err(ErrorKind::Rejected));
    assert_eq!(reassign(50, &[first]), Err(ErrorKind::NotFound));
    assert_eq!(fixture.settled(|| admin.reassign(name, &BTreeMap::new(), ATTEMPT)), Ok(()));
    assert_eq!(fixture.settled(|| admin.elect_preferred_leaders(name, &[], ATTEMPT)), Ok(()));
    expect_replicas(fixture, replicas[0], &replicas[..1]);
}
