//! Work from what really executes: while a thread has counters enabled, the model sees
//! each of its instructions. The model's own, and those that it calls, are left out.

use std::arch::asm;
use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use iced_x86::Mnemonic::{Call, Clflush, Jmp, Ret};
use libc::{REG_EFL, REG_RAX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP, ucontext_t};

use super::copies::{self, Entry};
use super::decode::{self, Kind};
use super::{Source, execute};
use crate::cpus::Pipeline;
use crate::model::model;
use crate::quantity::{Amounts, Quantity};
use crate::work::{self, NONE, Work};
use crate::{real, traps};

pub const TRAP_FLAG: i64 = 1 << 8;
/// Slow, so that multiplexed groups rotate within the few instructions that a test can afford.
const NS_PER_INSTRUCTION: u64 = 100;
const INSTRUCTIONS_PER_BATCH: u64 = 2000;
/// How many floating-point instructions are issued again after a miss in L1, and in L2.
const REISSUES_PER_MISS: (u64, u64) = (1, 40);
const MOST_REISSUES_EACH: u64 = 9;

/// The lines in eight ways of each set, the last used first. All threads share them.
struct Cache<const SETS: usize>([[AtomicU64; 8]; SETS]);

static L1: Cache<64> = Cache::new();
static L2: Cache<512> = Cache::new();

/// The lines that were used last, each shifted left past a bit that says whether it was changed. One
/// that the program then flushes is taken to have come from memory, and to go back if it was changed.
static USED: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; _];

impl<const SETS: usize> Cache<SETS> {
    const fn new() -> Self {
        Self([const { [const { AtomicU64::new(0) }; 8] }; SETS])
    }

    /// Whether the access misses. While a set has room, data is taken to have been there already.
    fn misses(&self, address: u64) -> bool {
        let line = address / 64;
        let mut moving = line;
        self.0[line as usize % SETS].iter().all(|way| {
            let was = way.load(Relaxed);
            way.store(std::mem::replace(&mut moving, was), Relaxed);
            moving != line && moving != 0
        })
    }

    fn clear(&self) {
        self.0.iter().flatten().for_each(|way| way.store(0, Relaxed));
    }
}

#[derive(Default)]
struct Trace {
    done: Work,
    /// The branches among them that depend on no condition.
    jumps: u64,
    /// The lines that flushes showed to be read from memory, and written to it.
    traffic: [u64; 2],
    /// Where the last instruction goes on, if it is a branch that is not taken.
    fall_through: Option<u64>,
    /// The stack pointer with which the model was entered, or 0.
    model_frame: u64,
    /// A function of the program that the model is about to call.
    expected: u64,
}

thread_local!(static TRACE: UnsafeCell<Option<Trace>> = const { UnsafeCell::new(None) });

fn with_trace<T>(action: impl FnOnce(&mut Trace) -> T) -> T {
    // SAFETY: the trace is the thread's own, and is used only while the trap flag is off.
    TRACE.with(|trace| action(unsafe { (*trace.get()).get_or_insert_default() }))
}

pub fn set_trap_flag(on: bool) {
    let set = if on { TRAP_FLAG } else { 0 };
    // SAFETY: only the trap flag changes, and the model handles the traps.
    unsafe {
        asm!("pushfq", "and qword ptr [rsp], {}", "or [rsp], {}", "popfq", const !TRAP_FLAG, in(reg) set)
    };
}

/// Goes on stepping after a visit to the kernel. Whatever comes next starts with empty caches.
pub fn resume() {
    L1.clear();
    L2.clear();
    set_trap_flag(true);
}

/// Stepping ends here. It may begin again deeper in the stack, in frames that are the program's.
pub fn forget_frame() {
    with_trace(|trace| trace.model_frame = 0);
}

/// Says that the model will call this function of the program, whose instructions do count.
pub fn expect(function: usize) {
    with_trace(|trace| trace.expected = function as u64);
}

