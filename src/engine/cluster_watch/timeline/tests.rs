use super::*;
use crate::kafka::PartitionFacts;

const TOPIC: TopicKey = TopicKey { name: "orders", is_remote: false };

fn partition(leader: i32, replicas: &[i32], in_sync: &[i32]) -> PartitionFacts {
    PartitionFacts { leader: (leader > 0).then_some(leader), replicas: replicas.to_vec(), in_sync: in_sync.to_vec() }
}

fn topic(brokers: &[i32], partitions: impl IntoIterator<Item = PartitionFacts>) -> TopicFacts {
    TopicFacts { brokers: brokers.to_vec(), partitions: partitions.into_iter().collect(), ..TopicFacts::default() }
}

fn second(number: usize) -> Timestamp {
    Timestamp::from_second(number as i64).unwrap()
}

/// The events of polls that are 2 s apart. `None` is a poll that failed.
fn events(polls: impl IntoIterator<Item = impl Into<Option<TopicFacts>>>) -> Vec<TimelineEvent> {
    let mut watch = Watch::default();
    let mut events = Vec::new();
    let mut now = second(0);
    for (index, poll) in polls.into_iter().enumerate() {
        now = second(2 * index);
        events.extend(watch.see(TOPIC, poll.into().as_ref().ok_or("no response".to_owned()), now));
    }
    events.extend(watch.finish(now));
    events.sort_by_key(|event| (event.at, event.kind));
    events
}

fn lines(events: &[TimelineEvent]) -> Vec<String> {
    events.iter().map(|event| format!("{} {}", event.at.as_second(), event.message)).collect()
}

/// The lines for a topic of one partition, which goes through these states.
fn story(states: &[(i32, &[i32], &[i32])]) -> Vec<String> {
    let poll = |&(leader, replicas, in_sync): &_| topic(&[1, 2, 3, 4], [partition(leader, replicas, in_sync)]);
    lines(&events(states.iter().map(poll)))
}

#[test]
fn a_restart_with_10_000_partitions_is_five_events() {
    // Broker 2 is in the ISR of the first `in_sync` partitions.
    let poll = |brokers: &[i32], leads: bool, in_sync: i32| {
        let one = |number: i32| {
            let leader = match number % 3 {
                0 if leads => 2,
                _ => [1, 3][number as usize % 2],
            };
            partition(leader, &[1, 2, 3], if number < in_sync { &[1, 2, 3] } else { &[1, 3] })
        };
        topic(brokers, (0..10_000).map(one))
    };
    let down = [poll(&[1, 2, 3], true, 10_000), poll(&[1, 3], false, 0), poll(&[1, 3], false, 0)];
    let events = events(down.into_iter().chain((1..=5).map(|step| poll(&[1, 2, 3], false, step * 2_000))));
    let expected = [
        "2 broker 2 is absent from the cluster",
        "2 leaders of 3,334 partitions moved from broker 2 to brokers 1 and 3",
        "2 broker 2 left the ISR of 10,000 partitions",
        "6 broker 2 is back",
        "6 broker 2 rejoined the ISR of 10,000 partitions",
    ];
    assert_eq!(lines(&events), expected);
    assert_eq!((events[4].since, events[4].until), (Some(second(4)), Some(second(14))));
}

#[test]
fn a_reassignment_shows_in_the_metadata_alone() {
    let start = (1, &[1, 2][..], &[1, 2][..]);
    let copying = (1, &[3, 2, 1][..], &[1, 2][..]);
    let started = "2 a reassignment of partition 0 started, copying to broker 3";
    assert_eq!(
        story(&[start, copying, copying, (3, &[3, 2], &[2, 3])]),
        [
            started,
            "6 a reassignment of partition 0 finished: replicas moved from broker 1 to broker 3",
            "6 the leader of partition 0 moved from broker 1 to broker 3"
        ]
    );
    assert_eq!(story(&[start, copying, start, copying]), [started], "one broker's metadata was behind");
    let polls = [(start, 0), (copying, 0), (start, 1)].map(|((leader, replicas, in_sync), leader_epochs)| TopicFacts {
        leader_epochs,
        ..topic(&[1, 2, 3, 4], [partition(leader, replicas, in_sync)])
    });
    assert_eq!(lines(&events(polls)), [started, "4 a reassignment of partition 0 was cancelled"]);
    assert_eq!(
        story(&[start, copying, (1, &[3, 2, 1], &[1, 2, 3])]),
        [started, "4 a reassignment of partition 0 finished: replicas added on broker 3"]
    );
    // These are over within one poll.
    assert_eq!(
        story(&[start, (1, &[1], &[1])]),
        ["2 a reassignment of partition 0 finished: replicas removed from broker 2"]
    );
    assert_eq!(story(&[start, (1, &[2, 1], &[1, 2])]), ["2 a reassignment changed the replica order of partition 0"]);
    assert_eq!(story(&[start, (1, &[1, 2], &[2, 1])]), [""; 0]);
}

