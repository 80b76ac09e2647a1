//! papi_version and papi_error_codes: facts about the interface itself.

use anyhow::Result;
use papirus::papi_codes::{self, RELEASE};

use super::Out;

/// Scripts take the last word of the output, so Papirus's own version is left to `--version`.
pub fn version(out: &mut Out) -> Result<()> {
    writeln!(out, "PAPI Version: {RELEASE}");
    Ok(())
}

pub fn error_codes(out: &mut Out) -> Result<()> {
    writeln!(out);
    out.rule("-", 34);
    writeln!(out, "For PAPI Version: {RELEASE}");
    out.rule("-", 34);
    for one in papi_codes::all() {
        writeln!(out, "Error code {:4}: {}", one.code, one.text.to_string_lossy());
    }
    writeln!(out, "There are {} error codes defined", papi_codes::all().count());
    out.rule("-", 34);
    writeln!(out);
    Ok(())
}
