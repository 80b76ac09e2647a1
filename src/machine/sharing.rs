//! Which CPUs share one instance of a PMU. The kernel names one CPU of each instance, and does not
//! say whether an instance spans a package, a die, a cache or a core.

use std::path::Path;

use super::files::{SYSTEM, list, value};
use crate::Result;

/// The lists of a CPU's neighbours below its package, from the widest.
const NEIGHBOURS: [&str; 4] = [
    "topology/die_cpus_list",
    "cache/index3/shared_cpu_list",
    "topology/cluster_cpus_list",
    "topology/thread_siblings_list",
];

/// Whether the instance that is read through the CPU `reader` counts for `cpu`. `readers` has one
/// CPU of each instance, so an instance is the widest neighbourhood that holds no two of them.
pub fn share_an_instance(readers: &[u32], reader: u32, cpu: u32) -> Result<bool> {
    share_in(Path::new(SYSTEM), readers, reader, cpu)
}

fn share_in(system: &Path, readers: &[u32], reader: u32, cpu: u32) -> Result<bool> {
    let file = |cpu: u32, name: &str| system.join(format!("cpu/cpu{cpu}/{name}"));
    let package_of = |cpu| value::<u32>(file(cpu, "topology/physical_package_id"));
    let package = package_of(reader)?;
    if package_of(cpu)? != package {
        return Ok(false);
    }
    let mut in_package = 0;
    for &other in readers {
        in_package += usize::from(package_of(other)? == package);
    }
    if in_package <= 1 {
        return Ok(true);
    }
    for name in NEIGHBOURS {
        let neighbours = list(file(reader, name))?;
        if readers.iter().filter(|other| neighbours.contains(other)).count() == 1 {
            return Ok(neighbours.contains(&cpu));
        }
    }
    Ok(cpu == reader)
}

/// Two packages laid out as Zen 2's: two dies in each, two L3 caches in a die, two cores at a cache
/// and two threads in a core. The kernel's `cpumask` has the first CPU of each instance.
#[test]
fn an_instance_counts_for_its_package_die_cache_or_core() {
    let mut files = Vec::new();
    for cpu in 0..32 {
        let span = |size: u32| format!("{}-{}", cpu / size * size, cpu / size * size + size - 1);
        let texts = [span(8), span(4), span(2), span(2), (cpu / 16).to_string()];
        let names = NEIGHBOURS.into_iter().chain(["topology/physical_package_id"]);
        files.extend(names.map(|name| format!("cpu/cpu{cpu}/{name}")).zip(texts));
    }
    let system = super::files::tree(files);
    for size in [16, 8, 4, 2] {
        let readers: Vec<u32> = (0..32).step_by(size as usize).collect();
        for cpu in [0, 5, 14, 27] {
            let covers = |reader: &&u32| share_in(system.path(), &readers, **reader, cpu).unwrap();
            let found: Vec<_> = readers.iter().filter(covers).collect();
            assert_eq!(found, [&(cpu / size * size)], "CPU {cpu}, {size} CPUs to an instance");
        }
    }
}
