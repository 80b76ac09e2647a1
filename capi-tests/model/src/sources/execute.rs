//! Carries out the program's instructions from the trap handler. A trap costs microseconds, and
//! tens of them in a virtual machine; this way one trap serves for a batch of instructions.
//!
//! The instructions may write over the handler's frame, so the handler moves to a bench of its own
//! with a copy of the frame. GS, which Linux programs leave alone, points to the bench.

use std::arch::asm;
use std::cell::Cell;
use std::mem::offset_of;

use iced_x86::OpKind;
use libc::{REG_EFL, REG_RIP, REG_RSP, ucontext_t};

use super::copies::{Entry, Way};
use super::decode;
use super::step::TRAP_FLAG;
use crate::real;

#[repr(C, align(64))]
struct Bench {
    /// Where a copy jumps when it is done.
    back: u64,
    copy: u64,
    own_stack: u64,
    context: ucontext_t,
    vectors: VectorState,
    stack: [u8; 1 << 16],
}

#[repr(C, align(64))]
struct VectorState([u32; 1 << 12]);

/// `jmp gs:[0]`
pub const JUMP_BACK: [u8; 8] = [0x65, 0xff, 0x24, 0x25, 0, 0, 0, 0];

/// The words of a signal frame's vector state in which the kernel says that it is in the XSAVE
/// format, and how many bytes it has.
const MAGIC_WORD: usize = 116;
const SIZE_WORD: usize = 117;
const XSAVE_MAGIC: u32 = 0x4650_5853;
/// x87, SSE, AVX and AVX-512.
const VECTOR_FEATURES: u32 = 0xe7;

thread_local!(static BENCH: Cell<usize> = const { Cell::new(0) });

fn bench() -> Option<*mut Bench> {
    const ARCH_SET_GS: usize = 0x1001;
    if BENCH.get() == 0 {
        let address = real::map(size_of::<Bench>(), None).ok()?;
        real::call(libc::SYS_arch_prctl, [ARCH_SET_GS, address]).ok()?;
        BENCH.set(address);
    }
    Some(BENCH.get() as *mut Bench)
}

pub fn free_bench() {
    if let address @ 1.. = BENCH.replace(0) {
        let _ = real::call(libc::SYS_munmap, [address, size_of::<Bench>()]);
    }
}

/// Runs `action` on the bench with a copy of a signal's context, and then returns from the signal
/// to that copy. Returns only if there is no bench to be had.
pub fn finish_on_bench(context: &ucontext_t, action: extern "C" fn(&mut ucontext_t)) {
    let state = context.uc_mcontext.fpregs.cast::<u32>();
    // SAFETY: the kernel's frame has the vector state, of the size that it says. The bench is this
    // thread's, and signals are blocked. The handler's frames hold nothing that needs dropping.
    unsafe {
        let bytes = *state.add(SIZE_WORD) as usize;
        let fits = *state.add(MAGIC_WORD) == XSAVE_MAGIC && bytes <= size_of::<VectorState>();
        let Some(bench) = bench().filter(|_| fits) else { return };
        (*bench).context = *context;
        (*bench).context.uc_mcontext.fpregs = (&raw mut (*bench).vectors).cast();
        std::ptr::copy_nonoverlapping(
            state.cast::<u8>(),
            (&raw mut (*bench).vectors).cast(),
            bytes,
        );
        asm!("mov rsp, {top}", "call {action}", "mov rsp, r12", "mov eax, {sigreturn}", "syscall",
            top = in(reg) bench.add(1), action = in(reg) action, sigreturn = const libc::SYS_rt_sigreturn,
            in("rdi") &raw mut (*bench).context, in("r12") &raw mut (*bench).context, options(noreturn));
    }
}

fn holds(condition: u8, flags: i64) -> bool {
    let [carry, parity, zero, sign, overflow] = [0, 2, 6, 7, 11].map(|bit| flags >> bit & 1 != 0);
    let less = sign != overflow;
    [overflow, carry, zero, carry || zero, sign, parity, less, less || zero]
        [usize::from(condition >> 1)]
        != (condition & 1 != 0)
}

