//! What the threads of one process share: the settings, the events, the problems and the report.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::columns::{self, Column};
use super::folder;
use super::launch::Launch;
use super::problems::{Kind, Problems};
use super::recorder::Recorder;
use super::report::{Header, Report, Thread};
use super::summary::Summary;
use crate::sync::fork_guard;
use crate::sync::mutex::lock;
use crate::sys::{environment, files, lifetime};
use crate::{Domain, Error, ErrorKind, EventSet, Options, Result, Target};

/// This process's, or an ancestor's.
static LATEST: Mutex<Option<Arc<Process>>> = Mutex::new(None);

pub struct Process {
    generation: u32,
    /// Keeps its recorders in reach, or leak checkers would report them.
    _parent: Option<Arc<Self>>,
    launch: Launch,
    /// Where `papi_hl_output` goes.
    directory: PathBuf,
    /// Whether regions count all the process's threads.
    pub is_whole: bool,
    is_verbose: bool,
    requested: OnceLock<Option<String>>,
    columns: OnceLock<(Vec<Column>, Options)>,
    whole_set: Mutex<Weak<EventSet>>,
    recorders: Mutex<Vec<&'static Recorder>>,
    problems: Mutex<Problems>,
    is_finished: AtomicBool,
    has_refused: AtomicBool,
}

impl Process {
    pub fn existing() -> Option<Arc<Self>> {
        let _no_fork = fork_guard::enter();
        lock(&LATEST).clone().filter(|process| process.is_this_one())
    }

    pub fn current() -> Arc<Self> {
        let _no_fork = fork_guard::enter();
        let mut latest = lock(&LATEST);
        let parent = latest.take_if(|process| !process.is_this_one());
        if let Some(parent) = &parent {
            parent.recorders().iter().for_each(|one| one.close_if_idle());
        }
        Arc::clone(latest.get_or_insert_with(|| Arc::new(Self::new(parent))))
    }

    fn new(parent: Option<Arc<Self>>) -> Self {
        lifetime::at_the_very_end(|| {
            // A child of `vfork` or `clone` runs no fork handler, and shows only by its id.
            let process = Self::existing().filter(|one| one.launch.pid == std::process::id());
            if let Some(Err(error)) = process.map(|process| process.finish()) {
                environment::warn(error);
            }
        });
        // The program may change its working directory before it ends.
        let directory = environment::path("PAPI_OUTPUT_DIRECTORY").unwrap_or_else(|| ".".into());
        Self {
            generation: fork_guard::generation(),
            _parent: parent,
            launch: Launch::of_this_process(),
            directory: std::path::absolute(&directory).unwrap_or(directory),
            is_whole: environment::flag("PAPIRUS_HL_WHOLE_PROCESS"),
            is_verbose: environment::flag("PAPI_HL_VERBOSE"),
            requested: OnceLock::new(),
            columns: OnceLock::new(),
            whole_set: Mutex::default(),
            recorders: Mutex::default(),
            problems: Mutex::default(),
            is_finished: AtomicBool::new(false),
            has_refused: AtomicBool::new(false),
        }
    }

    #[inline]
    pub fn is_this_one(&self) -> bool {
        self.generation == fork_guard::generation()
    }

    pub fn request(&self, events: String) -> Result<()> {
        let _no_fork = fork_guard::enter();
        self.requested.set(Some(events)).map_err(|_| {
            Error::new(ErrorKind::Running, "the events are chosen once, before the first region")
        })
    }

    /// Empty until the first region begins.
    pub fn columns(&self) -> &[Column] {
        self.columns.get().map_or(&[], |chosen| &chosen.0)
    }

    /// Leaves running counters in `set`, or none if there are no events. It may hold stopped ones.
    pub fn start_counting(&self, set: &mut Option<Arc<EventSet>>, domain: Domain) -> Result<()> {
        let mut whole_set = self.is_whole.then(|| lock(&self.whole_set));
        if let Some(running) = whole_set.as_ref().and_then(|shared| shared.upgrade()) {
            *set = Some(running);
            return Ok(());
        }
        let (columns, options) = self.columns.get_or_init(|| {
            let (columns, options, first) = self.choose(domain);
            *set = (!columns.is_empty()).then(|| Arc::new(first));
            (columns, options)
        });
        if set.is_none() && !columns.is_empty() {
            let mut new = EventSet::with_options(*options)?;
            new.add_all(&columns.iter().map(|column| column.event).collect::<Vec<_>>())?;
            *set = Some(Arc::new(new));
        }
        if let Some(own) = set.as_mut().and_then(Arc::get_mut).filter(|own| !own.is_running()) {
            own.start()?;
        }
        if let (Some(shared), Some(set)) = (&mut whole_set, set) {
            **shared = Arc::downgrade(set);
        }
        Ok(())
    }

