//! `make bench`: the same programs on Papirus, on PAPI and on bare system calls. See
//! docs/performance.md.

mod calls;
mod profile;
mod python;
mod roofline;
mod table;

use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use capi_tests::{Build, Papi, Program, Run, scratch, tool};
use table::Goal::{self, NearBare, Times, Under};
use table::Unit::{Bytes, Count, Nanoseconds};
use table::{Probe, heading, row, time_and_memory};
use tempfile::TempDir;

const MACHINE: &str = "sapphire-rapids";
const SOFTWARE: [&str; 4] =
    ["perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS"];
const HARDWARE: [&str; 4] =
    ["perf::INSTRUCTIONS", "perf::CYCLES", "perf::BRANCHES", "perf::BRANCH-MISSES"];
/// No table describes this event, so it comes from the lists of names.
const LISTED_NAME: &str = "MISC2_RETIRED:LFENCE";
const MULTIPLEXED_CHANGES: [(&str, &str); 2] =
    [("adding", "add_multiplexed"), ("removing", "remove_multiplexed")];
const NO_SLOWER: Goal = Times(1.0);
/// Caches make a large job a little dearer for each of its parts; a square law makes it many times so.
const LINEAR: Goal = Times(0.67);

struct Programs {
    ours: Program,
    papi: Program,
    bare: Program,
    fortran: Program,
    debian_fortran: Program,
}

impl Programs {
    fn compile() -> Self {
        let build = |name| Build::new(format!("bench/{name}")).source("bench/timing.c").flag("-O2");
        Self {
            ours: build("papi.c").compile(),
            papi: build("papi.c").against(Papi::Conda72).compile(),
            bare: build("bare.c").unlinked().compile(),
            fortran: build("calls.f90").compile(),
            debian_fortran: build("calls.f90").against(Papi::Debian70).compile(),
        }
    }

    /// A measure on Papirus and on PAPI.
    fn both(&self, name: &str, size: u32) -> [Run; 2] {
        [&self.ours, &self.papi].map(|program| measure(program, name, size))
    }

    /// A row with the bare system calls beside them.
    fn against_bare(&self, label: &str, name: &str, size: u32, goal: Goal) {
        let runs = self.both(name, size).into_iter().chain([measure(&self.bare, name, size)]);
        row(label, Nanoseconds, goal, runs.map(Probe::printed));
    }

    fn against(&self, label: &str, name: &str, size: u32) {
        row(label, Nanoseconds, NO_SLOWER, self.both(name, size).map(Probe::printed));
    }

    fn by_events(&self, label: &str, name: &str, goals: &[(u32, Goal)]) {
        for &(events, goal) in goals {
            let plural = if events == 1 { "" } else { "s" };
            self.against_bare(&format!("{label}, {events} event{plural}"), name, events, goal);
        }
    }
}

fn measure(program: &Program, name: &str, size: u32) -> Run {
    program.run().arg(name).arg(size.to_string())
}

fn modelled(run: Run) -> Run {
    run.model(MACHINE)
}

fn in_instructions(run: Run) -> Probe {
    Probe::printed(modelled(run).env("PMU_MODEL_WORK", "step").env("BENCH_CLOCK", "instructions"))
}

fn goals(programs: &Programs) {
    heading("The main calls (real kernel)", "Papirus", "PAPI 7.2");
    programs.against_bare("init, first set and first event", "first_event", 1, Times(10.0));
    let processes = [&programs.ours, &programs.papi, &programs.bare].map(Program::run);
    row("process start + init + exit", Nanoseconds, Times(3.0), processes.map(Probe::wall_time));
    programs.by_events(
        "read",
        "read",
        &[(1, NearBare(5.0)), (4, NearBare(5.0)), (8, NearBare(5.0))],
    );
    let goals = [1, 4, 8].map(|events| (events, NearBare(10.0)));
    programs.by_events("start + stop", "start_stop", &goals);
    programs.by_events("accum", "accum", &[(1, Times(1.7)), (4, Times(3.0)), (8, Times(3.0))]);
    programs.by_events("reset", "reset", &[(4, Times(2.0)), (8, Times(2.0))]);
    programs.by_events("read + reset", "read_reset", &[(4, Times(1.8)), (8, Times(2.0))]);
    programs.by_events("create, add, destroy", "build", &[(4, Times(2.0)), (8, Times(3.0))]);
    let names = programs.both("name_to_code", 1).map(Probe::printed);
    row("name to code, repeated", Nanoseconds, Times(2.0), names);
    let memory = programs.both("set_memory", 1000).map(Probe::printed);
    row("memory per bound set", Bytes, Times(20.0), memory);
}

