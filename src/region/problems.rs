//! What went wrong with single events and regions: kept for the report, and named once on stderr.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Serialize;

use crate::sys::environment;

/// How many different problems are named on stderr, and how many in the report.
const PRINTED: usize = 20;
const KEPT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    DroppedEvent,
    OpenRegion,
    UnmatchedEnd,
    UnmatchedRead,
    /// A region with times but no counts.
    Uncounted,
    /// A region that is not in the report.
    Unrecorded,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    kind: Kind,
    item: String,
    cause: String,
    times: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Problems(BTreeMap<(Kind, String), Problem>);

impl Problems {
    pub fn note(&mut self, kind: Kind, item: &str, cause: impl Display) {
        let known = self.0.len();
        let mut key = (kind, item.to_owned());
        if known >= KEPT && !self.0.contains_key(&key) {
            key.1 = "(others)".into();
        }
        let problem = self.0.entry(key).or_insert_with_key(|(_, item)| {
            let cause = cause.to_string();
            if known < PRINTED {
                let subject = if kind == Kind::DroppedEvent { "dropped event" } else { "region" };
                let cause = cause.replace(char::is_control, " ");
                environment::warn(format_args!("{subject} {item:?}: {cause}"));
            } else if known == PRINTED {
                environment::warn("there are more problems with regions: see the report");
            }
            Problem { kind, item: item.clone(), cause, times: 0 }
        });
        problem.times += 1;
    }

    pub fn all(&self) -> Vec<&Problem> {
        self.0.values().collect()
    }
}
