//! papi_component_avail: which components work, and why the others do not.

use anyhow::Result;
use papirus::Options;
use papirus::events::Component;

use super::Out;
use super::header;

const INDENT: &str = "                                ";

/// List the components, with the reason for each one that cannot count here
#[derive(clap::Args)]
pub struct Args {
    /// Also show versions and how counters are read
    #[arg(short, long)]
    detail: bool,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    header::print("Components on this machine.", out)?;
    let states: Vec<_> = Component::all().map(|component| (component, component.query())).collect();
    let title = |one: Component| format!("Name:   {:23} {}", one.name(), one.description());

    writeln!(out, "Compiled-in components:");
    for (component, state) in &states {
        writeln!(out, "{}", title(*component));
        match (state, papirus::missing_pmu().filter(|_| *component == Component::PerfEvent)) {
            (Err(cause), _) => writeln!(out, "   \\-> Disabled: {cause}"),
            (Ok(()), Some(cause)) => writeln!(out, "   \\-> Partially disabled: {cause}"),
            (Ok(()), None) => {}
        }
    }

    if let Some(path) = papirus::events::forwarded_from()? {
        writeln!(out, "\nThose after {} come from {}", Component::Sde.name(), path.display());
    }

    writeln!(out, "\nActive components:");
    for (component, _) in states.into_iter().filter(|(_, state)| state.is_ok()) {
        let (natives, presets) = (component.native_count()?, component.presets()?.len());
        let counters = component.counters()?;
        writeln!(out, "{}", title(component));
        writeln!(out, "{INDENT}Native: {natives}, Preset: {presets}, Counters: {counters}");
        let pmus = component.pmu_names()?;
        if !pmus.is_empty() {
            writeln!(out, "{INDENT}PMUs supported: {}", pmus.join(", "));
        }
        if args.detail {
            let direct =
                component == Component::PerfEvent && counters > 0 && Options::default().direct;
            writeln!(out, "{INDENT}Version:\t\t\t{}", env!("CARGO_PKG_VERSION"));
            writeln!(out, "{INDENT}Fast counter read:\t\t{}", u8::from(direct));
        }
        writeln!(out);
    }
    writeln!(out);
    out.rule("-", 80);
    Ok(())
}
