//! The open groups and devices of a set, read and switched as one.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::counting::layout::TIMES;
use crate::counting::plan::{Duty, PlannedGroup};
use crate::counting::turns::LONGEST_TURN_NS;
use crate::counting::{DeviceCounters, Options, Probe, errors};
use crate::perf::{self, Group, Times, Unread};
use crate::sync::identity::Identity;
use crate::{Error, StaticResult};

/// What is done with a group's times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Timing {
    /// Nothing. The group needs no counter, or the kernel fails its reads once it has lost them.
    Unneeded,
    /// They must keep up with the clock's. The kernel stops both if it evicts the group from another
    /// task, but tells nobody if that task is a child or has exited.
    Checked,
    /// They are its first two words. Its time enabled also serves as the clock.
    Kept,
    /// As `Kept`, with the anchor's time running for its first word.
    KeptWithinAnchor,
    /// Its time enabled is the clock.
    IsClock,
    IsAnchor,
}

/// Why the words are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// For the baselines of a start.
    Start,
    /// To be kept, as baselines or as the counts at a stop.
    Keep,
    /// For the caller, who also wants the devices that zero themselves.
    Deliver,
}

/// The times that a site's groups leave for those that are read after them.
#[derive(Default)]
struct SiteTimes {
    clock: u64,
    anchor: u64,
}

/// How one group is read.
#[derive(Debug)]
pub struct Reader {
    timing: Timing,
    pub duty: Duty,
    words: Range<usize>,
    /// For a group that is checked: its time enabled and its clock's, at the last start.
    at_start: [AtomicU64; 2],
}

impl Reader {
    pub fn new(group: &PlannedGroup, words: Range<usize>, options: &Options) -> Self {
        let PlannedGroup { site, duty, .. } = *group;
        let timing = match duty {
            Duty::Rotates if site.is_partial() && site.unit.is_core() => Timing::KeptWithinAnchor,
            Duty::Rotates => Timing::Kept,
            Duty::Clock => Timing::IsClock,
            Duty::Anchor => Timing::IsAnchor,
            Duty::Counts if options.counts_other_tasks_at(site) => Timing::Checked,
            Duty::Counts | Duty::Signals => Timing::Unneeded,
        };
        Self { timing, duty, words, at_start: Default::default() }
    }

    /// Writes the group's words.
    fn read(
        &self,
        group: &Group,
        owner: &Identity,
        purpose: Purpose,
        words: &mut [u64],
        site: &mut SiteTimes,
    ) -> StaticResult {
        let words = words.get_mut(self.words.clone()).ok_or(&errors::TOO_FEW_VALUES)?;
        let kept = if self.duty == Duty::Rotates { TIMES } else { 0 };
        let (times, counts) = words.split_at_mut_checked(kept).ok_or(&errors::TOO_FEW_VALUES)?;
        let Times { enabled, running } = group.read(owner, counts).map_err(explain)?;
        if !group.overflows().is_empty() {
            group.overflows().check(running)?;
        }
        match self.timing {
            Timing::Unneeded => {}
            Timing::Checked => self.check(purpose, enabled, site.clock)?,
            Timing::Kept | Timing::KeptWithinAnchor | Timing::IsClock => site.clock = enabled,
            Timing::IsAnchor => site.anchor = running,
        }
        if let [first, second] = times {
            let could_run = if self.timing == Timing::Kept { enabled } else { site.anchor };
            (*first, *second) = (could_run, running);
        }
        Ok(())
    }

    /// Fails if the group has been `enabled` for less time than its `clock` since the start.
    fn check(&self, purpose: Purpose, enabled: u64, clock: u64) -> StaticResult {
        /// The times of a child that is exiting are not all added up at the same moment.
        const SKEW_NS: u64 = 100_000;
        let [enabled_then, clock_then] = &self.at_start;
        if purpose == Purpose::Start {
            enabled_then.store(enabled, Relaxed);
            clock_then.store(clock, Relaxed);
        }
        let own = enabled.saturating_sub(enabled_then.load(Relaxed));
        let due = clock.saturating_sub(clock_then.load(Relaxed));
        if own + SKEW_NS.min(due / 2) < due { Err(&errors::LOST) } else { Ok(()) }
    }
}

pub fn explain(unread: Unread) -> &'static Error {
    match unread {
        Unread::Evicted => &errors::LOST,
        Unread::Failed => &errors::UNREADABLE,
    }
}

/// One device's counters.
#[derive(Debug)]
pub struct OpenDevice {
    /// The first of its values.
    pub probe: Probe,
    pub counters: Box<dyn DeviceCounters>,
    pub zeroes_itself: bool,
    pub words: Range<usize>,
}

