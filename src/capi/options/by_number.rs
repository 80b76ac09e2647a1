//! `PAPI_set_opt` and `PAPI_get_opt`: every option by its number.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::{changes, defaults};
use crate::EVENT_LIMIT;
use crate::capi::consts::*;
use crate::capi::machine::{hardware, process};
use crate::capi::set::Binding;
use crate::capi::status::{DEBUG_LEVEL, Failure, Outcome};
use crate::capi::types::{PAPI_debug_handler_t, PAPI_option_t, PAPI_preload_info_t, c_text};
use crate::capi::{compat, components, guard, handles, init, sets};
use crate::sys::signal;

/// Kept only to be given back: as in PAPI's release builds, it is never called.
static DEBUG_HANDLER: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// Callers pass one member's structure cast to the union. It is smaller and may be less aligned, so
/// no reference to the whole is ever made.
#[repr(C, packed)]
struct Member(PAPI_option_t);

fn unknown(option: c_int) -> Failure {
    Failure::invalid(format!("{option} is not an option of this call; see papi.h"))
}

fn timer_interval(nanoseconds: c_int) -> Outcome {
    match nanoseconds {
        ..0 => return Err(Failure::invalid("the timer's interval is negative")),
        0 => {}
        _ => defaults::TIMER_NS.set(nanoseconds),
    }
    Ok(())
}

/// Sets an option, from the member of `*value` that goes with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_set_opt(option: c_int, value: *mut PAPI_option_t) -> c_int {
    guard::call(|| {
        if option != PAPI_DEBUG {
            init::require()?;
        }
        if value.is_null() {
            return Err(guard::null_pointer());
        }
        let value = value.cast::<Member>();
        // SAFETY: the caller has filled the fields that the option uses, and only those are read.
        unsafe {
            match option {
                PAPI_ATTACH => changes::attach((*value).0.attach.eventset, (*value).0.attach.tid),
                PAPI_DETACH => changes::detach((*value).0.attach.eventset),
                PAPI_CPU_ATTACH => {
                    changes::attach_cpu((*value).0.cpu.eventset, (*value).0.cpu.cpu_num)
                }
                PAPI_INHERIT => {
                    changes::inherit((*value).0.inherit.eventset, (*value).0.inherit.inherit)
                }
                PAPI_MULTIPLEX => {
                    let asked = (*value).0.multiplex;
                    changes::multiplex(asked.eventset, asked.ns, asked.flags)
                }
                PAPI_DOMAIN => {
                    changes::domain((*value).0.domain.eventset, (*value).0.domain.domain)
                }
                PAPI_DEFDOM => {
                    changes::default_domain((*value).0.domain.def_cidx, (*value).0.domain.domain)
                }
                PAPI_GRANUL => changes::granularity(
                    (*value).0.granularity.eventset,
                    (*value).0.granularity.granularity,
                ),
                PAPI_DEFGRN => changes::default_granularity(
                    (*value).0.granularity.def_cidx,
                    (*value).0.granularity.granularity,
                ),
                PAPI_DEBUG => changes::debug_level((*value).0.debug.level).map(|()| {
                    let handler = (*value).0.debug.handler;
                    DEBUG_HANDLER
                        .store(handler.map_or(std::ptr::null_mut(), |one| one as _), Relaxed);
                }),
                PAPI_DEF_ITIMER | PAPI_DEF_ITIMER_NS => timer_interval((*value).0.itimer.ns),
                PAPI_DEF_MPX_NS if (*value).0.multiplex.ns < 0 => timer_interval(-1),
                PAPI_DEF_MPX_NS => Err(Failure::new(
                    PAPI_ENOSUPP,
                    "the kernel rotates the counters; root can set perf_event_mux_interval_ms in sysfs",
                )),
                PAPI_DATA_ADDRESS | PAPI_INSTR_ADDRESS => {
                    let set = handles::share((*value).0.addr.eventset)?;
                    set.binding()?;
                    set.require_stopped()?;
                    Err(Failure::new(
                        PAPI_ENOSUPP,
                        "counters cannot be limited to a range of addresses",
                    ))
                }
                PAPI_USER_EVENTS_FILE => Err(Failure::new(
                    PAPI_ENOSUPP,
                    "name the file in the PAPI_USER_EVENTS_FILE variable before the program starts",
                )),
                _ => Err(unknown(option)),
            }
        }
    })
}

/// One of a set's options, which are all 0 until it has a component.
fn option_of<T: Default>(set: c_int, option: impl FnOnce(&Binding) -> T) -> Outcome<T> {
    Ok(handles::share(set)?.binding().map(option).unwrap_or_default())
}

fn found<T>(record: *const T) -> Outcome<*mut T> {
    let failure = || Failure::new(PAPI_ESYS, "cannot describe this process; is /proc mounted?");
    if record.is_null() { Err(failure()) } else { Ok(record.cast_mut()) }
}

