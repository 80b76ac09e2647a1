//! Caliper's call patterns, on the PMU model. See docs/caliper.md.
#![cfg(target_arch = "x86_64")]

use std::path::PathBuf;

use capi_tests::{Build, Papi, Program, Run, c, tool};
use serde_json::Value;

const SPR: &str = "sapphire-rapids";
const PAIR: &str = "perf::slots,perf::topdown-retiring";
const LONGER: &str = "perf::slots,perf::topdown-retiring,perf::topdown-bad-spec";
const CALIPERS: &str = "CALI_PAPI_COUNTERS";

/// The profiler, with these constants in it and no symbol table.
fn profiler(own_list: &str, setting: &str) -> Build {
    let build = Build::new("c/caliper/profiler.c").flag("-s");
    build.flag(format!("-DOWN_LIST={own_list:?}")).flag(format!("-DSETTING={setting:?}"))
}

fn pair_with_static(profiler: Build) -> Program {
    profiler.source("c/caliper/pair.c").compile()
}

#[track_caller]
fn expect(run: Run, outcomes: &str) {
    let output = run.model(SPR).ok();
    assert_eq!(output.stdout.trim_end(), outcomes, "{output}");
    if outcomes.contains("refused") {
        assert_eq!(output.stderr.lines().count(), 1, "{output}");
        assert!(output.stderr.contains("share/papirus/caliper.json),"), "{output}");
    } else {
        assert_eq!(output.stderr, "");
    }
}

fn option_file() -> PathBuf {
    Papi::Ours.prefix().join("share/papirus/caliper.json").canonicalize().unwrap()
}

/// An option of the installed file, with the terms of one clause of the queries that it inherits.
fn option(name: &str, level: &str, clause: &str) -> (Value, Vec<String>) {
    let file: Value = serde_json::from_slice(&std::fs::read(option_file()).unwrap()).unwrap();
    let find =
        |name: &Value| file["options"].as_array().unwrap().iter().find(|it| it["name"] == *name);
    let option = find(&name.into()).unwrap();
    let inherited = option["inherit"].as_array().unwrap().iter().map(|name| find(name).unwrap());
    let queries = inherited.flat_map(|one| one["query"].as_array().unwrap());
    let terms =
        queries.filter(|it| it["level"] == level).flat_map(|it| it[clause].as_array().unwrap());
    (option.clone(), terms.map(|term| term.as_str().unwrap().to_owned()).collect())
}

/// One cell of the report that Caliper would print.
#[derive(Debug)]
struct Cell {
    region: String,
    column: String,
    /// In percentage points; `None` if the cell is empty.
    error: Option<f64>,
}

