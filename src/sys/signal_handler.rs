//! Handling the overflow signals in someone else's process, which may use the same ones.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::{iter, mem, ptr};

use libc::{SIG_DFL, SIG_IGN, siginfo_t, ucontext_t};

use super::{signal, thread, timer};

/// Which of our own sent a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Counter,
    /// A timer with this tag.
    Timer(c_int),
}

/// What a signal interrupted.
#[derive(Clone, Copy, Debug)]
pub struct Interrupted {
    pub address: *mut c_void,
    /// The `ucontext_t`.
    pub context: *mut c_void,
}

/// Acts on our own signals, in the signal handler. It must not panic.
pub type Receiver = fn(Sender, Interrupted);

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

static RECEIVER: OnceLock<Receiver> = OnceLock::new();

/// For each signal, the host's handler and whether it takes three arguments.
static HOSTS: [(AtomicUsize, AtomicBool); 65] =
    [const { (AtomicUsize::new(SIG_DFL), AtomicBool::new(false)) }; 65];

/// `None` for a signal of the host's.
fn sender(info: &siginfo_t) -> Option<Sender> {
    const POLL_IN: c_int = 1;
    const POLL_HUP: c_int = 6;
    // SAFETY: any bits are a valid value. A descriptor's number lies where a timer's value begins.
    let value = unsafe { info.si_value() }.sival_ptr.addr() as u64;
    match info.si_code {
        libc::SI_TIMER => timer::tag_in(value).map(Sender::Timer),
        POLL_IN..=POLL_HUP | libc::SI_SIGIO => {
            (!signal::is_sent_by_host(value as c_int, info.si_signo)).then_some(Sender::Counter)
        }
        _ => None,
    }
}

extern "C" fn handle(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a whole `siginfo_t` and `ucontext_t`, and errno is this thread's.
    unsafe {
        let errno = *libc::__errno_location();
        let interrupted = &*context.cast::<ucontext_t>();
        let is_blocked = || libc::sigismember(&interrupted.uc_sigmask, signal::usual()) == 1;
        match (sender(&*info), RECEIVER.get()) {
            // A program that blocks the usual signal expects no sample until it unblocks it.
            (Some(_), _) if number != signal::usual() && is_blocked() => {
                let mut relayed = *info;
                relayed.si_signo = signal::usual();
                queue_for_this_thread(&relayed);
            }
            (Some(sender), Some(receive)) => {
                receive(sender, Interrupted { address: address(interrupted), context })
            }
            _ => pass_to_host(number, info, context),
        }
        *libc::__errno_location() = errno;
    }
}

/// # Safety
/// The arguments must be those of a signal handler.
unsafe fn pass_to_host(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some((handler, takes_details)) = HOSTS.get(number as usize) else { return };
    // SAFETY: the caller's promise, and the host's handler is called as its flags said.
    unsafe {
        match handler.load(Relaxed) {
            // Its default is to end the process, which it does as soon as this handler returns.
            SIG_DFL if number == signal::usual() => {
                exchange(number, Some(&action(SIG_DFL)));
                queue_for_this_thread(&*info);
            }
            SIG_DFL | SIG_IGN => {}
            hosts if takes_details.load(Relaxed) => {
                mem::transmute::<usize, Handler>(hosts)(number, info, context)
            }
            hosts => mem::transmute::<usize, extern "C" fn(c_int)>(hosts)(number),
        }
    }
}

fn address(context: &ucontext_t) -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    let counter = context.uc_mcontext.gregs[libc::REG_RIP as usize];
    #[cfg(target_arch = "aarch64")]
    let counter = context.uc_mcontext.pc;
    ptr::with_exposed_provenance_mut(counter as usize)
}

/// Our handler in place of the host's, until this is dropped.
pub struct Installed {
    number: c_int,
    ours: usize,
    hosts: libc::sigaction,
}

impl Installed {
    /// There is room for one receiver. SIGIO is only kept from killing, if the host has no use for it.
    pub fn new(number: c_int, receiver: Receiver) -> Self {
        extern "C" fn ignore(_: c_int, _: *mut siginfo_t, _: *mut c_void) {}
        RECEIVER.get_or_init(|| receiver);
        let hosts = exchange(number, None);
        let ours = if number == libc::SIGIO { ignore as Handler } else { handle } as usize;
        // A host that had saved our handler may have put it back since we last let go.
        if let Some((handler, takes_details)) = HOSTS.get(number as usize)
            && hosts.sa_sigaction != ours
        {
            takes_details.store(hosts.sa_flags & libc::SA_SIGINFO != 0, Relaxed);
            handler.store(hosts.sa_sigaction, Relaxed);
        }
        if number != libc::SIGIO || hosts.sa_sigaction == SIG_DFL {
            // The host's handler keeps the stack that it asked for.
            let mut new = action(ours);
            new.sa_flags |= hosts.sa_flags & libc::SA_ONSTACK;
            exchange(number, Some(&new));
        }
        Self { number, ours, hosts }
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        if exchange(self.number, None).sa_sigaction != self.ours {
            return;
        }
        // Ignoring a signal discards those still pending, since ours could kill the host. The
        // host's own are put back.
        let is_hosts = |info: &siginfo_t| self.number != libc::SIGIO && sender(info).is_none();
        let hosts: Vec<_> = iter::from_fn(|| take_pending(self.number)).filter(is_hosts).collect();
        exchange(self.number, Some(&action(SIG_IGN)));
        exchange(self.number, Some(&self.hosts));
        for info in &hosts {
            // SAFETY: the pointer is to a whole `siginfo_t`.
            let to_process = || unsafe {
                libc::syscall(libc::SYS_rt_sigqueueinfo, libc::getpid(), self.number, info) == 0
            };
            if info.si_code == libc::SI_TKILL || !to_process() {
                queue_for_this_thread(info);
            }
        }
    }
}

/// Removes one signal that waits for this thread or its process.
fn take_pending(number: c_int) -> Option<siginfo_t> {
    let (set, at_once) = (1u64 << (number - 1), libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: all zeros is a valid `siginfo_t`, and the pointers are to live locals.
    unsafe {
        let mut info: siginfo_t = mem::zeroed();
        let size = size_of_val(&set);
        let taken = libc::syscall(libc::SYS_rt_sigtimedwait, &set, &raw mut info, &at_once, size);
        (taken > 0).then_some(info)
    }
}

fn queue_for_this_thread(info: &siginfo_t) {
    // SAFETY: the pointer is to a whole `siginfo_t`.
    unsafe {
        libc::syscall(
            libc::SYS_rt_tgsigqueueinfo,
            libc::getpid(),
            thread::id(),
            info.si_signo,
            info,
        )
    };
}

/// Neither of our signals interrupts the handler of the other.
fn action(handler: usize) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, with an empty mask.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_SIGINFO | libc::SA_RESTART);
        libc::sigaddset(&mut action.sa_mask, signal::usual());
        libc::sigaddset(&mut action.sa_mask, signal::harmless());
        action
    }
}

fn exchange(number: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    let mut old = action(SIG_DFL);
    // SAFETY: the pointers are null or to live values, and each handler suits its flags.
    unsafe { libc::sigaction(number, new.map_or(ptr::null(), ptr::from_ref), &mut old) };
    old
}
