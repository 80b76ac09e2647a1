//! Gives a core's event its one encoding and its role, by what it is and not by what it was called.

use perf_event_open_sys::bindings::*;

use super::CoreType;
use crate::events::cores::sysfs::Pmu;
use crate::events::names::modifiers::Modifiers;
use crate::perf::{Encoding, Role, Spelling, Unit};
use crate::tables::{Code, Counter, Vendor};
use crate::{Error, ErrorKind, Result};

/// Intel's slots counter and the bytes of its metrics register: the names in sysfs, and in
/// libpfm4's `TOPDOWN_M`. They are in the order of their levels.
pub const METRICS: [(u64, &str, &str); 9] = [
    (0x0400, "slots", "SLOTS"),
    (0x8000, "topdown-retiring", "RETIRING"),
    (0x8100, "topdown-bad-spec", "BAD_SPEC"),
    (0x8200, "topdown-fe-bound", "FRONTEND_BOUND"),
    (0x8300, "topdown-be-bound", "BACKEND_BOUND"),
    (0x8400, "topdown-heavy-ops", "HEAVY_OPS"),
    (0x8500, "topdown-br-mispredict", "BR_MISPREDICT"),
    (0x8600, "topdown-fetch-lat", "FETCH_LAT"),
    (0x8700, "topdown-mem-bound", "MEMORY_BOUND"),
];

/// The user, kernel, interrupt and enable bits of an x86 control register, as in `r538010`. The
/// kernel ignores them and sets its own.
const CONTROL_BITS: u64 = 0x53_0000;

