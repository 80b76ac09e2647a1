//! Prints the slots and the retiring slots of three runs of one set, through the Rust API. The work
//! comes from c/driver/mixes_library.c, which must be preloaded.

use std::ffi::{c_char, c_void};

use papirus::EventSet;

unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn(i32, i64)>;
}

fn main() -> papirus::Result<()> {
    // SAFETY: the name is a C string, and the function has this signature.
    let run = unsafe { dlsym(std::ptr::null_mut(), c"run_switched_mix".as_ptr()) }.unwrap();
    let mut set = EventSet::of(&["perf::slots", "perf::topdown-retiring"])?;
    for (stalled_ms, retiring_ms) in [(2000, 0), (0, 1), (2000, 2000)] {
        let mut values = [0; 2];
        set.start()?;
        run(0, stalled_ms * 1_000_000);
        run(1, retiring_ms * 1_000_000);
        set.stop()?;
        set.read(&mut values)?;
        println!("{} {}", values[0], values[1]);
    }
    Ok(())
}
