//! Hosts a canary, for `kafkatest canary` and for a canary's pod: serves its metrics, reads its credentials again
//! when they change, and stops it at a signal.

use std::{net::SocketAddr, path::Path, sync::Arc, thread, time::Duration};

use anyhow::Context;
use axum::{Router, http::StatusCode, routing::get};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    api::{CanaryState, Reason, Verdict, text::counted},
    engine::Canary,
    kafka::{Cluster, auth::Credentials},
    operator,
    plan::Connection,
};

const TICK: Duration = Duration::from_millis(500);
/// The credentials are read once in this many ticks.
const RELOAD_TICKS: u64 = 4;
/// Shorter than a pod's grace period.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Host<'a> {
    pub canary: Arc<Canary>,
    pub listen: SocketAddr,
    /// Says where the credentials are now. A properties file may itself hold them.
    pub connection: &'a dyn Fn() -> anyhow::Result<Connection>,
    pub secrets: Option<&'a Path>,
}

impl Host<'_> {
    /// `show` is given the state twice a second, and as the canary ends. Returns the verdict on all that the canary wrote.
    pub async fn run(&self, mut show: impl FnMut(CanaryState)) -> anyhow::Result<Verdict> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut hangup = signal(SignalKind::hangup())?;
        self.serve()?;
        let mut loaded = None;
        let mut engine: Option<(Cluster, thread::JoinHandle<()>)> = None;
        let mut stopped_at = None;
        for tick in 0.. {
            if tick % RELOAD_TICKS == 0
                && let Some(credentials) = self.changed_credentials(&mut loaded)
            {
                match &engine {
                    Some((cluster, _)) => {
                        tracing::info!("the credentials have changed, and new connections use the new ones");
                        cluster.replace_credentials(credentials);
                    }
                    None => engine = Some(self.start(credentials)),
                }
            }
            let has_ended = engine.as_ref().map_or(stopped_at.is_some(), |(_, thread)| thread.is_finished());
            show(self.canary.state());
            if has_ended || stopped_at.is_some_and(|at: tokio::time::Instant| at.elapsed() > STOP_TIMEOUT) {
                break;
            }
            tokio::select! {
                () = tokio::time::sleep(if stopped_at.is_some() { TICK / 10 } else { TICK }) => continue,
                _ = interrupt.recv() => if stopped_at.is_some() { break },
                _ = terminate.recv() => {}
                _ = hangup.recv() => {}
            }
            tracing::info!("stopping, after one more audit");
            stopped_at.get_or_insert_with(tokio::time::Instant::now);
            self.canary.stop();
        }
        anyhow::ensure!(stopped_at.is_some(), "the canary hit a bug; the log has the details");
        Ok(self.conclude(engine.is_none_or(|(_, thread)| thread.is_finished())))
    }

    fn conclude(&self, has_finished: bool) -> Verdict {
        let (state, unverified) = (self.canary.state(), self.canary.unverified_records());
        let (verdict, why) = if state.violation_count > 0 {
            let (violations, lost) =
                (counted(state.violation_count, "violation"), counted(state.lost_records, "record"));
            (Verdict::Failed, format!("with {violations} found and {lost} lost"))
        } else if !state.has_started {
            (Verdict::Inconclusive, "before any record was written and read back".to_owned())
        } else if unverified > 0 {
            (
                Verdict::Inconclusive,
                format!("with no violation found, but {} not audited", counted(unverified, "record")),
            )
        } else if !has_finished || self.canary.has_given_up_an_audit() {
            (Verdict::Inconclusive, "with no violation found, but an audit could not finish".to_owned())
        } else {
            (Verdict::Passed, "with every acknowledged record verified".to_owned())
        };
        tracing::info!("stopped, {why}");
        verdict
    }

    fn serve(&self) -> anyhow::Result<()> {
        let listener = operator::listen(self.listen)
            .with_context(|| format!("cannot listen on {}: choose another --listen", self.listen))?;
        tracing::info!("serving http://{}/metrics", listener.local_addr()?);
        let canary = self.canary.clone();
        let metrics = async move || operator::exposition::response(operator::exposition::text(canary.registry()));
        let canary = self.canary.clone();
        let health = async move || match canary.has_hung() {
            true => (StatusCode::SERVICE_UNAVAILABLE, "the canary's probes have stopped\n"),
            false => (StatusCode::OK, "ok\n"),
        };
        let routes = Router::new().route("/metrics", get(metrics)).route("/healthz", get(health));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(())
    }

    fn start(&self, credentials: Credentials) -> (Cluster, thread::JoinHandle<()>) {
        let (canary, cluster) = (self.canary.clone(), Cluster::new(credentials));
        (cluster.clone(), thread::spawn(move || canary.run(&cluster)))
    }

    /// Credentials that cannot be read are a problem in the state, and the last good ones stay in use. `loaded`
    /// identifies what was read last.
    fn changed_credentials(&self, loaded: &mut Option<(Connection, u64)>) -> Option<Credentials> {
        let result = match (self.connection)() {
            Ok(connection) => {
                let found = (connection.clone(), Credentials::fingerprint(&connection, self.secrets));
                if loaded.replace(found.clone()) == Some(found) {
                    return None;
                }
                Credentials::load(&connection, self.secrets)
            }
            Err(error) => {
                *loaded = None;
                Err(format!("{error:#}"))
            }
        };
        self.canary
            .report_credentials(result.as_ref().err().map(|problem| Reason::CredentialsUnusable.because(problem)));
        result.ok()
    }
}
