//! How long each CPU has been busy, by the kernel's own accounts. Anyone may read them.

use std::collections::HashMap;

use anyhow::{Context, Result};

/// A CPU's time since boot, in ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticks {
    pub busy: u64,
    pub idle: u64,
}

/// The ticks of each CPU that is online.
pub fn read() -> Result<HashMap<u32, Ticks>> {
    let text = std::fs::read_to_string("/proc/stat")
        .context("cannot read /proc/stat; is /proc mounted?")?;
    Ok(text.lines().filter_map(parse).collect())
}

fn parse(line: &str) -> Option<(u32, Ticks)> {
    let (cpu, times) = line.strip_prefix("cpu")?.split_once(' ')?;
    let times: Vec<u64> = times.split_whitespace().map_while(|time| time.parse().ok()).collect();
    // A guest's time, which follows, is a part of user time.
    let &[user, nice, system, idle, waiting, interrupts, soft_interrupts, stolen] =
        times.first_chunk()?;
    let busy = user + nice + system + interrupts + soft_interrupts;
    Some((cpu.parse().ok()?, Ticks { busy, idle: idle + waiting + stolen }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lines_of_single_cpus_count() {
        let line = "cpu12 1 2 4 8 16 32 64 128 256 512";
        assert_eq!(parse(line), Some((12, Ticks { busy: 103, idle: 152 })));
        assert_eq!(parse("cpu  1 2 4 8 16 32 64 128 256 512"), None);
    }
}
