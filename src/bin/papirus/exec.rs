//! `papirus exec`: runs a program that was linked with PAPI on our library.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSymbol, ReadCache};
use serde::Serialize;

use crate::output::{Cell, OutputArgs, Page, Render, Stream, Table};
use crate::saved::Kind;
use crate::subject::CannotRun;
use crate::values;

/// The library itself, then what `make install` puts beside it for PAPI's other sonames.
const VERSIONS: [&str; 7] = ["7.2", "5", "5.7", "6.0", "7.0", "7.1", "7.3"];

/// Run a program that was linked with PAPI on this library, whatever its soname or RPATH
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus exec -- ./solver input.dat            the program, with Papirus for its libpapi
  mpirun -n 64 papirus exec -- ./solver         every rank of a job
  papirus exec                                  print the variable that does it, for a job script")]
pub struct Args {
    /// The directory that holds Papirus's libpapi.so [default: the lib beside this program's bin]
    #[arg(short = 'L', long, value_name = "DIR")]
    library_dir: Option<PathBuf>,
    /// The command to run, with its arguments
    #[arg(trailing_var_arg = true, conflicts_with_all = ["json", "csv", "output"])]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Serialize)]
struct Setting {
    variable: &'static str,
    value: String,
}

impl Kind for Setting {
    const KIND: &'static str = "exec";
}

impl Render for Setting {
    fn text(&self, page: &mut Page) {
        page.line([Cell::text(format!(
            "export {}={}",
            self.variable,
            values::quoted(&self.value)
        ))]);
    }

    fn csv(&self) -> Table {
        let mut table = Table::new(["variable", "value"]);
        table.row([self.variable, &self.value].map(Cell::text));
        table
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    const VARIABLE: &str = "LD_PRELOAD";
    let preload =
        preload(&library_dir(args.library_dir)?, &env::var_os(VARIABLE).unwrap_or_default())?;
    let Some(program) = args.command.first() else {
        let setting = Setting { variable: VARIABLE, value: preload.to_string_lossy().into() };
        args.output
            .open(Stream::Stdout)?
            .print(&setting)
            .or_else(crate::output::unless_closed_pipe)?;
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(obstacle) = find(program).and_then(|path| obstacle(&path)) {
        bail!("{program:?} would run without Papirus: {obstacle}");
    }
    let variables =
        env::vars_os().filter(|(name, _)| name != VARIABLE).chain([(VARIABLE.into(), preload)]);
    let environment: Vec<_> =
        variables.map(|(name, value)| [name, value].join("=".as_ref())).collect();
    Err(CannotRun(program.clone(), crate::process::exec(&args.command, &environment)).into())
}

fn libraries(dir: &Path) -> [PathBuf; 7] {
    VERSIONS.map(|version| dir.join(format!("libpapi.so.{version}")))
}

fn library_dir(named: Option<PathBuf>) -> Result<PathBuf> {
    let places = match named {
        Some(dir) => vec![dir],
        None => {
            let program =
                env::current_exe().context("cannot find this program; give --library-dir")?;
            let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
            let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
            ["lib", "lib64", &multiarch].map(|lib| prefix.join(lib)).into()
        }
    };
    // No release of PAPI has all of these names, so this cannot pick one of its libraries.
    match places.iter().find(|dir| libraries(dir).iter().all(|library| library.exists())) {
        Some(dir) => Ok(dir.canonicalize()?),
        None => bail!(
            "Papirus's libpapi is not in {}. `make install` installs it, which `cargo install` \
             does not; if it is elsewhere, give --library-dir",
            places[0].display()
        ),
    }
}

/// What the user preloads keeps its place, as sanitizers and tools that wrap PAPI must come first.
fn preload(dir: &Path, earlier: &OsStr) -> Result<OsString> {
    let is_separator = |byte: &u8| b" :".contains(byte);
    ensure!(
        !dir.as_os_str().as_bytes().iter().any(is_separator),
        "LD_PRELOAD cannot name {dir:?}, which has a space or a colon; install Papirus elsewhere"
    );
    let earlier =
        earlier.as_bytes().split(is_separator).map(|name| Path::new(OsStr::from_bytes(name)));
    let is_other = |path: &&Path| {
        path.file_name().is_some_and(|name| !name.as_bytes().starts_with(b"libpapi.so"))
    };
    Ok(env::join_paths(earlier.filter(is_other).map(Path::to_path_buf).chain(libraries(dir)))?)
}

fn find(program: &OsStr) -> Option<PathBuf> {
    if program.as_bytes().contains(&b'/') {
        return Some(program.into());
    }
    let can_run = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
    };
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(program)).find(can_run)
}

/// Why preloading would not reach the program's calls, where its file shows that.
fn obstacle(program: &Path) -> Option<&'static str> {
    const SET_USER_ID: u32 = 0o4000;
    let status = program.metadata().ok().filter(fs::Metadata::is_file)?;
    if status.mode() & SET_USER_ID != 0 && status.uid() != fs::metadata("/proc/self").ok()?.uid() {
        return Some(
            "it is set-user-ID, so the loader ignores LD_PRELOAD. Put `papirus exec` after it",
        );
    }
    let content = ReadCache::new(fs::File::open(program).ok()?);
    let file = object::File::parse(&content).ok()?;
    let is_papis = |name: &[u8]| name == b"PAPI_library_init";
    let has_own_papi = file
        .symbols()
        .chain(file.dynamic_symbols())
        .any(|symbol| symbol.is_definition() && symbol.name_bytes().is_ok_and(is_papis));
    has_own_papi
        .then_some("it has a PAPI linked into it statically. Link it again, with Papirus's libpapi")
}
