//! The things that happen in a core. Work produces them, and every event is a weighted sum of them.

macro_rules! quantities {
    ($($name:ident)*) => {
        /// One kind of thing that can be counted.
        #[derive(Clone, Copy)]
        pub enum Quantity { $($name),* }
        const ALL: &[(Quantity, &str)] = &[$((Quantity::$name, stringify!($name))),*];
    };
}

quantities! {
    Ns Cycles Slots Instructions
    // Ticks of the bus clock, and those in which the core's other thread was idle.
    BusCycles BusCyclesAlone
    // What events without a described meaning count a multiple of.
    Steady
    Branches TakenBranches UntakenBranches ConditionalTaken Jumps BranchMisses MachineClears
    Loads Stores L1Hits L2Hits L3Hits L1Misses L2Misses L3Misses
    IcacheMisses DtlbMisses ItlbMisses
    // The misses of L3 by whose memory serves them, and cycles of page walks and of the divider.
    LocalReads RemoteReads L2WriteBacks WalkCycles DividerCycles

    // True shares, in slots.
    Retiring BadSpeculation FrontendBound BackendBound
    HeavyOperations BranchMispredicts FetchLatency MemoryBound
    ClearSlots FetchBandwidth CoreBound SiblingSlots
    // The shares as the core books them, where that differs.
    Dropped BookedBadSpeculation BookedFrontend BookedBackend BookedFetchLatency
    // What the formulas of cores without slot events start from.
    Issued Recovery SiblingRecovery UndeliveredCycles MacroFused
    HalfHeavyIssued DecodedUops DecoderCycles FewUopsInstructions
    LoadStalls L1MissStalls L2MissStalls L3MissStalls StoreStalls CoreStalls EmptyStalls OnePort TwoPorts
    Executed1 Executed2 Executed3 CoreExecuted2 CoreExecuted3

    FlopsHalf FlopsSingle FlopsDouble Flops FpInstructions FmaInstructions X87
    // Instructions by precision and width, an FMA counted twice.
    Half Half128 Half256 Half512 Single Single128 Single256 Single512
    Double Double128 Double256 Double512
    // The same for single and double, counted again each time that one is reissued.
    IssuedSingle IssuedSingle128 IssuedSingle256 IssuedDouble IssuedDouble128 IssuedDouble256
    // Operations by precision, packing and kind.
    SingleAdds SingleMuls SingleFmas PackedSingleAdds PackedSingleMuls PackedSingleFmas
    DoubleAdds DoubleMuls DoubleFmas PackedDoubleAdds PackedDoubleMuls PackedDoubleFmas

    PackageEnergy DramEnergy DramReads DramWrites
}

/// How many quantities there are.
pub const COUNT: usize = ALL.len();

impl Quantity {
    /// Finds `FlopsDouble` from `flops_double`.
    pub fn named(name: &str) -> Option<Self> {
        let letters = || name.bytes().filter(|&byte| byte != b'_');
        let spelt = |own: &str| own.bytes().map(|byte| byte.to_ascii_lowercase()).eq(letters());
        ALL.iter().find(|(_, own)| spelt(own)).map(|&(quantity, _)| quantity)
    }

    /// The quantity `steps` further on, within a run of the list above.
    pub fn after(self, steps: usize) -> Self {
        ALL[self as usize + steps].0
    }
}

/// An amount of every quantity.
#[derive(Clone, Copy)]
pub struct Amounts([u64; COUNT]);

impl Amounts {
    pub const ZERO: Self = Self([0; COUNT]);

    pub fn add(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own = own.wrapping_add(*other);
        }
    }

    /// What falls between two times, at the steady rate of these amounts in their `Ns`. Adjacent
    /// parts add up without a rounding error.
    pub fn between(&self, from: u64, to: u64) -> Self {
        let whole = u128::from(self[Quantity::Ns]);
        let until = |amount: u64, time: u64| (u128::from(amount) * u128::from(time) / whole) as u64;
        Self(self.0.map(|amount| match amount {
            0 => 0,
            _ => until(amount, to).wrapping_sub(until(amount, from)),
        }))
    }
}

impl std::ops::Index<Quantity> for Amounts {
    type Output = u64;
    fn index(&self, quantity: Quantity) -> &u64 {
        &self.0[quantity as usize]
    }
}

impl std::ops::IndexMut<Quantity> for Amounts {
    fn index_mut(&mut self, quantity: Quantity) -> &mut u64 {
        &mut self.0[quantity as usize]
    }
}

/// The meaning of an event: how many times it counts each quantity.
#[derive(Clone, Copy)]
pub struct Weights([u8; COUNT]);

impl Weights {
    pub const ZERO: Self = Self([0; COUNT]);

    pub fn add(&mut self, quantities: &[Quantity], times: u8) {
        for &quantity in quantities {
            self.0[quantity as usize] += times;
        }
    }

    pub fn count(&self, amounts: &Amounts) -> u64 {
        let terms = self.0.iter().zip(&amounts.0);
        terms.fold(0, |sum, (&weight, amount)| sum.wrapping_add(amount.wrapping_mul(weight.into())))
    }
}
