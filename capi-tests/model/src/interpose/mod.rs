//! The functions of the C library that the model stands in front of.
//!
//! Variadic ones are declared with fixed arguments, which x86-64 passes in the same registers.

mod descriptors;
mod files;
mod perf;
mod signals;
mod threads;

pub use threads::watch_thread;

/// Finds now what a signal handler may be the first to need: `dlsym` is not safe there.
pub fn look_up_for_signal_handlers() {
    // SAFETY: no descriptor is -1, and null sets and actions change nothing.
    unsafe {
        let errno = *libc::__errno_location();
        perf::read(-1, std::ptr::null_mut(), 0);
        perf::close(-1);
        signals::sigaction(libc::SIGUSR1, std::ptr::null(), std::ptr::null_mut());
        signals::sigprocmask(libc::SIG_BLOCK, std::ptr::null(), std::ptr::null_mut());
        signals::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), std::ptr::null_mut());
        *libc::__errno_location() = errno;
    }
}
