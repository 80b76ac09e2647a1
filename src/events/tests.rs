//! Names on the real kernel, and in the catalogues of other CPUs. Expected codes are the vendors'.

use proptest::prelude::*;

use super::names::syntax::Name;
use super::*;
use crate::ErrorKind;
use crate::formula::tests::seeded;
use crate::perf::{Domain, Encoding, Role};
use crate::tables::{self, Code};

fn encoding(name: &str) -> Encoding {
    match Event::named(name).unwrap().recipe().unwrap() {
        Recipe::Count(sum) => sum[0].terms[0].1,
        other => panic!("{other:?}"),
    }
}

fn core(cpu: &str) -> CoreType {
    CoreType::of_cpu(cpu).unwrap().remove(0)
}

fn code(core: &CoreType, name: &str) -> u64 {
    core.entry(name).unwrap().config.unwrap()[0]
}

#[test]
fn spellings_of_a_software_event_share_an_encoding() {
    let names = ["perf::CS", "context-switches", "software/config=3/", "perf_event:::perf::cs"];
    for name in names.into_iter().chain(["PERF_COUNT_SW_CONTEXT_SWITCHES:period=100"]) {
        assert_eq!(encoding(name), Encoding { role: Role::ContextSwitches, ..Encoding::new(1, 3) });
    }
    assert_eq!(encoding("migrations").role, Role::InKernel);
    assert_eq!(Event::named("task-clock").unwrap().units(), "ns");
}

#[test]
fn levels_are_read_as_papi_and_perf_read_them() {
    let (user, kernel) = (Domain::USER, Domain::KERNEL);
    let cases = [
        ("u", user),
        ("K", kernel),
        ("ukpp", user | kernel),
        ("u:k", user | kernel),
        ("u=1", user),
        ("k=0", user),
        ("k=1", user | kernel),
        ("u=0", kernel),
        ("u = 0 : k = 1", kernel),
        ("h", Domain::HYPERVISOR),
    ];
    for (modifiers, domain) in cases {
        assert_eq!(encoding(&format!("faults:{modifiers}")).domain, Some(domain), "{modifiers}");
    }
    assert_eq!(encoding("faults:h=0:cpu=0x1"), Encoding { cpu: Some(1), ..Encoding::new(1, 2) });
    assert!(encoding("faults:mh").exclude_guest && encoding("faults:G").exclude_host);
    for bad in
        ["u=0:k=0", "u=2", "u=1:u=0", "H", "c=1", "cpu=-1", "cpu=4294967296", "x", "mg=0:mh=0"]
    {
        let error = Event::named(&format!("faults:{bad}")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadModifier, "{error}");
    }
}

#[test]
fn racing_threads_get_one_code_for_a_name() {
    let look_up = |case: fn(&str) -> String| {
        move || {
            (0..200)
                .map(|n| Event::named(&case(&format!("minor-faults:period={n}"))).unwrap())
                .collect::<Vec<_>>()
        }
    };
    let threads =
        [str::to_lowercase, str::to_uppercase, str::to_owned].map(look_up).map(std::thread::spawn);
    let [a, b, c] = threads.map(|thread| thread.join().unwrap());
    assert!(a == b && b == c);
    assert!(a.iter().all(|&event| Event::from_code(event.code()) == Ok(event)));
    assert_eq!(
        a.iter().map(|event| event.code()).collect::<std::collections::HashSet<_>>().len(),
        200
    );
}

#[test]
fn every_spelling_gives_the_vendors_code() {
    let spr = core("Sapphire Rapids");
    let cases = [
        ("FP_ARITH_INST_RETIRED.SCALAR_DOUBLE", 0x1c7),
        (" spr :: fp_arith : scalar_double ", 0x1c7),
        ("FP_ARITH_INST_RETIRED:SCALAR_DOUBLE:128B_PACKED_DOUBLE", 0x5c7),
        ("INT_MISC:UOP_DROPPING:u=1", 0x10ad),
        ("UOPS_RETIRED:SLOTS:c=6:i:e=1", 0x0684_02c2),
        ("cpu/uops_retired.slots,cmask=6,inv/u", 0x0680_02c2),
        ("cpu/event=0xa4,umask=2/", 0x2a4),
        ("r538010:u", 0x8010),
        ("perf_raw::r8400", 0x8400),
        ("0x1C7", 0x1c7),
        ("perf::topdown-mem-bound", 0x8700),
        ("TOPDOWN_M:FETCH_LAT", 0x8600),
        ("TOPDOWN:BACKEND_BOUND_SLOTS", 0x2a4),
        ("TOPDOWN:BAD_SPEC_SLOTS", 0x4a4),
        ("ARITH:INT_DIVIDER_ACTIVE", 0x0100_08b0),
        ("ARITH:INT_DIVIDER_ACTIVE:c=2", 0x0200_08b0),
        ("MISC2_RETIRED:LFENCE", 0x20e0),
        ("cycles", 0x3c),
    ];
    for (name, expected) in cases {
        assert_eq!(code(&spr, name), expected, "{name}");
    }
    assert_eq!(code(&core("zen4"), "cpu/event=0x1a0,umask=1/"), 0x1_0000_01a0);
    assert_eq!(code(&core("ivb"), "MOVE_ELIMINATION.INT_ELIMINATED"), 0x158);
    assert_eq!(code(&core("neoverse-n1"), "ase_spec"), 0x74);
}

