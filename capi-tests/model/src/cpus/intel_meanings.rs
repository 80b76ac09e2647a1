//! What Intel's raw codes count, in lists that generations share.

use super::{Meaning, bits, exact};
use crate::quantity::Quantity::*;

type List = &'static [Meaning];

pub const ARCHITECTURAL: List = &[
    exact(0x003c, &[Cycles]),
    exact(0x00c0, &[Instructions]),
    exact(0x01c0, &[Instructions]),
    exact(0x0300, &[Cycles]),
    exact(0x4f2e, &[L2Misses]),
    exact(0x412e, &[L3Misses]),
    exact(0x00c4, &[Branches]),
    exact(0x00c5, &[BranchMisses]),
];

/// From Nehalem to Skylake.
pub const FOUR_WIDE: List = &[
    exact(0x013c, &[BusCycles]),
    exact(0x023c, &[BusCyclesAlone]),
    exact(0x010e, &[Issued]),
    exact(0x01c2, &[Retiring]),
    exact(0x02c2, &[Retiring]),
    exact(0x04c2, &[MacroFused]),
    exact(0x01c4, &[ConditionalTaken, UntakenBranches]),
    exact(0x04c4, &[Branches]),
    exact(0x01c5, &[BranchMisses]),
    exact(0x04c5, &[BranchMisses]),
    exact(0x0151, &[L1Misses]),
    exact(0x0108, &[DtlbMisses]),
    exact(0x0185, &[ItlbMisses]),
    exact(0x08a2, &[StoreStalls]),
    exact(0x01a2, &[LoadStalls, StoreStalls, CoreStalls]),
    exact(0x0180_010e, &[UndeliveredCycles, LoadStalls, CoreStalls]),
];

pub const NEHALEM: List = &[
    bits(0x0010, &[]),
    bits(0x0110, &[X87]),
    bits(0x0410, &[Single, Single128, Double, Double128]),
    bits(0x1010, &[Single128, Double128]),
    bits(0x2010, &[Single, Double]),
    bits(0x4010, &[Single, Single128]),
    bits(0x8010, &[Double, Double128]),
    bits(0x010b, &[Loads]),
    bits(0x020b, &[Stores]),
    bits(0x01cb, &[L1Hits]),
    bits(0x02cb, &[L2Hits]),
    bits(0x04cb, &[L3Hits]),
    bits(0x10cb, &[L3Misses]),
    bits(0x0124, &[L2Hits]),
    bits(0x0224, &[L2Misses]),
    bits(0x1024, &[IcacheMisses]),
    exact(0x0280, &[IcacheMisses]),
    exact(0x0149, &[DtlbMisses]),
    exact(0x7f88, &[Branches]),
    exact(0x0188, &[ConditionalTaken, UntakenBranches]),
    exact(0x0288, &[Jumps]),
    exact(0x4088, &[TakenBranches]),
    exact(0x7f89, &[BranchMisses]),
    exact(0x0189, &[BranchMisses]),
    exact(0x0180_3fb1, &[LoadStalls, CoreStalls, EmptyStalls]),
];

/// Every big core from Sandy Bridge on.
pub const SINCE_SANDY_BRIDGE: List = &[
    exact(0x019c, &[BookedFrontend]),
    exact(0x0104_01c3, &[MachineClears]),
    exact(0x10c4, &[UntakenBranches]),
    exact(0x20c4, &[TakenBranches]),
    bits(0x81d0, &[Loads]),
    bits(0x82d0, &[Stores]),
    bits(0x01d1, &[L1Hits]),
    bits(0x02d1, &[L2Hits]),
    bits(0x04d1, &[L3Hits]),
    bits(0x20d1, &[L3Misses]),
    exact(0x0500_05a3, &[L2MissStalls]),
];

