//! The edge to libc and the kernel. Everything here is safe to call.

pub mod clock;
pub mod environment;
pub mod loader;
pub mod lock;
pub mod section;
