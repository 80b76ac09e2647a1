//! The two ends of the library's life in a process.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{clock, loader};

static LOADED_AT: AtomicU64 = AtomicU64::new(0);
static LAST_ACT: OnceLock<fn()> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        loaded_at();
        // Handlers of signals and of threads' ends stay installed. We may be part of someone's plugin,
        // linked without `-z nodelete`.
        loader::keep_loaded(on_load as extern "C" fn() as usize);
    }
    on_load
};

// The number puts it after a statically linked program's own destructors.
#[used]
#[unsafe(link_section = ".fini_array.00101")]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn on_exit() {
        if let Some(act) = LAST_ACT.get() {
            // The panic has been printed, and the host's exit goes on.
            let _ = std::panic::catch_unwind(act);
        }
    }
    on_exit
};

/// The system's date, in nanoseconds since 1970.
pub fn date() -> u64 {
    clock::nanoseconds(libc::CLOCK_REALTIME)
}

/// The [`date`] at which the library was loaded. A forked child has its parent's.
pub fn loaded_at() -> u64 {
    if LOADED_AT.load(Relaxed) == 0 {
        LOADED_AT.store(date(), Relaxed);
    }
    LOADED_AT.load(Relaxed)
}

/// Has `act` run at exit, after every `atexit` handler and the destructors of whatever links us.
/// There is room for one function.
pub fn at_the_very_end(act: fn()) {
    LAST_ACT.get_or_init(|| act);
}
