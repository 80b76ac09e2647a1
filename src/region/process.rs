//! The regions of one process: finding a thread's recorder, and writing the report.
//!
//! A killed process runs no code of ours, so a helper thread saves the totals every few seconds.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once};
use std::time::Instant;

use super::calls::Records;
use super::header::Header;
use super::problems::Kind;
use super::recorder::Recorder;
use super::report::Report;
use super::saving::{Destination, Schedule};
use super::shared::Shared;
use super::summary::Summary;
use super::threads::Threads;
use crate::sync::fork_guard;
use crate::sync::mutex::lock;
use crate::sync::per_thread::{EndsWithThread, PerThread};
use crate::sys::{clock, environment, files, helper, lifetime};
use crate::{Error, ErrorKind, Result};

/// More than the CPU time that a thread takes to end, which it cannot read itself.
const THREAD_EXIT_NSEC: u64 = 200_000;

/// This process's, or an ancestor's.
static LATEST: Mutex<Option<&Process>> = Mutex::new(None);

thread_local! {
    static RECORDER: Cell<Option<&'static Recorder>> = const { Cell::new(None) };
}

/// The calling thread's, if it has one in this process.
#[inline]
pub fn existing_recorder() -> Option<&'static Recorder> {
    RECORDER.get().filter(|recorder| recorder.shared.is_of_this_process())
}

#[inline]
pub fn recorder() -> &'static Recorder {
    existing_recorder().unwrap_or_else(enrol)
}

/// Runs the library's own work outside the counts of the calling thread's regions.
pub fn aside<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    existing_recorder().map_or_else(&work, |recorder| recorder.aside(&work)?)
}

#[cold]
fn enrol() -> &'static Recorder {
    static THREAD_END: PerThread<ThreadEnd> = PerThread::new();
    let (_guard, process) = (fork_guard::enter(), Process::current());
    let recorder = lock(&process.threads).enrol(&process.shared, RECORDER.get());
    // With no pthread key left, the thread's counters merely stay open when it ends.
    THREAD_END.set(Arc::new(ThreadEnd(process, recorder)));
    RECORDER.set(Some(recorder));
    recorder
}

struct ThreadEnd(&'static Process, &'static Recorder);

impl EndsWithThread for ThreadEnd {
    fn thread_ended(&self) {
        let (_guard, Self(process, recorder)) = (fork_guard::enter(), self);
        RECORDER.set(None);
        if process.shared.is_of_this_process() {
            lock(&process.threads).retire(recorder);
        }
    }
}

/// It is never freed, as recorders refer to it.
pub struct Process {
    pub shared: Shared,
    /// Keeps its recorders in reach, or leak checkers would report them.
    _parent: Option<&'static Self>,
    header: Header,
    threads: Mutex<Threads>,
    /// Held while a report is made. It is locked before a fork guard is entered, never after: the
    /// saver holds it without one, so that a slow file system stalls no `fork`.
    destination: Mutex<Destination>,
    first_report: Once,
    schedule: Option<Schedule>,
    /// Changed only while `threads` is locked.
    has_saver: AtomicBool,
    /// The CPU time of the helper threads, which is not the program's.
    saving_nsec: AtomicU64,
}

