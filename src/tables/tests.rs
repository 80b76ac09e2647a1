use super::*;

fn table(name: &str) -> Table {
    by_name(name).into_iter().next().unwrap_or_else(|| panic!("no table {name}"))
}

fn names(tables: Vec<Table>) -> Vec<&'static str> {
    tables.iter().map(|table| table.name).collect()
}

fn count<'t>(table: &'t Table, preset: &str) -> &'t Count {
    match table.preset(preset) {
        Some(Definition::Counted(count)) => count,
        other => panic!("{preset} on {} is {other:?}", table.name),
    }
}

fn config(counter: &Counter) -> u64 {
    let Code::Raw { config, .. } = counter.code else { panic!("{counter:?} is not raw") };
    config
}

/// What `count` reads when each counter reads what `hardware` says of its code.
fn value(count: &Count, sve_bits: u32, hardware: impl Fn(u64) -> i128) -> i128 {
    let read = |term: &Term| hardware(config(&term.counter));
    match &count.formula {
        Some(formula) => formula.exact(|input| read(&count.terms[input])).unwrap(),
        None => count.terms.iter().map(|t| i128::from(t.weight_at(sve_bits)) * read(t)).sum(),
    }
}

/// Asserts that the operation presets and FLOP classes all see `operations` of one kind.
fn assert_operations(
    table: &Table,
    (precision, width): (Precision, Width),
    operations: i128,
    hardware: impl Fn(u64) -> i128,
) {
    let context = format!("{precision:?} {width:?} on {}", table.name);
    for (preset, wanted) in [
        ("PAPI_FP_OPS", precision != Precision::Half || table.vendor == Vendor::Arm),
        ("PAPI_DP_OPS", precision == Precision::Double),
        ("PAPI_SP_OPS", precision == Precision::Single),
        ("PAPI_HP_OPS", precision == Precision::Half),
    ] {
        if let Some(Definition::Counted(count)) = table.preset(preset) {
            let expected = if wanted { operations } else { 0 };
            assert_eq!(value(count, 512, &hardware), expected, "{preset}, {context}");
        }
    }
    let seen = table.flops.iter().map(|class| (class, value(&class.operations, 512, &hardware)));
    let [(class, counted)] = seen.filter(|(_, counted)| *counted != 0).collect::<Vec<_>>()[..]
    else {
        panic!("not one class has {context}");
    };
    assert_eq!(counted, operations, "{context}");
    assert!([precision, Precision::Any].contains(&class.precision), "{context}");
    assert!([width, Width::Any].contains(&class.width), "{context}");
}

/// An x86 counter for something that raises the mask bits `bits` of `event`.
fn raises(event: u64, bits: u64) -> impl Fn(u64) -> i128 {
    move |config| (config & 0xff == event && config >> 8 & bits != 0).into()
}

#[test]
fn intel_instructions_weigh_as_many_operations_as_they_have_elements() {
    use {Precision::*, Width::*};
    let widths = [(Scalar, 0), (Bits128, 128), (Bits256, 256), (Bits512, 512)];
    let mut tested = 0;
    for table in all().iter().filter(|table| table.event("FP_ARITH:SCALAR").is_some()) {
        let has_512 = table.event("FP_ARITH:512B_PACKED_DOUBLE").is_some();
        let has_half = table.event("FP_ARITH_INST_RETIRED2.VECTOR").is_some();
        for (step, (width, bits)) in widths.into_iter().enumerate().take(3 + usize::from(has_512)) {
            let kinds = [
                (Double, 64, 0xc7, 1 << (2 * step), "PAPI_VEC_DP"),
                (Single, 32, 0xc7, 2 << (2 * step), "PAPI_VEC_SP"),
                (Half, 16, 0xcf, [1, 4, 8, 16][step], "PAPI_VEC_HP"),
            ];
            for &(precision, size, event, bit, vector) in &kinds[..2 + usize::from(has_half)] {
                let hardware = raises(event, bit);
                assert_operations(table, (precision, width), (bits / size).max(1), &hardware);
                assert_eq!(value(count(table, "PAPI_FP_INS"), 0, &hardware), 1);
                for preset in [vector, "PAPI_VEC_INS"] {
                    assert_eq!(value(count(table, preset), 0, &hardware), (bits > 0).into());
                }
            }
        }
        assert!(count(table, "PAPI_FP_OPS").terms.len() <= table.counters.general.min(5).into());
        tested += 1;
    }
    assert!(tested >= 12);
}

