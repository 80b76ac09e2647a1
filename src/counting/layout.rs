//! How a set's counts lie in a flat array of words, and how its inputs are added up from them.
//!
//! Each group has its counts, after its two times if it rotates. The devices' values come last.
//! Differences of two such arrays, and sums of those differences, have the same layout.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::plan::{Duty, Place, Plan, PlannedGroup};
use super::turns::{self, History, Turns};
use super::{Counted, Input, Kind, Quantity, errors};
use crate::StaticResult;
use crate::perf::{self, Times};

/// How many words come before the counts of a rotating group.
pub const TIMES: usize = 2;

/// One weighted count of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Cell {
    piece: usize,
    weight: i64,
    word: usize,
    /// The first word of its group, if that rotates.
    times: Option<usize>,
}

/// How an input is made from words.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Total {
    /// It is one word, of a counter that is counted whole or of a device.
    Word(usize),
    /// It is the first count of the rotating group whose words begin here.
    Scaled(usize),
    /// It is the sum of these cells.
    Sum(Range<usize>),
    /// As `Sum` with negative weights. It has a word after all the others, so that it never falls.
    Difference(Range<usize>, usize),
    Unknown,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// The words of each planned group, and of each device.
    pub groups: Vec<Range<usize>>,
    pub devices: Vec<Range<usize>>,
    /// Where the devices' words begin.
    group_words: usize,
    /// The kind of each of those, and whether it counts from the last reset by itself.
    kinds: Vec<(Kind, bool)>,
    /// The words of each rotating group, with the number of groups that it rotates among.
    rotating: Vec<(Range<usize>, u64)>,
    /// The words of slots and of the counter that checks it, in each group that has both.
    witnessed: Vec<(usize, usize)>,
    /// The first words of each site's samples.
    samples: Vec<[usize; 3]>,
    cells: Vec<Cell>,
    totals: Vec<Total>,
    differences: usize,
    is_plain: bool,
}

impl Layout {
    pub fn new(inputs: &[Input], plan: &Plan) -> Self {
        let mut layout = Self::default();
        for neighbours in plan.groups.chunk_by(|a, b| a.site == b.site) {
            let rotating = neighbours.iter().filter(|group| group.duty == Duty::Rotates).count();
            neighbours.iter().for_each(|group| layout.add_group(group, rotating as u64));
        }
        let start = |group: usize| layout.groups.get(group).map_or(0, |words| words.start);
        layout.samples = plan.samples.iter().map(|groups| groups.map(start)).collect();
        for probes in &plan.devices {
            layout.devices.push(layout.words()..layout.words() + probes.len());
            layout.kinds.extend(probes.iter().map(|one| (one.kind, one.device.zeroes_itself())));
        }
        let mut terms = plan.terms.iter().peekable();
        for (index, input) in inputs.iter().enumerate() {
            let first = layout.cells.len();
            while let Some(term) = terms.next_if(|term| term.input == index) {
                let (word, times) = layout.find(term.place, plan).unwrap_or_default();
                layout.cells.push(Cell { piece: term.piece, weight: term.weight, word, times });
            }
            let total = layout.total_of(input, first..layout.cells.len());
            layout.totals.push(total);
        }
        layout.is_plain =
            !layout.has_history() && layout.witnessed.is_empty() && layout.kinds.is_empty();
        layout
    }

    fn add_group(&mut self, group: &PlannedGroup, rotating: u64) {
        let (start, counts) = (self.group_words, group.counters.len());
        self.group_words += match group.duty {
            Duty::Counts => counts,
            Duty::Rotates => TIMES + counts,
            Duty::Clock | Duty::Anchor | Duty::Signals => 0,
        };
        self.groups.push(start..self.group_words);
        if group.duty == Duty::Rotates {
            self.rotating.push((start..self.group_words, rotating));
        }
        if let Some(witness) = perf::witness_among(&group.counters) {
            let slots = self.group_words - counts;
            self.witnessed.push((slots, slots + witness));
        }
    }

    /// The word at `place`, and the first of its group if that rotates.
    fn find(&self, place: Place, plan: &Plan) -> Option<(usize, Option<usize>)> {
        Some(match place {
            Place::Device(device, at) => (self.devices.get(device)?.start + at, None),
            Place::Group(group, at) => {
                match (self.groups.get(group)?, plan.groups.get(group)?.duty) {
                    (words, Duty::Rotates) => (words.start + TIMES + at, Some(words.start)),
                    (words, _) => (words.start + at, None),
                }
            }
        })
    }

