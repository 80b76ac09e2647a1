//! Completing the report of a worker that gets SIGTERM, which is how `with multiprocessing.Pool()` ends.
//!
//! A handler written in Python would wait for the main thread, which may be deep in a long C call. So
//! ours wakes a thread, which writes the report and then lets the signal do what it would have done.

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::SeqCst};
use std::{io, process, thread};

use crate::libpapi::Libpapi;

/// The process that has the waiting thread. A child of it inherits the handler, but not the thread.
static WATCHED: AtomicU32 = AtomicU32::new(0);
static WAKER: AtomicPtr<libc::sem_t> = AtomicPtr::new(null_mut());
static IS_TERMINATED: AtomicBool = AtomicBool::new(false);

/// A second caller waits, so that it cannot end the process while the first is still writing.
pub fn finish(library: &Libpapi) -> papirus::Result<()> {
    static WRITING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = WRITING.lock();
    library.finish()
}

/// Holds a thread that would use a region while the process is on its way out.
#[inline]
pub fn wait_if_terminated() {
    while IS_TERMINATED.load(SeqCst) && WATCHED.load(SeqCst) == process::id() {
        thread::park();
    }
}

/// Does nothing if the program handles or ignores the signal itself.
pub fn watch(library: &'static Libpapi) -> io::Result<()> {
    let ours = on_signal as extern "C" fn(c_int) as libc::sighandler_t;
    // SAFETY: the records hold only numbers, and outlive the calls. The semaphore is never freed.
    unsafe {
        let mut old: libc::sigaction = zeroed();
        libc::sigaction(libc::SIGTERM, null(), &mut old);
        if ![libc::SIG_DFL, ours].contains(&old.sa_sigaction)
            || WATCHED.load(SeqCst) == process::id()
        {
            return Ok(());
        }
        IS_TERMINATED.store(false, SeqCst);
        WAKER.store(Box::leak(Box::new(zeroed())), SeqCst);
        libc::sem_init(WAKER.load(SeqCst), 0, 0);
        thread::Builder::new().name("papirus-sigterm".into()).spawn(|| {
            let mut all = zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, null_mut());
            while libc::sem_wait(WAKER.load(SeqCst)) != 0 {}
            finish(library).unwrap_or_else(|error| eprintln!("papirus: {error}"));
            die();
        })?;
        WATCHED.store(process::id(), SeqCst);
        libc::signal(libc::SIGTERM, ours);
    }
    Ok(())
}

extern "C" fn on_signal(_: c_int) {
    if WATCHED.load(SeqCst) != process::id() || IS_TERMINATED.swap(true, SeqCst) {
        return die();
    }
    // SAFETY: `watch` made the semaphore before it installed this handler.
    unsafe { libc::sem_post(WAKER.load(SeqCst)) };
}

fn die() {
    // SAFETY: neither call takes a pointer, and both are safe in a signal handler.
    unsafe {
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::kill(libc::getpid(), libc::SIGTERM);
    }
}
