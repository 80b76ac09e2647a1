//! `papirus report` as tables, JSON and CSV.

use std::fs;
use std::path::{Path, PathBuf};

use capi_tests::{Build, Papi, Run, root, scratch, tool};
use serde_json::{Value, json};

const SHARE: &str = "topdown:::TOPDOWN_RETIRING_PERC";

fn report() -> Run {
    tool("papirus").arg("report")
}

fn sample(name: &str) -> PathBuf {
    root().join("capi-tests/samples").join(name)
}

fn results(run: Run) -> Vec<Value> {
    let all: Value = serde_json::from_str(&run.arg("--json").ok().stdout).unwrap();
    all["results"].as_array().unwrap().clone()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|one| one["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list}"))
}

fn event<'a>(summary: &'a Value, region: &str, event: &str) -> &'a Value {
    named(&named(&summary["regions"], region)["events"], event)
}

/// A report in PAPI's format. Each thread has one call, which takes so many seconds.
fn papi_report(threads: &[(&str, u64, Value)]) -> String {
    let mut report = json!({"event_definitions": {}, "threads": {}});
    for (id, (name, seconds, events)) in threads.iter().enumerate() {
        let time = (seconds * 1_000_000_000).to_string();
        let mut call = json!({"name": name, "parent_region_id": "-1", "real_time_nsec": time});
        for (event, value) in events.as_object().unwrap() {
            let component = if event == SHARE { "topdown" } else { "perf_event" };
            let kind = if event == "level" { "instant" } else { "delta" };
            report["event_definitions"][event] = json!({"component": component, "type": kind});
            call[event] = value.clone();
        }
        report["threads"][id.to_string()] = json!({"regions": {"0": call}});
    }
    serde_json::to_string_pretty(&report).unwrap()
}