#[test]
fn older_intel_cores_and_efficiency_cores_weigh_operations_right() {
    use {Precision::*, Width::*};
    let nehalem = [
        (Double, Scalar, 1, 0x10, 0xa4),
        (Double, Bits128, 2, 0x10, 0x94),
        (Single, Scalar, 1, 0x10, 0x64),
        (Single, Bits128, 4, 0x10, 0x54),
    ];
    let sandy_bridge = [
        (Double, Scalar, 1, 0x10, 0x80),
        (Double, Bits128, 2, 0x10, 0x10),
        (Double, Bits256, 4, 0x11, 0x02),
        (Single, Scalar, 1, 0x10, 0x20),
        (Single, Bits128, 4, 0x10, 0x40),
        (Single, Bits256, 8, 0x11, 0x01),
    ];
    let crestmont = [(Double, Scalar, 1, 0xc8, 1), (Single, Scalar, 1, 0xc8, 2)];
    for (tables, accuracy, kinds) in [
        (["nehalem", "westmere"], Accuracy::Approximate, &nehalem[..]),
        (["sandy-bridge", "ivy-bridge"], Accuracy::Estimate, &sandy_bridge),
        (["sierra-forest", "lunar-lake-e"], Accuracy::Approximate, &crestmont),
    ] {
        for table in tables.map(table) {
            for &(precision, width, operations, event, bits) in kinds {
                assert_operations(&table, (precision, width), operations, raises(event, bits));
            }
            for preset in ["PAPI_FP_OPS", "PAPI_DP_OPS", "PAPI_SP_OPS"] {
                assert_eq!(count(&table, preset).accuracy, accuracy);
            }
        }
    }
}

#[test]
fn amd_counts_each_kind_of_operation_once() {
    use {Precision::*, Width::*};
    for kind in [1, 2, 4, 8] {
        assert_operations(&table("zen1"), (Single, Scalar), 1, raises(3, kind));
        assert_operations(&table("zen1"), (Double, Scalar), 1, raises(3, kind << 4));
        for name in ["zen2", "zen3", "zen4"] {
            assert_operations(&table(name), (Double, Vector), 1, raises(3, kind));
        }
        let types = [(Single, Scalar), (Single, Vector), (Double, Scalar), (Double, Vector)];
        for (selector, class) in (2..).zip(types) {
            let chosen = |config: u64| i128::from([0, selector].contains(&(config >> 13)));
            for name in ["zen5", "zen6"] {
                assert_operations(&table(name), class, 1, |c| raises(3, kind)(c) * chosen(c));
            }
        }
    }
}

#[test]
fn sve_operations_grow_with_the_vector_length() {
    use {Precision::*, Width::*};
    for (precision, scalable) in [(Half, 0x80c2), (Single, 0x80c4), (Double, 0x80c6)] {
        for table in ["a64fx", "monaka", "v1", "v2", "v3", "n2", "n3"].map(table) {
            let only = |codes: [u64; 2]| move |config| codes.contains(&config).into();
            assert_operations(&table, (precision, Scalable), 4, only([0x80c0, scalable]));
            assert_operations(&table, (precision, Fixed), 1, only([0x80c1, scalable + 1]));
            assert_eq!(value(count(&table, "PAPI_FP_OPS"), 256, only([0x80c0; 2])), 2);
        }
    }
}

