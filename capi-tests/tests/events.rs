//! Event names, listings and components, on the real kernel and on the PMU model.

use std::fs;

use capi_tests::{Build, Papi, Run, c, scratch};

const ENOEVNT: i32 = -7;

/// What `event_values` printed for each name.
struct Values(Vec<(String, String)>);

fn values(prepare: impl FnOnce(Run) -> Run, names: &[&str]) -> Values {
    let output = prepare(c("events/event_values").run()).args(names).ok();
    assert_eq!(output.stdout.lines().count(), names.len(), "{}", output.stdout);
    Values(
        names
            .iter()
            .map(|&name| name.into())
            .zip(output.stdout.lines().map(String::from))
            .collect(),
    )
}

impl Values {
    fn number(&self, index: usize) -> f64 {
        let (name, line) = &self.0[index];
        line.parse().unwrap_or_else(|_| panic!("{name}: {line}"))
    }

    fn numbers(&self) -> Vec<f64> {
        (0..self.0.len()).map(|index| self.number(index)).collect()
    }
}

/// Each name counts the number beside it.
fn counts(prepare: impl FnOnce(Run) -> Run, cases: &[(&str, i64)]) {
    let found = values(prepare, &cases.iter().map(|case| case.0).collect::<Vec<_>>());
    for (index, &(name, expected)) in cases.iter().enumerate() {
        assert_eq!(found.number(index), expected as f64, "{name}");
    }
}

/// Each name counts what the first, a truth of the model, is.
fn count_the_same(prepare: impl FnOnce(Run) -> Run, names: &[&str]) {
    let numbers = values(prepare, names).numbers();
    assert!(numbers[0] > 0.0 && numbers.iter().all(|&n| n == numbers[0]), "{names:?}: {numbers:?}");
}

/// Each name is refused with `code`, and the words beside it.
fn refuses(prepare: impl FnOnce(Run) -> Run, code: i32, cases: &[(&str, &str)]) {
    let found = values(prepare, &cases.iter().map(|case| case.0).collect::<Vec<_>>());
    for ((name, line), (_, words)) in found.0.iter().zip(cases) {
        assert!(
            line.starts_with(&format!("refused {code} ")) && line.contains(words),
            "{name}: {line}"
        );
    }
}

fn on(model: &str) -> impl Fn(Run) -> Run {
    move |run| run.model(model)
}

fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[test]
fn return_codes_are_those_of_papi() {
    c("events/event_codes").run().ok();
    c("events/event_codes").run().arg("spr").model("sapphire-rapids").ok();
    Build::new("c/events/event_codes.c")
        .against(Papi::Conda72)
        .compile()
        .run()
        .arg("spr")
        .model("sapphire-rapids")
        .ok();
}

#[test]
fn software_events_count_under_every_spelling() {
    let names = [
        "perf::PAGE-FAULTS",
        " Page-Faults\r\n",
        "faults:u",
        "software/config=2/",
        "minor-faults:u=1:k=0",
        "page-faults/period=1/u",
        "page-faults//u",
        "page-faults:S",
        "page-faults:W",
        "page-faults:uD",
        "software/config=2/e",
    ];
    counts(|run| run, &names.map(|name| (name, 100)));
}

#[test]
fn a_threads_cpu_times_add_up_to_its_clock() {
    c("events/cpu_times").run().ok();
}

#[test]
fn a_software_event_needs_no_file_and_a_known_name_no_libpfm4() {
    let opened = |name| {
        let output =
            c("events/event_values").run().arg(name).under(["strace", "-e", "trace=%file"]).ok();
        output.stderr.lines().filter(|line| line.contains("\"/sys")).count()
    };
    assert_eq!(opened("perf::PAGE-FAULTS"), 0);
    let broken = |run: Run| run.model("sapphire-rapids").env("PAPIRUS_LIBPFM", "/no/libpfm.so");
    counts(broken, &[("PAPI_TOT_INS", 10_000_000), ("FP_ARITH:SCALAR_DOUBLE", 2000)]);
    values(broken, &["MISC2_RETIRED:LFENCE", "spr_unc_imc0::UNC_M_CAS_COUNT:RD"]).numbers();
    refuses(broken, -1, &[("NOT_AN_EVENT", "PAPIRUS_LIBPFM: /no/libpfm.so")]);
}

