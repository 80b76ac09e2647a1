/* PAPI 7.2's interface, as Papirus implements it. `make headers` writes this file. */

#ifndef _PAPI
#define _PAPI

/* Tells these headers from PAPI's own. papirus.h has our extensions. */
#define PAPIRUS 1

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papiStdEventDefs.h"

#define PAPI_VERSION_NUMBER(maj,min,rev,inc) (((maj) << 24) | ((min) << 16) | ((rev) << 8) | (inc))
#define PAPI_VERSION_MAJOR(version) (((version) >> 24) & 0xff)
#define PAPI_VERSION_MINOR(version) (((version) >> 16) & 0xff)
#define PAPI_VERSION_REVISION(version) (((version) >> 8) & 0xff)
#define PAPI_VERSION_INCREMENT(version) ((version) & 0xff)

/* Build systems read the next line with regular expressions. */
#define PAPI_VERSION  			PAPI_VERSION_NUMBER(7,2,0,0)
#define PAPI_VER_CURRENT (PAPI_VERSION & 0xffff0000)

#define IS_NATIVE(code) (((code) & PAPI_UE_MASK) == PAPI_NATIVE_MASK)
#define IS_PRESET(code) (((code) & PAPI_PRESET_MASK) && !((code) & PAPI_NATIVE_MASK))
#define IS_USER_DEFINED(code) (((code) & PAPI_PRESET_MASK) && ((code) & PAPI_NATIVE_MASK))

/* The traits in a cache's type. */
#define PAPI_MH_CACHE_TYPE(type) ((type) & 0xf)
#define PAPI_MH_CACHE_WRITE_POLICY(type) ((type) & 0xf0)
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) ((type) & 0xf00)
#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) ((type) & 0xf0000)

/* Older names that programs still use. */
#define long_long long long
#define u_long_long unsigned long long
#define PAPI_COMPONENT_INDEX(code) PAPI_get_event_component(code)
#define PAPI_descr_error(code) PAPI_strerror(code)

#ifdef __GNUC__
#pragma GCC visibility push(default)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wlong-long"
#endif

#define PAPI_VENDOR_UNKNOWN 0
#define PAPI_VENDOR_INTEL 1
#define PAPI_VENDOR_AMD 2
#define PAPI_VENDOR_IBM 3
#define PAPI_VENDOR_CRAY 4
#define PAPI_VENDOR_SUN 5
#define PAPI_VENDOR_FREESCALE 6
#define PAPI_VENDOR_ARM 7
#define PAPI_VENDOR_MIPS 8

/**
 * From here on, a vendor's number is its implementer code in Arm's MIDR register.
 */
#define PAPI_VENDOR_ARM_ARM 65
#define PAPI_VENDOR_ARM_BROADCOM 66
#define PAPI_VENDOR_ARM_CAVIUM 67
#define PAPI_VENDOR_ARM_FUJITSU 70
#define PAPI_VENDOR_ARM_HISILICON 72
#define PAPI_VENDOR_ARM_APM 80
#define PAPI_VENDOR_ARM_QUALCOMM 81

/**
 * The `type` of an unused entry. A cache's has one hex digit for each of its traits.
 */
#define PAPI_MH_TYPE_EMPTY 0
#define PAPI_MH_TYPE_INST 1
#define PAPI_MH_TYPE_DATA 2
#define PAPI_MH_TYPE_VECTOR 4
#define PAPI_MH_TYPE_TRACE 8
#define PAPI_MH_TYPE_UNIFIED (PAPI_MH_TYPE_INST | PAPI_MH_TYPE_DATA)
#define PAPI_MH_TYPE_WT 0
#define PAPI_MH_TYPE_WB 16
#define PAPI_MH_TYPE_UNKNOWN 0
#define PAPI_MH_TYPE_LRU 256
#define PAPI_MH_TYPE_PSEUDO_LRU 512
#define PAPI_MH_TYPE_FIFO 1024
#define PAPI_MH_TYPE_TLB 4096
#define PAPI_MH_TYPE_PREF 8192
#define PAPI_MH_TYPE_RD_ALLOC 65536
#define PAPI_MH_TYPE_WR_ALLOC 131072
#define PAPI_MH_TYPE_RW_ALLOC 262144

/**
 * How many caches, and how many TLBs, one level can hold.
 */
#define PAPI_MH_MAX_LEVELS 6
#define PAPI_MAX_MEM_HIERARCHY_LEVELS 4
#define PAPI_DEV_TYPE_ID__CPU 0
#define PAPI_DEV_TYPE_ID__CUDA 1
#define PAPI_DEV_TYPE_ID__ROCM 2
#define PAPI_DEV_TYPE_ID__MAX_NUM 3

/**
 * The first of the modifiers for `PAPI_enum_dev_type`.
 */