#[test]
fn what_the_hardware_cannot_give_is_refused() {
    for (name, preset, nearest) in [
        ("haswell", "PAPI_FP_OPS", Some("AVX_INSTS.ALL")),
        ("zen2", "PAPI_DP_OPS", Some("PAPI_FP_OPS")),
        ("zen4", "PAPI_SP_OPS", Some("PAPI_FP_OPS")),
        ("gracemont", "PAPI_FP_OPS", None),
        ("n1", "PAPI_FP_OPS", Some("PAPI_FP_INS")),
        ("knl", "PAPI_FP_OPS", Some("PAPI_VEC_INS")),
        ("n2", "PAPI_L2_STM", Some("PAPI_L2_DCM")),
        ("v2", "PAPI_L2_STM", Some("PAPI_L2_DCM")),
        ("v3", "PAPI_L2_STM", Some("PAPI_L2_DCM")),
        ("v2", "PAPI_L3_TCA", Some("PAPI_L3_LDM")),
        ("v2", "PAPI_L3_DCM", Some("PAPI_L3_LDM")),
    ] {
        let table = table(name);
        let Some(Definition::Refused { alternative, .. }) = table.preset(preset) else {
            panic!("{preset} is not refused on {name}");
        };
        assert_eq!(*alternative, nearest);
    }
}

/// What each vendor's description of the event says that it leaves out or takes in.
#[test]
fn a_preset_that_counts_something_else_says_so() {
    for (tables, preset, words) in [
        ("zen1 zen2 zen3", "PAPI_VEC_INS", "scalar code too"),
        ("v1 v2 a64fx", "PAPI_MEM_SCY", "only waits for misses"),
        ("zen2 zen4 zen5", "PAPI_L2_DCM", "prefetches"),
        ("zen2 zen4 zen5", "PAPI_L2_TCM", "prefetches"),
        ("n1 v1 n2 v2", "PAPI_L1_DCM", "prefetches"),
        ("skx spr gnr", "PAPI_L3_TCM", "prefetches"),
    ] {
        for table in tables.split(' ').map(table) {
            let Count { accuracy, note, .. } = count(&table, preset);
            assert!(
                *accuracy == Accuracy::Approximate && note.contains(words),
                "{} {preset}",
                table.name
            );
        }
    }
    for method in ["snb", "hsw", "clx"].into_iter().flat_map(|name| table(name).topdown) {
        let says_so = method.note.contains("slots are estimated");
        assert_eq!(says_so, method.needs.smt == Some(true), "{}", method.name);
        assert_eq!(says_so, method.accuracy == Accuracy::Approximate, "{}", method.name);
    }
}

/// By Intel's list, mask bits 0 to 4 of L2_RQSTS choose the kinds of request, bit 5 their misses and
/// bits 6 and 7 their hits.
#[test]
fn l2_misses_and_accesses_are_of_the_same_requests() {
    for table in ["spr", "gnr", "adl"].map(table) {
        for (accesses, misses) in [("PAPI_L2_DCA", "PAPI_L2_DCM"), ("PAPI_L2_TCA", "PAPI_L2_TCM")] {
            let [accesses, misses] = [accesses, misses].map(|preset| {
                let [term] = count(&table, preset).terms[..] else { panic!("{preset} is a sum") };
                config(&term.counter)
            });
            assert_eq!((accesses & 0xe0ff, misses), (0xe024, accesses & 0x3fff));
        }
    }
}

/// Linux's metrics for these cores, worked by hand for 1000 cycles of which 40 follow a flush.
#[test]
fn the_newest_neoverse_cores_book_flushes_as_bad_speculation() {
    for (name, width) in [("n3", 5.0), ("v3", 10.0)] {
        let method = &table(name).topdown[0];
        let read = |input: usize| match config(&method.counters[input]) {
            0x11 => 1000.0,
            0x8162 => 40.0,
            0x3a => 300.0 * width,
            0x3b | 0x3d => 400.0 * width,
            0x3e => 200.0 * width,
            0x3f => 600.0 * width,
            other => panic!("{other:#x} is not one of Arm's top-down events"),
        };
        for (share, expected) in Share::ALL.into_iter().zip([0.30, 0.14, 0.16, 0.40]) {
            let found = method.share(share).unwrap().real(read);
            assert!((found - expected).abs() < 1e-9, "{share:?} on {name} is {found}");
        }
    }
}