/// The codes are from Intel's perfmon, AMD's manuals by way of Linux, and Arm's data.
#[test]
fn every_model_has_its_own_names_for_core_and_uncore() {
    for (cpu, name, config) in [
        ("GenuineIntel-6-6A", "OCR:DEMAND_DATA_RD_DRAM", [0x1b7, 0x7_3c00_0001]),
        ("icx", "ocr.demand_data_rd.dram", [0x1b7, 0x7_3c00_0001]),
        ("icl", "OCR:DEMAND_DATA_RD_DRAM", [0x1b7, 0x1_8400_0001]),
        ("gnr", "gnr::UOPS_RETIRED:MS", [0x4c2, 8]),
        ("gnr", "FRONTEND_RETIRED:LATENCY_GE_4:fe_thres=9", [0x3c6, 0x60_0906]),
        ("skx", "OFFCORE_RESPONSE_0:DMND_DATA_RD", [0x1b7, 0x1_0001]),
        ("gnr", "ix86arch::LLC_REFERENCES", [0x4f2e, 0]),
        ("skx", "LLC_MISSES", [0x412e, 0]),
        ("zen5", "RETIRED_SSE_AVX_FLOPS:MAC_FLOPS:FLOP_TYPE_PACKED_DOUBLE", [0xa803, 0]),
        ("zen5", "amd64_fam1ah_zen5_l3::UNC_L3_REQUESTS:L3_MISS", [0x104, 0]),
        ("zen4", "umc_cas_cmd.wr", [0x20a, 0]),
        ("zen4", "local_processor_read_data_beats_cs0", [0x0700_fe1f, 0]),
        ("spr", "uncore_imc::cas_count_read", [0xcf05, 0]),
        ("spr", "spr_unc_cha7::UNC_CHA_TOR_INSERTS:IA_MISS_DRD", [0x00c8_17fe_0000_0135, 0]),
        ("icx", "icx_unc_imc0::UNC_M_CAS_COUNT:RD:t=2", [0x0200_0f04, 0]),
        ("gnr", "unc_m_cas_count_sch1.wr", [0xf006, 0]),
        ("skx", "unc_cha_tor_inserts.ia_miss_drd", [0x2135, 0x4_0433 << 32]),
        ("clx", "llc_misses.mem_read", [0x304, 0]),
        ("clx", "llc_misses.uncacheable", [0x2135, 0x4_0e33 << 32]),
        ("v2", "l2d_cache_lmiss_rd", [0x4009, 0]),
    ] {
        let entry = core(cpu).entry(name).unwrap_or_else(|error| panic!("{cpu} {name}: {error}"));
        assert_eq!(entry.config, Some([config[0], config[1], 0, 0]), "{cpu} {name}");
    }
    let entry = core("spr").entry("spr_unc_imc3::unc_m_cas_count:rd").unwrap();
    assert_eq!(entry.perf, "uncore_imc_3/event=0x5,umask=0xcf/");
    assert_eq!(entry.libpfm.as_deref(), Some("spr_unc_imc3::UNC_M_CAS_COUNT:RD"));
    let entry = core("spr").entry("OCR:DEMAND_DATA_RD_DRAM").unwrap();
    assert_eq!((&*entry.perf, entry.counters), ("ocr.demand_data_rd.dram", "0-3"));
}

#[test]
fn each_list_has_its_tables_events_with_their_codes() {
    for table in tables::all() {
        for model in &table.models {
            let section = model.sections()[0];
            for event in &table.events {
                let Code::Raw { config, config1 } = event.code else { continue };
                let mut parts = event.name.splitn(2, '.');
                let listed = section.event(parts.next().unwrap());
                let row = listed
                    .and_then(|own| parts.next().map_or(Some(own.alone()), |mask| own.mask(mask)));
                let (found, name) = (row.and_then(|row| row.config), (model.name, event.name));
                assert_eq!(found, Some([config, config1, 0, 0]), "{name:?}: run `make names`");
            }
        }
    }
}

#[test]
fn a_wrong_mask_is_answered_with_the_right_ones() {
    let says = |cpu, name, words| {
        let error = core(cpu).entry(name).unwrap_err();
        assert!(error.text().contains(words), "{error}");
    };
    says("skx", "FP_ARITH_INST_RETIRED", "needs a mask after a colon, one of 128B_PACKED_DOUBLE");
    says("skx", "FP_ARITH:SCALAR_TRIPLE", "no mask \"SCALAR_TRIPLE\", only 128B");
    says("skx", "FP_ARITH:SCALAR_DOUBLE:c=256", "at most 0xff");
    says("skx", "spr::TOPDOWN:SLOTS", "not the PMU");
    says("spr", "INT_MSIC:UOP_DROPPING", "did you mean INT_MISC:UOP_DROPPING");
    // These masks are selectors: joined, they would count the packed operations alone.
    says("zen5", "FP_RET_SSE_AVX_OPS:SCALAR_SINGLE_FLOPS:PACKED_SINGLE_FLOPS", "separate events");
    // These are numbers: 1 and 2 would make 3, which is multiplication.
    says("zen4", "FP_OPS_RETIRED_BY_TYPE:SCALAR_ADD:SCALAR_SUB", "separate events");
    says("gnr", "OCR:SNC_CACHE_HIT_M", "counts nothing");
}

