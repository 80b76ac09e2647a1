//! What one thread's calls add up to. Its size follows the names and how they nest, and not the calls.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::journal::{Entry, Journal, Lap, Moment};
use crate::Evaluator;
use crate::sys::clock;

/// A read or the end of one call, to be recorded.
pub struct Call<'a> {
    pub name: u32,
    pub node: u32,
    /// Its id and its parent's, if it is to be listed.
    pub listing: Option<(u64, Option<u64>)>,
    pub moment: Moment,
    /// A place in [`Ledger::evaluators`]; `None` if only the times are known.
    pub evaluator: Option<u32>,
    /// Its words count only if there is an evaluator.
    pub lap: &'a Lap<'a>,
    /// The part of its time that was spent in no region inside it.
    pub own_nsec: u64,
}

/// The calls that have one name and one evaluator.
#[derive(Clone, Debug)]
pub struct Sum {
    pub name: u32,
    pub evaluator: Option<u32>,
    pub calls: u64,
    cycles: u64,
    nsec: u64,
    /// Where its interval is in [`Ledger::words`]. The last call's `so_far` follows.
    first_word: usize,
    interval_words: u32,
    so_far_words: u32,
    /// The name's next older sum.
    older: Option<u32>,
}

/// The calls that have one name, and lie inside the same regions.
#[derive(Clone, Debug)]
pub struct Node {
    pub name: u32,
    /// It comes before its children.
    pub parent: Option<u32>,
    pub calls: u64,
    pub nsec: u64,
    pub own_nsec: u64,
    /// From the beginning of its first call to the end of its last, by `CLOCK_MONOTONIC`. It may leave
    /// out some short calls at the end, and threads that were added up have none.
    pub span_nsec: Option<[u64; 2]>,
    /// When its first call began. A reset clears it.
    first_began: Option<Instant>,
}

impl Node {
    /// Notes that a call of `nsec` has just ended. Few short calls pay for a look at the clock.
    #[inline]
    fn extend_span(&mut self, nsec: u64) {
        const LONG_NSEC: u64 = 50_000;
        const ONE_IN: u64 = 256;
        if nsec >= LONG_NSEC || self.calls.is_multiple_of(ONE_IN) {
            let now = clock::nanoseconds(libc::CLOCK_MONOTONIC);
            let earlier = self.span_nsec.filter(|_| self.calls > 0);
            self.span_nsec = Some([earlier.map_or(now.saturating_sub(nsec), |span| span[0]), now]);
        }
    }

    fn open_since(&self) -> Option<Instant> {
        self.first_began.filter(|_| self.calls == 0)
    }
}

#[derive(Clone, Debug)]
struct Name {
    text: Arc<str>,
    newest_sum: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// The kernel's id for the thread; `None` if these are several that have ended.
    pub thread_id: Option<i32>,
    pub threads: u64,
    /// The thread's CPU time since its birth. It is looked up for each report.
    pub cpu_nsec: u64,
    /// What a region with nothing in it measures, with its evaluator.
    pub overhead: Option<(Option<u32>, Lap<'static>)>,
    pub ended_calls: u64,
    pub evaluators: Vec<Evaluator>,
    pub sums: Vec<Sum>,
    pub nodes: Vec<Node>,
    names: Vec<Name>,
    words: Vec<u64>,
}

impl Ledger {
    pub fn of_thread(id: i32) -> Self {
        Self { thread_id: Some(id), threads: 1, ..Self::default() }
    }

    pub fn name(&self, number: u32) -> &Arc<str> {
        &self.names[number as usize].text
    }

    pub fn add_name(&mut self, text: Arc<str>) -> u32 {
        self.names.push(Name { text, newest_sum: None });
        self.names.len() as u32 - 1
    }

    pub fn add_node(&mut self, name: u32, parent: Option<u32>) -> u32 {
        let first_began = Some(Instant::now());
        self.nodes.push(Node {
            name,
            parent,
            calls: 0,
            nsec: 0,
            own_nsec: 0,
            span_nsec: None,
            first_began,
        });
        self.nodes.len() as u32 - 1
    }

