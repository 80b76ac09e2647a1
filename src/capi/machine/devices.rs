//! Device types and their attributes. PAPI's two GPU types are listed, each with no devices.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::OnceLock;

use crate::capi::consts::*;
use crate::capi::guard;
use crate::capi::status::{Failure, Outcome, fixed_failure, need};
use crate::capi::types::*;
use crate::machine::{self, Holds};
use crate::sync::lazy::remembered;

/// A type's handle is the address of its id here.
static TYPES: [c_int; 3] = [PAPI_DEV_TYPE_ID__CPU, PAPI_DEV_TYPE_ID__CUDA, PAPI_DEV_TYPE_ID__ROCM];

enum Attribute {
    Number(c_int),
    Text(&'static CStr),
}
use Attribute::{Number, Text};

/// The handle of the type with this id, or null.
pub fn device_type_handle(id: c_int) -> *mut c_void {
    let known = TYPES.iter().find(|&&known| known == id);
    known.map_or(std::ptr::null_mut(), |known| (&raw const *known).cast_mut().cast())
}

fn type_of(handle: *mut c_void) -> Outcome<c_int> {
    let known = TYPES.into_iter().find(|&id| device_type_handle(id) == handle);
    known.ok_or_else(|| {
        Failure::invalid("no device type has this handle; get one from PAPI_enum_dev_type")
    })
}

/// Gives this thread's next device type among the `PAPI_DEV_TYPE_ENUM__*` bits of `modifier`. After the
/// last it gives `PAPI_EINVAL` and starts again, as it does after `PAPI_DEV_TYPE_ENUM__FIRST`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_enum_dev_type(modifier: c_int, handle: *mut *mut c_void) -> c_int {
    thread_local!(static NEXT: Cell<c_int> = const { Cell::new(0) });
    guard::catch(|| {
        // SAFETY: the caller's contract.
        let handle = unsafe { guard::variable(handle) }?;
        let mut remaining = NEXT.replace(0)..PAPI_DEV_TYPE_ID__MAX_NUM;
        if modifier == PAPI_DEV_TYPE_ENUM__FIRST {
            *handle = device_type_handle(PAPI_DEV_TYPE_ID__CPU);
            return Ok(());
        }
        let found = remaining.find(|id| modifier & 1 << id != 0);
        *handle = found.map_or(std::ptr::null_mut(), device_type_handle);
        let end = fixed_failure!(PAPI_EINVAL, "there are no more device types");
        NEXT.set(found.ok_or(end)? + 1);
        Ok(())
    })
}

/// Gives an attribute of a device type. `value` points to an `int`, or for `CHAR_*` to a `const char *`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_dev_type_attr(
    handle: *mut c_void,
    attribute: PAPI_dev_type_attr_e,
    value: *mut c_void,
) -> c_int {
    guard::catch(|| {
        let answer = match (attribute, type_of(handle)?) {
            (PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, id) => Number(id),
            (PAPI_DEV_TYPE_ATTR__INT_COUNT, id) => Number((id == PAPI_DEV_TYPE_ID__CPU).into()),
            (PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID, PAPI_DEV_TYPE_ID__CPU) => {
                Number(int(machine::processor()?.vendor_code))
            }
            (PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID, _) => Number(PAPI_VENDOR_UNKNOWN),
            (PAPI_DEV_TYPE_ATTR__CHAR_NAME, PAPI_DEV_TYPE_ID__CPU) => Text(&names()?[0]),
            (PAPI_DEV_TYPE_ATTR__CHAR_NAME, PAPI_DEV_TYPE_ID__CUDA) => Text(c"NVIDIA"),
            (PAPI_DEV_TYPE_ATTR__CHAR_NAME, _) => Text(c"AMD/ATI"),
            (PAPI_DEV_TYPE_ATTR__CHAR_STATUS, PAPI_DEV_TYPE_ID__CPU) => Text(c"Device Initialized"),
            (PAPI_DEV_TYPE_ATTR__CHAR_STATUS, _) => Text(c"Papirus does not look for GPUs"),
            _ => return Err(Failure::new(PAPI_ENOSUPP, "device types have no such attribute")),
        };
        // SAFETY: the caller's contract.
        unsafe { store(answer, value) }
    })
}

