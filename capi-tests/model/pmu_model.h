/* What a test program tells the PMU model and asks of it. See docs/model.md.
 *
 * Run the program with LD_PRELOAD=libpapirus_model.so PMU_MODEL=sapphire-rapids, or in the x86 guest,
 * which has all but the tallies, the faults and some options. The functions are
 * weak symbols, so a position-independent program needs no link flag. A name that the model does
 * not know aborts the program.
 *
 *     pmu_model_work work = {.ns = 50000000, .instructions = 1000000};
 *     work.fma[PMU_MODEL_DOUBLE][PMU_MODEL_256] = 1000;
 *     PAPI_start(set); pmu_model_run(&work); PAPI_stop(set, values);
 */
#ifndef PMU_MODEL_H
#define PMU_MODEL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PMU_MODEL_HALF, PMU_MODEL_SINGLE, PMU_MODEL_DOUBLE };
enum { PMU_MODEL_SCALAR, PMU_MODEL_128, PMU_MODEL_256, PMU_MODEL_512 };
enum { PMU_MODEL_L1, PMU_MODEL_L2, PMU_MODEL_L3, PMU_MODEL_MEMORY };

/* For a count that is really zero, where 0 asks for a typical value. */
#define PMU_MODEL_NONE UINT64_MAX

/* A stretch of steady work. Every modelled core runs at 2 GHz. */
typedef struct pmu_model_work {
    /* Each of these takes a typical value that is not zero when it is left 0. */
    uint64_t ns; /* 1 ms by default, which is also the interval at which groups rotate */
    uint64_t instructions;
    uint64_t branches, taken_branches, branch_misses;
    uint64_t loads, stores;
    uint64_t l1_misses, l2_misses, l3_misses; /* of loads */
    uint64_t icache_misses, dtlb_misses, itlb_misses;

    /* Floating-point instructions by [precision][width]: one operation a lane, and two. */
    uint64_t fp[3][4], fma[3][4], x87;

    /* Shares of the thread's slots. Level 1 adds up to 1; if all four are 0, the work takes
     * 0.4, 0.1, 0.2, 0.3 and 0.1, 0.07, 0.12, 0.2, with 0.02 dropped. */
    double retiring, bad_speculation, frontend_bound, backend_bound;
    double heavy_operations, branch_mispredicts, fetch_latency, memory_bound;
    /* The part of bad_speculation that cores from Ice Lake on book as frontend and fetch latency,
     * and report as INT_MISC.UOP_DROPPING. */
    double dropped;
    /* With SMT on, the share of the time in which the core's other thread takes half the slots. */
    double sibling_busy;

    uint64_t data;        /* PMU_MODEL_L1 to PMU_MODEL_MEMORY: where the operands come from */
    uint64_t kernel_mode; /* not 0: exclude_kernel hides this work, and exclude_user does not */
} pmu_model_work;

#define PMU_MODEL_API __attribute__((weak))

/* Moves the calling thread to a modelled CPU, with a context switch even if it is there already.
 * The first half of pmu_model_get("cpus") is socket 0 and the P-cores, the rest socket 1 and the
 * E-cores. There are always at least two. */
PMU_MODEL_API void pmu_model_move(int cpu);

/* The calling thread's total of a quantity since it began, in both modes and on all cores:
 * "ns", "cycles", "slots", any count of pmu_model_work but the arrays, any share (in slots),
 * "flops" (without x87), "flops_half", "flops_single", "flops_double", "fp_instructions",
 * "fma_instructions", "package_energy" and "dram_energy" (2^-32 J), "dram_reads", "dram_writes". */
PMU_MODEL_API uint64_t pmu_model_total(const char *quantity);

/* What a perfect counter of this attr.type and attr.config would have counted for the calling
 * thread since it began, in both modes. Type 4 is the core PMU, and the P-cores of a hybrid. */
PMU_MODEL_API uint64_t pmu_model_truth(uint32_t type, uint64_t config);

