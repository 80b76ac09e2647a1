//! The calls that each change one option. `PAPI_set_opt` comes here too.

use std::ffi::{c_int, c_ulong};
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;

use super::defaults::{self, ALL_DOMAINS, AVAILABLE_GRANULARITIES};
use crate::capi::consts::*;
use crate::capi::set::Binding;
use crate::capi::sets::component;
use crate::capi::status::{DEBUG_LEVEL, OrCode, Outcome, need};
use crate::capi::types::*;
use crate::capi::{guard, handles, init};
use crate::sync::fork_guard;
use crate::sys::environment;

fn change(set: c_int, change: impl FnOnce(&mut Binding) -> Outcome) -> Outcome {
    handles::hold_stopped(set)?.change(change)
}

/// As [`change`], for one that the set's other options cannot rule out.
fn assign(set: c_int, assign: impl FnOnce(&mut Binding)) -> Outcome {
    change(set, |binding| {
        assign(binding);
        Ok(())
    })
}

const ON_CPU: &str = "the set is attached to a CPU; use another set to follow a task";

pub fn attach(set: c_int, task: c_ulong) -> Outcome {
    change(set, |binding| {
        need(binding.task.is_none(), PAPI_EINVAL, "the set is attached; call PAPI_detach first")?;
        need(binding.cpu.is_none(), PAPI_ECMP, ON_CPU)?;
        binding.task = Some(task.try_into().unwrap_or(u32::MAX));
        Ok(())
    })
}

pub fn detach(set: c_int) -> Outcome {
    need(handles::share(set)?.binding()?.cpu.is_none(), PAPI_ECMP, ON_CPU)?;
    change(set, |binding| {
        need(binding.task.take().is_some(), PAPI_EINVAL, "the set is not attached")
    })
}

pub fn attach_cpu(asked: &PAPI_cpu_option_t) -> Outcome {
    let set = handles::share(asked.eventset)?;
    let is_free = !set.binding().is_ok_and(|binding| binding.task.is_some());
    need(is_free, PAPI_EINVAL, "the set is attached to a task; call PAPI_detach first")?;
    need(
        set.sampling.is_none(),
        PAPI_EINVAL,
        "the set is sampled; use another set to count a CPU",
    )?;
    drop(set);
    assign(asked.eventset, |binding| binding.cpu = Some(asked.cpu_num))
}

pub fn inherit(asked: &PAPI_inherit_option_t) -> Outcome {
    change(asked.eventset, |binding| {
        binding.inherit = asked.inherit;
        need(binding.cpu.is_none(), PAPI_ECMP, ON_CPU)
    })
}

pub fn multiplex(set: c_int, interval_ns: c_int, flags: c_int) -> Outcome {
    change(set, |binding| {
        need(interval_ns >= 0, PAPI_EINVAL, "the multiplexing interval is negative; pass 0")?;
        let earlier = binding.multiplex.replace((interval_ns, flags & PAPI_MULTIPLEX_FORCE_SW));
        need(earlier.is_none(), PAPI_EINVAL, "the set is multiplexed already")
    })
}

const DOMAINS: &str =
    "a domain is PAPI_DOM_ALL, or any of PAPI_DOM_USER, PAPI_DOM_KERNEL and PAPI_DOM_SUPERVISOR";

/// As in PAPI, `PAPI_DOM_ALL` is all that are allowed: profilers ask for it on behalf of any user.
fn available_domain(domain: c_int, code: c_int) -> Outcome<c_int> {
    need(domain == PAPI_DOM_ALL || domain & !ALL_DOMAINS == 0, code, DOMAINS)?;
    if domain & PAPI_DOM_KERNEL == 0 {
        return Ok(domain);
    }
    let _no_fork = fork_guard::enter();
    let (available, refusal) = defaults::available_domains();
    if let Some(refusal) = refusal {
        static WARNED: Once = Once::new();
        if domain != PAPI_DOM_ALL {
            return Err(refusal).or_code(code);
        }
        let text = "PAPI_DOM_ALL leaves out kernel mode here, which needs \
                    kernel.perf_event_paranoid=1 or CAP_PERFMON";
        WARNED.call_once(|| environment::warn(text));
    }
    Ok(domain & available)
}

pub fn domain(asked: &PAPI_domain_option_t) -> Outcome {
    let (set, domain) = (asked.eventset, asked.domain);
    need((PAPI_DOM_MIN..=PAPI_DOM_MAX).contains(&domain), PAPI_EINVAL_DOM, DOMAINS)?;
    handles::share(set)?.binding()?;
    let domain = available_domain(domain, PAPI_EINVAL_DOM)?;
    assign(set, |binding| binding.domain = domain)
}

pub fn default_domain(index: c_int, domain: c_int) -> Outcome {
    need((PAPI_DOM_MIN..=PAPI_DOM_MAX).contains(&domain), PAPI_EINVAL, DOMAINS)?;
    defaults::domain(component(index)?).set(available_domain(domain, PAPI_ENOSUPP)?);
    Ok(())
}

