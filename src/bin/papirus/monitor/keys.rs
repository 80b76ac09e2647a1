//! Waiting for the next interval of a live view, which `q` ends.

use std::io::{self, Stdin};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

use crate::process::{self, Signals};

/// How often a request to end is looked for.
const GLANCE: Duration = Duration::from_millis(50);

/// A terminal whose keys come at once and unseen, until this is dropped.
pub struct Keys {
    terminal: Stdin,
    original: Termios,
    /// They would end us with the terminal still changed.
    signals: Signals,
}

impl Keys {
    /// `None` unless standard input is a terminal.
    pub fn new() -> Option<Self> {
        let original = termios::tcgetattr(io::stdin()).ok()?;
        Some(Self { terminal: io::stdin(), original, signals: Signals::hold() })
    }

    /// A job in the background is stopped if it touches the terminal.
    fn is_in_foreground(&self) -> bool {
        termios::tcgetpgrp(&self.terminal) == Ok(rustix::process::getpgrp())
    }

    fn set_modes(&self, modes: &Termios) -> bool {
        self.is_in_foreground()
            && termios::tcsetattr(&self.terminal, OptionalActions::Now, modes).is_ok()
    }

    /// Waits until `due`. False if `q` was pressed.
    pub fn wait(&self, due: Instant) -> bool {
        let mut unbuffered = self.original.clone();
        unbuffered.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        loop {
            let patience = due.saturating_duration_since(Instant::now()).min(GLANCE);
            // A shell puts its own modes back while we are suspended.
            let typed = self.set_modes(&unbuffered).then(|| self.typed(patience)).flatten();
            if let Some(signal) =
                self.signals.request(if typed.is_some() { Duration::ZERO } else { patience })
            {
                self.set_modes(&self.original);
                process::die_by(signal);
            }
            let has_quit = typed.is_some_and(|keys| keys.to_ascii_lowercase().contains(&b'q'));
            if has_quit || Instant::now() >= due {
                return !has_quit;
            }
        }
    }

    /// What is typed within `patience`. `None` if the terminal cannot be read.
    fn typed(&self, patience: Duration) -> Option<Vec<u8>> {
        let (mut state, mut keys) = ([PollFd::new(&self.terminal, PollFlags::IN)], [0; 64]);
        if poll(&mut state, Some(&Timespec::try_from(patience).ok()?)).ok()? == 0 {
            return Some(Vec::new());
        }
        let length =
            rustix::io::read(&self.terminal, &mut keys).ok().filter(|&length| length > 0)?;
        Some(keys[..length].to_vec())
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        self.set_modes(&self.original);
    }
}
