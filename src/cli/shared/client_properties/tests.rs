use std::fs;

use super::*;
use crate::plan::connection::{Identity, LoginEncoding, Sasl, Source, Tls, Verification};

const PLAIN: &str = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n";
const OAUTH: &str = "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n";
const STRIMZI: &str =
    "sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler\n";
const SECRET: &str = "Hunter2";

fn try_parse(text: &str) -> anyhow::Result<ClientFile> {
    let environment = [("PASSWORD", SECRET), ("OAUTH_SCOPE", "from-variable")];
    parse(text, None, environment.map(|(name, value)| (name.to_owned(), value.to_owned())).into())
}

fn file(text: &str) -> ClientFile {
    try_parse(text).unwrap_or_else(|error| panic!("{text}: {error:#}"))
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let error = format!("{:#}", try_parse(text).expect_err(text));
    assert!(error.contains(words) && !error.contains(SECRET), "{text}: {error}");
}

fn sasl(text: &str) -> Sasl {
    file(text).connection.sasl.unwrap()
}

fn tls(lines: &str) -> Tls {
    file(&format!("security.protocol=ssl\n{lines}")).connection.tls.unwrap()
}

fn login(text: &str) -> [String; 2] {
    match sasl(text).login {
        Some((Source::Text(name), Source::Text(secret))) => [name, secret],
        other => panic!("{other:?}"),
    }
}

fn jaas(options: &str) -> String {
    format!("sasl.jaas.config=a.LoginModule required {options};\n")
}

#[test]
fn a_login_is_read_however_it_is_written() {
    let start = "# mine\r\nsecurity.protocol = sasl_ssl \r\n";
    for rest in [
        "sasl.mechanism: PLAIN\nsasl.jaas.config=a.B required \\\r\n  username=\"me\" \\\r\n  password=\"p; é'=x\";",
        "sasl.mechanism PLAIN\nsasl.jaas.config=a.B REQUIRED password='p; \\u00e9\\\\'=x' /* password=old */ username=me; // x",
        "sasl.mechanism=PLAIN\nsasl.username = me\nsasl.password= p; é'\\=x ",
    ] {
        assert_eq!(login(&format!("{start}{rest}")), ["me", "p; é'=x"], "{rest}");
    }
}