#[derive(Debug)]
pub struct Sources {
    /// In the order of the plan, each with its reader.
    pub groups: Vec<Group>,
    pub readers: Vec<Reader>,
    pub devices: Vec<OpenDevice>,
    is_single: bool,
}

impl Sources {
    pub fn new(groups: Vec<Group>, readers: Vec<Reader>, devices: Vec<OpenDevice>) -> Self {
        let is_single = match (&groups[..], &readers[..], &devices[..]) {
            ([group], [reader], []) => {
                reader.timing == Timing::Unneeded
                    && group.overflows().is_empty()
                    && !group.has_metrics_register()
            }
            _ => false,
        };
        Self { groups, readers, devices, is_single }
    }

    /// The only group, if its counts are all that there is to read or check.
    pub fn single_group(&self) -> Option<&Group> {
        self.groups.first().filter(|_| self.is_single)
    }

    /// Writes the words as they are now.
    #[inline]
    pub fn read(&self, owner: &Identity, purpose: Purpose, words: &mut [u64]) -> StaticResult {
        match self.single_group() {
            Some(group) => group.read(owner, words).map(drop).map_err(explain),
            None => self.read_each(owner, purpose, words),
        }
    }

    /// Groups are read in the reverse of the order in which they were started, so that none can have
    /// run for less time than its clock.
    #[inline(never)]
    fn read_each(&self, owner: &Identity, purpose: Purpose, words: &mut [u64]) -> StaticResult {
        let mut site = SiteTimes::default();
        for (group, reader) in self.groups.iter().zip(&self.readers).rev() {
            if reader.duty != Duty::Signals {
                reader.read(group, owner, purpose, words, &mut site)?;
            }
        }
        self.read_devices(false, words)?;
        if purpose == Purpose::Deliver { self.read_devices(true, words) } else { Ok(()) }
    }

    /// Writes the words of the devices that zero themselves, or of those that do not.
    pub fn read_devices(&self, zeroing_themselves: bool, words: &mut [u64]) -> StaticResult {
        for device in self.devices.iter().filter(|one| one.zeroes_itself == zeroing_themselves) {
            device
                .counters
                .read(words.get_mut(device.words.clone()).ok_or(&errors::TOO_FEW_VALUES)?)?;
        }
        Ok(())
    }

    pub fn reset_devices(&self) -> StaticResult {
        let mut zeroing = self.devices.iter().filter(|device| device.zeroes_itself);
        zeroing.try_for_each(|device| device.counters.reset())
    }

    /// Starts what must be running when its baseline is read: the devices, and the metrics register,
    /// which keeps the shares of earlier work until it is read while on the PMU.
    pub fn start_before_baseline(&self) -> StaticResult {
        self.devices.iter().try_for_each(|device| device.counters.start())?;
        self.start_groups(true)
    }

    #[inline]
    pub fn start_after_baseline(&self) -> StaticResult {
        self.start_groups(false)
    }

    #[inline(always)]
    fn start_groups(&self, with_register: bool) -> StaticResult {
        for group in &self.groups {
            if group.has_metrics_register() == with_register && !group.mode().from_exec {
                group.start().map_err(|_| &errors::UNSWITCHABLE)?;
            }
        }
        Ok(())
    }

    /// Stops every group, even if one fails.
    #[inline]
    pub fn stop_groups(&self) -> StaticResult {
        let mut outcome = Ok(());
        for group in self.groups.iter().rev() {
            outcome = group.stop().map_err(|_| &errors::UNSWITCHABLE).and(outcome);
        }
        outcome
    }

    /// Whether some rotating group, which is off, cannot get onto the counters even by itself.
    pub fn any_is_shut_out(&self, owner: &Identity) -> bool {
        self.groups.iter().zip(&self.readers).any(|(group, reader)| {
            // A group that the task is out of reach of waits too, and only our own place is known.
            let is_in_reach = || match reader.timing {
                Timing::KeptWithinAnchor => owner.is_current() && group.site().reaches_caller(),
                timing => timing == Timing::Kept,
            };
            // Unpinned users may rotate too, and leave room only now and then.
            is_in_reach()
                && group.overflows().is_empty()
                && perf::waits_for(group, 4 * LONGEST_TURN_NS)
                && is_in_reach()
        })
    }

    /// Takes the groups out of the error state that an eviction leaves, in children too.
    pub fn revive_groups(&self) -> StaticResult {
        let started = self.start_groups(false);
        self.stop_groups().and(started)
    }

    /// Stops every device, even if one fails.
    pub fn stop_devices(&self) -> StaticResult {
        self.devices.iter().rev().map(|device| device.counters.stop()).fold(Ok(()), Result::and)
    }
}
