//! The figures of a result, in the one form in which ranks are added up and runs compared.

use papirus::metrics::Combine;
use papirus::tables::Accuracy;
use serde::{Deserialize, Serialize};

/// Which way a change is for the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    Lower,
    Higher,
}

impl Better {
    /// A count is a cost, unless it is of what the scheduler does. A ratio may be either.
    pub fn for_event(name: &str, combine: Combine) -> Option<Self> {
        let name = name.to_lowercase();
        let name =
            name.strip_prefix("perf::").unwrap_or(&name).split(':').next().unwrap_or_default();
        let is_scheduling =
            name == "cs" || name.ends_with("switches") || name.ends_with("migrations");
        (combine == Combine::Sum && !is_scheduling).then_some(Self::Lower)
    }
}

/// One figure of a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Quantity {
    /// It is unique in its result, and the same in others of the kind.
    pub name: String,
    pub unit: String,
    /// The mean of the runs.
    pub value: Option<f64>,
    /// Their sample standard deviation.
    pub deviation: Option<f64>,
    /// The part of the time, from 0 to 1, in which it was counted; `None` if it takes no counter.
    pub coverage: Option<f64>,
    pub accuracy: Option<Accuracy>,
    /// How the values of ranks make one.
    pub combine: Combine,
    pub weight: Option<f64>,
    /// Whether it counts for a whole node, so that all ranks there have the same.
    pub is_node_wide: bool,
    /// Whether it also has a rank's own counts, and so means nothing where ranks share a node.
    pub mixes_scopes: bool,
    /// `None` if a change is neither good nor bad in itself.
    pub better: Option<Better>,
    /// Whether it is left out of timelines and tables of threads, which have little room.
    pub is_detail: bool,
    /// Whether `diff` leaves it out, if it is so on both sides.
    #[serde(skip)]
    pub is_minor: bool,
    /// For a figure from samples, the half width of its 95% interval within one run.
    #[serde(skip)]
    pub sampling_error: Option<f64>,
}

impl Quantity {
    pub fn new(name: impl Into<String>, unit: &str, value: Option<f64>, combine: Combine) -> Self {
        Self { name: name.into(), unit: unit.into(), value, combine, ..Self::default() }
    }
}

/// A quantity's value in each run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeated {
    pub name: String,
    pub values: Vec<Option<f64>>,
}

/// The main quantities of a result for each interval or each thread.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Breakdown {
    pub columns: Vec<Heading>,
    pub rows: Vec<Part>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heading {
    pub name: String,
    pub unit: String,
}

/// An interval or a thread.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Part {
    /// When the interval ended, since the start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<Thread>,
    /// One for each column.
    pub values: Vec<Option<f64>>,
    /// The lowest of those values'.
    pub coverage: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    /// The kernel's id.
    pub id: u32,
    pub name: String,
}

impl Breakdown {
    /// Adds a row. The first one decides the columns.
    pub fn push(&mut self, part: Part, mut quantities: Vec<Quantity>) {
        quantities.retain(|one| !one.is_detail);
        if self.columns.is_empty() {
            let heading =
                |one: &Quantity| Heading { name: one.name.clone(), unit: one.unit.clone() };
            self.columns = quantities.iter().map(heading).collect();
        }
        let value = |column: &Heading| quantities.iter().find(|one| one.name == column.name)?.value;
        let measured = quantities.iter().filter(|one| one.value.is_some());
        let coverage = measured.filter_map(|one| one.coverage).fold(1.0, f64::min);
        self.rows.push(Part { values: self.columns.iter().map(value).collect(), coverage, ..part });
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}
