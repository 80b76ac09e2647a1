//! What the `cpuid` instruction says of the modelled machine.

use std::arch::x86_64::__cpuid_count;

use crate::kernel::System;
use crate::real;

/// Level, kind (1 data, 2 instructions, 3 both), ways and sets, with lines of 64 bytes.
const CACHES: [(u32, u32, u32, u32); 4] =
    [(1, 1, 8, 64), (1, 2, 8, 64), (2, 3, 8, 512), (3, 3, 16, 16384)];

/// Makes `cpuid` fault in this thread and those that it starts, if the host can.
pub fn set_faulting(faulting: bool) -> bool {
    const ARCH_SET_CPUID: usize = 0x1012;
    real::call(libc::SYS_arch_prctl, [ARCH_SET_CPUID, usize::from(!faulting)]).is_ok()
}

fn host(leaf: u32, subleaf: u32) -> [u32; 4] {
    set_faulting(false);
    let answer = __cpuid_count(leaf, subleaf);
    set_faulting(true);
    [answer.eax, answer.ebx, answer.ecx, answer.edx]
}

/// The four bytes of a text from `start`.
fn letters(text: &str, start: usize) -> u32 {
    u32::from_le_bytes(
        [0, 1, 2, 3].map(|offset| text.as_bytes().get(start + offset).copied().unwrap_or(0)),
    )
}

fn signature((family, model, stepping): (u32, u32, u32)) -> u32 {
    let base_family = family.min(0xf);
    (family - base_family) << 20
        | (model >> 4) << 16
        | base_family << 8
        | (model & 0xf) << 4
        | stepping
}

/// EAX, EBX, ECX and EDX on a CPU.
pub fn answer(system: &System, cpu: usize, leaf: u32, subleaf: u32) -> [u32; 4] {
    adapt(system, cpu, leaf, subleaf, host(leaf, subleaf))
}

/// Features are the host's, less those that the machine lacks.
pub fn adapt(system: &System, cpu: usize, leaf: u32, subleaf: u32, host: [u32; 4]) -> [u32; 4] {
    let machine = system.machine();
    let is_intel = machine.is_intel();
    let lacking = |has: bool, bits: u32| if has { 0 } else { bits };
    let [eax, ebx, ecx, edx] = host;
    let vendor = |start| letters(machine.vendor, start);
    match (leaf, subleaf) {
        (0, _) => [eax.max(0x1a), vendor(0), vendor(8), vendor(4)],
        (1, _) => {
            let (fma_and_f16c, avx, hypervisor) = (1 << 12 | 1 << 29, 1 << 28, 1 << 31);
            let absent =
                lacking(machine.has_fma, fma_and_f16c) | lacking(machine.vector_bits >= 256, avx);
            let features = ecx & !absent & !hypervisor | lacking(!machine.is_virtual, hypervisor);
            [signature(machine.family_model_stepping), ebx, features, edx]
        }
        // The only descriptor says that leaf 4 has the caches.
        (2, _) if is_intel => [0xff01, 0, 0, 0],
        (4 | 0x8000_001d, _) if is_intel == (leaf == 4) => match CACHES.get(subleaf as usize) {
            Some(&(level, kind, ways, sets)) => {
                [kind | level << 5 | 1 << 8, (ways - 1) << 22 | 63, sets - 1, 0]
            }
            None => [0; 4],
        },
        (7, 0) => {
            let (avx2, avx512, avx512_fp16, hybrid) = (1 << 5, 0xdc23_0000, 1 << 23, 1 << 15);
            let wide = machine.vector_bits == 512;
            let absent = lacking(machine.has_fma, avx2) | lacking(wide, avx512);
            let more =
                edx & !hybrid & !lacking(wide, avx512_fp16) | lacking(!machine.is_hybrid(), hybrid);
            [eax, ebx & !absent, ecx, more]
        }
        (0xa, _) => machine.cores.last().filter(|_| is_intel).map_or([0; 4], |core| {
            // Both kinds of core tell of what they have in common. A hypervisor offers version 2.
            let version = match machine.cores[0].metrics {
                _ if machine.is_virtual => 2,
                0 => 3,
                _ => 5,
            };
            let counters = core.general_counters(system.smt());
            let (fixed_mask, no_any_thread) = ((1 << core.fixed) - 1, 1 << 15);
            [
                version | counters << 8 | 48 << 16 | 7 << 24,
                0,
                lacking(version < 5, fixed_mask),
                core.fixed | 48 << 5 | lacking(version < 5, no_any_thread),
            ]
        }),
        (0x1a, _) => [
            lacking(!machine.is_hybrid(), [0x4000_0001, 0x2000_0001][system.core_of(cpu)]),
            0,
            0,
            0,
        ],
        (0x8000_0002..=0x8000_0004, _) => [0, 4, 8, 12]
            .map(|offset| letters(machine.brand, (leaf - 0x8000_0002) as usize * 16 + offset)),
        _ => [eax, ebx, ecx, edx],
    }
}
