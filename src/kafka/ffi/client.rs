//! A librdkafka client, from its creation to its destruction.

use std::{
    mem::ManuallyDrop,
    ptr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use rdkafka::{
    ClientConfig, bindings as c,
    error::KafkaResult,
    metadata::Metadata,
    types::{RDKafkaErrorCode, RDKafkaType},
};

use super::{
    callbacks::{self, Callbacks, Context},
    error::ClientError,
};

/// A counted reference to a client. librdkafka's clients may be called from any thread.
#[derive(Clone)]
pub struct Client(Arc<DestroyInBackground>);

/// Destroying a client waits for its brokers with no timeout, so that happens on a thread that nobody joins.
struct DestroyInBackground {
    client: Option<rdkafka::client::Client<Context>>,
    skips_consumer_close: AtomicBool,
}

impl Drop for DestroyInBackground {
    fn drop(&mut self) {
        let Some(client) = self.client.take() else { return };
        let destroy = if *self.skips_consumer_close.get_mut() { destroy_without_close } else { drop };
        thread::spawn(move || destroy(client));
    }
}

/// The `rdkafka` crate destroys a client only with the call that closes a consumer first.
fn destroy_without_close(client: rdkafka::client::Client<Context>) {
    let client = ManuallyDrop::new(client);
    // SAFETY: `client` is never dropped or used again, so its two parts are each destroyed once. The context goes last,
    // since callbacks use it until the call returns.
    unsafe {
        c::rd_kafka_destroy_flags(client.native_ptr(), c::RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
        drop(ptr::read(client.context()));
    }
}

/// Which of the callbacks that not every client needs are called.
pub struct OptionalCallbacks {
    pub oauth_token: bool,
    pub request_sent: bool,
}

impl Client {
    /// Errors, log lines and delivery reports arrive as events on the main queue.
    pub fn new(
        kind: RDKafkaType,
        config: &ClientConfig,
        callbacks: Arc<dyn Callbacks>,
        optional: OptionalCallbacks,
    ) -> KafkaResult<Self> {
        let native_config = config.create_native_config()?;
        let conf = native_config.ptr();
        // SAFETY: the configuration is valid. The callbacks expect a `Context` as the opaque pointer, and the
        // `rdkafka` client below sets that pointer to its context.
        unsafe {
            c::rd_kafka_conf_set_events(conf, c::RD_KAFKA_EVENT_DR | c::RD_KAFKA_EVENT_ERROR);
            c::rd_kafka_conf_set_throttle_cb(conf, Some(callbacks::on_throttle));
            if kind == RDKafkaType::RD_KAFKA_CONSUMER {
                c::rd_kafka_conf_set_rebalance_cb(conf, Some(callbacks::on_rebalance));
            }
            if optional.oauth_token {
                c::rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, Some(callbacks::on_token_refresh));
                c::rd_kafka_conf_enable_sasl_queue(conf, 1);
            }
            if optional.request_sent {
                let name = c"kafkatest".as_ptr();
                c::rd_kafka_conf_interceptor_add_on_new(conf, name, Some(callbacks::on_new_client), ptr::null_mut());
            }
        }
        let client = rdkafka::client::Client::new(config, native_config, kind, Context(callbacks))?;
        if optional.oauth_token {
            // Tokens are refreshed on the client's own thread, so a client that nobody polls stays logged in.
            // SAFETY: the client is valid and has a SASL queue, and a returned error object is the caller's.
            _ = unsafe { ClientError::take(c::rd_kafka_sasl_background_callbacks_enable(client.native_ptr())) };
        }
        Ok(Self(Arc::new(DestroyInBackground { client: Some(client), skips_consumer_close: AtomicBool::new(false) })))
    }

    /// When the client is destroyed, it will neither commit nor leave its group.
    pub fn skip_consumer_close(&self) {
        self.0.skips_consumer_close.store(true, Relaxed);
    }

    pub fn topic_metadata(&self, topic: &str, timeout: Duration) -> KafkaResult<Metadata> {
        self.inner().fetch_metadata(Some(topic), timeout)
    }

    pub fn fatal_error(&self) -> Option<(RDKafkaErrorCode, String)> {
        self.inner().fatal_error()
    }

    /// The pointer is valid while `self` lives.
    pub(super) fn as_ptr(&self) -> *mut c::rd_kafka_t {
        self.inner().native_ptr()
    }

    fn inner(&self) -> &rdkafka::client::Client<Context> {
        self.0.client.as_ref().expect("the client is taken only on drop")
    }
}
