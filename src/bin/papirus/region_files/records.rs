//! The parts of a high-level report.

use std::fmt;

use anyhow::Result;
use indexmap::IndexMap;
use papirus::metrics::Combine;
use papirus::tables::Accuracy;
use serde::de::{self, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::saved::Origin;
use crate::words::{optional_word, word};

pub const TIME: &str = "real_time_nsec";
pub const CYCLES: &str = "cycles";
pub const CPU_TIME: &str = "perf::TASK-CLOCK";

/// Takes a report's parts in the order of the file. An error is a text with its cure.
pub trait Sink {
    fn head(&mut self, head: Head) -> Result<()>;
    fn begin_thread(&mut self, id: &str) -> Result<()>;
    /// False if the sums of the report whose head has come are enough.
    fn wants_calls(&self) -> bool {
        true
    }
    fn call(&mut self, id: &str, call: Call) -> Result<()>;
    fn end_thread(&mut self, _: Thread) -> Result<()> {
        Ok(())
    }
}

/// What precedes the threads.
#[derive(Debug, Default)]
pub struct Head {
    /// Absent from PAPI's reports.
    pub header: Option<Header>,
    pub cpu: Option<String>,
    pub events: IndexMap<String, Definition>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Deserialize)]
pub struct Header {
    pub version: u32,
    #[serde(flatten)]
    pub origin: Origin,
    pub program: Option<String>,
    /// Tells the process from a later one with its id.
    pub birth: Option<u64>,
    pub first_region_nsec: Option<u64>,
    pub cpu_nsec: Option<f64>,
    /// False if its process was killed, or still runs. Format 1 was only written at exit.
    pub complete: Option<bool>,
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
        self.header.as_ref().is_some_and(|header| header.scope == Scope::Process)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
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
    #[serde(default, deserialize_with = "word")]
    combine: Combine,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    #[default]
    Sum,
    Ratio,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Delta,
    Instant,
}

/// How an event's values combine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Nature {
    /// They add up.
    #[default]
    Count,
    /// Percentages of slots, which are weighted.
    Share,
    /// A metric that is a ratio, which is weighted by its denominator.
    Mean,
    /// A metric for each second. Those of threads add up.
    Rate,
    /// Levels at one moment, which are averaged.
    Instant,
    /// A user's ratio or rate. Nothing can be made of several.
    Ratio,
}

impl Definition {
    /// For a report that defines no events. Only other components put their name before `:::`.
    pub fn from_name(name: &str) -> Self {
        let component = name.split_once(":::").map_or("perf_event", |(component, _)| component);
        Self { component: component.to_lowercase(), ..Self::default() }
    }

    pub fn nature(&self) -> Nature {
        match self.kind {
            _ if self.component == "topdown" => Nature::Share,
            Kind::Delta if self.combine == Combine::Mean => Nature::Mean,
            Kind::Delta if self.combine == Combine::Rate => Nature::Rate,
            Kind::Delta if self.form == Form::Ratio => Nature::Ratio,
            Kind::Delta => Nature::Count,
            Kind::Instant => Nature::Instant,
        }
    }

    /// Whether it is known to hold the work of every program on its node.
    pub fn includes_other_programs(&self) -> bool {
        self.scope == Scope::Node
            || ["perf_event_uncore", "rapl", "powercap"].contains(&&*self.component)
    }

    /// Whether it counts for a whole node, so that all threads there see the same counter.
    pub fn is_node_wide(&self) -> bool {
        // PAPI's reports say only the component.
        let is_foreign =
            self.nature() == Nature::Count && !["perf_event", "metric"].contains(&&*self.component);
        is_foreign || self.scope == Scope::Node && self.nature() != Nature::Instant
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
#[derive(Debug)]
pub struct Call {
    pub name: String,
    pub parent_region_id: serde_json::Value,
    /// How many passes, if it is a sum.
    pub region_count: Option<Entry>,
    /// The time, the cycles and the events.
    pub values: IndexMap<String, Entry>,
}

/// By hand, as `flatten` would copy every value of the file once more.
impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(CallVisitor)
    }
}

struct CallVisitor;

impl<'de> Visitor<'de> for CallVisitor {
    type Value = Call;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a call of a region")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Call, A::Error> {
        let (mut name, mut parent, mut region_count, mut values) =
            (None, None, None, IndexMap::with_capacity(8));
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "name" => name = map.next_value()?,
                "parent_region_id" => parent = map.next_value()?,
                "region_count" => region_count = map.next_value()?,
                _ => _ = values.insert(key, map.next_value::<Entry>()?),
            }
        }
        values.get(TIME).and_then(Entry::amount).ok_or_else(|| de::Error::missing_field(TIME))?;
        let name = name.ok_or_else(|| de::Error::missing_field("name"))?;
        let parent_region_id =
            parent.ok_or_else(|| de::Error::missing_field("parent_region_id"))?;
        Ok(Call { name, parent_region_id, region_count, values })
    }
}

impl Call {
    /// Its parent's id, or -1.
    pub fn parent(&self) -> i64 {
        let id = &self.parent_region_id;
        id.as_i64().or_else(|| id.as_str()?.trim().parse().ok()).unwrap_or(-1)
    }

    pub fn calls(&self) -> u64 {
        self.region_count.as_ref().and_then(Entry::amount).map_or(1, |count| count.as_f64() as u64)
    }
}

/// What our reports say of a thread beside its calls.
#[derive(Debug, Default)]
pub struct Thread {
    pub tid: Option<u64>,
    /// More than 1 if ended threads were added up. It is 1 where a report does not say.
    pub threads: Option<u64>,
    pub cpu_nsec: Option<f64>,
    pub overhead: Option<Overhead>,
    pub totals: Option<Vec<Total>>,
    pub tree: Vec<Node>,
}

/// What a region with nothing in it measures.
#[derive(Debug, Deserialize)]
pub struct Overhead {
    pub real_time_nsec: f64,
    pub events: IndexMap<String, Option<f64>>,
}

/// Calls of one name that lie inside the same regions.
#[derive(Debug, Deserialize)]
pub struct Node {
    pub name: String,
    pub parent: Option<usize>,
    pub calls: u64,
    pub real_time_nsec: u64,
    pub own_nsec: u64,
    /// When the first began and the last ended, by a clock that the node's processes share.
    pub span_nsec: Option<[u64; 2]>,
}

/// Calls of one name in one thread, together.
#[derive(Debug, Deserialize)]
pub struct Total {
    pub name: String,
    pub calls: u64,
    pub real_time_nsec: u64,
    pub events: IndexMap<String, Measured>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Measured {
    #[serde(deserialize_with = "optional_amount")]
    pub value: Option<Amount>,
    pub coverage: f64,
    /// What a share is a part of, or what any other metric weighs.
    #[serde(alias = "slots")]
    pub weight: Option<f64>,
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

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        optional_amount(deserializer)?.ok_or_else(|| de::Error::custom("a number is missing"))
    }
}

fn optional_amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Amount>, D::Error> {
    Ok(Entry::deserialize(deserializer)?.amount())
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
