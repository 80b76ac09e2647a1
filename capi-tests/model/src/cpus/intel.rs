//! Intel's cores.

use super::intel_meanings as meanings;
use super::*;
use crate::quantity::Quantity::*;

type Files = &'static [(&'static str, &'static str)];

const FORMATS: Files = &[
    ("event", "config:0-7"),
    ("umask", "config:8-15"),
    ("edge", "config:18"),
    ("pc", "config:19"),
    ("inv", "config:23"),
    ("cmask", "config:24-31"),
    ("offcore_rsp", "config1:0-63"),
    ("ldlat", "config1:0-15"),
];
const ANY_FORMAT: Files = &[("any", "config:21")];
const FRONTEND_FORMAT: Files = &[("frontend", "config1:0-23")];

const MEMORY_EVENTS: Files = &[("mem-loads", "event=0xcd,umask=0x1,ldlat=3")];
const FOUR_WIDE_EVENTS: Files = &[
    ("topdown-total-slots", "event=0x3c,umask=0x0"),
    ("topdown-total-slots.scale", "4"),
    ("topdown-slots-issued", "event=0xe,umask=0x1"),
    ("topdown-slots-retired", "event=0xc2,umask=0x2"),
    ("topdown-fetch-bubbles", "event=0x9c,umask=0x1"),
    ("topdown-recovery-bubbles", "event=0xd,umask=0x3,cmask=1"),
    ("topdown-recovery-bubbles.scale", "4"),
];
const LEVEL_1_EVENTS: Files = &[
    ("slots", "event=0x00,umask=0x4"),
    ("topdown-retiring", "event=0x00,umask=0x80"),
    ("topdown-bad-spec", "event=0x00,umask=0x81"),
    ("topdown-fe-bound", "event=0x00,umask=0x82"),
    ("topdown-be-bound", "event=0x00,umask=0x83"),
];
const LEVEL_2_EVENTS: Files = &[
    ("topdown-heavy-ops", "event=0x00,umask=0x84"),
    ("topdown-br-mispredict", "event=0x00,umask=0x85"),
    ("topdown-fetch-lat", "event=0x00,umask=0x86"),
    ("topdown-mem-bound", "event=0x00,umask=0x87"),
];

const fn generic(frontend_stalls: u64, backend_stalls: u64) -> [u64; 10] {
    [0x3c, 0xc0, 0x4f2e, 0x412e, 0xc4, 0xc5, 0x13c, frontend_stalls, backend_stalls, 0x300]
}

/// The codes of Haswell. Its neighbours use others, which no constraint tells from these.
const CACHES: &[CacheEvent] = &[
    CacheEvent(L1D, 0x81d0, &[Loads]),
    CacheEvent(L1D | MISS, 0x0151, &[L1Misses]),
    CacheEvent(L1D | WRITE, 0x82d0, &[Stores]),
    CacheEvent(L1I | MISS, 0x0280, &[IcacheMisses]),
    CacheEvent(LL, 0x01b7, &[L2Misses]),
    CacheEvent(LL | MISS, 0x01b7, &[L3Misses]),
    CacheEvent(LL | WRITE, 0x01b7, &[DramWrites]),
    CacheEvent(LL | WRITE | MISS, 0x01b7, &[DramWrites]),
    CacheEvent(DTLB, 0x81d0, &[Loads]),
    CacheEvent(DTLB | MISS, 0x0108, &[DtlbMisses]),
    CacheEvent(DTLB | WRITE, 0x82d0, &[Stores]),
    CacheEvent(DTLB | WRITE | MISS, 0x0149, &[Steady]),
    CacheEvent(ITLB | MISS, 0x0185, &[ItlbMisses]),
    CacheEvent(BPU, 0xc4, &[Branches]),
    CacheEvent(BPU | MISS, 0xc5, &[BranchMisses]),
];

