//! Running another program as if we were not there. It changes the signal mask and limits of the
//! whole process, so any other thread must have been started while [`Signals`] were held.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString, c_int};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};

/// The signals that ask a program to end, and the two by which batch systems warn it.
const REQUESTS: [c_int; 6] =
    [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP, libc::SIGUSR1, libc::SIGUSR2];

/// What our parent gave us, and we or Rust's runtime go on to change.
struct Inheritance {
    ignored: [(c_int, bool); 2],
    closed: [bool; 3],
    mask: libc::sigset_t,
    descriptors: Rlimit,
}

fn inheritance() -> &'static Inheritance {
    static INHERITANCE: OnceLock<Inheritance> = OnceLock::new();
    // SAFETY: a set holds only numbers, and outlives the call that writes to it.
    INHERITANCE.get_or_init(|| unsafe {
        let mut mask = zeroed();
        libc::sigprocmask(libc::SIG_BLOCK, null(), &mut mask);
        let ignored = [libc::SIGPIPE, libc::SIGCHLD].map(|signal| (signal, is_ignored(signal)));
        let closed = [0, 1, 2].map(|descriptor| libc::fcntl(descriptor, libc::F_GETFD) < 0);
        Inheritance { ignored, closed, mask, descriptors: getrlimit(Nofile) }
    })
}

/// Notes what the process inherited before Rust's runtime ignores `SIGPIPE` and fills closed standard
/// descriptors, so that the programs that it runs get the same.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn remember() {
        inheritance();
    }
    remember
};

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: the structure holds only numbers, and no action is set.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: a set of zeros is empty, and it outlives the calls.
    unsafe {
        let mut set = zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Allows as many descriptors as the hard limit does. Programs that we run get the old limit.
pub fn raise_descriptor_limit() {
    let maximum = inheritance().descriptors.maximum;
    // If it fails, a later open says what to do.
    let _ = setrlimit(Nofile, Rlimit { current: maximum, maximum });
}

/// Sets a variable for the programs that we run. Call it before any thread is started.
pub fn set_variable(name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
    // SAFETY: there is no other thread to read the environment.
    unsafe { std::env::set_var(name, value) };
}

/// Whether the process at the other end of a socket is our own user's.
pub fn is_own_users(peer: &impl AsRawFd) -> bool {
    // SAFETY: the structure holds only numbers, outlives the call, and has the size that is given.
    unsafe {
        let (mut owner, mut size) = (zeroed::<libc::ucred>(), size_of::<libc::ucred>() as _);
        let place = (&raw mut owner).cast();
        libc::getsockopt(peer.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut size)
            == 0
            && owner.uid == libc::geteuid()
    }
}

/// The program that `words` name, which is looked for in `PATH`, and gets what we inherited.
pub fn command(words: &[OsString]) -> io::Result<Command> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    // SAFETY: it makes only system calls.
    unsafe { command.args(arguments).pre_exec(|| inheritance().restore()) };
    Ok(command)
}

impl Inheritance {
    /// Safe between `fork` and `exec`.
    fn restore(&self) -> io::Result<()> {
        // SAFETY: no handler is installed, and the pointers are to our own fields. The descriptors
        // are the runtime's stand-ins, which stay open unless the exec succeeds.
        unsafe {
            for (signal, was_ignored) in self.ignored {
                libc::signal(signal, if was_ignored { libc::SIG_IGN } else { libc::SIG_DFL });
            }
            for (descriptor, _) in (0..).zip(self.closed).filter(|(_, was_closed)| *was_closed) {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &self.mask, null_mut());
        }
        // The program is to run even where a sandbox refuses this.
        let _ = setrlimit(Nofile, self.descriptors);
        Ok(())
    }
}

/// While it lives, requests to end this process wait to be asked for.
pub struct Signals(libc::sigset_t);

impl Signals {
    /// Holds back those that are not ignored.
    pub fn hold() -> Self {
        let heard = REQUESTS.into_iter().filter(|&signal| !is_ignored(signal));
        let set = signal_set(heard.chain([libc::SIGCHLD]));
        // SAFETY: no handler is installed, and the set outlives the call.
        unsafe {
            // While it is ignored, a child's exit status is thrown away.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_BLOCK, &set, null_mut());
        }
        Self(set)
    }

