//! Sharing state between threads, in ways that survive `fork`, signals and cancellation.

mod fork_gate;
pub mod fork_guard;
#[cfg(feature = "capi")]
pub mod handle_table;
pub mod identity;
pub mod lazy;
pub mod mutex;
pub mod once;
pub mod pages;
pub mod per_thread;
#[cfg(feature = "capi")]
pub mod signal_claim;
#[cfg(feature = "capi")]
pub mod user_lock;
