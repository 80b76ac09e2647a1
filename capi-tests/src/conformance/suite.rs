//! Building the tests with the package's own makefiles, in a tree of links to its files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use tempfile::TempDir;

use crate::{Papi, scratch};

const EXAMPLES: &str = "/usr/share/doc/papi-examples/examples";

/// Each directory of tests, the prefix that their names get, and the make variable that lists them.
const DIRECTORIES: [(&str, &str, &str); 6] = [
    ("ctests", "c", "ALL"),
    ("ftests", "f", "ALL"),
    ("validation_tests", "validation", "ALL"),
    ("components/perf_event/tests", "perf", "TESTS"),
    ("components/perf_event_uncore/tests", "uncore", "TESTS"),
    ("components/sysdetect/tests", "sysdetect", "TESTS"),
];

/// The programs that a test starts, by a word in its name.
const STARTED: [(&str, &str); 4] = [
    ("c/attach", "attach_target"),
    ("c/exec_overflow", "child_overflow"),
    ("c/system_child_overflow", "child_overflow"),
    ("c/system_overflow", "burn"),
];

/// What to build with.
pub struct Toolchain {
    /// What the names of gcc, gfortran and ar begin with, such as `aarch64-linux-gnu-`.
    pub cross: String,
    /// The directory that holds include/papi.h.
    pub prefix: PathBuf,
    /// The directory that holds libpapi.so and what it needs.
    pub lib: PathBuf,
}

impl From<Papi> for Toolchain {
    fn from(papi: Papi) -> Self {
        Self { cross: String::new(), prefix: papi.prefix(), lib: papi.lib() }
    }
}

/// The tests, each built when first asked for. They are removed with this value.
pub struct Suite {
    toolchain: Toolchain,
    tree: TempDir,
    /// Tests share object files.
    building: Mutex<()>,
}

impl Suite {
    /// Builds what all tests need. Those in Fortran need a gfortran for the target.
    pub fn new(toolchain: impl Into<Toolchain>) -> Self {
        assert!(Path::new(EXAMPLES).exists(), "no {EXAMPLES}: run .ci/install-packages");
        let suite = Self { toolchain: toolchain.into(), tree: scratch(), building: Mutex::new(()) };
        let mut link = Command::new("cp");
        run(link.arg("-rs").arg(format!("{EXAMPLES}/.")).arg(suite.tree.path())).unwrap();
        // The package has this file under another name than its makefiles include.
        let rules = suite.tree.path().join("components/Makefile_comp_tests");
        std::os::unix::fs::symlink(&rules, rules.with_extension("target")).unwrap();

        let mut archive = Command::new(format!("{}ar", suite.toolchain.cross));
        archive.current_dir(&suite.tree).args(["rcs", "testlib/libtestlib.a"]);
        for (directory, objects) in [
            ("testlib", ["test_utils.o", "do_loops.o", "clockcore.o"].as_slice()),
            ("validation_tests", &["busy_work.o", "flops_testcode.o", "instructions_testcode.o"]),
        ] {
            run(suite.make(directory).args(objects)).unwrap_or_else(|error| panic!("{error}"));
            archive.args(objects.iter().map(|object| format!("{directory}/{object}")));
        }
        if run(suite.make("ftests").args(["VPATH=../testlib", "ftests_util.o"])).is_ok() {
            archive.arg("ftests/ftests_util.o");
        }
        run(&mut archive).unwrap();
        suite
    }

    /// The names, such as `c/zero` and `f/zero`, of the tests that PAPI's own script runs.
    pub fn tests(&self) -> BTreeSet<String> {
        let excluded = std::fs::read_to_string(self.tree.path().join("run_tests_exclude.txt"));
        let excluded = excluded.unwrap();
        let mut tests = BTreeSet::new();
        for (directory, prefix, variable) in DIRECTORIES {
            let rule = format!("--eval=list: ; @echo $({variable})");
            let names = run(self.make(directory).args([&rule, "list"])).unwrap();
            let is_run =
                |name: &&str| !excluded.lines().any(|l| l == format!("{directory}/{name}"));
            let names = names.split_whitespace().filter(is_run);
            tests.extend(names.map(|name| format!("{prefix}/{name}")));
        }
        tests
    }

    /// A test's executable, or the compiler's words. Run it in its own directory, with that
    /// directory on `PATH`: some tests start other programs from there.
    pub fn build(&self, test: &str) -> Result<PathBuf, String> {
        let (prefix, name) = test.split_once('/').expect("a name such as c/zero");
        let (directory, ..) = DIRECTORIES.iter().find(|one| one.1 == prefix).expect("known prefix");
        let started = STARTED.iter().filter(|one| test.starts_with(one.0)).map(|one| one.1);
        let _building = self.building.lock().unwrap();
        run(self.make(directory).arg(name).args(started))?;
        Ok(self.tree.path().join(directory).join(name))
    }

    fn make(&self, directory: &str) -> Command {
        let Toolchain { cross, prefix, lib } = &self.toolchain;
        let (tree, lib) = (self.tree.path().display(), lib.display());
        let mut make = Command::new("make");
        make.env_remove("MAKEFLAGS").arg("-sC").arg(self.tree.path().join(directory)).args([
            format!("CC={cross}gcc"),
            format!("F77={cross}gfortran -fallow-argument-mismatch"),
            format!(
                "INCLUDE=-I. -I{}/include -I{tree}/testlib -I{tree}/validation_tests",
                prefix.display()
            ),
            format!("datadir={tree}"),
            format!("testlibdir={tree}/testlib"),
            format!("PAPILIB={lib}/libpapi.so"),
            // Some rules name an object again that our archive has to hold for others.
            format!("LDFLAGS=-Wl,-z,muldefs -Wl,-rpath-link,{lib} -lm -ldl"),
        ]);
        // For make's built-in rules.
        make.args(["FC=$(F77)", "CPPFLAGS=$(INCLUDE)"]);
        make
    }
}

fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(format!("{command:?}\n{}", String::from_utf8_lossy(&output.stderr))),
    }
}
