//! One thread's open regions. Beginning or ending one takes constant time, however many are open.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::meter::Mark;

/// A region that has begun.
#[derive(Debug, Default)]
pub struct Open {
    pub id: u64,
    pub parent_id: Option<u64>,
    pub name: u32,
    pub mark: Mark,
    parent: Option<usize>,
    /// The next open region outwards that has the same name.
    namesake: Option<usize>,
    state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    /// Regions that begin now lie inside it.
    Enclosing,
    /// A region around it has ended. It may have been forgotten, so it is nobody's parent from now on.
    Outlived,
    #[default]
    Ended,
}

/// A name's state. Names are numbered in the order of their first use.
#[derive(Debug)]
pub struct Name {
    text: Arc<str>,
    innermost: Option<usize>,
    /// Beginnings that are not measured here, whose ends are to be let pass.
    pub unmeasured: u64,
}

#[derive(Debug, Default)]
pub struct Nesting {
    /// Those from `depth` on are spare, and keep their memory.
    slots: Vec<Open>,
    depth: usize,
    /// The innermost enclosing region.
    current: Option<usize>,
    numbers: FxHashMap<Arc<str>, u32>,
    names: Vec<Name>,
    pub begun: u64,
}

impl Nesting {
    #[inline]
    pub fn number(&self, name: &str) -> Option<u32> {
        self.numbers.get(name).copied()
    }

    /// As [`Self::number`] for a region that begins: a loop begins the one that it began last time.
    #[inline(always)]
    pub fn number_to_begin(&self, name: &str) -> Option<u32> {
        self.number_like(self.depth, name)
    }

    /// As [`Self::number`] for a region that ends, which is nearly always the innermost.
    #[inline(always)]
    pub fn number_to_end(&self, name: &str) -> Option<u32> {
        self.number_like(self.depth.wrapping_sub(1), name)
    }

    #[inline(always)]
    fn number_like(&self, slot: usize, name: &str) -> Option<u32> {
        let is_it =
            |&guess: &u32| self.names.get(guess as usize).is_some_and(|one| *one.text == *name);
        self.slots.get(slot).map(|slot| slot.name).filter(is_it).or_else(|| self.number(name))
    }

    pub fn add_name(&mut self, text: Arc<str>) -> u32 {
        let number = self.names.len() as u32;
        self.numbers.insert(Arc::clone(&text), number);
        self.names.push(Name { text, innermost: None, unmeasured: 0 });
        number
    }

    #[inline]
    pub fn name(&mut self, number: u32) -> &mut Name {
        &mut self.names[number as usize]
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Whether [`Self::push`] can give a mark of this size without allocating.
    #[inline]
    pub fn has_room(&self, words: usize) -> bool {
        self.slots.get(self.depth).is_some_and(|slot| slot.mark.words.len() == words)
    }

    pub fn make_room(&mut self, words: usize) {
        if self.depth == self.slots.len() {
            self.slots.push(Open::default());
        }
        self.slots[self.depth].mark.words.resize(words, 0);
    }

    /// Opens a region, for which there must be room, and returns the mark to fill.
    #[inline]
    pub fn push(&mut self, name: u32) -> &mut Mark {
        let (at, parent) = (self.depth, self.current);
        let parent_id = parent.map(|parent| self.slots[parent].id);
        let namesake = self.name(name).innermost.replace(at);
        let slot = &mut self.slots[at];
        (slot.id, slot.parent_id, slot.name) = (self.begun, parent_id, name);
        (slot.parent, slot.namesake, slot.state) = (parent, namesake, State::Enclosing);
        (self.current, self.depth, self.begun) = (Some(at), at + 1, self.begun + 1);
        &mut slot.mark
    }

    #[inline]
    pub fn innermost(&self, name: u32) -> Option<&Open> {
        self.names[name as usize].innermost.map(|at| &self.slots[at])
    }

    /// Ends the innermost region of this name.
    #[inline(always)]
    pub fn pop(&mut self, name: u32) {
        let Some(at) = self.name(name).innermost else { return };
        self.name(name).innermost = self.slots[at].namesake;
        if self.slots[at].state == State::Enclosing {
            while let Some(inner) = self.current.filter(|&inner| inner >= at) {
                self.slots[inner].state = State::Outlived;
                self.current = self.slots[inner].parent;
            }
        }
        self.slots[at].state = State::Ended;
        while self.depth > 0 && self.slots[self.depth - 1].state == State::Ended {
            self.depth -= 1;
        }
    }

    /// The name of each open region.
    pub fn open(&self) -> impl Iterator<Item = &Arc<str>> {
        let open = self.slots[..self.depth].iter().filter(|slot| slot.state != State::Ended);
        open.map(|slot| &self.names[slot.name as usize].text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        /// The reference is a list that is searched from its end.
        #[test]
        fn any_order_of_calls_matches_a_plain_list(
            calls in proptest::collection::vec((any::<bool>(), 0..3u32), 0..60),
        ) {
            let mut nesting = Nesting::default();
            for name in ["0", "1", "2"] {
                nesting.add_name(name.into());
            }
            let (mut open, mut enclosing) = (Vec::<(u32, u64)>::new(), Vec::new());
            for (begins, name) in calls {
                if begins {
                    let id = nesting.begun;
                    nesting.make_room(0);
                    nesting.push(name);
                    let parent = nesting.innermost(name).unwrap().parent_id;
                    prop_assert_eq!(parent, enclosing.last().copied());
                    open.push((name, id));
                    enclosing.push(id);
                } else {
                    let id = open.iter().rposition(|one| one.0 == name).map(|at| open.remove(at).1);
                    prop_assert_eq!(nesting.innermost(name).map(|found| found.id), id);
                    nesting.pop(name);
                    if let Some(at) = enclosing.iter().position(|&other| Some(other) == id) {
                        enclosing.truncate(at);
                    }
                }
                let names = open.iter().map(|one| one.0.to_string());
                prop_assert!(nesting.open().map(|name| name.to_string()).eq(names));
                prop_assert_eq!(nesting.depth() == 0, open.is_empty());
            }
        }
    }
}
