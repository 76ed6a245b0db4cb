use serde_json::json;

use super::*;

const HOSTILE: &str = "=1+1 <script>alert(1)</script> | [a](http://b) @all ]]> \u{1b}[31m\u{9b}\n# \"'";

/// A failed run with `words` in every field that can hold text from a user or a broker.
fn report(reason: &str, words: &str) -> Report {
    let loss = json!({"invariant": "DataLoss", "partition": 2, "offsets": "10-19", "count": 10, "expected": "all", "actual": words});
    let slow = json!({"invariant": "AckLatencyTooHigh", "threshold": "thresholds.maxAckLatency.p99", "expected": "1ms", "actual": "2ms"});
    let thresholds =
        json!({"maxAckLatency": {"p50": "1ms", "p99": "1ms"}, "maxLost": if reason == "DataLoss" { 9 } else { 10 }});
    serde_json::from_value(json!({
        "test": words, "verdict": "Failed", "reason": reason, "message": words, "bottleneck": words,
        "thresholds": [{"threshold": words, "of": words, "unit": "Records", "limit": 1, "result": "Met"}],
        "cluster": {"version": words},
        "run": {"rerun": words, "labels": {words: words}, "topic": words, "bootstrapServers": "k:1"},
        "records": {"acked": 100, "verified": 90, "lost": 10},
        "timeline": {"entries": [{"number": 1, "during": {}, "events": [{"kind": "Note", "at": "2027-01-08T09:20:32Z", "message": words}]}]},
        "stages": [{"name": words, "seconds": 1.0, "distress": words}],
        "violations": if reason == "DataLoss" { json!([loss]) } else { json!([loss, slow]) },
        "details": {
            "plan": {"thresholds": thresholds, "name": words}, "isSpeedDecided": reason != "DataLoss",
            "beganAt": "2027-01-08T09:20:32Z", "sampleSeconds": 1.0, "series": [{"acked": 1, "bands": [[20, 1]]}],
        },
    }))
    .unwrap()
}

#[test]
fn markup_formulas_and_escapes_stay_text_in_every_format() {
    let shown = |format: Format| format.render(&[report("DataLoss", HOSTILE)]).unwrap();
    for format in [Format::Text, Format::Yaml, Format::Junit, Format::Markdown, Format::Csv, Format::Html, Format::Json]
    {
        let text = shown(format);
        assert!(
            text.contains("alert") && !text.contains(|c: char| c.is_control() && c != '\n'),
            "{format:?}: {text:?}"
        );
    }
    assert!(!shown(Format::Html).contains("<script") && !shown(Format::Junit).contains("<script"));
    let prose = shown(Format::Markdown).lines().filter(|line| !line.starts_with("    ")).collect::<Vec<_>>().join("\n");
    assert!(
        [" <script", "[a](", "@all", "http://", "> | ", "\n# "].iter().all(|live| !prose.contains(live)),
        "{prose}"
    );
    let cells: Vec<_> =
        ::csv::Reader::from_reader(shown(Format::Csv).as_bytes()).into_records().map(Result::unwrap).collect();
    assert!(cells.iter().flatten().all(|cell| !cell.starts_with('=')) && cells[1][3].starts_with("'=1+1"));
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&shown(Format::Json)).unwrap()["status"]["stages"][0]["name"],
        HOSTILE
    );
}

#[test]
fn a_note_shows_in_every_format_and_a_long_timeline_says_what_it_leaves_out() {
    let event = |kind, minute: usize, message| json!({"kind": kind, "at": format!("2027-01-08T09:{minute:02}:32Z"), "message": message});
    let entry = |minute| {
        let event =
            if minute == 40 { event("Note", 40, "upgraded\u{ffff}") } else { event("IsrShrank", minute, "left") };
        json!({"number": minute, "events": [event], "before": {"recordsPerSecond": 765}, "during": {"recordsPerSecond": 432}})
    };
    let mut report = report("DataLoss", "lost");
    let timeline = json!({"entries": (1..=40).map(entry).collect::<Vec<_>>(), "omitted": {"IsrShrank": 1_234}});
    report.outcome.figures.timeline = serde_json::from_value(timeline).unwrap();
    let shown = |format: Format| format.render(std::slice::from_ref(&report)).unwrap();
    for &format in <Format as clap::ValueEnum>::value_variants() {
        assert!(["upgraded", "09:40:32", "432"].iter().all(|part| shown(format).contains(part)), "{format:?}");
    }
    for format in [Format::Text, Format::Markdown, Format::Junit] {
        let text = shown(format);
        assert!(
            text.contains("765 → 432 → -") && text.contains("21 of 40 entries") && !text.contains("09:21:32"),
            "{text}"
        );
    }
    assert!([Format::Text, Format::Html].map(shown).iter().all(|text| text.contains("1,234 IsrShrank")));
    // XML has no way to write this character.
    assert!(!shown(Format::Junit).contains('\u{ffff}'));
}

