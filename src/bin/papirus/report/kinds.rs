//! The kinds of result that `report` and `diff` take.
//!
//! A new kind needs a line in `kinds!` and an `impl Reported`. If it is [`Measured`], its ranks are added
//! up and its runs compared with nothing more.

use anyhow::{Result, bail};
use maud::Markup;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::html::{regions, results, roofline};
use super::job::Job;
use super::ranks::{Process, Roll};
use super::regions::Regions;
use super::timeline::Timeline;
use crate::output::{Page, Render, Table};
use crate::saved::{
    self, Flops, Kind, Measured, Origin, Profile, Quantity, Roofline, Stat, TopDown, Unfinished,
    Validation,
};

/// What `diff` needs of a result.
pub struct Compared {
    /// Results are compared only with others that have the same.
    pub kind: String,
    /// What was run.
    pub title: String,
    pub domain: Option<String>,
    pub processes: u64,
    /// How many runs the quantities' values and deviations are of.
    pub runs: u32,
    pub quantities: Vec<Quantity>,
    /// Why it is not of a whole run, if it is not.
    pub flaw: Option<String>,
}

pub trait Reported: Render + DeserializeOwned {
    const TITLE: &'static str;

    /// Its section of the web page.
    fn html(&self) -> Markup;

    /// From the file that its subcommand saves.
    fn read(json: &[u8]) -> Result<Self> {
        saved::read(json)
    }

    fn measured(&self) -> Option<&dyn Measured> {
        None
    }

    /// The results of several ranks as one of the same kind. Without it, they make a [`Job`].
    fn merge(_ranks: &[(&Origin, &Self)]) -> Option<Result<Self>> {
        None
    }

    fn compared(&self) -> Option<Compared> {
        let (result, run) = self.measured().map(|result| (result, result.run()))?;
        Some(Compared {
            kind: Self::KIND.into(),
            title: run.title(),
            domain: Some(run.domain.clone()),
            processes: 1,
            runs: run.runs,
            quantities: [run.times(), result.quantities()].concat(),
            flaw: run.failure().or(run.gaps.first().cloned()),
        })
    }
}

/// Each variant is named after its type's [`Kind::KIND`].
macro_rules! kinds {
    ($($variant:ident($result:ty),)+) => {
        #[derive(Serialize)]
        #[serde(tag = "kind", rename_all = "lowercase")]
        pub enum Content {
            $($variant(Box<$result>),)+
        }

        impl Content {
            pub fn read(kind: &str, json: &[u8]) -> Result<Self> {
                match kind {
                    $(<$result>::KIND => Ok(Self::$variant(<$result>::read(json)?.into())),)+
                    _ => unknown(kind),
                }
            }

            /// From one of the `results` that `report` has saved.
            pub fn from_summary(kind: &str, summary: serde_json::Value) -> Result<Self> {
                match kind {
                    $(<$result>::KIND => Ok(Self::$variant(serde_json::from_value(summary)?)),)+
                    _ => unknown(kind),
                }
            }

            /// See [`Reported::merge`]. All `ranks` are of this one's kind.
            pub fn merge(&self, ranks: &[(&Origin, &Self)]) -> Option<Result<Self>> {
                match self {
                    $(Self::$variant(_) => {
                        let own = ranks.iter().filter_map(|&(origin, rank)| match rank {
                            Self::$variant(rank) => Some((origin, &**rank)),
                            _ => None,
                        });
                        Some(<$result>::merge(&own.collect::<Vec<_>>())?.map(|all| Self::$variant(all.into())))
                    })+
                }
            }

            pub fn kind(&self) -> &'static str {
                match self { $(Self::$variant(_) => <$result>::KIND,)+ }
            }

            pub fn title(&self) -> &'static str {
                match self { $(Self::$variant(_) => <$result>::TITLE,)+ }
            }

            pub fn text(&self, page: &mut Page) {
                match self { $(Self::$variant(result) => result.text(page),)+ }
            }

            pub fn csv(&self) -> Table {
                match self { $(Self::$variant(result) => result.csv(),)+ }
            }

            pub fn html(&self) -> Markup {
                match self { $(Self::$variant(result) => result.html(),)+ }
            }

            pub fn measured(&self) -> Option<&dyn Measured> {
                match self { $(Self::$variant(result) => result.measured(),)+ }
            }

            pub fn compared(&self) -> Option<Compared> {
                match self { $(Self::$variant(result) => result.compared(),)+ }
            }
        }
    };
}

