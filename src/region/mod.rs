//! Named regions of a program, measured on each thread and saved as it runs: PAPI's high-level API.
//!
//! `PAPI_EVENTS` names the events, and the report is `papi_hl_output/rank_000000.json`. The manual's
//! page on the high-level API has the other variables and the format.
//!
//! ```
//! use papirus::region;
//!
//! # let scratch = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&scratch).unwrap();
//! region::configure(&["perf::PAGE-FAULTS"])?;
//! for _ in 0..3 {
//!     let _fill = region::enter("fill")?;
//!     std::hint::black_box(vec![1u8; 64 << 20]);
//! }
//! let fill = &region::totals()[0];
//! assert_eq!((&*fill.name, fill.calls), ("fill", 3));
//! assert!(fill.readings[0].count() > Some(0));
//!
//! let report = region::finish()?.expect("there are regions to report");
//! assert!(std::fs::read_to_string(report).unwrap().contains(r#""name":"fill""#));
//! # Ok::<(), papirus::Error>(())
//! ```
//!
//! A call goes to its thread's `recorder`, which reads the `meter`. Then `calls` matches ends to
//! beginnings in `nesting`, adds the call's `lap` to the `ledger`, and lists a name's first calls in
//! the `journal`. The `process` knows all recorders. At its first region, every few seconds and at
//! exit, `summary` evaluates their records, `report` writes them as JSON, and `folder` puts that file
//! in place.

mod calls;
mod columns;
mod folder;
mod header;
mod journal;
mod lap;
mod ledger;
mod meter;
mod names;
mod nesting;
mod problems;
mod process;
mod recorder;
mod report;
mod saving;
mod shared;
mod summary;
mod threads;
#[cfg(feature = "capi")]
pub(crate) mod totals;

use std::marker::PhantomData;
use std::path::PathBuf;

pub(crate) use journal::Moment;
pub(crate) use meter::Host;
pub use nesting::DEPTH_LIMIT;
pub use shared::counts_whole_process;
pub use summary::Total;

use crate::{Domain, Error, ErrorKind, Result};
use process::Process;
use recorder::Recorder;

/// The longest name of a region, in bytes.
pub const NAME_LIMIT: usize = 4096;

/// Names the events in place of `PAPI_EVENTS`. This must come before the process's first region.
/// Those that cannot be counted are dropped and reported, as with the variable.
pub fn configure(events: &[&str]) -> Result<()> {
    Process::current().shared.request(events.join(","))
}

/// Begins a region on the calling thread. Regions may nest, overlap and recur.
///
/// If its events cannot be counted, it is still timed, and the report says why.
///
/// ```
/// use papirus::region;
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # std::env::set_current_dir(&scratch).unwrap();
/// region::begin("solve")?;
/// region::read("solve")?;
/// assert!(region::end("slove").is_err());
/// region::end("solve")?;
/// assert_eq!(region::totals()[0].calls, 1);
/// # region::finish()?;
/// # Ok::<(), papirus::Error>(())
/// ```
#[inline(never)]
pub fn begin(name: &str) -> Result<()> {
    const HOST: Host = Host {
        prepare: || Domain::USER,
        give_way: || (),
        begin: |name| _ = begin(name),
        read: |name| _ = read(name),
        end: |name| _ = end(name),
    };
    begin_in(&HOST, name)
}

/// As [`begin`], for a caller that has counters and defaults of its own.
#[inline(always)]
pub(crate) fn begin_in(host: &Host, name: &str) -> Result<()> {
    let (recorder, name) = (process::recorder(), checked(name)?);
    if recorder.is_new() {
        begin_first(recorder, host, name)?;
    }
    recorder.begin(host, name)
}

