//! One thread's regions, and how other threads get at them.
//!
//! The two locks are taken without a fork guard, which would cost every call a write that all threads
//! share. So a forked child may find them locked for good, and only ever tries its ancestors'.
//!
//! Every return after a system call is mispredicted, so all between a call and the kernel is inlined.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin::mutex::{SpinMutex, SpinMutexGuard};
use spin::relax::Yield;

use super::calls::{Calls, Flaw, Records};
use super::journal::Moment;
use super::ledger::Ledger;
use super::meter::{Host, Meter};
use super::nesting::DEPTH_LIMIT;
use super::problems::Kind;
use super::shared::Shared;
use super::summary::{Summary, Total};
use crate::sync::fork_guard;
use crate::sys::thread;
use crate::{Error, ErrorKind, Result};

/// How many milliseconds to wait for another thread to leave a call.
const PATIENCE: u32 = 2000;

/// Other threads take these only for a moment, so opening one need not wake anybody. That halves the
/// atomic instructions of a region.
type Mutex<T> = SpinMutex<T, Yield>;
type MutexGuard<'a, T> = SpinMutexGuard<'a, T, Yield>;

/// Serves one thread after another.
pub struct Recorder {
    pub shared: &'static Shared,
    /// Whether the thread is inside a call, and so may hold the locks.
    is_inside: AtomicBool,
    is_new: AtomicBool,
    calls: Mutex<Calls>,
    /// Locked only for a moment, so that `exit` in a signal handler still finds it open. The saver may
    /// be waiting for it under a fork guard, so its holder enters none.
    records: Mutex<Records>,
}

impl Recorder {
    pub fn new(shared: &'static Shared) -> Self {
        let (is_inside, is_new, calls, records) = Default::default();
        Self { shared, is_inside, is_new, calls, records }
    }

    /// Starts afresh for the calling thread. Regions that were open at a fork are the `parent`'s to
    /// report, but the child may end them too.
    pub fn assign(&self, parent: Option<&Self>) {
        let (mut calls, mut ledger) = (Calls::default(), Ledger::of_thread(thread::id()));
        calls.follow_meter(&mut ledger);
        let inherited =
            parent.and_then(|parent| parent.calls.try_lock().zip(parent.records.try_lock()));
        for name in inherited.iter().flat_map(|(calls, records)| calls.open(records)) {
            calls.nesting.uses(ledger.names.add(name)).unmeasured += 1;
        }
        self.is_new.store(true, Relaxed);
        *self.calls.lock() = calls;
        *self.records.lock() = Records { ledger, ..Records::default() };
    }

    /// Whether the thread has yet to [rehearse](Self::rehearse).
    #[inline]
    pub fn is_new(&self) -> bool {
        self.is_new.load(Relaxed)
    }

    /// Whether the calling thread, whose recorder this is, was interrupted while it changed the records.
    pub fn is_recording(&self) -> bool {
        self.is_inside.load(Relaxed) && self.records.is_locked()
    }

    /// Runs one of the thread's own calls.
    #[inline(always)]
    fn call<T>(&self, body: impl FnOnce(&mut Calls) -> Result<T>) -> Result<T> {
        if self.is_inside.load(Relaxed) {
            let text =
                "a signal handler called a region function inside another; call it elsewhere";
            return Err(Error::new(ErrorKind::Running, text));
        }
        self.is_inside.store(true, Relaxed);
        let result = body(&mut self.calls.lock());
        self.is_inside.store(false, Relaxed);
        result
    }

