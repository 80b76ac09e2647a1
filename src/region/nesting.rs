//! One thread's open regions. Beginning or ending one takes constant time, however many are open.

use super::lap::{NSEC, Shape};
use super::meter::Mark;

/// The most regions that one thread can have open at once.
pub const DEPTH_LIMIT: usize = 1_000_000;

/// A region that has begun.
#[derive(Debug, Default)]
pub struct Open {
    /// Its id, if the report lists it, and that of the nearest listed call around it.
    pub id: Option<u64>,
    pub parent_id: Option<u64>,
    pub name: u32,
    /// Its place in the tree of regions.
    pub node: u32,
    pub mark: Mark,
    /// The time in the regions directly inside it that have ended.
    pub inner_nsec: u64,
    /// The laps of the calls of its own name inside it. It is empty until one has ended.
    recursion: Vec<u64>,
    /// The slots of the region around it, and of the next one outwards that has the same name.
    parent: Option<u32>,
    namesake: Option<u32>,
    state: State,
}

impl Open {
    /// Takes the inner calls of the same name out of this call's lap.
    #[inline]
    pub fn leave_out_recursion(&self, shape: &Shape, lap: &mut [u64]) {
        if !self.recursion.is_empty() {
            shape.subtract(lap, &self.recursion);
        }
    }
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

/// What has been done with one name.
#[derive(Debug, Default)]
pub struct Uses {
    innermost: Option<u32>,
    /// Beginnings that are not measured here, whose ends are to be let pass.
    pub unmeasured: u64,
    begun: u64,
    pub reads: u64,
}

#[derive(Debug, Default)]
pub struct Nesting {
    /// Those from `depth` on are spare, and keep their memory.
    slots: Vec<Open>,
    pub depth: usize,
    /// The innermost enclosing region.
    current: Option<u32>,
    /// By the name's number.
    uses: Vec<Uses>,
    pub begun: u64,
}

impl Nesting {
    /// This allocates for a name that is new.
    #[inline]
    pub fn uses(&mut self, name: u32) -> &mut Uses {
        if name as usize >= self.uses.len() {
            self.uses.resize_with(name as usize + 1, Uses::default);
        }
        &mut self.uses[name as usize]
    }

    #[inline]
    fn slot(&self, at: Option<u32>) -> Option<&Open> {
        at.map(|at| &self.slots[at as usize])
    }

    #[inline]
    pub fn innermost(&self, name: u32) -> Option<&Open> {
        self.slot(self.uses.get(name as usize)?.innermost)
    }

    /// Whether a read or an end of this name belongs to a beginning that was not measured. Those past
    /// the depth limit lie inside any measured namesake, and inherited ones outside.
    #[inline]
    pub fn is_unmeasured(&self, name: u32) -> bool {
        let uses = &self.uses[name as usize];
        uses.unmeasured > 0 && (uses.innermost.is_none() || self.depth == DEPTH_LIMIT)
    }

    /// The latest region that is still open, which is nearly always the next to end.
    #[inline]
    pub fn latest(&self) -> Option<&Open> {
        self.slots.get(self.depth.wrapping_sub(1))
    }

    /// The node that a region which begins now lies inside.
    #[inline]
    pub fn around(&self) -> Option<u32> {
        self.slot(self.current).map(|open| open.node)
    }

    /// The slot for the next region, as the last one there left it, if it has room for a mark of this size.
    #[inline]
    pub fn spare(&self, words: usize) -> Option<&Open> {
        self.slots.get(self.depth).filter(|slot| slot.mark.words.len() == words)
    }

    pub fn make_room(&mut self, name: u32, words: usize) {
        self.uses(name);
        if self.depth == self.slots.len() {
            self.slots.push(Open::default());
        }
        let slot = &mut self.slots[self.depth];
        slot.mark.words.resize(words, 0);
        slot.recursion.resize(words, 0);
    }

    /// Numbers the calls from the start again, after some of `name` that were the first.
    pub fn forget_calls(&mut self, name: u32) {
        let uses = self.uses(name);
        (uses.begun, uses.reads) = (0, 0);
        self.begun = 0;
    }

    /// Opens a region, for which there must be room, and returns the mark to fill. The first
    /// `listed_calls` of each name are to be listed.
    #[inline]
    pub fn push(&mut self, name: u32, node: u32, listed_calls: u64) -> &mut Mark {
        let parent_id = self.slot(self.current).and_then(|parent| parent.id.or(parent.parent_id));
        let (at, uses) = (self.depth as u32, &mut self.uses[name as usize]);
        let slot = &mut self.slots[self.depth];
        (slot.id, slot.parent_id) = ((uses.begun < listed_calls).then_some(self.begun), parent_id);
        (slot.name, slot.node, slot.inner_nsec, slot.state) = (name, node, 0, State::Enclosing);
        (slot.parent, slot.namesake) = (self.current.replace(at), uses.innermost.replace(at));
        slot.recursion.clear();
        uses.begun += 1;
        self.begun += 1;
        self.depth += 1;
        &mut slot.mark
    }

    /// Ends the innermost region of this name, and leaves its inner calls of that name out of its `lap`.
    #[inline]
    pub fn pop(&mut self, name: u32, shape: &Shape, lap: &mut [u64]) {
        let innermost = &mut self.uses[name as usize].innermost;
        let Some(at) = *innermost else { return };
        let Open { namesake, state, .. } = self.slots[at as usize];
        *innermost = namesake;
        if let Some(outer) = namesake {
            let recursion = &mut self.slots[outer as usize].recursion;
            recursion.resize(lap.len(), 0);
            shape.add(recursion, lap);
        }
        if state == State::Enclosing {
            while let Some(inner) = self.current.filter(|&inner| inner >= at) {
                let inner = &mut self.slots[inner as usize];
                (inner.state, self.current) = (State::Outlived, inner.parent);
            }
            if let Some(parent) = self.current {
                self.slots[parent as usize].inner_nsec += lap[NSEC];
            }
        }
        let ended = &mut self.slots[at as usize];
        ended.leave_out_recursion(shape, lap);
        ended.state = State::Ended;
        while self.depth > 0 && self.slots[self.depth - 1].state == State::Ended {
            self.depth -= 1;
        }
    }

    /// The name of each open region.
    pub fn open(&self) -> impl Iterator<Item = u32> {
        let open = self.slots[..self.depth].iter().filter(|slot| slot.state != State::Ended);
        open.map(|slot| slot.name)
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
            let (mut open, mut enclosing) = (Vec::<(u32, u64)>::new(), Vec::new());
            for (begins, name) in calls {
                if begins {
                    let id = nesting.begun;
                    nesting.make_room(name, 0);
                    nesting.push(name, 0, u64::MAX);
                    let parent = nesting.innermost(name).unwrap().parent_id;
                    prop_assert_eq!(parent, enclosing.last().copied());
                    open.push((name, id));
                    enclosing.push(id);
                } else {
                    let id = open.iter().rposition(|one| one.0 == name).map(|at| open.remove(at).1);
                    prop_assert_eq!(nesting.innermost(name).and_then(|found| found.id), id);
                    if id.is_some() {
                        nesting.pop(name, &Shape::default(), &mut [0; 2]);
                    }
                    if let Some(at) = enclosing.iter().position(|&other| Some(other) == id) {
                        enclosing.truncate(at);
                    }
                }
                prop_assert!(nesting.open().eq(open.iter().map(|one| one.0)));
                prop_assert_eq!(nesting.depth == 0, open.is_empty());
            }
        }
    }
}