#[test]
fn a_backslash_means_what_the_files_own_tool_takes_it_for() {
    for (written, by_java, by_kcat) in [
        (r"a\\\\b", r"a\b", r"a\\\\b"),
        (r"a\\tb", "a\tb", r"a\\tb"),
        (r"a\\101\\477", "aA'7", r"a\\101\\477"),
        (r#"a\\"b"#, "a\"b", r#"a\\"b"#),
        (r"a\:b\q#🔑", "a:bq#🔑", r"a:b\q#🔑"),
    ] {
        assert_eq!(login(&format!("{PLAIN}{}", jaas(&format!("username=me password=\"{written}\""))))[1], by_java);
        assert_eq!(login(&format!("{PLAIN}sasl.username=me\nsasl.password={written}"))[1], by_kcat);
    }
    assert_eq!(login(&format!("{PLAIN}sasl.password=a\\\nsasl.username=me")), ["me", "a\\"]);
    let either = file("security.protocol=SSL\nssl.keystore.location=a\nssl.keystore.password=a\\b");
    assert!(either.notes[0].contains("backslash in ssl.keystore.password"));
}

#[test]
fn a_malformed_file_is_refused_without_quoting_it() {
    for (lines, words) in [
        (jaas("username=\"me\" password=\"Hunter2"), "sasl.jaas.config: cannot be read after 1 option"),
        (jaas("username=me password=\"a\"Hunter2\""), "sasl.jaas.config: cannot be read after 2 options"),
        (jaas("username=me; b.Module required password=Hunter2"), "only one login module"),
        ("sasl.jaas.config=username=me password=Hunter2;".into(), "must start with a login module"),
        (jaas("username=me"), "needs sasl.password, or password in sasl.jaas.config"),
        (jaas("username=me password=Hunter2 tokenauth=true"), "delegation tokens"),
        ("sasl.username=me\nHunter2".into(), "line 4 is not NAME=VALUE"),
        ("enable.ssl.certificate.verification=no".into(), "verification: must be true or false"),
        ("ssl.keystore.type=PKCS11".into(), "ssl.keystore.type: PKCS11 is not supported"),
        ("ssl.key.location=a".into(), "key has no certificate"),
    ] {
        assert_refused(&format!("{PLAIN}{lines}"), words);
    }
}

#[test]
fn what_is_not_used_is_named_unless_it_could_be_a_secret() {
    let notes = file(&format!("{PLAIN}{}linger.ms=5\nHunter2", jaas("username=a password=b serviceName=c"))).notes;
    let expected =
        "only the connection is taken from it, and not linger.ms, serviceName in sasl.jaas.config, 1 other line";
    assert_eq!(notes, [expected]);
    assert!(file("# nothing\n").notes[0].contains("no TLS and no login"));
}

#[test]
fn an_address_is_used_or_its_loss_is_reported() {
    for (text, servers) in [
        ("metadata.broker.list=a, b:1\ntopic.acks=1", "a:9092,b:1"),
        ("metadata.broker.list=PLAINTEXT://a:1", "a:1"),
        ("bootstrap.servers=a\\:1,\\\n  [::1]:2", "a:1,[::1]:2"),
        ("bootstrap.servers=INTERNAL://a:1,PLAINTEXT://b:2\nsecurity.protocol=SSL", "a:1,b:2"),
    ] {
        assert_eq!(file(text).connection.servers, servers);
    }
    let both = file("bootstrap.servers=a\nmetadata.broker.list=b");
    assert_eq!(both.connection.servers, "b:9092");
    assert_eq!(both.notes, ["bootstrap.servers=a is replaced by metadata.broker.list=b"]);
    let flag = parse("metadata.broker.list=a\nkcat.brokers=b", Some("c"), Environment::new()).unwrap();
    assert_eq!(flag.connection.servers, "c:9092");
    assert!(
        flag.notes[0].contains("=a is replaced by --bootstrap-servers=c") && flag.notes[1].contains("kcat.brokers")
    );

    for name in
        ["bootstrap.server", "BOOTSTRAP_SERVERS", "spring.kafka.bootstrap-servers", "topic.metadata.broker.list"]
    {
        assert_refused(&format!("{name}=a"), &format!("{name}: no client reads an address"));
    }
    assert_refused("metadata.broker.list=", "metadata.broker.list: needs at least one");
    assert_refused("metadata.broker.list=PLAINTEXT://a\nsecurity.protocol=ssl", "starts with \"PLAINTEXT\"");
}

#[test]
fn config_providers_fill_in_placeholders_and_none_is_left() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("password"), format!("{SECRET}\n")).unwrap();
    fs::write(folder.path().join("secrets.properties"), format!("other=x\nmy.password : {SECRET}")).unwrap();
    let folder = folder.path().display();
    let class =
        |name, class| format!("config.providers.{name}.class=org.apache.kafka.common.config.provider.{class}\n");
    let providers = [
        "config.providers=env, file,dir,vault\nconfig.providers.vault.class=com.example.Vault\n".into(),
        class("env", "EnvVarConfigProvider"),
        class("file", "FileConfigProvider"),
        class("dir", "DirectoryConfigProvider"),
    ]
    .concat();
    let with = |password: &str| format!("{PLAIN}{providers}{}", jaas(&format!("username=me password=\"{password}\"")));

    let in_folder = format!("${{dir:{folder}:password}}");
    for placeholder in ["${env:PASSWORD}", &format!("${{file:{folder}/secrets.properties:my.password}}"), &in_folder] {
        assert_eq!(login(&with(&format!("<{placeholder}>")))[1], format!("<{SECRET}>"));
    }
    assert_eq!(login(&(with("a${b") + "client.id=${vault:unused}"))[1], "a${b");
    for (text, words) in [
        (with("${vault:path:key}"), "sasl.jaas.config: config provider vault: com.example.Vault is not supported"),
        (with("${other:key}"), "config provider other: is not listed in config.providers"),
        (with("${env:UNSET}"), "environment variable UNSET is not set"),
        (with(&format!("${{file:{folder}/secrets.properties:none}}")), "has no property none"),
        (with(&format!("${{dir:{folder}:none}}")), "cannot open"),
        (with("${env:PASSWORD}") + "config.providers.env.param.allowlist.pattern=PASS", "does not allow PASSWORD"),
        (with(&in_folder) + "config.providers.dir.param.allowed.paths=/etc", "is not in allowed.paths"),
        (with("${PASSWORD}"), "holds a placeholder"),
        (with("{{ CLUSTER_API_SECRET }}"), "holds a placeholder"),
        (format!("{PLAIN}sasl.username=me\nsasl.password=${{env:PASSWORD}}"), "sasl.password: holds a placeholder"),
    ] {
        assert_refused(&text, words);
    }
}

