//! Values for each thread, on pthread keys. Unlike `thread_local!`, a key can be read in a signal
//! handler, and the main thread's value is still there for `atexit` handlers.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// One pointer for each thread, null at first.
pub struct Key {
    /// The pthread key plus one; 0 until it is first needed.
    created: AtomicU32,
    destructor: Option<unsafe extern "C" fn(*mut c_void)>,
}

impl Key {
    pub const fn new() -> Self {
        Self { created: AtomicU32::new(0), destructor: None }
    }

    #[inline]
    fn existing(&self) -> Option<libc::pthread_key_t> {
        self.created.load(Ordering::Acquire).checked_sub(1)
    }

    #[cold]
    fn create(&self) -> Option<libc::pthread_key_t> {
        let mut key = 0;
        // SAFETY: the pointer is to a live local, and the destructor's library is never unloaded.
        if unsafe { libc::pthread_key_create(&mut key, self.destructor) } == 0
            && self
                .created
                .compare_exchange(0, key + 1, Ordering::AcqRel, Ordering::Acquire)
                .is_err()
        {
            // SAFETY: another thread was first, so nobody has seen this key.
            unsafe { libc::pthread_key_delete(key) };
        }
        self.existing()
    }

    #[inline]
    pub fn get(&self) -> *const c_void {
        // SAFETY: the key is never deleted.
        self.existing().map_or(std::ptr::null(), |key| unsafe { libc::pthread_getspecific(key) })
    }

    /// glibc has room for the first 32 keys in each thread, and allocates it for any other when that
    /// is first set.
    pub fn can_be_set_without_allocating(&self) -> bool {
        self.existing().is_some_and(|key| key < 32 || !self.get().is_null())
    }

    /// False if the process has run out of keys or memory.
    pub fn set(&self, value: *const c_void) -> bool {
        let key = self.existing().or_else(|| self.create());
        // SAFETY: the key is never deleted.
        key.is_some_and(|key| unsafe { libc::pthread_setspecific(key, value) } == 0)
    }
}

/// A value that wants to know when its thread ends.
pub trait EndsWithThread {
    /// Called on that thread. It must not panic.
    fn thread_ended(&self) {}
}

/// An `Arc<T>` for each thread that sets one. A forked child keeps the forking thread's.
pub struct PerThread<T>(Key, PhantomData<Arc<T>>);

impl<T: EndsWithThread> PerThread<T> {
    pub const fn new() -> Self {
        unsafe extern "C" fn ended<T: EndsWithThread>(stored: *mut c_void) {
            // SAFETY: the key held a count of an `Arc<T>`, which ends here.
            unsafe { Arc::from_raw(stored.cast::<T>()) }.thread_ended();
        }
        Self(Key { created: AtomicU32::new(0), destructor: Some(ended::<T>) }, PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<Arc<T>> {
        let stored = self.0.get().cast::<T>();
        // SAFETY: the key holds null or a pointer from `Arc::into_raw`, and keeps its own count.
        (!stored.is_null()).then(|| unsafe {
            Arc::increment_strong_count(stored);
            Arc::from_raw(stored)
        })
    }

    /// False if the process has run out of keys or memory.
    pub fn set(&self, value: Arc<T>) -> bool {
        let (old, new) = (self.0.get().cast::<T>(), Arc::into_raw(value));
        let is_set = self.0.set(new.cast());
        let spare = if is_set { old } else { new };
        if !spare.is_null() {
            // SAFETY: this is the count that the key no longer holds, or never took.
            drop(unsafe { Arc::from_raw(spare) });
        }
        is_set
    }
}
