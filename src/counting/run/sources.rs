//! The open groups and devices of a set, read and switched as one.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::ledger::Call;
use crate::counting::plan::{Duty, PlannedGroup, TIMES};
use crate::counting::turns::LONGEST_TURN_NS;
use crate::counting::{DeviceCounters, Probe, errors};
use crate::perf::{self, Group, Times, Unread};
use crate::sync::identity::Identity;
use crate::{Error, StaticResult};

/// The times that a site's groups leave for those that are read after them.
#[derive(Default)]
struct SiteTimes {
    clock: u64,
    anchor: u64,
}

/// A group, and how it is read.
#[derive(Debug)]
pub struct OpenGroup {
    pub group: Group,
    pub duty: Duty,
    words: Range<usize>,
    /// For a group that is checked: its time enabled and its clock's, at the last start.
    at_start: [AtomicU64; 2],
}

impl OpenGroup {
    pub fn new(group: Group, planned: &PlannedGroup) -> Self {
        let (duty, words) = (planned.duty, planned.words.clone());
        Self { group, duty, words, at_start: Default::default() }
    }

    /// Writes the group's words.
    fn read(
        &self,
        owner: &Identity,
        call: Call,
        words: &mut [u64],
        site: &mut SiteTimes,
    ) -> StaticResult {
        let words = words.get_mut(self.words.clone()).ok_or(&errors::TOO_FEW_VALUES)?;
        let kept = if self.duty.rotates() { TIMES } else { 0 };
        let (times, counts) = words.split_at_mut_checked(kept).ok_or(&errors::TOO_FEW_VALUES)?;
        let Times { enabled, running } = self.group.read(owner, counts)?;
        if !self.group.overflows.is_empty() {
            self.group.overflows.check(running)?;
        }
        match (self.duty, times) {
            (duty, [could_run, ran]) => {
                *could_run = if duty == Duty::Rotates { enabled } else { site.anchor };
                (*ran, site.clock) = (running, enabled);
            }
            (Duty::CountsChecked, _) => self.check(call, enabled, site.clock)?,
            (Duty::Clock, _) => site.clock = enabled,
            (Duty::Anchor, _) => site.anchor = running,
            _ => {}
        }
        Ok(())
    }

    /// Fails if the group has been `enabled` for less time than its `clock` since the start.
    fn check(&self, call: Call, enabled: u64, clock: u64) -> StaticResult {
        /// The times of a child that is exiting are not all added up at the same moment.
        const SKEW_NS: u64 = 100_000;
        let [enabled_then, clock_then] = &self.at_start;
        if call == Call::Start {
            enabled_then.store(enabled, Relaxed);
            clock_then.store(clock, Relaxed);
        }
        let own = enabled.saturating_sub(enabled_then.load(Relaxed));
        let due = clock.saturating_sub(clock_then.load(Relaxed));
        if own + SKEW_NS.min(due / 2) < due { Err(&errors::LOST) } else { Ok(()) }
    }
}

impl From<Unread> for &'static Error {
    fn from(unread: Unread) -> Self {
        match unread {
            Unread::Evicted => &errors::LOST,
            Unread::Busy | Unread::Failed => &errors::UNREADABLE,
        }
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
    /// In the order of the plan.
    pub groups: Box<[OpenGroup]>,
    pub devices: Box<[OpenDevice]>,
    /// The thread that opened them.
    pub owner: Arc<Identity>,
    /// Whether there is one group, whose counts are all that there is to read or check.
    pub is_single: bool,
}

impl Sources {
    pub fn new(groups: Box<[OpenGroup]>, devices: Box<[OpenDevice]>) -> Self {
        let is_single = match (&groups[..], &devices[..]) {
            ([OpenGroup { group, duty: Duty::Counts, .. }], []) => {
                group.overflows.is_empty() && !group.has_metrics_register()
            }
            _ => false,
        };
        Self { groups, devices, owner: Identity::current(), is_single }
    }

    pub fn groups(&self) -> impl DoubleEndedIterator<Item = &Group> {
        self.groups.iter().map(|one| &one.group)
    }

    /// Writes the words as they are now.
    #[inline(always)]
    pub fn read(&self, call: Call, words: &mut [u64]) -> StaticResult {
        if let Some(group) = self.groups().next().filter(|_| self.is_single)
            && let Some(counts) = words.get_mut(..group.counters().len())
        {
            match group.read_less(&self.owner, std::iter::repeat(0), counts) {
                Err(Unread::Busy) => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
        self.read_each(call, words)
    }

    /// Groups are read in the reverse of the order in which they were started, so that none can have
    /// run for less time than its clock.
    #[inline(never)]
    fn read_each(&self, call: Call, words: &mut [u64]) -> StaticResult {
        let mut site = SiteTimes::default();
        for group in self.groups.iter().rev().filter(|group| group.duty != Duty::Signals) {
            group.read(&self.owner, call, words, &mut site)?;
        }
        self.read_devices(false, words)?;
        if call.delivers() { self.read_devices(true, words) } else { Ok(()) }
    }

    /// Writes the words of the devices that zero themselves, or of those that do not.
    pub fn read_devices(&self, zeroing_themselves: bool, words: &mut [u64]) -> StaticResult {
        for device in self.devices.iter().filter(|one| one.zeroes_itself == zeroing_themselves) {
            let own = words.get_mut(device.words.clone()).ok_or(&errors::TOO_FEW_VALUES)?;
            device.counters.read(own)?;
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
        for group in self.groups() {
            if group.has_metrics_register() == with_register && !group.mode.from_exec {
                group.start().map_err(|_| &errors::UNSWITCHABLE)?;
            }
        }
        Ok(())
    }

    /// Stops every group, even if one fails.
    #[inline]
    pub fn stop_groups(&self) -> StaticResult {
        let mut outcome = Ok(());
        for group in self.groups().rev() {
            outcome = group.stop().map_err(|_| &errors::UNSWITCHABLE).and(outcome);
        }
        outcome
    }

    /// Whether some rotating group, which is off, cannot get onto the counters even by itself.
    pub fn any_is_shut_out(&self) -> bool {
        self.groups.iter().any(|OpenGroup { group, duty, .. }| {
            // A group that the task is out of reach of waits too, and only our own place is known.
            let is_in_reach = || match duty {
                Duty::RotatesWithinAnchor => self.owner.is_current() && group.site.reaches_caller(),
                duty => *duty == Duty::Rotates,
            };
            // Unpinned users may rotate too, and leave room only now and then.
            is_in_reach()
                && group.overflows.is_empty()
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