pub const NEHALEM: Core = Core {
    name: "nehalem",
    pipeline: Pipeline { width: 4, threads: 2, drops_uops: false, backend_slots_lost_per_flush: 0 },
    general: (4, 4),
    fixed: 3,
    metrics: 0,
    code_bits: 0xffff | FILTERS | ANY_THREAD,
    constraints: &[
        fixed(0xc0, 0),
        fixed(0x3c, 1),
        fixed(0x300, 2),
        events_on(0x40, 0x43, 0x3),
        events_on(0x48, 0x48, 0x3),
        events_on(0x4e, 0x4e, 0x3),
        events_on(0x51, 0x51, 0x3),
        events_on(0x63, 0x63, 0x3),
    ],
    extra_registers: &[0x01b7, 0x100b],
    generic: generic(0x0180_010e, 0x0180_3fb1),
    caches: CACHES,
    meanings: &[meanings::ARCHITECTURAL, meanings::FOUR_WIDE, meanings::NEHALEM],
    formats: &[FORMATS, ANY_FORMAT],
    named: &[&[("mem-loads", "event=0x0b,umask=0x10,ldlat=3")]],
    named_with_smt: &[],
};

pub const SANDY_BRIDGE: Core = Core {
    name: "sandybridge",
    general: (4, 8),
    constraints: &[
        fixed(0xc0, 0),
        fixed(0x3c, 1),
        fixed(0x300, 2),
        code_on(0x04a3, 0xf),
        code_on(0x05a3, 0xf),
        code_on(0x02a3, 0x4),
        code_on(0x06a3, 0x4),
        events_on(0x48, 0x48, 0x4),
        code_on(0x01c0, 0x2),
        events_on(0xcd, 0xcd, 0x8),
        events_on(0xd0, 0xd3, 0xf),
    ],
    extra_registers: &[0x01b7, 0x01bb, 0x01cd],
    generic: generic(0x0180_010e, 0x0180_01b1),
    meanings: &[
        meanings::ARCHITECTURAL,
        meanings::FOUR_WIDE,
        meanings::SINCE_SANDY_BRIDGE,
        meanings::SANDY_BRIDGE_AND_HASWELL,
        meanings::SANDY_BRIDGE,
    ],
    named: &[MEMORY_EVENTS, FOUR_WIDE_EVENTS],
    named_with_smt: &[
        ("topdown-total-slots", "event=0x3c,umask=0x0,any=1"),
        ("topdown-total-slots.scale", "2"),
        ("topdown-recovery-bubbles", "event=0xd,umask=0x3,cmask=1,any=1"),
        ("topdown-recovery-bubbles.scale", "2"),
    ],
    ..NEHALEM
};

pub const HASWELL: Core = Core {
    name: "haswell",
    constraints: &[
        fixed(0xc0, 0),
        fixed(0x3c, 1),
        fixed(0x300, 2),
        code_on(0x0148, 0x4),
        code_on(0x01c0, 0x2),
        events_on(0xcd, 0xcd, 0x8),
        code_on(0x08a3, 0x4),
        code_on(0x0ca3, 0x4),
        code_on(0x04a3, 0xf),
        events_on(0xd0, 0xd3, 0xf),
    ],
    generic: generic(0, 0),
    meanings: &[
        meanings::ARCHITECTURAL,
        meanings::FOUR_WIDE,
        meanings::SINCE_SANDY_BRIDGE,
        meanings::SANDY_BRIDGE_AND_HASWELL,
        meanings::SINCE_HASWELL,
        meanings::WALKS,
    ],
    ..SANDY_BRIDGE
};

pub const SKYLAKE: Core = Core {
    name: "skylake",
    constraints: &[
        fixed(0xc0, 0),
        fixed(0x3c, 1),
        fixed(0x300, 2),
        code_on(0x01c0, 0x2),
        events_on(0xd0, 0xd2, 0xf),
        events_on(0xcd, 0xcd, 0xf),
        events_on(0xc6, 0xc6, 0xf),
    ],
    extra_registers: &[0x01b7, 0x01bb, 0x01cd, 0x01c6],
    meanings: &[
        meanings::ARCHITECTURAL,
        meanings::FOUR_WIDE,
        meanings::SINCE_SANDY_BRIDGE,
        meanings::SINCE_HASWELL,
        meanings::WALKS,
        meanings::SINCE_SKYLAKE,
        meanings::SKYLAKE_AND_ICE_LAKE,
        meanings::SKYLAKE,
    ],
    formats: &[FORMATS, ANY_FORMAT, FRONTEND_FORMAT],
    named: &[
        MEMORY_EVENTS,
        FOUR_WIDE_EVENTS,
        &[("topdown-recovery-bubbles", "event=0xd,umask=0x1,cmask=1")],
    ],
    named_with_smt: &[
        ("topdown-total-slots", "event=0x3c,umask=0x0,any=1"),
        ("topdown-total-slots.scale", "2"),
        ("topdown-recovery-bubbles", "event=0xd,umask=0x1,cmask=1,any=1"),
        ("topdown-recovery-bubbles.scale", "2"),
    ],
    ..HASWELL
};