fn width(programs: &Programs) {
    heading("Other calls (real kernel)", "Papirus", "PAPI 7.2");
    for timer in ["real_nsec", "real_usec", "real_cyc", "virt_nsec", "virt_usec", "virt_cyc"] {
        programs.against_bare(&format!("`PAPI_get_{timer}`"), timer, 0, NO_SLOWER);
    }
    programs.against_bare("a page fault and its overflow", "overflow", 1, NO_SLOWER);
    programs.by_events("read", "read", &[(48, NearBare(5.0))]);
    programs.by_events("start + stop", "start_stop", &[(48, NO_SLOWER)]);
    programs.by_events("create, add, destroy", "build", &[(48, NO_SLOWER)]);
    programs.against_bare("each of 256 threads that count 4 events", "threads", 256, NO_SLOWER);
    programs.against_bare("each of 1,000 sets, made and destroyed", "sets", 1000, NO_SLOWER);
    programs.against("each of 256 threads in a region", "region_threads", 256);
    programs.against("each of 1,000 sets at shutdown", "shut_down", 1000);
}

fn stopped(programs: &Programs) {
    heading("The program's own work beside a stopped set (real kernel)", "Papirus", "PAPI 7.2");
    for (work, name) in [("a page fault", "fault"), ("a switch away and back", "switch")] {
        for events in [1, 4, 8] {
            let runs = programs.both(&format!("{name}_after_stop"), events).map(Probe::printed);
            row(&format!("{work}, set of {events}"), Nanoseconds, Goal::None, runs);
        }
    }
}

fn tools(_: &Programs) {
    let timed = |line: &str, place: fn(Run) -> Run| {
        let words: Vec<_> = line.split(' ').collect();
        let runs = [Papi::Ours, Papi::Conda72].map(|papi| papi.tool(words[0]).args(&words[1..]));
        row(&format!("`{line}`"), Nanoseconds, NO_SLOWER, runs.map(place).map(Probe::wall_time));
    };
    let listings = [
        "papi_avail",
        "papi_native_avail",
        "papi_component_avail",
        "papi_decode",
        "papi_xml_event_info",
    ];
    let others = [
        "papi_command_line perf::PAGE-FAULTS",
        "papi_mem_info",
        "papi_hardware_avail",
        "papi_clockres",
        "papi_error_codes",
        "papi_version",
    ];
    let with_a_pmu = [
        "papi_native_avail -e BR_INST_RETIRED:COND",
        "papi_event_chooser PRESET PAPI_TOT_INS",
        "papi_cost -t 1000",
        "papi_multiplex_cost -m 1 -x 4 -t 1000",
    ];
    heading("The tools (real kernel)", "Papirus", "PAPI 7.2");
    listings.iter().chain(&others).for_each(|line| timed(line, |run| run));
    heading("The tools (model; its own time is included)", "Papirus", "PAPI 7.2");
    listings.iter().chain(&with_a_pmu).for_each(|line| timed(line, modelled));
}

fn regions(programs: &Programs) {
    heading("Regions of 4 events, and their report (real kernel)", "Papirus", "PAPI 7.2");
    let runs = programs.both("regions", 1_000_000);
    time_and_memory("a million regions", NO_SLOWER, runs.map(|run| (run, 1)));
    let runs = programs.both("named_regions", 100_000);
    time_and_memory("100,000 regions of different names", NO_SLOWER, runs.map(|run| (run, 1)));
}

fn jobs(programs: &Programs) {
    heading("Whole jobs, 4 events (real kernel)", "Papirus", "PAPI 7.2");
    programs.against_bare("a region's begin + end", "region", 4, NearBare(10.0));
    // Ten million calls would take PAPI over 2 GB.
    let long = |name| {
        [measure(&programs.ours, name, 10_000_000), measure(&programs.papi, name, 1_000_000)]
            .map(Probe::printed)
    };
    row(
        "ten million calls (PAPI: one million): peak memory",
        Bytes,
        Under(20e6),
        long("regions_memory"),
    );
    row(
        "ten million calls (PAPI: one million): time at exit",
        Nanoseconds,
        Under(0.2e9),
        long("regions_exit"),
    );
    for calls in [100, 10] {
        let dir = ranks(programs, 10_000, calls);
        let script =
            Run::new("python3").arg(Papi::Conda72.prefix().join("bin/papi_hl_output_writer.py"));
        let runs = [tool("papirus").arg("report"), script.arg("--source_dir")]
            .map(|run| run.arg(dir.path()));
        row(
            &format!("a report of 10,000 ranks of {calls} calls"),
            Nanoseconds,
            Times(10.0),
            runs.map(Probe::wall_time),
        );
    }
    heading("Growth: the cost of each rank", "Large", "Small");
    let jobs = [10_000, 1000].map(|size| (ranks(programs, size, 10), size));
    let reports =
        jobs.each_ref().map(|(dir, size)| (tool("papirus").arg("report").arg(dir.path()), *size));
    time_and_memory("`papirus report`, a rank among 10,000 and 1,000", LINEAR, reports);
}

