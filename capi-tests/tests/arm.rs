//! A real kernel's PMU driver, in an emulated Arm guest. `make test-arm` prepares and runs these.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use capi_tests::conformance::{ARGUMENT, Causes, Place, Suite, Toolchain, Verdict};
use capi_tests::{root, scratch, target_dir};
use tempfile::TempDir;

/// Makes the programs after it in a script load Papirus, which is checked, and not Debian's PAPI.
const ON_OURS: &str = "export LD_LIBRARY_PATH=/guest/lib PATH=/guest/bin:$PATH
is_ours() { LD_TRACE_LOADED_OBJECTS=1 $1 | grep -q /guest/lib/libpapi.so.7.2; }
";

fn gathered() -> PathBuf {
    target_dir().join("arm")
}

fn ours() -> Toolchain {
    let prefix = gathered().join("stage");
    Toolchain { cross: "aarch64-linux-gnu-".into(), lib: prefix.join("lib"), prefix }
}

fn debians() -> Toolchain {
    let prefix = gathered().join("sysroot/usr");
    Toolchain { lib: prefix.join("lib/aarch64-linux-gnu"), prefix, ..ours() }
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let (out, err) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?}\n{out}{err}");
    out.into()
}

/// The files that a guest is booted with: our install, and whatever is added.
struct Guest(TempDir);

impl Guest {
    fn new() -> Self {
        let guest = Self(scratch());
        ["bin", "lib"].into_iter().for_each(|part| guest.copy(&ours().prefix.join(part), part));
        fs::remove_file(guest.0.path().join("lib/libpapi.a")).unwrap();
        guest
    }

    fn copy(&self, from: &Path, name: &str) {
        run(Command::new("cp").arg("-a").arg(from).arg(self.0.path().join(name)));
    }

    fn compile(&self, source: &str, name: &str, Toolchain { cross, prefix, lib }: Toolchain) {
        let mut compiler = Command::new(format!("{cross}gcc"));
        compiler.current_dir(root().join("capi-tests"));
        compiler.args(["-O2", "-Wall", "-Wextra", "-Werror", "-pthread", "-Ic", source, "-I"]);
        compiler.args([prefix.join("include"), lib.join("libpapi.so")]);
        compiler.arg(format!("-Wl,-rpath-link,{}", lib.display()));
        run(compiler.arg("-o").arg(self.0.path().join(name)));
    }

    /// Runs `script`, which must succeed, with 2^`shift` ns to an instruction; returns what it printed.
    fn boot(&self, shift: u32, script: &str) -> String {
        fs::write(self.0.path().join("run.sh"), script).unwrap();
        let mut boot = Command::new("timeout");
        boot.arg("3000").arg(root().join("capi-tests/arm/boot")).arg(gathered()).arg(self.0.path());
        run(boot.arg(shift.to_string()))
    }
}

#[test]
#[ignore = "run make test-arm"]
fn counts_are_exact_for_root_and_an_ordinary_user() {
    let (guest, mut script) = (Guest::new(), ON_OURS.to_owned());
    for source in ["arm/exact", "c/sets/page_faults", "c/sets/overflow", "c/sets/targets"] {
        let name = source.rsplit('/').next().unwrap();
        guest.compile(&format!("{source}.c"), name, ours());
        writeln!(script, "is_ours ./{name}; ./{name}; su nobody -c ./{name}").unwrap();
    }
    guest.compile("c/sets/throttled.c", "throttled", ours());
    script += "is_ours ./throttled; echo 2500 >/proc/sys/kernel/perf_event_max_sample_rate
su nobody -c ./throttled
papirus validate --size small faults instructions
papirus stat -e PAPI_TOT_INS,PAPI_TOT_CYC -- true
papirus doctor";
    let printed = guest.boot(0, &script);
    println!("{printed}");
    assert!(printed.contains("Cortex-A57"));
}

