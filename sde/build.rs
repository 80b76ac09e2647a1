//! Sets the shared library's link options.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The fork handlers outlive dlclose, and the static unwinder spares loading libgcc_s.
    for option in
        ["-soname,libsde.so.1", "-z,nodelete", "--whole-archive,-lgcc_eh,--no-whole-archive"]
    {
        println!("cargo::rustc-link-arg-cdylib=-Wl,{option}");
    }
}
