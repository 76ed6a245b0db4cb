//! `/healthz`, `/readyz` and `/metrics`.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use axum::{Router, http::StatusCode, routing::get};
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

use super::{exposition, reconcile::Operator};

const BACKLOG: i32 = 128;

/// `[::]` means every address of both families, because the kubelet probes a pod's first address, which may be of either.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    listen_with(address, |domain| Socket::new(domain, Type::STREAM, None))
}

fn listen_with(address: SocketAddr, new_socket: impl Fn(Domain) -> io::Result<Socket>) -> io::Result<TcpListener> {
    let socket = match new_socket(Domain::for_address(address)) {
        // The kernel has no IPv6.
        Err(error) if address.ip() == Ipv6Addr::UNSPECIFIED && error.raw_os_error() == Some(libc::EAFNOSUPPORT) => {
            return listen_with((Ipv4Addr::UNSPECIFIED, address.port()).into(), new_socket);
        }
        socket => socket?,
    };
    if address.is_ipv6() {
        // The default depends on the sysctl `net.ipv6.bindv6only`.
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

/// A replica that waits for the Lease is ready, and has no tests in its metrics.
pub async fn serve_http(operator: Arc<Operator>, listener: TcpListener) -> io::Result<()> {
    let watching = operator.clone();
    let ready = async move || {
        if watching.tests.is_ready() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "KafkaTests have not been listed yet\n")
        }
    };
    let metrics = async move || {
        let tests = operator.tests.is_listed().then(|| operator.tests.all());
        exposition::response(operator.metrics.render(tests.as_deref(), &operator.canaries.all()))
    };
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    axum::serve(listener, routes).await
}

#[cfg(test)]
mod tests {
    use std::net::TcpStream;

    use super::*;

    /// Whether the listener is reached over IPv4, and over IPv6.
    fn reached(listener: &TcpListener) -> [bool; 2] {
        let port = listener.local_addr().unwrap().port();
        ["127.0.0.1", "::1"].map(|host| TcpStream::connect((host, port)).is_ok())
    }

    #[tokio::test]
    async fn the_ipv6_wildcard_serves_both_families_although_sockets_default_to_ipv6_only() {
        let ipv6_only = |domain| {
            let socket = Socket::new(domain, Type::STREAM, None)?;
            if domain == Domain::IPV6 {
                socket.set_only_v6(true)?;
            }
            Ok(socket)
        };
        let has_ipv6 = std::net::TcpListener::bind("[::1]:0").is_ok();
        assert_eq!(reached(&listen_with("[::]:0".parse().unwrap(), ipv6_only).unwrap()), [true, has_ipv6]);
    }

    #[tokio::test]
    async fn only_the_wildcard_falls_back_to_ipv4_on_a_kernel_without_ipv6() {
        let no_ipv6 = |domain| match domain {
            Domain::IPV6 => Err(io::Error::from_raw_os_error(libc::EAFNOSUPPORT)),
            _ => Socket::new(domain, Type::STREAM, None),
        };
        assert_eq!(reached(&listen_with("[::]:0".parse().unwrap(), no_ipv6).unwrap()), [true, false]);
        assert!(listen_with("[::1]:0".parse().unwrap(), no_ipv6).is_err());
    }
}
