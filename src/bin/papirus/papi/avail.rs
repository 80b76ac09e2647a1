//! papi_avail: the presets and the user's events.

use std::fmt::Display;

use anyhow::Result;
use papirus::Event;
use papirus::events::{presets, user_events};
use papirus::tables::Category;

use super::header;
use super::preset::{Preset, print_heading};
use super::{Out, native_avail};

/// List the presets and the events of PAPI_USER_EVENTS_FILE, and whether each can be counted here
///
/// The note in brackets says why an event is refused, or how accurate it is.
#[derive(clap::Args)]
#[command(after_help = "Example: papi_avail -a --fp")]
pub struct Args {
    /// List only the events that can be counted
    #[arg(short, long)]
    avail: bool,
    /// The same as --avail, which already tries each event
    #[arg(short, long)]
    check: bool,
    /// Show each event's terms and formula
    #[arg(short, long)]
    detail: bool,
    /// Describe one event, and fail if it cannot be counted
    #[arg(short, value_name = "EVENT")]
    event: Option<String>,
    #[command(flatten)]
    categories: Categories,
}

#[derive(clap::Args)]
#[command(next_help_heading = "List only the presets that concern any of")]
struct Categories {
    /// Branches
    #[arg(long)]
    br: bool,
    /// Caches
    #[arg(long)]
    cache: bool,
    /// Conditional branches and stores
    #[arg(long)]
    cnd: bool,
    /// Floating point
    #[arg(long)]
    fp: bool,
    /// Instructions
    #[arg(long)]
    ins: bool,
    /// Stalled or idle cycles
    #[arg(long)]
    idl: bool,
    /// The level 1 caches
    #[arg(long)]
    l1: bool,
    /// The level 2 cache
    #[arg(long)]
    l2: bool,
    /// The level 3 cache
    #[arg(long)]
    l3: bool,
    /// Loads and stores
    #[arg(long)]
    mem: bool,
    /// Anything else
    #[arg(long)]
    msc: bool,
    /// Address translation
    #[arg(long)]
    tlb: bool,
}

impl Categories {
    fn admit(&self, event: Event) -> bool {
        let flags = [
            (self.br, Category::Branch),
            (self.cache, Category::Cache),
            (self.cnd, Category::Conditional),
            (self.fp, Category::Float),
            (self.ins, Category::Instruction),
            (self.idl, Category::Idle),
            (self.l1, Category::L1),
            (self.l2, Category::L2),
            (self.l3, Category::L3),
            (self.mem, Category::Memory),
            (self.msc, Category::Misc),
            (self.tlb, Category::Tlb),
        ];
        let wanted: u32 = flags.iter().filter(|flag| flag.0).map(|flag| flag.1.bit()).sum();
        wanted == 0 || event.categories() & wanted != 0
    }
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    header::print("Presets and user-defined events on this machine.", out)?;
    let Some(name) = &args.event else { return list(args, out) };
    match Event::named(name) {
        Ok(event) if !event.is_native() => describe_preset(&Preset::check(event)?, out),
        _ => describe_native(name, out),
    }
}

