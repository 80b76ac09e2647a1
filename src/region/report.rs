//! The report's JSON: PAPI's, with additions only where PAPI's script does not look.
//!
//! That script takes every key of a region for an event, and every value for a number. So coverage
//! stands beside the regions, and a missing value is `false`, the one other thing that it survives.

use std::ffi::c_int;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use super::columns::Column;
use super::journal::{Entry, Journal, Moment};
use super::launch::Launch;
use super::problems::Problems;
use super::summary::{Summary, Total};
use crate::{Reading, Value, machine};

const FORMAT_VERSION: u32 = 1;
const OPENING: &str = r#"{"papirus":"#;

/// The report's first line.
#[derive(Debug, Serialize, Deserialize)]
pub struct Header {
    format: String,
    version: u32,
    #[serde(flatten)]
    pub launch: Launch,
    scope: String,
    /// The same in all reports of one machine, also from within containers.
    node: Option<String>,
}

impl Header {
    pub fn new(launch: Launch, is_whole_process: bool) -> Self {
        let scope = if is_whole_process { "process" } else { "thread" }.into();
        let node = machine::boot_id().ok().flatten();
        Self { format: "papirus-regions".into(), version: FORMAT_VERSION, launch, scope, node }
    }

    /// `None` unless this is a report as we write it.
    pub fn read(report: impl Read) -> Option<Self> {
        let line = BufReader::new(report.take(64 << 10)).lines().next()?.ok()?;
        serde_json::from_str(line.strip_prefix(OPENING)?.strip_suffix(',')?).ok()
    }
}

pub struct Thread {
    pub id: c_int,
    pub journal: Journal,
    pub summary: Summary,
}

pub struct Report<'a> {
    pub header: Header,
    pub columns: &'a [Column],
    pub problems: &'a Problems,
    pub threads: &'a [Thread],
}

impl Report<'_> {
    /// Writes a line for each region, and holds none of them in memory.
    pub fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        let out = &mut Json(BufWriter::with_capacity(256 << 10, to));
        // Without /proc the counts are still worth keeping.
        let processor = machine::processor().cloned().unwrap_or_default();
        let definitions = self.columns.iter().map(|column| (&column.key, definition(column)));
        out.put(OPENING, &self.header)?;
        out.put(",\n\"papi_version\":", crate::papi_codes::RELEASE)?;
        out.put(",\n\"cpu_info\":", &processor.name)?;
        out.put(",\n\"max_cpu_rate_mhz\":", processor.max_mhz.to_string())?;
        out.put(",\n\"min_cpu_rate_mhz\":", processor.min_mhz.to_string())?;
        out.put(",\n\"event_definitions\":", Object(definitions))?;
        out.put(",\n\"problems\":", self.problems.all())?;
        out.raw(",\n\"threads\":{")?;
        for (index, thread) in self.threads.iter().enumerate() {
            out.quoted(if index == 0 { "\n" } else { ",\n" }, index)?;
            self.write_thread(out, thread)?;
        }
        out.raw("}}\n")?;
        out.0.flush()
    }

    fn write_thread(&self, out: &mut Json, thread: &Thread) -> io::Result<()> {
        out.put(":{\"tid\":", thread.id)?;
        out.raw(",\n \"totals\":[")?;
        let journal = &thread.journal;
        for (index, total) in thread.summary.totals(journal, self.columns).enumerate() {
            self.write_total(out, if index == 0 { "\n  " } else { ",\n  " }, &total)?;
        }
        let mut order: Vec<_> = journal.entries().map(|(at, entry)| (entry.id, at)).collect();
        order.sort_unstable();

        out.raw("],\n \"regions\":{")?;
        let keys: Vec<_> = self.columns.iter().map(|one| format!(",{}:", json!(one.key))).collect();
        self.each_call(thread, &order, |lead, end, reads| {
            write_call(out, lead, &journal.names[end.0.name as usize], &keys, end, reads)
        })?;

        out.raw("},\n \"coverage\":{")?;
        let mut lead = "\n  ";
        let order = if thread.summary.has_partial { &order[..] } else { &[] };
        self.each_call(thread, order, |_, (entry, readings), _| {
            let partial = self.columns.iter().zip(readings).filter(|(_, one)| one.coverage < 1.0);
            if partial.clone().next().is_some() {
                out.quoted(std::mem::replace(&mut lead, ",\n  "), entry.id)?;
                out.put(":", Object(partial.map(|(column, one)| (&column.key, one.coverage))))?;
            }
            Ok(())
        })?;
        out.raw("}}")
    }

    fn write_total(&self, out: &mut Json, lead: &str, total: &Total) -> io::Result<()> {
        let event = |(reading, slots): (&Reading, &Option<u64>)| {
            let value = reading.value.map(|value| match value {
                Value::Count(count) => json!(count),
                Value::Percent(real) | Value::Real(real) => json!(real),
            });
            let fields = [("value", json!(value)), ("coverage", json!(reading.coverage))];
            Object(fields.into_iter().chain(slots.map(|slots| ("slots", json!(slots)))))
        };
        let keys = self.columns.iter().map(|column| &column.key);
        out.raw(lead)?;
        out.put("{\"name\":", &*total.name)?;
        out.put(",\"calls\":", total.calls)?;
        out.put(",\"cycles\":", total.cycles)?;
        out.put(",\"real_time_nsec\":", total.real_time_nsec)?;
        let events = total.readings.iter().zip(&total.slots).map(event);
        out.put(",\"events\":", Object(keys.zip(events)))?;
        out.raw("}")
    }

    /// Visits the end and the reads of each ended call, with the text that goes before it in a list.
    fn each_call(
        &self,
        thread: &Thread,
        order: &[(u64, usize)],
        mut visit: impl FnMut(&str, &Sample, &[Sample]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut filler = thread.summary.filler(&thread.journal, self.columns);
        let (mut lead, mut samples) = ("\n  ", Vec::new());
        for call in order.chunk_by(|one, other| one.0 == other.0) {
            samples.clear();
            for (entry, _) in call.iter().filter_map(|&(_, at)| thread.journal.entry(at)) {
                let readings = filler.readings(&entry);
                samples.push((entry, readings));
            }
            if let Some((end, reads)) = samples.split_last()
                && end.0.moment == Moment::End
            {
                visit(std::mem::replace(&mut lead, ",\n  "), end, reads)?;
            }
        }
        Ok(())
    }
}

