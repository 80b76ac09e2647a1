//! The machines that `PMU_MODEL` can name.

use super::{Machine, amd, intel, uncore};

const SAPPHIRE_RAPIDS: Machine = Machine {
    name: "sapphire-rapids",
    vendor: "GenuineIntel",
    family_model_stepping: (6, 0x8f, 8),
    brand: "Intel(R) Xeon(R) Sapphire Rapids (model)",
    libpfm: Some("spr"),
    vector_bits: 512,
    has_fma: true,
    smt: true,
    has_two_sockets: true,
    is_virtual: false,
    cores: &[&intel::GOLDEN_COVE],
    uncores: uncore::XEON,
};

const ZEN4: Machine = Machine {
    name: "zen4",
    vendor: "AuthenticAMD",
    family_model_stepping: (0x19, 0x11, 1),
    brand: "AMD EPYC Zen 4 (model)",
    libpfm: Some("amd64_fam19h_zen4"),
    cores: &[&amd::ZEN4],
    uncores: uncore::EPYC,
    ..SAPPHIRE_RAPIDS
};

const VM: Machine = Machine {
    name: "vm",
    smt: false,
    is_virtual: true,
    cores: &[&intel::VIRTUAL_GOLDEN_COVE],
    uncores: &[],
    ..SAPPHIRE_RAPIDS
};

pub static MACHINES: &[Machine] = &[
    SAPPHIRE_RAPIDS,
    Machine {
        name: "nehalem",
        family_model_stepping: (6, 0x1a, 5),
        brand: "Intel(R) Xeon(R) Nehalem (model)",
        libpfm: Some("nhm"),
        vector_bits: 128,
        has_fma: false,
        smt: false,
        cores: &[&intel::NEHALEM],
        uncores: &[],
        ..SAPPHIRE_RAPIDS
    },
    Machine {
        name: "sandy-bridge",
        family_model_stepping: (6, 0x2d, 7),
        brand: "Intel(R) Xeon(R) Sandy Bridge (model)",
        libpfm: Some("snb_ep"),
        vector_bits: 256,
        has_fma: false,
        smt: false,
        cores: &[&intel::SANDY_BRIDGE],
        ..SAPPHIRE_RAPIDS
    },
    Machine {
        name: "haswell",
        family_model_stepping: (6, 0x3f, 2),
        brand: "Intel(R) Xeon(R) Haswell (model)",
        libpfm: Some("hsw_ep"),
        vector_bits: 256,
        smt: false,
        cores: &[&intel::HASWELL],
        ..SAPPHIRE_RAPIDS
    },
    Machine {
        name: "skylake-sp",
        uncores: uncore::SKYLAKE_XEON,
        family_model_stepping: (6, 0x55, 4),
        brand: "Intel(R) Xeon(R) Skylake-SP (model)",
        libpfm: Some("skx"),
        cores: &[&intel::SKYLAKE],
        ..SAPPHIRE_RAPIDS
    },
    Machine {
        name: "ice-lake",
        family_model_stepping: (6, 0x6a, 6),
        brand: "Intel(R) Xeon(R) Ice Lake (model)",
        libpfm: Some("icx"),
        cores: &[&intel::ICE_LAKE],
        uncores: uncore::ICE_LAKE_XEON,
        ..SAPPHIRE_RAPIDS
    },
    Machine {
        name: "alder-lake",
        family_model_stepping: (6, 0x97, 2),
        brand: "Intel(R) Core(TM) Alder Lake (model)",
        libpfm: Some("adl_glc"),
        vector_bits: 256,
        has_two_sockets: false,
        cores: &[&intel::ALDER_LAKE_P, &intel::GRACEMONT],
        uncores: uncore::PACKAGE_ENERGY,
        ..SAPPHIRE_RAPIDS
    },
    ZEN4,
    Machine { name: "zen4-desktop", has_two_sockets: false, uncores: uncore::RYZEN, ..ZEN4 },
    Machine {
        name: "zen5",
        family_model_stepping: (0x1a, 2, 1),
        brand: "AMD EPYC Zen 5 (model)",
        libpfm: Some("amd64_fam1ah_zen5"),
        cores: &[&amd::ZEN5],
        ..ZEN4
    },
    Machine {
        name: "future",
        family_model_stepping: (6, 0xfe, 0),
        brand: "Intel(R) Xeon(R) of the future (model)",
        libpfm: None,
        cores: &[&intel::FUTURE],
        ..SAPPHIRE_RAPIDS
    },
    VM,
    Machine {
        name: "ice-lake-vm",
        family_model_stepping: (6, 0x6a, 6),
        brand: "Intel(R) Xeon(R) Ice Lake (model)",
        libpfm: Some("icx"),
        cores: &[&intel::VIRTUAL_ICE_LAKE],
        ..VM
    },
    Machine { name: "no-pmu", cores: &[], ..VM },
];
