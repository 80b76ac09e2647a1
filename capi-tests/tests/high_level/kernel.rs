//! Regions on the real kernel, where each touched page is one fault.

use capi_tests::Build;
use serde_json::json;

use super::*;

#[test]
fn nested_regions_and_reads_are_exact() {
    with_pages_in_place(|| {
        let output = scenario("nested").unprivileged().ok();
        let report = report(&output);
        assert_eq!((&*output.stdout, &*output.stderr), ("", ""));
        assert_eq!(report["papirus"]["version"], 2);
        assert_eq!(counts(&report, "inner", FAULTS), [100; 3]);
        let thread = &report["threads"]["0"];
        let (outer, inner) = (&thread["regions"]["0"], &thread["regions"]["3"]);
        assert_eq!(outer[FAULTS], json!({"region_value": "315", "read_1": "10", "read_2": "310"}));
        assert_eq!(
            (number(&outer["parent_region_id"]), number(&inner["parent_region_id"])),
            (-1, 0)
        );
        assert!(
            number(&outer["real_time_nsec"]["region_value"]) > number(&inner["real_time_nsec"])
        );
        assert_eq!(thread["totals"][1]["events"][FAULTS], json!({"value": 300, "coverage": 1.0}));

        let summary = papis_summary(&output.dir);
        assert_eq!(summary["inner"]["region_count"], 3);
        assert_eq!(summary["inner"][FAULTS]["total"], 300);
        assert_eq!(summary["outer"][FAULTS], 315);
    });
}

#[test]
fn the_tree_has_a_region_once_for_each_place_and_within_the_span_of_its_parent() {
    let report = report(&scenario("places").ok());
    let tree = report["threads"]["0"]["tree"].as_array().unwrap();
    let shape = tree.iter().map(|node| json!([node["name"], node["parent"], node["calls"]]));
    let expected = json!([
        ["seldom", null, 2],
        ["shared", 0, 2],
        ["once", 0, 1],
        ["often", null, 4],
        ["shared", 3, 4],
        ["shared", null, 1]
    ]);
    assert_eq!(Value::from_iter(shape), expected);
    let span = |node: &Value| [0, 1].map(|end| node["span_nsec"][end].as_u64().unwrap());
    for node in tree {
        let [first, last] = span(node);
        assert!(last - first >= node["real_time_nsec"].as_u64().unwrap(), "{node}");
        if let Some(parent) = node["parent"].as_u64() {
            let [before, after] = span(&tree[parent as usize]);
            assert!(before <= first && last <= after, "{node}");
        }
    }
}

#[test]
fn our_own_allocations_are_in_no_count() {
    with_pages_in_place(|| {
        let report = report(&scenario("many").env("PAPIRUS_HL_CALLS", "All").ok());
        assert_eq!(counts(&report, "outer", FAULTS), [7]);
        assert_eq!(counts(&report, "deep", FAULTS), [&[0; 4999][..], &[7]].concat());
        assert_eq!(report["threads"]["0"]["regions"].as_object().unwrap().len(), 25_001);
    });
}

#[test]
fn a_mistake_costs_only_its_own_region() {
    let output = scenario("mistakes").ok();
    let report = report(&output);
    assert_eq!(counts(&report, "outer", FAULTS), [20]);
    assert_eq!(counts(&report, "first", FAULTS), [3]);
    assert_eq!(counts(&report, "second", FAULTS), [6]);
    assert_eq!(counts(&report, "first", "parent_region_id"), [-1]);
    assert!(counts(&report, "solve", FAULTS).is_empty());
    let expected = [
        "open_region solve 3",
        "unmatched_end early 1",
        "unmatched_end slove 3",
        "unmatched_read unknown 1",
    ];
    assert_eq!(problems(&report), expected);
    assert_eq!(output.stderr.lines().count(), 4, "{}", output.stderr);
    assert_eq!(output.stderr.matches("\"slove\"").count(), 1);
}

#[test]
fn any_name_stays_text() {
    let output = scenario("names").ok();
    let (report, longest) = (report(&output), "x".repeat(4096));
    for name in ["", "a\"b\\c", "line\nend\t\x01", "</script>", "é", r"\xe9", r"\xe8", &longest] {
        assert_eq!(counts(&report, name, FAULTS), [1], "{name}");
    }
}

#[test]
fn threads_that_start_at_once_and_exit_are_all_reported() {
    with_pages_in_place(|| {
        let output = scenario("threads").ok();
        let report = report(&output);
        let threads = report["threads"].as_object().unwrap().values();
        let mut faults: Vec<_> = threads.map(|one| number(&one["regions"]["0"][FAULTS])).collect();
        faults.sort();
        assert_eq!(faults, [100, 200, 300, 400, 500, 600, 700, 800]);
    });
}

#[test]
fn other_threads_count_only_on_request() {
    with_pages_in_place(|| {
        let faults = |run: Run| counts(&report(&run.ok()), "loop", FAULTS)[0];
        assert!(faults(scenario("parallel")) < 100);
        let is_called_a_part = |run: Run| {
            let output = run.ok();
            let text = tool("papirus").arg("report").dir(&output.dir).ok().stdout;
            text.contains("(part: only the 1 thread that marked it")
        };
        assert!(is_called_a_part(scenario("parallel")));
        assert!(!is_called_a_part(scenario("parallel").env("PAPIRUS_HL_WHOLE_PROCESS", "1")));
        assert!(!is_called_a_part(scenario("one")));
        assert!(!is_called_a_part(scenario("saved_often").env("PAPIRUS_HL_SAVE_SECONDS", "0.001")));
        let whole = faults(scenario("parallel").env("PAPIRUS_HL_WHOLE_PROCESS", "1"));
        assert!((3600..3800).contains(&whole), "{whole}");
    });
}