    fn next(&self, patience: Option<Duration>) -> Option<libc::siginfo_t> {
        let time = patience.map(|time| libc::timespec {
            tv_sec: time.as_secs() as _,
            tv_nsec: time.subsec_nanos().into(),
        });
        // SAFETY: the structure holds only numbers, and all three outlive the call.
        unsafe {
            let mut info = zeroed();
            let time = time.as_ref().map_or(null(), std::ptr::from_ref);
            (libc::sigtimedwait(&self.0, &mut info, time) > 0).then_some(info)
        }
    }

    /// Waits at most `patience` for a request to end, and gives its signal.
    pub fn request(&self, patience: Duration) -> Option<i32> {
        let others = std::iter::repeat_with(|| self.next(Some(Duration::ZERO)));
        let signals = [self.next(Some(patience))].into_iter().chain(others).map_while(|info| info);
        signals.map(|info| info.si_signo).find(|&signal| signal != libc::SIGCHLD)
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        // Those that came too late to pass on must not cost the user the result.
        while self.next(Some(Duration::ZERO)).is_some() {}
        // SAFETY: the set is static.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &inheritance().mask, null_mut()) };
    }
}

/// A child that waits to run its command, so that counters can be attached to it first. If it is
/// dropped, the command never runs.
pub struct HeldChild {
    id: libc::pid_t,
    /// One byte lets the child go on; the end of the pipe makes it give up.
    gate: Option<PipeWriter>,
    /// Has the `errno` of a failed `exec`.
    failure: PipeReader,
    request: Option<i32>,
    /// With [`Self::follow_threads`], those that have been announced.
    threads: BTreeSet<libc::pid_t>,
    /// A followed thread that waits to go on.
    stopped: Option<libc::pid_t>,
}

/// How a command ended, and what it and the children that it waited for used.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    /// Its exit status or signal.
    pub status: ExitStatus,
    /// The last request to end that came while it ran.
    pub request: Option<i32>,
    /// CPU time in its own code.
    pub user_time: Duration,
    /// CPU time in the kernel.
    pub system_time: Duration,
    /// How often it left a CPU.
    pub context_switches: i64,
}

/// What has happened while a command ran. A thread that begins or ends waits until the next
/// [`HeldChild::wait`].
#[derive(Clone, Copy, Debug)]
pub enum News {
    /// The command has ended.
    Ended(Ending),
    /// The deadline has come.
    TimeIsUp,
    /// A followed thread or child has yet to run its first instruction.
    ThreadBegins(u32),
    /// A followed thread is about to end, and still has its name.
    ThreadEnds(u32),
    /// A followed thread has ended.
    ThreadIsGone(u32),
}

