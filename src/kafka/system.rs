//! Two calls to the C library that the standard library lacks.

use std::{ffi::c_int, net::TcpStream, os::fd::AsRawFd};

/// Ends the process with no exit handlers, which would tear OpenSSL down under clients that are still closing.
pub fn exit_now(code: u8) -> ! {
    // SAFETY: it needs nothing, and does not return.
    unsafe { libc::_exit(code.into()) }
}

/// Keeps a poll of the socket from returning for fewer bytes. That is only a saving, so its failure is no error.
pub fn set_low_water_mark(socket: &TcpStream, bytes: usize) {
    let (bytes, size) = (bytes as c_int, size_of::<c_int>() as libc::socklen_t);
    // SAFETY: the socket is open, and the option is an int.
    unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_RCVLOWAT, (&raw const bytes).cast(), size)
    };
}
