//! One thread's regions.
//!
//! The two locks are taken outside any section, which would cost every call a write that all threads
//! share. So a forked child may find them locked for good, and only ever tries its ancestors'.
//!
//! Every return after a system call is mispredicted, so all between a call and the kernel is inlined.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin::mutex::{SpinMutex, SpinMutexGuard};
use spin::relax::Yield;

use super::DEPTH_LIMIT;
use super::journal::{Entry, Journal, Moment};
use super::meter::{Host, Lap, Meter};
use super::nesting::Nesting;
use super::problems::Kind;
use super::process::Process;
use super::summary::{Summary, Total};
use crate::sync::fork_guard;
use crate::sync::per_thread::{EndsWithThread, PerThread};
use crate::sys::thread;
use crate::{Error, ErrorKind, Result};

/// Other threads take these only to end the recording, so opening one need not wake anybody. That
/// halves the atomic instructions of a region.
type Mutex<T> = SpinMutex<T, Yield>;
type MutexGuard<'a, T> = SpinMutexGuard<'a, T, Yield>;

thread_local! {
    static CURRENT: Cell<Option<&'static Recorder>> = const { Cell::new(None) };
}

/// Hears of a thread's end, after which the recorder lives on for the report.
struct Farewell(&'static Recorder);

static FAREWELL: PerThread<Farewell> = PerThread::new();

pub struct Recorder {
    pub thread_id: c_int,
    process: Arc<Process>,
    /// Whether the thread is inside a call, and so may hold the locks.
    is_inside: AtomicBool,
    is_rehearsed: AtomicBool,
    state: Mutex<State>,
    /// Locked only for a moment, so that `exit` in a signal handler still finds it open.
    journal: Mutex<Journal>,
}

#[derive(Debug, Default)]
struct State {
    meter: Meter,
    nesting: Nesting,
    /// The journal's evaluator for the meter's laps.
    evaluator: Option<u32>,
}

impl Recorder {
    /// The calling thread's, if it has one in this process.
    #[inline]
    pub fn existing() -> Option<&'static Self> {
        CURRENT.get().filter(|recorder| recorder.process.is_this_one())
    }

    #[inline]
    pub fn current() -> Result<&'static Self> {
        Self::existing().map_or_else(Self::create, Ok)
    }

    #[cold]
    fn create() -> Result<&'static Self> {
        let _no_fork = fork_guard::enter();
        let recorder: &Self = Box::leak(Box::new(Self {
            thread_id: thread::id(),
            process: Process::current(),
            is_inside: AtomicBool::new(false),
            is_rehearsed: AtomicBool::new(false),
            state: Mutex::default(),
            journal: Mutex::default(),
        }));
        // Regions that were open at a fork are the parent's to report, but the child may end them too.
        if let Some(parent) = CURRENT.get()
            && let Some(inherited) = try_lock(&parent.state, 0)
        {
            let nesting = &mut recorder.state.lock().nesting;
            for name in inherited.nesting.open() {
                let number = recorder.number(nesting, name);
                nesting.name(number).unmeasured += 1;
            }
        }
        // With no pthread key left, the thread's counters merely stay open when it ends.
        FAREWELL.set(Arc::new(Farewell(recorder)));
        CURRENT.set(Some(recorder));
        recorder.process.enrol(recorder);
        Ok(recorder)
    }

    /// Runs one of the thread's own calls.
    #[inline(always)]
    fn call<T>(&self, body: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        if self.is_inside.load(Relaxed) {
            let text =
                "a signal handler called a region function inside another; call it elsewhere";
            return Err(Error::new(ErrorKind::Running, text));
        }
        self.is_inside.store(true, Relaxed);
        let result = body(&mut self.state.lock());
        self.is_inside.store(false, Relaxed);
        result
    }

    #[inline(always)]
    pub fn begin(&self, host: &Host, name: &str) -> Result<()> {
        self.process.require_unfinished()?;
        if !self.is_rehearsed.load(Relaxed) {
            self.rehearse(host, name)?;
        }
        self.call(
            #[inline(always)]
            |state| self.open(state, host, name),
        )
    }

    #[inline(always)]
    pub fn record(&self, name: &str, moment: Moment) -> Result<()> {
        self.process.require_unfinished()?;
        self.call(
            #[inline(always)]
            |state| self.note(state, name, moment),
        )
    }

    #[inline(always)]
    fn open(&self, state: &mut State, host: &Host, name: &str) -> Result<()> {
        let State { meter, nesting, .. } = state;
        let is_ready = meter.is_started && nesting.has_room(meter.words());
        let number = match nesting.number_to_begin(name) {
            Some(number) if is_ready => number,
            _ => self.prepare(state, host, name)?,
        };
        state.meter.mark(state.nesting.push(number));
        Ok(())
    }

    #[cold]
    fn prepare(&self, state: &mut State, host: &Host, name: &str) -> Result<u32> {
        let _no_fork = fork_guard::enter();
        if !state.meter.is_started {
            let evaluator = state.meter.start(&self.process, host);
            state.evaluator = evaluator.map(|new| self.journal.lock().adopt(new));
        }
        let State { meter, nesting, .. } = state;
        let (words, is_nested) = (meter.words(), nesting.depth() > 0);
        let mut make_room = || {
            let number = self.number(nesting, name);
            if nesting.depth() == DEPTH_LIMIT {
                nesting.name(number).unmeasured += 1;
                let text = format!("{DEPTH_LIMIT} regions are open on its thread; end some first");
                return Err(self.fail(Kind::Unrecorded, name, ErrorKind::OutOfMemory, text));
            }
            nesting.make_room(words);
            Ok(number)
        };
        if is_nested { meter.aside(make_room) } else { make_room() }
    }

    /// Runs a region that is then forgotten, so that the first real one counts no page fault for our
    /// code's first run.
    #[cold]
    fn rehearse(&self, host: &Host, name: &str) -> Result<()> {
        self.is_rehearsed.store(true, Relaxed);
        let is_counting = self.call(|state| {
            self.prepare(state, host, name)?;
            self.journal.lock().is_rehearsal = state.evaluator.is_some();
            Ok(state.evaluator.is_some())
        })?;
        if is_counting {
            let begun = (0..2).try_for_each(|_| super::begin(name));
            let ended = (0..2).try_for_each(|_| super::end(name));
            self.state.lock().nesting.begun = 0;
            self.journal.lock().is_rehearsal = false;
            return begun.and(ended);
        }
        Ok(())
    }

    fn number(&self, nesting: &mut Nesting, name: &str) -> u32 {
        nesting.number(name).unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.journal.lock().names.push(Arc::clone(&name));
            nesting.add_name(name)
        })
    }

    #[inline(always)]
    fn note(&self, state: &mut State, name: &str, moment: Moment) -> Result<()> {
        let State { meter, nesting, evaluator, .. } = state;
        meter.look();
        let Some(number) = nesting.number_to_end(name) else {
            return self.unmatched(state, name, moment);
        };
        // Those past the depth limit lie inside any measured namesake, and inherited ones outside.
        let is_full = nesting.depth() == DEPTH_LIMIT;
        if nesting.name(number).unmeasured > 0 && (is_full || nesting.innermost(number).is_none()) {
            nesting.name(number).unmeasured -= u64::from(moment == Moment::End);
            return Ok(());
        }
        let Some(open) = nesting.innermost(number) else {
            return self.unmatched(state, name, moment);
        };
        let mut outcome = Ok(());
        loop {
            let Lap { cycles, nsec, interval, so_far, is_counted } = meter.lap(&open.mark);
            let (id, parent, evaluator) =
                (open.id, open.parent_id, evaluator.filter(|_| is_counted));
            let entry = Entry {
                id,
                parent,
                name: number,
                moment,
                cycles,
                nsec,
                evaluator,
                interval,
                so_far,
            };
            if self.journal.lock().append(&entry) {
                if !is_counted {
                    self.explain_missing_counts(meter, name);
                }
                break;
            }
            if meter.aside(|| self.journal.lock().grow()).is_err() {
                let text = "there is no memory left to record it".into();
                outcome = Err(self.fail(Kind::Unrecorded, name, ErrorKind::OutOfMemory, text));
                break;
            }
        }
        if moment == Moment::End {
            nesting.pop(number);
        }
        outcome
    }

    #[cold]
    fn explain_missing_counts(&self, meter: &mut Meter, name: &str) {
        if !self.process.columns().is_empty() {
            let why = meter.trouble.take();
            let cause = why.as_ref().map_or("counting was interrupted inside it", Error::text);
            meter.aside(|| {
                let cause = format_args!("it has times but no counts, because {cause}");
                self.process.note(Kind::Uncounted, name, cause);
            });
            meter.trouble = meter.trouble.take().or(why);
        }
    }

    #[cold]
    fn unmatched(&self, state: &mut State, name: &str, moment: Moment) -> Result<()> {
        let (problem, verb) = match moment {
            Moment::Read => (Kind::UnmatchedRead, "read"),
            Moment::End => (Kind::UnmatchedEnd, "ended"),
        };
        let kind =
            if state.nesting.begun == 0 { ErrorKind::NotRunning } else { ErrorKind::Invalid };
        Err(state.meter.aside(|| {
            let text = format!("it was {verb} while not open on that thread; check its spelling");
            self.fail(problem, name, kind, text)
        }))
    }

    fn fail(&self, problem: Kind, name: &str, kind: ErrorKind, cause: String) -> Error {
        self.process.note(problem, name, &cause);
        Error::new(kind, cause).about(format_args!("region {name:?}"))
    }

    /// False if the counters were not started.
    pub fn stop(&self) -> Result<bool> {
        let _no_fork = fork_guard::enter();
        self.call(|state| {
            let was_started = state.meter.is_started;
            state.meter.stop(&self.process);
            Ok(was_started)
        })
    }

    pub fn close_if_idle(&self) {
        let is_idle =
            |state: &MutexGuard<State>| state.nesting.depth() == 0 || !self.process.is_this_one();
        if let Some(mut state) = try_lock(&self.state, 0).filter(is_idle) {
            state.meter.close(Error::new(ErrorKind::NotRunning, "its counters were closed"));
        }
    }

    pub fn totals(&self) -> Vec<Total> {
        let totals = |_: &mut State| {
            let (journal, columns) = (self.journal.lock(), self.process.columns());
            Ok(Summary::of(&journal, columns, |_, _| ()).totals(&journal, columns).collect())
        };
        self.call(totals).unwrap_or_default()
    }

    /// Notes the regions that are open, and gives up the journal. Its thread may still be running, or
    /// be the caller, interrupted in the middle of a call.
    pub fn surrender(&self) -> Option<Journal> {
        let is_own = Self::existing().is_some_and(|own| std::ptr::eq(own, self));
        let patience = if is_own { 0 } else { 2000 };
        if let Some(mut state) = try_lock(&self.state, patience) {
            self.note_open(&state.nesting);
            // The memory is better spent on the report, but another thread may be about to use it.
            if is_own {
                state.nesting = Nesting::default();
            }
        }
        try_lock(&self.journal, patience).map(|mut journal| std::mem::take(&mut *journal))
    }

    fn note_open(&self, nesting: &Nesting) {
        for name in nesting.open() {
            let cause = "it was never ended, so that call is not in the report";
            self.process.note(Kind::OpenRegion, name, cause);
        }
    }
}

impl EndsWithThread for Farewell {
    fn thread_ended(&self) {
        let (_no_fork, recorder) = (fork_guard::enter(), self.0);
        CURRENT.set(None);
        if recorder.process.is_this_one() && !recorder.is_inside.load(Relaxed) {
            let state = std::mem::take(&mut *recorder.state.lock());
            recorder.note_open(&state.nesting);
        }
    }
}

/// Gives up after about `patience` milliseconds.
fn try_lock<T>(mutex: &Mutex<T>, patience: u32) -> Option<MutexGuard<'_, T>> {
    (0..=patience).find_map(|attempt| {
        if attempt > 0 {
            thread::pause(attempt);
        }
        mutex.try_lock()
    })
}