#define PAPI_DEV_TYPE_ENUM__FIRST 0
#define PAPI_DEV_TYPE_ENUM__CPU (1 << PAPI_DEV_TYPE_ID__CPU)
#define PAPI_DEV_TYPE_ENUM__CUDA (1 << PAPI_DEV_TYPE_ID__CUDA)
#define PAPI_DEV_TYPE_ENUM__ROCM (1 << PAPI_DEV_TYPE_ID__ROCM)
#define PAPI_DEV_TYPE_ENUM__ALL ((1 << PAPI_DEV_TYPE_ID__MAX_NUM) - 1)
#define PAPI_DEV_TYPE_ATTR__INT_PAPI_ID 0
#define PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID 1
#define PAPI_DEV_TYPE_ATTR__CHAR_NAME 2
#define PAPI_DEV_TYPE_ATTR__INT_COUNT 3
#define PAPI_DEV_TYPE_ATTR__CHAR_STATUS 4
#define PAPI_DEV_ATTR__CPU_CHAR_NAME 0
#define PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE 1
#define PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_SIZE 2
#define PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE 3
#define PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_SIZE 4
#define PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_SIZE 5
#define PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_LINE_SIZE 6
#define PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_LINE_SIZE 7
#define PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_SIZE 8
#define PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_COUNT 9
#define PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_LINE_COUNT 10
#define PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_LINE_COUNT 11
#define PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_COUNT 12
#define PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_ASSOC 13
#define PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_ASSOC 14
#define PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_ASSOC 15
#define PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC 16
#define PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT 17
#define PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT 18
#define PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT 19
#define PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT 20
#define PAPI_DEV_ATTR__CPU_UINT_FAMILY 21
#define PAPI_DEV_ATTR__CPU_UINT_MODEL 22
#define PAPI_DEV_ATTR__CPU_UINT_STEPPING 23
#define PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE 24
#define PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY 25
#define PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA 26
#define PAPI_DEV_ATTR__CUDA_ULONG_UID 27
#define PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME 28
#define PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE 29
#define PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_BLK 30
#define PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_SM 31
#define PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_X 32
#define PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Y 33
#define PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Z 34
#define PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_X 35
#define PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Y 36
#define PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Z 37
#define PAPI_DEV_ATTR__CUDA_UINT_THR_PER_BLK 38
#define PAPI_DEV_ATTR__CUDA_UINT_SM_COUNT 39
#define PAPI_DEV_ATTR__CUDA_UINT_MULTI_KERNEL 40
#define PAPI_DEV_ATTR__CUDA_UINT_MAP_HOST_MEM 41
#define PAPI_DEV_ATTR__CUDA_UINT_MEMCPY_OVERLAP 42
#define PAPI_DEV_ATTR__CUDA_UINT_UNIFIED_ADDR 43
#define PAPI_DEV_ATTR__CUDA_UINT_MANAGED_MEM 44
#define PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MAJOR 45
#define PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MINOR 46
#define PAPI_DEV_ATTR__CUDA_UINT_BLK_PER_SM 47
#define PAPI_DEV_ATTR__ROCM_ULONG_UID 48
#define PAPI_DEV_ATTR__ROCM_CHAR_DEVICE_NAME 49
#define PAPI_DEV_ATTR__ROCM_UINT_WAVEFRONT_SIZE 50
#define PAPI_DEV_ATTR__ROCM_UINT_WORKGROUP_SIZE 51
#define PAPI_DEV_ATTR__ROCM_UINT_WAVE_PER_CU 52
#define PAPI_DEV_ATTR__ROCM_UINT_SHM_PER_WG 53
#define PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_X 54
#define PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_Y 55
#define PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_Z 56
#define PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_X 57
#define PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_Y 58
#define PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_Z 59
#define PAPI_DEV_ATTR__ROCM_UINT_CU_COUNT 60
#define PAPI_DEV_ATTR__ROCM_UINT_SIMD_PER_CU 61
#define PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MAJOR 62
#define PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MINOR 63

/**
 * The first of the modifiers for `PAPI_enum_event`: step to the next event.
 */
#define PAPI_ENUM_EVENTS 0
#define PAPI_ENUM_ALL PAPI_ENUM_EVENTS
#define PAPI_ENUM_FIRST 1
#define PAPI_PRESET_ENUM_FIRST_COMP 2
#define PAPI_PRESET_ENUM_AVAIL 3
#define PAPI_PRESET_ENUM_MSC 4
#define PAPI_PRESET_ENUM_INS 5
#define PAPI_PRESET_ENUM_IDL 6
#define PAPI_PRESET_ENUM_BR 7
#define PAPI_PRESET_ENUM_CND 8
#define PAPI_PRESET_ENUM_MEM 9
#define PAPI_PRESET_ENUM_CACH 10
#define PAPI_PRESET_ENUM_L1 11
#define PAPI_PRESET_ENUM_L2 12
#define PAPI_PRESET_ENUM_L3 13
#define PAPI_PRESET_ENUM_TLB 14
#define PAPI_PRESET_ENUM_FP 15
#define PAPI_PRESET_ENUM_CPU 16
#define PAPI_PRESET_ENUM_CPU_AVAIL 17
#define PAPI_NTV_ENUM_UMASKS 18
#define PAPI_NTV_ENUM_UMASK_COMBOS 19
#define PAPI_NTV_ENUM_IARR 20
#define PAPI_NTV_ENUM_DARR 21
#define PAPI_NTV_ENUM_OPCM 22
#define PAPI_NTV_ENUM_IEAR 23
#define PAPI_NTV_ENUM_DEAR 24
#define PAPI_NTV_ENUM_GROUPS 25

/**
 * The first of the categories in a preset's `event_type`.
 */
#define PAPI_PRESET_BIT_MSC (1 << PAPI_PRESET_ENUM_MSC)
#define PAPI_PRESET_BIT_INS (1 << PAPI_PRESET_ENUM_INS)
#define PAPI_PRESET_BIT_IDL (1 << PAPI_PRESET_ENUM_IDL)
#define PAPI_PRESET_BIT_BR (1 << PAPI_PRESET_ENUM_BR)
#define PAPI_PRESET_BIT_CND (1 << PAPI_PRESET_ENUM_CND)
#define PAPI_PRESET_BIT_MEM (1 << PAPI_PRESET_ENUM_MEM)
#define PAPI_PRESET_BIT_CACH (1 << PAPI_PRESET_ENUM_CACH)
#define PAPI_PRESET_BIT_L1 (1 << PAPI_PRESET_ENUM_L1)
#define PAPI_PRESET_BIT_L2 (1 << PAPI_PRESET_ENUM_L2)
#define PAPI_PRESET_BIT_L3 (1 << PAPI_PRESET_ENUM_L3)
#define PAPI_PRESET_BIT_TLB (1 << PAPI_PRESET_ENUM_TLB)
#define PAPI_PRESET_BIT_FP (1 << PAPI_PRESET_ENUM_FP)
#define PAPI_NTV_GROUP_AND_MASK 16711680
#define PAPI_NTV_GROUP_SHIFT 16
#define PAPI_DERIVED 1

/**
 * How many terms an event's description can list.
 */
#define PAPI_MAX_INFO_TERMS 12
#define PAPI_MAX_COMP_QUALS 8
#define PAPI_LOCATION_CORE 0
#define PAPI_LOCATION_CPU 1
#define PAPI_LOCATION_PACKAGE 2
#define PAPI_LOCATION_UNCORE 3
#define PAPI_DATATYPE_INT64 0
#define PAPI_DATATYPE_UINT64 1

/**
 * The count holds the bits of a `double`.
 */
#define PAPI_DATATYPE_FP64 2
#define PAPI_DATATYPE_BIT64 3
#define PAPI_VALUETYPE_RUNNING_SUM 0
#define PAPI_VALUETYPE_ABSOLUTE 1
#define PAPI_TIMESCOPE_SINCE_START 0
#define PAPI_TIMESCOPE_SINCE_LAST 1
#define PAPI_TIMESCOPE_UNTIL_NEXT 2
#define PAPI_TIMESCOPE_POINT 3
#define PAPI_UPDATETYPE_ARBITRARY 0
#define PAPI_UPDATETYPE_PUSH 1
#define PAPI_UPDATETYPE_PULL 2
#define PAPI_UPDATETYPE_FIXEDFREQ 3

