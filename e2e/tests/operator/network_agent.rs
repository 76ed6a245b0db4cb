//! The network agent on its own, between two network namespaces. Unlike the lab's pods, these also have IPv6.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{IpAddr, SocketAddr, TcpListener, TcpStream},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use kafkatest::{
    api::{
        ASSIGNMENT_VARIABLE, Direction,
        network::{BEGIN, END},
    },
    plan::{
        disruptions::{Impairment, NetworkFault, Peers},
        network_agent::{AgentRequest, PeerMap},
    },
};
use socket2::{Domain, Socket, Type};

use crate::support::{BINARY, attempt, needs, space::LocalProcess, succeed};

/// The last part of each host's addresses. The target is a broker and a controller.
const TARGET: u8 = 1;
const CLIENT: u8 = 2;
const PLAIN_BROKER: u8 = 3;
const COMBINED_BROKER: u8 = 4;
const HEALTH_PROBE: u8 = 5;

const BROKER_PORT: u16 = 9092;
const CONTROLLER_PORT: u16 = 9093;
const HTTP_PROBE_PORT: u16 = 8080;
const TIMEOUT: Duration = Duration::from_secs(2);

fn addresses(host: u8) -> [IpAddr; 2] {
    [format!("192.0.2.{host}"), format!("2001:db8::{host}")].map(|address| address.parse().unwrap())
}

/// The calling thread, and the threads and processes that it then starts, get an empty network of their own.
fn enter_new_network() {
    // SAFETY: the call takes no pointer, and changes only the calling thread's network namespace.
    assert_eq!(unsafe { libc::unshare(libc::CLONE_NEWNET) }, 0, "{}", io::Error::last_os_error());
}

fn ip(arguments: &str) {
    succeed(Command::new("ip").args(arguments.split(' ')));
}

fn take_addresses(hosts: &[u8]) {
    for [v4, v6] in hosts.iter().copied().map(addresses) {
        ip(&format!("address add {v4}/24 dev link0"));
        ip(&format!("address add {v6}/64 dev link0 nodad"));
    }
    ip("link set link0 up");
}

/// Runs `work` in the target's network, with a function that makes a TCP socket in its peers' network.
fn in_target_network(work: impl FnOnce(&(dyn Fn(Domain) -> Socket + Sync)) + Send) {
    let (requests, inbox) = mpsc::channel::<(Domain, mpsc::Sender<Socket>)>();
    let (linked, link) = mpsc::channel();
    let target = move || {
        enter_new_network();
        // SAFETY: the call has no arguments, and cannot fail.
        let target_thread = unsafe { libc::gettid() };
        thread::spawn(move || {
            enter_new_network();
            ip(&format!("link add link0 type veth peer name link0 netns {target_thread}"));
            take_addresses(&[CLIENT, PLAIN_BROKER, COMBINED_BROKER, HEALTH_PROBE]);
            linked.send(()).unwrap();
            for (domain, reply) in inbox {
                reply.send(Socket::new(domain, Type::STREAM, None).unwrap()).unwrap();
            }
        });
        link.recv().unwrap();
        take_addresses(&[TARGET]);
        [BROKER_PORT, CONTROLLER_PORT, HTTP_PROBE_PORT].into_iter().for_each(serve_echo);
        work(&|domain| {
            let (reply, socket) = mpsc::channel();
            requests.send((domain, reply)).unwrap();
            socket.recv().unwrap()
        });
    };
    thread::scope(|scope| drop(scope.spawn(target)));
}

fn serve_echo(port: u16) {
    let listener = TcpListener::bind(("::", port)).unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            stream.set_nodelay(true).unwrap();
            thread::spawn(move || io::copy(&mut &stream, &mut &stream));
        }
    });
}

fn connect(new_socket: &dyn Fn(Domain) -> Socket, host: u8, family: usize, port: u16) -> io::Result<TcpStream> {
    let target = SocketAddr::new(addresses(TARGET)[family], port);
    let socket = new_socket(Domain::for_address(target));
    socket.bind(&SocketAddr::new(addresses(host)[family], 0).into())?;
    socket.connect_timeout(&target.into(), TIMEOUT)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.set_tcp_nodelay(true)?;
    Ok(socket.into())
}

fn round_trip(mut stream: TcpStream) -> io::Result<Duration> {
    let began = Instant::now();
    stream.write_all(b"x")?;
    stream.read_exact(&mut [0])?;
    Ok(began.elapsed())
}

