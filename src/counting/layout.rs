//! How a set's counts lie in a flat array of words, and how its inputs are added up from them.
//!
//! The devices' values come first. Then each group has its counts, after its two times if it rotates.
//! Differences of two such arrays, and sums of those differences, have the same layout.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::plan::{Place, Plan, PlannedGroup, TIMES, Term};
use super::turns::{self, History, Turns};
use super::{Counted, Input, Kind, Quantity, errors};
use crate::StaticResult;
use crate::perf::{self, Times};

/// How an input is made from words.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Total {
    /// It is one count, or one value of a device.
    One(Place),
    /// It is the sum of these terms.
    Sum(Range<usize>),
    /// As `Sum` with negative weights. It has a word after all the others, so that it never falls.
    Difference(Range<usize>, usize),
    Unknown,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    /// How many words the devices and groups have.
    pub words: usize,
    /// How many words [`Self::finish`] needs: those, and one for each difference.
    pub room: usize,
    /// The kind of each device's word, and whether it counts from the last reset by itself.
    kinds: Vec<(Kind, bool)>,
    /// The words of each rotating group, in order, with the number of groups that it rotates among.
    rotating: Vec<(Range<usize>, u64)>,
    /// The words of slots and of the counter that checks it, in each group that has both.
    witnessed: Vec<(usize, usize)>,
    /// The first words of each site's samples.
    samples: Vec<[usize; 3]>,
    terms: Vec<Term>,
    totals: Vec<Total>,
}

impl Layout {
    pub fn new(inputs: &[Input], plan: Plan) -> Self {
        let Plan { probes, groups, samples, terms, words } = plan;
        let kinds = probes.iter().map(|one| (one.kind, one.device.zeroes_itself())).collect();
        let mut rotating = vec![];
        for neighbours in groups.chunk_by(|a, b| a.site == b.site) {
            let all = neighbours.iter().filter(|group| group.duty.rotates());
            let among = all.clone().count() as u64;
            rotating.extend(all.map(|group| (group.words.clone(), among)));
        }
        rotating.sort_by_key(|(words, _)| words.start);
        let witnessed = |group: &PlannedGroup| {
            let witness = perf::witness_among(&group.counters)?;
            let slots = group.words.end - group.counters.len();
            Some((slots, slots + witness))
        };
        let witnessed = groups.iter().filter_map(witnessed).collect();

        let mut room = words;
        let first_term_of = |input| terms.partition_point(|term| term.input < input);
        let total = |(index, input): (usize, &Input)| {
            let range = first_term_of(index)..first_term_of(index + 1);
            match (&input.quantity, terms.get(range.clone()).unwrap_or_default()) {
                (Quantity::Uncountable, _) => Total::Unknown,
                (_, &[Term { weight: 1, place, .. }]) => Total::One(place),
                (_, all) if all.iter().all(|term| term.weight >= 0) => Total::Sum(range),
                _ => {
                    room += 1;
                    Total::Difference(range, room - 1)
                }
            }
        };
        let totals = inputs.iter().enumerate().map(total).collect();
        Self { words, room, kinds, rotating, witnessed, samples, terms, totals }
    }

    pub fn rotates(&self) -> bool {
        !self.rotating.is_empty()
    }

    /// Whether a read depends on the reads before it.
    pub fn has_history(&self) -> bool {
        self.rotates() || self.room > self.words
    }

    /// Whether the words are the inputs themselves, in order.
    pub fn is_one_to_one(&self) -> bool {
        let words = (0..self.words).map(|word| Total::One(Place { word, times: None }));
        self.totals.iter().cloned().eq(words)
    }

    /// The first input that is made from the same words as this one, in the same way.
    pub fn first_alike(&self, input: usize) -> usize {
        let is_alike = |other| Some(other) == self.totals.get(input);
        self.totals.iter().position(is_alike).unwrap_or(input)
    }

    /// Turns `words` into what has been counted since the reset that left `marks`.
    #[inline]
    pub fn since_reset(&self, words: &mut [u64], marks: &[AtomicU64]) {
        let mut pairs = words.iter_mut().zip(marks.iter().map(|mark| mark.load(Relaxed)));
        for (&(kind, zeroes_itself), (word, mark)) in self.kinds.iter().zip(&mut pairs) {
            if !zeroes_itself {
                *word = kind.difference(*word, mark);
            }
        }
        pairs.for_each(|(word, mark)| *word = word.saturating_sub(mark));
    }

    /// Zeroes the words of the devices that count from the start by themselves.
    pub fn clear_self_zeroing(&self, words: &mut [u64]) {
        let values = words.iter_mut().zip(&self.kinds);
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
        let mut pairs = words.iter_mut().zip(other);
        for (&(kind, _), (word, &other)) in self.kinds.iter().zip(&mut pairs) {
            *word = combine(kind, *word, other);
        }
        pairs.for_each(|(word, &other)| *word = combine(Kind::Count, *word, other));
    }

    /// Checks the words of an interval and scales them up, adding the read to their `history`.
    /// Returns whether a group was starved of turns.
    #[inline]
    pub fn finish(&self, words: &mut [u64], history: &[History]) -> StaticResult<bool> {
        for &(slots, witness) in &self.witnessed {
            if perf::has_foreign_slots(word(words, slots), word(words, witness)) {
                return Err(&errors::FOREIGN_SLOTS);
            }
        }
        Ok(self.has_history() && self.scale(words, history))
    }

