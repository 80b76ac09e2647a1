//! `papirus profile` on programs that are easy to profile wrongly.

use capi_tests::{Build, Program, scratch};
use serde_json::Value;

use super::{assert_says, bash, json, named, papirus};

fn awkward() -> Program {
    Build::new("c/profile/awkward.c").unlinked().compile()
}

fn profile(options: &str, words: &str) -> Value {
    let (program, run) = (awkward(), papirus(&format!("profile --json -o - {options} --")));
    json(&run.arg(program.path()).args(words.split(' ')).ok())
}

/// Runs a script in a new directory, with `$0` as the awkward program.
fn script(text: &str) -> String {
    let (program, dir) = (awkward(), scratch());
    bash(&format!("set -e\n{text}")).arg(program.path()).dir(&dir).ok().stdout
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(&script(text)).unwrap()
}

/// The name of each row that has 20 samples of the time, and what it is within.
fn busy(rows: &Value) -> Vec<String> {
    let rows = rows.as_array().unwrap().iter().filter(|row| row["samples"].as_u64() >= Some(20));
    let text = |row: &Value, key| row[key].as_str().unwrap().to_owned();
    let mut names =
        Vec::from_iter(rows.map(|row| text(row, "name") + " in " + &text(row, "within")));
    names.sort();
    names
}

const SPIN: &str = "spin='for (volatile long i = 0; i < 100000000; i++);'";

#[test]
fn short_threads_widen_the_bars_or_leave_no_figure() {
    let result = profile("", "threads 0");
    assert_eq!(named(&result["functions"], "second")["percent"]["value"], Value::Null);
    assert_says(&result["warnings"].to_string(), &["threads are short"]);

    let result = profile("-F 500", "threads 1000");
    let share = &named(&result["functions"], "serial")["percent"];
    let [value, error] = ["value", "error"].map(|key| share[key].as_f64().unwrap());
    assert!((value - 100.0 * 1000.0 / 1120.0).abs() <= error && error < 25.0, "{share}");
}

#[test]
fn a_given_period_keeps_no_step_with_a_loop() {
    let result = profile("-e page-faults -c 100", "turns");
    for name in ["first", "second"] {
        super::assert_near(
            &named(&result["functions"], name)["figures"][0]["value"],
            15000.0,
            3000.0,
        );
    }
    assert_says(&papirus("profile -e task-clock -c 9 -- true").fails().stderr, &["with -F"]);
}

#[test]
fn a_library_that_was_loaded_while_records_were_lost_is_named_or_warned_of() {
    let run = |mode: &str, then: &str| {
        script(&format!(
            r#"{SPIN}; for name in old new; do
                echo "void $name(void) {{ $spin }} void run(void) {{ $name(); }}" | gcc -xc - -shared -fPIC -o $name.so
            done
            cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
            $P profile -e page-faults -o p.json -- taskset -c $cpu "$0" {mode} ./old.so ./new.so; {then}"#
        ))
    };
    let result: Value = serde_json::from_str(&run("swap", "cat p.json")).unwrap();
    assert!(result["lost_records"].as_u64() > Some(0));
    assert!(busy(&result["functions"]).contains(&"new in new.so".into()), "{result}");
    assert_says(&run("leave", "! $P diff p.json p.json 2>&1"), &["records were lost"]);
}

#[test]
fn diff_judges_the_events_of_a_brief_function_and_the_totals() {
    let text = script(
        r#"for pages in 2000 3000; do mkdir $pages; for run in 1 2 3; do
            $P profile -F 100 -e faults -o $pages/$run.json -- "$0" rare $pages
        done; done
        $P diff 2000 3000 --fail-above 5% --csv || echo status $?"#,
    );
    for name in ["first: faults", "total: faults"] {
        assert!(
            text.lines().any(|line| line.contains(name) && line.ends_with("regression")),
            "{text}"
        );
    }
    assert_says(&text, &["status 1"]);
    let minor =
        r#"$P profile -e faults -o p.json -- "$0" rare 2; $P diff p.json p.json --only first"#;
    assert_says(&script(minor), &["first: faults"]);
}

#[test]
fn discarded_code_has_no_lines() {
    let result = parsed(&format!(
        r#"{SPIN}; (echo 'volatile long z; void dead(void) {{'; seq -f 'z += %g;' 1500; echo '}}'
            echo "int main(void) {{ $spin }}"; echo 'void gone(void) {{'; seq -f 'z += %g;' 1500; echo '}}') >a.c
        gcc -g -fPIE -pie -ffunction-sections -Wl,--gc-sections a.c; $P profile --json -o - --by line -- ./a.out"#
    ));
    let lines = busy(&result["lines"]);
    assert!(matches!(&lines[..], [only] if only.ends_with("/a.c:1503 in main")), "{lines:?}");
}

#[test]
fn namesakes_have_rows_of_their_own() {
    let result = parsed(&format!(
        r#"{SPIN}; for name in a b c d; do
            mkdir $name; echo "static void kern(void) {{ $spin }} void $name(void) {{ kern(); }}" >$name.c
        done
        for name in c d; do gcc -shared -fPIC $name.c -o $name/libp.so; done
        echo 'void a(), b(), c(), d(); int main() {{ a(); b(); c(); d(); }}' >main.c
        gcc main.c a.c b.c "$PWD"/[cd]/libp.so; $P profile --json -o - -- ./a.out"#
    ));
    let rows =
        ["kern [a.c] in a.out", "kern [b.c] in a.out", "kern in c/libp.so", "kern in d/libp.so"];
    assert_eq!(busy(&result["functions"]), rows);

    let result = parsed(
        r#"spin='do i = 1, 100000000; end do'; body="$spin; call inner; contains; subroutine inner; $spin; end subroutine; end"
        printf '%s\n' "subroutine ext; $body" "call ext; $body" >f.f90
        gfortran -ffree-line-length-none f.f90; $P profile --json -o - -- ./a.out"#,
    );
    let rows = ["ext", "inner [f.f90 #1]", "inner [f.f90 #2]", "main program"];
    assert_eq!(busy(&result["functions"]), rows.map(|name| format!("{name} in a.out")));
}

#[test]
fn a_deleted_program_keeps_its_names() {
    let result = parsed(
        r#"cp "$0" app; ./app threads 60000 & pid=$!; trap "kill $pid" EXIT
        until [ /proc/$pid/exe -ef app ]; do sleep 0.01; done
        rm app; $P profile --json -o - -p $pid -d 500ms"#,
    );
    assert!(named(&result["functions"], "serial")["within"] == "app");
}

#[test]
fn a_page_is_left_to_report() {
    let dir = scratch();
    assert_says(
        &papirus("profile -o p.html -- true").dir(&dir).fails().stderr,
        &["papirus report"],
    );
}
