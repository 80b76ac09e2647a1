//! `PAPI_set_opt` and `PAPI_get_opt`: every option by its number.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::{changes, defaults};
use crate::EVENT_LIMIT;
use crate::capi::consts::*;
use crate::capi::machine::{hardware, process};
use crate::capi::set::Binding;
use crate::capi::status::{DEBUG_LEVEL, Failure, OrCode, Outcome, need};
use crate::capi::types::*;
use crate::capi::{compat, components, guard, handles, init, sets};
use crate::sys::signal;

/// Kept only to be given back: as in PAPI's release builds, it is never called.
static DEBUG_HANDLER: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// Callers pass one member's structure cast to the union. It is smaller and may be less aligned, so
/// no reference to the whole is ever made.
///
/// # Safety
/// `value` must point to a `T`.
unsafe fn member<'a, T>(value: *mut PAPI_option_t) -> &'a mut T {
    // SAFETY: the caller's promise.
    unsafe { &mut *value.cast() }
}

fn unknown(option: c_int) -> Failure {
    Failure::invalid(format!("{option} is not an option of this call; see papi.h"))
}

fn timer_interval(nanoseconds: c_int) -> Outcome {
    need(nanoseconds >= 0, PAPI_EINVAL, "the timer's interval is negative")?;
    if nanoseconds > 0 {
        defaults::TIMER_NS.set(nanoseconds);
    }
    Ok(())
}

fn unsupported(text: &'static str) -> Outcome {
    Err(Failure::new(PAPI_ENOSUPP, text))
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
        // SAFETY: the caller has filled the fields that the option uses, and only those are read.
        unsafe {
            match option {
                PAPI_ATTACH => {
                    let &mut PAPI_attach_option_t { eventset, tid } = member(value);
                    changes::attach(eventset, tid)
                }
                PAPI_DETACH => changes::detach(member::<PAPI_attach_option_t>(value).eventset),
                PAPI_CPU_ATTACH => changes::attach_cpu(member(value)),
                PAPI_INHERIT => changes::inherit(member(value)),
                PAPI_MULTIPLEX => {
                    let &mut PAPI_multiplex_option_t { eventset, ns, flags } = member(value);
                    changes::multiplex(eventset, ns, flags)
                }
                PAPI_DOMAIN => changes::domain(member(value)),
                PAPI_DEFDOM => {
                    let &mut PAPI_domain_option_t { def_cidx, domain, .. } = member(value);
                    changes::default_domain(def_cidx, domain)
                }
                PAPI_GRANUL => changes::granularity(member(value)),
                PAPI_DEFGRN => {
                    let &mut PAPI_granularity_option_t { def_cidx, granularity, .. } =
                        member(value);
                    changes::default_granularity(def_cidx, granularity)
                }
                PAPI_DEBUG => {
                    let &mut PAPI_debug_option_t { level, handler } = member(value);
                    changes::debug_level(level)?;
                    DEBUG_HANDLER
                        .store(handler.map_or(std::ptr::null_mut(), |one| one as _), Relaxed);
                    Ok(())
                }
                PAPI_DEF_ITIMER | PAPI_DEF_ITIMER_NS => {
                    timer_interval(member::<PAPI_itimer_option_t>(value).ns)
                }
                PAPI_DEF_MPX_NS if member::<PAPI_multiplex_option_t>(value).ns < 0 => {
                    timer_interval(-1)
                }
                PAPI_DEF_MPX_NS => unsupported(
                    "the kernel rotates the counters; root can set perf_event_mux_interval_ms in sysfs",
                ),
                PAPI_DATA_ADDRESS | PAPI_INSTR_ADDRESS => {
                    let set = handles::share(member::<PAPI_addr_range_option_t>(value).eventset)?;
                    set.binding()?;
                    set.require_stopped()?;
                    unsupported("counters cannot be limited to a range of addresses")
                }
                PAPI_USER_EVENTS_FILE => unsupported(
                    "name the file in the PAPI_USER_EVENTS_FILE variable before the program starts",
                ),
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
    need(!record.is_null(), PAPI_ESYS, "cannot describe this process; is /proc mounted?")?;
    Ok(record.cast_mut())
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
            _ => unsafe { write_option(option, value) },
        }
    })
}

/// # Safety
/// `value` must point to the member that goes with `option`, with its set's handle filled in.
unsafe fn write_option(option: c_int, value: *mut PAPI_option_t) -> Outcome<c_int> {
    let interval = defaults::TIMER_NS.get();
    // SAFETY: the caller's promise.
    unsafe {
        match option {
            PAPI_ATTACH | PAPI_DETACH => {
                let PAPI_attach_option_t { eventset, tid } = member(value);
                *tid = option_of(*eventset, |bound| bound.task)?.unwrap_or(0).into();
                return Ok(
                    has_state(*eventset, PAPI_ATTACHED)? ^ c_int::from(option == PAPI_DETACH)
                );
            }
            PAPI_CPU_ATTACH => {
                let PAPI_cpu_option_t { eventset, cpu_num } = member(value);
                *cpu_num = option_of(*eventset, |bound| bound.cpu)?.unwrap_or(0);
                return has_state(*eventset, PAPI_CPU_ATTACHED);
            }
            PAPI_MULTIPLEX => {
                let PAPI_multiplex_option_t { eventset, ns, flags } = member(value);
                (*ns, *flags) = option_of(*eventset, |bound| bound.multiplex)?.unwrap_or_default();
                return has_state(*eventset, PAPI_MULTIPLEXING);
            }
            PAPI_INHERIT => {
                let PAPI_inherit_option_t { eventset, inherit } = member(value);
                *inherit = option_of(*eventset, |bound| bound.inherit)?;
            }
            PAPI_DOMAIN => {
                let PAPI_domain_option_t { eventset, domain, .. } = member(value);
                *domain = option_of(*eventset, |bound| bound.domain)?;
            }
            PAPI_GRANUL => {
                let PAPI_granularity_option_t { eventset, granularity, .. } = member(value);
                *granularity = option_of(*eventset, |bound| bound.granularity)?;
            }
            PAPI_DEF_MPX_NS => member::<PAPI_multiplex_option_t>(value).ns = interval,
            PAPI_DEF_ITIMER_NS => member::<PAPI_itimer_option_t>(value).ns = interval,
            PAPI_DEF_ITIMER => {
                *member(value) = PAPI_itimer_option_t {
                    itimer_num: libc::ITIMER_PROF,
                    itimer_sig: signal::usual(),
                    ns: interval,
                    flags: 0,
                }
            }
            PAPI_DEBUG => {
                let handler = std::mem::transmute::<*mut c_void, PAPI_debug_handler_t>(
                    DEBUG_HANDLER.load(Relaxed),
                );
                *member(value) = PAPI_debug_option_t { level: DEBUG_LEVEL.load(Relaxed), handler };
            }
            PAPI_PRELOAD => {
                *member(value) = PAPI_preload_info_t {
                    lib_preload_env: c_text("LD_PRELOAD"),
                    lib_preload_sep: b' ' as c_char,
                    lib_dir_env: c_text("LD_LIBRARY_PATH"),
                    lib_dir_sep: b':' as c_char,
                }
            }
            PAPI_HWINFO => (*value).hw_info = found(hardware::PAPI_get_hardware_info())?,
            PAPI_EXEINFO => (*value).exe_info = found(process::PAPI_get_executable_info())?,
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
        let component = sets::component(component_index).or_code(PAPI_ECMP)?;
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