/// Prints the table of docs/performance.md. Being counted rather than timed, its goals can be tested.
#[test]
#[ignore = "run make test-arm"]
fn calls_cost_few_instructions() {
    let guest = Guest::new();
    guest.compile("arm/costs.c", "ours", ours());
    guest.compile("arm/costs.c", "debians", debians());
    let script = format!(
        "./debians | sed 's/^/papi /'\n{ON_OURS}is_ours ./ours\n./ours | sed 's/^/ours /'\n\
         PAPIRUS_READ=direct ./ours | sed 's/^/direct /'"
    );
    let printed = guest.boot(0, &script);
    let figures: BTreeMap<_, f64> = (printed.lines().filter_map(|line| line.split_once(": ")))
        .filter_map(|(measure, figure)| Some((measure, figure.parse().ok()?)))
        .collect();
    let rows = [
        (
            "User instructions that an empty start and stop counts",
            "ours start and stop",
            "papi start and stop",
        ),
        ("User instructions counted between two reads", "ours between reads", "papi between reads"),
        ("A read, kernel included", "ours read", "papi read"),
        ("A direct read, kernel included", "direct read", "papi read"),
        (
            "A read of 12 multiplexed events, kernel included",
            "ours multiplexed read",
            "papi multiplexed read",
        ),
    ];
    println!("| Instructions | Papirus | PAPI 7.0 | Ratio |\n|---|--:|--:|--:|");
    for (label, ours, papi) in rows.map(|(label, ours, papi)| (label, figures[ours], figures[papi]))
    {
        println!("| {label} | {ours} | {papi} | {:.2}x |", papi / ours);
    }
    assert!(figures["ours start and stop"] < figures["papi start and stop"]);
    assert!(figures["ours between reads"] < figures["papi between reads"]);
    assert!(figures["papi read"] / figures["direct read"] >= 13.0);
    // The goal is PAPI's figure. Both make the same system calls, and our scaling takes the rest.
    assert!(figures["ours multiplexed read"] <= 1.25 * figures["papi multiplexed read"]);
}

/// Runs each of `tests` on one library. Those that wait for seconds of the guest's time would take
/// minutes, so they are run again with slower instructions, and then for longer.
fn verdicts(
    programs: &Path,
    tests: &[String],
    prelude: &str,
) -> BTreeMap<String, (Verdict, String)> {
    let (guest, mut results) = (Guest::new(), BTreeMap::new());
    guest.copy(programs, "c");
    let causes = Causes::load();
    for (shift, seconds) in [(0, 2), (6, 100), (6, 900)] {
        let is_hopeless = |test: &&String| {
            seconds > 100 && causes.judge(test, Place::ArmGuest, Verdict::Timeout, &[]).is_ok()
        };
        let is_open = |test: &&String| !matches!(results.get(*test), Some((verdict, _)) if *verdict != Verdict::Timeout);
        let open: Vec<_> = tests
            .iter()
            .filter(is_open)
            .filter(|test| !is_hopeless(test))
            .map(|test| test.replace("c/", ""))
            .collect();
        let script = format!(
            "{prelude}\ncd c; set +e\nfor test in {}; do\n\
             timeout -s KILL {seconds} ./$test {ARGUMENT} 2>&1; status=$?; killall -q -KILL $test burn attach_target\n\
             echo; echo \"@@ $test $status\"\ndone",
            open.join(" ")
        );
        let mut output = String::new();
        for line in guest.boot(shift, &script).lines() {
            let Some((test, status)) =
                line.strip_prefix("@@ ").and_then(|rest| rest.split_once(' '))
            else {
                writeln!(output, "{line}").unwrap();
                continue;
            };
            let verdict = match status.parse::<i32>().unwrap() {
                137 => Verdict::Timeout,
                status => Verdict::of((status < 128).then_some(status), &output),
            };
            results.insert(format!("c/{test}"), (verdict, std::mem::take(&mut output)));
        }
    }
    results
}

/// The same binaries, built for Debian's PAPI, on both libraries.
#[test]
#[ignore = "run make test-arm"]
fn papis_own_tests_pass_where_they_do_with_papi() {
    let (suite, causes, programs) = (Suite::new(debians()), Causes::load(), scratch());
    let tests: Vec<_> = suite.tests().into_iter().filter(|test| test.starts_with("c/")).collect();
    let built: Vec<_> = tests.iter().map(|test| suite.build(test).unwrap()).collect();
    run(Command::new("cp").arg("-rL").arg(built[0].with_file_name(".")).arg(programs.path()));

    let on_ours = format!("{ON_OURS}is_ours c/version");
    let (ours, papis) = thread::scope(|scope| {
        let papis = scope.spawn(|| verdicts(programs.path(), &tests, ""));
        (verdicts(programs.path(), &tests, &on_ours), papis.join().unwrap())
    });
    let mut wrong = vec![];
    for test in &tests {
        let ((ours, output), papis) = (&ours[test], papis[test].0);
        let judged = causes.judge(test, Place::ArmGuest, *ours, &[papis]);
        if (*ours, papis) != (Verdict::Pass, Verdict::Pass) {
            println!(
                "{test}: {ours:?}; with PAPI: {papis:?}. {}",
                judged.unwrap_or_else(|fault| fault)
            );
        }
        wrong.extend(judged.is_err().then(|| format!("{test}: {}", output.trim())));
    }
    let passes =
        |all: &BTreeMap<_, (Verdict, _)>| all.values().filter(|one| one.0 == Verdict::Pass).count();
    println!(
        "Of {} tests, {} pass with Papirus and {} with PAPI.",
        tests.len(),
        passes(&ours),
        passes(&papis)
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(passes(&papis) > tests.len() / 2, "the guest is not counting");
}
