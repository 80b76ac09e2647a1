//! PAPI's C interface.

pub mod caliper;
pub mod compat;
pub mod components;
pub mod counting;
pub mod events;
pub mod guard;
pub mod handles;
pub mod high_level;
pub mod init;
pub mod locks;
pub mod machine;
pub mod messages;
pub mod named_sets;
pub mod options;
pub mod sampling;
pub mod set;
pub mod sets;
pub mod status;
pub mod thread_list;
pub mod thread_storage;
pub mod threads;
pub mod topdown;

pub use crate::abi::{consts, types};
