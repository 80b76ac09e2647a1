//! The twelve shares of top-down analysis.

use strum::{EnumString, IntoStaticStr, VariantArray};

/// A share of a core's issue slots. The order is that of PAPI's `topdown` component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
// These make `name`, its reverse and `ALL`.
#[derive(EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Share {
    /// Useful work.
    Retiring,
    /// Work thrown away, and the recovery from it.
    BadSpeculation,
    /// The front end had nothing to issue.
    FrontendBound,
    /// The back end could take nothing.
    BackendBound,
    /// Retiring: instructions of several operations, or from microcode.
    HeavyOperations,
    /// Bad speculation: mispredicted branches.
    BranchMispredicts,
    /// Front end: nothing at all was delivered.
    FetchLatency,
    /// Back end: waiting for loads and stores.
    MemoryBound,
    /// Retiring: instructions of one operation.
    LightOperations,
    /// Bad speculation: other flushes of the pipeline.
    MachineClears,
    /// Front end: too little was delivered.
    FetchBandwidth,
    /// Back end: waiting for execution units or results.
    CoreBound,
}

impl Share {
    /// Level 1, then the first part of each, then the rest of each. `share as usize` indexes it.
    pub const ALL: [Self; 12] = *Self::VARIANTS.as_array().unwrap();

    /// Its name in data files and results, such as `frontend_bound`.
    pub const fn name(self) -> &'static str {
        self.into_str()
    }

    /// The level-1 share that this is a part of; `None` at level 1.
    pub fn parent(self) -> Option<Self> {
        (self > Self::BackendBound).then(|| Self::ALL[self as usize % 4])
    }
}
