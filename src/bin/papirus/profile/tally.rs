//! Follows what each process has mapped, and counts the samples of each place in a file and of each
//! thread. It grows with the number of those, and not with the length of the run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::IndexMap;
use papirus::profile::{FileId, Happening, Mapping, Task};
use rustc_hash::{FxHashMap, FxHashSet};

use super::mapped_file::{MappedFile, before_deletion, present_mappings};

/// Where an instruction is, whichever process ran it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// So many bytes into one of [`Tally::files`].
    InFile(usize, u64),
    Kernel,
    Unknown,
}

/// The rest of a mapping whose start is its key.
#[derive(Clone, Copy)]
struct Segment {
    end: u64,
    offset: u64,
    file: usize,
}

#[derive(Default)]
struct Process {
    code: BTreeMap<u64, Segment>,
    threads: FxHashSet<u32>,
    /// How many of [`Tally::losses`] its `code` has caught up with.
    losses: u64,
}

#[derive(Default)]
pub struct Tally {
    counters: usize,
    pub files: IndexMap<(PathBuf, FileId), MappedFile>,
    /// The samples of each counter.
    pub places: FxHashMap<Place, Vec<u64>>,
    /// The last name of each thread that has samples, and those.
    pub threads: FxHashMap<Task, (String, Vec<u64>)>,
    /// Whether a process had samples after a loss, and ended before its mappings could be read.
    pub has_doubtful_names: bool,
    /// How often records were lost. Any of them may have told of a mapping, in any process.
    losses: u64,
    /// Of the living only.
    processes: FxHashMap<u32, Process>,
    names: FxHashMap<u32, String>,
}

impl Tally {
    pub fn new(counters: usize) -> Self {
        Self { counters, ..Self::default() }
    }

    pub fn note(&mut self, task: Task, counter: usize, happening: Happening) {
        match happening {
            Happening::Sample { address } => self.sample(task, counter, address),
            Happening::Mapped(mapping) => self.map(task, *mapping),
            Happening::Named { name, is_exec } => {
                let process = self.processes.entry(task.process).or_default();
                if is_exec {
                    *process = Process { losses: self.losses, ..Process::default() };
                }
                process.threads.insert(task.thread);
                self.threads.get_mut(&task).into_iter().for_each(|known| known.0 = name.clone());
                self.names.insert(task.thread, name);
            }
            Happening::Born(parent) => {
                if task.process != parent.process {
                    let parent = self.processes.get(&parent.process);
                    let (code, losses) =
                        parent.map(|one| (one.code.clone(), one.losses)).unwrap_or_default();
                    let process = Process { code, losses, ..Process::default() };
                    self.processes.insert(task.process, process);
                }
                self.processes.entry(task.process).or_default().threads.insert(task.thread);
                let name = self.names.get(&parent.thread).cloned();
                self.names.insert(task.thread, name.unwrap_or_default());
            }
            Happening::Ended => {
                self.names.remove(&task.thread);
                let threads = self.processes.get_mut(&task.process).map(|one| &mut one.threads);
                if threads.is_some_and(|threads| threads.remove(&task.thread) && threads.is_empty())
                {
                    self.processes.remove(&task.process);
                }
            }
            Happening::Lost(_) => self.losses += 1,
            Happening::Throttled => {}
        }
    }

    fn map(&mut self, task: Task, Mapping { range, offset, path, id }: Mapping) {
        let path = before_deletion(&path).unwrap_or(&path);
        let entry = self.files.entry((path.into(), id.clone()));
        let segment = Segment { end: range.end, offset, file: entry.index() };
        entry.or_insert_with(|| MappedFile::new(path.into(), id));
        self.processes.entry(task.process).or_default().map(range.start, segment);
    }

    /// Makes up for records of mappings that may have been lost.
    fn catch_up(&mut self, task: Task) {
        self.processes.entry(task.process).or_default().losses = self.losses;
        let mappings = present_mappings(task);
        self.has_doubtful_names |= mappings.is_empty();
        for mapping in mappings {
            // A deleted file cannot be opened anew, but it may be held already.
            let is_held = matches!(
                self.processes[&task.process].find(mapping.range.start),
                Some(Place::InFile(file, offset)) if offset == mapping.offset
                    && before_deletion(&mapping.path) == Some(&self.files[file].path)
            );
            if !is_held {
                self.map(task, mapping);
            }
        }
    }

    fn sample(&mut self, task: Task, counter: usize, address: Option<u64>) {
        if self.losses > self.processes.get(&task.process).map_or(0, |process| process.losses) {
            self.catch_up(task);
        }
        let find = |address| self.processes.get(&task.process)?.find(address);
        let place =
            address.map_or(Place::Kernel, |address| find(address).unwrap_or(Place::Unknown));
        if let Place::InFile(file, _) = place {
            self.files[file].hold(task);
        }
        let none = || vec![0; self.counters];
        self.places.entry(place).or_insert_with(none)[counter] += 1;
        let named = || (self.names.get(&task.thread).cloned().unwrap_or_default(), none());
        self.threads.entry(task).or_insert_with(named).1[counter] += 1;
    }
}

impl Process {
    /// No record tells of an unmapping, so new code takes the place of whatever it overlaps.
    fn map(&mut self, start: u64, new: Segment) {
        let below = self.code.range(..new.end).rev().map(|(&start, &old)| (start, old));
        for (old_start, old) in Vec::from_iter(below.take_while(|(_, old)| old.end > start)) {
            self.code.remove(&old_start);
            if old_start < start {
                self.code.insert(old_start, Segment { end: start, ..old });
            }
            if old.end > new.end {
                let offset = old.offset.wrapping_add(new.end - old_start);
                self.code.insert(new.end, Segment { offset, ..old });
            }
        }
        self.code.insert(start, new);
    }

    fn find(&self, address: u64) -> Option<Place> {
        let (start, segment) = self.code.range(..=address).next_back()?;
        let offset = segment.offset.wrapping_add(address - start);
        (address < segment.end).then_some(Place::InFile(segment.file, offset))
    }
}

#[test]
fn new_code_replaces_only_what_it_overlaps() {
    let mut process = Process::default();
    process.map(0x1000, Segment { end: 0x5000, offset: 0x100, file: 0 });
    process.map(0x2000, Segment { end: 0x3000, offset: 0, file: 1 });
    let found = [0xfff, 0x1fff, 0x2000, 0x3000, 0x5000].map(|address| process.find(address));
    let at = |file, offset| Some(Place::InFile(file, offset));
    assert_eq!(found, [None, at(0, 0x10ff), at(1, 0), at(0, 0x2100), None]);
}

#[test]
fn names_are_in_doubt_if_a_process_is_gone_after_a_loss() {
    // No process has an id above 2^22.
    let (mut tally, task) = (Tally::new(1), Task { process: 1 << 23, thread: 1 << 23 });
    let sample = Happening::Sample { address: Some(0x1000) };
    tally.note(task, 0, sample.clone());
    tally.note(task, 0, Happening::Lost(1));
    assert!(!tally.has_doubtful_names);
    tally.note(task, 0, sample);
    assert!(tally.has_doubtful_names);
}
