//! The program, its libraries and its memory.

use std::ffi::{OsStr, c_int, c_longlong};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::Mutex;

use crate::capi::types::*;
use crate::capi::{guard, init};
use crate::machine::{self, LoadedFile};
use crate::sync::lazy::Lazy;
use crate::sync::{fork_guard, mutex};

/// A record with pointers in it that only C follows.
struct ForC<T>(T);

// SAFETY: the pointers are addresses to report, or lead to memory that is never freed.
unsafe impl<T> Send for ForC<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for ForC<T> {}

/// Describes the running program. Null before initialisation. The record lasts as long as the process.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_executable_info() -> *const PAPI_exe_info_t {
    static RECORD: Lazy<ForC<PAPI_exe_info_t>> = Lazy::new();
    let describe = |program: LoadedFile| {
        let address_info = address_map(&program, program.path.file_name().unwrap_or_default());
        ForC(PAPI_exe_info_t {
            fullname: c_bytes(program.path.as_os_str().as_bytes()),
            address_info,
        })
    };
    let record = guard::catch_for_value(|| {
        init::require()?;
        Ok(RECORD.get(|| machine::executable().map(describe))?)
    });
    record.map_or(ptr::null(), |record| &record.0)
}

/// Lists the shared libraries that are loaded now. Null before initialisation. If they have changed,
/// the next call rewrites the list.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_shared_lib_info() -> *const PAPI_shlib_info_t {
    static LIST: Mutex<LibraryList> = Mutex::new(LibraryList {
        libraries: Vec::new(),
        maps: Vec::new(),
        record: ForC(PAPI_shlib_info_t { map: ptr::null_mut(), count: 0 }),
    });
    let record = guard::catch_for_value(|| {
        init::require()?;
        let _no_fork = fork_guard::enter();
        let libraries = machine::shared_libraries();
        let mut list = mutex::lock(&LIST);
        if list.libraries != libraries {
            list.rewrite(libraries);
        }
        Ok(&raw const list.record.0)
    });
    record.unwrap_or(ptr::null())
}

struct LibraryList {
    libraries: Vec<LoadedFile>,
    /// Every array handed out, each twice as long as the last, since callers may still read them.
    maps: Vec<ForC<Vec<PAPI_address_map_t>>>,
    record: ForC<PAPI_shlib_info_t>,
}

impl LibraryList {
    fn rewrite(&mut self, libraries: Vec<LoadedFile>) {
        let roomy = self.maps.pop_if(|maps| maps.0.capacity() >= libraries.len());
        let mut maps = roomy.map_or_else(|| Vec::with_capacity(2 * libraries.len()), |maps| maps.0);
        maps.clear();
        maps.extend(libraries.iter().map(|file| address_map(file, file.path.as_os_str())));
        self.record.0 = PAPI_shlib_info_t { map: maps.as_mut_ptr(), count: int(maps.len()) };
        self.maps.push(ForC(maps));
        self.libraries = libraries;
    }
}

fn address_map(file: &LoadedFile, name: &OsStr) -> PAPI_address_map_t {
    PAPI_address_map_t {
        name: c_bytes(name.as_bytes()),
        text_start: file.text.start as vptr_t,
        text_end: file.text.end as vptr_t,
        data_start: file.data.start as vptr_t,
        data_end: file.data.end as vptr_t,
        bss_start: file.bss.start as vptr_t,
        bss_end: file.bss.end as vptr_t,
    }
}

/// Tells how much memory the process uses now. It needs no initialisation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PAPI_get_dmem_info(info: *mut PAPI_dmem_info_t) -> c_int {
    guard::call(|| {
        // SAFETY: the caller's contract.
        let info = unsafe { guard::variable(info) }?;
        let memory = machine::memory()?;
        *info = PAPI_dmem_info_t {
            peak: memory.peak_size as c_longlong,
            size: memory.size as c_longlong,
            resident: memory.resident as c_longlong,
            high_water_mark: memory.peak_resident as c_longlong,
            shared: memory.shared as c_longlong,
            text: memory.text as c_longlong,
            library: memory.libraries as c_longlong,
            heap: memory.data as c_longlong,
            locked: memory.locked as c_longlong,
            stack: memory.stack as c_longlong,
            pagesize: memory.page_size as c_longlong,
            pte: memory.page_tables as c_longlong,
        };
        Ok(())
    })
}
