//! papi_decode: the presets as comma-separated values.

use anyhow::Result;
use papirus::events::presets;

use super::Out;
use super::preset::Preset;

/// Print each preset's terms and formula as comma-separated values
#[derive(clap::Args)]
pub struct Args {
    /// Print only the presets that can be counted
    #[arg(short)]
    available: bool,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    papirus::events::identity()?;
    let mut rows = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    let _reserved = papirus::keep_pmu_reserved();
    for event in presets() {
        let preset = Preset::check(event)?;
        if args.available && !preset.is_available() {
            continue;
        }
        let (postfix, note) = (preset.postfix(), preset.note());
        let kind = preset.derivation().name();
        let fields = [event.name(), kind, &postfix, event.label(), event.description(), &note];
        rows.write_record(fields.into_iter().chain(preset.terms().iter().map(String::as_str)))?;
    }
    writeln!(out, "name,derived,postfix,short_descr,long_descr,note,[native,...]\n");
    out.0.extend(rows.into_inner()?);
    Ok(())
}
