//! Memory and reports that do not grow with calls, threads or workers.

use super::*;

#[test]
fn further_calls_are_folded_and_every_tool_has_the_right_sums() {
    with_pages_in_place(|| {
        let output = scenario("folded").ok();
        let report = report(&output);
        assert_eq!(output.stderr, "");
        assert_eq!(counts(&report, "step", FAULTS), [&[2; 1000][..], &[3000]].concat());
        assert_eq!(counts(&report, "outer", FAULTS), [5000]);
        assert_eq!(total(&report, "step")["events"][FAULTS]["value"], 5000);
        let ours = tool("papi_hl_output_writer").arg("--notation=raw").dir(&output.dir).ok().stdout;
        let ours: Value = serde_json::from_str(&ours).unwrap();
        for step in [&papis_summary(&output.dir)["step"], &ours["step"]] {
            assert_eq!([&step["region_count"], &step[FAULTS]["total"]], [2500, 5000]);
            assert_eq!(step["real_time_nsec"]["total"], total(&report, "step")["real_time_nsec"]);
        }
        assert_eq!(ours["step"][FAULTS]["max"], 2);

        let fewer = scenario("folded").env("PAPIRUS_HL_CALLS", " 2").ok();
        assert_eq!(counts(&super::report(&fewer), "step", FAULTS), [2, 2, 4996]);
        assert!(scenario("one").env("PAPIRUS_HL_CALLS", "lots").ok().stderr.contains("`all`"));
    });
}

#[test]
fn further_reads_are_dropped_and_that_is_said() {
    let report = report(&scenario("many_reads").ok());
    assert_eq!(calls(&report["threads"]["0"], "outer")[0][FAULTS].as_object().unwrap().len(), 1001);
    assert_eq!(problems(&report), ["unrecorded outer 1"]);
}

#[test]
fn a_million_calls_take_no_more_memory_or_disk_than_a_thousand() {
    let output = scenario("million").under(["prlimit", "--data=8000000"]).ok();
    assert_eq!(
        (&*output.stderr, &total(&report(&output), "step")["calls"]),
        ("", &1_000_000.into())
    );
    assert!(
        fs::metadata(output.dir.join("papi_hl_output/rank_000000.json")).unwrap().len() < 150_000
    );
}

#[test]
fn recursion_counts_once() {
    with_pages_in_place(|| {
        let output = scenario("recursive").ok();
        let (report, theirs) = (report(&output), papis_summary(&output.dir));
        for (name, faults) in [("descend", 1000), ("between", 910)] {
            assert_eq!(total(&report, name)["calls"], 10);
            assert_eq!(total(&report, name)["events"][FAULTS]["value"], faults);
            assert_eq!(theirs[name][FAULTS]["total"], faults);
        }
        let tree = report["threads"]["0"]["tree"].as_array().unwrap();
        let own: u64 = tree.iter().map(|node| node["own_nsec"].as_u64().unwrap()).sum();
        assert_eq!((tree.len(), &tree[0]["real_time_nsec"]), (2, &own.into()));
    });
}

#[test]
fn ended_threads_past_a_thousand_are_added_up() {
    with_pages_in_place(|| {
        // The first save copies the first thousand, and may come while the growth is being measured.
        let output = scenario("passing_threads").env("PAPIRUS_HL_SAVE_SECONDS", "0").ok();
        let report = report(&output);
        assert_eq!(report["threads"].as_object().unwrap().len(), 1001);
        assert_eq!(report["threads"]["1000"]["threads"], 3000);
        assert_eq!(report["threads"]["1000"]["totals"].as_array().unwrap().len(), 1);
        let work = &papis_summary(&output.dir)["work"];
        assert_eq!([&work["region_count"], &work[FAULTS]["total"]], [4000, 12_000]);
    });
}

#[test]
fn a_forked_worker_does_not_look_at_every_other_report() {
    let trace =
        ["strace", "-fqq", "--seccomp-bpf", "-e", "trace=getdents64,linkat,statx", "-o", "calls"];
    let output = scenario("workers").under(trace).ok();
    let numbers = (0..=200).map(|number| format!("rank_{number:06}.json"));
    assert_eq!(listing(&output.dir.join("papi_hl_output")), Vec::from_iter(numbers));
    let calls = fs::read_to_string(output.dir.join("calls")).unwrap();
    let listed =
        calls.split(" entries */").filter_map(|text| text.rsplit(' ').next()?.parse::<u32>().ok());
    assert!(listed.sum::<u32>() < 200 * 5);
    assert!(calls.lines().count() < 200 * 30, "{}", calls.lines().count());
}

#[test]
fn our_tools_read_however_many_names_we_write() {
    let output = scenario("many_names").env("PAPI_EVENTS", "none").ok();
    let csv = tool("papirus").args(["report", "--csv"]).dir(&output.dir).ok().stdout;
    assert_eq!(csv.lines().count(), 1 + 100_001);
    let written = tool("papi_hl_output_writer").dir(&output.dir).ok().stdout;
    assert_eq!(written.matches("Region count").count(), 100_001);
}