/// What the thread has executed since the last time.
pub fn take(pipeline: &Pipeline, smt: bool) -> Option<Amounts> {
    let mut done = Some(with_trace(|trace| std::mem::take(&mut trace.done)))
        .filter(|done| done.instructions != 0)?;
    done.ns = done.instructions * NS_PER_INSTRUCTION;
    let reissues = REISSUES_PER_MISS.0 * (done.l1_misses - done.l2_misses)
        + REISSUES_PER_MISS.1 * done.l2_misses;
    let Work { branches, taken_branches, loads, stores, l1_misses, l2_misses, .. } = &mut done;
    for count in [branches, taken_branches, loads, stores, l1_misses, l2_misses] {
        *count = if *count == 0 { NONE } else { *count };
    }
    // These caches have no third level.
    done.l3_misses = done.l2_misses;
    let mut amounts = done.amounts(pipeline, smt);
    let jumps = with_trace(|trace| std::mem::take(&mut trace.jumps));
    amounts[Quantity::Jumps] = jumps;
    let [read, written] = with_trace(|trace| std::mem::take(&mut trace.traffic));
    for quantity in [Quantity::L3Misses, Quantity::LocalReads, Quantity::DramReads] {
        amounts[quantity] += read;
    }
    amounts[Quantity::DramWrites] += written;
    amounts[Quantity::ConditionalTaken] = amounts[Quantity::TakenBranches].saturating_sub(jumps);
    let instructions = amounts[Quantity::FpInstructions];
    work::reissue(&mut amounts, reissues.min(instructions * MOST_REISSUES_EACH), instructions);
    Some(amounts)
}

pub struct Stepper {
    own_code: Range<u64>,
}

impl Stepper {
    pub fn new() -> Self {
        unsafe extern "C" fn find(
            object: *mut libc::dl_phdr_info,
            _: usize,
            found: *mut c_void,
        ) -> c_int {
            // SAFETY: the C library describes a loaded object, and `found` is the range below.
            unsafe {
                for segment in
                    std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into())
                {
                    let start = (*object).dlpi_addr + segment.p_vaddr;
                    if (start..start + segment.p_memsz).contains(&(find as *const () as u64)) {
                        *found.cast() = start..start + segment.p_memsz;
                    }
                }
            }
            0
        }
        let mut own_code = 0..0u64;
        // SAFETY: the callback writes only the range; a function begins with an instruction.
        unsafe {
            libc::dl_iterate_phdr(Some(find), (&raw mut own_code).cast());
            decode::decode(find as *const () as u64);
        }
        Self { own_code }
    }

    /// Counts instructions and carries them out, until one is due that has to be stepped. That
    /// one is counted too.
    fn follow(&self, context: &mut ucontext_t, on_bench: bool) {
        with_trace(|trace| {
            let mut spare = None;
            for step in 1.. {
                let registers = &context.uc_mcontext.gregs;
                // SAFETY: the thread is about to execute there.
                let entry =
                    unsafe { copies::look_up(registers[REG_RIP as usize] as u64, &mut spare) };
                if self.is_the_programs(trace, registers) {
                    count(trace, entry, registers);
                }
                let is_done = match entry.kind {
                    Kind::SystemCall => before_system_call(context),
                    // Stepped, it would trap once for each repetition.
                    _ if step >= INSTRUCTIONS_PER_BATCH && !entry.repeats() => false,
                    // SAFETY: this is the context's next instruction.
                    _ => on_bench && unsafe { execute::execute(entry, context) },
                };
                if !is_done {
                    break;
                }
            }
        });
    }

    fn is_the_programs(&self, trace: &mut Trace, registers: &[i64; 23]) -> bool {
        let (address, stack) =
            (registers[REG_RIP as usize] as u64, registers[REG_RSP as usize] as u64);
        if trace.fall_through.take().is_some_and(|next| next != address) {
            trace.done.taken_branches += 1;
        }
        if stack > trace.model_frame || address == trace.expected {
            trace.model_frame = if self.own_code.contains(&address) { stack } else { 0 };
        }
        trace.model_frame == 0
    }
}

