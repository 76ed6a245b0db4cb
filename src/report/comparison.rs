//! Runs side by side, and a test's trend.

use super::tables::{Table, ms};
use crate::{
    api::{PastRun, text::count},
    judge::compare::{Assessment, MEASURES, Rating},
};

fn shown(measure: usize, value: Option<f64>) -> String {
    if measure == 0 { value.map_or("-".into(), |it| count(it.round() as u64)) } else { ms(value) }
}

fn value(assessment: &Assessment, measure: usize) -> String {
    let standing = &assessment.measures[measure];
    let place = match standing.rating {
        Some(Rating::Worse) => "worse: ",
        Some(Rating::Better) => "better: ",
        _ => "",
    };
    format!("{place}{}", shown(measure, standing.value))
}

fn band(assessment: &Assessment, measure: usize) -> String {
    let band = assessment.measures[measure].band;
    band.map_or("-".into(), |(low, high)| format!("{} to {}", shown(measure, Some(low)), shown(measure, Some(high))))
}

fn lost(run: &PastRun) -> String {
    run.records.map_or("-".into(), |it| count(it.lost))
}

const STALL: &str = "worst write stall, ms";

fn has_strikes(runs: &[(String, Assessment)]) -> bool {
    runs.iter().any(|(_, it)| it.run.produce_stall_ms.is_some())
}

fn change(from: Option<f64>, to: Option<f64>) -> String {
    let both = from.filter(|&it| it > 0.0).zip(to);
    both.map_or("-".into(), |(from, to)| format!("{:+.1}%", (to / from - 1.0) * 100.0))
}

/// What the table cannot say.
pub fn remarks(runs: &[(String, Assessment)]) -> Vec<String> {
    let Some((name, last)) = runs.last() else { return Vec::new() };
    let numbers: Vec<_> = last.band_runs.iter().map(u32::to_string).collect();
    let source = match numbers.is_empty() {
        true => format!("There is no noise band for {name}: that takes three earlier Passed runs of its workload."),
        false => format!("The noise band is that of {name}, from runs {}.", numbers.join(", ")),
    };
    let unlike: Vec<_> = runs
        .iter()
        .filter(|(_, it)| it.run.workload.is_some() && it.run.workload != last.run.workload)
        .map(|(name, _)| name.as_str())
        .collect();
    let unlike = (!unlike.is_empty()).then(|| format!("The workload was different in {}.", unlike.join(", ")));
    [source].into_iter().chain(unlike).collect()
}

/// A column for each. The change is from the first to the last.
pub fn side_by_side(runs: &[(String, Assessment)]) -> Table {
    let (first, last) = (&runs[0].1, &runs[runs.len() - 1].1);
    let row = |name: &str, cell: &dyn Fn(&Assessment) -> String, rest: [String; 2]| {
        [name.to_owned()].into_iter().chain(runs.iter().map(|(_, it)| cell(it))).chain(rest).collect()
    };
    let measures = MEASURES.iter().enumerate().map(|(index, (name, _))| {
        let change = change(first.measures[index].value, last.measures[index].value);
        row(name, &|it| value(it, index), [change, band(last, index)])
    });
    let stall = has_strikes(runs).then(|| {
        let change = change(first.run.produce_stall_ms, last.run.produce_stall_ms);
        row(STALL, &|it| ms(it.run.produce_stall_ms), [change, "-".into()])
    });
    let verdicts = [
        row("verdict", &|it| it.run.verdict.to_string(), Default::default()),
        row("reason", &|it| it.run.reason.to_string(), Default::default()),
        row("lost", &|it| lost(&it.run), Default::default()),
    ];
    let header: Vec<_> =
        [""].into_iter().chain(runs.iter().map(|(name, _)| name.as_str())).chain(["change", "noise band"]).collect();
    Table::new("Comparison", &header, 1..header.len(), verdicts.into_iter().chain(measures).chain(stall))
}

/// A row for each, oldest first.
pub fn trend(runs: &[(String, Assessment)]) -> Table {
    let has_strikes = has_strikes(runs);
    let rows = runs.iter().map(|(_, it)| {
        let run = &it.run;
        let facts = [
            run.number.to_string(),
            format!("{:.0}", run.finished_at),
            run.verdict.to_string(),
            run.reason.to_string(),
            lost(run),
        ];
        let stall = has_strikes.then(|| ms(run.produce_stall_ms));
        facts.into_iter().chain((0..MEASURES.len()).map(|measure| value(it, measure))).chain(stall).collect()
    });
    let band = runs.last().filter(|(_, last)| !last.band_runs.is_empty()).map(|(_, last)| {
        ["", "noise band", "", "", ""]
            .map(String::from)
            .into_iter()
            .chain((0..MEASURES.len()).map(|measure| band(last, measure)))
            .chain(has_strikes.then(String::new))
            .collect()
    });
    let header: Vec<_> = ["run", "finished", "verdict", "reason", "lost"]
        .into_iter()
        .chain(MEASURES.map(|(name, _)| name))
        .chain(has_strikes.then_some(STALL))
        .collect();
    Table::new("Trend", &header, 4..header.len(), rows.chain(band))
}
