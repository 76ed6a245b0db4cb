//! Whom a step would hit, and whether it may. Pure. What it cannot see, it refuses.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::{Grant, container_of};
use crate::{
    api::{
        Action, Coordinator, Injection, TargetBroker, TargetSpec,
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    plan::disruptions::Disruption,
};

#[derive(Debug, PartialEq)]
pub enum Veto {
    /// Waiting may cure it.
    ForNow(String),
    Final(String),
}

pub struct Guard<'a> {
    pub grant: &'a Grant,
    pub sighting: &'a ClusterSnapshot,
    pub pods: &'a [Pod],
}

impl<'a> Guard<'a> {
    /// Why the cluster is not whole, leaving these brokers aside.
    pub fn trouble(&self, except: &[TargetBroker]) -> Option<String> {
        let others = || self.sighting.brokers.iter().filter(|it| except.iter().all(|victim| victim.broker != it.id));
        let general = self.sighting.trouble.clone().filter(|_| except.is_empty());
        let of_broker = |broker: &BrokerSnapshot| match self.pod_of(broker) {
            _ if broker.is_out => Some(format!("broker {} is down or out of sync", broker.id)),
            None => Some(format!(
                "broker {} at {} is not one of the pods that {} selects",
                broker.id, broker.host, self.grant.selector
            )),
            Some(pod) => (!is_ready(pod)).then(|| format!("pod {} is not Ready", pod.name_any())),
        };
        let is_stranger =
            |pod: &&Pod| except.is_empty() && !self.sighting.brokers.iter().any(|it| serves(pod, &it.host));
        general.or_else(|| others().find_map(of_broker)).or_else(|| {
            let stranger = self.pods.iter().find(is_stranger)?;
            Some(format!(
                "{} selects pod {}, which is not a broker of this cluster",
                self.grant.selector,
                stranger.name_any()
            ))
        })
    }

    /// What now stands against a strike that was allowed, and has not been carried out.
    pub fn objection(&self, strike: &Injection) -> Option<String> {
        let seen = self.sighting.brokers.iter().filter(|it| strike.victims.iter().any(|victim| victim.broker == it.id));
        let mut harms = seen
            .filter_map(|it| if strike.action == Action::CrashZone { it.rack_harm.as_ref() } else { it.harm.as_ref() });
        self.trouble(&[]).or(harms.find(|_| !self.grant.allow_outage).map(|harm| format!("it would {harm}")))
    }

    /// Milliseconds since it was aimed at.
    pub fn out_for(&self, victim: &TargetBroker) -> u64 {
        self.sighting
            .brokers
            .iter()
            .find(|it| it.id == victim.broker)
            .map_or(0, |it| it.out_ms.saturating_sub(victim.out_ms))
    }

    /// `cluster_id` is what the run found, and `done` counts this step's strikes so far.
    pub fn aim(&self, step: &Disruption, done: usize, cluster_id: &str) -> Result<Vec<TargetBroker>, Veto> {
        let ClusterSnapshot { cluster_id: seen, has_topic, .. } = self.sighting;
        if !seen.is_empty() && seen != cluster_id {
            let name = &self.grant.name;
            return Err(Veto::Final(format!(
                "the test loads Kafka cluster {cluster_id}, and {name:?} is another, {seen}"
            )));
        }
        let without_topic =
            (!has_topic).then(|| format!("the probe does not find the run's topic in {:?}", self.grant.name));
        self.trouble(&[]).or(without_topic).map_or(Ok(()), |trouble| Err(Veto::ForNow(trouble)))?;

        let target = self.target(step, done)?;
        let (brokers, harm) = match (step.action, &target.rack) {
            (Action::CrashZone, None) => {
                return Err(Veto::Final(format!("broker {} has no broker.rack, so no zone", target.id)));
            }
            (Action::CrashZone, rack) => {
                (self.sighting.brokers.iter().filter(|it| it.rack == *rack).collect(), &target.rack_harm)
            }
            _ => (vec![target], &target.harm),
        };
        let (ids, limit) = (
            brokers.iter().map(|it| it.id.to_string()).collect::<Vec<_>>().join(" and "),
            self.grant.max_brokers.unwrap_or(1),
        );
        // A roll that could not finish must not begin.
        let later = self
            .sighting
            .brokers
            .iter()
            .filter(|_| step.action == Action::Roll)
            .find_map(|it| Some((it.id.to_string(), it.harm.as_ref()?)));
        match harm.as_ref().map(|harm| (ids.clone(), harm)).or(later) {
            _ if brokers.len() > limit => {
                Err(Veto::Final(format!("it would hit brokers {ids}, and the install's maxBrokers is {limit}")))
            }
            Some((ids, harm)) if !self.grant.allow_outage => Err(Veto::Final(format!(
                "losing broker {ids} would {harm}; add replicas, or have the install set allowOutage"
            ))),
            _ => brokers.into_iter().map(|broker| self.victim(broker)).collect(),
        }
    }

