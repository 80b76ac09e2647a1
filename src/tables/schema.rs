//! What a CPU's table holds. The build script writes these types and the library reads them.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::cpu_id::CpuPattern;
use crate::formula::Formula;

/// Everything known about one kind of core.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    /// The name of its file, such as `sapphire-rapids`.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// Other names that [`by_name`](super::by_name) knows it by.
    pub aliases: Vec<&'static str>,
    /// How its codes are laid out.
    pub vendor: Vendor,
    /// On a hybrid CPU, the sysfs PMU of this core type, such as `cpu_atom`.
    pub hybrid_pmu: Option<&'static str>,
    /// What libpfm4 calls its PMU, whether or not the linked release knows it.
    pub pfm_pmus: Vec<&'static str>,
    /// The CPUs that have it.
    pub cpus: Vec<CpuPattern>,
    /// Those of them that the index of its `sources` lacks, or gives to another core.
    pub unindexed_cpus: Vec<CpuPattern>,
    /// Its CPUs, divided by the native names that they have. The generic table has none.
    pub models: Vec<Model>,
    /// How many events it counts at once.
    pub counters: Counters,
    /// The events that its formulas use or that it describes, by name. Its `models` have the rest.
    pub events: Vec<Event>,
    /// Events whose masks are flags, so that masks which share no bit can share a counter.
    pub bit_masks: Vec<&'static str>,
    /// The presets that it counts or gives a reason for, in code order.
    pub presets: Vec<Preset>,
    /// Floating-point operations in classes that do not overlap; empty if it cannot count them.
    pub flops: Vec<FlopClass>,
    /// For the code of each level-2 byte of the metrics register, the weighted codes that count the
    /// same slots on general counters.
    pub stand_ins: Vec<(u64, Vec<(i64, u64)>)>,
    /// What it can and cannot tell about integer work.
    pub integer_work: &'static str,
    /// The mask and event bytes of the codes that count only while they are sampled with PEBS.
    pub sampled_only: Vec<u16>,
    /// Ways to do top-down analysis. The first whose needs are met is the one to use.
    pub topdown: Vec<Method>,
    /// Known faults of the hardware or of its published data.
    pub errata: Vec<Erratum>,
    /// The vendors' event lists that its codes are checked against.
    pub sources: Vec<&'static str>,
    /// What has been counted with it, and where; empty if nothing has.
    pub tested: &'static str,
}

/// CPUs with one list of native names, such as the servers among a table's CPUs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    /// The name of its list, such as `ice-lake-sp`.
    pub name: &'static str,
    /// Other names for it.
    pub aliases: Vec<&'static str>,
    /// Its CPUs; there is at least one.
    pub cpus: Vec<CpuPattern>,
    /// What libpfm4 calls its core's PMU.
    pub pfm_pmu: Option<&'static str>,
    /// How libpfm4's names for its shared PMUs begin.
    pub pfm_shared: Option<&'static str>,
    /// Where its [`Section`]s are encoded.
    pub(crate) sections: usize,
}

impl Model {
    /// All that people may call it.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied()).chain(self.pfm_pmu)
    }
}

/// A model's names for one kind of PMU.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Section {
    /// `cpu`, or the kernel's name for a shared PMU without its number, such as `uncore_imc`.
    pub pmu: &'static str,
    /// libpfm4's name for a shared PMU without its number, such as `spr_unc_imc`; may be empty.
    pub libpfm: &'static str,
    /// Where each event's lines begin, in the order of their names, as four bytes.
    pub(crate) starts: &'static [u8],
}

/// Whose layout of event codes a table follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    /// Event in bits 0-7, mask 8-15 and 40-47, edge 18, any-thread 21, invert 23, threshold 24-31.
    Intel,
    /// As Intel, without any-thread and the second mask byte; the event goes on in bits 32-35.
    Amd,
    /// The code is the event number. Also for other makers of Arm cores.
    Arm,
    /// No raw codes: the kernel's generic events and those in sysfs.
    Generic,
}

