//! Compiling a C, C++ or Fortran program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;

use crate::{Papi, Run, root, scratch};

/// A program to compile, with every warning an error.
#[must_use]
pub struct Build {
    sources: Vec<PathBuf>,
    flags: Vec<OsString>,
    papi: Papi,
    library: Option<&'static str>,
}

impl Build {
    /// Starts from a source file, absolute or relative to capi-tests. Its ending picks the compiler.
    pub fn new(source: impl AsRef<Path>) -> Self {
        let library = Some("libpapi.so");
        Self { sources: vec![], flags: vec![], papi: Papi::Ours, library }.source(source)
    }

    /// Adds a source file.
    pub fn source(mut self, source: impl AsRef<Path>) -> Self {
        self.sources.push(root().join("capi-tests").join(source));
        self
    }

    /// Adds a flag, after the sources and libpapi.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Uses another PAPI's headers and library. Only ours define the macro `PAPIRUS`.
    pub fn against(mut self, papi: Papi) -> Self {
        self.papi = papi;
        self
    }

    /// Links libpapi.a.
    pub fn statically(mut self) -> Self {
        self.library = Some("libpapi.a");
        self
    }

    /// Links no libpapi, as for a program that calls `dlopen`.
    pub fn unlinked(mut self) -> Self {
        self.library = None;
        self
    }

    /// Compiles and links, or panics with the compiler's words.
    #[track_caller]
    pub fn compile(self) -> Program {
        let dir = scratch();
        let path = dir.path().join(self.sources[0].file_stem().unwrap());
        let mut compiler = Command::new(match self.sources[0].extension().unwrap().to_str() {
            Some("c") => "cc",
            Some("cpp") => "c++",
            _ => "gfortran",
        });
        compiler.current_dir(&dir).args(["-O1", "-Wall", "-Wextra", "-Werror", "-pthread"]);
        for include in [
            self.papi.prefix().join("include"),
            root().join("capi-tests/c"),
            root().join("capi-tests/model"),
        ] {
            if include.exists() {
                compiler.arg("-I").arg(include);
            }
        }
        compiler.args(&self.sources).arg("-o").arg(&path);
        if let Some(library) = self.library {
            compiler.arg("-Wl,--no-as-needed").arg(self.papi.lib().join(library));
            compiler.arg(format!("-Wl,-rpath-link,{}", self.papi.lib().display()));
        }
        compiler.args(&self.flags).args(["-Wl,--as-needed", "-lm", "-ldl"]);
        let output = compiler.output().unwrap();
        assert!(
            output.status.success(),
            "{compiler:?}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let papi = (self.library == Some("libpapi.so")).then_some(self.papi);
        Program { dir: Arc::new(dir), path, papi }
    }
}

/// A compiled program, which can be run many times.
pub struct Program {
    dir: Arc<TempDir>,
    path: PathBuf,
    papi: Option<Papi>,
}

impl Program {
    /// The executable.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Prepares a run on the library that it was linked with.
    pub fn run(&self) -> Run {
        let run = Run::new(&self.path).keeping(self.dir.clone());
        match self.papi {
            Some(papi) => run.on(papi),
            None => run,
        }
    }
}
