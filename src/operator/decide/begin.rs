//! A new run. Its names are chosen and recorded before anything is made under them.

use super::Step;
use crate::{
    api::{Figures, Phase, Reason, Run, events::digest},
    operator::job,
    plan::names,
};

impl Step<'_> {
    pub(super) fn begin(&mut self, spec_hash: String) {
        let (test, number) = (&self.observed.test, self.run.number + 1);
        let id =
            digest(&format!("{} {number} {spec_hash} {}", test.metadata.uid.as_deref().unwrap_or_default(), self.now));
        self.run = Run { number, id, spec_hash: Some(spec_hash), created_at: Some(self.now), ..Run::default() };
        let plan = match self.plan() {
            Ok(plan) => plan,
            Err(invalid) => {
                self.run.settled = Some(true);
                return self.conclude(&Reason::InvalidSpec.because(invalid.0).into(), self.now);
            }
        };
        let job = job::name(test, number);
        let run = names::name_run(std::mem::take(&mut self.run), &plan, test.name(), self.now);
        self.run = Run { report: Some(format!("{job}-report")), job: Some(job), ..run };
        self.decision.status.figures = Figures::default();
        self.decision.status.show_unfinished(
            Phase::Pending,
            &Reason::Starting.because("starting the runner"),
            self.now,
        );
    }
}