/**
 * Count in user mode. Domains are bits, to be combined.
 */
#define PAPI_DOM_USER 1

/**
 * Count in the kernel.
 */
#define PAPI_DOM_KERNEL 2
#define PAPI_DOM_OTHER 4

/**
 * Count in the hypervisor.
 */
#define PAPI_DOM_SUPERVISOR 8
#define PAPI_DOM_ALL (((PAPI_DOM_USER | PAPI_DOM_KERNEL) | PAPI_DOM_OTHER) | PAPI_DOM_SUPERVISOR)
#define PAPI_DOM_MIN PAPI_DOM_USER
#define PAPI_DOM_MAX PAPI_DOM_ALL
#define PAPI_DOM_HWSPEC 2147483648u

/**
 * The granularity of one thread.
 */
#define PAPI_GRN_THR 1
#define PAPI_GRN_PROC 2
#define PAPI_GRN_PROCG 4

/**
 * The granularity of everything on one CPU.
 */
#define PAPI_GRN_SYS 8
#define PAPI_GRN_SYS_CPU 16
#define PAPI_GRN_MIN PAPI_GRN_THR
#define PAPI_GRN_MAX PAPI_GRN_SYS_CPU

/**
 * The first of the slots for `PAPI_set_thr_specific`.
 */
#define PAPI_USR1_TLS 0
#define PAPI_USR2_TLS 1
#define PAPI_TLS_HIGH_LEVEL 2
#define PAPI_HIGH_LEVEL_TLS PAPI_TLS_HIGH_LEVEL
#define PAPI_NUM_TLS 3
#define PAPI_TLS_USR1 PAPI_USR1_TLS
#define PAPI_TLS_USR2 PAPI_USR2_TLS
#define PAPI_TLS_NUM PAPI_NUM_TLS

/**
 * Added to a slot, asks `PAPI_get_thr_specific` for every thread's value.
 */
#define PAPI_TLS_ALL_THREADS 16

/**
 * The first of the locks for `PAPI_lock`.
 */
#define PAPI_USR1_LOCK 0
#define PAPI_USR2_LOCK 1
#define PAPI_NUM_LOCK 2
#define PAPI_LOCK_USR1 PAPI_USR1_LOCK
#define PAPI_LOCK_USR2 PAPI_USR2_LOCK
#define PAPI_LOCK_NUM PAPI_NUM_LOCK

/**
 * The first of the flags for `PAPI_profil` and `PAPI_sprofil`.
 */
#define PAPI_PROFIL_POSIX 0
#define PAPI_PROFIL_RANDOM 1
#define PAPI_PROFIL_WEIGHTED 2
#define PAPI_PROFIL_COMPRESS 4
#define PAPI_PROFIL_BUCKET_16 8
#define PAPI_PROFIL_BUCKET_32 16
#define PAPI_PROFIL_BUCKET_64 32
#define PAPI_PROFIL_FORCE_SW 64
#define PAPI_PROFIL_DATA_EAR 128
#define PAPI_PROFIL_INST_EAR 256
#define PAPI_PROFIL_BUCKETS ((PAPI_PROFIL_BUCKET_16 | PAPI_PROFIL_BUCKET_32) | PAPI_PROFIL_BUCKET_64)

/**
 * Makes `PAPI_overflow` look at the counts on a timer, not wait for an interrupt.
 */
#define PAPI_OVERFLOW_FORCE_SW 64
#define PAPI_OVERFLOW_HARDWARE 128
#define PAPI_MULTIPLEX_DEFAULT 0
#define PAPI_MULTIPLEX_FORCE_SW 1
#define PAPI_INHERIT_NONE 0

/**
 * Also count the threads and processes that are started later.
 */
#define PAPI_INHERIT_ALL 1

/**
 * The first of the options for `PAPI_get_opt` and `PAPI_set_opt`.
 */
#define PAPI_DETACH 1
#define PAPI_DEBUG 2
#define PAPI_MULTIPLEX 3
#define PAPI_DEFDOM 4
#define PAPI_DOMAIN 5
#define PAPI_DEFGRN 6
#define PAPI_GRANUL 7
#define PAPI_DEF_MPX_NS 8
#define PAPI_MAX_MPX_CTRS 11
#define PAPI_PROFIL 12
#define PAPI_PRELOAD 13
#define PAPI_CLOCKRATE 14
#define PAPI_MAX_HWCTRS 15
#define PAPI_HWINFO 16
#define PAPI_EXEINFO 17
#define PAPI_MAX_CPUS 18
#define PAPI_ATTACH 19
#define PAPI_SHLIBINFO 20
#define PAPI_LIB_VERSION 21
#define PAPI_COMPONENTINFO 22
#define PAPI_DATA_ADDRESS 23
#define PAPI_INSTR_ADDRESS 24
#define PAPI_DEF_ITIMER 25
#define PAPI_DEF_ITIMER_NS 26
#define PAPI_CPU_ATTACH 27
#define PAPI_INHERIT 28
#define PAPI_USER_EVENTS_FILE 29

/**
 * The sizes of text fields count the final zero byte.
 */
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_PMU_MAX 80
#define PAPI_INIT_SLOTS 64

/**
 * The first of the positions in the array that `PAPIF_get_dmem_info` fills.
 */
#define PAPIF_DMEM_VMPEAK 1
#define PAPIF_DMEM_VMSIZE 2
#define PAPIF_DMEM_RESIDENT 3
#define PAPIF_DMEM_HIGH_WATER 4
#define PAPIF_DMEM_SHARED 5
#define PAPIF_DMEM_TEXT 6
#define PAPIF_DMEM_LIBRARY 7
#define PAPIF_DMEM_HEAP 8
#define PAPIF_DMEM_LOCKED 9
#define PAPIF_DMEM_STACK 10
#define PAPIF_DMEM_PAGESIZE 11
#define PAPIF_DMEM_PTE 12
#define PAPIF_DMEM_MAXVAL 12

/**
 * Success.
 */
#define PAPI_OK 0

/**
 * An argument makes no sense.
 */
#define PAPI_EINVAL -1

/**
 * Memory ran out.
 */
#define PAPI_ENOMEM -2

/**
 * A system call failed.
 */
#define PAPI_ESYS -3

/**
 * The component cannot do this.
 */
#define PAPI_ECMP -4

/**
 * The older name of `PAPI_ECMP`.
 */
