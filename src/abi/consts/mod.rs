//! The constants.

mod devices;
mod events;
mod options;
mod presets;
mod status;

pub use {devices::*, events::*, options::*, presets::*, status::*};

/// The release whose interface the headers present. C gets it as an expression that `#if` can use.
/// cbindgen:ignore
pub const PAPI_VERSION: std::ffi::c_int = 0x0702_0000;
/// What a program built with our headers passes to `PAPI_library_init`.
/// cbindgen:ignore
pub const PAPI_VER_CURRENT: std::ffi::c_int = PAPI_VERSION & !0xffff;
