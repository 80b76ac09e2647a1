//! The parts of a high-level report.

use std::fmt;

use anyhow::Result;
use indexmap::IndexMap;
use papirus::tables::Accuracy;
use serde::de::{self, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::words::{optional_word, word};

pub const TIME: &str = "real_time_nsec";
pub const CYCLES: &str = "cycles";
pub const CPU_TIME: &str = "perf::TASK-CLOCK";

/// Takes a report's parts in the order of the file. An error is a text with its cure.
pub trait Sink {
    fn head(&mut self, head: Head) -> Result<()>;
    fn begin_thread(&mut self, id: &str) -> Result<()>;
    /// The thread's sums, which only our reports have. Says whether its calls are still wanted.
    fn totals(&mut self, _totals: Vec<Total>) -> Result<bool> {
        Ok(true)
    }
    fn call(&mut self, id: &str, call: Call) -> Result<()>;
    fn end_thread(&mut self) -> Result<()>;
}

/// What precedes the threads.
#[derive(Debug, Default)]
pub struct Head {
    /// Absent from PAPI's reports.
    pub origin: Option<Origin>,
    pub cpu: Option<String>,
    pub events: IndexMap<String, Definition>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Deserialize)]
pub struct Origin {
    pub version: u32,
    pub rank: Option<u64>,
    pub ranks: Option<u64>,
    pub job: Option<String>,
    /// False if its process was killed, or still runs. Format 1 was only written at exit.
    pub complete: Option<bool>,
    /// Tells machines apart.
    pub node: Option<String>,
    #[serde(default, deserialize_with = "word")]
    scope: Scope,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scope {
    #[default]
    Thread,
    Process,
    Node,
}

impl Head {
    /// Whether each thread's regions counted the work of all threads of the process.
    pub fn counts_whole_process(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.scope == Scope::Process)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Definition {
    #[serde(deserialize_with = "word")]
    pub component: String,
    #[serde(rename = "type", deserialize_with = "word")]
    kind: Kind,
    #[serde(default, deserialize_with = "optional_word")]
    pub accuracy: Option<Accuracy>,
    #[serde(default)]
    pub units: String,
    /// The component does not tell this for a user's event.
    #[serde(default, deserialize_with = "word")]
    scope: Scope,
    #[serde(default, deserialize_with = "word")]
    form: Form,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    #[default]
    Sum,
    Ratio,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Delta,
    Instant,
}

/// How an event's values combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Nature {
    /// They add up.
    Count,
    /// Percentages of slots, which are weighted.
    Share,
    /// Levels at one moment, which are averaged.
    Instant,
    /// A user's ratio or rate. Nothing can be made of several.
    Ratio,
}

impl Definition {
    /// For a report that defines no events. Only other components put their name before `:::`.
    pub fn from_name(name: &str) -> Self {
        let component = name.split_once(":::").map_or("perf_event", |(component, _)| component);
        let (component, units) = (component.to_lowercase(), String::new());
        let (kind, scope, form) = (Kind::Delta, Scope::Thread, Form::Sum);
        Self { component, kind, accuracy: None, units, scope, form }
    }

    pub fn nature(&self) -> Nature {
        match self.kind {
            _ if self.component == "topdown" => Nature::Share,
            Kind::Delta if self.form == Form::Ratio => Nature::Ratio,
            Kind::Delta => Nature::Count,
            Kind::Instant => Nature::Instant,
        }
    }

    /// Whether it counts for a whole node, so that all threads there see the same counter.
    pub fn is_node_wide(&self) -> bool {
        self.nature() == Nature::Count
            && (self.scope == Scope::Node || self.component != "perf_event")
    }
}

/// Something that went wrong while the program ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    #[serde(deserialize_with = "word")]
    pub kind: String,
    pub item: String,
    pub cause: String,
    pub times: u64,
}

impl Problem {
    /// The cause, and what it concerns unless that says so.
    pub fn text(&self) -> String {
        let Self { item, cause, .. } = self;
        if cause.contains(item) { cause.clone() } else { format!("{item}: {cause}") }
    }
}

/// One pass through a region, or the sum of several.
#[derive(Debug, Deserialize)]
pub struct Call {
    pub name: String,
    pub parent_region_id: serde_json::Value,
    /// How many passes, if it is a sum.
    pub region_count: Option<Entry>,
    /// The time, the cycles and the events.
    #[serde(flatten)]
    pub values: IndexMap<String, Entry>,
}

impl Call {
    pub fn calls(&self) -> u64 {
        self.region_count.as_ref().and_then(Entry::amount).map_or(1, |count| count.as_f64() as u64)
    }
}

/// Calls of one name in one thread, together.
#[derive(Debug, Deserialize)]
pub struct Total {
    pub name: String,
    pub calls: u64,
    pub real_time_nsec: u64,
    pub events: IndexMap<String, Measured>,
}

#[derive(Debug, Deserialize)]
pub struct Measured {
    pub value: Entry,
    pub coverage: f64,
    /// What a share is a part of.
    pub slots: Option<f64>,
}

/// A count stays exact, however large.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Amount {
    Whole(i128),
    Real(f64),
}

impl Amount {
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

impl std::ops::Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Whole(one), Self::Whole(other)) => Self::Whole(one + other),
            _ => Self::Real(self.as_f64() + other.as_f64()),
        }
    }
}

/// An event's value in a call.
#[derive(Clone, Debug)]
pub enum Entry {
    Missing,
    One(Amount),
    /// `region_value`, and what each `PAPI_hl_read` saw on the way.
    Reads(Vec<(String, Entry)>),
}

impl Entry {
    /// The value over the whole call.
    pub fn amount(&self) -> Option<Amount> {
        match self {
            Self::Missing => None,
            Self::One(amount) => Some(*amount),
            Self::Reads(reads) => reads.iter().find(|read| read.0 == "region_value")?.1.amount(),
        }
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event's value")
    }

    fn visit_unit<E>(self) -> Result<Entry, E> {
        Ok(Entry::Missing)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Entry, E> {
        if value {
            Err(E::invalid_value(Unexpected::Bool(value), &self))
        } else {
            Ok(Entry::Missing)
        }
    }

    fn visit_i64<E>(self, value: i64) -> Result<Entry, E> {
        Ok(Entry::One(Amount::Whole(value.into())))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Entry, E> {
        Ok(Entry::One(Amount::Whole(value.into())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Entry, E> {
        Ok(Entry::One(Amount::Real(value)))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Entry, E> {
        let count = text.trim().parse();
        self.visit_i64(count.map_err(|_| E::custom(format!("\"{text:.40}\" is not a count")))?)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entry, A::Error> {
        let reads = std::iter::from_fn(|| map.next_entry().transpose());
        reads.collect::<Result<_, _>>().map(Entry::Reads)
    }
}
