//! From a set's events to the inputs that its counters must give.

use std::borrow::Cow;

use crate::counting::{self, Input, Options, Part, Quantity, Target};
use crate::events::{Event, Recipe, counts_for_cpu, general_stand_in};
use crate::perf::{self, Encoding, Role, Unit};
use crate::{Error, ErrorKind, Result};

/// An event of a set.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub event: Event,
    pub recipe: &'static Recipe,
    pub turns: Turns,
    /// Overflows after each so many counts; 0 for never.
    pub period: u64,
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
        let mut encodings = members.iter().flat_map(Member::encodings);
        match encodings.any(|one| matches!(one.role, Role::Slots | Role::Metric)) {
            true => &[Self::Register, Self::FixedSlots, Self::GeneralCounters],
            false => &[Self::Register],
        }
    }
}

impl Member {
    pub fn encodings(&self) -> impl Iterator<Item = &'static Encoding> + use<> {
        self.recipe.inputs().iter().flatten().flat_map(|part| &part.terms).map(|term| &term.1)
    }

    /// How many inputs it has.
    pub fn inputs(&self) -> usize {
        self.recipe.inputs().len() + usize::from(self.recipe.probe().is_some())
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
    for &Member { event, recipe, turns, period } in members {
        if period != 0 && !matches!(recipe, Recipe::Count(_)) {
            return Err(counting::cannot_overflow());
        }
        let is_whole = turns == Turns::Never;
        let is_total = recipe.is_total() && totals > 0;
        totals -= usize::from(is_total);
        let first = inputs.len();
        // A team is numbered by its first input, or if it has several events, by the code of the first.
        let team_of = |input: usize| match turns {
            Turns::With(leader) => Some(leader.code() as usize),
            _ if matches!(recipe, Recipe::Count(_)) => None,
            _ => recipe.clusters().find(|run| run.contains(&input)).map(|run| first + run.start),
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

        let is_reached = |part: &Part| {
            let cpu = part.terms.iter().find_map(|term| term.1.cpu).or(options.cpu);
            cpu.is_none_or(|cpu| part.unit.is_on(cpu))
        };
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
        let is_top_down =
            terms.iter().any(|term| matches!(term.1.role, Role::Slots | Role::Metric));
        if !is_top_down
            || top_down == TopDownOn::Register && can_trust_register(&parts[at], options)
        {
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
    let is_anywhere = options.cpu.is_none() && part.terms.iter().all(|term| term.1.cpu.is_none());
    let is_own = options.is_one_own_thread() && is_anywhere && part.unit == Unit::Core;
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
