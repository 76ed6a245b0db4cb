//! A Kates test's type, spec and phases.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::{Imported, fields::Fields, span};
use crate::api::{MAX_PRODUCERS, TestType};

const RATE: &[&str] = &["throughput", "targetThroughput"];
const DISRUPTED_RATE: i64 = 1_000;
pub const OUR_RATE: &str = "the rate is 1,000 records a second, since a disruption needs a steady load";

/// What Kates runs where a file is silent. Its gates were set against these.
struct Defaults {
    records: i64,
    seconds: f64,
    rate: Option<i64>,
    size: i64,
    partitions: i64,
    acks: &'static str,
    /// `batch.size`, `linger.ms` and `compression.type`.
    batching: (i64, i64, &'static str),
}

fn defaults(kind: &str) -> anyhow::Result<(TestType, Defaults, Value)> {
    let base = Defaults {
        records: 1_000_000,
        seconds: 600.0,
        rate: None,
        size: 1024,
        partitions: 3,
        acks: "all",
        batching: (65_536, 5, "lz4"),
    };
    let tune = |settings| Ok((TestType::Tune, Defaults { ..base }, settings));
    let (test_type, defaults) = match kind {
        "LOAD" => (TestType::Load, base),
        "INTEGRITY" => (TestType::Integrity, base),
        "ENDURANCE" => {
            (TestType::Endurance, Defaults { records: 10_000_000, rate: Some(5_000), seconds: 3_600.0, ..base })
        }
        "ROUND_TRIP" | "ROUNDTRIP" => (
            TestType::RoundTrip,
            Defaults { records: 500_000, rate: Some(10_000), batching: (16_384, 0, "none"), ..base },
        ),
        "STRESS" => (TestType::Stress, Defaults { partitions: 6, batching: (131_072, 10, "lz4"), ..base }),
        "CAPACITY" => (TestType::Capacity, Defaults { partitions: 12, batching: (131_072, 10, "lz4"), ..base }),
        "SPIKE" => (TestType::Spike, Defaults { acks: "1", batching: (131_072, 0, "none"), ..base }),
        "VOLUME" => {
            (TestType::Volume, Defaults { partitions: 6, size: 10_240, batching: (262_144, 50, "lz4"), ..base })
        }
        "TUNE_ACKS" => return tune(json!({"acks": ["1", "all"]})),
        "TUNE_BATCHING" => return tune(json!({"batch.size": [16_384, 65_536, 262_144], "linger.ms": [0, 5, 20]})),
        "TUNE_COMPRESSION" => return tune(json!({"compression.type": ["none", "snappy", "lz4", "zstd", "gzip"]})),
        "TUNE_PARTITIONS" | "TUNE_REPLICATION" => bail!(
            "type: {kind} has no equivalent, since Tune varies only client settings; run a Load test for each topic, and compare them"
        ),
        "INTEGRATION_CDC" => {
            bail!("type: {kind} has no equivalent; spec.readFrom checks a pipeline from topic to topic")
        }
        _ => bail!("type: {kind} is not one of Kates' types, such as LOAD or INTEGRITY"),
    };
    Ok((test_type, defaults, Value::Null))
}

fn millis(spec: &mut Fields) -> anyhow::Result<Option<f64>> {
    let (millis, seconds) = (spec.positive(&["durationMs"])?, spec.positive(&["durationSeconds"])?.map(|it| it * 1e3));
    ensure!(millis.zip(seconds).is_none_or(|(a, b)| a == b), "durationMs and durationSeconds differ: remove one");
    Ok(millis.or(seconds))
}

fn rate(rate: Option<i64>) -> Value {
    rate.filter(|&it| it > 0).map_or(json!("unlimited"), |it| json!(it))
}

impl Imported {
    /// Returns how many records it sends, where that is known.
    pub(super) fn read_workload(
        &mut self,
        kind: Option<String>,
        request: &mut Fields,
        is_disrupted: bool,
    ) -> anyhow::Result<Option<f64>> {
        let phases = request.parts("phases")?;
        let kind = kind.or((!phases.is_empty()).then(|| "LOAD".into())).context("type: is required, such as LOAD")?;
        let ((mut test_type, defaults, tune), mut spec) = (defaults(&kind)?, request.part(&["spec", "baseSpec"])?);
        request
            .text(&["backend"])?
            .filter(|it| !it.eq_ignore_ascii_case("native"))
            .inspect(|it| self.note(format!("backend: {it} is left out; a Job runs the test")));
        let size = spec.whole(&["recordSize", "recordSizeBytes"])?.unwrap_or(defaults.size);
        if (1..48).contains(&size) {
            self.note(format!("a record size of {size} is raised to 48, the header that identifies a record"));
        }
        self.set("load/recordSize", Some(if size > 0 { size.max(48) } else { size }));
        let (asked, duration) = (spec.whole(RATE)?, millis(&mut spec)?);
        let is_plain =
            matches!(test_type, TestType::Load | TestType::Integrity | TestType::Endurance | TestType::RoundTrip);
        let mut planned = None;
        if is_disrupted || !phases.is_empty() {
            ensure!(tune.is_null(), "type: {kind} does not work with phases or faults");
            ensure!(!is_disrupted || phases.is_empty(), "phases do not work with a fault, which needs a steady load");
            if !matches!(test_type, TestType::Load | TestType::Integrity) {
                self.note(format!("type: {kind} becomes Load, which is the type for phases and disruptions"));
                test_type = TestType::Load;
            }
        }
        if is_disrupted {
            let steady = asked.or(defaults.rate).filter(|&it| it > 0);
            steady.is_none().then(|| self.note(OUR_RATE));
            duration.inspect(|_| {
                self.note("the duration is left out: the load lasts until the last disruption has recovered")
            });
            self.set("load/rate", steady.or(Some(DISRUPTED_RATE)));
        } else if !phases.is_empty() {
            self.read_phases(phases, asked, duration)?;
        } else if is_plain {
            let records = spec.whole(&["numRecords", "records"])?.unwrap_or(defaults.records);
            let (millis, per_second) = (duration.unwrap_or(defaults.seconds * 1e3), asked.or(defaults.rate));
            self.set("load/records", Some(records));
            self.set("load/duration", Some(span(millis)));
            self.set("load/rate", Some(rate(per_second)));
            planned = Some(
                per_second.filter(|&it| it > 0).map_or(f64::MAX, |it| it as f64 * millis / 1e3).min(records as f64),
            );
        } else {
            self.note(format!(
                "type: {kind} is one plain load in Kates, and here does what its name says, with sizes of its own"
            ));
            let is_search = matches!(test_type, TestType::Stress | TestType::Capacity);
            match asked.filter(|&it| it > 0) {
                Some(asked) if is_search => {
                    self.note(format!("a throughput of {asked} is left out, since this type searches for its rate"))
                }
                asked => self.set("load/rate", asked),
            }
            match duration.map(span) {
                Some(duration) if is_search || test_type == TestType::Tune => {
                    self.note(format!("a duration of {duration} is left out, since this type runs short trials"))
                }
                duration => self.set("load/duration", duration),
            }
        }
        self.set("type", Some(test_type));
        self.read_settings(&mut spec, &defaults, test_type)?;
        for name in tune.as_object().into_iter().flat_map(|it| it.keys()) {
            self.spec["producer"]["config"].as_object_mut().and_then(|config| config.remove(name));
            self.note(format!(
                "{name} is what this test varies, over {}, so any one value of it is left out",
                tune[name]
            ));
        }
        self.set("tune/producer", Some(tune).filter(Value::is_object));
        spec.close(&mut self.notes);
        Ok(planned)
    }

