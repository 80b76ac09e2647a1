//! `papirus profile` on the real kernel's software events.

use std::path::Path;

use capi_tests::{Build, Program, Run, root, scratch};
use serde_json::Value;

use super::{assert_says, bash, json, named, papirus};

fn known(flags: &[&str]) -> Program {
    let build = Build::new("c/profile/known.c").unlinked().flag("-g");
    flags.iter().fold(build, Build::flag).compile()
}

fn library() -> Program {
    known(&["-shared", "-fPIC"])
}

/// Profiles a program with these options, as JSON.
fn profile(options: &str, program: &Path) -> Run {
    papirus(&format!("profile --json -o - {options} --")).arg(program)
}

#[track_caller]
fn assert_covers(figure: &Value, truth: f64, widest: f64) {
    let [value, error] = ["value", "error"].map(|key| figure[key].as_f64().unwrap_or(f64::NAN));
    assert!((value - truth).abs() <= error && error <= widest, "{figure} for {truth}");
}

fn names(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[test]
fn known_times_and_faults_are_within_their_bars_in_threads_children_and_libraries() {
    let (program, library) = (known(&[]), library());
    for place in [None, Some(library.path())] {
        let run = |options| profile(options, program.path()).arg("1000").args(place).unprivileged();
        let times = json(&run("").env("NO_FAULTS", "1").ok());
        let faults = json(&run("-e page-faults -c 7").ok());
        let functions = [("sixty", 60.0, 1000.0), ("thirty", 30.0, 3000.0), ("ten", 10.0, 6000.0)];
        for (name, percent, pages) in functions {
            assert_covers(&named(&times["functions"], name)["percent"], percent, 2.5);
            assert_covers(&named(&times["functions"], name)["seconds"], percent / 100.0, 0.025);
            assert_covers(&named(&faults["functions"], name)["figures"][0], pages, 400.0);
        }
        assert_eq!(times["threads"].as_array().unwrap().len(), if place.is_some() { 3 } else { 1 });
        assert!(faults["counters"][1]["unsampled"].as_f64().unwrap() < 0.02, "{faults:#}");
    }
}

#[test]
fn every_fault_is_charged_to_its_line_and_library() {
    let (program, library) = (known(&[]), library());
    let run = profile("-e page-faults --by line", program.path()).arg("10").arg(library.path());
    let result = json(&run.ok());
    let source = std::fs::read_to_string(root().join("capi-tests/c/profile/known.c")).unwrap();
    let number = 1 + source.lines().position(|line| line.contains("the faulting line")).unwrap();
    let lines = result["lines"].as_array().unwrap().iter();
    let lines =
        lines.filter(|row| row["name"].as_str().unwrap().ends_with(&format!("known.c:{number}")));
    let mut found: Vec<_> =
        lines.map(|row| (row["within"].as_str(), row["figures"][0]["value"].as_f64())).collect();
    found.sort_by_key(|found| found.0);
    let expected = [("sixty", 1000.0), ("ten", 6000.0), ("thirty", 3000.0)];
    assert_eq!(found, expected.map(|(name, pages)| (Some(name), Some(pages))));
}

#[test]
fn a_stripped_file_gives_offsets_until_its_debug_file_is_there() {
    let (program, dir) = (known(&["-Wl,--build-id=none"]), scratch());
    let script = r#"objcopy --only-keep-debug --compress-debug-sections "$0" app.debug
        objcopy --strip-all --add-gnu-debuglink=app.debug "$0" app
        nm "$0" | sed -n 's/^0*\(.*\) t sixty$/app+0x\1/p'"#;
    let offset = bash(script).arg(program.path()).dir(&dir).ok().stdout;
    let top = || {
        let result = json(&profile("--by line", &dir.path().join("app")).arg("100").ok());
        [&result["functions"], &result["lines"]].map(|rows| names(rows)[0].to_owned())
    };
    let [function, line] = top();
    assert!(function == "sixty" && line.contains("known.c:"), "{function} {line}");
    bash("echo of another build >>app.debug").dir(&dir).ok();
    assert_eq!(top(), [offset.trim(), "[no line]"]);
}

#[test]
fn a_file_that_changed_since_it_was_mapped_is_not_trusted() {
    let program = known(&[]);
    for build_id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let [first, second] = ["-Dthirty=other", "-Dthirty=more"]
            .map(|name| known(&["-shared", "-fPIC", build_id, name]));
        let swap = format!("cp {0:?} {1:?}.new; mv {1:?}.new {1:?}", second.path(), first.path());
        let result = json(&profile("", program.path()).arg("300").arg(first.path()).arg(swap).ok());
        assert_says(result["warnings"][0].as_str().unwrap(), &["has changed since it was mapped"]);
        assert!(!names(&result["functions"]).contains(&"ten"));
        assert!(names(&result["functions"]).contains(&"sixty"));
    }
}

