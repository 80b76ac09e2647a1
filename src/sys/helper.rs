//! Threads of the library's own, which the host must not notice.

use std::io;
use std::mem::zeroed;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Builder;

use super::thread::{self, HELPER_ID};

/// The host's exit handlers run on the helper if it is the last thread to end.
const STACK: usize = 2 << 20;

/// Restores the calling thread's signal mask when dropped.
pub struct BlockedSignals(libc::sigset_t);

/// Holds back the signals that the calling thread could get. Threads that it starts inherit that.
pub fn block_signals() -> BlockedSignals {
    // SAFETY: a set holds only numbers, and both outlive the calls.
    unsafe {
        let (mut all, mut old) = (zeroed(), zeroed());
        libc::sigfillset(&mut all);
        // These come from the thread's own instructions, and kill the process if they are blocked.
        for fault in
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS]
        {
            libc::sigdelset(&mut all, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut old);
        BlockedSignals(old)
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set outlives the call.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, null_mut()) };
    }
}

fn builder() -> Builder {
    Builder::new().name("papirus-saver".into()).stack_size(STACK)
}

/// Runs `work` on a thread that takes no signals, and returns once [`thread::helper`] names it.
pub fn start(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let _signals = block_signals();
    HELPER_ID.store(0, Relaxed);
    builder().spawn(|| {
        let id = thread::id();
        HELPER_ID.store(id, Relaxed);
        // If this thread ends last it writes the final report, by when Rust has forgotten it. tempfile's
        // random numbers could not be seeded then.
        fastrand::bool();
        work();
        let _ = HELPER_ID.compare_exchange(id, 0, Relaxed, Relaxed);
    })?;
    (0..).take_while(|_| HELPER_ID.load(Relaxed) == 0).take(10_000).for_each(thread::pause);
    Ok(())
}

/// Runs `work` on a short-lived thread with a descriptor table of its own. A host that closes all
/// descriptors, or relies on getting the lowest, would otherwise mix up its files with ours.
pub fn with_own_descriptors<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let apart = || {
        // SAFETY: neither call takes a pointer, and each leaves other threads' descriptors alone. The
        // first is new in Linux 5.9. If a sandbox refuses both, the table stays shared.
        unsafe {
            if libc::syscall(libc::SYS_close_range, 0u32, u32::MAX, libc::CLOSE_RANGE_UNSHARE) != 0
            {
                libc::unshare(libc::CLONE_FILES);
            }
        }
        work()
    };
    std::thread::scope(|scope| {
        builder()
            .spawn_scoped(scope, apart)?
            .join()
            .map_err(|_| io::Error::other("an internal check failed"))
    })
}
