//! A file's login: from librdkafka's properties, or from the JAAS options of Kafka's, Strimzi's and MSK's modules.

use anyhow::{Context, bail, ensure};
use regex_lite::Regex;

use super::{
    jaas,
    properties::{Environment, Properties},
    tls,
};
use crate::{
    api::Mechanism,
    plan::connection::{Aws, LoginEncoding, Oauth, Sasl, Source},
};

/// The starts of properties and JAAS options that choose another way to log in. To ignore one would be to log in as
/// someone else, or not at all.
const OTHER_LOGINS: [&str; 12] = [
    "oauth.access.token.location",
    "oauth.refresh.token",
    "oauth.password.grant.",
    "oauth.client.assertion",
    "sasl.oauthbearer.assertion.",
    "sasl.oauthbearer.config",
    "unsecuredLogin",
    "awsRoleArn",
    "awsRoleAccessKeyId",
    "awsRoleSecretAccessKey",
    "awsRoleExternalId",
    "awsRoleSessionToken",
];
const SUPPORTED_LOGINS: &str = "OAuth works with a client id and secret, and MSK with a profile or the environment";

/// `servers` are the bootstrap addresses, if they are known.
pub fn take(properties: &mut Properties, servers: &str) -> anyhow::Result<Sasl> {
    let handlers = ["sasl.login.callback.handler.class", "sasl.client.callback.handler.class"];
    let handlers = handlers.map(|name| properties.take(name).unwrap_or_default()).join(" ");
    let mechanism = mechanism(properties, &handlers)?;

    let line = properties.take("sasl.jaas.config");
    let mut options = line.as_deref().map(jaas::options).transpose().context("sasl.jaas.config")?.unwrap_or_default();
    if handlers.contains("io.strimzi.") {
        options.extend(strimzi_variables(&properties.environment));
    }
    let mut options = Properties::new(options, Environment::new());
    refuse_other_logins(properties, &mut options)?;

    let mut sasl = Sasl { mechanism, login: None, oauth: None, aws: None };
    match mechanism {
        Mechanism::Plain | Mechanism::Scram256 | Mechanism::Scram512 => {
            let username = required(properties, "sasl.username", &mut options, &["username"])?;
            let password = required(properties, "sasl.password", &mut options, &["password"])?;
            sasl.login = Some((Source::Text(username), Source::Text(password)));
        }
        Mechanism::OauthBearer => {
            sasl.oauth = Some(oauth(properties, &mut options)?);
            let id =
                required(properties, "sasl.oauthbearer.client.id", &mut options, &["clientId", "oauth.client.id"])?;
            let secret_options = ["clientSecret", "oauth.client.secret"];
            let secret = required(properties, "sasl.oauthbearer.client.secret", &mut options, &secret_options)?;
            sasl.login = Some((Source::Text(id), Source::Text(secret)));
        }
        Mechanism::MskIam => {
            let keys = properties.take("sasl.username").zip(properties.take("sasl.password"));
            sasl.login = keys.map(|(id, secret)| (Source::Text(id), Source::Text(secret)));
            let region = aws_region(servers, &properties.environment)?;
            sasl.aws = Some(Aws { region, profile: options.take("awsProfileName") });
        }
    }
    if let Some(problem) = sasl.check() {
        bail!("sasl: {problem}");
    }
    properties.add_unused_options(&options);
    Ok(sasl)
}

fn mechanism(properties: &mut Properties, handlers: &str) -> anyhow::Result<Mechanism> {
    let name = properties.take("sasl.mechanism").unwrap_or_default().to_uppercase();
    let Ok(mechanism) = serde_json::from_value(name.into()) else {
        bail!(
            "sasl.mechanism: must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM; the default, \
             GSSAPI (Kerberos), is not supported"
        );
    };
    Ok(if handlers.contains("msk") { Mechanism::MskIam } else { mechanism })
}

