//! Reads single keys from the terminal that the process was started on.
//!
//! The terminal is read and changed only while the process is in its foreground, so a background job is never stopped.
//! Its settings are restored before the process exits, quits or is suspended.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    os::unix::fs::{FileTypeExt, OpenOptionsExt},
    sync::{Arc, Mutex},
};

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use signal_hook::{
    consts::{SIGQUIT, SIGTSTP},
    iterator::Signals,
    low_level::emulate_default_handler,
};

pub struct Keyboard(Arc<Mutex<Terminal>>);

struct Terminal {
    /// Opened anew, so that standard input, which the shell shares, does not become non-blocking.
    device: File,
    /// The settings to restore, while they are changed.
    original: Option<Termios>,
}

impl Keyboard {
    /// `None` unless a person is at standard input and standard error. With output to a pipe, the keys may be meant for
    /// a pager.
    pub fn open() -> Option<Self> {
        let is_piped = std::fs::metadata("/dev/stdout")
            .is_ok_and(|output| output.file_type().is_fifo() || output.file_type().is_socket());
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() || is_piped {
            return None;
        }
        let device = File::options().read(true).custom_flags(libc::O_NONBLOCK).open("/dev/tty").ok()?;
        let terminal = Arc::new(Mutex::new(Terminal { device, original: None }));
        let mut signals = Signals::new([SIGQUIT, SIGTSTP]).ok()?;
        let shared = terminal.clone();
        std::thread::spawn(move || {
            for signal in &mut signals {
                // The lock is held until the process continues, perhaps in the background.
                let mut terminal = shared.lock().unwrap();
                terminal.restore();
                _ = emulate_default_handler(signal);
            }
        });
        Some(Self(terminal))
    }

    /// The keys that were pressed since the last call. `None` if the terminal is not this process's to read now.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut terminal = self.0.lock().unwrap();
        terminal.take_single_keys()?;
        let mut keys = [0; 64];
        let length = terminal.device.read(&mut keys).unwrap_or(0);
        Some(keys[..length].to_vec())
    }

    /// Restores the terminal, until the next read.
    pub fn release(&self) {
        self.0.lock().unwrap().restore();
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.release();
    }
}

impl Terminal {
    fn is_foreground(&self) -> bool {
        termios::tcgetpgrp(&self.device) == Ok(rustix::process::getpgrp())
    }

    fn take_single_keys(&mut self) -> Option<()> {
        if !self.is_foreground() {
            return None;
        }
        let current = termios::tcgetattr(&self.device).ok()?;
        if current.local_modes.contains(LocalModes::ICANON) {
            let mut changed = current.clone();
            changed.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
            changed.special_codes[SpecialCodeIndex::VMIN] = 1;
            // What was typed earlier was not meant as a key, so it is discarded.
            termios::tcsetattr(&self.device, OptionalActions::Now, &changed).ok()?;
            self.original = Some(current);
            termios::tcflush(&self.device, termios::QueueSelector::IFlush).ok()?;
        }
        // Otherwise another program has changed the terminal, and the keys are its own.
        self.original.as_ref().map(drop)
    }

    fn restore(&mut self) {
        if let Some(original) = self.original.take()
            && self.is_foreground()
        {
            _ = termios::tcsetattr(&self.device, OptionalActions::Now, &original);
        }
    }
}
