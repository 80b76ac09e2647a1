//! The module has all of libpapi in it, and stands for that library in its process.

fn main() {
    // An extension that is loaded later and needs libpapi then shares our regions.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpapi.so.7.2");
    // Our calls of our own functions must not reach a PAPI that the process has preloaded.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic");
}
