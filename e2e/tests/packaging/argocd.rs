//! A real Argo CD syncs a repository with `config/gitops/argocd/tracked.yaml` in it. `make argocd` runs this.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::Command,
};

use kafkatest::api::Reason;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::gitops::example;
use crate::support::{
    BRIEF, DOOMED, Expect, attempt, eventually, lab_host, setting,
    space::{LocalProcess, Space, await_established, kubectl},
    succeed, until, yaml,
};

const RESOURCES: &str = "e2e/tests/packaging/argocd.yaml";

#[test]
#[ignore = "make argocd"]
fn argo_cd_holds_back_a_later_wave_on_failed_and_releases_it_on_passed() {
    assert!(lab_host().is_some(), "this test creates and deletes the namespace argocd, so it runs only on the lab");
    let space = Space::new("");
    let gate = space.test("release-gate");
    let deployed = || succeed(&mut space.kubectl("get configmap application -o jsonpath={.data.release}"));
    let argo = ArgoCd::start(&space);

    // The control: without the health check, nothing holds the wave back.
    assert_eq!(argo.release("v1", DOOMED), "Succeeded");
    gate.finished().expect(Reason::AckLatencyTooHigh, "");
    assert_eq!(deployed(), "v1");

    succeed(&mut kubectl("-n argocd patch configmap argocd-cm --patch-file config/gitops/argocd/health.yaml"));
    until("Argo CD to apply the health check", || {
        succeed(&mut kubectl("-n argocd annotate --overwrite application it argocd.argoproj.io/refresh=normal"));
        argo.status()["health"]["status"] == "Degraded"
    });

    // Each verdict follows the other, so that a stale one would decide the sync wrongly.
    for (release, spec, phase, reason, expected) in [
        ("v2", DOOMED, "Failed", Reason::AckLatencyTooHigh, "v1"),
        ("v3", BRIEF, "Succeeded", Reason::Verified, "v3"),
        ("v4", DOOMED, "Failed", Reason::AckLatencyTooHigh, "v3"),
    ] {
        assert_eq!(argo.release(release, spec), phase, "{release}");
        gate.status().expect("the sync ended before its test began").expect(reason, "");
        assert_eq!(deployed(), expected);
    }
}

/// The application controller, the repository server and Redis, with one Application called `it`.
struct ArgoCd {
    processes: Vec<LocalProcess>,
    /// Holds the git repository and the logs.
    folder: TempDir,
}

impl ArgoCd {
    fn start(space: &Space) -> Self {
        succeed(&mut kubectl(&format!("apply -f {RESOURCES}")));
        let mut argo = Self { processes: Vec::new(), folder: TempDir::new().unwrap() };
        await_established("applications.argoproj.io");
        await_established("appprojects.argoproj.io");
        fs::create_dir(argo.repository()).unwrap();
        argo.git("init --initial-branch=main");
        argo.git("commit --allow-empty --message=empty");
        argo.create_application(space);

        let listeners = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [redis, repo, repo_metrics, metrics] = listeners.map(|listener| listener.local_addr().unwrap().port());
        argo.spawn("redis-server", "redis-server", &format!("--bind 127.0.0.1 --port {redis}"));
        let listen =
            format!("--address=127.0.0.1 --port={repo} --metrics-address=127.0.0.1 --metrics-port={repo_metrics}");
        argo.spawn("argocd", "argocd-repo-server", &format!("--redis=127.0.0.1:{redis} --disable-tls {listen}"));
        until("Redis and the repository server", || {
            [redis, repo].iter().all(|&port| TcpStream::connect(("127.0.0.1", port)).is_ok())
        });
        let peers = format!("--redis=127.0.0.1:{redis} --repo-server=127.0.0.1:{repo} --repo-server-plaintext");
        argo.spawn("argocd", "argocd-application-controller", &format!("-n argocd {peers} --metrics-port={metrics}"));
        argo
    }