    fn target(&self, step: &Disruption, done: usize) -> Result<&'a BrokerSnapshot, Veto> {
        let ClusterSnapshot { brokers, leaders, group_coordinator, transaction_coordinator, .. } = self.sighting;
        let with_id = |id: Option<i32>| brokers.iter().find(|it| Some(it.id) == id);
        let known =
            |it: &BrokerSnapshot| it.rack.as_ref().map_or(it.id.to_string(), |rack| format!("{} in {rack}", it.id));
        let lacking = |what: String| {
            Veto::Final(format!(
                "there is no {what}; the brokers are {}",
                brokers.iter().map(known).collect::<Vec<_>>().join(", ")
            ))
        };
        match &step.target {
            _ if step.action == Action::Roll => Ok(&brokers[done % brokers.len()]),
            TargetSpec { leader_of: Some(partition), .. } => {
                with_id(leaders.iter().find(|it| it.0 == *partition).map(|it| it.1))
                    .ok_or_else(|| lacking(format!("partition {partition} in the run's topic")))
            }
            TargetSpec { coordinator: Some(kind), .. } => {
                with_id(*if *kind == Coordinator::Group { group_coordinator } else { transaction_coordinator })
                    .ok_or_else(|| {
                        Veto::ForNow(format!("the probe finds no {kind:?} coordinator, or may not describe it"))
                    })
            }
            TargetSpec { broker: Some(id), .. } => {
                with_id(i32::try_from(*id).ok()).ok_or_else(|| lacking(format!("broker {id}")))
            }
            TargetSpec { random: Some(seed), .. } => {
                Ok(&brokers[fastrand::Rng::with_seed(u64::from(*seed) << 32 | done as u64).usize(..brokers.len())])
            }
            TargetSpec { zone, .. } => brokers
                .iter()
                .find(|it| it.rack == *zone)
                .ok_or_else(|| lacking(format!("broker in zone {:?}", zone.as_deref().unwrap_or_default()))),
        }
    }

    fn victim(&self, broker: &BrokerSnapshot) -> Result<TargetBroker, Veto> {
        let found = self
            .pod_of(broker)
            .and_then(|pod| Some((pod, container_of(pod, self.grant.container.as_deref())?.container_id.clone()?)));
        let (pod, container) = found.ok_or_else(|| {
            Veto::Final(format!("the pod of broker {} lacks the container that the install names", broker.id))
        })?;
        Ok(TargetBroker {
            broker: broker.id,
            pod: pod.name_any(),
            uid: pod.uid().unwrap_or_default(),
            container,
            out_ms: broker.out_ms,
        })
    }

    /// A host that could be two pods is neither.
    fn pod_of(&self, broker: &BrokerSnapshot) -> Option<&'a Pod> {
        let mut pods = self.pods.iter().filter(|pod| serves(pod, &broker.host));
        pods.next().filter(|_| pods.next().is_none())
    }
}

