//! Sorts the counters of one site into groups.
//!
//! What must always count goes into one pinned group. What takes turns goes into the narrowest groups
//! that will do, because a group runs only while all its counters are free, and other users of the PMU
//! come and go. So each such counter is a group by itself, unless it is in a team.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::needs::{Need, Team};
use super::outline::{Duty, Plan, PlannedGroup, Setting, Term};
use crate::perf::{self, Counter, GROUP_LIMIT, Site, Trial, Unit};
use crate::{Error, ErrorKind, Result};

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

    /// Adds the groups and the terms of `needs`, which are all at this site, to `plan`.
    pub fn place(mut self, needs: &[Need], plan: &mut Plan) -> Result<()> {
        self.has_totals = needs.iter().any(|need| need.is_whole);
        let whole = needs.iter().filter(|need| self.is_whole(need));
        self.whole = perf::complete_group(whole.map(|need| need.counter));
        let mut team_groups = BTreeMap::new();
        if self.rotates() {
            team_groups = self.place_teams(needs)?;
            self.place_singles(needs)?;
        }

        let (site, options) = (self.site, &self.setting.options);
        let first = plan.groups.len();
        for counters in self.whole.chunks(GROUP_LIMIT) {
            let is_checked = options.counts_other_tasks_at(site);
            let duty = if is_checked { Duty::CountsChecked } else { Duty::Counts };
            plan.add_group(site, duty, counters.to_vec(), options);
        }
        let (first_rotating, sample) = (plan.groups.len(), self.sample()?);
        let timekeeper = self.timekeeper();
        for counters in std::mem::take(&mut self.rotating) {
            plan.add_group(site, self.rotating_duty(), counters, options);
        }

        // A counter that is in several groups is taken from its team's, or else from the first.
        let places = plan.groups[first..].iter().rev().flat_map(PlannedGroup::places);
        let places: FxHashMap<_, _> = places.collect();
        for &Need { term, counter, team, .. } in needs {
            let with_team = team.and_then(|team| {
                let group = &plan.groups[first_rotating + team_groups.get(&team)?];
                Some(group.places().find(|one| one.0 == counter)?.1)
            });
            plan.terms.push(Term { place: with_team.unwrap_or_else(|| places[&counter]), ..term });
        }
        if let Some(counter) = sample {
            self.add_samples(counter, first_rotating, plan);
        }
        #[cfg(not(planted = "no_clock"))]
        if let Some((duty, counter)) = timekeeper {
            plan.add_group(site, duty, vec![counter], options);
        }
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

    /// Scaling takes the work in a group's turns to be like all the rest. To see whether it is, `counter`
    /// is counted at three places among the rotating groups, which begin at `first`. On steady work they
    /// agree. The last and the first are neighbours in the rotation, so that work which alternates with
    /// the turns shows too.
    fn add_samples(&self, counter: Counter, first: usize, plan: &mut Plan) {
        let count = plan.groups.len() - first;
        let first_words = [first, first + 1 + count / 2, first + 2 + count].map(|at| {
            plan.add_group(self.site, self.rotating_duty(), vec![counter], &self.setting.options);
            plan.groups[at..].rotate_right(1);
            plan.groups[at].words.start
        });
        plan.samples.push(first_words);
    }

    fn rotates(&self) -> bool {
        self.setting.options.multiplex && self.site.unit != Unit::Software
    }

    /// Slots and the metrics take no general counter, and lose precision each time that they leave
    /// the PMU. But a group pinned to a CPU would evict those of the jobs that run there.
    fn is_whole(&self, need: &Need) -> bool {
        let is_top_down = need.counter.encoding.is_top_down();
        !self.rotates() || need.is_whole || (is_top_down && self.site.task.is_some())
    }

    /// Gives each team that fits a rotating group, and returns which.
    fn place_teams(&mut self, needs: &[Need]) -> Result<BTreeMap<Team, usize>> {
        let mut teams = BTreeMap::<Team, Vec<Counter>>::new();
        for need in needs {
            if let Some(team) = need.team.filter(|_| !self.whole.contains(&need.counter)) {
                teams.entry(team).or_default().push(need.counter);
            }
        }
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

    /// Gives each needed counter that is in no group yet a rotating group of its own.
    fn place_singles(&mut self, needs: &[Need]) -> Result<()> {
        let placed = self.whole.iter().chain(self.rotating.iter().flatten());
        let mut placed: FxHashSet<_> = placed.copied().collect();
        for &Need { counter, .. } in needs.iter().filter(|need| placed.insert(need.counter)) {
            if !self.fits(&[counter])? {
                return Err(no_turn_at_all());
            }
            self.rotating.push(vec![counter]);
        }
        Ok(())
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
        let pinned = pinned.filter(|counter| !counter.encoding.is_top_down());
        let all: Vec<_> = group.iter().copied().chain(pinned).collect();
        Ok(all.len() <= GROUP_LIMIT && self.verdicts.fits(self.site, all, trial)?)
    }

    /// Instructions, since Intel has a fixed counter for them that the watchdog does not want.
    fn clock(&self) -> Option<Counter> {
        self.site.unit.is_core().then(|| Counter::instructions(self.site.unit))
    }

    fn rotating_duty(&self) -> Duty {
        let has_anchor = self.site.is_partial() && self.site.unit.is_core();
        if has_anchor { Duty::RotatesWithinAnchor } else { Duty::Rotates }
    }

    /// The group that the site needs only for its times, if it needs one.
    fn timekeeper(&self) -> Option<(Duty, Counter)> {
        let duty = match self.rotating.is_empty() {
            // Time out of the groups' reach looks like time without a turn.
            false => self.site.is_partial().then_some(Duty::Anchor),
            // Another task's pinned group can be evicted unseen. A rotating one would do as its clock.
            true => self.setting.options.counts_other_tasks_at(self.site).then_some(Duty::Clock),
        };
        duty.zip(self.clock())
    }
}

fn no_turn_at_all() -> Error {
    Error::new(
        ErrorKind::Conflict,
        "the hardware counters are full: other users of the PMU hold every counter that this event \
         can use, so not even multiplexing gives it a turn. Stop the other profiler, or turn the \
         NMI watchdog off (`sysctl kernel.nmi_watchdog=0`)",
    )
}
