//! The two locks, and how they survive signals and `fork`.
//!
//! The table's lock is held briefly and never around a publisher's code, so `fork` can wait for it.
//! The readers' lock is held while a publisher's variable or callback is in use, which keeps
//! callbacks from running at the same time and lets an unregistration wait for them. A callback may
//! be slow, so `fork` does not wait for that one: the child takes a new lock.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::table::Table;
use crate::{Failure, Outcome};

static TABLE: Mutex<Table> = Mutex::new(Table::new());
static FIRST_READERS: Mutex<()> = Mutex::new(());
static READERS: AtomicPtr<Mutex<()>> = AtomicPtr::new((&raw const FIRST_READERS).cast_mut());

thread_local! {
    static HOLDS_TABLE: Cell<bool> = const { Cell::new(false) };
    static HOLDS_READERS: Cell<bool> = const { Cell::new(false) };
    /// Has no destructor to register, so that it can be used while a thread ends.
    static HELD_FOR_FORK: Cell<Option<ManuallyDrop<Held<Table>>>> = const { Cell::new(None) };
}

type Flag = std::thread::LocalKey<Cell<bool>>;

/// A lock with this thread's flag, which is up from before the wait until after the release.
struct Held<T: 'static> {
    guard: MutexGuard<'static, T>,
    _raised: Raised,
}

struct Raised(&'static Flag);

impl Drop for Raised {
    fn drop(&mut self) {
        compiler_fence(Release);
        self.0.set(false);
    }
}

fn hold<T>(lock: &'static Mutex<T>, flag: &'static Flag) -> Outcome<Held<T>> {
    if HOLDS_TABLE.get() || flag.replace(true) {
        return Err(Failure::Interrupted);
    }
    compiler_fence(Release);
    Ok(Held { guard: lock.lock().unwrap_or_else(PoisonError::into_inner), _raised: Raised(flag) })
}

pub fn with_table<T>(body: impl FnOnce(&mut Table) -> Outcome<T>) -> Outcome<T> {
    watch_forks();
    body(&mut hold(&TABLE, &HOLDS_TABLE)?.guard)
}

pub fn as_only_reader<T>(body: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    // SAFETY: the pointer is to a static or to a leaked lock.
    let _held = hold(unsafe { &*READERS.load(Acquire) }, &HOLDS_READERS)?;
    body()
}

/// Waits for the reads of other threads that began before this call.
pub fn wait_for_readers() {
    // It fails only in a callback, whose thread is the only reader.
    let _ = as_only_reader(|| Ok(()));
}

fn watch_forks() {
    extern "C" fn before() {
        // A child that was forked in the middle of `register` has the handlers twice.
        if let Ok(held) = hold(&TABLE, &HOLDS_TABLE) {
            HELD_FOR_FORK.set(Some(ManuallyDrop::new(held)));
        }
    }
    extern "C" fn after() {
        drop(HELD_FOR_FORK.take().map(ManuallyDrop::into_inner));
    }
    extern "C" fn in_child() {
        READERS.store(Box::into_raw(Box::default()), Release);
        after();
    }
    extern "C" fn register() {
        // SAFETY: the handlers are functions of this library, which is never unloaded.
        unsafe { libc::pthread_atfork(Some(before), Some(after), Some(in_child)) };
    }
    // Unlike Rust's `Once`, glibc's survives a fork in the middle.
    static mut ONCE: libc::pthread_once_t = libc::PTHREAD_ONCE_INIT;
    // SAFETY: only pthread_once ever touches `ONCE`.
    unsafe { libc::pthread_once(&raw mut ONCE, register) };
}
