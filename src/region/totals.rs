//! What regions come to so far, for the C calls that ask.

use std::collections::BTreeMap;

use serde_json::json;

use super::columns::Column;
use super::process::{self, Process};
use super::report::Report;
use super::summary::{Summary, Total};
use crate::metrics::{Combine, Combined, Missing};
use crate::{Error, ErrorKind, Event, Reading, Result, Value};

/// What the calling thread's ended calls of `name` have together under `key`: an event, or one of the
/// columns that every report has.
pub fn of_thread(name: &str, key: &str) -> Result<f64> {
    let found =
        process::existing_recorder().map(|one| (one.totals(Some(name)), one.shared.columns()));
    let Some((totals, columns)) = found.filter(|(totals, _)| !totals.is_empty()) else {
        let text = format!("no call of region {name:?} has ended on this thread");
        return Err(Error::new(ErrorKind::Invalid, text));
    };
    let added = |field: fn(&Total) -> u64| Ok(totals.iter().map(field).sum::<u64>() as f64);
    let at = match key.trim() {
        "region_count" => return added(|total| total.calls),
        "real_time_nsec" => return added(|total| total.real_time_nsec),
        "cycles" => return added(|total| total.cycles),
        key => find_column(columns, key),
    };
    let Some(at) = at else {
        let text = format!("regions do not count {key:?}; add it to PAPI_EVENTS");
        return Err(Error::new(ErrorKind::UnknownEvent, text));
    };
    let sum: Option<f64> =
        totals.iter().map(|total| Some(total.readings[at].value?.as_f64())).sum();
    sum.filter(|_| totals.len() == 1 || columns[at].is_count()).ok_or_else(|| {
        Error::new(ErrorKind::Lost, format!("{key} was not counted in all of the region's calls"))
    })
}

/// `key` is as in the report, another name of the event, or `#1` for the first.
fn find_column(columns: &[Column], key: &str) -> Option<usize> {
    if let Some(nth) = key.strip_prefix('#') {
        return nth.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < columns.len());
    }
    columns.iter().position(|column| column.key == key).or_else(|| {
        let event = Event::named(key).ok()?;
        columns.iter().position(|column| column.event == event)
    })
}

/// Each region's figures over all threads, as JSON; `null` if regions have not been used.
pub fn of_process() -> Result<String> {
    let Some(process) = Process::existing() else { return Ok("null".into()) };
    process::aside(|| {
        process.shared.require_unfinished()?;
        let totals =
            process.report_so_far().map(|report| as_json(&report, process.shared.is_whole));
        Ok(totals.map_or("{}".into(), |totals| totals.to_string()))
    })
}

/// An object with a member for each name that has an ended call.
fn as_json(report: &Report, is_whole_process: bool) -> serde_json::Value {
    let mut by_name = BTreeMap::<_, (u64, Vec<Total>)>::new();
    for records in &report.threads {
        let summary = Summary { ledger: &records.ledger, columns: report.columns };
        let totals: Vec<_> = summary.totals(None).collect();
        for of_name in totals.chunk_by(|one, other| one.name == other.name) {
            let (threads, all) = by_name.entry(of_name[0].name.to_string()).or_default();
            *threads += records.ledger.threads;
            all.extend_from_slice(of_name);
        }
    }
    let region = |(name, (threads, totals)): (String, (u64, Vec<Total>))| {
        let events = report.columns.iter().enumerate().map(|(at, column)| {
            // Threads that read one counter have each counted all of it, and a rate would need to
            // know which of them ran side by side.
            let is_shared = is_whole_process || column.event.is_node_wide();
            let is_known = threads == 1 || !is_shared && column.event.combine() != Combine::Rate;
            event(column, at, if is_known { &totals } else { &[] })
        });
        let sum = |field: fn(&Total) -> u64| totals.iter().map(field).sum::<u64>();
        let figures = json!({
            "calls": sum(|total| total.calls),
            "threads": threads,
            "real_time_nsec": sum(|total| total.real_time_nsec),
            "events": events.collect::<Vec<_>>(),
        });
        (name, figures)
    };
    by_name.into_iter().map(region).collect()
}

const NOT_COMBINED: &str =
    "The values of its threads cannot be added up. `papirus report` tells more.";

fn event(column: &Column, at: usize, totals: &[Total]) -> serde_json::Value {
    let readings = || totals.iter().map(|total| &total.readings[at]);
    let rule = if column.is_instant { Combine::Never } else { column.event.combine() };
    let combined = |one: &Reading| Combined::of(rule, one.value.map(Value::as_f64), one.weight);
    let exact =
        |one: &Reading| if let Some(Value::Count(count)) = one.value { Some(count) } else { None };
    let value = match (readings().map(exact).sum::<Option<i64>>(), totals) {
        (_, []) => None,
        (Some(count), _) if rule == Combine::Sum || totals.len() == 1 => Some(json!(count)),
        (_, [only]) => only.readings[at].value.map(|value| json!(value.as_f64())),
        _ => readings()
            .map(combined)
            .reduce(Combined::then)
            .and_then(Combined::value)
            .map(Into::into),
    };
    let scale = column.event.scale();
    let value = match scale {
        Some(scale) => value.and_then(|value| Some(json!(scale.factor * value.as_f64()?))),
        None => value,
    };
    let why_missing = readings().find_map(|one| one.missing).map_or(NOT_COMBINED, Missing::text);
    let time = |total: &Total| total.real_time_nsec.max(1) as f64;
    let covered: f64 = totals.iter().map(|total| time(total) * total.readings[at].coverage).sum();
    let coverage = value.as_ref().map_or(0.0, |_| covered / totals.iter().map(time).sum::<f64>());
    json!({
        "name": column.key,
        "value": value,
        "unit": scale.map_or(column.event.units(), |scale| &scale.unit),
        "coverage": coverage,
        "accuracy": column.event.accuracy().map_or("unknown", |known| known.at(coverage).name()),
        "note": if value.is_some() { column.event.note() } else { why_missing },
    })
}
