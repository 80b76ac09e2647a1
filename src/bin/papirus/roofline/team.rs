//! Which CPUs stand in for a program's threads, and what working set lies in each level of memory.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use papirus::machine::{self, Cpu};
use procfs_core::{FromRead, Meminfo};
use serde::{Deserialize, Serialize};

pub const MEMORY: &str = "memory";

/// So many threads, which may run on these CPUs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crew {
    pub threads: u32,
    pub cpus: Vec<u32>,
}

/// One cache that holds data.
struct Cache {
    level: u32,
    bytes: u64,
    cpus: Vec<u32>,
}

fn caches_of(cpu: u32) -> Vec<Cache> {
    let read = |index: u32, name| {
        fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/cache/index{index}/{name}"))
            .ok()
    };
    let cache = |index| {
        Some(Cache {
            level: read(index, "level")?.trim().parse().ok()?,
            bytes: read(index, "size")?.trim().strip_suffix('K')?.parse::<u64>().ok()? << 10,
            cpus: machine::cpu_list(&read(index, "shared_cpu_list")?)?,
        })
    };
    let kinds = (0..).map_while(|index| Some((index, read(index, "type")?)));
    let of_data = kinds.filter(|(_, kind)| kind.trim() != "Instruction");
    of_data.filter_map(|(index, _)| cache(index)).collect()
}

/// The CPUs for all the crews at once, and the share of them that each crew has.
pub fn choose(crews: &[&Crew]) -> Result<(Vec<u32>, Vec<f64>)> {
    let places = |&Cpu { id, core, socket, node, .. }: &Cpu| {
        let last_cache = caches_of(id).pop().and_then(|cache| cache.cpus.first().copied());
        (id, [id as usize, core, socket, node, last_cache.unwrap_or(0) as usize])
    };
    let (cpus, shares) = spread(&machine::topology()?.cpus.iter().map(places).collect(), crews);
    ensure!(!cpus.is_empty(), "none of the program's CPUs is online");
    Ok((cpus, shares))
}

/// Spreads threads as the scheduler does. `places` has each CPU, its core, socket, node and last cache.
fn spread(places: &HashMap<u32, [usize; 5]>, crews: &[&Crew]) -> (Vec<u32>, Vec<f64>) {
    let mut users = HashMap::<(usize, usize), u32>::new();
    let mut pick = |crew: &&Crew| {
        let mut free =
            Vec::from_iter(crew.cpus.iter().copied().filter(|cpu| places.contains_key(cpu)));
        let next = |_| {
            let crowd = |cpu: u32| -> [u32; 5] {
                std::array::from_fn(|kind| {
                    users.get(&(kind, places[&cpu][kind])).copied().unwrap_or(0)
                })
            };
            let cpu = free.remove((0..free.len()).min_by_key(|&at| crowd(free[at]))?);
            for place in places[&cpu].into_iter().enumerate() {
                *users.entry(place).or_default() += 1;
            }
            Some(cpu)
        };
        (0..crew.threads).map_while(next).collect::<Vec<_>>()
    };
    let picks: Vec<_> = crews.iter().map(&mut pick).collect();
    let cpus: Vec<_> = picks.concat().into_iter().sorted().dedup().collect();
    let part = |cpu: &u32| 1.0 / f64::from(users[&(0, *cpu as usize)]) / cpus.len() as f64;
    let shares = picks.iter().map(|own| own.iter().map(part).sum()).collect();
    (cpus, shares)
}

/// Each level's name and a thread's working set there, with memory last.
pub fn levels(cpus: &[u32]) -> Result<Vec<(String, u64)>> {
    // On a hybrid, a set must fit the smallest of a level's caches and overflow the largest.
    let mut shares = std::collections::BTreeMap::<u32, (u64, u64)>::new();
    for cache in cpus.iter().flat_map(|&cpu| caches_of(cpu)) {
        let share =
            cache.bytes / cache.cpus.iter().filter(|cpu| cpus.contains(cpu)).count().max(1) as u64;
        let (least, most) = shares.entry(cache.level).or_insert((share, share));
        (*least, *most) = (share.min(*least), share.max(*most));
    }
    let threads = cpus.len() as u64;
    working_sets(shares, threads, free_memory().map_or(u64::MAX, |bytes| bytes / 2 / threads))
}