/// A report as another process would have written it, so that it is not taken for a copy.
fn of_process(report: &[u8], number: usize) -> String {
    let pid = regex_lite::Regex::new(r#""pid":\d+"#).unwrap();
    pid.replace(str::from_utf8(report).unwrap(), format!(r#""pid":{}"#, number + 1)).into()
}

fn summary_of(texts: &[impl AsRef<[u8]>]) -> Value {
    let dir = scratch();
    for (rank, text) in texts.iter().enumerate() {
        fs::write(dir.path().join(format!("rank_{rank:06}.json")), of_process(text.as_ref(), rank))
            .unwrap();
    }
    let mut summary = results(report().arg(".").dir(&dir)).remove(0);
    // A file that does not say when it was written has the time of this call.
    summary["origin"]["written_nsec"].take();
    summary
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    let dir = scratch();
    fs::write(dir.path().join("bad.json"), text).unwrap();
    fs::write(dir.path().join("out.txt"), "earlier").unwrap();
    let error = report().args(["bad.json", "-o", "out.txt"]).dir(&dir).fails().stderr;
    assert_eq!(fs::read_to_string(dir.path().join("out.txt")).unwrap(), "earlier");
    assert!(error.contains("bad.json: "), "{error}");
    error
}

#[test]
fn known_work_adds_up_in_our_reports_and_in_papis() {
    for papi in [Papi::Ours, Papi::Conda72] {
        let program = Build::new("c/high_level/report_regions.c").against(papi).compile();
        let run = program.run().arg("halo").env("PAPI_EVENTS", "perf::PAGE-FAULTS").ok();
        let summary = &results(report().dir(&run.dir))[0];
        for (region, calls, threads, pages) in [("solve", 3, 2, 3000), ("setup", 1, 1, 400)] {
            let found = named(&summary["regions"], region);
            assert_eq!([&found["calls"], &found["threads"]], [calls, threads], "{papi:?}");
            let faults = event(summary, region, "perf::PAGE-FAULTS")["value"].as_i64().unwrap();
            assert!((pages..pages + 100).contains(&faults), "{papi:?} {region}: {faults}");
        }
    }
}

/// The Python package holds PAPI 6.0, which needs a CPU that it knows.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_report_of_papi_6_is_read() {
    let script = "from pypapi import papi_high as papi\nimport mmap, time\n\
        papi.hl_region_begin('outer'); papi.hl_read('outer')\n\
        for call in range(3):\n    \
            pages = mmap.mmap(-1, 1000 * 4096); papi.hl_region_begin('solve')\n    \
            for page in range(1000): pages[page * 4096] = 1\n    \
            papi.hl_region_end('solve')\n\
        papi.hl_region_end('outer')";
    let python = Run::new(capi_tests::target_dir().join("python-papi/bin/python"));
    let python = python.args(["-c", script]).model("skylake-sp").env("PMI_RANK", "0");
    let run = python.env("PAPI_EVENTS", "perf::PAGE-FAULTS").ok();
    let text = fs::read_to_string(run.dir.join("papi_hl_output/rank_0000")).unwrap();
    let summary = &results(report().dir(&run.dir))[0];
    for (region, calls) in [("solve", 3), ("outer", 1)] {
        assert_eq!(named(&summary["regions"], region)["calls"], calls);
        let faults = event(summary, region, "perf::PAGE-FAULTS")["value"].as_i64().unwrap();
        assert!((3000..3100).contains(&faults), "{region}: {faults}");
    }
    let raw: Value = serde_json::from_str(&text).unwrap();
    let number = |text: &Value| text.as_str().unwrap().parse::<f64>().unwrap();
    let cycles = number(&raw["threads"][0]["regions"][1]["solve"]["cycles"]);
    let seconds = named(&summary["regions"], "solve")["seconds"].as_f64().unwrap();
    assert!((seconds - cycles / number(&raw["cpu in mhz"]) / 1e6).abs() < 1e-8);
    assert_eq!(written_summary(&text)["solve"]["region_count"], 3);
    tool("papi_hl_output_writer").args(["--type", "detail"]).dir(&run.dir).ok();
}

#[test]
fn the_sample_of_regions_opens_whole() {
    let summary = &results(report().arg(sample("papi_hl_output")))[0];
    assert_eq!([&summary["processes"], &summary["threads"]], [2, 4]);
    // Each of the six calls had 15 million FMAs on four lanes.
    let operations = event(summary, "solve", "PAPI_DP_OPS");
    assert_eq!(operations["value"], 6 * 15_000_000 * 8);
    assert_eq!(operations["per_thread"], json!({"min": 120e6, "max": 240e6}));
    assert_eq!(named(&summary["regions"], "setup")["ipc"], 1.5);
    assert!((event(summary, "halo exchange", SHARE)["value"].as_f64().unwrap() - 70.0).abs() < 1.0);
    assert_eq!(summary["problems"][0]["item"], "PAPI_NO_SUCH");
    assert_eq!(summary["problems"][0]["times"], 2);

    let lone = report().arg(sample("papi_hl_output/rank_000001.json")).ok().stdout;
    assert!(lone.contains("Only 1 of the job's 2 ranks"), "{lone}");
}

#[test]
fn the_samples_of_saved_results_open_whole() {
    for kind in ["stat", "topdown", "flops", "validate"] {
        let path = sample(&format!("{kind}.json"));
        let mut saved: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(saved.as_object_mut().unwrap().remove("papirus_format").unwrap(), 1);
        assert_holds(&results(report().arg(&path))[0], &saved);
        assert!(report().arg(&path).arg("--csv").ok().stdout.starts_with("source,"));
    }
    // Two CPUs did 2e9 instructions on two lanes and 4e8 scalar ones each second.
    let monitor = &results(report().arg(sample("monitor.json")))[0];
    let gflops = named(&monitor["columns"], "gflops");
    assert_eq!(monitor["samples"], 6);
    for (found, truth) in [(&gflops["mean"], 4.4), (&gflops["cpu_means"][1], 0.4)] {
        assert!((found.as_f64().unwrap() - truth).abs() < 0.01, "{gflops}");
    }
    let text = report().arg(sample("")).ok().stdout;
    for title in ["Regions", "Counts", "Top-down", "FLOPs", "Monitor", "Validation"] {
        assert!(text.contains(&format!("{title}: ")), "{text}");
    }
}

/// Later releases may add fields, and a double may come back off in its last digit.
fn assert_holds(found: &Value, saved: &Value) {
    match saved {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, one)| assert_holds(&found[key], one))
        }
        Value::Array(list) => (0..).zip(list).for_each(|(at, one)| assert_holds(&found[at], one)),
        Value::Number(number) => {
            let [found, saved] = [found.as_f64(), number.as_f64()].map(Option::unwrap);
            assert!((found - saved).abs() <= saved.abs() * 1e-15, "{found} is not {saved}");
        }
        _ => assert_eq!(found, saved),
    }
}

