//! `PAPI_get_hardware_info`.

use std::ffi::{c_int, c_short};

use crate::Result;
use crate::capi::compat::HardwareRecord;
use crate::capi::consts::*;
use crate::capi::types::*;
use crate::capi::{guard, init};
use crate::machine::{self, Cache, Holds, Tlb};
use crate::sync::lazy::Lazy;

/// Describes the machine. Null before initialisation. The record lasts as long as the process.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_hardware_info() -> *const PAPI_hw_info_t {
    static RECORD: Lazy<HardwareRecord> = Lazy::new();
    let record = guard::catch_for_value(|| {
        init::require()?;
        Ok(RECORD.get(|| describe().map(HardwareRecord::new))?)
    });
    record.map_or(std::ptr::null(), |record| record.for_caller())
}

fn describe() -> Result<PAPI_hw_info_t> {
    let (cpu, topology) = (machine::processor()?, machine::topology()?);
    Ok(PAPI_hw_info_t {
        ncpu: int(topology.cpus_per_node()),
        threads: int(topology.threads_per_core()),
        cores: int(topology.cores_per_socket()),
        sockets: int(topology.sockets()),
        nnodes: int(topology.nodes.len()),
        totalcpus: int(topology.cpus.len()),
        vendor: int(cpu.vendor_code),
        vendor_string: c_text(&cpu.vendor),
        // On Arm, PAPI puts the revision here.
        model: int(if cfg!(target_arch = "aarch64") { cpu.revision } else { cpu.model }),
        model_string: c_text(&cpu.name),
        revision: cpu.revision as f32,
        cpuid_family: int(cpu.family),
        cpuid_model: int(cpu.model),
        cpuid_stepping: int(cpu.stepping),
        cpu_max_mhz: int(cpu.max_mhz),
        cpu_min_mhz: int(cpu.min_mhz),
        mem_hierarchy: hierarchy(machine::caches()?),
        virtualized: cpu.hypervisor.is_some().into(),
        virtual_vendor_string: c_text(cpu.hypervisor.as_deref().unwrap_or_default()),
        mhz: cpu.max_mhz as f32,
        clock_mhz: int(cpu.max_mhz),
        ..PAPI_hw_info_t::default()
    })
}

fn hierarchy(caches: &[Cache]) -> PAPI_mh_info_t {
    let mut hierarchy = PAPI_hw_info_t::default().mem_hierarchy;
    for (number, level) in (1..).zip(&mut hierarchy.level) {
        let caches = caches.iter().filter(|cache| cache.level == number);
        level.cache.iter_mut().zip(caches).for_each(|(slot, cache)| *slot = cache_info(cache));
        let tlbs = machine::tlbs().iter().filter(|tlb| tlb.level == number);
        level.tlb.iter_mut().zip(tlbs).for_each(|(slot, tlb)| *slot = tlb_info(tlb));
        if level.cache[0].r#type | level.tlb[0].r#type != PAPI_MH_TYPE_EMPTY {
            hierarchy.levels = int(number);
        }
    }
    hierarchy
}

fn cache_info(cache: &Cache) -> PAPI_mh_cache_info_t {
    let allocation = match (cache.allocates_on_read, cache.allocates_on_write) {
        (true, true) => PAPI_MH_TYPE_RW_ALLOC,
        (true, false) => PAPI_MH_TYPE_RD_ALLOC,
        (false, true) => PAPI_MH_TYPE_WR_ALLOC,
        (false, false) => PAPI_MH_TYPE_UNKNOWN,
    };
    let writing = if cache.writes_back { PAPI_MH_TYPE_WB } else { PAPI_MH_TYPE_UNKNOWN };
    PAPI_mh_cache_info_t {
        r#type: kind(cache.holds) | writing | allocation,
        size: int(cache.size),
        line_size: int(cache.line_size),
        num_lines: int(cache.lines()),
        associativity: int(cache.ways),
    }
}

fn tlb_info(tlb: &Tlb) -> PAPI_mh_tlb_info_t {
    PAPI_mh_tlb_info_t {
        r#type: kind(tlb.holds),
        num_entries: int(tlb.entries),
        page_size: int(tlb.page_size),
        associativity: if tlb.ways == tlb.entries { c_short::MAX.into() } else { int(tlb.ways) },
    }
}

fn kind(holds: Holds) -> c_int {
    match holds {
        Holds::Instructions => PAPI_MH_TYPE_INST,
        Holds::Data => PAPI_MH_TYPE_DATA,
        Holds::Both => PAPI_MH_TYPE_UNIFIED,
    }
}