    fn choose(&self, domain: Domain) -> (Vec<Column>, Options, EventSet) {
        let target = if self.is_whole { Target::ThisProcess } else { Target::ThisThread };
        let multiplex = environment::flag("PAPI_MULTIPLEX");
        let options = Options { target, multiplex, domain, ..Options::default() };
        let list = self.requested.get_or_init(|| environment::text("PAPI_EVENTS"));
        let (columns, set) = columns::choose(list.as_deref(), options, &mut lock(&self.problems));
        if self.is_verbose {
            let keys = columns.iter().map(|column| &*column.key);
            let keys: Vec<_> = ["real time"].into_iter().chain(keys).collect();
            environment::warn(format_args!("regions record {}", keys.join(", ")));
        }
        (columns, options, set)
    }

    pub fn enrol(&self, recorder: &'static Recorder) {
        lock(&self.recorders).push(recorder);
    }

    pub fn recorders(&self) -> Vec<&'static Recorder> {
        let _no_fork = fork_guard::enter();
        lock(&self.recorders).clone()
    }

    pub fn note(&self, kind: Kind, item: &str, cause: impl Display) {
        let _no_fork = fork_guard::enter();
        lock(&self.problems).note(kind, item, cause);
    }

    #[inline]
    pub fn require_unfinished(&self) -> Result<()> {
        if self.is_finished.load(Relaxed) { Err(self.refuse()) } else { Ok(()) }
    }

    #[cold]
    fn refuse(&self) -> Error {
        const TEXT: &str = "the report of regions is closed, so later calls are not in it";
        if !self.has_refused.swap(true, Relaxed) {
            let _no_fork = fork_guard::enter();
            environment::warn(TEXT);
        }
        Error::new(ErrorKind::NotRunning, TEXT)
    }

    /// Writes the report, once.
    pub fn finish(&self) -> Result<Option<PathBuf>> {
        let _no_fork = fork_guard::enter();
        if self.is_finished.swap(true, Relaxed) || self.columns.get().is_none() {
            return Ok(None);
        }
        let mut recorders = self.recorders();
        // Thread ids wrap around, so the first thread need not have the lowest.
        recorders.sort_by_key(|one| (one.thread_id as u32).wrapping_sub(self.launch.pid));
        let threads: Vec<_> = recorders.iter().filter_map(|one| self.gather(one)).collect();
        let launch = Launch { written_nsec: lifetime::date(), ..self.launch.clone() };
        let report = Report {
            header: Header::new(launch.clone(), self.is_whole),
            columns: self.columns(),
            problems: &std::mem::take(&mut *lock(&self.problems)),
            threads: &threads,
        };
        let published = folder::publish(&self.directory, &launch, |file| report.write(file));
        if environment::flag("PAPI_REPORT") {
            // A closed stdout is the host's business.
            let _ = print(&report);
        }
        let path = published.map_err(|error| {
            let text = format!(
                "the report of regions could not be written in {}: {error}. Set \
                 PAPI_OUTPUT_DIRECTORY to a writable directory with room for it",
                self.directory.display()
            );
            Error::new(ErrorKind::System, text)
        })?;
        if self.is_verbose {
            environment::warn(format_args!("the report of regions is {}", path.display()));
        }
        Ok(Some(path))
    }

    fn gather(&self, recorder: &Recorder) -> Option<Thread> {
        let id = recorder.thread_id;
        let Some(journal) = recorder.surrender() else {
            let cause = "the process ended while that thread was recording one";
            self.note(Kind::Unrecorded, &format!("(all of thread {id})"), cause);
            return None;
        };
        let summary = Summary::of(&journal, self.columns(), |name, why| {
            let cause = format_args!("it has times but no counts, because {why}");
            self.note(Kind::Uncounted, name, cause);
        });
        (!summary.is_empty()).then_some(Thread { id, journal, summary })
    }
}

fn print(report: &Report) -> io::Result<()> {
    files::flush_host_output();
    let mut stdout = io::stdout().lock();
    stdout.write_all(b"\n\nPAPI-HL Output:\n")?;
    report.write(&mut stdout)
}
