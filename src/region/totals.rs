//! What each region comes to so far over all the threads of a process, for `papirus_hl_totals`.

use std::collections::BTreeMap;

use serde_json::json;

use super::columns::Column;
use super::report::Report;
use super::summary::{Summary, Total};
use crate::metrics::{Combine, Combined, Missing};
use crate::{Reading, Value};

/// An object with a member for each name that has an ended call.
pub fn as_json(report: &Report, is_whole_process: bool) -> serde_json::Value {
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