#[test]
fn shares_are_weighted_and_levels_are_averaged() {
    let threads =
        |one: Value, other: Value| summary_of(&[papi_report(&[("a", 1, one), ("a", 3, other)])]);
    let by_time = threads(json!({SHARE: 10.0, "level": "6"}), json!({SHARE: 50.0, "level": "2"}));
    assert_eq!(event(&by_time, "a", SHARE)["value"], 40.0);
    assert_eq!(event(&by_time, "a", "level")["value"], 4.0);
    let busy = json!({SHARE: 10.0, "PAPI_TOT_CYC": "900"});
    let by_cycles = threads(busy.clone(), json!({SHARE: 50.0, "PAPI_TOT_CYC": "100"}));
    assert_eq!(event(&by_cycles, "a", SHARE)["value"], 14.0);
    let lacking_cycles = threads(busy, json!({SHARE: 50.0, "PAPI_TOT_CYC": false}));
    assert_eq!(event(&lacking_cycles, "a", SHARE)["value"], 40.0);
}

/// The text of a report of report_regions.c on the model.
#[cfg(target_arch = "x86_64")]
fn modelled_report(events: &str, variables: &[(&str, &str)]) -> String {
    let run = capi_tests::c("high_level/report_regions").run().arg("halo").model("sapphire-rapids");
    let run = variables.iter().fold(run, |run, (name, value)| run.env(name, value));
    let output = run.env("PAPI_EVENTS", events).ok();
    fs::read_to_string(output.dir.join("papi_hl_output/rank_000000.json")).unwrap()
}

