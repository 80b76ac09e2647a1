//! `papirus topdown`, `papirus flops` and the shares in C, against the model's truth.

use capi_tests::{Program, Run, c};

use crate::{assert_near, assert_says, json, named, papirus, workload};

fn on(cpu: &str, words: &str, program: &Program) -> Run {
    papirus(words).args(["-o", "-"]).arg(program.path()).arg("declared").model(cpu)
}

#[test]
fn topdown_finds_the_true_shares_and_the_bottleneck() {
    let program = workload();
    for cpu in ["sapphire-rapids", "ice-lake", "skylake-sp", "zen4", "future"] {
        let core = &json(&on(cpu, "topdown --json", &program).ok())["cores"][0];
        for (name, truth) in [
            ("retiring", 25.0),
            ("bad_speculation", 10.0),
            ("frontend_bound", 15.0),
            ("backend_bound", 50.0),
            ("memory_bound", 40.0),
            ("core_bound", 10.0),
        ] {
            let percent = &named(&core["shares"], name)["percent"];
            // Only level 1 has architectural events, and a command cannot use the metrics register.
            match cpu == "future" && matches!(name, "memory_bound" | "core_bound") {
                true => assert!(percent.is_null()),
                false => assert_near(percent, truth, 2.5),
            }
        }
        if cpu == "future" {
            let mut shares = core["shares"].as_array().unwrap().iter();
            assert!(
                shares.all(|one| one["percent"].is_null() == one["parent"].is_string()),
                "{core:#}"
            );
            assert_says(&on(cpu, "topdown", &program).ok().stdout, &["No level 2"]);
        }
        let bottleneck = if cpu == "future" { "backend_bound" } else { "memory_bound" };
        assert_eq!(core["bottleneck"], bottleneck, "{cpu}");
        assert_eq!(core["smt_contention_percent"].is_number(), cpu == "zen4");
    }
    let text = on("sapphire-rapids", "topdown", &program).ok().stdout;
    assert_says(&text, &["Memory bound 40.0% ████████ 100.0% ◀ bottleneck", "waits for data"]);
}

#[test]
fn a_hybrid_has_a_tree_for_each_kind_of_core() {
    let program = workload();
    let cores =
        &json(&on("alder-lake", "topdown --json", &program).env("LAST_CPU", "1").ok())["cores"];
    // Two tasks on cores that are six wide, and one on a core that is five wide.
    assert_near(&cores[0]["slots_percent"], 100.0 * 12.0 / 17.0, 1.0);
    assert_eq!(cores[1]["core_type"], "cpu_atom");
    assert_near(&named(&cores[1]["shares"], "backend_bound")["percent"], 50.0, 1.0);
    assert!(named(&cores[1]["shares"], "heavy_operations")["percent"].is_null());
    assert_says(
        &on("alder-lake", "topdown", &program).ok().stdout,
        &["cpu_atom: the program did not run there"],
    );
}

#[test]
fn flops_are_true_by_precision_and_width() {
    let program = workload();
    for cpu in ["sapphire-rapids", "skylake-sp", "nehalem", "zen5", "alder-lake"] {
        let flops = json(&on(cpu, "flops --json", &program).ok());
        assert_near(&flops["operations"], 2.4e8, 2.4e5);
        assert_near(&flops["vectorised_percent"], 75.0, 0.1);
        let seconds = flops["run"]["elapsed_seconds"]["value"].as_f64().unwrap();
        assert_near(&flops["gflops"], 0.24 / seconds, 0.001 / seconds);
    }
    let rows = on("sapphire-rapids", "flops --csv --precision Double", &program).ok().stdout;
    assert_says(
        &rows,
        &["double,scalar,60000000,", "double,128-bit,180000000,", "total,,240000000,"],
    );
}

#[test]
fn the_total_of_flops_is_counted_whole_while_the_classes_take_turns() {
    let program = workload();
    for cpu in ["sapphire-rapids", "zen5"] {
        let run = papirus("flops --json -o -").arg(program.path()).arg("phases").model(cpu);
        let flops = json(&run.ok());
        assert_near(&flops["operations"], 2.4e8, 0.0);
        assert!(flops["coverage"] == 1.0 && flops["accuracy"] == "exact", "{flops:#}");
        let class = &flops["classes"][0];
        assert!(class["coverage"].as_f64() < Some(1.0) && class["accuracy"] == "approximate");
    }
}

#[test]
fn a_guest_that_lists_slots_and_refuses_them_gets_top_down_from_general_counters() {
    let core = &json(&on("ice-lake-vm", "topdown --json", &workload()).ok())["cores"][0];
    assert_near(&named(&core["shares"], "backend_bound")["percent"], 50.0, 2.5);
}

#[test]
fn what_a_cpu_cannot_tell_about_flops_is_said() {
    let program = workload();
    let text = on("sandy-bridge", "flops", &program).env("FROM_MEMORY", "1").ok().stdout;
    assert_says(&text, &["ESTIMATED", "Accuracy estimate", "ten times too many", "Integer work"]);
    assert_says(&on("haswell", "flops", &program).fails().stderr, &["Haswell", "the nearest is"]);
    assert_says(
        &on("zen4", "flops --precision double", &program).fails().stderr,
        &["count them all"],
    );
    let mixed = json(&on("zen4", "flops --json", &program).ok());
    assert!(mixed["vectorised_percent"].is_null());
    assert_near(&mixed["operations"], 2.4e8, 2.4e5);

    let partial = json(&on("alder-lake", "flops --json", &program).env("LAST_CPU", "1").ok());
    assert!(partial["operations"].is_null() && partial["partial"] == true);
    assert_says(
        &partial["notes"].to_string(),
        &["400,000,000 instructions ran on cpu_atom", "taskset"],
    );
}

#[test]
fn c_gets_the_twelve_shares() {
    let program = c("sets/topdown_shares");
    for (cpu, shares) in
        [("sapphire-rapids", "12"), ("zen5", "12"), ("future", "12"), ("no-pmu", "0")]
    {
        program.run().arg(shares).model(cpu).ok();
    }
}