#define PAPI_ESBSTR -4

/**
 * The counters were taken away.
 */
#define PAPI_ECLOST -5

/**
 * A fault in the library itself.
 */
#define PAPI_EBUG -6

/**
 * The event is unknown, or cannot be counted here.
 */
#define PAPI_ENOEVNT -7

/**
 * The event does not fit beside the others.
 */
#define PAPI_ECNFLCT -8

/**
 * The set is not counting.
 */
#define PAPI_ENOTRUN -9

/**
 * The set is counting.
 */
#define PAPI_EISRUN -10

/**
 * No set has this handle.
 */
#define PAPI_ENOEVST -11

/**
 * No preset has this code.
 */
#define PAPI_ENOTPRESET -12

/**
 * There are no hardware counters.
 */
#define PAPI_ENOCNTR -13

/**
 * A failure with no code of its own.
 */
#define PAPI_EMISC -14

/**
 * The process lacks the right.
 */
#define PAPI_EPERM -15

/**
 * `PAPI_library_init` must come first.
 */
#define PAPI_ENOINIT -16

/**
 * No such component, or the set has none yet.
 */
#define PAPI_ENOCMP -17

/**
 * This machine cannot do it.
 */
#define PAPI_ENOSUPP -18

/**
 * The library cannot do it.
 */
#define PAPI_ENOIMPL -19

/**
 * A buffer is too small.
 */
#define PAPI_EBUF -20

/**
 * The set's domain rules this out.
 */
#define PAPI_EINVAL_DOM -21

/**
 * A mask or modifier is missing or wrong.
 */
#define PAPI_EATTR -22

/**
 * Too many events or modifiers.
 */
#define PAPI_ECOUNT -23

/**
 * These features exclude each other.
 */
#define PAPI_ECOMBO -24

/**
 * The event's component is switched off.
 */
#define PAPI_ECMP_DISABLED -25

/**
 * The component starts on first use.
 */
#define PAPI_EDELAY_INIT -26

/**
 * The event would need several runs.
 */
#define PAPI_EMULPASS -27

/**
 * Only part of the component works.
 */
#define PAPI_PARTIAL -28

/**
 * How many return codes there are, success included.
 */
#define PAPI_NUM_ERRORS 29

/**
 * From `PAPI_is_initialized`: nothing yet. The other answers are sums of the next three.
 */
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4

/**
 * The handle of no set. `PAPI_create_eventset` wants to find it in its argument.
 */
#define PAPI_NULL -1

/**
 * The first of the bits that `PAPI_state` reports.
 */
#define PAPI_STOPPED 1
#define PAPI_RUNNING 2
#define PAPI_PAUSED 4
#define PAPI_NOT_INIT 8
#define PAPI_OVERFLOWING 16
#define PAPI_PROFILING 32
#define PAPI_MULTIPLEXING 64
#define PAPI_ATTACHED 128
#define PAPI_CPU_ATTACHED 256

/**
 * The first of the levels for `PAPI_set_debug`: print nothing.
 */
#define PAPI_QUIET 0
#define PAPI_VERB_ECONT 1
#define PAPI_VERB_ESTOP 2

/**
 * What `PAPI_get_component_info` tells about a source of events.
 */
typedef struct PAPI_component_info_t {
  char name[PAPI_MAX_STR_LEN];
  char short_name[PAPI_MIN_STR_LEN];
  char description[PAPI_MAX_STR_LEN];
  char version[PAPI_MIN_STR_LEN];
  char support_version[PAPI_MIN_STR_LEN];
  char kernel_version[PAPI_MIN_STR_LEN];
  char disabled_reason[PAPI_HUGE_STR_LEN];
  /**
   * 0 if the component works, or else a return code.
   */
  int disabled;
  char partially_disabled_reason[PAPI_HUGE_STR_LEN];
  int partially_disabled;
  int initialized;
  int CmpIdx;
  /**
   * How many events fit at once.
   */
  int num_cntrs;
  /**
   * How many events fit when multiplexed.
   */
  int num_mpx_cntrs;
  int num_preset_events;
  int num_native_events;
  int default_domain;
  int available_domains;
  int default_granularity;
  int available_granularities;
  /**
   * The signal that delivers overflows.
   */
  int hardware_intr_sig;
  int component_type;
  char *pmu_names[PAPI_PMU_MAX];
  int reserved[8];
  unsigned int hardware_intr: 1;
  unsigned int precise_intr: 1;
  unsigned int posix1b_timers: 1;
  unsigned int kernel_profile: 1;
  unsigned int kernel_multiplex: 1;
  unsigned int fast_counter_read: 1;
  unsigned int fast_real_timer: 1;
  unsigned int fast_virtual_timer: 1;
  unsigned int attach: 1;
  unsigned int attach_must_ptrace: 1;
  unsigned int cntr_umasks: 1;
  unsigned int cpu: 1;
  unsigned int inherit: 1;
  unsigned int reserved_bits: 19;
} PAPI_component_info_t;

/**
 * What `PAPI_get_event_info` tells about an event.
 */
typedef struct PAPI_event_info_t {
  unsigned int event_code;
  /**
   * The event's name.
   */
  char symbol[PAPI_HUGE_STR_LEN];
  char short_descr[PAPI_MIN_STR_LEN];
  char long_descr[PAPI_HUGE_STR_LEN];
  int component_index;
  char units[PAPI_MIN_STR_LEN];
  int location;
  int data_type;
  int value_type;
  int timescope;
  int update_type;
  int update_freq;
  /**
   * How many terms `code` and `name` list; 0 for a preset that cannot be counted here.
   */
  unsigned int count;
  /**
   * A preset's `PAPI_PRESET_BIT_*` categories.
   */
  unsigned int event_type;
  /**
   * How the terms combine, such as `NOT_DERIVED` or `DERIVED_ADD`.
   */
  char derived[PAPI_MIN_STR_LEN];
  /**
   * The formula, for `DERIVED_POSTFIX`.
   */
  char postfix[PAPI_2MAX_STR_LEN];
  unsigned int code[PAPI_MAX_INFO_TERMS];
  char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
  char note[PAPI_HUGE_STR_LEN];
  int num_quals;
  char quals[PAPI_MAX_COMP_QUALS][PAPI_HUGE_STR_LEN];
  char quals_descrs[PAPI_MAX_COMP_QUALS][PAPI_HUGE_STR_LEN];
} PAPI_event_info_t;

/**
 * One of `PAPI_DEV_TYPE_ATTR__*`.
 */
