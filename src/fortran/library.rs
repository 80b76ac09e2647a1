//! Initialisation, errors, threads and locks.

use std::ffi::c_ulong;

use super::arguments::*;
use crate::capi::init::*;
use crate::capi::locks::*;
use crate::capi::messages::*;
use crate::capi::options::changes::PAPI_set_debug;
use crate::capi::threads::*;

routines! {
    papif_library_init PAPIF_LIBRARY_INIT() -> version { PAPI_library_init(version.get()) }
    papif_is_initialized PAPIF_IS_INITIALIZED() -> level { PAPI_is_initialized() }
    papif_shutdown PAPIF_SHUTDOWN() { PAPI_shutdown() }

    papif_set_debug PAPIF_SET_DEBUG(level: In) -> check { PAPI_set_debug(level.get()?) }
    papif_perror PAPIF_PERROR(prefix: Text; length) { prefix.pass(length, |prefix| PAPI_perror(prefix))? }
    papirusf_last_error PAPIRUSF_LAST_ERROR(text: Text; length) { text.place(length)?.set(papirus_last_error()) }

    papif_thread_init PAPIF_THREAD_INIT(id: Option<unsafe extern "C" fn() -> c_ulong>) -> check {
        PAPI_thread_init(id)
    }
    papif_thread_id PAPIF_THREAD_ID(id: Out<c_ulong>) { id.place()?.set(PAPI_thread_id()) }
    papif_register_thread PAPIF_REGISTER_THREAD() -> check { PAPI_register_thread() }
    papif_unregister_thread PAPIF_UNREGISTER_THREAD() -> check { PAPI_unregister_thread() }
    // PAPI exports this misspelling, and the mixed case of `PAPIF_unlock`.
    papif_unregster_thread PAPIF_UNREGSTER_THREAD() -> check { PAPI_unregister_thread() }
    papif_lock PAPIF_LOCK(lock: In) -> check { PAPI_lock(lock.get()?) }
    papif_unlock PAPIF_unlock(lock: In) -> check { PAPI_unlock(lock.get()?) }
}
