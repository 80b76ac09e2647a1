//! Declared work, and what it makes happen in a core.

use crate::cpus::Pipeline;
use crate::quantity::Amounts;
use crate::quantity::Quantity::*;

/// A count that is really zero, where 0 asks for a typical value.
pub const NONE: u64 = u64::MAX;
pub const SECOND: u64 = 1_000_000_000;
pub const CYCLES_PER_NS: u64 = 2;

const PRECISIONS: [&str; 3] = ["half", "single", "double"];
const WIDTHS: [&str; 4] = ["scalar", "128", "256", "512"];
const PLACES: [&str; 4] = ["l1", "l2", "l3", "memory"];
/// Percent of floating-point instructions issued again while they wait, by the place of the data.
const REISSUED_PERCENT: [u64; 4] = [0, 15, 200, 500];
const SLOTS_PER_FLUSH: u64 = 80;
const ENERGY_UNITS_PER_NANOJOULE: f64 = 4.294_967_296;

/// `pmu_model_work` of the header, which explains the fields.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub ns: u64,
    pub instructions: u64,
    pub branches: u64,
    pub taken_branches: u64,
    pub branch_misses: u64,
    pub loads: u64,
    pub stores: u64,
    pub l1_misses: u64,
    pub l2_misses: u64,
    pub l3_misses: u64,
    pub icache_misses: u64,
    pub dtlb_misses: u64,
    pub itlb_misses: u64,
    pub fp: [[u64; 4]; 3],
    pub fma: [[u64; 4]; 3],
    pub x87: u64,
    pub shares: Shares,
    pub sibling_busy: f64,
    pub data: u64,
    pub kernel_mode: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Shares {
    retiring: f64,
    bad_speculation: f64,
    frontend_bound: f64,
    backend_bound: f64,
    heavy_operations: f64,
    branch_mispredicts: f64,
    fetch_latency: f64,
    memory_bound: f64,
    dropped: f64,
}

const TYPICAL_SHARES: Shares = Shares {
    retiring: 0.4,
    bad_speculation: 0.1,
    frontend_bound: 0.2,
    backend_bound: 0.3,
    heavy_operations: 0.1,
    branch_mispredicts: 0.07,
    fetch_latency: 0.12,
    memory_bound: 0.2,
    dropped: 0.02,
};

fn declared_or(declared: u64, typical: u64) -> u64 {
    match declared {
        0 => typical,
        NONE => 0,
        count => count,
    }
}

/// `count` times `part / whole`, or 0 if there is no whole.
fn scaled(count: u64, part: u64, whole: u64) -> u64 {
    (u128::from(count) * u128::from(part)).checked_div(whole.into()).unwrap_or(0) as u64
}

/// A stretch of time in which nothing is counted.
pub fn pause(ns: u64) -> Amounts {
    let mut amounts = Amounts::ZERO;
    amounts[Ns] = ns;
    amounts
}

/// One second of a CPU with nothing to do.
pub fn idle_second() -> Amounts {
    let mut amounts = pause(SECOND);
    add_energy(&mut amounts);
    amounts
}

/// 10 W a CPU and 1 nJ an instruction; 2 W a CPU and 10 nJ a line for the memory.
fn add_energy(a: &mut Amounts) {
    let units = |nanojoules: u64| (nanojoules as f64 * ENERGY_UNITS_PER_NANOJOULE) as u64;
    a[PackageEnergy] = units(10 * a[Ns] + a[Instructions]);
    a[DramEnergy] = units(2 * a[Ns] + 10 * (a[DramReads] + a[DramWrites]));
}

/// Counts floating-point instructions again, `again` times for each `of` of them.
pub fn reissue(a: &mut Amounts, again: u64, of: u64) {
    for (first, issued) in [(Single, IssuedSingle), (Double, IssuedDouble)] {
        for width in 0..3 {
            let count = a[first.after(width)];
            a[issued.after(width)] = count + scaled(count, again, of);
        }
    }
}

