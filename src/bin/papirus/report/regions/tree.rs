//! Adds up how regions nest, from a thread's own tree or from its calls.

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::summary::Branch;
use crate::region_files::Node;

/// A call that later ones may lie inside.
struct Enclosing {
    id: i64,
    branch: usize,
    /// Whether the next call outwards in the same branch is among the enclosing ones.
    is_recursive: bool,
}

#[derive(Default)]
pub struct Tree {
    /// By the parent's place and the name. Each has the number of the last thread that is among its
    /// threads, and gets its name and depth at the finish.
    branches: IndexMap<(Option<usize>, String), (Branch, u64)>,
    /// Counts the threads from 1.
    thread: u64,
    enclosing: Vec<Enclosing>,
    /// The branch of each name among those.
    open: IndexMap<String, usize>,
    /// The time of the thread's outermost regions, and the greatest such time.
    outer_seconds: f64,
    pub longest_seconds: f64,
}

impl Tree {
    pub fn begin_thread(&mut self) {
        (self.thread, self.outer_seconds) = (self.thread + 1, 0.0);
        self.enclosing.clear();
        self.open.clear();
    }

    fn add(&mut self, place: usize, threads: u64, calls: u64, seconds: f64, own_seconds: f64) {
        let Some(((parent, _), (sums, last_thread))) = self.branches.get_index_mut(place) else {
            return;
        };
        // A call that was still open at the last save has a time, and is not among the calls.
        let begun = calls.max((seconds > 0.0).into());
        if begun > 0 && std::mem::replace(last_thread, self.thread) != self.thread {
            sums.threads += threads.min(begun);
        }
        sums.calls = sums.calls.saturating_add(calls);
        sums.seconds += seconds;
        sums.own_seconds += own_seconds;
        if parent.is_none() {
            self.outer_seconds += seconds / threads as f64;
            self.longest_seconds = self.longest_seconds.max(self.outer_seconds);
        }
    }

    fn place(&mut self, parent: Option<usize>, name: &str) -> usize {
        let entry = self.branches.entry((parent, name.into()));
        let place = entry.index();
        entry.or_default();
        place
    }

    /// Adds the tree of a thread, or of so many that were added up.
    pub fn add_nodes(&mut self, nodes: &[Node], threads: u64) -> Result<()> {
        let mut places = Vec::with_capacity(nodes.len());
        for &Node { ref name, parent, calls, real_time_nsec, own_nsec, .. } in nodes {
            let flaw = "a `parent` in `tree` does not come before its child; mend it";
            let earlier = |at: usize| places.get(at).copied().context(flaw);
            let place = self.place(parent.map(earlier).transpose()?, name);
            self.add(place, threads, calls, real_time_nsec as f64 / 1e9, own_nsec as f64 / 1e9);
            places.push(place);
        }
        Ok(())
    }

    /// Adds one of a thread's calls, which come as they began. Says whether it lies inside another of
    /// the same name, whose figures then include its own.
    pub fn add_call(&mut self, id: i64, parent: i64, name: &str, calls: u64, seconds: f64) -> bool {
        while let Some(ended) = self.enclosing.pop_if(|last| last.id > parent) {
            if !ended.is_recursive {
                self.open.pop();
            }
        }
        let parent = self.enclosing.last().filter(|last| last.id == parent).map(|last| last.branch);
        let namesake = self.open.get(name).copied().filter(|_| parent.is_some());
        let branch = namesake.unwrap_or_else(|| self.place(parent, name));
        self.add(branch, 1, calls, if namesake.is_some() { 0.0 } else { seconds }, seconds);
        parent.into_iter().for_each(|parent| self.branches[parent].0.own_seconds -= seconds);
        let is_recursive = self.open.contains_key(name);
        if !is_recursive {
            self.open.insert(name.into(), branch);
        }
        self.enclosing.push(Enclosing { id, branch, is_recursive });
        namesake.is_some()
    }

    /// Each branch followed by those inside it, the longest first.
    pub fn finish(self) -> Vec<Branch> {
        let mean = |(sums, _): &(Branch, _)| sums.seconds / sums.threads.max(1) as f64;
        let mut lengths: Vec<_> = self.branches.values().map(mean).collect();
        let mut children = vec![Vec::new(); lengths.len() + 1];
        for (place, (parent, _)) in self.branches.keys().enumerate().rev() {
            children[parent.map_or(0, |parent| parent + 1)].push(place);
            // A region that never ended may have no time of its own, but those inside it have.
            if let Some(parent) = parent.filter(|&parent| self.branches[parent].0.threads == 0) {
                lengths[parent] += lengths[place];
            }
        }
        children
            .iter_mut()
            .for_each(|places| places.sort_by(|&a, &b| lengths[a].total_cmp(&lengths[b])));
        let (mut waiting, mut all) =
            (Vec::from_iter(children[0].iter().map(|&place| (place, 0))), Vec::new());
        while let Some((place, depth)) = waiting.pop() {
            let Some(((_, name), (sums, _))) = self.branches.get_index(place) else { continue };
            let own_seconds = sums.own_seconds.max(0.0);
            all.push(Branch { name: name.clone(), depth, own_seconds, ..*sums });
            waiting.extend(children[place + 1].iter().map(|&child| (child, depth + 1)));
        }
        all
    }
}
