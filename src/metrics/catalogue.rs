//! Every metric by name, whatever the CPU.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::file::{self, Entry};
use crate::sync::lazy::remembered;
use crate::tables::Share;

/// Of two entries for one name and CPU, the later holds.
const FILES: [&str; 5] = [
    include_str!("../../data/metrics/common.metrics"),
    include_str!("../../data/metrics/topdown.metrics"),
    include_str!("../../data/metrics/intel.metrics"),
    include_str!("../../data/metrics/amd.metrics"),
    include_str!("../../data/metrics/arm.metrics"),
];

/// A value that is computed from counts. It has the same name and meaning on every CPU that gives it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metric {
    /// Such as `ipc` or `memory_bound`.
    pub name: &'static str,
    /// What it tells.
    pub about: &'static str,
    /// Such as `GB/s` or `% of cycles`; empty for a plain number.
    pub unit: &'static str,
    /// The groups that it is in.
    pub groups: Vec<&'static str>,
    /// The node of the top-down tree that it is a part of.
    pub parent: Option<&'static str>,
    /// Its level in that tree, from 1; 0 if it is no node.
    pub level: usize,
    /// Above this value, a node deserves a look if its parent does.
    pub threshold: Option<f64>,
    /// What to try if it is the bottleneck; may be empty.
    pub advice: &'static str,
    /// Whether it is counted all the time where it fits, while other events take turns.
    pub is_whole: bool,
    /// The formula of its weight, where that is not its denominator.
    pub(super) weight: Option<&'static str>,
    /// Whether the user's file says anything of it.
    pub(super) is_users: bool,
}

/// The entries of some files.
#[derive(Clone, Debug, Default)]
pub(super) struct Catalogue {
    pub metrics: Vec<Metric>,
    /// The entries of each name, in the order of the files.
    pub entries: FxHashMap<&'static str, Vec<&'static Entry<'static>>>,
}

impl Catalogue {
    /// The one that comes with the library.
    pub fn built_in() -> &'static Self {
        static BUILT_IN: OnceLock<Catalogue> = OnceLock::new();
        remembered(&BUILT_IN, || {
            let mut catalogue = Self::default();
            for text in FILES {
                let added = file::parse(text).and_then(|entries| catalogue.add(entries.leak()));
                added.expect("a test reads the same files");
            }
            catalogue
        })
    }

    pub fn metric(&self, name: &str) -> Option<&Metric> {
        self.metrics.iter().find(|metric| metric.name.eq_ignore_ascii_case(name))
    }

    pub fn add(&mut self, entries: &'static [Entry<'static>]) -> Result<(), (usize, String)> {
        for entry in entries {
            self.entries.entry(&entry.name).or_default().push(entry);
            if !entry.is_helper {
                self.describe(entry).map_err(|cause| (entry.ways[0].line, cause))?;
            }
        }
        Ok(())
    }

    /// Adds what `entry` says of its metric to what earlier ones said.
    fn describe(&mut self, entry: &'static Entry<'static>) -> Result<(), String> {
        let parent = entry.fact("parent").map(|name| {
            let parent = self.metric(name).filter(|parent| parent.level > 0);
            let place = parent.map(|parent| (parent.name, parent.level));
            place.ok_or(format!("its parent {name:.80} must be a top-down node defined before it"))
        });
        let parent = parent.transpose()?;
        let known = self.metrics.iter().position(|metric| metric.name == entry.name);
        let place = known.unwrap_or(self.metrics.len());
        if known.is_none() {
            self.metrics.push(Metric { name: &entry.name, ..Metric::default() });
        } else if parent.is_some() {
            return Err("only a new name can be given a parent".into());
        }
        let metric = &mut self.metrics[place];
        let fact = |key, earlier| entry.fact(key).unwrap_or(earlier);
        (metric.about, metric.unit) = (fact("about", metric.about), fact("unit", metric.unit));
        metric.advice = fact("advice", metric.advice);
        metric.is_users = entry.is_users;
        metric.weight = entry.fact("weight").or(metric.weight);
        metric.threshold = fact("threshold", "").parse().ok().or(metric.threshold);
        metric.is_whole =
            entry.fact("whole").map_or(metric.is_whole, |word| word.eq_ignore_ascii_case("yes"));
        metric.groups.extend(fact("group", "").split([',', ' ']).filter(|name| !name.is_empty()));
        match parent {
            Some((name, level)) => (metric.parent, metric.level) = (Some(name), level + 1),
            None if metric.name.parse().is_ok_and(|share: Share| share.parent().is_none()) => {
                metric.level = 1
            }
            None => {}
        }
        Ok(())
    }
}

impl Metric {
    /// The entry of a share of levels 1 and 2.
    pub fn of_share(share: Share) -> &'static Self {
        Catalogue::built_in().metric(share.name()).expect("the catalogue has every share")
    }
}
