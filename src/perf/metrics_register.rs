//! Getting right counts from Intel's top-down metrics register, in spite of two habits of the kernel.
//!
//! The register holds 8-bit shares of the slots since it was last cleared, and only a read of a group
//! that is on the PMU clears it. Each context switch saves and restores those rounded shares, so after
//! some hundred switches new work can no longer move them. A timer in the group therefore has the
//! kernel read the group at short intervals, into a ring buffer that nobody looks at.
//!
//! A group that is switched out with no slots since its last read is not restored at all, and gains
//! whatever the last user of the CPU left in the register. That can happen only if the kernel's own
//! work is not counted. A general counter that also counts slots, the witness, then shows the excess.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use perf_event_open_sys::bindings::*;
use rustc_hash::FxHashSet;

use super::counter::{describe, open_described};
use super::{Counter, Domain, Encoding, Mode, Role, Site, refusal};
use crate::sync::lazy::remembered;
use crate::sys::perf_event::Descriptor;
use crate::sys::user_page::UserPage;
use crate::{Error, ErrorKind, Result};

const SLOTS_ON_FIXED_COUNTER: [u64; 4] = [0x400, 0, 0, 0];
/// Architectural, and so the same on every core that has the register.
const SLOTS_ON_GENERAL_COUNTER: [u64; 4] = [0x1a4, 0, 0, 0];
/// No multiple of a scheduler tick, with which it would otherwise fall into step.
const REFRESH_NS: u64 = 19_937_000;
/// Slots, eight metrics, and room for the ordinary counters beside them.
const MOST_COUNTERS: usize = 32;

impl Encoding {
    /// The same slots on a general counter, if this is slots on its fixed one.
    pub fn on_general_counter(self) -> Self {
        match self.role {
            Role::Slots => Self { role: Role::Ordinary, config: SLOTS_ON_GENERAL_COUNTER, ..self },
            _ => self,
        }
    }
}

impl Counter {
    /// The slots counter that must lead this one, if it is a metrics event.
    pub fn required_leader(&self) -> Option<Self> {
        let encoding =
            Encoding { role: Role::Slots, config: SLOTS_ON_FIXED_COUNTER, ..self.encoding };
        (self.encoding.role == Role::Metric).then_some(Self { encoding, period: 0 })
    }

    fn witness(&self) -> Option<Self> {
        let leader = self.required_leader().filter(|leader| !leader.counts_in(Domain::KERNEL))?;
        Some(Self { encoding: leader.encoding.on_general_counter(), period: 0 })
    }
}

/// A group of `counters`, each once, with the leader and the witness that any metrics among them need.
pub fn complete_group(counters: impl IntoIterator<Item = Counter>) -> Vec<Counter> {
    let with_needs = |one: Counter| [one.required_leader(), Some(one), one.witness()];
    let mut group: Vec<_> = counters.into_iter().flat_map(with_needs).flatten().collect();
    if group.len() > 1 {
        let mut seen = FxHashSet::with_capacity_and_hasher(group.len(), Default::default());
        group.retain(|&counter| seen.insert(counter));
        #[cfg(not(planted = "slots_do_not_lead"))]
        group.sort_by_key(|counter| counter.encoding.role != Role::Slots);
    }
    group
}

/// The position of the witness in a [complete group](complete_group), if it has one.
pub fn witness_among(group: &[Counter]) -> Option<usize> {
    let witness = group.iter().find_map(Counter::witness)?;
    group.iter().position(|counter| *counter == witness)
}

/// Whether so many more slots were counted than were witnessed that the shares may be off by 2/255.
pub fn has_foreign_slots(slots: u64, witnessed: u64) -> bool {
    /// The two counters may not start and stop in the very same cycle.
    const SKEW: u64 = 10_000;
    slots.saturating_sub(witnessed) > witnessed / 128 + SKEW
}

