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
pub mod signal_handler;
pub mod thread;
pub mod timer;
pub mod user_page;
pub mod vector;

/// The size of a page, in bytes.
pub fn page_size() -> usize {
    // SAFETY: getauxval takes no pointers.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// The result of a call that gives 0, or else sets `errno`.
pub fn checked(status: impl Into<i64>) -> std::io::Result<()> {
    if status.into() == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}
