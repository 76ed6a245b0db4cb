//! Names the operator's durable writes, and cuts it off at one of them.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use http::Method;
use jiff::Timestamp;
use kafkatest::{
    api::{COMMAND_ANNOTATION, Command, DisruptionStatus, Status},
    operator::{Grant, TestName},
};
use serde_json::Value;

use super::{
    space::{self, block_on},
    wire::{self, Answer, Call, InProcess},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub write: String,
    pub occurrence: usize,
    /// Whether the write takes effect, with its answer unheard.
    pub after: bool,
}

/// A bug, planted between the operator and the API server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    /// Each start of the operator has other names for the same Jobs.
    RandomJobNames,
    DeleteJobBeforeReport,
}

#[derive(Default)]
struct Log {
    writes: Vec<String>,
    status: Status,
    cut: Option<Cut>,
    /// How many writes had taken effect at the cut.
    cut_at: Option<usize>,
    /// With any, it is also cut once before and once after each write of a disruption.
    grants: Vec<Grant>,
    disruption_cuts: Vec<(String, bool)>,
}

/// Writes whose number depends on timing have no name. One that this does not know gets its method and resource.
fn name(call: &Call, before: &Status) -> Option<String> {
    let (body, resource) = (call.json(), call.target().0);
    if let Some(write) = disruption_write(call, before) {
        return Some(format!("{DISRUPTION}{write}"));
    }
    let name = match (call.head.method.as_str(), resource) {
        ("GET", _) | (_, "events") => return None,
        (_, "kafkatests") => return status_write(before, &serde_json::from_value(body["status"].clone()).unwrap()),
        ("POST", "jobs") => "create Job",
        ("PATCH", "jobs") if body["spec"]["suspend"] == false => "release Job",
        ("DELETE", "jobs") => "delete Job",
        ("PATCH", "pods") => "command runner",
        ("POST" | "PUT", "configmaps") => body["binaryData"].get("report.json.gz").and(Some("store report"))?,
        ("DELETE", "configmaps") => "delete report",
        (method, _) => return Some(format!("{method} {resource}")),
    };
    Some(name.to_owned())
}

const ROLL_ANNOTATION: &str = "strimzi.io/manual-rolling-update";
const DISRUPTION: &str = "disruption: ";

fn disruption_write(call: &Call, before: &Status) -> Option<String> {
    let campaign = |status: &Status| status.run.clone().and_then(|run| run.disruptions).unwrap_or_default();
    let (body, path, was) = (call.json(), call.head.uri.path(), campaign(before));
    let of_injection = |what: &str| Some(format!("{what} {}", was.injections.len()));
    let name = match (call.head.method.as_str(), call.target()) {
        _ if path.ends_with("/exec") => return of_injection("exec"),
        _ if path.ends_with("/attach") => {
            let container = call.query().split('&').find(|pair| pair.starts_with("container="))?;
            let number: usize = container.rsplit('-').next()?.parse().ok()?;
            let command = if was.injections[number - 1].confirmed_at.is_some() { "end" } else { "begin" };
            return Some(format!("{command} agent {number}"));
        }
        ("GET", _) => return None,
        _ if path.ends_with("/ephemeralcontainers") => return of_injection("add agent"),
        ("PATCH", ("pods", _)) if body["metadata"]["annotations"].get(ROLL_ANNOTATION).is_some() => "withdraw roll",
        _ if path.ends_with("/eviction") => return of_injection("evict"),
        ("POST", ("leases", _)) => "take Lease",
        ("PUT", ("leases", _)) => "renew Lease",
        ("DELETE", ("leases", _)) => "release Lease",
        ("DELETE", ("jobs", "")) => "delete Jobs",
        ("POST", ("jobs", _)) => match body["spec"]["template"]["spec"]["containers"][0]["args"][0].as_str()? {
            "survey" => "launch probe",
            "signal" => return of_injection("launch signal"),
            _ => return None,
        },
        ("PATCH", ("pods", _)) if !was.cluster.is_empty() => {
            match Command::from_text(body["metadata"]["annotations"][COMMAND_ANNOTATION].as_str()?)? {
                Command::Mark(mark) => return Some(format!("mark {}", mark.phase_index)),
                _ => "end load",
            }
        }
        (_, ("kafkatests", _)) => {
            let is = campaign(&serde_json::from_value(body["status"].clone()).unwrap());
            let [(was_struck, was_over), (is_struck, is_over)] =
                [&was, &is].map(|it| it.injections.last().map_or((None, None), |it| (it.injected_at, it.recovered_at)));
            let undone = |it: &DisruptionStatus| it.injections.iter().filter(|it| it.undone_at.is_some()).count();
            match () {
                () if is.injections.len() > was.injections.len() => {
                    return Some(format!("record targets {}", is.injections.len()));
                }
                () if is_struck != was_struck => return of_injection("record injection"),
                () if is_over != was_over => return of_injection("record recovery"),
                () if undone(&is) != undone(&was) => "record undo",
                () if is.ending != was.ending => "record end",
                () if is.released != was.released => "record release",
                () => return None,
            }
        }
        _ => return None,
    };
    Some(name.to_owned())
}

