//! The AWS SDK reads the process's environment, so each case signs in a child process. The child has no other
//! variables, no instance metadata, and a mock on loopback as the endpoint of every AWS service.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    thread,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use openssl::sha::sha1;
use serde_json::json;

use crate::plan::connection::Aws;

const TEST_NAME: &str = "kafka::auth::aws::tests::every_source_of_credentials_signs_with_one_identity";
/// Set in the child, to the profile that it asks for or to nothing.
const CHILD_PROFILE: &str = "KAFKATEST_TEST_AWS_PROFILE";
const ROLE: &str = "arn:aws:iam::123456789012:role/test";
const START_URL: &str = "https://sso.invalid/start";
const FAR_FUTURE: &str = "2099-01-01T00:00:00Z";

#[test]
fn every_source_of_credentials_signs_with_one_identity() {
    if let Ok(profile) = std::env::var(CHILD_PROFILE) {
        return print_two_access_keys(profile);
    }
    let home = home_folder();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().flatten().for_each(respond_as_aws));

    let token_file = home.path().join("token");
    let irsa = [("AWS_WEB_IDENTITY_TOKEN_FILE", token_file.to_str().unwrap()), ("AWS_ROLE_ARN", ROLE)];
    for (variables, expected) in [
        (vec![("AWS_PROFILE", "process")], "FROMPROCESS"),
        (vec![("AWS_PROFILE", "sso")], "FROMSSO"),
        (vec![("AWS_PROFILE", "sso"), (CHILD_PROFILE, "process")], "FROMPROCESS"),
        (vec![("AWS_PROFILE", "role")], "SESSION-kafkatest"),
        (vec![("AWS_PROFILE", "named-role")], "SESSION-mine"),
        (irsa.to_vec(), "SESSION-kafkatest"),
        ([&irsa[..], &[("AWS_ROLE_SESSION_NAME", "mine")]].concat(), "SESSION-mine"),
    ] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", TEST_NAME, "--nocapture"]).env_clear();
        child.env("HOME", home.path()).env("PATH", std::env::var_os("PATH").unwrap());
        child.envs([("AWS_EC2_METADATA_DISABLED", "true"), ("AWS_ENDPOINT_URL", &endpoint), (CHILD_PROFILE, "")]);
        let output = child.envs(variables.clone()).output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(printed.contains(&format!("keys: {expected} {expected}\n")), "{variables:?}: {printed}");
    }
}

fn print_two_access_keys(profile: String) {
    let aws = Aws { region: "eu-west-1".into(), profile: Some(profile).filter(|profile| !profile.is_empty()) };
    let access_key = || {
        let (token, _) = super::sign(&aws, None, Duration::from_secs(60)).unwrap();
        let query = form(&URL_SAFE_NO_PAD.decode(token).unwrap());
        query["X-Amz-Credential"].split('/').next().unwrap().to_owned()
    };
    println!("keys: {} {}", access_key(), access_key());
}

/// A home folder as it is after `aws sso login`.
fn home_folder() -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    let write = |path: &str, content: String| fs::write(home.path().join(path), content).unwrap();
    fs::create_dir_all(home.path().join(".aws/sso/cache")).unwrap();
    write("token", "a web identity token".into());
    write("keys.json", json!({"Version": 1, "AccessKeyId": "FROMPROCESS", "SecretAccessKey": "made-up"}).to_string());
    write(
        &format!(".aws/sso/cache/{}.json", hex::encode(sha1(START_URL.as_bytes()))),
        json!({"accessToken": "made-up", "expiresAt": FAR_FUTURE}).to_string(),
    );
    let role = format!("role_arn = {ROLE}\nsource_profile = process");
    let profiles = format!(
        "[profile process]\ncredential_process = cat \"$HOME/keys.json\"\n\
         [profile sso]\nsso_start_url = {START_URL}\nsso_region = eu-west-1\nsso_account_id = 1\nsso_role_name = r\n\
         [profile role]\n{role}\n\
         [profile named-role]\n{role}\nrole_session_name = mine\n"
    );
    write(".aws/config", profiles);
    home
}

/// SSO's GetRoleCredentials, and STS's two ways to assume a role. STS's access key repeats the session's name.
fn respond_as_aws(client: TcpStream) {
    let mut reader = BufReader::new(&client);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut request = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut request).unwrap();
    let request = form(&request);
    let body = match request.get("Action") {
        Some(action) => format!(
            "<{action}Response><{action}Result><Credentials><AccessKeyId>SESSION-{}</AccessKeyId>\
             <SecretAccessKey>made-up</SecretAccessKey><SessionToken>made-up</SessionToken>\
             <Expiration>{FAR_FUTURE}</Expiration></Credentials></{action}Result></{action}Response>",
            request["RoleSessionName"]
        ),
        None => json!({"roleCredentials": {
            "accessKeyId": "FROMSSO", "secretAccessKey": "made-up", "sessionToken": "made-up", "expiration": 4e12 as u64,
        }})
        .to_string(),
    };
    write!(&client, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
}

fn form(encoded: &[u8]) -> BTreeMap<String, String> {
    form_urlencoded::parse(encoded).into_owned().collect()
}