impl Work {
    /// One second of work from text such as `fma_double_256=1e9,data=memory`.
    pub fn per_second(text: &str) -> Option<Self> {
        let mut work = Self { ns: SECOND, ..Self::default() };
        for setting in text.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
            let (name, value) = setting.split_once('=')?;
            if name == "data" {
                work.data = PLACES.iter().position(|&place| place == value)? as u64;
            } else if let Some(share) = work.share_named(name) {
                *share = value.parse().ok()?;
            } else {
                *work.count_named(name)? = value.parse::<f64>().ok()? as u64;
            }
        }
        Some(work)
    }

    fn share_named(&mut self, name: &str) -> Option<&mut f64> {
        Some(match name {
            "retiring" => &mut self.shares.retiring,
            "bad_speculation" => &mut self.shares.bad_speculation,
            "frontend_bound" => &mut self.shares.frontend_bound,
            "backend_bound" => &mut self.shares.backend_bound,
            "heavy_operations" => &mut self.shares.heavy_operations,
            "branch_mispredicts" => &mut self.shares.branch_mispredicts,
            "fetch_latency" => &mut self.shares.fetch_latency,
            "memory_bound" => &mut self.shares.memory_bound,
            "dropped" => &mut self.shares.dropped,
            "sibling_busy" => &mut self.sibling_busy,
            _ => return None,
        })
    }

    fn count_named(&mut self, name: &str) -> Option<&mut u64> {
        Some(match name {
            "instructions" => &mut self.instructions,
            "branches" => &mut self.branches,
            "taken_branches" => &mut self.taken_branches,
            "branch_misses" => &mut self.branch_misses,
            "loads" => &mut self.loads,
            "stores" => &mut self.stores,
            "l1_misses" => &mut self.l1_misses,
            "l2_misses" => &mut self.l2_misses,
            "l3_misses" => &mut self.l3_misses,
            "icache_misses" => &mut self.icache_misses,
            "dtlb_misses" => &mut self.dtlb_misses,
            "itlb_misses" => &mut self.itlb_misses,
            "x87" => &mut self.x87,
            "kernel_mode" => &mut self.kernel_mode,
            _ => {
                let (kind, rest) = name.split_once('_')?;
                let (precision, width) = rest.split_once('_')?;
                let table = match kind {
                    "fp" => &mut self.fp,
                    "fma" => &mut self.fma,
                    _ => return None,
                };
                let precision = PRECISIONS.iter().position(|&own| own == precision)?;
                &mut table[precision][WIDTHS.iter().position(|&own| own == width)?]
            }
        })
    }

    /// Everything that this work makes happen on a core.
    pub fn amounts(&self, pipeline: &Pipeline, smt: bool) -> Amounts {
        let mut a = pause(declared_or(self.ns, 1_000_000).max(1));
        let busy = if smt && pipeline.threads > 1 { self.sibling_busy } else { 0.0 };
        a[Cycles] = a[Ns] * CYCLES_PER_NS;
        a[Steady] = a[Cycles].div_ceil(1024);
        a[BusCycles] = a[Cycles] / 20;
        a[BusCyclesAlone] = (a[BusCycles] as f64 * (1.0 - busy)) as u64;
        a[SiblingSlots] = ((a[Cycles] * pipeline.width) as f64 * busy / 2.0) as u64;
        a[Slots] = a[Cycles] * pipeline.width - a[SiblingSlots];
        let dropped = self.share_slots(&mut a);
        self.instructions_and_memory(&mut a);
        book_slots(&mut a, pipeline, dropped);
        issue_and_recover(&mut a, pipeline, busy);
        stall(&mut a, busy);
        self.floating_point(&mut a);
        add_energy(&mut a);
        a
    }

    /// Divides the slots, and returns those of dropped micro-operations.
    fn share_slots(&self, a: &mut Amounts) -> u64 {
        let level1 =
            |s: &Shares| s.retiring + s.bad_speculation + s.frontend_bound + s.backend_bound;
        let s = if level1(&self.shares) == 0.0 { &TYPICAL_SHARES } else { &self.shares };
        assert!((level1(s) - 1.0).abs() < 1e-6, "the level-1 shares of work must add up to 1");
        let slots = a[Slots] as f64;
        let of_slots = |share: f64| (slots * share).round() as u64;
        for (whole, share, part, part_share) in [
            (Retiring, s.retiring, HeavyOperations, s.heavy_operations),
            (BadSpeculation, s.bad_speculation, BranchMispredicts, s.branch_mispredicts),
            (FrontendBound, s.frontend_bound, FetchLatency, s.fetch_latency),
            (BackendBound, s.backend_bound, MemoryBound, s.memory_bound),
        ] {
            assert!(part_share <= share, "a level-2 share of work exceeds its level-1 share");
            (a[whole], a[part]) = (of_slots(share), of_slots(part_share));
        }
        a[ClearSlots] = a[BadSpeculation] - a[BranchMispredicts];
        a[FetchBandwidth] = a[FrontendBound] - a[FetchLatency];
        a[CoreBound] = a[BackendBound] - a[MemoryBound];
        of_slots(s.dropped).min(a[BadSpeculation])
    }

    fn instructions_and_memory(&self, a: &mut Amounts) {
        let light = a[Retiring] - a[HeavyOperations];
        a[Instructions] = declared_or(self.instructions, light + light / 10);
        a[MacroFused] = a[Instructions].saturating_sub(light);

        a[Branches] = declared_or(self.branches, a[Instructions] / 8);
        a[TakenBranches] = declared_or(self.taken_branches, a[Branches] / 5 * 3).min(a[Branches]);
        a[UntakenBranches] = a[Branches] - a[TakenBranches];
        a[Jumps] = a[TakenBranches] / 8;
        a[ConditionalTaken] = a[TakenBranches] - a[Jumps];
        let typical_misses = (a[BranchMispredicts] / SLOTS_PER_FLUSH).min(a[Branches] / 2);
        a[BranchMisses] = declared_or(self.branch_misses, typical_misses);
        a[MachineClears] = match a[BranchMispredicts] {
            0 => a[ClearSlots] / SLOTS_PER_FLUSH,
            slots => scaled(a[BranchMisses], a[ClearSlots], slots),
        };

        a[Loads] = declared_or(self.loads, a[Instructions] / 4);
        a[Stores] = declared_or(self.stores, a[Instructions] / 10);
        let levels = [
            (Loads, self.l1_misses, L1Misses, L1Hits),
            (L1Misses, self.l2_misses, L2Misses, L2Hits),
            (L2Misses, self.l3_misses, L3Misses, L3Hits),
        ];
        for (level, (accesses, declared, misses, hits)) in (0..).zip(levels) {
            let one_in = if self.data > level { 2 } else { 16 };
            a[misses] = declared_or(declared, a[accesses] / one_in);
            a[hits] = a[accesses].saturating_sub(a[misses]);
        }
        a[IcacheMisses] = declared_or(self.icache_misses, a[Instructions] / 1000);
        a[DtlbMisses] = declared_or(self.dtlb_misses, a[Loads] / 1000);
        a[ItlbMisses] = declared_or(self.itlb_misses, a[Instructions] / 20_000);
        a[DramReads] = a[L3Misses];
        a[DramWrites] = a[L3Misses] / 2;
        a[RemoteReads] = a[L3Misses] / 4;
        a[LocalReads] = a[L3Misses] - a[RemoteReads];
        a[L2WriteBacks] = a[L2Misses] / 2;
        a[WalkCycles] = (30 * a[DtlbMisses]).min(a[Cycles]);
    }

    fn floating_point(&self, a: &mut Amounts) {
        for (precision, bits) in [16, 32, 64].into_iter().enumerate() {
            for (width, register) in [bits, 128, 256, 512].into_iter().enumerate() {
                let (plain, fused) = (self.fp[precision][width], self.fma[precision][width]);
                let lanes = register / bits;
                a[Half.after(4 * precision + width)] = plain + 2 * fused;
                a[FlopsHalf.after(precision)] += (plain + 2 * fused) * lanes;
                a[Flops] += (plain + 2 * fused) * lanes;
                a[FpInstructions] += plain + fused;
                a[FmaInstructions] += fused;
                if precision > 0 {
                    let adds = SingleAdds.after(6 * (precision - 1) + 3 * width.min(1));
                    a[adds] += plain.div_ceil(2) * lanes;
                    a[adds.after(1)] += plain / 2 * lanes;
                    a[adds.after(2)] += 2 * fused * lanes;
                }
            }
        }
        a[X87] = self.x87;
        reissue(a, REISSUED_PERCENT[self.data as usize], 100);
    }
}

