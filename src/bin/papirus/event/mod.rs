//! `papirus event`: names to codes and back, for any known CPU.

pub mod cautions;
mod view;

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use itertools::izip;
use papirus::events::{CoreType, Entry, core_types, presets, share_name};
use papirus::metrics::Metric;
use papirus::tables::{Accuracy, Count, Share};
use papirus::{Error, ErrorKind, Event, formula::Formula};
use serde::Serialize;

use crate::choice;
use crate::output::{OutputArgs, Owner};

/// Translate between event names and raw codes, show a preset's formula, or search
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus event r01c7 --cpu sapphire-rapids     the name of a code, in every spelling
  papirus event event=0xc0,umask=0x02           the code for a row of the vendor's manual
  papirus event PAPI_DP_OPS --cpu zen5          a preset's formula
  papirus event --search 'branch miss'          events by keyword
  papirus event r0410 r1010 --cpu nehalem       whether their counts can be added")]
pub struct Args {
    /// Names in the spelling of PAPI, libpfm4 or perf, or codes such as r01c7 and 0x1c7
    #[arg(value_name = "NAME|CODE", required_unless_present = "search")]
    names: Vec<String>,
    /// List the events that have all of these words in their name or description; all if none
    #[arg(short, long, value_name = "WORDS", num_args = 0.., conflicts_with = "names")]
    search: Option<Vec<String>>,
    /// Another CPU, by a name such as zen4 or spr, or an id such as GenuineIntel-6-8F-8
    #[arg(short, long, value_name = "MODEL")]
    cpu: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Serialize)]
struct Answers {
    /// The words that were searched for, if this is a search.
    search: Option<String>,
    events: Vec<Answer>,
}

/// One event on one kind of core.
#[derive(Clone, Default, Serialize)]
struct Answer {
    asked: String,
    /// Empty for an event that is not a core's.
    cpu: String,
    papi: String,
    libpfm: Option<String>,
    perf: Option<String>,
    perf_terms: Option<String>,
    raw: Option<String>,
    /// Such as `event` and `umask`, from the lowest bit up.
    fields: Vec<Field>,
    /// The PMU that counts it, if cores share that.
    pmu: Option<String>,
    /// The counters that can count it; empty if no limit is known.
    counters: String,
    /// Other names of the same code.
    aliases: Vec<String>,
    description: String,
    formula: Option<String>,
    /// The formula's inputs.
    terms: Vec<Term>,
    accuracy: Option<Accuracy>,
    note: String,
    /// Why this CPU has no such preset.
    refusal: Option<String>,
    cautions: Vec<String>,
}

#[derive(Clone, Serialize)]
struct Field {
    name: String,
    value: u64,
}

#[derive(Clone, Serialize)]
struct Term {
    name: String,
    raw: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open("event", Owner::Job)?;
    let elsewhere = args.cpu.as_deref().map(CoreType::of_cpu).transpose()?;
    let cores = if let Some(cores) = &elsewhere { cores } else { core_types()? };
    let search = args.search.map(|words| words.join(" "));
    let events = match &search {
        Some(words) => search_for(words, cores)?,
        None => look_up(&args.names, cores, args.cpu.is_none())?,
    };
    output.print(&Answers { search, events })?;
    Ok(ExitCode::SUCCESS)
}

