//! Keeps our handler for a signal installed for as long as any set needs it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_int;
use std::sync::Mutex;

use super::{fork_guard, mutex};
use crate::sys::signal_handler::{Installed, Receiver};

/// For each signal, how many claims there are.
static CLAIMED: Mutex<BTreeMap<c_int, (usize, Installed)>> = Mutex::new(BTreeMap::new());

/// When the last claim to a signal is dropped, the host's handler is put back.
#[derive(Debug)]
pub struct Claim(c_int);

impl Claim {
    pub fn new(signal: c_int, receiver: Receiver) -> Self {
        let _no_fork = fork_guard::enter();
        let install = || (0, Installed::new(signal, receiver));
        mutex::lock(&CLAIMED).entry(signal).or_insert_with(install).0 += 1;
        Self(signal)
    }

    pub fn signal(&self) -> c_int {
        self.0
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _no_fork = fork_guard::enter();
        if let Entry::Occupied(mut claimed) = mutex::lock(&CLAIMED).entry(self.0) {
            claimed.get_mut().0 -= 1;
            if claimed.get().0 == 0 {
                claimed.remove();
            }
        }
    }
}