/// Whether the timer can fire without the kernel pausing its whole group until the next tick, as it
/// does once slow interrupts have made it lower its limit on samples to about one a tick.
pub fn timers_run_unthrottled() -> bool {
    const TWO_A_TICK: i32 = 2000;
    static ANSWER: OnceLock<bool> = OnceLock::new();
    let limit = || refusal::kernel_setting("perf_event_max_sample_rate");
    *remembered(&ANSWER, || limit().is_none_or(|limit| limit >= TWO_A_TICK))
}

/// What a group with metrics events needs beside its counters.
#[derive(Debug)]
pub struct MetricsRegister {
    /// The timer's page, which the kernel updates each time that the group comes onto the PMU.
    page: UserPage,
    _timer: Descriptor,
    witness: Option<usize>,
    /// For each counter that reads the register, its position and the foreign slots found in it.
    foreign: Vec<(usize, AtomicU64)>,
}

impl MetricsRegister {
    /// Adds the timer to the group of `counters`, at the levels of its `leader`.
    pub(super) fn new(
        site: Site,
        mode: Mode,
        counters: &[Counter],
        leader: &Descriptor,
    ) -> Result<Self> {
        let clock =
            if site.task.is_some() { PERF_COUNT_SW_TASK_CLOCK } else { PERF_COUNT_SW_CPU_CLOCK };
        let mut clock =
            Counter { encoding: Encoding::new(PERF_TYPE_SOFTWARE, clock.into()), period: 0 };
        clock.encoding.domain = counters.first().and_then(|leader| leader.encoding.domain);
        let mut attr = describe(mode, &clock, false);
        (attr.sample_period, attr.sample_type) = (REFRESH_NS, PERF_SAMPLE_READ.into());
        let timer = open_described(&mut attr, site, mode, Some(leader))
            .map_err(|error| refusal::explain(&error, site, &clock))?;
        let text = "there is no locked memory left for the buffer that top-down counting needs; raise \
                    `ulimit -l`, or have root raise kernel.perf_event_mlock_kb";
        let page =
            UserPage::map_with_ring(&timer).ok_or(Error::new(ErrorKind::OutOfMemory, text))?;
        let top_down = counters.iter().enumerate().filter(|(_, one)| one.encoding.is_top_down());
        let foreign = top_down.map(|(at, _)| (at, AtomicU64::new(0))).collect();
        Ok(Self { page, _timer: timer, witness: witness_among(counters), foreign })
    }

    /// Has `read` write the group's `counts`, and takes out the foreign slots that reads have caused.
    ///
    /// A thread that is preempted as its read returns has no slots yet. So if the group has left the
    /// PMU at all, it is read again, and whatever the witness did not see in between is foreign.
    #[inline(never)]
    pub(super) fn read<T, E>(
        &self,
        counts: &mut [u64],
        mut read: impl FnMut(&mut [u64]) -> Result<T, E>,
    ) -> Result<T, E> {
        /// Under a tracer, every system call is a context switch.
        const ATTEMPTS: usize = 3;
        let mut updates = self.page.updates();
        let mut times = read(counts)?;
        for _ in 0..ATTEMPTS {
            let is_undisturbed = std::mem::replace(&mut updates, self.page.updates()) == updates;
            let Some(witness) = self.witness.filter(|_| !is_undisturbed) else { break };
            let mut earlier = [0; MOST_COUNTERS];
            earlier.iter_mut().zip(&*counts).for_each(|(to, from)| *to = *from);
            times = read(counts)?;
            let gain = |at: usize| {
                counts.get(at).zip(earlier.get(at)).map_or(0, |(a, b)| a.saturating_sub(*b))
            };
            if has_foreign_slots(gain(0), gain(witness)) {
                self.foreign.iter().for_each(|(at, sum)| _ = sum.fetch_add(gain(*at), Relaxed));
            }
        }
        for (at, foreign) in &self.foreign {
            if let Some(count) = counts.get_mut(*at) {
                *count = count.saturating_sub(foreign.load(Relaxed));
            }
        }
        Ok(times)
    }
}
