//! Sorts files into runs, so that none is mixed with another or counted twice.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;

use super::job::Job;
use super::kinds::Content;
use super::profiles;
use super::ranks::Roll;
use super::regions::{Source, Tally};
use super::section::Section;
use crate::output::without_rank;
use crate::region_files::{Call, Head, Sink, Thread};
use crate::saved::{Measured, Origin, Roofline};

/// The directory of a run's files, and the ids that they share.
#[derive(Default, PartialEq, Eq, Hash)]
struct RunKey {
    directory: PathBuf,
    job: Option<String>,
    step: Option<String>,
    ranks: Option<u32>,
}

impl RunKey {
    fn of(path: &Path, origin: &Origin) -> Self {
        let (launch, path) =
            (&origin.launch, std::path::absolute(path).unwrap_or_else(|_| path.into()));
        // A rank that was started over `ssh` has no batch job. Slurm's steps are only numbers.
        let is_unique = launch.step.as_ref().is_some_and(|step| step.len() > 6);
        let job = launch.job.clone().filter(|_| !is_unique);
        let (directory, step) = (path.with_file_name(""), launch.step.clone());
        Self { directory, job, step, ranks: launch.ranks }
    }
}

fn directory_name(path: &Path) -> String {
    let directory = path.parent().unwrap_or(path).display().to_string();
    if directory.is_empty() { ".".into() } else { directory }
}

const MERGED: &str = "all reports";

/// Passes each region report to the tally of its run.
#[derive(Default)]
pub struct RegionRuns {
    /// Whether all are to be taken as one run.
    merge: bool,
    /// Each with its source's name.
    runs: IndexMap<RunKey, (String, Tally)>,
    /// The run of each process that has been read.
    seen: IndexMap<(Origin, Option<u64>), usize>,
    path: PathBuf,
    source: Source,
    /// `None` while a copy is being read.
    current: Option<usize>,
}

impl RegionRuns {
    pub fn new(merge: bool) -> Self {
        Self { merge, ..Self::default() }
    }

    /// Says which file is about to be read.
    pub fn announce(&mut self, path: &Path, written_nsec: Option<u64>) {
        let rank = || path.file_stem()?.to_str()?.strip_prefix("rank_")?.parse().ok();
        (self.path, self.source) = (path.into(), Source { rank: rank(), written_nsec });
    }

    pub fn finish(self) -> impl Iterator<Item = Section> {
        self.runs.into_values().map(|(source, tally)| {
            let (origin, regions) = tally.finish();
            Section { source, machine: None, origin, content: Content::Regions(regions.into()) }
        })
    }

    fn tell(&mut self, news: impl FnOnce(&mut Tally) -> Result<()>) -> Result<()> {
        self.current.map_or(Ok(()), |run| news(&mut self.runs[run].1))
    }
}

impl Sink for RegionRuns {
    fn head(&mut self, head: Head) -> Result<()> {
        let origin = head.header.as_ref().map(|header| header.origin.clone()).unwrap_or_default();
        let key = if self.merge { RunKey::default() } else { RunKey::of(&self.path, &origin) };
        // A process's earlier and later saves differ only in when they were written.
        let birth = head.header.as_ref().and_then(|header| header.birth);
        let process = (
            Origin { written_nsec: origin.written_nsec.filter(|_| birth.is_none()), ..origin },
            birth,
        );
        if let Some(&run) = self.seen.get(&process) {
            self.current = None;
            self.runs[run].1.note_copy();
            return Ok(());
        }
        let entry = self.runs.entry(key);
        let (run, name) =
            (entry.index(), || if self.merge { MERGED.into() } else { directory_name(&self.path) });
        let (_, tally) = entry.or_insert_with(|| (name(), Tally::default()));
        if process.0.pid.is_some() {
            self.seen.insert(process, run);
        }
        (self.current, tally.source) = (Some(run), self.source);
        tally.head(head)
    }

    fn wants_calls(&self) -> bool {
        self.current.is_some_and(|run| self.runs[run].1.wants_calls())
    }

    fn begin_thread(&mut self, id: &str) -> Result<()> {
        self.tell(|tally| tally.begin_thread(id))
    }

    fn call(&mut self, id: &str, call: Call) -> Result<()> {
        self.tell(|tally| tally.call(id, call))
    }