#[test]
fn hardware_events_count_under_every_spelling() {
    let spr = on("sapphire-rapids");
    let backend = [
        "TOPDOWN:BACKEND_BOUND_SLOTS",
        "spr::topdown.backend_bound_slots:u=1",
        "cpu/event=0xa4,umask=2/",
        "r5302a4:u",
        "perf_raw::r02a4",
    ];
    count_the_same(&spr, &[&["@4:0x2a4"], &backend[..]].concat());
    count_the_same(
        &spr,
        &["@slots", "perf::slots", "TOPDOWN:SLOTS", "TOPDOWN_M:SLOTS", "cpu/slots/", "r400"],
    );
    count_the_same(
        &spr,
        &["@cycles", "PAPI_TOT_CYC:u", "perf::CYCLES", "r3c", "UNHALTED_CORE_CYCLES"],
    );
    let memory = values(&spr, &["@memory_bound", "topdown-mem-bound", "perf_raw::r8700", "@slots"])
        .numbers();
    assert!(
        memory[1..3].iter().all(|count| (count - memory[0]).abs() <= memory[3] / 255.0),
        "{memory:?}"
    );
    counts(
        &spr,
        &[
            ("FP_ARITH_INST_RETIRED:SCALAR_DOUBLE:128B_PACKED_DOUBLE", 2020),
            ("FLOPS_DOUBLE_128", 40),
        ],
    );
    let by_cpuid = |run: Run| run.model("zen4").env("PAPIRUS_CPU", "").env("LIBPFM_FORCE_PMU", "");
    count_the_same(by_cpuid, &["@cycles", "PAPI_TOT_CYC"]);
    counts(by_cpuid, &[("PAPI_TOT_INS", 10_000_000)]);
    counts(on("future"), &[("PAPI_TOT_INS", 10_000_000), ("PAPI_BR_INS", 600_000)]);
}

#[test]
fn refusals_name_the_cause() {
    let spr = [
        (" PAPI_TOT_CYK", "\"PAPI_TOT_CYK\": no event has this name; did you mean PAPI_TOT_CYC"),
        ("FP_ARITH", "needs a mask after a colon, one of 128B_PACKED_DOUBLE"),
        ("skx::INST_RETIRED", "no PMU named \"skx\""),
        ("perf::STALLED-CYCLES-BACKEND", "STALLED-CYCLES-BACKEND"),
        ("topdown-retiring:c=1", "takes no threshold"),
        ("cycles,instructions", "one event at a time"),
        ("uncore_imc::clockticks:u", "all levels"),
        ("rapl:::PACKAGE_ENERGY:PACKAGE7", "PACKAGE0, PACKAGE1"),
    ];
    refuses(on("sapphire-rapids"), ENOEVNT, &spr);
    refuses(
        on("ice-lake"),
        ENOEVNT,
        &[("r8400", "would read 0"), ("TOPDOWN_M:HEAVY_OPS", "would read 0")],
    );
    refuses(
        on("zen4"),
        ENOEVNT,
        &[("PAPI_DP_OPS", "the nearest is PAPI_FP_OPS"), ("perf::slots", "Intel")],
    );
    refuses(on("nehalem"), ENOEVNT, &[("topdown:::TOPDOWN_RETIRING_PERC", "issue slots")]);
    let hardware = [
        "PAPI_TOT_CYC",
        "PAPI_L3_LDM",
        "perf::slots",
        "r8400",
        "LS_DISPATCH:LD_DISPATCH",
        "TOPDOWN_RETIRING_PERC",
    ];
    refuses(on("no-pmu"), ENOEVNT, &hardware.map(|name| (name, "no PMU")));
}

