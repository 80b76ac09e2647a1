//! The calls of sde_lib.h, which documents them.
//!
//! Every pointer argument must be null or what that header says. A call with a null handle, or one
//! of a disabled library, does nothing and succeeds, so that publishers need no branches.

use std::cmp::Ordering;
use std::ffi::{CStr, c_char, c_int, c_longlong, c_void};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use crate::collections::{Comparison, CountingSet, Recorder};
use crate::locks::{as_only_reader, wait_for_readers, with_table};
use crate::table::{Combination, HOOKS, Handle, Kind, Library, Number, Origin, Source, Table};
use crate::{Failure, NULL_POINTER, Outcome, act, reading, text};

type LibraryHandle = Option<&'static Library>;
type EventHandle = Option<&'static Handle>;
type HandlePlace<'a> = Option<&'a mut EventHandle>;

/// The endings of the events that give a recorder's percentiles.
const PERCENTILES: [(&str, usize); 5] =
    [(":MIN", 0), (":Q1", 25), (":MED", 50), (":Q3", 75), (":MAX", 100)];

static ALL_ARE_DISABLED: AtomicBool = AtomicBool::new(false);

/// The inline functions of sde_lib.h print their errors if this is not 0.
#[unsafe(export_name = "_sde_be_verbose")]
pub static IS_VERBOSE: AtomicI32 = AtomicI32::new(0);
/// The `SDEDBG` macro prints if this is not 0.
#[unsafe(export_name = "_sde_debug")]
pub static IS_DEBUGGING: AtomicI32 = AtomicI32::new(0);

pub fn is_verbose() -> bool {
    IS_VERBOSE.load(Relaxed) != 0
}

fn is_active(library: &Library) -> bool {
    !library.is_disabled.load(Relaxed) && !ALL_ARE_DISABLED.load(Relaxed)
}