fn languages(programs: &Programs) {
    heading("A read of 4 events from other languages (real kernel)", "Papirus", "Papirus from C");
    let rust = Run::new(Papi::Ours.prefix().with_file_name("release").join("papirus-bench"));
    for (language, run) in [("Fortran", programs.fortran.run().arg("read")), ("Rust", rust)] {
        let [c, bare] = [&programs.ours, &programs.bare].map(|program| measure(program, "read", 4));
        row(
            language,
            Nanoseconds,
            NearBare(5.0),
            [run.args(SOFTWARE), c, bare].map(Probe::printed),
        );
    }
    heading("Fortran, 4 hardware events (model; its own time is included)", "Papirus", "PAPI 7.0");
    for name in ["accum", "start_stop", "region", "name_to_code", "code_to_name", "real_usec"] {
        let runs = [&programs.fortran, &programs.debian_fortran].map(|one| one.run().arg(name));
        let runs =
            runs.map(|run| modelled(run.args(HARDWARE).env("PAPI_EVENTS", HARDWARE.join(","))));
        row(&name.replace('_', " "), Nanoseconds, NO_SLOWER, runs.map(Probe::printed));
    }
}

fn command(_: &Programs) {
    heading("The command (real kernel)", "Papirus", "perf");
    let events = "task-clock,page-faults,context-switches,cpu-migrations";
    let stats = [tool("papirus"), Run::new("/usr/bin/perf")];
    let stats = stats.map(|run| run.args(["stat", "-e", events, "--", "true"]));
    let runs = stats.into_iter().chain([Run::new("/bin/true")]);
    row("`stat -- true`, 4 events", Nanoseconds, Times(2.0), runs.map(Probe::wall_time));
}

fn growth(programs: &Programs) {
    heading("Growth: the cost of each part of a job", "Large", "Small");
    let ours = |name, size| measure(&programs.ours, name, size);
    let sets = [10_000, 1000].map(|size| Probe::printed(ours("sets", size)));
    row("a set among 10,000 and 1,000", Nanoseconds, LINEAR, sets);
    let threads = [256, 32].map(|size| Probe::printed(ours("threads", size)));
    row("a thread among 256 and 32", Nanoseconds, LINEAR, threads);
    let regions = [1_000_000, 100_000].map(|size| (ours("regions", size), size));
    time_and_memory("a region among a million and 100,000", LINEAR, regions);
    let report = |dir: &Path| tool("papirus").arg("report").arg(dir);
    let outputs = [400_000, 40_000]
        .map(|size| (size, ours("regions", size).env("PAPIRUS_HL_CALLS", "all").ok()));
    let reports = outputs.each_ref().map(|(size, output)| (report(&output.dir), *size));
    time_and_memory("`papirus report`, a region among 400,000 and 40,000", LINEAR, reports);
    for (doing, name) in MULTIPLEXED_CHANGES {
        let runs = [512, 64].map(|size| Probe::printed(modelled(ours(name, size))));
        row(
            &format!("{doing} a multiplexed event among 512 and 64 (model)"),
            Nanoseconds,
            LINEAR,
            runs,
        );
    }
}

/// The reports of a job of `size` ranks, made from that of a real one.
fn ranks(programs: &Programs, size: u32, calls: u32) -> TempDir {
    let run = measure(&programs.ours, "regions", calls).env("PMI_SIZE", size.to_string());
    let (first, dir) = (run.env("PMI_RANK", "0").ok(), scratch());
    let text = fs::read_to_string(first.dir.join("papi_hl_output/rank_000000.json")).unwrap();
    for rank in 0..size {
        let text = text.replacen("\"rank\":0", &format!("\"rank\":{rank}"), 1);
        fs::write(dir.path().join(format!("rank_{rank:06}.json")), text).unwrap();
    }
    dir
}

