//! Writes and checks what is made from the CPU tables. The Makefile has a target for each command.

mod check;
mod compare;
mod libpfm;
mod metrics;
mod names;
mod page;
mod vendor;

use std::path::Path;

use anyhow::{Result, bail};
use vendor::Copies;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let lists = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data/names");
    match arguments[..] {
        ["page"] => print!("{}", page::cpus()?),
        ["metrics"] => print!("{}", metrics::page()?),
        ["check", ref directories @ ..] if !directories.is_empty() => {
            check::all(&Copies::under(directories)?)?
        }
        ["names", ref directories @ ..] if !directories.is_empty() => {
            names::write(&Copies::under(directories)?, &lists)?
        }
        ["compare", prefix, ref only @ ..] => {
            let corrected = std::fs::read_to_string(lists.join(names::CORRECTED))?;
            compare::with_libpfm(prefix.as_ref(), &corrected, &only.concat())?;
        }
        _ => bail!(
            "run `make cpu-docs`, `make check-names`, or with VENDOR_DATA=DIRECTORY `make check-tables` or `make names`"
        ),
    }
    Ok(())
}