    #[inline(never)]
    fn scale(&self, words: &mut [u64], history: &[History]) -> bool {
        let mut is_starved = false;
        for (range, groups) in &self.rotating {
            let turns = match words.get_mut(range.clone()).zip(history.get(range.clone())) {
                // Most groups have one counter, and their loops then compile to nothing.
                Some((words @ [_, _, _], history)) => turns::scale(words, *groups, history),
                Some((words, history)) => turns::scale(words, *groups, history),
                None => continue,
            };
            is_starved |= turns == Turns::Starved;
        }
        for total in self.totals.iter().take_while(|_| self.room > self.words) {
            if let Total::Difference(terms, at) = total {
                let count = self.sum(terms, words).count as u64;
                if let Some((word, history)) = words.get_mut(*at).zip(history.get(*at)) {
                    *word = history.report(count);
                }
            }
        }
        is_starved
    }

    /// Whether the kernel's `words` show a group that was scaled over more than a rotation since the
    /// reset that left `marks`.
    pub fn has_long_gaps(&self, words: &[u64], marks: &[AtomicU64]) -> bool {
        let mark = |at: usize| marks.get(at).map_or(0, |mark| mark.load(Relaxed));
        self.rotating.iter().any(|(range, groups)| {
            let [enabled, running] =
                [range.start, range.start + 1].map(|at| word(words, at).saturating_sub(mark(at)));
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
        let mut words = interval.get(..self.words).ok_or(&errors::TOO_FEW_VALUES)?.to_vec();
        words.resize(self.room, 0);
        let history: Vec<_> = words.iter().map(|_| History::default()).collect();
        let is_starved = self.finish(&mut words, &history)?;
        Ok(take(Totals { layout: self, words: &words, is_starved }))
    }

    /// A sum that is too great for an `i64` is given as the greatest. One with a starved piece had no
    /// turn, since the other pieces would pass for the whole. Nor had one whose pieces that were too
    /// brief for a turn are a noticeable part of its time, though it keeps the count of the others.
    #[inline(never)]
    fn sum(&self, terms: &Range<usize>, words: &[u64]) -> Counted {
        let (mut count, mut enabled, mut running) = (0i128, 0u64, 0u64);
        let mut left_out = 0u64;
        let terms = self.terms.get(terms.clone()).unwrap_or_default();
        let times_of =
            |term: &Term| term.place.times.map(|at| (word(words, at), word(words, at + 1)));
        let part = |&(enabled, running): &(u64, u64)| running as f64 / enabled as f64;
        let is_starved = |times| self.is_starved(times, words);
        for piece in terms.chunk_by(|a, b| a.piece == b.piece) {
            let turns = piece.iter().filter_map(times_of).filter(|&(enabled, _)| enabled > 0);
            let least = turns.min_by(|a, b| part(a).total_cmp(&part(b)));
            let (could_run, ran) = least.unwrap_or_default();
            (enabled, running) = (enabled.saturating_add(could_run), running.saturating_add(ran));
            // Some of a piece's terms would give a plausible wrong number.
            if ran > 0 || could_run == 0 {
                let weighted = |term: &Term| {
                    i128::from(term.weight) * i128::from(word(words, term.place.word))
                };
                count = piece.iter().map(weighted).fold(count, i128::saturating_add);
            } else if piece.iter().filter_map(|term| term.place.times).any(is_starved) {
                return Counted { count: 0, enabled, running: 0 };
            } else {
                left_out = left_out.saturating_add(could_run);
            }
        }
        if left_out > enabled / NOTICEABLE_PART {
            running = 0;
        }
        Counted { count: count.clamp(0, i64::MAX.into()) as i64, enabled, running }
    }

    /// Whether the group whose scaled words begin at `times` has no counts, though there was time.
    #[cold]
    fn is_starved(&self, times: usize, words: &[u64]) -> bool {
        let at = self.rotating.partition_point(|(range, _)| range.start < times);
        let round = self.rotating.get(at).map_or(0, |&(_, groups)| turns::rotation_ns(groups));
        word(words, times + 1) == 0 && word(words, times) > round
    }
}

/// One part in so many is within the 2% that scaled counts may be off by.
const NOTICEABLE_PART: u64 = 50;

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
    #[inline(always)]
    pub fn input(&self, input: usize) -> Counted {
        let count_at = |at| word(self.words, at) as i64;
        match self.layout.totals.get(input) {
            Some(&Total::One(Place { word, times: None })) => Counted::whole(count_at(word)),
            Some(&Total::One(Place { word, times: Some(times) })) => {
                match self.words.get(times..word + 1) {
                    Some(&[enabled, running, .., count]) => {
                        Counted { count: count.try_into().unwrap_or(i64::MAX), enabled, running }
                    }
                    _ => Counted::default(),
                }
            }
            Some(Total::Sum(terms)) => self.layout.sum(terms, self.words),
            Some(Total::Difference(terms, at)) => {
                Counted { count: count_at(*at), ..self.layout.sum(terms, self.words) }
            }
            Some(Total::Unknown) | None => Counted { count: 0, enabled: 1, running: 0 },
        }
    }
}
