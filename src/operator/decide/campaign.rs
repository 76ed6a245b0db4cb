//! A run's disruptions, one strike at a time: calm, mark, aim, strike, recovery.
//!
//! The runner confirms each mark while its load runs, so no strike falls outside the load. An aim is durable before
//! its act, and the act does nothing a second time. A freeze carries its own end with it.

use std::time::Duration;

use kube::ResourceExt;

use super::Step;
use crate::{
    api::{
        Action, Cause, Command, DisruptionStatus, HumanDuration, Injection, Progress, Reason, TargetBroker,
        events::Subject,
    },
    operator::{
        archive::Archive,
        disrupt::{
            self, Act, Grant, ProbeState, Scene, Signals,
            guard::Guard,
            lease_holder,
            victim::{intact, proof},
        },
        job,
        observe::since,
    },
    plan::{Plan, disruptions::DisruptionPlan},
};

const INTERVAL: Duration = Duration::from_secs(1);
const RENEWAL: Duration = Duration::from_secs(15);
/// Past this, what the guard saw is too old to act on.
const AIM_LIFE: Duration = Duration::from_secs(60);
/// How long after a freeze Kafka may take to show that it noticed.
const NOTICE: Duration = Duration::from_secs(10);

/// What the campaign is doing, or why it is over.
pub(super) type Turn = Result<String, Cause>;

pub(super) struct Setting<'a> {
    pub plan: &'a DisruptionPlan,
    grant: &'a Grant,
    pub progress: &'a Progress,
    /// The guard and the scene, or why they cannot be had.
    pub view: Result<(Guard<'a>, &'a Scene), String>,
    /// Set only before the first strike, when the probe's pod may still be starting.
    pub probe: Option<ProbeState>,
    /// How long that pod may take to start and report.
    pub probe_timeout: Duration,
}

