//! Where the libraries are: ours beside this program, and those that the loader gives another.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use object::{Object, ObjectSection, ObjectSymbol, ReadCache};

/// Takes the calls of LIKWID's markers.
pub const MARKERS: &str = "libpapirus-likwid.so";

/// The library itself, then what `make install` puts beside it for PAPI's other sonames. The last
/// has the soname `libpapi.so`, which is what programs give to `dlopen`.
const LIBRARIES: [&str; 8] = [
    "libpapi.so.7.2",
    "libpapi.so.5",
    "libpapi.so.5.7",
    "libpapi.so.6.0",
    "libpapi.so.7.0",
    "libpapi.so.7.1",
    "libpapi.so.7.3",
    "papirus/libpapi.so",
];

pub fn libraries(dir: &Path) -> [PathBuf; 8] {
    LIBRARIES.map(|name| dir.join(name))
}

/// No release of PAPI has all of our files.
pub fn is_ours(dir: &Path) -> bool {
    libraries(dir).iter().all(|library| library.exists())
}

pub fn library_dir(named: Option<PathBuf>) -> Result<PathBuf> {
    let places = match named {
        Some(dir) => vec![dir],
        None => {
            let program =
                env::current_exe().context("cannot find this program; give --library-dir")?;
            let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
            let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
            // The last is where the Python package puts them.
            ["lib", "lib64", &multiarch, "libexec/papirus"].map(|lib| prefix.join(lib)).into()
        }
    };
    match places.iter().find(|dir| is_ours(dir)) {
        Some(dir) => Ok(dir.canonicalize()?),
        None => bail!(
            "Papirus's libpapi is not in {}. `make install` installs it, which `cargo install` \
             does not; if it is elsewhere, give --library-dir",
            places[0].display()
        ),
    }
}

/// The libraries that a program or library would be loaded with if Papirus were not there, after
/// `preload`. Our own loader lists them, so nothing of the file runs. A script has none.
pub fn dependencies(file: &Path, preload: &str) -> Vec<PathBuf> {
    let list = || {
        // Older loaders crash on a static program.
        let content = ReadCache::new(File::open(file).ok()?);
        object::File::parse(&content).ok()?.dynamic_symbols().next()?;
        let content = ReadCache::new(File::open("/proc/self/exe").ok()?);
        let own = object::File::parse(&content).ok()?;
        let loader = own.section_by_name(".interp")?.data().ok()?.strip_suffix(b"\0")?;
        let mut command = Command::new(OsStr::from_bytes(loader));
        command.arg(file.canonicalize().ok()?).env("LD_PRELOAD", preload);
        if let Some(path) = env::var_os("LD_LIBRARY_PATH") {
            let others = env::split_paths(&path).filter(|dir| !is_ours(dir));
            command.env("LD_LIBRARY_PATH", env::join_paths(others).ok()?);
        }
        // Unlike --list, this goes on past a library that is missing.
        command.env("LD_TRACE_LOADED_OBJECTS", "1").env_remove("LD_DEBUG").output().ok()
    };
    let listing = list().map(|output| output.stdout).unwrap_or_default();
    // Each line is "NAME => PATH (ADDRESS)", or lacks the name if that is the path.
    let path = |line: &str| {
        let (names, _) = line.rsplit_once(" (0x")?;
        Some(PathBuf::from(names.rsplit(" => ").next()?.trim())).filter(|path| path.is_file())
    };
    String::from_utf8_lossy(&listing).lines().filter_map(path).collect()
}

/// Whether a program or library has its own function of this name.
pub fn defines(file: &Path, function: &str) -> bool {
    let Ok(content) = File::open(file).map(ReadCache::new) else { return false };
    object::File::parse(&content).is_ok_and(|file| {
        let mut symbols = file.dynamic_symbols().chain(file.symbols());
        symbols.any(|symbol| symbol.is_definition() && symbol.name() == Ok(function))
    })
}