    fn total_of(&mut self, input: &Input, cells: Range<usize>) -> Total {
        match (&input.quantity, self.cells(&cells)) {
            (Quantity::Uncountable, _) => Total::Unknown,
            (_, &[Cell { weight: 1, word, times: None, .. }]) => Total::Word(word),
            (_, &[Cell { weight: 1, word, times: Some(times), .. }]) if word == times + TIMES => {
                Total::Scaled(times)
            }
            (_, all) if all.iter().all(|cell| cell.weight >= 0) => Total::Sum(cells),
            _ => {
                self.differences += 1;
                Total::Difference(cells, self.words() + self.differences - 1)
            }
        }
    }

    fn cells(&self, range: &Range<usize>) -> &[Cell] {
        self.cells.get(range.clone()).unwrap_or_default()
    }

    /// How many words the groups and devices have.
    pub fn words(&self) -> usize {
        self.group_words + self.kinds.len()
    }

    /// How many words [`Self::finish`] needs.
    pub fn room(&self) -> usize {
        self.words() + self.differences
    }

    pub fn rotates(&self) -> bool {
        !self.rotating.is_empty()
    }

    /// Whether a read depends on the reads before it.
    pub fn has_history(&self) -> bool {
        self.rotates() || self.differences > 0
    }

    /// Whether the words are the inputs themselves, in order.
    pub fn is_one_to_one(&self) -> bool {
        self.totals.len() == self.words()
            && self.totals.iter().zip(0..).all(|(total, word)| *total == Total::Word(word))
    }

    /// The first input that is made from the same words as this one, in the same way.
    pub fn first_alike(&self, input: usize) -> usize {
        let is_alike = |other| Some(other) == self.totals.get(input);
        self.totals.iter().position(is_alike).unwrap_or(input)
    }

    /// Whether all words are whole counts, which need nothing but their baselines subtracted.
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// Turns `words` into what has been counted since the reset that left `marks`.
    pub fn since_reset(&self, words: &mut [u64], marks: &[AtomicU64]) {
        let Some((counts, values)) = words.split_at_mut_checked(self.group_words) else { return };
        for (word, mark) in counts.iter_mut().zip(marks) {
            *word = word.saturating_sub(mark.load(Relaxed));
        }
        let marks = marks.iter().skip(self.group_words);
        for ((word, &(kind, zeroes_itself)), mark) in values.iter_mut().zip(&self.kinds).zip(marks)
        {
            if !zeroes_itself {
                *word = kind.difference(*word, mark.load(Relaxed));
            }
        }
    }

    /// Zeroes the words of the devices that count from the start by themselves.
    pub fn clear_self_zeroing(&self, words: &mut [u64]) {
        let values = words.iter_mut().skip(self.group_words).zip(&self.kinds);
        values.filter(|(_, (_, zeroes_itself))| *zeroes_itself).for_each(|(word, _)| *word = 0);
    }

    /// Replaces each of `words` by what `combine` makes of its kind, itself and its twin in `other`.
    #[inline]
    pub fn combine(
        &self,
        words: &mut [u64],
        other: &[u64],
        combine: impl Fn(Kind, u64, u64) -> u64,
    ) {
        for (at, (word, &other)) in words.iter_mut().zip(other).enumerate() {
            *word = match self.kinds.get(at.wrapping_sub(self.group_words)) {
                None => combine(Kind::Count, *word, other),
                Some(&(kind, _)) => combine(kind, *word, other),
            };
        }
    }

    /// Checks the words of an interval and scales them up, going from one history to the next.
    /// Returns whether a group was starved of turns.
    pub fn finish(
        &self,
        words: &mut [u64],
        old: &[History],
        new: &[History],
    ) -> StaticResult<bool> {
        for &(slots, witness) in &self.witnessed {
            if perf::has_foreign_slots(word(words, slots), word(words, witness)) {
                return Err(&errors::FOREIGN_SLOTS);
            }
        }
        let mut is_starved = false;
        for (range, groups) in &self.rotating {
            let histories = old.get(range.clone()).zip(new.get(range.clone()));
            if let Some((words, (old, new))) = words.get_mut(range.clone()).zip(histories) {
                let turns = match (words, old, new) {
                    // Most groups have one counter, and their loops then compile to nothing.
                    (words @ [_, _, _], old @ [_, _, _], new @ [_, _, _]) => {
                        turns::scale(words, *groups, old, new)
                    }
                    (words, old, new) => turns::scale(words, *groups, old, new),
                };
                is_starved |= turns == Turns::Starved;
            }
        }
        for total in self.totals.iter().take_while(|_| self.differences > 0) {
            if let Total::Difference(cells, at) = total {
                let count = self.sum(cells, words).count as u64;
                if let Some((word, (old, new))) =
                    words.get_mut(*at).zip(old.get(*at).zip(new.get(*at)))
                {
                    *word = new.report(old, count);
                }
            }
        }
        Ok(is_starved)
    }

