//! Checks and encodes the CPU tables under `data/`, and sets the shared library's link options.

// The library's own modules, of which the build script uses only a part.
#[allow(dead_code, unused_imports)]
#[path = "src/formula/mod.rs"]
mod formula;
#[path = "build/mod.rs"]
mod tables;

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=data");
    // Cargo also passes these to the shared libraries that depend on this crate. One that has PAPI's
    // calls in it, as the Python module does, thereby answers for libpapi in its process.
    if env::var_os("CARGO_FEATURE_CAPI").is_some() {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpapi.so.7.2");
    }
    // Signal, fork and thread-exit handlers outlive dlclose.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // Loading libgcc_s for its unwinder would be a tenth of a small program's start.
    for kind in ["cdylib", "bins"] {
        println!("cargo::rustc-link-arg-{kind}=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    }

    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    match tables::encode(Path::new("data")) {
        Ok(files) => files.iter().try_for_each(|(name, bytes)| fs::write(out.join(name), bytes))?,
        Err(faults) => faults.lines().for_each(|line| println!("cargo::error={line}")),
    }
    Ok(())
}