impl<'a> Step<'a> {
    fn grant(&self) -> Option<&'a Grant> {
        self.settings.grant(&self.run.campaign.as_ref()?.cluster).filter(|it| it.allows(self.observed.test.namespace()))
    }

    pub(super) fn campaign(&mut self) -> &mut DisruptionStatus {
        self.run.campaign.get_or_insert_default()
    }

    fn scene(&self) -> Result<&'a Scene, String> {
        self.observed
            .scene
            .as_ref()
            .map_or(Err("looking at the brokers' namespace".into()), |it| it.as_ref().map_err(String::clone))
    }

    fn act(&mut self, act: Act) {
        self.decision.acts.push(act);
    }

    fn holder(&self) -> String {
        format!("{}/{}", self.observed.test.namespace(), self.run.job.as_deref().unwrap_or_default())
    }

    /// Takes or keeps the cluster's Lease, or says why not. The write comes before any other act, and stops them.
    pub(super) fn hold_lease(&mut self) -> Result<(), String> {
        let (lease, holder) = (self.scene()?.lease.as_ref(), self.holder());
        match (lease.and_then(|lease| lease_holder(lease, self.now)), &self.observed.rebuff) {
            (Some((other, _)), _) if other != holder => {
                Err("another test holds the Lease to disrupt this cluster".into())
            }
            (Some((_, age)), _) if age < RENEWAL => Ok(()),
            (_, Some(rebuff)) => Err(rebuff.words.clone()),
            (_, None) => {
                self.act(Act::Hold { holder, version: lease.and_then(ResourceExt::resource_version), now: self.now });
                Ok(())
            }
        }
    }

    /// Returns what the campaign is doing, for the status.
    pub(super) fn disrupt(&mut self, archive: &mut Archive) -> Option<String> {
        let plan = self.observed.job.as_ref().filter(|_| self.run.campaign.is_some()).and_then(job::plan_of)?;
        self.wake_within(INTERVAL);
        let held = if plan.disruptions.as_ref()?.dry_run { Ok(()) } else { self.hold_lease() };
        if self.wanted().is_some() {
            return None;
        }
        // Only once the reason is durable, so that no load ends with nothing on record.
        if self.campaign().ending.is_some() {
            self.command(Command::Finish);
            return None;
        }
        let turn = self.take_turn(&plan, held, archive.latest_progress()?);
        for (number, strike) in (1..).zip(&self.campaign().strikes) {
            if let Some(at) = strike.struck_at {
                archive.note(at, Subject::Disruption, format!("strike {number}: {}", strike.title()));
            }
            if let Some((at, proof)) = strike.recovered_at.zip(strike.proof.as_ref()) {
                archive.note(at, Subject::Disruption, format!("strike {number}: recovered; {proof}"));
            }
        }
        turn.map_err(|ending| self.campaign().ending = Some(ending)).ok()?
    }

    fn take_turn(
        &mut self,
        plan: &Plan,
        held: Result<(), String>,
        progress: &Progress,
    ) -> Result<Option<String>, Cause> {
        let grant =
            self.grant().ok_or(Reason::DisruptionRefused.because("the install no longer allows this disruption"))?;
        let (Some(plan_of_steps), Some(_)) = (&plan.disruptions, progress.stretch) else { return Ok(None) };
        if self.scene().is_ok_and(|scene| !scene.has_probe) && self.campaign().strikes.is_empty() {
            self.act(Act::Launch(Box::new(disrupt::probe(grant, &self.run, plan, self.settings))));
        }
        let view = held.and(self.scene()).and_then(|scene| {
            let sighting = scene
                .sighting(&self.run)
                .map_err(|why| self.observed.rebuff.as_ref().map_or(why, |it| it.words.clone()))?;
            Ok((Guard { grant, sighting, pods: &scene.brokers }, scene))
        });
        let is_first = self.campaign().strikes.is_empty();
        let probe = self.scene().ok().filter(|_| is_first).and_then(|scene| scene.probe_state(&self.run, self.now));
        // The refusal must come before the load ends by itself, or the verdict would not say what the probe lacks.
        let probe_timeout = self.settings.start_timeout.min(plan.load.length().unwrap_or(plan.timeout) / 2);
        let setting = Setting { plan: plan_of_steps, grant, progress, view, probe, probe_timeout };
        match self.campaign().strikes.last().cloned() {
            Some(strike) if strike.struck_at.is_none() => self.strike(&setting, &strike),
            Some(strike) if strike.recovered_at.is_none() => self.await_recovery(&setting, strike),
            _ => self.await_next(&setting),
        }
        .map(Some)
    }

    fn strike(&mut self, Setting { plan, grant, view, .. }: &Setting, strike: &Injection) -> Turn {
        let (number, step, rebuff) =
            (self.campaign().strikes.len(), &plan.steps[strike.step], self.observed.rebuff.as_ref());
        let refused =
            |why: &str| Reason::DisruptionRefused.because(format!("the {} was not carried out: {why}", strike.title()));
        let clear = view.as_ref().map_err(String::clone).and_then(|(guard, scene)| {
            // The victims are down already if the operator died after the act.
            let is_hit = |victim: &TargetBroker| intact(scene, grant, victim).is_none() || guard.out_for(victim) > 0;
            let trouble = if strike.victims.iter().any(is_hit) {
                guard.trouble(&strike.victims)
            } else {
                guard.objection(strike)
            };
            trouble.map_or(Ok(scene), Err)
        });
        let scene = match (clear, rebuff) {
            (_, Some(rebuff)) if rebuff.is_final => return Err(refused(&rebuff.words)),
            (Ok(scene), None) if since(strike.aimed_at, self.now) < AIM_LIFE => scene,
            (clear, rebuff) => {
                let why = clear.err().or(rebuff.map(|it| it.words.clone())).unwrap_or("the operator was away".into());
                if since(strike.aimed_at, self.now) < AIM_LIFE {
                    return Ok(format!("waiting to strike: {why}"));
                }
                return Err(Reason::DisruptionIneffective
                    .because(format!("the {} was not confirmed in time: {why}", strike.title())));
            }
        };
        for victim in &strike.victims {
            let (pod, container) = match intact(scene, grant, victim) {
                Some(found) => found,
                None if step.action != Action::Freeze => continue,
                None => {
                    return Err(Reason::DisruptionIneffective
                        .because(format!("the {} met a broker that was restarting", strike.title())));
                }
            };
            let (name, node) =
                (victim.pod.clone(), pod.spec.as_ref().and_then(|it| it.node_name.as_deref()).unwrap_or_default());
            self.act(match grant.signals {
                _ if step.action.evicts() => Act::Evict { pod: name, uid: victim.uid.clone() },
                Signals::Node => Act::Launch(Box::new(disrupt::signal(
                    &self.run,
                    number,
                    (victim, node),
                    strike.aimed_at.unwrap_or(self.now) + AIM_LIFE,
                    step.duration,
                    self.settings,
                ))),
                Signals::Exec => {
                    let signal = if step.action == Action::Freeze { "STOP" } else { "KILL" };
                    let arguments = [
                        signal.into(),
                        format!("kafkatest-{}-{number}", self.run.id),
                        step.duration.as_millis().div_ceil(1_000).to_string(),
                    ];
                    Act::Exec { pod: name, container: container.to_owned(), arguments: arguments.into() }
                }
            });
        }
        self.campaign().strikes[number - 1].struck_at = Some(self.now);
        Ok(strike.title())
    }

    fn await_recovery(&mut self, Setting { plan, grant, view, .. }: &Setting, mut strike: Injection) -> Turn {
        let (number, step, waited) =
            (self.campaign().strikes.len(), &plan.steps[strike.step], since(strike.struck_at, self.now));
        let (title, is_late) = (strike.title(), waited > step.duration + plan.patience);
        let not_yet = |why: String| match is_late {
            true => {
                Err(Reason::NotRecovered.because(format!("{} after the {title}, {why}", HumanDuration(plan.patience))))
            }
            false => Ok(format!("after the {title}: {why}")),
        };
        let (guard, scene) = match view {
            Ok(view) => view,
            Err(why) => return not_yet(why.clone()),
        };
        let by_node = strike.victims.iter().filter(|_| grant.signals == Signals::Node && !step.action.evicts());
        let hindrance = by_node.filter_map(|it| scene.signal_trouble(&self.run, number, it.broker)).next();
        let proofs: Result<Vec<_>, _> =
            strike.victims.iter().map(|victim| proof(scene, grant, step, victim, guard.out_for(victim))).collect();
        let is_frozen = step.action == Action::Freeze && (waited < step.duration || scene.is_signalling(&self.run));
        // It is kept, since a second restart of the container would erase it.
        strike.proof = match (strike.proof.take(), hindrance.clone().map_or(proofs, Err)) {
            (Some(proof), _) => Some(proof),
            (None, Ok(proofs)) => Some(proofs.join("; ")),
            (None, Err(lack)) => {
                let has_passed = step.action == Action::Freeze
                    && !is_frozen
                    && waited > step.duration + NOTICE
                    && hindrance.is_none();
                return match is_late || has_passed {
                    true => Err(Reason::DisruptionIneffective.because(format!("the {title} did not bite: {lack}"))),
                    false => Ok(format!("waiting for the {title} to bite")),
                };
            }
        };
        let trouble = guard.trouble(&[]).or(is_frozen.then(|| "it is still frozen".into()));
        if trouble.is_none() || is_late {
            strike.isr_recovery_ms = strike.victims.iter().map(|victim| guard.out_for(victim)).max();
        }
        self.campaign().strikes[number - 1] =
            Injection { recovered_at: trouble.is_none().then_some(self.now), ..strike };
        trouble.map_or(Ok("the cluster has recovered".into()), not_yet)
    }

    /// For a run that has ended. It is tried once: all that it gives up also ends by itself.
    pub(super) fn release(&mut self) {
        if self.run.campaign.as_ref().is_none_or(|it| it.released.is_some()) {
            return;
        }
        self.campaign().released = Some(true);
        self.act(Act::Dismiss(self.run.id.clone()));
        let (Some(grant), Ok(scene)) = (self.grant(), self.scene()) else { return };
        let frozen = self
            .campaign()
            .strikes
            .last()
            .filter(|it| it.action == Action::Freeze && it.aimed_at.is_some() && it.recovered_at.is_none())
            .cloned();
        for victim in frozen.iter().flat_map(|it| &it.victims).filter(|_| grant.signals == Signals::Exec) {
            if let Some((_, container)) = intact(scene, grant, victim) {
                self.act(Act::Exec {
                    pod: victim.pod.clone(),
                    container: container.to_owned(),
                    arguments: vec!["CONT".into(), "thaw".into()],
                });
            }
        }
        if let Some(lease) = scene
            .lease
            .as_ref()
            .filter(|it| it.spec.as_ref().and_then(|it| it.holder_identity.clone()) == Some(self.holder()))
        {
            self.act(Act::Yield { version: lease.resource_version() });
        }
    }
}
