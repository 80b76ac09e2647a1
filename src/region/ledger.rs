//! What one thread's calls add up to. Its size follows the names and how they nest, and not the calls.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::lap::{NSEC, Shape};
use super::meter::now_nsec;
use super::names::Names;
use crate::sys::clock;

/// How many more nodes than names a tree may have. Regions that would make it larger still are put at
/// its top.
const TREE_LIMIT: usize = 100_000;

/// The table of the calls that have only their times.
pub const UNCOUNTED: u32 = 0;

/// Stands for the calls that have one name and one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sum {
    pub name: u32,
    pub table: u32,
}

/// The sums of one shape, in the order of the names. Each is a number of calls, and then their laps as one.
#[derive(Clone, Debug, Default)]
struct Table {
    shape: Shape,
    rows: Vec<u64>,
}

impl Table {
    #[inline]
    fn row(&self, name: u32) -> Range<usize> {
        let width = 1 + self.shape.words();
        name as usize * width..(name as usize + 1) * width
    }
}

/// The calls that have one name, and lie inside the same regions.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: u32,
    /// It comes before its children.
    pub parent: Option<u32>,
    pub calls: u64,
    pub nsec: u64,
    /// The part of that time which was spent in no region inside it.
    pub own_nsec: u64,
    /// When its first call began, and when its last ended. What has not happened is 0.
    pub span_nsec: [u64; 2],
}

impl Node {
    /// Such a call's time grows, though nothing is recorded.
    fn is_in_first_call(&self) -> bool {
        self.calls == 0 && self.span_nsec[0] != 0
    }

    #[inline]
    fn add(&mut self, calls: u64, nsec: u64, own_nsec: u64) {
        self.calls += calls;
        self.nsec += nsec;
        self.own_nsec += own_nsec;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// The kernel's id for the thread; `None` if these are several that have ended.
    pub thread_id: Option<i32>,
    pub threads: u64,
    /// The thread's CPU time since its birth. It is looked up for each report.
    pub cpu_nsec: u64,
    /// The table and the lap of a region with nothing in it.
    pub overhead: Option<(u32, Vec<u64>)>,
    pub names: Names,
    pub nodes: Vec<Node>,
    /// The place of each node, by its name and parent.
    places: HashTable<u32>,
    tables: Vec<Table>,
    has_changed: bool,
}

impl Ledger {
    pub fn of_thread(id: i32) -> Self {
        Self { thread_id: Some(id), threads: 1, tables: vec![Table::default()], ..Self::default() }
    }

    pub fn look_up_cpu_time(&mut self) {
        self.cpu_nsec = self.thread_id.map_or(0, clock::cpu_time_of_thread);
    }

    /// The place of the node for calls of `name` inside those of the node `around`.
    pub fn find_node(&self, name: u32, around: Option<u32>) -> Option<u32> {
        let under = |parent: Option<u32>| {
            let is_it = |node: &Node| (node.name, node.parent) == (name, parent);
            let hash = FxBuildHasher.hash_one((name, parent));
            self.places.find(hash, |&place| is_it(&self.nodes[place as usize])).copied()
        };
        under(around).or_else(|| under(None).filter(|_| self.is_tree_full()))
    }

    /// As [`Self::find_node`], and adds the node if it is new.
    pub fn add_node(&mut self, name: u32, around: Option<u32>) -> u32 {
        self.find_node(name, around).unwrap_or_else(|| {
            let (place, parent) =
                (self.nodes.len() as u32, around.filter(|_| !self.is_tree_full()));
            self.nodes.push(Node { name, parent, ..Node::default() });
            let hash = |&place: &u32| {
                let node = &self.nodes[place as usize];
                FxBuildHasher.hash_one((node.name, node.parent))
            };
            *self.places.insert_unique(hash(&place), place, hash).get()
        })
    }

    fn is_tree_full(&self) -> bool {
        self.nodes.len() >= self.names.count() + TREE_LIMIT
    }

    /// The table for laps of this shape, which is added if it is new.
    pub fn table_for(&mut self, shape: &Shape) -> u32 {
        let known = self.tables.iter().position(|table| table.shape == *shape);
        known.unwrap_or_else(|| {
            self.tables.push(Table { shape: shape.clone(), rows: Vec::new() });
            self.tables.len() - 1
        }) as u32
    }

    pub fn shape(&self, table: u32) -> &Shape {
        &self.tables[table as usize].shape
    }

