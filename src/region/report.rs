//! The report's JSON: PAPI's, with additions only where PAPI's script does not look.
//!
//! That script takes every key of a region for an event, and every value for a number. So coverage
//! stands beside the regions, and a missing value is `false`, the one other thing that it survives.

use std::io::{self, BufWriter, Write};

use serde::{Serialize, Serializer};
use serde_json::json;

use super::calls::Records;
use super::columns::Column;
use super::header::{Header, OPENING};
use super::problems::Problems;
use super::summary::{Listed, Listing, Sample, Summary, Total};
use crate::metrics::Combine;
use crate::{Value, machine};

pub struct Report<'a> {
    pub header: Header,
    pub columns: &'a [Column],
    pub problems: Problems,
    pub threads: Vec<Records>,
}

impl Report<'_> {
    /// Writes a line for each region, and holds none of them in memory.
    pub fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        let out = &mut Json(BufWriter::with_capacity(64 << 10, to));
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

    fn write_thread(&self, out: &mut Json, records: &Records) -> io::Result<()> {
        let Records { ledger, journal, .. } = records;
        let summary = Summary { ledger, columns: self.columns };
        out.put(":{\"tid\":", ledger.thread_id)?;
        out.put(",\"threads\":", ledger.threads)?;
        out.put(",\"cpu_nsec\":", ledger.cpu_nsec)?;
        if let Some((table, lap)) = &ledger.overhead {
            let Sample { nsec, readings, .. } = summary.sample(*table, lap);
            let readings = self.columns.iter().zip(&readings);
            let counts = readings.filter(|(column, one)| column.is_count() && one.coverage == 1.0);
            let counts = counts.map(|(column, one)| (&column.key, one.count()));
            out.put(",\n \"overhead\":{\"real_time_nsec\":", nsec)?;
            out.put(",\"events\":", Object(counts))?;
            out.raw("}")?;
        }

        let keys: Vec<_> = self.columns.iter().map(|one| format!(",{}:", json!(one.key))).collect();
        out.raw(",\n \"totals\":[")?;
        let mut lead = list_leads();
        summary.totals(None).try_for_each(|total| write_total(out, lead(), &keys, &total))?;

        out.raw("],\n \"tree\":[")?;
        let mut lead = list_leads();
        for node in &ledger.nodes {
            out.raw(lead())?;
            out.put("{\"name\":", ledger.names.text(node.name))?;
            out.put(",\"parent\":", node.parent)?;
            out.put(",\"calls\":", node.calls)?;
            out.put(",\"real_time_nsec\":", node.nsec)?;
            out.put(",\"own_nsec\":", node.own_nsec)?;
            out.put(",\"span_nsec\":", Some(node.span_nsec).filter(|span| span[1] != 0))?;
            out.raw("}")?;
        }

        out.raw("],\n \"regions\":{")?;
        let (listing, mut lead, mut has_partial) =
            (Listing::new(summary, journal), list_leads(), false);
        listing.visit(|call| {
            has_partial |= call.end.readings.iter().any(|reading| reading.coverage < 1.0);
            write_call(out, lead(), &keys, call)
        })?;

        out.raw("},\n \"coverage\":{")?;
        if has_partial {
            self.write_coverage(out, &listing)?;
        }
        out.raw("}}")
    }

    fn write_coverage(&self, out: &mut Json, listing: &Listing) -> io::Result<()> {
        let mut lead = list_leads();
        listing.visit(|call| {
            let readings = self.columns.iter().zip(&call.end.readings);
            let partial = readings.filter(|(_, one)| one.coverage < 1.0);
            if partial.clone().next().is_some() {
                out.quoted(lead(), call.id)?;
                out.put(":", Object(partial.map(|(column, one)| (&column.key, one.coverage))))?;
            }
            Ok(())
        })
    }
}

/// Gives the text that goes before each item of a list.
fn list_leads() -> impl FnMut() -> &'static str {
    let mut lead = "\n  ";
    move || std::mem::replace(&mut lead, ",\n  ")
}

/// Each of `keys` is a column's, between a comma and a colon.
fn write_total(out: &mut Json, lead: &str, keys: &[String], total: &Total) -> io::Result<()> {
    out.raw(lead)?;
    out.put("{\"name\":", &*total.name)?;
    out.put(",\"calls\":", total.calls)?;
    out.put(",\"cycles\":", total.cycles)?;
    out.put(",\"real_time_nsec\":", total.real_time_nsec)?;
    out.raw(",\"events\":{")?;
    for (at, reading) in total.readings.iter().enumerate() {
        out.raw(if at == 0 { &keys[at][1..] } else { &keys[at] })?;
        match reading.value {
            Some(Value::Count(count)) => out.put("{\"value\":", count)?,
            value => out.put("{\"value\":", value.map(Value::as_f64))?,
        }
        out.put(",\"coverage\":", reading.coverage)?;
        match (total.slots[at], reading.weight) {
            (Some(slots), _) => out.put(",\"slots\":", slots)?,
            (None, Some(weight)) => out.put(",\"weight\":", weight)?,
            (None, None) => (),
        }
        out.raw("}")?;
    }
    out.raw("}}")
}

fn write_call(out: &mut Json, lead: &str, keys: &[String], call: &Listed) -> io::Result<()> {
    let Listed { end, reads, .. } = call;
    out.quoted(lead, call.id)?;
    out.put(":{\"name\":", call.name)?;
    out.quoted(",\"parent_region_id\":", call.parent.map_or(-1, |id| id as i64))?;
    if call.calls > 1 {
        // PAPI's script takes this in place of the 1 that it counts for each item.
        out.quoted(",\"region_count\":", call.calls)?;
    }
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
    field(",\"cycles\":", &|sample| Some(Value::Count(sample.cycles as i64)))?;
    field(",\"real_time_nsec\":", &|sample| Some(Value::Count(sample.nsec as i64)))?;
    for (at, key) in keys.iter().enumerate() {
        field(key, &|sample| sample.readings[at].value)?;
    }
    out.raw("}")
}

fn definition(Column { event, is_instant, .. }: &Column) -> impl Serialize {
    let fields = [
        ("component", event.component().name()),
        ("type", if *is_instant { "instant" } else { "delta" }),
        ("accuracy", event.accuracy().map_or("unknown", |known| known.name())),
        ("units", event.units()),
    ];
    let scope = event.is_node_wide().then_some(("scope", "node"));
    let form = (!event.adds_up()).then_some(("form", "ratio"));
    let combine = (event.combine() != Combine::Sum).then(|| ("combine", json!(event.combine())));
    let fields = fields.into_iter().chain(scope).chain(form);
    Object(fields.map(|(key, word)| (key, json!(word))).chain(combine))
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
