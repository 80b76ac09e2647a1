//! From a symbol to the name that its function has in the source.

/// The parts that a compiler splits off a function, such as `solve._omp_fn.0`, `solve.omp_outlined`
/// and `solve.cold`, get their parent's name.
pub fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol.split(".llvm.").next().unwrap_or(symbol))
        && is_rust(symbol)
    {
        return format!("{rust:#}");
    }
    let parent = stem(symbol);
    cpp(parent).or_else(|| fortran(parent)).unwrap_or_else(|| parent.into())
}

pub fn is_rust(symbol: &str) -> bool {
    symbol.starts_with("_R") || symbol.contains("17h")
}

/// A symbol without the compiler's suffixes and its version.
pub fn stem(symbol: &str) -> &str {
    // Before version 17, Clang leaves no trace of the parent in `.omp_outlined.`.
    symbol.split(['.', '@']).next().filter(|name| !name.is_empty()).unwrap_or(symbol)
}

fn cpp(symbol: &str) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    symbol.demangle_with_options(&cpp_demangle::DemangleOptions::new().no_return_type()).ok()
}

/// The main program or a module's procedure, as gfortran, Intel's compilers and Flang spell it.
fn fortran(symbol: &str) -> Option<String> {
    if ["MAIN__", "_QQmain"].contains(&symbol) {
        return Some("main program".into());
    }
    let (module, procedure) = None
        .or_else(|| symbol.strip_prefix("__")?.split_once("_MOD_"))
        .or_else(|| symbol.strip_suffix('_')?.split_once("_mp_"))
        .or_else(|| symbol.strip_prefix("_QM")?.split_once('P'))?;
    Some(format!("{module}::{procedure}"))
}

#[test]
fn symbols_of_each_language() {
    for (symbol, name) in [
        ("f", "f"),
        ("solve._omp_fn.0", "solve"),
        ("solve.constprop.0.cold", "solve"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        (".omp_outlined..3", ".omp_outlined..3"),
        ("_ZN4mesh6refineEid.omp_outlined", "mesh::refine(int, double)"),
        ("__grid_MOD_sweep._omp_fn.1", "grid::sweep"),
        ("MAIN__._omp_fn.0", "main program"),
        ("grid_mp_sweep_", "grid::sweep"),
        ("_QMgridPsweep", "grid::sweep"),
        ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"),
        ("_RNvCs1234_7mycrate4main", "mycrate::main"),
    ] {
        assert_eq!(demangle(symbol), name);
    }
}
