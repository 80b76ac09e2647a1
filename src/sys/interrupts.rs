//! Handling the overflow signal in someone else's process, and timers that send it.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::{signal, thread};
use crate::sync::{fork_guard, mutex};

/// Who sent a signal.
#[derive(Clone, Copy, Debug)]
pub enum Sender {
    Descriptor(c_int),
    /// A [`CpuTimer`] with this tag.
    Timer(c_int),
}

/// What a signal interrupted.
#[derive(Clone, Copy, Debug)]
pub struct Interrupted {
    pub address: *mut c_void,
    /// The `ucontext_t`.
    pub context: *mut c_void,
}

/// What acts on the signal.
pub trait Receiver {
    /// Runs in the signal handler. Returns false if the signal is not one of ours.
    fn receive(sender: Sender, interrupted: Interrupted) -> bool;
}

/// The start of a `siginfo_t`, for a descriptor or for a timer.
#[repr(C)]
struct Details {
    _number: c_int,
    _errno: c_int,
    code: c_int,
    _band_or_timer: libc::c_long,
    descriptor_or_value: DescriptorOrValue,
}

#[repr(C)]
union DescriptorOrValue {
    descriptor: c_int,
    value: u64,
}

/// In the upper half of our timers' values, to tell them from the host's.
const TIMER_MARK: u64 = 0x5041_5049;

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The host's handler, for the signals that are not ours, and whether it takes three arguments.
static HOSTS: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);
static HOSTS_TAKES_DETAILS: AtomicBool = AtomicBool::new(false);

extern "C" fn handle<R: Receiver>(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a whole `siginfo_t` and `ucontext_t`; errno is this thread's; and the
    // host's handler is called as its flags said.
    unsafe {
        let errno = *libc::__errno_location();
        let details = &*info.cast::<Details>();
        let value = details.descriptor_or_value.value;
        let sender = match details.code {
            libc::SI_TIMER => (value >> 32 == TIMER_MARK).then_some(Sender::Timer(value as c_int)),
            _ => Some(Sender::Descriptor(details.descriptor_or_value.descriptor)),
        };
        let interrupted = Interrupted { address: address(&*context.cast()), context };
        if !sender.is_some_and(|sender| R::receive(sender, interrupted)) {
            match HOSTS.load(Relaxed) {
                libc::SIG_DFL | libc::SIG_IGN => {}
                hosts if HOSTS_TAKES_DETAILS.load(Relaxed) => {
                    mem::transmute::<usize, Handler>(hosts)(number, info, context)
                }
                hosts => mem::transmute::<usize, extern "C" fn(c_int)>(hosts)(number),
            }
        }
        *libc::__errno_location() = errno;
    }
}

fn address(context: &libc::ucontext_t) -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    let counter = context.uc_mcontext.gregs[libc::REG_RIP as usize];
    #[cfg(target_arch = "aarch64")]
    let counter = context.uc_mcontext.pc;
    ptr::with_exposed_provenance_mut(counter as usize)
}

/// A disposition of ours, and the host's that it replaced.
struct Replaced {
    number: c_int,
    ours: usize,
    hosts: libc::sigaction,
}

impl Replaced {
    fn new(number: c_int, ours: Handler) -> Self {
        let ours = ours as usize;
        Self { number, ours, hosts: exchange(number, Some(&action(ours))) }
    }

    fn put_back(&self) {
        if exchange(self.number, None).sa_sigaction == self.ours {
            // Ignoring a signal discards those still pending, which could otherwise kill the host.
            exchange(self.number, Some(&action(libc::SIG_IGN)));
            exchange(self.number, Some(&self.hosts));
        }
    }
}

fn action(handler: usize) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, with an empty mask.
    let empty: libc::sigaction = unsafe { mem::zeroed() };
    libc::sigaction {
        sa_sigaction: handler,
        sa_flags: libc::SA_SIGINFO | libc::SA_RESTART,
        ..empty
    }
}

fn exchange(number: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    let mut old = action(libc::SIG_DFL);
    // SAFETY: the pointers are null or to live values, and each handler suits its flags.
    unsafe { libc::sigaction(number, new.map_or(ptr::null(), ptr::from_ref), &mut old) };
    old
}

/// How many need the handler, and what it replaced.
static INSTALLED: Mutex<(usize, Vec<Replaced>)> = Mutex::new((0, Vec::new()));

/// Keeps our handler installed. When the last is dropped, the host's is put back.
#[derive(Debug)]
pub struct Installed(());

impl Installed {
    pub fn new<R: Receiver>() -> Self {
        extern "C" fn ignore(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {}
        let _no_fork = fork_guard::enter();
        let (users, replaced) = &mut *mutex::lock(&INSTALLED);
        if *users == 0 {
            let hosts = exchange(signal::number(), None);
            HOSTS_TAKES_DETAILS.store(hosts.sa_flags & libc::SA_SIGINFO != 0, Relaxed);
            HOSTS.store(hosts.sa_sigaction, Relaxed);
            replaced.push(Replaced::new(signal::number(), handle::<R>));
            // When a blocked signal's queue is full the kernel sends SIGIO, which kills by default.
            if exchange(libc::SIGIO, None).sa_sigaction == libc::SIG_DFL {
                replaced.push(Replaced::new(libc::SIGIO, ignore));
            }
        }
        *users += 1;
        Self(())
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        let _no_fork = fork_guard::enter();
        let (users, replaced) = &mut *mutex::lock(&INSTALLED);
        *users -= 1;
        if *users == 0 {
            replaced.drain(..).for_each(|one| one.put_back());
        }
    }
}

/// Signals the thread that made it, by that thread's CPU time. It leaves the host's `setitimer` alone.
///
/// Its calls go through `syscall`, since before glibc 2.34 their wrappers are in another library.
#[derive(Debug)]
pub struct CpuTimer {
    id: c_int,
    generation: u32,
}

impl CpuTimer {
    pub fn new(tag: c_int) -> io::Result<Self> {
        // SAFETY: all zeros is a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        let value = TIMER_MARK << 32 | u64::from(tag as u32);
        event.sigev_value.sival_ptr = ptr::without_provenance_mut(value as usize);
        event.sigev_signo = signal::number();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = thread::id();
        let (clock, mut id) = (libc::CLOCK_THREAD_CPUTIME_ID, MaybeUninit::<c_int>::uninit());
        // SAFETY: both pointers are to live locals, and the kernel writes the id if it succeeds.
        match unsafe {
            libc::syscall(libc::SYS_timer_create, clock, &raw mut event, id.as_mut_ptr())
        } {
            // SAFETY: as above.
            0 => Ok(Self { id: unsafe { id.assume_init() }, generation: fork_guard::generation() }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Signals every `interval_ns` from now on; never if that is 0.
    pub fn set(&self, interval_ns: u32) {
        let (seconds, rest) = (interval_ns / 1_000_000_000, interval_ns % 1_000_000_000);
        let interval = libc::timespec { tv_sec: seconds.into(), tv_nsec: rest.into() };
        let setting = libc::itimerspec { it_interval: interval, it_value: interval };
        if self.is_ours() {
            // SAFETY: the first pointer is to a live local, and the second may be null.
            unsafe {
                libc::syscall(libc::SYS_timer_settime, self.id, 0, &raw const setting, 0usize)
            };
        }
    }

    /// A forked child has no timers, and may give the id to one of its own.
    fn is_ours(&self) -> bool {
        self.generation == fork_guard::generation()
    }
}

impl Drop for CpuTimer {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the call takes no pointers.
            unsafe { libc::syscall(libc::SYS_timer_delete, self.id) };
        }
    }
}