/// Runs `sums.c` on the events of an option, and makes its report by the option's own queries.
fn report(run: Run, name: &str) -> (Vec<Cell>, String) {
    let ((option, lets), (_, columns)) =
        (option(name, "local", "let"), option(name, "local", "select"));
    let list = option["config"][CALIPERS].as_str().unwrap();
    let place = |variable: &str| {
        let scaled = format!("{variable}=scale({variable}.count,1)");
        assert!(lets.iter().any(|term| term.starts_with(&scaled)), "{variable}");
        let defined = |event| format!("{variable}.count=first(sum#papi.{event},papi.{event})");
        list.split(',').position(|event| lets.contains(&defined(event))).unwrap()
    };
    let pattern = regex_lite::Regex::new(r#"^ratio\((.+),(.+),100\) as "(.+)" unit "%"$"#).unwrap();
    let output = run.arg(list).ok();
    let mut cells = vec![];
    for (region, numbers) in output.stdout.lines().map(|line| line.split_once(' ').unwrap()) {
        let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
        let [retiring, bad, frontend, backend, heavy, mispredicts, latency, memory] =
            *numbers.last_chunk().unwrap();
        for column in &columns {
            let (_, [part, whole, column]) = pattern.captures(column).unwrap().extract();
            let truth = match column {
                "Retiring" => retiring,
                "Bad speculation" => bad,
                "Frontend bound" => frontend,
                "Backend bound" => backend,
                "Heavy ops" => heavy,
                "Light ops" => retiring - heavy,
                "Branch mispredict" => mispredicts,
                "Machine clears" => bad - mispredicts,
                "Fetch latency" => latency,
                "Fetch bandwidth" => frontend - latency,
                "Memory bound" => memory,
                "Core bound" => backend - memory,
                _ => panic!("{column}"),
            };
            let (part, whole) = (numbers[place(part)], numbers[place(whole)]);
            let error = (whole > 0.0).then(|| (100.0 * part / whole - truth).abs());
            cells.push(Cell { region: region.into(), column: column.into(), error });
        }
    }
    (cells, output.stderr)
}

fn sums() -> Program {
    profiler(PAIR, CALIPERS).source("c/caliper/sums.c").compile()
}

fn is_right(cell: &Cell) -> bool {
    cell.error.is_some_and(|error| error <= 1.0)
}

#[test]
fn the_option_file_is_within_a_point_in_every_kind_of_region() {
    let program = sums();
    let (all, top) = (("topdown.all", 12), ("topdown.toplevel", 4));
    for (cpu, watchdog, (option, columns)) in [
        (SPR, "1", all),
        ("zen4", "0", all),
        ("zen4", "1", all),
        ("zen4", "1", top),
        ("haswell", "1", top),
        ("alder-lake", "1", top),
    ] {
        let (cells, stderr) =
            report(program.run().model(cpu).env("PMU_MODEL_WATCHDOG", watchdog), option);
        assert_eq!((cells.len(), stderr.as_str()), (8 * columns, ""), "{cpu} {option}");
        cells.iter().for_each(|cell| assert!(is_right(cell), "{cpu} {option} {cell:?}"));
    }
}

#[test]
fn shares_that_need_more_than_one_turn_are_announced_and_right_in_long_regions() {
    let program = sums();
    for cpu in ["skylake-sp", "haswell"] {
        let (cells, stderr) = report(program.run().model(cpu), "topdown.all");
        assert!(stderr.lines().count() == 1 && stderr.contains("too short"), "{cpu} {stderr}");
        for cell in &cells {
            let is_as_promised = match cell.region.as_str() {
                "long" | "uneven" | "threaded" => is_right(cell),
                "short" | "tiny" | "inner" => is_right(cell) || cell.error.is_none(),
                _ => cell.error.is_some(),
            };
            assert!(is_as_promised, "{cpu} {cell:?}");
        }
    }
}

#[test]
fn a_share_that_the_cpu_lacks_is_an_empty_column_or_a_refusal() {
    // Alder Lake's E-cores lack these three.
    let (cells, _) = report(sums().run().model("alder-lake"), "topdown.all");
    for cell in cells.iter().filter(|cell| ["long", "threaded"].contains(&cell.region.as_str())) {
        let is_lacking = ["Heavy ops", "Light ops", "Memory bound"].contains(&cell.column.as_str());
        assert!(if is_lacking { cell.error.is_none() } else { is_right(cell) }, "{cell:?}");
    }
    let count = |name: &str| tool("papirus").args(["stat", "-e", name, "true"]).model("alder-lake");
    let refusal = count("topdown:::TOPDOWN_MEM_BOUND_SLOTS").fails().stderr;
    assert!(refusal.contains("E-core") && refusal.contains("memory bound"), "{refusal}");
    count("topdown:::cpu_core::TOPDOWN_MEM_BOUND_SLOTS").ok();
}

#[test]
fn a_row_takes_no_more_room_between_ranks_than_calipers_own() {
    // Caliper drops what exceeds 512 bytes. A ratio takes 36, and each of its own twelve averages 28.
    let (local, cross) =
        (option("topdown.all", "local", "select").1, option("topdown.all", "cross", "select").1);
    assert!(cross.len() >= 8 && cross.len() * 36 <= 12 * 28, "{cross:?}");
    assert!(cross.iter().all(|column| local.contains(column)), "{cross:?}");
}

#[test]
fn a_profiler_that_subtracts_reads_gets_level_one_in_slots() {
    let program = c("caliper/subtracting");
    for cpu in [SPR, "zen4", "ice-lake", "haswell", "alder-lake"] {
        assert_eq!(program.run().model(cpu).ok().stderr, "", "{cpu}");
    }
}

#[test]
fn exec_loads_the_option_file_once_before_the_users_configuration() {
    let seen = |run: Run| run.args(["sh", "-c", "printf %s \"${CALI_CONFIG-unset}\""]).ok().stdout;
    let exec = || tool("papirus").args(["exec", "--"]);
    let own = "runtime-report(output=\"a b\"),topdown.all";
    let loaded = format!("load(\"{}\"),{own}", option_file().display());
    assert_eq!(seen(exec().env("CALI_CONFIG", own)), loaded);
    assert_eq!(seen(exec().env("CALI_CONFIG", &loaded)), loaded);
    assert_eq!(seen(exec().env("CALI_CONFIG", " ")), " ");
    assert_eq!(seen(exec()), "unset");
}

#[test]
fn averaged_percentages_are_refused_to_caliper_alone() {
    let list = ["RETIRING", "BAD_SPEC", "FE_BOUND", "BE_BOUND"]
        .map(|share| format!("topdown:::TOPDOWN_{share}_PERC"));
    for (setting, outcome) in [(CALIPERS, "refused"), ("COUNTERS", "counted")] {
        let program = profiler(PAIR, setting).source("c/caliper/request.c").compile();
        expect(program.run().arg(list.join(",")), outcome);
    }
}

#[test]
fn built_in_options_that_are_right_for_one_thread_are_served_with_a_warning() {
    let program = profiler(PAIR, CALIPERS).source("c/caliper/patterns.c").compile();
    for (cpu, pattern) in [(SPR, "slots"), ("haswell", "haswell"), ("haswell", "haswell-all")] {
        let run = program.run().model(cpu).env("PMU_MODEL_WATCHDOG", "1");
        let stderr = run.arg(pattern).ok().stderr;
        let (first, rest) = stderr.split_once('\n').expect(pattern);
        let cure = format!("load({}),", option_file().display());
        assert!(first.contains("one thread of one rank") && first.contains(&cure), "{stderr}");
        // Haswell's events take turns, and most of the short regions fall between two.
        assert!(rest.lines().all(|line| cpu != SPR && line.contains("too short")), "{stderr}");
        assert!(rest.lines().count() <= 1, "{stderr}");
    }
}

#[test]
fn the_rdpmc_build_is_refused_as_a_library_and_its_host_is_not() {
    let library = profiler(PAIR, CALIPERS).flag("-shared").flag("-fPIC").compile();
    let program = Build::new("c/caliper/pair.c").flag(library.path()).compile();
    expect(program.run(), "refused refused counted");
    expect(program.run().env("PAPIRUS_ALLOW_CALIPER_RDPMC", "1"), "counted counted counted");
}

#[test]
fn the_rdpmc_build_is_refused_when_linked_statically() {
    for build in [profiler(PAIR, CALIPERS), profiler(PAIR, CALIPERS).statically()] {
        expect(pair_with_static(build).run(), "refused refused refused");
    }
}

#[test]
fn other_builds_and_other_programs_get_the_two_counts() {
    // Linked statically, they also hold our own copies of the constants.
    for (own_list, setting) in [(LONGER, CALIPERS), (PAIR, "COUNTERS")] {
        let program = pair_with_static(profiler(own_list, setting).statically());
        expect(program.run().env(setting, PAIR), "counted counted counted");
    }
}