#[test]
#[cfg(target_arch = "x86_64")]
fn shares_are_weighted_by_their_recorded_slots() {
    let one = modelled_report(SHARE, &[]);
    let parsed: Value = serde_json::from_str(&one).unwrap();
    // 20 ms at 2 GHz on a core that is six slots wide.
    let slots = &named(&parsed["threads"]["0"]["totals"], "setup")["events"][SHARE]["slots"];
    assert!(slots.as_u64().unwrap().abs_diff(240_000_000) < 240_000, "{slots}");
    let total = regex_lite::Regex::new(r#""value":[^}]*"#).unwrap();
    let with = |percent: f64, slots: u32| {
        let fields = format!(r#""value":{percent:.1},"coverage":1.0,"slots":{slots}"#);
        total.replace_all(&one, fields).into_owned()
    };
    let summary = summary_of(&[with(10.0, 900), with(50.0, 100)]);
    assert_eq!(event(&summary, "setup", SHARE)["value"], 14.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_node_wide_event_counts_once_for_each_node() {
    let node = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let dir = scratch();
    let file = dir.path().join("events.csv");
    fs::write(&file, "EVENT,BYTES,DERIVED_INFIX,64*N0,uncore_imc::cas_count_read").unwrap();
    for name in ["rapl:::PACKAGE_ENERGY", "uncore_imc::cas_count_read", "BYTES"] {
        let here = modelled_report(name, &[("PAPI_USER_EVENTS_FILE", file.to_str().unwrap())]);
        let elsewhere = here.replace(node.trim(), "another");
        let unknown = here.replace("\"node\":", "\"unknown\":");
        let alone = summary_of(&[&here]);
        let once = event(&alone, "setup", name)["value"].as_u64().unwrap();
        assert!(once > 0);
        assert_eq!(event(&summary_of(&[&here, &elsewhere]), "setup", name)["value"], 2 * once);
        let twice = summary_of(&[&here, &here, &elsewhere]);
        assert_eq!(event(&twice, "setup", name)["value"], 2 * once);
        assert!(twice["notes"].to_string().contains("each node once"));
        let of_threads = event(&alone, "solve", name);
        assert_eq!(of_threads["value"].as_f64(), of_threads["per_thread"]["max"].as_f64());

        let summary = summary_of(&[&here, &unknown]);
        let found = event(&summary, "setup", name);
        assert!(found["value"].is_null() && found["shared"] == true, "{found}");
        assert!(found["per_thread"]["min"].as_f64() > Some(0.0), "{found}");
        assert!(summary["notes"].to_string().contains("no total"));
        assert!(written_summary(&here)["solve"][name].get("total").is_none());
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn threads_that_each_count_their_whole_process_have_no_total() {
    let name = "perf::PAGE-FAULTS";
    let text = modelled_report(name, &[("PAPIRUS_HL_WHOLE_PROCESS", "1")]);
    let summary = summary_of(&[&text, &text]);
    assert!(event(&summary, "setup", name)["value"].as_u64() >= Some(800));
    assert!(event(&summary, "solve", name)["value"].is_null());
    let solve = &written_summary(&text)["solve"];
    assert!(solve[name].get("total").is_none() && solve[name]["min"].as_u64() >= Some(1000));
    assert!(solve["real_time_nsec"]["total"].is_u64());
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_users_ratio_has_neither_a_total_nor_a_rate() {
    let dir = scratch();
    let file = dir.path().join("events.csv");
    let lines = "EVENT,IPC,DERIVED_INFIX,100*N0/N1,PAPI_TOT_INS,PAPI_TOT_CYC\n\
                 EVENT,TWICE,DERIVED_ADD,IPC,IPC\nEVENT,KILO,DERIVED_INFIX,N0/1000,PAPI_TOT_INS";
    fs::write(&file, lines).unwrap();
    let variable = ("PAPI_USER_EVENTS_FILE", file.to_str().unwrap());
    let text = modelled_report("IPC,TWICE,KILO", &[variable]);
    let summary = summary_of(&[&text]);
    assert_eq!(event(&summary, "solve", "KILO")["value"], 270_000);
    for (name, truth) in [("IPC", 150.0), ("TWICE", 300.0)] {
        assert_eq!(event(&summary, "setup", name)["value"].as_f64(), Some(truth));
        let found = event(&summary, "solve", name);
        assert!(found["value"].is_null() && found["per_second"].is_null(), "{found}");
        assert_eq!(found["per_thread"], json!({"min": truth, "max": truth}));
        assert!(written_summary(&text)["solve"][name].get("total").is_none());
    }
    let stat = tool("papirus").args(["stat", "-e", "IPC,KILO", "true"]).model("sapphire-rapids");
    let table = stat.env("PMU_MODEL_WORK", "cpu-time").env(variable.0, variable.1).ok().stderr;
    let has_rate = |name| table.lines().any(|row| row.contains(name) && row.ends_with("/s"));
    assert_eq!((has_rate("IPC"), has_rate("KILO")), (false, true), "{table}");
}

/// What `papi_hl_output_writer` makes of one report.
#[cfg(target_arch = "x86_64")]
fn written_summary(text: &str) -> Value {
    let dir = scratch();
    fs::write(dir.path().join("r.json"), text).unwrap();
    let writer = tool("papi_hl_output_writer").args(["--source_file=r.json", "--notation=raw"]);
    serde_json::from_str(&writer.dir(&dir).ok().stdout).unwrap()
}

#[test]
fn a_sum_with_a_missing_part_is_missing() {
    for lacking in [json!({"E": false}), json!({"E": "-5"}), json!({})] {
        let ranks =
            [("a", 1, json!({"E": "100"})), ("a", 3, lacking)].map(|one| papi_report(&[one]));
        let summary = summary_of(&ranks);
        let found = event(&summary, "a", "E");
        assert!(found["value"].is_null(), "{found}");
        assert_eq!([&found["coverage"], &found["per_second"]], [0.25, 100.0]);
    }
}

#[test]
fn sums_stay_exact_past_the_reach_of_a_double() {
    let rank = papi_report(&[("a", 1, json!({"E": "9007199254740993"}))]);
    assert_eq!(event(&summary_of(&[&rank; 3]), "a", "E")["value"], 27_021_597_764_222_979u64);
}

#[test]
fn directories_are_separate_runs_unless_merged_and_no_file_counts_twice() {
    let dir = scratch();
    for run in ["one", "two"] {
        fs::create_dir(dir.path().join(run)).unwrap();
        let text = papi_report(&[("a", 1, json!({"E": "5"}))]);
        fs::write(dir.path().join(run).join("rank_0.json"), text).unwrap();
    }
    let all = || report().args(["one", "two", "./one/rank_0.json"]).dir(&dir);
    let totals =
        |run| Vec::from_iter(results(run).iter().map(|one| event(one, "a", "E")["value"].clone()));
    assert_eq!(totals(all()), [5, 5]);
    assert_eq!(totals(all().arg("--merge")), [10]);
    let onto_input = all().args(["-o", "two/rank_0.json"]).fails();
    assert!(onto_input.stderr.contains("one of the files to summarise"), "{onto_input}");
}

#[test]
fn names_stay_text_in_tables_and_csv() {
    let dir = scratch();
    let name = "=SUM(A1),\"x\"\u{1b}[2J\n";
    fs::write(dir.path().join("r.json"), papi_report(&[(name, 1, json!({}))])).unwrap();
    let run = || report().arg("r.json").dir(&dir);
    assert!(run().ok().stdout.contains(r#"=SUM(A1),"x"\u{1b}[2J\n"#));
    let csv = run().arg("--csv").ok().stdout;
    let row = csv::Reader::from_reader(csv.as_bytes()).into_records().next().unwrap().unwrap();
    assert_eq!(&row[1], r#"'=SUM(A1),"x"\u{1b}[2J\n"#);
    assert_eq!(results(run())[0]["regions"][0]["name"], name);
}

#[test]
fn files_as_editors_save_them_give_the_same_result() {
    for name in ["papi_hl_output/rank_000000.json", "monitor.json", "validate.json"] {
        let clean = fs::read_to_string(sample(name)).unwrap();
        let untidy = format!("\u{feff}\r\n  {}", clean.replace('\n', " \t\r\n\r\n"));
        assert_eq!(summary_of(&[untidy]), summary_of(&[clean]), "{name}");
    }
}

#[test]
fn the_fixed_words_of_saved_results_may_be_in_any_case() {
    let keys =
        "kind|accuracy|precision|width|size|group|verdict|domain|core_type|parent|bottleneck";
    let words = regex_lite::Regex::new(&format!(r#"("(?:{keys})": ?)"([^"]*)""#)).unwrap();
    for kind in ["stat", "topdown", "flops", "monitor", "validate"] {
        let clean = fs::read_to_string(sample(&format!("{kind}.json"))).unwrap();
        let loud = words.replace_all(&clean, |found: &regex_lite::Captures| {
            format!("{}\" {}\"", &found[1], found[2].to_uppercase())
        });
        let loud = loud.replace("\"retiring\"", "\"Retiring\"");
        assert!(loud.contains("\" EXACT\""), "{kind}");
        assert_eq!(summary_of(&[loud]), summary_of(&[clean]), "{kind}");
    }
}

#[test]
fn ranks_that_spell_an_event_differently_add_up() {
    let clean = fs::read_to_string(sample("papi_hl_output/rank_000000.json")).unwrap();
    let other = clean.replace("PAPI_TOT_", " papi_tot_").replace("\"delta", "\"Delta ");
    let other = other.replace("\"topdown\"", "\"TOPDOWN\"").replace("\"exact", "\"EXACT");
    assert_eq!(summary_of(&[&clean, &other]), summary_of(&[&clean, &clean]));
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_a_cure() {
    let read = |name| fs::read_to_string(sample(name)).unwrap();
    let (regions, stat) = (read("papi_hl_output/rank_000000.json"), read("stat.json"));
    let first_lines = |text: &str| Vec::from_iter(text.lines().take(9)).join("\n");
    let with_value = |value| papi_report(&[("a", 1, json!({"E": value}))]);
    for (text, parts) in [
        (first_lines(&regions), ["line 9", "cut short"]),
        (first_lines(&stat), ["line 9", "cut short"]),
        (String::new(), ["line 1", "cut short"]),
        (regions.replace("\"version\":1", "\"version\":3"), ["format 3", "use the release"]),
        (stat.replace("_format\": 1", "_format\": 3"), ["format 3", "use the release"]),
        (regions.replace("\"cpu_info\":", "\"cpu_info\""), ["line 3", "not valid JSON"]),
        (regions.repeat(2), ["trailing characters", "leave the file out"]),
        (with_value("12x"), ["\"12x\" is not a count", "mend that line"]),
        ("{\"a\": 1}".into(), ["`threads`", "only reports of"]),
        (stat.replace("\"stat\"", "\"doctor\""), ["papirus doctor", "leave it out"]),
        (
            read("monitor.json").replace("\"total\":[", "\"total\":[1,"),
            ["sample 1", "file of its own"],
        ),
    ] {
        let error = refusal(text);
        assert!(parts.iter().all(|part| error.contains(part)), "{parts:?}: {error}");
    }
    assert!(report().fails().stderr.contains("cannot open papi_hl_output"));
    assert!(report().arg(sample("")).arg("--csv").fails().stderr.contains("different kinds"));
}

#[test]
fn a_saved_result_with_any_list_emptied_causes_no_panic() {
    fn lists(value: &Value, path: String, found: &mut Vec<String>) {
        if let Some(list) = value.as_array() {
            list.iter().take(1).for_each(|first| lists(first, format!("{path}/0"), found));
            found.push(path);
        } else if let Some(fields) = value.as_object() {
            fields.iter().for_each(|(key, one)| lists(one, format!("{path}/{key}"), found));
        }
    }
    let dir = scratch();
    for kind in ["stat", "topdown", "flops", "validate"] {
        let text = fs::read_to_string(sample(&format!("{kind}.json"))).unwrap();
        let text = text.replace("contention_percent\": null", "contention_percent\": 5");
        let (whole, mut paths) = (serde_json::from_str::<Value>(&text).unwrap(), Vec::new());
        lists(&whole, String::new(), &mut paths);
        for path in paths {
            let mut saved = whole.clone();
            *saved.pointer_mut(&path).unwrap() = json!([]);
            fs::write(dir.path().join("saved.json"), saved.to_string()).unwrap();
            for form in [&[][..], &["--csv"], &["--html"]] {
                report().arg("saved.json").args(form).dir(&dir).ok();
            }
        }
    }
}

#[test]
fn an_oversized_file_is_refused_unread() {
    for (name, gibibytes) in [("stat.json", 1), ("papi_hl_output/rank_000000.json", 64)] {
        let dir = scratch();
        let path = dir.path().join("big.json");
        fs::write(&path, fs::read(sample(name)).unwrap()).unwrap();
        fs::File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_len((gibibytes << 30) + 1)
            .unwrap();
        let error = within(64, report().arg(&path)).fails().stderr;
        assert!(error.contains(&format!("limit of {gibibytes} GiB")), "{error}");
    }
}

#[test]
fn a_monitor_is_weighted_by_time_and_its_ratios_by_busy_time() {
    let head =
        fs::read_to_string(sample("monitor.json")).unwrap().lines().next().unwrap().to_owned();
    let row = |seconds, total| json!({"seconds": seconds, "total": total, "cpus": [], "coverage": [1, 1, 1]});
    let rows =
        [row(1, json!([90, 8, 2])), row(4, json!([10, 0, 1])), row(5, json!([0, null, null]))];
    let summary = summary_of(&[format!("{head}\n{}\n{}\n{}\n{{\"seco", rows[0], rows[1], rows[2])]);
    let means =
        ["busy", "gflops", "ipc"].map(|name| named(&summary["columns"], name)["mean"].clone());
    assert_eq!(means, [24.0, 2.0, 1.75]);
    assert_eq!(summary["cut_short"], true);
}

/// Caps the heap, in MiB.
fn within(mebibytes: u64, run: Run) -> Run {
    run.under(["prlimit", &format!("--data={}", mebibytes << 20)])
}

fn write_ranks(dir: &Path, ranks: u64) {
    let text = fs::read(sample("papi_hl_output/rank_000000.json")).unwrap();
    (0..ranks).for_each(|rank| {
        fs::write(dir.join(format!("rank_{rank:06}.json")), of_process(&text, rank as usize))
            .unwrap()
    });
}

/// One thread's calls of one region, as PAPI writes them.
fn write_calls(dir: &Path, calls: u64) {
    let call = r#"{"name":"a","parent_region_id":"-1","cycles":"9","real_time_nsec":"4","E":"3"}"#;
    let all = Vec::from_iter((0..calls).map(|id| format!("\"{id}\":{call}"))).join(",\n");
    let events = r#""event_definitions":{"E":{"component":"perf_event","type":"delta"}}"#;
    let text = format!(r#"{{{events},"threads":{{"0":{{"regions":{{{all}}}}}}}}}"#);
    fs::write(dir.join("rank_000000.json"), text).unwrap();
}

#[test]
fn memory_grows_with_neither_ranks_nor_calls() {
    let (ranks, calls) = (scratch(), scratch());
    write_ranks(ranks.path(), 1000);
    let summary = &results(within(6, report().arg(ranks.path())))[0];
    assert_eq!(event(summary, "solve", "PAPI_DP_OPS")["value"], 1000 * 360_000_000u64);
    write_calls(calls.path(), 100_000);
    let summary = &results(within(6, report().arg(calls.path())))[0];
    assert_eq!(event(summary, "a", "E")["value"], 300_000);
}

#[test]
fn its_own_json_gives_the_same_report() {
    let dir = scratch();
    report().arg(sample("")).arg(sample("format-2")).args(["-o", "all.json"]).dir(&dir).ok();
    for form in [&[][..], &["--html"]] {
        let direct = report().arg(sample("")).arg(sample("format-2")).args(form).ok().stdout;
        assert_eq!(report().arg("all.json").args(form).dir(&dir).ok().stdout, direct);
    }
    let earlier = results(report().arg(sample("summaries/format-1.json")));
    let saved: Value =
        serde_json::from_slice(&fs::read(sample("summaries/format-1.json")).unwrap()).unwrap();
    assert_holds(&earlier.into(), &saved["results"]);
    report().arg(sample("summaries")).arg("--html").ok();
}

#[test]
fn the_samples_of_format_2_open_whole() {
    for kind in ["stat", "topdown", "flops", "profile", "roofline"] {
        let path = sample(&format!("format-2/{kind}.json"));
        let mut saved: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(saved.as_object_mut().unwrap().remove("papirus_format").unwrap(), 2);
        assert_holds(&results(report().arg(&path))[0], &saved);
    }
    let summary = &results(report().arg(sample("format-2/papi_hl_output")))[0];
    assert_eq!(event(summary, "solve", "PAPI_DP_OPS")["value"], 6 * 15_000_000 * 8);
    assert_eq!(named(&summary["regions"], "solve")["slowest_thread"]["thread"], "1");
    assert_eq!([&summary["origin"]["job"], &summary["origin"]["step"]], ["812", "0"]);
    assert_eq!(named(&summary["tree"], "solve")["calls"], 6);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn metrics_of_regions_combine_by_their_own_rules() {
    let one = modelled_report("metric:::ipc,metric:::gflops", &[]);
    let total = regex_lite::Regex::new(r#""value":[^}]*"#).unwrap();
    let with = |value: f64, weight: f64| {
        total
            .replace_all(&one, format!(r#""value":{value:.1},"coverage":1.0,"weight":{weight}"#))
            .into_owned()
    };
    let summary = summary_of(&[with(6.0, 1.0), with(2.0, 3.0)]);
    assert_eq!(event(&summary, "setup", "metric:::ipc")["value"], 3.0);
    assert_eq!(event(&summary, "setup", "metric:::gflops")["value"], 4.0);
    assert_eq!(event(&summary_of(&[&one]), "solve", "metric:::ipc")["value"], 1.5);
}

#[test]
fn the_tree_comes_from_the_calls_where_a_report_has_none_and_recursion_counts_once() {
    let calls =
        [("main", -1, 10), ("a", 0, 6), ("b", 1, 4), ("a", 2, 3), ("b", 0, 1), ("b", -1, 10)];
    let call = |(id, (name, parent, seconds)): (usize, &(&str, i32, u32))| {
        format!(
            r#""{id}":{{"name":"{name}","parent_region_id":"{parent}","real_time_nsec":"{seconds}000000000","E":"{seconds}"}}"#
        )
    };
    let calls = Vec::from_iter(calls.iter().enumerate().map(call)).join(",");
    let events = r#""event_definitions":{"E":{"component":"perf_event","type":"delta"}}"#;
    let summary =
        summary_of(&[format!(r#"{{{events},"threads":{{"0":{{"regions":{{{calls}}}}}}}}}"#)]);
    let row = |one: &Value| {
        format!(
            "{} {} {} {} {}",
            one["depth"], one["name"], one["calls"], one["seconds"], one["own_seconds"]
        )
    };
    let mut tree = Vec::from_iter(summary["tree"].as_array().unwrap().iter().map(row));
    tree.retain(|row| *row != r#"0 "b" 1 10.0 10.0"#);
    assert_eq!(
        tree,
        [
            r#"0 "main" 1 10.0 3.0"#,
            r#"1 "a" 2 6.0 5.0"#,
            r#"2 "b" 1 4.0 1.0"#,
            r#"1 "b" 1 1.0 1.0"#
        ]
    );
    assert_eq!([&event(&summary, "a", "E")["value"], &event(&summary, "b", "E")["value"]], [6, 15]);
    assert_eq!(summary["seconds"], 20.0);
}

#[test]
fn two_jobs_in_one_directory_stay_apart_and_a_copy_counts_once() {
    let (dir, text) = (
        scratch(),
        fs::read_to_string(sample("format-2/papi_hl_output/rank_000000.json")).unwrap(),
    );
    for (name, text) in
        [("a.json", text.clone()), ("b.json", text.replace("\"812\"", "\"813\"")), ("c.json", text)]
    {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let runs = results(report().arg(dir.path()));
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["processes"])), [1, 1]);
    assert!(runs[0]["notes"].to_string().contains("1 file that is a copy"));
}

#[test]
fn workers_that_took_turns_have_no_rate() {
    let program = Build::new("c/high_level/workers.c").compile();
    for words in [&[][..], &["together"]] {
        let run = program.run().args(words).env("PAPI_EVENTS", "perf::TASK-CLOCK").ok();
        let summary = &results(report().dir(&run.dir))[0];
        let time = event(summary, "work", "perf::TASK-CLOCK");
        assert_eq!(named(&summary["regions"], "work")["processes"], 3);
        assert_eq!(time["job_per_second"].is_null(), words.is_empty(), "{summary}");
    }
}
