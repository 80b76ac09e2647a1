//! The components whose events the kernel counts. They share the syntax of `events::names`.

use super::provider::Provider;
use super::{About, Scope};
use crate::Result;
use crate::events::sources::{metrics, rapl, shared, topdown};
use crate::events::{Event, Family, Resolved, listing};
use crate::metrics::Metric;

pub const CPU: About = About {
    short_name: "perf",
    overflows: true,
    has_masks: true,
    families: listing::cpu_families,
    pmu_names: listing::cpu_pmu_names,
    ..About::plain("perf_event", "CPU counters and the kernel's software events", Scope::Task)
};

pub const UNCORE: About = About {
    short_name: "peu",
    has_masks: true,
    families: shared::families,
    likeliest_families: || shared::sysfs_families(true),
    pmu_names: || shared::pmu_names(true),
    ..About::plain(
        "perf_event_uncore",
        "Counters that cores share: caches, memory and links",
        Scope::Uncore,
    )
};

pub const TOPDOWN: About = About {
    families: || topdown::names().map(without_masks),
    ..About::plain(
        "topdown",
        "Where the CPU's issue slots went, in percent or in slots",
        Scope::Task,
    )
};

pub const RAPL: About = About {
    families: || rapl::names().map(without_masks),
    ..About::plain("rapl", "Energy used by packages and memory", Scope::Package)
};

pub const SYSDETECT: About =
    About::plain("sysdetect", "Facts about the CPUs; it has no events", Scope::Package);

const METRICS: About = About {
    families: || {
        let names = Metric::all()?.iter().map(|metric| format!("metric:::{}", metric.name));
        Ok(without_masks(names.collect()))
    },
    ..About::plain("metric", "IPC, bandwidth and other values computed from counts", Scope::Task)
};

pub struct Metrics;

impl Provider for Metrics {
    fn about(&self) -> &About {
        &METRICS
    }

    fn resolve(&self, name: &str) -> Result<Option<Resolved>> {
        metrics::resolve(name, Event::named).map(Some)
    }
}

fn without_masks(names: Vec<String>) -> Vec<Family> {
    names.iter().map(|name| Family::new(name, "")).collect()
}
