//! A canary on a sandbox of its own, whose brokers lose power, join and leave.

use std::{
    collections::BTreeSet,
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use kafkatest::{
    plan::SandboxPlan,
    sandbox::{Cluster, power_loss},
};
use rdkafka::Message;

use super::QUICK;
use crate::support::{
    brokers::{start_sandbox, tool},
    canary::Canary,
    concurrency::heavy,
    kafka::{Kafka, header_field},
    until,
};

fn sandbox(brokers: u32) -> (Cluster, String) {
    let cluster = start_sandbox(&SandboxPlan {
        brokers,
        has_power_loss: true,
        ..SandboxPlan::new(&Default::default(), &[]).unwrap()
    });
    let spec = format!("cluster: {{bootstrapServers: '{}'}}", cluster.bootstrap_servers());
    (cluster, spec)
}

#[test]
fn a_power_loss_on_every_broker_is_counted_exactly() {
    let _permit = heavy();
    let (cluster, spec) = sandbox(3);
    let began = Instant::now();
    let mut canary = Canary::start(&format!("{spec}, {QUICK}, deliveryTimeout: 5m"), &[]);
    canary.await_more("verified", 100);
    let (flushed_at, most_flushed) = (Timestamp::now(), 30 * (began.elapsed().as_secs() + 1));
    until("150 verified records that are not flushed", || canary.sum("verified") >= most_flushed + 150);

    let brokers = [1, 2, 3];
    brokers.iter().for_each(|&id| cluster.pause(id));
    for id in brokers {
        cluster.kill(id);
        let loss = power_loss::remove_unflushed(&cluster.data_folder(id), Timestamp::now(), Some(flushed_at)).unwrap();
        assert!(loss.bytes > 0);
    }
    thread::scope(|scope| {
        brokers
            .map(|id| {
                scope.spawn({
                    let cluster = &cluster;
                    move || cluster.start(id).unwrap()
                })
            })
            .map(|start| start.join().unwrap())
    });
    until("the audit", || canary.process.stderr().matches("DataLoss").count() == 3);
    canary.await_more("verified", 100);
    let reported = canary.sum("violations DataLoss");
    assert_eq!((canary.sum("produced failed"), canary.sum("violations")), (0, reported));
    assert_eq!(canary.stop(), 1);

    // No send failed, so every sequence number that is not in the log was acknowledged.
    let records = Kafka { servers: cluster.bootstrap_servers() }.read(&canary.topic());
    let mut absent = 0;
    for partition in 0..3 {
        let of_canary = records.iter().filter(|record| record.partition() == partition && record.key().is_none());
        let sequence = |record| u64::from_le_bytes(header_field(record, 24..32).try_into().unwrap());
        let present: BTreeSet<_> = of_canary.map(sequence).collect();
        let gap: Vec<_> = (0..*present.last().unwrap()).filter(|sequence| !present.contains(sequence)).collect();
        let place = format!("partition {partition}, offsets {}-{}", gap[0], gap[gap.len() - 1]);
        assert!(canary.process.stderr().contains(&place), "{place}: {}", canary.process.stderr());
        absent += gap.len() as u64;
    }
    println!("{reported} records were reported as lost, and {absent} are not in the log");
    assert!(reported == absent && absent >= 150);
}

#[test]
fn a_fourth_broker_is_covered_and_stops_counting_once_it_is_unregistered() {
    let _permit = heavy();
    let (cluster, spec) = sandbox(4);
    cluster.shut_down(4);
    // The canary sees topics, and broker 4 holds no replica of any.
    Kafka { servers: cluster.bootstrap_servers() }.topic(&[&[1, 2]], &[]);
    let mut canary = Canary::start(&spec, &[]);
    canary.await_more("consumed", 3);
    assert_eq!(canary.samples("broker_up").len(), 3);

    cluster.start(4).unwrap();
    let began = Instant::now();
    canary.await_more(r#"consumed broker="4""#, 1);
    println!("broker 4 was covered after {:.1?}", began.elapsed());
    assert!(began.elapsed() < Duration::from_secs(120));
    assert_eq!(canary.samples("broker_up rack=\"zone-").len(), 4);

    Kafka { servers: cluster.bootstrap_servers() }.topic(&[&[1, 4]], &[]);
    cluster.shut_down(4);
    until("broker 4 to be down", || canary.down_brokers() == ["4"]);
    let servers = cluster.bootstrap_servers();
    tool("org.apache.kafka.tools.ClusterTool", &format!("unregister --id 4 --bootstrap-server {servers}"));
    until("broker 4 to be forgotten", || canary.samples(r#" broker="4""#).is_empty());
    until("a topic without broker 4", || canary.sum("topic_replacements BrokersChanged") == 2);
    assert_eq!((canary.sum("violations"), canary.sum("unverified"), canary.stop()), (0, 0, 0));
    // Another topic still lists the broker.
    let mut next = Canary::start(&spec, &[]);
    next.await_more("consumed", 3);
    assert_eq!(next.stop(), 0);
    assert!(!next.process.stderr().contains("broker 4"), "{}", next.process.stderr());
    let kafka = Kafka { servers };
    until("the topics to go", || kafka.topics().iter().all(|topic| !topic.contains("canary")));
}
