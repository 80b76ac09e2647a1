//! A value that one thread works out, slowly, while others may fork.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use crate::sync::fork_guard;
use crate::{Error, ErrorKind, Result};

pub struct SlowOnce<T> {
    value: OnceLock<Result<T>>,
    /// One more than the fork generation of the process that began the work; 0 before that.
    begun_in: AtomicU32,
}

impl<T> SlowOnce<T> {
    pub const fn new() -> Self {
        Self { value: OnceLock::new(), begun_in: AtomicU32::new(0) }
    }

    /// Only the first caller runs `make`. The others wait for it, and none holds up a `fork`.
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if self.value.get().is_none() {
            let _no_fork = fork_guard::enter();
            let here = fork_guard::generation() + 1;
            match self.begun_in.compare_exchange(0, here, Relaxed, Relaxed) {
                Ok(_) => {
                    let made = fork_guard::outside(make);
                    self.value.get_or_init(|| made);
                }
                Err(there) if there == here => fork_guard::outside(|| {
                    while self.value.get().is_none() {
                        std::thread::sleep(Duration::from_millis(1));
                    }
                }),
                Err(_) => {}
            }
        }
        let text = "this process was forked while another thread was starting the PAPI that has the \
                    other components, and cannot use them; fork earlier or later";
        let value = self.value.get().ok_or(Error::new(ErrorKind::Unavailable, text))?;
        value.as_ref().map_err(Error::clone)
    }
}