#[test]
fn strimzis_oauth_options_are_read_or_refused_by_name() {
    let client = "oauth.client.id=app oauth.client.secret=Hunter2 oauth.token.endpoint.uri=\"https://idp/token\"";
    let more = "oauth.scope=a oauth.audience=b oauth.sasl.extension.pool=c oauth.ssl.truststore.location=\"/t.p12\" \
                oauth.ssl.truststore.password=d oauth.ssl.truststore.type=PKCS12 oauth.http.retries=1";
    let text = format!("{OAUTH}{STRIMZI}{}", jaas(&format!("{client} {more}")));
    assert_eq!(login(&text), ["app", SECRET]);
    let oauth = sasl(&text).oauth.unwrap();
    assert_eq!((oauth.token_endpoint.as_str(), oauth.audience.as_deref()), ("https://idp/token", Some("b")));
    assert_eq!((oauth.scope.as_deref(), oauth.extensions["pool"].as_str()), (Some("from-variable"), "c"));
    assert_eq!(oauth.trust.store.unwrap().source, Source::File("/t.p12".into()));
    assert!(file(&text).notes[0].ends_with("not oauth.http.retries in sasl.jaas.config"));

    for option in
        ["oauth.access.token", "oauth.refresh.token", "oauth.password.grant.password", "oauth.client.assertion"]
    {
        let text = format!("{OAUTH}{STRIMZI}{}", jaas(&format!("{client} {option}=Hunter2")));
        assert_refused(&text, &format!("{option}: not supported"));
    }
}

#[test]
fn kafkas_and_librdkafkas_oauth_settings_give_the_same_login() {
    let start = format!("{OAUTH}sasl.oauthbearer.token.endpoint.url=https://idp/token\n");
    let java = start.clone() + &jaas("clientId=app clientSecret=Hunter2 scope=a extension_pool=b");
    let librdkafka = start
        + "sasl.oauthbearer.method=OIDC\nsasl.oauthbearer.client.id=app\nsasl.oauthbearer.scope=a\n\
           sasl.oauthbearer.client.credentials.client.secret=Hunter2\nsasl.oauthbearer.extensions=pool=b\n";
    assert_eq!(sasl(&java), sasl(&librdkafka));
    assert_eq!(login(&java), ["app", SECRET]);
    assert_eq!(sasl(&java).oauth.unwrap().login_encoding, LoginEncoding::Verbatim);
    assert_eq!(
        sasl(&(java + "sasl.oauthbearer.header.urlencode=true")).oauth.unwrap().login_encoding,
        LoginEncoding::Form
    );
    assert_refused(&(librdkafka + "sasl.oauthbearer.grant.type=other"), "only client_credentials");
}

