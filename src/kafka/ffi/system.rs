//! Two calls to the C library that neither the standard library nor rustix's stable interface has.

use std::{ffi::c_int, net::TcpStream, os::fd::AsRawFd};

/// Ends the process without exit handlers, which would tear OpenSSL down under clients that are still closing.
pub fn exit_now(code: u8) -> ! {
    // SAFETY: the call has no preconditions, and does not return.
    unsafe { libc::_exit(code.into()) }
}

/// Keeps a poll of the socket from returning for fewer bytes. This is an optimisation, so a failure is ignored.
pub fn set_low_water_mark(socket: &TcpStream, bytes: usize) {
    let bytes = bytes as c_int;
    let size = size_of::<c_int>() as libc::socklen_t;
    // SAFETY: the socket is open, and the option's value is an int.
    unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_RCVLOWAT, (&raw const bytes).cast(), size)
    };
}