    fn read_settings(&mut self, spec: &mut Fields, defaults: &Defaults, test_type: TestType) -> anyhow::Result<()> {
        let targets = self.spec["disruptions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|step| step["target"]["leaderOf"].as_i64());
        let partitions =
            spec.whole(&["partitions"])?.unwrap_or(targets.fold(defaults.partitions, |most, it| most.max(it + 1)));
        let (copies, least) = (spec.whole(&["replicationFactor"])?.unwrap_or(3), spec.whole(&["minInsyncReplicas"])?);
        (least.is_none() && copies < 2)
            .then(|| self.note("Kates' default min ISR of 2 is lowered to 1, since there is one replica"));
        self.set("topic/name", spec.text(&["topic"])?);
        self.set("topic/partitions", Some(partitions));
        self.set("topic/replicationFactor", Some(copies));
        self.set("topic/config/min.insync.replicas", least.or(Some(copies.min(2))));

        let (batch, linger, codec) = defaults.batching;
        let acks = spec.text(&["acks"])?.map_or(defaults.acks.into(), |acks| acks.to_lowercase());
        self.set("producer/config/acks", Some(if acks == "-1" { "all" } else { &acks }));
        self.set("producer/config/batch.size", spec.whole(&["batchSize"])?.or(Some(batch)));
        self.set("producer/config/linger.ms", spec.whole(&["lingerMs"])?.or(Some(linger)));
        self.set(
            "producer/config/compression.type",
            Some(spec.text(&["compressionType"])?.map_or(codec.into(), |it| it.to_lowercase())),
        );
        self.set("producer/config/enable.idempotence", spec.flag("enableIdempotence")?);
        self.set("producer/transactions/records", spec.flag("enableTransactions")?.filter(|&on| on).map(|_| 100));
        if spec.flag("enableCrc")? == Some(false) {
            self.note("enableCrc: false is left out, since every record is always checked");
        }
        for (names, field, most) in [
            (&["numProducers", "parallelProducers"][..], "producer", MAX_PRODUCERS.into()),
            (&["numConsumers"], "consumer", partitions.min(32)),
        ] {
            let count = spec.whole(names)?.filter(|&it| it != 1);
            count
                .filter(|&it| it > most)
                .inspect(|it| self.note(format!("{} of {it} is lowered to {most}, the most that can work", names[0])));
            let is_ignored = field == "consumer" || !matches!(test_type, TestType::Stress | TestType::Capacity);
            count
                .filter(|_| is_ignored)
                .inspect(|it| self.note(format!("{} of {it} takes effect here, where Kates runs one", names[0])));
            self.set(&format!("{field}/count"), count.map(|it| it.min(most)));
        }
        if !matches!(test_type, TestType::Stress | TestType::Capacity | TestType::Tune) {
            self.set("consumer/group", spec.text(&["consumerGroup"])?);
        }
        self.set("consumer/config/fetch.min.bytes", spec.whole(&["fetchMinBytes"])?);
        self.set("consumer/config/fetch.max.wait.ms", spec.whole(&["fetchMaxWaitMs"])?);
        Ok(())
    }

    fn read_phases(
        &mut self,
        phases: Vec<Fields>,
        base_rate: Option<i64>,
        base_millis: Option<f64>,
    ) -> anyhow::Result<()> {
        let (mut stages, count) = (Vec::<Value>::new(), phases.len());
        for (index, mut phase) in phases.into_iter().enumerate() {
            let (kind, mut own) = (phase.word("phaseType")?.unwrap_or("STEADY".into()), phase.part(&["spec"])?);
            let target = phase
                .whole(RATE)?
                .filter(|&it| it > 0)
                .or(own.whole(RATE)?)
                .or(base_rate.filter(|_| kind != "SPIKE"))
                .filter(|&it| it > 0);
            let length = millis(&mut phase)?
                .or(millis(&mut own)?)
                .or(base_millis)
                .with_context(|| format!("phases[{index}].durationMs: is required"))?;
            let mut stage = json!({"name": phase.text(&["name"])?.unwrap_or(kind.to_lowercase()), "rate": rate(target), "duration": span(length)});
            match (kind.as_str(), target) {
                ("RAMP", Some(target)) => {
                    let first_step = (target / phase.whole(&["rampSteps"])?.filter(|&it| it > 1).unwrap_or(10)).max(1);
                    let before = stages.last().and_then(|it| it["rampTo"].as_i64().or(it["rate"].as_i64()));
                    (stage["rate"], stage["rampTo"]) = (json!(before.unwrap_or(first_step)), json!(target));
                }
                ("WARMUP", _) if index + 1 < count && stages.iter().all(|it| it["warmUp"] == true) => {
                    stage["warmUp"] = json!(true)
                }
                ("RAMP" | "WARMUP" | "STEADY" | "SPIKE" | "COOLDOWN", _) => {}
                _ => bail!("phases[{index}].phaseType: must be WARMUP, RAMP, STEADY, SPIKE or COOLDOWN, not {kind}"),
            }
            [own, phase].into_iter().for_each(|rest| rest.close(&mut self.notes));
            stages.push(stage);
        }
        self.note("the phases run one after another and a ramp is smooth, where Kates starts them all at once");
        self.set("load/stages", Some(stages));
        Ok(())
    }
}