#[test]
fn junit_passes_only_what_was_decided() {
    let outcomes = |reason| {
        let read =
            quick_junit::Report::deserialize_from_str(&Format::Junit.render(&[report(reason, "words")]).unwrap())
                .unwrap();
        let of = |name: &str| {
            let case = read.test_suites[0].test_cases.iter().find(|case| case.name.as_str() == name).unwrap();
            format!("{:?}", case.status).split(' ').next().unwrap().to_owned()
        };
        ["verdict", "no DataLoss", "no Duplicates", "thresholds.maxAckLatency.p50", "thresholds.maxAckLatency.p99"]
            .map(of)
    };
    assert_eq!(outcomes("DataLoss"), ["NonSuccess", "NonSuccess", "Success", "Skipped", "Skipped"]);
    assert_eq!(outcomes("AckLatencyTooHigh"), ["NonSuccess", "Success", "Success", "Success", "NonSuccess"]);
}

#[test]
fn a_violation_has_a_command_that_a_shell_reads_as_meant() {
    let text = Format::Text.render(&[report("DataLoss", "it's $(x)")]).unwrap();
    assert!(text.contains(r"--topic 'it'\''s $(x)' --partition 2 --offset 8 "), "{text}");
}

#[test]
fn junit_passes_the_regression_gate_only_if_it_had_a_baseline() {
    let is_passed = |has_baseline: bool| {
        let mut report = report("AckLatencyTooHigh", "within the baseline");
        report.spec = Some(json!({"thresholds": {"regression": {}}}));
        report.outcome.figures.details.as_mut().unwrap().has_baseline = has_baseline;
        let read = quick_junit::Report::deserialize_from_str(&Format::Junit.render(&[report]).unwrap()).unwrap();
        let cases = &read.test_suites[0].test_cases;
        let gate = cases.iter().find(|case| case.name.as_str() == "thresholds.regression").unwrap();
        matches!(gate.status, quick_junit::TestCaseStatus::Success { .. })
    };
    assert!(is_passed(true));
    assert!(!is_passed(false));
}

#[test]
fn a_run_whose_audit_did_not_finish_does_not_claim_that_nothing_was_lost() {
    let with_verified = |verified: u64| {
        let mut report = report("Interrupted", "stopped");
        let records = json!({"sent": 100, "acked": 100, "verified": verified});
        report.outcome.figures.records = serde_json::from_value(records).unwrap();
        report.outcome.figures.violations.clear();
        report
    };
    let claims = |verified| {
        let report = with_verified(verified);
        let shows =
            |(format, words): (Format, &str)| format.render(std::slice::from_ref(&report)).unwrap().contains(words);
        let in_formats = [
            (Format::Text, "0 lost"),
            (Format::Markdown, "0 lost"),
            (Format::Junit, "0 lost"),
            (Format::Html, ">lost<"),
            (Format::Json, "\"lost\""),
            (Format::Yaml, "lost:"),
            (Format::Csv, &format!(",100,{verified},0,")),
        ];
        let assessment = crate::judge::compare::assess(&report.past(), &[], None, Default::default());
        let trend = comparison::trend(&[comparison::NamedRun {
            name: String::new(),
            assessment,
            settings: Default::default(),
        }]);
        in_formats.map(shows).into_iter().chain([trend.rows[0][4] == "0"]).collect::<Vec<_>>()
    };
    assert_eq!([claims(0), claims(40), claims(100)], [[false; 8], [false; 8], [true; 8]]);
    let text = |verified| Format::Text.render(&[with_verified(verified)]).unwrap();
    assert!(text(0).contains("100 acknowledged, none audited") && text(40).contains("40 verified, 60 not audited"));
}