fn status_write(before: &Status, after: &Status) -> Option<String> {
    let [was, is] = [before, after].map(|status| status.run.clone().unwrap_or_default());
    let name = match () {
        () if is.number != was.number => "begin run",
        () if is.superseded != was.superseded => "supersede run",
        () if is.job_uid != was.job_uid => "record Job",
        () if is.finished_at != was.finished_at => "write verdict",
        () if is.settled != was.settled => "settle run",
        () if (is.admitted_at, is.cleanup_done) != (was.admitted_at, was.cleanup_done)
            || after.scheduling != before.scheduling =>
        {
            "note schedule"
        }
        () => return None,
    };
    Some(name.to_owned())
}

/// An operator that is replaced at its cut.
pub struct Cuttable {
    test: TestName,
    bug: Option<Bug>,
    log: Arc<Mutex<Log>>,
    running: Mutex<(InProcess, Arc<AtomicBool>)>,
}

impl Cuttable {
    pub fn start(test: TestName, cut: Option<Cut>, bug: Option<Bug>) -> Self {
        let log = Arc::new(Mutex::new(Log { cut, ..Log::default() }));
        Self { running: Mutex::new(launch(&test, bug, &log)), test, bug, log }
    }

    /// It is cut at every write of its disruptions.
    pub fn disrupting(test: TestName, grant: &Value) -> Self {
        let log = Arc::new(Mutex::new(Log { grants: vec![grant.to_string().parse().unwrap()], ..Log::default() }));
        Self { running: Mutex::new(launch(&test, None, &log)), test, bug: None, log }
    }

    /// Those at which it has been cut both before and after.
    pub fn swept(&self) -> Vec<String> {
        let cuts = &self.log.lock().unwrap().disruption_cuts;
        cuts.iter().filter(|(_, after)| *after).map(|(write, _)| write.clone()).collect()
    }

    /// Starts a new operator if the last was cut.
    pub fn revive(&self) {
        let mut running = self.running.lock().unwrap();
        if running.1.load(Relaxed) {
            *running = launch(&self.test, self.bug, &self.log);
        }
    }

