//! From the counts of kernel groups to the values of events.
//!
//! Counts travel as a flat array of words: for each group, time enabled, time running, and then its
//! counters. Differences of two such arrays, and sums of those differences, have the same layout.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::demand::{Demand, Purpose};
use super::plan::{Duty, Planned};
use crate::events::Recipe;
use crate::metrics::{Input, Outcome};
use crate::perf::{Counter, Site};

/// How many words come before a group's counters.
pub const TIMES: usize = 2;

/// Where one group's words lie.
#[derive(Clone, Debug)]
pub struct Span {
    /// Empty if the group counts nothing.
    pub words: Range<usize>,
    pub rotates: bool,
}

/// Where one counter's word lies, and its group's first.
#[derive(Clone, Copy, Debug)]
struct Cell {
    times: usize,
    count: usize,
}

/// How one event is computed.
#[derive(Debug)]
pub struct Output {
    demand: Arc<Demand>,
    /// For each counter of each piece.
    cells: Cells,
}

type Cells = SmallVec<[Cell; 1]>;

pub type Measured = Outcome;

/// The layout of a set's words, and how each event is computed from them.
#[derive(Debug)]
pub struct Wiring {
    /// One for each planned group.
    pub spans: Vec<Span>,
    outputs: Vec<Output>,
    lines: Box<[usize]>,
    computed: Vec<usize>,
}

impl Wiring {
    pub fn new(demands: &[Arc<Demand>], groups: &[Planned]) -> Self {
        let mut layout = Layout::default();
        layout.cells.reserve(groups.iter().map(|group| group.counters.len()).sum());
        let mut spans = Vec::with_capacity(groups.len());
        let mut end = 0;
        for group in groups {
            let start = end;
            if !matches!(group.duty, Duty::Anchors | Duty::Signals) {
                end += TIMES + group.counters.len();
                layout.place(start, group);
            }
            spans.push(Span { words: start..end, rotates: group.duty == Duty::Rotates });
        }
        let output = |demand: &Arc<Demand>| {
            let mut found = vec![Vec::new(); demand.pieces.len()];
            for (site, pieces) in demand.clusters() {
                let mut cells = layout.find(site, &demand.counters(&pieces)).into_iter();
                for at in pieces {
                    found[at].extend(cells.by_ref().take(demand.pieces[at].counters.len()));
                }
            }
            let cells = found.into_iter().flatten().collect();
            Output { demand: Arc::clone(demand), cells }
        };
        let outputs: Vec<_> = demands.iter().map(output).collect();
        let mut computed = vec![];
        let line = |(event, output): (usize, &Output)| match output.cells[..] {
            [only] if output.demand.is_native() => only.count,
            _ => {
                computed.push(event);
                end + computed.len() - 1
            }
        };
        let lines = outputs.iter().enumerate().map(line).collect();
        Self { spans, outputs, lines, computed }
    }

    /// For each event, the word that is its value; or if it is computed, a place after all the words.
    #[inline(always)]
    pub fn lines(&self) -> &[usize] {
        &self.lines
    }

    /// The events that are computed, in the order of those places.
    #[inline(always)]
    pub fn computed(&self) -> &[usize] {
        &self.computed
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        self.spans.last().map_or(0, |span| span.words.end)
    }

    #[inline(always)]
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    #[inline(always)]
    pub fn demands(&self) -> impl ExactSizeIterator<Item = &Demand> {
        self.outputs.iter().map(|output| &*output.demand)
    }

    /// Whether the events are simply the counters of a single group that never rotates, in order.
    pub fn is_plain(&self) -> bool {
        matches!(self.spans[..], [Span { rotates: false, .. }])
            && self.lines.iter().copied().eq(TIMES..self.words())
    }
}

/// Where the counters of the planned groups lie.
#[derive(Default)]
struct Layout<'a> {
    /// Each group, with the place of its first word.
    groups: BTreeMap<Site, Vec<(usize, &'a Planned)>>,
    /// Each counter in the first group that has it.
    cells: FxHashMap<Key<'a>, Cell>,
}

