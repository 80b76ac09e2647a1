//! One thread's regions.
//!
//! The two locks are taken without a fork guard, which would cost every call a write that all threads
//! share. So a forked child may find them locked for good, and only ever tries its ancestors'.
//!
//! Every return after a system call is mispredicted, so all between a call and the kernel is inlined.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin::mutex::{SpinMutex, SpinMutexGuard};
use spin::relax::Yield;

use super::journal::{Entry, Journal, Moment};
use super::lap::NSEC;
use super::ledger::{Ledger, Sum, UNCOUNTED};
use super::meter::{Host, Meter};
use super::nesting::{DEPTH_LIMIT, Nesting};
use super::problems::Kind;
use super::shared::Shared;
use super::summary::{Summary, Total};
use crate::sync::fork_guard;
use crate::sys::{clock, thread};
use crate::{Error, ErrorKind, Result};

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
    is_rehearsal: bool,
}

impl Records {
    pub fn without_calls(ledger: &Ledger) -> Self {
        Self { ledger: ledger.clone(), ..Self::default() }
    }

    fn with_cpu_time(mut self) -> Self {
        self.ledger.cpu_nsec = self.ledger.thread_id.map_or(0, clock::cpu_time_of_thread);
        self
    }

    /// Forgets the calls of a name, none of which may be open.
    fn forget(&mut self, name: u32) {
        self.ledger.forget(name);
        self.journal.forget(name);
    }
}

/// Serves one thread after another.
pub struct Recorder {
    pub shared: &'static Shared,
    /// Whether the thread is inside a call, and so may hold the locks.
    is_inside: AtomicBool,
    is_new: AtomicBool,
    state: Mutex<State>,
    /// Locked only for a moment, so that `exit` in a signal handler still finds it open. The saver may
    /// be waiting for it under a fork guard, so its holder enters none.
    records: Mutex<Records>,
}

#[derive(Debug)]
struct State {
    meter: Meter,
    nesting: Nesting,
    /// The ledger's table for the meter's laps.
    table: u32,
    /// Room for one of those.
    lap: Vec<u64>,
}

impl Default for State {
    fn default() -> Self {
        let meter = Meter::default();
        Self { lap: meter.shape.zeros(), meter, nesting: Nesting::default(), table: UNCOUNTED }
    }
}

impl Recorder {
    pub fn new(shared: &'static Shared) -> Self {
        let (is_inside, is_new, state, records) = Default::default();
        Self { shared, is_inside, is_new, state, records }
    }

    /// Starts afresh for the calling thread. Regions that were open at a fork are the `parent`'s to
    /// report, but the child may end them too.
    pub fn assign(&self, parent: Option<&Self>) {
        self.is_new.store(true, Relaxed);
        let mut ledger = Ledger::of_thread(thread::id());
        if let Some((state, records)) =
            parent.and_then(|parent| parent.state.try_lock().zip(parent.records.try_lock()))
        {
            let nesting = &mut self.state.lock().nesting;
            for name in open_names(&state.nesting, &records) {
                nesting.uses(ledger.names.add(name)).unmeasured += 1;
            }
        }
        *self.records.lock() = Records { ledger, ..Records::default() };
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

    /// Waits, outside the counts, if the saver is taking its copy. Once the report is finished, the
    /// records may be gone.
    #[inline(always)]
    fn records(&self, meter: &mut Meter) -> Result<MutexGuard<'_, Records>> {
        let records =
            self.records.try_lock().unwrap_or_else(|| meter.aside(|| self.records.lock()));
        Some(records).filter(|_| !self.shared.is_finished()).ok_or_else(|| self.shared.refuse())
    }

    #[inline(always)]
    pub fn begin(&self, host: &Host, name: &str) -> Result<()> {
        self.call(
            #[inline(always)]
            |state| {
                let (number, node) = match self.find_place(state, name)? {
                    Some(known) => known,
                    None => self.make_place(state, host, name)?,
                };
                let mark = state.nesting.push(number, node, self.shared.listed_calls);
                state.meter.mark_beginning(mark);
                Ok(())
            },
        )
    }

    /// The number and the node of a region that begins, if all is ready for it.
    #[inline(always)]
    fn find_place(&self, state: &mut State, name: &str) -> Result<Option<(u32, u32)>> {
        let State { meter, nesting, lap, .. } = state;
        let ledger = &mut self.records(meter)?.ledger;
        let is_ready = meter.is_started && nesting.has_room(lap.len());
        let place = ledger.names.find(name).filter(|_| is_ready).and_then(|number| {
            Some((number, nesting.node(number, |around| ledger.find_node(number, around))?))
        });
        Ok(place.inspect(|&(_, node)| ledger.begin_call(node)))
    }

