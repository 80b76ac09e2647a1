//! What each event of a set asks of the kernel: which counters, and where.

use std::ffi::c_int;

use super::{Options, Target};
use crate::events::{Event, Part, Recipe, counts_for_cpu};
use crate::perf::{Counter, Encoding, Site, Unit};
use crate::{Error, ErrorKind, Result};

/// An event of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub event: Event,
    /// Overflows after each so many counts; 0 for never.
    pub period: u64,
}

/// The part of a recipe that some counters stand for.
#[derive(Clone, Copy, Debug)]
pub struct Purpose {
    /// The number of the recipe's input that `part` belongs to.
    pub input: usize,
    pub part: &'static Part,
}

/// Counters at one site, in the order of their purpose's terms.
#[derive(Clone, Debug)]
pub struct Piece {
    pub site: Site,
    pub counters: Vec<Counter>,
    pub purpose: Purpose,
}

impl Piece {
    /// The counter whose count is the piece's value, if it is that simple.
    pub fn only_counter(&self) -> Option<Counter> {
        matches!(self.purpose.part.terms[..], [(1, _)]).then(|| self.counters[0])
    }
}

/// One event's counters.
#[derive(Clone, Debug)]
pub struct Demand {
    pub member: Member,
    pub recipe: &'static Recipe,
    pub pieces: Vec<Piece>,
}

impl Demand {
    /// What `member` needs to count each of `tasks` under `options`.
    pub fn new(member: Member, options: &Options, tasks: &[Option<c_int>]) -> Result<Self> {
        let recipe = member.event.recipe()?;
        let purposes = (recipe.inputs().iter().enumerate())
            .flat_map(|(input, sum)| sum.iter().map(move |part| Purpose { input, part }))
            .collect();
        let pieces: Vec<_> = on_chosen_socket(purposes, options.cpu)?
            .into_iter()
            .flat_map(|purpose| pieces(purpose, options, tasks))
            .collect();
        if pieces.is_empty() {
            return Err(Error::new(
                ErrorKind::Unavailable,
                "the chosen CPU is of a core type that lacks this event; choose another CPU",
            ));
        }
        Ok(Self { member, recipe, pieces })
    }

    /// The places in `pieces` of those that should be measured at the same moments.
    pub fn clusters(&self) -> Vec<(Site, Vec<usize>)> {
        let mut all = Vec::new();
        for inputs in self.recipe.clusters() {
            let mut sites = std::collections::BTreeMap::<_, Vec<_>>::new();
            for (at, piece) in self.pieces.iter().enumerate() {
                if inputs.contains(&piece.purpose.input) {
                    sites.entry(piece.site).or_default().push(at);
                }
            }
            all.extend(sites);
        }
        all
    }

    /// The counters of some of `pieces`.
    pub fn counters(&self, pieces: &[usize]) -> Vec<Counter> {
        pieces.iter().flat_map(|&at| self.pieces[at].counters.clone()).collect()
    }

    /// Whether the event is one kernel counter at each of its sites, with no arithmetic.
    pub fn is_native(&self) -> bool {
        matches!(self.recipe, Recipe::Count(_))
            && self.pieces.iter().all(|piece| piece.only_counter().is_some())
    }

    /// The counters that overflow for this event.
    pub fn samplers(&self) -> impl Iterator<Item = (Site, Counter)> {
        let period = self.member.period;
        let pieces = self.pieces.iter().filter(move |_| period != 0);
        pieces.filter_map(move |piece| {
            Some((piece.site, Counter { period, ..piece.only_counter()? }))
        })
    }
}

/// A set tied to a CPU counts a shared unit on that CPU's socket alone, unless the name chose another.
fn on_chosen_socket(purposes: Vec<Purpose>, cpu: Option<u32>) -> Result<Vec<Purpose>> {
    let Some(cpu) = cpu else { return Ok(purposes) };
    let mut near = Vec::new();
    for &purpose in &purposes {
        if counts_for_cpu(purpose.part.unit, cpu)? {
            near.push(purpose);
        }
    }
    Ok(if near.is_empty() { purposes } else { near })
}

fn pieces(purpose: Purpose, options: &Options, tasks: &[Option<c_int>]) -> Vec<Piece> {
    let unit = purpose.part.unit;
    let encodings: Vec<Encoding> = purpose.part.terms.iter().map(|term| term.1).collect();
    let cpu = encodings.iter().find_map(|encoding| encoding.cpu).or(options.cpu);
    let piece = |site| Piece {
        site,
        counters: encodings.iter().map(|&each| Counter::new(unit, each, options.domain)).collect(),
        purpose,
    };
    match unit {
        Unit::Shared { .. } => vec![piece(Site::here(unit))],
        _ if cpu.is_some_and(|cpu| !unit.is_on(cpu)) => vec![],
        _ => tasks.iter().map(|&task| piece(Site { unit, task, cpu })).collect(),
    }
}

/// The tasks that `options` aims at, as [`Site::task`] spells them.
pub fn tasks(options: &Options) -> Result<Vec<Option<c_int>>> {
    let invalid = |text: &'static str| Err(Error::new(ErrorKind::Invalid, text));
    match options.target {
        _ if options.domain.is_empty() => invalid("the domain must include a privilege level"),
        Target::Task(0) | Target::Process(0) => invalid("0 is not the id of a process or thread"),
        Target::Everything if options.cpu.is_none() => {
            invalid("a set that counts every task needs a CPU; make one set for each")
        }
        Target::Everything if options.inherit || options.from_exec => {
            invalid("a set that counts every task on a CPU cannot follow children or exec")
        }
        Target::Everything => Ok(vec![None]),
        Target::ThisThread => Ok(vec![Some(0)]),
        Target::Task(task) => Ok(vec![Some(task.try_into().unwrap_or(c_int::MAX))]),
        Target::Process(process) => threads_of(process),
        Target::ThisProcess => threads_of(std::process::id()),
    }
}

fn threads_of(process: u32) -> Result<Vec<Option<c_int>>> {
    let entries = std::fs::read_dir(format!("/proc/{process}/task")).map_err(|error| {
        let text = format!("cannot list the threads of process {process}; is it running? {error}");
        Error::new(ErrorKind::System, text)
    })?;
    let ids = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let mut threads: Vec<_> = ids.map(Some).collect();
    threads.sort_unstable();
    Ok(threads)
}
