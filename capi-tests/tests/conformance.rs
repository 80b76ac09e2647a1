//! PAPI's own tests, on the real kernel, and on the model or in the x86 guest. See docs/conformance.md.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, thread};

use capi_tests::conformance::{ARGUMENT, Causes, Place, Suite, Verdict};
use capi_tests::{Papi, Run, tool};

/// Both releases of PAPI have presets for it.
const MODELLED_CPU: &str = "skylake-sp";

/// Short tests that hold no count to a tolerance.
#[cfg(target_arch = "x86_64")]
const QUICK: &str = "c/all_events c/attach_cpu c/case1 c/case2 c/describe c/dmem_info c/eventname \
    c/exec c/fork c/forkexec c/hwinfo c/johnmay2 c/overflow_index c/pthread_hl c/pthrtough \
    c/remove_events c/version f/avail f/case1 f/description f/johnmay2 f/serial_hl f/strtest \
    perf/broken_events sysdetect/query_device_simple";

struct Runner {
    ours: Suite,
    papi72: LazyLock<Suite>,
    papi70: LazyLock<Suite>,
    causes: Causes,
}

impl Runner {
    fn new() -> Self {
        Self {
            ours: Suite::new(Papi::Ours),
            papi72: LazyLock::new(|| Suite::new(Papi::Conda72)),
            papi70: LazyLock::new(|| Suite::new(Papi::Debian70)),
            causes: Causes::load(),
        }
    }

    /// The verdict, and all that was printed.
    fn run(&self, test: &str, place: Place, papi: Papi) -> (Verdict, String) {
        let suite = match papi {
            Papi::Ours => &self.ours,
            Papi::Conda72 => &self.papi72,
            Papi::Debian70 => &self.papi70,
        };
        let program = match suite.build(test) {
            Ok(program) => program,
            Err(words) => return (Verdict::NoBuild, words),
        };
        let seconds =
            env::var("TIMEOUT").map_or(120, |text| text.parse().expect("TIMEOUT=seconds"));
        let mut run = Run::new(&program).arg(ARGUMENT).on(papi).timeout(seconds);
        run = run.env("PATH", ".:/usr/bin:/bin").env("OMP_NUM_THREADS", "2");
        let dir = program.parent().unwrap();
        run = match place {
            Place::X86Guest => run.guest(MODELLED_CPU).env("PMU_MODEL_WORK", "cpu-time"),
            Place::Model => run.dir(dir).model(MODELLED_CPU).env("PMU_MODEL_WORK", "cpu-time"),
            _ => run.dir(dir),
        };
        // It wants 20 million from a loop of a few milliseconds.
        if test == "c/inherit" {
            run = run.env("PMU_MODEL_MIX", "fp_double_scalar=2e10");
        }
        match run.attempt() {
            (output, false) => {
                (Verdict::of(output.status.code(), &output.stdout), output.to_string())
            }
            (output, true) => (Verdict::Timeout, output.to_string()),
        }
    }

    /// Our verdict, and whether it is acceptable. Real PAPI is only asked where that matters.
    fn compare(&self, test: &str, place: Place) -> (Verdict, bool) {
        let started = std::time::Instant::now();
        let (ours, mut log) = self.run(test, place, Papi::Ours);
        let mut peers = Vec::new();
        // conda-forge's PAPI has no Fortran.
        let able = |papi: &Papi| *papi == Papi::Debian70 || !test.starts_with("f/");
        for papi in [Papi::Conda72, Papi::Debian70].into_iter().filter(able) {
            if ours != Verdict::Pass && !peers.contains(&Verdict::Pass) {
                let (verdict, printed) = self.run(test, place, papi);
                log += &format!("\n=== {papi:?}: {verdict:?}\n{printed}");
                peers.push(verdict);
            }
        }
        let judged = self.causes.judge(test, place, ours, &peers);
        let remark = match judged {
            Ok(_) if peers.is_empty() => String::new(),
            Ok(cause) => format!("PAPI: {peers:?}. {cause}"),
            Err(fault) => format!("PAPI: {peers:?}. WRONG: {fault}"),
        };
        let (place, verdict) = (format!("{place:?}"), format!("{ours:?}"));
        let seconds = started.elapsed().as_secs_f32();
        println!("{place:8} {test:38} {seconds:5.1} s {verdict:7} {remark}");
        let logs = Papi::Ours.prefix().with_file_name("conformance");
        fs::create_dir_all(&logs).unwrap();
        fs::write(logs.join(format!("{place}-{}.log", test.replace('/', "-"))), log).unwrap();
        (ours, judged.is_ok())
    }
}

