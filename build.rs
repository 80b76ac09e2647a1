fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpapi.so.7.2");
    // Signal, fork and thread-exit handlers outlive dlclose.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