type Sample = (Entry<'static>, Vec<Reading>);

fn write_call(
    out: &mut Json,
    lead: &str,
    name: &str,
    keys: &[String],
    end: &Sample,
    reads: &[Sample],
) -> io::Result<()> {
    out.quoted(lead, end.0.id)?;
    out.put(":{\"name\":", name)?;
    out.quoted(",\"parent_region_id\":", end.0.parent.map_or(-1, |id| id as i64))?;
    let mut field = |key: &str, value: &dyn Fn(&Sample) -> Option<Value>| {
        if reads.is_empty() {
            return out.value(key, value(end));
        }
        out.raw(key)?;
        out.value("{\"region_value\":", value(end))?;
        for (number, read) in (1..).zip(reads) {
            out.put(",\"read_", number)?;
            out.value("\":", value(read))?;
        }
        out.raw("}")
    };
    field(",\"cycles\":", &|(entry, _)| Some(Value::Count(entry.cycles as i64)))?;
    field(",\"real_time_nsec\":", &|(entry, _)| Some(Value::Count(entry.nsec as i64)))?;
    for (at, key) in keys.iter().enumerate() {
        field(key, &|(_, readings)| readings[at].value)?;
    }
    out.raw("}")
}

fn definition(column: &Column) -> impl Serialize {
    let fields = [
        ("component", column.event.component().name()),
        ("type", if column.is_instant { "instant" } else { "delta" }),
        ("accuracy", column.event.accuracy().map_or("unknown", |known| known.name())),
        ("units", column.event.units()),
    ];
    let scope = column.event.is_node_wide().then_some(("scope", "node"));
    let form = (!column.event.adds_up()).then_some(("form", "ratio"));
    Object(fields.into_iter().chain(scope).chain(form))
}

/// Pairs as an object, in their own order.
struct Object<I>(I);

impl<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// Each method writes some JSON of ours as it is, and then a value.
struct Json<'a>(BufWriter<&'a mut dyn Write>);

impl Json<'_> {
    fn raw(&mut self, json: &str) -> io::Result<()> {
        self.0.write_all(json.as_bytes())
    }

    fn put(&mut self, json: &str, value: impl Serialize) -> io::Result<()> {
        self.raw(json)?;
        Ok(serde_json::to_writer(&mut self.0, &value)?)
    }

    /// PAPI writes its integers as strings.
    fn quoted(&mut self, json: &str, integer: impl Serialize) -> io::Result<()> {
        self.raw(json)?;
        self.put("\"", integer)?;
        self.raw("\"")
    }

    fn value(&mut self, json: &str, value: Option<Value>) -> io::Result<()> {
        match value {
            Some(Value::Count(count)) => self.quoted(json, count),
            Some(Value::Percent(real) | Value::Real(real)) => self.put(json, real),
            _ => self.put(json, false),
        }
    }
}