/* Options, also read from PMU_MODEL_WATCHDOG and so on:
 *   "watchdog" 0 or 1 (0)    "held" general counters pinned by others (0)    "smt" 0 or 1
 *   "monitor" events of an unpinned system-wide user, each a group on a general counter (0)
 *   "filtered" events run and stay 0: with 1 all but cycles and instructions, with 2 all (0)
 *   "extended_types" 0: a generic event cannot name its PMU, as on Arm before Linux 6.6 (1)
 *   "paranoid" -1 to 4 (-1)  "seccomp" 1: every open gives EPERM             "rdpmc" 0 or 1 (1)
 *   "miscount" percent of the truth that counters show (100)   "mux_ms" rotation interval (1)
 *   "overhead" user instructions that each read or ioctl adds (0)
 *   "throttle" overflows in 1 ms that pause an event until the next; 0 for no limit (0)
 *   "throttle_groups" 1: its whole group is paused and the leader logs it, as since Linux 6.16 (0) */
PMU_MODEL_API void pmu_model_set(const char *option, int64_t value);

/* An option, or "cpus", or one of this process's tallies: the calls "open", "read", "ioctl", "mmap"
 * and "close" on perf events, software ones too; "rdpmc" executed; "faults" injected; and what is
 * there now: open "events", their "groups", "enabled_groups" and mapped "pages". */
PMU_MODEL_API int64_t pmu_model_get(const char *name);

/* Fails the nth call from now (1 is the next; -n: the nth and all after it; 0: none) of "open",
 * "read", "ioctl", "mmap" or "any" of them, with an errno or one of the values below. For "rdpmc"
 * the fault is ignored: the thread is preempted just before the instruction, which gives 0. */
enum {
    PMU_MODEL_SHORT_READ = -1, /* the read returns 8 bytes too few */
    PMU_MODEL_EVICT = -2,      /* first, every enabled pinned group goes to error state */
    PMU_MODEL_TASK_GONE = -3,  /* first, the task that the call is about exits, if it is another */
    PMU_MODEL_PREEMPT = -4     /* at the call's end, a task that counts top-down slots gets the CPU */
};
PMU_MODEL_API void pmu_model_fail(const char *call, int64_t nth, int fault);

/* For pmu_model_run: works until an overflow or the end, and returns with signals blocked. */
PMU_MODEL_API int pmu_model_advance(const pmu_model_work *work, uint64_t *done_ns, uint64_t *mask,
                                    const void *address);

/* For pmu_model_run in the guest: puts the work within the emulator's reach, and returns the thread. */
PMU_MODEL_API int pmu_model_guest_thread(const pmu_model_work *work);

/* Whether this is the x86 guest, with its real kernel. */
static inline int pmu_model_in_guest(void) { return pmu_model_guest_thread != 0; }

/* Whether there is a PMU that takes declared work: the model's or the guest's. */
static inline int pmu_model_present(void) { return pmu_model_advance != 0 || pmu_model_in_guest(); }

/* Does the work on the calling thread, in virtual time. Overflow signals arrive on the way, at an
 * address inside the calling function. */
static inline __attribute__((always_inline)) void pmu_model_run(const pmu_model_work *work) {
#ifdef __x86_64__
    uint64_t done_ns = 0, mask = 0;
    const void *here;
    int more;
    if (pmu_model_in_guest()) {
        const uint64_t thread = (uint64_t)pmu_model_guest_thread(work);
        while (done_ns != UINT64_MAX) {
            uint64_t leaf = 0x504d5500, subleaf = thread;
            __asm__ __volatile__("cpuid\n\tnop"
                                 : "+a"(leaf), "+c"(subleaf), "+S"(done_ns)
                                 : "D"(work)
                                 : "rbx", "rdx", "memory");
            if (!leaf) __builtin_trap();
        }
        return;
    }
    __asm__("lea 0(%%rip), %0" : "=r"(here));
    do {
        long call = 14; /* rt_sigprocmask(SIG_SETMASK, &mask, NULL, 8) */
        more = pmu_model_advance(work, &done_ns, &mask, here);
        __asm__ __volatile__("mov $8, %%r10d\n\tsyscall\n\tnop"
                             : "+a"(call)
                             : "D"(2L), "S"(&mask), "d"(0L)
                             : "rcx", "r10", "r11", "memory");
    } while (more);
#else
    (void)work;
#endif
}

#ifdef __cplusplus
}
#endif
#endif