/// The counters of one hardware thread, before the watchdog or a hypervisor takes any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counters {
    /// Those that count any event; 0 in the generic table, where it is unknown.
    pub general: u8,
    /// The same with SMT off, if that gives more.
    pub general_without_smt: Option<u8>,
    /// Those tied to one event.
    pub fixed: u8,
}

/// What to ask the kernel for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code<'a> {
    /// An event of the core's own PMU. On Intel cores with top-down metrics, `config` 0x400 is
    /// slots and 0x8000 to 0x8700 are the metrics.
    Raw {
        /// `perf_event_attr.config`.
        config: u64,
        /// `perf_event_attr.config1`.
        config1: u64,
    },
    /// The `config` of a `PERF_TYPE_HARDWARE` event.
    Hardware(u64),
    /// The `config` of a `PERF_TYPE_HW_CACHE` event.
    Cache(u64),
    /// A file in the `events` directory of the core's PMU.
    Sysfs(&'a str),
}

/// An event with a name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// The vendor's name in capitals, with a dot before the mask.
    pub name: &'static str,
    /// Its names in libpfm4, where they differ by more than a colon for the dot.
    pub aliases: Vec<&'static str>,
    /// Its code.
    pub code: Code<'static>,
    /// What it counts.
    pub description: &'static str,
    /// Events that count some of the same things, so that adding them counts those twice.
    pub overlaps: Vec<&'static str>,
}

/// An input of a formula: a named event, perhaps with further masks or modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter {
    /// Such as `L2_RQSTS.MISS`, `UOPS_RETIRED.SLOTS:c=6` or, for two masks on one counter,
    /// `FP_ARITH_INST_RETIRED.SCALAR_DOUBLE:128B_PACKED_DOUBLE`.
    pub name: &'static str,
    /// Its code, with those masks and modifiers.
    pub code: Code<'static>,
}

/// A counter with its weight in a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Term {
    /// What is counted.
    pub counter: Counter,
    /// Its weight; see [`weight_at`](Self::weight_at).
    pub weight: i64,
    /// Whether the weight is for each 128 bits of SVE vector length.
    pub scalable: bool,
}

impl Term {
    /// The weight for a thread whose SVE vectors are `sve_bits` long.
    pub fn weight_at(&self, sve_bits: u32) -> i64 {
        self.weight * if self.scalable { i64::from(sve_bits / 128) } else { 1 }
    }
}

/// How far a count can be trusted, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive, const_into_str)]
pub enum Accuracy {
    /// The hardware counts just what the name says.
    #[default]
    Exact,
    /// It includes work that was begun on a wrong guess and thrown away.
    Speculative,
    /// The hardware counts something near; the note says how it differs.
    Approximate,
    /// It can be several times off, so it is given only to those who ask for estimates.
    /// The note has the known error.
    Estimate,
}

impl Accuracy {
    /// The word for it, in lower case.
    pub const fn name(self) -> &'static str {
        self.into_str()
    }
}

/// A weighted sum of counters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Count {
    /// What to add up. There is at least one term, and no counter is in two.
    pub terms: Vec<Term>,
    /// Where no sum is right, the count is this formula instead; its input `i` is the counter of
    /// `terms[i]`, and all weights are 1. It never divides by zero.
    pub formula: Option<Formula>,
    /// How far the sum can be trusted.
    pub accuracy: Accuracy,
    /// What a user should know; may be empty for exact and speculative counts.
    pub note: &'static str,
}

/// A preset on one kind of core.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preset {
    /// Its place in [`presets`](super::presets), which is the low byte of its PAPI code.
    pub index: u8,
    /// Such as `PAPI_TOT_CYC`.
    pub name: &'static str,
    /// How it is counted, or why not.
    pub definition: Definition,
}

/// How a preset is counted, or why it is not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Definition {
    /// It is this sum.
    Counted(Count),
    /// The hardware cannot give it.
    Refused {
        /// Why not, as a clause with no full stop.
        reason: &'static str,
        /// The nearest preset or named event that this core does count.
        alternative: Option<&'static str>,
    },
}

impl Definition {
    /// How it is counted, unless it is refused.
    pub fn count(&self) -> Option<&Count> {
        if let Self::Counted(count) = self { Some(count) } else { None }
    }
}