#[derive(PartialEq, Eq)]
struct Key<'a>(&'a Counter, &'a Site);

impl Hash for Key<'_> {
    /// Only what tells most counters apart, since each change to a set hashes them all.
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0.encoding.config[0], self.0.encoding.domain, self.1.task, self.1.cpu).hash(state);
    }
}

impl<'a> Layout<'a> {
    fn place(&mut self, times: usize, group: &'a Planned) {
        self.groups.entry(group.site).or_default().push((times, group));
        for (count, counter) in (times + TIMES..).zip(&group.counters) {
            self.cells.entry(Key(counter, &group.site)).or_insert(Cell { times, count });
        }
    }

    /// Takes each cluster from one group if one has it all, so that its terms share their turns.
    fn find(&self, site: Site, cluster: &[Counter]) -> Vec<Cell> {
        let within = |&(times, group): &(usize, &Planned)| {
            let cell = |counter| {
                let at = group.counters.iter().position(|other| other == counter)?;
                Some(Cell { times, count: times + TIMES + at })
            };
            cluster.iter().map(cell).collect::<Option<Vec<_>>>()
        };
        let at_home = || self.groups[&site].iter().find_map(within);
        let apart = || cluster.iter().map(|one| self.cells[&Key(one, &site)]).collect();
        (cluster.len() > 1).then(at_home).flatten().unwrap_or_else(apart)
    }
}

/// How long a group could have counted, and how long it did. Both are 0 if it always counts.
#[derive(Clone, Copy, Default)]
struct Turn {
    enabled: u64,
    running: u64,
}

impl Turn {
    fn of(cell: &Cell, word: &impl Fn(usize) -> u64) -> Self {
        Self { enabled: word(cell.times), running: word(cell.times + 1) }
    }

    fn shortest(cells: &[Cell], word: &impl Fn(usize) -> u64) -> Self {
        let turns = cells.iter().map(|cell| Self::of(cell, word));
        turns.min_by(|a, b| a.coverage().total_cmp(&b.coverage())).unwrap_or_default()
    }

    fn add(&mut self, other: Self) {
        self.enabled = self.enabled.saturating_add(other.enabled);
        self.running = self.running.saturating_add(other.running);
    }

    fn was_missed(self) -> bool {
        self.running == 0 && self.enabled > 0
    }

    fn coverage(self) -> f64 {
        if self.running >= self.enabled { 1.0 } else { self.running as f64 / self.enabled as f64 }
    }
}

impl Output {
    #[inline(always)]
    pub fn is_count(&self) -> bool {
        matches!(self.demand.recipe, Recipe::Count(_))
    }

    fn pieces(&self) -> impl Iterator<Item = (Purpose, &[Cell])> {
        self.demand.pieces.iter().scan(&self.cells[..], |rest, piece| {
            Some((piece.purpose, rest.split_off(..piece.counters.len())?))
        })
    }

    /// The event's value, given each word of an interval with its counts already scaled up.
    pub fn value(&self, word: &impl Fn(usize) -> u64) -> Outcome {
        self.demand.recipe.evaluate(|input| self.sum(input, word))
    }

    fn sum(&self, wanted: usize, word: &impl Fn(usize) -> u64) -> Input {
        let (mut total, mut turns) = (0i128, Turn::default());
        for (Purpose { input, part }, cells) in self.pieces() {
            if input == wanted {
                let turn = Turn::shortest(cells, word);
                turns.add(turn);
                // Some of a formula's terms would give a plausible wrong number.
                if !turn.was_missed() {
                    total = part.terms.iter().zip(cells).fold(total, |total, (term, cell)| {
                        total.saturating_add(i128::from(term.0) * i128::from(word(cell.count)))
                    });
                }
            }
        }
        let count = total.clamp(0, i64::MAX.into()) as i64;
        Input { count, enabled: turns.enabled, running: turns.running }
    }

    /// See [`Recipe::weight`].
    pub fn slots(&self, word: &impl Fn(usize) -> u64) -> Option<f64> {
        self.demand.recipe.weight(|input| self.sum(input, word))
    }
}
