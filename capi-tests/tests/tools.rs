//! The papi_* tools, beside conda-forge's.

use std::collections::BTreeMap;
use std::fs::{self, File};

use capi_tests::{Output, Papi, Run, scratch, tool};

fn theirs(name: &str) -> Run {
    Papi::Conda72.tool(name)
}

/// The lines of the form `label : value`.
fn facts(output: &Output) -> BTreeMap<&str, &str> {
    output.stdout.lines().filter_map(|line| line.split_once(": ")).collect()
}

/// The native events in the boxes of papi_native_avail.
fn boxed_names(output: &Output) -> Vec<&str> {
    let lines = output.stdout.lines().filter_map(|line| line.strip_prefix("| "));
    lines.filter_map(|line| line.split(' ').next()).filter(|name| !name.is_empty()).collect()
}

#[test]
fn command_line_counts_and_fails_for_a_wrong_name() {
    let run = || tool("papi_command_line").arg(" perf::page-faults ");
    let good = run().ok().stdout;
    assert!(good.contains("\nSuccessfully added: perf::page-faults\n"), "{good}");
    let (_, value) = good.split_once("\nperf::page-faults : \t").unwrap();
    let faults: u32 = value.split(' ').next().unwrap().parse().unwrap();
    assert!((2..1100).contains(&faults), "4 MiB in pages of any size: {good}");
    let both = run().args(["-u", "-x"]).ok().stdout;
    assert!(both.contains("(u)\nperf::page-faults : \t0X"), "{both}");

    let bad = run().arg("PAPI_TOT_CYK").fails();
    assert!(bad.stdout.contains("Failed adding: PAPI_TOT_CYK\nbecause: "), "{bad}");
    assert!(bad.stdout.contains("PAPI_TOT_CYC") && bad.stdout.contains("faults : \t"), "{bad}");
}

#[test]
fn the_machine_is_described_with_papis_labels_and_values() {
    // PAPI claims counters where there is no PMU, and misreads some L3 caches.
    let differs = ["Number Hardware", "Max Multiplex", "Fast counter", "L3 Cache", "CPU M"];
    for name in ["papi_avail", "papi_hardware_avail", "papi_version"] {
        let (ours, papi) = (tool(name).ok(), theirs(name).ok());
        let ours = facts(&ours);
        for (label, value) in facts(&papi).into_iter().filter(|fact| !fact.0.contains("Status")) {
            assert!(ours.contains_key(label), "{name} lacks {label:?}");
            if !differs.iter().any(|start| label.starts_with(start)) {
                assert_eq!(ours[label], value, "{name}: {label}");
            }
        }
    }
    let first_cache = |run: Run| {
        let stdout = run.ok().stdout;
        stdout.split("\n\n").find(|block| block.starts_with("L1 Data Cache:")).unwrap().to_owned()
    };
    assert_eq!(first_cache(tool("papi_mem_info")), first_cache(theirs("papi_mem_info")));
    let (ours, papi) = (tool("papi_error_codes").ok(), theirs("papi_error_codes").ok());
    assert!(facts(&ours).keys().eq(facts(&papi).keys()), "{ours}");
}

#[test]
fn presets_have_papis_names_codes_and_categories() {
    let filters = "-d --br --cache --cnd --fp --ins --idl --l1 --l2 --l3 --mem --msc --tlb";
    for filter in filters.split(' ') {
        let listed = |run: Run| -> Vec<String> {
            let stdout = run.arg(filter).ok().stdout;
            // Half precision came after 7.2.
            let rows =
                stdout.lines().filter(|row| row.starts_with("PAPI_") && !row[..12].contains("HP"));
            rows.map(|row| row.split_whitespace().take(2).collect()).collect()
        };
        assert_eq!(listed(tool("papi_avail")), listed(theirs("papi_avail")), "{filter}");
    }
}

