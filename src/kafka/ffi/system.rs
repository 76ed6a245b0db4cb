//! Calls to the C library that neither the standard library nor rustix's stable interface has.

use std::{
    ffi::c_int,
    io,
    net::TcpStream,
    os::fd::{AsRawFd, BorrowedFd},
};

use rustix::io::{FdFlags, fcntl_setfd};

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

/// Makes the descriptor of `socket` refer to `replacement`, without its owner's knowledge.
pub fn replace_socket(socket: BorrowedFd, replacement: BorrowedFd) -> io::Result<()> {
    // SAFETY: both descriptors are open. That of `socket` stays open throughout, and its owner still closes it once.
    if unsafe { libc::dup2(replacement.as_raw_fd(), socket.as_raw_fd()) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(fcntl_setfd(socket, FdFlags::CLOEXEC)?)
}
