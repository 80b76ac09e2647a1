//! PAPI's list of threads. Counting never depends on it, nor on the ids that the caller's function
//! gives: those may be small, reused, or unavailable on some threads.

use std::collections::BTreeMap;
use std::ffi::{c_ulong, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};

use super::status;
use crate::sync::per_thread::{EndsWithThread, PerThread};
use crate::sync::{fork_guard, mutex};

/// A registered thread. It stays listed after it ends, as tools gather its storage then.
#[derive(Debug, Default)]
pub struct Thread {
    /// Its place in the order of registration.
    pub serial: u64,
    /// What the caller's id function said, or the process id.
    pub id: AtomicU64,
    /// For `PAPI_set_thr_specific`.
    pub storage: [AtomicPtr<c_void>; 4],
    generation: u32,
    unregistered: AtomicBool,
}

impl Thread {
    fn is_registered(&self) -> bool {
        self.generation == fork_guard::generation() && !self.unregistered.load(Relaxed)
    }
}

impl EndsWithThread for Thread {}

type IdFunction = unsafe extern "C" fn() -> c_ulong;

static CURRENT: PerThread<Thread> = PerThread::new();
static ALL: Mutex<BTreeMap<u64, Arc<Thread>>> = Mutex::new(BTreeMap::new());
static ID_FUNCTION: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

fn listed() -> MutexGuard<'static, BTreeMap<u64, Arc<Thread>>> {
    mutex::lock(&ALL)
}

/// The calling thread, if it is registered in this process. Takes no lock.
pub fn current() -> Option<Arc<Thread>> {
    CURRENT.get().filter(|one| one.is_registered())
}

/// The calling thread, which is registered if it was not.
pub fn own() -> Arc<Thread> {
    current().unwrap_or_else(register)
}

#[cold]
fn register() -> Arc<Thread> {
    static SERIALS: AtomicU64 = AtomicU64::new(0);
    let _no_fork = fork_guard::enter();
    status::prepare_thread();
    let thread = Arc::new(Thread {
        serial: SERIALS.fetch_add(1, Relaxed),
        id: callers_id().unwrap_or_else(|| std::process::id().into()).into(),
        generation: fork_guard::generation(),
        ..Thread::default()
    });
    if CURRENT.set(Arc::clone(&thread)) {
        listed().insert(thread.serial, Arc::clone(&thread));
    }
    thread
}

/// This process's registered threads, oldest first.
pub fn all() -> Vec<Arc<Thread>> {
    let _no_fork = fork_guard::enter();
    listed().values().filter(|one| one.generation == fork_guard::generation()).cloned().collect()
}

pub fn forget_all() {
    set_id_function(None);
    std::mem::take(&mut *listed()).values().for_each(|one| one.unregistered.store(true, Relaxed));
}

pub fn callers_id() -> Option<c_ulong> {
    // SAFETY: only `set_id_function` stores to it, and it stores an `Option<IdFunction>`.
    let function: Option<IdFunction> = unsafe { std::mem::transmute(ID_FUNCTION.load(Relaxed)) };
    // SAFETY: the caller gave us this function for this purpose.
    function.map(|function| unsafe { function() })
}

/// Takes a thread off the list.
pub fn unregister(thread: &Thread) {
    thread.unregistered.store(true, Relaxed);
    listed().remove(&thread.serial);
}

pub fn set_id_function(function: Option<IdFunction>) {
    ID_FUNCTION.store(function.map_or(std::ptr::null_mut(), |id| id as _), Relaxed);
}