#[test]
fn functions_of_each_language_have_their_source_names() {
    let dir = scratch();
    let spin = "for (volatile long i = 0; i < 30000000; i = i + 1) {}";
    let sources = [
        (
            "a.cpp",
            "g++ -fopenmp",
            format!("namespace mesh {{ void refine(int) {{\n#pragma omp parallel\n{spin} }} }}\nint main() {{ mesh::refine(1); }}"),
            "mesh::refine(int)",
        ),
        (
            "a.f90",
            "gfortran -fopenmp",
            "module grid\ncontains\nsubroutine sweep\ninteger i\n!$omp parallel do\ndo i = 1, 60000000\nend do\nend subroutine\nend module\nuse grid\ncall sweep\nend".into(),
            "grid::sweep",
        ),
        ("a.rs", "rustc", "fn spin() { let mut i = 0u32; while i < 30000000 { i += 1 } } fn main() { spin() }".into(), "a::spin"),
    ];
    for (file, compiler, text, function) in sources {
        std::fs::write(dir.path().join(file), text).unwrap();
        let mut words = compiler.split(' ').chain([file, "-o", "app"]);
        let mut compile = std::process::Command::new(words.next().unwrap());
        assert!(compile.args(words).current_dir(&dir).status().unwrap().success());
        let run = profile("", &dir.path().join("app")).env("OMP_NUM_THREADS", "2");
        let result = json(&run.env("OMP_WAIT_POLICY", "passive").ok());
        assert_eq!(names(&result["functions"])[0], function);
    }
}

#[test]
fn the_top_functions_of_a_real_program_agree_with_perfs() {
    let dir = scratch();
    bash("seq 200000 | rev >input").dir(&dir).ok();
    // The debug information of libc names the functions that sort spends its time in.
    let sort = "env LC_ALL=C.UTF-8 sort -g --parallel=1 input -o sorted";
    let ours = json(&papirus(&format!("profile --json -o - -F 4000 -- {sort}")).dir(&dir).ok());
    let perf = format!(
        "perf record -q -N -o data -e task-clock:u -- {sort}; perf report -i data --stdio -q --sort dso,sym"
    );
    let report = bash(&perf).dir(&dir).ok().stdout;
    let rows =
        report.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [percent, library, _, name] => {
                Some((percent.trim_end_matches('%').parse::<f64>().ok()?, library, name))
            }
            _ => None,
        });
    let theirs: Vec<_> = rows.filter(|row| !row.2.starts_with("0x")).take(3).collect();
    assert_eq!(theirs.len(), 3, "{report}");
    for (at, (percent, library, name)) in theirs.into_iter().enumerate() {
        let mut own =
            ours["functions"].as_array().unwrap().iter().filter(|row| row["within"] == library);
        // Of a function's aliases, the two tools may choose different ones, and perf keeps suffixes.
        let stem = |name: &str| {
            name.trim_start_matches("__GI")
                .trim_start_matches('_')
                .split(['.', ' '])
                .next()
                .map(String::from)
        };
        let own = own.find(|row| stem(row["name"].as_str().unwrap()) == stem(name));
        let own = own.unwrap_or_else(|| {
            panic!("no {name}, number {at} in\n{report}\n{:?}", names(&ours["functions"]))
        });
        let [value, error] = ["value", "error"].map(|key| own["percent"][key].as_f64().unwrap());
        // Both are samples of different runs, so the bar is doubled twice to fail by chance hardly ever.
        assert!((value - percent).abs() <= 4.0 * error, "{own} against {percent}");
    }
}

#[test]
fn a_running_process_is_sampled_with_its_threads_and_children() {
    let (program, library) = (known(&[]), library());
    let script = r#""$0" 100000 "$1" & pid=$!
        until [ $(ls /proc/$pid/task | wc -l) = 2 ]; do sleep 0.01; done
        $P profile --json -o - -p $pid -d 500ms; status=$?
        kill $(cat /proc/$pid/task/$pid/children) $pid; exit $status"#;
    let result = json(&bash(script).args([program.path(), library.path()]).ok());
    let mut top = names(&result["functions"])[..3].to_vec();
    top.sort_unstable();
    assert_eq!(top, ["sixty", "ten", "thirty"]);
    assert_eq!(result["threads"].as_array().unwrap().len(), 3);
}

