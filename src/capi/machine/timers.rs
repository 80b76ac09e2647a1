//! The six timers. They need no initialisation, cannot fail, and are safe in a signal handler.

use std::ffi::c_longlong;

use crate::machine::clock;

/// Wall-clock time in nanoseconds. It never runs backwards.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_real_nsec() -> c_longlong {
    clock::real_nsec() as c_longlong
}

/// Wall-clock time in microseconds. It never runs backwards.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_real_usec() -> c_longlong {
    (clock::real_nsec() / 1000) as c_longlong
}

/// Wall-clock time in ticks of the CPU's constant-rate counter.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_real_cyc() -> c_longlong {
    clock::real_cycles() as c_longlong
}

/// The calling thread's CPU time in nanoseconds.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_virt_nsec() -> c_longlong {
    clock::virtual_nsec() as c_longlong
}

/// The calling thread's CPU time in microseconds.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_virt_usec() -> c_longlong {
    (clock::virtual_nsec() / 1000) as c_longlong
}

/// The calling thread's CPU time in cycles of `cpu_max_mhz`.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_virt_cyc() -> c_longlong {
    clock::virtual_cycles() as c_longlong
}
