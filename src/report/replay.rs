//! The steps of a random schedule, as YAML that replays them.

use serde_json::Value;

use super::facts;
use crate::api::{Report, Verdict, text};

pub const TITLE: &str = "To replay these steps, replace disruptionOptions.random with";

/// The field `disruptions`, indented as in a manifest, with a line for each step.
/// `None` unless the run had a random schedule and did not pass.
pub fn yaml(report: &Report) -> Option<String> {
    if report.run.random_seed.is_none() || report.verdict == Verdict::Passed {
        return None;
    }
    let plan = facts::plan(report)?;
    let steps = plan["disruptions"].as_array()?;
    steps.iter().try_fold("  disruptions:\n".to_owned(), |yaml, step| Some(yaml + "    - " + &line(step)? + "\n"))
}

fn line(step: &Value) -> Option<String> {
    let mut step = step.clone();
    step.as_object_mut()?.retain(|field, value| field != "repeat" || *value != 1);
    Some(text::line(&serde_saphyr::to_string(&serde_saphyr::FlowMap(step)).ok()?, 1_000))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        plan::{Plan, tests::spec},
        report::terminal,
    };

    const SANDBOX: &str = "cluster: {sandbox: {controllers: 3}}";

    /// Of a run that was killed, so its report has only the spec, which leaves the seed to the run's id.
    fn report(seed: u32, verdict: Verdict) -> Report {
        let spec = spec(&format!("{SANDBOX}\ndisruptionOptions: {{random: {{duration: 5m}}}}"));
        let run = json!({"id": format!("{seed:016x}"), "randomSeed": seed});
        let report =
            json!({"test": "t", "run": run, "verdict": verdict, "reason": "DataLoss", "message": "", "spec": spec});
        serde_json::from_value(report).unwrap()
    }

    #[test]
    fn the_printed_steps_give_the_same_plan() {
        for seed in 0..20 {
            let text = terminal::summary(&report(seed, Verdict::Failed));
            let (_, printed) = text.split_once(&format!("{TITLE}:\n")).unwrap();
            let replayed = Plan::new(&serde_saphyr::from_str(&format!("  {SANDBOX}{printed}")).unwrap()).unwrap();
            let random = spec(&format!("{SANDBOX}\ndisruptionOptions: {{random: {{duration: 5m, seed: {seed}}}}}"));
            let original = Plan { random_schedule: None, ..Plan::new(&random).unwrap() };
            assert_eq!(format!("{replayed:?}"), format!("{original:?}"), "{printed}");
        }
        assert_eq!(yaml(&report(1, Verdict::Passed)), None);
    }
}