    /// The place of `evaluator`, which is added if it is new.
    pub fn adopt(&mut self, evaluator: &Evaluator) -> u32 {
        let known = self.evaluators.iter().rposition(|known| known == evaluator);
        known.unwrap_or_else(|| {
            self.evaluators.push(evaluator.clone());
            self.evaluators.len() - 1
        }) as u32
    }

    fn find_sum(&self, name: u32, evaluator: Option<u32>) -> Option<u32> {
        let older = |&place: &u32| self.sums[place as usize].older;
        let mut places = std::iter::successors(self.names[name as usize].newest_sum, older);
        places.find(|&place| self.sums[place as usize].evaluator == evaluator)
    }

    /// The place of the sum for laps with these numbers of words, which is added if it is new.
    pub fn sum_for(&mut self, name: u32, evaluator: Option<u32>, words: [usize; 2]) -> u32 {
        self.find_sum(name, evaluator).unwrap_or_else(|| {
            let (place, first_word) = (self.sums.len() as u32, self.words.len());
            self.words.resize(first_word + words[0] + words[1], 0);
            self.sums.push(Sum {
                name,
                evaluator,
                calls: 0,
                cycles: 0,
                nsec: 0,
                first_word,
                interval_words: words[0] as u32,
                so_far_words: words[1] as u32,
                older: self.names[name as usize].newest_sum.replace(place),
            });
            place
        })
    }

    /// Allocates nothing. It is false, and changes nothing, if the call has no sum yet or the journal
    /// no room.
    #[inline]
    pub fn record(&mut self, call: &Call, journal: &mut Journal) -> bool {
        let Some(sum) = self.find_sum(call.name, call.evaluator) else { return false };
        if let Some((id, parent)) = call.listing
            && !journal.append(&Entry { id, parent, sum, moment: call.moment, lap: call.lap })
        {
            return false;
        }
        if call.moment == Moment::End {
            self.add_to_sum(sum, 1, call.lap);
            self.nodes[call.node as usize].extend_span(call.lap.nsec);
            self.add_to_node(call.node, 1, call.lap.nsec, call.own_nsec);
        }
        true
    }

    #[inline(always)]
    fn add_to_sum(&mut self, place: u32, calls: u64, lap: &Lap) {
        let sum = &mut self.sums[place as usize];
        self.ended_calls += calls;
        sum.calls += calls;
        sum.cycles = sum.cycles.saturating_add(lap.cycles);
        sum.nsec = sum.nsec.saturating_add(lap.nsec);
        if let Some(evaluator) = sum.evaluator {
            let (interval, rest) = self.words[sum.first_word..].split_at_mut(lap.interval.len());
            self.evaluators[evaluator as usize].add(interval, &lap.interval);
            if sum.so_far_words > 0 {
                rest[..lap.so_far.len()].copy_from_slice(&lap.so_far);
            }
        }
    }

    #[inline]
    fn add_to_node(&mut self, place: u32, calls: u64, nsec: u64, own_nsec: u64) {
        let node = &mut self.nodes[place as usize];
        node.calls += calls;
        node.nsec = node.nsec.saturating_add(nsec);
        node.own_nsec = node.own_nsec.saturating_add(own_nsec);
    }

    /// All of a sum's calls as one lap.
    pub fn lap(&self, sum: &Sum) -> Lap<'_> {
        let (interval, rest) = self.words[sum.first_word..].split_at(sum.interval_words as usize);
        let so_far = Cow::Borrowed(&rest[..sum.so_far_words as usize]);
        Lap { cycles: sum.cycles, nsec: sum.nsec, interval: interval.into(), so_far }
    }

    /// Whether some region is still in its first call, whose time grows though nothing is recorded.
    pub fn has_first_call_open(&self) -> bool {
        self.nodes.iter().any(|node| node.open_since().is_some())
    }

