//! The kinds of result that `report` and `diff` take.
//!
//! A new kind needs a variant of [`Content`] and a section of the web page. If it is [`Measured`], its
//! ranks are added up and its runs compared with nothing more.

use anyhow::{Result, bail};
use serde::{Deserialize, Deserializer, Serialize};

use super::job::Job;
use super::regions::Regions;
use super::timeline::Timeline;
use crate::output::Render;
use crate::saved::{
    Flops, Measured, Profile, Quantity, Roofline, Stat, TopDown, Unfinished, Validation,
};

/// What `diff` needs of a result.
pub struct Compared {
    /// Results are compared only with others that have the same.
    pub kind: String,
    /// What was run.
    pub title: String,
    pub domain: String,
    pub processes: u64,
    /// How many runs the quantities' values and deviations are of.
    pub runs: u32,
    pub quantities: Vec<Quantity>,
    /// Why it is not of a whole run, if it is not.
    pub flaw: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Content {
    Regions(Box<Regions>),
    Job(Box<Job>),
    Stat(Box<Stat>),
    Topdown(Box<TopDown>),
    Flops(Box<Flops>),
    Profile(Box<Profile>),
    Roofline(Box<Roofline>),
    Monitor(Box<Timeline>),
    Validate(Box<Validation>),
    Unfinished(Box<Unfinished>),
}

impl Content {
    pub fn read<'a>(
        kind: &str,
        json: impl Deserializer<'a, Error = serde_json::Error>,
    ) -> Result<Self> {
        Ok(match kind {
            "regions" => Self::Regions(Box::deserialize(json)?),
            "job" => Self::Job(Box::deserialize(json)?),
            "stat" => Self::Stat(Box::deserialize(json)?),
            "topdown" => Self::Topdown(Box::deserialize(json)?),
            "flops" => Self::Flops(Box::deserialize(json)?),
            "profile" => Self::Profile(Box::deserialize(json)?),
            "roofline" => Self::Roofline(Box::deserialize(json)?),
            "monitor" => Self::Monitor(Box::deserialize(json)?),
            "validate" => Self::Validate(Box::deserialize(json)?),
            "unfinished" => Self::Unfinished(Box::deserialize(json)?),
            _ => bail!(
                "it comes from `papirus {kind:.40}`, whose results cannot be summarised; leave it out"
            ),
        })
    }

    /// Its kind once it is finished, its title, and how it is printed.
    fn described(&self) -> (&str, &'static str, &dyn Render) {
        match self {
            Self::Regions(result) => ("regions", "Regions", &**result),
            Self::Job(result) => ("job", "Job", &**result),
            Self::Stat(result) if result.advice.is_some() => ("stat", "Summary", &**result),
            Self::Stat(result) => ("stat", "Counts", &**result),
            Self::Topdown(result) => ("topdown", "Top-down", &**result),
            Self::Flops(result) => ("flops", "FLOPs", &**result),
            Self::Profile(result) => ("profile", "Profile", &**result),
            Self::Roofline(result) => ("roofline", "Roofline", &**result),
            Self::Monitor(result) => ("monitor", "Monitor", &**result),
            Self::Validate(result) => ("validate", "Validation", &**result),
            Self::Unfinished(result) => (&result.of, "Unfinished", &**result),
        }
    }

    pub fn final_kind(&self) -> &str {
        self.described().0
    }

    pub fn title(&self) -> &'static str {
        self.described().1
    }

    pub fn view(&self) -> &dyn Render {
        self.described().2
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self, Self::Unfinished(_))
    }

    pub fn profile(&self) -> Option<&Profile> {
        if let Self::Profile(result) = self { Some(result) } else { None }
    }

    pub fn roofline(&self) -> Option<&Roofline> {
        if let Self::Roofline(result) = self { Some(result) } else { None }
    }

    /// What can be one rank of a job.
    pub fn measured(&self) -> Option<&dyn Measured> {
        match self {
            Self::Stat(result) => Some(&**result),
            Self::Topdown(result) => Some(&**result),
            Self::Flops(result) => Some(&**result),
            // One that has been merged is no rank of anything.
            Self::Profile(result) if result.ranks == 1 => Some(&**result),
            Self::Roofline(result) => Some(&**result),
            Self::Unfinished(result) => Some(&**result),
            _ => None,
        }
    }

    pub fn compared(&self) -> Option<Compared> {
        let kind = if self.is_unfinished() { "unfinished" } else { self.final_kind() };
        let of_run = |result: &dyn Measured| {
            let run = result.run();
            Compared {
                kind: kind.into(),
                title: run.title(),
                domain: run.domain.clone(),
                processes: 1,
                runs: run.runs,
                quantities: [run.times(), result.quantities()].concat(),
                flaw: run.failure().or(run.gaps.first().cloned()),
            }
        };
        Some(match self {
            Self::Regions(all) => Compared {
                kind: kind.into(),
                title: all.programs.join(", "),
                domain: if all.counts_whole_process { "whole process" } else { "each thread" }
                    .into(),
                processes: all.processes,
                runs: 1,
                quantities: all.quantities(),
                flaw: all.flaws.first().cloned(),
            },
            Self::Job(job) => Compared {
                kind: job.of.clone(),
                title: job.title.clone(),
                domain: job.domain.clone(),
                processes: job.ranks.len() as u64,
                runs: job.runs,
                quantities: job.quantities(),
                flaw: job.flaws.first().cloned(),
            },
            Self::Profile(profile) => {
                let one = of_run(&**profile);
                let flaw = one.flaw.or_else(|| profile.troubles().next());
                Compared { processes: profile.ranks.into(), runs: 1, flaw, ..one }
            }
            _ => of_run(self.measured()?),
        })
    }
}
