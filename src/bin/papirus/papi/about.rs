//! papi_version and papi_error_codes: facts about the interface itself.

use anyhow::Result;
use papirus::papi_codes::{self, RELEASE};

use super::Out;
use super::header::rule;

/// Scripts take the last word of the output, so Papirus's own version is left to `--version`.
pub fn version(out: &mut Out) -> Result<()> {
    Ok(writeln!(out, "PAPI Version: {RELEASE}")?)
}

pub fn error_codes(out: &mut Out) -> Result<()> {
    writeln!(out)?;
    rule("-", 34, out)?;
    writeln!(out, "For PAPI Version: {RELEASE}")?;
    rule("-", 34, out)?;
    for one in papi_codes::all() {
        writeln!(out, "Error code {:4}: {}", one.code, one.text.to_string_lossy())?;
    }
    writeln!(out, "There are {} error codes defined", papi_codes::all().count())?;
    rule("-", 34, out)?;
    Ok(writeln!(out)?)
}
