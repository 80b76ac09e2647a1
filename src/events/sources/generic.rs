//! The events that the kernel names itself, on every CPU: `perf::PAGE-FAULTS`, `perf::CYCLES`.

use std::borrow::Cow;

use perf_event_open_sys::bindings as kernel;

use crate::events::names::syntax::Name;
use crate::perf::{Encoding, Role};

/// One of the kernel's own events under one of its names.
#[derive(Clone, Debug)]
pub struct Generic {
    /// The name, as libpfm4 spells it.
    pub name: Cow<'static, str>,
    pub encoding: Encoding,
    pub description: Cow<'static, str>,
}

impl Generic {
    pub fn is_software(&self) -> bool {
        self.encoding.kind == kernel::PERF_TYPE_SOFTWARE
    }
}

/// perf's name for real time, which is no event of the kernel's but is counted as if it were.
const WALL_CLOCK: &str = "DURATION_TIME";

/// By `config`: the names, separated by spaces, and the description.
const SOFTWARE: [(&str, &str); 12] = [
    ("PERF_COUNT_SW_CPU_CLOCK CPU-CLOCK", "Time on a CPU, by that CPU's clock"),
    ("PERF_COUNT_SW_TASK_CLOCK TASK-CLOCK", "Time for which the task ran"),
    ("PERF_COUNT_SW_PAGE_FAULTS PAGE-FAULTS FAULTS", "Page faults"),
    ("PERF_COUNT_SW_CONTEXT_SWITCHES CONTEXT-SWITCHES CS", "Times the task left a CPU"),
    ("PERF_COUNT_SW_CPU_MIGRATIONS CPU-MIGRATIONS MIGRATIONS", "Moves to another CPU"),
    ("PERF_COUNT_SW_PAGE_FAULTS_MIN MINOR-FAULTS", "Page faults served from memory"),
    ("PERF_COUNT_SW_PAGE_FAULTS_MAJ MAJOR-FAULTS", "Page faults that waited for storage"),
    ("PERF_COUNT_SW_ALIGNMENT_FAULTS ALIGNMENT-FAULTS", "Unaligned accesses that the kernel fixed"),
    ("PERF_COUNT_SW_EMULATION_FAULTS EMULATION-FAULTS", "Instructions that the kernel emulated"),
    // These two count nothing.
    ("", ""),
    ("", ""),
    ("PERF_COUNT_SW_CGROUP_SWITCHES CGROUP-SWITCHES", "Switches to a task of another cgroup"),
];

const HARDWARE: [(&str, &str); 10] = [
    ("PERF_COUNT_HW_CPU_CYCLES CYCLES CPU-CYCLES", "Core cycles while not halted"),
    ("PERF_COUNT_HW_INSTRUCTIONS INSTRUCTIONS", "Instructions retired"),
    (
        "PERF_COUNT_HW_CACHE_REFERENCES CACHE-REFERENCES",
        "Accesses to a cache of the kernel's choice",
    ),
    ("PERF_COUNT_HW_CACHE_MISSES CACHE-MISSES", "Misses in a cache of the kernel's choice"),
    ("PERF_COUNT_HW_BRANCH_INSTRUCTIONS BRANCH-INSTRUCTIONS BRANCHES", "Branches"),
    ("PERF_COUNT_HW_BRANCH_MISSES BRANCH-MISSES", "Mispredicted branches"),
    ("PERF_COUNT_HW_BUS_CYCLES BUS-CYCLES", "Cycles of the bus clock"),
    (
        "PERF_COUNT_HW_STALLED_CYCLES_FRONTEND STALLED-CYCLES-FRONTEND IDLE-CYCLES-FRONTEND",
        "Cycles in which the front end supplied nothing",
    ),
    (
        "PERF_COUNT_HW_STALLED_CYCLES_BACKEND STALLED-CYCLES-BACKEND IDLE-CYCLES-BACKEND",
        "Cycles in which the back end took nothing",
    ),
    ("PERF_COUNT_HW_REF_CPU_CYCLES REF-CYCLES", "Cycles at a fixed rate while not halted"),
];

/// By cache id: the kernel's name, perf's name and ours.
const CACHES: [(&str, &str, &str); 7] = [
    ("PERF_COUNT_HW_CACHE_L1D", "L1-DCACHE", "the level 1 data cache"),
    ("PERF_COUNT_HW_CACHE_L1I", "L1-ICACHE", "the level 1 instruction cache"),
    ("PERF_COUNT_HW_CACHE_LL", "LLC", "the last-level cache"),
    ("PERF_COUNT_HW_CACHE_DTLB", "DTLB", "the data TLB"),
    ("PERF_COUNT_HW_CACHE_ITLB", "ITLB", "the instruction TLB"),
    ("PERF_COUNT_HW_CACHE_BPU", "BRANCH", "the branch predictor"),
    ("PERF_COUNT_HW_CACHE_NODE", "NODE", "the local memory node"),
];

/// By operation id: libpfm4's mask, perf's endings for accesses and misses, and our word.
const OPERATIONS: [(&str, [&str; 2], &str); 3] = [
    ("READ", ["LOADS", "LOAD-MISSES"], "Reads"),
    ("WRITE", ["STORES", "STORE-MISSES"], "Writes"),
    ("PREFETCH", ["PREFETCHES", "PREFETCH-MISSES"], "Prefetches"),
];

