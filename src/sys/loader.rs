//! What the dynamic loader has mapped.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Where a program or shared library lies in memory. A part that it lacks is `0..0`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadedFile {
    /// The file.
    pub path: PathBuf,
    /// Its code.
    pub text: Range<usize>,
    /// Its initialised variables.
    pub data: Range<usize>,
    /// Its zeroed variables.
    pub bss: Range<usize>,
}

/// The program, whose path is empty, and then its libraries as the loader names them.
pub fn loaded_files() -> Vec<LoadedFile> {
    let mut files = Vec::new();
    // SAFETY: `visit` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut files).cast()) };
    files
}

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, files: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid description, and the pointer that `loaded_files` gave it.
    let (base, name, segments, files) = unsafe {
        let info = &*info;
        let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        let name = CStr::from_ptr(info.dlpi_name);
        (info.dlpi_addr, name, segments, &mut *files.cast::<Vec<LoadedFile>>())
    };
    let path = OsStr::from_bytes(name.to_bytes()).into();
    let mut file = LoadedFile { path, ..LoadedFile::default() };
    for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD) {
        let start = base.wrapping_add(segment.p_vaddr) as usize;
        let (stored, end) = (start + segment.p_filesz as usize, start + segment.p_memsz as usize);
        if segment.p_flags & libc::PF_X != 0 {
            file.text = if file.text.is_empty() { start } else { file.text.start }..end;
        } else if segment.p_flags & libc::PF_W != 0 {
            file.data = if file.data.is_empty() { start } else { file.data.start }..stored;
            file.bss = if stored < end { stored..end } else { 0..0 };
        }
    }
    files.push(file);
    0
}

/// The size of a page, in bytes.
pub fn page_size() -> u64 {
    // SAFETY: getauxval takes no pointers.
    unsafe { libc::getauxval(libc::AT_PAGESZ) }
}
