//! `kafkatest attach` gives every event once and in order, whatever happens meanwhile.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
};

use flate2::write::GzEncoder;
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kafkatest::{
    api::{Reason, events::Subject},
    operator::archive::Archive,
};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use crate::support::{
    Expect,
    space::{LocalProcess, Space, Test, block_on, client, kubectl},
    succeed, until,
};

/// A kubeconfig whose connections are each cut after a random number of bytes, once the count is above zero.
fn unreliable_kubeconfig(cuts: Arc<AtomicU32>) -> tempfile::NamedTempFile {
    let mut config: Value =
        serde_json::from_str(&succeed(&mut kubectl("config view --raw --flatten --minify -o json"))).unwrap();
    let (cluster, listener) = (&mut config["clusters"][0]["cluster"], TcpListener::bind("127.0.0.1:0").unwrap());
    let server: http::Uri = cluster["server"].as_str().unwrap().parse().unwrap();
    (cluster["tls-server-name"], cluster["server"]) =
        (json!(server.host()), json!(format!("https://{}", listener.local_addr().unwrap())));
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let (far, cuts) =
                (TcpStream::connect((server.host().unwrap(), server.port_u16().unwrap_or(443))).unwrap(), cuts.clone());
            let (mut from, mut to) = (near.try_clone().unwrap(), far.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
            thread::spawn(move || {
                while io::copy(&mut (&far).take(fastrand::u64(1..60_000)), &mut &near).is_ok_and(|bytes| bytes > 0)
                    && cuts.load(Relaxed) == 0
                {}
                _ = cuts.fetch_update(Relaxed, Relaxed, |count| (count > 0).then_some(count + 1));
                _ = (near.shutdown(Shutdown::Both), far.shutdown(Shutdown::Both));
            });
        }
    });
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(config.to_string().as_bytes()).unwrap();
    file
}

fn stored(test: &Test) -> (ConfigMap, Vec<Value>) {
    let map = test.children::<ConfigMap>().remove(0);
    (map.clone(), Archive::raw_events(&map).unwrap())
}

fn replace(map: &ConfigMap) {
    block_on(Api::<ConfigMap>::namespaced(client(), &map.namespace().unwrap()).replace(
        &map.name_any(),
        &Default::default(),
        map,
    ))
    .unwrap();
}

#[test]
fn the_sequence_is_whole_across_cuts_a_restart_and_the_pods_removal() {
    let space = Space::empty();
    let operator = space.local_operator("");
    let stages = "[{name: \"a\\e[31m\", rate: 50, duration: 5s}, {name: b, rate: 50, duration: 10m}]";
    let test = space.apply("test", &format!("load: {{stages: {stages}}}, faults: {{rates: {{CommitUnknown: 0.02}}}}"));
    test.producing();
    drop(operator);
    let map = stored(&test).0;
    let mut archive = Archive::from_config_map(&map).unwrap();
    (0..1_000).for_each(|number| archive.note(Timestamp::now(), Subject::Stage, format!("backlog {number}")));
    replace(&archive.to_config_map(map.metadata));
    let operator = space.local_operator("");

    let cuts = Arc::new(AtomicU32::new(0));
    let config = unreliable_kubeconfig(cuts.clone());
    let mut attach = space.cli("attach test --after 2 -o json");
    let mut attach =
        LocalProcess(attach.arg("--kubeconfig").arg(config.path()).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(attach.0.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let first = lines.next();
    let await_news = || {
        let count = stored(&test).1.len();
        until("more events", || stored(&test).1.len() > count);
    };
    // The backlog is larger than the pipe, so the replay is still under way.
    await_news();
    cuts.store(1, Relaxed);
    let reader = thread::spawn(move || first.into_iter().chain(lines).collect::<Vec<_>>());
    until("several cuts", || cuts.load(Relaxed) > 3);
    drop(operator);
    let _operator = space.local_operator("");
    await_news();
    until("a fault", || stored(&test).1.iter().any(|event| event["notice"]["about"] == "Fault"));
    succeed(&mut space.kubectl("delete pods -l kafkatest.dev/run-id --wait=false"));
    test.settled().expect(Reason::PodDeleted, "");

    let ((mut map, mut events), seen) = (stored(&test), reader.join().unwrap());
    assert!(events.iter().map(|event| event["seq"].as_u64().unwrap()).eq(1..=events.len() as u64));
    assert!(seen == events[2..] && seen.len() > 1_000 && seen.last().unwrap()["result"]["reason"] == "PodDeleted");
    assert_eq!(attach.0.wait().unwrap().code(), Some(3));

    events[1_000] = json!({"seq": 1_001, "ofALaterVersion": true});
    let mut packer = GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(json!(events).to_string().as_bytes()).unwrap();
    map.binary_data.as_mut().unwrap().insert("events.json.gz".into(), ByteString(packer.finish().unwrap()));
    replace(&map);
    let text = String::from_utf8(space.cli("attach test@1").output().unwrap().stdout).unwrap();
    assert!(
        text.lines().count() == events.len()
            && text.contains("1001 - Unreadable")
            && text.contains("a [31m")
            && !text.contains('\x1b')
    );
}

#[test]
fn a_refused_run_and_a_missing_test_each_end_it() {
    let space = Space::new("");
    space.apply("test", "topic: {name: __ours}");
    let ended = |name| space.cli("attach").arg(name).output().unwrap();
    assert!(
        ended("test").status.code() == Some(3)
            && String::from_utf8_lossy(&ended("test").stdout).contains("InvalidSpec")
    );
    assert_eq!(["absent", "test@7", "test@x"].map(|name| ended(name).status.code()), [Some(2); 3]);
}
