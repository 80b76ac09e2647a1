//! What to count, where and how, and its description for the kernel.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use perf_event_open_sys::bindings::{self, perf_event_attr};

use super::encoding::{Domain, Encoding, Role, Unit};
use super::ring::Ring;
use crate::sys::perf_event::Descriptor;

/// An event as it is opened: with its privilege levels settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Counter {
    pub encoding: Encoding,
    /// Overflows after each so many events; 0 for never.
    pub period: u64,
}

impl Counter {
    /// `encoding` on `unit`, at the levels in `domain` unless its name or its nature says otherwise.
    pub fn new(unit: Unit, encoding: Encoding, domain: Domain) -> Self {
        let asked = encoding.domain.unwrap_or(domain);
        let domain = match (unit, encoding.role) {
            (Unit::Unfiltered { .. } | Unit::Shared { .. }, _) => Domain::all(),
            (_, Role::InKernel | Role::ContextSwitches) => Domain::USER | Domain::KERNEL,
            _ => asked,
        };
        Self { encoding: Encoding { domain: Some(domain), cpu: None, ..encoding }, period: 0 }
    }

    /// Instructions on `unit`, in user mode.
    pub fn instructions(unit: Unit) -> Self {
        Self::new(unit, unit.generic(bindings::PERF_COUNT_HW_INSTRUCTIONS), Domain::USER)
    }

    pub fn counts_in(&self, level: Domain) -> bool {
        self.encoding.domain.is_none_or(|domain| domain.contains(level))
    }
}

/// Where a group counts: the arguments of `perf_event_open`, and the unit that they lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub unit: Unit,
    /// 0 for the calling thread; `None` for every task.
    pub task: Option<c_int>,
    /// `None` for any CPU.
    pub cpu: Option<u32>,
}

impl Site {
    /// The calling thread, or for a shared unit the only place where it counts.
    pub fn here(unit: Unit) -> Self {
        match unit {
            Unit::Shared { cpu, .. } => Self { unit, task: None, cpu: Some(cpu) },
            _ => Self { unit, task: Some(0), cpu: None },
        }
    }

    /// Whether this is the calling thread's hardware counters, wherever the thread runs.
    pub fn is_own_core(self) -> bool {
        self.unit.is_core() && self == Self::here(self.unit)
    }

    /// Whether it counts the calling thread, on the CPU where that is now.
    pub fn reaches_caller(self) -> bool {
        let is_here = |cpu| self.unit.is_on(cpu) && self.cpu.is_none_or(|own| own == cpu);
        self.task == Some(0) && crate::sys::thread::cpu().is_some_and(is_here)
    }

    /// Whether the task can run where the group cannot. The kernel's times then look like
    /// multiplexing, though nothing was missed.
    pub fn is_partial(self) -> bool {
        self.task.is_some() && (self.cpu.is_some() || matches!(self.unit, Unit::CoreType { .. }))
    }
}

/// How a group is opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// Always on the counters, or else in error.
    pub pinned: bool,
    pub inherit: bool,
    pub from_exec: bool,
    /// Mapped, to be read without a system call.
    pub direct: bool,
    /// It has one counter and will never have more, which makes it cheaper to read.
    pub alone: bool,
    /// The folder of the control group whose tasks alone are counted.
    pub cgroup: Option<&'static Path>,
}

pub(super) fn describe(mode: Mode, counter: &Counter, is_leader: bool) -> perf_event_attr {
    let Encoding { config, exclude_host, exclude_guest, .. } = counter.encoding;
    // An older kernel takes a longer structure as long as the rest is zero.
    let mut attr = perf_event_attr { size: bindings::PERF_ATTR_SIZE_VER8, ..Default::default() };
    (attr.type_, attr.config) = counter.encoding.as_opened();
    // On Arm, this bit of config1 asks for access from user space.
    let user_access = u64::from(mode.direct && cfg!(target_arch = "aarch64")) << 1;
    (attr.config1, attr.config2, attr.config3) = (config[1] | user_access, config[2], config[3]);
    if counter.period != 0 {
        (attr.sample_period, attr.sample_type) = (counter.period, Ring::SAMPLE_TYPE.into());
    }
    let shape = if mode.alone { bindings::PERF_FORMAT_ID } else { bindings::PERF_FORMAT_GROUP };
    attr.read_format = u64::from(
        shape | bindings::PERF_FORMAT_TOTAL_TIME_ENABLED | bindings::PERF_FORMAT_TOTAL_TIME_RUNNING,
    );
    attr.set_exclude_user((!counter.counts_in(Domain::USER)).into());
    attr.set_exclude_kernel((!counter.counts_in(Domain::KERNEL)).into());
    attr.set_exclude_hv((!counter.counts_in(Domain::HYPERVISOR)).into());
    attr.set_exclude_host(exclude_host.into());
    attr.set_exclude_guest(exclude_guest.into());
    attr.set_inherit(mode.inherit.into());
    // Siblings are opened enabled: the kernel leaves disabled ones out of its check that all fit.
    if is_leader {
        attr.set_disabled(1);
        attr.set_pinned(mode.pinned.into());
        attr.set_enable_on_exec(mode.from_exec.into());
    }
    attr
}

/// Opens the event that `attr` describes, by itself or as a sibling of `leader`.
pub(super) fn open_described(
    attr: &mut perf_event_attr,
    site: Site,
    mode: Mode,
    leader: Option<&Descriptor>,
) -> io::Result<Descriptor> {
    let cpu = site.cpu.map_or(-1, |cpu| c_int::try_from(cpu).unwrap_or(c_int::MAX));
    let folder = mode.cgroup.map(File::open).transpose()?;
    let (target, flags) = match &folder {
        Some(folder) => (folder.as_raw_fd(), bindings::PERF_FLAG_PID_CGROUP),
        None => (site.task.unwrap_or(-1), 0),
    };
    Descriptor::open(attr, target, cpu, leader, flags)
}
