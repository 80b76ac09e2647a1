//! `papirus monitor`: the whole machine at an interval, CPU by CPU.

mod args;
mod busy;
mod export;
mod keys;
mod plan;
mod sampler;
mod view;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use papirus::machine::{cpu_list, topology};

use crate::output::Owner;
pub use args::Args;
use keys::Keys;
use sampler::Sampler;
use view::View;

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open("monitor", Owner::Host)?;
    crate::process::raise_descriptor_limit();
    let plan = plan::Plan::new(&args, chosen_cpus(args.cpus.as_deref())?)?;
    let mut sampler = Sampler::start(&plan, args.domain.domain())?;
    let mut view = View::new(&output, &args, plan.describe(&args))?;
    let keys = view.is_live().then(Keys::new).flatten();
    let mut due = Instant::now();
    for _ in 0..args.count.unwrap_or(u64::MAX) {
        due = crate::values::next_due(due, args.interval);
        match &keys {
            Some(keys) if !keys.wait(due) => break,
            _ => std::thread::sleep(due.saturating_duration_since(Instant::now())),
        }
        view.show(sampler.sample()?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn chosen_cpus(list: Option<&str>) -> Result<Vec<u32>> {
    let online: BTreeSet<_> = topology()?.cpus.iter().map(|cpu| cpu.id).collect();
    let Some(list) = list else { return Ok(online.into_iter().collect()) };
    let chosen = cpu_list(&list.replace(' ', "")).filter(|cpus| !cpus.is_empty());
    let chosen = chosen.with_context(|| format!("{list:?} is not a list of CPUs such as 0-3,8"))?;
    let chosen = BTreeSet::from_iter(chosen);
    if let Some(cpu) = chosen.difference(&online).next() {
        bail!("CPU {cpu} does not exist or is offline; `lscpu` lists those that are online");
    }
    Ok(chosen.into_iter().collect())
}
