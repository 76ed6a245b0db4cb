//! Leader election among the operator's replicas. Every write is conditional, so a leader that has not noticed that it
//! lost the Lease does no harm.

use anyhow::Context;
use kube::Client;
use kube_lease_manager::LeaseManagerBuilder;

const LEASE_SECONDS: u64 = 15;
/// The holder renews this long before the lease ends.
const RENEW_BEFORE_SECONDS: u64 = 8;

/// Does the work once this process holds the Lease, in the client's namespace. Fails if the Lease is lost.
/// The Lease is released when the work ends. If `stop` completes before the election is won, no work is done.
pub async fn as_leader(
    client: Client,
    lease: &str,
    stop: impl Future,
    work: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let identity = format!("{}_{:08x}", std::env::var("HOSTNAME").unwrap_or_default(), fastrand::u32(..));
    let manager = LeaseManagerBuilder::new(client.clone(), lease)
        .with_namespace(client.default_namespace())
        .with_identity(identity);
    let manager = manager.with_duration(LEASE_SECONDS).with_grace(RENEW_BEFORE_SECONDS).build().await;
    let (mut leading, renewing) = manager.with_context(|| format!("cannot use Lease {lease}"))?.watch().await;
    let is_elected = tokio::select! {
        elected = leading.wait_for(|&leading| leading) => elected.is_ok(),
        _ = stop => false,
    };
    if is_elected {
        tracing::info!("leading");
        tokio::select! {
            () = work => {}
            _ = leading.wait_for(|&leading| !leading) => anyhow::bail!("another replica has taken Lease {lease}"),
        }
    }
    drop(leading);
    renewing.await??;
    Ok(())
}