    fn end_thread(&mut self, thread: Thread) -> Result<()> {
        self.tell(|tally| tally.end_thread(thread))
    }
}

/// Saved results, each with its file, with the ranks of each run made one. With `merge`, all that
/// measured a program in one way are one run.
pub fn of_saved(mut results: Vec<(PathBuf, Section)>, merge: bool) -> Result<Vec<Section>> {
    let mut seen = HashSet::new();
    results.retain(|(_, one)| {
        one.origin.started_nsec.is_none() || seen.insert((one.content.title(), one.origin.clone()))
    });
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (place, (path, section)) in results.into_iter().enumerate() {
        let (origin, is_measured) = (&section.origin, section.content.measured().is_some());
        let kind = section.content.final_kind().to_owned();
        let key = match is_measured {
            true if merge => Ok((kind, RunKey::default(), None)),
            true if origin.launch.rank.is_some() => {
                Ok((kind, RunKey::of(&path, origin), without_rank(&path)))
            }
            _ => Err(place),
        };
        groups.entry(key).or_default().push((path, section));
    }
    let runs =
        groups.into_values().flat_map(|group| if merge { vec![group] } else { in_time(group) });
    runs.map(|ranks| join(ranks, merge)).collect()
}

/// Splits files with the same ids where a rank comes again or, if the launcher gave no id, where one
/// began after all before it had ended.
fn in_time(mut files: Vec<(PathBuf, Section)>) -> Vec<Vec<(PathBuf, Section)>> {
    files.sort_by_key(|(_, section)| section.origin.started_nsec);
    let mut runs: Vec<(HashSet<_>, Option<u64>, Vec<_>)> = Vec::new();
    for (path, section) in files {
        let Origin { launch, started_nsec, written_nsec, .. } = &section.origin;
        let fits = |(ranks, end, _): &(HashSet<_>, _, _)| {
            !ranks.contains(&launch.rank) && (launch.step.is_some() || started_nsec <= end)
        };
        let place = runs.iter().position(fits).unwrap_or(runs.len());
        runs.resize_with(runs.len().max(place + 1), Default::default);
        let (ranks, end, members) = &mut runs[place];
        ranks.insert(launch.rank);
        let ends = if section.content.is_unfinished() { Some(u64::MAX) } else { *written_nsec };
        *end = ends.max(*end);
        members.push((path, section));
    }
    runs.into_iter().map(|run| run.2).collect()
}

fn join(mut ranks: Vec<(PathBuf, Section)>, merge: bool) -> Result<Section> {
    if ranks.len() == 1 {
        return Ok(ranks.swap_remove(0).1);
    }
    let (path, first) =
        ranks.iter().find(|one| !one.1.content.is_unfinished()).unwrap_or(&ranks[0]);
    let sections = || ranks.iter().map(|(_, one)| (&one.origin, &one.content));
    let measured: Vec<_> =
        sections().filter_map(|(origin, one)| Some((origin, one.measured()?))).collect();
    let roll_of = |ranks: &[(&Origin, &dyn Measured)]| {
        Roll::of(ranks.iter().map(|&(origin, one)| (origin, one.run().failure().is_none())))
    };
    let roll = roll_of(&measured);
    // A profile or a roofline that is unfinished adds nothing, so its rank is missing.
    let finished = measured.iter().copied().filter(|(_, one)| !one.run().is_unfinished);
    let flaws = roll_of(&finished.collect::<Vec<_>>()).flaws();
    let content = match &first.content {
        Content::Profile(_) => {
            let each = sections().filter_map(|(origin, one)| Some((origin, one.profile()?)));
            Content::Profile(profiles::merge(&each.collect::<Vec<_>>(), flaws)?.into())
        }
        Content::Roofline(_) => {
            let each: Vec<_> = sections().filter_map(|(_, one)| one.roofline()).collect();
            Content::Roofline(Roofline::of_ranks(&each, flaws)?.into())
        }
        Content::Stat(stat) if stat.advice.is_some() => {
            Content::Job(Job::of("stat", &measured, &roll)?.with_advice().into())
        }
        other => Content::Job(Job::of(other.final_kind(), &measured, &roll)?.into()),
    };
    let source = match without_rank(path) {
        _ if merge => MERGED.into(),
        Some(given) => given.display().to_string(),
        None => directory_name(path),
    };

    Ok(Section { source, machine: first.machine.clone(), origin: roll.origin(), content })
}
