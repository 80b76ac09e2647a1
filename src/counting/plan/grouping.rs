//! Sorts the counters of one site into groups.
//!
//! What must always count goes into one pinned group. What takes turns goes into the narrowest groups
//! that will do, because a group runs only while all its counters are free, and other users of the PMU
//! come and go. So each such counter is a group by itself, unless it is in a team.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Duty, Place, Plan, Setting, Term};
use super::pieces::Piece;
use crate::perf::{self, Counter, GROUP_LIMIT, Role, Site, Trial, Unit};
use crate::{Error, ErrorKind, Result};

/// Why some counters should take their turns together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Team {
    /// They are parts of the metrics register, which cannot be counted apart.
    Register,
    /// The inputs asked for it.
    Asked(usize),
    /// The piece with this number subtracts one from another. Counts that are scaled from different
    /// turns could leave nothing of the difference but their errors.
    Difference(usize),
}

/// The groups that have been found to fit, so that each change to a set tries only its new ones.
#[derive(Debug, Default)]
pub struct Verdicts(FxHashSet<(Unit, Trial, Vec<Counter>)>);

impl Verdicts {
    fn fits(&mut self, site: Site, counters: Vec<Counter>, trial: Trial) -> Result<bool> {
        let key = (site.unit, trial, counters);
        Ok(self.0.contains(&key) || (perf::fits(site, &key.2, trial)? && self.0.insert(key)))
    }
}

pub struct Grouping<'a> {
    site: Site,
    setting: &'a Setting,
    verdicts: &'a mut Verdicts,
    /// Whether some input is to be whole though the others take turns.
    has_totals: bool,
    whole: Vec<Counter>,
    rotating: Vec<Vec<Counter>>,
}

impl<'a> Grouping<'a> {
    pub fn new(site: Site, setting: &'a Setting, verdicts: &'a mut Verdicts) -> Self {
        Self { site, setting, verdicts, has_totals: false, whole: vec![], rotating: vec![] }
    }

    /// Adds the groups and the terms of `pieces`, which are all at this site, to `plan`.
    pub fn place(mut self, pieces: &[Piece], plan: &mut Plan) -> Result<()> {
        let terms = || pieces.iter().flat_map(|piece| piece.terms.iter().map(move |&t| (piece, t)));
        self.has_totals = pieces.iter().any(|piece| piece.is_whole);
        let whole = terms().filter(|(piece, (_, counter))| self.is_whole(piece, counter));
        self.whole = perf::complete_group(whole.map(|(_, (_, counter))| counter));

        let mut teams = BTreeMap::<Team, Vec<Counter>>::new();
        for (piece, (_, counter)) in terms().filter(|_| self.rotates()) {
            if let Some(team) = team_of(piece, &counter).filter(|_| !self.whole.contains(&counter))
            {
                teams.entry(team).or_default().push(counter);
            }
        }
        let team_groups = self.place_teams(teams)?;

        let first_whole = plan.groups.len();
        let first_rotating = first_whole + self.whole.len().div_ceil(GROUP_LIMIT);
        let mut places = FxHashMap::default();
        for (at, &counter) in self.whole.iter().enumerate() {
            places.insert(counter, Place::Group(first_whole + at / GROUP_LIMIT, at % GROUP_LIMIT));
        }
        for (group, counters) in (first_rotating..).zip(&self.rotating) {
            for (at, &counter) in counters.iter().enumerate() {
                places.entry(counter).or_insert(Place::Group(group, at));
            }
        }
        for (piece, (weight, counter)) in terms() {
            let with_team = team_of(piece, &counter).and_then(|team| {
                let group = *team_groups.get(&team)?;
                let at = self.rotating[group].iter().position(|other| *other == counter)?;
                Some(Place::Group(first_rotating + group, at))
            });
            let place = match with_team.or_else(|| places.get(&counter).copied()) {
                Some(place) => place,
                None => {
                    let place = Place::Group(first_rotating + self.place_alone(counter)?, 0);
                    *places.entry(counter).or_insert(place)
                }
            };
            plan.terms.push(Term { input: piece.input, piece: piece.number, weight, place });
        }
        let (sample, rotating) = (self.sample()?, self.rotating.len());
        self.finish(plan);
        sample.into_iter().for_each(|counter| plan.add_samples(first_rotating, rotating, counter));
        Ok(())
    }

    /// What to compare the turns by, if that is asked for and the groups do not all fit at once.
    fn sample(&mut self) -> Result<Option<Counter>> {
        let is_wanted = self.setting.options.estimates_errors && self.site.task.is_some();
        let Some(counter) = self.clock().filter(|_| is_wanted && self.rotating.len() > 1) else {
            return Ok(None);
        };
        Ok((!self.fits(&self.rotating.concat())? && self.fits(&[counter])?).then_some(counter))
    }

    fn rotates(&self) -> bool {
        self.setting.options.multiplex && self.site.unit != Unit::Software
    }

