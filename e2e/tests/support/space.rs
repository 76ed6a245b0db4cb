//! A `restricted` namespace of a test's own, with an operator that serves only it.

use std::{
    fmt::Debug,
    fs,
    process::{Child, Command},
    sync::{LazyLock, OnceLock},
};

use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        batch::v1::Job,
        core::v1::{ConfigMap, Pod},
        events::v1::Event,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kafkatest::{
    api::{Phase, Reason, Report, Status},
    operator::archive::Archive,
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams, Patch, PatchParams},
    runtime::wait::{Condition, conditions::is_crd_established},
};
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{BINARY, Expect, attempt, eventually, manifest, needs, setting, succeed, unique, until};

/// The client's connections live on a thread of their own, so that any test's thread can wait on it.
static RUNTIME: LazyLock<(tokio::runtime::Handle, Client)> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (handle, client) = (runtime.handle().clone(), runtime.block_on(Client::try_default()).unwrap());
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    (handle, client)
});

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.0.block_on(future)
}

pub fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> tokio::task::JoinHandle<T> {
    RUNTIME.0.spawn(future)
}

pub fn client() -> Client {
    needs::kubernetes();
    RUNTIME.1.clone()
}

pub fn kubectl(arguments: &str) -> Command {
    needs::kubernetes();
    let mut command = Command::new("kubectl");
    command.args(arguments.split_whitespace());
    command
}

/// A new CRD's conditions are null for a moment, which `kubectl wait` takes for an error.
pub fn await_established(crd: &str) {
    let definitions = Api::<CustomResourceDefinition>::all(client());
    until("the CRD to be established", || {
        is_crd_established().matches_object(Some(&block_on(definitions.get(crd)).unwrap()))
    });
}

pub struct Space {
    pub name: String,
    /// Exclusive for a test whose operator serves every namespace. It is a file's, since the tests are two processes.
    _lock: fs::File,
}

impl Space {
    /// With the chart's operator, under the chart's RBAC. `values` are as for `--set`.
    pub fn new(values: &str) -> Self {
        let space = Self::empty();
        succeed(
            &mut space
                .helm_install(&format!("watchNamespaces={{{}}},crd.install=false,replicas=1,{values}", space.name)),
        );
        space
    }

    /// With no operator.
    pub fn empty() -> Self {
        Self::create(fs::File::lock_shared)
    }

    /// With no operator, and no other test's in the cluster.
    pub fn alone() -> Self {
        Self::create(fs::File::lock)
    }

    fn create(hold: fn(&fs::File) -> std::io::Result<()>) -> Self {
        assert!(needs::current_test().is_some(), "start this thread with `concurrency::on_threads`, which names it");
        needs::kubernetes();
        let lock = fs::File::create(concat!(env!("CARGO_TARGET_TMPDIR"), "/cluster.lock")).unwrap();
        hold(&lock).unwrap();
        // Unlike a Once, it is not poisoned: each test that a fault here fails shows that fault.
        static CRD: OnceLock<()> = OnceLock::new();
        CRD.get_or_init(|| {
            let rivals = succeed(&mut kubectl("get clusterrolebindings -o name -l app.kubernetes.io/name=kafkatest"));
            assert!(
                rivals.is_empty(),
                "a cluster-wide operator would run these tests too: uninstall it, or `make down`"
            );
            succeed(&mut kubectl("apply --server-side --force-conflicts -f crds"));
            await_established("kafkatests.kafkatest.dev");
            await_established("kafkacanaries.kafkatest.dev");
        });
        let space = Self { name: unique("space"), _lock: lock };
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        space
            .kubectl_apply(
                &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": space.name, "labels": labels}}),
            )
            .unwrap();
        space
    }

    pub fn helm(&self, arguments: &str) -> Command {
        let mut command = Command::new("helm");
        command.args(["-n", &self.name]).args(arguments.split_whitespace());
        command
    }

    pub fn helm_install(&self, values: &str) -> Command {
        let image = setting("KAFKATEST_IMAGE");
        let (repository, tag) = image.rsplit_once(':').unwrap();
        // The tests saturate the node, and then a pod gets CPU in proportion to its request.
        let values = format!("image.repository={repository},image.tag={tag},resources.requests.cpu=100m,{values}");
        self.helm(&format!("upgrade --install kafkatest charts/kafkatest --set {}", values.trim_end_matches(',')))
    }

    pub fn kubectl(&self, arguments: &str) -> Command {
        kubectl(&format!("-n {} {arguments}", self.name))
    }

