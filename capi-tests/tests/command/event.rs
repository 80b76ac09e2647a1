//! `papirus event`. The codes are those of Intel's, AMD's and Arm's manuals.

use crate::{assert_says, json, papirus};

#[test]
fn every_spelling_of_an_event_gives_the_same_answer() {
    for asked in [
        "r01c7",
        "0x1C7",
        "01c7",
        "event=0xc7,umask=1",
        "cpu/event=0xc7,umask=0x01/",
        "fp_arith_inst_retired.scalar_double",
        "spr::FP_ARITH_INST_RETIRED:SCALAR_DOUBLE",
    ] {
        let answer = &json(&papirus("event --json --cpu").args(["Sapphire Rapids", asked]).ok())["events"]
            [0];
        assert_eq!(answer["papi"], "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE", "{asked}");
        assert_eq!(answer["libpfm"], "spr::FP_ARITH_INST_RETIRED:SCALAR_DOUBLE");
        assert_eq!(answer["perf"], "fp_arith_inst_retired.scalar_double");
        assert_eq!(answer["raw"], "r01c7");
    }
    assert_says(&papirus("event r1000001a0 --cpu zen4").ok().stdout, &["event 0x1a0, umask 0x01"]);
    assert_says(&papirus("event INST_RETIRED --cpu neoverse-v2").ok().stdout, &["r0008"]);
}

#[test]
fn another_machines_uncore_arm_and_top_down_events_are_found() {
    for (arguments, says) in [
        ("uncore_imc::cas_count_read --cpu spr", "uncore_imc/event=0x5,umask=0xcf/"),
        ("unc_m_cas_count.wr --cpu icx", "icx_unc_imc::UNC_M_CAS_COUNT:WR"),
        ("l1d_cache_lmiss_rd --cpu neoverse-v2", "r0039"),
        ("arm_n1::L1D_CACHE_REFILL_OUTER --cpu n1", "r0045"),
        ("topdown:::TOPDOWN_RETIRING_PERC --cpu zen4", "AMD Zen 4"),
        ("--cpu spr --search topdown perc", "topdown:::TOPDOWN_MEM_BOUND_PERC"),
        ("--cpu zen5 --search l3 miss", "UNC_L3_REQUESTS:L3_MISS"),
    ] {
        assert_says(&papirus(&format!("event {arguments}")).ok().stdout, &[says]);
    }
}

#[test]
fn perfs_spelling_keeps_the_modifiers() {
    for (asked, perf) in [
        ("cycles:pp", "cycles:pp"),
        ("cycles:u", "cycles:u"),
        ("inst_retired.any:k", "inst_retired.any:k"),
        ("INST_RETIRED:ANY:u=0:k=1", "inst_retired.any:k"),
        ("r01c7:u", "r01c7:u"),
        ("cpu/event=0xc7,umask=1/k", "r01c7:k"),
        ("fp_arith_inst_retired.scalar_double:c=1:u", "cpu/event=0xc7,umask=0x1,cmask=0x1/u"),
    ] {
        let answer = json(&papirus("event --json --cpu spr").arg(asked).ok());
        assert_eq!(answer["events"][0]["perf"], perf, "{asked}");
    }
}

#[test]
fn a_period_must_be_a_number() {
    let refusal = papirus("stat -e page-faults/period=abc/ -- true").fails();
    assert_says(&refusal.stderr, &["period=abc", "number"]);
}

#[test]
fn swapped_bytes_are_spotted() {
    let text = papirus("event rC002 --cpu nehalem").ok().stdout;
    assert_says(&text, &["event 0x02, umask 0xc0", "look swapped", "(INST_RETIRED:X87) is r02c0"]);
    assert_says(&papirus("event rC002 --cpu ice-lake").ok().stdout, &["look swapped", "r02c0"]);
    assert!(!papirus("event r02C0 --cpu nehalem").ok().stdout.contains("swapped"));
}

#[test]
fn masks_that_overlap_are_spotted() {
    assert_says(
        &papirus("event r0410,r1010 --cpu nehalem").ok().stdout,
        &["Overlaps r1010", "twice"],
    );
    assert!(!papirus("event r2010,r1010 --cpu nehalem").ok().stdout.contains("Overlaps"));
}

#[test]
fn a_preset_shows_its_formula_or_why_there_is_none() {
    let text = papirus("event papi_dp_ops --cpu skylake-sp").ok().stdout;
    assert_says(&text, &["FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE * 4", "r10c7", "exact"]);
    assert_says(&papirus("event PAPI_FP_OPS --cpu haswell").ok().stdout, &["refused", "nearest"]);
    assert_says(&papirus("event 0x8000003b --cpu zen5").ok().stdout, &["PAPI_TOT_CYC"]);
}

#[test]
fn search_finds_events_and_refusals_say_what_to_try() {
    assert_says(
        &papirus("event --cpu zen4 --search branch misses").ok().stdout,
        &["PAPI_BR_MSP", "r00c3"],
    );
    assert_says(
        &papirus("event nonsense --cpu zen4").fails().stderr,
        &["\"nonsense\"", "--search"],
    );
    assert_says(
        &papirus("event r01c7 --cpu pentium").fails().stderr,
        &["pentium", "sapphire-rapids"],
    );
}
