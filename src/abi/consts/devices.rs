//! Vendors, caches and devices.

use std::ffi::c_int;

pub const PAPI_VENDOR_UNKNOWN: c_int = 0;
pub const PAPI_VENDOR_INTEL: c_int = 1;
pub const PAPI_VENDOR_AMD: c_int = 2;
pub const PAPI_VENDOR_IBM: c_int = 3;
pub const PAPI_VENDOR_CRAY: c_int = 4;
pub const PAPI_VENDOR_SUN: c_int = 5;
pub const PAPI_VENDOR_FREESCALE: c_int = 6;
pub const PAPI_VENDOR_ARM: c_int = 7;
pub const PAPI_VENDOR_MIPS: c_int = 8;
/// From here on, a vendor's number is its implementer code in Arm's MIDR register.
pub const PAPI_VENDOR_ARM_ARM: c_int = 0x41;
pub const PAPI_VENDOR_ARM_BROADCOM: c_int = 0x42;
pub const PAPI_VENDOR_ARM_CAVIUM: c_int = 0x43;
pub const PAPI_VENDOR_ARM_FUJITSU: c_int = 0x46;
pub const PAPI_VENDOR_ARM_HISILICON: c_int = 0x48;
pub const PAPI_VENDOR_ARM_APM: c_int = 0x50;
pub const PAPI_VENDOR_ARM_QUALCOMM: c_int = 0x51;

/// The `type` of an unused entry. A cache's has one hex digit for each of its traits.
pub const PAPI_MH_TYPE_EMPTY: c_int = 0x0;
pub const PAPI_MH_TYPE_INST: c_int = 0x1;
pub const PAPI_MH_TYPE_DATA: c_int = 0x2;
pub const PAPI_MH_TYPE_VECTOR: c_int = 0x4;
pub const PAPI_MH_TYPE_TRACE: c_int = 0x8;
pub const PAPI_MH_TYPE_UNIFIED: c_int = PAPI_MH_TYPE_INST | PAPI_MH_TYPE_DATA;
pub const PAPI_MH_TYPE_WT: c_int = 0x00;
pub const PAPI_MH_TYPE_WB: c_int = 0x10;
pub const PAPI_MH_TYPE_UNKNOWN: c_int = 0x000;
pub const PAPI_MH_TYPE_LRU: c_int = 0x100;
pub const PAPI_MH_TYPE_PSEUDO_LRU: c_int = 0x200;
pub const PAPI_MH_TYPE_FIFO: c_int = 0x400;
pub const PAPI_MH_TYPE_TLB: c_int = 0x1000;
pub const PAPI_MH_TYPE_PREF: c_int = 0x2000;
pub const PAPI_MH_TYPE_RD_ALLOC: c_int = 0x1_0000;
pub const PAPI_MH_TYPE_WR_ALLOC: c_int = 0x2_0000;
pub const PAPI_MH_TYPE_RW_ALLOC: c_int = 0x4_0000;
/// How many caches, and how many TLBs, one level can hold.
pub const PAPI_MH_MAX_LEVELS: usize = 6;
pub const PAPI_MAX_MEM_HIERARCHY_LEVELS: usize = 4;

pub const PAPI_DEV_TYPE_ID__CPU: c_int = 0;
pub const PAPI_DEV_TYPE_ID__CUDA: c_int = 1;
pub const PAPI_DEV_TYPE_ID__ROCM: c_int = 2;
pub const PAPI_DEV_TYPE_ID__MAX_NUM: c_int = 3;

/// The first of the modifiers for `PAPI_enum_dev_type`.
pub const PAPI_DEV_TYPE_ENUM__FIRST: c_int = 0;
pub const PAPI_DEV_TYPE_ENUM__CPU: c_int = 1 << PAPI_DEV_TYPE_ID__CPU;
pub const PAPI_DEV_TYPE_ENUM__CUDA: c_int = 1 << PAPI_DEV_TYPE_ID__CUDA;
pub const PAPI_DEV_TYPE_ENUM__ROCM: c_int = 1 << PAPI_DEV_TYPE_ID__ROCM;
pub const PAPI_DEV_TYPE_ENUM__ALL: c_int = (1 << PAPI_DEV_TYPE_ID__MAX_NUM) - 1;

