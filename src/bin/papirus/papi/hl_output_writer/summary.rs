//! One entry for each region name, with each event's total, least, median and most over the calls.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::ser::Serializer;

use super::derived::{self, Values};
use super::{Json, Notation, Object};
use crate::region_files::{Amount, Call, Head, Nature, Sink};

pub fn text(reports: &IndexMap<String, PathBuf>, notation: Notation) -> Result<Vec<u8>> {
    let mut summary = Summary::default();
    reports.values().try_for_each(|path| super::read(path, &mut summary))?;
    let regions = summary.regions.into_iter();
    let object: Object = regions.map(|(name, region)| (name, region.json(notation))).collect();
    let mut text = Vec::new();
    object.serialize(&mut Serializer::with_formatter(&mut text, super::formatter()))?;
    Ok(text)
}

#[derive(Default)]
struct Summary {
    regions: IndexMap<String, Region>,
    head: Head,
    /// How many ranks and threads have begun.
    current: [u64; 2],
}

#[derive(Default)]
struct Region {
    calls: u64,
    /// How many ranks and threads have called it, and the last of each that did.
    callers: [u64; 2],
    last: [u64; 2],
    events: IndexMap<String, Recorded>,
}

/// The values that one event has in a region's calls.
#[derive(Default)]
struct Recorded {
    /// Those of single calls. They are kept only for the median, which an `f64` serves.
    values: Vec<f64>,
    /// How many calls the total is of.
    calls: u64,
    least: Option<Amount>,
    most: Option<Amount>,
    total: Option<Amount>,
    adds_up: bool,
    /// Whether the region has a single call.
    is_alone: bool,
}

impl Sink for Summary {
    fn head(&mut self, head: Head) -> Result<()> {
        super::warn_of_problems(&head);
        self.head = head;
        self.current[0] += 1;
        Ok(())
    }

    fn begin_thread(&mut self, _id: &str) -> Result<()> {
        self.current[1] += 1;
        Ok(())
    }

    fn call(&mut self, _id: &str, call: Call) -> Result<()> {
        let calls = call.calls();
        let region = self.regions.entry(call.name).or_default();
        region.calls = region.calls.saturating_add(calls);
        let is_further_thread =
            region.last[0] == self.current[0] && region.last[1] != self.current[1];
        let repeats_counts = is_further_thread && self.head.counts_whole_process();
        for ((callers, last), now) in
            region.callers.iter_mut().zip(&mut region.last).zip(self.current)
        {
            *callers += u64::from(std::mem::replace(last, now) != now);
        }
        for (name, entry) in call.values {
            let event = self.head.events.get(&name);
            let recorded = region.events.entry(name).or_insert_with(|| {
                let adds_up =
                    event.is_none_or(|one| one.nature() == Nature::Count && !one.is_node_wide());
                Recorded { adds_up, ..Recorded::default() }
            });
            recorded.adds_up &= !(repeats_counts && event.is_some());
            entry.amount().into_iter().for_each(|amount| recorded.add(amount, calls));
        }
        Ok(())
    }
}

impl Region {
    fn json(mut self, notation: Notation) -> Json {
        for recorded in self.events.values_mut() {
            recorded.values.sort_unstable_by(f64::total_cmp);
            recorded.total = recorded.total.filter(|_| recorded.calls == self.calls);
            recorded.is_alone = self.calls == 1;
        }
        let whole = |count: u64| Json::Number(Some(Amount::Whole(count.into())));
        let label = if notation == Notation::Raw { "region_count" } else { "Region count" };
        let mut object = Object::from([(label.into(), whole(self.calls))]);
        if notation == Notation::Raw {
            object.extend(self.events.into_iter().map(|(name, one)| (name, one.unchanged())));
        } else {
            derived::derive(self.events, &mut object);
        }
        if let [ranks, threads @ (2..)] = self.callers {
            object.insert("Number of ranks".into(), whole(ranks));
            object.insert("Number of threads per rank".into(), whole(threads / ranks));
        }
        Json::Object(object)
    }
}

impl Recorded {
    fn add(&mut self, amount: Amount, calls: u64) {
        self.total = Some(self.total.map_or(amount, |total| total + amount));
        self.calls = self.calls.saturating_add(calls);
        if calls != 1 {
            return;
        }
        let value = amount.as_f64();
        self.values.push(value);
        self.least = self.least.filter(|least| least.as_f64() <= value).or(Some(amount));
        self.most = self.most.filter(|most| most.as_f64() >= value).or(Some(amount));
    }

    fn median(&self) -> Option<Amount> {
        let (count, upper) = (self.values.len(), *self.values.get(self.values.len() / 2)?);
        Some(match self.least {
            _ if count % 2 == 0 => Amount::Real(upper.midpoint(self.values[count / 2 - 1])),
            Some(Amount::Whole(_)) => Amount::Whole(upper as i128),
            _ => Amount::Real(upper),
        })
    }

    fn sum(&self) -> Option<f64> {
        self.total.filter(|_| self.adds_up || self.is_alone).map(Amount::as_f64)
    }
}

impl Values for Recorded {
    fn derive(&self, divisor: Option<&Self>, formula: derived::Derivation) -> Json {
        let pair = self.sum().zip(divisor.map_or(Some(1.0), Self::sum));
        derived::rounded(pair.and_then(|(one, other)| formula(one, other)))
    }

    fn elapsed(&self) -> Json {
        derived::rounded(self.most.and_then(|longest| derived::SECONDS(longest.as_f64(), 1.0)))
    }

    fn unchanged(&self) -> Json {
        if self.is_alone {
            return Json::Number(self.total);
        }
        let figures = [
            ("total", self.total),
            ("min", self.least),
            ("median", self.median()),
            ("max", self.most),
        ];
        let figures = figures.into_iter().skip(usize::from(!self.adds_up));
        Json::Object(figures.map(|(label, amount)| (label.into(), Json::Number(amount))).collect())
    }
}
