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
    assert!(figures["papi read"] / figures["direct read"] >= 15.0);
    // Each event is a group of its own, so that it has turns beside any other user of the PMU. So we make
    // the same twelve system calls as PAPI, and our scaling takes the rest.
    assert!(figures["ours multiplexed read"] <= 1.18 * figures["papi multiplexed read"]);
}

type Verdicts = BTreeMap<String, (Verdict, String)>;

/// Runs each of `tests` on one library, in one guest. Those that wait for seconds of the guest's time
/// would take minutes, so they are run again with slower instructions. Those that are known never to
/// end in time run only there, and briefly, which still shows a crash or an error.
fn verdicts_in_one_guest(programs: &Path, tests: &[&String], prelude: &str) -> Verdicts {
    let (guest, mut results) = (Guest::new(), Verdicts::new());
    guest.copy(programs, "c");
    let causes = Causes::load();
    for shift in [0, 6] {
        let mut script = format!("{prelude}\ncd c; set +e\n");
        for test in tests {
            let is_endless = causes.judge(test, Place::ArmGuest, Verdict::Timeout, &[]).is_ok();
            let seconds = match (shift, is_endless) {
                (0, false) => 2,
                (6, true) => 10,
                (6, false) if results[*test].0 == Verdict::Timeout => 900,
                _ => continue,
            };
            let name = test.replace("c/", "");
            script += &format!(
                "timeout -s KILL {seconds} ./{name} {ARGUMENT} 2>&1; status=$?\n\
                 killall -q -KILL {name} burn attach_target; echo; echo \"@@ {name} $status\"\n"
            );
        }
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

/// A guest has one CPU, so two share the tests.
fn verdicts(programs: &Path, tests: &[String], prelude: &str) -> Verdicts {
    let half = |first| {
        let own: Vec<_> = tests.iter().skip(first).step_by(2).collect();
        verdicts_in_one_guest(programs, &own, prelude)
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| half(1));
        half(0).into_iter().chain(other.join().unwrap()).collect()
    })
}

/// The binaries are built for Debian's PAPI, on which those that do not pass with ours then run.
#[test]
#[ignore = "run make test-arm"]
fn papis_own_tests_pass_where_they_do_with_papi() {
    let (suite, causes, programs) = (Suite::new(debians()), Causes::load(), scratch());
    let tests: Vec<_> = suite.tests().into_iter().filter(|test| test.starts_with("c/")).collect();
    let built: Vec<_> = tests.iter().map(|test| suite.build(test).unwrap()).collect();
    run(Command::new("cp").arg("-rL").arg(built[0].with_file_name(".")).arg(programs.path()));

    let ours = verdicts(programs.path(), &tests, &format!("{ON_OURS}is_ours c/version"));
    let mut others = tests.clone();
    others.retain(|test| ours[test].0 != Verdict::Pass);
    let control = "c/zero";
    let papis = verdicts(programs.path(), &[&others[..], &[control.into()]].concat(), "");
    let mut wrong = vec![];
    for test in &others {
        let ((ours, output), papis) = (&ours[test], papis[test].0);
        let judged = causes.judge(test, Place::ArmGuest, *ours, &[papis]);
        println!(
            "{test}: {ours:?}; with PAPI: {papis:?}. {}",
            judged.unwrap_or_else(|fault| fault)
        );
        wrong.extend(judged.is_err().then(|| format!("{test}: {}", output.trim())));
    }
    println!("Of {} tests, {} pass.", tests.len(), tests.len() - others.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(papis[control].0, Verdict::Pass, "PAPI does not count in the guest");
}