    /// Slots and the metrics take no general counter, and lose precision each time that they leave
    /// the PMU. But a group pinned to a CPU would evict those of the jobs that run there.
    fn is_whole(&self, piece: &Piece, counter: &Counter) -> bool {
        !self.rotates() || piece.is_whole || (counter.is_top_down() && self.site.task.is_some())
    }

    /// Gives each team that fits a rotating group, and returns which.
    fn place_teams(
        &mut self,
        teams: BTreeMap<Team, Vec<Counter>>,
    ) -> Result<BTreeMap<Team, usize>> {
        let teams = teams.into_iter().map(|(team, all)| (team, perf::complete_group(all)));
        let teams: Vec<_> = teams.collect();
        let ordinary = teams.iter().filter(|(team, _)| *team != Team::Register);
        let widest = ordinary.map(|(_, counters)| counters.len()).max().unwrap_or(0);
        let mut groups = BTreeMap::new();
        for (team, counters) in teams {
            match self.place_team(&counters, widest)? {
                Some(group) => _ = groups.insert(team, group),
                None if team == Team::Register => return Err(no_turn_at_all()),
                None => {}
            }
        }
        Ok(groups)
    }

    /// Small teams share a group, up to the width of the `widest`, so that its turn comes sooner.
    fn place_team(&mut self, team: &[Counter], widest: usize) -> Result<Option<usize>> {
        let has_all = |group: &Vec<Counter>| team.iter().all(|counter| group.contains(counter));
        if let Some(group) = self.rotating.iter().position(has_all) {
            return Ok(Some(group));
        }
        if let Some(last) = self.rotating.last() {
            let joined = perf::complete_group(last.iter().chain(team).copied());
            if joined.len() <= widest && self.fits(&joined)? {
                self.rotating.pop();
                self.rotating.push(joined);
                return Ok(Some(self.rotating.len() - 1));
            }
        }
        if !self.fits(team)? {
            return Ok(None);
        }
        self.rotating.push(team.to_vec());
        Ok(Some(self.rotating.len() - 1))
    }

    fn place_alone(&mut self, counter: Counter) -> Result<usize> {
        if !self.fits(&[counter])? {
            return Err(no_turn_at_all());
        }
        self.rotating.push(vec![counter]);
        Ok(self.rotating.len() - 1)
    }

    /// Whether a rotating group would get turns beside the pinned ones.
    fn fits(&mut self, group: &[Counter]) -> Result<bool> {
        let trial = match self.setting.tries {
            // Totals that would leave the others no turn beside a monitor had better take turns too.
            true if self.has_totals && self.site.task.is_some() => Trial::Unpinned,
            true => Trial::for_rotating(self.site, group),
            false => Trial::OpenOnly,
        };
        let anchor = self.site.is_partial().then(|| self.clock()).flatten();
        let pinned = self.whole.iter().copied().chain(anchor);
        // Slots is pinned to a counter of its own, so no trial need find that one free.
        let pinned = pinned.filter(|counter| !counter.is_top_down());
        let all: Vec<_> = group.iter().copied().chain(pinned).collect();
        Ok(all.len() <= GROUP_LIMIT && self.verdicts.fits(self.site, all, trial)?)
    }

    /// Instructions, since Intel has a fixed counter for them that the watchdog does not want.
    fn clock(&self) -> Option<Counter> {
        self.site.unit.is_core().then(|| Counter::instructions(self.site.unit))
    }

    fn finish(self, plan: &mut Plan) {
        let (site, options) = (self.site, &self.setting.options);
        let timekeeper = match self.rotating.is_empty() {
            // Time out of the groups' reach looks like time without a turn.
            false => site.is_partial().then_some(Duty::Anchor),
            // Another task's pinned group can be evicted unseen. A rotating one would do as its clock.
            true => options.counts_other_tasks_at(site).then_some(Duty::Clock),
        };
        let timekeeper = timekeeper.zip(self.clock());
        for counters in self.whole.chunks(GROUP_LIMIT) {
            plan.add_group(site, Duty::Counts, counters.to_vec(), options);
        }
        for counters in self.rotating {
            plan.add_group(site, Duty::Rotates, counters, options);
        }
        #[cfg(not(planted = "no_clock"))]
        timekeeper
            .into_iter()
            .for_each(|(duty, one)| plan.add_group(site, duty, vec![one], options));
    }
}

fn team_of(piece: &Piece, counter: &Counter) -> Option<Team> {
    if matches!(counter.encoding.role, Role::Slots | Role::Metric) {
        return Some(Team::Register);
    }
    let subtracts = || piece.terms.iter().any(|&(weight, _)| weight < 0);
    piece.team.map(Team::Asked).or_else(|| subtracts().then_some(Team::Difference(piece.number)))
}

fn no_turn_at_all() -> Error {
    Error::new(
        ErrorKind::Conflict,
        "the hardware counters are full: other users of the PMU hold every counter that this event \
         can use, so not even multiplexing gives it a turn. Stop the other profiler, or turn the \
         NMI watchdog off (`sysctl kernel.nmi_watchdog=0`)",
    )
}