#[test]
fn listed_native_events_can_be_counted() {
    let listing = tool("papi_native_avail").args(["--noqual", "-i", "Fault", "-x", "min"]).ok();
    let names = boxed_names(&listing);
    assert!(names.contains(&"perf::PAGE-FAULTS") && !listing.stdout.contains("MIN"), "{listing}");
    assert!(listing.stdout.contains(&format!("Total events reported: {}\n", names.len())));
    tool("papi_command_line").args(names).ok();
    let boxes = tool("papi_native_avail").args(["-i", "perf::"]).ok().stdout;
    assert!(boxes.lines().filter(|line| line.starts_with('|')).all(|line| line.len() == 80));
}

#[test]
fn failures_name_their_cause() {
    for (words, cause) in [
        ("papi_avail -e PAPI_TOT_CYK", "PAPI_TOT_CYC"),
        ("papi_avail --bogus", "--bogus"),
        ("papi_native_avail -e NO_SUCH", "NO_SUCH"),
        ("papi_native_avail -sde a.out", "cannot read a.out"),
        ("papi_native_avail --dear", "Itanium"),
        ("papi_command_line", "<EVENT>"),
        ("papi_event_chooser PRESET NO_SUCH", "NO_SUCH"),
        ("papi_event_chooser OTHER", "NATIVE"),
        ("papi_xml_event_info -c 9", "from 0 to 6"),
        ("papi_xml_event_info NO_SUCH", "NO_SUCH"),
        ("papi_cost -t 0", "1..="),
        ("papi_multiplex_cost -m 5 -x 2", "raise -x"),
    ] {
        let output = tool("papirus").args(words.split(' ')).fails();
        assert!(output.stderr.contains(cause), "{output}");
    }
    for name in ["papi_avail", "papi_native_avail", "papi_decode", "papi_xml_event_info"] {
        let output = tool(name).env("PAPIRUS_CPU", "abacus").fails();
        assert!(output.stderr.contains("PAPIRUS_CPU"), "{output}");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    for name in ["papi_avail", "papi_decode", "papi_xml_event_info", "papi_version"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = tool(name);
        let piped = run.command().stdout(writer).output().unwrap();
        assert!(piped.status.success() && piped.stderr.is_empty(), "{name}: {piped:?}");
        let full = run.command().stdout(File::create("/dev/full").unwrap()).output().unwrap();
        assert_eq!(full.status.code(), Some(1), "{name}");
    }
}

#[test]
fn timings_are_printed_as_papi_prints_them() {
    let cost = tool("papi_cost").args(["-t", "50", "-p", "-s", "-d", "-b", "5"]).ok().stdout;
    for call in ["start/stop", "read", "read_ts", "accum", "reset"] {
        let title = format!("Total cost for PAPI_{call} (2 counters) over 50 iterations\n");
        let block = cost.split_once(&title).unwrap().1;
        let figure = |label| -> f64 {
            block.lines().find_map(|line| line.strip_prefix(label)).unwrap().parse().unwrap()
        };
        let rising = ["min cycles   : ", "50% cycles   : ", "max cycles   : "].map(figure);
        assert!(rising.is_sorted() && figure("mean cycles  : ") > 0.0, "{block}");
        let bars = block.split("profile\n\n").nth(1).unwrap().lines().take(5);
        assert_eq!(bars.map(|bar| bar.matches('*').count()).sum::<usize>(), 50, "{block}");
    }

    let multiplexed = tool("papi_multiplex_cost").args(["-m", "2", "-x", "4", "-t", "20"]).ok();
    for call in ["startstop", "read", "read_ts", "accum", "reset"] {
        let table = fs::read_to_string(multiplexed.dir.join(format!("papi_{call}.dat"))).unwrap();
        let rows = table.lines().filter(|row| !row.starts_with('#'));
        let shapes = rows.map(|row| (row[..20].trim(), row.split('\t').count()));
        assert!(shapes.eq([("2", 9), ("3", 9), ("4", 9)]), "{table}");
    }

    let clocks = tool("papi_clockres").ok();
    for timer in ["real_cyc", "real_usec", "virt_cyc", "virt_usec"] {
        let line = facts(&clocks)[&*format!("PAPI_get_{timer} ")];
        let cost: f64 = line.split_whitespace().next().unwrap().parse().unwrap();
        assert!(cost > 0.0, "{clocks}");
    }
}

#[cfg(target_arch = "x86_64")]
mod on_the_model {
    use super::*;

    fn skylake(name: &str) -> Run {
        tool(name).model("skylake-sp").env("PMU_MODEL_SMT", "1")
    }

    fn row<'a>(output: &'a Output, name: &str) -> Option<&'a str> {
        output.stdout.lines().find(|line| line.split([' ', '\t', ',']).next() == Some(name))
    }

    #[test]
    fn avail_shows_accuracy_and_refusals() {
        let table = tool("papi_avail").model("sandy-bridge").ok();
        let (cycles, flops) = (row(&table, "PAPI_TOT_CYC"), row(&table, "PAPI_DP_OPS"));
        assert!(cycles.unwrap().starts_with("PAPI_TOT_CYC 0x8000003b  Yes   No   "), "{table}");
        assert!(cycles.unwrap().ends_with("(exact)"), "{table}");
        assert!(flops.unwrap().contains("  No    No   ") && flops.unwrap().contains("estimate"));
        let one = || tool("papi_avail").model("sandy-bridge").args(["-e", "papi_dp_ops"]);
        assert!(one().fails().stderr.contains("PAPIRUS_ALLOW_ESTIMATES=1"));
        assert!(one().env("PAPIRUS_ALLOW_ESTIMATES", "1").ok().stdout.contains("|estimate|"));

        let none = tool("papi_avail").model("no-pmu").ok().stdout;
        assert!(none.contains(", 0 are available,") && none.matches("no PMU").count() == 1);
        let components = tool("papi_component_avail").model("no-pmu").ok().stdout;
        assert!(components.contains("Partially disabled: ") && components.contains("Counters: 0"));
        let filtered = skylake("papi_native_avail").env("PMU_MODEL_SECCOMP", "1").fails();
        assert!(filtered.stderr.contains("container"), "{filtered}");
    }

    /// DaCe takes the third of a line's tab-separated fields as the number of counters.
    #[test]
    fn details_count_a_presets_terms() {
        let details = skylake("papi_avail").args(["-d", "-a"]).ok();
        let rows = details.stdout.lines().filter(|line| line.starts_with("PAPI_"));
        let fields = rows.map(|line| line.split('\t').collect::<Vec<_>>());
        let terms: BTreeMap<_, u32> = fields.map(|row| (row[0], row[2].parse().unwrap())).collect();
        assert_eq!((terms["PAPI_TOT_CYC"], terms["PAPI_DP_OPS"]), (1, 4));
        assert!(terms.values().all(|&count| count > 0) && !terms.contains_key("PAPI_CSR_TOT"));

        let decoded = skylake("papi_decode").arg("-a").ok().stdout;
        let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(decoded.as_bytes());
        let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
        assert_eq!(terms, rows.iter().map(|row| (&row[0], row.len() as u32 - 6)).collect());
    }

    #[test]
    fn the_tools_agree_with_papis_on_our_library() {
        let both = |name: &str, flag: &str| {
            let papi = theirs(name).preloading_ours("libpapi.so.7.2").model("skylake-sp");
            (tool(name).model("skylake-sp").arg(flag).ok(), papi.arg(flag).ok())
        };
        let (ours, papi) = both("papi_avail", "-c");
        let rows = |output: &Output| -> Vec<String> {
            output.stdout.lines().filter(|row| row.starts_with("PAPI_")).map(Into::into).collect()
        };
        assert_eq!(rows(&ours), rows(&papi));
        let (ours, papi) = both("papi_native_avail", "--check");
        // The C calls give an event that needs a mask once with each.
        let (names, mut enumerated) = (boxed_names(&ours), boxed_names(&papi));
        for name in enumerated.iter_mut().filter(|name| !names.contains(name)) {
            *name = name.rsplit_once(':').unwrap().0;
        }
        enumerated.dedup();
        assert_eq!(names, enumerated);
        assert!(names.contains(&"INST_RETIRED") && !papi.stdout.contains("<NA>"));
    }

    /// With SMT, Skylake has four general counters, and PAPI_DP_OPS takes them all.
    #[test]
    fn the_chooser_leaves_only_the_fixed_counters() {
        let presets = skylake("papi_event_chooser").args(["preset", "PAPI_DP_OPS"]).ok();
        assert!(row(&presets, "PAPI_TOT_CYC").is_some(), "{presets}");
        assert_eq!((row(&presets, "PAPI_BR_INS"), row(&presets, "PAPI_DP_OPS")), (None, None));
        let natives = skylake("papi_event_chooser").args(["NATIVE", "PAPI_DP_OPS"]).ok();
        assert!(row(&natives, "perf::CYCLES").is_some() && row(&natives, "L1D").is_none());
    }

    /// TAU Commander takes the second word of these lines for the event, and the last for the code.
    #[test]
    fn the_chooser_fails_with_the_lines_that_scripts_parse() {
        for (event, line) in [
            ("PAPI_SP_OPS", "Event PAPI_SP_OPS can't be counted with others -8"),
            ("PAPI_FXU_IDL", "Event PAPI_FXU_IDL can't be counted with others -7"),
            ("NO_SUCH", "Event NO_SUCH can't be found"),
        ] {
            let output =
                skylake("papi_event_chooser").args(["PRESET", "PAPI_DP_OPS", event]).fails();
            assert_eq!(output.stderr.lines().next(), Some(line), "{output}");
        }
        let papi = super::theirs("papi_event_chooser").args(["PRESET", "NO_SUCH"]).fails();
        assert_eq!(papi.stderr, "Event NO_SUCH can't be found\n");
    }

    /// DaCe splits these lines at tabs, and TAU Commander takes each description's first letter.
    #[test]
    fn details_and_xml_have_the_fields_that_scripts_take() {
        let details = skylake("papi_avail").args(["-d", "-a"]).ok().stdout;
        let line = details.lines().find(|line| line.starts_with("PAPI_DP_OPS\t")).unwrap();
        assert_eq!(
            line.split('\t').take(3).collect::<Vec<_>>(),
            ["PAPI_DP_OPS", "0x80000068", "4"]
        );
        let xml = skylake("papi_xml_event_info").ok().stdout;
        assert!(xml.contains(" desc=\"") && !xml.contains(" desc=\"\""));
    }

    #[test]
    fn a_native_event_that_needs_a_mask_shows_its_masks() {
        for name in ["papi_native_avail", "papi_avail"] {
            let output = skylake(name).args(["-e", "fp_arith_inst_retired"]).ok();
            assert!(output.stdout.contains(":512B_PACKED_DOUBLE"), "{output}");
        }
    }

    #[test]
    fn xml_is_well_formed_for_any_text() {
        let site = scratch();
        let events = r#"[{"EventName": "ODD", "EventCode": "0xc4", "UMask": "0x20",
                          "BriefDescription": "<a b=\"c\"> & 'é' \u0001\uffff]]>"}]"#;
        fs::write(site.path().join("odd.json"), events).unwrap();
        let xml = skylake("papi_xml_event_info").env("PAPIRUS_EVENTS_DIR", site.path()).ok().stdout;
        let document = roxmltree::Document::parse(&xml).unwrap();
        let described = |name| {
            let node = document.descendants().find(|node| node.attribute("name") == Some(name));
            node.and_then(|node| node.attribute("desc"))
        };
        assert_eq!(described("ODD"), Some("<a b=\"c\"> & 'é'   ]]>"));
        assert!(described("PAPI_DP_OPS").is_some() && described("INST_RETIRED:ANY_P").is_some());

        let hardware =
            |run: Run| run.arg("-p").ok().stdout.split("<cpuMax").next().unwrap().replace(' ', "");
        assert_eq!(hardware(tool("papi_xml_event_info")), hardware(theirs("papi_xml_event_info")));
    }
}
