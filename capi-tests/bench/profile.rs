//! `papirus profile` beside `perf record` and `perf report`.

use std::fs;

use capi_tests::{Build, Run, scratch, tool};

use crate::table::Goal::Times;
use crate::table::Unit::{Bytes, Nanoseconds};
use crate::table::{Probe, heading, row};
use crate::{LINEAR, NO_SLOWER, Programs};

const RECORD: &str = "perf record -q -N -o data -e task-clock:u -F 2000 --";

pub fn all(_: &Programs) {
    let known = |build: Build| build.source("c/profile/known.c").unlinked().flag("-g").compile();
    let dir = scratch();
    // Each copy of this unit brings a megabyte of debug information.
    let unit = |at| format!("struct a_rather_long_name_of_a_type_{at} {{ int a, b, c, d; }};\n");
    fs::write(dir.path().join("types.c"), (0..11_000).map(unit).collect::<String>()).unwrap();
    let script = "cc -g -fno-eliminate-unused-debug-types -c types.c
        ld -r -o all.o $(yes types.o | head -160); : >empty.c";
    Run::new("sh").args(["-ec", script]).dir(&dir).ok();
    let empty = || Build::new(dir.path().join("empty.c"));
    let programs = [known(empty()), known(empty().flag(dir.path().join("all.o")))];
    let ours = |options: &str, at: usize| {
        tool("papirus")
            .args(format!("profile {options} --").split_whitespace())
            .arg(programs[at].path())
    };
    let shell =
        |script: String, at: usize| Run::new("sh").args(["-ec", &script]).arg(programs[at].path());

    heading("Profiles (real kernel)", "Papirus", "perf");
    for (at, program) in programs.iter().enumerate() {
        let megabytes = program.path().metadata().unwrap().len() / 1_000_000;
        for (by, sort) in [("function", "symbol"), ("line", "srcline")] {
            let perf = format!("{RECORD} $0 20; perf report -i data --stdio --sort {sort}");
            let runs = [
                ours(&format!("--by {by}"), at).arg("20"),
                shell(perf, at),
                shell("$0 20".into(), at),
            ];
            let runs = runs.map(|run| Probe::wall_time(run.env("NO_FAULTS", "1")));
            let label = format!("start to table by {by}, {megabytes} MB of debug information");
            row(&label, Nanoseconds, Times(2.0), runs);
        }
    }
    let spin = Build::new("bench/spin.c").unlinked().compile();
    let perf = Run::new("sh").args(["-c", &format!("{RECORD} $0")]);
    let runs = [tool("papirus").args(["profile", "--"]), perf].map(|run| run.arg(spin.path()));
    let runs = runs.into_iter().chain([spin.run()]).map(Probe::printed);
    row("a sampled loop, by its own clock", Nanoseconds, NO_SLOWER, runs);

    heading("Growth of a profile", "Long", "Short");
    let runs = ["3000", "300"]
        .map(|milliseconds| ours("-F 20000", 0).arg(milliseconds).env("NO_FAULTS", "1"));
    let [long, short] = runs.map(|run| run.under(["time", "-o", "/dev/stdout", "-f", "%M000"]));
    row("memory, after 60,000 and 6,000 samples", Bytes, LINEAR, [long, short].map(Probe::printed));
}
