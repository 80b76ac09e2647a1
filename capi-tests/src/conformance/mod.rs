//! PAPI's own tests, from Debian's papi-examples: building them, reading their results, and the
//! known causes of those that do not pass. Running them is up to the caller.

mod causes;
mod suite;
mod verdict;

pub use causes::{Causes, Place};
pub use suite::{Suite, Toolchain};
pub use verdict::Verdict;

/// The argument that each test is run with.
pub const ARGUMENT: &str = "TESTS_QUIET";
