//! A Kafka in pods of the lab, for the operator to break.

use std::{
    fs,
    path::{Path, PathBuf},
};

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt, api::ListParams};
use serde_json::{Value, json};

use super::{
    attempt, brokers,
    kafka::{Kafka, WAIT},
    space::{Space, block_on, client, find_process, kubectl},
    succeed, timeout_option, unique, until, yaml,
};

/// It goes when it is dropped.
pub struct BrokerPods {
    pub namespace: String,
}

impl BrokerPods {
    pub fn start() -> Self {
        Self::start_from(include_str!("broker_pods.yaml"))
    }

    /// The three are only brokers, and kafka-3 is the one controller.
    pub fn with_separate_controller() -> Self {
        let manifest = include_str!("broker_pods.yaml").replace("replicas: 3", "replicas: 4");
        Self::start_from(
            &manifest
                .replace("{name: SEPARATE_CONTROLLER, value: \"\"}", "{name: SEPARATE_CONTROLLER, value: kafka-3}"),
        )
    }

    fn start_from(manifest: &str) -> Self {
        super::needs::lab();
        let (pods, java) = (Self { namespace: unique("kafka") }, fs::canonicalize("/usr/bin/java").unwrap());
        let security = fs::canonicalize(java.ancestors().nth(2).unwrap().join("conf/security/java.security")).unwrap();
        let (file, jars) = (tempfile::NamedTempFile::new().unwrap(), succeed(brokers::script(0).arg("jars")));
        let manifest = manifest.replace("NAMESPACE", &pods.namespace).replace("JARS", jars.trim());
        let manifest = manifest
            .replace("JAVA", java.to_str().unwrap())
            .replace("SETTINGS", security.ancestors().nth(2).unwrap().to_str().unwrap());
        fs::write(&file, manifest).unwrap();
        until("the brokers' namespace to take pods", || attempt(kubectl("apply -f").arg(file.path())).is_ok());
        pods.await_health();
        pods
    }

    pub fn cluster(&self) -> String {
        format!("cluster: {{bootstrapServers: kafka.{}.svc}}", self.namespace)
    }

    /// Lets that space's tests break it. `fields` are YAML, and replace the usual ones.
    pub fn grant(&self, space: &Space, fields: &str) -> Value {
        let mut grant = json!({
            "name": "lab", "namespace": self.namespace, "selector": "app=kafkatest-broker", "from": [space.name],
            "cluster": {"bootstrapServers": "kafka"},
        });
        grant.as_object_mut().unwrap().append(yaml(&format!("{{{fields}}}")).as_object_mut().unwrap());
        grant
    }

    fn pods(&self) -> Vec<Pod> {
        let selected = ListParams::default().labels("app=kafkatest-broker");
        block_on(Api::<Pod>::namespaced(client(), &self.namespace).list(&selected)).unwrap().items
    }

    /// For a client outside the pods' DNS.
    pub fn kafka(&self) -> Kafka {
        let addresses = self.pods().into_iter().filter_map(|pod| Some(format!("{}:9094", pod.status?.pod_ip?)));
        Kafka { servers: addresses.collect::<Vec<_>>().join(",") }
    }

    /// Each pod's uid, and how often its container has been restarted.
    pub fn lives(&self) -> Vec<(String, i32)> {
        self.pods()
            .into_iter()
            .map(|pod| (pod.uid().unwrap(), pod.status.unwrap().container_statuses.unwrap()[0].restart_count))
            .collect()
    }

    /// What Kafka lists: its brokers, and the replicas that are not in sync.
    pub fn health(&self) -> Option<(usize, usize)> {
        let metadata = self.kafka().admin().inner().fetch_metadata(None, WAIT).ok()?;
        let partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
        Some((metadata.brokers().len(), partitions.map(|it| it.replicas().len() - it.isr().len()).sum()))
    }

    pub fn await_health(&self) {
        let ready = format!(
            "-n {} wait --for=jsonpath={{.status.readyReplicas}}={} statefulset/kafka {}",
            self.namespace,
            succeed(&mut kubectl(&format!(
                "-n {} get statefulset/kafka -o jsonpath={{.spec.replicas}}",
                self.namespace
            ))),
            timeout_option()
        );
        succeed(&mut kubectl(&ready));
        until("three brokers in sync", || self.health() == Some((3, 0)));
    }

    pub fn log(&self, pod: &str) -> String {
        succeed(&mut kubectl(&format!("-n {} logs {pod}", self.namespace)))
    }

    pub fn process(&self, broker: i32) -> PathBuf {
        find_process(&format!("BROKER={}/kafka-{broker}", self.namespace), |command| {
            command.starts_with("/usr/lib/jvm") || command.starts_with("/data/kafka.Kafka")
        })
    }

    pub fn is_frozen(&self, broker: i32) -> bool {
        is_stopped(&self.process(broker))
    }

    /// Reads one file on each poll, since searching `/proc` on a busy machine can take as long as a short freeze.
    pub fn await_freeze(&self, broker: i32) {
        let process = self.process(broker);
        until("the freeze", || is_stopped(&process));
    }

    /// The Jobs and Leases that runs have left there.
    pub fn litter(&self) -> String {
        succeed(&mut kubectl(&format!("-n {} get jobs,leases -o name", self.namespace)))
    }
}

fn is_stopped(process: &Path) -> bool {
    fs::read_to_string(process.join("status")).unwrap().contains("T (stopped)")
}

impl Drop for BrokerPods {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for show in
                ["get pods,jobs,leases -o wide", "logs --tail=5 -l kafkatest.dev/disruption", "logs --tail=8 -l team"]
            {
                println!("{:?}", attempt(&mut kubectl(&format!("-n {} {show}", self.namespace))));
            }
        }
        _ = attempt(&mut kubectl(&format!("delete namespace {} --wait=false", self.namespace)));
    }
}
