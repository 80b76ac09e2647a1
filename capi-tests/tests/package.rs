//! Papirus as others get it: the last commit, built outside the checkout. The builds take minutes, and
//! are left to `make test-package`. Only the archive's is optimised: the others show that their files
//! and their flags suffice, which does not depend on the profile.

use std::fs;
use std::path::Path;
use std::process::Command;

use capi_tests::examples::{assert_filled_64_mib, printed};
use capi_tests::{Papi, root, scratch, target_dir, tool};
use regex_lite::Regex;

/// Runs a script in `dir` with the checkout in `$SOURCE`, and returns what it prints. It keeps this
/// process's environment, which the toolchain may need.
#[track_caller]
fn sh(dir: impl AsRef<Path>, script: &str) -> String {
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", script]).current_dir(&dir).env("SOURCE", root());
    for name in ["LD_LIBRARY_PATH", "MAKEFLAGS", "PREFIX", "PROFILE", "CARGO_MAKEFLAGS"] {
        bash.env_remove(name);
    }
    // The builds share their dependencies. Cargo would share our own code too if its files were older
    // than the last build, so archives are unpacked with `tar -m`.
    let output = bash.env("CARGO_TARGET_DIR", target_dir().join("test-package")).output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{script}\n{stdout}{stderr}");
    stdout.into()
}

/// Builds and runs each kind of client on the install in `dir`/prefix, as its module file sets it up.
fn try_clients(dir: &Path) {
    let module = r#"eval "$(MODULEPATH=$PWD/prefix/share/modulefiles modulecmd bash load papirus)"
        examples=$PWD/prefix/share/doc/papirus/examples include=$(pkg-config --variable=includedir papi)
        shared=$(pkg-config --cflags --libs papi)
        static=$(pkg-config --cflags --libs --static papi | sed s/-lpapi/-l:libpapi.a/)
        rm -rf build a.out"#;
    let cmake = "cmake --build build && cp build/count a.out";
    for (is_shared, build) in [
        (true, "cc $examples/count.c $shared"),
        (false, "cc $examples/count.c $static -Wl,-u,pfm_initialize -lpfm"),
        (false, "cc -static $examples/count.c $static"),
        (true, "gfortran $include/papi.f90 $examples/count.f90 $shared"),
        (false, "gfortran $include/papi.f90 $examples/count.f90 $static"),
        (true, &format!("cmake -S $examples/cmake -B build && {cmake}")),
        (false, &format!("cmake -S $examples/cmake -B build -DPAPI_STATIC=ON && {cmake}")),
    ] {
        let output = sh(dir, &format!("{module}\n{build}\nldd a.out || true\n./a.out"));
        assert_filled_64_mib(&output);
        let loaded = output.lines().find(|line| line.contains("libpapi.so.7.2 =>"));
        assert_eq!(loaded.map(|line| line.contains("/prefix/lib/")), is_shared.then_some(true));
    }
    let cpp = "cmake -S $examples/cpp -B build >&2 && cmake --build build >&2";
    for program in ["fill", "fill_static"] {
        let output = sh(dir, &format!("{module}\n{cpp} --target {program}\nbuild/{program}"));
        assert!((32..16_800).contains(&printed(&output, "page-faults")), "{output}");
    }
    sh(dir, &format!("{module}\n[ $(command -v papi_avail) = $PWD/prefix/bin/papi_avail ]"));
    sh(dir, "prefix/bin/papi_command_line perf::TASK-CLOCK | grep 'TASK-CLOCK :'");
}

#[test]
#[ignore = "make test-package"]
fn from_the_source_archive() {
    let dir = scratch();
    sh(
        &dir,
        "make -C $SOURCE dist && tar -xmf $CARGO_TARGET_DIR/papirus-*.tar.gz
         make -C papirus-* install PREFIX=$PWD/prefix DESTDIR=$PWD/staging
         [ ! -e prefix ] && mv staging$PWD/prefix prefix",
    );
    try_clients(dir.path());
    let left = "touch prefix/lib/other && make -s -C papirus-* uninstall PREFIX=$PWD/prefix >&2
        find prefix ! -type d";
    assert_eq!(sh(&dir, left), "prefix/lib/other\n");
}

#[test]
#[ignore = "make test-package"]
fn from_a_git_url() {
    let dir = scratch();
    let papi = Papi::Debian70.lib().join("libpapi.so");
    let install =
        format!("make -C clone install PROFILE=dev PREFIX=$PWD/prefix FORWARD={}", papi.display());
    sh(&dir, &format!("git clone file://$SOURCE clone && {install}"));
    assert!(sh(&dir, "prefix/bin/papi_component_avail").contains("rocm_smi"));
    try_clients(dir.path());
}

