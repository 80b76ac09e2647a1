//! papi_mem_info and papi_hardware_avail: caches, TLBs and the layout of the CPUs.

use std::fmt::Display;

use anyhow::Result;
use papirus::machine::{Cache, Holds, caches, processor, tlbs, topology};

use super::Out;
use super::header::cpuid;

fn kind(holds: Holds) -> &'static str {
    match holds {
        Holds::Instructions => "Instruction",
        Holds::Data => "Data",
        Holds::Both => "Unified",
    }
}

pub fn mem_info(out: &mut Out) -> Result<()> {
    writeln!(out, "The TLBs and caches of the first CPU. A figure is 0 where it is not known.");
    out.rule("-", 72);
    writeln!(out, "TLB Information.\n  A TLB is listed once for each page size.\n");
    for tlb in tlbs() {
        writeln!(out, "L{} {} TLB:", tlb.level, kind(tlb.holds));
        writeln!(out, "  Page Size:         {:6} KB", tlb.page_size >> 10);
        writeln!(out, "  Number of Entries: {:6}", tlb.entries);
        match tlb.ways {
            1 => writeln!(out, "  Associativity:      Direct Mapped\n"),
            ways if ways == tlb.entries => writeln!(out, "  Associativity:       Full\n"),
            ways => writeln!(out, "  Associativity:     {ways:6}\n"),
        }
    }
    writeln!(out, "\nCache Information.\n");
    for cache in caches()? {
        writeln!(out, "L{} {} Cache:", cache.level, kind(cache.holds));
        writeln!(out, "  Total size:        {:6} KB", cache.size >> 10);
        writeln!(out, "  Line size:         {:6} B", cache.line_size);
        writeln!(out, "  Number of Lines:   {:6}", cache.lines());
        writeln!(out, "  Associativity:     {:6}\n", cache.ways);
    }
    Ok(())
}

pub fn hardware_avail(out: &mut Out) -> Result<()> {
    let (cpu, layout) = (processor()?, topology()?);
    writeln!(out, "\n{:-<80}\nVendor           DevCount ", "Device Summary ");
    writeln!(out, "{:18} (1)\n \\-> Status: Device Initialized\n", cpu.vendor);

    writeln!(out, "\n{:-<80}", "Device Information ");
    let mut row = |label: &str, value: &dyn Display| writeln!(out, "{label:38}: {value}");
    row("Vendor", &format_args!("{} ({1},{1:#x})", cpu.vendor, cpu.vendor_code));
    row("Id", &0);
    row("Name", &cpu.name);
    row("CPUID", &cpuid(cpu, " "));
    row("Sockets", &layout.sockets());
    row("Numa regions", &layout.nodes.len());
    row("Cores per socket", &layout.cores_per_socket());
    row("Cores per NUMA region", &layout.cpus_per_node());
    row("SMT threads per core", &layout.threads_per_core());
    let mut caches = caches()?.to_vec();
    caches.sort_by_key(|cache| (cache.level, cache.holds != Holds::Instructions));
    for cache in caches {
        let Cache { level, holds, size, line_size, ways, .. } = cache;
        let letter = match holds {
            Holds::Instructions => "i",
            Holds::Data => "d",
            Holds::Both => "",
        };
        let shape = format!("{}KB/{line_size}B/{}/{ways}", size >> 10, cache.lines());
        row(&format!("L{level}{letter} Cache"), &format_args!("Size/LineSize/Lines/Assoc {shape}"));
    }
    for (place, node) in layout.nodes.iter().enumerate() {
        let members = layout.cpus.iter().filter(|cpu| cpu.node == place);
        let ids: String = members.map(|cpu| format!("{} ", cpu.id)).collect();
        row(&format!("Numa Node {} Memory", node.id), &format_args!("{}MB", node.memory >> 10));
        row(&format!("Numa Node {} Threads", node.id), &ids);
    }
    writeln!(out);
    out.rule("-", 80);
    Ok(())
}
