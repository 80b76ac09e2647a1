//! Initialisation, errors, threads and locks.

use std::ffi::c_ulong;

use super::arguments::*;
use crate::capi::init::*;
use crate::capi::locks::*;
use crate::capi::messages::*;
use crate::capi::options::changes::PAPI_set_debug;
use crate::capi::threads::*;

same_as_in_c! {
    papif_is_initialized PAPIF_IS_INITIALIZED = PAPI_is_initialized();

    papif_set_debug PAPIF_SET_DEBUG = PAPI_set_debug(level);

    papif_register_thread PAPIF_REGISTER_THREAD = PAPI_register_thread();
    papif_unregister_thread PAPIF_UNREGISTER_THREAD = PAPI_unregister_thread();
    // PAPI exports this misspelling, and the mixed case of `PAPIF_unlock`.
    papif_unregster_thread PAPIF_UNREGSTER_THREAD = PAPI_unregister_thread();
    papif_lock PAPIF_LOCK = PAPI_lock(lock);
    papif_unlock PAPIF_unlock = PAPI_unlock(lock);
}

routines! {
    papif_library_init PAPIF_LIBRARY_INIT() -> version { PAPI_library_init(version.get()) }
    papif_shutdown PAPIF_SHUTDOWN() { PAPI_shutdown() }

    papif_perror PAPIF_PERROR(prefix: Text; length) { prefix.pass(length, |prefix| PAPI_perror(prefix))? }
    papirusf_last_error PAPIRUSF_LAST_ERROR(text: Text; length) { text.place(length)?.set(papirus_last_error()) }

    papif_thread_init PAPIF_THREAD_INIT(id: Option<unsafe extern "C" fn() -> c_ulong>) -> check {
        PAPI_thread_init(id)
    }
    papif_thread_id PAPIF_THREAD_ID(id: Out<c_ulong>) { given(id)?.set(PAPI_thread_id()) }
}