#[test]
fn lost_records_are_shown_and_spoil_no_figure_unnoticed() {
    let program = known(&[]);
    // While papirus is stopped, 200,000 faults overrun its buffers.
    let script = r#"kill -STOP $PPID; for run in $(seq 20); do "$0" 0; done; kill -CONT $PPID"#;
    let run =
        papirus("profile -e page-faults --json -o - -- sh -c").arg(script).arg(program.path());
    let result = json(&run.ok());
    assert!(result["lost_records"].as_u64().unwrap() > 0);
    assert!(result["counters"][1]["counted"].as_u64().unwrap() > 200_000);
    assert_eq!(named(&result["functions"], "ten")["figures"][0]["value"], Value::Null);
    assert_says(&result["warnings"].to_string(), &["lost too many samples"]);
}

#[test]
fn too_few_samples_give_no_figure_and_mistakes_a_reason() {
    let program = known(&[]);
    let result = json(&profile("-F 100", program.path()).arg("200").ok());
    assert_eq!(named(&result["functions"], "ten")["percent"]["value"], Value::Null);

    let brief =
        papirus("profile -F 20 -- sh -c").arg("for run in $(seq 20); do NO_FAULTS=1 $0 20; done");
    assert_says(&brief.arg(program.path()).ok().stderr, &["end within one period"]);

    let text =
        papirus("profile --by function,thread --").arg(program.path()).arg("200").ok().stderr;
    assert_says(&text, &["Profile of", "sixty (known)", "thread", "±", "19 cases of 20"]);
    let csv = papirus("profile --csv -o - -e faults --").arg(program.path()).arg("200").ok().stdout;
    assert_says(
        &csv,
        &[
            "by,name,within,samples,percent,percent_error,seconds,seconds_error,faults,faults_error function,sixty,known,",
        ],
    );

    assert_eq!(papirus("profile -- sh -c").arg("exit 7").output().status.code(), Some(7));
    assert_eq!(papirus("profile -- /no/such").output().status.code(), Some(127));
    assert_says(
        &papirus("profile -e cs -- true").fails().stderr,
        &["inside the kernel", "papirus stat"],
    );
    assert_says(&papirus("profile -p 4194303").fails().stderr, &["no running process"]);
}

#[test]
fn ranks_are_merged_compared_and_shown_as_a_page() {
    let (program, dir) = (known(&[]), scratch());
    let script = r#"for rank in 0 1 2; do
            PMI_RANK=$rank PMI_SIZE=3 SLURM_JOB_ID=7 SLURM_STEP_ID=0 $P profile -e faults -o p.json -- "$0" 200
        done
        $P profile -o short.json -- "$0" 200; $P profile -o long.json -- "$0" 400"#;
    bash(script).arg(program.path()).dir(&dir).ok();
    let run = |words: &str| papirus(words).dir(&dir).ok();
    let merged = json(&run("report --json p.json"));
    let merged = &merged["results"][0];
    assert_eq!((&merged["kind"], &merged["ranks"]), (&"profile".into(), &3.into()));
    let sixty = named(&merged["functions"], "sixty");
    assert_covers(&sixty["percent"], 60.0, 3.5);
    assert_covers(&sixty["seconds"], 0.36, 0.03);
    super::assert_near(&sixty["figures"][0]["value"], 3000.0, 6.0);
    assert_eq!(merged["threads"].as_array().unwrap().len(), 3);

    assert_says(
        &run("report --html p.json").stdout,
        &["3 ranks", ">sixty (known)</th>", "whisker"],
    );
    bash("rm p*2*.json").dir(&dir).ok();
    assert_says(&run("report p.json").stdout, &["Profile of 2 ranks", "Missing: 2"]);

    let change = |after: &str| {
        let diff = json(&run(&format!("diff --json short.json {after}")));
        named(&diff["comparisons"][0]["changes"], "sixty: seconds").clone()
    };
    super::assert_near(&change("long.json")["percent"], 100.0, 25.0);
    assert_eq!(change("long.json")["verdict"], "unknown");
    assert_eq!(change("short.json")["verdict"], "within_noise");
}

#[test]
fn rows_with_too_few_samples_are_counted_and_not_listed() {
    let sample = capi_tests::root().join("capi-tests/samples/format-2/profile.json");
    let mut saved: serde_json::Value =
        serde_json::from_slice(&std::fs::read(sample).unwrap()).unwrap();
    let known = saved["functions"][0].clone();
    let brief = serde_json::json!({"name": "brief", "within": "", "samples": 1, "percent": {}, "seconds": {}, "figures": []});
    saved["functions"] = [vec![known], vec![brief; 12]].concat().into();
    let dir = capi_tests::scratch();
    std::fs::write(dir.path().join("p.json"), saved.to_string()).unwrap();
    let text = papirus("report p.json").dir(&dir).ok().stdout;
    assert!(text.contains("all, with 12 not shown") && !text.contains("brief"), "{text}");
}
