//! PAPI's list of threads. Counting never depends on it, nor on the ids that the caller's function
//! gives: those may be small, reused, or unavailable on some threads.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_ulong, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};

use super::consts::*;
use super::status::{self, Failure};
use super::{guard, handles, init};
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
fn current() -> Option<Arc<Thread>> {
    CURRENT.get().filter(|one| one.is_registered())
}

/// Runs `access` on the calling thread, which is registered if it was not.
pub fn with_own<R>(access: impl FnOnce(&Thread) -> R) -> R {
    access(&current().unwrap_or_else(register))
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
    ID_FUNCTION.store(std::ptr::null_mut(), Relaxed);
    std::mem::take(&mut *listed()).values().for_each(|one| one.unregistered.store(true, Relaxed));
}

fn callers_id() -> Option<c_ulong> {
    // SAFETY: only `PAPI_thread_init` stores to it, and it stores an `Option<IdFunction>`.
    let function: Option<IdFunction> = unsafe { std::mem::transmute(ID_FUNCTION.load(Relaxed)) };
    // SAFETY: the caller gave us this function for this purpose.
    function.map(|function| unsafe { function() })
}

/// Names the function, such as `pthread_self`, behind `PAPI_thread_id` and `PAPI_list_threads`.
/// Threads can count without it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_thread_init(
    id_function: Option<unsafe extern "C" fn() -> c_ulong>,
) -> c_int {
    guard::call(|| {
        init::require()?;
        if init::raise(PAPI_THREAD_LEVEL_INITED) {
            ID_FUNCTION.store(id_function.map_or(std::ptr::null_mut(), |id| id as _), Relaxed);
            if let (Some(thread), Some(id)) = (current(), callers_id()) {
                thread.id.store(id, Relaxed);
            }
        }
        Ok(())
    })
}

/// What the function given to `PAPI_thread_init` returns; `PAPI_EMISC`, cast, if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_thread_id() -> c_ulong {
    callers_id().unwrap_or(PAPI_EMISC as c_ulong)
}

/// Adds the calling thread to the list. Creating an event set does so too.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_register_thread() -> c_int {
    guard::quick(|| init::require().map(|()| with_own(|_| ())))
}

/// Takes the calling thread off the list, and destroys the event sets that it created.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_unregister_thread() -> c_int {
    guard::call(|| {
        let thread = current().ok_or_else(|| {
            Failure::new(PAPI_EMISC, "this thread is not registered, so there is nothing to undo")
        })?;
        handles::destroy_those_of(thread.serial..=thread.serial);
        super::high_level::implicit_set::close(false);
        thread.unregistered.store(true, Relaxed);
        listed().remove(&thread.serial);
        Ok(())
    })
}

/// Writes the ids of at most `*number` registered threads, and sets `*number` to how many it wrote.
/// With `ids` NULL, only counts them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_list_threads(ids: *mut c_ulong, number: *mut c_int) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's contract.
        let number = unsafe { guard::variable(number) }?;
        let mut threads = all();
        if !ids.is_null() {
            let room = usize::try_from(*number).ok().filter(|&room| room > 0);
            threads
                .truncate(room.ok_or_else(|| Failure::invalid("the array needs a size above 0"))?);
            // SAFETY: the caller has room for `*number`, and these are no more.
            let ids = unsafe { guard::array(ids, threads.len()) }?;
            ids.iter_mut().zip(&threads).for_each(|(id, thread)| *id = thread.id.load(Relaxed));
        }
        *number = threads.len() as c_int;
        Ok(())
    })
}
