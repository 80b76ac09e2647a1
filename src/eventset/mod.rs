//! Sets of events: the counters of their inputs, and the recipes that make values of those.
//!
//! Changes to a set are here. The calls that count are in `values`.

mod groups;
mod inputs;
mod reading;
mod shortcut;
mod values;

use std::iter::repeat;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

pub use groups::EventGroup;
pub use reading::{Evaluator, Reading};

use crate::component::EVENT_LIMIT;
use crate::counting::{self, CounterSet, Counters, Options, errors};
use crate::events::{Event, Recipe};
use crate::perf::{Counter, Encoding, Overflows, Site};
use crate::sync::fork_guard;
use crate::sync::identity::Identity;
use crate::sys::code_pages;
use crate::{Error, ErrorKind, Result};
use inputs::{Member, TopDownOn, Turns};
use shortcut::Shortcut;

/// Events that are started, read and stopped together.
///
/// A change that fails leaves the set as it was; one that succeeds zeroes its counts. The calls that
/// take `&self` and a slice allocate nothing, and are safe in a signal handler.
///
/// ```
/// use papirus::EventSet;
///
/// let mut set = EventSet::of(&["perf::PAGE-FAULTS", "perf::TASK-CLOCK"])?;
/// set.start()?;
/// let touched = std::hint::black_box(vec![1u8; 64 << 20]);
/// set.stop()?;
/// let faults = set.readings()?[0];
/// assert!(faults.count() > Some(0) && faults.coverage == 1.0);
/// # Ok::<(), papirus::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct EventSet {
    counters: CounterSet,
    members: Arc<[Member]>,
    options: Options,
    /// Each event is just the word at its own position, and needs no evaluating.
    are_words: bool,
    /// They are also those of a single group.
    are_one_group: bool,
    shortcut: Option<Shortcut>,
    /// The bits of each event's coverage at the last read.
    coverage: Box<[AtomicU64]>,
}

impl EventSet {
    /// An empty set that will count the thread that starts it, in user mode.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty set with `options`, if its target may be counted.
    pub fn with_options(options: Options) -> Result<Self> {
        let mut set = Self::new();
        set.set_options(options).map(|()| set)
    }

    /// A set of the events with these names.
    pub fn of(names: &[&str]) -> Result<Self> {
        let mut set = Self::new();
        names.iter().try_for_each(|name| set.add(Event::named(name)?)).map(|()| set)
    }

    /// How the set counts.
    pub fn options(&self) -> Options {
        self.options
    }

    /// Changes how the set counts. Turning multiplexing off is a [`ErrorKind::Conflict`] if the
    /// events do not fit without it.
    pub fn set_options(&mut self, options: Options) -> Result<()> {
        self.arrange(self.members.to_vec(), options)
    }

    /// The events, in the order of their values.
    pub fn events(&self) -> impl ExactSizeIterator<Item = Event> {
        self.members.iter().map(|member| member.event)
    }

    /// How many events the set has.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether the set has no events.
    pub fn is_empty(&self) -> bool {
        self.counters.open.is_none()
    }

    /// Adds an event, if it can be counted beside the others.
    pub fn add(&mut self, event: Event) -> Result<()> {
        self.add_all(&[event])
    }

    /// Adds events and changes the options, in one step.
    pub(crate) fn add_under(&mut self, events: &[Event], options: Options) -> Result<()> {
        self.extend(events, repeat(Turns::Own), options)
    }

    /// Adds all of `events`, or none.
    pub fn add_all(&mut self, events: &[Event]) -> Result<()> {
        self.add_under(events, self.options)
    }

    /// As [`Self::add_all`]. If the set's events take turns, these take theirs together, as long as
    /// they fit the counters together: see [`Self::fit_together`].
    pub fn add_together(&mut self, events: &[Event]) -> Result<()> {
        let turns = events.first().map_or(Turns::Own, |&first| Turns::With(first));
        self.extend(events, repeat(turns), self.options)
    }

