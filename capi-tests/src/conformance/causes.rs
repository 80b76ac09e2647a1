//! Why some tests do not pass, from conformance.toml, and the rule that the others must.

use serde::Deserialize;

use super::Verdict;

/// Where tests run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// A real kernel that offers no hardware counters.
    NoPmu,
    /// A real kernel that offers them.
    Hardware,
    /// The PMU model.
    Model,
    /// The emulated Arm guest.
    ArmGuest,
    /// The emulated x86 guest.
    X86Guest,
}

/// The recorded causes.
#[derive(Deserialize)]
pub struct Causes {
    need_exact_time: String,
    cause: Vec<Cause>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cause {
    why: String,
    /// Empty for everywhere.
    #[serde(default)]
    on: Vec<Place>,
    verdicts: Vec<Verdict>,
    tests: String,
}

impl Causes {
    /// Reads capi-tests/conformance.toml.
    pub fn load() -> Self {
        let text = std::fs::read_to_string(crate::root().join("capi-tests/conformance.toml"));
        toml::from_str(&text.unwrap()).unwrap_or_else(|error| panic!("conformance.toml: {error}"))
    }

    /// Whether a test compares runs of a loop, and so would fail by chance on the model.
    pub fn needs_exact_time(&self, test: &str) -> bool {
        self.need_exact_time.split_whitespace().any(|listed| listed == test)
    }

    /// Every test that the file names.
    pub fn tests(&self) -> impl Iterator<Item = &str> {
        let lists = self.cause.iter().map(|cause| &cause.tests).chain([&self.need_exact_time]);
        lists.flat_map(|list| list.split_whitespace())
    }

    /// Why `ours` is acceptable, given the verdicts with real PAPI in the same place; or why not.
    pub fn judge(
        &self,
        test: &str,
        place: Place,
        ours: Verdict,
        peers: &[Verdict],
    ) -> Result<&str, &'static str> {
        if ours == Verdict::Pass {
            return Ok("");
        }
        if peers.contains(&Verdict::Pass) {
            return Err("it passes with PAPI");
        }
        let explains = |cause: &&Cause| {
            (cause.on.is_empty() || cause.on.contains(&place))
                && cause.verdicts.contains(&ours)
                && cause.tests.split_whitespace().any(|listed| listed == test)
        };
        let cause = self.cause.iter().find(explains);
        cause.map(|cause| cause.why.as_str()).ok_or("conformance.toml records no cause")
    }
}
