//! The calm between strikes: whose turn it is, when it comes, and whom the guard lets it hit.

use std::time::Duration;

use super::{
    Step,
    campaign::{Setting, Turn},
};
use crate::{
    api::{Action, Command, HumanDuration, Injection, MAX_INJECTIONS, Mark, Reason, text::counted},
    operator::{
        disrupt::{ProbeState, guard::Veto},
        observe::since,
    },
};

impl Step<'_> {
    pub(super) fn await_next(&mut self, setting: &Setting) -> Turn {
        let (Setting { plan, progress, .. }, now) = (setting, self.now);
        let strikes = self.campaign().strikes.clone();
        let (calm, last) = (2 * strikes.len(), strikes.last().map_or(0, |it| it.step));
        if progress.stretch < Some(calm) {
            self.command(Command::Mark(Mark { stretch: calm, step: last }));
            return Ok("the cluster has recovered".into());
        }
        let calm_for = since(Some(*self.campaign().calm_since.get_or_insert(now)), now);
        if plan.dry_run {
            return self.rehearse(setting, calm_for);
        }
        let Some(place) = setting.place_after(&strikes) else {
            let all = counted(strikes.len() as u64, "strike");
            return match calm_for < plan.steps[last].after {
                true => Ok("measuring after the last strike".into()),
                false => Err(Reason::Verified.because(format!("the cluster recovered from {all}"))),
            };
        };
        let Some(overdue) = calm_for.checked_sub(plan.steps[place.step].after) else {
            return Ok(format!("waiting before strike {}", strikes.len() + 1));
        };
        let strike = match setting.aim(place, &strikes) {
            Ok(strike) => strike,
            Err(veto) => return setting.vetoed(place, veto, overdue),
        };
        let title = strike.title();
        if progress.stretch == Some(calm + 1) {
            self.campaign().calm_since = None;
            self.campaign().strikes.push(Injection { aimed_at: Some(now), ..strike });
        } else {
            self.command(Command::Mark(Mark { stretch: calm + 1, step: place.step }));
        }
        Ok(format!("next: {title}"))
    }

    /// A dry run aims every strike at the cluster as it stands.
    fn rehearse(&mut self, setting: &Setting, waited: Duration) -> Turn {
        let mut listed = Vec::new();
        while let Some(place) = setting.place_after(&listed) {
            match setting.aim(place, &listed) {
                Ok(strike) => listed.push(strike),
                Err(veto) => {
                    return setting.vetoed(place, veto, waited).inspect_err(|_| self.campaign().strikes = listed);
                }
            }
        }
        let titles: Vec<_> = listed.iter().map(Injection::title).collect();
        self.campaign().strikes = listed;
        Err(Reason::DryRun.because(format!("no broker was touched; the guard allows {}", titles.join(", then "))))
    }
}

/// A step, and how many strikes it has made.
#[derive(Clone, Copy)]
struct Place {
    step: usize,
    done: usize,
}

