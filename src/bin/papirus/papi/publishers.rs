//! `papi_native_avail -sde`: has libraries publish their software-defined events without running them.

use std::ffi::c_void;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use libloading::os::unix::Library;

use crate::installed;

/// The members of `papi_sde_fptr_struct_t`, in order.
const CALLS: [&str; 17] = [
    "init",
    "shutdown",
    "register_counter",
    "register_counter_cb",
    "unregister_counter",
    "describe_counter",
    "add_counter_to_group",
    "create_counter",
    "inc_counter",
    "create_recorder",
    "create_counting_set",
    "counting_set_insert",
    "counting_set_remove",
    "record",
    "reset_recorder",
    "reset_counter",
    "get_counter_handle",
];

type Hook = unsafe extern "C" fn(calls: *mut *mut c_void) -> *mut c_void;

const HOOK: &str = "papi_sde_hook_list_events";

/// Loads a library for good, so that the variables that it has published stay.
fn load(path: &Path, scope: i32) -> Result<&'static Library> {
    // SAFETY: the user has asked for this library's code to be run.
    let library = unsafe { Library::open(Some(path), libc::RTLD_LAZY | scope) };
    Ok(Box::leak(Box::new(library?)))
}

/// Calls the hook of `file`, and of each library that it needs.
pub fn publish(file: &Path) -> Result<()> {
    let file = file.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
    let mut files = installed::dependencies(&file, "");
    let is_libsde = |path: &&std::path::PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libsde.so"))
    };
    let libsde = match files.iter().find(is_libsde) {
        Some(its_own) => its_own.clone(),
        None => installed::library_dir(None)?.join("libsde.so.1"),
    };
    let libsde = load(&libsde, libc::RTLD_GLOBAL)?;
    files.push(file.clone());

    let (mut hooks, mut failure) = (Vec::<Hook>::new(), None);
    for path in files.iter().filter(|path| installed::defines(path, HOOK)) {
        match load(path, libc::RTLD_LOCAL) {
            // SAFETY: sde_lib.h gives the hook this type.
            Ok(library) => hooks.push(*unsafe { library.get(HOOK.as_bytes()) }?),
            // A program cannot be loaded, but its libraries can.
            Err(error) => failure = Some(format!(" that can be loaded ({error})")),
        }
    }
    let failure = failure.unwrap_or_default();
    ensure!(!hooks.is_empty(), "neither {file:?} nor its libraries have a {HOOK}{failure}");
    // SAFETY: only the functions' addresses are taken, and each hook gets them as sde_lib.h says.
    unsafe {
        let address = |call| Ok(*libsde.get::<*mut c_void>(format!("papi_sde_{call}").as_bytes())?);
        let mut calls = CALLS.iter().map(address).collect::<Result<Vec<_>>>()?;
        hooks.iter().for_each(|hook| _ = hook(calls.as_mut_ptr()));
    }
    Ok(())
}
