//! Where events are defined: the kernel, our tables, libpfm4, and the files of a site or a user.

pub mod cpu_time;
pub mod families;
pub mod generic;
pub mod json;
pub mod libpfm;
pub mod lists;
pub mod metrics;
pub mod presets;
pub mod rapl;
pub mod shared;
pub mod site;
pub mod topdown;
pub mod user;
