//! Prints what each call costs in instructions, the kernel's included, with hardware events.

use capi_tests::{Build, Papi, Program, guest_kernel};

use crate::SPR;

#[derive(Clone, Copy)]
enum Goal {
    None,
    /// At most this many percent more than the bare system calls.
    NearBare(f64),
    /// PAPI, as it is by default, takes at least so many times as much.
    AheadOfPapi(f64),
}

/// What is measured, our case of costs.c, whether we read directly, the bare case, and the goal.
const ROWS: [(&str, &str, bool, &str, Goal); 12] = [
    ("Read", "read_set", false, "bare_read", Goal::NearBare(5.0)),
    ("Direct read", "read_set", true, "bare_direct_read", Goal::AheadOfPapi(2.0)),
    ("Region", "region", false, "bare_region", Goal::None),
    ("Direct region", "region", true, "bare_direct_region", Goal::AheadOfPapi(2.0)),
    ("Start and stop", "start_stop", false, "bare_start_stop", Goal::NearBare(10.0)),
    ("Accumulate", "accum", false, "bare_read", Goal::AheadOfPapi(2.0)),
    ("Reset", "reset", false, "bare_read", Goal::AheadOfPapi(2.0)),
    (
        "Read 12 multiplexed events",
        "multiplexed",
        false,
        "bare_multiplexed",
        Goal::AheadOfPapi(1.0),
    ),
    ("Read 10 top-down events", "topdown", false, "bare_topdown", Goal::None),
    ("Build and destroy a set", "build", false, "bare_build", Goal::AheadOfPapi(2.0)),
    ("Initialise", "init", false, "", Goal::AheadOfPapi(10.0)),
    ("A profiler's start", "profiler", false, "", Goal::AheadOfPapi(3.0)),
];

fn instructions(program: &Program, case: &str, (variable, value): (&str, &str)) -> f64 {
    let run = program.run().arg(case).guest(SPR).guest_cpus(1).env("PMU_MODEL_WORK", "step");
    let output = run.env(variable, value).ok();
    let figure = output.stdout.lines().find_map(|line| line.parse().ok());
    figure.filter(|&figure| figure > 0.0).unwrap_or_else(|| panic!("{output}"))
}

#[test]
#[ignore = "run make test-x86"]
fn instructions_of_each_call() {
    let build = |papi| Build::new("c/driver/costs.c").flag("-O2").against(papi).compile();
    let (ours, papi) = (build(Papi::Ours), build(Papi::Conda72));
    let rdpmc = |allowed| ("PMU_MODEL_RDPMC", allowed);
    let mut table = format!(
        "| Instructions on Linux {} | Papirus | Bare calls | PAPI 7.2 | PAPI without `rdpmc` \
         | PAPI / Papirus | Goal |\n|---|--:|--:|--:|--:|--:|---|\n",
        guest_kernel()
    );
    for (label, case, is_direct, bare_case, goal) in ROWS {
        let own = instructions(
            &ours,
            case,
            if is_direct { ("PAPIRUS_READ", "direct") } else { rdpmc("1") },
        );
        let bare = (!bare_case.is_empty()).then(|| instructions(&papi, bare_case, rdpmc("1")));
        let [default, without] =
            ["1", "0"].map(|allowed| instructions(&papi, case, rdpmc(allowed)));
        // Less than the bare calls would mean that one of the two is not measuring what it says.
        assert!(bare.is_none_or(|bare| own > 0.9 * bare), "{label}: {own} against {bare:?}");
        assert!(!is_direct || own < without / 2.0, "{label}: {own} is no direct read");

        let verdict = |is_met| if is_met { "met" } else { "**missed**" };
        let goal = match goal {
            Goal::None => String::new(),
            Goal::NearBare(most) => {
                let over = 100.0 * (own / bare.unwrap() - 1.0);
                format!("within {most}% of bare: {} ({over:+.1}%)", verdict(over <= most))
            }
            Goal::AheadOfPapi(least) => format!("{least}x: {}", verdict(default / own >= least)),
        };
        let (bare, ratio) = (bare.map_or(String::new(), |bare| bare.to_string()), default / own);
        let remark = if case == "topdown" { " (wrong values)" } else { "" };
        table += &format!(
            "| {label} | {own} | {bare} | {default}{remark} | {without} | {ratio:.2}x | {goal} |\n"
        );
    }
    println!("\n{table}");
}

#[test]
#[ignore = "run make test-x86"]
fn instructions_of_reading_metrics() {
    let ours = Build::new("c/driver/costs.c").flag("-O2").compile();
    let mut table =
        "| Instructions of a read | The metric | Its inputs alone | More |\n|---|--:|--:|--:|\n"
            .to_string();
    for (label, cases) in [
        ("`ipc`", ["ipc", "ipc_inputs"]),
        ("`ipc` and `gflops`", ["gflops", "gflops_inputs"]),
        ("12 top-down shares", ["shares", "topdown"]),
    ] {
        let [metric, inputs] =
            cases.map(|case| instructions(&ours, case, ("PMU_MODEL_RDPMC", "1")));
        assert!(metric > 0.9 * inputs, "{label}: {metric} against {inputs}");
        let more = 100.0 * (metric / inputs - 1.0);
        table += &format!("| {label} | {metric} | {inputs} | {more:+.0}% |\n");
    }
    println!("\n{table}");
}
