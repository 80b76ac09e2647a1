//! Components: their names, whether they work here, and what they can do.

use std::ffi::{CString, c_char, c_int};
use std::sync::OnceLock;

use super::compat::{self, ComponentRecord};
use super::consts::*;
use super::options::defaults;
use super::status::{OrCode, Outcome, need};
use super::types::{Abilities, PAPI_component_info_t, c_text};
use super::{guard, init, sets};
use crate::component::Scope;
use crate::component::catalogue::Status;
use crate::events::cores::missing_pmu;
use crate::events::trie::Trie;
use crate::events::{Component, unless_transient};
use crate::sync::fork_guard;
use crate::{EVENT_LIMIT, ErrorKind, Result, papi_codes, sys};

/// The number of components, whether or not they work here.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_components() -> c_int {
    guard::catch(|| Ok(Component::all().count() as c_int))
}

/// The index of the component with this name, such as `perf_event`, `topdown` or `rapl`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_component_index(name: *const c_char) -> c_int {
    guard::catch(|| {
        // SAFETY: the caller passes a string, or null.
        let name = unsafe { guard::text(name) }?;
        Ok(Component::require(&name).or_code(PAPI_ENOCMP)?.index() as c_int)
    })
}

fn require_no_init() -> Outcome {
    need(!init::is_done(), PAPI_ENOINIT, "disable components before PAPI_library_init")
}

/// Switches a component off for the life of the process. Call it before `PAPI_library_init`.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_disable_component(cidx: c_int) -> c_int {
    guard::call(|| require_no_init().and_then(|()| sets::component(cidx)).map(Component::disable))
}

/// As `PAPI_disable_component`, by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_disable_component_by_name(name: *const c_char) -> c_int {
    guard::call(|| {
        require_no_init()?;
        // SAFETY: the caller passes a string, or null.
        Component::require(&unsafe { guard::text(name) }?)
            .or_code(PAPI_ENOCMP)
            .map(Component::disable)
    })
}

/// How many of a component's events can be counted at once without multiplexing. For the CPU it is
/// the number of general counters that the kernel really offers, and so 0 with no PMU.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_cmp_hwctrs(cidx: c_int) -> c_int {
    guard::catch(|| {
        let component = sets::component(cidx).or_code(PAPI_ECMP)?;
        Ok(if init::require_once().is_ok() { component.counters()? as c_int } else { 0 })
    })
}

/// `PAPI_num_cmp_hwctrs(0)`.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_hwctrs() -> c_int {
    PAPI_num_cmp_hwctrs(0)
}

/// Describes a component, or returns NULL if there is none with this index. The first call for a
/// component tries it on the kernel, which decides `disabled`. The CPU's numbers of events are those
/// known for this CPU; enumeration leaves out any that the kernel refuses.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_component_info(cidx: c_int) -> *const PAPI_component_info_t {
    let record = guard::catch_for_value(|| {
        let component = sets::component(cidx)?;
        Ok(match component.catalogue().filter(|_| component.is_enabled()) {
            // Asking would start the other PAPI, after which nothing can be switched off in it.
            Some(_) if !init::is_done() => reported(component, Status::default()),
            Some(catalogue) => reported(component, catalogue.status()?),
            None => record(component),
        })
    });
    record.map_or(std::ptr::null(), ComponentRecord::for_caller)
}

/// The record of a component that tells its own status. Each different status keeps one for good.
fn reported(component: Component, status: Status) -> &'static ComponentRecord {
    static RECORDS: Trie<(Component, Status, &ComponentRecord)> = Trie::new();
    let hash = (status.events * Component::LIMIT + component.index()) as u64;
    if let Some(known) = RECORDS.find(hash, |known| known.0 == component && known.1 == status) {
        return known.2;
    }
    let _no_fork = fork_guard::enter();
    let (disabled, reason) = match &status.refusal {
        Some(refusal) => (PAPI_ENOSUPP, refusal.text()),
        None if status.is_asleep => (PAPI_EDELAY_INIT, "it starts when its events are first used"),
        None => (PAPI_OK, ""),
    };
    let info = PAPI_component_info_t {
        version: c_text(&status.version),
        disabled,
        disabled_reason: c_text(reason),
        partially_disabled: (!status.lack.is_empty()).into(),
        partially_disabled_reason: c_text(&status.lack),
        initialized: (disabled == PAPI_OK && init::is_done()).into(),
        num_cntrs: status.counters as c_int,
        num_native_events: status.events as c_int,
        ..outline(component)
    };
    let record = &*Box::leak(Box::new(ComponentRecord::new(&info)));
    RECORDS.insert(hash, (component, status, record));
    record
}