/// Intel's lists mark these as precise only, or say that they count only with PEBS on.
#[test]
fn events_that_count_only_with_pebs_are_refused() {
    for (cpu, name) in [
        ("sapphire-rapids", "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=4"),
        ("skylake-sp", "cpu/event=0xcd,umask=1,ldlat=30/"),
        ("sandy-bridge", "MEM_TRANS_RETIRED:PRECISE_STORE"),
        ("nehalem", "r100b"),
        ("alder-lake", "cpu_atom/r5d0/"),
    ] {
        refuses(on(cpu), ENOEVNT, &[(name, "only while PEBS samples it")]);
    }
}

#[test]
fn perfs_syntax_is_refused_with_the_true_cause() {
    let cases = [
        ("page-faults:I", "idle time"),
        ("page-faults:uI", "idle time"),
        ("cycles:R", "PEBS"),
        ("page-faults/no-inherit/", "no mask or modifier \"no-inherit\""),
        ("nothing/event=1/", "no PMU named \"nothing\""),
        ("{page-faults", "braces must come in pairs"),
    ];
    refuses(on("sapphire-rapids"), ENOEVNT, &cases);
    let inverted = [
        "cpu/event=0xae,umask=1,cmask=1,inv/",
        "UOPS_ISSUED:ANY:C=1:I",
        "uops_issued.any/cmask=1,inv/",
    ];
    count_the_same(on("sapphire-rapids"), &inverted);
}

#[test]
fn papis_table_of_presets_can_be_replaced() {
    let directory = scratch();
    let (table, own) = (directory.path().join("table.csv"), directory.path().join("own.csv"));
    let text = "CPU,zen4\nPRESET,PAPI_BR_INS,NOT_DERIVED,cycles\n\
                CPU,spr\nPRESET,PAPI_BR_INS,DERIVED_SUB,INST_RETIRED:ANY_P\n\
                cuda,GH100\nPRESET,PAPI_CUDA_FP16_FMA,NOT_DERIVED,cuda:::an_event:stat=sum\n";
    fs::write(&table, text).unwrap();
    fs::write(&own, "EVENT,TWICE,DERIVED_ADD,PAPI_BR_INS,PAPI_BR_INS\n").unwrap();
    let with = |run: Run| run.model("sapphire-rapids").env("PAPI_CSV_EVENT_FILE", &table);
    counts(with, &[("PAPI_BR_INS", 10_000_000), ("PAPI_DP_OPS", 2040)]);
    counts(|run| with(run).env("PAPI_USER_EVENTS_FILE", &own), &[("TWICE", 20_000_000)]);
    fs::write(&table, "PRESET,PAPI_BR_INS,DERIVED_NONSENSE,cycles\n").unwrap();
    refuses(with, -1, &[("PAPI_BR_INS", "PAPI_CSV_EVENT_FILE")]);
}

#[test]
fn estimates_are_given_only_to_those_who_ask() {
    refuses(on("sandy-bridge"), ENOEVNT, &[("PAPI_DP_OPS", "PAPIRUS_ALLOW_ESTIMATES=1")]);
    counts(on("sandy-bridge"), &[("PAPI_DP_OPS:estimate", 2040)]);
    counts(
        |run| run.model("sandy-bridge").env("PAPIRUS_ALLOW_ESTIMATES", "1"),
        &[("PAPI_DP_OPS", 2040)],
    );
}

#[test]
fn a_hybrid_counts_on_every_kind_of_core_or_where_it_is_aimed() {
    let cases = [
        ("PAPI_TOT_INS", 10_000_000),
        ("rc0", 10_000_000),
        ("cpu_atom/instructions/", 5_000_000),
        ("adl_glc::INST_RETIRED:ANY_P", 5_000_000),
        ("cpu_core::PAPI_DP_OPS", 1020),
        ("cpu_core/r1c7/", 1000),
    ];
    counts(on("alder-lake"), &cases);
    let partial = [
        ("PAPI_DP_OPS", "cpu_core::PAPI_DP_OPS"),
        ("r1c7", "cpu_core::r1c7 or cpu_atom::r1c7"),
        ("perf::slots", "cpu_core::slots"),
    ];
    refuses(on("alder-lake"), ENOEVNT, &partial);
    let names = [
        "topdown:::cpu_atom::TOPDOWN_RETIRING_PERC",
        "cpu_core::TOPDOWN_HEAVY_OPS_PERC",
        "topdown:::cpu_atom::TOPDOWN_HEAVY_OPS_PERC",
    ];
    let shares = values(on("alder-lake"), &names).numbers();
    assert!(
        (shares[0] - 40.0).abs() < 1.0 && (shares[1] - 10.0).abs() < 1.0 && shares[2].is_nan(),
        "{shares:?}"
    );
}

