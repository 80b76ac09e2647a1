//! What each input asks of the kernel: which counters, and where.

use smallvec::SmallVec;

use super::outline::{Duty, Plan, Setting, Term};
use crate::counting::system_devices::{SWITCHES, WALL_TIME};
use crate::counting::{Input, Part, Probe, Quantity};
use crate::perf::{Counter, Role, Site, Unit};
use crate::{Error, ErrorKind, Result};

/// The counters of one input at one site.
#[derive(Debug)]
pub struct Piece {
    pub input: usize,
    pub number: usize,
    pub site: Site,
    pub terms: SmallVec<[(i64, Counter); 1]>,
    pub team: Option<usize>,
    pub is_whole: bool,
}

/// The pieces of all `inputs`. What needs no place on the counters goes straight into `plan`.
pub fn of(inputs: &[Input], setting: &Setting, plan: &mut Plan) -> Result<Vec<Piece>> {
    let mut pieces = Vec::with_capacity(inputs.len());
    for (index, input) in inputs.iter().enumerate() {
        match &input.quantity {
            Quantity::Sum(parts) => {
                parts.iter().for_each(|part| spread(index, input, part, setting, &mut pieces))
            }
            Quantity::Probe(probe) => {
                let place = plan.add_probe(*probe);
                plan.terms.push(Term { input: index, piece: 0, weight: 1, place });
            }
            Quantity::Uncountable => {}
        }
    }
    for (index, input) in inputs.iter().enumerate().filter(|(_, input)| input.period != 0) {
        sample(index, input.period, &mut pieces, setting, plan)?;
    }
    for piece in &mut pieces {
        let (input, number, site) = (piece.input, piece.number, piece.site);
        piece.terms.retain(|&mut (weight, counter)| {
            let Some(probe) = probe_for(site, &counter, setting) else { return true };
            let place = plan.add_probe(probe);
            plan.terms.push(Term { input, piece: number, weight, place });
            false
        });
    }
    Ok(pieces)
}

/// Adds a piece for each site at which `part` is counted.
fn spread(index: usize, input: &Input, part: &Part, setting: &Setting, pieces: &mut Vec<Piece>) {
    let (unit, options) = (part.unit, &setting.options);
    let cpu = part.terms.iter().find_map(|(_, encoding)| encoding.cpu).or(options.cpu);
    let term = |&(weight, encoding)| (weight, Counter::new(unit, encoding, options.domain));
    let mut add = |site| {
        let (number, terms) = (pieces.len(), part.terms.iter().map(term).collect());
        let Input { team, is_whole, .. } = *input;
        pieces.push(Piece { input: index, number, site, terms, team, is_whole });
    };
    match unit {
        Unit::Shared { .. } => add(Site::here(unit)),
        // The same time passes for every task.
        _ if part.terms.iter().all(|term| term.1.role == Role::WallClock) => add(Site::here(unit)),
        _ if cpu.is_some_and(|cpu| !unit.is_on(cpu)) => {}
        _ => setting.tasks.iter().for_each(|&task| add(Site { unit, task, cpu })),
    }
}

/// What gives `counter`, if perf_event does not.
fn probe_for(site: Site, counter: &Counter, setting: &Setting) -> Option<Probe> {
    let is_own = site == Site::here(Unit::Software);
    match counter.encoding.role {
        Role::WallClock => Some(WALL_TIME),
        Role::ContextSwitches if is_own && setting.switches_from_usage => Some(SWITCHES),
        _ => None,
    }
}

/// Has the counter of input number `input` overflow, in every piece that shares it.
fn sample(
    input: usize,
    period: u64,
    pieces: &mut [Piece],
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
    let sampler = |piece: &Piece| match piece.terms[..] {
        [(1, counter)]
            if counter.encoding.role != Role::Metric
                && piece.site.task.is_some()
                && probe_for(piece.site, &counter, setting).is_none() =>
        {
            Some((piece.site, counter))
        }
        _ => None,
    };
    let own = pieces.iter().filter(|piece| piece.input == input);
    let samplers = own.map(sampler).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
    for (site, counter) in samplers.ok_or_else(cannot_overflow)? {
        if site.unit == Unit::Software {
            let signaller = vec![Counter { period, ..counter }];
            if !plan.groups.iter().any(|group| (group.site, &group.counters) == (site, &signaller))
            {
                plan.add_group(site, Duty::Signals, signaller, &setting.options);
            }
        } else if [0, period].contains(&counter.period) {
            let here = pieces.iter_mut().filter(|piece| piece.site == site);
            let same = here.flat_map(|piece| &mut piece.terms).filter(|term| term.1 == counter);
            same.for_each(|term| term.1.period = period);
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