fn list(args: &Args, out: &mut Out) -> Result<()> {
    let only_available = args.avail || args.check;
    let admitted = presets().filter(|&event| args.categories.admit(event));
    let _reserved = papirus::keep_pmu_reserved();
    let portable = admitted.map(Preset::check).collect::<Result<Vec<_>, _>>()?;
    let own = user_events()?.into_iter().map(Preset::check).collect::<Result<Vec<_>, _>>()?;
    // What keeps even cycles from being counted is said once, not in every row.
    let cycles = Preset::check(Event::named("PAPI_TOT_CYC")?)?;
    let general = (!cycles.is_available()).then(|| cycles.note());

    let section = |title, events: &[Preset], out: &mut Out| -> Result<()> {
        out.rule("=", 80);
        writeln!(out, "  {title}");
        out.rule("=", 80);
        match args.detail {
            true => writeln!(out, "{DETAIL_HEADING}"),
            false => print_heading(!only_available, out),
        }
        for preset in events.iter().filter(|one| one.is_available() || !only_available) {
            let note = preset.note();
            let note = if Some(&note) == general.as_ref() { "" } else { &note };
            if args.detail {
                print_detail(preset, note, out)?;
            } else {
                // A refusal's cure is left to -e.
                let refusal = preset.refusal.as_ref().filter(|_| !note.is_empty());
                let note = refusal.map_or(note, papirus::Error::bare_cause);
                preset.print_row(!only_available, note, out);
            }
        }
        Ok(())
    };
    section("PAPI Preset Events", &portable, out)?;
    if !own.is_empty() {
        writeln!(out);
        section("User Defined Events", &own, out)?;
    }

    let count = |test: fn(&Preset) -> bool| portable.iter().chain(&own).filter(|p| test(p)).count();
    let (available, derived) = (count(Preset::is_available), count(Preset::is_derived));
    if only_available {
        write!(out, "Of {available} available events, ");
    } else {
        let all = count(|_| true);
        write!(out, "Of {all} possible events, {available} are available, of which ");
    }
    writeln!(out, "{derived} {} derived.\n", if derived == 1 { "is" } else { "are" });
    if let Some(cause) = general {
        writeln!(out, "Hardware events are refused: {cause}\n");
    } else if !only_available {
        writeln!(
            out,
            "For an event's formula, or what to do if it is refused: papi_avail -e NAME\n"
        );
    }
    Ok(())
}

const DETAIL_HEADING: &str = "\
Symbol       Event Code Count   |Short Description|
 |Long Description|
 |Developer's Notes|
 |Derived|
 |PostFix|
 Native Code[n]: <hex> |name|";

fn print_detail(preset: &Preset, note: &str, out: &mut Out) -> Result<()> {
    let (event, terms) = (preset.event, preset.terms());
    writeln!(out, "{event}\t{:#x}\t{}\t|{}|", event.code(), terms.len(), event.label());
    for field in [event.description(), note, preset.derivation().name(), &preset.postfix()] {
        writeln!(out, " |{field}|");
    }
    terms.iter().enumerate().try_for_each(|(place, term)| print_term(place, term, out).map(drop))
}

fn print_term(place: usize, name: &str, out: &mut Out) -> Result<Event> {
    let term = Event::named(name)?;
    writeln!(out, " Native Code[{place}]: {:#x} |{name}|", term.code());
    Ok(term)
}

fn plain(label: &str, value: impl Display, out: &mut Out) {
    writeln!(out, "{label:30}{value}");
}

fn barred(label: &str, text: impl Display, out: &mut Out) {
    writeln!(out, "{label:29}|{text}|");
}

fn describe_preset(preset: &Preset, out: &mut Out) -> Result<()> {
    let event = preset.event;
    plain("Event name:", event, out);
    plain("Event Code:", format_args!("{:#x}", event.code()), out);
    plain("Number of Native Events:", preset.terms().len(), out);
    barred("Short Description:", event.label(), out);
    barred("Long Description:", event.description(), out);
    if let Some(refusal) = &preset.refusal {
        writeln!(out, "\nPRESET event {event} is NOT available here.\n");
        return Err(refusal.clone().into());
    }
    barred("Developer's Notes:", event.note(), out);
    barred("Accuracy:", event.accuracy()?.name(), out);
    barred("Derived Type:", preset.derivation().name(), out);
    barred("Postfix Processing String:", preset.postfix(), out);
    for (place, name) in preset.terms().iter().enumerate() {
        let term = print_term(place, name, out)?;
        writeln!(out, " Number of Register Values: 0");
        writeln!(out, " Native Event Description: |{}|\n", term.description());
    }
    Ok(())
}

fn describe_native(name: &str, out: &mut Out) -> Result<()> {
    let native = native_avail::find(name)?;
    plain("Event name:", &native.name, out);
    if let Some(event) = native.event {
        plain("Event Code:", format_args!("{:#x}", event.code()), out);
    }
    plain("Number of Register Values:", 0, out);
    barred("Description:", &native.description, out);
    if !native.masks.is_empty() {
        writeln!(out, "\nUnit Masks:");
    }
    for mask in &native.masks {
        barred(" Mask Info:", format_args!(":{}|{}", mask.name, mask.event.description()), out);
    }
    Ok(())
}
