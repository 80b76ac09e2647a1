//! From a set's events to the inputs that its counters must give.

use std::borrow::Cow;

use crate::counting::{self, Input, Options, Part, Quantity, Target, Totals};
use crate::events::{Event, Recipe, counts_for_cpu, general_stand_in};
use crate::metrics::Outcome;
use crate::perf::{self, Encoding, Unit};
use crate::{Error, ErrorKind, Result};

/// An event of a set.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub event: Event,
    pub recipe: &'static Recipe,
    pub turns: Turns,
    /// Overflows after each so many counts; 0 for never.
    pub period: u64,
    /// Where its inputs begin among those of its set.
    pub first_input: usize,
}

/// How an event takes its turns, if the set's events take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turns {
    /// As its recipe says.
    Own,
    /// Together with the other events that have this event here.
    With(Event),
    /// It takes none, but is counted all the time.
    Never,
}

/// Which counters Intel's top-down events are counted on, from the first choice to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopDownOn {
    /// The metrics register, wherever it can be trusted. Elsewhere this is as the next.
    Register,
    /// General counters, with slots on its fixed counter.
    FixedSlots,
    /// General counters alone, since another user holds the fixed one.
    GeneralCounters,
}

impl TopDownOn {
    /// The choices that differ for these members.
    pub fn choices(members: &[Member]) -> &'static [Self] {
        match members.iter().flat_map(Member::encodings).any(Encoding::is_top_down) {
            true => &[Self::Register, Self::FixedSlots, Self::GeneralCounters],
            false => &[Self::Register],
        }
    }
}

impl Member {
    pub fn encodings(&self) -> impl Iterator<Item = &'static Encoding> + use<> {
        self.recipe.inputs().iter().flatten().flat_map(|part| &part.terms).map(|term| &term.1)
    }

    #[inline]
    pub fn outcome(&self, totals: &Totals) -> Outcome {
        self.recipe.evaluate(|at| totals.input(self.first_input + at))
    }
}

/// Gives each of `members` the number of its first input.
pub fn number(members: &mut [Member]) {
    let mut inputs = 0;
    for member in members {
        member.first_input = inputs;
        inputs += member.recipe.inputs().len() + usize::from(member.recipe.probe().is_some());
    }
}

/// The inputs of all `members`, in order. Those of the first so many `totals` take no turns on a core.
pub fn of(
    members: &[Member],
    options: &Options,
    top_down: TopDownOn,
    mut totals: usize,
) -> Result<Vec<Input>> {
    let mut inputs = Vec::with_capacity(members.len());
    for &Member { event, recipe, turns, period, first_input } in members {
        if period != 0 && !matches!(recipe, Recipe::Count(_)) {
            return Err(counting::cannot_overflow());
        }
        let is_whole = turns == Turns::Never;
        let is_total = recipe.is_total() && totals > 0;
        totals -= usize::from(is_total);
        // A team is numbered by its first input, or if it has several events, by the code of the first.
        let team_of = |input: usize| match turns {
            Turns::With(leader) => Some(leader.code() as usize),
            _ if matches!(recipe, Recipe::Count(_)) => None,
            _ => recipe
                .clusters()
                .find(|run| run.contains(&input))
                .map(|run| first_input + run.start),
        };
        for (index, sum) in recipe.inputs().iter().enumerate() {
            let quantity = quantity(sum, options, top_down)?;
            if matches!(quantity, Quantity::Uncountable) && !recipe.may_take_turns() {
                return Err(needs_register(event));
            }
            let is_whole = is_whole || is_total && sum.iter().all(|part| part.unit.is_core());
            inputs.push(Input { quantity, team: team_of(index), is_whole, period });
        }
        let probe = recipe.probe().map(Quantity::Probe);
        inputs.extend(probe.map(|quantity| Input { quantity, team: None, is_whole, period }));

        let is_reached = |part: &Part| part.is_reached(options);
        if !recipe.inputs().is_empty() && !recipe.inputs().iter().flatten().any(is_reached) {
            return Err(Error::new(
                ErrorKind::Unavailable,
                "the chosen CPU is of a core type that lacks this event; choose another CPU",
            ));
        }
    }
    Ok(inputs)
}

fn quantity(sum: &'static [Part], options: &Options, top_down: TopDownOn) -> Result<Quantity> {
    let mut parts = near(sum, options.cpu)?;
    for at in 0..parts.len() {
        let Part { unit, terms } = &parts[at];
        let is_trusted =
            || top_down == TopDownOn::Register && can_trust_register(&parts[at], options);
        if !terms.iter().any(|term| term.1.is_top_down()) || is_trusted() {
            continue;
        }
        let mut general = vec![];
        for &(weight, encoding) in terms {
            let Some(stand_in) = general_stand_in(*unit, encoding)? else {
                return Ok(Quantity::Uncountable);
            };
            general.extend(stand_in.into_iter().map(|(factor, encoding)| match top_down {
                TopDownOn::GeneralCounters => (weight * factor, encoding.on_general_counter()),
                _ => (weight * factor, encoding),
            }));
        }
        parts.to_mut()[at].terms = general;
    }
    Ok(Quantity::Sum(parts))
}

/// The register is right only if every read finds it on the PMU, and if the kernel can be made to read
/// it in between. Another task may be asleep at a read, a child's copy cannot be given the timer that
/// causes those, and the thread of a hybrid CPU may be on a core of the other kind.
fn can_trust_register(part: &Part, options: &Options) -> bool {
    let is_own =
        options.is_one_own_thread() && part.cpu(options).is_none() && part.unit == Unit::Core;
    (is_own || options.target == Target::Everything) && perf::timers_run_unthrottled()
}

/// A set tied to a CPU counts a shared unit where it serves that CPU, unless the name chose elsewhere.
fn near(sum: &'static [Part], cpu: Option<u32>) -> Result<Cow<'static, [Part]>> {
    let Some(cpu) = cpu else { return Ok(sum.into()) };
    let mut near = Vec::new();
    for part in sum {
        if counts_for_cpu(part.unit, cpu)? {
            near.push(part.clone());
        }
    }
    Ok(if near.is_empty() { sum.into() } else { near.into() })
}

fn needs_register(event: Event) -> Error {
    let text = format!(
        "on this CPU only the metrics register is known to count {event}, and that is free and right \
         only for a set that counts its own thread on a CPU with one kind of core; count it so, or \
         count level 1"
    );
    Error::new(ErrorKind::Unsupported, text)
}
