//! One thread's regions.
//!
//! The two locks are taken without a fork guard, which would cost every call a write that all threads
//! share. So a forked child may find them locked for good, and only ever tries its ancestors'.
//!
//! Every return after a system call is mispredicted, so all between a call and the kernel is inlined.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin::mutex::{SpinMutex, SpinMutexGuard};
use spin::relax::Yield;

use super::journal::{Journal, Moment};
use super::ledger::{Call, Ledger};
use super::meter::{Host, Meter, Step};
use super::nesting::Nesting;
use super::problems::Kind;
use super::shared::Shared;
use super::summary::{Summary, Total};
use crate::sync::fork_guard;
use crate::sys::{clock, thread};
use crate::{Error, ErrorKind, Result};

/// The most regions that one thread can have open at once.
pub const DEPTH_LIMIT: usize = 1_000_000;

/// How many milliseconds to wait for another thread to leave a call.
const PATIENCE: u32 = 2000;

/// Other threads take these only for a moment, so opening one need not wake anybody. That halves the
/// atomic instructions of a region.
type Mutex<T> = SpinMutex<T, Yield>;
type MutexGuard<'a, T> = SpinMutexGuard<'a, T, Yield>;

/// What a thread has to report.
#[derive(Debug, Default)]
pub struct Records {
    pub ledger: Ledger,
    pub journal: Journal,
}

impl Records {
    pub fn without_calls(ledger: &Ledger) -> Self {
        Self { ledger: ledger.clone(), journal: Journal::default() }
    }

    fn with_cpu_time(mut self) -> Self {
        self.ledger.cpu_nsec = self.ledger.thread_id.map_or(0, clock::cpu_time_of_thread);
        self
    }
}

/// Serves one thread after another.
pub struct Recorder {
    pub shared: Arc<Shared>,
    /// Whether the thread is inside a call, and so may hold the locks.
    is_inside: AtomicBool,
    is_new: AtomicBool,
    is_rehearsing: AtomicBool,
    state: Mutex<State>,
    /// Locked only for a moment, so that `exit` in a signal handler still finds it open. `None` once
    /// they have been given up.
    records: Mutex<Option<Records>>,
}

#[derive(Debug, Default)]
struct State {
    meter: Meter,
    nesting: Nesting,
    /// The ledger's evaluator for the meter's laps.
    evaluator: Option<u32>,
}

impl Recorder {
    pub fn new(shared: Arc<Shared>) -> Self {
        let [is_inside, is_new, is_rehearsing] = Default::default();
        let (state, records) = Default::default();
        Self { shared, is_inside, is_new, is_rehearsing, state, records }
    }

    /// Starts afresh for the calling thread. Regions that were open at a fork are the `parent`'s to
    /// report, but the child may end them too.
    pub fn assign(&self, parent: Option<&Self>) {
        self.is_new.store(true, Relaxed);
        let ledger = Ledger::of_thread(thread::id());
        *self.records.lock() = Some(Records { ledger, journal: Journal::default() });
        if let Some(inherited) = parent.and_then(|parent| parent.state.try_lock()) {
            let nesting = &mut self.state.lock().nesting;
            for name in inherited.nesting.open() {
                let number = self.number(nesting, name);
                nesting.name(number).unmeasured += 1;
            }
        }
    }

