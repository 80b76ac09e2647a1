//! The PMU of the x86 guest. QEMU loads this library and calls it through `capi-tests/x86/qemu_hooks.c`.
//!
//! It plays only the hardware, from the same descriptions and work as the model. The guest's own
//! kernel does the rest.

mod calls;
mod identity;
mod registers;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

use crate::cpus::Machine;
use crate::kernel::{Options, System};
use crate::model::{refuse, setting};
use crate::quantity::Amounts;
use crate::work::{SECOND, Work};
use registers::Registers;

const RAX: usize = 0;
const RCX: usize = 1;
const RDX: usize = 2;
const RBX: usize = 3;
const RSI: usize = 6;
const RDI: usize = 7;

#[repr(u64)]
#[derive(Clone, Copy, PartialEq)]
#[expect(dead_code, reason = "QEMU makes the values")]
enum Cause {
    Cpuid,
    Rdmsr,
    Wrmsr,
    Rdpmc,
    Pause,
    /// The CPU may be about to go from user to kernel mode, or back.
    LeaveMode,
    EndTurn,
    BeginTurn,
}

/// One call from QEMU.
#[repr(C)]
struct Exit<'a> {
    cause: Cause,
    cpu: usize,
    in_user_mode: u64,
    /// EAX and ECX as they were before `cpuid`.
    leaf: u64,
    subleaf: u64,
    /// Those of all CPUs since the boot, and the guest's time that each takes.
    instructions: u64,
    instruction_ns: u64,
    registers: &'a mut [u64; 16],
    /// Copies from or to the memory of the calling program, if it is present.
    copy: unsafe extern "C" fn(address: u64, buffer: *mut u8, bytes: usize, to_guest: bool) -> bool,
    /// The instructions left in this CPU's turn, which may be lowered.
    budget: u64,
    /// The part of the budget that has passed without instructions.
    spent: u64,
    /// Whether the register was one of ours.
    handled: u64,
    /// Whether to raise the PMU's interrupt, and to mask it afterwards.
    interrupt: u64,
    then_mask: u64,
}

/// What the instructions that the guest really executes count as.
#[derive(Clone, Copy, PartialEq)]
enum Undeclared {
    Nothing,
    Mix,
    Instructions,
}

struct Emulator {
    system: System,
    cpus: Vec<Registers>,
    undeclared: Undeclared,
    mix: Work,
    /// The instructions that have been accounted for.
    counted: u64,
    /// The declared work of each thread, on each kind of core.
    totals: HashMap<u64, [Amounts; 2]>,
}

static EMULATOR: LazyLock<Mutex<Emulator>> = LazyLock::new(|| {
    let machine = setting("guest", Machine::index_of);
    let cpu_count = setting("guest_cpus", |text| text.parse().ok());
    let Some((machine, cpu_count)) = machine.zip(cpu_count) else {
        refuse(format_args!("QEMU needs PMU_MODEL_GUEST and PMU_MODEL_GUEST_CPUS"))
    };
    let system = System { machine, cpu_count, options: Options::of(machine) };
    Mutex::new(Emulator {
        system,
        cpus: (0..cpu_count).map(|cpu| Registers::new(&system, cpu)).collect(),
        undeclared: Undeclared::Nothing,
        mix: Work::default(),
        counted: 0,
        totals: HashMap::new(),
    })
});

#[unsafe(no_mangle)]
extern "C" fn pmu_model_emulate(exit: &mut Exit) {
    let emulator = &mut *EMULATOR.lock().unwrap();
    emulator.count_executed(exit);
    let index = exit.registers[RCX] as u32;
    let registers = &mut emulator.cpus[exit.cpu];
    match exit.cause {
        Cause::Cpuid => emulator.cpuid(exit),
        Cause::Rdmsr => exit.answer(registers.read(index)),
        Cause::Rdpmc => exit.answer(registers.rdpmc(index)),
        Cause::Wrmsr => {
            let value = exit.registers[RDX] << 32 | exit.registers[RAX] & 0xffff_ffff;
            exit.handled = registers.write(index, value).is_some().into();
        }
        // Each ends a turn, and the kernel's delay loops would take millions of those.
        Cause::Pause => emulator.spend(exit, 1000),
        Cause::LeaveMode | Cause::EndTurn | Cause::BeginTurn => {}
    }
    emulator.end_turn_at_overflow(exit);
}

impl Exit<'_> {
    fn answer(&mut self, value: Option<u64>) {
        if let Some(value) = value {
            (self.registers[RAX], self.registers[RDX]) = (value & 0xffff_ffff, value >> 32);
            self.handled = 1;
        }
    }
}

impl Emulator {
    fn cpuid(&mut self, exit: &mut Exit) {
        if !self.serve(exit) {
            let order = [RAX, RBX, RCX, RDX];
            let qemus = order.map(|register| exit.registers[register] as u32);
            let ours = identity::answer(&self.system, exit, qemus);
            order.into_iter().zip(ours).for_each(|(at, value)| exit.registers[at] = value.into());
        }
    }

    /// Lets the guest's time pass without instructions, as far as the turn lasts.
    fn spend(&mut self, exit: &mut Exit, ns: u64) {
        exit.spent = ns.div_ceil(exit.instruction_ns).min(exit.budget);
        exit.budget -= exit.spent;
        self.counted += exit.spent;
    }

    fn amounts(&self, work: &Work, cpu: usize) -> Amounts {
        work.amounts(self.system.machine().pipeline(self.system.core_of(cpu)), self.system.smt())
    }

    /// The rate at which executed instructions count, if they do and anything is counting.
    fn undeclared_rate(&self, exit: &Exit) -> Option<Amounts> {
        let work = match self.undeclared {
            Undeclared::Nothing => return None,
            Undeclared::Mix => self.mix,
            Undeclared::Instructions => {
                Work { ns: SECOND * exit.instruction_ns, instructions: SECOND, ..Work::default() }
            }
        };
        self.cpus[exit.cpu].is_counting().then(|| self.amounts(&work, exit.cpu))
    }

    fn run(&mut self, exit: &mut Exit, rate: &Amounts, time: Range<u64>, kernel_mode: bool) {
        let amounts = rate.between(time.start, time.end);
        if self.cpus[exit.cpu].count(&self.system, &amounts, kernel_mode) {
            (exit.interrupt, exit.then_mask) = (1, self.system.machine().is_intel().into());
        }
    }

    /// Every change of mode or of CPU comes through here, so those since the last call are all alike.
    fn count_executed(&mut self, exit: &mut Exit) {
        let from = std::mem::replace(&mut self.counted, exit.instructions);
        if from == exit.instructions {
            return;
        }
        let kernel_mode = exit.in_user_mode == 0;
        match self.undeclared_rate(exit) {
            Some(rate) => {
                let time = from * exit.instruction_ns..exit.instructions * exit.instruction_ns;
                self.run(exit, &rate, time, kernel_mode);
            }
            None => self.cpus[exit.cpu].count_undeclared_code(&self.system, kernel_mode),
        }
    }

    /// QEMU calls again at the end of the turn, so the interrupt comes at the very instruction.
    fn end_turn_at_overflow(&mut self, exit: &mut Exit) {
        let Some(rate) = self.undeclared_rate(exit) else { return };
        let current = exit.in_user_mode == 0;
        for kernel_mode in [current, current ^ (exit.cause == Cause::LeaveMode)] {
            let ns = self.cpus[exit.cpu].until_interrupt(&self.system, &rate, kernel_mode);
            exit.budget = exit.budget.min(ns.div_ceil(exit.instruction_ns));
        }
    }
}