/// The raw codes that every kernel gives the same generic events on all of a maker's cores.
pub fn architectural(vendor: Vendor) -> &'static [(u64, u32)] {
    match vendor {
        Vendor::Intel => &[
            (0x3c, PERF_COUNT_HW_CPU_CYCLES),
            (0xc0, PERF_COUNT_HW_INSTRUCTIONS),
            (0xc4, PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
            (0xc5, PERF_COUNT_HW_BRANCH_MISSES),
            (0x4f2e, PERF_COUNT_HW_CACHE_REFERENCES),
            (0x412e, PERF_COUNT_HW_CACHE_MISSES),
            (0x300, PERF_COUNT_HW_REF_CPU_CYCLES),
        ],
        Vendor::Amd => &[
            (0x76, PERF_COUNT_HW_CPU_CYCLES),
            (0xc0, PERF_COUNT_HW_INSTRUCTIONS),
            (0xc2, PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
            (0xc3, PERF_COUNT_HW_BRANCH_MISSES),
        ],
        Vendor::Arm => &[(0x11, PERF_COUNT_HW_CPU_CYCLES), (0x08, PERF_COUNT_HW_INSTRUCTIONS)],
        Vendor::Generic => &[],
    }
}

/// An Arm core says which of the common events it has, and sysfs lists just those. Every kernel
/// knows the ones up to 0x30. The others open all the same, and read 0.
fn arm_implements(pmu: &Pmu, name: &str, code: u64) -> Result<bool> {
    if !(0x01..=0x30).contains(&code) || pmu.events()?.next().is_none() || pmu.find(name)?.is_some()
    {
        return Ok(true);
    }
    let has_code = |event| Ok::<_, Error>(pmu.config(event, &Modifiers::default())?[0] == code);
    pmu.events()?.try_fold(false, |found, event| Ok(found || has_code(event)?))
}

impl CoreType {
    /// One of its raw codes.
    pub(crate) fn raw(&self, config: [u64; 4]) -> Encoding {
        Encoding { config, ..Encoding::new(self.raw_kind(), 0) }
    }

    /// What a table's code means here.
    pub(crate) fn decode(&self, code: Code<'_>) -> Result<Encoding> {
        Ok(match code {
            Code::Raw { config, config1 } => self.raw([config, config1, 0, 0]),
            Code::Hardware(config) => Encoding::new(PERF_TYPE_HARDWARE, config),
            Code::Cache(config) => Encoding::new(PERF_TYPE_HW_CACHE, config),
            Code::Sysfs(name) => match self.sysfs_config(name)? {
                Some(config) => self.raw(config),
                None => return Err(self.lacks(format!("the kernel lists no event {name} here"))),
            },
        })
    }

    /// An input of a preset or a top-down method, as it is to be opened.
    pub(crate) fn counter(&self, counter: &Counter) -> Result<Encoding> {
        if let (Code::Raw { config, .. }, Some(pmu)) = (counter.code, self.pmu)
            && self.vendor()? == Vendor::Arm
            && !arm_implements(pmu, counter.name, config)?
        {
            let name = counter.name;
            return Err(self.lacks(format!(
                "it needs {name}, which this core does not implement, so it would read 0"
            )));
        }
        self.settle(self.decode(counter.code)?)
    }

    fn sysfs_config(&self, name: &str) -> Result<Option<[u64; 4]>> {
        let Some(pmu) = self.pmu else { return Ok(None) };
        pmu.find(name)?.map(|name| pmu.config(name, &Modifiers::default())).transpose()
    }

    /// Whether the kernel serves this row of [`METRICS`]. E-cores use the names for ordinary events.
    pub(crate) fn has_metric(&self, (config, name, _): (u64, &str, &str)) -> Result<bool> {
        Ok(self.sysfs_config(name)? == Some([config, 0, 0, 0]))
    }

    /// `encoding` without bits that mean nothing.
    pub(crate) fn stripped(&self, mut encoding: Encoding) -> Result<Encoding> {
        if encoding.kind == self.raw_kind() && matches!(self.vendor()?, Vendor::Intel | Vendor::Amd)
        {
            encoding.config[0] &= !CONTROL_BITS;
        }
        Ok(encoding)
    }

    /// `encoding` as it is to be opened.
    pub(crate) fn settle(&self, encoding: Encoding) -> Result<Encoding> {
        let mut encoding = self.stripped(encoding)?;
        if encoding.kind == self.raw_kind() {
            self.expect_countable(encoding.config)?;
            encoding.role = self.role(encoding.config)?;
            let vendor = self.vendor()?;
            let same = architectural(vendor).iter().find(|row| encoding.config == [row.0, 0, 0, 0]);
            // Kernels before 6.6 cannot aim a generic event at one kind of Arm core.
            if let Some(&(code, event)) = same.filter(|_| vendor != Vendor::Arm || !self.is_hybrid)
            {
                encoding.spelling = Spelling(Some((encoding.kind, code as u32)));
                (encoding.kind, encoding.config[0]) = (PERF_TYPE_HARDWARE, event.into());
            }
        }
        self.expect_unfiltered(&encoding)?;
        if let (Unit::CoreType { pmu, .. }, PERF_TYPE_HARDWARE | PERF_TYPE_HW_CACHE) =
            (self.unit, encoding.kind)
        {
            encoding.config[0] |= u64::from(pmu) << PERF_PMU_TYPE_SHIFT;
        }
        Ok(encoding)
    }

    /// Intel's latency events tag a few loads or stores for PEBS to record, and tag none without it.
    /// For a CPU with no table, the kernel's `mem-loads` gives the code.
    fn expect_countable(&self, config: [u64; 4]) -> Result<()> {
        let (table, code) = (self.table()?, config[0] as u16);
        let is_kernels = table.cpus.is_empty()
            && self.vendor()? == Vendor::Intel
            && self.sysfs_config("mem-loads")?.is_some_and(|loads| loads[0] as u16 == code);
        if !is_kernels && !table.sampled_only.contains(&code) {
            return Ok(());
        }
        let text = "it counts only while PEBS samples it, so it would read 0 or too few; `perf mem` \
                    samples it, and MEM_LOAD_RETIRED and its like count loads by where they hit";
        Err(self.lacks(text.into()))
    }

    fn role(&self, config: [u64; 4]) -> Result<Role> {
        let Some(&metric) = METRICS.iter().find(|row| row.0 == config[0] & 0xffff) else {
            return Ok(Role::Ordinary);
        };
        let (code, name, _) = metric;
        if !self.has_metric(metric)? {
            if self.vendor()? != Vendor::Intel {
                return Ok(Role::Ordinary);
            }
            return Err(self.lacks(format!(
                "code {code:#x} is Intel's {name}, which the kernel does not offer on {}, so it \
                 would read 0; the topdown::: events use whatever this CPU has",
                self.title()?
            )));
        }
        if config != [code, 0, 0, 0] {
            let text = format!("{name} takes no threshold, edge, inversion or other field");
            return Err(Error::new(ErrorKind::BadModifier, text));
        }
        Ok(if metric == METRICS[0] { Role::Slots } else { Role::Metric })
    }
}