/// The model has no Arm core, so these are worked by hand: of 1000 cycles' slots, 30% retire, 10%
/// are issued in vain, 20% and 40% are stalled, and 10 mispredicts take 4% for recovery.
#[test]
fn neoverse_shares_follow_arms_formulas() {
    for (id, width, erratum, [frontend, backend]) in [
        ("0x411fd401", 8.0, 0.0, [0.16, 0.40]),
        ("0x410fd4f0", 8.0, 0.0, [0.19, 0.37]),
        ("0x410fd493", 5.0, 0.0, [0.19, 0.37]),
        ("0x410fd490", 5.0, 1000.0, [0.19, 0.37]),
    ] {
        let method = &table(id).topdown[0];
        let read = |input: usize| match config(&method.counters[input]) {
            0x11 => 1000.0,
            0x10 => 10.0,
            0x3a => 300.0 * width,
            0x3b => 400.0 * width,
            0x3d => 400.0 * width,
            0x3e => 200.0 * width + erratum,
            0x3f => 600.0 * width + erratum,
            other => panic!("{other:#x} is not one of Arm's top-down events"),
        };
        for (share, expected) in Share::ALL.into_iter().zip([0.30, 0.14, frontend, backend]) {
            let found = method.share(share).unwrap().real(read);
            assert!((found - expected).abs() < 1e-9, "{share:?} on {id} is {found}");
        }
    }
}

/// Methods that the model does not play, on counts worked by hand for 1000 cycles.
#[test]
fn other_intel_methods_follow_intels_formulas() {
    let truth = [0.4, 0.1, 0.2, 0.3, 0.1, 0.07, 0.12, 0.2, 0.3, 0.03, 0.08, 0.1];
    for (name, method, counts, known_shares) in [
        ("ice-lake", 1, "1a4=5000 2c2=2000 19c=1100 100d=100 2a4=1450 104010d=10", 4),
        ("spr", 1, "1a4=6000 2c2=2400 19c=1320 10ad=120 2a4=1800 1c2=600 8a4=420 10a4=1200", 10),
        ("spr", 1, "1a4=6000 2c2=2400 19c=1320 10ad=120 2a4=1800 600019c=140", 6),
        ("lion-cove", 0, "8000=400 8100=100 8200=200 8300=300 8600=120", 6),
        ("lion-cove", 1, "1a4=8000 2c2=3200 19c=1600 2a4=2400 49c=120", 6),
        ("crestmont", 0, "3c=1000 72=2400 73=600 71=1200 74=1800 473=420 7271=720", 6),
        ("skymont", 0, "3c=1000 2c2=3200 73=800 19c=1600 2a4=2400 373=240 174=800", 6),
    ] {
        let method = &table(name).topdown[method];
        let read = |input: usize| {
            let key = format!("{:x}=", config(&method.counters[input]));
            let count = counts.split(' ').find_map(|entry| entry.strip_prefix(&key));
            count.map_or(f64::NAN, |count| count.parse().unwrap())
        };
        let found = method.shares.iter().map(|share| share.as_ref().map(|share| share.real(read)));
        let right = found.zip(truth).filter(|(a, b)| a.is_some_and(|a| (a - b).abs() < 1e-9));
        assert_eq!(right.count(), known_shares, "{name}, {}", method.name);
    }
}

#[test]
fn shares_stay_in_range_and_level_one_needs_only_its_counters() {
    let mut seed = 1u64;
    for method in all().iter().chain([&generic()]).flat_map(|table| &table.topdown) {
        for round in 0..20 {
            let next = |_| {
                seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
                (seed >> 60) as f64 * f64::from(round)
            };
            let counts: Vec<f64> = method.counters.iter().map(next).collect();
            for (share, formula) in Share::ALL.into_iter().zip(&method.shares) {
                let Some(formula) = formula else { continue };
                let known = if share.parent().is_some() { counts.len() } else { method.level_one };
                let fraction = formula.real(|input| counts[..known][input]);
                let divides_by_zero = formula.exact(|input| counts[input] as i128).is_none();
                let is_in_range = (0.0..=1.0).contains(&fraction);
                assert!(is_in_range || fraction.is_nan() && divides_by_zero, "{share:?}");
            }
        }
    }
    // The NMI watchdog leaves five of AMD's six counters.
    assert_eq!(["zen4", "zen5"].map(|name| table(name).topdown[0].level_one), [5, 5]);
}