impl Process {
    pub fn existing() -> Option<&'static Self> {
        let _guard = fork_guard::enter();
        lock(&LATEST).filter(|process| process.shared.is_of_this_process())
    }

    pub fn current() -> &'static Self {
        let _guard = fork_guard::enter();
        let mut latest = lock(&LATEST);
        let parent = latest.take_if(|process| !process.shared.is_of_this_process());
        if let Some(parent) = parent {
            parent.recorders().iter().for_each(|one| one.close_if_idle());
        }
        latest.get_or_insert_with(|| Box::leak(Box::new(Self::new(parent))))
    }

    fn new(parent: Option<&'static Self>) -> Self {
        lifetime::at_the_very_end(|| {
            // A child of `vfork` or `clone` runs no fork handler, and shows only by its id.
            let process = Self::existing().filter(|one| one.header.pid == std::process::id());
            if let Some(Err(error)) = process.map(|process| process.finish()) {
                environment::warn(error);
            }
        });
        let shared = Shared::new();
        let header = Header::of_this_process(shared.is_whole);
        Self {
            shared,
            _parent: parent,
            schedule: Schedule::new(&header),
            header,
            threads: Mutex::default(),
            destination: Mutex::new(Destination::new()),
            first_report: Once::new(),
            has_saver: AtomicBool::new(false),
            saving_nsec: AtomicU64::new(0),
        }
    }

    pub fn recorders(&self) -> Vec<&'static Recorder> {
        let _guard = fork_guard::enter();
        lock(&self.threads).running.clone()
    }

    /// Starts the helper thread, unless it runs. This must precede the opening of counters that new
    /// threads inherit.
    pub fn start_saver(&'static self) {
        let Some(schedule) = self.schedule else { return };
        let _guard = fork_guard::enter();
        let _threads = lock(&self.threads);
        if !self.has_saver.swap(true, Relaxed)
            && let Err(error) = helper::start(move || self.keep_saving(schedule))
        {
            let cause =
                format_args!("they are saved only at exit, as no thread could be started: {error}");
            self.shared.note(Kind::Unrecorded, "(if the process is killed)", cause);
        }
    }

    /// The helper thread. It ends after the last thread that has regions, as it would otherwise keep
    /// alive a process whose `main` has called `pthread_exit`.
    fn keep_saving(&self, schedule: Schedule) {
        let (began, mut wait) = (Instant::now(), schedule.first_wait());
        let (mut has_warned, mut noted_nsec) = (false, 0);
        while !self.shared.is_finished() {
            std::thread::sleep(wait);
            let woke = Instant::now();
            let has_news = {
                let _guard = fork_guard::enter();
                let mut threads = lock(&self.threads);
                let has_news = threads.take_news();
                if !has_news && threads.running.is_empty() {
                    return self.has_saver.store(false, Relaxed);
                }
                has_news
            };
            if has_news
                && let Err(error) = self.save_apart()
                && !std::mem::replace(&mut has_warned, true)
            {
                environment::warn(error);
            }
            let cpu_nsec = clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID);
            self.saving_nsec
                .fetch_add(cpu_nsec - std::mem::replace(&mut noted_nsec, cpu_nsec), Relaxed);
            wait = schedule.next_wait(began.elapsed(), woke.elapsed());
        }
    }

    /// Saves on a thread whose descriptors the host can neither see nor close.
    fn save_apart(&self) -> Result<()> {
        let mut destination = lock(&self.destination);
        let report = {
            let _guard = fork_guard::enter();
            self.report_so_far()
        };
        let (Some(report), destination) = (report, &mut *destination) else { return Ok(()) };
        let written = helper::with_own_descriptors(|| {
            let written = destination.write(&report);
            let cpu_nsec = clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID) + THREAD_EXIT_NSEC;
            self.saving_nsec.fetch_add(cpu_nsec, Relaxed);
            written
        });
        let failure =
            |error| Error::new(ErrorKind::System, format!("regions could not be saved: {error}"));
        written.map_err(failure)?.map(drop)
    }

    /// Takes the run's place in `papi_hl_output` at the first region. So a directory that cannot be
    /// written is found at once, and an earlier run is never mistaken for one that was killed.
    pub fn save_first(&self) {
        let _signals = helper::block_signals();
        self.first_report.call_once(|| self.save().map_or_else(environment::warn, drop));
    }

    /// Saves the totals so far on the calling thread.
    pub fn save(&self) -> Result<Option<PathBuf>> {
        // A handler that calls `exit` would wait for ever for the lock.
        let _signals = helper::block_signals();
        let (mut destination, _guard) = (lock(&self.destination), fork_guard::enter());
        self.report_so_far().map(|report| destination.write_anywhere(&report)).transpose()
    }

    pub fn report_so_far(&self) -> Option<Report<'_>> {
        let is_open = self.shared.has_begun() && !self.shared.is_finished();
        is_open.then(|| self.report(false, |threads| threads.copy()))
    }

    fn report(
        &self,
        complete: bool,
        records: impl FnOnce(&mut Threads) -> Vec<Records>,
    ) -> Report<'_> {
        let mut header = self.header.clone();
        // This precedes the threads' own times, so that their difference is none of our work.
        let cpu_nsec = clock::nanoseconds(libc::CLOCK_PROCESS_CPUTIME_ID);
        header.cpu_nsec = cpu_nsec.saturating_sub(self.saving_nsec.load(Relaxed));
        let threads = records(&mut lock(&self.threads));
        (header.written_nsec, header.complete) = (lifetime::date(), complete);
        if complete {
            self.note_missing_values(&threads);
        }
        let problems = lock(&self.shared.problems).clone();
        Report { header, columns: self.shared.columns(), problems, threads }
    }

    /// Notes what shows only when the counts are evaluated.
    fn note_missing_values(&self, threads: &[Records]) {
        let columns = self.shared.columns();
        for Records { ledger, .. } in threads {
            let losses = Summary { ledger, columns }.losses();
            losses.for_each(|(name, why)| self.shared.note_uncounted(name, why));
        }
        for column in columns {
            if let Some(cause) = column.why_valueless() {
                self.shared.note(Kind::DroppedEvent, &column.key, cause);
            }
        }
    }

    /// Writes the last report, once.
    pub fn finish(&self) -> Result<Option<PathBuf>> {
        if !self.shared.finish() || !self.shared.has_begun() {
            return Ok(None);
        }
        let (mut destination, _guard) = (lock(&self.destination), fork_guard::enter());
        // The last report would lack all of this thread's calls, so the saved one is worth more.
        if destination.has_calls && existing_recorder().is_some_and(Recorder::is_recording) {
            let text = "a signal handler ended the process while a region was being recorded, so the \
                        report of regions stays as it was last saved";
            return Err(Error::new(ErrorKind::Running, text));
        }
        let report = self.report(true, |threads| threads.surrender(existing_recorder()));
        let written = destination.write_anywhere(&report);
        if environment::flag("PAPI_REPORT") {
            // A closed stdout is the host's business.
            let _ = print(&report);
        }
        let path = written?;
        if self.shared.is_verbose {
            environment::warn(format_args!("the report of regions is {}", path.display()));
        }
        Ok(Some(path))
    }
}

fn print(report: &Report) -> io::Result<()> {
    files::flush_host_output();
    let mut stdout = io::stdout().lock();
    stdout.write_all(b"\n\nPAPI-HL Output:\n")?;
    report.write(&mut stdout)
}
