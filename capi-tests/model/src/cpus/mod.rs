//! Descriptions of machines: who they say they are, what their PMUs hold and what events mean.
//!
//! Counters, constraints and generic events follow Linux 6.12 (`arch/x86/events`). Meanings follow
//! Intel's perfmon lists and, for AMD, the kernel's `pmu-events`.

mod amd;
mod intel;
mod intel_meanings;
mod machines;
mod uncore;

use crate::quantity::{Quantity, Weights};

pub use machines::MACHINES;

/// Bits of a counter mask: general counters from 0, then fixed counters, then top-down metrics.
pub const FIRST_FIXED: u32 = 32;
pub const SLOTS_COUNTER: u32 = FIRST_FIXED + 3;
pub const FIRST_METRIC: u32 = 48;
pub const GENERAL: u64 = (1 << FIRST_FIXED) - 1;

pub const ANY_THREAD: u64 = 1 << 21;
/// Edge, invert and counter mask.
pub const FILTERS: u64 = 0xff84_0000;
const UMASK: u64 = 0xff00;

pub struct Machine {
    /// The value of `PMU_MODEL`.
    pub name: &'static str,
    pub vendor: &'static str,
    pub family_model_stepping: (u32, u32, u32),
    pub brand: &'static str,
    /// Which of its tables libpfm4 would choose.
    pub libpfm: Option<&'static str>,
    pub vector_bits: u32,
    pub has_fma: bool,
    pub smt: bool,
    /// Whether each half of the CPUs is a socket of its own.
    pub has_two_sockets: bool,
    /// It runs under a hypervisor, which keeps the registers of off-core events and their kin.
    pub is_virtual: bool,
    /// One kind of core, or that of the first half of the CPUs and that of the second.
    pub cores: &'static [&'static Core],
    pub uncores: &'static [Uncore],
}

pub struct Pipeline {
    pub width: u64,
    pub threads: u32,
    pub drops_uops: bool,
    pub backend_slots_lost_per_flush: u64,
}

pub struct Core {
    /// `caps/pmu_name` in sysfs.
    pub name: &'static str,
    pub pipeline: Pipeline,
    /// General counters with SMT on, and off.
    pub general: (u32, u32),
    pub fixed: u32,
    /// How many bytes of the top-down metrics register exist.
    pub metrics: u64,
    /// The bits of a raw code that reach the hardware.
    pub code_bits: u64,
    pub constraints: &'static [Constraint],
    /// The codes that take a filter in a register of their own (`extra_regs`).
    pub extra_registers: &'static [u64],
    /// Codes of `PERF_TYPE_HARDWARE` events, 0 where there is none.
    pub generic: [u64; 10],
    pub caches: &'static [CacheEvent],
    pub meanings: &'static [&'static [Meaning]],
    pub formats: &'static [&'static [(&'static str, &'static str)]],
    /// Files of sysfs `events` beside the generic ones.
    pub named: &'static [&'static [(&'static str, &'static str)]],
    /// Those that read otherwise with SMT on.
    pub named_with_smt: &'static [(&'static str, &'static str)],
}

/// What one instance of a shared PMU counts for, and so which CPUs its `cpumask` names.
#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    Socket,
    /// Half of the CPUs, as a cache or a core would be.
    Half,
    /// A socket, though each half names a CPU for it, as AMD's package energy does on Linux 6.10.
    SocketByHalves,
}

/// A PMU that several CPUs share.
pub struct Uncore {
    pub name: &'static str,
    pub perf_type: u32,
    pub span: Span,
    pub counters: u32,
    /// Whether a code without a meaning is refused.
    pub checks_codes: bool,
    pub meanings: &'static [Meaning],
    pub files: &'static [(&'static str, &'static str)],
}

/// Codes with `codes.0 <= code & bits <= codes.1` can use only `counters`. The first match holds.
pub struct Constraint {
    codes: (u64, u64),
    bits: u64,
    pub counters: u64,
    /// Whether the event takes the next counter as well.
    pub pair: bool,
}

const fn events_on(first: u64, last: u64, counters: u64) -> Constraint {
    Constraint { codes: (first, last), bits: 0xff, counters, pair: false }
}

const fn code_on(code: u64, counters: u64) -> Constraint {
    Constraint { codes: (code, code), bits: 0xffff, counters, pair: false }
}

/// A code whose event byte is 0 exists on its fixed counter alone.
const fn fixed(code: u64, counter: u32) -> Constraint {
    let general = if code & 0xff == 0 { 0 } else { GENERAL };
    let counters = 1 << (FIRST_FIXED + counter) | general;
    Constraint { codes: (code, code), bits: 0xffff | FILTERS, counters, pair: false }
}