#[test]
fn every_format_with_room_names_the_release_and_each_threshold() {
    let mut report = report("AckLatencyTooHigh", "slow");
    let labels = [("team".to_owned(), "payments".to_owned())].into();
    report.run = report.run.of_release(&json!({"rerun": "v2.10"}), &labels);
    let figures = &mut report.outcome.figures;
    figures.cluster = serde_json::from_value(json!({"version": "metadata.version 4.1-IV1"})).unwrap();
    let met = json!({"threshold": "thresholds.maxAckLatency.p50", "unit": "Milliseconds", "limit": 1, "measured": 0.75, "result": "Met"});
    figures.thresholds = vec![serde_json::from_value(met).unwrap()];
    for format in [Format::Text, Format::Markdown, Format::Html, Format::Junit, Format::Json, Format::Yaml] {
        let text = format.render(std::slice::from_ref(&report)).unwrap();
        for expected in ["v2.10", "payments", "metadata.version 4.1-IV1", "0.75"] {
            assert!(text.contains(expected), "{format:?} lacks {expected}");
        }
    }
    let junit = Format::Junit.render(&[report]).unwrap();
    assert!(junit.contains(r#"<property name="rerun" value="v2.10"/>"#), "{junit}");
    assert!(junit.contains("thresholds.maxAckLatency.p50: at most 1 ms, measured 0.75 ms, met"), "{junit}");
}

#[test]
fn html_names_the_missed_threshold_and_labels_even_a_brief_disruption() {
    let mut report = report("AckLatencyTooHigh", "slow");
    let crash = json!({"action": "Crash", "victims": [{"broker": 2}], "atSeconds": 0.5, "seconds": 0.001, "produceStallMs": 60871.41});
    report.outcome.figures.disruptions = vec![serde_json::from_value(crash).unwrap()];
    let page = Format::Html.render(&[report]).unwrap();
    assert!(page.contains("<code>thresholds.maxAckLatency.p99</code>") && !page.contains("maxLatencyDuring"));
    assert!(page.contains(">1. Crash of broker 2</span>") && page.contains("60.9 s"));
}

#[test]
fn html_numbers_many_disruptions_in_rows_so_that_no_number_hides_another() {
    let mut report = report("AckLatencyTooHigh", "slow");
    let crash = |at: f64| serde_json::from_value(json!({"action": "Crash", "atSeconds": at, "seconds": 0.0})).unwrap();
    report.outcome.figures.disruptions = [0.1, 0.11, 0.3, 0.4, 0.5, 0.6, 0.7].map(crash).into();
    let page = Format::Html.render(&[report]).unwrap();
    let row_of = |number| page.split("class=\"lane\"").position(|row| row.contains(&format!(">{number}</span>")));
    assert!(row_of(1).is_some() && row_of(1) == row_of(7) && row_of(2).is_some() && row_of(2) != row_of(1));
}

#[test]
fn html_draws_thresholds_and_gives_clock_times() {
    let mut report = report("AckLatencyTooHigh", "slow");
    report.run.started_at = "2027-01-08T09:20:30Z".parse().ok();
    let crash = json!({"action": "Crash", "atSeconds": 0.25, "seconds": 0.25});
    report.outcome.figures.disruptions = vec![serde_json::from_value(crash).unwrap()];
    let details = report.outcome.figures.details.as_mut().unwrap();
    details.began_at = "2027-01-08T09:20:32.5Z".parse().ok();
    details.plan["thresholds"]["minThroughput"] = json!(3);
    details.plan["disruptions"] = json!([{"thresholds": {"maxLatencyDuring": {"p99": "10ms"}}}]);
    let page = Format::Html.render(&[report]).unwrap();
    for expected in [
        "started 2027-01-08 09:20:30 UTC",
        r#"style="left:50%">09:20:33<"#,
        r#"x1="0" x2="100" y1="0" y2="0"><title>the load's mean must reach 3<"#,
        r#"x1="0" x2="100" y1="100" y2="100"><title>ack p99 limit 1 ms<"#,
        r#"x1="25" x2="50" y1="0" y2="0"><title>ack p99 limit 10 ms during a disruption<"#,
    ] {
        assert!(page.contains(expected), "{expected}");
    }
}

#[test]
fn text_shows_unsent_records_the_topic_read_and_a_min_isr_that_cannot_be_met() {
    let mut report = report("DataLoss", "lost");
    let figures = &mut report.outcome.figures;
    figures.throughput.get_or_insert_default().unsent_records = Some(1_120);
    figures.replication =
        serde_json::from_value(json!({"factor": 2, "minInSyncReplicas": 3, "replicasRead": 2})).unwrap();
    figures.details.as_mut().unwrap().plan = json!({"readFrom": {"topic": "standby.orders"}});
    let facts = super::facts::all(&report);
    let fact = |label| &facts.iter().find(|fact| fact.0 == label).unwrap().1;
    assert_eq!(fact("not sent"), "1,120 records still due when the load ended");
    assert_eq!(fact("read from"), "standby.orders");
    assert!(fact("replicas").contains("min ISR 3 (above the replication factor)"));
}

#[test]
fn every_format_has_a_sandboxs_version_settings_and_caveat_and_no_address_once_it_is_gone() {
    let mut report = report("DataLoss", "lost");
    let facts = json!({
        "version": "3.9.1", "caveat": "not fast", "config": {"set.by.test": "1"}, "features": {"a.feature": "2"},
        "adjustments": {"set.by.sandbox": "3"}, "logs": "saved/logs",
    });
    report.outcome.figures.sandbox = serde_json::from_value(facts).unwrap();
    report.run.bootstrap_servers = Some(String::new());
    for format in <Format as clap::ValueEnum>::value_variants() {
        let text = format.render(std::slice::from_ref(&report)).unwrap().replace('\\', "");
        for words in ["3.9.1", "not fast", "set.by.test", "a.feature", "set.by.sandbox", "saved/logs"] {
            assert!(text.contains(words), "{format:?} lacks {words}");
        }
        assert!(!text.contains("kafka-console-consumer"), "{format:?}");
    }
}