#[test]
fn cpus_are_found_as_people_name_them() {
    for (name, expected) in [
        (" Sapphire Rapids ", &["sapphire-rapids"][..]),
        ("SPR", &["sapphire-rapids"]),
        ("genuineintel-6-8f", &["sapphire-rapids"]),
        ("GenuineIntel-6-55-4", &["skylake-sp"]),
        ("GenuineIntel-6-55-7", &["cascade-lake"]),
        ("alder_lake", &["alder-lake-p", "alder-lake-e"]),
        ("GenuineIntel-6-C5-2", &["arrow-lake-p", "arrow-lake-e", "arrow-lake-lp"]),
        ("AuthenticAMD-25-11-1", &["zen4"]),
        ("AuthenticAMD-25-21-0", &["zen3"]),
        // These ids are from Linux's cpu/amd.c, intel-family.h and cputype.h.
        ("AuthenticAMD-25-30-1", &["zen3"]),
        ("AuthenticAMD-26-D0-0", &["zen5"]),
        ("AuthenticAMD-26-50-0", &["zen6"]),
        ("GenuineIntel-6-CC-2", &["panther-lake-p", "panther-lake-e"]),
        ("GenuineIntel-6-DD-0", &["clearwater-forest"]),
        ("GenuineIntel-6-57-1", &["knights-landing"]),
        ("0x410fd8e0", &["neoverse-n3"]),
        ("0x410fd841", &["neoverse-v3"]),
        ("0x6d0fd490", &["neoverse-n2-r0p2"]),
        ("0xc00fac30", &["ampereone"]),
        ("0x460f0030", &["monaka"]),
        ("0x431f0af1", &["thunderx2"]),
        ("Zen 5", &["zen5"]),
        ("0x00000000411fd070", &["cortex-a57"]),
        ("0x410fd492", &["neoverse-n2-r0p2"]),
        ("0x461f0010", &["a64fx"]),
        ("AuthenticAMD-6-8F-0", &[]),
        ("GenuineIntel-6-FE-0", &[]),
        ("", &[]),
    ] {
        assert_eq!(names(by_name(name)), expected, "{name}");
    }
    assert_eq!(by_pfm_pmu("ADL_GRT").unwrap().name, "alder-lake-e");
    assert_eq!(generic().name, "generic");
    for text in ["GenuineIntel-6-8F-8", "AuthenticAMD-26-2-1", "0x00000000413fd0c1"] {
        assert_eq!(text.parse::<CpuId>().unwrap().to_string(), text);
    }
    for text in ["GenuineIntel-6", "GenuineIntel-6-8F-10", "GenuineIntel-6-1FF", "0x1234", "é-"] {
        assert!(text.parse::<CpuId>().is_err(), "{text}");
    }
}

#[test]
fn events_have_the_vendors_codes_and_know_their_overlaps() {
    let (spr, nehalem) = (table("spr"), table("nehalem"));
    for (name, config) in [
        ("topdown:backend_bound_slots", 0x2a4),
        ("TOPDOWN:MEMORY_BOUND_SLOTS", 0x10a4),
        ("TOPDOWN_M:SLOTS", 0x400),
        ("ARITH:IDIV_ACTIVE", 0x10008b0),
    ] {
        assert_eq!(spr.event(name).unwrap().code, Code::Raw { config, config1: 0 });
    }
    let overlaps = |table: &Table, name| table.event(name).unwrap().overlaps.join(" ");
    assert_eq!(overlaps(&spr, "FP_ARITH:SCALAR_DOUBLE"), "FP_ARITH_INST_RETIRED.SCALAR");
    let packed = overlaps(&nehalem, "FP_COMP_OPS_EXE.SSE_FP_PACKED");
    assert!(packed.contains("SSE_DOUBLE_PRECISION") && !packed.contains("SSE_FP_SCALAR"));
}

#[test]
fn presets_are_in_papis_code_order() {
    let presets = presets();
    assert_eq!(presets.len(), 110);
    for (code, name) in
        [(0, "PAPI_L1_DCM"), (0x3b, "PAPI_TOT_CYC"), (0x66, "PAPI_FP_OPS"), (0x6d, "PAPI_VEC_HP")]
    {
        assert_eq!(presets[code].name, name);
    }
}
