//! Shutdown, which has every part of the C interface forget what it holds.

use std::sync::atomic::Ordering;

use super::{HAS_SHUT_DOWN, LEVEL, is_done};
use crate::capi::consts::PAPI_NOT_INITED;
use crate::capi::high_level::implicit_set;
use crate::capi::options::defaults;
use crate::capi::{compat, guard, handles, thread_list};

/// Stops and destroys every event set, and forgets all threads and defaults. Event codes stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_shutdown() {
    guard::call(|| {
        HAS_SHUT_DOWN.fetch_or(is_done(), Ordering::Relaxed);
        LEVEL.store(PAPI_NOT_INITED, Ordering::Release);
        handles::destroy_those_of(0..=handles::NO_CREATOR - 1);
        implicit_set::close(true);
        thread_list::forget_all();
        defaults::restore();
        compat::forget();
        Ok(())
    });
}