fn look_up(lists: &[String], cores: &[CoreType], is_here: bool) -> Result<Vec<Answer>> {
    let is_bare_fields = |list: &str| list.contains("event=") && !list.contains(['/', ':']);
    let lists = lists.iter().map(|list| match is_bare_fields(&list.to_ascii_lowercase()) {
        true => format!("cpu/{list}/"),
        false => list.clone(),
    });
    let names = choice::names(&lists.collect::<Vec<_>>())?;
    ensure!(names.len() <= papirus::EVENT_LIMIT, "too many names; --search lists every event");
    let mut answers: Vec<Vec<papirus::Result<Answer>>> = vec![Vec::new(); names.len()];
    for core in cores {
        let entries: Vec<_> = names.iter().map(|name| entry(core, name)).collect();
        let natives: Vec<_> = izip!(&names, &entries)
            .map(|(name, entry)| {
                Some((&**name, entry.clone().ok().filter(|_| preset_named(name).is_none())?))
            })
            .collect();
        for (place, (name, entry)) in names.iter().zip(entries).enumerate() {
            let is_it = |&share: &Share| {
                let own = share_name(share);
                own.rsplit(':').next().is_some_and(|own| name.to_ascii_uppercase().ends_with(own))
            };
            let share = Share::ALL.into_iter().find(is_it).filter(|_| !is_here);
            let share = share.map_or(Ok(None), |share| Answer::of_share(core, share))?;
            let mut answer = match (preset_named(name), share) {
                (Some(preset), _) => Answer::of_preset(core, preset),
                (_, Some(share)) => Ok(share),
                _ => entry.and_then(|entry| Answer::in_full(core, entry)),
            };
            if let Ok(answer) = &mut answer {
                answer.cautions.extend(cautions::of_sum(core, &natives, place)?);
            }
            answers[place].push(answer);
        }
    }
    let mut all = Vec::new();
    for (name, answers) in names.iter().zip(answers) {
        let mut found: Vec<_> = answers.iter().flatten().cloned().collect();
        if let (true, Some(Err(error))) = (found.is_empty(), answers.first()) {
            found.push(not_a_cores(name, error, is_here)?);
        }
        all.extend(found.into_iter().map(|answer| Answer { asked: name.clone(), ..answer }));
    }
    Ok(all)
}

/// Manuals and people also write a code with no `r` or `0x` before it.
fn entry(core: &CoreType, name: &str) -> papirus::Result<Entry> {
    let is_code = name.len() > 2 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    core.entry(name)
        .or_else(|error| if is_code { core.entry(&format!("r{name}")) } else { Err(error) })
}

fn preset_named(name: &str) -> Option<Event> {
    let lower = name.to_ascii_lowercase();
    let code = lower.strip_prefix("0x").and_then(|hex| u32::from_str_radix(hex, 16).ok());
    presets().find(|preset| preset.name().eq_ignore_ascii_case(name) || Some(preset.code()) == code)
}

/// Software events are the same everywhere; uncore, top-down and user events are this machine's.
fn not_a_cores(name: &str, error: &Error, is_here: bool) -> Result<Answer> {
    let is_software = |event: &Event| event.counting_units() == [papirus::Unit::Software];
    match Event::named(name) {
        Ok(event) if is_here || is_software(&event) => Ok(Answer {
            papi: event.name().into(),
            description: event.description().into(),
            formula: event.derived().map(|derived| derived.formula.infix(|at| &derived.terms[at])),
            accuracy: event.accuracy().ok(),
            note: event.note().into(),
            ..Answer::default()
        }),
        Err(own) if is_here && own.kind() != ErrorKind::UnknownEvent && name.contains(":::") => {
            Err(own.into())
        }
        _ if error.kind() == ErrorKind::UnknownEvent => {
            bail!("{error}\n`papirus event --search WORDS` finds events by keyword")
        }
        _ => bail!("{name}: {error}"),
    }
}

fn search_for(words: &str, cores: &[CoreType]) -> Result<Vec<Answer>> {
    // So that `misses` finds `miss` and `mispredicted`.
    let stem = |word: &'_ str| {
        let word = word.to_lowercase();
        let stem = word.trim_end_matches("es").trim_end_matches('s');
        word.get(..stem.len().max(3)).unwrap_or(&word).to_owned()
    };
    let stems: Vec<_> = words.split_whitespace().map(stem).collect();
    let matches = |text: String| stems.iter().all(|stem| text.to_lowercase().contains(stem));
    let mut answers = Vec::new();
    for core in cores {
        for preset in presets() {
            let text = format!("{preset} {} {}", preset.label(), preset.description());
            if matches(text) && core.count(preset.name(), true).is_ok() {
                answers.push(Answer::of_preset(core, preset)?);
            }
        }
        for share in Share::ALL {
            let is_found = |one: &Answer| matches(format!("{} {}", one.papi, one.description));
            answers.extend(Answer::of_share(core, share)?.filter(is_found));
        }
        for entry in core.search(&stems.join(" "))? {
            answers.push(Answer::of_entry(core, entry)?);
        }
    }
    ensure!(
        !answers.is_empty(),
        "no event has all of the words {words:?}; try fewer or shorter ones"
    );
    Ok(answers)
}