typedef int PAPI_dev_type_attr_e;

/**
 * One of `PAPI_DEV_ATTR__*`.
 */
typedef int PAPI_dev_attr_e;

/**
 * One TLB. An associativity of `SHRT_MAX` means fully associative.
 */
typedef struct PAPI_mh_tlb_info_t {
  int type;
  int num_entries;
  int page_size;
  int associativity;
} PAPI_mh_tlb_info_t;

/**
 * One cache, with its sizes in bytes.
 */
typedef struct PAPI_mh_cache_info_t {
  int type;
  int size;
  int line_size;
  int num_lines;
  int associativity;
} PAPI_mh_cache_info_t;

/**
 * The TLBs and caches of one level. Unused entries have the type `PAPI_MH_TYPE_EMPTY`.
 */
typedef struct PAPI_mh_level_t {
  struct PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS];
  struct PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;

/**
 * The memory hierarchy, nearest level first.
 */
typedef struct PAPI_mh_info_t {
  int levels;
  struct PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;

/**
 * The machine.
 */
typedef struct PAPI_hw_info_t {
  /**
   * Hardware threads in a NUMA node.
   */
  int ncpu;
  /**
   * Hardware threads in a core.
   */
  int threads;
  /**
   * Cores in a socket.
   */
  int cores;
  int sockets;
  /**
   * NUMA nodes.
   */
  int nnodes;
  /**
   * Hardware threads in all.
   */
  int totalcpus;
  int vendor;
  char vendor_string[PAPI_MAX_STR_LEN];
  int model;
  char model_string[PAPI_MAX_STR_LEN];
  float revision;
  int cpuid_family;
  int cpuid_model;
  int cpuid_stepping;
  int cpu_max_mhz;
  int cpu_min_mhz;
  struct PAPI_mh_info_t mem_hierarchy;
  int virtualized;
  char virtual_vendor_string[PAPI_MAX_STR_LEN];
  char virtual_vendor_version[PAPI_MAX_STR_LEN];
  /**
   * This and `clock_mhz` repeat `cpu_max_mhz`.
   */
  float mhz;
  int clock_mhz;
  int reserved[8];
} PAPI_hw_info_t;

/**
 * An address in the program.
 */
typedef void *vptr_t;

/**
 * Where one executable file lies in memory.
 */
typedef struct PAPI_address_map_t {
  char name[PAPI_HUGE_STR_LEN];
  vptr_t text_start;
  vptr_t text_end;
  vptr_t data_start;
  vptr_t data_end;
  vptr_t bss_start;
  vptr_t bss_end;
} PAPI_address_map_t;

/**
 * The running program.
 */
typedef struct PAPI_exe_info_t {
  char fullname[PAPI_HUGE_STR_LEN];
  struct PAPI_address_map_t address_info;
} PAPI_exe_info_t;

/**
 * The shared libraries that are loaded.
 */
typedef struct PAPI_shlib_info_t {
  struct PAPI_address_map_t *map;
  int count;
} PAPI_shlib_info_t;

/**
 * The process's memory, in KiB; `pagesize` alone is in bytes.
 */
typedef struct PAPI_dmem_info_t {
  long long peak;
  long long size;
  long long resident;
  long long high_water_mark;
  long long shared;
  long long text;
  long long library;
  long long heap;
  long long locked;
  long long stack;
  long long pagesize;
  long long pte;
} PAPI_dmem_info_t;

/**
 * For `PAPI_PRELOAD`: the loader's variables, and what separates their items.
 */
typedef struct PAPI_preload_info_t {
  char lib_preload_env[PAPI_MAX_STR_LEN];
  char lib_preload_sep;
  char lib_dir_env[PAPI_MAX_STR_LEN];
  char lib_dir_sep;
} PAPI_preload_info_t;

/**
 * Sees the code of each failed call, and returns the code that the caller gets.
 */
typedef int (*PAPI_debug_handler_t)(int code);

/**
 * For `PAPI_DEBUG`.
 */
typedef struct PAPI_debug_option_t {
  int level;
  PAPI_debug_handler_t handler;
} PAPI_debug_option_t;

/**
 * For `PAPI_INHERIT`.
 */
typedef struct PAPI_inherit_option_t {
  int eventset;
  int inherit;
} PAPI_inherit_option_t;

/**
 * For `PAPI_GRANUL`, which names a set, and `PAPI_DEFGRN`, which names a component.
 */
typedef struct PAPI_granularity_option_t {
  int def_cidx;
  int eventset;
  int granularity;
} PAPI_granularity_option_t;

/**
 * For `PAPI_DOMAIN`, which names a set, and `PAPI_DEFDOM`, which names a component.
 */
typedef struct PAPI_domain_option_t {
  int def_cidx;
  int eventset;
  int domain;
} PAPI_domain_option_t;

/**
 * For `PAPI_ATTACH` and `PAPI_DETACH`.
 */
typedef struct PAPI_attach_option_t {
  int eventset;
  unsigned long tid;
} PAPI_attach_option_t;

/**
 * For `PAPI_CPU_ATTACH`.
 */
typedef struct PAPI_cpu_option_t {
  int eventset;
  unsigned int cpu_num;
} PAPI_cpu_option_t;

/**
 * For `PAPI_MULTIPLEX` and `PAPI_DEF_MPX_NS`.
 */
typedef struct PAPI_multiplex_option_t {
  int eventset;
  int ns;
  int flags;
} PAPI_multiplex_option_t;

/**
 * For `PAPI_DEF_ITIMER` and `PAPI_DEF_ITIMER_NS`.
 */
typedef struct PAPI_itimer_option_t {
  int itimer_num;
  int itimer_sig;
  int ns;
  int flags;
} PAPI_itimer_option_t;

/**
 * For `PAPI_DATA_ADDRESS` and `PAPI_INSTR_ADDRESS`.
 */
typedef struct PAPI_addr_range_option_t {
  int eventset;
  vptr_t start;
  vptr_t end;
  int start_off;
  int end_off;
} PAPI_addr_range_option_t;

/**
 * The path for `PAPI_USER_EVENTS_FILE`.
 */
typedef char *PAPI_user_defined_events_file_t;

/**
 * The value of any option.
 */
typedef union PAPI_option_t {
  struct PAPI_preload_info_t preload;
  struct PAPI_debug_option_t debug;
  struct PAPI_inherit_option_t inherit;
  struct PAPI_granularity_option_t granularity;
  struct PAPI_granularity_option_t defgranularity;
  struct PAPI_domain_option_t domain;
  struct PAPI_domain_option_t defdomain;
  struct PAPI_attach_option_t attach;
  struct PAPI_cpu_option_t cpu;
  struct PAPI_multiplex_option_t multiplex;
  struct PAPI_itimer_option_t itimer;
  struct PAPI_hw_info_t *hw_info;
  struct PAPI_shlib_info_t *shlib_info;
  struct PAPI_exe_info_t *exe_info;
  struct PAPI_component_info_t *cmp_info;
  struct PAPI_addr_range_option_t addr;
  PAPI_user_defined_events_file_t events_file;
} PAPI_option_t;

/**
 * Called on overflow with the set, the interrupted address, a bit for each event that overflowed,
 * and the signal's `ucontext_t`.
 */
typedef void (*PAPI_overflow_handler_t)(int set, void *address, long long overflow_vector, void *context);

/**
 * One histogram for `PAPI_sprofil`.
 */
typedef struct PAPI_sprofil_t {
  /**
   * The buckets.
   */
  void *pr_base;
  /**
   * Their size in bytes.
   */
  unsigned int pr_size;
  /**
   * The lowest address covered.
   */
  vptr_t pr_off;
  /**
   * 0x20000 gives each address a bucket, 0x10000 every two addresses, and so on.
   */
  unsigned int pr_scale;
} PAPI_sprofil_t;

/**
 * What the function given to `PAPI_thread_init` returns.
 */
typedef unsigned long PAPI_thread_id_t;

/**
 * Room for every thread's value of one slot. `num` goes in as the room and comes out as the count.
 */
typedef struct PAPI_all_thr_spec_t {
  int num;
  PAPI_thread_id_t *id;
  void **data;
} PAPI_all_thr_spec_t;

/**
 * One of `PAPI_DEV_TYPE_ID__*`.
 */
typedef int PAPI_dev_type_id_e;

/**
 * No call takes this; old programs name it.
 */
typedef struct PAPI_mpx_info_t {
  int timer_sig;
  int timer_num;
  int timer_us;
} PAPI_mpx_info_t;

#ifdef __cplusplus
extern "C" {
#endif

/**
 * The number of components, whether or not they work here.
 */
int PAPI_num_components(void);

/**
 * The index of the component with this name, such as `perf_event`, `topdown` or `rapl`.
 */
int PAPI_get_component_index(const char *name);

/**
 * Switches a component off for the life of the process. Call it before `PAPI_library_init`.
 */
int PAPI_disable_component(int cidx);

/**
 * As `PAPI_disable_component`, by name.
 */
int PAPI_disable_component_by_name(const char *name);

/**
 * How many of a component's events can be counted at once without multiplexing. For the CPU it is
 * the number of general counters that the kernel really offers, and so 0 with no PMU.
 */
int PAPI_num_cmp_hwctrs(int cidx);

/**
 * `PAPI_num_cmp_hwctrs(0)`.
 */
int PAPI_num_hwctrs(void);

/**
 * Describes a component, or returns NULL if there is none with this index. The first call for a
 * component tries it on the kernel, which decides `disabled`. The CPU's numbers of events are those
 * known for this CPU; enumeration leaves out any that the kernel refuses.
 */
const struct PAPI_component_info_t *PAPI_get_component_info(int cidx);

/**
 * Zeroes a set's counts and starts counting the calling thread, unless the set is attached.
 * `PAPI_EISRUN` if it is running, or if the counters cannot hold it beside another that is.
 */
int PAPI_start(int set);

/**
 * Stops a set, and writes its values unless `values` is NULL. The set is stopped even when the
 * result is `PAPI_ECLOST`, which says that some event could not be counted.
 */
int PAPI_stop(int set, long long *values);

/**
 * Writes a set's values since its start or last reset. A stopped set gives those at its stop.
 */
int PAPI_read(int set, long long *values);

/**
 * As `PAPI_read`, and writes the time of the reading as `PAPI_get_real_cyc` gives it.
 */
int PAPI_read_ts(int set, long long *values, long long *cycles);

/**
 * Adds a set's values to those in `values` and resets it, losing no count between the two.
 */
int PAPI_accum(int set, long long *values);

/**
 * Zeroes a set's counts, whether it is running or not.
 */
int PAPI_reset(int set);

/**
 * Sets the values of a running set whose component allows that. A CPU's counters cannot be preset, so
 * as in PAPI this is `PAPI_ENOSUPP` for them. It has no effect on a stopped set, whose next start
 * zeroes it anyway.
 */
int PAPI_write(int set, long long *values);

/**
 * Gives the code of a preset, a native event or an event of `PAPI_USER_EVENTS_FILE`. Letter case and
 * surrounding spaces do not matter. A name keeps its code until the process ends.
 */
int PAPI_event_name_to_code(const char *name, int *code);

/**
 * Writes an event's name to `name`, which has room for `PAPI_MAX_STR_LEN` bytes. A longer name
 * gives `PAPI_EBUF`; `PAPI_get_event_info` has it.
 */
int PAPI_event_code_to_name(int code, char *name);

/**
 * Whether the event can be counted here. Until it has passed once, it is tried on the kernel as
 * adding it to an empty set would.
 */
int PAPI_query_event(int code);

/**
 * As `PAPI_query_event`, by name.
 */
int PAPI_query_named_event(const char *name);

/**
 * The index of the component that counts an event.
 */
int PAPI_get_event_component(int code);

/**
 * Replaces `*code` with the next event of its kind: preset, native or user's. Begin with that kind's
 * mask and `PAPI_ENUM_FIRST`. Every native or user's event that it gives can be added to a set,
 * so an event that needs a mask comes with one; `PAPI_NTV_ENUM_UMASKS` gives the others.
 */
int PAPI_enum_event(int *code, int modifier);

/**
 * As `PAPI_enum_event`, for the presets or the native events of one component.
 */
int PAPI_enum_cmp_event(int *code, int modifier, int cidx);

/**
 * Describes an event. For a preset or a user's event, `count` is the number of its terms, or 0 if
 * it cannot be counted here; `note` then says why, and otherwise begins with its accuracy.
 */
int PAPI_get_event_info(int code, struct PAPI_event_info_t *info);

/**
 * `PAPI_num_hwctrs`, with no need to initialise first.
 */
int PAPI_num_counters(void);

/**
 * Starts counting these events on the calling thread, with no need to initialise first.
 * `PAPI_EINVAL` if it or a rate call is counting there already.
 */
int PAPI_start_counters(int *events, int array_len);

/**
 * Writes the counts and zeroes them, losing none between the two.
 */
int PAPI_read_counters(long long *values, int array_len);

/**
 * Adds the counts to `values` and zeroes them, losing none between the two.
 */
int PAPI_accum_counters(long long *values, int array_len);

/**
 * Stops the counters and writes their counts. It also stops a rate call, and then writes nothing.
 */
int PAPI_stop_counters(long long *values, int array_len);

/**
 * Gives the real and CPU seconds, the operations, and their millions per CPU second, since the calling
 * thread's last call. The first call gives zeros. `event` is `PAPI_FP_OPS`, `PAPI_SP_OPS` or
 * `PAPI_DP_OPS`.
 */
int PAPI_flops_rate(int event, float *rtime, float *ptime, long long *flpops, float *mflops);

/**
 * As `PAPI_flops_rate`, for instructions: `PAPI_FP_INS`, `PAPI_VEC_SP` or `PAPI_VEC_DP`.
 */
int PAPI_flips_rate(int event, float *rtime, float *ptime, long long *flpins, float *mflips);

/**
 * PAPI 5's form of `PAPI_flops_rate` for `PAPI_FP_OPS`: the times and the count are since the first
 * call. `PAPI_stop_counters` ends it.
 */
int PAPI_flops(float *rtime, float *ptime, long long *flpops, float *mflops);

/**
 * As `PAPI_flops`, for `PAPI_FP_INS`.
 */
int PAPI_flips(float *rtime, float *ptime, long long *flpins, float *mflips);

/**
 * As `PAPI_flops_rate`, for instructions and instructions per cycle. A program built for PAPI 5 gets
 * the times and the count since its first call.
 */
int PAPI_ipc(float *rtime, float *ptime, long long *ins, float *ipc);

/**
 * As `PAPI_ipc`, for any event (0 means `PAPI_TOT_INS`). Also gives the core and reference cycles
 * since the last call; the latter are 0 on a CPU that cannot count them.
 */
int PAPI_epc(int event,
             float *rtime,
             float *ptime,
             long long *reference,
             long long *core,
             long long *evt,
             float *epc);

/**
 * Frees the counters of the calling thread's rate calls. `PAPI_ENOEVNT` if none is counting.
 */
int PAPI_rate_stop(void);

/**
 * Begins a named region on the calling thread. It counts the events in `PAPI_EVENTS`, and is reported
 * in `papi_hl_output` at exit. If they cannot be counted it is still timed, and the report says why.
 */
int PAPI_hl_region_begin(const char *region);

/**
 * Records the values so far of an open region. As in PAPI, a name that is not open is no error once
 * the thread has begun some region; the report names it.
 */
int PAPI_hl_read(const char *region);

/**
 * Ends the calling thread's innermost open region of this name. `PAPI_EINVAL` if there is none, which
 * leaves all other regions as they are.
 */
int PAPI_hl_region_end(const char *region);

/**
 * Frees the calling thread's counters for other event sets, until its next region begins.
 * `PAPI_ENOEVNT` if no region has started them.
 */
int PAPI_hl_stop(void);

/**
 * Initialises the library for a caller built with `PAPI_VER_CURRENT` of any release from 5.0 to 7.3,
 * and returns that same version. Any thread may call it, any number of times.
 */
int PAPI_library_init(int version);

/**
 * `PAPI_NOT_INITED`, or the `PAPI_*_INITED` bits that apply.
 */
int PAPI_is_initialized(void);

/**
 * Stops and destroys every event set, and forgets all threads and defaults. Event codes stay valid.
 */
void PAPI_shutdown(void);

/**
 * Waits for `PAPI_USR1_LOCK` or `PAPI_USR2_LOCK` and takes it. A forked child finds the locks of its
 * parent's other threads open.
 */
int PAPI_lock(int lock);

/**
 * Releases a lock that this thread holds.
 */
int PAPI_unlock(int lock);

/**
 * Gives this thread's next device type among the `PAPI_DEV_TYPE_ENUM__*` bits of `modifier`. After the
 * last it gives `PAPI_EINVAL` and starts again, as it does after `PAPI_DEV_TYPE_ENUM__FIRST`.
 */
int PAPI_enum_dev_type(int modifier, void **handle);

/**
 * Gives an attribute of a device type. `value` points to an `int`, or for `CHAR_*` to a `const char *`.
 */
int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value);

/**
 * Gives an attribute of the CPU device. `id` counts NUMA nodes for `NUMA_MEM_SIZE` (in MiB) and
 * `THR_PER_NUMA`, and hardware threads for `THR_NUMA_AFFINITY`. `value` points to an `unsigned int`,
 * or for `CHAR_NAME` to a `const char *`. A cache that is not there has figures of 0.
 */
int PAPI_get_dev_attr(void *handle, int id, PAPI_dev_attr_e attribute, void *value);

/**
 * Describes the machine. Null before initialisation. The record lasts as long as the process.
 */
const struct PAPI_hw_info_t *PAPI_get_hardware_info(void);

/**
 * Describes the running program. Null before initialisation. The record lasts as long as the process.
 */
const struct PAPI_exe_info_t *PAPI_get_executable_info(void);

/**
 * Lists the shared libraries that are loaded now. Null before initialisation. If they have changed,
 * the next call rewrites the list.
 */
const struct PAPI_shlib_info_t *PAPI_get_shared_lib_info(void);

/**
 * Tells how much memory the process uses now. It needs no initialisation.
 */
int PAPI_get_dmem_info(struct PAPI_dmem_info_t *info);

/**
 * Wall-clock time in nanoseconds. It never runs backwards.
 */
long long PAPI_get_real_nsec(void);

/**
 * Wall-clock time in microseconds. It never runs backwards.
 */
long long PAPI_get_real_usec(void);

/**
 * Wall-clock time in ticks of the CPU's constant-rate counter.
 */
long long PAPI_get_real_cyc(void);

/**
 * The calling thread's CPU time in nanoseconds.
 */
long long PAPI_get_virt_nsec(void);

/**
 * The calling thread's CPU time in microseconds.
 */
long long PAPI_get_virt_usec(void);

/**
 * The calling thread's CPU time in cycles of `cpu_max_mhz`.
 */
long long PAPI_get_virt_cyc(void);

/**
 * A short text for a return code, or NULL if there is no such code. A positive result of
 * `PAPI_add_events` is no code: `papirus_last_error` says which event failed.
 */
char *PAPI_strerror(int code);

/**
 * Prints `prefix`, the text of the calling thread's last return code, and its cause, to stderr.
 */
void PAPI_perror(const char *prefix);

/**
 * Sets an option, from the member of `*value` that goes with it.
 */
int PAPI_set_opt(int option, union PAPI_option_t *value);

/**
 * Gives an option: as the result if it is a number or a yes or no, and otherwise in `*value`.
 */
int PAPI_get_opt(int option, union PAPI_option_t *value);

/**
 * As `PAPI_get_opt`, for the options that each component has.
 */
int PAPI_get_cmp_opt(int option, union PAPI_option_t *value, int component_index);

/**
 * Makes a stopped set count the thread or process `id` rather than the thread that starts it.
 */
int PAPI_attach(int set, unsigned long id);

/**
 * Undoes `PAPI_attach`.
 */
int PAPI_detach(int set);

/**
 * Multiplexing is the kernel's, and needs no preparation.
 */
int PAPI_multiplex_init(void);

/**
 * Lets a stopped set hold more events than there are counters. They take turns, and are scaled up.
 */
int PAPI_set_multiplex(int set);

/**
 * 1 if the set is multiplexed; otherwise 0, as also for a bad handle.
 */
int PAPI_get_multiplex(int set);

/**
 * Sets the `PAPI_DOM_*` levels that the CPU component's new sets count in.
 */
int PAPI_set_domain(int domain);

/**
 * As `PAPI_set_domain`, for any component.
 */
int PAPI_set_cmp_domain(int domain, int component_index);

/**
 * Sets what the CPU component's new sets count: a thread (`PAPI_GRN_THR`) or a CPU (`PAPI_GRN_SYS`).
 */
int PAPI_set_granularity(int granularity);

/**
 * As `PAPI_set_granularity`, for any component.
 */
int PAPI_set_cmp_granularity(int granularity, int component_index);

/**
 * With any level but `PAPI_QUIET`, the cause of each failure is printed to stderr. None exits.
 */
int PAPI_set_debug(int level);

/**
 * Has `handler` called, in a signal handler on the counted thread, after each `threshold` counts of
 * an event of a stopped set; 0 turns that off. With `PAPI_OVERFLOW_FORCE_SW` a timer looks at the
 * count instead, and calls once for however many thresholds have passed.
 */
int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler);