/// The floating-point operations of one precision and vector width. An FMA is two.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct FlopClass {
    /// The operands' format.
    pub precision: Precision,
    /// The instructions' width.
    pub width: Width,
    /// The number of operations, not of instructions.
    pub operations: Count,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// 64 bits.
    Double,
    /// 32 bits.
    Single,
    /// IEEE's 16 bits.
    Half,
    /// The upper 16 bits of single precision.
    Bfloat16,
    /// Whatever the x87 unit works in.
    X87,
    /// The hardware does not tell.
    Any,
}

/// How wide an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Width {
    /// One element.
    Scalar,
    /// A vector of 128 bits.
    #[serde(rename = "128")]
    Bits128,
    /// A vector of 256 bits.
    #[serde(rename = "256")]
    Bits256,
    /// A vector of 512 bits.
    #[serde(rename = "512")]
    Bits512,
    /// A vector whose width the hardware does not tell.
    Vector,
    /// An SVE vector.
    Scalable,
    /// Scalar or Neon, which the hardware does not tell apart.
    Fixed,
    /// The hardware does not tell.
    Any,
}

/// One way to do top-down analysis.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Method {
    /// What sets it apart, such as "SMT off".
    pub name: &'static str,
    /// When it may be used. Besides, each of its [`Code::Sysfs`] counters must exist.
    pub needs: Needs,
    /// The inputs of all its formulas, those of level 1 first.
    pub counters: Vec<Counter>,
    /// How many of `counters` the slots and the level-1 shares need.
    pub level_one: usize,
    /// The number of slots.
    pub slots: Formula,
    /// Fractions of slots from 0 to 1, indexed by [`Share`](super::Share).
    pub shares: [Option<Formula>; 12],
    /// How far the shares can be trusted.
    pub accuracy: Accuracy,
    /// What a user should know; may be empty.
    pub note: &'static str,
}

/// What a top-down method asks of the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// The level up to which sysfs must list `slots` and the metrics events: 0, 1 or 2.
    pub metrics: u8,
    /// Whether SMT must be on or off.
    pub smt: Option<bool>,
    /// Whether the caller must be allowed to count both threads of a core.
    pub any_thread: bool,
}

/// A known fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Erratum {
    /// The events that it concerns.
    pub events: Vec<&'static str>,
    /// What is wrong, and what the table does about it.
    pub text: &'static str,
    /// The wrong `config` that a vendor's list gives each of those events, if that is the fault.
    pub published: Vec<u64>,
}

/// One of PAPI's presets, whatever the CPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PresetInfo {
    /// Such as `PAPI_TOT_CYC`.
    pub name: &'static str,
    /// The [`Category::bit`] of each category that it is in.
    pub categories: u32,
    /// A label of a few words.
    pub short: &'static str,
    /// What it counts.
    pub long: &'static str,
}

/// A group of presets, in the order of PAPI's `PAPI_PRESET_ENUM_MSC` to `PAPI_PRESET_ENUM_FP`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    /// None of the others.
    Misc,
    /// Instructions.
    Instruction,
    /// Stalled or idle cycles.
    Idle,
    /// Branches.
    Branch,
    /// Conditional branches and stores.
    Conditional,
    /// Loads and stores.
    Memory,
    /// Any cache.
    Cache,
    /// The level 1 caches.
    L1,
    /// The level 2 cache.
    L2,
    /// The level 3 cache.
    L3,
    /// Address translation.
    Tlb,
    /// Floating point.
    Float,
}

impl Category {
    /// Its bit, from bit 0 up. Shifted left by the caller's `PAPI_PRESET_ENUM_MSC`, which differs
    /// between releases, it is `PAPI_PRESET_BIT_*`.
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// How to find a table without decoding it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct IndexEntry {
    pub cpus: Vec<CpuPattern>,
    /// Its [`name_key`]s, separated by spaces.
    pub names: &'static str,
    /// Where it starts among the encoded tables.
    pub offset: usize,
}

/// A CPU's name without what people vary: letter case, spaces and punctuation.
pub(crate) fn name_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}