/// Gives an option: as the result if it is a number or a yes or no, and otherwise in `*value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_opt(option: c_int, value: *mut PAPI_option_t) -> c_int {
    guard::catch(|| {
        if !matches!(option, PAPI_DEBUG | PAPI_LIB_VERSION) {
            init::require()?;
        }
        // SAFETY: the record lasts as long as the process.
        let machine =
            || found(hardware::PAPI_get_hardware_info()).map(|record| unsafe { &*record });
        match option {
            PAPI_LIB_VERSION => Ok(compat::version()),
            PAPI_CLOCKRATE => Ok(machine()?.cpu_max_mhz),
            PAPI_MAX_CPUS => Ok(machine()?.ncpu),
            PAPI_MAX_HWCTRS | PAPI_MAX_MPX_CTRS | PAPI_DEFDOM | PAPI_DEFGRN | PAPI_SHLIBINFO
            // SAFETY: the caller's contract.
            | PAPI_COMPONENTINFO => Ok(unsafe { PAPI_get_cmp_opt(option, value, 0) }),
            _ if value.is_null() => Err(guard::null_pointer()),
            // SAFETY: the caller's contract.
            _ => unsafe { write_option(option, value.cast()) },
        }
    })
}

/// # Safety
/// `value` must point to the member that goes with `option`, with its set's handle filled in.
unsafe fn write_option(option: c_int, value: *mut Member) -> Outcome<c_int> {
    // SAFETY: the caller's promise.
    unsafe {
        match option {
            PAPI_ATTACH | PAPI_DETACH => {
                let set = (*value).0.attach.eventset;
                (*value).0.attach.tid = option_of(set, |bound| bound.task)?.unwrap_or(0).into();
                return Ok(has_state(set, PAPI_ATTACHED)? ^ c_int::from(option == PAPI_DETACH));
            }
            PAPI_CPU_ATTACH => {
                let set = (*value).0.cpu.eventset;
                (*value).0.cpu.cpu_num = option_of(set, |bound| bound.cpu)?.unwrap_or(0);
                return has_state(set, PAPI_CPU_ATTACHED);
            }
            PAPI_MULTIPLEX => {
                let set = (*value).0.multiplex.eventset;
                let asked = option_of(set, |bound| bound.multiplex)?.unwrap_or_default();
                ((*value).0.multiplex.ns, (*value).0.multiplex.flags) = asked;
                return has_state(set, PAPI_MULTIPLEXING);
            }
            PAPI_INHERIT => {
                (*value).0.inherit.inherit =
                    option_of((*value).0.inherit.eventset, |bound| bound.inherit)?
            }
            PAPI_DOMAIN => {
                (*value).0.domain.domain =
                    option_of((*value).0.domain.eventset, |bound| bound.domain)?
            }
            PAPI_GRANUL => {
                let set = (*value).0.granularity.eventset;
                (*value).0.granularity.granularity = option_of(set, |bound| bound.granularity)?
            }
            PAPI_DEF_MPX_NS => (*value).0.multiplex.ns = defaults::TIMER_NS.get(),
            PAPI_DEF_ITIMER_NS => (*value).0.itimer.ns = defaults::TIMER_NS.get(),
            PAPI_DEF_ITIMER => {
                (*value).0.itimer.itimer_num = libc::ITIMER_PROF;
                (*value).0.itimer.itimer_sig = signal::usual();
                (*value).0.itimer.ns = defaults::TIMER_NS.get();
                (*value).0.itimer.flags = 0;
            }
            PAPI_DEBUG => {
                (*value).0.debug.level = DEBUG_LEVEL.load(Relaxed);
                (*value).0.debug.handler = std::mem::transmute::<*mut c_void, PAPI_debug_handler_t>(
                    DEBUG_HANDLER.load(Relaxed),
                );
            }
            PAPI_PRELOAD => {
                (*value).0.preload = PAPI_preload_info_t {
                    lib_preload_env: c_text("LD_PRELOAD"),
                    lib_preload_sep: b' ' as c_char,
                    lib_dir_env: c_text("LD_LIBRARY_PATH"),
                    lib_dir_sep: b':' as c_char,
                }
            }
            PAPI_HWINFO => (*value).0.hw_info = found(hardware::PAPI_get_hardware_info())?,
            PAPI_EXEINFO => (*value).0.exe_info = found(process::PAPI_get_executable_info())?,
            _ => return Err(unknown(option)),
        }
    }
    Ok(PAPI_OK)
}

/// As `PAPI_get_opt`, for the options that each component has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_cmp_opt(
    option: c_int,
    value: *mut PAPI_option_t,
    component_index: c_int,
) -> c_int {
    guard::catch(|| {
        let component =
            sets::component(component_index).map_err(|none| none.with_code(PAPI_ECMP))?;
        match option {
            PAPI_MAX_HWCTRS => return Ok(components::PAPI_num_cmp_hwctrs(component_index)),
            PAPI_MAX_MPX_CTRS => return Ok(EVENT_LIMIT as c_int),
            PAPI_DEFDOM => return Ok(defaults::domain(component).get()),
            PAPI_DEFGRN => return Ok(defaults::granularity(component).get()),
            PAPI_SHLIBINFO | PAPI_COMPONENTINFO if value.is_null() => {
                return Err(guard::null_pointer());
            }
            // SAFETY: the caller's contract.
            PAPI_SHLIBINFO => unsafe {
                (*value).shlib_info = found(process::PAPI_get_shared_lib_info())?
            },
            // SAFETY: the caller's contract.
            PAPI_COMPONENTINFO => unsafe {
                (*value).cmp_info = found(components::PAPI_get_component_info(component_index))?
            },
            _ => return Err(unknown(option)),
        }
        Ok(PAPI_OK)
    })
}

/// 1 if the set has this bit of state, otherwise 0.
fn has_state(set: c_int, bit: c_int) -> Outcome<c_int> {
    Ok(c_int::from(handles::share(set)?.state() & bit != 0))
}