/// A `PERF_TYPE_HW_CACHE` config, the raw code that stands for it, and what it counts.
pub struct CacheEvent(pub u64, pub u64, pub &'static [Quantity]);

const L1D: u64 = 0;
const L1I: u64 = 1;
const LL: u64 = 2;
const DTLB: u64 = 3;
const ITLB: u64 = 4;
const BPU: u64 = 5;
const WRITE: u64 = 1 << 8;
const MISS: u64 = 1 << 16;

/// Codes with `code & bits == self.code` count these quantities. All matches add up.
pub struct Meaning {
    code: u64,
    bits: u64,
    counts: &'static [Quantity],
    times: u8,
}

const fn exact(code: u64, counts: &'static [Quantity]) -> Meaning {
    Meaning { code, bits: u64::MAX, counts, times: 1 }
}

/// Holds for every code of this event that has at least these umask bits.
const fn bits(code: u64, counts: &'static [Quantity]) -> Meaning {
    Meaning { code, bits: !UMASK | code, counts, times: 1 }
}

impl Meaning {
    const fn times(self, times: u8) -> Self {
        Self { times, ..self }
    }

    /// Makes these bits of the umask a number that must match.
    const fn selected_by(self, selector: u64) -> Self {
        Self { bits: self.bits | selector, ..self }
    }
}

fn described<'a>(meanings: impl Iterator<Item = &'a Meaning>, code: u64) -> Option<Weights> {
    let mut found = None;
    for meaning in meanings.filter(|meaning| code & meaning.bits == meaning.code) {
        found.get_or_insert(Weights::ZERO).add(meaning.counts, meaning.times);
    }
    found
}

/// A rate of its own for a code that has no described meaning.
fn steady(code: u64) -> Weights {
    let mut weights = Weights::ZERO;
    weights.add(&[Quantity::Steady], 1 + (code.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57) as u8);
    weights
}

/// What the bytes of the top-down metrics register are shares of slots of.
pub const METRICS: [Quantity; 8] = {
    use Quantity::*;
    [
        Retiring,
        BookedBadSpeculation,
        BookedFrontend,
        BookedBackend,
        HeavyOperations,
        BranchMispredicts,
        BookedFetchLatency,
        MemoryBound,
    ]
};

impl Core {
    /// Which byte of the metrics register a code stands for.
    pub fn metric(&self, code: u64) -> Option<usize> {
        let byte = (code & 0xffff).checked_sub(0x8000)? >> 8;
        (code & 0xff == 0 && byte < self.metrics).then_some(byte as usize)
    }

    pub fn constraint(&self, code: u64) -> Option<&Constraint> {
        self.constraints.iter().find(|c| (c.codes.0..=c.codes.1).contains(&(code & c.bits)))
    }

    pub fn extra_register(&self, code: u64) -> bool {
        self.extra_registers.contains(&(code & 0xffff))
    }

    pub fn general_counters(&self, smt: bool) -> u32 {
        if smt { self.general.0 } else { self.general.1 }
    }

    pub fn weights(&self, code: u64) -> Weights {
        let mut weights = Weights::ZERO;
        if let Some(byte) = self.metric(code) {
            weights.add(&[METRICS[byte]], 1);
            return weights;
        }
        let meaning = |code| described(self.meanings.iter().copied().flatten(), code);
        // Event 0 on a general counter counts nothing.
        let otherwise = if code & 0xff == 0 { weights } else { steady(code) };
        meaning(code).or_else(|| meaning(code & !ANY_THREAD)).unwrap_or(otherwise)
    }

    /// The meaning of an off-core event with this filter, if one is described.
    pub fn off_core(&self, code: u64, filter: u64) -> Option<Weights> {
        let is_off_core =
            self.extra_register(code) && [0x2a, 0x2b, 0xb7, 0xbb].contains(&(code & 0xff));
        described(intel_meanings::OFF_CORE.iter(), filter).filter(|_| is_off_core)
    }
}

impl Uncore {
    pub fn weights(&self, code: u64) -> Option<Weights> {
        described(self.meanings.iter(), code).or((!self.checks_codes).then(|| steady(code)))
    }
}

/// A PMU of a machine: its kinds of core, then its uncores.
pub type Pmu = usize;

/// The `type` in sysfs of the first kind of core, and of the second.
pub const CORE_TYPES: [u32; 2] = [4, 10];

impl Machine {
    /// Its place in `MACHINES`.
    pub fn index_of(name: &str) -> Option<usize> {
        MACHINES.iter().position(|machine| machine.name == name)
    }

    pub fn is_intel(&self) -> bool {
        self.vendor == "GenuineIntel"
    }

    pub fn pmus(&self) -> std::ops::Range<Pmu> {
        0..self.cores.len() + self.uncores.len()
    }

    pub fn uncore(&self, pmu: Pmu) -> Option<&'static Uncore> {
        self.uncores.get(pmu.checked_sub(self.cores.len())?)
    }

    pub fn pmu_of_type(&self, perf_type: u32) -> Option<Pmu> {
        let cores = CORE_TYPES.into_iter().take(self.cores.len());
        cores
            .chain(self.uncores.iter().map(|uncore| uncore.perf_type))
            .position(|own| own == perf_type)
    }

    pub fn is_hybrid(&self) -> bool {
        self.cores.len() > 1
    }

    /// The pipeline of a kind of core, also on a machine that hides its PMU.
    pub fn pipeline(&self, core: Pmu) -> &'static Pipeline {
        &self.cores.get(core).unwrap_or(&&intel::GOLDEN_COVE).pipeline
    }
}