    fn create_application(&self, space: &Space) {
        let destination = json!({"server": "https://kubernetes.default.svc", "namespace": space.name});
        let url = format!("file://{}", self.repository().display());
        let source = json!({"repoURL": url, "path": ".", "targetRevision": "main"});
        for (kind, spec) in [
            ("AppProject", json!({"sourceRepos": [url], "destinations": [destination]})),
            ("Application", json!({"project": "it", "source": source, "destination": destination})),
        ] {
            let resource =
                json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": {"name": "it"}, "spec": spec});
            let file = self.folder.path().join("resource.json");
            fs::write(&file, resource.to_string()).unwrap();
            succeed(kubectl("-n argocd apply -f").arg(file));
        }
    }

    /// The `argocd` binary holds every component, and `name` selects one.
    fn spawn(&mut self, program: &str, name: &str, arguments: &str) {
        let log = fs::File::create(self.folder.path().join(format!("{name}.log"))).unwrap();
        let mut command = Command::new(Path::new(&setting("KAFKATEST_ARGOCD_BIN")).join(program));
        command.args(arguments.split(' ')).current_dir(&self.folder).env("TMPDIR", self.folder.path());
        // With ARGOCD_FAKE_IN_CLUSTER, `kubernetes.default.svc` means the cluster of KUBECONFIG.
        command.envs([
            ("ARGOCD_BINARY_NAME", name),
            ("ARGOCD_FAKE_IN_CLUSTER", "true"),
            ("ARGOCD_GPG_ENABLED", "false"),
        ]);
        self.processes.push(LocalProcess(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()));
    }

    fn repository(&self) -> PathBuf {
        self.folder.path().join("repository")
    }

    fn git(&self, arguments: &str) -> String {
        let mut command = Command::new("git");
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").arg("-C").arg(self.repository());
        succeed(command.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]).args(arguments.split(' ')))
    }

    fn status(&self) -> Value {
        let application = succeed(&mut kubectl("-n argocd get application it -o json"));
        serde_json::from_str::<Value>(&application).unwrap()["status"].take()
    }

    /// Commits the gate with these fields in its spec, and a ConfigMap in the next wave. Returns how their sync ends.
    fn release(&self, release: &str, spec: &str) -> String {
        let mut gate = example("gitops/argocd/tracked.yaml").remove(0);
        let mut fields = yaml(&format!("{{rerun: {release}, {spec}}}"));
        gate["spec"].as_object_mut().unwrap().append(fields.as_object_mut().unwrap());
        let application = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "data": {"release": release},
            "metadata": {"name": "application", "annotations": {"argocd.argoproj.io/sync-wave": "11"}},
        });
        for (file, resource) in [("gate.json", gate), ("application.json", application)] {
            fs::write(self.repository().join(file), resource.to_string()).unwrap();
        }
        self.git("add .");
        self.git(&format!("commit --message={release}"));
        let revision = self.git("rev-parse HEAD").trim().to_owned();

        // As `argocd app sync` does, through the API server that this test does not run.
        let sync = json!({"operation": {"sync": {"revision": revision}}, "status": {"operationState": null}});
        succeed(kubectl("-n argocd patch application it --type=merge -p").arg(sync.to_string()));
        let operation = eventually("the sync to end", || {
            Some(self.status()["operationState"].take()).filter(|operation| operation["finishedAt"].is_string())
        });
        println!("{release}: {}: {}", operation["phase"], operation["message"]);
        assert_eq!(operation["syncResult"]["revision"], revision);
        operation["phase"].as_str().unwrap().to_owned()
    }
}

impl Drop for ArgoCd {
    fn drop(&mut self) {
        self.processes.clear();
        if std::thread::panicking() {
            for name in ["redis-server", "argocd-repo-server", "argocd-application-controller"] {
                let log = fs::read_to_string(self.folder.path().join(format!("{name}.log"))).unwrap_or_default();
                let lines: Vec<_> = log.lines().collect();
                println!("{name}:\n{}", lines[lines.len().saturating_sub(15)..].join("\n"));
            }
        }
        _ = attempt(&mut kubectl(&format!("delete -f {RESOURCES}")));
    }
}