/**
 * Writes the positions in the set of at most `*number` of the events in a handler's
 * `overflow_vector`, and sets `*number` to how many it wrote.
 */
int PAPI_get_overflow_event_index(int set, long long overflow_vector, int *positions, int *number);

/**
 * As `PAPI_profil`, for `count` address ranges. A range with offset 0 and scale 2 has one bucket,
 * which takes the addresses that no other does.
 */
int PAPI_sprofil(struct PAPI_sprofil_t *ranges, int count, int set, int code, int threshold, int flags);

/**
 * After each `threshold` counts of an event of a stopped set, adds one to the bucket of `buffer` with
 * the number (address - `offset`) * `scale` / 131072. A threshold of 0 turns that off.
 */
int PAPI_profil(void *buffer,
                unsigned int bytes,
                vptr_t offset,
                unsigned int scale,
                int set,
                int code,
                int threshold,
                int flags);

/**
 * Creates an empty set, and writes its handle over the `PAPI_NULL` in `*set`.
 */
int PAPI_create_eventset(int *set);

/**
 * Destroys a set that is empty and stopped, and writes `PAPI_NULL` to `*set`.
 */
int PAPI_destroy_eventset(int *set);

/**
 * Removes a stopped set's events, options and component.
 */
int PAPI_cleanup_eventset(int set);