    /// How many calls a sum has, and all of them as one lap. `None` until it has room.
    pub fn sum(&self, Sum { name, table }: Sum) -> Option<(u64, &[u64])> {
        let table = &self.tables[table as usize];
        table.rows.get(table.row(name))?.split_first().map(|(&calls, lap)| (calls, lap))
    }

    pub fn make_room(&mut self, Sum { name, table }: Sum) {
        let table = &mut self.tables[table as usize];
        table.rows.resize(table.row(name).end.max(table.rows.len()), 0);
    }

    /// Each sum that has calls, with their number and their lap: of one name, or of all in their order.
    pub fn sums(&self, name: Option<u32>) -> impl Iterator<Item = (Sum, u64, &[u64])> {
        let names = name.map_or(0..self.names.count() as u32, |name| name..name + 1);
        let of_name = |name| (0..self.tables.len() as u32).map(move |table| Sum { name, table });
        names.flat_map(of_name).filter_map(|sum| {
            let (calls, lap) = self.sum(sum)?;
            (calls > 0).then_some((sum, calls, lap))
        })
    }

    #[inline]
    pub fn begin_call(&mut self, node: u32) {
        let [first_began, _] = &mut self.nodes[node as usize].span_nsec;
        if *first_began == 0 {
            *first_began = now_nsec();
        }
    }

    /// Adds a call that ended at `now_nsec`.
    #[inline]
    pub fn end_call(&mut self, node: u32, nsec: u64, own_nsec: u64, now_nsec: u64) {
        let node = &mut self.nodes[node as usize];
        node.add(1, nsec, own_nsec);
        node.span_nsec[1] = now_nsec;
        self.has_changed = true;
    }

    /// False if the sum has no room.
    #[inline]
    pub fn add_to_sum(&mut self, Sum { name, table }: Sum, calls: u64, lap: &[u64]) -> bool {
        let table = &mut self.tables[table as usize];
        let row = table.row(name);
        let Some([count, sum @ ..]) = table.rows.get_mut(row) else { return false };
        *count += calls;
        table.shape.add(sum, lap);
        true
    }

    /// Whether a report would differ from one that was made when this was last asked.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_changed) || self.nodes.iter().any(Node::is_in_first_call)
    }

    /// Gives each region that is in its first call its time so far. A killed job's outermost region
    /// would have none else.
    pub fn add_open_time(&mut self) {
        let (now, mut inner_nsec) = (now_nsec(), vec![0; self.nodes.len()]);
        for (place, node) in self.nodes.iter_mut().enumerate().rev() {
            if node.is_in_first_call() {
                node.nsec = now.saturating_sub(node.span_nsec[0]);
                node.own_nsec = node.nsec.saturating_sub(inner_nsec[place]);
            }
            if let Some(parent) = node.parent {
                inner_nsec[parent as usize] += node.nsec;
            }
        }
    }

    /// Forgets the calls of a name, none of which may be open.
    pub fn forget(&mut self, name: u32) {
        for table in &mut self.tables {
            let row = table.row(name);
            table.rows.get_mut(row).unwrap_or_default().fill(0);
        }
        for node in self.nodes.iter_mut().filter(|node| node.name == name) {
            *node = Node { name, parent: node.parent, ..Node::default() };
        }
        self.has_changed = true;
    }

    /// If there has been one call, and it is shorter than the overhead so far, it becomes the overhead.
    pub fn take_as_overhead(&mut self) {
        let sums: Vec<_> = self.sums(None).collect();
        if let [(sum, 1, lap)] = sums[..]
            && self.overhead.as_ref().is_none_or(|(_, old)| lap[NSEC] < old[NSEC])
        {
            self.overhead = Some((sum.table, lap.to_vec()));
        }
    }

    /// Adds the calls of another thread. The nodes have no spans then.
    pub fn absorb(&mut self, other: &Self) {
        self.threads += other.threads;
        self.cpu_nsec += other.cpu_nsec;
        let mut places = Vec::with_capacity(other.nodes.len());
        for node in &other.nodes {
            let name = self.names.add(other.names.text(node.name));
            let place = self.add_node(name, node.parent.map(|at| places[at as usize]));
            self.nodes[place as usize].add(node.calls, node.nsec, node.own_nsec);
            places.push(place);
        }
        for (theirs, calls, lap) in other.sums(None) {
            let name = self.names.add(other.names.text(theirs.name));
            let sum = Sum { name, table: self.table_for(other.shape(theirs.table)) };
            self.make_room(sum);
            self.add_to_sum(sum, calls, lap);
        }
    }
}