pub const ICE_LAKE: Core = Core {
    name: "icelake",
    pipeline: Pipeline { width: 5, threads: 2, drops_uops: true, backend_slots_lost_per_flush: 5 },
    general: (8, 8),
    fixed: 4,
    metrics: 4,
    constraints: &[
        fixed(0xc0, 0),
        fixed(0x1c0, 0),
        fixed(0x100, 0),
        fixed(0x3c, 1),
        fixed(0x300, 2),
        fixed(0x400, 3),
        events_on(0x03, 0x0a, 0xf),
        events_on(0x1f, 0x28, 0xf),
        events_on(0x32, 0x32, 0xf),
        events_on(0x48, 0x56, 0xf),
        events_on(0x60, 0x8b, 0xf),
        code_on(0x04a3, 0xff),
        code_on(0x10a3, 0xff),
        code_on(0x14a3, 0xff),
        events_on(0xa3, 0xa3, 0xf),
        events_on(0xa8, 0xb0, 0xf),
        events_on(0xb7, 0xbd, 0xf),
        events_on(0xd0, 0xe6, 0xf),
        events_on(0xef, 0xf4, 0xf),
    ],
    extra_registers: SKYLAKE.extra_registers,
    meanings: &[
        meanings::ARCHITECTURAL,
        meanings::SINCE_SANDY_BRIDGE,
        meanings::SINCE_HASWELL,
        meanings::WALKS,
        meanings::SINCE_SKYLAKE,
        meanings::SKYLAKE_AND_ICE_LAKE,
        meanings::SINCE_ICE_LAKE,
        meanings::ICE_LAKE,
    ],
    formats: &[FORMATS, FRONTEND_FORMAT],
    named: &[MEMORY_EVENTS, LEVEL_1_EVENTS],
    named_with_smt: &[],
    ..HASWELL
};

pub const GOLDEN_COVE: Core = Core {
    name: "sapphire_rapids",
    pipeline: Pipeline { width: 6, threads: 2, drops_uops: true, backend_slots_lost_per_flush: 0 },
    metrics: 8,
    constraints: &[
        fixed(0xc0, 0),
        fixed(0x100, 0),
        fixed(0x3c, 1),
        fixed(0x300, 2),
        fixed(0x13c, 2),
        fixed(0x400, 3),
        events_on(0x2e, 0x2e, 0xff),
        events_on(0x3c, 0x3c, 0xff),
        events_on(0x01, 0x8f, 0xf),
        code_on(0x01a3, 0xf),
        code_on(0x02a3, 0xf),
        code_on(0x08a3, 0xf),
        code_on(0x04a4, 0x1),
        code_on(0x08a4, 0x1),
        code_on(0x02cd, 0x1),
        events_on(0xce, 0xce, 0x1),
        events_on(0xd0, 0xdf, 0xf),
    ],
    extra_registers: &[0x012a, 0x012b, 0x01cd, 0x01c6, 0x03c6, 0x40ad, 0x04c2],
    caches: &[
        CacheEvent(L1D, 0x81d0, &[Loads]),
        CacheEvent(L1D | MISS, 0xe124, &[L1Misses]),
        CacheEvent(L1D | WRITE, 0x82d0, &[Stores]),
        CacheEvent(L1I | MISS, 0xe424, &[IcacheMisses]),
        CacheEvent(LL, 0x012a, &[L2Misses]),
        CacheEvent(LL | MISS, 0x012a, &[L3Misses]),
        CacheEvent(LL | WRITE, 0x012a, &[DramWrites]),
        CacheEvent(LL | WRITE | MISS, 0x012a, &[DramWrites]),
        CacheEvent(DTLB, 0x81d0, &[Loads]),
        CacheEvent(DTLB | MISS, 0x0e12, &[DtlbMisses]),
        CacheEvent(DTLB | WRITE, 0x82d0, &[Stores]),
        CacheEvent(DTLB | WRITE | MISS, 0x0e13, &[Steady]),
        CacheEvent(ITLB | MISS, 0x0e11, &[ItlbMisses]),
        CacheEvent(BPU, 0x04c4, &[Branches]),
        CacheEvent(BPU | MISS, 0x04c5, &[BranchMisses]),
    ],
    meanings: &[
        meanings::ARCHITECTURAL,
        meanings::SINCE_SANDY_BRIDGE,
        meanings::SINCE_HASWELL,
        meanings::SINCE_SKYLAKE,
        meanings::SINCE_ICE_LAKE,
        meanings::GOLDEN_COVE,
    ],
    named: &[MEMORY_EVENTS, LEVEL_1_EVENTS, LEVEL_2_EVENTS],
    ..ICE_LAKE
};