fn names(programs: &Programs) {
    heading("Hardware events (model; its own time is included)", "Papirus", "PAPI 7.2");
    let timed = |label: &str, runs: [Run; 2], probe: fn(Run) -> Probe| {
        row(label, Nanoseconds, NO_SLOWER, runs.map(modelled).map(probe));
    };
    for (kind, name) in [("preset", "PAPI_DP_OPS"), ("name from the built-in lists", LISTED_NAME)] {
        let runs = |measure| programs.both(measure, 1).map(|run| run.env("BENCH_EVENT", name));
        timed(&format!("init, first set and a {kind}"), runs("first_event"), Probe::printed);
        timed(&format!("a {kind} to its code, repeated"), runs("name_to_code"), Probe::printed);
    }
    timed("init and listing the presets", programs.both("list_presets", 0), Probe::printed);
    timed("listing native events, for each", programs.both("list_natives", 0), Probe::printed);
    for (doing, name) in MULTIPLEXED_CHANGES {
        let label = format!("{doing} each of 64 multiplexed events");
        timed(&label, programs.both(name, 64), Probe::printed);
    }
}

fn model(programs: &Programs) {
    let direct = |run: Run| run.env("PAPIRUS_READ", "direct");
    heading("User instructions of a direct read (model)", "Papirus", "PAPI");
    for (label, events) in [("C, 1 event; PAPI 7.2", 1), ("C, 4 events; PAPI 7.2", 4)] {
        let runs = programs.both("direct_read", events).map(direct);
        row(label, Count, Times(2.0), runs.map(in_instructions));
    }
    let fortran = [&programs.fortran, &programs.debian_fortran]
        .map(|one| one.run().arg("read").args(HARDWARE));
    row("Fortran, 4 events; PAPI 7.0", Count, NO_SLOWER, fortran.map(direct).map(in_instructions));
    let reads = programs.both("read_multiplexed", 64).map(in_instructions);
    row("C, 64 multiplexed events, which are not read directly; PAPI 7.2", Count, NO_SLOWER, reads);

    heading("System calls for 4 hardware events (model)", "Papirus", "PAPI 7.2");
    let in_calls = |run| Probe::printed(modelled(run).env("BENCH_CLOCK", "calls"));
    for name in ["start", "stop", "read", "reset", "accum"] {
        row(name, Count, Goal::None, programs.both(name, 4).map(in_calls));
        let runs = programs.both(name, 4).map(direct);
        row(&format!("{name}, direct"), Count, Goal::None, runs.map(in_calls));
    }
    row("create, add, destroy", Count, Goal::None, programs.both("build", 4).map(in_calls));
}

type Part = (&'static str, fn(&Programs));

const PARTS: &[Part] = &[
    ("goals", goals),
    ("width", width),
    ("calls", calls::all),
    ("tools", tools),
    ("stopped", stopped),
    ("regions", regions),
    ("jobs", jobs),
    ("languages", languages),
    ("python", python::all),
    ("command", command),
    ("profile", profile::all),
    ("roofline", roofline::all),
    ("growth", growth),
    ("names", names),
    ("model", model),
];

#[test]
#[ignore = "a benchmark: run make bench"]
fn bench() {
    let only = env::var("ONLY").unwrap_or_default();
    let part = |word| {
        let names = || PARTS.iter().map(|part| part.0).collect::<Vec<_>>().join(" ");
        let found = PARTS.iter().find(|part| part.0 == word);
        found.unwrap_or_else(|| panic!("ONLY takes some of: {}", names()))
    };
    let chosen: Vec<_> = only.split_whitespace().map(part).collect();
    let programs = Programs::compile();

    let mut hold = measure(&programs.bare, "hold", 8);
    let mut holder = hold.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    holder.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    for (_, part) in if chosen.is_empty() { PARTS.iter().collect() } else { chosen } {
        part(&programs);
    }
    holder.wait().unwrap();
}

#[test]
fn the_programs_compile_and_count() {
    calls::programs();
    let programs = Programs::compile();
    let runs = [&programs.ours, &programs.papi, &programs.bare].map(|one| measure(one, "read", 4));
    for run in runs.into_iter().chain([programs.fortran.run().arg("read").args(SOFTWARE)]) {
        assert!(run.ok().stdout.trim().parse::<f64>().unwrap() > 0.0);
    }
}