    /// Waits, outside the counts, if the saver is taking its copy.
    #[inline(always)]
    fn records(&self, meter: &mut Meter) -> Result<MutexGuard<'_, Records>> {
        let records =
            self.records.try_lock().unwrap_or_else(|| meter.aside(|| self.records.lock()));
        self.unless_finished(records)
    }

    /// Once the report is finished, the records may be gone.
    #[inline(always)]
    fn unless_finished<T>(&self, records: T) -> Result<T> {
        Some(records).filter(|_| !self.shared.is_finished()).ok_or_else(|| self.shared.refuse())
    }

    #[inline(always)]
    pub fn begin(&self, host: &Host, name: &str) -> Result<()> {
        self.call(
            #[inline(always)]
            |calls| {
                if !calls.meter.is_started {
                    self.start(calls, host)?;
                }
                let mut records = self.records(&mut calls.meter)?;
                let mut place = calls.find_place(&mut records.ledger, name);
                drop(records);
                if place.is_none() {
                    place = calls.make_place(|| self.unless_finished(self.records.lock()), name)?;
                }
                let Some((number, node)) = place else {
                    return self.tell(calls, name, Flaw::TooDeep);
                };
                let mark = calls.nesting.push(number, node, self.shared.listed_calls);
                calls.meter.mark_beginning(mark);
                Ok(())
            },
        )
    }

    /// Records a read or the end of the innermost open region of this name.
    #[inline(always)]
    pub fn record(&self, name: &str, moment: Moment) -> Result<()> {
        self.call(
            #[inline(always)]
            |calls| {
                calls.meter.mark_end(&mut calls.latest);
                let mut records = self.records(&mut calls.meter)?;
                let recorded = calls.record(&mut records, name, moment, self.shared.listed_calls);
                drop(records);
                recorded.or_else(|flaw| self.tell(calls, name, flaw))
            },
        )
    }

    pub fn reset(&self, name: &str) -> Result<()> {
        self.call(|calls| {
            let reset =
                self.records(&mut calls.meter).map(|mut one| calls.reset(&mut one, name))?;
            reset.or_else(|flaw| self.tell(calls, name, flaw))
        })
    }

    /// Notes a flaw as a problem. Some are errors of the call too.
    #[cold]
    fn tell(&self, calls: &mut Calls, name: &str, flaw: Flaw) -> Result<()> {
        let (trouble, most) = (calls.meter.trouble.clone(), self.shared.listed_calls);
        let unmatched = |problem, verb| {
            let kind =
                if calls.nesting.begun == 0 { ErrorKind::NotRunning } else { ErrorKind::Invalid };
            let cause = format!("it was {verb} while not open on that thread; check its spelling");
            self.fail(problem, name, kind, cause)
        };
        calls.meter.aside(|| match flaw {
            Flaw::Unmatched(Moment::Read) => unmatched(Kind::UnmatchedRead, "read"),
            Flaw::Unmatched(Moment::End) => unmatched(Kind::UnmatchedEnd, "ended"),
            Flaw::TooDeep => {
                let cause = format!("{DEPTH_LIMIT} regions are open on its thread; end some first");
                self.fail(Kind::Unrecorded, name, ErrorKind::OutOfMemory, cause)
            }
            Flaw::ResetWhileOpen => {
                let cause = "it was not reset, as it was open; end it first".into();
                self.fail(Kind::OpenRegion, name, ErrorKind::Running, cause)
            }
            Flaw::ReadDropped => {
                let cause = format_args!(
                    "only its first {most} reads and calls are listed; PAPIRUS_HL_CALLS=all keeps the rest"
                );
                self.shared.note(Kind::Unrecorded, name, cause);
                Ok(())
            }
            Flaw::Uncounted if self.shared.columns().is_empty() => Ok(()),
            Flaw::Uncounted => {
                let why = trouble.as_ref().map_or("counting was interrupted inside it", Error::text);
                self.shared.note_uncounted(name, why);
                Ok(())
            }
        })
    }

    fn fail(&self, problem: Kind, name: &str, kind: ErrorKind, cause: String) -> Result<()> {
        self.shared.note(problem, name, &cause);
        Err(Error::new(kind, cause).about(format_args!("region {name:?}")))
    }

    /// Starts the counters if it can, and says whether it has.
    #[cold]
    fn start(&self, calls: &mut Calls, host: &Host) -> Result<bool> {
        self.shared.require_unfinished()?;
        let _guard = fork_guard::enter();
        calls.meter.start(self.shared, host);
        // Even if the report was finished meanwhile, as an end reads the counters before it looks.
        calls.follow_meter(&mut self.records.lock().ledger);
        Ok(calls.meter.is_started)
    }

    /// Begins and ends a few empty regions, and then forgets them.
    pub fn rehearse(&self, host: &Host, name: &str) -> Result<()> {
        let is_working = self.call(|calls| {
            self.is_new.store(false, Relaxed);
            self.start(calls, host)
        })?;
        for depth in [2, 1, 1].into_iter().filter(|_| is_working) {
            // A read would be a part of the overhead, and is dropped with a message if none is listed.
            let read = (depth > 1 && self.shared.listed_calls > 1).then_some(host.read);
            for step in [host.begin].into_iter().chain(read).chain([host.end]) {
                (0..depth).for_each(|_| step(name));
            }
            self.call(|calls| {
                self.records(&mut calls.meter)
                    .map(|mut records| calls.end_round(&mut records, name))
            })?;
        }
        self.call(|calls| {
            self.records(&mut calls.meter).map(|mut records| records.is_rehearsed = true)
        })
    }

    /// False if the counters were not started.
    pub fn stop(&self) -> Result<bool> {
        let _guard = fork_guard::enter();
        self.call(|calls| Ok(calls.meter.stop(self.shared)))
    }

    pub fn close_if_idle(&self) {
        if let Some(mut calls) = self.calls.try_lock()
            && (calls.nesting.depth == 0 || !self.shared.is_of_this_process())
        {
            calls.meter.close(Error::new(ErrorKind::NotRunning, "its counters were closed"));
        }
    }

    /// Those of one name, or of all.
    pub fn totals(&self, name: Option<&str>) -> Vec<Total> {
        let totals = || {
            let (ledger, columns) = (&self.records.lock().ledger, self.shared.columns());
            match name.map(|name| ledger.names.find(name)) {
                Some(None) => Vec::new(),
                name => Summary { ledger, columns }.totals(name.flatten()).collect(),
            }
        };
        self.aside(totals).unwrap_or_default()
    }

    /// Runs the library's own work, and keeps it out of the counts of the thread's open regions.
    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        self.call(|calls| Ok(calls.meter.aside(work)))
    }

    /// Whether the thread has had something new to report since this was last asked.
    pub fn take_news(&self) -> bool {
        try_lock(&self.records, PATIENCE).is_some_and(|mut records| records.ledger.take_news())
    }

    /// The totals so far, while the thread goes on.
    pub fn copy(&self) -> Option<Records> {
        let records = try_lock(&self.records, PATIENCE).filter(|records| records.is_rehearsed);
        let mut copy = Records::without_calls(&records?.ledger);
        copy.ledger.add_open_time();
        copy.ledger.look_up_cpu_time();
        Some(copy)
    }

    /// Closes the counters of the calling thread, which is ending, and gives up its records. `None`
    /// if it ends in the middle of a call.
    pub fn retire(&self) -> Option<Records> {
        self.call(|calls| Ok(std::mem::take(&mut calls.meter))).ok()?;
        self.surrender(false)
    }

    /// Notes the regions that are open, and gives up the records. The thread may still be running, or
    /// be the caller, who `may_be_interrupted` in the middle of a call.
    pub fn surrender(&self, may_be_interrupted: bool) -> Option<Records> {
        let patience = if may_be_interrupted { 0 } else { PATIENCE };
        let calls = try_lock(&self.calls, patience);
        let records = try_lock(&self.records, patience).map(|mut one| std::mem::take(&mut *one));
        let Some(mut records) = records else {
            let cause = "the process ended while that thread was recording one";
            self.shared.note(Kind::Unrecorded, "(all of one thread)", cause);
            return None;
        };
        if let Some(mut calls) = calls {
            for name in calls.open(&records) {
                let cause = "it was never ended, so that call is not in the report";
                self.shared.note(Kind::OpenRegion, name, cause);
            }
            // The memory is better spent on the report.
            calls.nesting = Default::default();
        }
        records.ledger.look_up_cpu_time();
        Some(if records.is_rehearsed { records } else { Records::default() })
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
