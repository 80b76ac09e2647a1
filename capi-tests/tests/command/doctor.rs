//! `papirus doctor`.

use crate::{assert_says, json, named, papirus, paranoid_level};

#[test]
fn its_verdicts_are_those_of_stat_on_this_machine() {
    for (ability, words) in [
        ("software", "stat -e faults true"),
        ("hardware", "stat -e instructions true"),
        ("kernel", "stat --domain all true"),
        ("machine", "monitor -n 1 -i 1ms -e faults"),
    ] {
        let verdict = papirus("doctor --require").arg(ability).output();
        let works = papirus(words).output().status.success();
        assert_eq!(verdict.status.code(), Some(i32::from(!works)), "{verdict}");
    }
    let checks = &json(&papirus("doctor --json").unprivileged().output())["checks"];
    if paranoid_level() == 2 {
        assert_says(&named(checks, "kernel").to_string(), &["sysctl kernel.perf_event_paranoid=1"]);
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn each_obstacle_is_named_with_its_cure() {
    for (cpu, (option, value), words, passes, phrases) in [
        (
            "zen5",
            ("SMT", "0"),
            "-r flops,topdown -e PAPI_TOT_INS",
            true,
            &["6 general counters"][..],
        ),
        ("zen5", ("WATCHDOG", "1"), "", true, &["limited hardware", "kernel.nmi_watchdog=0"]),
        ("zen5", ("PARANOID", "3"), "", false, &["it is 3", "kernel.perf_event_paranoid=2"]),
        ("zen5", ("SECCOMP", "1"), "", false, &["seccomp", "--cap-add=PERFMON"]),
        ("zen5", ("MISCOUNT", "0"), "", false, &["stays at 0", "pass the PMU through"]),
        ("no-pmu", ("SMT", "0"), "", false, &["no PMU", "bare metal"]),
        ("no-pmu", ("SMT", "0"), "-r software", true, &["no PMU"]),
        ("future", ("SMT", "0"), "-r table", false, &["no table knows", "PAPIRUS_EVENTS_DIR"]),
        ("sandy-bridge", ("SMT", "0"), "-r flops", false, &["only an estimate"]),
        ("haswell", ("SMT", "0"), "-e PAPI_DP_OPS", false, &["not working: PAPI_DP_OPS"]),
    ] {
        let run = papirus(&format!("doctor {words}")).model(cpu).env("PMU_MODEL_WORK", "cpu-time");
        let output = run.env(&format!("PMU_MODEL_{option}"), value).output();
        assert_eq!(output.status.code(), Some(i32::from(!passes)), "{output}");
        assert_says(&output.stdout, phrases);
    }
}

#[test]
fn a_hypervisor_has_its_usual_name() {
    let signature = &json(&papirus("doctor --json").output())["hypervisor"];
    let text = papirus("doctor").output().stdout;
    assert_eq!(text.contains("a guest of KVM;"), signature == "KVMKVMKVM", "{text}");
}
