//! What `cpuid` tells the guest's kernel, beyond what the model tells a program.

use super::Exit;
use crate::cpuid;
use crate::kernel::System;

pub fn answer(system: &System, exit: &Exit, qemus: [u32; 4]) -> [u32; 4] {
    let (machine, leaf) = (system.machine(), exit.leaf as u32);
    let [eax, ebx, ecx, edx] = cpuid::adapt(system, exit.cpu, leaf, exit.subleaf as u32, qemus);
    let is_intel = machine.is_intel();
    match leaf {
        // The register of capabilities exists. With no debug store, the kernel leaves PEBS alone.
        1 if is_intel => [eax, ebx, ecx | 1 << 15, edx],
        // The time stamp counter and the APIC's timer both tick once a nanosecond.
        0x15 if is_intel => [1, 1, 1_000_000_000, 0],
        0x8000_0001 if !is_intel => [eax, ebx, ecx | 1 << 23, edx],
        // The time stamp counter is invariant, which makes the scheduler's clock stable.
        0x8000_0007 => [eax, ebx, ecx, edx | 1 << 8],
        // AMD's global control and status registers, and the number of counters.
        0x8000_0022 if !is_intel => [1, machine.cores[0].general_counters(system.smt()), 0, 0],
        _ => [eax, ebx, ecx, edx],
    }
}