#[test]
#[ignore = "make test-package"]
fn from_the_crate() {
    sh(
        scratch(),
        "git clone file://$SOURCE clone && (cd clone && cargo package --locked --no-verify -p papirus)
         tar -xmf $CARGO_TARGET_DIR/package/papirus-*.crate
         cargo install --locked --debug --path papirus-* --root prefix
         prefix/bin/papirus --version | grep papirus",
    );
}

/// `make test` installs the wheel that it builds from the checkout.
#[test]
#[ignore = "make test-package"]
fn pip_installs_from_each_kind_of_source() {
    let dir = scratch();
    sh(
        &dir,
        "git clone file://$SOURCE clone && make -C clone dist && cp $CARGO_TARGET_DIR/papirus-*.tar.gz .
         python3 -m venv tools && tools/bin/pip install -q build && tools/bin/python -m build --sdist clone",
    );
    for source in ["git+file://$PWD/clone", "./papirus-*.tar.gz", "clone/dist/papirus-*.tar.gz"] {
        let script = format!(
            r#"python3 -m venv --clear env
             PROFILE=dev MATURIN_PEP517_ARGS='--profile dev' env/bin/pip install -q --no-cache-dir {source}
             env/bin/papirus stat -e page-faults -o stat.json -- true
             env/bin/python -c 'import papirus
with papirus.count("page-faults") as result: b"x" * (64 << 20)
print(papirus.load("stat.json")[0]["event"], result["page-faults"])'"#
        );
        let output = sh(&dir, &script);
        assert!((32..16_800).contains(&printed(&output, "page-faults")), "{output}");
    }
}

/// RHEL 8's glibc, which conda-forge packages with a compiler for it.
#[test]
#[ignore = "make test-package"]
#[cfg(target_arch = "x86_64")]
fn against_glibc_2_28() {
    let output = sh(
        scratch(),
        r#"old=$CARGO_TARGET_DIR/glibc-2.28 && sysroot=$old/x86_64-conda-linux-gnu/sysroot
         [ -e $sysroot ] || micromamba create -y -q -p $old -c conda-forge gcc_impl_linux-64 sysroot_linux-64=2.28
         cross=$old/bin/x86_64-conda-linux-gnu-
         make -C $SOURCE install PREFIX=$PWD/prefix PROFILE=dev TARGET=x86_64-unknown-linux-gnu CROSS=$cross
         ${cross}gcc $SOURCE/examples/count.c -Iprefix/include -Lprefix/lib -lpapi
         on_old_glibc="$sysroot/lib64/ld-linux-x86-64.so.2 --library-path prefix/lib:$sysroot/lib64:$old/lib"
         $on_old_glibc prefix/bin/papirus --version
         LD_BIND_NOW=1 $on_old_glibc ./a.out"#,
    );
    assert_filled_64_mib(&output);
}

#[test]
fn the_manual_is_installed_whole_where_the_command_says() {
    let place = "share/doc/papirus";
    for help in [
        tool("papirus").arg("--help").ok().stdout,
        sh(Papi::Ours.prefix(), "cat share/man/man1/papirus.1"),
    ] {
        assert!(help.contains(&format!("{place}/README.md")), "{help}");
    }
    let manual = Papi::Ours.prefix().join(place);
    sh(
        &manual,
        "for part in README.md CHANGELOG.md NOTICE docs examples; do diff -r $SOURCE/$part $part; done",
    );

    let link = Regex::new(r#"(?:\]\(|src=")([^):#"]+)[)#"]"#).unwrap();
    let mut seen = 0;
    for page in sh(&manual, "find . -name '*.md'").lines().map(|page| manual.join(page)) {
        let prose: String = fs::read_to_string(&page).unwrap().split("```").step_by(2).collect();
        for found in link.captures_iter(&prose) {
            let target = page.with_file_name(&found[1]).canonicalize();
            let is_installed =
                target.is_ok_and(|path| path.starts_with(manual.canonicalize().unwrap()));
            assert!(is_installed, "{page:?} links to {}, which is not installed", &found[1]);
            seen += 1;
        }
    }
    assert!(seen > 100);
}

#[test]
fn every_crate_that_is_linked_in_has_a_permissive_licence() {
    let tree = "cargo tree --offline -p papirus -p papirus-python -e normal,no-proc-macro --prefix none -f '{l}|{p}'";
    let crates = sh(root(), tree);
    assert!(crates.contains("|pfm-sys "));
    // An empty line parts the two trees.
    for line in crates.lines().filter(|line| !line.is_empty()) {
        let licence = line.split('|').next().unwrap();
        let permissive = |part: &str| {
            ["MIT", "Apache-2.0", "Unicode-3.0", "ISC"].iter().any(|l| part.contains(l))
        };
        assert!(licence.split(" AND ").all(permissive), "{line}");
    }
}
