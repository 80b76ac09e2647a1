//! The block of facts about the machine that the listing tools begin with.

use std::fmt::Display;

use anyhow::Result;
use papirus::events::Component;
use papirus::machine::{Processor, kernel_release, processor, topology};
use papirus::papi_codes::RELEASE;
use papirus::{EVENT_LIMIT, Options};

use super::Out;

pub fn yes_or_no(truth: bool) -> &'static str {
    if truth { "yes" } else { "no" }
}

/// Family, model and stepping in decimal, then `separator`, then in hexadecimal.
pub fn cpuid(cpu: &Processor, separator: &str) -> String {
    let Processor { family, model, stepping, .. } = cpu;
    format!(
        "Family/Model/Stepping {family}/{model}/{stepping}{separator}\
         {family:#04x}/{model:#04x}/{stepping:#04x}"
    )
}

pub fn print(title: &str, out: &mut Out) -> Result<()> {
    // A wrong PAPIRUS_CPU would otherwise show only as a list of refusals.
    papirus::events::identity()?;
    let (cpu, layout) = (processor()?, topology()?);
    let kernel = kernel_release()?.unwrap_or_default();
    let counters = Component::PerfEvent.counters()?;
    let coded = |name, code| format!("{name} ({code}, {code:#x})");

    writeln!(out, "{title}");
    out.rule("-", 80);
    let mut row = |label: &str, value: &dyn Display| writeln!(out, "{label:25}: {value}");
    row("PAPI version", &RELEASE);
    row("Papirus version", &env!("CARGO_PKG_VERSION"));
    row("Operating system", &format_args!("Linux {kernel}"));
    row("Vendor string and code", &coded(&cpu.vendor, cpu.vendor_code));
    row("Model string and code", &coded(&cpu.name, cpu.model));
    row("CPU revision", &format_args!("{:.6}", f64::from(cpu.revision)));
    row("CPUID", &cpuid(cpu, ", "));
    row("CPU Max MHz", &cpu.max_mhz);
    row("CPU Min MHz", &cpu.min_mhz);
    row("Total cores", &layout.cpus.len());
    row("SMT threads per core", &layout.threads_per_core());
    row("Cores per socket", &layout.cores_per_socket());
    row("Sockets", &layout.sockets());
    row("Cores per NUMA region", &layout.cpus_per_node());
    row("NUMA regions", &layout.nodes.len());
    row("Running in a VM", &yes_or_no(cpu.hypervisor.is_some()));
    if let Some(hypervisor) = &cpu.hypervisor {
        row("VM Vendor", hypervisor);
    }
    row("Number Hardware Counters", &counters);
    row("Max Multiplex Counters", &EVENT_LIMIT);
    row("Fast counter read (rdpmc)", &yes_or_no(counters > 0 && Options::default().direct));
    out.rule("-", 80);
    writeln!(out);
    Ok(())
}