/// Strimzi's library prefers a variable such as `OAUTH_CLIENT_SECRET` to the option `oauth.client.secret`.
fn strimzi_variables(environment: &Environment) -> impl Iterator<Item = (String, String)> {
    let variables = environment.iter().filter(|(name, _)| name.starts_with("OAUTH_"));
    variables.map(|(name, value)| (name.to_lowercase().replace('_', "."), value.clone()))
}

fn refuse_other_logins(properties: &mut Properties, options: &mut Properties) -> anyhow::Result<()> {
    let is_other =
        |name: &&str| *name == "oauth.access.token" || OTHER_LOGINS.iter().any(|start| name.starts_with(start));
    let others: Vec<_> = properties.names().chain(options.names()).filter(is_other).collect();
    ensure!(others.is_empty(), "{}: not supported; {SUPPORTED_LOGINS}", others.join(", "));
    for (name, supported) in [
        ("sasl.oauthbearer.grant.type", "client_credentials"),
        ("sasl.oauthbearer.metadata.authentication.type", "none"),
    ] {
        let is_supported = properties.take(name).is_none_or(|value| value.eq_ignore_ascii_case(supported));
        ensure!(is_supported, "{name}: only {supported} is supported");
    }
    ensure!(options.take_bool("tokenauth")? != Some(true), "tokenauth: delegation tokens are not supported");
    Ok(())
}

/// The property, or else the first of these JAAS options.
fn optional(
    properties: &mut Properties,
    name: &str,
    options: &mut Properties,
    option_names: &[&str],
) -> Option<String> {
    properties.take(name).or_else(|| option_names.iter().find_map(|option| options.take(option)))
}

fn required(
    properties: &mut Properties,
    name: &str,
    options: &mut Properties,
    option_names: &[&str],
) -> anyhow::Result<String> {
    optional(properties, name, options, option_names).with_context(|| {
        format!(
            "the login needs {name}, or {} in sasl.jaas.config; a line continues only if it ends in a backslash",
            option_names.join(" or ")
        )
    })
}

fn oauth(properties: &mut Properties, options: &mut Properties) -> anyhow::Result<Oauth> {
    // librdkafka needs this property for OIDC. Here the token endpoint is enough.
    properties.take("sasl.oauthbearer.method");
    let token_endpoint =
        required(properties, "sasl.oauthbearer.token.endpoint.url", options, &["oauth.token.endpoint.uri"])?;

    let mut extensions = options.take_prefixed("extension_");
    extensions.extend(options.take_prefixed("oauth.sasl.extension."));
    for pair in properties.take("sasl.oauthbearer.extensions").iter().flat_map(|list| list.split_terminator(',')) {
        let (key, value) = pair.split_once('=').context("sasl.oauthbearer.extensions: must be KEY=VALUE,...")?;
        extensions.push((key.trim().to_owned(), value.trim().to_owned()));
    }

    let mut trust = tls::java_trust(options, "oauth.ssl.truststore")?;
    if trust.is_system() {
        trust = tls::java_trust(options, "ssl.truststore")?;
    }
    trust.pem.extend(tls::librdkafka_trust(properties, "https.ca")?);

    let is_encoded = properties.take_bool("sasl.oauthbearer.header.urlencode")?.unwrap_or(false);
    Ok(Oauth {
        token_endpoint,
        scope: optional(properties, "sasl.oauthbearer.scope", options, &["scope", "oauth.scope"]),
        audience: options.take("oauth.audience"),
        extensions: extensions.into_iter().collect(),
        trust,
        login_encoding: if is_encoded { LoginEncoding::Form } else { LoginEncoding::Verbatim },
    })
}

/// MSK's Java library takes the region from the broker's name, and else from the environment.
fn aws_region(servers: &str, environment: &Environment) -> anyhow::Result<String> {
    let in_host = Regex::new(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com").expect("the pattern is valid");
    let from_host = in_host.captures(servers).map(|found| found[1].to_owned());
    from_host
        .or_else(|| ["AWS_REGION", "AWS_DEFAULT_REGION"].iter().find_map(|name| environment.get(*name).cloned()))
        .context("AWS_MSK_IAM needs a region, and the address names none: set AWS_REGION")
}