/// `shares` has the least and the most that a thread has of each level, and `room` is its memory.
fn working_sets(
    shares: impl IntoIterator<Item = (u32, (u64, u64))>,
    threads: u64,
    room: u64,
) -> Result<Vec<(String, u64)>> {
    let (mut sets, mut inner) = (Vec::new(), 0);
    for (level, (least, most)) in shares {
        // Caches keep a part of a loop that is a little too large for them, so a set is several times
        // the levels inside. A last level that is no larger than those holds only what they evict.
        let set = match inner {
            0 => Some(least / 2),
            _ if least >= 4 * inner => Some((least / 2).min(8 * inner)),
            _ => (3 * least >= 2 * inner).then(|| (inner + least * 3 / 4).min(2 * inner)),
        };
        sets.extend(set.map(|set| (format!("L{level}"), set)));
        inner += most;
    }
    // The firmware of many Arm servers names no last level, so all threads together take 1 GiB or more.
    let least = (4 * inner).max((1 << 30) / threads).max(32 << 20);
    let set = (8 * inner).min(2 << 30).max(least).min(room);
    ensure!(
        set >= least.min((4 * inner).max(128 << 20)),
        "there is too little free memory to outgrow the caches; give the job more"
    );
    sets.push((MEMORY.into(), set));
    Ok(sets)
}

/// What the machine has free, or less if a control group would kill us sooner.
fn free_memory() -> Option<u64> {
    let mut free = Meminfo::from_file("/proc/meminfo").ok()?.mem_available?;
    for line in fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (root, limit, used, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", "anon ", group),
            [_, "memory", group] => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ", group)
            }
            _ => continue,
        };
        let left = |dir: &Path| {
            let limit: u64 = fs::read_to_string(dir.join(limit)).ok()?.trim().parse().ok()?;
            let uses = fs::read_to_string(dir.join("memory.stat")).ok()?;
            let used = uses.lines().find_map(|line| line.strip_prefix(used)?.parse().ok());
            Some(limit.saturating_sub(used.unwrap_or(0)))
        };
        free =
            Path::new(&format!("{root}{group}")).ancestors().filter_map(left).fold(free, u64::min);
    }
    Some(free)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_take_both_sockets_before_a_cores_second_cpu_and_ranks_share_them() {
        let place = |cpu: usize| (cpu as u32, [cpu, cpu / 2, cpu / 4, cpu / 4, cpu / 4]);
        let places = (0..8).map(place).collect();
        let crew = |threads, cpus: std::ops::Range<u32>| Crew { threads, cpus: cpus.collect() };
        assert_eq!(spread(&places, &[&crew(2, 0..8)]), (vec![0, 4], vec![1.0]));
        assert_eq!(spread(&places, &[&crew(9, 2..4)]), (vec![2, 3], vec![1.0]));
        let ranks = spread(&places, &[&crew(1, 0..8), &crew(3, 0..8)]);
        assert_eq!(ranks, (vec![0, 2, 4, 6], vec![0.25, 0.75]));
        assert_eq!(spread(&places, &[&crew(1, 1..2), &crew(1, 1..2)]), (vec![1], vec![0.5, 0.5]));
    }

    #[test]
    fn each_working_set_fits_its_level_and_not_the_one_inside() {
        // In KiB for each of 56 threads: Sapphire Rapids, Skylake-SP and Zen 4.
        for sizes in [[48, 2048, 1920], [32, 1024, 1408], [32, 1024, 4096]] {
            let sizes = sizes.map(|size: u64| size << 10);
            let shares = || (1..).zip(sizes.map(|size| (size, size)));
            let sets = working_sets(shares(), 56, u64::MAX).unwrap();
            for level in 0..3 {
                let inner: u64 = sizes[..level].iter().sum();
                assert!((inner * 3 / 2..inner + sizes[level]).contains(&sets[level].1), "{sets:?}");
            }
            assert!(sets[3].1 >= 4 * sizes.iter().sum::<u64>());
            assert!(working_sets(shares(), 56, 4 << 20).is_err());
        }
    }
}
