//! Which CPUs share a core, a socket and a memory node.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::files::{SYSTEM, kibibytes, list, value};
use crate::sync::lazy::Lazy;
use crate::{Error, ErrorKind, Result};

/// One hardware thread. Cores and sockets are counted from 0 across the machine, without the gaps
/// and repeats of the kernel's core ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// The kernel's number for it.
    pub id: u32,
    /// Its core.
    pub core: usize,
    /// Its socket.
    pub socket: usize,
    /// Its position in [`Topology::nodes`].
    pub node: usize,
}

/// One NUMA node, which may have no CPUs or no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    /// The kernel's number for it.
    pub id: u32,
    /// Its memory, in KiB.
    pub memory: u64,
}

/// The CPUs that were online at the first look.
#[derive(Clone, Debug)]
pub struct Topology {
    /// At least one, in the order of their ids.
    pub cpus: Vec<Cpu>,
    /// At least one, in the order of their ids.
    pub nodes: Vec<Node>,
}

/// This machine's topology.
pub fn topology() -> Result<&'static Topology> {
    static TOPOLOGY: Lazy<Topology> = Lazy::new();
    TOPOLOGY.get(|| Topology::read(Path::new(SYSTEM)))
}

/// The kernel's number for the package that holds `cpu`, without reading the whole topology.
pub fn package_of(cpu: u32) -> Result<Option<u32>> {
    value(format!("{SYSTEM}/cpu/cpu{cpu}/topology/physical_package_id"))
}

impl Topology {
    /// How many sockets have a CPU online.
    pub fn sockets(&self) -> usize {
        self.cpus.iter().map(|cpu| cpu.socket + 1).max().unwrap_or(1)
    }

    /// The cores of the fullest socket.
    pub fn cores_per_socket(&self) -> usize {
        let cores: BTreeSet<_> = self.cpus.iter().map(|cpu| (cpu.socket, cpu.core)).collect();
        largest_group(cores.into_iter().map(|(socket, _)| socket))
    }

    /// The hardware threads of the fullest core.
    pub fn threads_per_core(&self) -> usize {
        largest_group(self.cpus.iter().map(|cpu| cpu.core))
    }

    /// The hardware threads of the fullest node.
    pub fn cpus_per_node(&self) -> usize {
        largest_group(self.cpus.iter().map(|cpu| cpu.node))
    }

    fn read(system: &Path) -> Result<Self> {
        let online = list(system.join("cpu/online"))?;
        if online.is_empty() {
            let text = format!("{} lists no CPUs: is sysfs mounted?", system.display());
            return Err(Error::new(ErrorKind::System, text));
        }
        let siblings = |id, file| list(system.join(format!("cpu/cpu{id}/topology/{file}")));
        let cores = groups(&online, |id| siblings(id, "thread_siblings_list"))?;
        let sockets = groups(&online, |id| {
            siblings(id, "core_siblings_list")
                .map(|ids| if ids.is_empty() { online.clone() } else { ids })
        })?;

        let mut nodes = Vec::new();
        let mut node_of = BTreeMap::new();
        for id in list(system.join("node/online"))? {
            let dir = system.join(format!("node/node{id}"));
            let members = list(dir.join("cpulist"))?;
            node_of.extend(members.into_iter().map(|cpu| (cpu, nodes.len())));
            let memory = total_memory(&dir.join("meminfo"), &format!("Node {id} MemTotal"))?;
            nodes.push(Node { id, memory });
        }
        if nodes.is_empty() {
            let memory = total_memory(Path::new("/proc/meminfo"), "MemTotal")?;
            nodes.push(Node { id: 0, memory });
        }

        let cpu = |id: &u32| Cpu {
            id: *id,
            core: cores[id],
            socket: sockets[id],
            node: node_of.get(id).copied().unwrap_or(0),
        };
        Ok(Self { cpus: online.iter().map(cpu).collect(), nodes })
    }
}

/// Numbers the groups that `siblings` tells of, asking about one CPU of each.
fn groups(
    cpus: &[u32],
    siblings: impl Fn(u32) -> Result<Vec<u32>>,
) -> Result<BTreeMap<u32, usize>> {
    let mut group_of = BTreeMap::new();
    let mut count = 0;
    for &cpu in cpus {
        if !group_of.contains_key(&cpu) {
            group_of.extend(siblings(cpu)?.into_iter().chain([cpu]).map(|member| (member, count)));
            count += 1;
        }
    }
    Ok(group_of)
}

fn largest_group(labels: impl Iterator<Item = usize>) -> usize {
    let mut sizes = BTreeMap::new();
    labels.for_each(|label| *sizes.entry(label).or_insert(0) += 1);
    sizes.into_values().max().unwrap_or(0)
}

fn total_memory(meminfo: &Path, key: &str) -> Result<u64> {
    Ok(value::<String>(meminfo)?.and_then(|text| kibibytes(&text, key)).unwrap_or(0))
}

#[test]
fn gaps_hybrid_cores_and_a_node_without_cpus() {
    let mut files =
        vec![("cpu/online".into(), "0-2,6-7,9".into()), ("node/online".into(), "0,2,5".into())];
    let sockets = [
        ("0-2,6", &[(0, "0,6"), (6, "0,6"), (1, "1"), (2, "2")][..]),
        ("7,9", &[(7, "7,9"), (9, "7,9")]),
    ];
    for (socket, cpus) in sockets {
        for (id, core) in cpus {
            files.push((format!("cpu/cpu{id}/topology/core_siblings_list"), socket.into()));
            files.push((format!("cpu/cpu{id}/topology/thread_siblings_list"), (*core).into()));
        }
    }
    for (id, cpus) in [(0, "0-2,6"), (2, "7,9"), (5, "")] {
        files.push((format!("node/node{id}/cpulist"), cpus.into()));
        files.push((format!("node/node{id}/meminfo"), format!("Node {id} MemTotal:  10{id} kB")));
    }
    let found = Topology::read(super::files::tree(files).path()).unwrap();
    let places: Vec<_> = found.cpus.iter().map(|c| (c.id, c.core, c.socket, c.node)).collect();
    assert_eq!(
        places,
        [(0, 0, 0, 0), (1, 1, 0, 0), (2, 2, 0, 0), (6, 0, 0, 0), (7, 3, 1, 1), (9, 3, 1, 1)]
    );
    assert_eq!((found.sockets(), found.cores_per_socket(), found.threads_per_core()), (2, 3, 2));
    assert_eq!((found.cpus_per_node(), found.nodes[2]), (4, Node { id: 5, memory: 105 }));
}
