//! A set's open groups, and the calls that read them. None allocates, locks or uses a thread-local,
//! and each may be interrupted by a signal handler that makes another.
//!
//! The kernel's counts are never reset: we keep baselines. A stopped set is read like a running one,
//! from its words as they were frozen.

use std::sync::Arc;

use super::faults;
use super::ledger::{Entered, Entry, Ledger};
use super::phase::{Echo, Phase};
use super::plain::Plain;
use super::plan::Setting;
use super::source::{self, Sources};
use super::switching::Switching;
use super::wiring::Wiring;
use crate::error::StaticResult;
use crate::events::Recipe;
use crate::metrics::{Outcome, Value};
use crate::sys::perf_event::{Buffer, Shortcut};
use crate::sys::user_page::OnCountedThread;

/// A set's open groups and baselines.
#[derive(Debug)]
pub struct Counting {
    pub phase: Phase,
    /// While a plain set runs, its group, if that is read by a system call.
    pub express: Shortcut,
    /// The baselines of a set that has no ledger.
    pub plain: Plain,
    pub ledger: Option<Box<Ledger>>,
    pub sources: Sources,
    pub wiring: Arc<Wiring>,
    pub switching: Switching,
}

impl Counting {
    pub fn new(sources: Sources, wiring: Wiring, setting: &Setting, echo: Option<Echo>) -> Self {
        let events = wiring.outputs().len();
        let only = sources.all.first().filter(|_| wiring.is_plain());
        Self {
            phase: Phase::new(echo),
            express: Shortcut::default(),
            plain: only.map(|only| Plain::new(events, only.has_times())).unwrap_or_default(),
            ledger: only.is_none().then(|| Box::new(Ledger::new(&wiring))),
            switching: Switching::new(&sources, setting),
            sources,
            wiring: Arc::new(wiring),
        }
    }

    #[inline(always)]
    fn is_live(&self) -> StaticResult<bool> {
        if self.phase.is_running() {
            return Ok(true);
        }
        if !self.sources.owner.is_in_this_process() {
            return Err(&faults::NOT_RUNNING);
        }
        self.phase.is_live()
    }