/// Carries out the next instruction of a context, unless it has to be stepped.
///
/// # Safety
/// The context is that which `finish_on_bench` gave, and the entry is its next instruction.
pub unsafe fn execute(entry: &Entry, context: &mut ucontext_t) -> bool {
    let (instruction, registers) = (&entry.instruction, &mut context.uc_mcontext.gregs);
    let (next, stack) = (instruction.next_ip(), registers[REG_RSP as usize] as *mut u64);
    // SAFETY: memory is read and written just where the instruction itself would.
    unsafe {
        let target = |registers| match decode::memory_operand(instruction, registers) {
            Some((address, _)) => (address as *const u64).read_unaligned(),
            None if instruction.op0_kind() == OpKind::Register => {
                decode::value_of(instruction.op0_register(), registers)
            }
            None => instruction.near_branch_target(),
        };
        let (after, pushed) = match entry.way {
            Way::Step => return false,
            Way::Copy { vectors } => {
                run_copy(entry.copy.as_ptr(), vectors, context);
                (next, 0)
            }
            Way::Conditional(condition) if !holds(condition, registers[REG_EFL as usize]) => {
                (next, 0)
            }
            Way::Conditional(_) | Way::Jump => (target(registers), 0),
            Way::Call => {
                let function = target(registers);
                stack.sub(1).write_unaligned(next);
                (function, 8)
            }
            Way::Return => (stack.read_unaligned(), -8),
        };
        context.uc_mcontext.gregs[REG_RIP as usize] = after as i64;
        context.uc_mcontext.gregs[REG_RSP as usize] -= pushed;
    }
    true
}

/// # Safety
/// The context lies on this thread's bench, and the code ends with `JUMP_BACK`.
unsafe fn run_copy(code: *const u8, vectors: bool, context: *mut ucontext_t) {
    // SAFETY: all registers are declared changed, or put back. `.irp` lists them in the order of `gregs`.
    unsafe {
        asm!(
            "push rbx", "push rbp", "push rsi",
            "mov gs:[{own_stack}], rsp",
            "mov gs:[{copy}], rdi",
            "lea rax, [rip + 3f]",
            "mov gs:[0], rax",
            "test esi, esi", "jz 2f",
            "mov eax, {features}", "xor edx, edx", "xrstor64 gs:[{vectors}]",
            "2:",
            "mov rax, gs:[{flags}]", "and rax, {no_trap}", "push rax", "popfq",
            ".set .Lat, {registers}",
            ".irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp",
            "mov \\name, gs:[.Lat]", ".set .Lat, .Lat + 8",
            ".endr",
            "jmp qword ptr gs:[{copy}]",
            "3:",
            ".set .Lat, {registers}",
            ".irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp",
            "mov gs:[.Lat], \\name", ".set .Lat, .Lat + 8",
            ".endr",
            "mov rsp, gs:[{own_stack}]",
            "pushfq", "pop rax", "or rax, {trap}", "mov gs:[{flags}], rax", "cld",
            "pop rsi", "test esi, esi", "jz 4f",
            "mov eax, {features}", "xor edx, edx", "xsave64 gs:[{vectors}]",
            "4:",
            "pop rbp", "pop rbx",
            own_stack = const offset_of!(Bench, own_stack),
            copy = const offset_of!(Bench, copy),
            vectors = const offset_of!(Bench, vectors),
            registers = const offset_of!(Bench, context.uc_mcontext.gregs),
            flags = const offset_of!(Bench, context.uc_mcontext.gregs) + 8 * REG_EFL as usize,
            features = const VECTOR_FEATURES,
            trap = const TRAP_FLAG,
            no_trap = const !TRAP_FLAG,
            in("rdi") code, in("esi") u32::from(vectors), in("rcx") context,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _, clobber_abi("C"),
        );
    }
}