#[test]
fn uncore_and_energy_counters_count_for_their_packages() {
    let spr = on("sapphire-rapids");
    count_the_same(
        &spr,
        &["@dram_reads", "uncore_imc::cas_count_read", "imc/event=5,umask=0xcf/", "cas_count_read"],
    );
    let names = [
        "@dram_reads",
        "uncore_imc_0::cas_count_read:cpu=0",
        "@package_energy",
        "rapl:::PACKAGE_ENERGY",
        "rapl:::PACKAGE_ENERGY:PACKAGE1",
        "power/energy-pkg/",
    ];
    let [reads, first_socket, steps, all, second, raw] = values(&spr, &names).numbers()[..] else {
        panic!()
    };
    let nanojoules = steps * 1e9 / 2f64.powi(32);
    assert_eq!(first_socket, reads / 2.0);
    for (found, expected) in [(all, nanojoules), (second, nanojoules / 2.0), (raw, steps)] {
        assert!(expected > 0.0 && (found / expected - 1.0).abs() < 0.01, "{found} for {expected}");
    }
}

#[test]
fn a_directory_of_json_adds_names() {
    let directory = scratch();
    let events = r#"[{"EventName": "MINE.DOUBLE.SCALAR", "EventCode": "0xc7", "UMask": "0x01"},
        {"EventName": "UNC_MINE.READS", "EventCode": "0x05", "UMask": "0xcf", "Unit": "iMC"}]"#;
    fs::write(directory.path().join("mine.json"), events).unwrap();
    let with = |run: Run| run.model("sapphire-rapids").env("PAPIRUS_EVENTS_DIR", directory.path());
    counts(with, &[("mine.double.scalar", 2000), ("MINE:DOUBLE_SCALAR:u=1", 2000)]);
    count_the_same(with, &["@dram_reads", "UNC_MINE:READS", "uncore_imc_0/unc_mine.reads/"]);
    fs::write(directory.path().join("mine.json"), events.replace("0x05", "five")).unwrap();
    refuses(with, -1, &[("MINE:DOUBLE_SCALAR", "mine.json: \"five\" is no number at line 2")]);
}

#[test]
fn libpfm4s_name_for_a_shared_event_counts_on_every_instance_and_is_listed() {
    let skx = on("skylake-sp");
    let names = ["@dram_reads", "skx_unc_imc1::UNC_M_CAS_COUNT:RD", "UNC_M_CAS_COUNT:RD"];
    let [truth, one, both] = values(&skx, &names).numbers()[..] else { unreachable!() };
    assert!(truth > 0.0 && one == truth && both == 2.0 * truth, "{truth} {one} {both}");
    refuses(&skx, ENOEVNT, &[("skx_unc_imc2::UNC_M_CAS_COUNT:RD", "has no PMU named")]);
    let names = [
        "@dram_reads",
        "spr_unc_imc0::UNC_M_CAS_COUNT:RD:e=0:i=0:t=0",
        "unc_m_cas_count.rd",
        "uncore_imc/unc_m_cas_count.rd/",
    ];
    count_the_same(on("sapphire-rapids"), &names);
    let wrong =
        [("UNC_M_CAS_COUNT:READ", "only ALL, PCH0"), ("UNC_CHA_CLOCKTICKS", "named uncore_cha")];
    refuses(on("sapphire-rapids"), ENOEVNT, &wrong);
    let listing = skx(c("events/event_listing").run()).ok().stdout;
    assert_has(&listing, &["native UNC_M_CAS_COUNT", "qualified UNC_M_CAS_COUNT:WR\n"]);
}

