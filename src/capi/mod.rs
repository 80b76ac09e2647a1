//! PAPI's C interface.

pub(crate) mod caliper;
pub(crate) mod compat;
pub(crate) mod components;
pub(crate) mod consts;
pub(crate) mod counting;
pub(crate) mod events;
pub(crate) mod guard;
pub(crate) mod handles;
pub(crate) mod high_level;
pub(crate) mod init;
pub(crate) mod locks;
pub(crate) mod machine;
pub(crate) mod messages;
pub(crate) mod named_sets;
pub(crate) mod options;
pub(crate) mod sampling;
pub(crate) mod set;
pub(crate) mod sets;
pub(crate) mod status;
pub(crate) mod thread_list;
pub(crate) mod thread_storage;
pub(crate) mod threads;
pub(crate) mod topdown;
pub(crate) mod types;
