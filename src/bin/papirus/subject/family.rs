//! Running processes and their descendants, which are watched until the last has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::{Context, Result};
use procfs_core::FromRead;
use procfs_core::process::Stat;

use super::tree;

/// Looking for new members takes at most one part in so many of a CPU.
const THRIFT: u32 = 100;

pub struct Family {
    /// The birth of each that lived at the last search.
    members: BTreeMap<u32, u64>,
    /// The process groups that members have been in.
    groups: BTreeSet<i32>,
    /// All processes that there were at the start.
    earlier: BTreeSet<u32>,
    next_search: Instant,
}

fn stat(pid: u32) -> Option<Stat> {
    let text = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    Stat::from_read(String::from_utf8_lossy(&text).as_bytes()).ok()
}

impl Family {
    /// All of `pids` must live now.
    pub fn of(pids: &[u32]) -> Result<Self> {
        let member = |&pid: &u32| {
            let process = tree::birth_if_alive(pid).map(|_| tree::process_of(pid));
            process.with_context(|| {
                format!("no running process has the id {pid}; `pgrep NAME` finds one")
            })
        };
        let named = pids.iter().map(member).collect::<Result<Vec<_>>>()?;
        let (members, groups) = Default::default();
        let mut family =
            Self { members, groups, earlier: tree::processes(), next_search: Instant::now() };
        family.search(named);
        Ok(family)
    }

    fn living(&self) -> impl Iterator<Item = u32> {
        let lives = |&(&pid, &birth): &(&u32, &u64)| tree::birth_if_alive(pid) == Some(birth);
        self.members.iter().filter(lives).map(|one| *one.0)
    }

    /// Makes `roots` and all below them the members.
    fn search(&mut self, roots: Vec<u32>) {
        let began = Instant::now();
        let member = |pid| Some((pid, tree::birth_if_alive(pid)?));
        self.members = tree::descendants(roots).into_iter().filter_map(member).collect();
        self.groups.extend(self.members.keys().filter_map(|&pid| Some(stat(pid)?.pgrp)));
        self.next_search = began + began.elapsed() * THRIFT;
    }

    pub fn is_alive(&mut self) -> bool {
        if self.next_search <= Instant::now() {
            self.search(self.living().collect());
        }
        self.living().next().is_some()
    }

    /// Once all members have ended, names a process that may be a child which lost its parent between
    /// two searches: a new one in a group of theirs, whose parent is outside.
    pub fn stray(&self) -> Option<String> {
        if self.living().next().is_some() {
            return None;
        }
        let is_inside = |stat: &Stat| self.groups.contains(&stat.pgrp);
        let is_stray = |&&pid: &&u32| {
            let parent = stat(pid).filter(is_inside).map(|own| own.ppid.cast_unsigned());
            parent.is_some_and(|id| id == 1 || !stat(id).as_ref().is_some_and(is_inside))
                && tree::birth_if_alive(pid).is_some()
        };
        let stray = tree::named(*tree::processes().difference(&self.earlier).find(is_stray)?);
        Some(format!(
            "What seems to be a child still ran when the others had ended (process {}, {}), so its \
             later work is missing. Count the job's cgroup, or have its parent wait for it.",
            stray.id, stray.name
        ))
    }
}
