//! Sharing state between threads, in ways that survive `fork`, signals and cancellation.

mod fork_gate;
pub mod fork_guard;
pub mod handle_table;
pub mod identity;
pub mod lazy;
pub mod mutex;
pub mod once;
pub mod pages;
pub mod per_thread;
pub mod signal_claim;
pub mod user_lock;