    /// Gives each such region its time so far. A killed job's outermost region would have none else.
    pub fn add_open_time(&mut self) {
        let (now, mut inner_nsec) = (Instant::now(), vec![0; self.nodes.len()]);
        for (place, node) in self.nodes.iter_mut().enumerate().rev() {
            if let Some(began) = node.open_since() {
                node.nsec = (now - began).as_nanos() as u64;
                node.own_nsec = node.nsec.saturating_sub(inner_nsec[place]);
            }
            if let Some(parent) = node.parent {
                inner_nsec[parent as usize] += node.nsec;
            }
        }
    }

    /// Forgets the ended calls of one name.
    pub fn forget(&mut self, name: u32, journal: &mut Journal) {
        journal.forget(|sum| self.sums[sum as usize].name == name);
        for sum in self.sums.iter_mut().filter(|sum| sum.name == name) {
            (sum.calls, sum.cycles, sum.nsec) = (0, 0, 0);
            self.words[sum.first_word..][..sum.interval_words as usize].fill(0);
        }
        for node in self.nodes.iter_mut().filter(|node| node.name == name) {
            (node.calls, node.nsec, node.own_nsec, node.first_began) = (0, 0, 0, None);
        }
        // The saver takes this for a sign of something new to write.
        self.ended_calls += 1;
    }

    /// Forgets the calls so far. If they were one, and the shortest yet, it becomes the overhead.
    pub fn take_as_overhead(&mut self) {
        let only = self.sums.iter().find(|sum| sum.calls == 1 && self.ended_calls == 1);
        let is_shorter =
            |sum: &&Sum| self.overhead.as_ref().is_none_or(|old| sum.nsec < old.1.nsec);
        if let Some(sum) = only.filter(is_shorter) {
            let Lap { cycles, nsec, interval, .. } = self.lap(sum);
            let lap =
                Lap { cycles, nsec, interval: interval.into_owned().into(), ..Lap::default() };
            self.overhead = Some((sum.evaluator, lap));
        }
        self.ended_calls = 0;
        self.words.fill(0);
        self.sums.iter_mut().for_each(|sum| (sum.calls, sum.cycles, sum.nsec) = (0, 0, 0));
        self.nodes.iter_mut().for_each(|node| (node.calls, node.nsec, node.own_nsec) = (0, 0, 0));
    }
}

/// The ledgers of many threads as one.
#[derive(Debug, Default)]
pub struct Merged {
    pub ledger: Ledger,
    numbers: FxHashMap<Arc<str>, u32>,
    nodes: FxHashMap<(u32, Option<u32>), u32>,
}

impl Merged {
    pub fn add(&mut self, other: &Ledger) {
        let all = &mut self.ledger;
        all.threads += other.threads;
        all.cpu_nsec += other.cpu_nsec;
        let number = |name: &Name| {
            let text = Arc::clone(&name.text);
            *self.numbers.entry(text).or_insert_with_key(|text| all.add_name(Arc::clone(text)))
        };
        let numbers: Vec<_> = other.names.iter().map(number).collect();
        for sum in other.sums.iter().filter(|sum| sum.calls > 0) {
            let evaluator = sum.evaluator.map(|place| all.adopt(&other.evaluators[place as usize]));
            let lap = other.lap(sum);
            let words = [lap.interval.len(), lap.so_far.len()];
            let place = all.sum_for(numbers[sum.name as usize], evaluator, words);
            all.add_to_sum(place, sum.calls, &lap);
        }
        let mut places = Vec::with_capacity(other.nodes.len());
        for node in &other.nodes {
            let key = (numbers[node.name as usize], node.parent.map(|at| places[at as usize]));
            let place = *self.nodes.entry(key).or_insert_with(|| all.add_node(key.0, key.1));
            all.add_to_node(place, node.calls, node.nsec, node.own_nsec);
            places.push(place);
        }
    }
}
