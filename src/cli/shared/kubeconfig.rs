//! Turns a kubeconfig into the client's settings, and corrects them where `kube` would differ from kubectl.

use std::{env, net::IpAddr};

use anyhow::{Context, bail, ensure};
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};

/// `context` is `None` for the current context.
pub async fn load(kubeconfig: Kubeconfig, context: Option<&String>) -> anyhow::Result<Config> {
    let own_proxy = proxy_url(&kubeconfig, context);
    let options = KubeConfigOptions { context: context.cloned(), ..KubeConfigOptions::default() };
    let mut config = match Config::from_custom_kubeconfig(kubeconfig, &options).await {
        Err(KubeconfigError::ParseNoProxy(error)) => {
            bail!("NO_PROXY must list hosts, addresses or CIDR ranges, with one comma between two of them: {error}")
        }
        config => config?,
    };

    // NO_PROXY does not apply to a kubeconfig's own proxy.
    let no_proxy = ["NO_PROXY", "no_proxy"].iter().find_map(|name| env::var(name).ok().filter(|list| !list.is_empty()));
    let is_proxied = is_proxied(&config.cluster_url, &no_proxy.unwrap_or_default());
    let from_environment = config.proxy_url.take().filter(|_| is_proxied).map(|proxy| proxy.to_string());
    config.proxy_url = own_proxy.or(from_environment).as_deref().map(parse_proxy).transpose()?;

    // A public OIDC client has no secret, and `kube` refreshes no token without one.
    if let Some(provider) = config.auth_info.auth_provider.as_mut().filter(|provider| provider.name == "oidc") {
        provider.config.entry("client-secret".into()).or_default();
    }
    Ok(config)
}

/// The `proxy-url` of the context's cluster.
fn proxy_url(kubeconfig: &Kubeconfig, context: Option<&String>) -> Option<String> {
    let name = context.or(kubeconfig.current_context.as_ref())?;
    let context = kubeconfig.contexts.iter().find(|context| context.name == *name)?.context.as_ref()?;
    let cluster = kubeconfig.clusters.iter().find(|cluster| cluster.name == context.cluster)?.cluster.as_ref()?;
    cluster.proxy_url.clone().filter(|url| !url.is_empty())
}

/// kubectl reaches loopback directly, and takes `example.com` in NO_PROXY to include its subdomains. `kube` does neither.
fn is_proxied(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    // The matcher is asked only about the list. Given the real proxy, it would ignore one that it cannot parse.
    let matcher = Matcher::builder().all("any-proxy").no(no_proxy).build_lossy();
    !is_loopback && matcher.intercept(server).is_some()
}

/// The errors leave out the URL, which may hold a password.
fn parse_proxy(url: &str) -> anyhow::Result<Uri> {
    const HELP: &str = "HTTPS_PROXY or the kubeconfig's proxy-url must be an http, https or socks5 URL";
    let with_scheme = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    let proxy: Uri = with_scheme.parse().context(HELP)?;
    ensure!(matches!(proxy.scheme_str(), Some("http" | "https" | "socks5" | "socks5h")), HELP);
    Ok(proxy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_and_the_subdomains_of_a_no_proxy_entry_are_reached_directly() {
        let is_proxied = |server: &str| is_proxied(&server.parse().unwrap(), "corp.example,fd00::/8");
        for server in ["localhost:6443", "127.0.0.1:6443", "[::1]:6443", "api.corp.example", "[fd00::1]"] {
            assert!(!is_proxied(&format!("https://{server}")), "{server}");
        }
        assert!(is_proxied("https://api.othercorp.example"));
    }
}
