//! Network faults on brokers in pods. These are scenarios of the test in `disruption.rs`, whose Kafka they share.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use kafkatest::{
    api::{CANCEL_ANNOTATION, Reason, Status},
    operator::TestName,
};
use rustix::process::Signal;
use serde_json::json;

use super::disruption::{LOAD, injections, install};
use crate::support::{
    Expect, attempt,
    broker_pods::BrokerPods,
    cuts::Cuttable,
    eventually, is_full_suite, short_or_full,
    space::{Space, Test, find_process, kubectl, signal_found},
    succeed, until, with_enough_time, yaml,
};

const NETWORK: &str = "network: {controllerPort: 9093}";

/// A client of one broker, which times ApiVersions requests.
struct Pinger(TcpStream);

impl Pinger {
    fn connect(pods: &BrokerPods, broker: usize, timeout: Duration) -> io::Result<Self> {
        let address = pods.kafka().servers.split(',').nth(broker).unwrap().parse().unwrap();
        let stream = TcpStream::connect_timeout(&address, timeout)?;
        stream.set_read_timeout(Some(timeout))?;
        Ok(Self(stream))
    }

    fn round_trip(&mut self) -> io::Result<Duration> {
        let began = Instant::now();
        self.0.write_all(&[0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 1, 0, 0])?;
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        self.0.read_exact(&mut vec![0; u32::from_be_bytes(length) as usize])?;
        Ok(began.elapsed())
    }
}

fn responds(pods: &BrokerPods, broker: usize) -> bool {
    Pinger::connect(pods, broker, Duration::from_secs(3)).and_then(|mut pinger| pinger.round_trip()).is_ok()
}

fn proof(status: &Status, index: usize) -> &str {
    status.figures.disruptions[index].proof.as_deref().unwrap()
}

/// The number that follows these words.
fn figure_after(text: &str, words: &str) -> f64 {
    let (_, rest) = text.split_once(words).unwrap_or_else(|| panic!("no {words:?} in {text:?}"));
    rest.split([' ', '%']).next().unwrap().replace(',', "").parse().unwrap()
}

/// Round trips that follow each other, to the delayed broker and to another.
#[derive(Clone, Copy, Debug)]
struct RoundTrips {
    target_ms: f64,
    other_ms: f64,
}

/// Whether three round trips in a row took at least this long to the target, the fastest of them little longer, and
/// the other broker was not delayed. A lack of CPU only adds time, so it cannot hide a delay that has enough samples.
fn shows_delay(samples: &[RoundTrips], expected_ms: f64) -> bool {
    samples.windows(3).any(|window| {
        let fastest = |of: fn(&RoundTrips) -> f64| window.iter().map(of).fold(f64::INFINITY, f64::min);
        (expected_ms..1.2 * expected_ms).contains(&fastest(|sample| sample.target_ms))
            && fastest(|sample| sample.other_ms) < expected_ms / 2.0
    })
}

#[test]
fn round_trips_show_the_right_delay_on_a_busy_machine_and_no_wrong_one() {
    let samples =
        |other_ms, targets: &[f64]| Vec::from_iter(targets.iter().map(|&target_ms| RoundTrips { target_ms, other_ms }));
    let busy = [1.0, 310.0, 1.0, 650.0, 515.0, 1_400.0, 2.0];
    assert!(shows_delay(&samples(1.0, &busy), 500.0));
    assert!(!shows_delay(&samples(1.0, &busy), 250.0));
    assert!(!shows_delay(&samples(1.0, &busy), 1_000.0));
    assert!(!shows_delay(&samples(500.0, &busy), 500.0));
    assert!(!shows_delay(&samples(1.0, &[1.0, 520.0, 1.0, 510.0, 1.0]), 500.0));
}

