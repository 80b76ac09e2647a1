//! PMUs that several CPUs share.

use super::{Span, Uncore, bits, exact};
use crate::quantity::Quantity::*;

const JOULES_PER_COUNT: &str = "2.3283064365386962890625e-10";

const POWER_FILES: &[(&str, &str)] = &[
    ("format/event", "config:0-7"),
    ("events/energy-pkg", "event=0x02"),
    ("events/energy-pkg.scale", JOULES_PER_COUNT),
    ("events/energy-pkg.unit", "Joules"),
    ("events/energy-ram", "event=0x03"),
    ("events/energy-ram.scale", JOULES_PER_COUNT),
    ("events/energy-ram.unit", "Joules"),
];

const POWER: Uncore = Uncore {
    name: "power",
    perf_type: 21,
    span: Span::Socket,
    // Energy registers run freely, so any number of events fit.
    counters: 32,
    checks_codes: true,
    meanings: &[exact(2, &[PackageEnergy]), exact(3, &[DramEnergy])],
    files: POWER_FILES,
};

const MEMORY_CONTROLLER: Uncore = Uncore {
    name: "uncore_imc_0",
    perf_type: 22,
    span: Span::Socket,
    counters: 4,
    checks_codes: false,
    meanings: &[exact(0xcf05, &[DramReads]), exact(0xf005, &[DramWrites]), exact(0x0101, &[Ns])],
    files: &[
        ("format/event", "config:0-7"),
        ("format/umask", "config:8-15"),
        ("format/edge", "config:18"),
        ("format/inv", "config:23"),
        ("format/thresh", "config:24-31"),
        ("events/clockticks", "event=0x01,umask=0x01"),
        ("events/cas_count_read", "event=0x05,umask=0xcf"),
        ("events/cas_count_read.scale", "6.103515625e-5"),
        ("events/cas_count_read.unit", "MiB"),
        ("events/cas_count_write", "event=0x05,umask=0xf0"),
        ("events/cas_count_write.scale", "6.103515625e-5"),
        ("events/cas_count_write.unit", "MiB"),
    ],
};

pub const XEON: &[Uncore] = &[POWER, MEMORY_CONTROLLER];

pub const ICE_LAKE_XEON: &[Uncore] = &[
    POWER,
    Uncore {
        meanings: &[exact(0x0f04, &[DramReads]), exact(0x3004, &[DramWrites])],
        ..SKYLAKE_CONTROLLER
    },
];

const SKYLAKE_CONTROLLER: Uncore = Uncore {
    meanings: &[exact(0x0304, &[DramReads]), exact(0x0c04, &[DramWrites])],
    files: MEMORY_CONTROLLER.files.split_at(5).0,
    ..MEMORY_CONTROLLER
};

/// Two instances with no events in sysfs, each of which sees all of the traffic.
pub const SKYLAKE_XEON: &[Uncore] = &[
    POWER,
    SKYLAKE_CONTROLLER,
    Uncore { name: "uncore_imc_1", perf_type: 23, ..SKYLAKE_CONTROLLER },
];

pub const PACKAGE_ENERGY: &[Uncore] = &[Uncore {
    meanings: &[exact(2, &[PackageEnergy])],
    files: POWER_FILES.split_at(4).0,
    ..POWER
}];

/// A memory controller of Zen 4 and later.
const UNIFIED_CONTROLLER: Uncore = Uncore {
    name: "amd_umc_0",
    meanings: &[bits(0x10a, &[DramReads]), bits(0x20a, &[DramWrites])],
    files: &[("format/event", "config:0-7"), ("format/rdwrmask", "config:8-9")],
    ..MEMORY_CONTROLLER
};

pub const EPYC: &[Uncore] = &[Uncore { ..PACKAGE_ENERGY[0] }, UNIFIED_CONTROLLER];

/// One socket with two dies, each with its own L3 cache.
pub const RYZEN: &[Uncore] = &[
    Uncore { span: Span::SocketByHalves, ..PACKAGE_ENERGY[0] },
    Uncore {
        name: "amd_l3",
        span: Span::Half,
        meanings: &[exact(0x0104, &[L3Misses])],
        files: MEMORY_CONTROLLER.files.split_at(2).0,
        ..MEMORY_CONTROLLER
    },
];
