//! Counting a control group, such as that of a batch job or a container.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use papirus::machine::topology;
use papirus::{ErrorKind, EventSet, Options, Target};

use super::counters::Counters;

/// Where the groups that perf_event knows are mounted: under version 1, beside it, or under version 2.
const ROOTS: [&str; 3] = ["/sys/fs/cgroup/perf_event", "/sys/fs/cgroup/unified", "/sys/fs/cgroup"];

/// The folder of a group that is named by that folder, or as in `/proc/PID/cgroup`.
fn folder(name: &Path) -> Result<PathBuf> {
    let within = name.strip_prefix("/").unwrap_or(name);
    let mut places =
        [name.into()].into_iter().chain(ROOTS.map(|root| Path::new(root).join(within)));
    places.find(|place| place.join("cgroup.procs").exists()).with_context(|| {
        format!(
            "there is no cgroup {}; `cat /proc/PID/cgroup` names that of a process",
            name.display()
        )
    })
}

/// Starts counting a group on every CPU, and gives a test of whether it is still in use.
pub fn attach(name: &Path, counters: &mut Counters) -> Result<impl FnMut() -> bool + use<>> {
    let folder: &'static Path = Box::leak(folder(name)?.into_boxed_path());
    let options = counters.setup.options;
    let on = |cpu| Options { target: Target::Cgroup(folder), cpu: Some(cpu), ..options };
    let cpus = &topology()?.cpus;
    let refusal = cpus.first().and_then(|cpu| EventSet::with_options(on(cpu.id)).err());
    ensure!(
        refusal.is_none_or(|refusal| refusal.kind() != ErrorKind::Unavailable),
        "the cgroup {} has no perf_event controller; name one in the hierarchy that `grep -E \
         'perf_event|cgroup2' /proc/mounts` shows",
        folder.display()
    );
    counters.share_node_events()?;
    for cpu in cpus {
        counters.running.push(counters.start(on(cpu.id))?);
    }
    // A job may have yet to start in it.
    let mut was_used = false;
    Ok(move || {
        let events = fs::read_to_string(folder.join("cgroup.events"));
        let is_empty = events.is_ok_and(|events| events.contains("populated 0"));
        was_used |= !is_empty;
        folder.exists() && !(was_used && is_empty)
    })
}
