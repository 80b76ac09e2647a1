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
}

/// The recorded causes.
#[derive(Deserialize)]
pub struct Causes {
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

    /// Every test that has a cause.
    pub fn tests(&self) -> impl Iterator<Item = &str> {
        self.cause.iter().flat_map(|cause| cause.tests.split_whitespace())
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
