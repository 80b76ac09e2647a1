//! The components whose events the kernel counts. They share the syntax of `events::names`.

use super::provider::Provider;
use super::{About, Scope};
use crate::Result;
use crate::events::sources::{metrics, rapl, shared, topdown};
use crate::events::{Event, Family, Resolved, listing};
use crate::metrics::Metric;

pub struct Cpu;

impl Provider for Cpu {
    fn about(&self) -> About {
        let description = "CPU counters and the kernel's software events";
        let plain = About::plain("perf_event", description, Scope::Task);
        About { short_name: "perf", overflows: true, has_masks: true, ..plain }
    }

    fn families(&self) -> Result<Vec<Family>> {
        listing::cpu_families()
    }

    fn pmu_names(&self) -> Result<Vec<&'static str>> {
        listing::cpu_pmu_names()
    }
}

pub struct Uncore;

impl Provider for Uncore {
    fn about(&self) -> About {
        let description = "Counters that cores share: caches, memory and links";
        let plain = About::plain("perf_event_uncore", description, Scope::Uncore);
        About { short_name: "peu", has_masks: true, ..plain }
    }

    fn families(&self) -> Result<Vec<Family>> {
        shared::families()
    }

    fn likeliest_families(&self) -> Result<Vec<Family>> {
        shared::sysfs_families(true)
    }

    fn pmu_names(&self) -> Result<Vec<&'static str>> {
        shared::pmu_names(true)
    }
}

pub struct Topdown;

impl Provider for Topdown {
    fn about(&self) -> About {
        About::plain(
            "topdown",
            "Where the CPU's issue slots went, in percent or in slots",
            Scope::Task,
        )
    }

    fn families(&self) -> Result<Vec<Family>> {
        topdown::names().map(without_masks)
    }
}

pub struct Rapl;

impl Provider for Rapl {
    fn about(&self) -> About {
        About::plain("rapl", "Energy used by packages and memory", Scope::Package)
    }

    fn families(&self) -> Result<Vec<Family>> {
        rapl::names().map(without_masks)
    }
}

pub struct Sysdetect;

impl Provider for Sysdetect {
    fn about(&self) -> About {
        About::plain("sysdetect", "Facts about the CPUs; it has no events", Scope::Package)
    }
}

pub struct Metrics;

impl Provider for Metrics {
    fn about(&self) -> About {
        About::plain("metric", "IPC, bandwidth and other values computed from counts", Scope::Task)
    }

    fn resolve(&self, name: &str) -> Result<Option<Resolved>> {
        metrics::resolve(name, Event::named).map(Some)
    }

    fn families(&self) -> Result<Vec<Family>> {
        let names = Metric::all()?.iter().map(|metric| format!("metric:::{}", metric.name));
        Ok(without_masks(names.collect()))
    }
}

fn without_masks(names: Vec<String>) -> Vec<Family> {
    names.iter().map(|name| Family::new(name, "")).collect()
}
