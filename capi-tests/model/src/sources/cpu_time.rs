//! Virtual time that follows a thread's real CPU time.

use std::cell::Cell;
use std::ops::Range;

use crate::real;

/// The signal of the timer that has a busy thread catch up.
pub const SIGNAL: i32 = 62;

thread_local! {
    static REAL_MARK: Cell<u64> = const { Cell::new(0) };
    static VIRTUAL_TIME: Cell<u64> = const { Cell::new(0) };
    static TIMER: Cell<Option<i32>> = const { Cell::new(None) };
}

pub fn skip() {
    REAL_MARK.set(real::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID));
}

/// The virtual time that has passed since `skip`.
pub fn take() -> Range<u64> {
    let elapsed = real::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID).saturating_sub(REAL_MARK.get());
    let from = VIRTUAL_TIME.replace(VIRTUAL_TIME.get() + elapsed);
    from..from + elapsed
}

/// A timer on CPU time fires only while the thread runs, so it cuts no sleep short.
pub fn start() {
    skip();
    // SAFETY: the structure holds only numbers and a pointer.
    let mut event: libc::sigevent = unsafe { std::mem::zeroed() };
    (event.sigev_notify, event.sigev_signo, event.sigev_notify_thread_id) =
        (libc::SIGEV_THREAD_ID, SIGNAL, real::tid());
    let mut timer = 0i32;
    let arguments = [
        libc::CLOCK_THREAD_CPUTIME_ID as usize,
        &raw const event as usize,
        &raw mut timer as usize,
    ];
    TIMER.set(real::call(libc::SYS_timer_create, arguments).ok().map(|_| timer));
    let every = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000 };
    let times = libc::itimerspec { it_interval: every, it_value: every };
    if let Some(timer) = TIMER.get() {
        let _ = real::call(libc::SYS_timer_settime, [timer as usize, 0, &raw const times as usize]);
    }
}

pub fn stop() {
    if let Some(timer) = TIMER.take() {
        let _ = real::call(libc::SYS_timer_delete, [timer as usize]);
    }
}
