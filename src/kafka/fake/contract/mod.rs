//! What the engine relies on from any implementation of [`Clients`]. The same cases run on the in-memory Kafka and on
//! real Kafka, so that the two cannot drift apart.

mod fixture;
mod maintenance;

use std::{collections::BTreeMap, sync::Arc};

use self::fixture::{ATTEMPT, Fixture, PARTITIONS, POLL, Seen, seen};
use crate::{
    api::Client,
    clock::{self, Clock},
    kafka::{
        ClientOptions, Clients, CommittedOffset, ErrorKind, GroupFacts, GroupMember, NewTopic, OffsetSpec, Read,
        Rebalance, ReplicaRead, Transact,
    },
    plan::{ClientProperties, Isolation},
};

type Case = (&'static str, fn(&Fixture));

const FOR_EACH_CLIENT: [Case; 4] = [
    ("read-back", records_come_back),
    ("out-of-range", reads_out_of_range),
    ("isolation", transactions_are_isolated),
    ("growth", maintenance::clients_take_in_a_new_partition),
];
/// These use the same client whatever the options say.
const FOR_ONE_CLIENT: [Case; 7] = [
    ("fencing", a_new_producer_fences),
    ("transaction-offsets", transactions_commit_offsets),
    ("group", members_share_and_commit),
    ("followers", every_replica_can_be_read),
    ("topics", topics_are_administered),
    ("new-partitions", maintenance::partitions_are_added),
    ("moves", maintenance::replicas_and_leaders_move),
];

/// Runs every case at once, each on a topic of its own that starts with `prefix`. Panics if one fails.
pub fn check(clients: &dyn Clients, clock: &dyn Clock, prefix: &str) {
    let brokers = clients.admin().brokers(ATTEMPT).unwrap().len() as u32;
    let native = FOR_EACH_CLIENT.map(|case| (Client::Native, case));
    let librdkafka = FOR_EACH_CLIENT.into_iter().chain(FOR_ONE_CLIENT).map(|case| (Client::Librdkafka, case));
    clock::scope(clock, |threads| {
        for (client, (name, case)) in librdkafka.chain(native) {
            let options = ClientOptions { client, ..ClientOptions::default() };
            let name = format!("{prefix}-{name}-{client:?}");
            let fixture = Fixture { clients, clock, options, name, replication_factor: brokers.min(3) };
            threads.spawn("contract", move || {
                fixture.create_topic();
                case(&fixture);
                fixture.clients.admin().delete_topic(&fixture.name, ATTEMPT).unwrap();
            });
        }
    });
}

fn records(expected: &[(i64, &str)]) -> Vec<Seen> {
    expected.iter().map(|&(offset, value)| (offset, value.to_owned())).collect()
}

fn records_come_back(fixture: &Fixture) {
    assert_eq!(fixture.write(fixture.producer().as_mut(), &["a", "", "c"]), [0, 1, 2]);
    fixture.expect_offset(OffsetSpec::Earliest, 0);
    fixture.expect_offset(OffsetSpec::HighWatermark, 3);
    let mut reader = fixture.reader(1, Isolation::Committed);
    assert_eq!(fixture.read_to(reader.as_mut(), 3), records(&[(1, ""), (2, "c")]));

    let headers = Arc::new(BTreeMap::from([("team".to_owned(), "payments".to_owned())]));
    let options = ClientOptions { headers, ..fixture.options.clone() };
    let with_headers = Fixture { options, name: fixture.name.clone(), ..*fixture };
    with_headers.write(with_headers.producer().as_mut(), &["d"]);
    let (mut reader, mut are_stripped) = (with_headers.reader(2, Isolation::Committed), Vec::new());
    fixture.until("both records", || {
        reader.poll(POLL, &mut |_, read| {
            if let Read::Records(batch) = read {
                are_stripped.extend(batch.iter().map(|record| record.stripped));
            }
        });
        (are_stripped.len() == 2).then_some(())
    });
    assert_eq!(are_stripped, [true, false]);
}

fn reads_out_of_range(fixture: &Fixture) {
    fixture.write(fixture.producer().as_mut(), &["a"]);
    let mut reader = fixture.reader(50, Isolation::Uncommitted);
    let first = fixture.until("a response", || {
        let mut first = None;
        reader.poll(POLL, &mut |partition, read| _ = first.get_or_insert((partition, format!("{read:?}"))));
        first
    });
    assert_eq!(first, (0, format!("{:?}", Read::OffsetOutOfRange)));
}

fn transactions_are_isolated(fixture: &Fixture) {
    let mut producer = fixture.transactional_producer();
    let producer = producer.as_mut();
    fixture.write(producer, &["committed"]);
    fixture.transact(producer, Transact::Commit).unwrap();
    fixture.transact(producer, Transact::Begin).unwrap();
    // The marker of the commit has offset 1.
    assert_eq!(fixture.write(producer, &["aborted"]), [2]);
    fixture.expect_offset(OffsetSpec::HighWatermark, 3);
    fixture.expect_offset(OffsetSpec::LastStable, 2);
    let mut committed = fixture.reader(0, Isolation::Committed);
    assert_eq!(fixture.read_to(committed.as_mut(), 2), records(&[(0, "committed")]));

    fixture.transact(producer, Transact::Abort).unwrap();
    fixture.expect_offset(OffsetSpec::LastStable, 4);
    assert_eq!(fixture.read_to(committed.as_mut(), 4), []);
    let mut uncommitted = fixture.reader(0, Isolation::Uncommitted);
    assert_eq!(fixture.read_to(uncommitted.as_mut(), 4), records(&[(0, "committed"), (2, "aborted")]));
}

/// What the brokers say of the fixture's transactional id: its state, and where it holds partition 0 open.
fn transaction_state(fixture: &Fixture) -> (Vec<String>, Vec<i64>) {
    let mut admin = fixture.clients.admin();
    let leader = admin.describe_topic(&fixture.name, ATTEMPT).unwrap().partitions[0].leader;
    let (mut states, mut open) = (Vec::new(), Vec::new());
    for (broker, address) in admin.brokers(ATTEMPT).unwrap() {
        let mut broker_admin = fixture.clients.broker_admin(&address).unwrap();
        states.extend(broker_admin.transaction_states(std::slice::from_ref(&fixture.name)).unwrap());
        if Some(broker) == leader {
            open = broker_admin.open_transactions(&fixture.name, &[0]).unwrap();
        }
    }
    assert!(open.iter().all(|open| states.iter().any(|state| state.producer_id == open.producer_id)));
    (states.into_iter().map(|state| state.state).collect(), open.iter().map(|open| open.first_offset).collect())
}

fn a_new_producer_fences(fixture: &Fixture) {
    let mut fenced = fixture.transactional_producer();
    fixture.write(fenced.as_mut(), &["fenced"]);
    assert_eq!(transaction_state(fixture), (vec!["Ongoing".to_owned()], vec![0]));
    let mut successor = fixture.transactional_producer();
    assert_eq!(fixture.transact(fenced.as_mut(), Transact::Commit), Err(ErrorKind::Fatal));
    fixture.write(successor.as_mut(), &["kept"]);
    fixture.transact(successor.as_mut(), Transact::Commit).unwrap();
    assert_eq!(fixture.read_to(fixture.reader(0, Isolation::Committed).as_mut(), 4), records(&[(2, "kept")]));
    fixture.expect((vec!["CompleteCommit".to_owned()], Vec::new()), |_| transaction_state(fixture));
}

fn expect_committed(fixture: &Fixture, offset: i64) {
    let expected = CommittedOffset { topic: fixture.name.clone(), partition: 0, offset, marked: true };
    assert_eq!(
        fixture.settled(|| fixture.clients.admin().group_offsets(&fixture.name, Some((&fixture.name, &[0])), ATTEMPT)),
        Ok(vec![expected])
    );
}

fn transactions_commit_offsets(fixture: &Fixture) {
    let mut producer = fixture.transactional_producer();
    for (offset, ending) in [(5, Transact::Commit), (9, Transact::Abort)] {
        let offsets = Transact::Offsets { group: &fixture.name, topic: &fixture.name, positions: &[(0, offset)] };
        fixture.transact(producer.as_mut(), offsets).unwrap();
        fixture.transact(producer.as_mut(), ending).unwrap();
        expect_committed(fixture, 5);
        fixture.transact(producer.as_mut(), Transact::Begin).unwrap();
    }
    assert_eq!(fixture.settled(|| fixture.clients.admin().delete_group(&fixture.name, ATTEMPT)), Ok(()));
}

/// Polls once, and follows the group's decisions.
fn follow(member: &mut dyn GroupMember, held: &mut Vec<i32>) {
    member.poll(POLL, &mut |_, _| {});
    for rebalance in member.rebalances() {
        match rebalance {
            Rebalance::Assigned(partitions) => {
                member.assign(&partitions.iter().map(|&partition| (partition, 0)).collect::<Vec<_>>());
                held.extend(partitions);
            }
            Rebalance::Revoked(partitions) => {
                member.unassign(&partitions);
                held.retain(|partition| !partitions.contains(partition));
            }
        }
    }
}

fn members_share_and_commit(fixture: &Fixture) {
    let (name, mut admin) = (fixture.name.as_str(), fixture.clients.admin());
    assert_eq!(fixture.settled(|| admin.describe_group(name, ATTEMPT)), Ok(GroupFacts::default()));
    assert_eq!(fixture.settled(|| admin.group_offsets(name, None, ATTEMPT)), Ok(Vec::new()));
    let join = |client_id: &str| {
        let mut properties = ClientProperties::default();
        properties.set("client.id", client_id);
        properties.set("heartbeat.interval.ms", 100);
        properties.set("partition.assignment.strategy", "range");
        (fixture.clients.group_member(name, name, &properties, &fixture.options).unwrap(), Vec::new())
    };
    let mut members = [join("one"), join("two")];
    fixture.until("a partition for each member", || {
        members.iter_mut().for_each(|(member, held)| follow(member.as_mut(), held));
        members.iter().all(|(_, held)| held.len() == 1).then_some(())
    });
    let group = fixture.settled(|| admin.describe_group(name, ATTEMPT)).unwrap();
    let mut described: Vec<_> =
        group.members.iter().map(|member| (member.client_id.as_str(), &member.partitions)).collect();
    described.sort();
    assert_eq!((group.is_stable, described), (true, vec![("one", &members[0].1), ("two", &members[1].1)]));
    assert_eq!(admin.delete_group(name, ATTEMPT).map_err(|error| error.kind), Err(ErrorKind::Transient));

    let [(mut leaving, _), (mut staying, mut held)] = members;
    leaving.leave(ATTEMPT);
    fixture.until("both partitions for the member that stays", || {
        follow(staying.as_mut(), &mut held);
        (held.len() == PARTITIONS as usize).then_some(())
    });
    staying.commit(&[(0, 7)]);
    let result = fixture.until("the commit's result", || staying.commit_results().pop());
    assert_eq!((result.partition, result.offset, result.is_confirmed), (0, 7, true));
    expect_committed(fixture, 7);

    staying.leave(ATTEMPT);
    assert!(admin.groups(ATTEMPT).unwrap().contains(&fixture.name));
    assert_eq!(fixture.settled(|| admin.delete_group(name, ATTEMPT)), Ok(()));
    assert_eq!(fixture.settled(|| admin.delete_group(name, ATTEMPT)), Err(ErrorKind::NotFound));
}

fn every_replica_can_be_read(fixture: &Fixture) {
    fixture.write(fixture.producer().as_mut(), &["a", "b"]);
    let mut admin = fixture.clients.admin();
    let in_sync = admin.describe_topic(&fixture.name, ATTEMPT).unwrap().partitions.remove(0).in_sync;
    let addresses = BTreeMap::from_iter(admin.brokers(ATTEMPT).unwrap());
    assert_eq!(in_sync.len(), fixture.replication_factor as usize);
    for broker in in_sync {
        let (broker, isolation) = ((broker, addresses[&broker].as_str()), Isolation::Committed);
        let reader = fixture.clients.replica_reader(broker, &fixture.name, isolation, &fixture.options);
        let mut reader = reader.unwrap().expect("the broker serves reads as a follower");
        let (mut served, mut position, mut edges) = (Vec::new(), 0, (0, 0));
        fixture.until("the replica's records", || {
            let positions = BTreeMap::from([(0, position)]);
            let mut on_read = |_: i32, read: ReplicaRead| match read {
                ReplicaRead::Records(batch) => served.extend(batch.iter().map(seen)),
                ReplicaRead::Position { offset, high_watermark, stable_offset } => {
                    position = offset;
                    edges = (high_watermark, stable_offset);
                }
                other => panic!("{other:?}"),
            };
            reader.poll(positions, POLL, &mut on_read).unwrap();
            (position == 2).then_some(())
        });
        assert_eq!((served, edges), (records(&[(0, "a"), (1, "b")]), (2, 2)));
    }
}

fn topics_are_administered(fixture: &Fixture) {
    let (name, mut admin, config) = (fixture.name.as_str(), fixture.clients.admin(), BTreeMap::new());
    let other = format!("{name}-other");
    let mut create = |topic: NewTopic| fixture.settled(|| admin.create_topic(&topic, ATTEMPT));
    assert_eq!(create(fixture.new_topic(&config)), Err(ErrorKind::Exists));
    assert_eq!(create(NewTopic { name: &other, validate_only: true, ..fixture.new_topic(&config) }), Ok(()));
    let too_wide = NewTopic { name: &other, replication_factor: Some(100), ..fixture.new_topic(&config) };
    assert_eq!(create(too_wide), Err(ErrorKind::Rejected));
    assert_eq!(fixture.settled(|| admin.describe_topic(&other, ATTEMPT)), Err(ErrorKind::NotFound));
    assert_eq!(fixture.settled(|| admin.topic_config(&other, ATTEMPT)), Err(ErrorKind::NotFound));
    assert_eq!(fixture.settled(|| admin.delete_topic(&other, ATTEMPT)), Err(ErrorKind::NotFound));

    let settings = fixture.until("the settings", || admin.topic_config(name, ATTEMPT).ok());
    assert_eq!((settings["retention.ms"].as_str(), settings["cleanup.policy"].as_str()), ("3600000", "delete"));
    let shape = vec![fixture.replication_factor as usize; PARTITIONS as usize];
    fixture.expect(Some(shape), |admin| {
        let topic = admin.layout(ATTEMPT).ok()?.0.topics.into_iter().find(|topic| topic.name == name)?;
        Some(topic.partitions.iter().map(|replicas| replicas.all.len()).collect())
    });

    let first_id = fixture.until("the topic", || admin.describe_topic(name, ATTEMPT).ok()).id;
    admin.delete_topic(name, ATTEMPT).unwrap();
    fixture.expect(Some(false), |admin| Some(admin.topics(ATTEMPT).ok()?.contains(&fixture.name)));
    fixture.create_topic();
    fixture.expect(Some(false), |admin| Some(admin.describe_topic(name, ATTEMPT).ok()?.id == first_id));
}

#[cfg(test)]
mod tests {
    use crate::{
        clock::simulated::{Limits, SimulatedClock},
        kafka::fake::{FakeKafka, Settings},
    };

    #[test]
    fn the_in_memory_kafka_keeps_the_contract() {
        let clock = SimulatedClock::new(0, Limits::default());
        let kafka = FakeKafka::new(clock.clone(), Settings::default());
        clock.run(|| super::check(&kafka, &*clock, "contract")).unwrap();
    }
}