/// The software and plain hardware events.
fn plain() -> impl Iterator<Item = Generic> {
    [(kernel::PERF_TYPE_SOFTWARE, &SOFTWARE[..]), (kernel::PERF_TYPE_HARDWARE, &HARDWARE[..])]
        .into_iter()
        .flat_map(|(kind, rows)| {
            (0..).zip(rows).map(move |(config, row)| (encoding(kind, config), row))
        })
        .flat_map(|(encoding, &(names, description))| {
            let event = move |name: &'static str| Generic {
                name: name.into(),
                encoding,
                description: description.into(),
            };
            names.split_ascii_whitespace().map(event)
        })
}

/// The unit of a generic event's values.
pub fn units(encoding: &Encoding) -> &'static str {
    let clocks = [kernel::PERF_COUNT_SW_CPU_CLOCK, kernel::PERF_COUNT_SW_TASK_CLOCK].map(u64::from);
    let is_clock =
        encoding.kind == kernel::PERF_TYPE_SOFTWARE && clocks.contains(&encoding.config[0]);
    if is_clock || encoding.role == Role::WallClock { "ns" } else { "" }
}

/// The name of the generic event `event`, which has the prefix `perf` unless it has another.
pub fn tidy(name: &Name<'_>, event: &str) -> String {
    let mut name = name.clone();
    name.pmu.get_or_insert("perf");
    name.tidy(event, str::to_ascii_uppercase)
}

/// The encoding of a generic event, with the role that it has under any name.
pub fn encoding(kind: u32, config: u64) -> Encoding {
    let role = match (kind, u32::try_from(config)) {
        (kernel::PERF_TYPE_SOFTWARE, Ok(kernel::PERF_COUNT_SW_CONTEXT_SWITCHES)) => {
            Role::ContextSwitches
        }
        (
            kernel::PERF_TYPE_SOFTWARE,
            Ok(kernel::PERF_COUNT_SW_CPU_MIGRATIONS | kernel::PERF_COUNT_SW_CGROUP_SWITCHES),
        )
        | (kernel::PERF_TYPE_TRACEPOINT, _) => Role::InKernel,
        _ => Role::Ordinary,
    };
    Encoding { role, ..Encoding::new(kind, config) }
}

fn cache_event(name: String, cache: usize, operation: usize, miss: usize) -> Generic {
    let config = cache | operation << 8 | miss << 16;
    let verb = ["that reach", "that miss"][miss];
    Generic {
        name: name.into(),
        encoding: Encoding::new(kernel::PERF_TYPE_HW_CACHE, config as u64),
        description: format!("{} {verb} {}", OPERATIONS[operation].2, CACHES[cache].2).into(),
    }
}

/// The six events of one cache, under perf's names.
fn cache_events(cache: usize) -> impl Iterator<Item = Generic> {
    (0..6).map(move |n| {
        let (operation, miss) = (n / 2, n % 2);
        let name = format!("{}-{}", CACHES[cache].1, OPERATIONS[operation].1[miss]);
        cache_event(name, cache, operation, miss)
    })
}

/// Every generic event under each name that needs no mask.
pub fn all() -> impl Iterator<Item = Generic> {
    plain().chain((0..CACHES.len()).flat_map(cache_events))
}

/// perf's name for a hardware or cache event.
pub fn name_of(kind: u32, config: u64) -> Option<Cow<'static, str>> {
    let is_it = |event: &Generic| {
        event.encoding == Encoding::new(kind, config) && !event.name.starts_with("PERF_")
    };
    Some(all().find(is_it)?.name)
}

/// The generic event of this name. libpfm4's names for caches take their masks out of `qualifiers`.
pub fn find(name: &str, qualifiers: &mut Vec<&str>) -> Option<Generic> {
    let begins =
        |start: &str| name.get(..start.len()).is_some_and(|s| s.eq_ignore_ascii_case(start));
    if name.eq_ignore_ascii_case(WALL_CLOCK) {
        let encoding = Encoding::new(kernel::PERF_TYPE_SOFTWARE, u32::MAX.into());
        let encoding = Encoding { role: Role::WallClock, ..encoding };
        return Some(Generic {
            name: WALL_CLOCK.into(),
            encoding,
            description: "Real time".into(),
        });
    }
    // Nearly every vendor's name ends here.
    if name.contains('_') && !begins("PERF_COUNT_") {
        return None;
    }
    if let Some(event) = plain().find(|event| event.name.eq_ignore_ascii_case(name)) {
        return Some(event);
    }
    if let Some(cache) = CACHES.iter().position(|row| row.0.eq_ignore_ascii_case(name)) {
        let mut take = |masks: &[&str]| {
            let place = |word: &str| masks.iter().position(|mask| mask.eq_ignore_ascii_case(word));
            let at = qualifiers.iter().position(|word| place(word).is_some())?;
            place(qualifiers.remove(at))
        };
        // libpfm4's defaults are reads, and misses.
        let operation = take(&OPERATIONS.map(|row| row.0)).unwrap_or(0);
        let miss = take(&["ACCESS", "MISS"]).unwrap_or(1);
        return Some(cache_event(CACHES[cache].0.into(), cache, operation, miss));
    }
    let cache = CACHES.iter().position(|row| begins(row.1))?;
    cache_events(cache).find(|event| event.name.eq_ignore_ascii_case(name))
}