pub const SANDY_BRIDGE_AND_HASWELL: List = &[
    exact(0x0100_030d, &[Recovery]),
    exact(0x0120_030d, &[Recovery, SiblingRecovery]),
    exact(0x0400_019c, &[UndeliveredCycles]),
    exact(0x3079, &[HalfHeavyIssued]).times(2),
    exact(0x0400_04a3, &[LoadStalls, CoreStalls, EmptyStalls]),
    exact(0x0600_06a3, &[LoadStalls]),
    exact(0x015e, &[EmptyStalls]),
    exact(0x0100_01b1, &[Executed1]),
    exact(0x0200_01b1, &[Executed2]),
    exact(0x0300_01b1, &[Executed3]),
    exact(0x0180_01b1, &[LoadStalls, CoreStalls, EmptyStalls]),
    exact(0x0100_02b1, &[Executed1]),
    exact(0x0200_02b1, &[CoreExecuted2]),
    exact(0x0300_02b1, &[CoreExecuted3]),
    exact(0x0280, &[IcacheMisses]),
];

pub const SANDY_BRIDGE: List = &[
    bits(0x0010, &[]),
    bits(0x0110, &[X87]),
    bits(0x1010, &[IssuedDouble128]),
    bits(0x2010, &[IssuedSingle]),
    bits(0x4010, &[IssuedSingle128]),
    bits(0x8010, &[IssuedDouble]),
    bits(0x0111, &[IssuedSingle256]),
    bits(0x0211, &[IssuedDouble256]),
    bits(0x0124, &[L2Hits]),
    bits(0x0224, &[L2Misses]),
    bits(0x1024, &[IcacheMisses]),
    exact(0x0208, &[DtlbMisses]),
    exact(0x0285, &[ItlbMisses]),
    exact(0x0249, &[]),
    exact(0x2024, &[]),
];

pub const SINCE_HASWELL: List = &[
    bits(0x08d1, &[L1Misses]),
    bits(0x10d1, &[L2Misses]),
    bits(0x2124, &[L2Misses]),
    bits(0xc124, &[L2Hits]),
    bits(0xc424, &[IcacheMisses]),
    exact(0x2424, &[]),
    exact(0x0c00_0ca3, &[L1MissStalls]),
];

/// Completed page walks, from Haswell to Ice Lake and on E-cores.
pub const WALKS: List =
    &[exact(0x0e08, &[DtlbMisses]), exact(0x0e49, &[]), exact(0x0e85, &[ItlbMisses])];

pub const SINCE_SKYLAKE: List = &[
    bits(0x01c7, &[Double]),
    bits(0x02c7, &[Single]),
    bits(0x04c7, &[Double128]),
    bits(0x08c7, &[Single128]),
    bits(0x10c7, &[Double256]),
    bits(0x20c7, &[Single256]),
    bits(0x40c7, &[Double512]),
    bits(0x80c7, &[Single512]),
    exact(0x0400_04a3, &[LoadStalls, CoreStalls]),
    bits(0x02a6, &[OnePort]),
    bits(0x04a6, &[TwoPorts]),
    bits(0x01d3, &[LocalReads]),
    bits(0x02d3, &[RemoteReads]),
    // No load finds its line on the way already, and the fill buffers never run out.
    bits(0x40d1, &[]),
    exact(0x0100_0248, &[]),
    exact(0x0104_0248, &[]),
];

pub const SKYLAKE_AND_ICE_LAKE: List = &[
    exact(0x010d, &[Recovery]),
    exact(0x0104_010d, &[BranchMisses, MachineClears]),
    exact(0x1400_14a3, &[LoadStalls]),
    exact(0x0283, &[IcacheMisses]),
    exact(0x0600_06a3, &[L3MissStalls]),
    exact(0x1ff1, &[L2Misses]),
    exact(0x02f2, &[L2WriteBacks]),
    exact(0x0100_1008, &[WalkCycles]),
    exact(0x0100_1049, &[]),
    bits(0x0100_0114, &[DividerCycles]),
];

pub const SKYLAKE: List = &[
    exact(0x0020_010d, &[Recovery, SiblingRecovery]),
    exact(0x0400_019c, &[UndeliveredCycles]),
    exact(0x40a6, &[StoreStalls]),
];