kinds! {
    Regions(Regions),
    Job(Job),
    Stat(Stat),
    Topdown(TopDown),
    Flops(Flops),
    Profile(Profile),
    Roofline(Roofline),
    Monitor(Timeline),
    Validate(Validation),
    Unfinished(Unfinished),
}

impl Content {
    /// Its kind once it is finished.
    pub fn final_kind(&self) -> &str {
        match self {
            Self::Unfinished(unfinished) => &unfinished.of,
            _ => self.kind(),
        }
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self, Self::Unfinished(_))
    }
}

fn unknown(kind: &str) -> Result<Content> {
    bail!("it comes from `papirus {kind:.40}`, whose results cannot be summarised; leave it out")
}

impl Reported for Regions {
    const TITLE: &'static str = "Regions";

    fn html(&self) -> Markup {
        regions::regions(self)
    }

    fn compared(&self) -> Option<Compared> {
        Some(Compared {
            kind: Self::KIND.into(),
            title: self.programs.join(", "),
            domain: Some(
                if self.counts_whole_process { "whole process" } else { "each thread" }.into(),
            ),
            processes: self.processes,
            runs: 1,
            quantities: self.quantities(),
            flaw: self.flaws.first().cloned(),
        })
    }
}

impl Reported for Job {
    const TITLE: &'static str = "Job";

    fn html(&self) -> Markup {
        results::job(self)
    }

    fn compared(&self) -> Option<Compared> {
        Some(Compared {
            kind: self.of.clone(),
            title: self.title.clone(),
            domain: Some(self.domain.clone()),
            processes: self.ranks.len() as u64,
            runs: self.runs,
            quantities: self.figures.iter().map(|figure| figure.quantity.clone()).collect(),
            flaw: self.flaws.first().cloned(),
        })
    }
}

impl Reported for Unfinished {
    const TITLE: &'static str = "Unfinished";

    fn html(&self) -> Markup {
        maud::html! { p { (self.sentence()) } }
    }

    fn measured(&self) -> Option<&dyn Measured> {
        Some(self)
    }
}

impl Reported for Stat {
    const TITLE: &'static str = "Counts";

    fn html(&self) -> Markup {
        results::stat(self)
    }

    fn measured(&self) -> Option<&dyn Measured> {
        Some(self)
    }
}

impl Reported for TopDown {
    const TITLE: &'static str = "Top-down";

    fn html(&self) -> Markup {
        results::top_down(self)
    }

    fn measured(&self) -> Option<&dyn Measured> {
        Some(self)
    }
}

impl Reported for Flops {
    const TITLE: &'static str = "FLOPs";

    fn html(&self) -> Markup {
        results::flops(self)
    }

    fn measured(&self) -> Option<&dyn Measured> {
        Some(self)
    }
}

impl Reported for Roofline {
    const TITLE: &'static str = "Roofline";

    fn html(&self) -> Markup {
        roofline::roofline(self)
    }

    fn measured(&self) -> Option<&dyn Measured> {
        Some(self)
    }

    fn merge(ranks: &[(&Origin, &Self)]) -> Option<Result<Self>> {
        let mut roll = Roll::default();
        for (origin, rank) in ranks {
            let is_complete = rank.run.failure().is_none();
            roll.add(origin, Process { is_complete, ..Process::of(origin) });
        }
        Some(Self::of_ranks(&Vec::from_iter(ranks.iter().map(|rank| rank.1)), roll.flaws()))
    }
}

impl Reported for Timeline {
    const TITLE: &'static str = "Monitor";

    fn html(&self) -> Markup {
        results::timeline(self)
    }

    fn read(json: &[u8]) -> Result<Self> {
        Self::of(json)
    }
}

impl Reported for Validation {
    const TITLE: &'static str = "Validation";

    fn html(&self) -> Markup {
        results::validation(self)
    }
}
