//! Which CPUs reach the instances of a PMU that cores share, and which CPUs each counts for.

use super::core_types;
use super::sysfs::{self, Pmu};
use crate::Result;
use crate::machine::{package_of, share_an_instance};
use crate::perf::Unit;
use crate::tables::Vendor;

/// One CPU for each separate counter of an event of `pmu`; `None` if cores do not share the PMU.
/// The kernel's `cpumask` can name several CPUs that read the same energy meter.
pub fn readers(pmu: &Pmu, config: u64) -> Result<Option<Vec<u32>>> {
    let Some(cpumask) = pmu.cpumask()? else { return Ok(None) };
    if pmu.name != "power" {
        return Ok(Some(cpumask.into()));
    }
    let is_intel = core_types()?[0].vendor()? == Vendor::Intel;
    energy_readers(cpumask, config, is_intel, package_of).map(Some)
}

/// Intel has a meter in each die. AMD has one in each package, for which Linux 6.10 names a CPU of
/// every die. All of them report the one platform.
fn energy_readers(
    cpumask: &[u32],
    config: u64,
    is_intel: bool,
    package_of: impl Fn(u32) -> Result<Option<u32>>,
) -> Result<Vec<u32>> {
    const PLATFORM: u64 = 5;
    let (mut readers, mut packages) = (Vec::new(), Vec::new());
    for &cpu in cpumask.iter().take(if config == PLATFORM { 1 } else { usize::MAX }) {
        let package = package_of(cpu)?;
        if is_intel || package.is_none() || !packages.contains(&package) {
            readers.push(cpu);
            packages.push(package);
        }
    }
    Ok(readers)
}

/// Whether `unit` counts what `cpu` does. An instance of a shared PMU counts for the CPUs of its
/// package, die, cache or core; any other unit counts for all.
pub fn counts_for_cpu(unit: Unit, cpu: u32) -> Result<bool> {
    let Unit::Shared { pmu: kind, cpu: reader } = unit else { return Ok(true) };
    for pmu in sysfs::all()? {
        if pmu.kind()? == kind {
            return share_an_instance(&readers(pmu, 0)?.unwrap_or_default(), reader, cpu);
        }
    }
    Ok(false)
}

#[test]
fn each_energy_meter_is_read_once() {
    // Two packages of 96 CPUs, with a CPU of each of their twelve dies in the mask.
    let dies: Vec<u32> = (0..192).step_by(8).collect();
    let readers = |config, is_intel| {
        energy_readers(&dies, config, is_intel, |cpu| Ok(Some(cpu / 96))).unwrap()
    };
    assert_eq!(readers(2, false), [0, 96]);
    assert_eq!(readers(2, true), dies);
    assert_eq!(readers(5, true), [0]);
}
