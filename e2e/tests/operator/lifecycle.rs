//! Edits, annotations and operators that die.

use kafkatest::api::{COMMAND_ANNOTATION, Command, FINISH_ANNOTATION, Reason, Status, Verdict};

use crate::support::{
    BRIEF, ENDLESS, Expect, attempt,
    kafka::{Kafka, header_field},
    space::Space,
    succeed, until,
};

#[test]
fn an_operator_that_is_killed_mid_run_goes_on_with_the_same_job() {
    let space = Space::empty();
    let operator = space.local_operator("");
    let test = space.apply("test", ENDLESS);
    let before = test.producing();
    drop(operator);
    let _operator = space.local_operator("");
    test.wait("more progress", |status| status.records().acked > before.records().acked);
    test.annotate(FINISH_ANNOTATION, &before.run.as_ref().unwrap().id);
    let status = test.settled();
    status.expect_pass(status.records().sent);
    assert_eq!((status.run.unwrap().job_uid, space.pods_ever_made()), (before.run.unwrap().job_uid, 1));
}

#[test]
fn a_run_that_finishes_while_the_operator_is_down_gets_its_verdict() {
    let space = Space::empty();
    let operator = space.local_operator("");
    let kafka = Kafka::shared();
    let topic = kafka.plain_topic(1, &[]);
    let test = space.apply("test", &format!("topic: {{name: {topic}}}, {ENDLESS}"));
    until("the pod", || !space.runner_pods().is_empty());
    drop(operator);
    // The test ends the load in the operator's place, so the run cannot end before the operator is down.
    until("records", || kafka.ends(&topic)[0] > 0);
    let finish = format!("{COMMAND_ANNOTATION}={}", Command::Finish.to_text());
    succeed(space.kubectl("annotate --overwrite pods -l kafkatest.dev/run-id").arg(finish));
    until("the pod to end", || space.runner_pods()[0].status.as_ref().unwrap().phase.as_deref() == Some("Succeeded"));
    assert_eq!(test.status().unwrap().verdict, None);
    // However short the reaper's patience, a real verdict comes first.
    let _operator =
        space.local_operator("--reaper-interval=1ms --reaper-start-timeout=1ms --reaper-silence-timeout=1ms");
    test.settled().expect_pass(kafka.ends(&topic)[0] as u64);
    assert_eq!(space.pods_ever_made(), 1);
}

#[test]
fn after_an_edit_the_old_runs_last_record_precedes_the_new_runs_first() {
    let (space, kafka) = (Space::new(""), Kafka::shared());
    let topic = kafka.plain_topic(1, &[]);
    let test = space.apply("test", &format!("topic: {{name: {topic}}}, {ENDLESS}"));
    let old = test.producing();
    let status = space.apply("test", &format!("topic: {{name: {topic}}}, load: {{records: 400, rate: 200}}")).settled();
    status.expect_pass(400);
    let history: Vec<_> = status.history.iter().map(|past| (past.number, past.verdict, past.reason)).collect();
    assert_eq!(history, [(2, Verdict::Passed, Reason::Verified), (1, Verdict::Inconclusive, Reason::Cancelled)]);

    let mut authors: Vec<_> = kafka
        .read(&topic)
        .iter()
        .map(|record| hex::encode(Vec::from_iter(header_field(record, 4..12).into_iter().rev())))
        .collect();
    authors.dedup();
    assert_eq!(authors, [&old, &status].map(|status| status.run.as_ref().unwrap().id.clone()));
    assert_eq!(kafka.holds(&old), (true, false));
}

#[test]
fn progress_is_written_at_most_once_in_three_seconds() {
    let space = Space::new("");
    let test = space.apply("test", ENDLESS);
    let mut seen = vec![test.producing()];
    // A write during a stall of the machine shows no new records, so it does not count as one of the three.
    let has_progress = |pair: &&[Status]| pair[1].records().acked > pair[0].records().acked;
    until("three writes with progress", || {
        seen.extend(test.status().filter(|status| Some(status) != seen.last()));
        seen.windows(2).filter(has_progress).count() == 3
    });
    for pair in seen.windows(2) {
        let [earlier, later] = [0, 1].map(|index| pair[index].run.as_ref().unwrap().last_event_at.unwrap());
        assert!(later.duration_since(earlier).as_secs() >= 3 && pair[1].records().acked >= pair[0].records().acked);
    }
}

#[test]
fn a_run_whose_report_a_quota_refuses_still_gets_its_verdict() {
    let space = Space::new("");
    succeed(&mut space.kubectl("create quota none --hard=count/configmaps=0"));
    until("the quota", || attempt(&mut space.kubectl("create configmap probe --dry-run=server")).is_err());
    let status = space.apply("test", BRIEF).settled();
    status.expect_pass(600).expect(Reason::Verified, "the report was not stored");
}