#[test]
fn codes_lead_back_to_names() {
    let (spr, nehalem) = (core("spr"), core("nehalem"));
    let entry = spr.entry("fp_arith_inst_retired.scalar_double").unwrap();
    assert_eq!(entry.papi, "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE");
    assert_eq!(entry.libpfm.as_deref(), Some("spr::FP_ARITH_INST_RETIRED:SCALAR_DOUBLE"));
    assert_eq!(entry.perf, "fp_arith_inst_retired.scalar_double");
    assert_eq!(entry.perf_terms.as_deref(), Some("cpu/event=0xc7,umask=0x1/"));
    assert_eq!(entry.raw().as_deref(), Some("r01c7"));
    assert!(spr.entries_with([0x1c7, 0, 0, 0]).unwrap().contains(&entry));
    assert!(spr.search("scalar DOUBLE").unwrap().contains(&entry));
    assert!(spr.entries_swapped(0xc701).unwrap().contains(&entry));
    assert_eq!(spr.entries_swapped(0x1c7).unwrap(), []);
    let overlap = |a, b| {
        let [a, b] = [a, b].map(|code| nehalem.entry(code).unwrap());
        nehalem.overlap(&a, &b).unwrap()
    };
    assert!(overlap("r0410", "r1010") && overlap("r8010", "r1010"));
    assert!(!overlap("r1010", "r2010") && !overlap("r4010", "r8010"));
}

/// Clients add the terms in a preset's info by name, and must get the counter that it uses.
#[test]
fn the_names_of_terms_give_their_codes() {
    for table in tables::all() {
        let cores = CoreType::of_cpu(table.name).unwrap();
        let core = cores.iter().find(|core| core.table().unwrap().name == table.name).unwrap();
        let counts = table.presets.iter().filter_map(|preset| preset.definition.count());
        let counts = counts.chain(table.flops.iter().map(|class| &class.operations));
        for counter in counts.flat_map(|count| &count.terms).map(|term| term.counter) {
            if let Code::Raw { config, config1 } = counter.code {
                let found =
                    core.entry(&counter.name.replacen('.', ":", 1)).map(|entry| entry.config);
                assert_eq!(
                    found,
                    Ok(Some([config, config1, 0, 0])),
                    "{} {}",
                    table.name,
                    counter.name
                );
            }
        }
    }
}

#[test]
fn an_overlong_name_is_refused_without_being_echoed() {
    let error = Event::named(&"A".repeat(1 << 20)).unwrap_err();
    assert_eq!((error.kind(), error.text().len() < 100), (ErrorKind::Invalid, true));
}

fn names() -> impl Strategy<Value = String> {
    let word = prop_oneof![
        "(perf|cpu|spr|topdown|rapl|software|perf_raw|faults|cycles|r[0-9a-f]{1,17}|PAPI_TOT_INS)",
        "(INT_MISC|UOP_DROPPING|PACKAGE_ENERGY|u|k|uk|c|e|event|umask|cpu|0x[0-9a-f]{1,3}|[0-9]{1,21})",
        "\\PC{0,3}",
    ];
    prop::collection::vec((word, "(:|::|:::|/|,|=|\\.| |)"), 0..7)
        .prop_map(|parts| parts.into_iter().flat_map(|(word, mark)| [word, mark]).collect())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn tidying_a_name_twice_changes_nothing(text in names()) {
        if let Ok(tidy) = Name::parse(&text).map(|name| name.in_capitals()) {
            prop_assert_eq!(Name::parse(&tidy).map(|name| name.in_capitals()), Ok(tidy.clone()));
        }
    }

    #[test]
    fn any_text_is_an_event_that_answers_to_its_name_or_an_error(text in names()) {
        match Event::named(&text) {
            Ok(event) => prop_assert_eq!(Event::named(event.name()), Ok(event)),
            Err(error) => prop_assert!(error.text().contains('"'), "{}", error),
        }
    }

    #[test]
    fn case_and_spaces_make_no_difference(
        name in prop::sample::select(&["perf::page-faults:u=1:k=0", "PAPI_TOT_CYC", "software/config=2/u"][..]),
        capitals: u32,
        space in "[ \t\r\n]{0,2}",
    ) {
        let case = |(at, c): (usize, char)| if capitals >> at & 1 == 1 { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
        let typed: String = name.char_indices().map(case).collect();
        let typed = format!("{space}{}{space}", typed.replace('=', &format!("{space}={space}")));
        prop_assert_eq!(Event::named(&typed), Event::named(name));
    }
}