/// Gives an attribute of the CPU device. `id` counts NUMA nodes for `NUMA_MEM_SIZE` (in MiB) and
/// `THR_PER_NUMA`, and hardware threads for `THR_NUMA_AFFINITY`. `value` points to an `unsigned int`,
/// or for `CHAR_NAME` to a `const char *`. A cache that is not there has figures of 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_dev_attr(
    handle: *mut c_void,
    id: c_int,
    attribute: PAPI_dev_attr_e,
    value: *mut c_void,
) -> c_int {
    guard::catch(|| {
        need(
            type_of(handle)? == PAPI_DEV_TYPE_ID__CPU,
            PAPI_ENOSUPP,
            "Papirus describes only CPUs",
        )?;
        // SAFETY: the caller's contract.
        unsafe { store(cpu_attribute(id, attribute)?, value) }
    })
}

fn cpu_attribute(id: c_int, attribute: PAPI_dev_attr_e) -> Outcome<Attribute> {
    static CORES: OnceLock<usize> = OnceLock::new();
    let topology = machine::topology()?;
    let one_of = |count: usize, things| {
        let index = usize::try_from(id).ok().filter(|&index| index < count);
        index.ok_or_else(|| Failure::invalid(format!("id {id} is none of the {count} {things}")))
    };
    let node = || one_of(topology.nodes.len(), "NUMA nodes");
    Ok(Number(match attribute {
        PAPI_DEV_ATTR__CPU_CHAR_NAME => return Ok(Text(&names()?[1])),
        PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE..=PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC => {
            cache_attribute((attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE) as usize)?
        }
        PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT => int(topology.sockets()),
        PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT => int(topology.nodes.len()),
        PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT => {
            int(*remembered(&CORES, || topology.cores_per_socket()))
        }
        PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT => int(topology.cpus.len()),
        PAPI_DEV_ATTR__CPU_UINT_FAMILY => int(machine::processor()?.family),
        PAPI_DEV_ATTR__CPU_UINT_MODEL => int(machine::processor()?.model),
        PAPI_DEV_ATTR__CPU_UINT_STEPPING => int(machine::processor()?.stepping),
        PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE => int(topology.nodes[node()?].memory >> 10),
        PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY => {
            int(topology.cpus[one_of(topology.cpus.len(), "hardware threads")?].node)
        }
        PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA => {
            let node = node()?;
            int(topology.cpus.iter().filter(|cpu| cpu.node == node).count())
        }
        _ => return Err(Failure::new(PAPI_ENOSUPP, "a CPU has no such attribute")),
    }))
}

/// The attributes run through four caches for each of four figures.
fn cache_attribute(nth: usize) -> Outcome<c_int> {
    let (level, for_code) = [(1, true), (1, false), (2, false), (3, false)][nth % 4];
    let mut caches = machine::caches()?.iter().filter(|cache| cache.level == level);
    let cache = caches.find(|cache| (cache.holds == Holds::Instructions) == for_code);
    Ok(cache.map_or(0, |cache| {
        int([cache.size, cache.line_size.into(), cache.lines(), cache.ways.into()][nth / 4])
    }))
}

/// The vendor's and the processor's.
fn names() -> Outcome<&'static [CString; 2]> {
    static NAMES: OnceLock<[CString; 2]> = OnceLock::new();
    let cpu = machine::processor()?;
    Ok(remembered(&NAMES, || {
        [&cpu.vendor, &cpu.name].map(|name| CString::new(&**name).unwrap_or_default())
    }))
}

/// # Safety
/// `out` is null, or points to a variable of the value's type.
unsafe fn store(value: Attribute, out: *mut c_void) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        match value {
            Number(number) => *guard::variable(out.cast())? = number,
            Text(text) => *guard::variable(out.cast())? = text.as_ptr(),
        }
    }
    Ok(())
}
