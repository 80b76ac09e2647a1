//! Locking that outlives a panic. None crosses the C boundary, so the host goes on calling.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Waits for `mutex` and takes it, poisoned or not.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
