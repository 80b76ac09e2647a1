//! PAPI's C interface.

pub(crate) mod compat;
pub(crate) mod components;
pub(crate) mod consts;
pub(crate) mod counting;
pub(crate) mod defaults;
pub(crate) mod devices;
pub(crate) mod events;
pub(crate) mod events_enum;
pub(crate) mod events_info;
pub(crate) mod guard;
pub(crate) mod handles;
pub(crate) mod hardware;
pub(crate) mod init;
pub(crate) mod locks;
pub(crate) mod options;
pub(crate) mod process;
pub(crate) mod sampling;
pub(crate) mod sde;
pub(crate) mod set;
pub(crate) mod set_options;
pub(crate) mod sets;
pub(crate) mod status;
pub(crate) mod threads;
pub(crate) mod timers;
pub(crate) mod types;