/**
 * Binds a new set to a component. Adding an event does so too.
 */
int PAPI_assign_eventset_component(int set, int component_index);

/**
 * The index of a set's component.
 */
int PAPI_get_eventset_component(int set);

/**
 * Adds an event to a stopped set. `PAPI_ECNFLCT` if it does not fit, or is there already.
 */
int PAPI_add_event(int set, int code);

/**
 * As `PAPI_add_event`, by name.
 */
int PAPI_add_named_event(int set, const char *name);

/**
 * Adds events in order until one fails. A positive result is how many were added before that one;
 * `papirus_last_error` says why it failed.
 */
int PAPI_add_events(int set, int *codes, int number);

/**
 * Removes an event from a stopped set. The values of those after it move up by one.
 */
int PAPI_remove_event(int set, int code);

/**
 * As `PAPI_remove_event`, by name.
 */
int PAPI_remove_named_event(int set, const char *name);

/**
 * Removes events in order until one fails, with results as for `PAPI_add_events`.
 */
int PAPI_remove_events(int set, int *codes, int number);

/**
 * How many events a set has.
 */
int PAPI_num_events(int set);

/**
 * Writes at most `*number` of a set's codes, and sets `*number` to how many it wrote. With `*number`
 * 0, only counts them.
 */
int PAPI_list_events(int set, int *codes, int *number);

