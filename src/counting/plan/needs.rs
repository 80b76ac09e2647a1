//! What each input asks of the kernel: which counters, and where.

use super::outline::{Duty, Plan, Setting, Term};
use crate::counting::system_devices::{SWITCHES, WALL_TIME};
use crate::counting::{Input, Part, Probe, Quantity};
use crate::perf::{Counter, Role, Site, Unit};
use crate::{Error, ErrorKind, Result};

/// Why some counters should take their turns together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Team {
    /// They are parts of the metrics register, which cannot be counted apart.
    Register,
    /// The inputs asked for it.
    Asked(usize),
    /// The piece with this number subtracts one from another. Counts that are scaled from different
    /// turns could leave nothing of the difference but their errors.
    Difference(usize),
}

/// A term that has no place yet, and the counter that it needs. Those of one input at one site are a piece.
pub struct Need {
    pub term: Term,
    pub site: Site,
    pub counter: Counter,
    pub team: Option<Team>,
    pub is_whole: bool,
}

/// The needs of all `inputs`. What takes no place on the counters goes straight into `plan`.
pub fn of(inputs: &[Input], setting: &Setting, plan: &mut Plan) -> Result<Vec<Need>> {
    let (mut needs, mut probes) = (Vec::with_capacity(inputs.len()), vec![]);
    for (index, input) in inputs.iter().enumerate() {
        match input.quantity {
            Quantity::Sum(ref parts) => {
                parts.iter().for_each(|part| spread(index, input, part, setting, &mut needs))
            }
            Quantity::Probe(probe) => {
                probes.push((probe, Term { input: index, weight: 1, ..Term::default() }))
            }
            Quantity::Uncountable => {}
        }
    }
    for (index, input) in inputs.iter().enumerate().filter(|(_, input)| input.period != 0) {
        sample(index, input.period, &mut needs, setting, plan)?;
    }
    needs.retain(|need| {
        probe_for(need, setting).inspect(|&probe| probes.push((probe, need.term))).is_none()
    });
    plan.add_probes(probes);
    Ok(needs)
}

/// Adds a piece for each site at which `part` is counted.
fn spread(index: usize, input: &Input, part: &Part, setting: &Setting, needs: &mut Vec<Need>) {
    let (unit, options, cpu) = (part.unit, &setting.options, part.cpu(&setting.options));
    let subtracts = part.terms.iter().any(|&(weight, _)| weight < 0);
    let mut add = |site| {
        let piece = needs.len();
        let team = input.team.map(Team::Asked).or(subtracts.then_some(Team::Difference(piece)));
        needs.extend(part.terms.iter().map(|&(weight, encoding)| Need {
            term: Term { input: index, piece, weight, ..Term::default() },
            site,
            counter: Counter::new(unit, encoding, options.domain),
            team: if encoding.is_top_down() { Some(Team::Register) } else { team },
            is_whole: input.is_whole,
        }));
    };
    match unit {
        Unit::Shared { .. } => add(Site::here(unit)),
        // The same time passes for every task.
        _ if part.terms.iter().all(|term| term.1.role == Role::WallClock) => add(Site::here(unit)),
        _ if !part.is_reached(options) => {}
        _ => setting.tasks.iter().for_each(|&task| add(Site { unit, task, cpu })),
    }
}

/// What meets `need`, if perf_event does not.
fn probe_for(need: &Need, setting: &Setting) -> Option<Probe> {
    let is_own = need.site == Site::here(Unit::Software);
    match need.counter.encoding.role {
        Role::WallClock => Some(WALL_TIME),
        Role::ContextSwitches if is_own && setting.switches_from_usage => Some(SWITCHES),
        _ => None,
    }
}

/// Has the counter of input number `input` overflow, in every piece that shares it.
fn sample(
    input: usize,
    period: u64,
    needs: &mut [Need],
    setting: &Setting,
    plan: &mut Plan,
) -> Result<()> {
    if !setting.options.is_one_own_thread() {
        return Err(Error::new(
            ErrorKind::Invalid,
            "only a set that counts its own thread can overflow, as the signal must interrupt the \
             code that was counted; make a set in each thread",
        ));
    }
    let sampler = |piece: &[Need]| match *piece {
        [ref need @ Need { term: Term { weight: 1, .. }, site, counter, .. }] => {
            let is_counted = site.task.is_some() && probe_for(need, setting).is_none();
            (is_counted && counter.encoding.role != Role::Metric).then_some((site, counter))
        }
        _ => None,
    };
    let pieces = needs.chunk_by(|a, b| a.term.piece == b.term.piece);
    let own = pieces.filter(|piece| piece[0].term.input == input);
    let samplers = own.map(sampler).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
    for (site, counter) in samplers.ok_or_else(cannot_overflow)? {
        if site.unit == Unit::Software {
            let signaller = vec![Counter { period, ..counter }];
            if !plan.groups.iter().any(|group| (group.site, &group.counters) == (site, &signaller))
            {
                plan.add_group(site, Duty::Signals, signaller, &setting.options);
            }
        } else if [0, period].contains(&counter.period) {
            let same = needs.iter_mut().filter(|need| (need.site, need.counter) == (site, counter));
            same.for_each(|need| need.counter.period = period);
        } else {
            return Err(Error::new(
                ErrorKind::Conflict,
                "another name for this event overflows in this set at a different threshold; give \
                 both the same one",
            ));
        }
    }
    Ok(())
}

pub fn cannot_overflow() -> Error {
    Error::new(
        ErrorKind::Unsupported,
        "the kernel cannot signal overflows of a derived, top-down or shared event; sample one of \
         its terms, or use a timer (PAPI_OVERFLOW_FORCE_SW)",
    )
}
