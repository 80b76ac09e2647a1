//! papi_native_avail: the native events, with their masks and modifiers.

use anyhow::{Result, ensure};
use papirus::Native;
use papirus::events::Component;
use papirus::{ErrorKind, Event};

use super::Out;
use super::header;

/// The room between the bars of a line.
const BOX_WIDTH: usize = 77;
const DESCRIPTION_INDENT: &str = "           ";

/// List the native events that can be counted here, with their masks and modifiers
#[derive(clap::Args)]
#[command(after_help = "Example: papi_native_avail --noqual -i fault")]
pub struct Args {
    /// Has no effect, since every listed event of the kernel's has been tried
    #[arg(short, long)]
    check: bool,
    /// Describe one event, and fail if it cannot be counted
    #[arg(short, value_name = "EVENT")]
    event: Option<String>,
    /// List only the events whose names contain this, in any letter case
    #[arg(short, value_name = "TEXT")]
    include: Option<String>,
    /// Leave out the events whose names contain this, in any letter case
    #[arg(short = 'x', value_name = "TEXT")]
    exclude: Option<String>,
    /// Leave out masks and modifiers
    #[arg(long, alias = "noumasks")]
    noqual: bool,
    /// Has no effect, since only POWER CPUs have fixed groups of events
    #[arg(long)]
    nogroups: bool,
    /// PAPI's filters for Itanium.
    #[arg(long = "darr", aliases = ["dear", "iarr", "iear", "opcm"], hide = true)]
    itanium: bool,
    /// Also list the software-defined events of a library, or of a program's libraries; or -sde
    #[arg(long, value_name = "FILE")]
    sde: Option<std::path::PathBuf>,
    /// Has no effect, since descriptions are always whole
    #[arg(short, hide = true)]
    details: bool,
}

impl Args {
    fn admit(&self, native: &Native) -> bool {
        let name = native.name.to_uppercase();
        let has = |text: &String| name.contains(&text.trim().to_uppercase());
        self.include.iter().all(has) && !self.exclude.iter().any(has)
    }
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    ensure!(!args.itanium, "only Itanium has events of that kind; leave the option out");
    args.sde.as_deref().map(super::publishers::publish).transpose()?;
    header::print("Native events on this machine.", out)?;
    match &args.event {
        Some(name) => find(name).map(|native| describe(&native, out)),
        None => list(args, out),
    }
}

/// The event of this name with its masks, or why it cannot be counted.
pub fn find(name: &str) -> Result<Native> {
    let listed = |component: Component, name: &str| component.native(name).ok()?;
    match Event::named(name).and_then(|event| event.check().map(|()| event)) {
        Ok(event) => Ok(listed(event.component(), event.name()).unwrap_or_else(|| Native {
            name: event.name().into(),
            description: event.description().into(),
            event: Some(event),
            masks: Vec::new(),
        })),
        Err(error) if error.kind() == ErrorKind::BadModifier => {
            Ok(Component::all().find_map(|one| listed(one, name)).ok_or(error)?)
        }
        Err(error) => Err(error.into()),
    }
}

/// The event, or if it needs a mask, the event with its first.
fn example(native: &Native) -> Option<Event> {
    native.event.or(native.masks.first().map(|mask| mask.event))
}

/// What may follow the name after a colon, each with its description.
fn qualifiers(native: &Native) -> impl Iterator<Item = (&str, &str)> {
    let masks = native.masks.iter().map(|mask| (mask.name.as_str(), mask.event.description()));
    let modifiers = example(native).into_iter().flat_map(Event::modifiers);
    masks.chain(modifiers.map(|(modifier, _)| (modifier.example, modifier.description)))
}

fn describe(native: &Native, out: &mut Out) {
    writeln!(out, "Event name:     {}\nDescription:    {}", native.name, native.description);
    let mut qualifiers = qualifiers(native).peekable();
    if qualifiers.peek().is_some() {
        writeln!(out, "\nQualifiers:         Name -- Description");
    }
    for (name, description) in qualifiers {
        writeln!(out, "      Info:   {:>12} -- {description}", format!(":{name}"));
    }
}

fn list(args: &Args, out: &mut Out) -> Result<()> {
    let mut total = 0;
    for component in Component::all().filter(|one| one.check().is_ok()) {
        out.rule("=", 79);
        writeln!(out, " Native Events in Component: {}", component.name());
        out.rule("=", 79);
        for (place, native) in component.natives()?.iter().filter(|n| args.admit(n)).enumerate() {
            if place > 0 {
                out.rule("-", 80);
            }
            print_boxed(native, args, out);
            total += 1;
        }
    }
    if total == 0 {
        Component::PerfEvent.check()?;
    }
    writeln!(out, "\nTotal events reported: {total}");
    if let Some(cause) = papirus::missing_pmu() {
        writeln!(out, "\nHardware events are refused: {cause}");
    }
    Ok(())
}

fn print_boxed(native: &Native, args: &Args, out: &mut Out) {
    let wrapping = textwrap::Options::new(BOX_WIDTH - 1)
        .initial_indent(DESCRIPTION_INDENT)
        .subsequent_indent(DESCRIPTION_INDENT);
    // A name is never wrapped, so that it can be copied.
    let mut entry = |name: &str, description: &str| {
        writeln!(out, "| {name:0$} |", BOX_WIDTH - 1);
        for line in textwrap::wrap(description, &wrapping) {
            writeln!(out, "| {line:BOX_WIDTH$}|");
        }
    };
    match example(native).map_or("", Event::units) {
        "" => entry(&native.name, &native.description),
        units => entry(&native.name, &format!("{}\nUnits: {units}", native.description)),
    }
    if !args.noqual {
        qualifiers(native).for_each(|(name, text)| entry(&format!("    :{name}"), text));
    }
}