/// Whether enough has executed for the kernel to hear of it.
pub fn has_batch() -> bool {
    with_trace(|trace| trace.done.instructions >= INSTRUCTIONS_PER_BATCH)
}

/// Takes over from a signal handler, if the thread was being stepped. It may not come back.
pub fn go_on(context: &mut ucontext_t) {
    fn follow(context: &mut ucontext_t, on_bench: bool) {
        if let Some(Source::Step(stepper)) = model().map(|model| &model.source) {
            stepper.follow(context, on_bench);
        }
    }
    extern "C" fn on_bench(context: &mut ucontext_t) {
        follow(context, true);
    }
    if context.uc_mcontext.gregs[REG_EFL as usize] & TRAP_FLAG != 0 {
        real::set_signal_mask(!traps::kept());
        execute::finish_on_bench(context, on_bench);
        follow(context, false);
    }
}

fn count(trace: &mut Trace, entry: &Entry, registers: &[i64; 23]) {
    let done = &mut trace.done;
    done.instructions += 1;
    match entry.kind {
        Kind::Branch => {
            done.branches += 1;
            trace.jumps += u64::from(matches!(entry.instruction.mnemonic(), Jmp | Call | Ret));
            trace.fall_through = Some(entry.instruction.next_ip());
        }
        Kind::Arithmetic { precision, width, fused: false } => done.fp[precision][width] += 1,
        Kind::Arithmetic { precision, width, fused: true } => done.fma[precision][width] += 1,
        Kind::X87 => done.x87 += 1,
        Kind::SystemCall | Kind::Address => return,
        Kind::Comparison | Kind::Other => {}
    }
    if let Some((data, is_first)) = decode::memory_operand(&entry.instruction, registers) {
        let is_store = is_first && matches!(entry.kind, Kind::Other);
        let (line, used) = (data / 64, &USED[(data / 64) as usize % USED.len()]);
        let before = Some(used.load(Relaxed)).filter(|before| before >> 1 == line);
        if entry.instruction.mnemonic() == Clflush {
            trace.traffic[0] += u64::from(before.is_some());
            trace.traffic[1] += before.unwrap_or(0) & 1;
            return used.store(0, Relaxed);
        }
        used.store(before.unwrap_or(line << 1) | u64::from(is_store), Relaxed);
        *if is_store { &mut done.stores } else { &mut done.loads } += 1;
        if L1.misses(data) {
            done.l1_misses += u64::from(!is_store);
            done.l2_misses += u64::from(L2.misses(data) && !is_store);
        }
    }
}

/// Keeps a system call from leaving a thread or process with traps that it cannot handle. Says
/// whether it has carried out the call.
fn before_system_call(context: &mut ucontext_t) -> bool {
    let registers = &mut context.uc_mcontext.gregs;
    let [number, how, new, old] =
        [REG_RAX, REG_RDI, REG_RSI, REG_RDX].map(|name| registers[name as usize]);
    match number {
        libc::SYS_clone | libc::SYS_clone3 | libc::SYS_fork | libc::SYS_vfork => {
            registers[REG_EFL as usize] &= !TRAP_FLAG
        }
        libc::SYS_rt_sigprocmask if new != 0 => {
            let mask = real::bits_of(&mut context.uc_sigmask);
            // SAFETY: the program passes these to the kernel as signal sets.
            unsafe {
                let (given, before) = (*(new as *const u64), *mask);
                *mask = !traps::kept()
                    & match how as c_int {
                        libc::SIG_BLOCK => before | given,
                        libc::SIG_UNBLOCK => before & !given,
                        _ => given,
                    };
                if let Some(old) = (old as *mut u64).as_mut() {
                    *old = before;
                }
            }
            registers[REG_RAX as usize] = 0;
            registers[REG_RIP as usize] += 2;
            return true;
        }
        _ => {}
    }
    false
}
