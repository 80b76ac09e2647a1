//! What the threads of one process share while they record: the settings, the events and the problems.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::columns::{Choice, Column};
use super::problems::{Kind, Problems};
use crate::sync::fork_guard;
use crate::sync::mutex::lock;
use crate::sys::environment;
use crate::{Domain, Error, ErrorKind, EventSet, Options, Result, Target};

/// How many calls of one name on one thread a report lists singly, unless the user asks otherwise.
const LISTED_CALLS: u64 = 1000;

pub struct Shared {
    generation: u32,
    /// Whether regions count all the process's threads.
    pub is_whole: bool,
    pub is_verbose: bool,
    pub listed_calls: u64,
    requested: OnceLock<Option<String>>,
    choice: OnceLock<Choice>,
    whole_set: Mutex<Weak<EventSet>>,
    pub problems: Mutex<Problems>,
    is_finished: AtomicBool,
    has_refused: AtomicBool,
}

/// The value of a variable, if it has one that `parse` takes. Any other gets a line with the `cure`.
pub fn setting<T>(name: &str, cure: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let text = environment::text(name)?;
    parse(&text).or_else(|| {
        environment::warn(format_args!("{name}={text:?} is ignored; give {cure}"));
        None
    })
}

impl Shared {
    pub fn new() -> Self {
        let calls =
            |text: &str| text.eq_ignore_ascii_case("all").then_some(u64::MAX).or(text.parse().ok());
        Self {
            generation: fork_guard::generation(),
            is_whole: counts_whole_process(),
            is_verbose: environment::flag("PAPI_HL_VERBOSE"),
            listed_calls: setting("PAPIRUS_HL_CALLS", "a whole number or `all`", calls)
                .unwrap_or(LISTED_CALLS),
            requested: OnceLock::new(),
            choice: OnceLock::new(),
            whole_set: Mutex::default(),
            problems: Mutex::default(),
            is_finished: AtomicBool::new(false),
            has_refused: AtomicBool::new(false),
        }
    }

    /// False for what a forked child has from an ancestor.
    #[inline]
    pub fn is_of_this_process(&self) -> bool {
        self.generation == fork_guard::generation()
    }

    pub fn has_begun(&self) -> bool {
        self.choice.get().is_some()
    }

    pub fn request(&self, events: String) -> Result<()> {
        let _guard = fork_guard::enter();
        self.requested.set(Some(events)).map_err(|_| {
            Error::new(ErrorKind::Running, "the events are chosen once, before the first region")
        })
    }

    /// Empty until the first region begins.
    pub fn columns(&self) -> &[Column] {
        self.choice.get().map_or(&[], |choice| &choice.columns)
    }

    /// Leaves running counters in `set`, or none if there are no events. It may hold stopped ones.
    pub fn start_counting(&self, set: &mut Option<Arc<EventSet>>, domain: Domain) -> Result<()> {
        let mut whole_set = self.is_whole.then(|| lock(&self.whole_set));
        if let Some(running) = whole_set.as_ref().and_then(|shared| shared.upgrade()) {
            *set = Some(running);
            return Ok(());
        }
        let mut first = None;
        let choice = self.choice.get_or_init(|| self.choose(domain, &mut first));
        if set.is_none() && !choice.columns.is_empty() {
            *set = Some(Arc::new(first.map_or_else(|| choice.open(), Ok)?));
        }
        if let Some(own) = set.as_mut().and_then(Arc::get_mut).filter(|own| !own.is_running()) {
            own.start()?;
        }
        if let (Some(shared), Some(set)) = (&mut whole_set, set) {
            **shared = Arc::downgrade(set);
        }
        Ok(())
    }

    /// Leaves the set with which the events were tried in `first`.
    fn choose(&self, domain: Domain, first: &mut Option<EventSet>) -> Choice {
        let target = if self.is_whole { Target::ThisProcess } else { Target::ThisThread };
        let multiplex = environment::flag("PAPI_MULTIPLEX");
        let options = Options { target, multiplex, domain, ..Options::default() };
        let list = self.requested.get_or_init(|| environment::text("PAPI_EVENTS"));
        let (choice, set) = Choice::new(list.as_deref(), options, &mut lock(&self.problems));
        if self.is_verbose {
            let keys = choice.columns.iter().map(|column| &*column.key);
            let keys: Vec<_> = ["real time"].into_iter().chain(keys).collect();
            environment::warn(format_args!("regions record {}", keys.join(", ")));
        }
        *first = Some(set);
        choice
    }

    pub fn note(&self, kind: Kind, item: &str, cause: impl Display) {
        let _guard = fork_guard::enter();
        lock(&self.problems).note(kind, item, cause);
    }

    pub fn note_uncounted(&self, region: &str, why: impl Display) {
        let cause = format_args!("it has times but no counts, because {why}");
        self.note(Kind::Uncounted, region, cause);
    }

    /// Refuses all later calls. False if that has been done before.
    pub fn finish(&self) -> bool {
        !self.is_finished.swap(true, Relaxed)
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.is_finished.load(Relaxed)
    }

    pub fn require_unfinished(&self) -> Result<()> {
        if self.is_finished() { Err(self.refuse()) } else { Ok(()) }
    }

    #[cold]
    pub fn refuse(&self) -> Error {
        const TEXT: &str = "the report of regions is closed, so later calls are not in it";
        if !self.has_refused.swap(true, Relaxed) {
            let _guard = fork_guard::enter();
            environment::warn(TEXT);
        }
        Error::new(ErrorKind::NotRunning, TEXT)
    }
}

/// Whether `PAPIRUS_HL_WHOLE_PROCESS` asks that a region count all the threads of its process.
pub fn counts_whole_process() -> bool {
    environment::flag("PAPIRUS_HL_WHOLE_PROCESS")
}