/// The errors of the core's own bookkeeping, which the vendor's formulas take out again.
fn book_slots(a: &mut Amounts, pipeline: &Pipeline, dropped: u64) {
    a[Dropped] = if pipeline.drops_uops { dropped } else { 0 };
    let flushes = a[BranchMisses] + a[MachineClears];
    let missed = (flushes * pipeline.backend_slots_lost_per_flush).min(a[BackendBound]);
    a[BookedFrontend] = a[FrontendBound] + a[Dropped];
    a[BookedFetchLatency] = a[FetchLatency] + a[Dropped];
    a[BookedBackend] = a[BackendBound] - missed;
    a[BookedBadSpeculation] = a[BadSpeculation] - a[Dropped] + missed;
}

/// A quarter of bad speculation is recovery; the rest is issued and never retires. Half of the
/// heavy operations come from microcode where the core tells the two apart.
fn issue_and_recover(a: &mut Amounts, pipeline: &Pipeline, busy: f64) {
    a[Recovery] = a[BadSpeculation] / 4 / pipeline.width;
    a[SiblingRecovery] = (a[Recovery] as f64 * busy) as u64;
    a[Issued] = a[Retiring] + a[BadSpeculation] - a[Recovery] * pipeline.width;
    a[UndeliveredCycles] = a[BookedFetchLatency] / pipeline.width;
    a[HalfHeavyIssued] = scaled(a[HeavyOperations] / 2, a[Issued], a[Retiring]);
    a[DecodedUops] = a[Issued] / 2;
    a[DecoderCycles] = a[DecodedUops] / 8;
    a[FewUopsInstructions] = scaled(a[HeavyOperations] / 2, a[DecodedUops], a[Retiring]);
}

