//! Leaders that die, upgrades, and namespaces that are deleted.

use kafkatest::api::FINISH_ANNOTATION;
use rustix::process::Signal;

use crate::support::{
    Expect, attempt,
    concurrency::heavy,
    short_or_full,
    space::{Space, kubectl, signal_process},
    succeed, until,
};

const TRICKLE: &str = "load: {rate: 2, duration: 20m}, topic: {partitions: 1, replicationFactor: 1}, pod: {resources: {requests: {cpu: 10m}}}";

#[test]
fn a_killed_leader_and_an_upgrade_lose_and_repeat_none_of_many_running_tests() {
    let _permit = heavy();
    let space = Space::new("replicas=2");
    let third = short_or_full(2, 7);
    let tests: Vec<_> = (0..3 * third).map(|number| space.apply(&format!("test-{number}"), TRICKLE)).collect();
    let before: Vec<_> = tests.iter().map(|test| test.producing().run.unwrap().id).collect();
    let leader = || succeed(&mut space.kubectl("get lease kafkatest -o jsonpath={.spec.holderIdentity}"));
    let await_successor = |old: String| until("a new leader", || ![&old, ""].contains(&leader().as_str()));

    let first = leader();
    let pod = first.split_once('_').unwrap().0;
    signal_process(&format!("HOSTNAME={pod}"), "\0operator\0", Signal::KILL);
    tests[..third].iter().for_each(|test| test.annotate(FINISH_ANNOTATION, "1"));
    await_successor(first);

    let second = leader();
    tests[third..2 * third].iter().for_each(|test| test.annotate(FINISH_ANNOTATION, "1"));
    succeed(
        &mut space.helm("upgrade kafkatest charts/kafkatest --reuse-values --set podAnnotations.version=two --wait"),
    );
    await_successor(second);

    tests[2 * third..].iter().for_each(|test| test.annotate(FINISH_ANNOTATION, "1"));
    for (test, id) in tests.iter().zip(before) {
        let status = test.settled();
        assert_eq!(
            (status.expect_pass(status.records().sent).history.len(), &status.run.as_ref().unwrap().id),
            (1, &id)
        );
    }
    assert_eq!(space.pods_ever_made(), tests.len());
}

#[test]
fn a_namespace_with_running_tests_can_be_deleted_with_or_without_an_operator() {
    let (home, spaces) = (Space::empty(), [Space::empty(), Space::empty()]);
    succeed(&mut home.helm_install(&format!(
        "crd.install=false,replicas=1,watchNamespaces={{{},{}}}",
        spaces[0].name, spaces[1].name
    )));
    let running = spaces.each_ref().map(|space| space.apply("test", TRICKLE));
    let topics = running.map(|test| test.producing().run.unwrap().topic.unwrap());
    let delete = |space: &Space| {
        succeed(&mut kubectl(&format!("delete namespace {} --wait=false", space.name)));
        until("the namespace to go", || attempt(&mut kubectl(&format!("get namespace {}", space.name))).is_err());
    };
    delete(&spaces[0]);
    succeed(&mut home.helm("uninstall kafkatest --wait"));
    delete(&spaces[1]);
    until("their topics to go", || {
        !crate::support::kafka::Kafka::shared().topics().iter().any(|topic| topics.contains(topic))
    });
}
