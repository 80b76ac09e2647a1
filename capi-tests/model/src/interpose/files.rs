//! The calls that open, list and examine files, for the paths that `sysfs` covers. A file is a
//! memfd with the text in it; a directory is a real one whose entries are replaced.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use libc::{AT_FDCWD, DIR, FILE, dirent64};

use crate::kernel::Errno;
use crate::model::model;
use crate::real::{self, next};
use crate::sysfs::{self, Node};

type Path = *const c_char;

struct Listing {
    path: String,
    entries: Vec<dirent64>,
    next: usize,
}

/// The open directories of the model, by descriptor.
static LISTINGS: [AtomicPtr<Listing>; 1 << 16] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; 1 << 16];

/// # Safety
/// No other thread uses or closes the directory meanwhile.
unsafe fn listing(fd: c_int) -> Option<&'static mut Listing> {
    // SAFETY: an entry is null, or a box that lives until `closedir`.
    unsafe { LISTINGS.get(fd as usize)?.load(Ordering::Acquire).as_mut() }
}

/// # Safety
/// The path is null or a C string.
unsafe fn find(directory: c_int, path: Path) -> Option<(String, Node)> {
    // SAFETY: as the caller promises; the program owns the directory.
    let (path, base) = unsafe { (CStr::from_ptr(path.as_ref()?), listing(directory)) };
    let path = match base.filter(|_| !path.to_bytes().starts_with(b"/")) {
        Some(base) => format!("{}/{}", base.path, path.to_str().ok()?),
        None if sysfs::may_cover(path.to_bytes()) => path.to_str().ok()?.to_owned(),
        None => return None,
    };
    sysfs::find(model()?, &path).map(|node| (path, node))
}

/// A real path that is the same kind of thing.
fn look_alike(node: &Node) -> Path {
    match node {
        Node::File(_) => c"/proc/version".as_ptr(),
        Node::Directory(_) => c"/proc/sys".as_ptr(),
        Node::Missing => c"/proc/self/missing".as_ptr(),
    }
}

fn open_node(node: &Node, flags: c_int) -> Result<usize, Errno> {
    match node {
        Node::File(_) | Node::Directory(_) if flags & libc::O_ACCMODE != libc::O_RDONLY => {
            Err(libc::EACCES)
        }
        Node::File(text) if flags & libc::O_DIRECTORY == 0 => {
            let on_exec = if flags & libc::O_CLOEXEC == 0 { 0 } else { libc::MFD_CLOEXEC };
            let fd = real::call(
                libc::SYS_memfd_create,
                [c"pmu-model".as_ptr() as usize, on_exec as usize],
            )?;
            let written =
                real::call(libc::SYS_pwrite64, [fd, text.as_ptr() as usize, text.len(), 0]);
            written.inspect_err(|_| real::close(fd)).map(|_| fd)
        }
        _ => real::call(
            libc::SYS_open,
            [look_alike(node) as usize, (flags & !libc::O_CREAT) as usize],
        ),
    }
}

macro_rules! openers {
    ($($name:ident($($directory:ident)?)),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($directory: c_int,)? path: Path, flags: c_int, mode: c_int) -> c_int {
            // SAFETY: the arguments are the program's.
            unsafe {
                if let Some((_, node)) = find([$($directory,)? AT_FDCWD][0], path) {
                    return real::for_c(open_node(&node, flags)) as c_int;
                }
                next!($name: fn($(openers!(@type $directory),)? Path, c_int, c_int) -> c_int)($($directory,)? path, flags, mode)
            }
        }
    )*};
    (@type $directory:ident) => { c_int };
}

openers!(open(), open64(), __open_2(), __open64_2(), openat(directory), openat64(directory));

macro_rules! stream_openers {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(path: Path, mode: *const c_char) -> *mut FILE {
            // SAFETY: the arguments are the program's.
            unsafe {
                let Some((_, node)) = find(AT_FDCWD, path) else {
                    return next!($name: fn(Path, *const c_char) -> *mut FILE)(path, mode);
                };
                let access = if *mode as u8 == b'r' { libc::O_RDONLY } else { libc::O_WRONLY };
                match real::for_c(open_node(&node, access | libc::O_CLOEXEC)) {
                    -1 => std::ptr::null_mut(),
                    fd => libc::fdopen(fd as c_int, mode),
                }
            }
        }
    )*};
}

stream_openers!(fopen, fopen64);