pub fn a_delay_measures_as_long_as_it_was_asked_to_be(pods: &BrokerPods) {
    let space = install(|space| json!([pods.grant(space, NETWORK)]));
    let directions: &[_] = short_or_full(&[("Out", 1.0)], &[("Out", 1.0), ("In", 1.0), ("Both", 2.0)]);
    // Beside other tests, the agent may wait tens of milliseconds for the CPU.
    let (delay_ms, durations) = short_or_full((500.0, [5, 40]), (100.0, [20, 40]));
    for (direction, crossings) in directions {
        let expected_ms = crossings * delay_ms;
        let run = |seconds| {
            let topic = pods.kafka().topic(&[&[1, 2, 0]], &[]);
            let spec = format!(
                "{}, load: {{rate: 100, recordSize: 100}}, topic: {{name: {topic}}}, producer: {{config: {{acks: 1, linger.ms: 0}}}}, \
                 disruptions: [{{action: Delay, after: 1s, delay: {delay_ms}ms, from: [Clients], direction: {direction}, duration: {seconds}s}}]",
                pods.cluster()
            );
            let test = space.apply(&format!("{}-{seconds}", direction.to_lowercase()), &spec);
            let mut pingers = [1, 2].map(|broker| Pinger::connect(pods, broker, Duration::from_secs(60)).unwrap());
            let mut samples = Vec::new();
            until("the delay to pass", || {
                // Several at once, since the polls are as far apart as the delay is long.
                for _ in 0..3 {
                    let [target_ms, other_ms] =
                        pingers.each_mut().map(|pinger| pinger.round_trip().unwrap().as_secs_f64() * 1e3);
                    samples.push(RoundTrips { target_ms, other_ms });
                }
                test.status().is_some_and(|status| status.verdict.is_some())
            });
            let status = test.settled();
            status.expect_pass(status.records().sent);
            (status, samples)
        };
        let (status, samples) = with_enough_time(durations, run, |(_, samples)| shows_delay(samples, expected_ms));

        let gains_ms = samples.iter().map(|sample| sample.target_ms - sample.other_ms);
        let mut gains_ms: Vec<_> = gains_ms.filter(|gain| *gain > expected_ms / 2.0).collect();
        let held_ms = figure_after(proof(&status, 0), "packets for ");
        println!("{direction}: round trips gained {gains_ms:.0?} ms; {}", proof(&status, 0));
        assert!(shows_delay(&samples, expected_ms));
        assert!(held_ms >= delay_ms);

        if is_full_suite() {
            gains_ms.sort_by(f64::total_cmp);
            let impact = &status.figures.disruptions[0].impact;
            let [before_ms, during_ms] =
                [&impact.before, &impact.during].map(|it| it.as_ref().unwrap().ack.unwrap().p50_ms);
            assert!((gains_ms[gains_ms.len() / 2] / expected_ms - 1.0).abs() < 0.2);
            assert!(held_ms < 1.2 * delay_ms);
            assert!(((during_ms - before_ms) / expected_ms - 1.0).abs() < 0.2, "{before_ms} ms, then {during_ms} ms");
        }
    }
}

pub fn a_leader_cut_off_from_all_but_clients_loses_records_only_at_acks_1(pods: &BrokerPods) {
    let (space, lives) = (install(|space| json!([pods.grant(space, NETWORK)])), pods.lives());
    for acks in ["1", "all"] {
        let topic = pods.kafka().topic(&[&[1, 2, 0]], &[]);
        let spec = format!(
            "{}, {LOAD}, topic: {{name: {topic}}}, producer: {{config: {{acks: {acks}}}}}, \
             disruptions: [{{action: Isolate, after: 2s, from: [Brokers, Controllers], duration: 20s}}]",
            pods.cluster()
        );
        let status = space.apply(&format!("acks-{acks}"), &spec).settled();
        let cut = &status.figures.disruptions[0];
        println!("acks={acks}: {:?}; {}", status.message, json!(cut));
        if acks == "all" {
            status.expect_pass(status.records().sent);
            assert!(cut.impact.produce_stall_ms > Some(4_000.0));
        } else {
            status.expect(Reason::DataLoss, "acks=1");
            // A crash loses only the followers' lag of 300 ms.
            assert!(cut.impact.rpo_ms > Some(4_000.0));
        }
        assert!(proof(&status, 0).contains("broker 1 and Brokers and Controllers, the agent dropped all"));
        assert!(cut.isr_recovery_ms > Some(4_000), "the health probe believed the isolated broker");
    }
    assert_eq!(pods.lives(), lives);
}