#[test]
fn a_newer_libpfm4_is_asked_for_what_the_lists_lack() {
    // No mask of this event has the number, and its masks differ by more than that byte.
    let name = "gnr::OCR:0x10001";
    let gnr = |run: Run| run.model("sapphire-rapids").env("PAPIRUS_CPU", "gnr");
    refuses(gnr, ENOEVNT, &[(name, "OCR has no mask")]);
    let library = Papi::Conda72.lib().join("libpfm.so.4");
    let newer = |run| gnr(run).env("PAPIRUS_LIBPFM", &library).env("LIBPFM_ENCODE_INACTIVE", "1");
    values(newer, &[name]).numbers();
}

#[test]
fn a_cpu_that_the_linked_libpfm4_lacks_has_its_names() {
    let names = ["@instructions", "amd64_fam1ah_zen5::RETIRED_INSTRUCTIONS:0x0", "ex_ret_instr"];
    count_the_same(on("zen5"), &names);
    counts(on("zen5"), &[("RETIRED_SSE_AVX_FLOPS:ANY:FLOP_TYPE_SCALAR_DOUBLE", 2000)]);
    let listing = c("events/event_listing").run().model("zen5").ok().stdout;
    assert_has(
        &listing,
        &[
            "native RETIRED_CPUID_INSTRUCTIONS",
            "native LS_MAB_ALLOC:ALL_ALLOCATIONS",
            "unlisted 46 and 0\n",
        ],
    );
}

#[test]
fn a_users_file_defines_events_and_presets() {
    let directory = scratch();
    let path = directory.path().join("events.csv");
    let text = "\u{feff}EVENT,PAGES_X3,DERIVED_INFIX,N0*3,page-faults,NOTE,thrice\r\n\
                CPU,spr\r\nCPU,emr\r\n\
                EVENT,DEBT,DERIVED_SUB,PAPI_BR_INS,PAPI_TOT_INS\r\n\
                event,flop_rate,derived_ps,PAPI_TOT_CYC,PAPI_DP_OPS\r\n\
                PRESET,PAPI_SYC_INS,DERIVED_ADD,PAPI_DP_OPS,PAPI_BR_INS\r\n\
                EVENT,BROKEN,DERIVED_POSTFIX,N0|N7|+|,cycles\r\n\
                CPU,zen4\r\nEVENT,ON_ZEN,NOT_DERIVED,cycles\r\n";
    fs::write(&path, text).unwrap();
    let with = |run: Run| run.model("sapphire-rapids").env("PAPI_USER_EVENTS_FILE", &path);
    counts(|run| run.env("PAPI_USER_EVENTS_FILE", &path), &[("pages_x3", 300)]);
    counts(with, &[("DEBT", -9_400_000), ("PAPI_SYC_INS", 602_040)]);
    assert!(values(with, &["FLOP_RATE"]).number(0) > 0.0);
    refuses(with, -1, &[("BROKEN", "events.csv: line 7: at character 4")]);
    refuses(with, ENOEVNT, &[("ON_ZEN", "line 9: it is defined for other CPUs only")]);
    let output = with(c("events/event_listing").run()).ok();
    assert_has(
        &output.stdout,
        &["user PAGES_X3 DERIVED_POSTFIX N0|3|*| page-faults (exact: thrice)", "user DEBT"],
    );
    assert!(
        output.stderr.lines().count() == 1 && output.stderr.contains("line 7"),
        "{}",
        output.stderr
    );
}

