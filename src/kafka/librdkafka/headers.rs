//! The headers that each of a run's records carries.

use std::{collections::BTreeMap, ffi::CString, ptr};

use rdkafka::{bindings as c, types::RDKafkaRespErr as Code};

use super::ffi;

pub struct Headers(Vec<(CString, String)>);

impl Headers {
    pub fn new(headers: &BTreeMap<String, String>) -> Self {
        Self(headers.iter().map(|(name, value)| (ffi::c_string(name), value.clone())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Arguments for `rd_kafka_produceva`, which point into `self`.
    pub fn arguments(&self) -> impl Iterator<Item = c::rd_kafka_vu_t> {
        self.0.iter().map(|(name, value)| {
            let (name, val, size) = (name.as_ptr(), value.as_ptr().cast(), value.len() as isize);
            let header = c::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_2 { name, val, size };
            c::rd_kafka_vu_t {
                vtype: c::rd_kafka_vtype_t::RD_KAFKA_VTYPE_HEADER,
                u: c::rd_kafka_vu_s__bindgen_ty_1 { header },
            }
        })
    }

    /// Others may have been added on the way, as tracing does.
    ///
    /// # Safety
    /// `message` must be valid.
    #[inline]
    pub unsafe fn are_on(&self, message: *const c::rd_kafka_message_t) -> bool {
        const FOUND: Code = Code::RD_KAFKA_RESP_ERR_NO_ERROR;
        // SAFETY: as promised. Its headers and their values live as long as it does.
        self.0.iter().all(|(name, expected)| unsafe {
            let (mut headers, mut value, mut size) = (ptr::null_mut(), ptr::null(), 0);
            c::rd_kafka_message_headers(message, &mut headers) == FOUND
                && c::rd_kafka_header_get_last(headers, name.as_ptr(), &mut value, &mut size) == FOUND
                && ffi::slice(value.cast::<u8>(), size) == expected.as_bytes()
        })
    }
}
