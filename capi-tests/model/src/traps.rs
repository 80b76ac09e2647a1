//! The model's own signal handlers, which stand in for `cpuid` and `rdpmc` and follow single steps.
//! The program sees the handlers that it installs itself, and gets every signal that is its own.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering};

use libc::{REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RIP, siginfo_t, ucontext_t};

use crate::faults::{self, Call};
use crate::kernel::shared::Guard;
use crate::model::{Model, model};
use crate::sources::{Source, cpu_time, step};
use crate::{cpuid, real, thread};

/// The signals that the model keeps for itself. A fault with one of them blocked would kill.
static KEPT: AtomicU64 = AtomicU64::new(0);

/// What the program has asked for on each of them.
struct Actions(UnsafeCell<[libc::sigaction; 32]>);
// SAFETY: `program_action` gives access only to the holder of the kernel's lock.
unsafe impl Sync for Actions {}
// SAFETY: all zeros is the default action.
static ACTIONS: Actions = Actions(UnsafeCell::new(unsafe { std::mem::zeroed() }));

pub fn kept() -> u64 {
    KEPT.load(Ordering::Relaxed)
}

pub fn program_action(_lock: &mut Guard, signal: c_int) -> &mut libc::sigaction {
    // SAFETY: the lock is held, and borrowed for as long as the action.
    unsafe { &mut (*ACTIONS.0.get())[signal as usize] }
}

type Handler = extern "C-unwind" fn(c_int, &mut siginfo_t, &mut ucontext_t);

fn handle(signal: c_int, handler: Handler, flags: c_int) {
    let mut action = real::sigaction(signal, None);
    (action.sa_sigaction, action.sa_flags) =
        (handler as usize, libc::SA_SIGINFO | libc::SA_RESTART | flags);
    real::sigaction(signal, Some(&action));
}

pub fn install(source: &Source) {
    let keep = |signal| {
        handle(signal, on_trap, libc::SA_NODEFER);
        KEPT.fetch_or(real::signal_bit(signal), Ordering::Relaxed);
    };
    keep(libc::SIGSEGV);
    match source {
        Source::Declared => {}
        Source::CpuTime(_) => handle(cpu_time::SIGNAL, on_tick, 0),
        Source::Step(_) => keep(libc::SIGTRAP),
    }
    real::set_signal_mask(real::set_signal_mask(0) & !kept());
}

extern "C-unwind" fn on_tick(_: c_int, _: &mut siginfo_t, context: &mut ucontext_t) {
    if let Some(model) = model() {
        thread::catch_up(model, Some(context));
    }
}

extern "C-unwind" fn on_trap(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    let Some(model) = model() else { return };
    let is_ours = match signal {
        libc::SIGSEGV => info.si_code == libc::SI_KERNEL && emulate(model, context),
        _ => info.si_code == libc::TRAP_TRACE,
    };
    if !is_ours {
        pass_on(model, signal, info, context);
    } else if let Source::Step(_) = model.source {
        if step::has_batch() {
            thread::catch_up(model, Some(context));
        }
        step::go_on(context);
    }
}

/// Carries out the instruction that faulted, if it is `cpuid` or an allowed `rdpmc`.
fn emulate(model: &Model, context: &mut ucontext_t) -> bool {
    let register = |name: c_int| context.uc_mcontext.gregs[name as usize];
    let (address, eax, ecx) =
        (register(REG_RIP) as *const u8, register(REG_RAX) as u32, register(REG_RCX) as u32);
    // SAFETY: the CPU has fetched this instruction, and one that begins with 0x0f has a second byte.
    let opcode = unsafe { (*address == 0x0f).then(|| *address.add(1)) };
    let results: &[(c_int, u32)] = match opcode {
        Some(0xa2) => {
            let mut kernel = model.shared.lock();
            let task = thread::task(&mut kernel);
            let [eax, ebx, ecx, edx] =
                cpuid::answer(&kernel.system, kernel.tasks[task].cpu, eax, ecx);
            &[(REG_RAX, eax), (REG_RBX, ebx), (REG_RCX, ecx), (REG_RDX, edx)]
        }
        Some(0x33) => {
            let Some(value) = rdpmc(model, ecx, context) else { return false };
            &[(REG_RAX, value as u32), (REG_RDX, (value >> 32) as u32)]
        }
        _ => return false,
    };
    for &(name, value) in results {
        context.uc_mcontext.gregs[name as usize] = value.into();
    }
    context.uc_mcontext.gregs[REG_RIP as usize] += 2;
    true
}

fn rdpmc(model: &Model, register: u32, context: &mut ucontext_t) -> Option<u64> {
    thread::catch_up(model, Some(context));
    let mut kernel = model.shared.lock();
    let (task, pid) = (thread::task(&mut kernel), real::pid());
    let has_page = kernel.live_events().any(|(_, event)| event.page != 0 && event.owner == pid);
    if kernel.system.options.rdpmc + i64::from(has_page) < 2 {
        return None;
    }
    let value = kernel.rdpmc(task, register)?;
    if faults::strike(Call::Rdpmc).is_some() {
        let cpu = kernel.tasks[task].cpu;
        kernel.migrate(task, cpu);
        return Some(0);
    }
    Some(value)
}

fn pass_on(model: &Model, signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    let mut kernel = model.shared.lock();
    let stored = program_action(&mut kernel, signal);
    let mut action = *stored;
    if action.sa_flags & libc::SA_RESETHAND != 0 {
        stored.sa_sigaction = libc::SIG_DFL;
    }
    drop(kernel);
    if action.sa_sigaction > libc::SIG_IGN {
        // SAFETY: the program installed this as a handler; one that takes fewer arguments ignores the rest.
        let handler = unsafe { std::mem::transmute::<usize, Handler>(action.sa_sigaction) };
        handler(signal, info, context);
    } else if action.sa_sigaction == libc::SIG_DFL || info.si_code > 0 {
        action.sa_sigaction = libc::SIG_DFL;
        real::sigaction(signal, Some(&action));
        let _ = real::call(libc::SYS_tkill, [real::tid() as usize, signal as usize]);
    }
}
