//! AMD's cores and the meanings of their events.

use super::*;
use crate::quantity::Quantity::*;

const ZEN: &[Meaning] = &[
    exact(0x76, &[Cycles]),
    exact(0x1_0000_0120, &[Cycles]),
    exact(0xc0, &[Instructions]),
    exact(0xc1, &[Retiring]),
    exact(0xc2, &[Branches]),
    exact(0xc3, &[BranchMisses]),
    exact(0xc4, &[TakenBranches]),
    exact(0xd1, &[ConditionalTaken, UntakenBranches]),
    exact(0x1_0000_00c9, &[Jumps]),
    bits(0x0129, &[Loads]),
    bits(0x0229, &[Stores]),
    exact(0x40, &[Loads, Stores]),
    bits(0x0143, &[L2Hits]),
    bits(0x0243, &[L3Hits]),
    bits(0x0843, &[LocalReads]),
    bits(0x4043, &[RemoteReads]),
    bits(0x0144, &[L2Hits]),
    bits(0x0244, &[L3Hits]),
    bits(0x0844, &[L3Misses]),
    bits(0x1045, &[DtlbMisses]),
    bits(0x8060, &[L1Misses]),
    bits(0x1060, &[IcacheMisses]),
    bits(0x0264, &[IcacheMisses]),
    bits(0x0864, &[L2Misses]),
    bits(0x4064, &[L2Hits]),
    // The model has no prefetcher.
    bits(0x71, &[]),
    bits(0x72, &[]),
    exact(0xd3, &[DividerCycles]),
    bits(0x0185, &[ItlbMisses]),
    exact(0x84, &[]),
    bits(0x1_0000_188e, &[IcacheMisses]),
    // Where dispatch slots go.
    exact(0xa9, &[UndeliveredCycles]),
    bits(0x1_0000_01a0, &[FrontendBound]),
    bits(0x1_0000_1ea0, &[BackendBound]),
    bits(0x1_0000_60a0, &[SiblingSlots]),
    bits(0x01aa, &[BadSpeculation]),
    bits(0x02aa, &[Retiring]),
    exact(0x1_0000_00c2, &[HeavyOperations]),
    exact(0xa2d6, &[LoadStalls, StoreStalls]),
    exact(0x02d6, &[LoadStalls, StoreStalls, CoreStalls, CoreStalls]),
    bits(0x0002, &[]),
    bits(0x0102, &[X87]),
    bits(0x0003, &[]),
];

const ADDS: &[Quantity] = &[SingleAdds, PackedSingleAdds, DoubleAdds, PackedDoubleAdds];
const MULS: &[Quantity] = &[SingleMuls, PackedSingleMuls, DoubleMuls, PackedDoubleMuls];
const FMAS: &[Quantity] = &[SingleFmas, PackedSingleFmas, DoubleFmas, PackedDoubleFmas];

/// On Zen 5, the top three bits of the FLOP event's umask choose a type.
const fn of_type(code: u64, counts: &'static [Quantity]) -> Meaning {
    bits(code, counts).selected_by(0xe000)
}

pub const ZEN4: Core = Core {
    name: "",
    pipeline: Pipeline { width: 6, threads: 2, drops_uops: false, backend_slots_lost_per_flush: 0 },
    general: (6, 6),
    fixed: 0,
    metrics: 0,
    code_bits: 0xf_0000_ffff | FILTERS,
    constraints: &[Constraint { codes: (3, 3), bits: 0xf_0000_00ff, counters: 0x15, pair: true }],
    extra_registers: &[],
    generic: [0x76, 0xc0, 0xff60, 0x0964, 0xc2, 0xc3, 0, 0xa9, 0, 0x1_0000_0120],
    caches: &[
        CacheEvent(L1D, 0x40, &[Loads, Stores]),
        CacheEvent(L1D | MISS, 0xc860, &[L1Misses]),
        CacheEvent(L1I, 0x80, &[Instructions]),
        CacheEvent(L1I | MISS, 0x81, &[IcacheMisses]),
        CacheEvent(DTLB, 0xff45, &[DtlbMisses]),
        CacheEvent(DTLB | MISS, 0xf045, &[DtlbMisses]),
        CacheEvent(ITLB, 0x84, &[ItlbMisses]),
        CacheEvent(ITLB | MISS, 0xff85, &[ItlbMisses]),
        CacheEvent(BPU, 0xc2, &[Branches]),
        CacheEvent(BPU | MISS, 0xc3, &[BranchMisses]),
    ],
    meanings: &[
        ZEN,
        &[
            exact(0x1_0600_01a0, &[UndeliveredCycles]),
            exact(0x96, &[MachineClears]),
            bits(0x0103, ADDS),
            bits(0x0203, MULS),
            bits(0x0803, FMAS),
        ],
    ],
    formats: &[&[
        ("event", "config:0-7,32-35"),
        ("umask", "config:8-15"),
        ("edge", "config:18"),
        ("inv", "config:23"),
        ("cmask", "config:24-31"),
    ]],
    named: &[],
    named_with_smt: &[],
};

pub const ZEN5: Core = Core {
    pipeline: Pipeline { width: 8, ..ZEN4.pipeline },
    meanings: &[
        ZEN,
        &[
            exact(0x1_0800_01a0, &[UndeliveredCycles]),
            bits(0x1_0000_0265, &[L3Hits]),
            bits(0x1_0000_0865, &[LocalReads]),
            bits(0x1_0000_4065, &[RemoteReads]),
            bits(0x019f, &[MachineClears]),
            bits(0x029f, &[BranchMisses]),
            of_type(0x0103, ADDS),
            of_type(0x0203, MULS),
            of_type(0x0803, FMAS),
            of_type(0x4103, &[SingleAdds]),
            of_type(0x4203, &[SingleMuls]),
            of_type(0x4803, &[SingleFmas]),
            of_type(0x6103, &[PackedSingleAdds]),
            of_type(0x6203, &[PackedSingleMuls]),
            of_type(0x6803, &[PackedSingleFmas]),
            of_type(0x8103, &[DoubleAdds]),
            of_type(0x8203, &[DoubleMuls]),
            of_type(0x8803, &[DoubleFmas]),
            of_type(0xa103, &[PackedDoubleAdds]),
            of_type(0xa203, &[PackedDoubleMuls]),
            of_type(0xa803, &[PackedDoubleFmas]),
        ],
    ],
    ..ZEN4
};