/// Calls that examine a path are given its look-alike. Each has the positions of its directory
/// argument, if it has one, and of its path.
macro_rules! examiners {
    ($($name:ident $directory:expr, $path:literal;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize) -> c_int {
            let mut all = [a, b, c, d, e];
            let directory = $directory.map_or(AT_FDCWD, |at: usize| all[at] as c_int);
            // SAFETY: the arguments are the program's, and the C library ignores those too many.
            unsafe {
                if let Some((_, node)) = find(directory, all[$path] as Path) {
                    all[$path] = look_alike(&node) as usize;
                }
                next!($name: fn(usize, usize, usize, usize, usize) -> c_int)(all[0], all[1], all[2], all[3], all[4])
            }
        }
    )*};
}

examiners! {
    stat None, 0; stat64 None, 0; lstat None, 0; lstat64 None, 0; access None, 0;
    __xstat None, 1; __xstat64 None, 1; __lxstat None, 1; __lxstat64 None, 1;
    fstatat Some(0), 1; fstatat64 Some(0), 1; statx Some(0), 1; faccessat Some(0), 1;
}

fn entry(name: &str, is_directory: bool) -> dirent64 {
    let d_type = if is_directory { libc::DT_DIR } else { libc::DT_REG };
    let d_name = std::array::from_fn(|at| name.as_bytes().get(at).copied().unwrap_or(0) as c_char);
    dirent64 { d_ino: 1, d_off: 0, d_reclen: size_of::<dirent64>() as u16, d_type, d_name }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: Path) -> *mut DIR {
    // SAFETY: the path is the program's, and the directory is checked before it is used.
    unsafe {
        let found = find(AT_FDCWD, path);
        let directory = next!(opendir: fn(Path) -> *mut DIR)(
            found.as_ref().map_or(path, |(_, node)| look_alike(node)),
        );
        if let Some((path, Node::Directory(names))) = found.filter(|_| !directory.is_null()) {
            let names = names.iter().map(|(name, &is_directory)| entry(name, is_directory));
            let entries = [entry(".", true), entry("..", true)].into_iter().chain(names).collect();
            let listing = Box::into_raw(Box::new(Listing { path, entries, next: 0 }));
            LISTINGS[libc::dirfd(directory) as usize].store(listing, Ordering::Release);
        }
        directory
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir64(directory: *mut DIR) -> *mut dirent64 {
    // SAFETY: the directory is the program's.
    unsafe {
        let Some(listing) = listing(libc::dirfd(directory)) else {
            return next!(readdir64: fn(*mut DIR) -> *mut dirent64)(directory);
        };
        listing.next += 1;
        listing.entries.get_mut(listing.next - 1).map_or(std::ptr::null_mut(), std::ptr::from_mut)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir(directory: *mut DIR) -> *mut dirent64 {
    // SAFETY: the two functions are the same on x86-64.
    unsafe { readdir64(directory) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn closedir(directory: *mut DIR) -> c_int {
    // SAFETY: the directory is the program's, and `opendir` made the box.
    unsafe {
        let slot =
            directory.as_mut().and_then(|directory| LISTINGS.get(libc::dirfd(directory) as usize));
        if let Some(listing) =
            slot.and_then(|slot| slot.swap(std::ptr::null_mut(), Ordering::AcqRel).as_mut())
        {
            drop(Box::from_raw(listing));
        }
        next!(closedir: fn(*mut DIR) -> c_int)(directory)
    }
}

type Filter = Option<unsafe extern "C" fn(*const dirent64) -> c_int>;
type Order = Option<unsafe extern "C" fn(*const c_void, *const c_void) -> c_int>;
type Entries = *mut *mut dirent64;

#[unsafe(no_mangle)]
unsafe extern "C" fn scandir64(
    path: Path,
    list: *mut Entries,
    filter: Filter,
    order: Order,
) -> c_int {
    // SAFETY: the arguments are the program's, which frees the list and each entry in it.
    unsafe {
        let found = find(AT_FDCWD, path);
        let Some((_, Node::Directory(names))) = found else {
            let path = found.map_or(path, |(_, node)| look_alike(&node));
            return next!(scandir64: fn(Path, *mut Entries, Filter, Order) -> c_int)(
                path, list, filter, order,
            );
        };
        let entries = names.iter().map(|(name, &is_directory)| entry(name, is_directory));
        let kept: Vec<_> =
            entries.filter(|entry| filter.is_none_or(|filter| filter(entry) != 0)).collect();
        *list = libc::calloc(kept.len() + 1, size_of::<usize>()).cast();
        for (at, &entry) in kept.iter().enumerate() {
            *(*list).add(at) = libc::malloc(size_of::<dirent64>()).cast();
            (*(*list).add(at)).write(entry);
        }
        if order.is_some() {
            libc::qsort((*list).cast(), kept.len(), size_of::<usize>(), order);
        }
        kept.len() as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn scandir(
    path: Path,
    list: *mut Entries,
    filter: Filter,
    order: Order,
) -> c_int {
    // SAFETY: the two functions are the same on x86-64.
    unsafe { scandir64(path, list, filter, order) }
}