#[test]
fn an_msk_file_gives_its_profile_and_its_brokers_region() {
    let start = "security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM\n";
    let address = "bootstrap.servers=b-1.name.c2.kafka.eu-west-1.amazonaws.com:9098\n";
    let aws = sasl(&format!("{start}{address}{}", jaas("awsProfileName=\"dev\""))).aws.unwrap();
    assert_eq!((aws.region.as_str(), aws.profile.as_deref()), ("eu-west-1", Some("dev")));
    assert_refused(start, "set AWS_REGION");
    assert_refused(&format!("{start}{address}{}", jaas("awsRoleArn=\"arn\"")), "awsRoleArn: not supported");
}

#[test]
fn librdkafkas_tls_values_mean_what_they_do_in_librdkafka() {
    assert!(tls("ssl.ca.location=probe").trust.is_system());
    for (line, expected) in [
        ("enable.ssl.certificate.verification=F", Verification::Nothing),
        ("enable.ssl.certificate.verification=1", Verification::ChainAndHostname),
        ("ssl.endpoint.identification.algorithm=NONE", Verification::Chain),
        ("ssl.endpoint.identification.algorithm=", Verification::Chain),
    ] {
        assert_eq!(tls(line).verification, expected, "{line}");
    }
    let Some(Identity::Store(store)) = tls("ssl.ca.location=c\nssl.keystore.location=C:\\a.p12").identity else {
        panic!("there is no keystore")
    };
    assert_eq!(store.source, Source::File("C:\\a.p12".into()));

    let folder = tempfile::tempdir().unwrap();
    let line = format!("ssl.ca.location={}", folder.path().display());
    fs::write(folder.path().join("ca.pem"), "").unwrap();
    assert_refused(&format!("security.protocol=ssl\n{line}"), "openssl rehash");
    fs::write(folder.path().join("0123abcd.0"), "").unwrap();
    assert_eq!(tls(&line).trust.pem, [Source::File(folder.path().join("0123abcd.0"))]);
}

#[test]
fn inline_pem_gets_its_line_breaks_back() {
    let expected = [Source::Text("\n-----BEGIN CERTIFICATE-----\nYWJjZA==\n-----END CERTIFICATE-----\n".into())];
    for lines in [
        "ssl.truststore.certificates=-----BEGIN CERTIFICATE----- \\\n YWJj \\\n ZA== \\\n -----END CERTIFICATE-----",
        "ssl.ca.pem=-----BEGIN CERTIFICATE-----\\\nYWJjZA==\\\n-----END CERTIFICATE-----",
        r"ssl.ca.pem=-----BEGIN CERTIFICATE-----\nYWJjZA==\n-----END CERTIFICATE-----",
    ] {
        assert_eq!(tls(lines).trust.pem, expected, "{lines}");
    }
}

#[test]
fn a_file_in_latin_1_reads_as_it_does_in_java() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, b"# f\xfcr\na=\xe9").unwrap();
    assert_eq!(syntax::read_text(file.path()).unwrap(), "# für\na=é");
}

#[test]
fn a_slip_in_the_file_is_named_and_shows_no_password() {
    let ssl = "security.protocol=SSL\nssl.truststore.location=";
    for joined in ["", " ", "\\\n"] {
        assert_refused(&format!("{ssl}trust.p12{joined}ssl.truststore.password={SECRET}"), "on its own line");
    }
    assert_refused(&format!(r"{ssl}C:\certs\trust.jks"), "must be written twice");
    assert_refused(&format!("{PLAIN}{}", jaas(&format!("username=me password=“{SECRET}”"))), "typographic quotes");
    assert_refused(&format!("bootstrap.servers=me:{SECRET}@kafka:9092"), "has a login");
    let notes = file("linger.ms=5\ncorrect.horse.battery").notes;
    assert!(notes[0].ends_with("linger.ms, 1 other line"), "{notes:?}");
}