/// Callers keep the pointer, so a record is never changed: each state has its own. `untried` is for when
/// the trial itself failed, as for lack of descriptors. The next call then tries again.
fn record(component: Component) -> &'static ComponentRecord {
    static RECORDS: [[OnceLock<Box<ComponentRecord>>; 3]; Component::LIMIT] =
        [const { [const { OnceLock::new() }; _] }; _];
    let [tried, switched_off, untried] = &RECORDS[component.index()];
    let _no_fork = fork_guard::enter();
    let is_enabled = component.is_enabled();
    let place = if is_enabled { tried } else { switched_off };
    if let Some(record) = place.get() {
        return record;
    }
    let mut info = outline(component);
    let (place, outcome) = match unless_transient(fill(component, &mut info)) {
        Ok(outcome) => (place, outcome),
        Err(passing) => (untried, Err(passing)),
    };
    if let Err(error) = outcome {
        info.disabled_reason = c_text(error.text());
        info.disabled = match error.kind() {
            _ if !is_enabled => 1,
            ErrorKind::Unavailable | ErrorKind::NoPmu => PAPI_ENOSUPP,
            kind => papi_codes::of(kind),
        };
    }
    place.get_or_init(|| Box::new(ComponentRecord::new(&info)))
}

/// What holds on any machine.
fn outline(component: Component) -> PAPI_component_info_t {
    let about = component.about();
    let mut abilities = Abilities::empty();
    abilities.set(Abilities::CPU | Abilities::KERNEL_MULTIPLEX, component.catalogue().is_none());
    let follows_tasks = Abilities::ATTACH | Abilities::ATTACH_MUST_PTRACE | Abilities::INHERIT;
    abilities.set(follows_tasks, about.scope == Scope::Task);
    abilities.set(Abilities::HARDWARE_INTR | Abilities::KERNEL_PROFILE, about.overflows);
    abilities.set(Abilities::CNTR_UMASKS, about.has_masks);
    PAPI_component_info_t {
        name: c_text(component.name()),
        short_name: c_text(component.short_name()),
        description: c_text(component.description()),
        version: c_text(env!("CARGO_PKG_VERSION")),
        CmpIdx: component.index() as c_int,
        num_mpx_cntrs: EVENT_LIMIT as c_int,
        default_domain: defaults::domain(component).get(),
        available_domains: defaults::available_domains().0,
        default_granularity: defaults::granularity(component).get(),
        available_granularities: defaults::AVAILABLE_GRANULARITIES,
        hardware_intr_sig: sys::signal::usual(),
        abilities,
        ..Default::default()
    }
}

/// Adds what trying finds out.
fn fill(component: Component, info: &mut PAPI_component_info_t) -> Result<()> {
    component.query()?;
    info.initialized = 1;
    // Software events work even where a setting such as PAPIRUS_CPU is wrong.
    let partly = match unless_transient(count(component, info))? {
        Ok(()) if component == Component::PerfEvent => missing_pmu()?,
        Ok(()) => None,
        Err(error) => Some(error),
    };
    if let Some(error) = partly {
        (info.partially_disabled, info.partially_disabled_reason) = (1, c_text(error.text()));
    }
    Ok(())
}

fn count(component: Component, info: &mut PAPI_component_info_t) -> Result<()> {
    info.num_cntrs = component.counters()? as c_int;
    let (natives, presets) = component.known_events()?;
    info.num_native_events = natives as c_int;
    let codes = presets.into_iter().map(|preset| preset.code().cast_signed());
    info.num_preset_events = codes.filter(|&code| code <= compat::last_preset()).count() as c_int;
    let names = component.pmu_names()?.into_iter().flat_map(CString::new);
    // The list ends with a null.
    for (place, name) in info.pmu_names.iter_mut().take(PAPI_PMU_MAX - 1).zip(names) {
        *place = name.into_raw();
    }
    Ok(())
}