    /// As a user applies it, with kubectl's validation.
    pub fn kubectl_apply(&self, resource: &Value) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, resource.to_string()).unwrap();
        attempt(self.kubectl("apply -f").arg(file.path()))
    }

    pub fn tests(&self) -> Api<DynamicObject> {
        Api::namespaced_with(client(), &self.name, &ApiResource::erase::<kafkatest::api::KafkaTest>(&()))
    }

    pub fn canaries(&self) -> Api<DynamicObject> {
        Api::namespaced_with(client(), &self.name, &ApiResource::erase::<kafkatest::api::KafkaCanary>(&()))
    }

    pub fn list<K>(&self, labels: &str) -> Vec<K>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned,
    {
        block_on(Api::<K>::namespaced(client(), &self.name).list(&ListParams::default().labels(labels))).unwrap().items
    }

    pub fn jobs(&self) -> Vec<Job> {
        self.list("")
    }

    pub fn pods_ever_made(&self) -> usize {
        let is_by_a_job = |event: &&Event| event.regarding.as_ref().is_some_and(|it| it.kind.as_deref() == Some("Job"));
        let events = self.list::<Event>("");
        events.iter().filter(is_by_a_job).filter(|event| event.reason.as_deref() == Some("SuccessfulCreate")).count()
    }

    pub fn metrics(&self) -> String {
        let get = format!("get --raw /api/v1/namespaces/{}/services/kafkatest-metrics:8080/proxy/metrics", self.name);
        // The Service has no endpoint until the operator's readiness probe has passed.
        eventually("the operator's metrics", || attempt(&mut kubectl(&get)).ok())
    }

    /// Waits until the operator has made this many more reconciles.
    pub fn await_reconciles(&self, count: u64) {
        let made = || -> u64 {
            let metrics = self.metrics();
            let line = metrics.lines().find_map(|line| line.strip_prefix("kafkatest_reconciles_total{result=\"ok\"} "));
            line.map_or(0, |count| count.parse().unwrap())
        };
        let goal = made() + count;
        until("more reconciles", || made() >= goal);
    }

    /// Our own command line, aimed at this namespace.
    pub fn cli(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split_whitespace()).args(["-n", &self.name]);
        command
    }

    pub fn runner_pods(&self) -> Vec<Pod> {
        self.list("kafkatest.dev/run-id")
    }

    /// The stored report of the run that this status shows.
    pub fn report(&self, status: &Status) -> Report {
        let name = status.run.as_ref().unwrap().report.as_ref().unwrap();
        let map = block_on(Api::<ConfigMap>::namespaced(client(), &self.name).get(name)).unwrap();
        Archive::from_config_map(&map).unwrap().report.unwrap()
    }

    /// Creates or edits a test.
    pub fn apply(&self, name: &str, spec: &str) -> Test<'_> {
        let params = PatchParams::apply("e2e").force().validation_strict();
        block_on(self.tests().patch(name, &params, &Patch::Apply(manifest(name, spec)))).unwrap();
        self.test(name)
    }

    pub fn test(&self, name: &str) -> Test<'_> {
        Test { space: self, name: name.to_owned() }
    }

    /// An operator outside the cluster, which a test can kill.
    pub fn local_operator(&self, options: &str) -> LocalProcess {
        let mut command = Command::new(BINARY);
        command.args(["operator", "--namespace", &self.name]).args(options.split_whitespace());
        if !options.contains("--listen=") {
            command.arg("--listen=127.0.0.1:0");
        }
        if !options.contains("--runner-image=") {
            command.args(["--runner-image", &setting("KAFKATEST_IMAGE")]);
        }
        LocalProcess(command.env("RUST_LOG", "error").spawn().unwrap())
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for show in [
                "get kafkatests,kafkacanaries,jobs,pods -o wide",
                "logs --tail=30 --limit-bytes=6000 -l app.kubernetes.io/managed-by",
                "get events",
            ] {
                println!("{}", attempt(&mut self.kubectl(show)).unwrap_or_else(|error| error));
            }
        }
        // Its tests go first, or the next cluster-wide operator would find them.
        _ = block_on(self.tests().delete_collection(&Default::default(), &Default::default()));
        _ = block_on(self.canaries().delete_collection(&Default::default(), &Default::default()));
        _ = attempt(&mut kubectl(&format!("delete namespace {} --wait=false", self.name)));
    }
}

/// Killed outright when it is dropped.
pub struct LocalProcess(pub Child);