#[test]
fn a_forked_child_reports_only_its_own_regions() {
    with_pages_in_place(|| {
        let output = scenario("forks").ok();
        assert_eq!(output.stderr, "");
        assert_eq!(listing(&output.dir), ["papi_hl_output"]);
        let summary = papis_summary(&output.dir);
        assert_eq!(counts(&report(&output), "before", FAULTS), [10]);
        assert_eq!(summary["before"]["region_count"], 1);
        assert_eq!(summary["child"][FAULTS]["total"], 10_000);
        // After each fork, the parent's pages fault again when it writes to them.
        assert!((1000..1100).contains(&summary["across"][FAULTS].as_i64().unwrap()), "{summary}");
    });
}

#[test]
fn regions_after_shutdown_and_during_exit_are_reported() {
    let linked_statically = Build::new("c/high_level/regions.c").statically().compile();
    for run in [scenario("late"), linked_statically.run().arg("late").env("PAPI_EVENTS", FAULTS)] {
        let output = run.ok();
        let report = report(&output);
        assert_eq!(output.stderr, "");
        for (name, pages) in [("after shutdown", 20), ("handler", 30), ("destructor", 40)] {
            assert_eq!(counts(&report, name, FAULTS), [pages], "{name}");
        }
        assert_eq!(counts(&report, "until exit", FAULTS).len(), 1);
    }
}

#[test]
fn exit_does_not_wait_for_a_thread_that_keeps_recording() {
    assert_eq!(counts(&report(&scenario("busy_exit").ok()), "work", FAULTS).len(), 1);
}

#[test]
fn low_level_sets_count_beside_regions() {
    let report = report(&scenario("with_low_level").ok());
    assert_eq!(counts(&report, "beside", FAULTS), [200]);
    assert_eq!(counts(&report, "restarted", FAULTS), [30]);
    assert_eq!(calls(&report["threads"]["0"], "cut")[0][FAULTS], false);
    assert_eq!(problems(&report), ["uncounted cut 1"]);
}

#[test]
fn events_are_taken_as_people_type_them() {
    let program = c("high_level/regions");
    let run = |list: &str| program.run().arg("one").env("PAPI_EVENTS", list).ok();
    let keys = |report: &Value| {
        report["event_definitions"].as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    for list in [
        " perf::page-faults , PERF::TASK-CLOCK ,\r\n",
        "\u{feff}\"perf::PAGE-FAULTS=delta perf::TASK-CLOCK\"",
        "perf::PAGE-FAULTS;perf::TASK-CLOCK;perf::PAGE-FAULTS",
    ] {
        let output = run(list);
        assert_eq!(output.stderr, "", "{list:?}");
        assert_eq!(keys(&report(&output)), [FAULTS, "perf::TASK-CLOCK"]);
        assert_eq!(counts(&report(&output), "work", FAULTS), [100]);
    }
    let terms = "software/config=2,config1=0/";
    let misspelt = run(&format!("PAPI_TOT_CYCLES,{terms}"));
    assert_eq!(counts(&report(&misspelt), "work", terms), [100]);
    assert_eq!(problems(&report(&misspelt)), ["dropped_event PAPI_TOT_CYCLES 1"]);
    assert_eq!(misspelt.stderr.lines().count(), 1);

    for (list, lines) in [("none", 0), ("NO_SUCH", 1)] {
        let output = run(list);
        assert!(keys(&report(&output)).is_empty());
        assert!(counts(&report(&output), "work", "real_time_nsec")[0] > 0);
        assert_eq!(output.stderr.lines().count(), lines);
    }
    assert!(counts(&report(&run(" ")), "work", "perf::TASK-CLOCK")[0] > 0);
}

#[test]
fn an_instant_event_gives_the_count_so_far() {
    let report = report(&scenario("nested").env("PAPI_EVENTS", "perf::PAGE-FAULTS = Instant").ok());
    assert_eq!(report["event_definitions"][FAULTS]["type"], "instant");
    let so_far = counts(&report, "inner", FAULTS);
    assert!(so_far[0] >= 110);
    assert_eq!([so_far[1] - so_far[0], so_far[2] - so_far[1]], [100, 100]);
}

#[test]
fn a_million_listed_calls_fit_in_little_memory() {
    with_pages_in_place(|| {
        let events = "perf::PAGE-FAULTS,perf::TASK-CLOCK,perf::CPU-CLOCK,perf::MINOR-FAULTS";
        let limited = ["prlimit", "--data=100000000"];
        let run = scenario("million").env("PAPIRUS_HL_CALLS", "all");
        let output = run.env("PAPI_EVENTS", events).under(limited).timeout(300).ok();
        let text = fs::read_to_string(output.dir.join("papi_hl_output/rank_000000.json")).unwrap();
        assert_eq!(text.matches("parent_region_id").count(), 1_000_000);
    });
}
