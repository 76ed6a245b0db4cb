//! TLS and SASL for librdkafka. Tokens come from our own code, which also signs for MSK.

use std::{
    ffi::{CString, c_char, c_void},
    ptr,
};

use rdkafka::{ClientConfig, bindings as c, types::RDKafkaRespErr as Code};

use super::{ffi::Owned, handle::Shared};
use crate::kafka::access::{Credentials, Login};

pub fn configure(config: &mut ClientConfig, access: &Credentials) {
    let protocol = [["plaintext", "ssl"], ["sasl_plaintext", "sasl_ssl"]];
    config.set("security.protocol", protocol[usize::from(access.login.is_some())][usize::from(access.tls.is_some())]);
    if let Some((tls, _)) = &access.tls {
        match &tls.roots {
            Some(roots) => config.set("ssl.ca.pem", roots),
            // The image has the roots, but not where OpenSSL was built to look.
            None => config.set("ssl.ca.location", "probe"),
        };
        if let Some((certificate, key)) = &tls.identity {
            config.set("ssl.certificate.pem", certificate).set("ssl.key.pem", key);
        }
        if let Some(password) = &tls.key_password {
            config.set("ssl.key.password", password);
        }
        config.set("ssl.endpoint.identification.algorithm", if tls.skip_hostname_check { "none" } else { "https" });
    }
    match &access.login {
        Some(Login::Password { mechanism, username, password }) => {
            config.set("sasl.mechanism", *mechanism).set("sasl.username", username).set("sasl.password", password);
        }
        Some(Login::Token(_)) => _ = config.set("sasl.mechanism", "OAUTHBEARER"),
        None => {}
    }
}

/// # Safety
/// `conf` must be valid, and its client's opaque pointer a [`Shared`].
pub unsafe fn install_token_callback(conf: *mut c::rd_kafka_conf_t) {
    // SAFETY: as promised.
    unsafe {
        c::rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, Some(on_token_wanted));
        c::rd_kafka_conf_enable_sasl_queue(conf, 1);
    }
}

/// On a thread of the client's own, so that a client that nobody polls stays logged in.
///
/// # Safety
/// `client` must be valid, and made with [`install_token_callback`].
pub unsafe fn serve_token_callback(client: *mut c::rd_kafka_t) {
    // SAFETY: as promised, and any error is ours to destroy.
    drop(unsafe { Owned::new(c::rd_kafka_sasl_background_callbacks_enable(client), c::rd_kafka_error_destroy) });
}

unsafe extern "C" fn on_token_wanted(client: *mut c::rd_kafka_t, _: *const c_char, opaque: *mut c_void) {
    // SAFETY: promised to `install_token_callback`.
    let Some(Login::Token(tokens)) = &unsafe { &*opaque.cast::<Shared>() }.cluster.access.login else { return };
    let text = |text: &str| CString::new(text.replace('\0', "")).expect("it has no NUL");
    let extensions: Vec<_> =
        tokens.extensions().into_iter().flat_map(|(key, value)| [text(key), text(value)]).collect();
    let mut extensions: Vec<_> = extensions.iter().map(|it| it.as_ptr()).collect();
    let set = tokens.get().and_then(|token| {
        let (value, expiry, count) = (text(&token.value), token.expires_at.as_millisecond(), extensions.len());
        // SAFETY: the client is valid, and it copies its arguments.
        let code = unsafe {
            c::rd_kafka_oauthbearer_set_token(
                client,
                value.as_ptr(),
                expiry,
                c"kafkatest".as_ptr(),
                extensions.as_mut_ptr(),
                count,
                ptr::null_mut(),
                0,
            )
        };
        (code == Code::RD_KAFKA_RESP_ERR_NO_ERROR)
            .then_some(())
            .ok_or("the token has expired already, or it or an extension is malformed".into())
    });
    if let Err(error) = set {
        // SAFETY: as above.
        unsafe { c::rd_kafka_oauthbearer_set_token_failure(client, text(&error).as_ptr()) };
    }
}