fn trace(request: libc::c_uint, thread: libc::pid_t, data: c_int) -> io::Result<()> {
    // SAFETY: none of the requests that we make takes a pointer.
    let status = unsafe { libc::ptrace(request, thread, 0usize, data as usize) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl HeldChild {
    /// Forks a child for `command`, which is looked for in `PATH`. Its orphans become our children,
    /// so that we can tell whether any outlives it.
    pub fn new(words: &[OsString]) -> io::Result<Self> {
        let mut command = command(words)?;
        let ((mut waits, gate), (failure, mut reports)) = (io::pipe()?, io::pipe()?);
        // SAFETY: the child makes only system calls, on memory and descriptors that it has copies
        // of, and never returns.
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
            match libc::fork() {
                ..0 => Err(io::Error::last_os_error()),
                0 => {
                    libc::close(gate.as_raw_fd());
                    if waits.read_exact(&mut [0]).is_ok() {
                        let errno = command.exec().raw_os_error().unwrap_or(libc::EINVAL);
                        let _ = reports.write_all(&errno.to_ne_bytes());
                    }
                    libc::_exit(127)
                }
                id => Ok(Self {
                    id,
                    gate: Some(gate),
                    failure,
                    request: None,
                    threads: [id].into(),
                    stopped: None,
                }),
            }
        }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.id as u32
    }

    /// Asks for news of each thread and descendant that the command goes on to have.
    pub fn follow_threads(&self) -> io::Result<()> {
        let births =
            libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK;
        trace(libc::PTRACE_SEIZE, self.id, births | libc::PTRACE_O_TRACEEXIT)
    }

    /// Lets the command run, and tells whether its `exec` succeeded. One that takes long is taken to.
    pub fn start(&mut self) -> bool {
        self.open_gate();
        let mut failure =
            libc::pollfd { fd: self.failure.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the one structure outlives the call.
        unsafe { libc::poll(&mut failure, 1, 1000) };
        failure.revents & libc::POLLIN == 0
    }

    fn open_gate(&mut self) {
        // If the child has been killed, its status says so.
        let _ = self.gate.take().map(|mut gate| gate.write_all(&[0]));
    }

    /// Lets the command run until there is news, and passes `signals` on to it meanwhile. An error is
    /// that of `exec`.
    pub fn wait(&mut self, signals: &Signals, deadline: Option<Instant>) -> io::Result<News> {
        self.open_gate();
        // If the thread has been killed, its status says so.
        let _ = self.stopped.take().map(|thread| trace(libc::PTRACE_CONT, thread, 0));
        loop {
            let patience =
                deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if patience == Some(Duration::ZERO) {
                return Ok(News::TimeIsUp);
            }
            let change = reap(-1, libc::WNOHANG | libc::__WALL);
            let patience = if change.is_some() { Some(Duration::ZERO) } else { patience };
            if let Some(info) = signals.next(patience).filter(|info| info.si_signo != libc::SIGCHLD)
            {
                self.request = Some(info.si_signo);
                // Once it has been reaped, its id may be another's.
                if !change.is_some_and(|(id, status, _)| id == self.id && !libc::WIFSTOPPED(status))
                {
                    self.pass_on(&info);
                }
            }
            let Some((id, status, usage)) = change else { continue };
            if libc::WIFSTOPPED(status) {
                if let Some(news) = self.on_stop(id, status) {
                    return Ok(news);
                }
            } else if id == self.id {
                return self.ending(status, &usage).map(News::Ended);
            } else if self.threads.remove(&id) {
                return Ok(News::ThreadIsGone(id as u32));
            }
        }
    }

    /// Lets a followed thread go on as it would have, unless there is news of it.
    fn on_stop(&mut self, id: libc::pid_t, status: c_int) -> Option<News> {
        let (event, signal) = (status >> 16, libc::WSTOPSIG(status));
        let is_new = self.threads.insert(id);
        if is_new || event == libc::PTRACE_EVENT_EXIT {
            self.stopped = Some(id);
            let news = if is_new { News::ThreadBegins } else { News::ThreadEnds };
            return Some(news(id as u32));
        }
        let _ = match event {
            0 => trace(libc::PTRACE_CONT, id, signal),
            // Job control has stopped it, and is to wake it too.
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => trace(libc::PTRACE_LISTEN, id, 0),
            _ => trace(libc::PTRACE_CONT, id, 0),
        };
        None
    }

    fn ending(&mut self, status: c_int, usage: &libc::rusage) -> io::Result<Ending> {
        let mut errno = [0; size_of::<c_int>()];
        if self.failure.read_exact(&mut errno).is_ok() {
            return Err(io::Error::from_raw_os_error(c_int::from_ne_bytes(errno)));
        }
        let time =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        Ok(Ending {
            status: ExitStatus::from_raw(status),
            request: self.request,
            user_time: time(usage.ru_utime),
            system_time: time(usage.ru_stime),
            context_switches: usage.ru_nvcsw + usage.ru_nivcsw,
        })
    }

    fn pass_on(&self, info: &libc::siginfo_t) {
        // The terminal sends its two to the whole process group.
        let is_typed = info.si_code == libc::SI_KERNEL
            && [libc::SIGINT, libc::SIGQUIT].contains(&info.si_signo);
        // SAFETY: these signals all have a sender, and the child has not been reaped.
        unsafe {
            if !is_typed && info.si_pid() != self.id {
                libc::kill(self.id, info.si_signo);
            }
        }
    }
}

/// A child's id, status and use of resources, once it has ended or, if it is followed, stopped.
fn reap(id: libc::pid_t, flags: c_int) -> Option<(libc::pid_t, c_int, libc::rusage)> {
    // SAFETY: the structure holds only numbers, and both outlive the call.
    unsafe {
        let (mut status, mut usage) = (0, zeroed());
        let id = libc::wait4(id, &mut status, flags, &mut usage);
        (id > 0).then_some((id, status, usage))
    }
}

impl Drop for HeldChild {
    fn drop(&mut self) {
        if self.gate.take().is_some() {
            while reap(self.id, 0).is_some_and(|(_, status, _)| libc::WIFSTOPPED(status)) {
                let _ = trace(libc::PTRACE_CONT, self.id, 0);
            }
        }
    }
}

/// Ends this process as `signal` would, so that its parent sees the same death. It dumps no core.
pub fn die_by(signal: i32) -> ! {
    // SAFETY: no handler is installed, and the set outlives the call.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &signal_set([signal]), null_mut());
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}
