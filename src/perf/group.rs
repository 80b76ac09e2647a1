//! A kernel group: counters that are started, stopped and read as one.

use std::io;
use std::iter::repeat;

use super::counter::{Counter, Mode, Site, describe, open_described};
use super::metrics_register::MetricsRegister;
use super::overflows::Overflows;
use super::{Role, Unit, refusal};
use crate::Result;
use crate::sync::identity::Identity;
use crate::sys::perf_event::{Descriptor, Times, Unread};
use crate::sys::thread;
use crate::sys::user_page::UserPage;

/// Open counters, the leader first. A new group is off.
#[derive(Debug)]
pub struct Group {
    pub site: Site,
    pub mode: Mode,
    counters: Vec<Counter>,
    /// One for each counter, or none at all.
    pages: Vec<UserPage>,
    pub overflows: Overflows,
    register: Option<Box<MetricsRegister>>,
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
            pages: vec![],
            overflows: Overflows::default(),
            register: None,
            siblings: vec![],
            leader,
        };
        group.extend(others)?;
        Ok(group)
    }

    /// Adds counters to a group that is off. On failure, some may have been added.
    pub fn extend(&mut self, counters: &[Counter]) -> Result<()> {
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

    /// Adds what the group's metrics events need to be right, if it has any. It cannot grow after this.
    pub fn tend_metrics_register(&mut self) -> Result<()> {
        if self.counters.iter().any(|counter| counter.encoding.role == Role::Metric) {
            let register = MetricsRegister::new(self.site, self.mode, &self.counters, &self.leader);
            self.register = Some(Box::new(register?));
        }
        Ok(())
    }

    /// Undoes [`Self::extend`], and the error state that a failed trial run leaves.
    pub fn shrink_back(&mut self, size: usize) {
        if self.counters.len() > size {
            self.counters.truncate(size);
            self.overflows.retain(&self.counters);
            self.pages.truncate(size);
            self.siblings.truncate(size - 1);
            // Should this fail, the next start finds the group unreadable and says so.
            if self.times() == Err(Unread::Evicted) {
                let _ = self.start().and_then(|()| self.stop());
            }
        }
    }

    pub fn counters(&self) -> &[Counter] {
        &self.counters
    }

    pub fn has_metrics_register(&self) -> bool {
        self.register.is_some()
    }

    fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        std::iter::once(&self.leader).chain(&self.siblings)
    }

    /// Turns the group on, with a fresh period for each counter that overflows.
    #[inline]
    pub fn start(&self) -> io::Result<()> {
        self.prepare_start().and_then(|()| self.leader.enable(true))
    }

    #[inline(never)]
    fn prepare_start(&self) -> io::Result<()> {
        if !self.overflows.is_empty() {
            self.overflows.restart(self.counters.iter().zip(self.descriptors()))?;
        }
        // `prctl` may have switched the siblings off too. The kernel switches them on in order, and
        // puts them back to work only when it comes to one of the leader's own PMU.
        if let (Unit::Software, [leader, others @ ..]) = (self.site.unit, &self.counters[..]) {
            let pmu = leader.encoding.software_pmu();
            let last = others.iter().zip(&self.siblings).rev();
            let mut unreached = last.take_while(|(other, _)| other.encoding.software_pmu() != pmu);
            unreached.try_for_each(|(_, sibling)| sibling.enable(false))?;
        }
        Ok(())
    }

    #[inline]
    pub fn stop(&self) -> io::Result<()> {
        self.leader.disable()
    }

    /// Writes each counter's total. A mapped group is read with no system call if `owner`, which
    /// opened it, is the caller, and its times are then given as 0.
    #[inline(always)]
    pub fn read(&self, owner: &Identity, counts: &mut [u64]) -> Result<Times, Unread> {
        let first_try = match &self.register {
            Some(register) => return register.read(counts, |counts| self.ask_patiently(counts)),
            None if self.mode.alone => self.leader.read_alone(counts),
            None => self.read_less(owner, repeat(0), counts),
        };
        if let Err(Unread::Busy) = first_try { self.ask_patiently(counts) } else { first_try }
    }

    /// One try at [`Self::read`], with `baselines` subtracted, for a group that is neither opened
    /// [alone](Mode::alone) nor has the metrics register. It fails unless `counts` is of the group's size.
    #[inline(always)]
    pub fn read_less(
        &self,
        owner: &Identity,
        baselines: impl Iterator<Item = u64> + Clone,
        counts: &mut [u64],
    ) -> Result<Times, Unread> {
        if self.mode.direct && owner.has_this_handle() {
            match UserPage::count_all(&self.pages, baselines.clone(), counts) {
                Err(Unread::Failed) => {}
                outcome => return outcome.map(|()| Times::default()),
            }
        }
        self.leader.read_group(counts.len(), baselines, counts)
    }

    fn ask_kernel(&self, counts: &mut [u64]) -> Result<Times, Unread> {
        // The register's timer is one of the kernel's events too.
        let size = self.counters.len() + usize::from(self.has_metrics_register());
        match self.mode.alone {
            true => self.leader.read_alone(counts),
            false => self.leader.read_group(size, repeat(0), counts),
        }
    }

    /// Asks again while the kernel is busy, for about two seconds.
    #[inline(never)]
    fn ask_patiently(&self, counts: &mut [u64]) -> Result<Times, Unread> {
        for attempt in 0..2000 {
            match self.ask_kernel(counts) {
                Err(Unread::Busy) => thread::pause(attempt),
                outcome => return outcome,
            }
        }
        Err(Unread::Failed)
    }

    pub fn times(&self) -> Result<Times, Unread> {
        self.ask_patiently(&mut [])
    }

    /// Whether some child's copy of the group lacks a counter, which makes the group unreadable.
    pub fn is_unlike_its_children(&self) -> bool {
        matches!(self.ask_kernel(&mut []), Err(Unread::Busy | Unread::Failed))
    }
}

fn open_one(
    site: Site,
    mode: Mode,
    counter: &Counter,
    group: Option<&Group>,
) -> Result<Descriptor> {
    let mut attr = describe(mode, counter, group.is_none());
    open_described(&mut attr, site, mode, group.map(|group| &group.leader)).map_err(|error| {
        let beside = group.map_or(&[][..], Group::counters);
        let has_company = !beside.is_empty() && beside != counter.required_leader().as_slice();
        match error.raw_os_error() {
            // The kernel says the same for a malformed event and for a full group.
            Some(libc::EINVAL | libc::ENOSPC) if has_company => {
                open_alone(site, *counter).err().unwrap_or_else(refusal::counters_full)
            }
            _ => refusal::explain(&error, site, counter),
        }
    })
}

/// Opens `counter` with nothing but the leader that it needs, and closes it.
pub(super) fn open_alone(site: Site, counter: Counter) -> Result<()> {
    if counter.encoding.role == Role::WallClock {
        return Ok(());
    }
    let _no_fork = crate::sync::fork_guard::enter();
    let counters: Vec<_> = counter.required_leader().into_iter().chain([counter]).collect();
    Group::open(site, Mode::default(), &counters).map(drop)
}
