//! The open groups of a set, as a source of words (see [`super::wiring`]).

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::plan::{Duty, Planned};
use super::wiring::{Span, TIMES};
use super::{Options, faults};
use crate::error::StaticResult;
use crate::perf::{Group, Unit};
use crate::sync::identity::Identity;
use crate::sys::perf_event::{Buffer, Leader, Unread};
use crate::sys::thread;
use crate::sys::user_page::OnCountedThread;

/// What the kernel's times of a group are good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Clock {
    /// Nothing: they are given as 0.
    Ignored,
    /// They show when the group was off the counters.
    Kernel,
    /// They time the groups that follow.
    Anchor,
    /// As `Kernel`, with the running time of the last anchor for the time enabled.
    Anchored,
}

/// How a group is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Call,
    /// Without a system call where its pages allow.
    Direct,
    /// By a system call, whose counts hold only if the kernel has not throttled the group.
    Checked,
}

/// One planned group.
#[derive(Debug)]
pub struct Source {
    /// `None` for context switches from `getrusage`.
    pub group: Option<Group>,
    pub duty: Duty,
    pub words: Range<usize>,
    clock: Clock,
    way: Way,
    /// Left on between a stop and the next start, which then cost one read each. Only for software
    /// counters, which take nothing from anyone.
    stays_on: bool,
}

impl Source {
    pub fn new(group: Option<Group>, planned: &Planned, span: &Span, options: &Options) -> Self {
        let Planned { site, mode, duty, .. } = *planned;
        let clock = match duty {
            Duty::Anchors => Clock::Anchor,
            Duty::Rotates if site.is_partial() && site.unit.is_core() => Clock::Anchored,
            _ if site.unit == Unit::Software || site.is_partial() || mode.direct => Clock::Ignored,
            _ => Clock::Kernel,
        };
        let stays_on = match duty {
            Duty::Counts => site.unit == Unit::Software && options.is_one_own_thread(),
            _ => duty == Duty::AsksUsage,
        };
        let way = match &group {
            Some(group) if !group.overflows().is_empty() => Way::Checked,
            _ if mode.direct => Way::Direct,
            _ => Way::Call,
        };
        Self { group, duty, words: span.words.clone(), clock, way, stays_on }
    }

    #[inline(always)]
    pub fn stays_on(&self) -> bool {
        self.stays_on
    }

    /// The group, if a system call is all that it takes to read it.
    pub fn bare_leader(&self) -> Option<Leader> {
        self.group.as_ref().filter(|_| self.way == Way::Call).map(Group::leader)
    }

    pub fn has_times(&self) -> bool {
        self.clock != Clock::Ignored
    }

    /// The group's words as they are now.
    #[inline(always)]
    pub fn read<'a>(
        &self,
        owner: &Identity,
        buffer: &'a mut Buffer,
    ) -> StaticResult<&'a mut [u64]> {
        let Some(group) = &self.group else { return Self::ask_usage(owner, buffer) };
        if self.way == Way::Direct && read_directly(group, owner, buffer) {
            return Ok(buffer.filled());
        }
        let words = group.read(buffer).map_err(explain)?;
        if let (Way::Checked, &mut [_, running, ..]) = (self.way, &mut *words) {
            group.overflows().check(running)?;
        }
        if self.clock == Clock::Ignored
            && let Some(times) = words.first_chunk_mut()
        {
            *times = [0; TIMES];
        }
        Ok(words)
    }

    #[inline(never)]
    fn ask_usage<'a>(owner: &Identity, buffer: &'a mut Buffer) -> StaticResult<&'a mut [u64]> {
        if !owner.is_current() && owner.id != thread::id() {
            return Err(&faults::OTHER_THREAD);
        }
        let word = |at| if at < TIMES { Some(0) } else { thread::context_switches() };
        buffer.fill(TIMES + 1, word).ok_or(&faults::UNREADABLE)
    }

    /// Turns the group on, with a fresh period for each counter that overflows.
    #[inline(always)]
    pub fn switch_on(&self) -> StaticResult {
        self.group.as_ref().map_or(Ok(()), Group::start).map_err(|_| &faults::UNSWITCHABLE)
    }

    #[inline(always)]
    pub fn switch_off(&self) -> StaticResult {
        self.group.as_ref().map_or(Ok(()), Group::stop).map_err(|_| &faults::UNSWITCHABLE)
    }
}

/// True if `buffer` was filled with no system call.
///
/// Apart from its callers, which would otherwise run short of registers on their usual way.
#[inline(never)]
fn read_directly(group: &Group, owner: &Identity, buffer: &mut Buffer) -> bool {
    OnCountedThread::check(owner).and_then(|on| group.read_directly(on, buffer)).is_some()
}

#[cold]
pub fn explain(unread: Unread) -> &'static crate::Error {
    match unread {
        Unread::Evicted => &faults::LOST,
        Unread::Failed => &faults::UNREADABLE,
    }
}

/// All the groups of a set, and their words when it last started or stopped.
#[derive(Debug)]
pub struct Sources {
    pub all: Vec<Source>,
    /// The thread that opened them.
    pub owner: Arc<Identity>,
    frozen: Box<[AtomicU64]>,
}

impl Sources {
    pub fn new(all: Vec<Source>, owner: Arc<Identity>) -> Self {
        let words = all.last().map_or(0, |source| source.words.end);
        Self { all, owner, frozen: (0..words).map(|_| AtomicU64::new(0)).collect() }
    }

    #[inline(always)]
    pub fn frozen(&self, source: &Source) -> &[AtomicU64] {
        self.frozen.get(source.words.clone()).unwrap_or_default()
    }

    #[inline(always)]
    pub fn freeze(&self, source: &Source, words: &[u64]) {
        self.frozen(source).iter().zip(words).for_each(|(slot, &word)| slot.store(word, Relaxed));
    }

    /// One group's words: from the kernel if `live`, or else as they were frozen.
    #[inline(always)]
    pub fn words<'a>(
        &self,
        source: &Source,
        live: bool,
        buffer: &'a mut Buffer,
    ) -> StaticResult<&'a mut [u64]> {
        if live { source.read(&self.owner, buffer) } else { self.thaw(source, buffer) }
    }

    #[inline(always)]
    fn thaw<'a>(&self, source: &Source, buffer: &'a mut Buffer) -> StaticResult<&'a mut [u64]> {
        let frozen = self.frozen(source);
        let word = |at: usize| frozen.get(at).map(|word| word.load(Relaxed));
        buffer.fill(frozen.len(), word).ok_or(&faults::UNREADABLE)
    }

    /// Visits the words of each group that counts, from the kernel where `is_live` says so.
    #[inline(always)]
    pub fn visit(
        &self,
        is_live: impl Fn(&Source) -> bool,
        mut visit: impl FnMut(&Source, &[u64]) -> StaticResult,
    ) -> StaticResult {
        let (mut buffer, mut anchor) = (Buffer::new(), 0);
        for source in self.all.iter().filter(|source| source.duty != Duty::Signals) {
            let live = is_live(source);
            let words = self.words(source, live, &mut buffer)?;
            match (source.clock, &mut *words) {
                (Clock::Anchor, &mut [_, running, ..]) => {
                    anchor = running;
                    continue;
                }
                (Clock::Anchored, [enabled, ..]) if live => *enabled = anchor,
                (Clock::Anchor, _) => continue,
                _ => {}
            }
            visit(source, words)?;
        }
        Ok(())
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.all.iter().filter_map(|source| source.group.as_ref())
    }
}
