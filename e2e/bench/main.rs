//! `make bench`: records for each CPU-second, beside franz-go and Kafka's own tools. docs/benchmarks.md has the method.

mod broker;
mod jobs;

use broker::Broker;
use jobs::{Cell, Contender, Contender::*, Cost};

const ROUNDS: usize = 3;
/// Bytes of a record, its name, and how many.
const SIZES: [(u64, &str, u64); 3] =
    [(100, "100 B", 12_000_000), (1024, "1 KiB", 1_800_000), (102_400, "100 KiB", 18_000)];
const SHAPES: [(i32, &str); 5] = [(6, "plain"), (600, "plain"), (6, "TLS"), (6, "lz4"), (6, "zstd")];
const CONTENDERS: [Contender; 4] = [Native, FranzGo, Librdkafka, KafkasTools];

/// The median times, and the highest peak.
fn typical(costs: &[Cost]) -> Cost {
    let sorted = |of: fn(&Cost) -> f64| {
        let mut values: Vec<_> = costs.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values
    };
    let (middle, last) = (costs.len() / 2, costs.len() - 1);
    Cost {
        cpu_seconds: sorted(|it| it.cpu_seconds)[middle],
        broker_seconds: sorted(|it| it.broker_seconds)[middle],
        broker_last_seconds: sorted(|it| it.broker_last_seconds)[middle],
        peak_mib: sorted(|it| it.peak_mib)[last],
    }
}

/// Prints the cell's row, and returns the least that it must reach and did not.
fn compare(broker: &Broker, name: &str, cell: Cell) -> Vec<String> {
    let is_headline = cell.size <= 1024 && (cell.partitions, cell.wire) == SHAPES[0];
    let cell = Cell { records: if is_headline { cell.records } else { cell.records / 2 }, ..cell };
    let mut costs = CONTENDERS.map(|_| Vec::new());
    for round in 0..ROUNDS {
        let contenders =
            CONTENDERS.into_iter().zip(&mut costs).take(if round == 0 { 4 } else { 2 + usize::from(is_headline) });
        contenders.for_each(|(contender, costs)| costs.push(jobs::run(broker, contender, cell)));
    }
    let all @ [native, franz, librdkafka, java] = costs.map(|costs| typical(&costs));
    let (lead, broker_cost) = (franz.cpu_seconds / native.cpu_seconds, native.broker_seconds / franz.broker_seconds);
    // We read every record twice.
    let for_equal_work = native.broker_seconds / (franz.broker_seconds + franz.broker_last_seconds);
    let rates = all.map(|cost| format!("{:.1}", cell.records as f64 / cost.cpu_seconds / 1e3)).join(" | ");
    println!(
        "| {name} | {rates} | {lead:.2} | {broker_cost:.2}, {for_equal_work:.2} | {} |",
        all.map(|cost| format!("{:.0}", cost.peak_mib)).join(", ")
    );
    if cell.wire == "plain" && broker_cost > 1.2 {
        eprintln!("{name}: the broker's CPU misses its goal of 1.2 times what franz-go costs it");
    }
    let least_lead = if !is_headline {
        1.0
    } else if cell.size == 100 {
        2.5
    } else {
        1.3
    };
    let floors = [
        (cell.wire == "plain" && lead < least_lead, "Native's lead over franz-go"),
        (cell.partitions == 6 && native.peak_mib >= 64.0, "64 MiB for Native"),
        (is_headline && java.cpu_seconds < 1.5 * librdkafka.cpu_seconds, "librdkafka's lead over Kafka's tools"),
        (is_headline && librdkafka.peak_mib >= 128.0, "128 MiB for librdkafka"),
    ];
    floors.into_iter().filter(|(is_missed, _)| *is_missed).map(|(_, floor)| format!("{name}: {floor}")).collect()
}

fn scale(broker: &Broker, client: Contender) -> Option<String> {
    let cell = |records| Cell { size: 100, records, partitions: 6, wire: "plain" };
    let [small, large] = [2_400_000, 24_000_000]
        .map(|records| typical(&[(); ROUNDS].map(|()| jobs::run(broker, client, cell(records)))));
    let (cpu, memory) = (large.cpu_seconds / small.cpu_seconds, large.peak_mib / small.peak_mib);
    println!("{client:?}, ten times the records: {cpu:.1} times the CPU, {memory:.2} times the memory");
    (cpu > 10.0 || memory > 1.2).then(|| format!("{client:?}: ten times the records"))
}

fn main() {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let broker = Broker::start();
    jobs::build_peer(&broker);
    // Warms the broker's compiler and the page cache.
    for (size, _, records) in SIZES {
        for contender in [FranzGo, Native] {
            jobs::run(&broker, contender, Cell { size, records, partitions: 6, wire: "plain" });
        }
    }
    println!("| cell | Native | franz-go | librdkafka | Kafka's tools | Native's lead | broker's CPU | peak MiB |");
    let mut missed = Vec::new();
    for ((partitions, wire), (size, words, records)) in
        SHAPES.into_iter().flat_map(|shape| SIZES.map(|size| (shape, size)))
    {
        let name = format!("{words}, {partitions}, {wire}");
        missed.extend(
            only.split(';')
                .any(|words| name.contains(words))
                .then(|| compare(&broker, &name, Cell { size, records, partitions, wire }))
                .into_iter()
                .flatten(),
        );
    }
    missed.extend(
        [Native, Librdkafka]
            .into_iter()
            .filter(|_| only.split(';').any(|words| "scale".contains(words)))
            .filter_map(|client| scale(&broker, client)),
    );
    assert!(missed.is_empty(), "missed: {missed:#?}");
}