    /// Whether `events` can be on the counters all at once under `options`, or else why not.
    pub fn fit_together(events: &[Event], options: Options) -> Result<()> {
        Self::new().extend(events, repeat(Turns::Never), options)
    }

    fn extend(
        &mut self,
        events: &[Event],
        turns: impl IntoIterator<Item = Turns>,
        options: Options,
    ) -> Result<()> {
        if self.len() + events.len() > EVENT_LIMIT {
            let text = format!("a set holds at most {EVENT_LIMIT} events; use several sets");
            return Err(Error::new(ErrorKind::Conflict, text));
        }
        let mut members = Vec::with_capacity(self.len() + events.len());
        members.extend_from_slice(&self.members);
        for (&event, turns) in events.iter().zip(turns) {
            if members.iter().any(|member: &Member| member.event == event) {
                let text = format!("{event} is in the set already; add it only once");
                return Err(Error::new(ErrorKind::Conflict, text));
            }
            let counts_all = options.target == counting::Target::Everything;
            let recipe = if counts_all { event } else { event.with_own_counts()? }.recipe()?;
            members.push(Member { event, recipe, turns, period: 0, first_input: 0 });
        }
        self.arrange(members, options).map_err(|error| match events {
            [event] if error.subject().is_none() => error.about(event.name()),
            _ => error,
        })
    }

    /// Removes an event. Those after it move up by one.
    pub fn remove(&mut self, event: Event) -> Result<()> {
        let mut members = self.members.to_vec();
        members.remove(self.position(event)?);
        self.arrange(members, self.options)
    }

    /// Where `event`'s value is among the set's.
    pub fn position(&self, event: Event) -> Result<usize> {
        let absent = || Error::new(ErrorKind::Invalid, format!("{event} is not in the set"));
        self.events().position(|other| other == event).ok_or_else(absent)
    }

    /// Makes the set hold `members` under `options`.
    fn arrange(&mut self, mut members: Vec<Member>, options: Options) -> Result<()> {
        if self.is_running() {
            return Err(errors::RUNNING.clone());
        }
        let _no_fork = fork_guard::enter();
        self.counters.open.iter().for_each(Counters::stop_strays);
        inputs::number(&mut members);
        if members.is_empty() {
            let reach = |o: &Options| (o.target, o.cpu, o.domain, o.inherit);
            if reach(&options) != reach(&self.options) {
                counting::check_target(&options)?;
            }
            self.counters = CounterSet::default();
        } else {
            self.arrange_counters(&members, options)?;
        }
        let open = self.counters.open.as_ref();
        let are_counts = members.iter().all(|member| matches!(member.recipe, Recipe::Count(_)));
        self.are_words = are_counts && open.is_some_and(|open| open.layout.is_one_to_one());
        self.are_one_group = self.are_words && open.is_some_and(|open| open.sources.is_single);
        self.shortcut = open.and_then(|open| Shortcut::new(&members, &open.layout));
        self.coverage = members.iter().map(|_| AtomicU64::new(1f64.to_bits())).collect();
        (self.members, self.options) = (members.into(), options);
        if self.members.iter().flat_map(Member::encodings).any(Encoding::counts_page_faults) {
            self.map_own_pages();
        }
        Ok(())
    }

