//! The tasks that a set's options aim at, as [`Site::task`] spells them.

use std::ffi::c_int;

use perf_event_open_sys::bindings::{PERF_COUNT_SW_DUMMY, PERF_TYPE_SOFTWARE};

use super::{Options, Target};
use crate::machine::tasks::{children, descendants};
use crate::perf::{Counter, Encoding, Group, Mode, Site, Unit};
use crate::{Error, ErrorKind, Result};

pub fn of(options: &Options) -> Result<Vec<Option<c_int>>> {
    let invalid = |text: &'static str| Err(Error::new(ErrorKind::Invalid, text));
    match options.target {
        _ if options.domain.is_empty() => invalid("the domain must include a privilege level"),
        Target::Task(0) | Target::Process(0) => invalid("0 is not the id of a process or thread"),
        Target::Everything | Target::Cgroup(_) if options.cpu.is_none() => {
            invalid("a set that counts every task needs a CPU; make one set for each")
        }
        Target::Everything | Target::Cgroup(_) if options.inherit || options.from_exec => {
            invalid("a set that counts every task on a CPU cannot follow children or exec")
        }
        Target::Everything | Target::Cgroup(_) => Ok(vec![None]),
        Target::ThisThread => Ok(vec![Some(0)]),
        Target::Task(task) => Ok(vec![Some(task.try_into().unwrap_or(c_int::MAX))]),
        Target::Process(process) => threads_of(process),
        Target::ThisProcess => threads_of(std::process::id()),
        Target::ThisFamily => {
            let below = descendants(Vec::from_iter(children(std::process::id())));
            // One that has ended, or has become another user's, would make the whole set fail.
            let countable =
                below.into_iter().filter(|&pid| check(options, Some(pid as c_int)).is_ok());
            let others = countable.filter_map(|pid| threads_of(pid).ok()).flatten();
            Ok(threads_of(std::process::id())?.into_iter().chain(others).collect())
        }
    }
}

/// The thread that saves regions is ours, and not the program's.
fn threads_of(process: u32) -> Result<Vec<Option<c_int>>> {
    let entries = std::fs::read_dir(format!("/proc/{process}/task")).map_err(|error| {
        let text = format!("cannot list the threads of process {process}; is it running? {error}");
        Error::new(ErrorKind::System, text)
    })?;
    let ids = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let mut threads: Vec<_> =
        ids.map(Some).filter(|&id| id != crate::sys::thread::helper()).collect();
    threads.sort_unstable();
    Ok(threads)
}

/// A process still lists a thread that is ending, and its first thread until the last has ended, but the
/// kernel opens no counter on either.
pub fn living(options: &Options, listed: &[Option<c_int>]) -> Vec<Option<c_int>> {
    if !options.is_whole_process() {
        return listed.to_vec();
    }
    let has_ended = |task| check(options, task).is_err_and(|why| why.kind() == ErrorKind::System);
    let living: Vec<_> = listed.iter().copied().filter(|&task| !has_ended(task)).collect();
    // With none left, opening the counters gives the error.
    if living.is_empty() { listed.to_vec() } else { living }
}

/// Whether the target of `options` may be counted.
pub fn check_target(options: &Options) -> Result<()> {
    check(options, living(options, &of(options)?).first().copied().flatten())
}

/// With no event to try, an event that counts nothing shows whether `task` may be counted.
fn check(options: &Options, task: Option<c_int>) -> Result<()> {
    let dummy = Encoding::new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY.into());
    let dummy = Counter::new(Unit::Software, dummy, options.domain);
    let site = Site { unit: Unit::Software, task, cpu: options.cpu };
    Group::open(site, Mode { cgroup: options.cgroup(), ..Mode::default() }, &[dummy]).map(drop)
}
