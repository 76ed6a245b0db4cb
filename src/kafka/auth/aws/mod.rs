//! Signs a token for Amazon MSK, with given keys or with the process's own AWS identity.
//!
//! Kafka refuses a re-authentication that changes the principal, and an assumed role's principal includes the session's
//! name. The AWS SDK's default name holds the time, so here a session that the user has not named gets a fixed name.

use std::{env, time::Duration};

use aws_config::{
    ecs::EcsCredentialsProvider,
    environment::EnvironmentVariableCredentialsProvider,
    imds::credentials::ImdsCredentialsProvider,
    meta::credentials::CredentialsProviderChain,
    profile::{self, ProfileFileCredentialsProvider},
    provider_config::ProviderConfig,
    web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider},
};
use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_types::{
    os_shim_internal::{Env, Fs},
    region::Region,
};
use jiff::Timestamp;

use crate::plan::connection::Aws;

const SESSION_NAME: &str = "kafkatest";

/// A token and its expiry. `keys` are an access key's id and its secret.
pub fn sign(aws: &Aws, keys: Option<&(String, String)>, timeout: Duration) -> Result<(String, Timestamp), String> {
    let region = Region::new(aws.region.clone());
    let signing = async {
        let provider = match keys {
            Some((id, secret)) => SharedCredentialsProvider::new(Credentials::new(id, secret, None, None, "kafkatest")),
            None => SharedCredentialsProvider::new(own_identity(&region, aws.profile.as_deref()).await),
        };
        aws_msk_iam_sasl_signer::generate_auth_token_from_credentials_provider(region, provider).await
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
    let signed =
        runtime.block_on(async { tokio::time::timeout(timeout, signing).await }).map_err(|_| "AWS did not respond")?;
    let (token, expires_ms) = signed.map_err(|error| format!("{:#}", anyhow::Error::from(error)))?;
    Ok((token, Timestamp::from_millisecond(expires_ms).map_err(|error| error.to_string())?))
}

/// The SDK's default chain, in its order, with named sessions. A profile that is asked for is the only source.
async fn own_identity(region: &Region, profile_name: Option<&str>) -> CredentialsProviderChain {
    let config = ProviderConfig::without_region().with_region(Some(region.clone()));
    let profile = ProfileFileCredentialsProvider::builder().configure(&config);
    let profile = profile.profile_files(profile_files(profile_name).await);
    if let Some(name) = profile_name {
        return CredentialsProviderChain::first_try("Profile", profile.profile_name(name).build());
    }
    CredentialsProviderChain::first_try("Environment", EnvironmentVariableCredentialsProvider::new())
        .or_else("Profile", profile.build())
        .or_else("WebIdentityToken", web_identity(&config))
        .or_else("EcsContainer", EcsCredentialsProvider::builder().configure(&config).build())
        .or_else("Ec2InstanceMetadata", ImdsCredentialsProvider::builder().configure(&config).build())
}

/// The user's files, and a session name for the selected profile if it assumes a role and has none.
async fn profile_files(profile_name: Option<&str>) -> EnvConfigFiles {
    let selected = profile_name.map(|name| name.to_owned().into());
    match profile::load(&Fs::real(), &Env::real(), &EnvConfigFiles::default(), selected).await {
        Ok(profiles) if profiles.get("role_arn").is_some() && profiles.get("role_session_name").is_none() => {
            let section = format!("[{}]\nrole_session_name = {SESSION_NAME}\n", profiles.selected_profile());
            EnvConfigFiles::builder()
                .include_default_config_file(true)
                .include_default_credentials_file(true)
                .with_contents(EnvConfigFileKind::Credentials, section)
                .build()
        }
        // The provider reports a file that cannot be read.
        _ => EnvConfigFiles::default(),
    }
}

/// IAM roles for service accounts (IRSA).
fn web_identity(config: &ProviderConfig) -> WebIdentityTokenCredentialsProvider {
    let mut provider = WebIdentityTokenCredentialsProvider::builder().configure(config);
    if let (Some(token_file), Ok(role_arn)) = (env::var_os("AWS_WEB_IDENTITY_TOKEN_FILE"), env::var("AWS_ROLE_ARN")) {
        provider = provider.static_configuration(StaticConfiguration {
            web_identity_token_file: token_file.into(),
            role_arn,
            session_name: env::var("AWS_ROLE_SESSION_NAME").unwrap_or_else(|_| SESSION_NAME.into()),
        });
    }
    provider.build()
}

#[cfg(test)]
mod tests;
