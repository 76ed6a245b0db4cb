//! Converts Kates' scenario, resilience and disruption files. Every setting is either converted or named in a note.

mod defaults;
mod disruptions;
mod fields;
mod imported;
mod phases;
mod settings;
#[cfg(test)]
mod tests;
mod thresholds;
mod workload;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use fields::Fields;
pub use imported::ImportedTest;
use serde_json::{Value, json};

use crate::plan::{Plan, names};

const MAX_NAME_LENGTH: usize = 50;

/// Returns one test for each scenario. A scenario that has no name gets `default_name`.
pub fn import(documents: Vec<Value>, default_name: &str, servers: &str) -> anyhow::Result<Vec<ImportedTest>> {
    let mut tests = Vec::new();
    for document in documents.into_iter().filter(|document| !document.is_null()) {
        let mut root = Fields::new(String::new(), document)?;
        ensure!(!root.has("apiVersion"), "this is a Kubernetes manifest, and not a Kates file");
        // Notes about the file as a whole go with its first test.
        let mut file_notes = Vec::new();
        let scenarios = if root.has("scenarios") {
            let scenarios = root.objects("scenarios")?;
            root.note_unread(&mut file_notes);
            scenarios
        } else {
            vec![root]
        };
        for scenario in scenarios {
            let spec = json!({"cluster": {"bootstrapServers": servers}});
            let mut test = ImportedTest { name: String::new(), spec, notes: std::mem::take(&mut file_notes) };
            convert(&mut test, scenario).with_context(|| format!("scenario {} {:?}", tests.len() + 1, test.name))?;
            assign_resource_name(&mut test, default_name, &tests);
            tests.push(test);
        }
    }
    ensure!(!tests.is_empty(), "contains no scenario");
    Ok(tests)
}

fn convert(test: &mut ImportedTest, mut scenario: Fields) -> anyhow::Result<()> {
    test.set_name_if_empty(scenario.text(&["name"])?);
    let disruptions = disruptions::read(test, &mut scenario)?;
    let is_disruption_plan = scenario.has("testType") || (!disruptions.is_empty() && !scenario.has("testRequest"));
    if !disruptions.is_empty() {
        test.set("disruptions", disruptions);
    }

    // The workload may be nested in either wrapper, and each level may have thresholds.
    let mut threshold_blocks = Vec::new();
    let mut request = scenario;
    for wrapper in ["testRequest", "scenario"] {
        if request.has(wrapper) {
            let mut inner = request.object(&[wrapper])?;
            test.set_name_if_empty(inner.text(&["name"])?);
            threshold_blocks.push(request.object(&["validate", "sla"])?);
            request.note_unread(&mut test.notes);
            request = inner;
        }
    }
    let kates_type = if is_disruption_plan {
        Some(request.constant("testType")?.unwrap_or("LOAD".to_owned()))
    } else {
        request.constant("type")?
    };
    let mut load = workload::read(test, kates_type, &mut request)?;
    disruptions::expand_every_partition(test);
    disruptions::drop_topic_name_if_leaders_move(test);
    threshold_blocks.push(request.object(&["validate"])?);
    threshold_blocks.push(request.object(&["sla"])?);
    for block in threshold_blocks {
        thresholds::read(test, block, &mut load)?;
    }
    workload::note_chosen_rate(test, &load);
    request.note_unread(&mut test.notes);

    let plan = Plan::new(&test.spec).context("the resulting KafkaTest is invalid")?;
    if plan.trials().is_some() {
        let ceiling = ByteSize(plan.load.ceiling_bytes);
        test.note(format!("the trials may write up to {ceiling}; set load.maxBytes to lower that"));
    }
    Ok(())
}

/// Turns the scenario's name into a valid resource name that no earlier test has.
fn assign_resource_name(test: &mut ImportedTest, default_name: &str, earlier: &[ImportedTest]) {
    let candidates = [&test.name, default_name, "imported"].map(slug);
    let base = candidates.into_iter().find(|name| !name.is_empty()).unwrap_or_default();
    if !test.name.is_ascii() {
        test.note(format!("name: {} becomes {base}, since a resource's name must be ASCII", test.name));
    }
    test.name.clone_from(&base);
    let mut number = 1;
    while earlier.iter().any(|other| other.name == test.name) {
        number += 1;
        test.name = format!("{base}-{number}");
    }
}

fn slug(name: &str) -> String {
    let label = names::label(name, MAX_NAME_LENGTH);
    label.split('-').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
