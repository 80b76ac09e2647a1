//! The TLBs, which only x86 CPUs describe.

use std::sync::OnceLock;

use super::caches::Holds;
use crate::sync::lazy::remembered;

/// One TLB, as used for one page size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tlb {
    /// 1 for the nearest.
    pub level: u32,
    /// What it is for.
    pub holds: Holds,
    /// In bytes.
    pub page_size: u32,
    /// How many translations it holds.
    pub entries: u32,
    /// Its associativity: `entries` if it is fully associative, and 0 if the CPU does not say.
    pub ways: u32,
}

/// The TLBs of the core that asks first, by level and then page size.
pub fn tlbs() -> &'static [Tlb] {
    static TLBS: OnceLock<Vec<Tlb>> = OnceLock::new();
    #[cfg(target_arch = "x86_64")]
    let look_up = || x86::tlbs(raw_cpuid::native_cpuid::cpuid_count);
    #[cfg(not(target_arch = "x86_64"))]
    let look_up = Vec::new;
    remembered(&TLBS, look_up).as_slice()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use raw_cpuid::{Associativity, CpuId, CpuIdResult, DatType};

    use super::Holds::{Both, Data, Instructions};
    use super::{Holds, Tlb};

    const SMALL: u32 = 4 << 10;
    const LARGE: u32 = 2 << 20;
    const HUGE: u32 = 1 << 30;

    /// What the bytes of leaf 2 mean from Nehalem to Cascade Lake: level, use, page size, entries, ways.
    const DESCRIPTORS: [(u8, u32, Holds, u32, u32, u32); 15] = [
        (0x03, 1, Data, SMALL, 64, 4),
        (0x55, 1, Instructions, LARGE, 7, 7),
        (0x5a, 1, Data, LARGE, 32, 4),
        (0x63, 1, Data, LARGE, 32, 4),
        (0x63, 1, Data, HUGE, 4, 4),
        (0x76, 1, Instructions, LARGE, 8, 8),
        (0xb2, 1, Instructions, SMALL, 64, 4),
        (0xb5, 1, Instructions, SMALL, 64, 8),
        (0xb6, 1, Instructions, SMALL, 128, 8),
        (0xc1, 2, Both, SMALL, 1024, 8),
        (0xc1, 2, Both, LARGE, 1024, 8),
        (0xc3, 2, Both, SMALL, 1536, 6),
        (0xc3, 2, Both, LARGE, 1536, 6),
        (0xc3, 2, Both, HUGE, 16, 4),
        (0xca, 2, Both, SMALL, 512, 4),
    ];

    pub fn tlbs(query: impl Fn(u32, u32) -> CpuIdResult + Clone) -> Vec<Tlb> {
        let cpu = CpuId::with_cpuid_reader(query.clone());
        let mut found = Vec::new();
        let mut add = |level, holds, page_size, entries, ways| {
            if entries != 0 {
                found.push(Tlb { level, holds, page_size, entries, ways });
            }
        };

        if let (Some(l1), Some(l2)) =
            (cpu.get_l1_cache_and_tlb_info(), cpu.get_l2_l3_cache_and_tlb_info())
        {
            // Zen 5 counts its second level in 32s. A hypervisor may hide the bit that says so.
            let in_32s = query(0x8000_0000, 0).eax >= 0x8000_0021
                && query(0x8000_0021, 0).eax & 1 << 14 != 0
                || cpu.get_feature_info().is_some_and(|info| info.family_id() == 0x1a);
            for (level, holds, page_size, entries, ways) in [
                (1, Instructions, SMALL, l1.itlb_4k_size().into(), l1.itlb_4k_associativity()),
                (1, Data, SMALL, l1.dtlb_4k_size().into(), l1.dtlb_4k_associativity()),
                (
                    1,
                    Instructions,
                    LARGE,
                    l1.itlb_2m_4m_size().into(),
                    l1.itlb_2m_4m_associativity(),
                ),
                (1, Data, LARGE, l1.dtlb_2m_4m_size().into(), l1.dtlb_2m_4m_associativity()),
                (2, Instructions, SMALL, l2.itlb_4k_size(), l2.itlb_4k_associativity()),
                (2, Data, SMALL, l2.dtlb_4k_size(), l2.dtlb_4k_associativity()),
                (2, Instructions, LARGE, l2.itlb_2m_4m_size(), l2.itlb_2m_4m_associativity()),
                (2, Data, LARGE, l2.dtlb_2m_4m_size(), l2.dtlb_2m_4m_associativity()),
            ] {
                let entries = u32::from(entries) * if level == 2 && in_32s { 32 } else { 1 };
                let ways = match ways {
                    Associativity::DirectMapped => 1,
                    Associativity::NWay(ways) => ways.into(),
                    Associativity::FullyAssociative => entries,
                    Associativity::Disabled | Associativity::Unknown => 0,
                };
                add(level, holds, page_size, entries, ways);
            }
        }

        for tlb in cpu.get_deterministic_address_translation_info().into_iter().flatten() {
            let holds = match tlb.cache_type() {
                DatType::InstructionTLB => Instructions,
                DatType::UnifiedTLB => Both,
                DatType::DataTLB | DatType::LoadOnly => Data,
                _ => continue,
            };
            let ways = u32::from(tlb.ways());
            let sizes = [tlb.has_4k_entries(), tlb.has_2mb_entries(), tlb.has_1gb_entries()];
            for (page_size, _) in [SMALL, LARGE, HUGE].into_iter().zip(sizes).filter(|pair| pair.1)
            {
                add(
                    tlb.cache_level().into(),
                    holds,
                    page_size,
                    ways.saturating_mul(tlb.sets()),
                    ways,
                );
            }
        }

        // The lowest byte is no descriptor, nor is any in a register whose top bit is set.
        let leaf = query(2, 0);
        let registers = [leaf.eax & !0xff, leaf.ebx, leaf.ecx, leaf.edx];
        let valid = registers.into_iter().filter(|register| register >> 31 == 0);
        let bytes: Vec<_> = valid.flat_map(u32::to_le_bytes).collect();
        for (byte, level, holds, page_size, entries, ways) in DESCRIPTORS {
            if bytes.contains(&byte) {
                add(level, holds, page_size, entries, ways);
            }
        }

        found.sort_by_key(|tlb| (tlb.level, tlb.page_size));
        found
    }

    #[test]
    fn intel_leaves_2_and_0x18() {
        let intel = |newest, leaf_2: [u32; 4], leaf_0x18: [u32; 4]| {
            let found = tlbs(move |leaf, _| {
                let [eax, ebx, ecx, edx] = match leaf {
                    0 => [newest, 0x756e_6547, 0x6c65_746e, 0x4965_6e69],
                    2 => leaf_2,
                    0x18 => leaf_0x18,
                    _ => [0; 4],
                };
                CpuIdResult { eax, ebx, ecx, edx }
            });
            let small = found.into_iter().filter(|tlb| tlb.page_size == SMALL);
            small.map(|tlb| (tlb.level, tlb.holds, tlb.entries)).collect::<Vec<_>>()
        };
        let skylake = intel(0x16, [0x7603_6301, 0x00f0_b5ff, 0, 0x00c3_0000], [0; 4]);
        assert_eq!(skylake, [(1, Data, 64), (1, Instructions, 64), (2, Both, 1536)]);
        let one_tlb = intel(0x20, [0x00fe_ff01, 0xf0, 0, 0], [0, 0x0008_0007, 128, 0x4043]);
        assert_eq!(one_tlb, [(2, Both, 1024)]);
    }
}