/// Runs a call about the event that `library` calls `name`.
///
/// # Safety
/// `name` must be null or a string.
unsafe fn by_name(
    library: LibraryHandle,
    name: *const c_char,
    body: impl FnOnce(&'static Library, &CStr) -> Outcome,
) -> c_int {
    let Some(library) = library.filter(|library| is_active(library)) else { return 0 };
    // SAFETY: the caller's promise.
    act(|| body(library, &library.name_of(unsafe { text(name) }?, "")))
}

fn by_handle(handle: EventHandle, body: impl FnOnce(&Handle) -> Outcome) -> c_int {
    handle.filter(|handle| is_active(handle.library)).map_or(0, |handle| act(|| body(handle)))
}

/// # Safety
/// As for [`by_name`].
unsafe fn publish(
    library: LibraryHandle,
    name: *const c_char,
    mut place: HandlePlace,
    source: Outcome<impl FnOnce(&'static Handle) -> Source>,
    then: impl FnOnce(&mut Table, &Handle) -> Outcome,
) -> c_int {
    // A disabled library still gets a handle that it can pass on.
    place.iter_mut().for_each(|place| **place = None);
    let body = |library, name: &CStr| {
        let source = source?;
        let (handle, is_awaited) = with_table(|table| {
            let event = table.await_event(library, name);
            Ok((event.handle, event.was_started && !event.source.is_published()))
        })?;
        let mut source = source(handle);
        if let Source::Number(number @ Number { is_instant: false, .. }) = &mut source {
            number.initial = initial(*number, is_awaited);
        }
        let (handle, is_watched) = with_table(|table| {
            let event = table.publish(library, name, |_| source);
            let found = (event.handle, event.is_watched);
            then(table, found.0).map(|()| found)
        })?;
        place.into_iter().for_each(|place| *place = Some(handle));
        tell_of_watched(handle, is_watched);
        Ok(())
    };
    // SAFETY: the caller's promise.
    unsafe { by_name(library, name, body) }
}

/// What a count begins with. A callback is asked only if a reader may already be counting.
fn initial(number: Number, is_awaited: bool) -> i64 {
    let now = || number.now().bits();
    match number.origin {
        Origin::Variable(_) => now(),
        // The lock is refused in a callback, whose thread is the only reader.
        Origin::Callback(..) if is_awaited => {
            as_only_reader(|| Ok(now())).unwrap_or_else(|_| now())
        }
        Origin::Callback(..) | Origin::Created(_) => 0,
    }
}

/// A reader that asked for overflows early could not know whether the event would need a timer.
fn tell_of_watched(handle: &Handle, is_watched: bool) {
    if let Some(hooks) =
        HOOKS.get().filter(|_| is_watched && !handle.is_created_counter.load(Relaxed))
    {
        (hooks.needs_timer)();
    }
}

fn number(
    mode: c_int,
    kind: c_int,
    origin: impl FnOnce(&'static Handle) -> Origin,
) -> Outcome<impl FnOnce(&'static Handle) -> Source> {
    let is_instant = match mode & 0xf0 {
        0x00 => false,
        0x10 => true,
        _ => return Err(Failure::Invalid("the mode is neither PAPI_SDE_DELTA nor _INSTANT")),
    };
    let kinds = [Kind::LongLong, Kind::Int, Kind::Double, Kind::Float];
    let unknown = Failure::Invalid("the type is not PAPI_SDE_long_long, _int, _double or _float");
    let kind = *kinds.get(kind as usize).ok_or(unknown)?;
    let is_writable = mode & 0x01 != 0;
    Ok(move |handle| {
        Source::Number(Number { origin: origin(handle), kind, is_instant, is_writable, initial: 0 })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_init(name: *const c_char) -> LibraryHandle {
    let mut library = None;
    act(|| {
        let debug = std::env::var("PAPI_DEBUG").unwrap_or_default();
        IS_DEBUGGING.store((debug.contains("SUBSTRATE") || debug.contains("ALL")).into(), Relaxed);
        IS_VERBOSE.store(std::env::var_os("PAPI_VERBOSE").is_some().into(), Relaxed);
        // SAFETY: the caller's contract.
        let name = unsafe { text(name) }?.to_bytes();
        library = Some(with_table(|table| Ok(table.library(name)))?);
        Ok(())
    });
    library.filter(|_| !ALL_ARE_DISABLED.load(Relaxed))
}

#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_disable(library: LibraryHandle) -> c_int {
    library.map_or(&ALL_ARE_DISABLED, |library| &library.is_disabled).store(true, Relaxed);
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_enable(library: LibraryHandle) -> c_int {
    library.map_or(&ALL_ARE_DISABLED, |library| &library.is_disabled).store(false, Relaxed);
    0
}

/// It works on a disabled library too, whose variables may be about to go.
#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_shutdown(library: LibraryHandle) -> c_int {
    let Some(library) = library else { return 0 };
    act(|| {
        with_table(|table| {
            table.withdraw_all(library);
            Ok(())
        })?;
        wait_for_readers();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_register_counter(
    library: LibraryHandle,
    name: *const c_char,
    mode: c_int,
    kind: c_int,
    variable: *mut c_void,
) -> c_int {
    let variable = if variable.is_null() { Err(NULL_POINTER) } else { Ok(variable) };
    let source = variable.and_then(|place| number(mode, kind, move |_| Origin::Variable(place)));
    // SAFETY: the caller's contract.
    unsafe { publish(library, name, None, source, |_, _| Ok(())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_register_counter_cb(
    library: LibraryHandle,
    name: *const c_char,
    mode: c_int,
    kind: c_int,
    callback: Option<unsafe extern "C" fn(*mut c_void) -> c_longlong>,
    argument: *mut c_void,
) -> c_int {
    let source = callback
        .ok_or(NULL_POINTER)
        .and_then(|callback| number(mode, kind, move |_| Origin::Callback(callback, argument)));
    // SAFETY: the caller's contract.
    unsafe { publish(library, name, None, source, |_, _| Ok(())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_create_counter(
    library: LibraryHandle,
    name: *const c_char,
    mode: c_int,
    place: HandlePlace,
) -> c_int {
    // SAFETY: the caller's contract.
    unsafe { publish(library, name, place, number(mode, 0, Origin::Created), |_, _| Ok(())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_create_counting_set(
    library: LibraryHandle,
    name: *const c_char,
    place: HandlePlace,
) -> c_int {
    let source = Ok(|_| Source::CountingSet(CountingSet::default()));
    // SAFETY: the caller's contract.
    unsafe { publish(library, name, place, source, |_, _| Ok(())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_create_recorder(
    library: LibraryHandle,
    name: *const c_char,
    size: usize,
    compare: Option<Comparison>,
    place: HandlePlace,
) -> c_int {
    let source = match size {
        0 => Err(Failure::Invalid("a recorder's values cannot have a size of 0")),
        _ => {
            Ok(|_| Source::Recorder(Recorder { size, compare, bytes: vec![], companions: vec![] }))
        }
    };
    let add_companions = |table: &mut Table, &Handle { id, library, .. }: &Handle| {
        recorder(table, id)?;
        // SAFETY: the caller's contract.
        let name = unsafe { text(name) }?;
        let percentiles = PERCENTILES.iter().filter(|_| compare.is_some());
        let sources =
            percentiles.map(|&(ending, percent)| (ending, Source::Percentile(id, percent)));
        let add = |(ending, source)| {
            table.publish(library, &library.name_of(name, ending), |_| source).handle.id
        };
        let companions = [(":CNT", Source::RecorderLength(id))].into_iter().chain(sources).map(add);
        let companions = companions.collect();
        recorder(table, id)?.companions = companions;
        Ok(())
    };
    // SAFETY: the caller's contract.
    unsafe { publish(library, name, place, source, add_companions) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_unregister_counter(
    library: LibraryHandle,
    name: *const c_char,
) -> c_int {
    let body = |_, name: &CStr| {
        with_table(|table| {
            table.published(name).map(|event| event.handle.id).map(|id| table.withdraw(id))
        })?;
        wait_for_readers();
        Ok(())
    };
    // SAFETY: the caller's contract.
    unsafe { by_name(library, name, body) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_describe_counter(
    library: LibraryHandle,
    name: *const c_char,
    description: *const c_char,
) -> c_int {
    let body = |_, name: &CStr| {
        // SAFETY: the caller's contract.
        let description = unsafe { text(description) }?;
        with_table(|table| {
            let event = table.published(name)?;
            // A reader may still hold the old text, so that is never freed.
            if event.description != description {
                event.description = Box::leak(Box::<CStr>::from(description));
            }
            Ok(())
        })
    };
    // SAFETY: the caller's contract.
    unsafe { by_name(library, name, body) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_add_counter_to_group(
    library: LibraryHandle,
    name: *const c_char,
    group: *const c_char,
    flag: u32,
) -> c_int {
    let body = |library: &'static Library, name: &CStr| {
        let unknown = Failure::Invalid("the flag is not PAPI_SDE_SUM, _MAX or _MIN");
        let combinations = [Combination::Sum, Combination::Greatest, Combination::Least];
        let combination = *combinations.get(flag as usize).ok_or(unknown)?;
        // SAFETY: the caller's contract.
        let group = library.name_of(unsafe { text(group) }?, "");
        let add = || {
            let (member, handle, is_watched) = with_table(|table| {
                table.add_to_group(library, name, &group, combination)?;
                let member = table.published(name)?.handle.id;
                table.published(&group).map(|event| (member, event.handle, event.is_watched))
            })?;
            reading::join(handle.id, member).map(|()| (handle, is_watched))
        };
        // No read may find the member before it has its zeros. The lock is refused in a callback, whose
        // thread is the only reader.
        let (handle, is_watched) = match with_table(|table| Ok(table.was_started(&group)))? {
            true => as_only_reader(|| Ok(add())).unwrap_or_else(|_| add())?,
            false => add()?,
        };
        tell_of_watched(handle, is_watched);
        Ok(())
    };
    // SAFETY: the caller's contract.
    unsafe { by_name(library, name, body) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_get_counter_handle(
    library: LibraryHandle,
    name: *const c_char,
) -> EventHandle {
    let mut handle = None;
    let body = |_, name: &CStr| {
        handle = Some(with_table(|table| Ok(table.published(name)?.handle))?);
        Ok(())
    };
    // SAFETY: the caller's contract.
    unsafe { by_name(library, name, body) };
    handle
}

fn created(handle: &Handle) -> Outcome<&std::sync::atomic::AtomicI64> {
    let other = Failure::Invalid("the handle is not that of a created counter, or no longer is");
    handle.is_created_counter.load(Relaxed).then_some(&handle.count).ok_or(other)
}

#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_inc_counter(handle: EventHandle, increment: c_longlong) -> c_int {
    by_handle(handle, |handle| {
        let count = created(handle)?.fetch_add(increment, Relaxed).wrapping_add(increment);
        HOOKS.get().inspect(|hooks| (hooks.changed)(handle.id, count));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_reset_counter(handle: EventHandle) -> c_int {
    by_handle(handle, |handle| created(handle).map(|count| count.store(0, Relaxed)))
}

/// # Safety
/// `start` must be null, or point to `size` bytes that last through the call.
unsafe fn bytes<'a>(start: *const c_void, size: usize) -> Outcome<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe { ptr::slice_from_raw_parts(start.cast(), size).as_ref() }.ok_or(NULL_POINTER)
}

fn recorder(table: &mut Table, id: u32) -> Outcome<&mut Recorder> {
    match &mut table.event(id)?.source {
        Source::Recorder(recorder) => Ok(recorder),
        _ => Err(Failure::Invalid("the event is not a recorder, or no longer is")),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_record(
    handle: EventHandle,
    size: usize,
    value: *const c_void,
) -> c_int {
    by_handle(handle, |handle| {
        // SAFETY: the caller's contract.
        let value = unsafe { bytes(value, size) }?;
        with_table(|table| recorder(table, handle.id)?.record(value))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn papi_sde_reset_recorder(handle: EventHandle) -> c_int {
    by_handle(handle, |handle| {
        with_table(|table| recorder(table, handle.id).map(|recorder| recorder.bytes.clear()))
    })
}

fn change_set(handle: &Handle, change: impl FnOnce(&mut CountingSet)) -> Outcome {
    with_table(|table| match &mut table.event(handle.id)?.source {
        Source::CountingSet(set) => {
            change(set);
            Ok(())
        }
        _ => Err(Failure::Invalid("the event is not a counting set, or no longer is")),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_counting_set_insert(
    handle: EventHandle,
    size: usize,
    key_size: usize,
    element: *const c_void,
    type_id: u32,
) -> c_int {
    by_handle(handle, |handle| {
        // SAFETY: the caller's contract.
        let element = unsafe { bytes(element, size) }?;
        let too_long = Failure::Invalid("the hashable part is larger than the element");
        let key = element.get(..key_size).ok_or(too_long)?;
        change_set(handle, |set| set.insert(type_id, key, element))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn papi_sde_counting_set_remove(
    handle: EventHandle,
    key_size: usize,
    element: *const c_void,
    type_id: u32,
) -> c_int {
    by_handle(handle, |handle| {
        // SAFETY: the caller's contract.
        let key = unsafe { bytes(element, key_size) }?;
        change_set(handle, |set| set.remove(type_id, key))
    })
}

macro_rules! comparisons {
    ($($name:ident: $type:ty, $order:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(a: &$type, b: &$type) -> c_int {
            let order: Ordering = a.$order(b);
            order as c_int
        }
    )*};
}

comparisons! {
    papi_sde_compare_long_long: c_longlong, cmp;
    papi_sde_compare_int: c_int, cmp;
    papi_sde_compare_double: f64, total_cmp;
    papi_sde_compare_float: f32, total_cmp;
}