    /// Steps one of the timers.
    pub fn step(&self, reaper: bool, now: Timestamp) {
        let (operator, dead) = {
            let running = self.running.lock().unwrap();
            (running.0.operator.clone(), running.1.clone())
        };
        let tests = [self.test.clone()];
        let death = async {
            while !dead.load(Relaxed) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        block_on(async {
            tokio::select! {
                () = async { if reaper { operator.reap(&tests, now).await } else { operator.schedule(&tests, now).await } } => {}
                () = death => {}
            }
        });
    }

    /// All that took effect, and how many had at the cut.
    pub fn writes(&self) -> (Vec<String>, Option<usize>) {
        let log = self.log.lock().unwrap();
        (log.writes.clone(), log.cut_at)
    }
}

fn launch(test: &TestName, bug: Option<Bug>, log: &Arc<Mutex<Log>>) -> (InProcess, Arc<AtomicBool>) {
    let dead = Arc::new(AtomicBool::new(false));
    let wire = Wire { log: log.clone(), dead: dead.clone(), bug, salt: format!("-x{:04x}", fastrand::u16(..)) };
    (wire::start(&test.namespace, log.lock().unwrap().grants.clone(), move |call| wire.clone().pass(call)), dead)
}

#[derive(Clone)]
struct Wire {
    log: Arc<Mutex<Log>>,
    dead: Arc<AtomicBool>,
    bug: Option<Bug>,
    salt: String,
}

impl Wire {
    async fn pass(self, call: Call) -> Answer {
        let write = name(&call, &self.log.lock().unwrap().status);
        if self.bug == Some(Bug::DeleteJobBeforeReport) && write.as_deref() == Some("store report") {
            self.clone().delete_job_of(&call).await;
        }
        self.die_if_cut(write.as_ref(), false).await;
        let answer = if self.bug == Some(Bug::RandomJobNames) {
            self.send_salted(call.clone()).await
        } else {
            call.clone().send().await
        }?;
        if answer.status().is_success() && call.is_write() || answer.status().is_informational() {
            {
                let mut log = self.log.lock().unwrap();
                log.writes.extend(write.clone());
                if call.target().0 == "kafkatests" {
                    log.status = serde_json::from_value(call.json()["status"].take()).unwrap();
                }
            }
            self.die_if_cut(write.as_ref(), true).await;
        }
        Ok(answer)
    }

    /// A dead operator's calls never return.
    async fn die_if_cut(&self, write: Option<&String>, after: bool) {
        {
            let mut log = self.log.lock().unwrap();
            let occurrence = log.writes.iter().filter(|it| Some(*it) == write).count() + usize::from(!after);
            if log
                .cut
                .take_if(|cut| (Some(&cut.write), cut.occurrence, cut.after) == (write, occurrence, after))
                .is_some()
            {
                log.cut_at = Some(log.writes.len());
                self.dead.store(true, Relaxed);
            }
            let point = write.and_then(|it| it.strip_prefix(DISRUPTION)).map(|write| (write.to_owned(), after));
            if let Some(point) = point.filter(|it| !log.disruption_cuts.contains(it) && !self.dead.load(Relaxed)) {
                log.disruption_cuts.push(point);
                self.dead.store(true, Relaxed);
            }
        }
        if self.dead.load(Relaxed) {
            std::future::pending().await
        }
    }

    async fn delete_job_of(self, report: &Call) {
        let metadata = &report.json()["metadata"];
        let jobs = kube::Api::<k8s_openapi::api::batch::v1::Job>::namespaced(
            space::client(),
            metadata["namespace"].as_str().unwrap(),
        );
        let job = metadata["name"].as_str().unwrap().trim_end_matches("-report");
        if jobs.delete(job, &kube::api::DeleteParams::foreground()).await.is_ok() {
            self.log.lock().unwrap().writes.push("delete Job".into());
        }
        while jobs.get_opt(job).await.unwrap().is_some() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn send_salted(&self, mut call: Call) -> Answer {
        let (resource, name) = call.target();
        if resource != "jobs" || call.query().contains("watch=true") {
            return call.send().await;
        }
        if !name.is_empty() {
            call.head.uri = call.head.uri.to_string().replace(name, &format!("{name}{}", self.salt)).parse().unwrap();
        } else if call.head.method == Method::POST {
            let mut job = call.json();
            job["metadata"]["name"] =
                Value::from(format!("{}{}", job["metadata"]["name"].as_str().unwrap(), self.salt));
            call.body = job.to_string().into();
        }
        let (head, body) = call.send().await?.into_parts();
        wire::answer(
            head.status.as_u16(),
            String::from_utf8_lossy(&body.collect_bytes().await?).replace(&self.salt, ""),
        )
    }
}