    /// Whether the thread has yet to [rehearse](Self::rehearse).
    #[inline]
    pub fn is_new(&self) -> bool {
        self.is_new.load(Relaxed)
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

    fn with_ledger<T: Default>(&self, body: impl FnOnce(&mut Ledger) -> T) -> T {
        self.records.lock().as_mut().map(|records| body(&mut records.ledger)).unwrap_or_default()
    }

    #[inline(always)]
    pub fn begin(&self, host: &Host, name: &str) -> Result<()> {
        self.shared.require_unfinished()?;
        self.call(
            #[inline(always)]
            |state| {
                let State { meter, nesting, .. } = state;
                let is_ready = meter.is_started && nesting.has_room(meter.words());
                let known = nesting.to_begin(name).filter(|_| is_ready);
                let (number, node) = match known {
                    Some(known) => known,
                    None => self.prepare(state, host, name)?,
                };
                state.meter.mark(state.nesting.push(number, node, self.shared.listed_calls));
                Ok(())
            },
        )
    }

    #[inline(always)]
    pub fn record(&self, name: &str, moment: Moment) -> Result<()> {
        self.shared.require_unfinished()?;
        self.call(
            #[inline(always)]
            |state| {
                state.meter.look();
                self.note(state, name, moment)
            },
        )
    }

    /// Starts the counters and makes room for a region. Gives its name's number and its place in the tree.
    #[cold]
    fn prepare(&self, state: &mut State, host: &Host, name: &str) -> Result<(u32, u32)> {
        let _guard = fork_guard::enter();
        if !state.meter.is_started {
            let evaluator = state.meter.start(&self.shared, host);
            state.evaluator =
                evaluator.and_then(|new| self.with_ledger(|all| Some(all.adopt(&new))));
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
            let add = |parent| self.with_ledger(|ledger| ledger.add_node(number, parent));
            Ok((number, nesting.node(number).unwrap_or_else(|| nesting.add_node(number, add))))
        };
        if is_nested { meter.aside(make_room) } else { make_room() }
    }

    /// Begins and ends a few empty regions, and then forgets them.
    pub fn rehearse(&self, host: &Host, name: &str) -> Result<()> {
        self.shared.require_unfinished()?;
        let is_working = self.call(|state| {
            self.is_new.store(false, Relaxed);
            self.prepare(state, host, name)?;
            Ok(state.meter.is_started)
        })?;
        if !is_working {
            return Ok(());
        }
        self.is_rehearsing.store(true, Relaxed);
        let outcome = [2, 1, 1].into_iter().try_for_each(|depth| {
            // A read would be a part of the overhead, and is dropped with a message if none is listed.
            let read = (depth > 1 && self.shared.listed_calls > 1).then_some(Step::Read);
            for step in [Step::Begin].into_iter().chain(read).chain([Step::End]) {
                (0..depth).for_each(|_| (host.call)(name, step));
            }
            self.call(|state| {
                state.nesting.forget_calls();
                if let Some(records) = &mut *self.records.lock() {
                    records.ledger.take_as_overhead();
                    records.journal.clear();
                }
                Ok(())
            })
        });
        self.is_rehearsing.store(false, Relaxed);
        outcome
    }

    fn number(&self, nesting: &mut Nesting, name: &str) -> u32 {
        nesting.number(name).unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.with_ledger(|ledger| ledger.add_name(Arc::clone(&name)));
            nesting.add_name(name)
        })
    }

    /// Records the meter's latest look as a read or the end of `name`.
    #[inline(always)]
    fn note(&self, state: &mut State, name: &str, moment: Moment) -> Result<()> {
        let State { meter, nesting, evaluator } = state;
        let Some(number) = nesting.number_to_end(name) else {
            return self.unmatched(state, name, moment);
        };
        // Those past the depth limit lie inside any measured namesake, and inherited ones outside.
        let is_full = nesting.depth() == DEPTH_LIMIT;
        if nesting.name(number).unmeasured > 0 && (is_full || nesting.innermost(number).is_none()) {
            nesting.name(number).unmeasured -= u64::from(moment == Moment::End);
            return Ok(());
        }
        let reads = nesting.name(number).reads;
        let Some(open) = nesting.innermost(number) else {
            return self.unmatched(state, name, moment);
        };
        let mut listing = open.listing;
        if moment == Moment::Read && (listing.is_none() || reads >= self.shared.listed_calls) {
            self.drop_read(state, number, name);
            return Ok(());
        }
        let is_counted = meter.measure(&open.mark);
        let (nsec, node, is_recursive) = (meter.lap().nsec, open.node, open.recursion.has_happened);
        let (evaluator, own_nsec) =
            (evaluator.filter(|_| is_counted), nsec.saturating_sub(open.inner_nsec));
        if let Some(outer) = nesting.recursion(number).filter(|_| moment == Moment::End) {
            meter.add_to(outer);
        }
        if is_recursive && let Some(open) = nesting.innermost(number) {
            meter.leave_out(&open.recursion);
        }
        loop {
            let call =
                Call { name: number, node, listing, moment, evaluator, lap: meter.lap(), own_nsec };
            let record = |records: &mut Records| records.ledger.record(&call, &mut records.journal);
            match self.records.try_lock().map(|mut one| one.as_mut().is_none_or(record)) {
                Some(true) => break,
                // The saver is taking its copy.
                None => meter.aside(|| drop(self.records.lock())),
                Some(false) => {
                    let words = [meter.lap().interval.len(), meter.lap().so_far.len()];
                    // Without the memory to list it, the call is still in the totals.
                    let has_room = meter.aside(|| self.make_room(number, evaluator, words));
                    listing = listing.filter(|_| has_room);
                }
            }
        }
        if !is_counted {
            self.explain_missing_counts(meter, name);
        }
        if moment == Moment::Read {
            nesting.name(number).reads += 1;
            return Ok(());
        }
        nesting.pop(number, nsec);
        if nesting.depth() == 0 {
            meter.forget_own();
        }
        Ok(())
    }

    /// Adds the call's sum or, if that was not lacking, grows the journal. False if memory has run out.
    #[cold]
    fn make_room(&self, name: u32, evaluator: Option<u32>, words: [usize; 2]) -> bool {
        self.records.lock().as_mut().is_some_and(|Records { ledger, journal }| {
            let known = ledger.sums.len();
            ledger.sum_for(name, evaluator, words) as usize == known || journal.grow().is_ok()
        })
    }

    #[cold]
    fn drop_read(&self, state: &mut State, number: u32, name: &str) {
        let is_first =
            std::mem::replace(&mut state.nesting.name(number).reads, u64::MAX) != u64::MAX;
        if is_first {
            let most = self.shared.listed_calls;
            let cause = format_args!(
                "only its first {most} reads and calls are listed; PAPIRUS_HL_CALLS=all keeps the rest"
            );
            state.meter.aside(|| self.shared.note(Kind::Unrecorded, name, cause));
        }
    }

    #[cold]
    fn explain_missing_counts(&self, meter: &mut Meter, name: &str) {
        if !self.shared.columns().is_empty() {
            let why = meter.trouble.take();
            let cause = why.as_ref().map_or("counting was interrupted inside it", Error::text);
            meter.aside(|| {
                let cause = format_args!("it has times but no counts, because {cause}");
                self.shared.note(Kind::Uncounted, name, cause);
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
        self.shared.note(problem, name, &cause);
        Error::new(kind, cause).about(format_args!("region {name:?}"))
    }

    /// False if the counters were not started.
    pub fn stop(&self) -> Result<bool> {
        let _guard = fork_guard::enter();
        self.call(|state| {
            let was_started = state.meter.is_started;
            state.meter.stop(&self.shared);
            Ok(was_started)
        })
    }

    pub fn close_if_idle(&self) {
        let is_idle = |state: &MutexGuard<State>| {
            state.nesting.depth() == 0 || !self.shared.is_of_this_process()
        };
        if let Some(mut state) = self.state.try_lock().filter(is_idle) {
            state.meter.close(Error::new(ErrorKind::NotRunning, "its counters were closed"));
        }
    }

    pub fn reset(&self, name: &str) -> Result<()> {
        self.shared.require_unfinished()?;
        self.call(|State { meter, nesting, .. }| {
            let Some(number) = nesting.number(name) else { return Ok(()) };
            meter.aside(|| {
                if nesting.innermost(number).is_some() {
                    let cause = "it was not reset, as it was open; end it first";
                    return Err(self.fail(
                        Kind::OpenRegion,
                        name,
                        ErrorKind::Running,
                        cause.into(),
                    ));
                }
                if let Some(Records { ledger, journal }) = &mut *self.records.lock() {
                    ledger.forget(number, journal);
                }
                Ok(())
            })
        })
    }

    /// Those of one name, or of all.
    pub fn totals(&self, name: Option<&str>) -> Vec<Total> {
        let totals = |State { meter, nesting, .. }: &mut State| {
            let columns = self.shared.columns();
            Ok(meter.aside(|| match name.map(|name| nesting.number(name)) {
                Some(None) => Vec::new(),
                name => self.with_ledger(|ledger| {
                    Summary { ledger, columns }.totals(name.flatten()).collect()
                }),
            }))
        };
        self.call(totals).unwrap_or_default()
    }

    /// Runs the library's own work, and keeps it out of the counts of the thread's open regions.
    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        self.call(|state| Ok(state.meter.aside(work)))
    }

    /// A number that changes whenever the thread has something new to report.
    pub fn progress(&self) -> u64 {
        let progress = |Records { ledger, .. }: &Records| {
            let now = || clock::nanoseconds(libc::CLOCK_MONOTONIC) / 1_000_000;
            let time = if ledger.has_first_call_open() { now() } else { 0 };
            ledger.ended_calls + ledger.nodes.len() as u64 + time
        };
        try_lock(&self.records, PATIENCE).and_then(|one| one.as_ref().map(progress)).unwrap_or(0)
    }

    /// The totals so far, while the thread goes on.
    pub fn copy(&self) -> Option<Records> {
        let records =
            try_lock(&self.records, PATIENCE).filter(|_| !self.is_rehearsing.load(Relaxed));
        let mut copy = Records::without_calls(&records?.as_ref()?.ledger);
        copy.ledger.add_open_time();
        Some(copy.with_cpu_time())
    }

    /// Closes the counters of the calling thread, which is ending, and gives up its records. `None`
    /// if it ends in the middle of a call.
    pub fn retire(&self) -> Option<Records> {
        let state = self.call(|state| Ok(std::mem::take(state))).ok()?;
        self.note_open(&state.nesting);
        self.records.lock().take().map(Records::with_cpu_time)
    }

    /// Notes the regions that are open, and gives up the records. The thread may still be running, or
    /// be the caller, interrupted in the middle of a call.
    pub fn surrender(&self, is_own: bool) -> Option<Records> {
        let patience = if is_own { 0 } else { PATIENCE };
        if let Some(mut state) = try_lock(&self.state, patience) {
            self.note_open(&state.nesting);
            // The memory is better spent on the report, but another thread may be about to use it.
            if is_own {
                state.nesting = Nesting::default();
            }
        }
        let Some(mut records) = try_lock(&self.records, patience) else {
            let cause = "the process ended while that thread was recording one";
            self.shared.note(Kind::Unrecorded, "(all of one thread)", cause);
            return None;
        };
        records.take().filter(|_| !self.is_rehearsing.load(Relaxed)).map(Records::with_cpu_time)
    }

    fn note_open(&self, nesting: &Nesting) {
        for name in nesting.open() {
            let cause = "it was never ended, so that call is not in the report";
            self.shared.note(Kind::OpenRegion, name, cause);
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
