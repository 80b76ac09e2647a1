//! Mapping our own code ahead of its use, so that its page faults are not counted as the caller's.

use std::ffi::{c_int, c_void};

/// Linked into a program, we are a small part of a segment that may be huge.
const REACH: usize = 2 << 20;
const SMALLEST_PAGE: usize = 4096;

/// Touches each page of the library's code.
pub fn map_all() {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        let here = map_all as *const u8;
        // SAFETY: the loader passes a whole record, with as many headers as it says.
        let (base, headers) = unsafe {
            let object = &*object;
            (
                object.dlpi_addr,
                std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()),
            )
        };
        let readable =
            headers.iter().filter(|h| h.p_type == libc::PT_LOAD && h.p_flags & libc::PF_R != 0);
        let mut segments = readable.map(|header| {
            let start = base.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_filesz as usize
        });
        let Some(ours) = segments.find(|segment| segment.contains(&here.addr())) else { return 0 };
        let start = ours.start.max(here.addr().saturating_sub(REACH));
        let end = ours.end.min(here.addr() + REACH);
        for address in (start..end).step_by(SMALLEST_PAGE).chain([end - 1]) {
            // SAFETY: the address lies in a readable segment that is never unloaded.
            unsafe { here.with_addr(address).read_volatile() };
        }
        1
    }
    // SAFETY: the callback keeps no pointer, and does not unwind.
    unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) };
}
