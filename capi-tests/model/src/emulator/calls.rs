//! What programs in the guest ask of the emulator, through leaves of `cpuid` that no CPU has.
//!
//! ECX holds the calling thread, and RDI and RSI the arguments. EAX comes back as 0 for a call that
//! was not understood, and RSI as the result. `capi-tests/x86/calls.h` is the other side.

use std::io::{Read, Write};

use super::{Emulator, Exit, RAX, RDI, RSI, Undeclared};
use crate::kernel::Options;
use crate::quantity::{Amounts, Quantity};
use crate::sources::DEFAULT_MIX;
use crate::work::Work;

const FIRST_LEAF: u64 = 0x504d_5500;

/// The options that the guest's agent or the emulator can play.
const PLAYED: [&str; 7] =
    ["watchdog", "held", "monitor", "paranoid", "rdpmc", "mux_ms", "filtered"];

impl Exit<'_> {
    fn bytes(&self, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        // SAFETY: the buffer is as long as it is said to be.
        unsafe { (self.copy)(self.registers[RDI], bytes.as_mut_ptr(), length, false) }
            .then_some(bytes)
    }

    fn give(&self, bytes: &[u8]) -> Option<u64> {
        // SAFETY: the buffer is as long as it is said to be, and is only read.
        unsafe { (self.copy)(self.registers[RDI], bytes.as_ptr().cast_mut(), bytes.len(), true) }
            .then_some(0)
    }

    fn text(&self) -> Option<String> {
        String::from_utf8(self.bytes(self.registers[RSI] as usize)?).ok()
    }
}

impl Emulator {
    /// Says whether the leaf is one of these calls.
    pub(super) fn serve(&mut self, exit: &mut Exit) -> bool {
        let totals = || self.totals.get(&exit.subleaf).copied().unwrap_or([Amounts::ZERO; 2]);
        let (first, second) = (exit.registers[RDI], exit.registers[RSI]);
        let result = match exit.leaf.wrapping_sub(FIRST_LEAF) {
            0 => self.work(exit),
            1 => (exit.text().and_then(|name| Quantity::named(&name)))
                .map(|quantity| totals().iter().map(|amounts| amounts[quantity]).sum()),
            2 => self.system.truth(first as u32, second, &totals()),
            3 => exit.text().and_then(|text| self.set(&text)),
            4 => exit.text().and_then(|name| Some(*self.system.options.named(&name)? as u64)),
            5 => self.reset(),
            6 => receive(exit),
            7 => send(exit),
            _ => return false,
        };
        (exit.registers[RAX], exit.registers[RSI]) = (result.is_some().into(), result.unwrap_or(0));
        true
    }

    /// Works on from the time in RSI until the turn ends or a counter interrupts. The result is the
    /// time reached, or all ones at the end.
    fn work(&mut self, exit: &mut Exit) -> Option<u64> {
        let bytes = exit.bytes(size_of::<Work>())?;
        // SAFETY: work holds only numbers, and there are enough bytes.
        let work = unsafe { bytes.as_ptr().cast::<Work>().read_unaligned() };
        let (rate, kernel_mode) = (self.amounts(&work, exit.cpu), work.kernel_mode != 0);
        let from = exit.registers[RSI];
        let step = (rate[Quantity::Ns].checked_sub(from)?)
            .min(exit.budget * exit.instruction_ns)
            .min(self.cpus[exit.cpu].until_interrupt(&self.system, &rate, kernel_mode));
        let to = from + step;
        self.run(exit, &rate, from..to, kernel_mode);
        let totals = self.totals.entry(exit.subleaf).or_insert([Amounts::ZERO; 2]);
        totals[self.system.core_of(exit.cpu)].add(&rate.between(from, to));
        self.spend(exit, step);
        Some(if to == rate[Quantity::Ns] { u64::MAX } else { to })
    }

    /// Takes `name=value`.
    fn set(&mut self, text: &str) -> Option<u64> {
        match text.split_once('=')? {
            ("work", "declared") => self.undeclared = Undeclared::Nothing,
            ("work", "cpu-time") => self.undeclared = Undeclared::Mix,
            ("work", "step") => self.undeclared = Undeclared::Instructions,
            ("mix", mix) => self.mix = Work::per_second(mix)?,
            (name, value) if PLAYED.contains(&name) => {
                *self.system.options.named(name)? = value.parse().ok()?;
            }
            _ => return None,
        }
        Some(0)
    }

    fn reset(&mut self) -> Option<u64> {
        self.system.options = Options::of(self.system.machine);
        (self.undeclared, self.mix) = (Undeclared::Nothing, Work::per_second(DEFAULT_MIX)?);
        self.totals.clear();
        Some(0)
    }
}

/// The guest's time stands still while it waits for the host.
fn receive(exit: &Exit) -> Option<u64> {
    let mut bytes = vec![0; exit.registers[RSI] as usize];
    if std::io::stdin().read_exact(&mut bytes).is_err() {
        // SAFETY: the tests are over, and QEMU has nothing to save.
        unsafe { libc::_exit(0) };
    }
    exit.give(&bytes)
}

fn send(exit: &Exit) -> Option<u64> {
    let mut host = std::io::stdout();
    host.write_all(&exit.bytes(exit.registers[RSI] as usize)?).and_then(|()| host.flush()).ok()?;
    Some(0)
}
