//! A value that is worked out once, where no `fork` can leave it half made.

use std::sync::OnceLock;

use super::fork_guard;

/// The value kept in `cell`, which the first caller works out and which cannot fail.
#[inline]
pub fn remembered<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    #[cold]
    fn fill<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
        let _no_fork = fork_guard::enter();
        cell.get_or_init(make)
    }
    cell.get().unwrap_or_else(|| fill(cell, make))
}
