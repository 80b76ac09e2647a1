//! The calling thread: its task, the work that it has done unannounced, and its signals.

use std::cell::Cell;

use libc::ucontext_t;

use crate::kernel::shared::Guard;
use crate::kernel::{Id, Kernel, Overflow, Stint};
use crate::model::{Model, refuse};
use crate::sources::{Source, cpu_time, step};
use crate::{interpose, real};

thread_local! {
    static TASK: Cell<(i32, Id)> = const { Cell::new((0, 0)) };
    /// Set while overflow handlers run, whose own calls then find nothing to catch up with.
    static CATCHING_UP: Cell<bool> = const { Cell::new(false) };
}

pub fn task(kernel: &mut Kernel) -> Id {
    let tid = real::tid();
    if TASK.get().0 != tid {
        TASK.set((
            tid,
            kernel.task(tid).unwrap_or_else(|_| refuse(format_args!("too many threads"))),
        ));
    }
    TASK.get().1
}

/// Sets a new thread or process going.
pub fn start(model: &Model) {
    interpose::watch_thread();
    if let Source::CpuTime(_) = model.source {
        cpu_time::start();
    }
    visit(model, |_, _| {});
}

/// Enters the kernel as the calling thread, with all its work so far counted.
pub fn visit<T>(model: &Model, action: impl FnOnce(&mut Guard, Id) -> T) -> T {
    let steps = matches!(model.source, Source::Step(_));
    if steps {
        step::set_trap_flag(false);
    }
    catch_up(model, None);
    let mut kernel = model.shared.lock();
    let task = task(&mut kernel);
    let result = action(&mut kernel, task);
    let traps_arrive = kernel.mask.is_some_and(|mask| mask & real::signal_bit(libc::SIGTRAP) == 0);
    let resumes = steps && traps_arrive && !CATCHING_UP.get() && kernel.is_counting(task);
    drop(kernel);
    if resumes {
        step::resume();
    } else if steps {
        step::forget_frame();
    }
    result
}

/// Counts the work that the thread's source has gathered. If a signal handler calls, overflow
/// handlers run at once with the `interrupted` context, so that each sees an address of the program.
pub fn catch_up(model: &Model, mut interrupted: Option<&mut ucontext_t>) {
    if matches!(model.source, Source::Declared) || CATCHING_UP.replace(true) {
        return;
    }
    let mut kernel = model.shared.lock();
    let task = task(&mut kernel);
    let pipeline = model.machine.pipeline(kernel.system.core_of(kernel.tasks[task].cpu));
    let gathered = model.source.gather(pipeline, kernel.system.smt());
    drop(kernel);
    if let Some((rate, time, kernel_mode)) = gathered {
        let registers = interrupted.as_ref().map(|context| context.uc_mcontext.gregs);
        let address = registers
            .map_or(catch_up as *const () as u64, |all| all[libc::REG_RIP as usize] as u64);
        for (time, kernel_mode) in [(time, kernel_mode), (0..model.source.ns_in_kernel(), true)] {
            run(
                model,
                task,
                Stint { rate: &rate, kernel_mode, time, address },
                interrupted.as_deref_mut(),
            );
        }
    }
    model.source.forget_own_time();
    CATCHING_UP.set(false);
}

fn run(model: &Model, task: Id, mut stint: Stint, mut interrupted: Option<&mut ucontext_t>) {
    while !stint.time.is_empty() {
        let mut own = [None; 8];
        let mut free = own.iter_mut().filter(|_| interrupted.is_some());
        model.shared.lock().run_task(task, &mut stint, &mut |overflow| match free
            .next()
            .filter(|_| overflow.notice.target == real::tid())
        {
            Some(slot) => *slot = Some(overflow),
            None => send(overflow),
        });
        if let Some(context) = interrupted.as_deref_mut() {
            own.into_iter().flatten().for_each(|overflow| deliver(overflow, context));
        }
    }
}

/// A `siginfo_t` of the `SIGPOLL` kind.
#[repr(C)]
struct PollInfo {
    signal: i32,
    errno: i32,
    code: i32,
    gap: i32,
    band: i64,
    fd: i32,
    padding: [i32; 25],
}

fn info_of(overflow: Overflow) -> PollInfo {
    let (poll_in, poll_hup) =
        ((1, libc::POLLIN | libc::POLLRDNORM), (6, libc::POLLHUP | libc::POLLERR));
    let (code, band) = if overflow.last { poll_hup } else { poll_in };
    match overflow.notice.signal {
        0 => PollInfo {
            signal: libc::SIGIO,
            errno: 0,
            code: libc::SI_KERNEL,
            gap: 0,
            band: 0,
            fd: 0,
            padding: [0; 25],
        },
        signal => PollInfo {
            signal,
            errno: 0,
            code,
            gap: 0,
            band: band.into(),
            fd: overflow.fd,
            padding: [0; 25],
        },
    }
}

/// Sends an overflow signal. Only to itself may a thread give the kernel's own `si_code`.
pub fn send(overflow: Overflow) {
    let (mut info, target) = (info_of(overflow), overflow.notice.target);
    if target != real::tid() {
        info.code = libc::SI_SIGIO;
    }
    let (signal, info) = (info.signal as usize, &raw const info as usize);
    let to_thread = |process: i32| {
        real::call(libc::SYS_rt_tgsigqueueinfo, [process as usize, target as usize, signal, info])
    };
    let _ = match overflow.notice.to_thread {
        true => to_thread(real::pid()).or_else(|_| to_thread(target)),
        false => real::call(libc::SYS_rt_sigqueueinfo, [target as usize, signal, info]),
    };
}

/// Runs the program's handler as the kernel would have on top of `context`.
fn deliver(overflow: Overflow, context: &mut ucontext_t) {
    let mut info = info_of(overflow);
    let mut action = real::sigaction(info.signal, None);
    let (blocked, own) = (*real::bits_of(&mut context.uc_sigmask), real::signal_bit(info.signal));
    if action.sa_sigaction <= libc::SIG_IGN || blocked & own != 0 {
        return send(overflow);
    }
    let mask = real::set_signal_mask(blocked | own | *real::bits_of(&mut action.sa_mask));
    // SAFETY: the program installed this as a handler; one that takes fewer arguments ignores the rest.
    unsafe {
        let handler: unsafe extern "C" fn(i32, *mut PollInfo, *mut ucontext_t) =
            std::mem::transmute(action.sa_sigaction);
        handler(info.signal, &mut info, context);
    }
    real::set_signal_mask(mask);
}

/// Moves a task to the first CPU that the thread `tid` may use, if it may not use the one it is on.
pub fn follow_affinity(kernel: &mut Kernel, task: Id, tid: i32) {
    let mut words = [0u64; crate::kernel::MAX_CPUS / 64];
    let arguments = [tid as usize, size_of_val(&words), words.as_mut_ptr() as usize];
    let _ = real::call(libc::SYS_sched_getaffinity, arguments);
    let allowed = |cpu: usize| words[cpu / 64] >> (cpu % 64) & 1 != 0;
    if let Some(cpu) = (0..kernel.system.cpu_count)
        .find(|&cpu| allowed(cpu))
        .filter(|_| !allowed(kernel.tasks[task].cpu))
    {
        kernel.migrate(task, cpu);
    }
}