    /// Whether the words of an interval show a group that was scaled over more than a rotation.
    pub fn has_long_gaps(&self, words: &[u64]) -> bool {
        self.rotating.iter().any(|(range, groups)| {
            let (enabled, running) = (word(words, range.start), word(words, range.start + 1));
            enabled.saturating_sub(running) > turns::rotation_ns(*groups)
                && Turns::judge(Times { enabled, running }, *groups) == Turns::Enough
        })
    }

    /// The totals of an interval that has nothing before it. This allocates.
    pub fn totals_of<R>(
        &self,
        interval: &[u64],
        take: impl FnOnce(Totals) -> R,
    ) -> StaticResult<R> {
        let mut words = interval.get(..self.words()).ok_or(&errors::TOO_FEW_VALUES)?.to_vec();
        words.resize(self.room(), 0);
        let blank = || words.iter().map(|_| History::default()).collect::<Vec<_>>();
        let (old, new) = (blank(), blank());
        let is_starved = self.finish(&mut words, &old, &new)?;
        Ok(take(Totals { layout: self, words: &words, is_starved }))
    }

    /// A sum that is too great for an `i64` is given as the greatest.
    #[inline(never)]
    fn sum(&self, cells: &Range<usize>, words: &[u64]) -> Counted {
        let (mut count, mut enabled, mut running) = (0i128, 0u64, 0u64);
        let times_of = |cell: &Cell| cell.times.map(|at| (word(words, at), word(words, at + 1)));
        let part = |&(enabled, running): &(u64, u64)| running as f64 / enabled as f64;
        for piece in self.cells(cells).chunk_by(|a, b| a.piece == b.piece) {
            let turns = piece.iter().filter_map(times_of).filter(|&(enabled, _)| enabled > 0);
            let least = turns.min_by(|a, b| part(a).total_cmp(&part(b)));
            let (could_run, ran) = least.unwrap_or_default();
            (enabled, running) = (enabled.saturating_add(could_run), running.saturating_add(ran));
            // Some of a piece's terms would give a plausible wrong number.
            if ran > 0 || could_run == 0 {
                let weighted =
                    |cell: &Cell| i128::from(cell.weight) * i128::from(word(words, cell.word));
                count = piece.iter().map(weighted).fold(count, i128::saturating_add);
            }
        }
        Counted { count: count.clamp(0, i64::MAX.into()) as i64, enabled, running }
    }
}

fn word(words: &[u64], at: usize) -> u64 {
    words.get(at).copied().unwrap_or(0)
}

/// What a set's inputs came to over an interval.
#[derive(Clone, Copy)]
pub struct Totals<'a> {
    pub(super) layout: &'a Layout,
    pub words: &'a [u64],
    /// Whether some input had far less than its share of turns, though there was time for them.
    pub is_starved: bool,
}

impl Totals<'_> {
    /// By what part of their mean the scaled counts of the samples differ, if all had a turn.
    pub fn scaling_error(&self) -> Option<f64> {
        let (mut range, mut mean) = (0.0, 0.0);
        for starts in &self.layout.samples {
            let at = |offset: usize| starts.map(|start| word(self.words, start + offset));
            if at(0).into_iter().zip(at(1)).any(|(enabled, running)| enabled > 0 && running == 0) {
                return None;
            }
            let counts = at(TIMES);
            range += (counts.iter().max()? - counts.iter().min()?) as f64;
            mean += counts.iter().map(|&count| count as f64).sum::<f64>() / counts.len() as f64;
        }
        (mean > 0.0).then(|| range / mean)
    }

    /// The input with this number.
    #[inline]
    pub fn input(&self, input: usize) -> Counted {
        let count_at = |at| word(self.words, at) as i64;
        match self.layout.totals.get(input) {
            Some(&Total::Word(at)) => Counted { count: count_at(at), ..Counted::default() },
            Some(&Total::Scaled(at)) => match self.words.get(at..) {
                Some(&[enabled, running, count, ..]) => {
                    Counted { count: count as i64, enabled, running }
                }
                _ => Counted::default(),
            },
            Some(Total::Sum(cells)) => self.layout.sum(cells, self.words),
            Some(Total::Difference(cells, at)) => {
                Counted { count: count_at(*at), ..self.layout.sum(cells, self.words) }
            }
            Some(Total::Unknown) | None => Counted { count: 0, enabled: 1, running: 0 },
        }
    }
}
