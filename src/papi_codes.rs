//! The names and texts of PAPI's return codes, for the C interface and the tools.

use std::ffi::CStr;

use crate::ErrorKind;
use crate::abi::consts::*;

/// The release of PAPI whose interface is presented.
pub const RELEASE: &str = "7.2.0.0";

/// One return code.
#[derive(Clone, Copy, Debug)]
pub struct ReturnCode {
    /// 0 or below.
    pub code: i32,
    /// Its name in `papi.h`.
    pub name: &'static str,
    /// What it means.
    pub text: &'static CStr,
}

/// In order of their codes, from 0 down.
const CODES: [(&str, &CStr); PAPI_NUM_ERRORS as usize] = [
    ("PAPI_OK", c"No error"),
    ("PAPI_EINVAL", c"Invalid argument"),
    ("PAPI_ENOMEM", c"Out of memory"),
    ("PAPI_ESYS", c"A system call failed"),
    ("PAPI_ECMP", c"The component cannot do this"),
    ("PAPI_ECLOST", c"The counters were lost while counting"),
    ("PAPI_EBUG", c"A bug in the library; please report it"),
    ("PAPI_ENOEVNT", c"The event does not exist, or cannot be counted here"),
    ("PAPI_ECNFLCT", c"The event does not fit beside the others in the set"),
    ("PAPI_ENOTRUN", c"The event set is not running"),
    ("PAPI_EISRUN", c"An event set is already running"),
    ("PAPI_ENOEVST", c"No event set has this handle"),
    ("PAPI_ENOTPRESET", c"The code is not that of a preset"),
    ("PAPI_ENOCNTR", c"The machine has no performance counters"),
    ("PAPI_EMISC", c"The call makes no sense in this state"),
    ("PAPI_EPERM", c"Permission denied"),
    ("PAPI_ENOINIT", c"PAPI_library_init has not been called"),
    ("PAPI_ENOCMP", c"No such component, or the event set has none yet"),
    ("PAPI_ENOSUPP", c"Not supported"),
    ("PAPI_ENOIMPL", c"Not implemented"),
    ("PAPI_EBUF", c"The buffer is too small"),
    ("PAPI_EINVAL_DOM", c"The domain cannot be used for this"),
    ("PAPI_EATTR", c"A mask or modifier of the event is wrong or missing"),
    ("PAPI_ECOUNT", c"Too many events, or too few file descriptors"),
    ("PAPI_ECOMBO", c"These features cannot be combined"),
    ("PAPI_ECMP_DISABLED", c"The event's component is disabled"),
    ("PAPI_EDELAY_INIT", c"The component starts on first use"),
    ("PAPI_EMULPASS", c"The event needs more than one run to count"),
    ("PAPI_PARTIAL", c"Only part of the component is usable"),
];

/// The return code `code`, if there is one.
pub fn find(code: i32) -> Option<ReturnCode> {
    let &(name, text) = CODES.get(usize::try_from(code.checked_neg()?).ok()?)?;
    Some(ReturnCode { code, name, text })
}

/// Every return code, from 0 down.
pub fn all() -> impl Iterator<Item = ReturnCode> {
    (0..).map_while(|index: i32| find(-index))
}

/// What a C call returns for this kind of error. These are only long-established codes, which
/// every binding can name.
pub fn of(kind: ErrorKind) -> i32 {
    use ErrorKind::*;
    match kind {
        Invalid | BadFile => PAPI_EINVAL,
        UnknownEvent | Unavailable | NoPmu | BadModifier => PAPI_ENOEVNT,
        Permission | Filtered => PAPI_EPERM,
        Conflict => PAPI_ECNFLCT,
        DescriptorLimit => PAPI_ECOUNT,
        OutOfMemory => PAPI_ENOMEM,
        Running => PAPI_EISRUN,
        NotRunning => PAPI_ENOTRUN,
        Lost => PAPI_ECLOST,
        Unsupported => PAPI_ENOSUPP,
        System => PAPI_ESYS,
        Forwarded(code) => code,
    }
}