#[test]
fn lost_leaders_new_partitions_and_new_brokers_are_named() {
    assert_eq!(
        story(&[(1, &[1], &[1]), (0, &[1], &[1]), (1, &[1], &[1])]),
        ["2 no leader for partition 0, last led by broker 1", "4 a leader again for partition 0, on broker 1"]
    );
    let of_size = |brokers: &[i32], size| topic(brokers, vec![partition(1, &[1, 2], &[1]); size]);
    assert_eq!(
        lines(&events([of_size(&[1], 3), of_size(&[1, 2, 7], 6)])),
        ["2 broker 2 is back", "2 broker 7 joined the cluster", "2 the topic grew from 3 to 6 partitions"]
    );
}

#[test]
fn old_metadata_from_an_isolated_broker_undoes_nothing() {
    let old = topic(&[1, 2], [partition(1, &[1, 2], &[1, 2])]);
    let moved = TopicFacts { leader_epochs: 1, ..topic(&[2], [partition(2, &[1, 2], &[2])]) };
    assert_eq!(events([old.clone(), moved.clone(), old.clone(), moved]).len(), 3);

    // A follower's departure need not raise any epoch.
    let shrunk = topic(&[1], [partition(1, &[1, 2], &[1])]);
    let from_follower = TopicFacts { described_by: Some(2), ..old.clone() };
    assert_eq!(events([old.clone(), shrunk.clone(), from_follower, shrunk.clone()]).len(), 2);
    assert_eq!(events([old.clone(), shrunk, TopicFacts { described_by: Some(1), ..old }]).len(), 4);
}

#[test]
fn two_failed_polls_are_an_outage_and_one_is_not() {
    let up = || Some(topic(&[1], [partition(1, &[1], &[1])]));
    assert_eq!(
        lines(&events([up(), None, up(), None, None, None, up()])),
        [
            "6 the runner cannot read the cluster's metadata: no response",
            "12 the runner can read the cluster's metadata again"
        ]
    );
}

#[test]
fn two_topics_in_one_cluster_report_its_broker_once() {
    let mut watch = Watch::default();
    let keys = [TOPIC, TopicKey { name: "input", ..TOPIC }, TopicKey { is_remote: true, ..TOPIC }];
    let mut events = Vec::new();
    for (at, brokers) in [(0, &[1, 2][..]), (2, &[1])] {
        let facts = topic(brokers, [partition(1, &[1, 2], brokers)]);
        events.extend(keys.into_iter().flat_map(|key| watch.see(key, Ok(&facts), second(at))));
    }
    events.extend(watch.finish(second(2)));
    let expected = [
        "2 broker 2 is absent from the cluster",
        "2 broker 2 is absent from the cluster (readFrom.cluster)",
        "2 broker 2 left the ISR of partition 0, in topic orders",
        "2 broker 2 left the ISR of partition 0, in topic input",
        "2 broker 2 left the ISR of partition 0, in topic orders (readFrom.cluster)",
    ];
    assert_eq!(lines(&events), expected);
}

#[test]
fn a_month_of_flapping_is_bounded_and_counted_and_hides_no_outage() {
    const POLLS: usize = 30 * 24 * 6;
    let mut watch = Watch::default();
    let mut events = Vec::new();
    for index in 0..=POLLS {
        let brokers: &[i32] = if index == POLLS { &[1, 2] } else { &[1, 2, 3] };
        let facts = topic(brokers, [partition(1, &[1, 2], &[1, 2][..2 - index % 2])]);
        events.extend(watch.see(TOPIC, Ok(&facts), second(index * 600)));
    }
    events.extend(watch.finish(second(POLLS * 600)));
    let shrinks = || events.iter().filter(|event| event.kind == EventKind::IsrShrank);
    let listed: Vec<_> = shrinks().filter(|event| event.omitted.is_none()).collect();
    assert_eq!((listed.len(), shrinks().filter_map(|event| event.omitted).max()), (159, Some(POLLS as u64 / 2 - 159)));
    assert!(listed[158].at > second(29 * 24 * 3_600) && events.len() < 340);
    assert!(events.iter().any(|event| event.kind == EventKind::BrokerAbsent));
}