    /// As [`Self::find_place`], and starts the counters and allocates what is lacking.
    #[cold]
    fn make_place(&self, state: &mut State, host: &Host, name: &str) -> Result<(u32, u32)> {
        self.start(state, host)?;
        let State { meter, nesting, table, lap } = state;
        let (mut records, is_nested) = (self.records(meter)?, nesting.depth > 0);
        let make_room = move || {
            let ledger = &mut records.ledger;
            let number = ledger.names.add(name);
            if nesting.depth == DEPTH_LIMIT {
                nesting.uses(number).unmeasured += 1;
                drop(records);
                let text = format!("{DEPTH_LIMIT} regions are open on its thread; end some first");
                return Err(self.fail(Kind::Unrecorded, name, ErrorKind::OutOfMemory, text));
            }
            nesting.make_room(number, lap.len());
            ledger.make_room(Sum { name: number, table: *table });
            let node = nesting.node(number, |around| Some(ledger.add_node(number, around)));
            let node = node.unwrap_or_default();
            ledger.begin_call(node);
            Ok((number, node))
        };
        if is_nested { meter.aside(make_room) } else { make_room() }
    }

    /// Starts the counters if they are stopped, and can be started.
    fn start(&self, State { meter, table, lap, .. }: &mut State, host: &Host) -> Result<()> {
        if !meter.is_started {
            let _guard = fork_guard::enter();
            meter.start(self.shared, host);
            *lap = meter.shape.zeros();
            *table = self.records(meter)?.ledger.table_for(&meter.shape);
        }
        Ok(())
    }