/// Checks `granularity`, with the check of its owner between the two halves, as PAPI orders them.
fn check_granularity<T>(granularity: c_int, owner: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    const TEXT: &str = "the granularity is PAPI_GRN_THR or PAPI_GRN_SYS; for all the threads of a \
                        process, call papirus_set_whole_process";
    need((PAPI_GRN_MIN..=PAPI_GRN_MAX).contains(&granularity), PAPI_EINVAL, TEXT)?;
    let owner = owner()?;
    let is_available = granularity.count_ones() == 1 && granularity & AVAILABLE_GRANULARITIES != 0;
    need(is_available, PAPI_EINVAL, TEXT).map(|()| owner)
}

pub fn granularity(asked: &PAPI_granularity_option_t) -> Outcome {
    let (set, granularity) = (asked.eventset, asked.granularity);
    let present = || Ok(handles::share(set)?.binding()?.granularity);
    if check_granularity(granularity, present)? == granularity {
        return Ok(());
    }
    assign(set, |binding| binding.granularity = granularity)
}

pub fn default_granularity(index: c_int, granularity: c_int) -> Outcome {
    defaults::granularity(check_granularity(granularity, || component(index))?).set(granularity);
    Ok(())
}

pub fn debug_level(level: c_int) -> Outcome {
    let is_known = matches!(level, PAPI_QUIET | PAPI_VERB_ECONT | PAPI_VERB_ESTOP);
    need(is_known, PAPI_EINVAL, "the level is PAPI_QUIET, PAPI_VERB_ECONT or PAPI_VERB_ESTOP")?;
    DEBUG_LEVEL.store(level, Relaxed);
    Ok(())
}

fn after_init(body: impl FnOnce() -> Outcome) -> c_int {
    guard::call(|| init::require().and_then(|()| body()))
}

/// Makes a stopped set count the thread or process `id` rather than the thread that starts it.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_attach(set: c_int, id: c_ulong) -> c_int {
    after_init(|| attach(set, id))
}

/// Undoes `PAPI_attach`.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_detach(set: c_int) -> c_int {
    after_init(|| detach(set))
}

/// Multiplexing is the kernel's, and needs no preparation.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_multiplex_init() -> c_int {
    PAPI_OK
}

/// Lets a stopped set hold more events than there are counters. They take turns, and are scaled up.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_multiplex(set: c_int) -> c_int {
    guard::call(|| multiplex(set, defaults::TIMER_NS.get(), PAPI_MULTIPLEX_DEFAULT))
}

/// 1 if the set is multiplexed; otherwise 0, as also for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_multiplex(set: c_int) -> c_int {
    let is_on = || handles::share(set).is_ok_and(|set| set.state() & PAPI_MULTIPLEXING != 0);
    guard::catch(|| Ok(c_int::from(is_on())))
}

/// Turns multiplexing on or off for a stopped set. Off is `PAPI_ECNFLCT` if the events do not fit.
#[unsafe(no_mangle)]
pub extern "C" fn papirus_set_multiplex(set: c_int, on: c_int) -> c_int {
    guard::call(|| {
        let usual = (defaults::TIMER_NS.get(), PAPI_MULTIPLEX_DEFAULT);
        assign(set, |binding| {
            binding.multiplex = (on != 0).then(|| binding.multiplex.unwrap_or(usual))
        })
    })
}

/// Makes a stopped set read without a system call wherever that is exact, or always with one.
/// `PAPIRUS_READ=direct` turns this on for every set.
#[unsafe(no_mangle)]
pub extern "C" fn papirus_set_direct_read(set: c_int, on: c_int) -> c_int {
    guard::call(|| assign(set, |binding| binding.direct = on != 0))
}

/// Makes a stopped set count every thread of this process, or of the one that it is attached to,
/// with the threads and children that they go on to create.
#[unsafe(no_mangle)]
pub extern "C" fn papirus_set_whole_process(set: c_int, on: c_int) -> c_int {
    guard::call(|| assign(set, |binding| binding.whole_process = on != 0))
}

/// Sets the `PAPI_DOM_*` levels that the CPU component's new sets count in.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_domain(domain: c_int) -> c_int {
    PAPI_set_cmp_domain(domain, 0)
}

/// As `PAPI_set_domain`, for any component.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_cmp_domain(domain: c_int, component_index: c_int) -> c_int {
    guard::catch(|| init::require().and_then(|()| default_domain(component_index, domain)))
}

/// Sets what the CPU component's new sets count: a thread (`PAPI_GRN_THR`) or a CPU (`PAPI_GRN_SYS`).
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_granularity(granularity: c_int) -> c_int {
    PAPI_set_cmp_granularity(granularity, 0)
}

/// As `PAPI_set_granularity`, for any component.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_cmp_granularity(granularity: c_int, component_index: c_int) -> c_int {
    guard::catch(|| {
        init::require().and_then(|()| default_granularity(component_index, granularity))
    })
}

/// With any level but `PAPI_QUIET`, the cause of each failure is printed to stderr. None exits.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_debug(level: c_int) -> c_int {
    guard::catch(|| debug_level(level))
}
