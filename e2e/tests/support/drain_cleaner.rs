//! An imitation of Strimzi's Drain Cleaner: a webhook that marks a pod for a roll, and denies its eviction.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::{
    attempt,
    https::Server,
    space::{Space, kubectl},
    succeed, until,
};

const ANNOTATION: &str = "strimzi.io/manual-rolling-update";
const DENIAL: &str = "The pod will be rolled by the Strimzi Cluster Operator";

/// The webhook is removed when this is dropped.
pub struct DrainCleaner {
    namespace: String,
}

impl DrainCleaner {
    /// `namespace` is that of the brokers' pods.
    pub fn start(space: &Space, namespace: &str) -> Self {
        let brokers = namespace.to_owned();
        let server = Server::start(move |request| {
            let review: Value = serde_json::from_str(&request.body).unwrap();
            let (uid, pod) = (&review["request"]["uid"], review["request"]["name"].as_str().unwrap());
            if pod.starts_with("kafka-") {
                succeed(&mut kubectl(&format!("-n {brokers} annotate --overwrite pod {pod} {ANNOTATION}=true")));
            }
            let response = json!({"uid": uid, "allowed": false, "status": {"code": 500, "message": DENIAL}});
            (200, json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}))
        });
        let webhook = json!({
            "name": "strimzi-drain-cleaner.strimzi.io",
            "clientConfig": {
                "url": format!("https://127.0.0.1:{}", server.port),
                "caBundle": STANDARD.encode(server.certificate),
            },
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun",
        });
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": namespace}, "webhooks": [webhook],
        });
        space.kubectl_apply(&configuration).unwrap();

        let eviction = tempfile::NamedTempFile::new().unwrap();
        let body = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "absent"}});
        std::fs::write(&eviction, body.to_string()).unwrap();
        let evict = format!("create --raw /api/v1/namespaces/{namespace}/pods/absent/eviction -f");
        until("the webhook", || attempt(kubectl(&evict).arg(eviction.path())).is_err_and(|why| why.contains(DENIAL)));
        Self { namespace: namespace.to_owned() }
    }

    pub fn is_marked(&self, pod: &str) -> bool {
        let get = format!("-n {} get pod {pod} -o jsonpath={{.metadata.annotations}}", self.namespace);
        succeed(&mut kubectl(&get)).contains(ANNOTATION)
    }

    /// What Strimzi's Cluster Operator does with a marked pod.
    pub fn roll(&self, pod: &str) {
        assert!(self.is_marked(pod));
        succeed(&mut kubectl(&format!("-n {} delete pod {pod} --wait=false", self.namespace)));
    }
}

impl Drop for DrainCleaner {
    fn drop(&mut self) {
        _ = attempt(&mut kubectl(&format!("delete validatingwebhookconfiguration {}", self.namespace)));
    }
}