    /// Tries the ways to count `members`, the most exact first, until one fits.
    ///
    /// A metric's counters take turns if they must, whatever the options say.
    /// Where there are turns, as many totals are spared them as leave room for the rest. A group that
    /// is pinned to a CPU would evict those of the jobs there, so this is only for tasks.
    fn arrange_counters(&mut self, members: &[Member], options: Options) -> Result<()> {
        let recipes = || members.iter().map(|member| member.recipe);
        let has_shares = recipes().any(|one| matches!(one, Recipe::Metric(it) if it.is_share));
        let may_be_whole = !options.multiplex || (has_shares && options.whole_shares);
        let may_rotate = options.multiplex || recipes().any(Recipe::may_take_turns);
        let totals = recipes().filter(|one| one.is_total() && options.follows_tasks()).count();
        let with_turns = (0..=totals).rev().filter(|_| may_rotate).map(|totals| (true, totals));
        let settings = may_be_whole.then_some((false, 0)).into_iter().chain(with_turns);
        let mut first_conflict = None;
        for &top_down in TopDownOn::choices(members) {
            for (multiplex, totals) in settings.clone() {
                let options = Options { multiplex, ..options };
                let inputs = inputs::of(members, &options, top_down, totals);
                match inputs.and_then(|inputs| self.counters.arrange(&inputs, options)) {
                    Err(error) if error.kind() == ErrorKind::Conflict => {
                        // Turns are the cure for a conflict without them, so theirs is the one to tell.
                        if first_conflict.is_none() || top_down == TopDownOn::Register {
                            first_conflict = Some(error);
                        }
                    }
                    Err(error) if error.kind() == ErrorKind::Unsupported => {
                        return Err(first_conflict.unwrap_or(error));
                    }
                    outcome => return outcome,
                }
            }
        }
        first_conflict.map_or(Ok(()), Err)
    }

    /// Does what must be done before the calling thread can start the set.
    pub(crate) fn make_ready(&mut self) -> Result<()> {
        if self.counters()?.is_running() {
            return Err(errors::RUNNING.clone());
        }
        let _no_fork = fork_guard::enter();
        let needs_new = self.counters.needs_new_counters()?;
        if needs_new {
            self.arrange(self.members.to_vec(), self.options)?;
        }
        self.counters()?.check_room(needs_new)
    }

    /// The first use of each page of our code and its constants would otherwise add a page fault to
    /// the caller's counts.
    fn map_own_pages(&self) {
        static MAPPED_IN: AtomicU32 = AtomicU32::new(u32::MAX);
        if MAPPED_IN.load(Relaxed) != fork_guard::generation() {
            code_pages::map_all();
            MAPPED_IN.store(fork_guard::generation(), Relaxed);
        }
        // A device is read only when the caller asks.
        if self.members.iter().all(|member| member.recipe.probe().is_none()) {
            self.rehearse_evaluation();
        }
    }
}

/// What only the C interface needs.
#[cfg_attr(not(feature = "capi"), expect(dead_code))]
impl EventSet {
    /// Has the kernel signal the counted thread after each `period` counts of `event`; 0 for never.
    pub(crate) fn set_period(&mut self, event: Event, period: u64) -> Result<()> {
        let mut members = self.members.to_vec();
        members[self.position(event)?].period = period;
        self.arrange(members, self.options)
    }

    /// The sampling side of each group.
    pub(crate) fn overflows(&self) -> impl Iterator<Item = &Overflows> {
        self.counters.open.iter().flat_map(|open| open.sources.groups()).map(|one| &one.overflows)
    }

    /// Whether this counter is one that overflows for the event at `position`.
    pub(crate) fn overflows_by(&self, position: usize, site: Site, counter: Counter) -> bool {
        self.members.get(position).is_some_and(|member| {
            let opened = |&encoding| Counter::new(site.unit, encoding, self.options.domain);
            let mut samplers = member.encodings().map(opened);
            member.period == counter.period && samplers.any(|one| one.encoding == counter.encoding)
        })
    }

    /// The thread that the set counts, if it counts the one that started it.
    pub(crate) fn counted_thread(&self) -> Option<&Identity> {
        let counters = self.counters().ok()?;
        (self.options.target == counting::Target::ThisThread).then_some(&counters.sources.owner)
    }

    /// In a forked child, closes the descriptors of the parent's counters.
    pub(crate) fn close_inherited(&mut self) {
        self.counters.open.iter_mut().for_each(Counters::close_inherited);
    }
}