impl Drop for LocalProcess {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Test<'a> {
    space: &'a Space,
    pub name: String,
}

impl Test<'_> {
    /// `None` until the operator has seen the latest edit.
    pub fn status(&self) -> Option<Status> {
        let test = block_on(self.space.tests().get(&self.name)).unwrap();
        let status: Status = serde_json::from_value(test.data["status"].clone()).unwrap();
        (Some(status.observed_generation) == test.metadata.generation).then_some(status)
    }

    #[track_caller]
    pub fn wait(&self, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        eventually(what, || self.status().filter(&holds))
    }

    #[track_caller]
    pub fn producing(&self) -> Status {
        let status = self.wait("records to flow", |status| status.records().acked > 0 || status.verdict.is_some());
        assert_eq!(status.phase, Some(Phase::Running), "{:?}", status.message);
        status
    }

    #[track_caller]
    pub fn finished(&self) -> Status {
        self.wait("a verdict", |status| status.verdict.is_some())
    }

    /// Finished, with its Jobs gone and its clean-up done.
    #[track_caller]
    pub fn settled(&self) -> Status {
        self.wait("the run to settle", |status| {
            status.verdict.is_some() && status.run.as_ref().unwrap().settled.is_some()
        })
    }

    pub fn annotate(&self, key: &str, value: &str) {
        self.patch(json!({"metadata": {"annotations": {key: value}}}));
    }

    /// Waits for the run to be pending for this reason, with these words.
    #[track_caller]
    pub fn stuck(&self, reason: Reason, words: &str) -> Status {
        self.wait(&format!("{reason}: {words}"), |status| {
            status.reason == Some(reason) && status.message.as_ref().is_some_and(|message| message.contains(words))
        })
    }

    /// Makes a pending run look as if its Job was released a day ago, so that its start timeout has passed.
    pub fn expire_start_timeout(&self) {
        let job = self.wait("its status", |_| true).run.unwrap().job.unwrap();
        let released_at = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24);
        succeed(
            &mut self.space.kubectl(&format!("annotate --overwrite job {job} kafkatest.dev/released-at={released_at}")),
        );
    }

    /// Signals this test's runner from outside its container, which only the lab allows.
    /// Of several, it picks any one.
    pub fn signal_runner(&self, signal: Signal) {
        let id = format!("\"runId\":\"{}\"", self.producing().run.unwrap().id);
        signal_process(&id, "\0runner\0", signal);
    }

    pub fn patch(&self, patch: Value) {
        block_on(self.space.tests().patch(&self.name, &PatchParams::default(), &Patch::Merge(patch))).unwrap();
    }

    pub fn delete(&self) {
        block_on(self.space.tests().delete(&self.name, &Default::default())).unwrap();
    }

    /// The Jobs, pods or reports that were made for it.
    pub fn children<K>(&self) -> Vec<K>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned,
    {
        let is_ours = |child: &K| child.annotations().get("kafkatest.dev/test") == Some(&self.name);
        self.space.list("kafkatest.dev/run-id").into_iter().filter(is_ours).collect()
    }

    pub fn await_no_children(&self) {
        until("its Jobs, pods and reports to go", || {
            self.children::<Job>().is_empty()
                && self.children::<Pod>().is_empty()
                && self.children::<ConfigMap>().is_empty()
        });
    }
}

/// The folder in `/proc` of one of the lab's pods' processes, which has these words in its environment.
pub fn find_process(environment: &str, is_command: impl Fn(&str) -> bool) -> std::path::PathBuf {
    needs::lab();
    let is_it = |entry: &fs::DirEntry| {
        let read = |file| String::from_utf8_lossy(&fs::read(entry.path().join(file)).unwrap_or_default()).into_owned();
        read("environ").contains(environment) && is_command(&read("cmdline"))
    };
    fs::read_dir("/proc").unwrap().flatten().find(is_it).expect("the pod's process").path()
}

pub fn signal_found(process: &std::path::Path, signal: Signal) {
    kill_process(Pid::from_raw(process.file_name().unwrap().to_str().unwrap().parse().unwrap()).unwrap(), signal)
        .unwrap();
}

pub fn signal_process(environment: &str, command: &str, signal: Signal) {
    signal_found(&find_process(environment, |line| line.contains(command)), signal);
}

pub fn await_no_runners(space: &Space) {
    until("the Jobs and their pods to go", || space.jobs().is_empty() && space.runner_pods().is_empty());
}
