//! Has Caliper take its top-down options from our file. See docs/caliper.md.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use papirus::installed::{self, CALIPER_OPTIONS};

const VARIABLE: &str = "CALI_CONFIG";

/// `CALI_CONFIG` with our file loaded first, so that the user's own files can override it in turn.
/// It is `None` if the variable needs no change; setting it would start Caliper for nothing.
pub fn setting(library_dir: &Path) -> Option<(OsString, OsString)> {
    let own = env::var_os(VARIABLE).filter(|own| !own.as_bytes().trim_ascii().is_empty())?;
    let file = installed::beside(library_dir, CALIPER_OPTIONS)
        .or_else(|| installed::beside(&env::current_exe().ok()?, CALIPER_OPTIONS))?;
    let mut value = b"load(\"".to_vec();
    for &byte in file.as_os_str().as_bytes() {
        value.extend(b"\"\\".contains(&byte).then_some(b'\\'));
        value.push(byte);
    }
    value.extend(b"\"),");
    if own.as_bytes().starts_with(&value) {
        return None;
    }
    value.extend(own.as_bytes());
    Some((VARIABLE.into(), OsString::from_vec(value)))
}