impl Answer {
    fn of_entry(core: &CoreType, entry: Entry) -> papirus::Result<Self> {
        Ok(Self {
            cpu: core.title()?,
            raw: entry.raw(),
            fields: entry.fields.into_iter().map(|(name, value)| Field { name, value }).collect(),
            pmu: entry.shared_pmu,
            counters: match (entry.counters, entry.is_taken_alone) {
                (counters, false) => counters.into(),
                ("", true) => "any, but with no other event beside it".into(),
                (counters, true) => format!("{counters}, with no other event beside it"),
            },
            papi: entry.papi,
            libpfm: entry.libpfm,
            perf: Some(entry.perf),
            perf_terms: entry.perf_terms,
            description: entry.description,
            ..Self::default()
        })
    }

    /// With its other names and its cautions. A code is answered under its first name.
    fn in_full(core: &CoreType, entry: Entry) -> papirus::Result<Self> {
        let cautions = cautions::of_entry(core, &entry)?;
        let own = entry.config.filter(|_| entry.shared_pmu.is_none());
        let mut names = own.map_or(Ok(Vec::new()), |config| core.entries_with(config))?;
        let is_code = entry.raw().as_ref() == Some(&entry.perf) || entry.papi.contains('/');
        let (entry, note) = match (is_code, names.is_empty()) {
            (true, false) => (names.remove(0), String::new()),
            (true, true) => (entry.clone(), unnamed(core, &entry)?),
            (false, _) => (entry, String::new()),
        };
        let aliases =
            names.into_iter().map(|other| other.papi).filter(|name| *name != entry.papi).collect();
        Ok(Self { aliases, cautions, note, ..Self::of_entry(core, entry)? })
    }

    /// By the core's first method that has the share; `None` if none has.
    fn of_share(core: &CoreType, share: Share) -> papirus::Result<Option<Self>> {
        let mut methods = core.table()?.topdown.iter();
        let Some(method) = methods.find(|method| method.share(share).is_some()) else {
            return Ok(None);
        };
        Ok(Some(Self {
            cpu: core.title()?,
            papi: core.aim(&share_name(share)),
            description: Metric::named(share.name())?.map_or("", |metric| metric.about).into(),
            accuracy: Some(method.accuracy),
            note: method.note.into(),
            ..Self::default()
        }))
    }

    fn of_preset(core: &CoreType, preset: Event) -> papirus::Result<Self> {
        let answer = Self {
            cpu: core.title()?,
            papi: preset.name().into(),
            description: preset.description().into(),
            ..Self::default()
        };
        let Count { terms, formula, accuracy, note } = match core.count(preset.name(), true) {
            Ok(count) => count,
            Err(error) => return Ok(Self { refusal: Some(error.to_string()), ..answer }),
        };
        let sum = || Formula::weighted_sum(terms.iter().map(|term| term.weight));
        let name = |at: usize| {
            let scale = if terms[at].scalable { " * (SVE bits / 128)" } else { "" };
            format!("{}{scale}", terms[at].counter.name.replacen('.', ":", 1))
        };
        let term = |term: &papirus::tables::Term| Term {
            name: term.counter.name.replacen('.', ":", 1),
            raw: core.entry(term.counter.name).ok().and_then(|entry| entry.raw()),
        };
        Ok(Self {
            formula: Some(formula.clone().unwrap_or_else(sum).infix(name)),
            terms: terms.iter().map(term).collect(),
            accuracy: Some(*accuracy),
            note: (*note).into(),
            ..answer
        })
    }
}

/// What can be said of a code that has no name: the named masks that it is made of, if it is.
fn unnamed(core: &CoreType, entry: &Entry) -> papirus::Result<String> {
    const MASK: u64 = 0xff00;
    let code = entry.config.map_or(0, |config| config[0]);
    let mut parts = core.entries()?;
    parts.retain(|part| {
        matches!(part.config, Some([own, 0, 0, 0]) if own & !code == 0 && own & MASK != 0 && own & !MASK == code & !MASK)
    });
    let covered =
        parts.iter().filter_map(|part| part.config).fold(0, |bits, config| bits | config[0]);
    let names: Vec<_> = parts.into_iter().map(|part| part.papi).collect();
    Ok(match covered == code && !names.is_empty() {
        true => format!("No name has this code. It has the mask bits of {}.", names.join(", ")),
        false => "No known event has this code. The CPU takes it anyway, and may count anything or nothing.".into(),
    })
}