fn places() -> Vec<Place> {
    let has_pmu = tool("papi_command_line").arg("PAPI_TOT_CYC").output().status.success();
    let kernel = if has_pmu { Place::Hardware } else { Place::NoPmu };
    [kernel].into_iter().chain(cfg!(target_arch = "x86_64").then_some(Place::Model)).collect()
}

#[test]
#[cfg(target_arch = "x86_64")]
fn quick_tests_pass() {
    let runner = Runner::new();
    for test in QUICK.split_whitespace() {
        let (verdict, printed) = runner.run(test, Place::Model, Papi::Ours);
        assert_eq!(verdict, Verdict::Pass, "{test}: {printed}");
    }
    let known = runner.ours.tests();
    let strays: Vec<_> = runner.causes.tests().filter(|&test| !known.contains(test)).collect();
    assert!(strays.is_empty(), "conformance.toml names tests that do not exist: {strays:?}");
}

#[test]
#[ignore = "takes minutes: run make conformance"]
fn all_tests_pass_or_have_a_cause() {
    let (runner, only) = (Runner::new(), env::var("ONLY").unwrap_or_default());
    let tests = runner.ours.tests();
    let is_chosen = |(place, test): &(Place, &String)| {
        let name = format!("{place:?}:{test}");
        only.is_empty() || only.split_whitespace().any(|word| name.contains(word))
    };
    let jobs = places().into_iter().flat_map(|place| tests.iter().map(move |test| (place, test)));
    let jobs = jobs.map(|(place, test)| match place {
        Place::Model if runner.causes.needs_exact_time(test) => (Place::X86Guest, test),
        _ => (place, test),
    });
    let jobs = Mutex::new(jobs.filter(is_chosen));
    let results = Mutex::new((BTreeMap::<_, usize>::new(), Vec::new()));
    let next = || jobs.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while let Some((place, test)) = next() {
                    let (verdict, acceptable) = runner.compare(test, place);
                    let (tally, wrong) = &mut *results.lock().unwrap();
                    *tally.entry((format!("{place:?}"), verdict)).or_default() += 1;
                    wrong.extend((!acceptable).then(|| format!("{place:?}:{test}")));
                }
            });
        }
    });
    let (tally, wrong) = results.into_inner().unwrap();
    tally.iter().for_each(|((place, verdict), count)| println!("{place:8} {count:4} {verdict:?}"));
    assert!(!tally.is_empty(), "no test's name contains a word of ONLY={only}");
    assert!(wrong.is_empty(), "see target/conformance for the output of {}", wrong.join(" "));
}

#[test]
fn the_words_count_and_not_only_the_exit_status() {
    use Verdict::*;
    for (code, stdout, verdict) in [
        (Some(0), "PASSED with WARNING\n", Pass),
        (Some(0), "SKIPPED\n", Skip),
        (Some(0), "zero.F    FAILED\n", Fail),
        (Some(0), "FAILED!!!\nPASSED\n", Fail),
        (Some(0), "", Fail),
        (Some(1), "PASSED\n", Fail),
        (None, "PASSED\n", Crash),
    ] {
        assert_eq!(Verdict::of(code, stdout), verdict, "{code:?} {stdout}");
    }
}

#[test]
fn a_cause_excuses_only_its_own_case_and_never_what_papi_passes() {
    use Verdict::*;
    let causes = Causes::load();
    let is_excused = |test, place, ours, peer| causes.judge(test, place, ours, &[peer]).is_ok();
    assert!(is_excused("c/first", Place::NoPmu, Skip, Skip));
    assert!(!is_excused("c/first", Place::NoPmu, Skip, Pass));
    assert!(!is_excused("c/first", Place::NoPmu, Crash, Crash));
    assert!(!is_excused("c/first", Place::Hardware, Skip, Skip));
    assert!(!is_excused("c/version", Place::NoPmu, Skip, Skip));
}
