//! papi_event_chooser: what else fits the counters.

use anyhow::Result;
use papirus::events::Component;
use papirus::{Event, EventSet};

use super::Out;
use super::companions::Companions;
use super::header;
use super::preset::{Preset, print_heading};

/// List the events that can be added to a set of the given ones without multiplexing
#[derive(clap::Args)]
#[command(after_help = "Example: papi_event_chooser PRESET PAPI_TOT_CYC PAPI_DP_OPS")]
pub struct Args {
    /// Which events to list
    #[arg(ignore_case = true)]
    kind: Kind,
    /// The events that are in the set already
    #[arg(value_name = "EVENT")]
    events: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
enum Kind {
    Native,
    Preset,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    let mut given = Companions(set_of(&args.events)?);
    let component = given.component().unwrap_or(Component::PerfEvent);
    header::print("Events that can be counted beside the given ones.", out)?;
    let total = match args.kind {
        Kind::Native => natives(component, &mut given, out)?,
        Kind::Preset => presets(component, &mut given, out)?,
    };
    out.rule("-", 73);
    writeln!(out, "Total events reported: {total}");
    Ok(())
}

/// Scripts look for the two lines on stderr, and take their second and last words.
fn set_of(names: &[String]) -> Result<EventSet> {
    let mut set = EventSet::new();
    for name in names.iter().map(|name| name.trim()) {
        let event = Event::named(name).inspect_err(|_| eprintln!("Event {name} can't be found"))?;
        set.add(event).inspect_err(|error| {
            let code = papirus::papi_codes::of(error.kind());
            eprintln!("Event {name} can't be counted with others {code}");
        })?;
    }
    Ok(set)
}

fn presets(component: Component, given: &mut Companions, out: &mut Out) -> Result<usize> {
    let mut total = 0;
    print_heading(false, out);
    for event in component.presets()? {
        if given.admit(event)? {
            let preset = Preset { event, refusal: None };
            preset.print_row(false, &preset.note(), out);
            total += 1;
        }
    }
    Ok(total)
}

fn natives(component: Component, given: &mut Companions, out: &mut Out) -> Result<usize> {
    let mut total = 0;
    for native in component.natives()? {
        let Some(native) = given.narrow(native)? else { continue };
        let code = native.event.unwrap_or_else(|| native.masks[0].event).code();
        writeln!(out, "{}\t{code:#x}\n |{}|", native.name, native.description);
        for mask in &native.masks {
            let event = mask.event;
            writeln!(out, "    {:#x}:{}  |{}|", event.code(), mask.name, event.description());
        }
        out.rule("-", 73);
        total += 1;
    }
    Ok(total)
}