/// A hypervisor passes on neither the slots counter nor the metrics register.
pub const VIRTUAL_GOLDEN_COVE: Core =
    Core { fixed: 3, metrics: 0, named: &[MEMORY_EVENTS], ..GOLDEN_COVE };

/// Kernels before the middle of 2024 list the top-down events all the same.
pub const VIRTUAL_ICE_LAKE: Core = Core { fixed: 3, metrics: 0, ..ICE_LAKE };

pub const ALDER_LAKE_P: Core = Core { name: "alderlake_hybrid", ..GOLDEN_COVE };

/// Nothing can be known of it but the architectural events and what sysfs says.
pub const FUTURE: Core = Core {
    name: "generic_arch_v5+",
    pipeline: Pipeline { width: 10, drops_uops: false, ..GOLDEN_COVE.pipeline },
    constraints: GOLDEN_COVE.constraints.split_at(6).0,
    caches: &[],
    meanings: &[
        meanings::ARCHITECTURAL,
        &[
            exact(0x013c, &[Cycles]),
            exact(0x0400, &[Slots]),
            exact(0x01a4, &[Slots]),
            exact(0x02a4, &[BackendBound]),
            exact(0x0073, &[BadSpeculation]),
            exact(0x019c, &[FrontendBound]),
            exact(0x02c2, &[Retiring]),
        ],
    ],
    named: &[LEVEL_1_EVENTS, LEVEL_2_EVENTS],
    ..GOLDEN_COVE
};

pub const GRACEMONT: Core = Core {
    name: "alderlake_hybrid",
    pipeline: Pipeline { width: 5, threads: 1, ..NEHALEM.pipeline },
    general: (6, 6),
    constraints: &[fixed(0xc0, 0), fixed(0x3c, 1), fixed(0x300, 2), fixed(0x13c, 2)],
    caches: &[
        CacheEvent(L1D, 0x81d0, &[Loads]),
        CacheEvent(L1D | WRITE, 0x82d0, &[Stores]),
        CacheEvent(L1I, 0x0380, &[Instructions]),
        CacheEvent(L1I | MISS, 0x0280, &[IcacheMisses]),
        CacheEvent(LL, 0x01b7, &[L2Misses]),
        CacheEvent(LL | MISS, 0x01b7, &[L3Misses]),
        CacheEvent(LL | WRITE, 0x01b7, &[DramWrites]),
        CacheEvent(LL | WRITE | MISS, 0x01b7, &[DramWrites]),
        CacheEvent(DTLB, 0x81d0, &[Loads]),
        CacheEvent(DTLB | MISS, 0x0e08, &[DtlbMisses]),
        CacheEvent(DTLB | WRITE, 0x82d0, &[Stores]),
        CacheEvent(DTLB | WRITE | MISS, 0x0e49, &[Steady]),
        CacheEvent(ITLB | MISS, 0x0481, &[ItlbMisses]),
        CacheEvent(BPU, 0xc4, &[Branches]),
        CacheEvent(BPU | MISS, 0xc5, &[BranchMisses]),
    ],
    meanings: &[meanings::ARCHITECTURAL, meanings::WALKS, meanings::GRACEMONT],
    formats: &[FORMATS],
    named: &[&[
        ("topdown-retiring", "event=0xc2,umask=0x0"),
        ("topdown-bad-spec", "event=0x73,umask=0x0"),
        ("topdown-fe-bound", "event=0x71,umask=0x0"),
        ("topdown-be-bound", "event=0x74,umask=0x0"),
    ]],
    named_with_smt: &[],
    ..HASWELL
};
