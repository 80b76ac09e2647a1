//! `papirus exec`: runs a program that was linked with PAPI on our library.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Result, bail, ensure};
use papirus::events::{FORWARD_VARIABLE, named_library};
use serde::Serialize;

use crate::installed::{self, MARKERS, libraries, library_dir};
use crate::output::{Cell, OutputArgs, Owner, Page, Render, Table};
use crate::subject::CannotRun;
use crate::values;

/// Run a program that was linked with PAPI or LIKWID's markers on this library, whatever its RPATH
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus exec -- ./solver input.dat            the program, with Papirus for its libpapi
  mpirun -n 64 papirus exec -- ./solver         every rank of a job
  papirus exec                                  print the variables that do it, for a job script")]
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
    variable: String,
    value: String,
}

#[derive(Serialize)]
struct Settings {
    #[serde(flatten)]
    preload: Setting,
    others: Vec<Setting>,
}

impl Settings {
    fn all(&self) -> impl Iterator<Item = &Setting> {
        [&self.preload].into_iter().chain(&self.others)
    }
}

impl Render for Settings {
    fn text(&self, page: &mut Page) {
        for Setting { variable, value } in self.all() {
            page.line([Cell::text(format!("export {variable}={}", values::quoted(value)))]);
        }
    }

    fn csv(&self) -> Table {
        Table::of_records("variable value", self.all().map(|one| [&one.variable, &one.value]))
    }
}

pub const PRELOAD: &str = "LD_PRELOAD";

pub fn run(args: Args) -> Result<ExitCode> {
    let dir = library_dir(args.library_dir)?;
    let path = args.command.first().and_then(|program| find(program));
    let mut ours = vec![(OsString::from(PRELOAD), preload_from(&dir)?)];
    ours.extend(displaced_papi(path.as_deref()).map(|papi| (FORWARD_VARIABLE.into(), papi.into())));
    ours.extend(crate::caliper::setting(&dir));
    let Some(program) = args.command.first() else {
        let setting = |(variable, value): &(OsString, OsString)| Setting {
            variable: variable.to_string_lossy().into(),
            value: value.to_string_lossy().into(),
        };
        let settings = Settings {
            preload: setting(&ours[0]),
            others: ours[1..].iter().map(setting).collect(),
        };
        args.output.open("exec", Owner::Job)?.print(&settings)?;
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(obstacle) = path.as_deref().and_then(obstacle) {
        bail!("{program:?} would run without Papirus: {obstacle}");
    }
    ours.iter().for_each(|(name, value)| crate::process::set_variable(name, value));
    Err(CannotRun(program.clone(), crate::process::command(&args.command)?.exec()).into())
}

/// The PAPI that the program would have run on, which then supplies the components that we lack. One
/// that the user names comes first, and the system's is taken only if the installation names none.
fn displaced_papi(program: Option<&Path>) -> Option<PathBuf> {
    let among = |libraries: Vec<PathBuf>| {
        let is_papi =
            |path: &PathBuf| is_libpapi(path) && !path.parent().is_some_and(installed::is_ours);
        libraries.into_iter().find(is_papi)
    };
    if env::var_os(FORWARD_VARIABLE).is_some_and(|value| !value.is_empty()) {
        return None;
    }
    program.and_then(|program| among(installed::dependencies(program, ""))).or_else(|| {
        let any_program = env::current_exe().ok().filter(|_| named_library().is_none())?;
        among(installed::dependencies(&any_program, "libpapi.so"))
    })
}

fn is_libpapi(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libpapi.so"))
}

/// The value of [`PRELOAD`] that gives a program the libraries in `dir`. What the user preloads keeps
/// its place, as sanitizers and tools that wrap PAPI must come first.
pub fn preload_from(dir: &Path) -> Result<OsString> {
    let earlier = env::var_os(PRELOAD).unwrap_or_default();
    let is_separator = |byte: &u8| b" :".contains(byte);
    ensure!(
        !dir.as_os_str().as_bytes().iter().any(is_separator),
        "LD_PRELOAD cannot name {dir:?}, which has a space or a colon; install Papirus elsewhere"
    );
    let earlier =
        earlier.as_bytes().split(is_separator).map(|name| Path::new(OsStr::from_bytes(name)));
    let is_other =
        |path: &&Path| path.file_name().is_some() && !is_libpapi(path) && !path.ends_with(MARKERS);
    let ours = libraries(dir).into_iter().chain([dir.join(MARKERS)]);
    Ok(env::join_paths(earlier.filter(is_other).map(Path::to_path_buf).chain(ours))?)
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
    if installed::defines(program, "likwid_markerStartRegion") {
        return Some("it has LIKWID linked into it statically. Link it again, with liblikwid.so");
    }
    installed::defines(program, "PAPI_library_init")
        .then_some("it has a PAPI linked into it statically. Link it again, with Papirus's libpapi")
}