pub const SINCE_ICE_LAKE: List = &[
    exact(0x0100, &[Instructions]),
    exact(0x0400, &[Slots]),
    exact(0x01a4, &[Slots]),
    exact(0x02a4, &[BookedBackend]),
    exact(0x02c2, &[Retiring]),
    exact(0x023c, &[BusCyclesAlone]),
    bits(0x01c4, &[ConditionalTaken]),
    exact(0x11c4, &[UntakenBranches]),
    exact(0x11c5, &[BranchMisses]),
    exact(0x0151, &[L1Misses]),
    exact(0x08a2, &[StoreStalls]),
    exact(0x0200_40a6, &[StoreStalls]),
];

pub const ICE_LAKE: List = &[
    exact(0x013c, &[BusCycles]),
    exact(0x010e, &[Issued]),
    exact(0x100d, &[Dropped]),
    exact(0x0500_019c, &[UndeliveredCycles]),
    exact(0x3079, &[HalfHeavyIssued]),
    exact(0x0479, &[DecodedUops]),
    exact(0x0156, &[DecoderCycles, FewUopsInstructions]),
    exact(0x0100_0156, &[DecoderCycles]),
];

pub const GOLDEN_COVE: List = &[
    exact(0x013c, &[Cycles]),
    exact(0x01ae, &[Issued]),
    exact(0x01ad, &[Recovery]),
    exact(0x10ad, &[Dropped]),
    exact(0x0104_01ad, &[BranchMisses, MachineClears]),
    exact(0x04a4, &[BookedBadSpeculation]),
    exact(0x08a4, &[BranchMispredicts]),
    exact(0x10a4, &[MemoryBound]),
    exact(0x01c2, &[HeavyOperations]),
    exact(0x0600_019c, &[UndeliveredCycles]),
    exact(0x0500_21a6, &[LoadStalls]),
    exact(0x0300_0347, &[L1MissStalls]),
    exact(0x0500_0547, &[L2MissStalls]),
    exact(0x0900_0947, &[L3MissStalls]),
    exact(0x1f25, &[L2Misses]),
    exact(0x0226, &[L2WriteBacks]),
    exact(0x0100_1012, &[WalkCycles]),
    exact(0x0100_1013, &[]),
    exact(0x0100_09b0, &[DividerCycles]),
    exact(0x0e11, &[ItlbMisses]),
    exact(0x0e12, &[DtlbMisses]),
    exact(0x0e13, &[]),
    bits(0x00cf, &[]),
    bits(0x01cf, &[Half]),
    bits(0x04cf, &[Half128]),
    bits(0x08cf, &[Half256]),
    bits(0x10cf, &[Half512]),
];

/// What the off-core events of Ice Lake and later servers count, by their filter.
pub const OFF_CORE: List = &[
    exact(0x7_3c00_0477, &[DramReads]),
    exact(0x7_3c00_4477, &[DramReads]),
    exact(0x7_3000_0477, &[RemoteReads]),
    exact(0x7_3000_4477, &[RemoteReads]),
    exact(0xf_bff8_0822, &[DramWrites]),
];

pub const GRACEMONT: List = &[
    exact(0x013c, &[Cycles]),
    exact(0x0071, &[FrontendBound]),
    exact(0x7271, &[FetchLatency]),
    exact(0x8d71, &[FetchBandwidth]),
    exact(0x0073, &[BadSpeculation]),
    bits(0x0473, &[BranchMispredicts]),
    bits(0x0373, &[ClearSlots]),
    exact(0x0074, &[BackendBound]),
    exact(0x0174, &[CoreBound]),
    exact(0x00c2, &[Retiring]),
    exact(0x01c2, &[HeavyOperations]),
    exact(0x7ec4, &[ConditionalTaken, UntakenBranches]),
    exact(0xfec4, &[ConditionalTaken]),
    exact(0x80c4, &[TakenBranches]),
    exact(0xc0c4, &[TakenBranches]),
    exact(0x7ec5, &[BranchMisses]),
    bits(0x81d0, &[Loads]),
    bits(0x82d0, &[Stores]),
    bits(0x01d1, &[L1Hits]),
    bits(0x02d1, &[L2Hits]),
    bits(0x04d1, &[L3Hits]),
    bits(0x08d1, &[L1Misses]),
    bits(0x10d1, &[L2Misses]),
    bits(0x80d1, &[L3Misses]),
    exact(0x0280, &[IcacheMisses]),
];