/// Prepares a thread's first region. It rehearses a few that are then forgotten, so that the real one
/// counts no page fault for our code's first run. The shortest tells what measuring costs.
#[cold]
fn begin_first(recorder: &Recorder, host: &Host, name: &str) -> Result<()> {
    let process = Process::current();
    process.start_saver();
    recorder.rehearse(host, name)?;
    process.save_first();
    Ok(())
}

/// Records the values so far of the calling thread's innermost open region of this name.
/// Fails as [`end`] does.
pub fn read(name: &str) -> Result<()> {
    record(name, Moment::Read)
}

/// Ends the calling thread's innermost open region of this name.
///
/// If there is none, the report says so, the other regions are untouched, and the error is
/// [`ErrorKind::Invalid`], or [`ErrorKind::NotRunning`] if the thread has never begun a region.
pub fn end(name: &str) -> Result<()> {
    record(name, Moment::End)
}

/// Shared by reads and ends, so that the rehearsal of one maps the code of both.
#[inline(never)]
fn record(name: &str, moment: Moment) -> Result<()> {
    record_in_place(name, moment)
}

/// For a caller that is itself never inlined, and is rehearsed through its [`Host`].
#[inline(always)]
pub(crate) fn record_in_place(name: &str, moment: Moment) -> Result<()> {
    process::recorder().record(checked(name)?, moment)
}

/// Begins a region that ends when the result is dropped.
pub fn enter(name: &str) -> Result<Entered<'_>> {
    begin(name).map(|()| Entered { name, on_this_thread: PhantomData })
}

/// An open region. See [`enter`].
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Entered<'a> {
    name: &'a str,
    on_this_thread: PhantomData<*const ()>,
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        // A failure is named on stderr and in the report.
        let _ = end(self.name);
    }
}

/// Forgets the calling thread's ended calls of a region, such as those of a warm-up. The regions
/// around and inside them keep their figures. [`ErrorKind::Running`] if it is open.
pub fn reset(name: &str) -> Result<()> {
    process::existing_recorder().map_or(Ok(()), |recorder| recorder.reset(name))
}

/// Frees the calling thread's counters for other uses until its next [`begin`]. Regions that are
/// open keep their times, but not their counts. [`ErrorKind::NotRunning`] if they are free already.
pub fn stop() -> Result<()> {
    match process::existing_recorder().map_or(Ok(false), Recorder::stop)? {
        true => Ok(()),
        false => {
            Err(Error::new(ErrorKind::NotRunning, "no region has started this thread's counters"))
        }
    }
}

/// Closes the calling thread's counters, or every thread's, unless they serve an open region.
#[cfg(feature = "capi")]
pub(crate) fn close_idle_counters(of_all_threads: bool) {
    let recorders = match of_all_threads {
        true => Process::existing().map(|process| process.recorders()).unwrap_or_default(),
        false => process::existing_recorder().into_iter().collect(),
    };
    recorders.iter().for_each(|recorder| recorder.close_if_idle());
}

/// What the calling thread's ended regions add up to so far, in the order in which they first began.
pub fn totals() -> Vec<Total> {
    process::existing_recorder().map(|recorder| recorder.totals(None)).unwrap_or_default()
}

/// Saves the totals of all threads now, and returns the report's path: `None` if it is finished or no
/// region was begun. Regions go on, and a later report replaces this one.
pub fn save() -> Result<Option<PathBuf>> {
    Process::existing().map_or(Ok(None), |process| process::aside(|| process.save()))
}

/// Writes the report now rather than at exit, and returns its path: `None` if it has been written or
/// no region was begun. Later regions are refused. Call it before `exec` or `_exit`.
pub fn finish() -> Result<Option<PathBuf>> {
    Process::existing().map_or(Ok(None), |process| process.finish())
}

#[inline]
fn checked(name: &str) -> Result<&str> {
    if name.len() > NAME_LIMIT {
        let text = format!("a region's name may be at most {NAME_LIMIT} bytes long");
        return Err(Error::new(ErrorKind::Invalid, text));
    }
    Ok(name)
}
