//! The two OpenSSL features that the `openssl` crate does not wrap.

use std::{
    ffi::{c_char, c_int, c_void},
    ptr,
    sync::{LazyLock, Once},
};

use foreign_types::ForeignTypeRef;
use openssl::{
    error::ErrorStack,
    ex_data::Index,
    ssl::{SslContext, SslContextBuilder, SslRef},
    stack::StackRef,
    x509::X509Name,
};
use openssl_sys::{self as c, SSL, SSL_CTX, X509_VERIFY_PARAM};

unsafe extern "C" {
    fn X509_VERIFY_PARAM_lookup(name: *const c_char) -> *const X509_VERIFY_PARAM;
    fn X509_VERIFY_PARAM_set1(to: *mut X509_VERIFY_PARAM, from: *const X509_VERIFY_PARAM) -> c_int;
    fn X509_VERIFY_PARAM_set1_name(parameters: *mut X509_VERIFY_PARAM, name: *const c_char) -> c_int;
    fn X509_VERIFY_PARAM_add0_table(parameters: *mut X509_VERIFY_PARAM) -> c_int;
    fn SSL_CTX_set_cert_cb(
        context: *mut SSL_CTX,
        callback: unsafe extern "C" fn(*mut SSL, *mut c_void) -> c_int,
        argument: *mut c_void,
    );
    fn SSL_get_client_CA_list(session: *const SSL) -> *mut c::stack_st_X509_NAME;
}

/// Lets a server's chain end at any trusted certificate, as Java does, and not only at a self-signed one. Signatures,
/// dates and host names are checked as before. It must be called before the process's first handshake.
///
/// librdkafka has no such setting and does not expose its `SSL_CTX`. So the flag is added to OpenSSL's named
/// parameters for verifying a server, which every TLS client in the process inherits.
pub fn trust_partial_chains() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        openssl::init();
        let name = c"ssl_server".as_ptr();
        // SAFETY: the built-in parameters are static, and the table takes ownership of the copy. No handshake reads
        // the table yet. The table sorts itself at its first lookup, so that lookup is made here too.
        let is_added = unsafe {
            let (built_in, copy) = (X509_VERIFY_PARAM_lookup(name), c::X509_VERIFY_PARAM_new());
            !built_in.is_null()
                && !copy.is_null()
                && X509_VERIFY_PARAM_set1(copy, built_in) == 1
                && X509_VERIFY_PARAM_set1_name(copy, name) == 1
                && c::X509_VERIFY_PARAM_set_flags(copy, c::X509_V_FLAG_PARTIAL_CHAIN) == 1
                && X509_VERIFY_PARAM_add0_table(copy) == 1
                && ptr::eq(X509_VERIFY_PARAM_lookup(name), copy)
        };
        assert!(is_added, "OpenSSL did not take the verification parameters: {}", ErrorStack::get());
    });
}

/// Gets the session, and the DER names of the issuers that the server accepts. A server may name none.
pub type CertificateChooser = Box<dyn Fn(&mut SslRef, &[Vec<u8>]) -> Result<(), ErrorStack> + Send + Sync>;

static CHOOSER_INDEX: LazyLock<Index<SslContext, CertificateChooser>> =
    LazyLock::new(|| SslContext::new_ex_index().expect("OpenSSL has memory for an index"));

/// `choose` is called when a server asks for the client's certificate.
pub fn on_certificate_request(context: &mut SslContextBuilder, choose: CertificateChooser) {
    context.set_ex_data(*CHOOSER_INDEX, choose);
    // SAFETY: the context is valid, and the callback ignores its argument.
    unsafe { SSL_CTX_set_cert_cb(context.as_ptr(), call_chooser, ptr::null_mut()) }
}

unsafe extern "C" fn call_chooser(session: *mut SSL, _argument: *mut c_void) -> c_int {
    // SAFETY: OpenSSL passes a session that nothing else uses during this call. The session owns the list of names.
    let (session, names) = unsafe {
        let names = SSL_get_client_CA_list(session);
        (SslRef::from_ptr_mut(session), (!names.is_null()).then(|| StackRef::<X509Name>::from_ptr(names)))
    };
    let issuers: Vec<_> = names.into_iter().flatten().filter_map(|name| name.to_der().ok()).collect();
    let context = session.ssl_context().to_owned();
    context.ex_data(*CHOOSER_INDEX).is_some_and(|choose| choose(session, &issuers).is_ok()).into()
}
