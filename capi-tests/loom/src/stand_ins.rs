//! What the library's files use under `cfg(loom)`, in place of the usual types.

use std::sync::atomic::Ordering::AcqRel;

pub use loom::sync::MutexGuard as SpinMutexGuard;
pub use loom::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, fence};

#[derive(Debug)]
pub struct SpinMutex<T>(loom::sync::Mutex<T>);

impl<T> SpinMutex<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn try_lock(&self) -> Option<SpinMutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

/// Loom has none, and cannot make its types in constants. So this is the standard one, with a step
/// at each use that lets loom switch threads and see the order that the standard one promises.
pub struct OnceLock<T>(std::sync::OnceLock<T>);

fn step() {
    loom::lazy_static! { static ref STEPS: AtomicU32 = AtomicU32::new(0); }
    STEPS.fetch_add(1, AcqRel);
}

impl<T> OnceLock<T> {
    pub const fn new() -> Self {
        Self(std::sync::OnceLock::new())
    }

    pub fn get(&self) -> Option<&T> {
        step();
        self.0.get()
    }

    pub fn wait(&self) -> &T {
        self.get().expect("only called once it has been set")
    }

    pub fn set(&self, value: T) -> Result<(), T> {
        step();
        self.0.set(value)
    }

    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let _ = self.set(make());
        self.wait()
    }
}