#[test]
fn whatever_is_listed_can_be_added() {
    let listing = |run: Run| run.ok().stdout;
    let program = c("events/event_listing");
    assert_has(&listing(program.run()), &["native perf::TASK-CLOCK [ns]", "component perf_event "]);
    let spr = [
        "component perf_event 8 counters, disabled 0",
        // The native events and the presets that the component's numbers include, but that are not listed.
        "unlisted 43 and 0\n",
        "preset PAPI_TOT_INS NOT_DERIVED",
        "preset PAPI_DP_OPS DERIVED_POSTFIX N0|N1|2|*|+|N2|4|*|+|N3|8|*|+| FP_ARITH_INST_RETIRED:SCALAR_DOUBLE",
        "native perf::topdown-mem-bound",
        "native INT_MISC:",
        "qualified INT_MISC:UOP_DROPPING\n",
        "qualified MEM_LOAD_RETIRED:L3_MISS\n",
        "qualified UOPS_ISSUED:ANY\n",
        "qualified RTM_RETIRED:ABORTED_MEMTYPE\n",
        ":c=0\n",
        "native topdown:::TOPDOWN_CORE_BOUND_PERC [%]",
        "native rapl:::DRAM_ENERGY:PACKAGE1 [nJ]",
        "native uncore_imc::cas_count_read [6.103515625e-5 MiB]",
    ];
    assert_has(&listing(program.run().model("sapphire-rapids")), &spr);
    assert_has(
        &listing(program.run().model("alder-lake")),
        &["native cpu_atom::", "preset PAPI_TOT_CYC", "unlisted 53 and 1\n"],
    );
    assert_has(
        &listing(program.run().model("future")),
        &["preset PAPI_BR_INS NOT_DERIVED  perf::BRANCH", "unlisted 56 and 7\n"],
    );
    let ordinary_user = listing(program.run().model("skylake-sp").env("PMU_MODEL_PARANOID", "2"));
    assert_has(
        &ordinary_user,
        &["component topdown 49 counters, disabled 0", "rapl 0 counters, disabled -15"],
    );
    let bare = listing(program.run().model("no-pmu"));
    assert_has(
        &bare,
        &["perf_event 0 counters, disabled 0: this machine has no hardware counters"],
    );
    assert!(!bare.contains("preset") && !bare.contains("CYCLES"), "{bare}");
    let shut_out = listing(program.run().model("zen4").env("PMU_MODEL_PARANOID", "4"));
    assert_has(&shut_out, &["perf_event 0 counters, disabled -15", "perf_event_paranoid"]);
}

#[test]
fn components_can_be_switched_off_from_outside() {
    let without = |run: Run| {
        run.model("sapphire-rapids").env("PAPI_DISABLE_COMPONENTS", "cuda, RAPL:topdown")
    };
    let off = ["rapl:::PACKAGE_ENERGY:PACKAGE0", "TOPDOWN_RETIRING_PERC"];
    refuses(without, ENOEVNT, &off.map(|name| (name, "PAPI_DISABLE_COMPONENTS")));
    counts(without, &[("PAPI_TOT_INS", 10_000_000)]);
}

#[test]
fn the_cpu_can_be_named_and_a_foreign_table_is_warned_of() {
    let named = |cpu: &'static str| move |run: Run| run.model("future").env("PAPIRUS_CPU", cpu);
    refuses(on("future"), ENOEVNT, &[("PAPI_DP_OPS", "no table")]);
    refuses(named("Haswell"), ENOEVNT, &[("PAPI_DP_OPS", "Haswell")]);
    refuses(named("pentium"), -1, &[("PAPI_TOT_CYC", "PAPIRUS_CPU: \"pentium\" is neither")]);
    let warnings = ["spr", "amd64_fam19h_zen4", "amd64"].map(|pmu| {
        let run = c("events/event_values").run().env("LIBPFM_FORCE_PMU", pmu);
        run.args(["PAPI_TOT_CYC", "PAPI_TOT_INS"]).ok().stderr.matches("another maker").count()
    });
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap();
    let [not_intel, not_amd] =
        ["GenuineIntel", "AuthenticAMD"].map(|maker| usize::from(!cpuinfo.contains(maker)));
    assert_eq!(warnings, [not_intel, not_amd, not_amd]);
}

#[test]
fn an_unknown_tracepoint_is_told_of_tracefs() {
    for cpu in ["no-pmu", "zen4"] {
        refuses(on(cpu), ENOEVNT, &[("nowhere:never_passed", "/sys/kernel/tracing")]);
    }
}

#[test]
fn asking_about_the_cpu_component_opens_next_to_no_events() {
    c("events/profilers_start").run().model("sapphire-rapids").ok();
    let program = c("events/component_info");
    let trace = Run::new("strace").args(["-e", "trace=perf_event_open"]);
    let calls = trace.arg(program.path()).env("LD_LIBRARY_PATH", Papi::Ours.lib()).ok().stderr;
    assert!((1..=20).contains(&calls.matches("perf_event_open(").count()), "{calls}");
}