/// Cycles with little or nothing executing, in proportion to the shares that they cause.
fn stall(a: &mut Amounts, busy: f64) {
    let cycles_of = |share| scaled(a[Cycles], a[share], a[Slots]);
    let (memory, core, latency) =
        (cycles_of(MemoryBound), cycles_of(CoreBound), cycles_of(FetchLatency));
    a[StoreStalls] = memory / 4;
    a[LoadStalls] = memory - a[StoreStalls];
    a[L1MissStalls] = a[LoadStalls] / 4 * 3;
    a[L2MissStalls] = a[LoadStalls] / 2;
    a[L3MissStalls] = a[LoadStalls] / 4;
    a[DividerCycles] = core / 4;
    a[CoreStalls] = core / 2;
    // Queued micro-operations hide short gaps in the front end.
    a[EmptyStalls] = if latency * 10 > a[Cycles] { latency / 2 } else { 0 };
    a[TwoPorts] = core / 4;
    a[OnePort] = core / 2 - scaled(a[TwoPorts], a[Retiring], a[Slots]);

    let executing = a[Cycles].saturating_sub(a[LoadStalls] + a[CoreStalls] + a[EmptyStalls]);
    let two_is_too_few = a[Instructions] * 10 > a[Cycles] * 18;
    let at_least_two_and_three = |starved: u64| match executing.saturating_sub(starved) {
        enough if two_is_too_few => (enough.midpoint(executing), enough),
        enough => (enough, enough / 2),
    };
    a[Executed1] = executing;
    (a[Executed2], a[Executed3]) = at_least_two_and_three(core / 2);
    // The core's count takes in the other thread's cycles, as far as that thread is there.
    (a[CoreExecuted2], a[CoreExecuted3]) =
        at_least_two_and_three((core as f64 / (2.0 - busy)) as u64);
}
