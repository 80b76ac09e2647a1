//! What the dynamic loader has mapped.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use smallvec::SmallVec;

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
    for_each_file(&mut |name, segments| {
        let path = OsStr::from_bytes(name.to_bytes()).into();
        let mut file = LoadedFile { path, ..LoadedFile::default() };
        for &Segment { start, stored, end, flags } in segments {
            if flags & libc::PF_X != 0 {
                file.text = if file.text.is_empty() { start } else { file.text.start }..end;
            } else if flags & libc::PF_W != 0 {
                file.data = if file.data.is_empty() { start } else { file.data.start }..stored;
                file.bss = if stored < end { stored..end } else { 0..0 };
            }
        }
        files.push(file);
    });
    files
}

fn library_holding(code: usize) -> Option<LoadedFile> {
    loaded_files().into_iter().skip(1).find(|library| library.text.contains(&code))
}

/// The shared library that holds this code; `None` if the program itself does.
pub fn own_library() -> Option<LoadedFile> {
    library_holding(own_library as fn() -> _ as usize)
}

/// The stored part of the segment that holds `address`, if that can be read.
pub fn readable_segment(address: usize) -> Option<Range<usize>> {
    let mut found = None;
    for_each_file(&mut |_, segments| {
        let readable = segments.iter().filter(|one| one.flags & libc::PF_R != 0);
        let mut ranges = readable.map(|one| one.start..one.stored);
        found = ranges.find(|range| range.contains(&address)).or(found.take());
    });
    found
}

/// Makes `dlclose` leave the shared library that has code at this address in memory.
pub fn keep_loaded(code: usize) {
    if let Some(Ok(path)) =
        library_holding(code).map(|file| CString::new(file.path.as_os_str().as_bytes()))
    {
        // SAFETY: the path ends with a NUL, and names a library that is loaded already.
        unsafe {
            libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE)
        };
    }
}

/// Whether a program or library with code on this thread's stack has all of `texts` among its
/// constants. The copies that `texts` point to do not count, since we may be linked into that file.
pub fn a_caller_has(texts: &[&[u8]]) -> bool {
    let mut frames = [std::ptr::null_mut(); 24];
    // SAFETY: the length is the array's.
    let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
    let frames = &frames[..depth as usize];
    let mut found = false;
    for_each_file(&mut |_, segments| {
        let is_calling =
            |one: &Segment| frames.iter().any(|frame| (one.start..one.end).contains(&frame.addr()));
        let has = |text: &&[u8]| segments.iter().any(|segment| segment.has_constant(text));
        found = found || segments.iter().any(is_calling) && texts.iter().all(has);
    });
    found
}

/// A mapped part of a file. From `stored` to `end` it is zeroed.
struct Segment {
    start: usize,
    stored: usize,
    end: usize,
    flags: u32,
}

impl Segment {
    fn has_constant(&self, text: &[u8]) -> bool {
        let find_from = |from: usize| {
            let rest = std::ptr::with_exposed_provenance(from);
            // SAFETY: the segment is readable, and stays mapped while `for_each_file` runs.
            unsafe { libc::memmem(rest, self.stored - from, text.as_ptr().cast(), text.len()) }
                .addr()
        };
        self.flags & (libc::PF_R | libc::PF_W) == libc::PF_R
            && match find_from(self.start) {
                own if own == text.as_ptr().addr() => find_from(own + 1) != 0,
                place => place != 0,
            }
    }
}

type Visitor<'a> = &'a mut dyn FnMut(&CStr, &[Segment]);

fn for_each_file(mut visitor: Visitor) {
    // SAFETY: `visit` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut visitor).cast()) };
}

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid description, and the pointer that `for_each_file` gave it.
    let (base, name, headers, visitor) = unsafe {
        let info = &*info;
        let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        (info.dlpi_addr, CStr::from_ptr(info.dlpi_name), headers, &mut *visitor.cast::<Visitor>())
    };
    let segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
        let start = base.wrapping_add(header.p_vaddr) as usize;
        let (stored, end) = (start + header.p_filesz as usize, start + header.p_memsz as usize);
        Segment { start, stored, end, flags: header.p_flags }
    });
    visitor(name, &segments.collect::<SmallVec<[_; 8]>>());
    0
}