fn agent_command(impairment: Impairment, role: &str, direction: Direction, not_after: Timestamp) -> Command {
    let from = Peers { brokers: role == "Brokers", controllers: role == "Controllers", clients: role == "Clients" };
    let peers = PeerMap {
        own: addresses(TARGET).into(),
        is_controller: true,
        controller_port: CONTROLLER_PORT,
        plain_brokers: addresses(PLAIN_BROKER).into(),
        combined_brokers: addresses(COMBINED_BROKER).into(),
        health_probe: addresses(HEALTH_PROBE).into(),
        http_probe_ports: vec![HTTP_PROBE_PORT],
        tcp_probe_ports: vec![BROKER_PORT],
    };
    let fault = NetworkFault { impairment, from, direction, duration: Duration::from_secs(600) };
    let request = AgentRequest { name: "agent".into(), fault, not_after, peers };
    let mut command = Command::new(BINARY);
    command.arg("network-agent").env(ASSIGNMENT_VARIABLE, serde_json::json!(request).to_string());
    command
}

/// Runs `work` while the fault is in force.
fn during<T>(impairment: Impairment, role: &str, direction: Direction, work: impl FnOnce() -> T) -> T {
    let mut command = agent_command(impairment, role, direction, Timestamp::MAX);
    let mut agent = LocalProcess(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut input = agent.0.stdin.take().unwrap();
    let mut log = BufReader::new(agent.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    writeln!(input, "{BEGIN}").unwrap();
    assert!(log.any(|line| line.contains("InForce")));
    let result = work();
    writeln!(input, "{END}").unwrap();
    assert!(log.any(|line| line.contains("Ended")) && agent.0.wait().unwrap().success());
    result
}

#[test]
fn the_agent_hits_only_the_chosen_role_in_both_address_families() {
    needs::lab();
    let connections = [
        (CLIENT, BROKER_PORT, "Clients"),
        (CLIENT, HTTP_PROBE_PORT, ""),
        (HEALTH_PROBE, BROKER_PORT, ""),
        (PLAIN_BROKER, BROKER_PORT, "Brokers"),
        (PLAIN_BROKER, CONTROLLER_PORT, "Brokers"),
        (COMBINED_BROKER, BROKER_PORT, "Brokers"),
        (COMBINED_BROKER, CONTROLLER_PORT, "Controllers"),
    ];
    in_target_network(|new_socket| {
        let expect_cut = |cut_role: &str| {
            thread::scope(|scope| {
                for ((host, port, role), family) in connections.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
                    scope.spawn(move || {
                        let stream = connect(new_socket, host, family, port);
                        assert!(host != CLIENT || stream.is_ok(), "a TCP probe of the kubelet would fail");
                        let is_cut = stream.and_then(round_trip).is_err();
                        assert_eq!(is_cut, role == cut_role, "{} to port {port}", addresses(host)[family]);
                    });
                }
            });
        };
        // IPv6 needs a moment on a new link.
        crate::support::until("the link", || connect(new_socket, CLIENT, 1, BROKER_PORT).is_ok());
        for (role, direction) in
            [("Brokers", Direction::In), ("Controllers", Direction::Out), ("Clients", Direction::Both)]
        {
            during(Impairment::Cut, role, direction, || expect_cut(role));
        }
        expect_cut("no role");

        // Many small responses are on their way at once. TCP would hold the later ones back if it saw the first waiting.
        let delay = Duration::from_millis(500);
        for family in [0, 1] {
            let mut stream = connect(new_socket, CLIENT, family, BROKER_PORT).unwrap();
            let mut reader = stream.try_clone().unwrap();
            let mut waits = during(Impairment::Delay(delay), "Clients", Direction::Out, || {
                let arrivals =
                    thread::spawn(move || [(); 8].map(|()| reader.read_exact(&mut [0]).map(|()| Instant::now())));
                let sends = [(); 8].map(|()| {
                    thread::sleep(delay / 25);
                    let sent = Instant::now();
                    stream.write_all(b"x").unwrap();
                    sent
                });
                let arrivals = arrivals.join().unwrap();
                arrivals.into_iter().zip(sends).map(|(arrived, sent)| arrived.unwrap() - sent).collect::<Vec<_>>()
            });
            waits.sort();
            assert!(waits[0] >= delay && waits[6] < delay.mul_f64(1.2), "{waits:?}");
        }

        let mut late = agent_command(Impairment::Cut, "Clients", Direction::Both, Timestamp::now());
        assert!(attempt(&mut late).unwrap_err().contains("safety check was out of date"));
    });
}