pub fn dropped_packets_are_counted_and_lose_no_record(pods: &BrokerPods) {
    let space = install(|space| json!([pods.grant(space, NETWORK)]));
    let step = "{action: DropPackets, after: 2s, percent: 5, target: {broker: 2}, duration: 20s}";
    let resent_before = retransmissions(pods, 2);
    let status = space.apply("drop", &format!("{}, {LOAD}, disruptions: [{step}]", pods.cluster())).settled();
    status.expect_pass(status.records().sent);
    let packets = figure_after(proof(&status, 0).rsplit_once("dropped").unwrap().1, " of ");
    let standard_error = (5.0 * 95.0 / packets).sqrt();
    assert!(packets > 1_000.0 && (figure_after(proof(&status, 0), "packets (") - 5.0).abs() < 5.0 * standard_error);
    // About a quarter of the dropped packets are the broker's own, and carry data.
    let resent = retransmissions(pods, 2) - resent_before;
    println!("{}; the broker sent {resent} segments again", proof(&status, 0));
    assert!(resent > figure_after(proof(&status, 0), "agent dropped ") / 10.0, "{resent}");
}

/// How many segments the kernel of the broker's pod has sent again.
fn retransmissions(pods: &BrokerPods, broker: i32) -> f64 {
    let counters = std::fs::read_to_string(pods.process(broker).join("net/snmp")).unwrap();
    let mut tcp = counters.lines().filter(|line| line.starts_with("Tcp:")).map(str::split_whitespace);
    let mut columns = tcp.next().unwrap().zip(tcp.next().unwrap());
    columns.find(|(name, _)| *name == "RetransSegs").unwrap().1.parse().unwrap()
}

pub fn a_network_fault_that_is_not_allowed_or_possible_is_refused(pods: &BrokerPods) {
    let grants = ["name: closed", "name: wrong, network: {controllerPort: 9090}", NETWORK];
    let space = install(|space| json!(grants.map(|fields| pods.grant(space, fields))));
    let run = |cluster: &str, fields: &str| {
        let steps = format!("disruptions: [{{action: Isolate, after: 1s, duration: 5s, {fields}}}]");
        let spec = format!("{}, {LOAD}, {steps}, disruptionOptions: {{cluster: {cluster}}}", pods.cluster());
        space.apply("test", &spec).settled()
    };
    run("closed", "").expect(Reason::DisruptionRefused, "must set network.controllerPort");
    run("lab", "from: [Brokers]").expect(Reason::DisruptionRefused, "add Controllers to from");
    run("wrong", "").expect(Reason::DisruptionRefused, "does not use port 9090");

    let label = |label: &str| succeed(&mut kubectl(&format!("label namespace {} {label}", pods.namespace)));
    label("pod-security.kubernetes.io/enforce=baseline");
    let status = run("lab", "");
    label("pod-security.kubernetes.io/enforce-");
    status.expect(Reason::DisruptionRefused, "Pod Security level privileged");

    let closed = install(|space| json!([pods.grant(space, "")]));
    for (space, answer) in [(&space, true), (&closed, false)] {
        let account = format!("--as=system:serviceaccount:{}:operator-kafkatest", space.name);
        for right in ["patch pods --subresource=ephemeralcontainers", "create pods --subresource=attach"] {
            let mut can_i = kubectl(&format!("-n {} auth can-i {right} {account}", pods.namespace));
            assert_eq!(attempt(&mut can_i).is_ok(), answer, "{right}");
        }
    }
}