/**
 * Writes `PAPI_STOPPED` or `PAPI_RUNNING`, with the other state bits that apply.
 */
int PAPI_state(int set, int *status);

/**
 * Keeps `value` for this thread in `PAPI_USR1_TLS` or `PAPI_USR2_TLS`, and registers the thread.
 */
int PAPI_set_thr_specific(int tag, void *value);

/**
 * Gives what this thread keeps in a slot, at first null. With `PAPI_TLS_ALL_THREADS` added to `tag`,
 * `value` points to a `PAPI_all_thr_spec_t` instead, either of whose arrays may be null.
 */
int PAPI_get_thr_specific(int tag, void **value);

/**
 * Names the function, such as `pthread_self`, behind `PAPI_thread_id` and `PAPI_list_threads`.
 * Threads can count without it.
 */
int PAPI_thread_init(unsigned long (*id_function)(void));

/**
 * What the function given to `PAPI_thread_init` returns; `PAPI_EMISC`, cast, if there is none.
 */
unsigned long PAPI_thread_id(void);

/**
 * Adds the calling thread to the list. Creating an event set does so too.
 */
int PAPI_register_thread(void);

/**
 * Takes the calling thread off the list, and destroys the event sets that it created.
 */
int PAPI_unregister_thread(void);

/**
 * Writes the ids of at most `*number` registered threads, and sets `*number` to how many it wrote.
 * With `ids` NULL, only counts them.
 */
int PAPI_list_threads(unsigned long *ids, int *number);

#ifdef __cplusplus
}
#endif

#ifdef __GNUC__
#pragma GCC diagnostic pop
#pragma GCC visibility pop
#endif

#endif