    /// The shortest way to a read, if the set is plain and running. It does not look out for forks.
    #[inline(always)]
    pub fn read_express<'a>(
        &self,
        values: impl FnOnce(usize) -> &'a mut [i64],
    ) -> Option<StaticResult> {
        let (leader, size) = (self.express.get()?, self.plain.len());
        let mut buffer = Buffer::new();
        let words = leader.read(size, &mut buffer).map_err(source::explain);
        Some(words.and_then(|words| self.plain.read(words, values(size))))
    }

    /// The shortest way to a read of a set that has a ledger.
    #[inline(always)]
    pub fn read_ledger<'a>(
        &self,
        values: impl FnOnce(usize) -> &'a mut [i64],
    ) -> Option<StaticResult> {
        let ledger = self.ledger.as_deref()?;
        Some(self.enter_read(ledger, values(self.wiring.lines().len())))
    }

    /// [`Self::enter`], compiled for the commonest entry.
    #[inline(never)]
    pub fn enter_read(&self, ledger: &Ledger, values: &mut [i64]) -> StaticResult {
        let entered = ledger.enter(Entry::Read, &self.wiring, &self.sources, || self.is_live())?;
        entered.deliver(&self.wiring, values, |to, from| *to = from);
        Ok(())
    }

    /// The words of a plain set's only group.
    #[inline(always)]
    fn only_words<'a>(&self, buffer: &'a mut Buffer) -> StaticResult<&'a mut [u64]> {
        let source = self.sources.all.first().ok_or(&faults::EMPTY)?;
        self.sources.words(source, self.is_live()?, buffer)
    }

    #[inline(always)]
    fn enter<'a>(&self, ledger: &'a Ledger, entry: Entry) -> StaticResult<Entered<'a>> {
        self.enter_as(false, ledger, entry)
    }

    /// Only the start itself may use the frozen words of a set that is starting.
    #[inline(never)]
    pub fn enter_as<'a>(
        &self,
        is_starter: bool,
        ledger: &'a Ledger,
        entry: Entry,
    ) -> StaticResult<Entered<'a>> {
        let is_live =
            || self.is_live().or_else(|why| if is_starter { Ok(false) } else { Err(why) });
        ledger.enter(entry, &self.wiring, &self.sources, is_live)
    }

    #[inline(always)]
    pub fn read(&self, values: &mut [i64]) -> StaticResult {
        if let Some(outcome) = self.read_ledger(|_| &mut *values) {
            return outcome;
        }
        if self.phase.is_running() {
            if let Some(outcome) = self.read_express(|_| &mut *values) {
                return outcome;
            }
            if self.read_directly(|_| &mut *values).is_some() {
                return Ok(());
            }
        }
        self.plain.read(self.only_words(&mut Buffer::new())?, values)
    }

    /// From the registers straight to `values`, with no buffer between.
    #[inline(always)]
    pub fn read_directly<'a>(&self, values: impl FnOnce(usize) -> &'a mut [i64]) -> Option<()> {
        let pages = self.sources.all.first()?.group.as_ref()?.pages();
        if pages.is_empty() || pages.len() != self.plain.len() {
            return None;
        }
        let thread = OnCountedThread::check_started(&self.sources.owner, self.phase.word())?;
        self.plain.subtract(pages, |page| page.count(thread), values(pages.len()))
    }

    #[inline(always)]
    pub fn accumulate(&self, values: &mut [i64]) -> StaticResult {
        let Some(ledger) = &self.ledger else {
            return self.plain.accumulate(self.only_words(&mut Buffer::new())?, values);
        };
        let entered = self.enter(ledger, Entry::ReadAndReset)?;
        let real = |bits: i64| f64::from_bits(bits as u64);
        let mut recipes = self.wiring.demands().map(|demand| demand.recipe);
        entered.deliver(&self.wiring, values, |sum, value| {
            *sum = match recipes.next() {
                Some(Recipe::Metric(_)) => (real(*sum) + real(value)).to_bits() as i64,
                _ => sum.wrapping_add(value),
            }
        });
        Ok(())
    }

    #[inline(always)]
    pub fn reset(&self) -> StaticResult {
        if self.is_live().is_err() {
            // There are no counts to zero, in a spoiled set or in a forked child's.
            self.phase.forgive();
            if self.is_live().is_err() {
                return Ok(());
            }
        }
        match &self.ledger {
            Some(ledger) => self.enter(ledger, Entry::Reset).map(drop),
            None => self.only_words(&mut Buffer::new()).map(|words| self.plain.reset(words)),
        }
    }

    /// Each event's outcome. This allocates.
    pub fn measure(&self, entry: Entry) -> StaticResult<Vec<Outcome>> {
        if let Some(ledger) = &self.ledger {
            return Ok(self.enter(ledger, entry)?.measured(&self.wiring));
        }
        let mut values = vec![0; self.plain.len()];
        if entry == Entry::Read { self.read(&mut values) } else { self.accumulate(&mut values) }?;
        Ok(values
            .into_iter()
            .map(|bits| Outcome::integer(Ok((Value::Count(bits), bits)), 1.0))
            .collect())
    }

    pub fn coverage(&self, coverage: &mut [f64]) {
        match &self.ledger {
            Some(ledger) => ledger.coverage(&self.wiring, coverage),
            None => coverage.fill(1.0),
        }
    }

    #[inline(always)]
    pub fn snapshot(&self, snapshot: &mut [u64]) -> StaticResult {
        let live = self.is_live()?;
        self.sources.visit(
            |_| live,
            |source, words| {
                let room = snapshot.get_mut(source.words.clone()).ok_or(&faults::TOO_FEW_VALUES)?;
                room.iter_mut().zip(words).for_each(|(to, from)| *to = *from);
                Ok(())
            },
        )
    }
}
