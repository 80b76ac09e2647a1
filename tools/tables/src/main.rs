//! `check DIRECTORY...` compares the CPU tables with the vendors' data; `page` prints docs/cpus.md.

mod check;
mod page;
mod vendor;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.split_first() {
        Some((command, [])) if command == "page" => print!("{}", page::cpus()?),
        Some((command, directories @ [_, ..])) if command == "check" => {
            check::all(&vendor::Copies::under(directories)?)?;
        }
        _ => bail!("run `make check-tables VENDOR_DATA=DIRECTORY` or `make cpu-docs`"),
    }
    Ok(())
}
