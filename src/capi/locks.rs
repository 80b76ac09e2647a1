//! The locks that PAPI lends to programs.

use std::ffi::c_int;

use super::consts::*;
use super::guard;
use super::status::{Outcome, fixed_failure};
use crate::sync::user_lock::{LOCKS, UserLock};

fn numbered(lock: c_int) -> Outcome<&'static UserLock> {
    let none = fixed_failure!(PAPI_EINVAL, "the locks are PAPI_USR1_LOCK and PAPI_USR2_LOCK");
    LOCKS.get(lock as usize).ok_or(none)
}

/// Waits for `PAPI_USR1_LOCK` or `PAPI_USR2_LOCK` and takes it. A forked child finds the locks of its
/// parent's other threads open.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_lock(lock: c_int) -> c_int {
    // Not under a fork guard, since waiting there would hold up other threads' forks.
    guard::catch(|| match numbered(lock)?.acquire() {
        true => Ok(()),
        false => Err(fixed_failure!(PAPI_EINVAL, "this thread holds the lock already")),
    })
}

/// Releases a lock that this thread holds.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_unlock(lock: c_int) -> c_int {
    guard::catch(|| match numbered(lock)?.release() {
        true => Ok(()),
        false => {
            Err(fixed_failure!(PAPI_EINVAL, "another thread holds the lock, and must release it"))
        }
    })
}
