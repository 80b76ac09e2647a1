//! Loading another libpapi into a process in which we have all its functions' names.
//!
//! PAPI calls its own public functions through the symbol table, so the loader binds those calls to
//! us. A namespace of its own would cure that, but would also give it a second copy of the GPU
//! runtime, which sees none of the program's work. `RTLD_DEEPBIND` would, but it bypasses the
//! program's `malloc`, and sanitizers forbid it. So it is loaded plainly, and then just those calls
//! are bound again.

use std::fs::File;
use std::path::Path;

use libloading::os::unix::Library;
use object::elf::PT_GNU_RELRO;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{NativeEndian, Object, ObjectSymbol, ObjectSymbolTable, ReadCache, RelocationTarget};

use crate::sys::{checked, loader};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const LANDMARK: &str = "PAPI_library_init";

/// What has to be changed in the library. Addresses count from where it is loaded.
struct Bindings {
    landmark: usize,
    /// The places that hold the address of one of its own functions, each with that function.
    slots: Vec<(usize, usize)>,
    /// What the loader makes read-only once it has filled the slots.
    protected: std::ops::Range<usize>,
}

fn bindings(path: &Path) -> Outcome<Bindings> {
    let content = ReadCache::new(File::open(path)?);
    let file =
        ElfFile64::<NativeEndian, _>::parse(&content).map_err(|_| "it is no shared library")?;
    let symbols = file.dynamic_symbol_table().ok_or("it is no shared library")?;
    let defined =
        |name| symbols.symbols().find(|one| one.is_definition() && one.name() == Ok(name));
    let landmark = defined(LANDMARK).filter(|_| defined("papirus_last_error").is_none());
    let landmark =
        landmark.ok_or("it is Papirus's own libpapi, or none at all")?.address() as usize;
    let mut slots = Vec::new();
    for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let RelocationTarget::Symbol(index) = relocation.target() else { continue };
        let symbol = symbols.symbol_by_index(index).map_err(|error| error.to_string())?;
        let is_shared_with_us = |name: &str| name.to_ascii_lowercase().starts_with("papi");
        if symbol.is_definition()
            && symbol.kind() == object::SymbolKind::Text
            && symbol.name().is_ok_and(is_shared_with_us)
        {
            slots.push((place as usize, symbol.address() as usize));
        }
    }
    let headers = file.elf_program_headers().iter();
    let mut protected =
        headers.filter(|header| header.p_type(NativeEndian) == PT_GNU_RELRO).map(|one| {
            let (start, page) = (one.p_vaddr(NativeEndian), crate::sys::page_size() as u64);
            let whole_pages = |address| (address / page * page) as usize;
            whole_pages(start)..whole_pages(start + one.p_memsz(NativeEndian))
        });
    Ok(Bindings { landmark, slots, protected: protected.next().unwrap_or_default() })
}

/// A later `dlopen` of a soname gets the first library that has it, which must be our stand-in.
fn keep_its_soname_ours(theirs: &Path) {
    let (Some(ours), Some(name)) = (loader::own_library(), theirs.file_name()) else { return };
    if !ours.path.file_name().is_some_and(|own| own.as_encoded_bytes().starts_with(b"libpapi.so")) {
        return;
    }
    // The file's name is its soname with more numbers after it.
    let mut stand_in = ours.path.with_file_name(name);
    while !stand_in.exists() && stand_in.extension().is_some() {
        stand_in.set_extension("");
    }
    if stand_in.canonicalize().is_ok_and(|stand_in| stand_in != theirs) {
        // SAFETY: it is our own library, or an empty one that names it.
        std::mem::forget(unsafe { Library::new(&stand_in) });
    }
}

/// Loads the library at this canonical path for good.
pub fn load(path: &Path) -> Outcome<&'static Library> {
    let Bindings { landmark, slots, protected } = bindings(path)?;
    keep_its_soname_ours(path);
    // SAFETY: the user has named it as a libpapi, and it has that library's functions.
    let library = unsafe { Library::open(Some(path), libc::RTLD_NOW | libc::RTLD_LOCAL) };
    let library = &*Box::leak(Box::new(library?));
    // SAFETY: a look-up through the handle finds the library's own function, which tells where the
    // library lies. The slots are its own, and nothing calls through them before this returns.
    unsafe {
        let base = library.get::<*mut u8>(LANDMARK.as_bytes())?.sub(landmark);
        let protect = |rights| {
            checked(libc::mprotect(base.add(protected.start).cast(), protected.len(), rights))
        };
        protect(libc::PROT_READ | libc::PROT_WRITE)?;
        for (slot, function) in slots {
            base.add(slot).cast::<*mut u8>().write_unaligned(base.add(function));
        }
        protect(libc::PROT_READ)?;
    }
    Ok(library)
}
