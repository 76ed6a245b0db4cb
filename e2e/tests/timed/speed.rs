//! The last part of `make bench`: the same runs through the command line and through the resource.

use crate::support::{Expect, cli, space::Space, unique};

#[test]
#[ignore = "timed"]
fn a_run_costs_the_same_through_the_resource() {
    let space = Space::new("");
    for client in ["Native", "Librdkafka"] {
        for (size, records) in [(100, 6_000_000), (1024, 900_000), (102_400, 9_000)] {
            let spec = format!(
                "client: {client}, topic: {{partitions: 6, replicationFactor: 1}}, load: {{records: {records}, recordSize: {size}, rate: unlimited}}"
            );
            let round = |_| {
                let report = space.report(space.apply(&unique("test"), &spec).settled().expect_pass(records));
                [cli::run(&spec).expect_pass(records).figures.clone(), report.outcome.figures]
                    .map(|it| it.details.unwrap().cpu_seconds.unwrap())
            };
            let rounds = [0, 1, 2].map(round);
            let [here, in_pod] = [0, 1].map(|way| {
                let mut seconds = rounds.map(|round| round[way]);
                seconds.sort_by(f64::total_cmp);
                records as f64 / seconds[1]
            });
            println!(
                "{client}, {size} B: {here:.0} records/CPU-s through the command line, {in_pod:.0} through the resource"
            );
            assert!(in_pod > here * 0.7);
        }
    }
}
