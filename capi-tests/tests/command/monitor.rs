//! `papirus monitor`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use capi_tests::{Output, Run};
use serde_json::Value;

use crate::{assert_near, assert_says, bash, papirus, paranoid_level, workload};

/// The first line, and the samples.
fn lines(output: &Output) -> (Value, Vec<Value>) {
    let mut lines = output.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    (lines.next().unwrap(), lines.collect())
}

/// A sample's times are off if the monitor is preempted between a read and a look at the clock.
fn median(samples: &[Value], pointer: &str) -> Value {
    let mut values: Vec<_> =
        samples.iter().map(|one| one.pointer(pointer).unwrap().as_f64().unwrap()).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2].into()
}

#[test]
fn it_follows_a_load_that_is_pinned_to_one_cpu() {
    // SAFETY: neither call takes a pointer.
    let (cpu, is_root) = unsafe { (libc::sched_getcpu() as usize, libc::geteuid() == 0) };
    let program = workload();
    let mut load =
        Run::new("taskset").args(["-c", &cpu.to_string()]).arg(program.path()).args(["spin", "1"]);
    let mut load = load.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    load.stdin.take().unwrap().write_all(b"go").unwrap();
    BufReader::new(load.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let may_count = is_root || paranoid_level() <= 0;
    let events = if may_count { "-e cpu-clock" } else { "" };
    let output = papirus(&format!("monitor --json -n 5 -i 100ms -m busy {events}")).output();
    load.kill().unwrap();
    load.wait().unwrap();

    let (first, samples) = lines(&output);
    let cpus = first["cpus"].as_array().unwrap();
    let place = cpus.iter().position(|one| *one == cpu).unwrap();
    // A hypervisor may take a good part of the time.
    assert_near(&median(&samples, &format!("/cpus/{place}/0")), 100.0, 60.0);
    if may_count {
        assert_near(
            &median(&samples, "/total/1"),
            1e9 * cpus.len() as f64,
            1e8 * cpus.len() as f64,
        );
    }
}

#[test]
fn an_unprivileged_user_sees_the_load_and_is_told_the_cure_for_the_rest() {
    let output = papirus("monitor -n 2 -i 20ms --csv --total").unprivileged().ok();
    assert!(
        output.stdout.starts_with("seconds,cpu,busy,") && output.stdout.lines().count() == 3,
        "{output}"
    );
    if paranoid_level() > 0 {
        assert_says(&output.stderr, &["sysctl kernel.perf_event_paranoid="]);
        let refusal = papirus("monitor -e faults").unprivileged().fails();
        assert_says(&refusal.stderr, &["sysctl kernel.perf_event_paranoid=0"]);
        assert_eq!(refusal.stdout, "");
    }
    assert_says(&papirus("monitor -C 8000").fails().stderr, &["CPU 8000", "lscpu"]);
}

#[cfg(target_arch = "x86_64")]
mod on_the_model {
    use super::*;

    fn monitor(cpu: &str, load: &str, words: &str) -> Vec<Value> {
        let run = papirus("monitor --json -n 7 -i 50ms").args(words.split_whitespace());
        lines(&run.model(cpu).env("PMU_MODEL_LOAD", load).ok()).1
    }

    #[test]
    fn nehalems_gflops_are_true_on_each_cpu_and_in_total() {
        let load = "0:fp_double_128=1.5e9,fp_double_scalar=0.38e9;1:fp_single_128=0.25e9";
        let samples = monitor("nehalem", load, "-m gflops");
        assert_near(&median(&samples, "/cpus/0/0"), 3.38, 0.07);
        assert_near(&median(&samples, "/cpus/1/0"), 1.0, 0.02);
        assert_near(&median(&samples, "/total/0"), 4.38, 0.09);
    }

    #[test]
    fn totals_of_shares_and_ratios_are_weighted() {
        let load = "0:retiring=0.8,backend_bound=0.2,instructions=6e9;1:retiring=0.2,backend_bound=0.8,instructions=2e9";
        let samples = monitor("sapphire-rapids", load, "-m ipc,topdown");
        assert_near(&median(&samples, "/cpus/0/0"), 3.0, 0.01);
        assert_near(&median(&samples, "/total/0"), 2.0, 0.05);
        assert_near(&median(&samples, "/cpus/1/4"), 80.0, 1.0);
        // Idle CPUs add nothing.
        let one_busy = monitor("sapphire-rapids", load.split(';').next().unwrap(), "-m topdown");
        assert_near(&median(&one_busy, "/total/0"), 80.0, 1.0);
        assert!(one_busy[0]["cpus"][1][0].is_null());
    }

    #[test]
    fn a_shared_counter_is_not_multiplied_by_the_cpus() {
        let samples = monitor("sapphire-rapids", "", "-e rapl:::PACKAGE_ENERGY");
        // An idle CPU of the model takes 10 W.
        let watts = 10.0 * samples[0]["cpus"].as_array().unwrap().len() as f64;
        assert_near(&median(&samples, "/total/0"), watts, 0.05 * watts);
        assert!(samples[0]["cpus"][0][0].is_null());
    }

    #[test]
    fn cpus_that_cannot_count_flops_leave_the_total_unknown() {
        let sample = &monitor("alder-lake", "*:fp_double_scalar=1e9", "-m gflops")[0];
        assert!(sample["cpus"][0][0].is_number() && sample["total"][0].is_null(), "{sample}");
        let samples = monitor("alder-lake", "*:fp_double_scalar=1e9", "-m gflops -C 0");
        assert_near(&median(&samples, "/total/0"), 1.0, 0.05);
    }

    #[test]
    fn the_bottleneck_and_all_shares_show_at_80_columns() {
        let model = capi_tests::model_library();
        let command =
            format!("LD_PRELOAD={} $P monitor -m busy,gflops,ipc,topdown -i 50ms", model.display());
        let run = on_terminal(&command, "q").env("PMU_MODEL", "sapphire-rapids");
        let screen = run
            .env("PMU_MODEL_LOAD", "*:retiring=0.2,backend_bound=0.8,instructions=2e9")
            .ok()
            .stdout;
        assert_says(&screen, &["Bottleneck: backend bound, 80.", "frontend backend"]);
        assert!(!screen.contains('…'), "{screen}");
    }

    #[test]
    fn prometheus_and_influx_get_the_true_values_and_none_that_is_missing() {
        let run = |words| {
            let run = papirus("monitor -n 2 -i 50ms -m ipc -C 0,1 -e cpu/event=0xc0,umask=0/")
                .args(str::split(words, ' '));
            run.model("sapphire-rapids").env("PMU_MODEL_LOAD", "0:instructions=6e9").ok()
        };
        let output = run("-o m.prom");
        let text = std::fs::read_to_string(output.dir.join("m.prom")).unwrap();
        let values = |start| {
            Vec::from_iter(
                text.lines()
                    .filter(|line| line.starts_with(start))
                    .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()),
            )
        };
        let [ipc] = values(r#"papirus_cpu{cpu="0",name="ipc",unit="","#)[..] else {
            panic!("{text}")
        };
        assert_near(&ipc.into(), 3.0, 0.01);
        assert_eq!(
            (values(r#"papirus_cpu{cpu="1",name="ipc""#).len(), values("papirus_machine{").len()),
            (0, 2)
        );

        let lines = run("--influx").stdout;
        let fields = r"(ipc=(3|2\.99)[0-9.]*,)?cpu/event\\=0xc0\\,umask\\=0/=[0-9.]+,coverage=1";
        let line = regex_lite::Regex::new(&format!(
            r"^papirus_(cpu,cpu=[01]|machine),host=\S+ {fields} \d{{19}}$"
        ))
        .unwrap();
        assert_eq!(
            (lines.lines().filter(|one| line.is_match(one)).count(), lines.matches("ipc=").count()),
            (6, 4),
            "{lines}"
        );
    }

    #[test]
    fn it_opens_more_descriptors_than_the_soft_limit_allows() {
        let run = papirus("monitor -n 1 -i 1ms -m gflops,ipc,topdown").model("sapphire-rapids");
        assert_says(&run.under(["prlimit", "--nofile=12:"]).ok().stdout, &["GFLOP/s"]);
    }
}

#[test]
fn a_name_ending_in_jsonl_gets_json_lines() {
    let output = papirus("monitor -m busy -n 2 -i 10ms -o m.jsonl").ok();
    let text = std::fs::read_to_string(output.dir.join("m.jsonl")).unwrap();
    assert_eq!(text.lines().filter(|line| serde_json::from_str::<Value>(line).is_ok()).count(), 3);
}

/// Runs `command` on a terminal of 80 columns, on which `keys` are typed once it has shown a sample.
fn on_terminal(command: &str, keys: &str) -> Run {
    let typist = format!(
        "until grep -qs '  all' screen; do sleep 0.05; done; printf '{keys}'; until [ -e after ]; do sleep 0.05; done"
    );
    let session = format!(
        "trap : INT; stty cols 80 rows 24; stty -a >before; {command}; echo status $?; stty -a >after"
    );
    let script =
        format!("({typist}) | TERM=xterm NO_COLOR=1 script -qfc \"$0\" screen && cmp before after");
    bash(&script).arg(session).under(["env", "--default-signal"]).timeout(30)
}

#[test]
fn q_or_a_signal_ends_the_live_view_and_leaves_the_terminal_as_it_was() {
    for (keys, status) in [("xq", "status 0"), ("\\003", "status 130")] {
        assert_says(&on_terminal("$P monitor -m busy -i 50ms", keys).ok().stdout, &[status]);
    }
}