pub const PAPI_DEV_TYPE_ATTR__INT_PAPI_ID: c_int = 0;
pub const PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID: c_int = 1;
pub const PAPI_DEV_TYPE_ATTR__CHAR_NAME: c_int = 2;
pub const PAPI_DEV_TYPE_ATTR__INT_COUNT: c_int = 3;
pub const PAPI_DEV_TYPE_ATTR__CHAR_STATUS: c_int = 4;

pub const PAPI_DEV_ATTR__CPU_CHAR_NAME: c_int = 0;
pub const PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE: c_int = 1;
pub const PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_SIZE: c_int = 2;
pub const PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE: c_int = 3;
pub const PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_SIZE: c_int = 4;
pub const PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_SIZE: c_int = 5;
pub const PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_LINE_SIZE: c_int = 6;
pub const PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_LINE_SIZE: c_int = 7;
pub const PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_SIZE: c_int = 8;
pub const PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_COUNT: c_int = 9;
pub const PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_LINE_COUNT: c_int = 10;
pub const PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_LINE_COUNT: c_int = 11;
pub const PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_COUNT: c_int = 12;
pub const PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_ASSOC: c_int = 13;
pub const PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_ASSOC: c_int = 14;
pub const PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_ASSOC: c_int = 15;
pub const PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC: c_int = 16;
pub const PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT: c_int = 17;
pub const PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT: c_int = 18;
pub const PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT: c_int = 19;
pub const PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT: c_int = 20;
pub const PAPI_DEV_ATTR__CPU_UINT_FAMILY: c_int = 21;
pub const PAPI_DEV_ATTR__CPU_UINT_MODEL: c_int = 22;
pub const PAPI_DEV_ATTR__CPU_UINT_STEPPING: c_int = 23;
pub const PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE: c_int = 24;
pub const PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY: c_int = 25;
pub const PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA: c_int = 26;
pub const PAPI_DEV_ATTR__CUDA_ULONG_UID: c_int = 27;
pub const PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME: c_int = 28;
pub const PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE: c_int = 29;
pub const PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_BLK: c_int = 30;
pub const PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_SM: c_int = 31;
pub const PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_X: c_int = 32;
pub const PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Y: c_int = 33;
pub const PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Z: c_int = 34;
pub const PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_X: c_int = 35;
pub const PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Y: c_int = 36;
pub const PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Z: c_int = 37;
pub const PAPI_DEV_ATTR__CUDA_UINT_THR_PER_BLK: c_int = 38;
pub const PAPI_DEV_ATTR__CUDA_UINT_SM_COUNT: c_int = 39;
pub const PAPI_DEV_ATTR__CUDA_UINT_MULTI_KERNEL: c_int = 40;
pub const PAPI_DEV_ATTR__CUDA_UINT_MAP_HOST_MEM: c_int = 41;
pub const PAPI_DEV_ATTR__CUDA_UINT_MEMCPY_OVERLAP: c_int = 42;
pub const PAPI_DEV_ATTR__CUDA_UINT_UNIFIED_ADDR: c_int = 43;
pub const PAPI_DEV_ATTR__CUDA_UINT_MANAGED_MEM: c_int = 44;
pub const PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MAJOR: c_int = 45;
pub const PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MINOR: c_int = 46;
pub const PAPI_DEV_ATTR__CUDA_UINT_BLK_PER_SM: c_int = 47;
pub const PAPI_DEV_ATTR__ROCM_ULONG_UID: c_int = 48;
pub const PAPI_DEV_ATTR__ROCM_CHAR_DEVICE_NAME: c_int = 49;
pub const PAPI_DEV_ATTR__ROCM_UINT_WAVEFRONT_SIZE: c_int = 50;
pub const PAPI_DEV_ATTR__ROCM_UINT_WORKGROUP_SIZE: c_int = 51;
pub const PAPI_DEV_ATTR__ROCM_UINT_WAVE_PER_CU: c_int = 52;
pub const PAPI_DEV_ATTR__ROCM_UINT_SHM_PER_WG: c_int = 53;
pub const PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_X: c_int = 54;
pub const PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_Y: c_int = 55;
pub const PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_Z: c_int = 56;
pub const PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_X: c_int = 57;
pub const PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_Y: c_int = 58;
pub const PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_Z: c_int = 59;
pub const PAPI_DEV_ATTR__ROCM_UINT_CU_COUNT: c_int = 60;
pub const PAPI_DEV_ATTR__ROCM_UINT_SIMD_PER_CU: c_int = 61;
pub const PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MAJOR: c_int = 62;
pub const PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MINOR: c_int = 63;
