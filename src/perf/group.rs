//! A kernel group: counters that are started, stopped and read as one.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perf_event_open_sys::bindings::{self, perf_event_attr};

use super::overflows::Overflows;
use super::{Domain, Encoding, Role, Unit, refusal};
use crate::sys::perf_event::{Buffer, Descriptor, Leader, Unread, Unswitched};
use crate::sys::user_page::{OnCountedThread, UserPage};
use crate::{Error, ErrorKind, Result};

/// An event as it is opened: with its privilege levels settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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

    /// The slots counter that must lead this one, if it is a metrics event.
    pub fn required_leader(&self) -> Option<Self> {
        const SLOTS: [u64; 4] = [0x400, 0, 0, 0];
        let encoding = Encoding { role: Role::Slots, config: SLOTS, ..self.encoding };
        (self.encoding.role == Role::Metric).then_some(Self { encoding, period: 0 })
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
}

/// Open counters, the leader first. A new group is off.
#[derive(Debug)]
pub struct Group {
    site: Site,
    mode: Mode,
    counters: Vec<Counter>,
    is_on: AtomicBool,
    /// One for each counter, or none at all.
    pages: Vec<UserPage>,
    overflows: Overflows,
    // Dropped before the leader: orphans would be scheduled as groups of their own.
    siblings: Vec<Descriptor>,
    leader: Descriptor,
}

impl Group {
    pub fn open(site: Site, mode: Mode, counters: &[Counter]) -> Result<Self> {
        let (&first, others) = counters.split_first().expect("a group has a leader");
        let leader = open_one(site, mode, &first, None)?;
        let mut group = Self {
            site,
            mode,
            counters: vec![first],
            is_on: AtomicBool::new(false),
            pages: vec![],
            overflows: Overflows::default(),
            siblings: vec![],
            leader,
        };
        group.extend(others)?;
        Ok(group)
    }

    /// Adds counters, and leaves the group off. On failure, some may have been added.
    pub fn extend(&mut self, counters: &[Counter]) -> Result<()> {
        // A sibling that joins a group that is on may not count until the next context switch.
        if self.is_on() {
            self.stop()
                .map_err(|_| Error::new(ErrorKind::System, "the kernel would not stop a group"))?;
        }
        for counter in counters {
            self.siblings.push(open_one(self.site, self.mode, counter, Some(self))?);
            self.counters.push(*counter);
        }
        let descriptors = std::iter::once(&self.leader).chain(&self.siblings);
        self.overflows.watch(self.site, self.counters.iter().zip(descriptors))?;
        if self.mode.direct {
            let missing = self.descriptors().skip(self.pages.len());
            match missing.map(UserPage::map).collect::<Option<Vec<_>>>() {
                Some(pages) => self.pages.extend(pages),
                None => self.pages.clear(),
            }
        }
        Ok(())
    }

    /// Closes the siblings that are not `wanted`.
    pub fn retain(&mut self, wanted: &[Counter]) {
        if wanted.len() == self.counters.len() {
            return;
        }
        self.overflows.retain(wanted);
        for index in (1..self.counters.len()).rev() {
            if !wanted.contains(&self.counters[index]) {
                if index < self.pages.len() {
                    self.pages.remove(index);
                }
                self.counters.remove(index);
                self.siblings.remove(index - 1);
            }
        }
    }

    /// Undoes [`Self::extend`], and the error state that a failed trial run leaves.
    pub fn shrink_back(&mut self, size: usize) {
        if self.counters.len() > size {
            let kept = self.counters[..size].to_vec();
            self.retain(&kept);
            // Should this fail, the next start finds the group unreadable and says so.
            if self.mode.pinned && self.read(&mut Buffer::new()) == Err(Unread::Evicted) {
                let _ = self.start().and_then(|()| self.stop());
            }
        }
    }

