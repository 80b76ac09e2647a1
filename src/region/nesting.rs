//! One thread's open regions. Beginning or ending one takes constant time, however many are open.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::meter::{Mark, Recursion};

/// How many more places than names a thread's tree of regions may have. Regions that would make it
/// larger still are put at its top.
const TREE_LIMIT: usize = 100_000;

/// A region that has begun.
#[derive(Debug, Default)]
pub struct Open {
    /// Its id, and that of the nearest listed call around it. Only for a call that the report lists.
    pub listing: Option<(u64, Option<u64>)>,
    pub name: u32,
    /// Its place in the tree of regions.
    pub node: u32,
    pub mark: Mark,
    pub recursion: Recursion,
    /// The time in the regions directly inside it that have ended.
    pub inner_nsec: u64,
    /// Its own id if it is listed, or else that of the nearest listed call around it.
    listed_id: Option<u64>,
    /// Its name and the node around it, if those decided its own node.
    place: Option<(u32, Option<u32>)>,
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
    begun: u64,
    pub reads: u64,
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
    /// The place in the tree for each name and parent.
    nodes: FxHashMap<(u32, Option<u32>), u32>,
    pub begun: u64,
}

impl Nesting {
    #[inline]
    pub fn number(&self, name: &str) -> Option<u32> {
        self.numbers.get(name).copied()
    }

    /// The number and the place in the tree of a region that begins, if it has them yet. A loop begins
    /// the one that it began last time.
    #[inline]
    pub fn to_begin(&self, name: &str) -> Option<(u32, u32)> {
        let number = self.number_like(self.depth, name)?;
        let is_again = |last: &&Open| {
            let around = self.current.map(|at| self.slots[at].node);
            last.place == Some((number, around)) && self.names[number as usize].innermost.is_none()
        };
        let again = self.slots.get(self.depth).filter(is_again).map(|last| last.node);
        Some((number, again.or_else(|| self.node(number))?))
    }

    /// As [`Self::number`] for a region that ends, which is nearly always the innermost.
    #[inline]
    pub fn number_to_end(&self, name: &str) -> Option<u32> {
        self.number_like(self.depth.wrapping_sub(1), name)
    }

    #[inline]
    fn number_like(&self, slot: usize, name: &str) -> Option<u32> {
        let is_it =
            |&guess: &u32| self.names.get(guess as usize).is_some_and(|one| *one.text == *name);
        self.slots.get(slot).map(|slot| slot.name).filter(is_it).or_else(|| self.number(name))
    }

    pub fn add_name(&mut self, text: Arc<str>) -> u32 {
        let number = self.names.len() as u32;
        self.numbers.insert(Arc::clone(&text), number);
        self.names.push(Name { text, innermost: None, unmeasured: 0, begun: 0, reads: 0 });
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
        let slot = &mut self.slots[self.depth];
        slot.mark.words.resize(words, 0);
        slot.recursion.words.resize(words, 0);
    }

    /// The place in the tree for a region that begins now, if it has one yet. A call inside another of
    /// the same name shares its place.
    pub fn node(&self, name: u32) -> Option<u32> {
        let placed =
            || self.nodes.get(&(name, self.current.map(|at| self.slots[at].node))).copied();
        let is_full = self.nodes.len() >= self.names.len() + TREE_LIMIT;
        let at_top = || self.nodes.get(&(name, None)).copied().filter(|_| is_full);
        self.innermost(name).map(|open| open.node).or_else(placed).or_else(at_top)
    }

    /// Gives that region a place, which `add` makes from its parent's.
    pub fn add_node(&mut self, name: u32, add: impl FnOnce(Option<u32>) -> u32) -> u32 {
        let is_full = self.nodes.len() >= self.names.len() + TREE_LIMIT;
        let parent = self.current.filter(|_| !is_full).map(|at| self.slots[at].node);
        *self.nodes.entry((name, parent)).or_insert_with(|| add(parent))
    }

    /// Numbers the calls from the start again.
    pub fn forget_calls(&mut self) {
        self.begun = 0;
        self.names.iter_mut().for_each(|name| (name.begun, name.reads) = (0, 0));
    }

    /// Opens a region, for which there must be room, and returns the mark to fill. The first
    /// `listed_calls` of each name are to be listed.
    #[inline]
    pub fn push(&mut self, name: u32, node: u32, listed_calls: u64) -> &mut Mark {
        let (at, parent) = (self.depth, self.current);
        let parent_id = parent.and_then(|parent| self.slots[parent].listed_id);
        let state = &mut self.names[name as usize];
        let (id, namesake) =
            ((state.begun < listed_calls).then_some(self.begun), state.innermost.replace(at));
        state.begun += 1;
        let around = parent.map(|parent| self.slots[parent].node);
        let slot = &mut self.slots[at];
        slot.place = namesake.is_none().then_some((name, around));
        (slot.listing, slot.listed_id) = (id.map(|id| (id, parent_id)), id.or(parent_id));
        (slot.name, slot.node, slot.inner_nsec, slot.recursion.has_happened) =
            (name, node, 0, false);
        (slot.parent, slot.namesake, slot.state) = (parent, namesake, State::Enclosing);
        (self.current, self.depth, self.begun) = (Some(at), at + 1, self.begun + 1);
        &mut slot.mark
    }

    /// What the call around this name's innermost one is to leave out, if it has the same name.
    #[inline]
    pub fn recursion(&mut self, name: u32) -> Option<&mut Recursion> {
        let outer = self.innermost(name)?.namesake?;
        Some(&mut self.slots[outer].recursion)
    }

    #[inline]
    pub fn innermost(&self, name: u32) -> Option<&Open> {
        self.names[name as usize].innermost.map(|at| &self.slots[at])
    }

    /// Ends the innermost region of this name, which took `nsec`.
    #[inline]
    pub fn pop(&mut self, name: u32, nsec: u64) {
        let Some(at) = self.name(name).innermost else { return };
        self.name(name).innermost = self.slots[at].namesake;
        if self.slots[at].state == State::Enclosing {
            while let Some(inner) = self.current.filter(|&inner| inner >= at) {
                self.slots[inner].state = State::Outlived;
                self.current = self.slots[inner].parent;
            }
            if let Some(parent) = self.current {
                self.slots[parent].inner_nsec += nsec;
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
                    nesting.push(name, 0, u64::MAX);
                    let parent = nesting.innermost(name).unwrap().listing.unwrap().1;
                    prop_assert_eq!(parent, enclosing.last().copied());
                    open.push((name, id));
                    enclosing.push(id);
                } else {
                    let id = open.iter().rposition(|one| one.0 == name).map(|at| open.remove(at).1);
                    prop_assert_eq!(nesting.innermost(name).and_then(|found| found.listed_id), id);
                    nesting.pop(name, 0);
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
