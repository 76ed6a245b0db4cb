//! Conversions between C's pointers and Rust's values.

use std::{
    ffi::{CStr, CString, c_char, c_int},
    ptr::NonNull,
    time::Duration,
};

use rdkafka::bindings as c;

/// A C object that is destroyed when this value is dropped.
pub(super) struct Owned<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` must be null, or valid until it is passed to `destroy`, which nobody else may do.
    pub unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self { pointer, destroy })
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the caller of `new` promised that only this value destroys the object.
        unsafe { (self.destroy)(self.as_ptr()) }
    }
}

/// A copy of a C string. It is empty for a null pointer.
///
/// # Safety
/// `pointer` must be null or a C string.
pub(super) unsafe fn string(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller promised a C string.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

/// `None` for a null pointer.
///
/// # Safety
/// `pointer` must be null, or point to `length` items that stay unchanged while `_owner` is borrowed.
#[inline]
pub(super) unsafe fn slice<Owner, T>(_owner: &Owner, pointer: *const T, length: usize) -> Option<&[T]> {
    // SAFETY: the pointer is not null, and the caller promised the rest.
    (!pointer.is_null()).then(|| unsafe { std::slice::from_raw_parts(pointer, length) })
}

/// # Safety
/// librdkafka must have filled the list.
pub(super) unsafe fn entries(list: &c::rd_kafka_topic_partition_list_t) -> &[c::rd_kafka_topic_partition_t] {
    // SAFETY: such a list owns `cnt` entries.
    unsafe { slice(list, list.elems, list.cnt as usize) }.unwrap_or_default()
}

pub fn c_string(text: &str) -> CString {
    CString::new(text).expect("the plan and Kafka allow no NUL in a name")
}

pub(super) fn millis(time: Duration) -> c_int {
    time.as_millis().try_into().unwrap_or(c_int::MAX)
}