    pub fn site(&self) -> Site {
        self.site
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    #[inline(always)]
    pub fn counters(&self) -> &[Counter] {
        &self.counters
    }

    #[inline(always)]
    pub fn leader(&self) -> Leader {
        self.leader.as_leader()
    }

    /// One for each counter if the group can be read directly, and otherwise none.
    #[inline(always)]
    pub fn pages(&self) -> &[UserPage] {
        &self.pages
    }

    #[inline(always)]
    pub fn overflows(&self) -> &Overflows {
        &self.overflows
    }

    fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        std::iter::once(&self.leader).chain(&self.siblings)
    }

    /// Turns the group on, with a fresh period for each counter that overflows. Only the leader is
    /// ever switched.
    #[inline(always)]
    pub fn start(&self) -> Result<(), Unswitched> {
        if !self.overflows.is_empty() {
            let members = self.counters.iter().zip(self.descriptors());
            self.overflows.restart(members).map_err(|_| Unswitched)?;
        }
        self.is_on.store(true, Relaxed);
        self.leader().switch(true).inspect_err(|_| self.is_on.store(false, Relaxed))
    }

    #[inline(always)]
    pub fn stop(&self) -> Result<(), Unswitched> {
        self.leader().switch(false).inspect(|()| self.is_on.store(false, Relaxed))
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    /// Time enabled, time running, then each counter's total, in one system call.
    #[inline(always)]
    pub fn read<'a>(&self, buffer: &'a mut Buffer) -> Result<&'a mut [u64], Unread> {
        self.leader().read(self.counters.len(), buffer)
    }

    /// As [`Self::read`] with both times 0, and with no system call; `None` if a page says no.
    #[inline(always)]
    pub fn read_directly<'a>(
        &self,
        thread: OnCountedThread,
        buffer: &'a mut Buffer,
    ) -> Option<&'a mut [u64]> {
        buffer.fill(2 + self.counters.len(), |word| match word.checked_sub(2) {
            Some(index) => self.pages.get(index)?.count(thread),
            None => Some(0),
        })
    }
}

/// A blank description of one event.
pub(super) fn attributes(kind: u32, config: u64) -> perf_event_attr {
    // An older kernel takes a longer structure as long as the rest is zero.
    perf_event_attr {
        size: bindings::PERF_ATTR_SIZE_VER8,
        type_: kind,
        config,
        ..Default::default()
    }
}

fn open_one(
    site: Site,
    mode: Mode,
    counter: &Counter,
    group: Option<&Group>,
) -> Result<Descriptor> {
    let Encoding { config, exclude_host, exclude_guest, .. } = counter.encoding;
    let (kind, code) = counter.encoding.as_opened();
    // On Arm, this bit of config1 asks for access from user space.
    let user_access = u64::from(mode.direct && cfg!(target_arch = "aarch64")) << 1;
    let mut attr = attributes(kind, code);
    attr.config1 = config[1] | user_access;
    attr.config2 = config[2];
    attr.config3 = config[3];
    Overflows::describe(&mut attr, counter);
    attr.read_format = u64::from(
        bindings::PERF_FORMAT_GROUP
            | bindings::PERF_FORMAT_TOTAL_TIME_ENABLED
            | bindings::PERF_FORMAT_TOTAL_TIME_RUNNING,
    );
    attr.set_exclude_user((!counter.counts_in(Domain::USER)).into());
    attr.set_exclude_kernel((!counter.counts_in(Domain::KERNEL)).into());
    attr.set_exclude_hv((!counter.counts_in(Domain::HYPERVISOR)).into());
    attr.set_exclude_host(exclude_host.into());
    attr.set_exclude_guest(exclude_guest.into());
    attr.set_inherit(mode.inherit.into());
    // Siblings are opened enabled: the kernel leaves disabled ones out of its check that all fit.
    if group.is_none() {
        attr.set_disabled(1);
        attr.set_pinned(mode.pinned.into());
        attr.set_enable_on_exec(mode.from_exec.into());
    }
    let cpu = site.cpu.map_or(-1, |cpu| c_int::try_from(cpu).unwrap_or(c_int::MAX));
    Descriptor::open(&mut attr, site.task.unwrap_or(-1), cpu, group.map(|group| &group.leader))
        .map_err(|error| {
            refusal::explain(&error, site, counter, group.map_or(&[], Group::counters))
        })
}