impl Setting<'_> {
    /// `None` after the last step. A roll goes on while its brokers are not known.
    fn place_after(&self, strikes: &[Injection]) -> Option<Place> {
        let index = strikes.last().map_or(0, |it| it.step);
        let (step, done) = (&self.plan.steps[index], strikes.iter().filter(|it| it.step == index).count());
        let brokers = self.view.as_ref().map_or(MAX_INJECTIONS, |(guard, _)| guard.sighting.brokers.len());
        let each = if step.action == Action::Roll { brokers } else { 1 };
        match done == 0 || done < each * step.repeat as usize {
            true => Some(Place { step: index, done }),
            false => (index + 1 < self.plan.steps.len()).then_some(Place { step: index + 1, done: 0 }),
        }
    }

    fn aim(&self, place: Place, so_far: &[Injection]) -> Result<Injection, Veto> {
        let (guard, _) = self.view.as_ref().map_err(|why| Veto::ForNow(why.clone()))?;
        if so_far.len() >= MAX_INJECTIONS {
            return Err(Veto::Final(format!("it would pass the limit of {MAX_INJECTIONS} strikes")));
        }
        let (step, cluster) = (&self.plan.steps[place.step], self.progress.figures.cluster.as_ref());
        let victims = guard.aim(step, place.done, cluster.map_or("", |it| &it.id))?;
        Ok(Injection { step: place.step, action: step.action, victims, ..Injection::default() })
    }

    fn vetoed(&self, Place { step, .. }: Place, veto: Veto, waited: Duration) -> Turn {
        let fate = match veto {
            Veto::ForNow(why) => match expired_limit(waited, self.plan.patience, self.probe, self.probe_timeout) {
                None => return Ok(format!("waiting to strike: {why}")),
                Some(limit) => format!("waited {} and was refused: {why}", HumanDuration(limit)),
            },
            Veto::Final(why) => format!("was refused: {why}"),
        };
        Err(Reason::DisruptionRefused.because(format!("disruptions[{step}] {fate}")))
    }
}

/// The time limit that a wait for a healthy cluster has passed, if any.
///
/// `patience` is for the cluster, so the time that the probe's pod takes to start does not count against it.
fn expired_limit(
    waited: Duration,
    patience: Duration,
    probe: Option<ProbeState>,
    probe_timeout: Duration,
) -> Option<Duration> {
    let (counted, limit) = match probe {
        Some(ProbeState::NotReporting) => (waited, patience.max(probe_timeout)),
        Some(ProbeState::Reporting { age }) => (waited.min(age), patience),
        None => (waited, patience),
    };
    (counted >= limit).then_some(limit)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::{
        api::{Run, survey::ClusterSnapshot},
        operator::{disrupt::Scene, job},
    };

    /// With a patience of 10 s and a probe timeout of 300 s. The wait began at the epoch.
    fn expired_after(seconds: u64, container: Option<&Value>, sighting: Option<ClusterSnapshot>) -> Option<u64> {
        let pod = |state| {
            let container = json!({"name": job::CONTAINER, "image": "", "imageID": "", "ready": true, "restartCount": 0, "state": state});
            let labels = json!({"batch.kubernetes.io/job-name": "kafkatest-id-probe"});
            from_value(json!({"metadata": {"labels": labels}, "status": {"containerStatuses": [container]}})).unwrap()
        };
        let scene = Scene { helpers: container.into_iter().map(pod).collect(), sighting, ..Scene::default() };
        let waited = Duration::from_secs(seconds);
        let probe = scene.probe_state(&Run { id: "id".into(), ..Run::default() }, Timestamp::UNIX_EPOCH + waited);
        expired_limit(waited, Duration::from_secs(10), probe, Duration::from_secs(300)).map(|limit| limit.as_secs())
    }

    #[test]
    fn a_probe_that_has_not_reported_has_its_own_timeout() {
        let creating = json!({"waiting": {"reason": "ContainerCreating"}});
        let running = json!({"running": {"startedAt": Timestamp::UNIX_EPOCH}});
        for container in [None, Some(&creating), Some(&running)] {
            assert_eq!([299, 300].map(|seconds| expired_after(seconds, container, None)), [None, Some(300)]);
        }
    }

    #[test]
    fn the_patience_counts_from_the_later_of_the_probes_start_and_the_waits() {
        for (started_at, expires_at) in [(40, 50), (-40, 10)] {
            let running = json!({"running": {"startedAt": Timestamp::from_second(started_at).unwrap()}});
            let expired = |seconds| expired_after(seconds, Some(&running), Some(ClusterSnapshot::default()));
            assert_eq!([expires_at - 1, expires_at].map(expired), [None, Some(10)]);
        }
    }

    #[test]
    fn a_probe_that_has_failed_gets_no_more_time() {
        assert_eq!(expired_after(10, Some(&json!({"terminated": {"exitCode": 1}})), None), Some(10));
    }
}