/// By its address, or by a start of `POD.SERVICE.NAMESPACE`.
fn serves(pod: &Pod, host: &str) -> bool {
    let own = [
        pod.metadata.name.as_ref(),
        pod.spec.as_ref().and_then(|it| it.subdomain.as_ref()),
        pod.metadata.namespace.as_ref(),
    ];
    pod.status.as_ref().and_then(|it| it.pod_ip.as_deref()) == Some(host)
        || host.split('.').zip(own).all(|(part, own)| own.is_some_and(|own| own == part))
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|it| it.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none() && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plan::tests::plan;

    /// Brokers 10, 11 and 12 are pods k-0, k-1 and k-2. The first two share a zone.
    fn aim(
        step: &str,
        change: impl FnOnce(&mut Grant, &mut ClusterSnapshot, &mut Vec<Pod>),
    ) -> Result<Vec<String>, Veto> {
        let grant = json!({"name": "k", "namespace": "n", "selector": "app=k", "from": [], "cluster": {"bootstrapServers": "k"}});
        let broker = |index: i32| BrokerSnapshot {
            id: 10 + index,
            host: format!("k-{index}.all.n.svc"),
            rack: Some(format!("z{}", index / 2)),
            ..Default::default()
        };
        let pod = |index| {
            let container = json!({"name": "kafka", "containerID": "c", "image": "", "imageID": "", "ready": true, "restartCount": 0});
            let status = json!({"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [container]});
            let pod = json!({"metadata": {"name": format!("k-{index}"), "namespace": "n"}, "spec": {"subdomain": "all", "containers": []}, "status": status});
            serde_json::from_value(pod).unwrap()
        };
        let (mut grant, mut pods) = (grant.to_string().parse().unwrap(), (0..3).map(pod).collect());
        let mut sighting = ClusterSnapshot {
            cluster_id: "id".into(),
            has_topic: true,
            brokers: (0..3).map(broker).collect(),
            leaders: vec![(0, 11)],
            group_coordinator: Some(12),
            ..ClusterSnapshot::default()
        };
        change(&mut grant, &mut sighting, &mut pods);
        let steps = plan(&format!("disruptions: [{{{step}}}]")).disruptions.unwrap().steps;
        let victims = Guard { grant: &grant, sighting: &sighting, pods: &pods }.aim(&steps[0], 0, "id")?;
        Ok(victims.into_iter().map(|victim| victim.pod).collect())
    }

    #[test]
    fn a_role_leads_to_a_pod_by_its_advertised_host() {
        for (step, pods) in [
            ("action: Crash", "k-1"),
            ("action: Evict, target: {coordinator: Group}", "k-2"),
            ("action: Crash, target: {broker: 10}", "k-0"),
            ("action: Roll", "k-0"),
            ("action: CrashZone", "k-0 k-1"),
            ("action: CrashZone, target: {zone: z1}", "k-2"),
        ] {
            assert_eq!(aim(step, |grant, _, _| grant.max_brokers = Some(2)).unwrap().join(" "), pods, "{step}");
        }
        let random = |seed| aim(&format!("action: Crash, target: {{random: {seed}}}"), |_, _, _| {}).unwrap();
        assert!(random(1) == random(1) && (2..20).any(|seed| random(seed) != random(1)));
    }

    #[test]
    fn each_danger_is_a_veto() {
        let veto = |step, change: fn(&mut Grant, &mut ClusterSnapshot, &mut Vec<Pod>)| {
            format!("{:?}", aim(step, change).unwrap_err())
        };
        let crash = |change| veto("action: Crash", change);
        assert!(veto("action: CrashZone", |_, _, _| {}).contains("maxBrokers is 1"));
        assert!(
            veto("action: Roll", |_, seen, _| seen.brokers[2].harm = Some("hurt".into()))
                .contains("broker 12 would hurt")
        );
        assert!(crash(|_, seen, _| seen.brokers[1].harm = Some("hurt".into())).contains("would hurt"));
        assert!(crash(|_, seen, _| seen.cluster_id = "other".into()).contains("is another"));
        assert!(crash(|_, seen, _| seen.has_topic = false).contains("does not find the run's topic"));
        assert!(crash(|_, seen, _| seen.brokers[0].is_out = true).contains("broker 10 is down"));
        assert!(
            crash(|_, seen, _| seen.brokers[0].host = "k-0.all.elsewhere.svc".into()).contains("not one of the pods")
        );
        assert!(crash(|_, seen, _| drop(seen.brokers.pop())).contains("k-2, which is not a broker"));
        assert!(crash(|_, _, pods| pods[2].status = None).contains("k-2 is not Ready"));
        let allowed = aim("action: Crash", |grant, seen, _| {
            (grant.allow_outage, seen.brokers[1].harm) = (true, Some("hurt".into()))
        });
        assert!(allowed.is_ok());
    }
}
