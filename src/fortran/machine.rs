//! Timers, and facts about the machine and the process.

use std::ffi::{c_char, c_int, c_longlong, c_void};
use std::ptr::{null, null_mut};

use super::arguments::*;
use crate::capi::components::*;
use crate::capi::consts::*;
use crate::capi::machine::devices::*;
use crate::capi::machine::hardware::*;
use crate::capi::machine::process::*;
use crate::capi::machine::timers::*;
use crate::capi::options::by_number::*;
use crate::capi::types::*;

type Long<'a> = Out<'a, c_longlong>;

same_as_in_c! {
    // PAPI exports these two in mixed case.
    papif_num_hwctrs PAPIF_num_hwctrs = PAPI_num_hwctrs();
    papif_num_cmp_hwctrs PAPIF_num_cmp_hwctrs = PAPI_num_cmp_hwctrs(component);

    papif_get_dmem_info PAPIF_GET_DMEM_INFO = PAPI_get_dmem_info(memory);
}

routines! {
    papif_get_real_cyc PAPIF_GET_REAL_CYC(time: Long) { given(time)?.set(PAPI_get_real_cyc()) }
    papif_get_real_nsec PAPIF_GET_REAL_NSEC(time: Long) { given(time)?.set(PAPI_get_real_nsec()) }
    papif_get_real_usec PAPIF_GET_REAL_USEC(time: Long) { given(time)?.set(PAPI_get_real_usec()) }
    papif_get_virt_cyc PAPIF_GET_VIRT_CYC(time: Long) { given(time)?.set(PAPI_get_virt_cyc()) }
    papif_get_virt_usec PAPIF_GET_VIRT_USEC(time: Long) { given(time)?.set(PAPI_get_virt_usec()) }

    papif_get_clockrate PAPIF_GET_CLOCKRATE() -> mhz { PAPI_get_opt(PAPI_CLOCKRATE, null_mut()) }

    papif_get_exe_info PAPIF_GET_EXE_INFO(
        path: Text, name: Text,
        text_start: Long, text_end: Long, data_start: Long, data_end: Long, bss_start: Long, bss_end: Long;
        path_length, name_length
    ) -> check {
        let (path, name) = (path.place(path_length)?, name.place(name_length)?);
        let starts = [given(text_start)?, given(data_start)?, given(bss_start)?];
        let ends = [given(text_end)?, given(data_end)?, given(bss_end)?];
        let mut option = PAPI_option_t::default();
        ok(PAPI_get_opt(PAPI_EXEINFO, &mut option))?;
        let PAPI_exe_info_t { fullname, address_info: map } = &*option.exe_info;
        path.set(fullname.as_ptr());
        name.set(map.name.as_ptr());
        let addresses = [map.text_start, map.data_start, map.bss_start, map.text_end, map.data_end, map.bss_end];
        for (place, address) in starts.iter().chain(&ends).zip(addresses) {
            place.set(address as c_longlong);
        }
        PAPI_OK
    }
    papif_get_hardware_info PAPIF_GET_HARDWARE_INFO(
        cpus_per_node: Out, nodes: Out, cpus: Out, vendor: Out, vendor_name: Text, model: Out, model_name: Text,
        revision: Out<f32>, mhz: Out<f32>; vendor_length, model_length
    ) {
        // With no `check` to report in, a call before initialisation yields zeros and blanks.
        let info = PAPI_get_hardware_info().as_ref().copied().unwrap_or_default();
        let (vendor_name, model_name) = (vendor_name.place(vendor_length)?, model_name.place(model_length)?);
        let (revision, mhz) = (given(revision)?, given(mhz)?);
        let places = [given(cpus_per_node)?, given(nodes)?, given(cpus)?, given(vendor)?, given(model)?];
        for (place, number) in places.iter().zip([info.ncpu, info.nnodes, info.totalcpus, info.vendor, info.model]) {
            place.set(number);
        }
        vendor_name.set(info.vendor_string.as_ptr());
        model_name.set(info.model_string.as_ptr());
        revision.set(info.revision);
        mhz.set(info.mhz)
    }

    // A handle does not fit an integer, so Fortran holds the type's `PAPI_DEV_TYPE_ID__*` instead.
    papif_enum_dev_type PAPIF_ENUM_DEV_TYPE(modifier: In, kind: Out) -> check {
        let (kind, mut handle, mut id) = (given(kind)?, null_mut(), 0);
        ok(PAPI_enum_dev_type(modifier.get()?, &mut handle))?;
        ok(PAPI_get_dev_type_attr(handle, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, (&raw mut id).cast()))?;
        kind.set(id);
        PAPI_OK
    }
    papif_get_dev_type_attr PAPIF_GET_DEV_TYPE_ATTR(
        kind: In, attribute: In, number: *mut c_int, text: Text; length
    ) -> check {
        let (handle, attribute) = (device_type_handle(kind.get()?), attribute.get()?);
        let get = |value| PAPI_get_dev_type_attr(handle, attribute, value);
        match attribute {
            PAPI_DEV_TYPE_ATTR__CHAR_NAME | PAPI_DEV_TYPE_ATTR__CHAR_STATUS => fill(text.place(length)?, get)?,
            _ => get(number.cast()),
        }
    }
    papif_get_dev_attr PAPIF_GET_DEV_ATTR(
        kind: In, id: In, attribute: In, number: *mut c_int, text: Text; length
    ) -> check {
        let (handle, id, attribute) = (device_type_handle(kind.get()?), id.get()?, attribute.get()?);
        let get = |value| PAPI_get_dev_attr(handle, id, attribute, value);
        match attribute {
            PAPI_DEV_ATTR__CPU_CHAR_NAME => fill(text.place(length)?, get)?,
            _ => get(number.cast()),
        }
    }
}

/// Assigns a device's text attribute.
///
/// # Safety
/// When `get` succeeds, it has stored the address of a C string through its argument.
unsafe fn fill(variable: TextPlace, get: impl FnOnce(*mut c_void) -> Code) -> Result<Code, Code> {
    let mut text = null::<c_char>();
    ok(get((&raw mut text).cast()))?;
    // SAFETY: the caller's promise.
    unsafe { variable.set(text) };
    Ok(PAPI_OK)
}
