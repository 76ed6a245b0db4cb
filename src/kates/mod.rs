//! Kates' scenario, resilience and disruption files become KafkaTests. Pure. Nothing is dropped without a note.

mod chaos;
mod fields;
mod gates;
#[cfg(test)]
mod tests;
mod workload;

use anyhow::{Context, ensure};
use fields::Fields;
use serde_json::{Value, json};

use crate::plan::{Plan, names};

pub struct Imported {
    pub name: String,
    pub spec: Value,
    /// What was left out, or means something else here.
    pub notes: Vec<String>,
}

/// `name` is for a test that has none.
pub fn import(documents: Vec<Value>, name: &str, servers: &str) -> anyhow::Result<Vec<Imported>> {
    let mut all = Vec::<Imported>::new();
    for document in documents.into_iter().filter(|document| !document.is_null()) {
        let (mut top, mut notes) = (Fields::new(String::new(), document)?, Vec::new());
        ensure!(!top.has("apiVersion"), "this is a Kubernetes manifest, and not a Kates file");
        let entries = match top.has("scenarios") {
            true => {
                let entries = top.parts("scenarios")?;
                top.close(&mut notes);
                entries
            }
            false => vec![top],
        };
        for entry in entries {
            let mut test = Imported {
                name: String::new(),
                spec: json!({"cluster": {"bootstrapServers": servers}}),
                notes: std::mem::take(&mut notes),
            };
            test.read(entry).with_context(|| format!("scenario {} {:?}", all.len() + 1, test.name))?;
            let label =
                [&test.name, name, "imported"].map(slug).into_iter().find(|it| !it.is_empty()).unwrap_or_default();
            if test.name.contains(|c: char| !c.is_ascii()) {
                test.notes.push(format!("name: {} becomes {label}, since a resource's name is plain ASCII", test.name));
            }
            let numbered = (1..).map(|number| if number == 1 { label.clone() } else { format!("{label}-{number}") });
            test.name =
                numbered.into_iter().find(|name| all.iter().all(|other| other.name != *name)).unwrap_or_default();
            all.push(test);
        }
    }
    ensure!(!all.is_empty(), "holds no scenario");
    Ok(all)
}

impl Imported {
    fn read(&mut self, mut entry: Fields) -> anyhow::Result<()> {
        self.name = entry.text(&["name"])?.unwrap_or_default();
        let steps = self.read_chaos(&mut entry)?;
        let (is_plan, mut gates) =
            (entry.has("testType") || !steps.is_empty() && !entry.has("testRequest"), Vec::new());
        let mut request = entry;
        for wrapper in ["testRequest", "scenario"] {
            if request.has(wrapper) {
                let mut inner = request.part(&[wrapper])?;
                self.name = inner.text(&["name"])?.filter(|_| self.name.is_empty()).unwrap_or(self.name.clone());
                gates.push(request.part(&["validate", "sla"])?);
                std::mem::replace(&mut request, inner).close(&mut self.notes);
            }
        }
        let is_disrupted = !steps.is_empty();
        if is_disrupted {
            self.spec["disruptions"] = json!(steps);
        }
        let kind = request.word(if is_plan { "testType" } else { "type" })?.or(is_plan.then(|| "LOAD".to_owned()));
        let records = self.read_workload(kind, &mut request, is_disrupted)?;
        gates.extend([request.part(&["validate"])?, request.part(&["sla"])?]);
        gates.into_iter().try_for_each(|gates| self.read_gates(gates, records))?;
        request.close(&mut self.notes);
        let plan = Plan::new(&self.spec).context("it would make a KafkaTest that cannot run")?;
        if plan.trials().is_some() {
            self.note(format!(
                "its trials may write up to {}; load.maxBytes lowers that",
                bytesize::ByteSize(plan.load.ceiling_bytes)
            ));
        }
        Ok(())
    }

    /// Sets a field of the spec, by a path with slashes, if there is a value.
    fn set(&mut self, path: &str, value: Option<impl serde::Serialize>) {
        if let Some(value) = value {
            *path.split('/').fold(&mut self.spec, |field, name| &mut field[name]) = json!(value);
        }
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

fn slug(name: &str) -> String {
    names::label(name, 50).split('-').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

fn span(millis: f64) -> String {
    crate::api::HumanDuration(std::time::Duration::from_micros((millis * 1e3).round() as u64)).to_string()
}