    /// Begins and ends a few empty regions, and then forgets them.
    pub fn rehearse(&self, host: &Host, name: &str) -> Result<()> {
        self.shared.require_unfinished()?;
        let is_working = self.call(|state| {
            self.is_new.store(false, Relaxed);
            self.start(state, host)?;
            Ok(state.meter.is_started)
        })?;
        for depth in [2, 1, 1].into_iter().filter(|_| is_working) {
            self.call(|state| {
                self.records(&mut state.meter).map(|mut one| one.is_rehearsal = true)
            })?;
            // A read would be a part of the overhead, and is dropped with a message if none is listed.
            let read = (depth > 1 && self.shared.listed_calls > 1).then_some(host.read);
            for step in [host.begin].into_iter().chain(read).chain([host.end]) {
                (0..depth).for_each(|_| step(name));
            }
            self.call(|State { meter, nesting, .. }| {
                let mut records = self.records(meter)?;
                let number = records.ledger.names.add(name);
                records.ledger.take_as_overhead();
                records.forget(number);
                nesting.forget_calls(number);
                records.is_rehearsal = false;
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Records a read or the end of the innermost open region of this name.
    #[inline(always)]
    pub fn record(&self, name: &str, moment: Moment) -> Result<()> {
        self.call(
            #[inline(always)]
            |state| {
                state.meter.mark_end(&mut state.lap);
                self.record_mark(state, name, moment)
            },
        )
    }

    #[inline(always)]
    fn record_mark(&self, state: &mut State, name: &str, moment: Moment) -> Result<()> {
        let State { meter, nesting, table, lap } = state;
        let mut records = self.records(meter)?;
        let Records { ledger, journal, .. } = &mut *records;
        let number = ledger.names.find(name);
        let open = number.and_then(|number| nesting.innermost(number));
        // Those past the depth limit lie inside any measured namesake, and inherited ones outside.
        if let Some(number) = number.filter(|_| open.is_none() || nesting.depth == DEPTH_LIMIT)
            && let unmeasured @ 1.. = &mut nesting.uses(number).unmeasured
        {
            *unmeasured -= u64::from(moment == Moment::End);
            return Ok(());
        }
        let Some((number, open)) = number.zip(number.and_then(|one| nesting.innermost(one))) else {
            drop(records);
            return self.unmatched(state, name, moment);
        };

        let (now_nsec, mut id, parent, node) = (lap[NSEC], open.id, open.parent_id, open.node);
        let is_counted = meter.measure(lap, &open.mark);
        let sum = Sum { name: number, table: if is_counted { *table } else { UNCOUNTED } };
        let shape = ledger.shape(sum.table);
        let lap = &mut lap[..shape.words()];
        if moment == Moment::Read {
            open.leave_out_recursion(shape, lap);
            let reads = &mut nesting.uses(number).reads;
            id = id.filter(|_| *reads < self.shared.listed_calls);
            if id.is_none() {
                drop(records);
                self.drop_read(meter, reads, name);
                return Ok(());
            }
            *reads += 1;
        } else {
            let own_nsec = lap[NSEC].saturating_sub(open.inner_nsec);
            nesting.pop(number, shape, lap);
            if ledger.sum(sum).is_none() {
                meter.aside(|| ledger.make_room(sum));
            }
            ledger.end_call(sum, node, lap, own_nsec, now_nsec);
        }
        if let Some(id) = id {
            let entry = Entry { id, parent, sum, moment, lap: &*lap };
            // Without the memory to list it, the call is still in the totals.
            while !journal.append(&entry) && meter.aside(|| journal.grow()) {}
        }
        drop(records);
        if !is_counted {
            self.explain_missing_counts(meter, name);
        }
        if nesting.depth == 0 {
            meter.forget_own();
        }
        Ok(())
    }

    /// No later read of the name is listed either, so this is said once.
    #[cold]
    fn drop_read(&self, meter: &mut Meter, reads: &mut u64, name: &str) {
        if std::mem::replace(reads, u64::MAX) != u64::MAX {
            let most = self.shared.listed_calls;
            let cause = format_args!(
                "only its first {most} reads and calls are listed; PAPIRUS_HL_CALLS=all keeps the rest"
            );
            meter.aside(|| self.shared.note(Kind::Unrecorded, name, cause));
        }
    }

    #[cold]
    fn explain_missing_counts(&self, meter: &mut Meter, name: &str) {
        if !self.shared.columns().is_empty() {
            let why = meter.trouble.take();
            let cause = why.as_ref().map_or("counting was interrupted inside it", Error::text);
            meter.aside(|| self.shared.note_uncounted(name, cause));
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
            state.meter.stop(self.shared);
            Ok(was_started)
        })
    }

    pub fn close_if_idle(&self) {
        if let Some(mut state) = self.state.try_lock()
            && (state.nesting.depth == 0 || !self.shared.is_of_this_process())
        {
            state.meter.close(Error::new(ErrorKind::NotRunning, "its counters were closed"));
        }
    }

    pub fn reset(&self, name: &str) -> Result<()> {
        self.call(|State { meter, nesting, .. }| {
            let mut records = self.records(meter)?;
            let Some(number) = records.ledger.names.find(name) else { return Ok(()) };
            meter.aside(|| {
                if nesting.innermost(number).is_none() {
                    records.forget(number);
                    return Ok(());
                }
                drop(records);
                let cause = "it was not reset, as it was open; end it first".into();
                Err(self.fail(Kind::OpenRegion, name, ErrorKind::Running, cause))
            })
        })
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
        self.call(|state| Ok(state.meter.aside(work)))
    }

    /// Whether the thread has had something new to report since this was last asked.
    pub fn take_news(&self) -> bool {
        try_lock(&self.records, PATIENCE).is_some_and(|mut records| records.ledger.take_news())
    }

    /// The totals so far, while the thread goes on.
    pub fn copy(&self) -> Option<Records> {
        let records = try_lock(&self.records, PATIENCE).filter(|records| !records.is_rehearsal);
        let mut copy = Records::without_calls(&records?.ledger);
        copy.ledger.add_open_time();
        Some(copy.with_cpu_time())
    }

    /// Closes the counters of the calling thread, which is ending, and gives up its records. `None`
    /// if it ends in the middle of a call.
    pub fn retire(&self) -> Option<Records> {
        let state = self.call(|state| Ok(std::mem::take(state))).ok()?;
        let records = std::mem::take(&mut *self.records.lock());
        self.note_open(&state.nesting, &records);
        Some(records.with_cpu_time())
    }

    /// Notes the regions that are open, and gives up the records. The thread may still be running, or
    /// be the caller, interrupted in the middle of a call.
    pub fn surrender(&self, is_own: bool) -> Option<Records> {
        let patience = if is_own { 0 } else { PATIENCE };
        let state = try_lock(&self.state, patience);
        let records = try_lock(&self.records, patience).map(|mut one| std::mem::take(&mut *one));
        let Some(records) = records else {
            let cause = "the process ended while that thread was recording one";
            self.shared.note(Kind::Unrecorded, "(all of one thread)", cause);
            return None;
        };
        if let Some(mut state) = state {
            // The memory is better spent on the report.
            self.note_open(&std::mem::take(&mut state.nesting), &records);
        }
        (!records.is_rehearsal).then(|| records.with_cpu_time())
    }

    fn note_open(&self, nesting: &Nesting, records: &Records) {
        for name in open_names(nesting, records) {
            let cause = "it was never ended, so that call is not in the report";
            self.shared.note(Kind::OpenRegion, name, cause);
        }
    }
}

/// There are none in a rehearsal, or once the records have been given up.
fn open_names<'a>(nesting: &'a Nesting, records: &'a Records) -> impl Iterator<Item = &'a str> {
    let names = &records.ledger.names;
    nesting.open().filter(|_| names.count() > 0 && !records.is_rehearsal).map(|one| names.text(one))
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
