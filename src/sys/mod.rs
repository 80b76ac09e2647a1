//! The edge to libc and the kernel. Everything here is safe to call.

pub mod clock;
pub mod code_pages;
pub mod descriptors;
pub mod environment;
pub mod files;
pub mod fork;
pub mod helper;
pub mod lifetime;
pub mod loader;
pub mod perf_event;
pub mod ring_buffer;
pub mod signal;
#[cfg(feature = "capi")]
pub mod signal_handler;
pub mod thread;
#[cfg(feature = "capi")]
pub mod timer;
pub mod user_page;
pub mod vector;

/// The size of a page, in bytes.
pub fn page_size() -> usize {
    // SAFETY: getauxval takes no pointers.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}