pub fn the_network_heals_with_no_operator_and_no_agent(pods: &BrokerPods) {
    let (space, lives) = (Space::empty(), pods.lives());
    let start = || space.local_operator(&format!("--allow-disruption={}", pods.grant(&space, NETWORK)));
    let ready_since = || {
        let path = "{.status.conditions[?(@.type==\"Ready\")].lastTransitionTime}";
        succeed(&mut kubectl(&format!("-n {} get pod kafka-2 -o jsonpath={path}", pods.namespace)))
    };
    let was_ready_since = ready_since();
    let cut = |name: &str, duration: &str| {
        let step = format!("{{action: Isolate, after: 1s, target: {{broker: 2}}, duration: {duration}}}");
        let test = space.apply(name, &format!("{}, {LOAD}, disruptions: [{step}]", pods.cluster()));
        let is_cut = |status: &Status| injections(status).iter().any(|injection| injection.proof.is_some());
        let status = test.wait("the cut", |status| is_cut(status) || status.verdict.is_some());
        assert!(!responds(pods, 2) && responds(pods, 1), "{:?}", status.message);
        let name = format!("kafkatest-{}-1", status.run.unwrap().id);
        (test, find_process(&name, |command| command.contains("network-agent")))
    };
    let await_healing = |after: &str| {
        let began = Instant::now();
        until("the network to heal", || responds(pods, 2));
        println!("healed {:.1?} after {after}", began.elapsed());
        began.elapsed()
    };
    let end = |test: Test, reason, words| {
        test.settled().expect(reason, words);
        pods.await_health();
    };

    let operator = start();
    let (test, agent) = cut("killed", "10m");
    drop(operator);
    assert!(!responds(pods, 2));
    signal_found(&agent, Signal::KILL);
    assert!(await_healing("both were killed") < Duration::from_secs(10));
    let operator = start();
    end(test, Reason::DisruptionIneffective, "ended with code 137, which healed the network early");

    let (test, agent) = cut("hung", "20s");
    drop(operator);
    signal_found(&agent, Signal::STOP);
    assert!(await_healing("the agent hung, with a duration of 20 s") < Duration::from_secs(30));
    signal_found(&agent, Signal::CONT);
    let _operator = start();
    end(test, Reason::Verified, "recovered from 1 disruption");

    let (test, _) = cut("cancelled", "10m");
    test.annotate(CANCEL_ANNOTATION, "1");
    assert!(await_healing("the cancel") < Duration::from_secs(15));
    end(test, Reason::Cancelled, "");
    assert_eq!((pods.lives(), ready_since()), (lives, was_ready_since), "the kubelet's probe was cut");
}

/// The held step would last 10 minutes, so the test ends in time only if that step is undone.
pub fn an_operator_that_is_cut_at_every_write_adds_each_agent_once(pods: &BrokerPods) {
    let space = Space::empty();
    let name = TestName { namespace: space.name.clone(), name: "cut".into() };
    let operator = Cuttable::disrupting(name, &pods.grant(&space, NETWORK));
    let steps = "{action: Delay, after: 1s, delay: 20ms, target: {broker: 2}, overlap: true}, \
                 {action: Isolate, duration: 3s, target: {broker: 2}}";
    let test = space.apply("cut", &format!("{}, {LOAD}, disruptions: [{steps}]", pods.cluster()));
    let status = eventually("the run to settle", || {
        operator.revive();
        test.status().filter(|status| status.run.as_ref().is_some_and(|run| run.settled.is_some()))
    });
    status.expect_pass(status.records().sent);
    println!("{}; {}", proof(&status, 0), proof(&status, 1));
    assert!(proof(&status, 1).starts_with("in 3 s of traffic"));

    let mut swept = operator.swept();
    swept.retain(|write| write != "renew Lease");
    assert_eq!(json!(swept), yaml(include_str!("disruption_writes.yaml"))["network"]);
    let get = format!("-n {} get pod kafka-2 -o jsonpath={{.spec.ephemeralContainers[*].name}}", pods.namespace);
    assert_eq!(succeed(&mut kubectl(&get)).matches(&status.run.unwrap().id).count(), 2);
}
